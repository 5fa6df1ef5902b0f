//! The fixed-function state of a pipeline, or the dynamic state of a command buffer.

use std::ffi::c_void;
use std::ptr::null;

use super::create_info::CreateInfo;
use crate::ffi::{Arena, VkResult, chain, raw};
use crate::vk::{self, DynamicState};

/// Vulkan's own structures, whose pointers and array lengths are ignored: what those lead to is in
/// the fields beside them. State that a pipeline does not use is zero.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub dynamic: Vec<DynamicState>,
    pub vertex_bindings: Vec<VertexBinding>,
    /// The create info has a structure of divisors. One that the layer builds has it only for a
    /// divisor other than 1.
    pub names_divisors: bool,
    pub vertex_attributes: Vec<vk::VertexInputAttributeDescription>,
    pub assembly: vk::PipelineInputAssemblyStateCreateInfo<'static>,
    /// Only its two counts matter. Each list is cut or filled to its count, unless it is empty.
    pub viewport: vk::PipelineViewportStateCreateInfo<'static>,
    pub viewports: Vec<vk::Viewport>,
    pub scissors: Vec<vk::Rect2D>,
    pub rasterization: vk::PipelineRasterizationStateCreateInfo<'static>,
    /// From `VK_EXT_depth_clip_enable`.
    pub depth_clip: Option<bool>,
    /// The rasterization stream, if the create info names one.
    pub stream: Option<u32>,
    /// Changes to this and the next two are ignored.
    pub stippled: bool,
    pub bresenham: bool,
    pub last_provokes: bool,
    pub multisample: vk::PipelineMultisampleStateCreateInfo<'static>,
    pub depth_stencil: vk::PipelineDepthStencilStateCreateInfo<'static>,
    pub blend: vk::PipelineColorBlendStateCreateInfo<'static>,
    /// One for each colour attachment.
    pub blend_attachments: Vec<vk::PipelineColorBlendAttachmentState>,
    /// Empty if all are enabled.
    pub color_write_enables: Vec<vk::Bool32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VertexBinding {
    pub binding: u32,
    pub stride: u32,
    /// `None` if it advances by vertex.
    pub divisor: Option<u32>,
}

/// The state at a draw.
#[derive(Clone, Copy)]
pub struct Resolved<'a> {
    pub pipeline: &'a State,
    /// Only what `command/states.rs` takes a note of.
    pub command_buffer: &'a State,
}

impl<'a> Resolved<'a> {
    /// Whichever of the two decides this state.
    pub fn of(self, state: DynamicState) -> &'a State {
        if self.pipeline.is_dynamic(state) { self.command_buffer } else { self.pipeline }
    }

    /// The viewports that are in use, as far as they have been set.
    pub fn viewports(self) -> &'a [vk::Viewport] {
        let count = self.of(DynamicState::VIEWPORT_WITH_COUNT).viewport.viewport_count as usize;
        let dynamic = self.pipeline.has_dynamic_viewports();
        let all = &if dynamic { self.command_buffer } else { self.pipeline }.viewports;
        all.get(..count).unwrap_or(all)
    }

    /// The scissors that are in use, as far as they have been set.
    pub fn scissors(self) -> &'a [vk::Rect2D] {
        let count = self.of(DynamicState::SCISSOR_WITH_COUNT).viewport.scissor_count as usize;
        let dynamic = self.pipeline.has_dynamic_scissors();
        let all = &if dynamic { self.command_buffer } else { self.pipeline }.scissors;
        all.get(..count).unwrap_or(all)
    }
}

impl State {
    pub fn is_dynamic(&self, state: DynamicState) -> bool {
        self.dynamic.contains(&state)
    }

    pub fn has_dynamic_viewports(&self) -> bool {
        self.is_dynamic(DynamicState::VIEWPORT)
            || self.is_dynamic(DynamicState::VIEWPORT_WITH_COUNT)
    }

    pub fn has_dynamic_scissors(&self) -> bool {
        self.is_dynamic(DynamicState::SCISSOR) || self.is_dynamic(DynamicState::SCISSOR_WITH_COUNT)
    }

