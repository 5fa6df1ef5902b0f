//! Render passes: their limit on input attachments, and their flags for the trace.

use ash::{prelude::VkResult, vk};

use super::{Known, Scope, chain::array, objects::Allocator};
use crate::Event;

impl Scope {
    fn check_ops(&self, load: vk::AttachmentLoadOp, store: vk::AttachmentStoreOp) -> VkResult<()> {
        let both = "VK_VERSION_1_4|VK_KHR_load_store_op_none|VK_EXT_load_store_op_none";
        let stores =
            format!("{both}|VK_VERSION_1_3|VK_KHR_dynamic_rendering|VK_QCOM_render_pass_store_ops");
        self.need(both, load == vk::AttachmentLoadOp::NONE_KHR, "LOAD_OP_NONE")?;
        self.need(&stores, store == vk::AttachmentStoreOp::NONE, "STORE_OP_NONE")
    }

    /// # Safety
    /// `info` is valid.
    pub(super) unsafe fn check_rendering(
        &self,
        _: vk::CommandBuffer,
        info: &vk::RenderingInfo,
    ) -> VkResult<()> {
        // SAFETY: each attachment pointer of `info` is null or has the count that goes with it.
        let (colors, others) = unsafe {
            let others = [info.p_depth_attachment.as_ref(), info.p_stencil_attachment.as_ref()];
            (array(info.p_color_attachments, info.color_attachment_count), others)
        };
        colors
            .iter()
            .chain(others.into_iter().flatten())
            .try_for_each(|it| self.check_ops(it.load_op, it.store_op))
    }

    /// Takes each subpass as its flags and its number of input attachments.
    ///
    /// # Safety
    /// `out` is valid.
    unsafe fn make_render_pass(
        &self,
        subpasses: impl Iterator<Item = (vk::SubpassDescriptionFlags, u32)> + Clone,
        out: *mut vk::RenderPass,
        create: impl FnOnce() -> vk::Result,
    ) -> VkResult<vk::Result> {
        for (_, inputs) in subpasses.clone() {
            self.within(
                "maxPerStageDescriptorInputAttachments",
                inputs,
                "input attachments in a subpass",
            )?;
        }
        // SAFETY: as the caller promises.
        let render_pass = unsafe { self.make(out, create).map(|_| *out)? };
        for (index, (flags, input_attachments)) in (0..).zip(subpasses) {
            self.trace(Event::Subpass { render_pass, index, flags, input_attachments });
        }
        Ok(vk::Result::SUCCESS)
    }
}

/// The colour formats of each subpass, from either version of the create-info.
macro_rules! color_formats {
    ($info:expr) => {{
        let attachments = array($info.p_attachments, $info.attachment_count);
        let format = |index: u32| {
            attachments.get(index as usize).map_or(vk::Format::UNDEFINED, |it| it.format)
        };
        let subpasses = array($info.p_subpasses, $info.subpass_count).iter();
        let colors = subpasses.map(|it| array(it.p_color_attachments, it.color_attachment_count));
        Known::RenderPass(
            colors.map(|all| all.iter().map(|it| format(it.attachment)).collect()).collect(),
        )
    }};
}

/// The references that may be to depth or stencil, from either version of the create-info.
macro_rules! references {
    ($info:expr) => {
        (array($info.p_subpasses, $info.subpass_count).iter())
            .flat_map(|it| {
                let inputs = array(it.p_input_attachments, it.input_attachment_count);
                inputs.iter().chain(it.p_depth_stencil_attachment.as_ref())
            })
            .filter(|it| it.attachment != vk::ATTACHMENT_UNUSED)
    };
}

/// The trace's event, from either version of the create-info.
macro_rules! summary {
    ($render_pass:expr, $info:expr) => {
        Event::RenderPass {
            render_pass: $render_pass,
            dependencies: $info.dependency_count,
            general_colors: (array($info.p_subpasses, $info.subpass_count).iter())
                .flat_map(|it| array(it.p_color_attachments, it.color_attachment_count))
                .any(|it| it.layout == vk::ImageLayout::GENERAL),
        }
    };
}

hooks! {
    vkCreateRenderPass(device: vk::Device, info: *const vk::RenderPassCreateInfo,
        allocator: Allocator, out: *mut vk::RenderPass) -> vk::Result = |scope, next| {
        for it in array((*info).p_attachments, (*info).attachment_count) {
            scope.check_ops(it.load_op, it.store_op).and(scope.check_ops(it.stencil_load_op, it.stencil_store_op))?;
            scope.check_layouts([it.initial_layout, it.final_layout])?;
        }
        scope.check_layouts(references!(*info).map(|it| it.layout))?;
        let subpasses = array((*info).p_subpasses, (*info).subpass_count).iter();
        let subpasses = subpasses.map(|subpass| (subpass.flags, subpass.input_attachment_count));
        scope.make_render_pass(subpasses, out, || next(device, info, allocator, out))
            .inspect(|_| scope.remember(*out, color_formats!(*info)))
            .inspect(|_| scope.trace(summary!(*out, *info)))
    };

    vkCreateRenderPass2 | vkCreateRenderPass2KHR(device: vk::Device, info: *const vk::RenderPassCreateInfo2,
        allocator: Allocator, out: *mut vk::RenderPass) -> vk::Result = |scope, next| {
        for it in array((*info).p_attachments, (*info).attachment_count) {
            scope.check_ops(it.load_op, it.store_op).and(scope.check_ops(it.stencil_load_op, it.stencil_store_op))?;
            scope.check_layouts([it.initial_layout, it.final_layout])?;
        }
        scope.check_layouts(references!(*info).map(|it| it.layout))?;
        let chains = array((*info).p_attachments, (*info).attachment_count).iter().map(|it| it.p_next);
        chains.chain(references!(*info).map(|it| it.p_next)).try_for_each(|it| scope.check_chain(it))?;
        let subpasses = array((*info).p_subpasses, (*info).subpass_count).iter();
        let subpasses = subpasses.map(|subpass| (subpass.flags, subpass.input_attachment_count));
        scope.make_render_pass(subpasses, out, || next(device, info, allocator, out))
            .inspect(|_| scope.remember(*out, color_formats!(*info)))
            .inspect(|_| scope.trace(summary!(*out, *info)))
    };
}
