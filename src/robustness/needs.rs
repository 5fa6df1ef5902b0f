//! Accesses that stay unchecked, because the host can tell before a draw that they are in range.

use std::collections::{BTreeMap, BTreeSet};

use super::Options;
use super::tables::{Descriptor, Index};
use crate::size_table::{Binding, Dummy, Need};

pub(super) struct Needs {
    /// The sets and bindings that may go unchecked.
    assumed: BTreeSet<[u32; 2]>,
    /// Those in which the driver gives zero for a load past the range.
    robust: BTreeSet<[u32; 2]>,
    /// The sets and words of null descriptors.
    null: BTreeSet<[u32; 2]>,
    found: BTreeMap<[u32; 2], Need>,
}

/// The binding of one known descriptor, and its set and word.
fn place(descriptor: Descriptor) -> Option<([u32; 2], [u32; 2])> {
    let Descriptor::Bound(it, Index::Fixed(element)) = descriptor else { return None };
    Some(([it.set, it.binding], [it.set, it.first.wrapping_add(element)]))
}

impl Needs {
    pub fn new(options: &Options) -> Self {
        let [assumed, null] =
            [&options.assumed, &options.null].map(|it| it.iter().copied().collect());
        Self { assumed, null, robust: BTreeSet::new(), found: BTreeMap::new() }
    }

    pub fn leave_to_driver(&mut self, binding: Binding) {
        self.robust.insert([binding.set, binding.binding]);
    }

    pub fn is_left_to_driver(&self, descriptor: Descriptor) -> bool {
        place(descriptor).is_some_and(|(binding, _)| self.robust.contains(&binding))
    }

    pub fn is_null(&self, descriptor: Descriptor) -> bool {
        place(descriptor).is_some_and(|(_, word)| self.null.contains(&word))
    }

    /// Notes the need of an access that is to stay unchecked. False if the shader must check it.
    pub fn assume(&mut self, descriptor: Descriptor, least: u32, dummy: Option<Dummy>) -> bool {
        let assumed = place(descriptor).filter(|(binding, _)| self.assumed.contains(binding));
        let Some((_, [set, word])) = assumed else { return false };
        let need = Need { set, word, least, dummy };
        self.found.entry([set, word]).or_insert(need).join(need)
    }

    pub fn into_vec(self) -> Vec<Need> {
        self.found.into_values().collect()
    }
}
