//! The application's render passes and framebuffers.

use std::sync::Arc;

use super::amend::{self, Rules};
use super::{Framebuffer, RenderPass, Subpass};
use crate::fetch::{Fetch, Setup, images, with_fetch};
use crate::frame::{Arena, VkResult, chain, raw};
use crate::vk;

/// Amends subpasses in place, and returns what each draws to.
unsafe fn amend_subpasses<'a>(
    fetch: &Fetch,
    arena: &'a Arena,
    attachments: &'a [vk::AttachmentDescription2<'a>],
    subpasses: &mut [vk::SubpassDescription2<'a>],
) -> VkResult<Vec<Arc<Subpass>>> {
    let max_inputs = fetch.setup.limits.max_per_stage_descriptor_input_attachments;
    let Setup { order, depth_stencil, .. } = fetch.setup;
    let rules = Rules { arena, attachments, max_inputs, order, depth_stencil };
    let amend = |subpass: &mut vk::SubpassDescription2<'a>| match subpass.pipeline_bind_point {
        // SAFETY: valid usage.
        vk::PipelineBindPoint::GRAPHICS => unsafe { rules.subpass(subpass) }.map(Arc::new),
        _ => Ok(Arc::default()),
    };
    subpasses.iter_mut().map(amend).collect()
}

/// # Safety
///
/// `info` must be valid.
pub unsafe fn make2(fetch: &Fetch, info: &vk::RenderPassCreateInfo2) -> VkResult<RenderPass> {
    let arena = Arena::default();
    // SAFETY: as the caller promises.
    unsafe {
        let attachments = raw::slice(info.p_attachments, info.attachment_count);
        let mut amended = raw::slice(info.p_subpasses, info.subpass_count).to_vec();
        let subpasses = amend_subpasses(fetch, &arena, attachments, &mut amended)?;
        let own = raw::slice(info.p_dependencies, info.dependency_count);
        let dependencies = [own, &amend::dependencies(&amended, own)].concat();
        let info = info.subpasses(&amended).dependencies(&dependencies);
        Ok(RenderPass {
            object: fetch.make(fetch.next.create_render_pass2, &info)?,
            subpasses,
            feeds_indices: own.iter().any(|it| amend::feeds_indices(it)),
        })
    }
}

/// Raises what the rules look at to version 2, and lowers what they changed, since the driver may
/// have no `vkCreateRenderPass2`.
unsafe fn make1(fetch: &Fetch, mut info: vk::RenderPassCreateInfo) -> VkResult<RenderPass> {
    let arena = Arena::default();
    // SAFETY: valid usage.
    unsafe {
        let multiview = chain::edit::<vk::RenderPassMultiviewCreateInfo>(&arena, &mut info.p_next)?;
        let view_masks = multiview
            .as_ref()
            .map_or(&[][..], |info| raw::slice(info.p_view_masks, info.subpass_count));
        let view_offsets = multiview
            .as_ref()
            .map_or(&[][..], |info| raw::slice(info.p_view_offsets, info.dependency_count));

        let attachments: Vec<_> = raw::slice(info.p_attachments, info.attachment_count)
            .iter()
            .map(|old| {
                vk::AttachmentDescription2::default().format(old.format).samples(old.samples)
            })
            .collect();
        let mut lowered = raw::slice(info.p_subpasses, info.subpass_count).to_vec();
        let mut raised: Vec<_> = (lowered.iter().enumerate())
            .map(|(index, old)| {
                raise(&arena, old).view_mask(view_masks.get(index).copied().unwrap_or(0))
            })
            .collect();
        let subpasses = amend_subpasses(fetch, &arena, &attachments, &mut raised)?;
        lowered.iter_mut().zip(&raised).for_each(|(old, new)| lower(&arena, old, new));

        let mut dependencies = raw::slice(info.p_dependencies, info.dependency_count).to_vec();
        let own = dependencies.iter().enumerate().map(|(index, old)| {
            vk::SubpassDependency2::default()
                .src_subpass(old.src_subpass)
                .dst_subpass(old.dst_subpass)
                .src_access_mask(old.src_access_mask)
                .dst_access_mask(old.dst_access_mask)
                .dependency_flags(old.dependency_flags)
                .view_offset(view_offsets.get(index).copied().unwrap_or(0))
        });
        let own: Vec<_> = own.collect();
        let added = amend::dependencies(&raised, &own);
        dependencies.extend(added.iter().map(|new| vk::SubpassDependency {
            src_subpass: new.src_subpass,
            dst_subpass: new.dst_subpass,
            src_stage_mask: new.src_stage_mask,
            dst_stage_mask: new.dst_stage_mask,
            src_access_mask: new.src_access_mask,
            dst_access_mask: new.dst_access_mask,
            dependency_flags: new.dependency_flags,
        }));
        if let Some(multiview) = multiview.filter(|_| !view_offsets.is_empty()) {
            let added = added.iter().map(|new| new.view_offset);
            let offsets: Vec<_> = view_offsets.iter().copied().chain(added).collect();
            *multiview = multiview.view_offsets(arena.keep_all(&offsets));
        }
        let info = info.subpasses(&lowered).dependencies(&dependencies);
        Ok(RenderPass {
            object: fetch.make(fetch.next.create_render_pass, &info)?,
            subpasses,
            feeds_indices: own.iter().any(|it| amend::feeds_indices(it)),
        })
    }
}

