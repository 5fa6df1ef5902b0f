//! What each structure points to, as the registry says.

use self::Length::{One, Terminated};
use self::Pointee::{Plain, Tagged};
use crate::vk;

include!("pointers.in");

/// A pointer in a structure, or in one that is a member of it.
pub struct Pointer {
    pub offset: usize,
    /// Of one element.
    pub size: usize,
    pub length: Length,
    pub pointee: Pointee,
    /// The specification's text says when it is valid. At other times it may dangle.
    pub is_conditional: bool,
}

pub enum Length {
    One,
    Terminated,
    /// The offset of a `uint32_t`.
    Count(usize),
    /// The offset of a `size_t`.
    Size(usize),
}

pub enum Pointee {
    /// A structure that has an `sType`.
    Tagged,
    /// Anything else, with the pointers that it has in turn.
    Plain(&'static [Pointer]),
}

/// Those of a structure, but for `pNext`. `None` if the registry does not tell how to follow them.
pub fn of(tag: vk::StructureType) -> Option<&'static [Pointer]> {
    match POINTERS.binary_search_by_key(&tag.as_raw(), |it| it.0) {
        Ok(at) => Some(POINTERS[at].1),
        Err(_) => crate::registry::structure(tag)?.flat.then_some(&[]),
    }
}

/// Which of the table's three sizes and offsets is this target's.
const ABI: usize = match (size_of::<usize>(), align_of::<u64>()) {
    (8, _) => 0,
    (_, 8) => 1,
    _ => 2,
};

const fn p(offset: [usize; 3], size: [usize; 3], length: Length, pointee: Pointee) -> Pointer {
    Pointer { offset: offset[ABI], size: size[ABI], length, pointee, is_conditional: false }
}

const fn maybe(offset: [usize; 3], size: [usize; 3], length: Length, pointee: Pointee) -> Pointer {
    Pointer { is_conditional: true, ..p(offset, size, length, pointee) }
}

const fn count(offset: [usize; 3]) -> Length {
    Length::Count(offset[ABI])
}

const fn size(offset: [usize; 3]) -> Length {
    Length::Size(offset[ABI])
}
