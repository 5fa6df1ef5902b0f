//! What each draw needs: a variant with checks where the first one has too few, and its data.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use vkmend_runtime::draw::{Call, DescriptorNeeds, Shortfall};
use vkmend_runtime::{DrawRules, Failure, Recorder};

use super::dynamic_bounds::DynamicBounds;
use super::indices;
use super::vertices::Bounds;

pub const DRAWS_CHECKED: &str = "draws with a null or short descriptor";

/// What a variant checks beside what the first one does.
#[derive(Default)]
pub struct Key {
    /// Its shaders take those nulls for granted, and with `others` check every other access.
    pub descriptors: Shortfall,
    /// The bindings that its vertex shader reads itself.
    pub pulled: Vec<u32>,
}

impl Key {
    pub fn read(words: &[u64]) -> Self {
        let [others, nulls, ref pulled @ ..] = *words else { return Self::default() };
        let pulled = pulled.iter().map(|&it| it as u32).collect();
        let descriptors = Shortfall { nulls, others: others != 0 };
        Self { descriptors, pulled }
    }

    #[inline]
    pub fn choose(&self, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        let Shortfall { nulls, others } = self.descriptors;
        let others = u64::from(others);
        match &self.pulled[..] {
            [] if others | nulls == 0 => Ok(()),
            [] => recorder.use_variant(&[others, nulls]),
            pulled => {
                let words = [others, nulls].into_iter().chain(pulled.iter().map(|&it| it.into()));
                recorder.use_variant(&Vec::from_iter(words))
            }
        }
    }
}

pub enum Vertices {
    /// There are none, or the driver reads them exactly.
    Unchecked,
    Fixed(Bounds),
    Dynamic(DynamicBounds),
}

pub struct CheckedDraws {
    /// Those of the accesses that this variant leaves unchecked.
    pub needs: DescriptorNeeds,
    pub vertices: Vertices,
    /// The patterns of nulls that have variants of their own. Any further ones share the variant that
    /// checks everything, so that they cannot make a program stutter for ever.
    pub patterns: [AtomicU64; 4],
}

impl CheckedDraws {
    fn admits(&self, nulls: u64) -> bool {
        self.patterns.iter().any(|pattern| match pattern.load(Relaxed) {
            0 => pattern.compare_exchange(0, nulls, Relaxed, Relaxed).is_ok(),
            known => known == nulls,
        })
    }
}

impl DrawRules for CheckedDraws {
    fn is_idle_within(&self) -> Option<&DescriptorNeeds> {
        matches!(self.vertices, Vertices::Unchecked).then_some(&self.needs)
    }

    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        let mut key = Key { descriptors: recorder.shortfall(&self.needs), ..Key::default() };
        if key.descriptors != Shortfall::default() {
            recorder.count(DRAWS_CHECKED);
            if key.descriptors.nulls != 0 && !self.admits(key.descriptors.nulls) {
                key.descriptors = Shortfall { nulls: 0, others: true };
            }
        }
        match &self.vertices {
            Vertices::Unchecked => key.choose(recorder)?,
            Vertices::Fixed(bounds) => bounds.prepare(call, recorder, key)?,
            Vertices::Dynamic(bounds) => {
                key.choose(recorder).map(|()| bounds.set_data(recorder))?
            }
        }
        indices::draw(call, recorder)
    }
}
