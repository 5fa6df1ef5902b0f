//! A graphics pipeline's create info, copied so that it can be built later, and merged with those
//! of its libraries.
//!
//! Vulkan lets every pointer to unused state dangle, so the work is in knowing which to follow.

use std::fmt::Display;
use std::ptr::null;
use std::sync::Arc;

use super::Module;
use super::state::parts_of;
use crate::fetch::Fetch;
use crate::fetch::deep::{Copier, Loose};
use crate::fetch::descriptors::Layout;
use crate::fetch::pass::{Formats, RenderPass, Subpass};
use crate::frame::stages::{self, Parts};
use crate::frame::{Arena, VkResult, chain, raw};
use crate::vk::{
    self, DynamicState as State, PipelineCreateFlags2KHR as Flags, StructureType as Tag,
};

/// The pointers in it lead into its arenas.
#[derive(Clone, Default)]
pub struct Recipe {
    arenas: Vec<Arc<Sealed>>,
    pub flags: Flags,
    /// Its own, then its libraries'.
    pub stages: Vec<Stage>,
    pub vertex_input: Option<vk::PipelineVertexInputStateCreateInfo<'static>>,
    pub input_assembly: Option<vk::PipelineInputAssemblyStateCreateInfo<'static>>,
    pub tessellation: Option<vk::PipelineTessellationStateCreateInfo<'static>>,
    pub viewport: Option<vk::PipelineViewportStateCreateInfo<'static>>,
    pub rasterization: Option<vk::PipelineRasterizationStateCreateInfo<'static>>,
    pub multisample: Option<vk::PipelineMultisampleStateCreateInfo<'static>>,
    pub depth_stencil: Option<vk::PipelineDepthStencilStateCreateInfo<'static>>,
    pub color_blend: Option<vk::PipelineColorBlendStateCreateInfo<'static>>,
    pub dynamic: Vec<State>,
    pub chain: Vec<Loose>,
    pub layout: Option<Arc<Layout>>,
    /// With the subpass's number; `None` for dynamic rendering, which has `formats`.
    pub render_pass: Option<(Arc<RenderPass>, u32)>,
    pub formats: Formats,
    /// A structure that could not be copied whole.
    pub unknown: Option<Tag>,
}

