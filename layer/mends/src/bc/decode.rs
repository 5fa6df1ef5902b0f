//! Decoding new blocks, in rounds: as many pieces as fit go into staging memory, and from there into
//! each decoded image. The pieces of a round share its barriers.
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
const PIECE_BYTES: DeviceSize = 2 << 20;
/// The most that one round decodes, unless a single piece is more.
const ROUND_BYTES: DeviceSize = 4 << 20;
/// Pieces lie at multiples of this in staging memory. Every size of a block or a texel divides it.
const PIECE_ALIGNMENT: DeviceSize = 256;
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

/// One dispatch and the copy of its output.
struct Decoding<'a> {
    image: &'a TransferImage,
    piece: Area,
    /// The decoded image.
    target: vk::Image,
    decoder: Decoder,
    /// Without one, the blocks are copied to staging memory first.
    bound: Option<BlockBuffer>,
    /// Where in the round's staging memory its blocks and its texels are.
    offsets: [DeviceSize; 2],
}

impl Decoding<'_> {
    /// Where the next one's blocks and texels can begin.
    fn ends(&self) -> [DeviceSize; 2] {
        let blocks =
            if self.bound.is_some() { 0 } else { self.piece.blocks() * self.decoder.block_bytes };
        let sizes = [blocks, decoded_bytes(&self.decoder, self.piece.blocks())];
        [0, 1].map(|at| (self.offsets[at] + sizes[at]).next_multiple_of(PIECE_ALIGNMENT))
    }
}

impl Bc {
    /// The steps that decode areas of images, whose blocks transfers have just written.
    pub(super) fn decode_areas(
        &self,
        written: &[(&TransferImage, Vec<Area>)],
        staging: &mut Staging,
    ) -> VkResult<Vec<Step>> {
        let all = self.decodings(written, staging);
        let most = |at: usize| all.iter().map(|it| it.ends()[at]).max().filter(|&it| it > 0);
        let blocks = most(0).map(|it| staging.blocks(it)).transpose()?.unwrap_or_default();
        let texels = most(1).map(|it| staging.texels(it)).transpose()?.unwrap_or_default();
        let readable = transitions(written);
        let mut steps = Vec::from_iter(
            readable.iter().map(|&(image, range, it)| Step::Transition(image, range, it)),
        );
        for round in all.chunk_by(|_, next| next.offsets[1] > 0) {
            add_round(round, blocks, texels, &mut steps);
        }
        steps.extend(
            readable
                .iter()
                .map(|&(image, range, [old, new])| Step::Transition(image, range, [new, old])),
        );
        Ok(steps)
    }

    /// A round begins with each one whose texels are at the start of staging memory.
    fn decodings<'a>(
        &self,
        written: &[(&'a TransferImage, Vec<Area>)],
        staging: &mut Staging,
    ) -> Vec<Decoding<'a>> {
        let mut all = Vec::<Decoding>::new();
        for &(image, ref areas) in written {
            let bound = BlockBuffer::of(image).filter(|_| staging.may_bind_block_buffer());
            for (target, decoding) in image.substitute.iter().flat_map(|it| &it.decoded) {
                let decoder = self.decoder(decoding);
                for piece in areas.iter().flat_map(|&area| pieces(&image.shape, &decoder, area)) {
                    let offsets = all.last().map_or([0; 2], Decoding::ends);
                    let mut new =
                        Decoding { image, piece, target: *target, decoder, bound, offsets };
                    if new.ends()[1] > ROUND_BYTES {
                        new.offsets = [0; 2];
                    }
                    all.push(new);
                }
            }
        }
        all
    }
}

