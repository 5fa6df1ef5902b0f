//! Decoding new blocks, a piece at a time: into staging memory, and from there into each decoded
//! image.
//!
//! So a decoded image is written by a transfer, in the layout that the application gave, and needs
//! neither a storage format nor a usage that would cost it its hardware compression.

use vkmend_runtime::vk::{self, AccessFlags as Access, DeviceSize, PipelineStageFlags as Stages};
use vkmend_runtime::{
    BLOCK_SIDE as SIDE, BufferRange, ImageShape, Staging, Step, Transfer, TransferImage, VkResult,
};

use super::Bc;
use super::blocks::{Area, Rows};
use super::copies::{BlockBuffer, copies_of_blocks};
use super::formats::Decoder;

/// The most that one dispatch decodes, unless a single row of blocks is more.
const STAGING_BYTES: DeviceSize = 2 << 20;
/// Every driver can bind this much of a storage buffer, at a multiple of the alignment.
const WINDOW_BYTES: DeviceSize = 1 << 27;
const WINDOW_ALIGNMENT: DeviceSize = 256;
/// That of `shaders/piece.glsl`.
const GROUP_BLOCKS: u32 = 64;

/// It waits for new blocks, here and for later copies, and for the last use of staging memory.
const AFTER_TRANSFERS: Step = Step::Barrier([
    (Stages::TRANSFER, Access::TRANSFER_WRITE),
    (
        Stages::from_raw(Stages::COMPUTE_SHADER.as_raw() | Stages::TRANSFER.as_raw()),
        Access::from_raw(Access::MEMORY_READ.as_raw() | Access::MEMORY_WRITE.as_raw()),
    ),
]);
const AFTER_DISPATCH: Step = Step::Barrier([
    (Stages::COMPUTE_SHADER, Access::SHADER_WRITE),
    (Stages::TRANSFER, Access::TRANSFER_READ),
]);

/// What a kernel binds to read a piece, and where the piece's blocks are in that buffer.
type Source = (BufferRange, Rows);

impl Bc {
    /// Adds the steps that decode `areas` of an image, whose blocks a transfer has just written.
    pub(super) fn decode_areas(
        &self,
        image: &TransferImage,
        areas: &[Area],
        staging: &mut Staging,
        steps: &mut Vec<Step>,
    ) -> VkResult<()> {
        let Some(substitute) = &image.substitute else { return Ok(()) };
        let targets = substitute.decoded.iter().map(|(handle, it)| (*handle, self.decoder(it)));
        let targets: Vec<_> = targets.collect();
        let widest = targets.iter().map(|it| &it.1).max_by_key(|it| decoded_bytes(it, 1));
        let widest = widest.expect("an image has a decoding");
        let pieces = |&area: &Area| pieces(&image.shape, widest, area);
        let most = areas.iter().flat_map(pieces).map(|it| it.blocks()).max().unwrap_or(0);
        let texels = staging.texels(decoded_bytes(widest, most))?;
        let bound = BlockBuffer::of(image).filter(|_| staging.may_bind_block_buffer());
        for area in areas {
            let [make_readable, put_back] = transitions(image, area);
            steps.extend(make_readable);
            for piece in pieces(area) {
                let source = match bound {
                    Some(buffer) => (window(&buffer, &piece), buffer.rows(&piece)),
                    None => {
                        let blocks = staging.blocks(most * widest.block_bytes)?;
                        stage(image, &piece, blocks, widest.block_bytes, steps)
                    }
                };
                for &(handle, ref decoder) in &targets {
                    let target = TransferImage { handle, substitute: None, ..*image };
                    let store = vec![region(&image.shape, &piece, texels)];
                    steps.extend([
                        AFTER_TRANSFERS,
                        dispatch(decoder, &piece, source, texels),
                        AFTER_DISPATCH,
                        Step::Copy(Transfer::BufferToImage(texels.buffer, target, store.into())),
                    ]);
                }
            }
            steps.extend(put_back);
        }
        Ok(())
    }
}

fn decoded_bytes(decoder: &Decoder, blocks: DeviceSize) -> DeviceSize {
    blocks * DeviceSize::from(SIDE * SIDE) * decoder.texel_bits() / 8
}

/// Cuts an area into bands of rows, or runs of whole slices, that one dispatch can take.
fn pieces(shape: &ImageShape, decoder: &Decoder, area: Area) -> impl Iterator<Item = Area> + use<> {
    let Area { level, start: [x, y, z], size: [width, height, slices] } = area;
    let at = Rows::in_block_buffer(shape, decoder.block_bytes, &area);
    let most = |rows: u32, pitch: DeviceSize| {
        let bindable = (WINDOW_BYTES - WINDOW_ALIGNMENT) / pitch;
        let bytes = decoded_bytes(decoder, DeviceSize::from(width) * DeviceSize::from(rows));
        bindable.min(STAGING_BYTES / bytes).max(1) as u32
    };
    let band = most(1, at.row_pitch);
    let run = if band < height { 1 } else { most(height, at.slice_pitch) };
    (0..slices).step_by(run as usize).flat_map(move |slice| {
        (0..height).step_by(band as usize).map(move |row| Area {
            level,
            start: [x, y + row, z + slice],
            size: [width, band.min(height - row), run.min(slices - slice)],
        })
    })
}

