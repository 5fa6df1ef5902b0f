//! The layout of size tables, which the host writes and shaders read.
//!
//! Each set has a *size table*, a storage buffer with a word for each of its descriptors:
//!
//! | descriptor | word |
//! |---|---|
//! | null | 0 |
//! | buffer | the bytes of its range |
//! | texel buffer | its texels, and [`OPAQUE`] if its format has no alpha |
//! | image | 1 |

use crate::arguments::record;

/// The bit in a texel buffer's word that makes a texel past its end read an alpha of 1.
pub const OPAQUE: u32 = 1 << 31;

/// Where the words of one binding's descriptors are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    /// Its descriptor set.
    pub set: u32,
    /// Its number.
    pub binding: u32,
    /// The binding of the size table, in the same set. If that is this binding's own number, this one
    /// moves to the next: a binding of variable length must be the last of its set.
    pub table: u32,
    /// The word of its first element in that table.
    pub first: u32,
}

record!(Binding { set, binding, table, first });

/// What one descriptor must be for a shader's unchecked accesses to it to be right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Need {
    /// Its descriptor set.
    pub set: u32,
    /// Its word in that set's size table.
    pub word: u32,
    /// The least that the word may be: the end of the furthest access to a buffer, or 1 where it is
    /// enough that the descriptor is not null.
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
