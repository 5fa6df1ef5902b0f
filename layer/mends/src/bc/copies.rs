//! What a copy becomes. Blocks move to and from the companion alone. Those that it gained are then
//! decoded into staging memory, and copied from there into the image.
//!
//! So the image is written by a transfer, in the layout that the application gave, and needs
//! neither a storage format nor a usage that would cost it its hardware compression.

use vkmend_runtime::vk::{self, AccessFlags as Access, DeviceSize, PipelineStageFlags as Stages};
use vkmend_runtime::{
    BufferRange, Staging, Step, Transfer, TransferImage, TransferRules, VkResult,
};

use super::Bc;
use super::blocks::{Area, Rows, SIDE, copy_rows, level_blocks, level_offset, level_texels};
use super::formats::Decoder;

/// The most that one dispatch decodes, unless a single row of blocks is more.
const STAGING_BYTES: DeviceSize = 2 << 20;
/// Every driver can bind this much of a storage buffer, at a multiple of the alignment.
const WINDOW_BYTES: DeviceSize = 1 << 27;
const WINDOW_ALIGNMENT: DeviceSize = 256;
/// That of `shaders/blocks.glsl`.
const GROUP_BLOCKS: u32 = 64;

/// An image that has a companion.
#[derive(Clone, Copy)]
struct Emulated<'a> {
    image: &'a TransferImage,
    companion: vk::Buffer,
    decoder: &'a Decoder,
}

impl Bc {
    fn emulated<'a>(&'a self, image: &'a TransferImage) -> Option<Emulated<'a>> {
        let decoder = self.decoders.get(&image.shape.format)?;
        Some(Emulated { image, companion: image.companion?, decoder })
    }
}

impl TransferRules for Bc {
    fn steps(&self, transfer: &Transfer, staging: Staging) -> VkResult<Vec<Step>> {
        let (copy, written) = self.copy_of_blocks(transfer).expect("an image has a companion");
        // The application's barrier after an earlier alias of this memory may name only the image.
        let after_aliases = Step::Barrier([(Stages::TRANSFER, Access::TRANSFER_WRITE); 2]);
        let mut steps = Vec::from_iter(written.is_some().then_some(after_aliases));
        steps.push(Step::Copy(copy));
        match written {
            Some((target, areas)) => target.decode(&areas, staging, &mut steps)?,
            // A later copy may write what this one reads.
            None => steps.push(Step::Barrier([(Stages::TRANSFER, Access::NONE); 2])),
        }
        Ok(steps)
    }
}

/// The areas of a companion that a copy writes.
type Written<'a> = Option<(Emulated<'a>, Vec<Area>)>;

impl Bc {
    /// The same copy, with companions in place of their images.
    fn copy_of_blocks<'a>(
        &'a self,
        transfer: &'a Transfer,
    ) -> Option<(Transfer<'static>, Written<'a>)> {
        Some(match transfer {
            Transfer::Buffers(..) => return None,
            Transfer::BufferToImage(buffer, image, regions) => {
                let to = self.emulated(image)?;
                let (copies, areas) = to.with_buffer(regions, |ours, theirs| [theirs, ours]);
                (Transfer::Buffers(*buffer, to.companion, copies), Some((to, areas)))
            }
            Transfer::ImageToBuffer(image, buffer, regions) => {
                let from = self.emulated(image)?;
                let (copies, _) = from.with_buffer(regions, |ours, theirs| [ours, theirs]);
                (Transfer::Buffers(from.companion, *buffer, copies), None)
            }
            Transfer::Images(source, target, regions) => {
                self.between_images(source, target, regions)?
            }
        })
    }

    fn between_images<'a>(
        &'a self,
        source: &'a TransferImage,
        target: &'a TransferImage,
        regions: &[vk::ImageCopy],
    ) -> Option<(Transfer<'static>, Written<'a>)> {
        // A region's extent is in the source's texels.
        let side = block_side(source.shape.format);
        let read = |it: &vk::ImageCopy| {
            Area::new(&source.shape, it.src_subresource, it.src_offset, it.extent, side)
        };
        let written = |it: &vk::ImageCopy| {
            Area::new(&target.shape, it.dst_subresource, it.dst_offset, it.extent, side)
        };
        let to = self.emulated(target);
        let copy = match (self.emulated(source), to) {
            (Some(from), Some(to)) => {
                let mut copies = Vec::new();
                for (read, written) in regions.iter().map(|it| (read(it), written(it))) {
                    let rows = [from.rows(&read), to.rows(&written)];
                    copy_rows(&mut copies, rows, &read, from.decoder.block_bytes);
                }
                Transfer::Buffers(from.companion, to.companion, copies)
            }
            (Some(from), None) => {
                let region =
                    |it| from.with_image(&read(it), target, it.dst_subresource, it.dst_offset);
                Transfer::BufferToImage(
                    from.companion,
                    *target,
                    regions.iter().map(region).collect(),
                )
            }
            (None, to) => {
                let to = to?;
                let region =
                    |it| to.with_image(&written(it), source, it.src_subresource, it.src_offset);
                Transfer::ImageToBuffer(*source, to.companion, regions.iter().map(region).collect())
            }
        };
        Some((copy, to.map(|to| (to, regions.iter().map(written).collect()))))
    }
}