/// The part of a block buffer to bind for a piece. All of it takes one set for each image.
fn window(buffer: &BlockBuffer, piece: &Area) -> BufferRange {
    let size = buffer.shape.blocks_before(buffer.shape.levels) * buffer.block_bytes;
    let first = if size <= WINDOW_BYTES { 0 } else { buffer.rows(piece).offset };
    let offset = first - first % WINDOW_ALIGNMENT;
    BufferRange { buffer: buffer.handle, offset, size: WINDOW_BYTES.min(size - offset) }
}

/// The layout in which a block image is read, while the application's image is in `layout`.
fn readable(layout: vk::ImageLayout) -> vk::ImageLayout {
    match layout {
        vk::ImageLayout::TRANSFER_DST_OPTIMAL => vk::ImageLayout::TRANSFER_SRC_OPTIMAL,
        general => general,
    }
}

/// The steps that bring an area's block image into that layout and back, if it takes any.
fn transitions(image: &TransferImage, area: &Area) -> [Option<Step>; 2] {
    let ((layers, offset), layouts) =
        (area.place(&image.shape), [image.layout, readable(image.layout)]);
    let part = image.substitute.as_ref().and_then(|it| it.in_block_image(layers, offset));
    let Some((part, ..)) = part.filter(|_| layouts[0] != layouts[1]) else { return [None, None] };
    let range = vk::ImageSubresourceRange::default().aspect_mask(layers.aspect_mask).level_count(1);
    // The barrier of a 3D image may count its slices as layers.
    let count = if image.shape.is_3d { vk::REMAINING_ARRAY_LAYERS } else { layers.layer_count };
    let range = range.base_array_layer(layers.base_array_layer).layer_count(count);
    [layouts, [layouts[1], layouts[0]]].map(|it| Some(Step::Transition(part, range, it)))
}

/// Copies a piece's blocks into staging memory.
fn stage(
    image: &TransferImage,
    piece: &Area,
    blocks: BufferRange,
    block_bytes: DeviceSize,
    steps: &mut Vec<Step>,
) -> Source {
    let regions = [region(&image.shape, piece, blocks)];
    let source = TransferImage { layout: readable(image.layout), ..image.clone() };
    steps.push(AFTER_TRANSFERS);
    steps.extend(copies_of_blocks(&Transfer::ImageToBuffer(
        source,
        blocks.buffer,
        regions[..].into(),
    )));
    (blocks, Rows::in_buffer(&regions[0], block_bytes))
}

fn dispatch(decoder: &Decoder, piece: &Area, (bound, rows): Source, texels: BufferRange) -> Step {
    let ([width, height, _], count) = (piece.size, piece.blocks() as u32);
    let [first, row_pitch, slice_pitch] =
        [rows.offset - bound.offset, rows.row_pitch, rows.slice_pitch]
            .map(|bytes| (bytes / decoder.block_bytes) as u32);
    Step::Dispatch {
        kernel: decoder.kernel,
        buffers: [bound, texels],
        constants: vec![first, row_pitch, slice_pitch, width, height, count, decoder.flags],
        groups: count.div_ceil(GROUP_BLOCKS),
    }
}

/// The region between a piece and staging memory that holds it in whole blocks, tightly packed.
fn region(shape: &ImageShape, piece: &Area, staging: BufferRange) -> vk::BufferImageCopy {
    let (image_subresource, image_offset) = piece.place(shape);
    vk::BufferImageCopy {
        buffer_offset: staging.offset,
        buffer_row_length: piece.size[0] * SIDE,
        buffer_image_height: piece.size[1] * SIDE,
        image_subresource,
        image_offset,
        image_extent: piece.texels(shape, piece.level, image_offset),
    }
}

#[test]
fn pieces_of_huge_images_cover_their_area_and_fit_their_buffers() {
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
        let buffer = BlockBuffer { handle: vk::Buffer::null(), shape, block_bytes: 16 };
        let (area, mut covered) = (Area { level: 0, start: [1, 1, 0], size }, 0);
        for piece in pieces(&shape, decoder, area) {
            let (rows, window, [width, height, slices]) =
                (buffer.rows(&piece), window(&buffer, &piece), piece.size);
            let end = rows.offset_of(height - 1, slices - 1) + DeviceSize::from(width) * 16;
            assert!(window.offset <= rows.offset && end <= window.offset + window.size);
            assert!(window.size <= WINDOW_BYTES && window.offset % WINDOW_ALIGNMENT == 0);
            assert!(decoded_bytes(decoder, piece.blocks()) <= STAGING_BYTES);
            covered += piece.blocks();
        }
        assert_eq!(covered, area.blocks());
    }
}
