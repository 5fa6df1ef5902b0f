//! Depth and stencil resolves on a driver that has none.
//!
//! These hooks stand in front of those that record. They take the resolves out of a pass and make it store
//! their sources, so the rest of the layer never sees one. [`record`] does them once it has ended.

mod record;

use std::sync::Arc;

use vkmend_vk::hooks::Lookup;
use vkmend_vk::{Allocator, Arena, HandleMap, VkResult, chain, raw};

pub use self::record::{Resolve, ResolveRules};
use super::{with_buffer, with_recording};
use crate::objects::Objects;
use crate::objects::attachments::aspects;
use crate::objects::framebuffers::imageless_views;
use crate::vk::{self, AttachmentStoreOp as Store, ImageAspectFlags as Aspects};

commands! {
    struct Calls {
        create_render_pass2,
        destroy_render_pass,
        cmd_begin_render_pass,
        cmd_begin_render_pass2,
        cmd_begin_rendering,
        cmd_end_render_pass,
        cmd_end_render_pass2,
        cmd_end_rendering,
    }
}

/// What these hooks keep for one device.
pub struct Resolves {
    /// The layer's other hooks, or the driver's commands where it has none.
    next: Calls,
    rules: &'static ResolveRules,
    /// Only those that resolve depth or stencil.
    render_passes: HandleMap<Vec<InRenderPass>>,
    objects: Arc<Objects>,
}

service!(Resolves, objects.gpu.log);

/// The resolve of one aspect in one subpass.
struct InRenderPass {
    aspect: Aspects,
    /// The source and the target, each with the layout that the render pass leaves it in.
    attachments: [(usize, vk::ImageLayout); 2],
    view_mask: u32,
}

/// The layout in which a render pass leaves one aspect of an attachment.
unsafe fn final_layout(
    attachment: &vk::AttachmentDescription2,
    aspect: Aspects,
) -> vk::ImageLayout {
    // SAFETY: `attachment` has a valid chain.
    let stencil =
        unsafe { chain::find::<vk::AttachmentDescriptionStencilLayout>(attachment.p_next) };
    let stencil = stencil.filter(|_| aspect == Aspects::STENCIL);
    stencil.map_or(attachment.final_layout, |it| it.stencil_final_layout)
}

/// Whether `subpass` may write `source`, or uses `target`: it would then see a resolve come late.
unsafe fn depends_on_resolve(
    subpass: &vk::SubpassDescription2,
    [source, target]: [u32; 2],
) -> bool {
    // SAFETY: `subpass` has as many inputs as it counts, and may have a depth attachment.
    let (inputs, depth) = unsafe {
        (
            raw::slice(subpass.p_input_attachments, subpass.input_attachment_count),
            subpass.p_depth_stencil_attachment.as_ref(),
        )
    };
    let is_written = |it: &vk::AttachmentReference2| {
        it.layout != vk::ImageLayout::DEPTH_STENCIL_READ_ONLY_OPTIMAL
    };
    inputs.iter().chain(depth).any(|it| it.attachment == target)
        || depth.is_some_and(|it| it.attachment == source && is_written(it))
}

/// The layers that a pass draws to, of the `count` that it has without multiview.
fn layers(view_mask: u32, count: u32) -> Vec<u32> {
    match view_mask {
        0 => (0..count).collect(),
        mask => (0..u32::BITS).filter(|view| mask >> view & 1 != 0).collect(),
    }
}

impl Resolves {
    pub fn new(objects: Arc<Objects>, rules: &'static ResolveRules, next: Lookup) -> Self {
        Self { next: Calls::load(next), rules, render_passes: HandleMap::new(), objects }
    }

