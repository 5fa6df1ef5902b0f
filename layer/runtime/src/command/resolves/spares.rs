//! The copy of one aspect from a [spare](crate::objects::spares) to its target.

use std::sync::Arc;

use vkmend_vk::VkResult;
use vkmend_vk::logged::Command::{vkCmdCopyBufferToImage, vkCmdCopyImageToBuffer};
use vkmend_vk::passes::layers;

use super::{transition, transitions};
use crate::command::{Commands, Recording};
use crate::objects::images::View;
use crate::objects::rendering::Rendering;
use crate::objects::spares::Spare;
use crate::vk::{self, ImageAspectFlags as Aspects, ImageLayout as Layout};

pub struct SpareCopy {
    spare: vk::Image,
    buffer: vk::Buffer,
    target: Arc<View>,
    /// That of the target, outside the copy.
    layout: Layout,
    aspect: Aspects,
    area: vk::Rect2D,
    layers: Vec<u32>,
}

impl Recording {
    /// Call it just before `rendering` begins as a render pass object.
    pub(in crate::command) fn prepare_spare(
        &mut self,
        commands: &Commands,
        rendering: &Rendering,
    ) -> VkResult<()> {
        let (objects, info) = (&commands.objects, &rendering.info);
        let Some((aspect, attachment)) = objects.lone_resolve(rendering) else { return Ok(()) };
        let Some(target) = objects.views.get(attachment.resolve_image_view) else { return Ok(()) };
        let Some(spare) = target.spare(&commands.gpu)? else { return Ok(()) };
        let (spare, buffer) = (spare.image.handle, spare.buffer.handle);
        self.full_barrier(&[transition(spare, Spare::RANGE, [Layout::UNDEFINED, Layout::GENERAL])]);
        let (layout, area) = (attachment.resolve_image_layout, info.render_area);
        let layers = layers(info.view_mask, info.layer_count);
        self.resolves.copy =
            Some(Box::new(SpareCopy { spare, buffer, target, layout, aspect, area, layers }));
        Ok(())
    }

    pub(super) fn copy_from_spare(&mut self, commands: &Commands, copy: &SpareCopy) {
        let &SpareCopy { spare, buffer, ref target, layout, aspect, area, ref layers } = copy;
        if area.extent.width == 0 || area.extent.height == 0 {
            return;
        }
        let region = |mip_level, base_array_layer| {
            let part = vk::ImageSubresourceLayers {
                aspect_mask: aspect,
                mip_level,
                base_array_layer,
                layer_count: 1,
            };
            let offset = vk::Offset3D { x: area.offset.x, y: area.offset.y, z: 0 };
            vk::BufferImageCopy::default()
                .image_subresource(part)
                .image_offset(offset)
                .image_extent(area.extent.into())
        };
        let (image, range, copied) =
            (target.image_handle, target.range, Layout::TRANSFER_DST_OPTIMAL);
        let change = |layouts| transitions(&commands.gpu, target, (aspect, layers), layouts);
        self.full_barrier(&change([layout, copied]));
        for &layer in layers {
            let from = region(0, layer);
            let to = region(range.base_mip_level, range.base_array_layer + layer);
            let copies = [
                vkCmdCopyImageToBuffer(spare, Layout::GENERAL, buffer, 1, &from),
                vkCmdCopyBufferToImage(buffer, image, copied, 1, &to),
            ];
            for copy in copies {
                // SAFETY: no pass is active, and each `copy` is of the render area, which fits in `buffer`.
                unsafe { self.out.emit(copy) };
                self.full_barrier(&[]);
            }
        }
        self.full_barrier(&change([copied, layout]));
    }
}
