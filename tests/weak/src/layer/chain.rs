//! Vulkan's arrays and `pNext` chains.

use std::{ffi::c_void, iter, ptr::NonNull, slice};

use ash::vk::{self, TaggedStructure};

pub(super) type Link = vk::BaseOutStructure<'static>;

/// # Safety
/// Unless `count` is zero, `first` points to that many values.
pub(super) unsafe fn array<'a, T>(first: *const T, count: u32) -> &'a [T] {
    // SAFETY: as the caller promises.
    if count == 0 { &[] } else { unsafe { slice::from_raw_parts(first, count as usize) } }
}

/// A copy of an array, with `change` made to each element.
///
/// # Safety
/// As for [`array`].
pub(super) unsafe fn changed<T: Copy>(
    first: *const T,
    count: u32,
    change: impl FnMut(T) -> T,
) -> Vec<T> {
    // SAFETY: as the caller promises.
    unsafe { array(first, count) }.iter().copied().map(change).collect()
}

/// The structures from `first` on, with their types.
///
/// # Safety
/// `first` is null or starts a chain, which outlives the iterator.
pub(super) unsafe fn links(
    first: *const c_void,
) -> impl Iterator<Item = (vk::StructureType, *mut Link)> {
    let first = NonNull::new(first as *mut Link);
    // SAFETY: every structure of a chain starts as `Link` does.
    unsafe {
        iter::successors(first, |link| NonNull::new(link.as_ref().p_next))
            .map(|link| (link.as_ref().s_type, link.as_ptr()))
    }
}

/// # Safety
/// As for [`links`].
pub(super) unsafe fn find<T: TaggedStructure>(first: *const c_void) -> Option<*mut T> {
    // SAFETY: as the caller promises.
    unsafe { links(first) }.find(|link| link.0 == T::STRUCTURE_TYPE).map(|link| link.1.cast())
}

/// # Safety
/// As for [`links`], and the chain outlives the result.
pub(super) unsafe fn get<'a, T: TaggedStructure>(first: *const c_void) -> Option<&'a T> {
    // SAFETY: as the caller promises.
    unsafe { find::<T>(first).map(|found| &*found) }
}

/// Runs `call` while the structures that `hidden` picks are taken out of the chain after `head`.
///
/// # Safety
/// `head` starts a chain, in which each structure ahead of a hidden one can be written.
pub(super) unsafe fn without<T, R>(
    head: *mut T,
    hidden: impl Fn(vk::StructureType) -> bool,
    call: impl FnOnce() -> R,
) -> R {
    // SAFETY: as the caller promises.
    unsafe {
        let mut undo = Vec::new();
        let mut kept: *mut Link = head.cast();
        while let Some(link) = (*kept).p_next.as_ref() {
            if hidden(link.s_type) {
                undo.push((kept, (*kept).p_next));
                (*kept).p_next = link.p_next;
            } else {
                kept = (*kept).p_next;
            }
        }
        let result = call();
        for (link, next) in undo.into_iter().rev() {
            (*link).p_next = next;
        }
        result
    }
}
