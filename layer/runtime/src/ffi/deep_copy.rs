//! Copies of `pNext` chains that outlive the call they came in.

use std::ffi::c_void;

use vkmend_policy::registry;

use super::chain::{self, Node};
use super::{Arena, VkResult, raw};
use crate::vk::{self, DynamicState as State, StructureType as Tag};

/// A copy of one structure in an arena, with what it points to but without its `pNext`.
#[derive(Clone, Copy)]
pub struct Unlinked {
    pub tag: Tag,
    words: *const [u64],
}

impl Unlinked {
    pub fn as_ptr(self) -> *const c_void {
        self.words.cast()
    }
}

/// Makes a chain of copies of `structures`.
///
/// # Safety
///
/// Their arenas must be alive.
pub unsafe fn link(arena: &Arena, structures: &[Unlinked]) -> *const c_void {
    let mut head = std::ptr::null();
    for structure in structures.iter().rev() {
        // SAFETY: `words` lies in a live arena, and begins as a `Node` does.
        unsafe {
            chain::push_node(&mut head, arena.keep_all(&*structure.words).as_mut_ptr().cast())
        };
    }
    head
}

/// An arena that is no longer allocated from, with a value that points into it.
pub struct Sealed<T> {
    pub value: T,
    _arena: Arena,
}

// SAFETY: `new` requires that the value's pointers lead into the arena, which is only ever dropped.
unsafe impl<T> Send for Sealed<T> {}
// SAFETY: nothing writes through the value's pointers.
unsafe impl<T> Sync for Sealed<T> {}

impl<T> Sealed<T> {
    /// # Safety
    ///
    /// But for pointers to what `arena` or `value` keeps unchanged, `T` must be `Send` and `Sync`.
    pub unsafe fn new(value: T, arena: Arena) -> Self {
        Self { value, _arena: arena }
    }
}

pub struct Copier<'a> {
    pub arena: &'a Arena,
    /// Arrays for dynamic state are ignored, and may dangle.
    pub dynamic: &'a [State],
    /// A structure whose pointers the layer does not know. Its copy is good only during the call.
    pub unknown: Option<Tag>,
}

impl<'a> Copier<'a> {
    pub fn new(arena: &'a Arena) -> Self {
        Self { arena, dynamic: &[], unknown: None }
    }

    /// Copies an array of structures, each with its chain and what they point to.
    pub unsafe fn structures<T: vk::TaggedStructure + Copy>(
        &mut self,
        first: *const T,
        count: u32,
    ) -> *const T {
        // SAFETY: `first` is null or has `count` structures, and each begins as a `Node` does.
        unsafe {
            let copies = self.arena.copy(first, count);
            for index in 0..raw::slice(first, count).len() {
                let copy = copies.add(index).cast::<Node>();
                match self.chain((*copy).p_next.cast(), &[]) {
                    Ok(chain) => (*copy).p_next = chain.cast_mut().cast(),
                    Err(_) => self.unknown = Some((*(*copy).p_next).s_type),
                }
                self.follow_pointers(copy);
            }
            copies
        }
    }

    pub unsafe fn chain(&mut self, head: *const c_void, skip: &[Tag]) -> VkResult<*const c_void> {
        // SAFETY: `head` leads through valid structures, whose copies are in the live arena.
        unsafe { Ok(link(self.arena, &self.unlinked(head, skip)?)) }
    }

    pub unsafe fn unlinked(
        &mut self,
        head: *const c_void,
        skip: &[Tag],
    ) -> VkResult<Vec<Unlinked>> {
        // SAFETY: `head` leads through valid structures, and only their copies are written.
        unsafe {
            let kept = chain::nodes(head).filter(|&node| !skip.contains(&(*node).s_type));
            kept.map(|node| {
                let copy = std::ptr::from_mut(chain::copy_node(self.arena, node)?);
                self.follow_pointers(copy.cast());
                (*copy.cast::<Node>()).p_next = std::ptr::null_mut();
                Ok(Unlinked { tag: (*node).s_type, words: copy })
            })
            .collect()
        }
    }

