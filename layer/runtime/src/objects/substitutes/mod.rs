//! Images in a compressed format that the driver lacks. The driver gets several *parts* for each:
//!
//! - A *decoded image* in a substitute format, whose handle is the application's. Views that decode
//!   the blocks in another way get a second one.
//! - The blocks themselves, in a *block buffer*. Where views or the host must reach them, they are
//!   in *block images* instead: one for each level, since no image's levels match those of a chain
//!   of blocks.
//!
//! All [`parts`] lie in the application's own [`memory`], so they are counted, aliased and freed
//! with the image. [`views`] picks the part for each view, and [`host_copies`] serves the host.

pub mod host_copies;
pub mod memory;
mod parts;
pub mod views;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::images::ImageDescription;
use crate::gpu::Inexact;
use crate::vk::{self, DeviceSize, ImageLayout as Layout};

/// The texels along each side of a block.
pub const BLOCK_SIDE: u32 = 4;

/// Which images get substitutes, and how their blocks are decoded.
pub trait SubstituteRules: Send + Sync {
    /// What the driver usually gets for a format that it is not to see.
    fn substitute_format(&self, format: vk::Format) -> Option<vk::Format>;

    /// What an image in such a format becomes, or why there can be no such image. Equal requests
    /// must get equal answers.
    fn substitution(&self, image: &ImageRequest) -> Result<Substitution, &'static str>;

    /// The swizzle that the driver gets for a view in such a format.
    fn swizzle(&self, view: vk::Format, components: vk::ComponentMapping) -> vk::ComponentMapping;

    /// Appends to `texels` the tightly packed rows that one row of blocks decodes to.
    fn decode_on_host(&self, decoding: &Decoding, blocks: &[u8], texels: &mut Vec<u8>);

    /// The names under which the log adds up the bytes of blocks, and those of all parts.
    fn totals(&self) -> [&'static str; 2];

    /// The warning for stores through a block-texel view that recording cannot see.
    fn unseen_stores(&self) -> &'static Inexact;
}

/// An image as the application made it.
#[derive(Clone, Copy, Debug, Default)]
pub struct ImageShape {
    pub format: vk::Format,
    pub is_3d: bool,
    pub extent: vk::Extent3D,
    pub levels: u32,
    pub layers: u32,
}

impl ImageShape {
    pub(super) fn of(info: &vk::ImageCreateInfo) -> Self {
        Self {
            format: info.format,
            is_3d: info.image_type == vk::ImageType::TYPE_3D,
            extent: info.extent,
            levels: info.mip_levels,
            layers: info.array_layers,
        }
    }

    /// The width and height of a level in texels, and its slices: its layers, or its depth.
    pub fn level_texels(&self, level: u32) -> [u32; 3] {
        let vk::Extent3D { width, height, depth } = self.extent;
        let [width, height, depth] = [width, height, depth].map(|size| (size >> level).max(1));
        [width, height, depth * self.layers]
    }

    pub fn level_blocks(&self, level: u32) -> [u32; 3] {
        let [width, height, slices] = self.level_texels(level);
        [width.div_ceil(BLOCK_SIDE), height.div_ceil(BLOCK_SIDE), slices]
    }

    /// The blocks of all levels before `level`.
    pub fn blocks_before(&self, level: u32) -> DeviceSize {
        let blocks = |level| -> DeviceSize {
            self.level_blocks(level).map(DeviceSize::from).into_iter().product()
        };
        (0..level).map(blocks).sum()
    }

    pub fn levels_in(&self, range: &vk::ImageSubresourceRange) -> Range<u32> {
        let first = range.base_mip_level;
        first..first.saturating_add(range.level_count).min(self.levels)
    }

    /// The layers from `first` on, whose `count` may be `VK_REMAINING_ARRAY_LAYERS`.
    pub fn layers_in(&self, first: u32, count: u32) -> Range<u32> {
        match self.is_3d {
            true => 0..1,
            false => first..first.saturating_add(count).min(self.layers),
        }
    }
}

/// All that a create info says about what an image may become.
pub struct ImageRequest<'a> {
    pub description: ImageDescription,
    pub shape: ImageShape,
    /// Empty if it has no list, so that a mutable image can have views in any compatible format.
    pub view_formats: &'a [vk::Format],
}

