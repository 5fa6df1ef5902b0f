//! The create infos of an image's parts, and making them.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use vkmend_vk::{Arena, VkResult, chain, raw};

use super::memory::Placement;
use super::{Blocks, Decoding, ImageRequest, ImageShape, KnownImage, Substitute, Substitution};
use crate::gpu::Owned;
use crate::objects::Objects;
use crate::objects::images::{ImageDescription, edited};
use crate::vk::{self, DeviceSize, ImageCreateFlags as Flags, ImageUsageFlags as Usage};

/// A part that the layer owns: any but the first decoded image.
pub(super) enum Part {
    Image(Owned<vk::Image>),
    Buffer(Owned<vk::Buffer>),
}

/// The create info that the driver gets for such a part.
pub(super) enum PartInfo<'a> {
    Image(&'a vk::ImageCreateInfo<'a>),
    Buffer(vk::BufferCreateInfo<'a>),
}

impl ImageDescription {
    /// Whether views or the host can reach its blocks, which must then be in images.
    pub fn needs_block_images(&self) -> bool {
        self.flags.contains(Flags::BLOCK_TEXEL_VIEW_COMPATIBLE)
            || self.usage.contains(Usage::HOST_TRANSFER_EXT)
    }

    /// Its decoded image, which is only ever sampled and copied.
    pub fn decoded(self, format: vk::Format) -> Self {
        let for_block_views = Flags::BLOCK_TEXEL_VIEW_COMPATIBLE
            | Flags::EXTENDED_USAGE
            | Flags::MULTISAMPLED_RENDER_TO_SINGLE_SAMPLED_EXT;
        let kept = self.usage & (Usage::TRANSFER_SRC | Usage::HOST_TRANSFER_EXT);
        let usage = kept | Usage::SAMPLED | Usage::TRANSFER_DST;
        Self { format, usage, flags: self.flags & !for_block_views, ..self }
    }

    /// Each of its block images.
    pub fn blocks(self, block_bytes: DeviceSize) -> Self {
        let format = match block_bytes {
            8 => vk::Format::R32G32_UINT,
            _ => vk::Format::R32G32B32A32_UINT,
        };
        Self { format, usage: block_usage(self.usage), flags: block_flags(self.flags), ..self }
    }

    fn of(info: &vk::ImageCreateInfo) -> Self {
        let vk::ImageCreateInfo { image_type: kind, format, tiling, usage, flags, .. } = *info;
        Self { kind, format, tiling, usage, flags }
    }

    fn write<'a>(self, info: &vk::ImageCreateInfo<'a>) -> vk::ImageCreateInfo<'a> {
        let Self { kind: image_type, format, tiling, usage, flags } = self;
        vk::ImageCreateInfo { image_type, format, tiling, usage, flags, ..*info }
    }
}

pub(super) fn block_usage(usage: Usage) -> Usage {
    usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST
}

fn block_flags(flags: Flags) -> Flags {
    flags & !Flags::BLOCK_TEXEL_VIEW_COMPATIBLE
}

unsafe fn view_formats<'a>(info: &vk::ImageCreateInfo) -> &'a [vk::Format] {
    // SAFETY: `info` has a valid chain, whose `list` has as many formats as it counts.
    unsafe {
        let list = chain::find::<vk::ImageFormatListCreateInfo>(info.p_next);
        list.map_or(&[], |list| raw::slice(list.p_view_formats, list.view_format_count))
    }
}

/// Gives a part's `info` a list of view formats, in a chain that has none.
fn push_list<'a>(arena: &'a Arena, info: &mut vk::ImageCreateInfo<'a>, formats: &[vk::Format]) {
    let list = vk::ImageFormatListCreateInfo::default().view_formats(arena.keep_all(formats));
    chain::push(arena, &mut info.p_next, list);
}

/// The application's `info` as that of a decoded image. Only the first keeps the rest of the chain.
unsafe fn decoded_info<'a>(
    arena: &'a Arena,
    given: &vk::ImageCreateInfo<'a>,
    decoding: &Decoding,
    is_first: bool,
) -> VkResult<vk::ImageCreateInfo<'a>> {
    let mut formats: Vec<_> = decoding.views.iter().map(|&(_, substitute)| substitute).collect();
    formats.dedup();
    let mut info = ImageDescription::of(given).decoded(formats[0]).write(given);
    if formats.len() == 1 {
        info.flags &= !Flags::MUTABLE_FORMAT;
    }
    if !is_first {
        info.p_next = std::ptr::null();
    }
    // SAFETY: `given` has a valid chain, which `info` shares.
    unsafe {
        // A compressed format takes no further loss at a fixed rate, and its substitute would.
        chain::remove::<vk::ImageCompressionControlEXT>(arena, &mut info.p_next)?;
        chain::remove::<vk::ImageFormatListCreateInfo>(arena, &mut info.p_next)?;
        if !view_formats(given).is_empty() {
            push_list(arena, &mut info, &formats);
        }
    }
    Ok(info)
}

