//! Where blocks lie in a buffer. A block buffer holds an image's levels in order, tightly packed.

use vkmend_runtime::vk::{self, DeviceSize};
use vkmend_runtime::{BLOCK_SIDE as SIDE, ImageShape};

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

    pub fn blocks(&self) -> DeviceSize {
        self.size.map(DeviceSize::from).into_iter().product()
    }

    /// Its layers, and the offset of its first texel.
    pub fn place(&self, shape: &ImageShape) -> (vk::ImageSubresourceLayers, vk::Offset3D) {
        let [column, row, slice] = self.start;
        let (z, base_array_layer, layer_count) =
            if shape.is_3d { (slice, 0, 1) } else { (0, slice, self.size[2]) };
        let [x, y, z] = [column * SIDE, row * SIDE, z].map(|it| it as i32);
        let (aspect_mask, mip_level) = (vk::ImageAspectFlags::COLOR, self.level);
        let layers =
            vk::ImageSubresourceLayers { aspect_mask, mip_level, base_array_layer, layer_count };
        (layers, vk::Offset3D { x, y, z })
    }

    /// Its texels, from `offset` on in a `level` of an image that it is copied with. A block can
    /// reach past its level's edge.
    pub fn texels(&self, shape: &ImageShape, level: u32, offset: vk::Offset3D) -> vk::Extent3D {
        let [mut width, mut height, slices] = self.size;
        if block_side(shape.format) == SIDE {
            let [level_width, level_height, _] = shape.level_texels(level);
            width = (width * SIDE).min(level_width - offset.x as u32);
            height = (height * SIDE).min(level_height - offset.y as u32);
        }
        vk::Extent3D { width, height, depth: if shape.is_3d { slices } else { 1 } }
    }
}

/// Of a format that BC can be copied with: a compressed one has blocks as large as BC's.
pub fn block_side(format: vk::Format) -> u32 {
    vkmend_runtime::FormatFacts::of(format).block_extent[1].into()
}

impl Rows {
    pub fn in_block_buffer(shape: &ImageShape, block_bytes: DeviceSize, area: &Area) -> Self {
        let [width, height, _] = shape.level_blocks(area.level).map(DeviceSize::from);
        let [column, row, slice] = area.start.map(DeviceSize::from);
        let before = (slice * height + row) * width + column;
        Self {
            offset: (shape.blocks_before(area.level) + before) * block_bytes,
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
