//! Copies of `pNext` chains that outlive the call they came in.

use std::ffi::c_void;

use crate::frame::chain::{self, Node};
use crate::frame::{Arena, VkResult};
use crate::vk::{self, DynamicState as State, StructureType as Tag};

/// One structure in an arena, linked to nothing.
#[derive(Clone, Copy)]
pub struct Loose(*const [u64]);

impl Loose {
    /// # Safety
    ///
    /// Its arena must be alive.
    pub unsafe fn tag(self) -> Tag {
        // SAFETY: as the caller promises.
        unsafe { (*self.0.cast::<Node>()).s_type }
    }
}

/// Makes a chain of copies of `structures`.
///
/// # Safety
///
/// Their arenas must be alive.
pub unsafe fn link(arena: &Arena, structures: &[Loose]) -> *const c_void {
    let link = |next: *mut Node, structure: &Loose| {
        // SAFETY: as the caller promises; each begins as a `Node` does.
        unsafe {
            let node = arena.keep_all(&*structure.0).as_mut_ptr().cast::<Node>();
            (*node).p_next = next;
            node
        }
    };
    structures.iter().rfold(std::ptr::null_mut(), link).cast()
}

/// A copy of a command's structure, with its chain and what the layer knows them to point to.
///
/// # Safety
///
/// `info` must be valid.
pub unsafe fn copy_whole<T: vk::TaggedStructure + Copy>(arena: &Arena, info: *const T) -> *const T {
    let mut copier = Copier { arena, dynamic: &[], unknown: None };
    // SAFETY: as the caller promises; a tagged structure begins as a `Node` does.
    unsafe {
        let copy = std::ptr::from_mut(arena.keep(*info)).cast::<Node>();
        let chain =
            copier.chain((*copy).p_next.cast(), &[]).ok().filter(|_| copier.unknown.is_none());
        (*copy).p_next = chain.unwrap_or_default().cast_mut().cast();
        copier.follow_pointers(copy);
        copy.cast()
    }
}

pub struct Copier<'a> {
    pub arena: &'a Arena,
    /// Arrays for dynamic state are ignored, and may dangle.
    pub dynamic: &'a [State],
    /// A structure whose pointers the layer does not know. Its copy is good only during the call.
    pub unknown: Option<Tag>,
}

impl Copier<'_> {
    /// # Safety
    ///
    /// The chain must be valid.
    pub unsafe fn chain(&mut self, head: *const c_void, skip: &[Tag]) -> VkResult<*const c_void> {
        // SAFETY: as the caller promises.
        unsafe { Ok(link(self.arena, &self.loose(head, skip)?)) }
    }

    /// # Safety
    ///
    /// The chain must be valid.
    pub unsafe fn loose(&mut self, head: *const c_void, skip: &[Tag]) -> VkResult<Vec<Loose>> {
        // SAFETY: as the caller promises.
        unsafe {
            let kept = chain::nodes(head).filter(|&node| !skip.contains(&(*node).s_type));
            kept.map(|node| {
                let copy = std::ptr::from_mut(chain::copy_node(self.arena, node)?);
                self.follow_pointers(copy.cast());
                Ok(Loose(copy))
            })
            .collect()
        }
    }

    unsafe fn follow_pointers(&mut self, node: *mut Node) {
        macro_rules! copy {
            ($type:ident, $($($field:ident).+ [|$it:pat_param| $count:expr]),+) => {{
                let structure = &mut *node.cast::<vk::$type>();
                $(
                    let $it = &*structure;
                    structure.$($field).+ = self.arena.copy(structure.$($field).+, $count);
                )+
            }};
        }
        let unless = |state, count: u32| if self.dynamic.contains(&state) { 0 } else { count };
        // SAFETY: the tag gives the type, and valid usage the length of each array.
        unsafe {
            match (*node).s_type {
                Tag::PIPELINE_VERTEX_INPUT_DIVISOR_STATE_CREATE_INFO_KHR => copy!(
                    PipelineVertexInputDivisorStateCreateInfoKHR,
                    p_vertex_binding_divisors[|it| it.vertex_binding_divisor_count]
                ),
                Tag::PIPELINE_COLOR_WRITE_CREATE_INFO_EXT => copy!(
                    PipelineColorWriteCreateInfoEXT,
                    p_color_write_enables[|it| it.attachment_count]
                ),
                Tag::PIPELINE_SAMPLE_LOCATIONS_STATE_CREATE_INFO_EXT => copy!(
                    PipelineSampleLocationsStateCreateInfoEXT,
                    sample_locations_info.p_sample_locations[|it| {
                        let used = it.sample_locations_enable != 0
                            || self.dynamic.contains(&State::SAMPLE_LOCATIONS_ENABLE_EXT);
                        unless(
                            State::SAMPLE_LOCATIONS_EXT,
                            it.sample_locations_info.sample_locations_count * u32::from(used),
                        )
                    }]
                ),
                Tag::PIPELINE_DISCARD_RECTANGLE_STATE_CREATE_INFO_EXT => copy!(
                    PipelineDiscardRectangleStateCreateInfoEXT,
                    p_discard_rectangles
                        [|it| unless(State::DISCARD_RECTANGLE_EXT, it.discard_rectangle_count)]
                ),
                Tag::PIPELINE_SHADER_STAGE_MODULE_IDENTIFIER_CREATE_INFO_EXT => {
                    copy!(
                        PipelineShaderStageModuleIdentifierCreateInfoEXT,
                        p_identifier[|it| it.identifier_size]
                    )
                }
                Tag::RENDERING_ATTACHMENT_LOCATION_INFO_KHR => copy!(
                    RenderingAttachmentLocationInfoKHR,
                    p_color_attachment_locations[|it| it.color_attachment_count]
                ),
                Tag::RENDERING_INPUT_ATTACHMENT_INDEX_INFO_KHR => copy!(
                    RenderingInputAttachmentIndexInfoKHR,
                    p_color_attachment_input_indices[|it| it.color_attachment_count],
                    p_depth_input_attachment_index[|_| 1],
                    p_stencil_input_attachment_index[|_| 1]
                ),
                Tag::ATTACHMENT_SAMPLE_COUNT_INFO_AMD => {
                    copy!(
                        AttachmentSampleCountInfoAMD,
                        p_color_attachment_samples[|it| it.color_attachment_count]
                    )
                }
                Tag::COMMAND_BUFFER_INHERITANCE_RENDERING_INFO => copy!(
                    CommandBufferInheritanceRenderingInfo,
                    p_color_attachment_formats[|it| it.color_attachment_count]
                ),
                Tag::COMMAND_BUFFER_INHERITANCE_VIEWPORT_SCISSOR_INFO_NV => copy!(
                    CommandBufferInheritanceViewportScissorInfoNV,
                    p_viewport_depths[|it| it.viewport_depth_count * it.viewport_scissor2_d]
                ),
                Tag::RENDER_PASS_ATTACHMENT_BEGIN_INFO => {
                    copy!(RenderPassAttachmentBeginInfo, p_attachments[|it| it.attachment_count])
                }
                Tag::DEVICE_GROUP_RENDER_PASS_BEGIN_INFO => copy!(
                    DeviceGroupRenderPassBeginInfo,
                    p_device_render_areas[|it| it.device_render_area_count]
                ),
                tag if chain::flat_size(tag).is_some() => {}
                tag => self.unknown = Some(tag),
            }
        }
    }
}