/// Of a format that BC can be copied with: a compressed one has blocks as large as BC's.
fn block_side(format: vk::Format) -> u32 {
    use vk::Format as F;

    let core = (F::BC1_RGB_UNORM_BLOCK..=F::ASTC_4X4_SRGB_BLOCK).contains(&format);
    let pvrtc = F::PVRTC1_2BPP_UNORM_BLOCK_IMG..=F::PVRTC2_4BPP_SRGB_BLOCK_IMG;
    if core || pvrtc.contains(&format) || format == F::ASTC_4X4_SFLOAT_BLOCK { SIDE } else { 1 }
}

/// The texels of an area that begins at `offset`. A block can reach past its level's edge.
fn texels(image: &TransferImage, level: u32, offset: vk::Offset3D, area: &Area) -> vk::Extent3D {
    let [mut width, mut height, slices] = area.size;
    if block_side(image.shape.format) == SIDE {
        let [level_width, level_height, _] = level_texels(&image.shape, level);
        width = (width * SIDE).min(level_width - offset.x as u32);
        height = (height * SIDE).min(level_height - offset.y as u32);
    }
    vk::Extent3D { width, height, depth: if image.shape.is_3d { slices } else { 1 } }
}

impl Emulated<'_> {
    fn rows(&self, area: &Area) -> Rows {
        Rows::in_companion(&self.image.shape, self.decoder.block_bytes, area)
    }

    /// `direction` is given the companion's rows and the buffer's, and puts the source first.
    fn with_buffer(
        &self,
        regions: &[vk::BufferImageCopy],
        direction: fn(Rows, Rows) -> [Rows; 2],
    ) -> (Vec<vk::BufferCopy>, Vec<Area>) {
        let (shape, bytes, mut copies) = (&self.image.shape, self.decoder.block_bytes, Vec::new());
        let areas = regions.iter().map(|it| {
            let area =
                Area::new(shape, it.image_subresource, it.image_offset, it.image_extent, SIDE);
            let rows = direction(self.rows(&area), Rows::in_buffer(it, bytes));
            copy_rows(&mut copies, rows, &area, bytes);
            area
        });
        let areas = areas.collect();
        (copies, areas)
    }

    /// A region between an area of the companion and an image that the driver has as it is.
    fn with_image(
        &self,
        area: &Area,
        other: &TransferImage,
        image_subresource: vk::ImageSubresourceLayers,
        image_offset: vk::Offset3D,
    ) -> vk::BufferImageCopy {
        let [width, height, _] = level_blocks(&self.image.shape, area.level);
        let side = block_side(other.shape.format);
        vk::BufferImageCopy {
            buffer_offset: self.rows(area).offset,
            buffer_row_length: width * side,
            buffer_image_height: height * side,
            image_subresource,
            image_offset,
            image_extent: texels(other, image_subresource.mip_level, image_offset, area),
        }
    }

    fn decoded_bytes(&self, blocks: [u32; 3]) -> DeviceSize {
        let blocks: DeviceSize = blocks.map(DeviceSize::from).into_iter().product();
        blocks * DeviceSize::from(SIDE * SIDE) * self.decoder.texel_bytes
    }

    /// Cuts an area into bands of rows, or runs of whole slices, that one dispatch can take.
    fn pieces(&self, area: Area) -> impl Iterator<Item = Area> + use<> {
        let (Area { level, start: [x, y, z], size: [width, height, slices] }, at) =
            (area, self.rows(&area));
        let most = |blocks, pitch: DeviceSize| {
            let bindable = (WINDOW_BYTES - WINDOW_ALIGNMENT) / pitch;
            bindable.min(STAGING_BYTES / self.decoded_bytes(blocks)).max(1) as u32
        };
        let band = most([width, 1, 1], at.row_pitch);
        let run = if band < height { 1 } else { most([width, height, 1], at.slice_pitch) };
        (0..slices).step_by(run as usize).flat_map(move |slice| {
            (0..height).step_by(band as usize).map(move |row| Area {
                level,
                start: [x, y + row, z + slice],
                size: [width, band.min(height - row), run.min(slices - slice)],
            })
        })
    }

    /// The part of the companion to bind for a piece. All of it takes one set for each image.
    fn window(&self, piece: &Area) -> BufferRange {
        let (shape, bytes) = (&self.image.shape, self.decoder.block_bytes);
        let (buffer, size) = (self.companion, level_offset(shape, bytes, shape.levels));
        let first = if size <= WINDOW_BYTES { 0 } else { self.rows(piece).offset };
        let offset = first - first % WINDOW_ALIGNMENT;
        BufferRange { buffer, offset, size: WINDOW_BYTES.min(size - offset) }
    }

    fn decode(&self, areas: &[Area], staging: Staging, steps: &mut Vec<Step>) -> VkResult<()> {
        let pieces: Vec<_> = areas.iter().flat_map(|&area| self.pieces(area)).collect();
        let largest = pieces.iter().map(|piece| self.decoded_bytes(piece.size)).max();
        let staging = staging(largest.unwrap_or(0))?;
        let copies = Access::TRANSFER_READ | Access::TRANSFER_WRITE;
        let all = Access::SHADER_READ | Access::SHADER_WRITE | copies;
        for piece in &pieces {
            steps.extend([
                // For the new blocks, here and in later copies, and for the last use of `staging`.
                Step::Barrier([
                    (Stages::TRANSFER, Access::TRANSFER_WRITE),
                    (Stages::COMPUTE_SHADER | Stages::TRANSFER, all),
                ]),
                self.dispatch(piece, staging),
                Step::Barrier([
                    (Stages::COMPUTE_SHADER, Access::SHADER_WRITE),
                    (Stages::TRANSFER, Access::TRANSFER_READ),
                ]),
                self.store(piece, staging),
            ]);
        }
        Ok(())
    }

    fn dispatch(&self, piece: &Area, staging: BufferRange) -> Step {
        let (rows, window, [width, height, slices]) =
            (self.rows(piece), self.window(piece), piece.size);
        let [first, row_pitch, slice_pitch] =
            [rows.offset - window.offset, rows.row_pitch, rows.slice_pitch]
                .map(|bytes| (bytes / self.decoder.block_bytes) as u32);
        let count = width * height * slices;
        Step::Dispatch {
            kernel: self.decoder.kernel,
            buffers: [window, staging],
            constants: vec![
                first,
                row_pitch,
                slice_pitch,
                width,
                height,
                count,
                self.decoder.flags,
            ],
            groups: count.div_ceil(GROUP_BLOCKS),
        }
    }

    /// Copies a decoded piece into the image.
    fn store(&self, piece: &Area, staging: BufferRange) -> Step {
        let &Area { level, start: [column, row, slice], size: [width, height, slices] } = piece;
        let (z, layer, layers) =
            if self.image.shape.is_3d { (slice, 0, 1) } else { (0, slice, slices) };
        let [x, y, z] = [column * SIDE, row * SIDE, z].map(|it| it as i32);
        let image_offset = vk::Offset3D { x, y, z };
        let region = vk::BufferImageCopy {
            buffer_offset: staging.offset,
            buffer_row_length: width * SIDE,
            buffer_image_height: height * SIDE,
            image_subresource: vk::ImageSubresourceLayers {
                aspect_mask: vk::ImageAspectFlags::COLOR,
                mip_level: level,
                base_array_layer: layer,
                layer_count: layers,
            },
            image_offset,
            image_extent: texels(self.image, level, image_offset, piece),
        };
        Step::Copy(Transfer::BufferToImage(staging.buffer, *self.image, vec![region].into()))
    }
}

