//! Accesses that stay unchecked, because the host can tell before a draw that they are in range.

use std::collections::BTreeMap;

use super::tables::{Descriptor, Index};

/// What one descriptor must be for a shader's unchecked accesses to it to be right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Need {
    /// Its descriptor set.
    pub set: u32,
    /// Its word in that set's size table.
    pub word: u32,
    /// The least that the word may be: the end of the furthest access to a buffer, or 1 for an image.
    pub least: u32,
    /// What serves as well, if the descriptor is null.
    pub dummy: Option<Dummy>,
}

impl Need {
    /// Adds another need to this one, if both are of one descriptor. False if they are not.
    pub fn join(&mut self, other: Self) -> bool {
        let is_same = (self.set, self.word) == (other.set, other.word);
        if is_same {
            self.least = self.least.max(other.least);
            self.dummy = self.dummy.filter(|&it| Some(it) == other.dummy);
        }
        is_same
    }
}

/// A real descriptor that a shader cannot tell from a null one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dummy {
    /// A buffer of at least [`Need::least`] zero bytes. The shader only reads it.
    Buffer,
    /// A 2D view, of one layer and one sample, whose every texel and border is a floating-point zero.
    /// The shader only samples it.
    Texture,
}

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
