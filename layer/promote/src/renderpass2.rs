//! `VK_KHR_create_renderpass2`, as version 1 render passes with Vulkan 1.1's chained structures.
//!
//! The structures that extend only version 2 belong to extensions that need this one, so a driver
//! that lacks it offers none of them.

use std::ptr::null;
use std::sync::Arc;

use vkmend_policy::Extension;
use vkmend_vk::log::Log;
use vkmend_vk::{Allocator, Arena, VkResult, chain, commands, hooks, raw, service, vk};

use crate::part::{Beneath, Part, State};

pub const PART: Part = Part {
    extension: Some((Extension::VK_KHR_create_renderpass2, 1)),
    core_minor: 2,
    can_serve: |driver| driver.api_version >= vk::API_VERSION_1_1,
    brings: &[
        commands::create_render_pass2.command(),
        commands::cmd_begin_render_pass2.command(),
        commands::cmd_next_subpass2.command(),
        commands::cmd_end_render_pass2.command(),
    ],
    ..Part::with_state::<Passes>("renderpass2", "render passes are made with version 1", &[HOOKS])
};

commands! {
    struct Calls { create_render_pass, cmd_begin_render_pass, cmd_next_subpass, cmd_end_render_pass }
}

struct Passes {
    calls: Calls,
    log: Arc<Log>,
}

service!(Passes, log);

impl State for Passes {
    unsafe fn new(beneath: &Beneath) -> VkResult<Self> {
        Ok(Self { calls: Calls::load(beneath.lookup), log: beneath.log.clone() })
    }
}

fn attachment(it: &vk::AttachmentDescription2) -> vk::AttachmentDescription {
    vk::AttachmentDescription {
        flags: it.flags,
        format: it.format,
        samples: it.samples,
        load_op: it.load_op,
        store_op: it.store_op,
        stencil_load_op: it.stencil_load_op,
        stencil_store_op: it.stencil_store_op,
        initial_layout: it.initial_layout,
        final_layout: it.final_layout,
    }
}

fn dependency(it: &vk::SubpassDependency2) -> vk::SubpassDependency {
    vk::SubpassDependency {
        src_subpass: it.src_subpass,
        dst_subpass: it.dst_subpass,
        src_stage_mask: it.src_stage_mask,
        dst_stage_mask: it.dst_stage_mask,
        src_access_mask: it.src_access_mask,
        dst_access_mask: it.dst_access_mask,
        dependency_flags: it.dependency_flags,
    }
}

unsafe fn subpass<'a>(
    arena: &'a Arena,
    it: &vk::SubpassDescription2,
) -> vk::SubpassDescription<'a> {
    let references = |first: *const vk::AttachmentReference2, count| {
        // SAFETY: each array of references in `it` is null or has the length that goes with it.
        match unsafe { raw::slice(first, count) } {
            [] => null(),
            all => {
                let convert = |it: &vk::AttachmentReference2| vk::AttachmentReference {
                    attachment: it.attachment,
                    layout: it.layout,
                };
                arena.collect(all.iter().map(convert)).as_ptr()
            }
        }
    };
    vk::SubpassDescription {
        flags: it.flags,
        pipeline_bind_point: it.pipeline_bind_point,
        input_attachment_count: it.input_attachment_count,
        p_input_attachments: references(it.p_input_attachments, it.input_attachment_count),
        color_attachment_count: it.color_attachment_count,
        p_color_attachments: references(it.p_color_attachments, it.color_attachment_count),
        p_resolve_attachments: references(it.p_resolve_attachments, it.color_attachment_count),
        p_depth_stencil_attachment: references(it.p_depth_stencil_attachment, 1),
        preserve_attachment_count: it.preserve_attachment_count,
        p_preserve_attachments: it.p_preserve_attachments,
        ..Default::default()
    }
}

