//! What a variant's unchecked accesses need of the descriptors that are bound at a draw.

use vkmend::size_table::{Dummy, Need};

use super::editor::Editor;
use crate::objects::layouts::SetLayout;
use crate::vk::DescriptorType as Type;

/// The needs of one variant, for [`Recorder::descriptors_meet`](crate::Recorder::descriptors_meet).
#[derive(Default)]
pub struct DescriptorNeeds(pub(crate) Vec<SetNeeds>);

pub(crate) struct SetNeeds {
    pub set: usize,
    pub is_pushed: bool,
    /// Each has a dummy only if the device's would serve.
    needs: Vec<Need>,
}

impl SetNeeds {
    /// `word` reads the set's size table.
    #[inline(always)]
    pub fn are_met(&self, word: impl Fn(u32) -> u32, any_sampler_tells_dummy: bool) -> bool {
        self.needs.iter().all(|need| match (word(need.word), need.dummy) {
            (0, Some(Dummy::Buffer)) => true,
            (0, Some(Dummy::Texture)) => !any_sampler_tells_dummy,
            (word, _) => word >= need.least,
        })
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
        let of_set = |(number, set): (u32, &SetLayout)| {
            let serves = |need: &Need| match (need.dummy, dummies) {
                (Some(Dummy::Buffer), Some(dummies)) => {
                    let mut sized = set.bindings.iter().filter(|it| it.first_word.is_some());
                    let binding = sized.rfind(|it| it.first_word <= Some(need.word));
                    binding.is_some_and(|it| need.least <= dummies.zeros(it.kind))
                }
                (_, dummies) => dummies.is_some() && !has_later_samplers,
            };
            let own = all.iter().filter(|it| it.set == number);
            let needs: Vec<_> =
                own.map(|it| Need { dummy: it.dummy.filter(|_| serves(it)), ..*it }).collect();
            (!needs.is_empty()).then(|| SetNeeds {
                set: number as usize,
                is_pushed: set.is_pushed(),
                needs,
            })
        };
        DescriptorNeeds(self.set_layouts().filter_map(of_set).collect())
    }
}
