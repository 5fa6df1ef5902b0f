//! Accesses that stay unchecked, because the host can tell before a draw that they are in range.

use std::collections::BTreeMap;

use super::tables::{Descriptor, Index};
use crate::size_table::{Dummy, Need};

pub(super) struct Needs {
    /// The sets and bindings that may go unchecked, in order.
    assumed: Vec<[u32; 2]>,
    found: BTreeMap<(u32, u32), Need>,
}

impl Needs {
    pub fn new(assumed: &[[u32; 2]]) -> Self {
        let mut assumed = assumed.to_vec();
        assumed.sort_unstable();
        Self { assumed, found: BTreeMap::new() }
    }

    /// Notes the need of an access that is to stay unchecked. False if the shader must check it.
    pub fn assume(&mut self, descriptor: Descriptor, least: u32, dummy: Option<Dummy>) -> bool {
        let Descriptor::Bound(binding, Index::Fixed(element)) = descriptor else { return false };
        if self.assumed.binary_search(&[binding.set, binding.binding]).is_err() {
            return false;
        }
        let (set, word) = (binding.set, binding.first.wrapping_add(element));
        let need = Need { set, word, least, dummy };
        self.found.entry((set, word)).or_insert(need).join(need)
    }

    pub fn into_vec(self) -> Vec<Need> {
        self.found.into_values().collect()
    }
}