/// The aspects that the inputs of `subpasses` read.
unsafe fn input_aspects(
    subpasses: &[vk::SubpassDescription2],
) -> Vec<vk::InputAttachmentAspectReference> {
    let mut all = Vec::new();
    for (subpass, it) in (0..).zip(subpasses) {
        // SAFETY: `pInputAttachments` has the length beside it.
        let inputs = unsafe { raw::slice(it.p_input_attachments, it.input_attachment_count) };
        let used = (0..).zip(inputs).filter(|(_, it)| it.attachment != vk::ATTACHMENT_UNUSED);
        all.extend(used.map(|(input_attachment_index, it)| vk::InputAttachmentAspectReference {
            subpass,
            input_attachment_index,
            aspect_mask: it.aspect_mask,
        }));
    }
    all
}

unsafe fn to_version_1<'a>(
    arena: &'a Arena,
    info: &vk::RenderPassCreateInfo2,
) -> vk::RenderPassCreateInfo<'a> {
    // SAFETY: each array of `info` and of its subpasses has the length beside it.
    unsafe {
        let attachments = raw::slice(info.p_attachments, info.attachment_count);
        let subpasses = raw::slice(info.p_subpasses, info.subpass_count);
        let dependencies = raw::slice(info.p_dependencies, info.dependency_count);
        let mut made = vk::RenderPassCreateInfo { p_next: info.p_next, ..Default::default() }
            .flags(info.flags)
            .attachments(arena.collect(attachments.iter().map(attachment)))
            .subpasses(arena.collect(subpasses.iter().map(|it| subpass(arena, it))))
            .dependencies(arena.collect(dependencies.iter().map(dependency)));
        if subpasses.iter().any(|it| it.view_mask != 0) {
            let correlated =
                raw::slice(info.p_correlated_view_masks, info.correlated_view_mask_count);
            let multiview = vk::RenderPassMultiviewCreateInfo::default()
                .view_masks(arena.collect(subpasses.iter().map(|it| it.view_mask)))
                .view_offsets(arena.collect(dependencies.iter().map(|it| it.view_offset)))
                .correlation_masks(correlated);
            chain::push(arena, &mut made.p_next, multiview);
        }
        let aspects = input_aspects(subpasses);
        if !aspects.is_empty() {
            let inputs = vk::RenderPassInputAttachmentAspectCreateInfo::default()
                .aspect_references(arena.keep_all(&aspects));
            chain::push(arena, &mut made.p_next, inputs);
        }
        made
    }
}

hooks!(
    unsafe fn create_render_pass2(
        passes: &Passes,
        device: vk::Device,
        info: *const vk::RenderPassCreateInfo2,
        allocator: Allocator,
        out: *mut vk::RenderPass,
    ) -> VkResult<()> {
        let arena = Arena::default();
        // SAFETY: `info` is a valid create info; `allocator` and `out` go down as they came.
        unsafe {
            (passes.calls.create_render_pass)(device, &to_version_1(&arena, &*info), allocator, out)
                .result()
        }
    }

    unsafe fn cmd_begin_render_pass2(
        passes: &Passes,
        buffer: vk::CommandBuffer,
        info: *const vk::RenderPassBeginInfo,
        subpass: *const vk::SubpassBeginInfo,
    ) {
        // SAFETY: `subpass` is valid, and `info` goes down as it came.
        unsafe { (passes.calls.cmd_begin_render_pass)(buffer, info, (*subpass).contents) }
    }

    unsafe fn cmd_next_subpass2(
        passes: &Passes,
        buffer: vk::CommandBuffer,
        begin: *const vk::SubpassBeginInfo,
        _end: *const vk::SubpassEndInfo,
    ) {
        // SAFETY: `begin` is valid, and `buffer` is in a render pass with another subpass.
        unsafe { (passes.calls.cmd_next_subpass)(buffer, (*begin).contents) }
    }

    unsafe fn cmd_end_render_pass2(
        passes: &Passes,
        buffer: vk::CommandBuffer,
        _end: *const vk::SubpassEndInfo,
    ) {
        // SAFETY: `buffer` is in the last subpass of a render pass.
        unsafe { (passes.calls.cmd_end_render_pass)(buffer) }
    }
);
