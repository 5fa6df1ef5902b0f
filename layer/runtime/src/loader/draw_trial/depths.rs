//! A trial of the depths that the driver gives a biased triangle.

use vkmend_vk::VkResult;
use vkmend_vk::logged::Command;

use super::scene::{AREA, Queue, Scene};
use crate::vk;

/// Draws of one triangle, which pass if each gives the pixel the depth that is expected of it.
pub struct BiasTrial {
    /// For the log: what a driver does that passes.
    pub claim: String,
    /// SPIR-V for Vulkan 1.0, little-endian, with no attributes.
    pub vertex_shader: &'static [u8],
    /// One that the driver takes for a depth attachment.
    pub format: vk::Format,
    /// For each draw, its `depthBiasSlopeFactor` and the depth that is expected.
    pub draws: &'static [(f32, f32)],
}

impl BiasTrial {
    pub(super) fn run(&self, queue: &Queue) -> VkResult<bool> {
        let (Queue { gpu, calls, .. }, aspect_mask) = (queue, vk::ImageAspectFlags::DEPTH);
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(self.format)
            .extent(AREA.extent.into())
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT);
        let range = vk::ImageSubresourceRange::default().aspect_mask(aspect_mask);
        let view = vk::ImageViewCreateInfo::default()
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(self.format)
            .subresource_range(range.level_count(1).layer_count(1));
        // SAFETY: neither create info has pointers, and the memory is made to the new image's needs.
        let (_memory, _image, view) = unsafe {
            let (image, mut needs) = (gpu.make(gpu.calls.create_image, &info)?, <_>::default());
            (gpu.calls.get_image_memory_requirements)(gpu.device, image.handle, &mut needs);
            let memory = gpu.make_memory(needs)?;
            (gpu.calls.bind_image_memory)(gpu.device, image.handle, memory.handle, 0).result()?;
            let view = gpu.make(gpu.calls.create_image_view, &view.image(image.handle))?;
            (memory, image, view)
        };
        let prepare = |handle, draw: u32| {
            let (slope, depth) = self.draws[draw as usize];
            let depth_stencil = vk::ClearDepthStencilValue { depth, stencil: 0 };
            let clear_value = vk::ClearValue { depth_stencil };
            let clear = vk::ClearAttachment { aspect_mask, color_attachment: 0, clear_value };
            let area = vk::ClearRect { rect: AREA, base_array_layer: 0, layer_count: 1 };
            // SAFETY: `handle` is inside the scene's pass, whose depth attachment covers `area`.
            unsafe {
                (calls.cmd_clear_attachments)(handle, 1, &clear, 1, &area);
                Command::vkCmdSetDepthBias(0.0, 0.0, slope).send(&queue.table, handle);
            }
        };
        queue.passes(&Scene {
            vertex_shader: self.vertex_shader,
            input: Default::default(),
            topology: vk::PrimitiveTopology::TRIANGLE_LIST,
            layout: None,
            depth: Some((self.format, view.handle)),
            draws: self.draws.len() as u32,
            before_pass: &|_| {},
            before_draw: &prepare,
            // SAFETY: `handle` has the scene's pipeline, which has no attributes.
            draw: &|handle, _| unsafe { (calls.cmd_draw)(handle, 3, 1, 0, 0) },
        })
    }
}
