//! Generic layouts and newer masks in render passes.

use vkmend_vk::{Allocator, Arena, VkResult, chain, hooks, passes, vk};

use super::Synchronization2;
use super::masks::{access, first_scope, second_scope};
use crate::layouts::Subject;

/// An unused reference's layout is ignored, but must still be one that the driver knows.
fn subject_of(subjects: &[Subject], attachment: u32) -> Subject {
    subjects.get(attachment as usize).copied().unwrap_or(Subject::Color)
}

unsafe fn lower_reference(
    arena: &Arena,
    subjects: &[Subject],
    it: &mut vk::AttachmentReference2,
) -> VkResult<()> {
    let mut subject = subject_of(subjects, it.attachment);
    // SAFETY: the reference has a valid chain.
    let stencil =
        unsafe { chain::edit::<vk::AttachmentReferenceStencilLayout>(arena, &mut it.p_next) }?;
    if let Some(stencil) = stencil {
        Subject::Stencil.lower(&mut stencil.stencil_layout);
        subject = subject.beside_stencil_layout();
    }
    subject.lower(&mut it.layout);
    Ok(())
}

unsafe fn lower_attachment(arena: &Arena, it: &mut vk::AttachmentDescription2) -> VkResult<()> {
    let mut subject = Subject::of_format(it.format);
    // SAFETY: the attachment has a valid chain.
    let stencil =
        unsafe { chain::edit::<vk::AttachmentDescriptionStencilLayout>(arena, &mut it.p_next) }?;
    if let Some(stencil) = stencil {
        Subject::Stencil.lower(&mut stencil.stencil_initial_layout);
        Subject::Stencil.lower(&mut stencil.stencil_final_layout);
        subject = subject.beside_stencil_layout();
    }
    subject.lower(&mut it.initial_layout);
    subject.lower(&mut it.final_layout);
    Ok(())
}

impl Synchronization2 {
    unsafe fn lower_dependency(
        &self,
        arena: &Arena,
        it: &mut vk::SubpassDependency2,
    ) -> VkResult<()> {
        // SAFETY: the dependency has a valid chain.
        if let Some(masks) = unsafe { chain::remove::<vk::MemoryBarrier2>(arena, &mut it.p_next) }?
        {
            it.src_stage_mask = self.shaders.stages(masks.src_stage_mask);
            it.dst_stage_mask = self.shaders.stages(masks.dst_stage_mask);
            it.src_access_mask = access(masks.src_access_mask);
            it.dst_access_mask = access(masks.dst_access_mask);
        }
        it.src_stage_mask = first_scope(it.src_stage_mask);
        it.dst_stage_mask = second_scope(it.dst_stage_mask);
        Ok(())
    }
}

hooks!(
    unsafe fn create_render_pass(
        part: &Synchronization2,
        device: vk::Device,
        info: *const vk::RenderPassCreateInfo,
        allocator: Allocator,
        out: *mut vk::RenderPass,
    ) -> VkResult<()> {
        let arena = Arena::default();
        // SAFETY: each array of `info` and its subpasses is null or has the length beside it.
        unsafe {
            let mut info = *info;
            let attachments = arena.edit(&mut info.p_attachments, info.attachment_count);
            let subjects =
                Vec::from_iter(attachments.iter().map(|it| Subject::of_format(it.format)));
            for (it, subject) in attachments.iter_mut().zip(&subjects) {
                subject.lower(&mut it.initial_layout);
                subject.lower(&mut it.final_layout);
            }
            for it in arena.edit(&mut info.p_subpasses, info.subpass_count) {
                let references = [
                    arena.edit(&mut it.p_input_attachments, it.input_attachment_count),
                    arena.edit(&mut it.p_color_attachments, it.color_attachment_count),
                    arena.edit(&mut it.p_resolve_attachments, it.color_attachment_count),
                    arena.edit(&mut it.p_depth_stencil_attachment, 1),
                ];
                for it in references.into_iter().flatten() {
                    subject_of(&subjects, it.attachment).lower(&mut it.layout);
                }
            }
            for it in arena.edit(&mut info.p_dependencies, info.dependency_count) {
                it.src_stage_mask = first_scope(it.src_stage_mask);
                it.dst_stage_mask = second_scope(it.dst_stage_mask);
            }
            (part.next.create_render_pass)(device, &info, allocator, out).result()
        }
    }

    unsafe fn create_render_pass2(
        part: &Synchronization2,
        device: vk::Device,
        info: *const vk::RenderPassCreateInfo2,
        allocator: Allocator,
        out: *mut vk::RenderPass,
    ) -> VkResult<()> {
        let arena = Arena::default();
        // SAFETY: each array of `info` has the length beside it, and its elements are valid.
        unsafe {
            let mut info = *info;
            let attachments = arena.edit(&mut info.p_attachments, info.attachment_count);
            let subjects =
                Vec::from_iter(attachments.iter().map(|it| Subject::of_format(it.format)));
            for attachment in attachments {
                lower_attachment(&arena, attachment)?;
            }
            for subpass in arena.edit(&mut info.p_subpasses, info.subpass_count) {
                passes::edit_references(&arena, subpass, |it| {
                    lower_reference(&arena, &subjects, it)
                })?;
            }
            for dependency in arena.edit(&mut info.p_dependencies, info.dependency_count) {
                part.lower_dependency(&arena, dependency)?;
            }
            (part.next.create_render_pass2)(device, &info, allocator, out).result()
        }
    }

    unsafe fn cmd_begin_rendering(
        part: &Synchronization2,
        handle: vk::CommandBuffer,
        info: *const vk::RenderingInfo,
    ) {
        let arena = Arena::default();
        // SAFETY: `info` has as many colours as it counts, and its other attachments may be null.
        unsafe {
            let mut info = *info;
            for (subject, array, count) in [
                (Subject::Color, &mut info.p_color_attachments, info.color_attachment_count),
                (Subject::DepthStencil, &mut info.p_depth_attachment, 1),
                (Subject::DepthStencil, &mut info.p_stencil_attachment, 1),
            ] {
                for attachment in arena.edit(array, count) {
                    subject.lower(&mut attachment.image_layout);
                    subject.lower(&mut attachment.resolve_image_layout);
                }
            }
            (part.next.cmd_begin_rendering)(handle, &info);
        }
    }
);
