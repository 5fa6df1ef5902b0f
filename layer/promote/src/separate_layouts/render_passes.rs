//! Render passes, and which subresources each of their instances discards.

use std::sync::Arc;

use vkmend_vk::format::FormatFacts;
use vkmend_vk::vk::{self, ImageAspectFlags as Aspects, ImageLayout as Layout};
use vkmend_vk::{Allocator, Arena, VkResult, chain, hooks, passes, raw};

use super::first_uses::Image;
use super::{BOTH, SeparateLayouts, held, is_initial};

pub struct View {
    image: Arc<Image>,
    range: vk::ImageSubresourceRange,
}

pub struct Framebuffer {
    /// Empty if it is imageless.
    views: Vec<vk::ImageView>,
    layers: u32,
}

pub struct RenderPass {
    /// The attachments that have both aspects and discard any, each with whether that is dropped.
    discards: Vec<(usize, bool)>,
    /// The views of all its subpasses.
    view_mask: u32,
}

/// Lowers the initial and the final layout of an attachment, given any that its `stencil` has apart.
/// Returns its entry in [`RenderPass::discards`].
fn lower_attachment(
    aspects: Aspects,
    [initial, last]: [&mut Layout; 2],
    stencil: Option<Layout>,
) -> Option<bool> {
    let stencil = stencil.filter(|_| aspects.contains(Aspects::STENCIL)).unwrap_or(*initial);
    let depth = if aspects.contains(Aspects::DEPTH) { *initial } else { stencil };
    *initial = if depth == stencil { held(aspects, depth) } else { Layout::GENERAL };
    *last = held(aspects, *last);
    (aspects == BOTH && (is_initial(depth) || is_initial(stencil))).then_some(depth != stencil)
}

/// An unused reference's layout is ignored, but must still be one that the driver knows.
fn lower_reference(aspects: &[Aspects], attachment: u32, layout: &mut Layout) {
    *layout = held(aspects.get(attachment as usize).copied().unwrap_or(BOTH), *layout);
}

impl SeparateLayouts {
    fn add_pass(&self, handle: vk::RenderPass, discards: Vec<(usize, bool)>, view_mask: u32) {
        if !discards.is_empty() {
            self.render_passes.insert(handle, RenderPass { discards, view_mask });
        }
    }

    /// Notes the discards of a pass that `handle` begins.
    unsafe fn note_discards(&self, handle: vk::CommandBuffer, begin: &vk::RenderPassBeginInfo) {
        let Some(pass) = self.render_passes.get(begin.render_pass) else { return };
        let Some(framebuffer) = self.framebuffers.get(begin.framebuffer) else { return };
        // SAFETY: `begin` has a valid chain, with as many views as it counts.
        let views = unsafe {
            let imageless = chain::find::<vk::RenderPassAttachmentBeginInfo>(begin.p_next);
            let imageless = imageless.filter(|_| framebuffer.views.is_empty());
            imageless.map_or(&framebuffer.views[..], |it| {
                raw::slice(it.p_attachments, it.attachment_count)
            })
        };
        let layers = passes::layers(pass.view_mask, framebuffer.layers);
        for &(attachment, is_dropped) in &pass.discards {
            let Some(view) = self.views.get(views[attachment]) else { continue };
            for range in passes::ranges(view.range, &layers) {
                self.first_uses.note(handle, &view.image, range, is_dropped);
            }
        }
    }
}

