//! The application's render passes. Each has an input attachment pass, for the instances of it that
//! read their attachments.

use std::sync::Arc;

use vkmend_vk::{Allocator, Arena, VkResult};

use super::Objects;
use super::attachments::{Formats, Subpass, allows_feedback_loop};
use super::pieces::Piece;
use super::render_pass_description::{Dependency, RenderPassDescription as Description};
use super::resolves::InRenderPass;
use crate::gpu::Owned;
use crate::vk;

pub struct RenderPass {
    pub object: Owned<vk::RenderPass>,
    /// For each subpass.
    pub formats: Vec<Formats>,
    /// For each attachment.
    pub final_layouts: Vec<vk::ImageLayout>,
    /// The format and the sample count of each.
    pub attachments: Vec<(vk::Format, vk::SampleCountFlags)>,
    /// The subpasses in which the application may record barriers.
    pub self_dependent: Vec<u32>,
    /// Its draws may write buffers for later ones, so no job can run before it.
    pub writes_own_draw_inputs: bool,
    /// It may itself wait for what its draws read, so work before it must wait for everything.
    pub waits_for_draw_inputs: bool,
    /// Shaders could read an attachment that their draw writes.
    pub allows_feedback_loops: bool,
    /// Each of its subpasses has the [`ARGUMENTS_DEPENDENCY`] on itself.
    pub feeds_counters: bool,
    pub readable: Option<Arc<OwnRenderPass>>,
    /// Those of depth and stencil that the driver was not told of.
    pub resolves: Vec<InRenderPass>,
    /// If it has any, the driver runs these in its place.
    pub pieces: Vec<Piece>,
    pub is_piece: bool,
}

/// Lets a vertex shader read a counter that the application has made ready for a draw by byte
/// count, and lets the draw read the arguments that transform feedback has captured from that.
pub const ARGUMENTS_DEPENDENCY: vk::SubpassDependency = {
    use vk::{AccessFlags as Access, PipelineStageFlags as Stages};

    const fn with_draws(stages: Stages) -> Stages {
        Stages::from_raw(stages.as_raw() | Stages::DRAW_INDIRECT.as_raw())
    }
    let reads = Access::VERTEX_ATTRIBUTE_READ.as_raw() | Access::INDIRECT_COMMAND_READ.as_raw();
    vk::SubpassDependency {
        src_subpass: 0,
        dst_subpass: 0,
        src_stage_mask: with_draws(Stages::TRANSFORM_FEEDBACK_EXT),
        dst_stage_mask: with_draws(Stages::VERTEX_INPUT),
        src_access_mask: Access::TRANSFORM_FEEDBACK_WRITE_EXT,
        dst_access_mask: Access::from_raw(reads),
        dependency_flags: vk::DependencyFlags::empty(),
    }
};

/// Adds the [`ARGUMENTS_DEPENDENCY`] to a pass that may need it, and says whether it did. Transform
/// feedback cannot be active with multiview.
fn allow_arguments(objects: &Objects, pass: &mut Description) -> bool {
    let is_needed = objects.captures_arguments()
        && pass.feeds_counters()
        && pass.subpasses.iter().all(|it| it.view_mask == 0);
    let subpasses = (0..pass.subpasses.len() as u32).filter(|_| is_needed);
    let each = subpasses.map(|index| ARGUMENTS_DEPENDENCY.src_subpass(index).dst_subpass(index));
    pass.added_dependencies.extend(each.map(|between| Dependency { between, view_offset: 0 }));
    is_needed
}

/// An input attachment pass, which [`PassRules`](super::PassRules) have edited, or a plain one that
/// stands for dynamic rendering.
pub struct OwnRenderPass {
    pub object: Owned<vk::RenderPass>,
    /// Empty for a plain one.
    pub subpasses: Vec<Arc<Subpass>>,
}

type Made = VkResult<Owned<vk::RenderPass>>;

fn make_readable(
    objects: &Objects,
    mut pass: Description,
    make: impl FnOnce(&Arena, &Description) -> Made,
) -> VkResult<Option<OwnRenderPass>> {
    let Some(rules) = &objects.rules.passes else { return Ok(None) };
    rules.render_pass(&mut pass);
    let subpasses = pass.subpasses.iter().map(|subpass| Arc::new(pass.targets(subpass))).collect();
    Ok(Some(OwnRenderPass { object: make(&Arena::default(), &pass)?, subpasses }))
}

