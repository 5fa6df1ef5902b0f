//! What a variant needs of the descriptors that are bound at a draw.

use vkmend::size_table::{Dummy, Need};

use super::editor::Editor;
use crate::gpu::Services;
use crate::objects::layouts::SetLayout;
use crate::vk::DescriptorType as Type;

/// The needs of one variant, for [`Recorder::shortfall`](crate::Recorder::shortfall).
#[derive(Clone, Default)]
pub struct DescriptorNeeds(pub(crate) Vec<SetNeeds>);

#[derive(Clone)]
pub(crate) struct SetNeeds {
    pub set: usize,
    pub is_pushed: bool,
    /// How many needs the sets before this one have.
    first: u32,
    /// Each has a dummy only if the device's would serve.
    needs: Vec<Need>,
}

/// How the descriptors of a draw fall short of its needs. The default is that they do not.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Shortfall {
    /// A bit for each of the first 64 needs that has a null descriptor, and can never take a dummy.
    pub nulls: u64,
    /// Some other need is not met.
    pub others: bool,
}

/// The first bytes of a uniform buffer, for [`Recorder::holds_zeros`](crate::Recorder::holds_zeros).
#[derive(Clone, Copy)]
pub struct MappedUniform {
    pub(crate) set: usize,
    /// Its place in the size table, and among the dynamic offsets of its set.
    pub(crate) word: u32,
    pub(crate) dynamic_offset: Option<usize>,
    pub(crate) bytes: u32,
}

impl DescriptorNeeds {
    /// The set and the word of each of these [nulls](Shortfall::nulls).
    pub fn nulls(&self, bits: u64) -> Vec<[u32; 2]> {
        let all = (0..u64::BITS).zip(self.0.iter().flat_map(|it| &it.needs));
        all.filter(|(at, _)| bits >> at & 1 != 0).map(|(_, it)| [it.set, it.word]).collect()
    }
}

#[inline(always)]
fn is_met(need: &Need, word: u32, any_sampler_tells_dummy: bool) -> bool {
    word >= need.least
        || word == 0 && need.dummy.is_some_and(|it| it == Dummy::Buffer || !any_sampler_tells_dummy)
}

impl SetNeeds {
    /// `word` reads the set's size table.
    #[inline(always)]
    pub fn are_met(&self, word: impl Fn(u32) -> u32, any_sampler_tells_dummy: bool) -> bool {
        self.needs.iter().all(|need| is_met(need, word(need.word), any_sampler_tells_dummy))
    }

    /// Adds to `shortfall` the needs that [are not met](Self::are_met).
    #[inline(always)]
    pub fn add_unmet(
        &self,
        shortfall: &mut Shortfall,
        word: impl Fn(u32) -> u32,
        any_sampler_tells_dummy: bool,
    ) {
        for (at, need) in (self.first..).zip(&self.needs) {
            match (word(need.word), need.dummy) {
                (word, _) if is_met(need, word, any_sampler_tells_dummy) => {}
                (0, None) if at < u64::BITS => shortfall.nulls |= 1 << at,
                _ => shortfall.others = true,
            }
        }
    }
}

impl Editor<'_> {
    fn set_layouts(&self) -> impl Iterator<Item = (u32, &SetLayout)> {
        let sets = self.info.layout.iter().flat_map(|it| (0..).zip(&it.sets));
        sets.filter_map(|(number, set)| Some((number, set.as_deref()?)))
    }

    /// Whether the descriptors of a set are final once a draw with it is recorded.
    pub fn is_set_fixed(&self, set: u32) -> bool {
        self.set_layouts().any(|it| it.0 == set && !it.1.changes_after_bind())
    }

    /// `None` if no draw can look at the first descriptor of this binding. The mend must know that the
    /// client writes the buffer before it records the draw, and keeps it mapped: Vulkan asks neither.
    pub fn mapped_uniform(&self, [set, binding]: [u32; 2], bytes: u32) -> Option<MappedUniform> {
        self.owner.require(Services::MAPPINGS, "mapped memory");
        // For a 32-bit program, Wine imports its own memory where it can, and then maps none.
        if self.pipelines.gpu.driver.has(vkmend_policy::Extension::VK_EXT_external_memory_host) {
            return None;
        }
        let layout = self.info.layout.as_ref()?.set(set as usize).filter(|it| !it.is_pushed())?;
        let at = layout.bindings.iter().position(|it| it.number == binding)?;
        let earlier = layout.bindings[..at].iter().filter(|it| it.is_dynamic());
        let earlier = earlier.map(|it| it.count as usize).sum();
        let own = Some(&layout.bindings[at]).filter(|_| self.is_set_fixed(set))?;
        let (word, dynamic_offset) = (own.first_word?, own.is_dynamic().then_some(earlier));
        Some(MappedUniform { set: set as usize, word, dynamic_offset, bytes })
    }

    /// Joins the needs of its stages, for sets that are [fixed](Self::is_set_fixed).
    pub fn descriptor_needs(&self, mut all: Vec<Need>) -> DescriptorNeeds {
        let dummies = self.pipelines.meta.dummies().ok().filter(|it| it.are_cleared);
        // Such a sampler need not exist yet when a draw is recorded.
        let has_later_samplers = self.set_layouts().any(|(_, set)| {
            set.changes_after_bind()
                && set.bindings.iter().any(|it| it.kind <= Type::COMBINED_IMAGE_SAMPLER)
        });
        all.sort_unstable_by_key(|it| (it.set, it.word));
        all.dedup_by(|later, kept| kept.join(*later));
        for need in &mut all {
            need.dummy = need.dummy.zip(dummies).and_then(|(dummy, dummies)| match dummy {
                Dummy::Buffer => (need.least <= dummies.bytes).then_some(dummy),
                Dummy::Texture => (!has_later_samplers).then_some(dummy),
            });
        }
        let of_set = |(number, set): (u32, &SetLayout)| {
            let [first, end] =
                [number, number + 1].map(|set| all.partition_point(|it| it.set < set));
            (first < end).then(|| SetNeeds {
                set: number as usize,
                is_pushed: set.is_pushed(),
                first: first as u32,
                needs: all[first..end].to_vec(),
            })
        };
        DescriptorNeeds(self.set_layouts().filter_map(of_set).collect())
    }
}