fn add_round(round: &[Decoding], blocks: BufferRange, texels: BufferRange, steps: &mut Vec<Step>) {
    steps.extend(round.iter().any(|it| it.bound.is_none()).then_some(AFTER_TRANSFERS));
    let source = |it: &Decoding| match it.bound {
        Some(buffer) => (window(&buffer, &it.piece), buffer.rows(&it.piece)),
        None => stage(it, blocks, steps),
    };
    let sources: Vec<_> = round.iter().map(source).collect();
    steps.push(AFTER_TRANSFERS);
    steps.extend(round.iter().zip(sources).map(|(it, source)| dispatch(it, source, texels)));
    steps.push(AFTER_DISPATCH);
    steps.extend(round.iter().map(|it| {
        let target = TransferImage { handle: it.target, substitute: None, ..*it.image };
        let store = vec![region(&it.image.shape, &it.piece, texels.offset + it.offsets[1])];
        Step::Copy(Transfer::BufferToImage(texels.buffer, target, store.into()))
    }));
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
        bindable.min(PIECE_BYTES / bytes).max(1) as u32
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

/// The layers of block images that must change to that layout, each once, with both layouts.
fn transitions(
    written: &[(&TransferImage, Vec<Area>)],
) -> Vec<(vk::Image, vk::ImageSubresourceRange, [vk::ImageLayout; 2])> {
    let of_area = |image: &TransferImage, area: &Area| {
        let ((layers, offset), layouts) =
            (area.place(&image.shape), [image.layout, readable(image.layout)]);
        let part = image.substitute.as_ref()?.in_block_image(layers, offset);
        let (part, ..) = part.filter(|_| layouts[0] != layouts[1])?;
        // The barrier of a 3D image may count its slices as layers.
        let count = if image.shape.is_3d { vk::REMAINING_ARRAY_LAYERS } else { layers.layer_count };
        let range =
            vk::ImageSubresourceRange::default().aspect_mask(layers.aspect_mask).level_count(1);
        Some((part, range.base_array_layer(layers.base_array_layer).layer_count(count), layouts))
    };
    let all =
        written.iter().flat_map(|(image, areas)| areas.iter().filter_map(|it| of_area(image, it)));
    let mut all: Vec<_> = all.collect();
    all.sort_unstable_by_key(|(part, range, _)| (*part, range.base_array_layer));
    all.dedup_by(|(part, later, _), (kept_part, kept, _)| {
        let gap = later.base_array_layer.wrapping_sub(kept.base_array_layer);
        let joins = part == kept_part && gap <= kept.layer_count;
        if joins {
            kept.layer_count = kept.layer_count.max(later.layer_count.saturating_add(gap));
        }
        joins
    });
    all
}

/// Copies a piece's blocks into staging memory.
fn stage(decoding: &Decoding, blocks: BufferRange, steps: &mut Vec<Step>) -> Source {
    let Decoding { image, piece, decoder, offsets, .. } = decoding;
    let regions = [region(&image.shape, piece, blocks.offset + offsets[0])];
    let source = TransferImage { layout: readable(image.layout), ..(*image).clone() };
    steps.extend(copies_of_blocks(&Transfer::ImageToBuffer(
        source,
        blocks.buffer,
        regions[..].into(),
    )));
    (blocks, Rows::in_buffer(&regions[0], decoder.block_bytes))
}

fn dispatch(decoding: &Decoding, (bound, rows): Source, texels: BufferRange) -> Step {
    let Decoding { piece, decoder, offsets, .. } = decoding;
    let ([width, height, _], count) = (piece.size, piece.blocks() as u32);
    let [first, row_pitch, slice_pitch] =
        [rows.offset - bound.offset, rows.row_pitch, rows.slice_pitch]
            .map(|bytes| (bytes / decoder.block_bytes) as u32);
    let target = (offsets[1] / decoded_bytes(decoder, 1)) as u32;
    Step::Dispatch {
        kernel: decoder.kernel,
        buffers: [bound, texels],
        constants: vec![first, row_pitch, slice_pitch, width, height, count, decoder.flags, target],
        groups: count.div_ceil(GROUP_BLOCKS),
    }
}

/// The region between a piece and staging memory that holds it in whole blocks, tightly packed.
fn region(shape: &ImageShape, piece: &Area, buffer_offset: DeviceSize) -> vk::BufferImageCopy {
    let (image_subresource, image_offset) = piece.place(shape);
    vk::BufferImageCopy {
        buffer_offset,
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
            assert!(decoded_bytes(decoder, piece.blocks()) <= PIECE_BYTES);
            covered += piece.blocks();
        }
        assert_eq!(covered, area.blocks());
    }
}
