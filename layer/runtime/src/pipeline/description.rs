//! A graphics pipeline as plain data: what is kept of its create info, merged with its libraries'.

use std::ffi::c_void;
use std::fmt::Display;
use std::sync::Arc;

use vkmend_vk::deep_copy::{self, Sealed, Unlinked};
use vkmend_vk::{Arena, VkResult, chain};

use super::editor::Stage;
use super::state::State;
use crate::gpu::Gpu;
use crate::objects::attachments::Formats;
use crate::objects::caches::Cache;
use crate::objects::layouts::Layout;
use crate::objects::render_passes::RenderPass;
use crate::vk::{self, PipelineCreateFlags2KHR as Flags, StructureType as Tag};

#[derive(Clone, Default)]
pub struct Description {
    pub flags: Flags,
    /// The flags came in a structure of their own.
    pub has_flags2: bool,
    /// Its own, then its libraries'.
    pub stages: Vec<Stage>,
    pub state: Arc<State>,
    /// Its dynamic states that have no bit in `state`.
    pub other_dynamic: Vec<vk::DynamicState>,
    pub chain: Chain,
    pub given: GivenState,
    pub layout: Option<Arc<Layout>>,
    /// That of the call that made it.
    pub cache: Option<Arc<Cache>>,
    /// With the subpass's number; `None` for dynamic rendering.
    pub render_pass: Option<(Arc<RenderPass>, u32)>,
    pub formats: Formats,
    /// Its create info, or a library's, names dynamic state that the driver is not to see.
    pub names_baked_state: bool,
    /// A structure that could not be copied whole.
    pub unknown: Option<Tag>,
}

/// The structures of state that the create info had, each with the rest of its chain.
#[derive(Clone, Default)]
pub struct GivenState {
    pub vertex_input: Option<Chain>,
    pub assembly: Option<Chain>,
    pub tessellation: Option<Chain>,
    pub viewport: Option<Chain>,
    pub rasterization: Option<Chain>,
    pub multisample: Option<Chain>,
    pub depth_stencil: Option<Chain>,
    pub blend: Option<Chain>,
}

/// Opaque copies of the structures of a `pNext` chain that the layer only hands on.
#[derive(Clone, Default)]
pub struct Chain(pub(super) Vec<Arc<Sealed<Vec<Unlinked>>>>);

impl Chain {
    /// Libraries may repeat a structure, and then the first counts.
    fn structures(&self) -> Vec<Unlinked> {
        let mut all: Vec<Unlinked> = Vec::new();
        for &structure in self.0.iter().flat_map(|it| &it.value) {
            all.extend(all.iter().all(|it| it.tag != structure.tag).then_some(structure));
        }
        all
    }

    /// A `pNext` that is valid while both this and `arena` live.
    pub fn link(&self, arena: &Arena) -> *const c_void {
        // SAFETY: `self` holds the arenas of its structures.
        unsafe { deep_copy::link(arena, &self.structures()) }
    }

    pub fn find<T: vk::TaggedStructure>(&self) -> Option<&T> {
        // SAFETY: `self` holds the arena of each structure, whose `pNext` is null.
        self.structures().iter().find_map(|it| unsafe { chain::find(it.as_ptr()) })
    }
}

impl Description {
    /// Each subset of state comes from one library, so there is nothing to choose between.
    pub fn link(&mut self, library: &Self) {
        let state = Arc::make_mut(&mut self.state);
        macro_rules! fill {
            ($($structure:ident: $($field:ident)*;)*) => {$(
                if self.given.$structure.is_none() && library.given.$structure.is_some() {
                    self.given.$structure.clone_from(&library.given.$structure);
                    $(state.$field.clone_from(&library.state.$field);)*
                }
            )*};
        }
        fill! {
            vertex_input: vertex_bindings names_divisors vertex_attributes;
            assembly: assembly;
            tessellation: tessellation;
            viewport: viewport viewports scissors;
            rasterization: rasterization depth_clip stream stippled bresenham last_provokes;
            multisample: multisample sample_mask;
            depth_stencil: depth_stencil;
            blend: blend blend_attachments color_write_enables;
        }
        state.dynamic |= library.state.dynamic;
        self.other_dynamic.extend(&library.other_dynamic);
        self.other_dynamic.sort();
        self.other_dynamic.dedup();
        self.layout = self.layout.take().or_else(|| library.layout.clone());
        self.render_pass = self.render_pass.take().or_else(|| library.render_pass.clone());
        self.unknown = self.unknown.or(library.unknown);
        self.stages.extend_from_slice(&library.stages);
        self.chain.0.extend_from_slice(&library.chain.0);
        let of_one_call =
            Flags::LIBRARY | Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED | Flags::DISABLE_OPTIMIZATION;
        self.flags |= library.flags & !of_one_call;
        self.has_flags2 |= library.has_flags2;
        self.names_baked_state |= library.names_baked_state;
        let view_mask = self.formats.view_mask | library.formats.view_mask;
        let Formats { colors, depth, stencil, .. } = &library.formats;
        if !colors.is_empty() || [*depth, *stencil] != [vk::Format::UNDEFINED; 2] {
            self.formats = library.formats.clone();
        }
        self.formats.view_mask = view_mask;
    }

    /// Fails rather than build from a copy that may point at memory that the application has freed.
    pub fn check_whole(&self, gpu: &Gpu, pipeline: &dyn Display) -> VkResult<()> {
        let Some(tag) = self.unknown.map(Tag::as_raw) else { return Ok(()) };
        Err(gpu.lose(
            pipeline,
            &format!("it must be built again, but has a structure of the unknown type {tag}"),
        ))
    }
}
