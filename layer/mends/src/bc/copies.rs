//! What a copy becomes. Blocks move to and from an image's block buffer or block images alone, and
//! those that a batch of copies has written are then decoded together.

use std::ops::Range;

use vkmend_runtime::vk::{self, AccessFlags as Access, DeviceSize, PipelineStageFlags as Stages};
use vkmend_runtime::{
    BLOCK_SIDE as SIDE, Blocks, Decoding, ImageShape, Kernel, Staging, Step, Transfer,
    TransferImage, TransferRules, VkResult, extent_in_blocks,
};

use super::Bc;
use super::blocks::{Area, Rows, block_side, copy_rows};

impl TransferRules for Bc {
    fn kernel(&self, decoding: &Decoding) -> &'static Kernel {
        self.decoder(decoding).kernel
    }

    fn steps(&self, transfer: &Transfer, previous: Option<&Transfer>) -> Vec<Step> {
        let is_first_write = target(transfer).is_some() && previous.and_then(target).is_none();
        // The application's barrier after an earlier alias of this memory may name only the image.
        let after_aliases = Step::Barrier([(Stages::TRANSFER, Access::TRANSFER_WRITE); 2]);
        is_first_write
            .then_some(after_aliases)
            .into_iter()
            .chain(copies_of_blocks(transfer))
            .collect()
    }

    fn finish(&self, batch: &[Transfer], staging: &mut Staging) -> VkResult<Vec<Step>> {
        let all = batch.iter().filter_map(|it| Some((target(it)?, areas_written(it))));
        match &Vec::from_iter(all)[..] {
            // A later copy may write what these have read.
            [] => Ok(vec![Step::Barrier([(Stages::TRANSFER, Access::NONE); 2])]),
            written => self.decode_areas(written, staging),
        }
    }

    fn decode(
        &self,
        image: &TransferImage,
        level: u32,
        layers: Range<u32>,
        staging: &mut Staging,
    ) -> VkResult<Vec<Step>> {
        let [width, height, depth] = image.shape.level_blocks(level);
        let slices = if image.shape.is_3d { depth } else { layers.len() as u32 };
        let area = Area { level, start: [0, 0, layers.start], size: [width, height, slices] };
        self.decode_areas(&[(image, vec![area])], staging)
    }
}

/// The image that a copy writes, if that has a substitute.
fn target<'a>(transfer: &'a Transfer) -> Option<&'a TransferImage> {
    match transfer {
        Transfer::Buffers(..) | Transfer::ImageToBuffer(..) => None,
        Transfer::BufferToImage(_, to, _) | Transfer::Images(_, to, _) => {
            to.substitute.as_ref().map(|_| to)
        }
    }
}

fn areas_written(transfer: &Transfer) -> Vec<Area> {
    match transfer {
        Transfer::Buffers(..) | Transfer::ImageToBuffer(..) => Vec::new(),
        Transfer::BufferToImage(_, to, regions) => {
            regions.iter().map(|it| area_of(&to.shape, it)).collect()
        }
        Transfer::Images(from, to, regions) => {
            regions.iter().map(|it| areas_of(from, to, it)[1]).collect()
        }
    }
}

fn area_of(shape: &ImageShape, it: &vk::BufferImageCopy) -> Area {
    Area::new(shape, it.image_subresource, it.image_offset, it.image_extent, SIDE)
}

/// What a region reads and what it writes. Its extent is in the source's texels.
fn areas_of(from: &TransferImage, to: &TransferImage, it: &vk::ImageCopy) -> [Area; 2] {
    let side = block_side(from.shape.format);
    [(from, it.src_subresource, it.src_offset), (to, it.dst_subresource, it.dst_offset)]
        .map(|(image, layers, offset)| Area::new(&image.shape, layers, offset, it.extent, side))
}

/// The same copy, with blocks in place of each image that has a substitute.
pub fn copies_of_blocks(transfer: &Transfer) -> impl Iterator<Item = Step> {
    with_block_images(transfer).into_iter().map(with_block_buffers).map(Step::Copy)
}

fn has_block_images(image: &TransferImage) -> bool {
    image.substitute.as_ref().is_some_and(|it| !it.block_images().is_empty())
}

/// Moves one end of a region into its level's block image, if there is one, and gives its image.
fn move_into_block_image(
    image: &TransferImage,
    layers: &mut vk::ImageSubresourceLayers,
    offset: &mut vk::Offset3D,
) -> TransferImage {
    let moved = image.substitute.as_ref().and_then(|it| it.in_block_image(*layers, *offset));
    let Some(moved) = moved else { return image.clone() };
    let handle;
    (handle, *layers, *offset) = moved;
    // A copy reads no extent of an image whose format is plain.
    let shape = ImageShape { format: vk::Format::UNDEFINED, ..image.shape };
    TransferImage { handle, layout: image.layout, shape, substitute: None }
}

