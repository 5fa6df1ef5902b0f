//! `pNext` chains. The application's are never written to: a change copies the chain up to the
//! structure that changes, and shares the rest.
//!
//! Every function here requires `head` to be null or to lead through valid structures.

use std::ffi::c_void;
use std::io::Read;
use std::os::fd::AsRawFd;

use crate::registry;

use super::{Arena, VkResult};
use crate::vk::{self, TaggedStructure};

pub type Node = vk::BaseOutStructure<'static>;

/// More than any structure that an application passes in.
const LARGEST_STRUCTURE: usize = 1024;

/// A structure newer than the layer could not be copied. A hook logs that, and is refused.
pub const UNREADABLE: vk::Result = vk::Result::from_raw(i32::MIN);

/// The structures of a chain, in order.
pub unsafe fn nodes(head: *const c_void) -> impl Iterator<Item = *const Node> {
    let present = |node: *const Node| (!node.is_null()).then_some(node);
    // SAFETY: every structure in a chain begins as a `Node` does.
    std::iter::successors(present(head.cast()), move |&node| present(unsafe { (*node).p_next }))
}

unsafe fn position<T: TaggedStructure>(head: *const c_void) -> Option<*const T> {
    // SAFETY: each `node` from `head` on begins with its tag.
    unsafe { nodes(head).find(|&node| (*node).s_type == T::STRUCTURE_TYPE).map(|node| node.cast()) }
}

pub unsafe fn find<'a, T: TaggedStructure>(head: *const c_void) -> Option<&'a T> {
    // SAFETY: a structure with `T`'s tag is a `T`.
    unsafe { position::<T>(head).map(|found| &*found) }
}

/// The `T` in a chain of results, which is there to be written.
pub unsafe fn find_result<'a, T: TaggedStructure>(head: *mut c_void) -> Option<&'a mut T> {
    // SAFETY: a structure with `T`'s tag is a `T`, and `head` is the caller's to write.
    unsafe { position::<T>(head).map(|found| &mut *found.cast_mut()) }
}

/// Runs `query` with some structures unlinked from the chain of results that starts at `root`.
/// Unlike a create info, such a chain is there to be written.
pub unsafe fn without(
    root: *mut Node,
    unlink: impl Fn(vk::StructureType) -> bool,
    query: impl FnOnce(),
) {
    // SAFETY: `root` and its chain are the caller's to write, and get their links back.
    unsafe {
        let all: Vec<_> = nodes(root.cast()).map(<*const Node>::cast_mut).collect();
        let link = |next, &node: &*mut Node| {
            (*node).p_next = next;
            node
        };
        all.iter().filter(|&&node| !unlink((*node).s_type)).rfold(std::ptr::null_mut(), link);
        query();
        all.iter().rfold(std::ptr::null_mut(), link);
    }
}

/// Puts a structure at the front of a chain.
#[allow(clippy::mut_from_ref)] // It is new memory.
pub fn push<'a, T: TaggedStructure + Copy>(
    arena: &'a Arena,
    head: &mut *const c_void,
    value: T,
) -> &'a mut T {
    let kept = std::ptr::from_mut(arena.keep(value));
    // SAFETY: `kept` is new, and a tagged structure begins as a `Node` does.
    unsafe {
        push_node(head, kept.cast());
        &mut *kept
    }
}

/// Puts `node`, which must be the layer's own, at the front of a chain.
pub unsafe fn push_node(head: &mut *const c_void, node: *mut Node) {
    // SAFETY: `node` is the layer's to write.
    unsafe { (*node).p_next = std::mem::replace(head, node.cast()).cast_mut().cast() };
}

/// Takes `node`, which must be in the chain, out of it.
pub unsafe fn remove_node(
    arena: &Arena,
    head: &mut *const c_void,
    node: *const Node,
) -> VkResult<()> {
    let mut link = std::ptr::from_mut(head).cast::<*mut Node>();
    // SAFETY: `link` is `head`, or lies in a copy; the walk ends at `node`.
    unsafe {
        while (*link).cast_const() != node {
            let copy = copy_node(arena, *link)?.as_mut_ptr().cast::<Node>();
            *link = copy;
            link = &raw mut (*copy).p_next;
        }
        *link = (*node).p_next;
    }
    Ok(())
}

/// Takes the `T` out of a chain, and returns it.
pub unsafe fn remove<T: TaggedStructure + Copy>(
    arena: &Arena,
    head: &mut *const c_void,
) -> VkResult<Option<T>> {
    // SAFETY: `found` is a `T` in the chain at `head`.
    unsafe {
        let Some(found) = position::<T>(*head) else { return Ok(None) };
        remove_node(arena, head, found.cast()).map(|()| Some(*found))
    }
}

/// A copy of the chain's `T` that has taken its place, to be changed.
#[allow(clippy::mut_from_ref)] // It is new memory.
pub unsafe fn edit<'a, T: TaggedStructure + Copy>(
    arena: &'a Arena,
    head: &mut *const c_void,
) -> VkResult<Option<&'a mut T>> {
    // SAFETY: `head` leads through valid structures.
    Ok(unsafe { remove::<T>(arena, head) }?.map(|value| push(arena, head, value)))
}

