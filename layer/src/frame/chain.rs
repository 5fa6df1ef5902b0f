//! `pNext` chains. The application's are never written to: a change copies the chain up to the
//! structure that changes, and shares the rest.
//!
//! Every function here requires a valid chain, or null.

use std::ffi::c_void;

use super::{Arena, VkResult};
use crate::vk::{self, TaggedStructure};

pub type Node = vk::BaseOutStructure<'static>;

/// More than any structure that an application passes in.
const LARGEST_STRUCTURE: usize = 1024;

/// The structures of a chain, in order.
pub unsafe fn nodes(head: *const c_void) -> impl Iterator<Item = *const Node> {
    let present = |node: *const Node| (!node.is_null()).then_some(node);
    // SAFETY: every structure in a chain begins as a `Node` does.
    std::iter::successors(present(head.cast()), move |&node| present(unsafe { (*node).p_next }))
}

unsafe fn position<T: TaggedStructure>(head: *const c_void) -> Option<*const T> {
    // SAFETY: the chain is valid.
    unsafe { nodes(head).find(|&node| (*node).s_type == T::STRUCTURE_TYPE).map(|node| node.cast()) }
}

pub unsafe fn find<'a, T: TaggedStructure>(head: *const c_void) -> Option<&'a T> {
    // SAFETY: the tag gives the type.
    unsafe { position::<T>(head).map(|found| &*found) }
}

/// Runs `query` with the `T` unlinked from the chain of results that starts at `root`, and returns
/// it for the layer to fill. Unlike a create info, such a chain is there to be written.
pub unsafe fn keep_back<'a, T: TaggedStructure>(
    root: *mut Node,
    query: impl FnOnce(),
) -> Option<&'a mut T> {
    // SAFETY: the chain is valid, and is left as it was found.
    unsafe {
        let is_before = |&node: &*const Node| {
            (*node).p_next.as_ref().is_some_and(|next| next.s_type == T::STRUCTURE_TYPE)
        };
        let Some(before) = nodes(root.cast()).find(is_before).map(<*const Node>::cast_mut) else {
            query();
            return None;
        };
        let kept = (*before).p_next;
        (*before).p_next = (*kept).p_next;
        query();
        (*before).p_next = kept;
        Some(&mut *kept.cast())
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
    // SAFETY: a tagged structure begins as a `Node` does.
    unsafe {
        (*kept.cast::<Node>()).p_next = head.cast_mut().cast();
        *head = kept.cast();
        &mut *kept
    }
}

/// Takes the `T` out of a chain, and returns it.
pub unsafe fn remove<T: TaggedStructure + Copy>(
    arena: &Arena,
    head: &mut *const c_void,
) -> VkResult<Option<T>> {
    // SAFETY: the chain is valid, and only copies are written.
    unsafe {
        let Some(found) = position::<T>(*head) else { return Ok(None) };
        let mut link = std::ptr::from_mut(head).cast::<*mut Node>();
        while (*link).cast_const() != found.cast() {
            let copy = copy_node(arena, *link)?.as_mut_ptr().cast::<Node>();
            *link = copy;
            link = &raw mut (*copy).p_next;
        }
        *link = (*found.cast::<Node>()).p_next;
        Ok(Some(*found))
    }
}

/// A copy of the chain's `T` that has taken its place, to be changed.
#[allow(clippy::mut_from_ref)] // It is new memory.
pub unsafe fn edit<'a, T: TaggedStructure + Copy>(
    arena: &'a Arena,
    head: &mut *const c_void,
) -> VkResult<Option<&'a mut T>> {
    // SAFETY: the chain is valid.
    Ok(unsafe { remove::<T>(arena, head) }?.map(|value| push(arena, head, value)))
}

/// Puts every structure with `tag` before all others, keeping their order.
pub unsafe fn move_to_front(
    arena: &Arena,
    head: &mut *const c_void,
    tag: vk::StructureType,
) -> VkResult<()> {
    // SAFETY: the chain is valid, and only copies are written.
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
    // SAFETY: the tag gives the size.
    unsafe {
        let Some(size) = known_size((*node).s_type) else { return copy_unknown(arena, node) };
        let copy = arena.zeroed(size);
        copy.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(node.cast(), size);
        Ok(copy)
    }
}