    /// Takes the resolves out of `info`, and returns them.
    unsafe fn take_out<'a>(
        &self,
        arena: &'a Arena,
        info: &mut vk::RenderPassCreateInfo2<'a>,
    ) -> VkResult<Vec<InRenderPass>> {
        let mut resolves = Vec::new();
        // SAFETY: each array of `info` has the length beside it, each subpass a valid chain, and one that
        // resolves depth or stencil has a depth attachment.
        unsafe {
            let attachments = arena.keep_all(raw::slice(info.p_attachments, info.attachment_count));
            let given = raw::slice(info.p_subpasses, info.subpass_count);
            let subpasses = arena.keep_all(given);
            for (index, subpass) in subpasses.iter_mut().enumerate() {
                let resolve = chain::remove::<vk::SubpassDescriptionDepthStencilResolve>(
                    arena,
                    &mut subpass.p_next,
                )?;
                let target = resolve.and_then(|it| it.p_depth_stencil_resolve_attachment.as_ref());
                let target = target.filter(|it| it.attachment != vk::ATTACHMENT_UNUSED);
                let Some((resolve, target)) = resolve.zip(target) else { continue };
                let pair = [(*subpass.p_depth_stencil_attachment).attachment, target.attachment];
                if given[index + 1..].iter().any(|later| depends_on_resolve(later, pair)) {
                    self.objects.gpu.warn_inexact(self.rules.too_late);
                }
                let pair = pair.map(|it| it as usize);
                let source = &mut attachments[pair[0]];
                (source.store_op, source.stencil_store_op) = (Store::STORE, Store::STORE);
                let modes = [
                    (Aspects::DEPTH, resolve.depth_resolve_mode),
                    (Aspects::STENCIL, resolve.stencil_resolve_mode),
                ];
                for (aspect, mode) in modes {
                    if !mode.is_empty()
                        && pair.iter().all(|&it| aspects(attachments[it].format).contains(aspect))
                    {
                        let attachments =
                            pair.map(|it| (it, final_layout(&attachments[it], aspect)));
                        resolves.push(InRenderPass {
                            aspect,
                            attachments,
                            view_mask: subpass.view_mask,
                        });
                    }
                }
            }
            *info = info.attachments(attachments).subpasses(subpasses);
        }
        Ok(resolves)
    }

    /// The resolves of one instance of a render pass.
    unsafe fn of_instance(&self, begin: &vk::RenderPassBeginInfo) -> Option<Vec<Resolve>> {
        let all = self.render_passes.get(begin.render_pass)?;
        let framebuffer = self.objects.framebuffers.get(begin.framebuffer)?;
        // SAFETY: `begin` has a valid chain, with as many views in it as it counts.
        let imageless = unsafe { imageless_views(begin) };
        let views = if imageless.is_empty() { &framebuffer.views } else { imageless };
        let resolve = |&InRenderPass { aspect, attachments, view_mask }| {
            let images = attachments.map(|(index, layout)| (views[index], layout));
            Resolve::new(
                &self.objects,
                aspect,
                images,
                begin.render_area,
                layers(view_mask, framebuffer.layers),
            )
        };
        all.iter().map(resolve).collect()
    }

    /// Keeps the resolves of the render pass that is about to begin.
    unsafe fn begin(&self, handle: vk::CommandBuffer, begin: &vk::RenderPassBeginInfo) {
        // SAFETY: `begin` is the application's, and `handle` is the current hook's.
        unsafe {
            let Some(resolves) = self.of_instance(begin) else { return };
            with_recording(handle, module_path!(), |recording, _| {
                // No subpass uses a target now, so no dependency orders its change of layout.
                recording.full_barrier(&[]);
                recording.resolves = resolves;
            });
        }
    }

    /// Call it once the pass has ended beneath.
    unsafe fn end(&self, handle: vk::CommandBuffer) {
        // SAFETY: `handle` is the current hook's.
        unsafe {
            with_buffer(handle, module_path!(), |buffer, commands| {
                if !buffer.recording.resolves.is_empty() {
                    buffer.caught_up(commands).record_resolves(commands, self.rules);
                }
            })
        };
    }
}