/// What the rules make of one image.
#[derive(Clone, Debug)]
pub struct Substitution {
    /// One for each decoded image. The first is in the image's own format.
    pub decodings: Vec<Decoding>,
    pub block_bytes: DeviceSize,
}

/// One way to decode an image's blocks.
#[derive(Clone, Debug)]
pub struct Decoding {
    /// The formats of the views that it serves, each with its substitute. The decoded image is in
    /// the first substitute. A later format with that same substitute shows the first one's texels,
    /// which are wrong for it, and so a view in it is warned of.
    pub views: Vec<(vk::Format, vk::Format)>,
}

/// Any image, on a device where some have substitutes: a copy can involve both kinds.
pub struct KnownImage {
    pub shape: ImageShape,
    pub substitute: Option<Arc<Substitute>>,
}

/// The parts that the driver has for one image.
pub struct Substitute {
    pub shape: ImageShape,
    /// The first is the application's handle.
    pub decoded: Vec<(vk::Image, Decoding)>,
    pub blocks: Blocks,
    pub block_bytes: DeviceSize,
    usage: vk::ImageUsageFlags,
    /// Whether a shader could have stored blocks in it.
    pub(crate) has_storage_view: AtomicBool,
    placement: memory::Placement<parts::Part>,
}

pub enum Blocks {
    /// It holds the levels in order, each tightly packed.
    Buffer(vk::Buffer),
    /// By level, in a format whose texels are as large as a block.
    Images(Vec<vk::Image>),
}

/// Those subresources of one part that hold some of the application's.
#[derive(Clone, Copy)]
pub(crate) struct PartRange {
    pub image: vk::Image,
    pub range: vk::ImageSubresourceRange,
    pub is_decoded: bool,
}

impl PartRange {
    /// Its layout while the application's image is in `layout`. A decoded image is no attachment.
    pub fn layout(&self, layout: Layout) -> Layout {
        let for_attachments = [
            Layout::COLOR_ATTACHMENT_OPTIMAL,
            Layout::ATTACHMENT_OPTIMAL,
            Layout::ATTACHMENT_FEEDBACK_LOOP_OPTIMAL_EXT,
            Layout::RENDERING_LOCAL_READ_KHR,
        ];
        if self.is_decoded && for_attachments.contains(&layout) { Layout::GENERAL } else { layout }
    }
}

impl Substitute {
    pub fn block_images(&self) -> &[vk::Image] {
        match &self.blocks {
            Blocks::Buffer(_) => &[],
            Blocks::Images(images) => images,
        }
    }

    /// Whether it has any image but the application's handle, whose layouts must follow that one's.
    pub(crate) fn has_several_images(&self) -> bool {
        self.decoded.len() + self.block_images().len() > 1
    }

    pub(crate) fn part_ranges(
        &self,
        range: vk::ImageSubresourceRange,
    ) -> impl Iterator<Item = PartRange> {
        let decoded = move |&(image, _): &_| PartRange { image, range, is_decoded: true };
        let of_level = move |level| {
            let image = *self.block_images().get(level as usize)?;
            let range = range.base_mip_level(0).level_count(1);
            Some(PartRange { image, range, is_decoded: false })
        };
        self.decoded.iter().map(decoded).chain(self.shape.levels_in(&range).filter_map(of_level))
    }

    /// Where one end of a copy lies in the block images. `None` if the blocks are in a buffer.
    pub fn in_block_image(
        &self,
        layers: vk::ImageSubresourceLayers,
        vk::Offset3D { x, y, z }: vk::Offset3D,
    ) -> Option<(vk::Image, vk::ImageSubresourceLayers, vk::Offset3D)> {
        let (image, side) =
            (self.block_images().get(layers.mip_level as usize)?, BLOCK_SIDE as i32);
        Some((*image, layers.mip_level(0), vk::Offset3D { x: x / side, y: y / side, z }))
    }
}

/// The blocks that cover an extent in texels.
pub fn extent_in_blocks(vk::Extent3D { width, height, depth }: vk::Extent3D) -> vk::Extent3D {
    vk::Extent3D { width: width.div_ceil(BLOCK_SIDE), height: height.div_ceil(BLOCK_SIDE), depth }
}