/// An arena that is no longer allocated from.
struct Sealed(#[expect(dead_code, reason = "held for its memory")] Arena);

// SAFETY: it is only ever dropped.
unsafe impl Sync for Sealed {}
// SAFETY: what it points to is never written.
unsafe impl Send for Recipe {}
// SAFETY: as above.
unsafe impl Sync for Recipe {}

#[derive(Clone)]
pub struct Stage {
    pub info: vk::PipelineShaderStageCreateInfo<'static>,
    pub entry_point: String,
    /// `None` for a stage given by its identifier.
    pub module: Option<Arc<Module>>,
}

/// What `Recipe` has fields for, or what concerns one call only.
const NOT_CHAINED: &[Tag] = &[
    Tag::GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT,
    Tag::PIPELINE_CREATE_FLAGS_2_CREATE_INFO_KHR,
    Tag::PIPELINE_CREATION_FEEDBACK_CREATE_INFO,
    Tag::PIPELINE_LIBRARY_CREATE_INFO_KHR,
    Tag::PIPELINE_RENDERING_CREATE_INFO,
];

impl Recipe {
    /// # Safety
    ///
    /// `info` must be valid.
    pub unsafe fn new(
        fetch: &Fetch,
        info: &vk::GraphicsPipelineCreateInfo<'static>,
    ) -> VkResult<Self> {
        let arena = Arena::default();
        // SAFETY: as the caller promises.
        unsafe {
            let libraries =
                stages::libraries(info).iter().filter_map(|&library| fetch.pipelines.get(library));
            let libraries: Vec<_> = libraries.map(|library| &library.recipe).collect();
            let parts = stages::parts(info);
            let dynamic = if parts.is_empty() { None } else { info.p_dynamic_state.as_ref() };
            let dynamic = dynamic
                .map_or(&[][..], |it| raw::slice(it.p_dynamic_states, it.dynamic_state_count));
            let mut recipe = Self {
                flags: stages::flags(info),
                dynamic: dynamic
                    .iter()
                    .copied()
                    .filter(|&state| parts.intersects(parts_of(state)))
                    .collect(),
                layout: fetch.layouts.share(info.layout),
                ..Self::default()
            };
            let mut copier = Copier { arena: &arena, dynamic, unknown: None };
            recipe.chain = copier.loose(info.p_next, NOT_CHAINED)?;
            for stage in stages::graphics_stages(info) {
                recipe.stages.push(Stage::new(fetch, &mut copier, stage)?);
            }
            recipe.copy_state(fetch, &mut copier, info, parts, &libraries)?;
            recipe.unknown = copier.unknown;
            recipe.arenas.push(Arc::new(Sealed(arena)));
            libraries.into_iter().for_each(|library| recipe.add(library));
            Ok(recipe)
        }
    }

    unsafe fn copy_state(
        &mut self,
        fetch: &Fetch,
        copier: &mut Copier,
        info: &vk::GraphicsPipelineCreateInfo<'static>,
        parts: Parts,
        libraries: &[&Self],
    ) -> VkResult<()> {
        /// Copies one structure of state and its chain, if it is used.
        macro_rules! copy {
            ($field:ident = $pointer:ident if $used:expr) => {{
                self.$field = if $used { info.$pointer.as_ref().copied() } else { None };
                if let Some(state) = &mut self.$field {
                    state.p_next = copier.chain(state.p_next, &[])?;
                }
                self.$field.as_mut()
            }};
        }
        let (arena, dynamic) = (copier.arena, copier.dynamic);
        let is_static = |states: &[State]| !states.iter().any(|state| dynamic.contains(state));
        let pre_rasterization = parts.contains(Parts::PRE_RASTERIZATION_SHADERS);

        // SAFETY: each pointer is followed only where the specification says that it is used.
        unsafe {
            copy!(rasterization = p_rasterization_state if pre_rasterization);
            let all = || libraries.iter().copied().chain([&*self]);
            let rasterizes = !all().any(Self::discards);
            let vertices = parts.contains(Parts::VERTEX_INPUT_INTERFACE)
                && !all().any(|recipe| recipe.stage(vk::ShaderStageFlags::MESH_EXT).is_some());
            let tessellates = self.stage(vk::ShaderStageFlags::TESSELLATION_CONTROL).is_some();
            let shades = rasterizes && parts.contains(Parts::FRAGMENT_SHADER);
            let outputs = rasterizes && parts.contains(Parts::FRAGMENT_OUTPUT_INTERFACE);

            if pre_rasterization || shades || outputs {
                self.render_pass =
                    fetch.render_passes.share(info.render_pass).map(|it| (it, info.subpass));
                let rendering = chain::find::<vk::PipelineRenderingCreateInfo>(info.p_next);
                if let Some(rendering) = rendering.filter(|_| self.render_pass.is_none()) {
                    self.formats.view_mask =
                        if pre_rasterization || shades { rendering.view_mask } else { 0 };
                    if outputs {
                        let colors = raw::slice(
                            rendering.p_color_attachment_formats,
                            rendering.color_attachment_count,
                        );
                        self.formats.colors = colors.to_vec();
                        self.formats.depth = rendering.depth_attachment_format;
                        self.formats.stencil = rendering.stencil_attachment_format;
                    }
                }
            }
            let defined = |&format: &vk::Format| format != vk::Format::UNDEFINED;
            let (has_color, has_depth_stencil) = match self.subpass() {
                Some(it) => {
                    (it.colors.iter().any(Option::is_some), it.depth.or(it.stencil).is_some())
                }
                None => (
                    self.formats.colors.iter().any(defined),
                    !outputs || [self.formats.depth, self.formats.stencil].iter().any(defined),
                ),
            };

            copy!(input_assembly = p_input_assembly_state if vertices);
            copy!(tessellation = p_tessellation_state if tessellates);
            copy!(depth_stencil = p_depth_stencil_state if shades && has_depth_stencil);
            let fixed_input = vertices && is_static(&[State::VERTEX_INPUT_EXT]);
            if let Some(it) = copy!(vertex_input = p_vertex_input_state if fixed_input) {
                it.p_vertex_binding_descriptions = arena
                    .copy(it.p_vertex_binding_descriptions, it.vertex_binding_description_count);
                it.p_vertex_attribute_descriptions = arena.copy(
                    it.p_vertex_attribute_descriptions,
                    it.vertex_attribute_description_count,
                );
            }
            if let Some(it) = copy!(viewport = p_viewport_state if pre_rasterization && rasterizes)
            {
                let count =
                    |count: u32, states: [State; 2]| if is_static(&states) { count } else { 0 };
                it.p_viewports = arena.copy(
                    it.p_viewports,
                    count(it.viewport_count, [State::VIEWPORT, State::VIEWPORT_WITH_COUNT]),
                );
                it.p_scissors = arena.copy(
                    it.p_scissors,
                    count(it.scissor_count, [State::SCISSOR, State::SCISSOR_WITH_COUNT]),
                );
            }
            if let Some(it) = copy!(multisample = p_multisample_state if shades || outputs) {
                let words = it.rasterization_samples.as_raw().div_ceil(32).max(1);
                it.p_sample_mask = if is_static(&[State::SAMPLE_MASK_EXT]) {
                    arena.copy(it.p_sample_mask, words)
                } else {
                    null()
                };
            }
            if let Some(it) = copy!(color_blend = p_color_blend_state if outputs && has_color) {
                let each = [
                    State::COLOR_BLEND_ENABLE_EXT,
                    State::COLOR_BLEND_EQUATION_EXT,
                    State::COLOR_WRITE_MASK_EXT,
                ];
                if !each.iter().any(|&state| is_static(&[state])) {
                    it.attachment_count = 0;
                }
                it.p_attachments = arena.copy(it.p_attachments, it.attachment_count);
            }
        }
        Ok(())
    }

    /// Each subset of state comes from one library, so there is nothing to choose between.
    fn add(&mut self, library: &Self) {
        macro_rules! fill {
            ($($field:ident)*)
                => { $(self.$field = self.$field.take().or_else(|| library.$field.clone());)* };
        }
        fill!(vertex_input input_assembly tessellation viewport rasterization multisample);
        fill!(depth_stencil color_blend layout render_pass unknown);
        self.arenas.extend_from_slice(&library.arenas);
        self.stages.extend_from_slice(&library.stages);
        let of_one_call =
            Flags::LIBRARY | Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED | Flags::DISABLE_OPTIMIZATION;
        self.flags |= library.flags & !of_one_call;
        for state in &library.dynamic {
            if !self.dynamic.contains(state) {
                self.dynamic.push(*state);
            }
        }
        for &structure in &library.chain {
            // SAFETY: both recipes hold their arenas.
            if self.chain.iter().all(|&own| unsafe { own.tag() != structure.tag() }) {
                self.chain.push(structure);
            }
        }
        let view_mask = self.formats.view_mask | library.formats.view_mask;
        if library.formats
            != (Formats { view_mask: library.formats.view_mask, ..Formats::default() })
        {
            self.formats = library.formats.clone();
        }
        self.formats.view_mask = view_mask;
    }

    pub fn discards(&self) -> bool {
        self.rasterization.is_some_and(|state| state.rasterizer_discard_enable != 0)
            && !self.dynamic.contains(&State::RASTERIZER_DISCARD_ENABLE)
    }

    pub fn stage(&self, kind: vk::ShaderStageFlags) -> Option<&Stage> {
        self.stages.iter().find(|stage| stage.info.stage == kind)
    }

    pub fn subpass(&self) -> Option<&Arc<Subpass>> {
        let (render_pass, index) = self.render_pass.as_ref()?;
        render_pass.subpasses.get(*index as usize)
    }

    /// Refuses to build from a recipe that may point at memory that the application has freed.
    pub fn check_whole(&self, fetch: &Fetch, pipeline: &dyn Display) -> VkResult<()> {
        self.unknown.map_or(Ok(()), |tag| {
            let tag = tag.as_raw();
            Err(fetch.context.refuse(format_args!(
                "{pipeline} must be built again for fetch, but has a structure of the unknown \
                 type {tag}"
            )))
        })
    }
}

impl Stage {
    unsafe fn new(
        fetch: &Fetch,
        copier: &mut Copier,
        info: &vk::PipelineShaderStageCreateInfo<'static>,
    ) -> VkResult<Self> {
        const OF_THE_MODULE: &[Tag] = &[
            Tag::DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
            Tag::SHADER_MODULE_CREATE_INFO,
            Tag::SHADER_MODULE_VALIDATION_CACHE_CREATE_INFO_EXT,
        ];
        let (arena, mut copy) = (copier.arena, *info);
        // SAFETY: valid usage.
        unsafe {
            let name = raw::string(info.p_name).unwrap_or_default();
            copy.p_name = arena.keep_all(name.to_bytes_with_nul()).as_ptr().cast();
            copy.p_next = copier.chain(info.p_next, OF_THE_MODULE)?;
            if let Some(&given) = info.p_specialization_info.as_ref() {
                let constants = arena.keep(given);
                constants.p_map_entries = arena.copy(given.p_map_entries, given.map_entry_count);
                constants.p_data = arena.bytes(given.p_data, given.data_size);
                copy.p_specialization_info = constants;
            }
            let inline = stages::inline_words(info).map(|words| {
                Arc::new(Module::new(
                    fetch,
                    words,
                    stages::chained_name(info.p_next).map(Into::into),
                ))
            });
            let module = inline.or_else(|| fetch.modules.share(info.module));
            Ok(Self { info: copy, entry_point: name.to_string_lossy().into(), module })
        }
    }

    pub fn fetches(&self) -> bool {
        self.module.as_ref().is_some_and(|module| module.fetches)
    }
}