hooks!(
    unsafe fn create_render_pass2(
        resolves: &Resolves,
        device: vk::Device,
        info: *const vk::RenderPassCreateInfo2,
        allocator: Allocator,
        out: *mut vk::RenderPass,
    ) -> VkResult<()> {
        let arena = Arena::default();
        // SAFETY: `info` is valid, and `out` has been written once the call succeeds.
        unsafe {
            let mut info = *info;
            let taken = resolves.take_out(&arena, &mut info)?;
            (resolves.next.create_render_pass2)(device, &info, allocator, out).result()?;
            if !taken.is_empty() {
                resolves.render_passes.insert(*out, taken);
            }
        }
        Ok(())
    }

    unsafe fn destroy_render_pass(
        resolves: &Resolves,
        device: vk::Device,
        render_pass: vk::RenderPass,
        allocator: Allocator,
    ) {
        resolves.render_passes.remove(render_pass);
        // SAFETY: `render_pass` and `allocator` go down as they came.
        unsafe { (resolves.next.destroy_render_pass)(device, render_pass, allocator) }
    }

    unsafe fn cmd_begin_render_pass(
        resolves: &Resolves,
        handle: vk::CommandBuffer,
        info: *const vk::RenderPassBeginInfo,
        contents: vk::SubpassContents,
    ) {
        // SAFETY: `info` is valid, and goes down as it came.
        unsafe {
            resolves.begin(handle, &*info);
            (resolves.next.cmd_begin_render_pass)(handle, info, contents);
        }
    }

    unsafe fn cmd_begin_render_pass2(
        resolves: &Resolves,
        handle: vk::CommandBuffer,
        info: *const vk::RenderPassBeginInfo,
        subpass: *const vk::SubpassBeginInfo,
    ) {
        // SAFETY: `info` is valid, and goes down as it came with `subpass`.
        unsafe {
            resolves.begin(handle, &*info);
            (resolves.next.cmd_begin_render_pass2)(handle, info, subpass);
        }
    }

    unsafe fn cmd_begin_rendering(
        resolves: &Resolves,
        handle: vk::CommandBuffer,
        info: *const vk::RenderingInfo,
    ) {
        let (arena, mut taken) = (Arena::default(), Vec::new());
        // SAFETY: `info` is valid, its depth and stencil attachments may be null, and `handle` is the
        // current hook's.
        unsafe {
            let mut info = *info;
            let attachments = [
                (Aspects::DEPTH, &mut info.p_depth_attachment),
                (Aspects::STENCIL, &mut info.p_stencil_attachment),
            ];
            for (aspect, attachment) in attachments {
                let Some(&it) = attachment.as_ref().filter(|it| !it.resolve_mode.is_empty()) else {
                    continue;
                };
                *attachment =
                    arena.keep(it.resolve_mode(vk::ResolveModeFlags::NONE).store_op(Store::STORE));
                let images = [
                    (it.image_view, it.image_layout),
                    (it.resolve_image_view, it.resolve_image_layout),
                ];
                let layers = layers(info.view_mask, info.layer_count);
                taken.extend(Resolve::new(
                    &resolves.objects,
                    aspect,
                    images,
                    info.render_area,
                    layers,
                ));
            }
            if !taken.is_empty() && !info.flags.contains(vk::RenderingFlags::SUSPENDING) {
                with_buffer(handle, module_path!(), |buffer, _| buffer.recording.resolves = taken);
            }
            (resolves.next.cmd_begin_rendering)(handle, &info);
        }
    }

    unsafe fn cmd_end_render_pass(resolves: &Resolves, handle: vk::CommandBuffer) {
        // SAFETY: `handle` goes down as it came.
        unsafe {
            (resolves.next.cmd_end_render_pass)(handle);
            resolves.end(handle);
        }
    }

    unsafe fn cmd_end_render_pass2(
        resolves: &Resolves,
        handle: vk::CommandBuffer,
        info: *const vk::SubpassEndInfo,
    ) {
        // SAFETY: `handle` and `info` go down as they came.
        unsafe {
            (resolves.next.cmd_end_render_pass2)(handle, info);
            resolves.end(handle);
        }
    }

    unsafe fn cmd_end_rendering(resolves: &Resolves, handle: vk::CommandBuffer) {
        // SAFETY: `handle` goes down as it came.
        unsafe {
            (resolves.next.cmd_end_rendering)(handle);
            resolves.end(handle);
        }
    }
);
