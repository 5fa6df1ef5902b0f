//! The commands of a resolve: for each band of rows, a dispatch that packs it and a copy.

use std::sync::Arc;

use vkmend_vk::VkResult;
use vkmend_vk::format::FormatFacts;

use crate::command::compute::Dispatch;
use crate::command::{Commands, Recording};
use crate::gpu::Gpu;
use crate::meta::sets::Descriptor;
use crate::objects::Objects;
use crate::objects::images::View;
use crate::objects::resolves::ResolveRules;
use crate::vk::{
    self, AccessFlags as Access, ImageAspectFlags as Aspects, ImageLayout as Layout,
    PipelineStageFlags as Stages,
};

/// The most that one band packs. A command buffer's bands share their memory.
const BAND_BYTES: u32 = 2 << 20;
const WORKGROUP_WIDTH: u32 = 64;
/// Of the source and of the target, while they are resolved.
const LAYOUTS: [Layout; 2] = [Layout::SHADER_READ_ONLY_OPTIMAL, Layout::TRANSFER_DST_OPTIMAL];

/// The resolve of one aspect.
pub struct Resolve {
    aspect: Aspects,
    /// The source and the target, each with the layout that it is in after the pass.
    images: [(Arc<View>, Layout); 2],
    area: vk::Rect2D,
    layers: Vec<u32>,
}

impl Resolve {
    /// `None` if either view is null.
    pub(super) fn new(
        objects: &Objects,
        aspect: Aspects,
        images: [(vk::ImageView, Layout); 2],
        area: vk::Rect2D,
        layers: Vec<u32>,
    ) -> Option<Self> {
        let [source, target] =
            images.map(|(view, layout)| Some((objects.views.get(view)?, layout)));
        Some(Self { aspect, images: [source?, target?], area, layers })
    }

    fn bits(&self) -> u32 {
        let facts = FormatFacts::of(self.images[1].0.format);
        if self.aspect == Aspects::DEPTH { facts.depth_bits } else { facts.stencil_bits }.into()
    }

    /// From the application's layouts to [`LAYOUTS`].
    fn transitions(&self, gpu: &Gpu) -> Vec<vk::ImageMemoryBarrier<'static>> {
        let side = |((view, old), new): (&(Arc<View>, _), _)| {
            super::transitions(gpu, view, (self.aspect, &self.layers), [*old, new])
        };
        self.images.iter().zip(LAYOUTS).flat_map(side).collect()
    }
}

impl Recording {
    /// Orders all earlier commands before all later ones. The application's own barriers take a
    /// resolve for a write of an attachment, and name neither a dispatch nor a copy.
    pub(super) fn full_barrier(&mut self, images: &[vk::ImageMemoryBarrier]) {
        let memory = vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE);
        self.barrier([Stages::ALL_COMMANDS; 2], Default::default(), &[memory], images);
    }

    /// Records the resolves of the pass that has just ended.
    pub(in crate::command) fn record_resolves(&mut self, commands: &Commands) {
        if let Some(copy) = self.resolves.copy.take() {
            self.copy_from_spare(commands, &copy);
        }
        let Some(rules) = commands.objects.rules.resolves else { return };
        for resolve in std::mem::take(&mut self.resolves.after_pass) {
            let transitions = resolve.transitions(&commands.gpu);
            self.full_barrier(&transitions);
            let result = self.with_condition(None, |it| it.resolve(commands, rules, &resolve));
            self.check(result);
            let back =
                transitions.iter().map(|it| it.old_layout(it.new_layout).new_layout(it.old_layout));
            self.full_barrier(&Vec::from_iter(back));
        }
        self.restore_compute();
    }

    fn resolve(
        &mut self,
        commands: &Commands,
        rules: &ResolveRules,
        resolve: &Resolve,
    ) -> VkResult<()> {
        let Resolve { aspect, images: [(source, _), (target, _)], area, layers } = resolve;
        let kernel = if *aspect == Aspects::DEPTH { &rules.depth } else { &rules.stencil };
        let (vk::Extent2D { width, height }, bits) = (area.extent, resolve.bits());
        if width == 0 || height == 0 {
            return Ok(());
        }
        let (words_in_row, in_word) = (width.div_ceil(32 / bits), 32 / bits);
        let band_height = (BAND_BYTES / 4 / words_in_row).min(height);
        let buffer = self.staging(commands).texels((4 * words_in_row * band_height).into())?;
        let packing = (Stages::COMPUTE_SHADER, Access::SHADER_WRITE);
        let copying = (Stages::TRANSFER, Access::TRANSFER_READ);
        for &layer in layers {
            let source = source.layer_reader(&commands.gpu, *aspect, layer)?;
            let descriptors = &[Descriptor::Image(source, LAYOUTS[0]), Descriptor::Buffer(buffer)];
            for top in (0..height).step_by(band_height as usize) {
                let (x, y, rows) =
                    (area.offset.x, area.offset.y + top as i32, band_height.min(height - top));
                let constants = &[x as u32, y as u32, width, words_in_row, bits];
                let groups = [words_in_row.div_ceil(WORKGROUP_WIDTH), rows, 1];
                self.dispatch(
                    commands,
                    kernel,
                    &Dispatch { descriptors, dynamic_offsets: &[], constants, groups },
                )?;
                self.memory_barrier(packing, copying);
                let region = vk::BufferImageCopy {
                    buffer_offset: buffer.offset,
                    buffer_row_length: words_in_row * in_word,
                    buffer_image_height: 0,
                    image_subresource: vk::ImageSubresourceLayers {
                        aspect_mask: *aspect,
                        mip_level: target.range.base_mip_level,
                        base_array_layer: target.range.base_array_layer + layer,
                        layer_count: 1,
                    },
                    image_offset: vk::Offset3D { x, y, z: 0 },
                    image_extent: vk::Extent3D { width, height: rows, depth: 1 },
                };
                let copy = commands.gpu.calls.cmd_copy_buffer_to_image;
                // SAFETY: no pass is active in `handle`, and `region` lies in the buffer and the image.
                unsafe {
                    copy(self.handle, buffer.buffer, target.image_handle, LAYOUTS[1], 1, &region)
                };
                self.memory_barrier(copying, packing);
            }
        }
        Ok(())
    }
}
