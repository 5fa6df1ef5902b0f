//! A scene's one render pass, begun in any of Vulkan's ways.

use ash::vk::{self, ImageLayout as Layout, ImageUsageFlags as Usage};

use super::resources::Image;
use super::{Draw, Gpu, Result, SIDE};

pub(super) const COLOR_FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
const AREA: vk::Rect2D = vk::Rect2D {
    offset: vk::Offset2D { x: 0, y: 0 },
    extent: vk::Extent2D { width: SIDE, height: SIDE },
};
/// Of the colour attachment, and of the depth attachment.
const LAYOUTS: [Layout; 2] =
    [Layout::COLOR_ATTACHMENT_OPTIMAL, Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    /// Vulkan 1.0's render pass and framebuffer.
    Object,
    /// The same through `VK_KHR_create_renderpass2`, without depth.
    Object2,
    /// An imageless framebuffer.
    Imageless,
    /// Dynamic rendering, without depth.
    Dynamic,
}

/// The attachments, which are cleared as the pass begins, and what a [`Pass`] needs beside them.
pub(super) struct Target {
    pass: Pass,
    /// Colour, then depth if there is any.
    images: Vec<Image>,
    clears: Vec<vk::ClearValue>,
    /// Null for dynamic rendering, as the framebuffer is.
    pub render_pass: vk::RenderPass,
    framebuffer: vk::Framebuffer,
}

impl Target {
    pub fn new(gpu: &Gpu, draw: &Draw) -> Result<Self> {
        let mut images = vec![gpu.image(
            COLOR_FORMAT,
            [SIDE; 2],
            Usage::COLOR_ATTACHMENT | Usage::TRANSFER_SRC,
        )?];
        let mut clears = vec![vk::ClearValue::default()];
        if let Some(depth) = draw.depth {
            images.push(gpu.image(depth.format, [SIDE; 2], Usage::DEPTH_STENCIL_ATTACHMENT)?);
            clears.push(vk::ClearValue {
                depth_stencil: vk::ClearDepthStencilValue { depth: depth.clear, stencil: 0 },
            });
        }
        let (render_pass, framebuffer) = Default::default();
        let mut target = Self { pass: draw.pass, images, clears, render_pass, framebuffer };
        target.render_pass = match draw.pass {
            Pass::Dynamic => return Ok(target),
            Pass::Object2 => render_pass_2(gpu)?,
            Pass::Object | Pass::Imageless => target.make_render_pass(gpu)?,
        };
        target.framebuffer = target.make_framebuffer(gpu)?;
        Ok(target)
    }