    unsafe fn follow_pointers(&mut self, node: *mut Node) {
        // SAFETY: `node` begins with its tag.
        let (arena, dynamic, tag) = (self.arena, self.dynamic, unsafe { (*node).s_type });
        let is_static = |state| !dynamic.contains(&state);
        /// A line is a structure and its pointers: `[length]` for plain data, `[length; condition]` for
        /// data that is otherwise ignored, `{length}` for structures with a tag, `(size)` for bytes,
        /// and nothing for a string.
        macro_rules! follow {
            ($it:ident; $($type:ident: $($($field:ident).+ $(=> $how:tt)?),+;)*) => {
                match tag {
                    $(<vk::$type as vk::TaggedStructure>::STRUCTURE_TYPE => {
                        let $it = &mut *node.cast::<vk::$type>();
                        $($it.$($field).+ = follow!(@copy $it.$($field).+ $(, $how)?);)+
                    })*
                    _ if registry::structure(tag).is_some_and(|structure| structure.flat) => {}
                    _ => self.unknown = Some(tag),
                }
            };
            (@copy $pointer:expr) => { arena.string($pointer) };
            (@copy $pointer:expr, [$count:expr]) => { arena.copy($pointer, $count) };
            (@copy $pointer:expr, [$count:expr; $used:expr]) => {
                if $used { arena.copy($pointer, $count) } else { placeholder(arena, $pointer, $count) }
            };
            (@copy $pointer:expr, ($size:expr)) => { arena.bytes($pointer, $size as usize) };
            (@copy $pointer:expr, {$count:expr}) => { self.structures($pointer, $count) };
        }
        // SAFETY: the tag gives `node`'s type, and each pointer is followed for the length that the
        // registry gives it, unless the specification says that it is ignored.
        unsafe {
            follow! { it;
                AttachmentSampleCountInfoAMD: p_color_attachment_samples => [it.color_attachment_count];
                CommandBufferInheritanceRenderingInfo:
                    p_color_attachment_formats => [it.color_attachment_count];
                CommandBufferInheritanceViewportScissorInfoNV:
                    p_viewport_depths => [it.viewport_depth_count * it.viewport_scissor2_d];
                DebugMarkerMarkerInfoEXT: p_marker_name;
                DebugUtilsLabelEXT: p_label_name;
                DependencyInfo: p_memory_barriers => {it.memory_barrier_count},
                    p_buffer_memory_barriers => {it.buffer_memory_barrier_count},
                    p_image_memory_barriers => {it.image_memory_barrier_count};
                BindDescriptorSetsInfoKHR: p_descriptor_sets => [it.descriptor_set_count],
                    p_dynamic_offsets => [it.dynamic_offset_count];
                DeviceGroupRenderPassBeginInfo: p_device_render_areas => [it.device_render_area_count];
                FramebufferAttachmentImageInfo: p_view_formats => [it.view_format_count];
                FramebufferAttachmentsCreateInfo:
                    p_attachment_image_infos => {it.attachment_image_info_count};
                FramebufferCreateInfo: p_attachments => [
                    if it.flags.contains(vk::FramebufferCreateFlags::IMAGELESS) { 0 } else { it.attachment_count }
                ];
                MultiviewPerViewRenderAreasRenderPassBeginInfoQCOM:
                    p_per_view_render_areas => [it.per_view_render_area_count];
                // `State` leaves this structure out of a pipeline that has no such array.
                PipelineColorWriteCreateInfoEXT: p_color_write_enables => [
                    if is_static(State::COLOR_WRITE_ENABLE_EXT) { it.attachment_count } else { 0 }
                ];
                PipelineCoverageModulationStateCreateInfoNV: p_coverage_modulation_table => [
                    it.coverage_modulation_table_count;
                    is_static(State::COVERAGE_MODULATION_TABLE_NV) && (it.coverage_modulation_table_enable != 0
                        || !is_static(State::COVERAGE_MODULATION_TABLE_ENABLE_NV))
                ];
                PipelineDiscardRectangleStateCreateInfoEXT:
                    p_discard_rectangles => [it.discard_rectangle_count; is_static(State::DISCARD_RECTANGLE_EXT)];
                PipelineSampleLocationsStateCreateInfoEXT: sample_locations_info.p_sample_locations => [
                    it.sample_locations_info.sample_locations_count;
                    is_static(State::SAMPLE_LOCATIONS_EXT)
                        && (it.sample_locations_enable != 0 || !is_static(State::SAMPLE_LOCATIONS_ENABLE_EXT))
                ];
                PipelineVertexInputDivisorStateCreateInfoKHR:
                    p_vertex_binding_divisors => [it.vertex_binding_divisor_count];
                PipelineViewportDepthClampControlCreateInfoEXT: p_depth_clamp_range => [
                    1; it.depth_clamp_mode == 1 && is_static(vk::DYNAMIC_STATE_DEPTH_CLAMP_RANGE_EXT)
                ];
                PipelineViewportExclusiveScissorStateCreateInfoNV:
                    p_exclusive_scissors => [it.exclusive_scissor_count; is_static(State::EXCLUSIVE_SCISSOR_NV)];
                PipelineViewportSwizzleStateCreateInfoNV:
                    p_viewport_swizzles => [it.viewport_count; is_static(State::VIEWPORT_SWIZZLE_NV)];
                PipelineViewportWScalingStateCreateInfoNV:
                    p_viewport_w_scalings => [it.viewport_count; is_static(State::VIEWPORT_W_SCALING_NV)];
                PushConstantsInfoKHR: p_values => (it.size);
                RenderPassAttachmentBeginInfo: p_attachments => [it.attachment_count];
                RenderPassBeginInfo: p_clear_values => [it.clear_value_count];
                RenderPassSampleLocationsBeginInfoEXT:
                    p_attachment_initial_sample_locations => [it.attachment_initial_sample_locations_count],
                    p_post_subpass_sample_locations => [it.post_subpass_sample_locations_count];
                RenderPassStripeBeginInfoARM: p_stripe_infos => {it.stripe_info_count};
                RenderingAttachmentLocationInfoKHR:
                    p_color_attachment_locations => [it.color_attachment_count];
                RenderingInfo: p_color_attachments => {it.color_attachment_count},
                    p_depth_attachment => {1}, p_stencil_attachment => {1};
                RenderingInputAttachmentIndexInfoKHR:
                    p_color_attachment_input_indices => [it.color_attachment_count],
                    p_depth_input_attachment_index => [1], p_stencil_input_attachment_index => [1];
                SampleLocationsInfoEXT: p_sample_locations => [it.sample_locations_count];
                SetDescriptorBufferOffsetsInfoEXT:
                    p_buffer_indices => [it.set_count], p_offsets => [it.set_count];
                SubpassFragmentDensityMapOffsetEndInfoQCOM:
                    p_fragment_density_offsets => [it.fragment_density_offset_count];
            }
            if tag == Tag::RENDER_PASS_SAMPLE_LOCATIONS_BEGIN_INFO_EXT {
                self.follow_sample_locations(&*node.cast());
            }
        }
    }

