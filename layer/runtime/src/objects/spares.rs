//! Dynamic rendering may attach and resolve one aspect of a format that has two. Without
//! `independentResolveNone`, a subpass resolves both or neither
//! (VUID-VkSubpassDescriptionDepthStencilResolve-pDepthStencilResolveAttachment-03185). So a converted
//! pass resolves both into a *spare* image, from which the one is copied to its target.

use vkmend_policy::Property;
use vkmend_vk::VkResult;
use vkmend_vk::passes::DEPTH_AND_STENCIL as BOTH;

use super::Objects;
use super::attachments::aspects;
use super::images::View;
use super::rendering::Rendering;
use crate::gpu::{Gpu, Owned};
use crate::vk::{self, ImageAspectFlags as Aspects, ImageUsageFlags as Usage};

/// It has the size and the layers of its target's view, and goes with that. Fields drop in order.
pub struct Spare {
    pub view: Owned<vk::ImageView>,
    pub image: Owned<vk::Image>,
    /// Each layer goes through it, since lavapipe copies both aspects from one image to another.
    pub buffer: Owned<vk::Buffer>,
    _memory: [Owned<vk::DeviceMemory>; 2],
}

impl Spare {
    pub const RANGE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
        aspect_mask: BOTH,
        base_mip_level: 0,
        level_count: 1,
        base_array_layer: 0,
        layer_count: vk::REMAINING_ARRAY_LAYERS,
    };

    pub fn new(gpu: &Gpu, target: &View) -> VkResult<Self> {
        let info = vk::ImageCreateInfo::default()
            .flags(target.image.flags & vk::ImageCreateFlags::PROTECTED)
            .image_type(vk::ImageType::TYPE_2D)
            .format(target.format)
            .extent(target.extent().into())
            .mip_levels(1)
            .array_layers(target.layers())
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(Usage::DEPTH_STENCIL_ATTACHMENT | Usage::TRANSFER_SRC);
        let view = vk::ImageViewCreateInfo::default()
            .view_type(vk::ImageViewType::TYPE_2D_ARRAY)
            .format(target.format)
            .subresource_range(Self::RANGE);
        let mut buffer = vk::BufferCreateInfo::default()
            .size(4 * u64::from(info.extent.width) * u64::from(info.extent.height))
            .usage(vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST);
        if info.flags.contains(vk::ImageCreateFlags::PROTECTED) {
            buffer.flags = vk::BufferCreateFlags::PROTECTED;
        }
        // SAFETY: `info` is that of a part of the application's own image, and `buffer` has no pointers.
        unsafe {
            let image = gpu.make(gpu.calls.create_image, &info)?;
            let buffer = gpu.make(gpu.calls.create_buffer, &buffer)?;
            let memory = gpu.bind_new_memory(&buffer, &image)?;
            let view = gpu.make(gpu.calls.create_image_view, &view.image(image.handle))?;
            Ok(Self { view, image, buffer, _memory: memory })
        }
    }
}

impl View {
    /// No command can copy to a subsampled image.
    pub fn can_have_spare(&self) -> bool {
        self.image.usage.contains(Usage::TRANSFER_DST)
            && !self.image.flags.contains(vk::ImageCreateFlags::SUBSAMPLED_EXT)
    }
}

impl Objects {
    fn resolves_together(&self, format: vk::Format) -> bool {
        aspects(format) == BOTH
            && self.rules.resolves.is_none()
            && self.gpu.driver.property(Property::independentResolveNone) == 0
    }

    /// The aspect that `rendering` resolves alone and its attachment, if no subpass can do that.
    pub fn lone_resolve<'a>(
        &self,
        rendering: &Rendering<'a>,
    ) -> Option<(Aspects, vk::RenderingAttachmentInfo<'a>)> {
        let resolved =
            rendering.split().1.map(|it| it.filter(|it| !it.info.resolve_mode.is_empty()));
        let (aspect, attached) = match resolved {
            [Some(depth), None] => (Aspects::DEPTH, depth),
            [None, Some(stencil)] => (Aspects::STENCIL, stencil),
            _ => return None,
        };
        self.resolves_together(attached.view.format).then_some((aspect, attached.info))
    }

    /// Whether a converted pass can serve such an attachment. The `dynamic_rendering` mend shows only the
    /// modes that it can.
    pub fn can_resolve_alone(&self, attachment: &vk::RenderingAttachmentInfo) -> bool {
        let modes = [Property::supportedDepthResolveModes, Property::supportedStencilResolveModes];
        let mode = u64::from(attachment.resolve_mode.as_raw());
        modes.iter().all(|&it| self.gpu.driver.property(it) & mode != 0)
            && self.views.get(attachment.resolve_image_view).is_none_or(|it| it.can_have_spare())
    }

    /// The usage of an image or a view, with what the target of such a resolve needs. A transient
    /// attachment cannot be copied to.
    pub(super) fn target_usage(
        &self,
        usage: Usage,
        format: vk::Format,
        samples: vk::SampleCountFlags,
    ) -> Usage {
        let is_target = usage.contains(Usage::DEPTH_STENCIL_ATTACHMENT)
            && samples == vk::SampleCountFlags::TYPE_1
            && self.converts_rendering()
            && self.resolves_together(format);
        if is_target { usage & !Usage::TRANSIENT_ATTACHMENT | Usage::TRANSFER_DST } else { usage }
    }
}