/// Puts every structure with `tag` before all others, keeping their order.
pub unsafe fn move_to_front(
    arena: &Arena,
    head: &mut *const c_void,
    tag: vk::StructureType,
) -> VkResult<()> {
    // SAFETY: `head` leads through valid structures, and only copies are written.
    unsafe {
        let mut moved: Vec<_> = nodes(*head).collect();
        while moved.pop_if(|&mut node| (*node).s_type != tag).is_some() {}
        let Some(&last) = moved.last().filter(|_| moved.iter().any(|&node| (*node).s_type != tag))
        else {
            return Ok(());
        };
        let mut next = (*last).p_next;
        for tagged in [false, true] {
            for &node in moved.iter().rev().filter(|&&node| ((*node).s_type == tag) == tagged) {
                let copy = copy_node(arena, node)?.as_mut_ptr().cast::<Node>();
                (*copy).p_next = std::mem::replace(&mut next, copy);
            }
        }
        *head = next.cast();
    }
    Ok(())
}

/// A shallow copy of one structure, of any type.
#[allow(clippy::mut_from_ref)] // It is new memory.
pub unsafe fn copy_node(arena: &Arena, node: *const Node) -> VkResult<&mut [u64]> {
    // SAFETY: `node` has as many bytes as the registry gives its tag.
    unsafe {
        let Some(size) = size((*node).s_type) else { return copy_unknown(arena, node) };
        let copy = arena.zeroed(size);
        copy.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(node.cast(), size);
        Ok(copy)
    }
}

fn size(tag: vk::StructureType) -> Option<usize> {
    match tag {
        vk::StructureType::LOADER_DEVICE_CREATE_INFO => {
            Some(size_of::<super::protocol::CreateInfo<()>>())
        }
        _ => registry::structure(tag).map(|structure| structure.size),
    }
}

/// Nothing tells the size of a structure newer than the layer, so this copies more than enough,
/// through a pipe: where we would crash, `write` fails, and no sandbox forbids it.
#[allow(clippy::mut_from_ref)] // It is new memory.
fn copy_unknown(arena: &Arena, node: *const Node) -> VkResult<&mut [u64]> {
    /// Memory is mapped, and tagged, in multiples of this.
    const GRANULE: usize = 16;

    let (mut reader, writer) = std::io::pipe().map_err(|_| UNREADABLE)?;
    let mut size = 0;
    while size < LARGEST_STRUCTURE {
        let from = node.wrapping_byte_add(size);
        let count = GRANULE - from.addr() % GRANULE;
        // SAFETY: the kernel checks `from`, and the pipe has room for far more.
        if unsafe { libc::write(writer.as_raw_fd(), from.cast(), count) } != count as isize {
            break;
        }
        size += count;
    }
    let mut bytes = vec![0; size.max(LARGEST_STRUCTURE)];
    let read = size >= size_of::<Node>() && reader.read_exact(&mut bytes[..size]).is_ok();
    let words = bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes);
    read.then(|| arena.collect(words)).ok_or(UNREADABLE)
}

#[test]
fn an_unknown_structure_survives_an_edit_behind_it_even_at_the_end_of_a_mapping() {
    #[repr(C)]
    struct Unknown(Node, [u64; 5]);

    let usage = vk::ImageViewUsageCreateInfo::default().usage(vk::ImageUsageFlags::SAMPLED);
    let arena = Arena::default();
    // SAFETY: the structure is written inside the first of two pages, and the chain is valid.
    unsafe {
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        let pages = libc::mmap(std::ptr::null_mut(), 2 * page, libc::PROT_WRITE, flags, -1, 0);
        let unknown = pages.byte_add(page - size_of::<Unknown>()).cast::<Unknown>();
        let s_type = vk::StructureType::from_raw(1_999_999_000);
        let node = Node { s_type, p_next: (&raw const usage).cast_mut().cast(), ..Node::default() };
        unknown.write(Unknown(node, [1, 2, 3, 4, 5]));
        libc::mprotect(pages, page, libc::PROT_READ);
        libc::mprotect(pages.byte_add(page), page, libc::PROT_NONE);

        let mut head = unknown.cast_const().cast();
        let edited = edit::<vk::ImageViewUsageCreateInfo>(&arena, &mut head).unwrap().unwrap();
        edited.usage = vk::ImageUsageFlags::STORAGE;
        libc::munmap(pages, 2 * page);

        let [_, copy] = nodes(head).collect::<Vec<_>>()[..] else { panic!("two structures") };
        assert_eq!(((*copy).s_type, (*copy.cast::<Unknown>()).1), (s_type, [1, 2, 3, 4, 5]));
        let found = find::<vk::ImageViewUsageCreateInfo>(head).unwrap();
        assert_eq!(found.usage, vk::ImageUsageFlags::STORAGE);
    }
    assert_eq!(usage.usage, vk::ImageUsageFlags::SAMPLED);
}
