//! The application's render passes. Each has a twin, for the instances of it that read their
//! attachments.

use std::sync::Arc;

use super::Objects;
use super::attachments::{Formats, Subpass};
use super::render_pass_description::RenderPassDescription as Description;
use crate::ffi::calls::Calls;
use crate::ffi::{Allocator, Arena, VkResult};
use crate::gpu::Owned;
use crate::vk;

pub struct RenderPass {
    pub object: Owned<vk::RenderPass>,
    /// For each subpass.
    pub formats: Vec<Formats>,
    /// For each attachment.
    pub final_layouts: Vec<vk::ImageLayout>,
    /// The subpasses in which the application may record barriers.
    pub self_dependent: Vec<u32>,
    /// Its draws may write buffers for later ones, so no job can run before it.
    pub feeds_itself: bool,
    pub readable: Option<Arc<ReadablePass>>,
}

/// A render pass as [`PassRules`](super::PassRules) edited it.
pub struct ReadablePass {
    pub object: Owned<vk::RenderPass>,
    pub subpasses: Vec<Arc<Subpass>>,
}

type Made = VkResult<Owned<vk::RenderPass>>;

fn make_readable(
    objects: &Objects,
    mut pass: Description,
    make: impl FnOnce(&Arena, &Description) -> Made,
) -> VkResult<Option<ReadablePass>> {
    let Some(rules) = &objects.rules.passes else { return Ok(None) };
    rules.render_pass(&mut pass);
    let subpasses = pass.subpasses.iter().map(|subpass| Arc::new(pass.targets(subpass))).collect();
    Ok(Some(ReadablePass { object: make(&Arena::default(), &pass)?, subpasses }))
}

pub(super) unsafe fn make_readable2(
    objects: &Objects,
    info: &vk::RenderPassCreateInfo2,
) -> VkResult<Option<ReadablePass>> {
    let gpu = &objects.gpu;
    // SAFETY: `info` is a valid create info, and what the description was read from.
    unsafe {
        make_readable(objects, Description::read2(info), |arena, pass| {
            gpu.make(gpu.calls.create_render_pass2, &pass.write2(arena, *info))
        })
    }
}

fn remember(
    objects: &Objects,
    pass: &Description,
    readable: Option<ReadablePass>,
    object: Owned<vk::RenderPass>,
) -> vk::RenderPass {
    let dependencies = pass.dependencies.iter().map(|it| it.between);
    let self_dependent = dependencies.filter(|it| it.src_subpass == it.dst_subpass);
    let render_pass = RenderPass {
        formats: pass.subpasses.iter().map(|subpass| pass.formats(subpass)).collect(),
        final_layouts: pass.final_layouts.clone(),
        self_dependent: self_dependent.map(|it| it.src_subpass).collect(),
        feeds_itself: pass.feeds_itself(),
        readable: readable.map(Arc::new),
        object,
    };
    objects.render_passes.insert(render_pass.object.handle, render_pass).object.handle
}

hooks!(
    unsafe fn create_render_pass(
        objects: &Objects,
        _device: vk::Device,
        info: *const vk::RenderPassCreateInfo,
        _allocator: Allocator,
        out: *mut vk::RenderPass,
    ) -> VkResult<()> {
        let (gpu, create) = (&objects.gpu, objects.gpu.calls.create_render_pass);
        // SAFETY: `info` is a valid create info, and `out` has room for a handle.
        unsafe {
            let pass = Description::read1(&*info);
            let readable = make_readable(objects, pass.clone(), |arena, pass| {
                gpu.make(create, &pass.write1(arena, *info)?)
            })?;
            *out = remember(objects, &pass, readable, gpu.make(create, &*info)?);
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
        unsafe {
            let readable = make_readable2(objects, &*info)?;
            let object = objects.gpu.make(objects.gpu.calls.create_render_pass2, &*info)?;
            *out = remember(objects, &Description::read2(&*info), readable, object);
        }
        Ok(())
    }

    unsafe fn destroy_render_pass(
        objects: &Objects,
        _device: vk::Device,
        render_pass: vk::RenderPass,
        _allocator: Allocator,
    ) {
        objects.render_passes.remove(render_pass);
    }
);