/// Each level is an image of its own there, so each region becomes a copy of its own.
fn with_block_images(transfer: &Transfer) -> Vec<Transfer<'static>> {
    let with_buffer = |image: &TransferImage, regions: &[vk::BufferImageCopy]| {
        if !has_block_images(image) {
            return vec![(image.clone(), regions.to_vec())];
        }
        let in_blocks = |mut it: vk::BufferImageCopy| {
            let part =
                move_into_block_image(image, &mut it.image_subresource, &mut it.image_offset);
            let it = it
                .buffer_row_length(it.buffer_row_length.div_ceil(SIDE))
                .buffer_image_height(it.buffer_image_height.div_ceil(SIDE))
                .image_extent(extent_in_blocks(it.image_extent));
            (part, vec![it])
        };
        regions.iter().copied().map(in_blocks).collect()
    };
    match transfer {
        Transfer::Buffers(from, to, regions) => {
            vec![Transfer::Buffers(*from, *to, regions.clone())]
        }
        Transfer::BufferToImage(from, to, regions) => (with_buffer(to, regions).into_iter())
            .map(|(to, regions)| Transfer::BufferToImage(*from, to, regions.into()))
            .collect(),
        Transfer::ImageToBuffer(from, to, regions) => (with_buffer(from, regions).into_iter())
            .map(|(from, regions)| Transfer::ImageToBuffer(from, *to, regions.into()))
            .collect(),
        Transfer::Images(from, to, regions) if has_block_images(from) || has_block_images(to) => {
            let in_blocks = |mut it: vk::ImageCopy| {
                if has_block_images(from) {
                    it.extent = extent_in_blocks(it.extent);
                }
                let from = move_into_block_image(from, &mut it.src_subresource, &mut it.src_offset);
                let to = move_into_block_image(to, &mut it.dst_subresource, &mut it.dst_offset);
                Transfer::Images(from, to, vec![it].into())
            };
            regions.iter().copied().map(in_blocks).collect()
        }
        Transfer::Images(from, to, regions) => {
            vec![Transfer::Images(from.clone(), to.clone(), regions.to_vec().into())]
        }
    }
}

fn with_block_buffers(transfer: Transfer<'static>) -> Transfer<'static> {
    let replaced = match &transfer {
        Transfer::Buffers(..) => None,
        Transfer::BufferToImage(from, to, regions) => BlockBuffer::of(to).map(|to| {
            let regions = to.with_buffer(regions, |ours, theirs| [theirs, ours]);
            Transfer::Buffers(*from, to.handle, regions)
        }),
        Transfer::ImageToBuffer(from, to, regions) => BlockBuffer::of(from).map(|from| {
            let regions = from.with_buffer(regions, |ours, theirs| [ours, theirs]);
            Transfer::Buffers(from.handle, *to, regions)
        }),
        Transfer::Images(from, to, regions) => between_images(from, to, regions),
    };
    replaced.unwrap_or(transfer)
}

fn between_images(
    source: &TransferImage,
    target: &TransferImage,
    regions: &[vk::ImageCopy],
) -> Option<Transfer<'static>> {
    let regions = regions.iter().map(|it| (it, areas_of(source, target, it)));
    Some(match (BlockBuffer::of(source), BlockBuffer::of(target)) {
        (Some(from), Some(to)) => {
            let mut copies = Vec::new();
            for (_, [read, written]) in regions {
                let rows = [from.rows(&read), to.rows(&written)];
                copy_rows(&mut copies, rows, &read, from.block_bytes);
            }
            Transfer::Buffers(from.handle, to.handle, copies)
        }
        (Some(from), None) => {
            let regions = regions.map(|(it, [read, _])| {
                from.with_image(&read, &target.shape, it.dst_subresource, it.dst_offset)
            });
            Transfer::BufferToImage(from.handle, target.clone(), regions.collect())
        }
        (None, to) => {
            let to = to?;
            let regions = regions.map(|(it, [_, written])| {
                to.with_image(&written, &source.shape, it.src_subresource, it.src_offset)
            });
            Transfer::ImageToBuffer(source.clone(), to.handle, regions.collect())
        }
    })
}

/// The buffer that holds an image's blocks.
#[derive(Clone, Copy)]
pub struct BlockBuffer {
    pub handle: vk::Buffer,
    pub shape: ImageShape,
    pub block_bytes: DeviceSize,
}

impl BlockBuffer {
    pub fn of(image: &TransferImage) -> Option<Self> {
        let substitute = image.substitute.as_ref()?;
        let Blocks::Buffer(handle) = substitute.blocks else { return None };
        Some(Self { handle, shape: image.shape, block_bytes: substitute.block_bytes })
    }

    pub fn rows(&self, area: &Area) -> Rows {
        Rows::in_block_buffer(&self.shape, self.block_bytes, area)
    }

    /// `direction` is given this buffer's rows and the other's, and puts the source first.
    fn with_buffer(
        &self,
        regions: &[vk::BufferImageCopy],
        direction: fn(Rows, Rows) -> [Rows; 2],
    ) -> Vec<vk::BufferCopy> {
        let mut copies = Vec::new();
        for region in regions {
            let area = area_of(&self.shape, region);
            let rows = direction(self.rows(&area), Rows::in_buffer(region, self.block_bytes));
            copy_rows(&mut copies, rows, &area, self.block_bytes);
        }
        copies
    }

    /// A region between an area of this buffer and an image that the driver has as it is.
    fn with_image(
        &self,
        area: &Area,
        other: &ImageShape,
        image_subresource: vk::ImageSubresourceLayers,
        image_offset: vk::Offset3D,
    ) -> vk::BufferImageCopy {
        let ([width, height, _], side) =
            (self.shape.level_blocks(area.level), block_side(other.format));
        vk::BufferImageCopy {
            buffer_offset: self.rows(area).offset,
            buffer_row_length: width * side,
            buffer_image_height: height * side,
            image_subresource,
            image_offset,
            image_extent: area.texels(other, image_subresource.mip_level, image_offset),
        }
    }
}