    fn make_render_pass(&self, gpu: &Gpu) -> Result<vk::RenderPass> {
        let describe = |(image, layout): (&Image, Layout)| {
            vk::AttachmentDescription::default()
                .format(image.format)
                .samples(vk::SampleCountFlags::TYPE_1)
                .load_op(vk::AttachmentLoadOp::CLEAR)
                .stencil_load_op(vk::AttachmentLoadOp::CLEAR)
                .initial_layout(layout)
                .final_layout(layout)
        };
        let attachments = Vec::from_iter(self.images.iter().zip(LAYOUTS).map(describe));
        let [color, depth] = [0, 1]
            .map(|it| vk::AttachmentReference { attachment: it, layout: LAYOUTS[it as usize] });
        let mut subpass =
            [vk::SubpassDescription::default().color_attachments(std::slice::from_ref(&color))];
        if attachments.len() > 1 {
            subpass[0] = subpass[0].depth_stencil_attachment(&depth);
        }
        let info =
            vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpass);
        // SAFETY: `info` points only to this function's arrays.
        Ok(unsafe { gpu.device.create_render_pass(&info, None) }?)
    }

    fn views(&self) -> Vec<vk::ImageView> {
        self.images.iter().map(|it| it.view).collect()
    }

    fn make_framebuffer(&self, gpu: &Gpu) -> Result<vk::Framebuffer> {
        let described = Vec::from_iter(self.images.iter().map(|image| {
            let info = vk::FramebufferAttachmentImageInfo::default()
                .width(SIDE)
                .height(SIDE)
                .layer_count(1);
            info.usage(image.usage).view_formats(std::slice::from_ref(&image.format))
        }));
        let mut imageless =
            vk::FramebufferAttachmentsCreateInfo::default().attachment_image_infos(&described);
        let (views, info) =
            (self.views(), vk::FramebufferCreateInfo::default().render_pass(self.render_pass));
        let mut info = info.attachments(&views).width(SIDE).height(SIDE).layers(1);
        if self.pass == Pass::Imageless {
            info = info.flags(vk::FramebufferCreateFlags::IMAGELESS).push_next(&mut imageless);
            info.p_attachments = std::ptr::null();
        }
        // SAFETY: `info` points only to this function's values, which describe the render pass's images.
        Ok(unsafe { gpu.device.create_framebuffer(&info, None) }?)
    }

    /// Records the pass with `inside` in it, and copies its colours to `pixels`.
    ///
    /// # Safety
    ///
    /// `commands` must be recording, outside a render pass, and `pixels` have room for the picture.
    pub unsafe fn record(
        &self,
        gpu: &Gpu,
        commands: vk::CommandBuffer,
        pixels: vk::Buffer,
        inside: impl FnOnce(),
    ) {
        let (color, views, read) = (self.images[0], self.views(), Layout::TRANSFER_SRC_OPTIMAL);
        let first =
            self.images.iter().zip(LAYOUTS).map(|(it, to)| it.transition(Layout::UNDEFINED, to));
        let mut imageless = vk::RenderPassAttachmentBeginInfo::default().attachments(&views);
        let begin = vk::RenderPassBeginInfo::default()
            .render_pass(self.render_pass)
            .framebuffer(self.framebuffer);
        let mut begin = begin.render_area(AREA).clear_values(&self.clears);
        if self.pass == Pass::Imageless {
            begin = begin.push_next(&mut imageless);
        }
        // SAFETY: the scene has enabled the extension of its kind of pass, and all handles are `gpu`'s.
        unsafe {
            gpu.barrier(commands, &Vec::from_iter(first));
            match self.pass {
                Pass::Dynamic => {
                    let calls =
                        ash::khr::dynamic_rendering::Device::new(&gpu.instance, &gpu.device);
                    let attachment = vk::RenderingAttachmentInfo::default().image_view(color.view);
                    let attachment =
                        [attachment.image_layout(LAYOUTS[0]).load_op(vk::AttachmentLoadOp::CLEAR)];
                    let info = vk::RenderingInfo::default().render_area(AREA).layer_count(1);
                    calls.cmd_begin_rendering(commands, &info.color_attachments(&attachment));
                    inside();
                    calls.cmd_end_rendering(commands);
                }
                Pass::Object2 => {
                    let calls =
                        ash::khr::create_renderpass2::Device::new(&gpu.instance, &gpu.device);
                    calls.cmd_begin_render_pass2(commands, &begin, &Default::default());
                    inside();
                    calls.cmd_end_render_pass2(commands, &Default::default());
                }
                Pass::Object | Pass::Imageless => {
                    gpu.device.cmd_begin_render_pass(commands, &begin, vk::SubpassContents::INLINE);
                    inside();
                    gpu.device.cmd_end_render_pass(commands);
                }
            }
            gpu.barrier(commands, &[color.transition(LAYOUTS[0], read)]);
            gpu.device.cmd_copy_image_to_buffer(
                commands,
                color.handle,
                read,
                pixels,
                &[color.whole()],
            );
        }
    }
}

fn render_pass_2(gpu: &Gpu) -> Result<vk::RenderPass> {
    let attachment = [vk::AttachmentDescription2::default()
        .format(COLOR_FORMAT)
        .samples(vk::SampleCountFlags::TYPE_1)
        .load_op(vk::AttachmentLoadOp::CLEAR)
        .initial_layout(LAYOUTS[0])
        .final_layout(LAYOUTS[0])];
    let color = [vk::AttachmentReference2::default().layout(LAYOUTS[0])];
    let subpass = [vk::SubpassDescription2::default().color_attachments(&color)];
    let info = vk::RenderPassCreateInfo2::default().attachments(&attachment).subpasses(&subpass);
    let calls = ash::khr::create_renderpass2::Device::new(&gpu.instance, &gpu.device);
    // SAFETY: the scene has enabled the extension, and `info` points only to this function's arrays.
    Ok(unsafe { calls.create_render_pass2(&info, None) }?)
}