#[test]
fn pieces_of_huge_images_cover_their_area_and_fit_their_buffers() {
    use vkmend_runtime::ImageShape;

    let format = vk::Format::BC6H_UFLOAT_BLOCK;
    let decoder = &Decoder::new(format, &Default::default());
    for (side, layers, size) in [
        (32_768, 1, [8191, 8191, 1]),
        (32_768, 2, [1, 8191, 2]),
        (1024, 2048, [1, 1, 2048]),
        (1024, 2048, [255, 255, 3]),
    ] {
        let extent = vk::Extent3D { width: side, height: side, depth: 1 };
        let shape = ImageShape { format, is_3d: false, extent, levels: 2, layers };
        let image = &TransferImage { shape, ..Default::default() };
        let emulated = Emulated { image, companion: vk::Buffer::null(), decoder };
        let mut covered = 0;
        for piece in emulated.pieces(Area { level: 0, start: [1, 1, 0], size }) {
            let (rows, window, [width, height, slices]) =
                (emulated.rows(&piece), emulated.window(&piece), piece.size);
            let end = rows.offset_of(height - 1, slices - 1) + DeviceSize::from(width) * 16;
            assert!(window.offset <= rows.offset && end <= window.offset + window.size);
            assert!(window.size <= WINDOW_BYTES && window.offset % WINDOW_ALIGNMENT == 0);
            assert!(emulated.decoded_bytes(piece.size) <= STAGING_BYTES);
            covered += emulated.decoded_bytes(piece.size);
        }
        assert_eq!(covered, emulated.decoded_bytes(size));
    }
}
