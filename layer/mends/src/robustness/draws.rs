//! What each draw needs: a variant with checks where the first one has too few, and its data.

use vkmend_runtime::draw::{Call, DescriptorNeeds};
use vkmend_runtime::{DrawRules, Failure, Recorder};

use super::dynamic_bounds::DynamicBounds;
use super::indices;
use super::vertices::Bounds;

pub const DRAWS_CHECKED: &str = "draws with a null or short descriptor";

/// What a variant checks beside what the first one does.
#[derive(Default)]
pub struct Key {
    /// Every access through a descriptor.
    pub descriptors: bool,
    pub vertices: bool,
    /// The bindings that its vertex shader reads itself.
    pub pulled: Vec<u32>,
}

impl Key {
    pub fn read(words: &[u64]) -> Self {
        let Some((flags, pulled)) = words.split_first() else { return Self::default() };
        let pulled = pulled.iter().map(|&it| it as u32).collect();
        Self { descriptors: flags & 1 != 0, vertices: flags & 2 != 0, pulled }
    }

    #[inline]
    pub fn choose(&self, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        let flags = u64::from(self.descriptors) | u64::from(self.vertices) << 1;
        match &self.pulled[..] {
            [] if flags == 0 => Ok(()),
            [] => recorder.use_variant(&[flags]),
            pulled => {
                let words = [flags].into_iter().chain(pulled.iter().map(|&it| it.into()));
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
}

impl DrawRules for CheckedDraws {
    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        let key = Key { descriptors: !recorder.descriptors_meet(&self.needs), ..Key::default() };
        if key.descriptors {
            recorder.count(DRAWS_CHECKED);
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