    /// The elements of both arrays, which must be the copier's own, each point to locations.
    unsafe fn follow_sample_locations(&mut self, info: &vk::RenderPassSampleLocationsBeginInfoEXT) {
        // SAFETY: each array is a copy with as many elements as `info` counts.
        unsafe {
            for index in 0..info.attachment_initial_sample_locations_count as usize {
                let attachment = info.p_attachment_initial_sample_locations.add(index).cast_mut();
                self.follow_pointers((&raw mut (*attachment).sample_locations_info).cast());
            }
            for index in 0..info.post_subpass_sample_locations_count as usize {
                let subpass = info.p_post_subpass_sample_locations.add(index).cast_mut();
                self.follow_pointers((&raw mut (*subpass).sample_locations_info).cast());
            }
        }
    }
}

/// Zeros in place of an array whose contents are ignored, since its count may still call for a valid
/// pointer (VUID-VkSampleLocationsInfoEXT-pSampleLocations-parameter). The count may be ignored too.
fn placeholder<T>(arena: &Arena, pointer: *const T, count: u32) -> *mut T {
    /// More than any such array can hold.
    const MOST: u32 = 4096;
    match pointer.is_null() {
        true => std::ptr::null_mut(),
        false => arena.zeroed(size_of::<T>() * count.min(MOST) as usize).as_mut_ptr().cast(),
    }
}