unsafe fn raise<'a>(arena: &'a Arena, old: &vk::SubpassDescription) -> vk::SubpassDescription2<'a> {
    let references = |pointer, count| {
        // SAFETY: valid usage.
        let old: &[vk::AttachmentReference] = unsafe { raw::slice(pointer, count) };
        let new = old.iter().map(|old| {
            vk::AttachmentReference2::default().attachment(old.attachment).layout(old.layout)
        });
        &*arena.keep_all(&new.collect::<Vec<_>>())
    };
    let new = vk::SubpassDescription2::default()
        .flags(old.flags)
        .pipeline_bind_point(old.pipeline_bind_point)
        .input_attachments(references(old.p_input_attachments, old.input_attachment_count))
        .color_attachments(references(old.p_color_attachments, old.color_attachment_count));
    match references(old.p_depth_stencil_attachment, 1) {
        [depth_stencil] => new.depth_stencil_attachment(depth_stencil),
        _ => new,
    }
}

unsafe fn lower(arena: &Arena, old: &mut vk::SubpassDescription, new: &vk::SubpassDescription2) {
    let references = |pointer, count| {
        // SAFETY: `raise` and the rules made these arrays.
        unsafe {
            let new: &[vk::AttachmentReference2] = raw::slice(pointer, count);
            let old = new.iter().map(|new| vk::AttachmentReference {
                attachment: new.attachment,
                layout: new.layout,
            });
            arena.copy(old.collect::<Vec<_>>().as_ptr(), new.len() as u32)
        }
    };
    old.flags = new.flags;
    old.input_attachment_count = new.input_attachment_count;
    old.p_input_attachments = references(new.p_input_attachments, new.input_attachment_count);
    old.p_color_attachments = references(new.p_color_attachments, new.color_attachment_count);
    old.p_depth_stencil_attachment = references(new.p_depth_stencil_attachment, 1);
}

fn remember(fetch: &Fetch, render_pass: RenderPass) -> vk::RenderPass {
    let handle = render_pass.object.handle;
    fetch.render_passes.insert(handle, render_pass);
    handle
}

pub unsafe extern "system" fn create_render_pass(
    device: vk::Device,
    info: *const vk::RenderPassCreateInfo,
    _: *const vk::AllocationCallbacks,
    out: *mut vk::RenderPass,
) -> vk::Result {
    // SAFETY: valid usage.
    unsafe {
        with_fetch(device, |fetch| make1(fetch, *info).map(|made| *out = remember(fetch, made)))
    }
}

pub unsafe extern "system" fn create_render_pass2(
    device: vk::Device,
    info: *const vk::RenderPassCreateInfo2,
    _: *const vk::AllocationCallbacks,
    out: *mut vk::RenderPass,
) -> vk::Result {
    // SAFETY: valid usage.
    unsafe {
        with_fetch(device, |fetch| make2(fetch, &*info).map(|made| *out = remember(fetch, made)))
    }
}

pub unsafe extern "system" fn destroy_render_pass(
    device: vk::Device,
    render_pass: vk::RenderPass,
    _: *const vk::AllocationCallbacks,
) {
    // SAFETY: valid usage.
    unsafe { with_fetch(device, |fetch| drop(fetch.render_passes.remove(render_pass))) }
}

pub unsafe extern "system" fn create_framebuffer(
    device: vk::Device,
    info: *const vk::FramebufferCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::Framebuffer,
) -> vk::Result {
    // SAFETY: valid usage.
    unsafe {
        with_fetch(device, |fetch| {
            let (arena, mut info) = (Arena::default(), *info);
            let imageless = info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS);
            if imageless
                && let Some(chained) =
                    chain::edit::<vk::FramebufferAttachmentsCreateInfo>(&arena, &mut info.p_next)?
            {
                // These must equal the usage that the images really have.
                let own = raw::slice(
                    chained.p_attachment_image_infos,
                    chained.attachment_image_info_count,
                );
                let widened = arena.keep_all(own);
                widened.iter_mut().for_each(|image| image.usage = images::widen(image.usage));
                chained.p_attachment_image_infos = widened.as_ptr();
            }
            (fetch.next.create_framebuffer)(device, &info, allocator, out).result()?;
            if !imageless {
                let views = raw::slice(info.p_attachments, info.attachment_count).to_vec();
                fetch.framebuffers.insert(*out, Framebuffer { views });
            }
            Ok(())
        })
    }
}

pub unsafe extern "system" fn destroy_framebuffer(
    device: vk::Device,
    framebuffer: vk::Framebuffer,
    allocator: *const vk::AllocationCallbacks,
) {
    // SAFETY: valid usage.
    unsafe {
        with_fetch(device, |fetch| {
            fetch.framebuffers.remove(framebuffer);
            (fetch.next.destroy_framebuffer)(device, framebuffer, allocator);
        });
    }
}