pub(super) unsafe fn make_readable2(
    objects: &Objects,
    info: &vk::RenderPassCreateInfo2,
) -> VkResult<Option<OwnRenderPass>> {
    let gpu = &objects.gpu;
    // SAFETY: `info` is a valid create info, and what the description was read from.
    unsafe {
        make_readable(objects, Description::read2(info), |arena, pass| {
            gpu.make(gpu.calls.create_render_pass2, &pass.write2(arena, *info))
        })
    }
}

/// Makes the application's render pass and its input attachment pass. `make` is given a
/// description, if the layer has changed it, and otherwise makes the pass as it came.
fn create(
    objects: &Objects,
    mut pass: Description,
    resolves: Vec<InRenderPass>,
    make: impl Fn(&Arena, Option<&Description>) -> Made,
) -> VkResult<RenderPass> {
    let feeds_counters = allow_arguments(objects, &mut pass);
    let readable = make_readable(objects, pass.clone(), |arena, pass| make(arena, Some(pass)))?;
    let dependencies = pass.dependencies.iter().map(|it| it.between);
    let self_dependent = dependencies.filter(|it| it.src_subpass == it.dst_subpass);
    Ok(RenderPass {
        object: make(&Arena::default(), feeds_counters.then_some(&pass))?,
        formats: pass.subpasses.iter().map(|subpass| pass.formats(subpass)).collect(),
        final_layouts: pass.final_layouts.clone(),
        attachments: pass.attachments.clone(),
        self_dependent: self_dependent.map(|it| it.src_subpass).collect(),
        writes_own_draw_inputs: pass.writes_own_draw_inputs(),
        waits_for_draw_inputs: pass.waits_for_draw_inputs(),
        allows_feedback_loops: (pass
            .subpasses
            .iter()
            .flat_map(|it| it.colors.iter().chain(&it.depth_stencil)))
        .any(|it| it.attachment != vk::ATTACHMENT_UNUSED && allows_feedback_loop(it.layout)),
        feeds_counters,
        readable: readable.map(Arc::new),
        resolves,
        pieces: Vec::new(),
        is_piece: false,
    })
}

impl Objects {
    pub(super) unsafe fn make_render_pass2(
        &self,
        given: &vk::RenderPassCreateInfo2,
    ) -> VkResult<RenderPass> {
        let (gpu, copies, mut info) = (&self.gpu, Arena::default(), *given);
        // SAFETY: `given` is a valid create info, and so is its copy.
        unsafe {
            let resolves = self.take_out_resolves(&copies, &mut info)?;
            let is_cut = resolves.iter().any(|it| it.subpass + 1 < info.subpass_count as usize);
            let pass = create(self, Description::read2(&info), resolves, |arena, pass| {
                let info = pass.map_or(info, |pass| pass.write2(arena, info));
                gpu.make(gpu.calls.create_render_pass2, &info)
            })?;
            let pieces = if is_cut { self.cut_into_pieces(given)? } else { Vec::new() };
            Ok(RenderPass { pieces, ..pass })
        }
    }

    pub(super) fn add_render_pass(&self, pass: RenderPass) -> vk::RenderPass {
        self.render_passes.insert(pass.object.handle, pass).object.handle
    }
}

hooks!(
    unsafe fn create_render_pass(
        objects: &Objects,
        _device: vk::Device,
        info: *const vk::RenderPassCreateInfo,
        _allocator: Allocator,
        out: *mut vk::RenderPass,
    ) -> VkResult<()> {
        let gpu = &objects.gpu;
        // SAFETY: `info` is a valid create info, and `out` has room for a handle.
        unsafe {
            let pass = create(objects, Description::read1(&*info), Vec::new(), |arena, pass| {
                let info = pass.map_or(Ok(*info), |pass| pass.write1(arena, *info))?;
                gpu.make(gpu.calls.create_render_pass, &info)
            })?;
            *out = objects.add_render_pass(pass);
        }
        Ok(())
    }

    unsafe fn create_render_pass2(
        objects: &Objects,
        _device: vk::Device,
        info: *const vk::RenderPassCreateInfo2,
        _allocator: Allocator,
        out: *mut vk::RenderPass,
    ) -> VkResult<()> {
        // SAFETY: `info` is a valid create info, and `out` has room for a handle.
        unsafe { *out = objects.add_render_pass(objects.make_render_pass2(&*info)?) };
        Ok(())
    }

    unsafe fn destroy_render_pass(
        objects: &Objects,
        _device: vk::Device,
        render_pass: vk::RenderPass,
        _allocator: Allocator,
    ) {
        objects.render_passes.remove(render_pass).inspect(|it| objects.forget_pieces(&it.pieces));
    }
);