impl Objects {
    /// What the rules make of the application's `info`. `None` if the driver has its format.
    pub(crate) unsafe fn substitution(
        &self,
        info: &vk::ImageCreateInfo,
    ) -> VkResult<Option<Substitution>> {
        let rules = self.rules.substitutes.as_deref();
        let Some(rules) = rules.filter(|it| it.substitute_format(info.format).is_some()) else {
            return Ok(None);
        };
        // SAFETY: `info` has a valid chain.
        let (external, view_formats) = unsafe {
            (chain::find::<vk::ExternalMemoryImageCreateInfo>(info.p_next), view_formats(info))
        };
        let (description, shape) = (ImageDescription::of(info), ImageShape::of(info));
        let substitution = match external.is_some_and(|it| !it.handle_types.is_empty()) {
            true => Err("have external memory"),
            false => rules.substitution(&ImageRequest { description, shape, view_formats }),
        };
        let refuse =
            |why| self.gpu.refuse(format_args!("an image in {:?} cannot {why}", info.format));
        substitution.map(Some).map_err(refuse)
    }

    /// The create info that the driver gets for the application's own handle.
    pub(in crate::objects) unsafe fn driver_image_info<'a>(
        &self,
        arena: &'a Arena,
        given: &vk::ImageCreateInfo<'a>,
        substitution: Option<&Substitution>,
    ) -> VkResult<&'a vk::ImageCreateInfo<'a>> {
        // SAFETY: `given` is a valid create info, and so is what takes its place.
        unsafe {
            match substitution {
                Some(it) => {
                    edited(self, arena, &decoded_info(arena, given, &it.decodings[0], true)?)
                }
                None => edited(self, arena, given),
            }
        }
    }

    /// Those of `formats` that a block image's views can have.
    fn block_view_formats(&self, formats: &[vk::Format]) -> Vec<vk::Format> {
        formats.iter().copied().filter(|&it| self.substitute_format(it).is_none()).collect()
    }

    pub(in crate::objects) fn substitute_format(&self, format: vk::Format) -> Option<vk::Format> {
        self.rules.substitutes.as_ref()?.substitute_format(format)
    }

    /// What an imageless framebuffer must say of a block image, where the application says `given`.
    pub(crate) unsafe fn block_attachment_info<'a>(
        &self,
        arena: &'a Arena,
        given: &vk::FramebufferAttachmentImageInfo<'a>,
    ) -> vk::FramebufferAttachmentImageInfo<'a> {
        // SAFETY: `given` has as many formats as it counts.
        let formats = unsafe { raw::slice(given.p_view_formats, given.view_format_count) };
        let info = given.flags(block_flags(given.flags)).usage(block_usage(given.usage));
        info.view_formats(arena.keep_all(&self.block_view_formats(formats)))
    }

    fn block_buffer_info<'a>(
        &self,
        arena: &'a Arena,
        image: Flags,
        size: DeviceSize,
    ) -> vk::BufferCreateInfo<'a> {
        use vk::BufferUsageFlags as Usage;

        // Both kinds of flags give the sparse ones the same bits.
        let sparse = image & (Flags::SPARSE_BINDING | Flags::SPARSE_ALIASED);
        let info = vk::BufferCreateInfo::default()
            .flags(vk::BufferCreateFlags::from_raw(sparse.as_raw()))
            .size(size)
            .usage(Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::STORAGE_BUFFER);
        // The application's transfers of ownership do not name it, so all families share it.
        match arena.collect(0..self.gpu.physical.queue_families.len() as u32) {
            [] | [_] => info,
            all => info.sharing_mode(vk::SharingMode::CONCURRENT).queue_family_indices(all),
        }
    }

    /// Lays out all further parts behind the `first`: a decoded image for each further decoding,
    /// then the blocks. `make` gives a part and what it needs.
    pub(super) unsafe fn lay_out<P>(
        &self,
        given: &vk::ImageCreateInfo,
        Substitution { decodings, block_bytes }: &Substitution,
        first: vk::MemoryRequirements,
        mut make: impl FnMut(PartInfo) -> VkResult<(P, vk::MemoryRequirements)>,
    ) -> VkResult<Placement<P>> {
        let (arena, description, shape) =
            (Arena::default(), ImageDescription::of(given), ImageShape::of(given));
        let mut placement = Placement::new(first, given.flags.contains(Flags::SPARSE_BINDING));
        // SAFETY: `given` is a valid create info, and each part's is made from it.
        unsafe {
            for decoding in &decodings[1..] {
                let info = decoded_info(&arena, given, decoding, false)?;
                placement.add(make(PartInfo::Image(edited(self, &arena, &info)?))?, 1);
            }
            if !description.needs_block_images() {
                let bytes = shape.blocks_before(shape.levels) * block_bytes;
                let buffer =
                    make(PartInfo::Buffer(self.block_buffer_info(&arena, given.flags, bytes)))?;
                // Vulkan gives all these images the same memory types, and a buffer perhaps none.
                if buffer.1.memory_type_bits & placement.needs.memory_type_bits != 0 {
                    placement.add(buffer, self.gpu.driver.limits.buffer_image_granularity);
                    return Ok(placement);
                }
            }
            let mut info = description.blocks(*block_bytes).write(given).mip_levels(1);
            let formats = self.block_view_formats(view_formats(given));
            info.p_next = std::ptr::null();
            if !formats.is_empty() {
                push_list(&arena, &mut info, &formats);
            }
            for level in 0..shape.levels {
                let [width, height, slices] = shape.level_blocks(level);
                let info =
                    info.extent(vk::Extent3D { width, height, depth: slices / shape.layers });
                placement.add(make(PartInfo::Image(edited(self, &arena, &info)?))?, 1);
            }
        }
        Ok(placement)
    }

    /// Takes note of the application's new `image`, and makes its other parts if it has any.
    pub(in crate::objects) unsafe fn add_known_image(
        &self,
        image: vk::Image,
        given: &vk::ImageCreateInfo,
        substitution: Option<Substitution>,
    ) -> VkResult<()> {
        let Some(rules) = &self.rules.substitutes else { return Ok(()) };
        // SAFETY: `image` was just made for `given`.
        let substitute = substitution.map(|it| unsafe { self.make_parts(image, given, it) });
        let (shape, substitute) = (ImageShape::of(given), substitute.transpose()?.map(Arc::new));
        if let Some(it) = &substitute {
            let [of_blocks, of_parts] = rules.totals();
            self.gpu.count(of_blocks, shape.blocks_before(shape.levels) * it.block_bytes);
            self.gpu.count(of_parts, it.placement.needs.size);
            self.any_has_several_images.fetch_or(it.has_several_images(), Relaxed);
        }
        self.known_images.insert(image, KnownImage { shape, substitute });
        Ok(())
    }

    unsafe fn make_parts(
        &self,
        image: vk::Image,
        given: &vk::ImageCreateInfo,
        substitution: Substitution,
    ) -> VkResult<Substitute> {
        let (gpu, calls, mut attachments) = (&*self.gpu, &self.gpu.calls, Vec::new());
        // SAFETY: `image` and each part are new, and `lay_out` gives valid create infos.
        let placement = unsafe {
            let needs_of = |image| {
                let mut needs = Default::default();
                (calls.get_image_memory_requirements)(gpu.device, image, &mut needs);
                needs
            };
            self.lay_out(given, &substitution, needs_of(image), |info| match info {
                PartInfo::Image(info) => {
                    let part: Owned<vk::Image> = gpu.make(calls.create_image, info)?;
                    attachments.extend(self.as_attachment(info).map(|it| (part.handle, it)));
                    let needs = needs_of(part.handle);
                    Ok((Part::Image(part), needs))
                }
                PartInfo::Buffer(info) => {
                    let (part, mut needs) =
                        (gpu.make(calls.create_buffer, &info)?, Default::default());
                    (calls.get_buffer_memory_requirements)(gpu.device, part.handle, &mut needs);
                    Ok((Part::Buffer(part), needs))
                }
            })?
        };
        attachments.into_iter().for_each(|(handle, it)| _ = self.images.insert(handle, it));
        let (mut images, mut buffer) = (vec![image], None);
        for placed in &placement.parts {
            match &placed.part {
                Part::Image(it) => images.push(it.handle),
                Part::Buffer(it) => buffer = Some(it.handle),
            }
        }
        let block_images = images.split_off(substitution.decodings.len());
        Ok(Substitute {
            shape: ImageShape::of(given),
            decoded: images.into_iter().zip(substitution.decodings).collect(),
            blocks: buffer.map_or(Blocks::Images(block_images), Blocks::Buffer),
            block_bytes: substitution.block_bytes,
            usage: given.usage,
            has_storage_view: Default::default(),
            placement,
        })
    }

    pub(in crate::objects) fn forget_known_image(&self, image: vk::Image) {
        let known = self.known_images.remove(image);
        let parts = known.iter().flat_map(|it| &it.substitute).flat_map(|it| it.block_images());
        parts.for_each(|&part| _ = self.images.remove(part));
    }

    pub(crate) fn substitute(&self, image: vk::Image) -> Option<Arc<Substitute>> {
        self.known_images.get(image)?.substitute.clone()
    }
}
