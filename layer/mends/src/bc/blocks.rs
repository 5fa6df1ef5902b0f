//! Where blocks lie in a buffer. A companion holds an image's levels in order, each tightly packed.

use vkmend_runtime::ImageShape;
use vkmend_runtime::vk::{self, DeviceSize};

/// The texels along each side of a block.
pub const SIDE: u32 = 4;

/// A box of one level, in blocks. A slice is a layer, or a depth of a 3D image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Area {
    pub level: u32,
    /// Column, row and slice.
    pub start: [u32; 3],
    pub size: [u32; 3],
}

/// Where the blocks of an [`Area`] are, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    pub offset: DeviceSize,
    pub row_pitch: DeviceSize,
    pub slice_pitch: DeviceSize,
}

/// The width and height of a level in texels, and its slices.
pub fn level_texels(shape: &ImageShape, level: u32) -> [u32; 3] {
    let vk::Extent3D { width, height, depth } = shape.extent;
    let [width, height, depth] = [width, height, depth].map(|size| (size >> level).max(1));
    [width, height, depth * shape.layers]
}

pub fn level_blocks(shape: &ImageShape, level: u32) -> [u32; 3] {
    let [width, height, slices] = level_texels(shape, level);
    [width.div_ceil(SIDE), height.div_ceil(SIDE), slices]
}

pub fn level_offset(shape: &ImageShape, block_bytes: DeviceSize, level: u32) -> DeviceSize {
    let blocks = |level| level_blocks(shape, level).map(DeviceSize::from).into_iter().product();
    (0..level).map(|level| -> DeviceSize { blocks(level) }).sum::<DeviceSize>() * block_bytes
}

impl Area {
    /// One end of a copy, whose `extent` is in texels of a format with blocks of `side`.
    pub fn new(
        shape: &ImageShape,
        layers: vk::ImageSubresourceLayers,
        offset: vk::Offset3D,
        extent: vk::Extent3D,
        side: u32,
    ) -> Self {
        let (first, slices) = match layers.layer_count {
            _ if shape.is_3d => (offset.z as u32, extent.depth),
            vk::REMAINING_ARRAY_LAYERS => {
                (layers.base_array_layer, shape.layers - layers.base_array_layer)
            }
            count => (layers.base_array_layer, count),
        };
        Self {
            level: layers.mip_level,
            start: [offset.x as u32 / SIDE, offset.y as u32 / SIDE, first],
            size: [extent.width.div_ceil(side), extent.height.div_ceil(side), slices],
        }
    }
}

impl Rows {
    pub fn in_companion(shape: &ImageShape, block_bytes: DeviceSize, area: &Area) -> Self {
        let [width, height, _] = level_blocks(shape, area.level).map(DeviceSize::from);
        let [column, row, slice] = area.start.map(DeviceSize::from);
        let before = (slice * height + row) * width + column;
        Self {
            offset: level_offset(shape, block_bytes, area.level) + before * block_bytes,
            row_pitch: width * block_bytes,
            slice_pitch: height * width * block_bytes,
        }
    }

    /// In the application's buffer.
    pub fn in_buffer(region: &vk::BufferImageCopy, block_bytes: DeviceSize) -> Self {
        let blocks = |given: u32, tight| DeviceSize::from(given.max(tight).div_ceil(SIDE));
        let row_pitch = blocks(region.buffer_row_length, region.image_extent.width) * block_bytes;
        let rows = blocks(region.buffer_image_height, region.image_extent.height);
        Self { offset: region.buffer_offset, row_pitch, slice_pitch: rows * row_pitch }
    }

    pub fn offset_of(&self, row: u32, slice: u32) -> DeviceSize {
        let (row, slice) = (DeviceSize::from(row), DeviceSize::from(slice));
        self.offset + slice * self.slice_pitch + row * self.row_pitch
    }
}

/// Adds the copy of an area's blocks, in as few regions as its rows allow.
pub fn copy_rows(
    regions: &mut Vec<vk::BufferCopy>,
    [from, to]: [Rows; 2],
    &Area { size: [width, height, slices], .. }: &Area,
    block_bytes: DeviceSize,
) {
    let size = DeviceSize::from(width) * block_bytes;
    for (row, slice) in (0..slices).flat_map(|slice| (0..height).map(move |row| (row, slice))) {
        let (src_offset, dst_offset) = (from.offset_of(row, slice), to.offset_of(row, slice));
        let ends = |it: &vk::BufferCopy| (it.src_offset + it.size, it.dst_offset + it.size);
        match regions.last_mut() {
            Some(last) if ends(last) == (src_offset, dst_offset) => last.size += size,
            _ => regions.push(vk::BufferCopy { src_offset, dst_offset, size }),
        }
    }
}
