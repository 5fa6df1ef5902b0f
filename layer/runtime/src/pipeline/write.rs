//! From a [`Stage`] and a [`State`] to the structures of a `VkGraphicsPipelineCreateInfo`.

use std::ptr::null;

use vkmend_vk::{Arena, chain};

use super::description::{Chain, Description};
use super::editor::Stage;
use super::state::{State, VertexBinding};
use crate::vk;

impl Stage {
    /// All but its module.
    pub(super) fn write<'a>(&'a self, arena: &'a Arena) -> vk::PipelineShaderStageCreateInfo<'a> {
        let constants =
            vk::SpecializationInfo::default().map_entries(&self.map_entries).data(&self.data);
        let name = [self.entry_point.as_bytes(), &[0]].concat();
        vk::PipelineShaderStageCreateInfo {
            p_next: self.chain.link(arena),
            flags: self.flags,
            stage: self.kind,
            p_name: arena.keep_all(&name).as_ptr().cast(),
            p_specialization_info: if self.data.is_empty() {
                null()
            } else {
                arena.keep(constants)
            },
            ..Default::default()
        }
    }
}

impl State {
    /// Points `info` at this state, with the structures and chains that `pipeline` was given.
    pub(super) fn write<'a>(
        &'a self,
        arena: &'a Arena,
        pipeline: &'a Description,
        info: &mut vk::GraphicsPipelineCreateInfo<'a>,
    ) {
        let given = &pipeline.given;
        let link = |chain: &Option<Chain>| chain.as_ref().map_or(null(), |it| it.link(arena));
        /// One structure of state, with its opaque chain.
        macro_rules! chained {
            ($name:ident: $type:ident) => {
                vk::$type { p_next: link(&given.$name), ..self.$name.into() }
            };
        }
        fn fitted<T: Copy + Default>(arena: &Arena, list: &[T], count: u32) -> *const T {
            let filled = (0..count as usize).map(|at| list.get(at).copied().unwrap_or_default());
            arena.collect(filled).as_ptr()
        }

        let states: Vec<_> =
            self.dynamic.list().chain(pipeline.other_dynamic.iter().copied()).collect();
        let dynamic =
            vk::PipelineDynamicStateCreateInfo::default().dynamic_states(arena.keep_all(&states));
        info.p_dynamic_state = arena.keep(dynamic);
        // Either may be absent alone, where all of its state is dynamic.
        if given.vertex_input.is_some() || given.assembly.is_some() {
            let mut input = vk::PipelineVertexInputStateCreateInfo::default()
                .vertex_attribute_descriptions(&self.vertex_attributes);
            input.p_next = link(&given.vertex_input);
            info.p_vertex_input_state = arena.keep(self.with_bindings(arena, input));
        }
        if given.assembly.is_some() {
            info.p_input_assembly_state =
                arena.keep(chained!(assembly: PipelineInputAssemblyStateCreateInfo));
        }
        if given.tessellation.is_some() {
            info.p_tessellation_state =
                arena.keep(chained!(tessellation: PipelineTessellationStateCreateInfo));
        }
        if given.viewport.is_some() {
            let mut it = chained!(viewport: PipelineViewportStateCreateInfo);
            if !self.has_dynamic_viewports() {
                it.p_viewports = fitted(arena, &self.viewports, it.viewport_count);
            }
            if !self.has_dynamic_scissors() {
                it.p_scissors = fitted(arena, &self.scissors, it.scissor_count);
            }
            info.p_viewport_state = arena.keep(it);
        }
        if given.rasterization.is_some() {
            let mut it = chained!(rasterization: PipelineRasterizationStateCreateInfo);
            if let Some(on) = self.depth_clip {
                let clip = vk::PipelineRasterizationDepthClipStateCreateInfoEXT::default();
                chain::push(arena, &mut it.p_next, clip.depth_clip_enable(on));
            }
            if let Some(index) = self.stream {
                let stream = vk::PipelineRasterizationStateStreamCreateInfoEXT::default();
                chain::push(arena, &mut it.p_next, stream.rasterization_stream(index));
            }
            info.p_rasterization_state = arena.keep(it);
        }
        if given.multisample.is_some() {
            let mut it = chained!(multisample: PipelineMultisampleStateCreateInfo);
            it.p_sample_mask = self.sample_mask.as_ref().map_or(null(), |mask| mask.as_ptr());
            info.p_multisample_state = arena.keep(it);
        }
        if !pipeline.state.discards() {
            info.p_depth_stencil_state =
                arena.keep(chained!(depth_stencil: PipelineDepthStencilStateCreateInfo));
            let attachments = arena.collect(self.blend_attachments.iter().map(|&it| it.into()));
            let mut it =
                chained!(blend: PipelineColorBlendStateCreateInfo).attachments(attachments);
            if !self.color_write_enables.is_empty() {
                let enables = arena.collect(self.color_write_enables.iter().map(|&it| it.into()));
                let writes = vk::PipelineColorWriteCreateInfoEXT::default();
                chain::push(arena, &mut it.p_next, writes.color_write_enables(enables));
            }
            info.p_color_blend_state = arena.keep(it);
        }
    }

    fn with_bindings<'a>(
        &self,
        arena: &'a Arena,
        mut input: vk::PipelineVertexInputStateCreateInfo<'a>,
    ) -> vk::PipelineVertexInputStateCreateInfo<'a> {
        let (mut bindings, mut divisors) = (Vec::new(), Vec::new());
        for &VertexBinding { binding, stride, divisor } in &self.vertex_bindings {
            let input_rate =
                divisor.map_or(vk::VertexInputRate::VERTEX, |_| vk::VertexInputRate::INSTANCE);
            bindings.push(vk::VertexInputBindingDescription { binding, stride, input_rate });
            if let Some(divisor) = divisor.filter(|&it| it != 1) {
                divisors.push(vk::VertexInputBindingDivisorDescriptionKHR { binding, divisor });
            }
        }
        if !divisors.is_empty() {
            let chained = vk::PipelineVertexInputDivisorStateCreateInfoKHR::default()
                .vertex_binding_divisors(arena.keep_all(&divisors));
            chain::push(arena, &mut input.p_next, chained);
        }
        input.vertex_binding_descriptions(arena.keep_all(&bindings))
    }
}