    pub(super) fn read(info: &CreateInfo) -> Self {
        let (input, viewport) =
            (info.vertex_input.unwrap_or_default(), info.viewport.unwrap_or_default());
        let (rasterization, blend) =
            (info.rasterization.unwrap_or_default(), info.color_blend.unwrap_or_default());
        // SAFETY: `info` holds its copies of these chains and arrays; an unused array is null.
        unsafe {
            let divisors =
                chain::find::<vk::PipelineVertexInputDivisorStateCreateInfoKHR>(input.p_next);
            let divisors = divisors.map_or(&[][..], |it| {
                raw::slice(it.p_vertex_binding_divisors, it.vertex_binding_divisor_count)
            });
            let binding = |&vk::VertexInputBindingDescription { binding, stride, input_rate }| {
                let divisor =
                    divisors.iter().find(|it| it.binding == binding).map_or(1, |it| it.divisor);
                VertexBinding {
                    binding,
                    stride,
                    divisor: (input_rate == vk::VertexInputRate::INSTANCE).then_some(divisor),
                }
            };
            let bindings = raw::slice(
                input.p_vertex_binding_descriptions,
                input.vertex_binding_description_count,
            );
            let head = rasterization.p_next;
            let clip = chain::find::<vk::PipelineRasterizationDepthClipStateCreateInfoEXT>(head);
            let stream = chain::find::<vk::PipelineRasterizationStateStreamCreateInfoEXT>(head);
            let lines = chain::find::<vk::PipelineRasterizationLineStateCreateInfoKHR>(head);
            let provoking =
                chain::find::<vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT>(head);
            let enables = chain::find::<vk::PipelineColorWriteCreateInfoEXT>(blend.p_next);
            let mut blend_attachments =
                raw::slice(blend.p_attachments, blend.attachment_count).to_vec();
            blend_attachments.resize(
                info.formats.colors.len(),
                blend_attachments.first().copied().unwrap_or_default(),
            );
            Self {
                dynamic: info.dynamic.clone(),
                vertex_bindings: bindings.iter().map(binding).collect(),
                names_divisors: !divisors.is_empty(),
                vertex_attributes: raw::slice(
                    input.p_vertex_attribute_descriptions,
                    input.vertex_attribute_description_count,
                )
                .to_vec(),
                assembly: info.input_assembly.unwrap_or_default(),
                viewport,
                viewports: raw::slice(viewport.p_viewports, viewport.viewport_count).to_vec(),
                scissors: raw::slice(viewport.p_scissors, viewport.scissor_count).to_vec(),
                rasterization,
                depth_clip: clip.map(|it| it.depth_clip_enable != 0),
                stream: stream.map(|it| it.rasterization_stream),
                stippled: lines.is_some_and(|it| it.stippled_line_enable != 0),
                bresenham: lines.is_some_and(|it| {
                    it.line_rasterization_mode == vk::LineRasterizationModeKHR::BRESENHAM
                }),
                last_provokes: provoking.is_some_and(|it| {
                    it.provoking_vertex_mode == vk::ProvokingVertexModeEXT::LAST_VERTEX
                }),
                multisample: info.multisample.unwrap_or_default(),
                depth_stencil: info.depth_stencil.unwrap_or_default(),
                blend,
                blend_attachments,
                color_write_enables: enables.map_or(Vec::new(), |it| {
                    raw::slice(it.p_color_write_enables, it.attachment_count).to_vec()
                }),
            }
        }
    }

