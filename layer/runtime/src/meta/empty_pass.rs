//! A render pass with no attachments, for draws that rasterize nothing and only store. Where the
//! application's pass reaches the driver as dynamic rendering, so does this, with the same [`AREA`].

use vkmend_vk::VkResult;

use super::Meta;
use crate::gpu::Owned;
use crate::vk;

/// Its render area. A tiler then has one tile, and no cause to shade a primitive twice.
pub const AREA: vk::Extent2D = vk::Extent2D { width: 1, height: 1 };

pub struct EmptyPass {
    pub framebuffer: Owned<vk::Framebuffer>,
    pub render_pass: Owned<vk::RenderPass>,
}

impl Meta {
    pub fn empty_pass(&self) -> VkResult<&EmptyPass> {
        self.empty_pass.get_or_try_init(|| {
            let (gpu, subpasses) = (&self.gpu, [vk::SubpassDescription::default()]);
            let info = vk::RenderPassCreateInfo::default().subpasses(&subpasses);
            // SAFETY: each `info` points only to locals, and names only `render_pass`.
            unsafe {
                let render_pass = gpu.make(gpu.calls.create_render_pass, &info)?;
                let info = vk::FramebufferCreateInfo::default().render_pass(render_pass.handle);
                let info = info.width(AREA.width).height(AREA.height).layers(1);
                Ok(EmptyPass {
                    framebuffer: gpu.make(gpu.calls.create_framebuffer, &info)?,
                    render_pass,
                })
            }
        })
    }
}