/// Nothing tells the size of a structure newer than the layer, so this copies more than enough.
/// The kernel does the reading: it stops at unmapped memory where we would crash, and ignores
/// memory tags.
#[allow(clippy::mut_from_ref)] // It is new memory.
fn copy_unknown(arena: &Arena, node: *const Node) -> VkResult<&mut [u64]> {
    let copy = arena.zeroed(LARGEST_STRUCTURE);
    let span = |start: *mut u8, iov_len| libc::iovec { iov_base: start.cast(), iov_len };
    let to = span(copy.as_mut_ptr().cast(), LARGEST_STRUCTURE);
    // A span is read whole or not at all, so split where a page can end.
    let start = node.cast::<u8>().cast_mut();
    let near = (4096 - start.addr() % 4096).min(LARGEST_STRUCTURE);
    let from = [span(start, near), span(start.wrapping_add(near), LARGEST_STRUCTURE - near)];
    // SAFETY: the kernel writes only `to`, and checks `from`.
    let read = unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, from.as_ptr(), 2, 0) };
    if read > 0 { Ok(copy) } else { Err(vk::Result::ERROR_INITIALIZATION_FAILED) }
}

macro_rules! sizes {
    ($tag:ident: $($type:ident)*) => {
        match $tag {
            $(<vk::$type>::STRUCTURE_TYPE => Some(size_of::<vk::$type>()),)*
            _ => None,
        }
    };
}

/// The size of a structure that holds no pointer but `pNext`, so that a shallow copy is whole.
pub fn flat_size(tag: vk::StructureType) -> Option<usize> {
    sizes! { tag:
        BufferUsageFlags2CreateInfoKHR
        CommandBufferInheritanceConditionalRenderingInfoEXT
        CommandBufferInheritanceRenderPassTransformInfoQCOM
        DepthBiasRepresentationInfoEXT
        DescriptorBufferBindingPushDescriptorBufferHandleEXT
        DeviceGroupCommandBufferBeginInfo
        ExternalFormatANDROID
        ExternalMemoryImageCreateInfo
        GraphicsPipelineLibraryCreateInfoEXT
        ImageViewMinLodCreateInfoEXT
        MultisampledRenderToSingleSampledInfoEXT
        MultiviewPerViewAttributesInfoNVX
        PipelineColorBlendAdvancedStateCreateInfoEXT
        PipelineCompilerControlCreateInfoAMD
        PipelineCoverageReductionStateCreateInfoNV
        PipelineCoverageToColorStateCreateInfoNV
        PipelineCreateFlags2CreateInfoKHR
        PipelineFragmentShadingRateEnumStateCreateInfoNV
        PipelineFragmentShadingRateStateCreateInfoKHR
        PipelineRasterizationConservativeStateCreateInfoEXT
        PipelineRasterizationDepthClipStateCreateInfoEXT
        PipelineRasterizationLineStateCreateInfoKHR
        PipelineRasterizationProvokingVertexStateCreateInfoEXT
        PipelineRasterizationStateRasterizationOrderAMD
        PipelineRasterizationStateStreamCreateInfoEXT
        PipelineRepresentativeFragmentTestStateCreateInfoNV
        PipelineRobustnessCreateInfoEXT
        PipelineShaderStageRequiredSubgroupSizeCreateInfo
        PipelineTessellationDomainOriginStateCreateInfo
        PipelineViewportDepthClipControlCreateInfoEXT
        RenderPassTransformBeginInfoQCOM
        RenderingFragmentDensityMapAttachmentInfoEXT
        RenderingFragmentShadingRateAttachmentInfoKHR
        SamplerYcbcrConversionInfo
    }
}

/// Covers what commonly stands in the chains that the layer changes or keeps.
fn known_size(tag: vk::StructureType) -> Option<usize> {
    if tag == vk::StructureType::LOADER_DEVICE_CREATE_INFO {
        return Some(size_of::<crate::loader::protocol::CreateInfo<()>>());
    }
    flat_size(tag).or(sizes! { tag:
        AttachmentSampleCountInfoAMD
        CommandBufferInheritanceRenderingInfo
        CommandBufferInheritanceViewportScissorInfoNV
        DebugUtilsObjectNameInfoEXT
        ImageFormatListCreateInfo
        PhysicalDeviceDynamicRenderingLocalReadFeaturesKHR
        PhysicalDeviceFeatures2
        PhysicalDeviceRasterizationOrderAttachmentAccessFeaturesEXT
        PhysicalDeviceShaderTileImageFeaturesEXT
        PhysicalDeviceVulkan11Features
        PhysicalDeviceVulkan12Features
        PhysicalDeviceVulkan13Features
        PhysicalDeviceVulkan14Features
        PipelineColorWriteCreateInfoEXT
        PipelineDiscardRectangleStateCreateInfoEXT
        PipelineRenderingCreateInfo
        PipelineSampleLocationsStateCreateInfoEXT
        PipelineShaderStageModuleIdentifierCreateInfoEXT
        PipelineVertexInputDivisorStateCreateInfoKHR
        RenderPassAttachmentBeginInfo
        RenderPassInputAttachmentAspectCreateInfo
        RenderingAttachmentLocationInfoKHR
        RenderingInputAttachmentIndexInfoKHR
    })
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