hooks!(
    /// Version 1 has one layout for both aspects, so it drops no discard.
    unsafe fn create_render_pass(
        part: &SeparateLayouts,
        device: vk::Device,
        info: *const vk::RenderPassCreateInfo,
        allocator: Allocator,
        out: *mut vk::RenderPass,
    ) -> VkResult<()> {
        let (arena, mut aspects, mut discards) = (Arena::default(), Vec::new(), Vec::new());
        // SAFETY: each array of `info`, of its chain and of its subpasses is null or has the length
        // beside it, and the driver has written `out` once it succeeds.
        unsafe {
            let mut info = *info;
            for (index, it) in
                arena.edit(&mut info.p_attachments, info.attachment_count).iter_mut().enumerate()
            {
                aspects.push(FormatFacts::of(it.format).aspects());
                let layouts = [&mut it.initial_layout, &mut it.final_layout];
                discards
                    .extend(lower_attachment(aspects[index], layouts, None).map(|it| (index, it)));
            }
            for it in arena.edit(&mut info.p_subpasses, info.subpass_count) {
                let inputs = arena.edit(&mut it.p_input_attachments, it.input_attachment_count);
                for it in inputs.iter_mut().chain(arena.edit(&mut it.p_depth_stencil_attachment, 1))
                {
                    lower_reference(&aspects, it.attachment, &mut it.layout);
                }
            }
            let multiview = chain::find::<vk::RenderPassMultiviewCreateInfo>(info.p_next);
            let masks =
                multiview.map_or(&[][..], |it| raw::slice(it.p_view_masks, it.subpass_count));
            (part.next.create_render_pass)(device, &info, allocator, out).result()?;
            part.add_pass(*out, discards, masks.iter().fold(0, |all, it| all | it));
        }
        Ok(())
    }

    unsafe fn create_render_pass2(
        part: &SeparateLayouts,
        device: vk::Device,
        info: *const vk::RenderPassCreateInfo2,
        allocator: Allocator,
        out: *mut vk::RenderPass,
    ) -> VkResult<()> {
        let (arena, mut aspects, mut discards) = (Arena::default(), Vec::new(), Vec::new());
        // SAFETY: each array of `info` and of its subpasses is null or has the length beside it, each
        // structure has a valid chain, and the driver has written `out` once it succeeds.
        unsafe {
            let (mut info, mut view_mask) = (*info, 0);
            for (index, it) in
                arena.edit(&mut info.p_attachments, info.attachment_count).iter_mut().enumerate()
            {
                aspects.push(FormatFacts::of(it.format).aspects());
                let stencil = chain::remove::<vk::AttachmentDescriptionStencilLayout>(
                    &arena,
                    &mut it.p_next,
                )?;
                let stencil = stencil.map(|it| it.stencil_initial_layout);
                let layouts = [&mut it.initial_layout, &mut it.final_layout];
                discards.extend(
                    lower_attachment(aspects[index], layouts, stencil).map(|it| (index, it)),
                );
            }
            for it in arena.edit(&mut info.p_subpasses, info.subpass_count) {
                view_mask |= it.view_mask;
                passes::edit_references(&arena, it, |it| {
                    lower_reference(&aspects, it.attachment, &mut it.layout);
                    chain::remove::<vk::AttachmentReferenceStencilLayout>(&arena, &mut it.p_next)
                        .map(drop)
                })?;
            }
            (part.next.create_render_pass2)(device, &info, allocator, out).result()?;
            part.add_pass(*out, discards, view_mask);
        }
        Ok(())
    }

    unsafe fn destroy_render_pass(
        part: &SeparateLayouts,
        device: vk::Device,
        pass: vk::RenderPass,
        allocator: Allocator,
    ) {
        part.render_passes.remove(pass);
        // SAFETY: `pass` and `allocator` go down as they came.
        unsafe { (part.next.destroy_render_pass)(device, pass, allocator) }
    }

    unsafe fn create_image_view(
        part: &SeparateLayouts,
        device: vk::Device,
        info: *const vk::ImageViewCreateInfo,
        allocator: Allocator,
        out: *mut vk::ImageView,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid, and the driver has written `out` once it succeeds.
        unsafe {
            (part.next.create_image_view)(device, info, allocator, out).result()?;
            if let Some(image) = part.first_uses.images.get((*info).image) {
                part.views.insert(*out, View { image, range: (*info).subresource_range });
            }
        }
        Ok(())
    }

    unsafe fn destroy_image_view(
        part: &SeparateLayouts,
        device: vk::Device,
        view: vk::ImageView,
        allocator: Allocator,
    ) {
        part.views.remove(view);
        // SAFETY: `view` and `allocator` go down as they came.
        unsafe { (part.next.destroy_image_view)(device, view, allocator) }
    }

    unsafe fn create_framebuffer(
        part: &SeparateLayouts,
        device: vk::Device,
        info: *const vk::FramebufferCreateInfo,
        allocator: Allocator,
        out: *mut vk::Framebuffer,
    ) -> VkResult<()> {
        // SAFETY: `info` has as many views as it counts unless it is imageless, and the driver has written
        // `out` once it succeeds.
        unsafe {
            (part.next.create_framebuffer)(device, info, allocator, out).result()?;
            let is_imageless = (*info).flags.contains(vk::FramebufferCreateFlags::IMAGELESS);
            let count = if is_imageless { 0 } else { (*info).attachment_count };
            let views = raw::slice((*info).p_attachments, count).to_vec();
            part.framebuffers.insert(*out, Framebuffer { views, layers: (*info).layers });
        }
        Ok(())
    }

    unsafe fn destroy_framebuffer(
        part: &SeparateLayouts,
        device: vk::Device,
        framebuffer: vk::Framebuffer,
        allocator: Allocator,
    ) {
        part.framebuffers.remove(framebuffer);
        // SAFETY: `framebuffer` and `allocator` go down as they came.
        unsafe { (part.next.destroy_framebuffer)(device, framebuffer, allocator) }
    }

    unsafe fn cmd_begin_render_pass(
        part: &SeparateLayouts,
        handle: vk::CommandBuffer,
        info: *const vk::RenderPassBeginInfo,
        contents: vk::SubpassContents,
    ) {
        // SAFETY: `info` is valid, and goes down as it came.
        unsafe {
            part.note_discards(handle, &*info);
            (part.next.cmd_begin_render_pass)(handle, info, contents)
        }
    }

    unsafe fn cmd_begin_render_pass2(
        part: &SeparateLayouts,
        handle: vk::CommandBuffer,
        info: *const vk::RenderPassBeginInfo,
        subpass: *const vk::SubpassBeginInfo,
    ) {
        // SAFETY: `info` is valid, and goes down with `subpass` as they came.
        unsafe {
            part.note_discards(handle, &*info);
            (part.next.cmd_begin_render_pass2)(handle, info, subpass)
        }
    }
);