    /// Points `info` at this state, with the chains that it had in `given`.
    pub(super) fn write<'a>(
        &'a self,
        arena: &'a Arena,
        given: &CreateInfo,
        info: &mut vk::GraphicsPipelineCreateInfo<'a>,
    ) -> VkResult<()> {
        macro_rules! with_chain {
            ($field:ident, $given:ident) => {{
                let copy = arena.keep(self.$field);
                copy.p_next = given.$given.map_or(null(), |it| it.p_next);
                copy
            }};
        }
        fn fitted<T: Copy + Default>(arena: &Arena, list: &[T], count: u32) -> *const T {
            let filled =
                (0..count as usize).map(|index| list.get(index).copied().unwrap_or_default());
            if list.is_empty() { null() } else { arena.collect(filled).as_ptr() }
        }

        let bindings = self.vertex_bindings.iter().map(|it| vk::VertexInputBindingDescription {
            binding: it.binding,
            stride: it.stride,
            input_rate: it
                .divisor
                .map_or(vk::VertexInputRate::VERTEX, |_| vk::VertexInputRate::INSTANCE),
        });
        let divisors = self.vertex_bindings.iter().filter_map(
            |&VertexBinding { binding, divisor, .. }| {
                Some(vk::VertexInputBindingDivisorDescriptionKHR {
                    binding,
                    divisor: divisor.filter(|&it| it != 1)?,
                })
            },
        );
        let divisors = &*arena.keep_all(&divisors.collect::<Vec<_>>());
        let input = given.vertex_input.unwrap_or_default();
        let input = arena.keep(
            input
                .vertex_binding_descriptions(arena.collect(bindings))
                .vertex_attribute_descriptions(&self.vertex_attributes),
        );
        let chained = vk::PipelineVertexInputDivisorStateCreateInfoKHR::default()
            .vertex_binding_divisors(divisors);
        replace(arena, &mut input.p_next, (!divisors.is_empty()).then_some(chained))?;

        let viewport = with_chain!(viewport, viewport);
        viewport.p_viewports = fitted(arena, &self.viewports, viewport.viewport_count);
        viewport.p_scissors = fitted(arena, &self.scissors, viewport.scissor_count);
        let rasterization = with_chain!(rasterization, rasterization);
        let chained = |on| {
            vk::PipelineRasterizationDepthClipStateCreateInfoEXT::default().depth_clip_enable(on)
        };
        replace(arena, &mut rasterization.p_next, self.depth_clip.map(chained))?;
        let chained = |stream| {
            vk::PipelineRasterizationStateStreamCreateInfoEXT::default()
                .rasterization_stream(stream)
        };
        replace(arena, &mut rasterization.p_next, self.stream.map(chained))?;
        let multisample = with_chain!(multisample, multisample);
        multisample.p_sample_mask = given.multisample.map_or(null(), |it| it.p_sample_mask);
        let blend = with_chain!(blend, color_blend);
        (blend.attachment_count, blend.p_attachments) =
            (self.blend_attachments.len() as u32, self.blend_attachments.as_ptr());
        let chained = vk::PipelineColorWriteCreateInfoEXT::default()
            .color_write_enables(&self.color_write_enables);
        replace(
            arena,
            &mut blend.p_next,
            (!self.color_write_enables.is_empty()).then_some(chained),
        )?;

        info.p_dynamic_state =
            arena.keep(vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&self.dynamic));
        // Either may be absent alone, where all of its state is dynamic.
        if given.vertex_input.is_some() || given.input_assembly.is_some() {
            info.p_vertex_input_state = input;
        }
        if given.input_assembly.is_some() {
            info.p_input_assembly_state = with_chain!(assembly, input_assembly);
        }
        info.p_tessellation_state = given.tessellation.map_or(null(), |it| arena.keep(it));
        info.p_rasterization_state = given.rasterization.map_or(null(), |_| rasterization);
        info.p_viewport_state = given.viewport.map_or(null(), |_| viewport);
        info.p_multisample_state = given.multisample.map_or(null(), |_| multisample);
        if !given.discards() {
            (info.p_depth_stencil_state, info.p_color_blend_state) =
                (with_chain!(depth_stencil, depth_stencil), blend);
        }
        Ok(())
    }
}

/// Gives the chain of one of the create info's states this `T`, or none.
fn replace<T: vk::TaggedStructure + Copy>(
    arena: &Arena,
    head: &mut *const c_void,
    value: Option<T>,
) -> VkResult<()> {
    // SAFETY: `head` is null, or a chain that the create info holds.
    unsafe { chain::remove::<T>(arena, head) }?;
    value.map(|value| chain::push(arena, head, value));
    Ok(())
}
