//! Images and views: mends edit them, and those that can be attachments are remembered.

use std::sync::Arc;

use once_cell::sync::OnceCell;
use rustc_hash::FxHashMap;
use vkmend_vk::{Allocator, Arena, Lock, VkResult, chain};

use super::Objects;
use super::spares::Spare;
use super::substitutes::host_copies::answer_memcpy_size;
use super::substitutes::{ImageShape, Substitution};
use crate::gpu::{Gpu, Owned};
use crate::vk::{self, ImageAspectFlags as Aspects, ImageUsageFlags as Usage};

/// What both a create info and a format query say of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageDescription {
    pub kind: vk::ImageType,
    pub format: vk::Format,
    pub tiling: vk::ImageTiling,
    pub usage: Usage,
    pub flags: vk::ImageCreateFlags,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ViewDescription {
    pub kind: vk::ImageViewType,
    pub format: vk::Format,
}

/// An image that can be an attachment, as the driver has it.
#[derive(Clone, Copy)]
pub struct Image {
    pub samples: vk::SampleCountFlags,
    pub extent: vk::Extent2D,
    pub layers: u32,
    pub is_3d: bool,
    pub usage: Usage,
    pub flags: vk::ImageCreateFlags,
}

type Reader = Owned<vk::ImageView>;

/// A view of such an image.
pub struct View {
    pub handle: vk::ImageView,
    pub image_handle: vk::Image,
    pub image: Image,
    pub format: vk::Format,
    kind: vk::ImageViewType,
    pub range: vk::ImageSubresourceRange,
    /// For descriptors, which take one aspect: colour or depth, and stencil.
    readers: [OnceCell<Reader>; 2],
    layer_readers: Lock<FxHashMap<(Aspects, u32), Arc<Reader>>>,
    spare: OnceCell<Spare>,
}

impl View {
    pub fn extent(&self) -> vk::Extent2D {
        let at_level = |size: u32| size.checked_shr(self.range.base_mip_level).unwrap_or(0).max(1);
        let vk::Extent2D { width, height } = self.image.extent;
        vk::Extent2D { width: at_level(width), height: at_level(height) }
    }

    pub fn layers(&self) -> u32 {
        self.range.layer_count.min(self.image.layers.saturating_sub(self.range.base_array_layer))
    }

    /// Whether an input attachment descriptor may name this view. That rules out the slices of 3D
    /// images (VUID-VkDescriptorImageInfo-imageView-07795).
    pub fn is_readable(&self) -> bool {
        self.image.usage.contains(Usage::INPUT_ATTACHMENT) && !self.image.is_3d
    }

    /// What a pass resolves into in place of this view, where it resolves only one aspect.
    pub fn spare(&self, gpu: &Gpu) -> VkResult<Option<&Spare>> {
        let make = || self.spare.get_or_try_init(|| Spare::new(gpu, self));
        self.can_have_spare().then(make).transpose()
    }

    /// The view through which a descriptor reads one aspect.
    pub fn reader(&self, gpu: &Gpu, aspect: Aspects) -> VkResult<vk::ImageView> {
        use vk::ImageViewType as Kind;

        let cube = matches!(self.kind, Kind::CUBE | Kind::CUBE_ARRAY);
        let kind = if cube { Kind::TYPE_2D_ARRAY } else { self.kind };
        if (self.range.aspect_mask, self.kind) == (aspect, kind) {
            return Ok(self.handle);
        }
        let make = || self.part(gpu, kind, self.range.aspect_mask(aspect));
        Ok(self.readers[usize::from(aspect == Aspects::STENCIL)].get_or_try_init(make)?.handle)
    }

    /// As [`Self::reader`], for one layer, so that the others may be in any layout.
    pub fn layer_reader(&self, gpu: &Gpu, aspect: Aspects, layer: u32) -> VkResult<vk::ImageView> {
        let range = self.range.base_array_layer(self.range.base_array_layer + layer).layer_count(1);
        let make = |_: &_| self.part(gpu, vk::ImageViewType::TYPE_2D, range.aspect_mask(aspect));
        Ok(self.layer_readers.get_or_make((aspect, layer), make)?.handle)
    }

    fn part(
        &self,
        gpu: &Gpu,
        kind: vk::ImageViewType,
        range: vk::ImageSubresourceRange,
    ) -> VkResult<Reader> {
        let info = vk::ImageViewCreateInfo::default()
            .image(self.image_handle)
            .view_type(kind)
            .format(self.format)
            .subresource_range(range);
        // SAFETY: `info` is that of the application's own view, with fewer aspects or layers.
        unsafe { gpu.make(gpu.calls.create_image_view, &info) }
    }
}

/// Whether the chain of an image's create info gives it an Android hardware buffer as its memory.
unsafe fn is_for_hardware_buffer(head: *const std::ffi::c_void) -> bool {
    use vk::StructureType as Tag;
    let of_swapchains = [Tag::NATIVE_BUFFER_ANDROID, Tag::SWAPCHAIN_IMAGE_CREATE_INFO_ANDROID];
    let kind = vk::ExternalMemoryHandleTypeFlags::ANDROID_HARDWARE_BUFFER_ANDROID;
    // SAFETY: `head` leads through valid structures.
    unsafe {
        chain::nodes(head).any(|node| of_swapchains.contains(&(*node).s_type))
            || chain::find::<vk::ExternalMemoryImageCreateInfo>(head)
                .is_some_and(|it| it.handle_types.contains(kind))
    }
}

impl Objects {
    /// # Safety
    ///
    /// That of `vkCreateImage`. `substitution` must be the one for `given`.
    pub(crate) unsafe fn create_image(
        &self,
        given: &vk::ImageCreateInfo,
        substitution: Option<Substitution>,
        allocator: Allocator,
        out: *mut vk::Image,
    ) -> VkResult<()> {
        let (arena, Gpu { calls, device, .. }) = (Arena::default(), &*self.gpu);
        // SAFETY: `given` is a valid create info, and the driver has written `out` once it succeeds.
        let (info, handle) = unsafe {
            let info = self.driver_image_info(&arena, given, substitution.as_ref())?;
            (calls.create_image)(*device, info, allocator, out).result()?;
            self.add_known_image(*out, given, substitution).inspect_err(|_| {
                (calls.destroy_image)(*device, out.replace(vk::Image::null()), allocator)
            })?;
            (info, *out)
        };
        self.as_attachment(info).map(|it| self.images.insert(handle, it));
        Ok(())
    }

    /// What to remember of an image that the driver has made from `info`, if anything.
    pub(super) fn as_attachment(&self, info: &vk::ImageCreateInfo) -> Option<Image> {
        let vk::ImageCreateInfo { usage, samples, extent, array_layers: layers, .. } = *info;
        let extent = vk::Extent2D { width: extent.width, height: extent.height };
        let is_3d = info.image_type == vk::ImageType::TYPE_3D;
        let attachment = Usage::COLOR_ATTACHMENT
            | Usage::DEPTH_STENCIL_ATTACHMENT
            | Usage::FRAGMENT_DENSITY_MAP_EXT
            | Usage::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR;
        (usage.intersects(attachment) && self.defers_passes()).then_some(Image {
            samples,
            extent,
            layers,
            is_3d,
            usage,
            flags: info.flags,
        })
    }
}

/// A create info as the image rules leave it.
pub(super) unsafe fn edited<'a>(
    objects: &Objects,
    arena: &'a Arena,
    info: *const vk::ImageCreateInfo<'a>,
) -> VkResult<&'a vk::ImageCreateInfo<'a>> {
    // SAFETY: `info` is the application's create info, with a valid chain.
    unsafe {
        let vk::ImageCreateInfo { image_type: kind, format, tiling, usage, flags, .. } = *info;
        // VUID-VkMemoryAllocateInfo-pNext-02390: an input attachment takes a hardware buffer that can
        // be sampled, which only the image's own usage can vouch for.
        let is_fixed = !usage.contains(Usage::SAMPLED) && is_for_hardware_buffer((*info).p_next);
        let with_added = |usage| {
            let usage = if is_fixed { usage } else { objects.image_usage(usage) };
            objects.target_usage(usage, format, (*info).samples)
        };
        let mut image = ImageDescription { kind, format, tiling, usage: with_added(usage), flags };
        objects.rules.images.iter().for_each(|rules| rules.image(&mut image));
        let ImageDescription { kind: image_type, format, tiling, usage, flags } = image;
        let info =
            arena.keep(vk::ImageCreateInfo { image_type, format, tiling, usage, flags, ..*info });
        if let Some(stencil) =
            chain::edit::<vk::ImageStencilUsageCreateInfo>(arena, &mut info.p_next)?
        {
            stencil.stencil_usage = with_added(stencil.stencil_usage);
        }
        Ok(info)
    }
}

/// A query cannot fail. If its chain cannot be copied, creating the image will, and say why.
unsafe fn for_query<'a>(
    objects: &Objects,
    arena: &'a Arena,
    info: *const vk::ImageCreateInfo<'a>,
) -> (&'a vk::ImageCreateInfo<'a>, Option<Substitution>) {
    // SAFETY: a query's `pCreateInfo` is a valid create info.
    unsafe {
        let substitution = objects.substitution(&*info).ok().flatten();
        let edited = objects.driver_image_info(arena, &*info, substitution.as_ref());
        (edited.unwrap_or(&*info), substitution)
    }
}

hooks!(
    /// A device with substitutes has another hook, which also compiles their decoders.
    unsafe fn create_image(
        objects: &Objects,
        _device: vk::Device,
        info: *const vk::ImageCreateInfo,
        allocator: Allocator,
        out: *mut vk::Image,
    ) -> VkResult<()> {
        // SAFETY: the arguments are the application's, and the device has no substitutes.
        unsafe { objects.create_image(&*info.cast(), None, allocator, out) }
    }

    unsafe fn destroy_image(
        objects: &Objects,
        device: vk::Device,
        image: vk::Image,
        allocator: Allocator,
    ) {
        objects.images.remove(image);
        objects.forget_known_image(image);
        // SAFETY: `image` and `allocator` go down as they came.
        unsafe { (objects.gpu.calls.destroy_image)(device, image, allocator) };
    }

    unsafe fn get_device_image_memory_requirements(
        objects: &Objects,
        device: vk::Device,
        info: *const vk::DeviceImageMemoryRequirements,
        out: *mut vk::MemoryRequirements2,
    ) {
        let arena = Arena::default();
        // SAFETY: `info` and its create info are valid, and `out` goes down as it came.
        unsafe {
            let (image, substitution) = for_query(objects, &arena, (*info).p_create_info.cast());
            (objects.gpu.calls.get_device_image_memory_requirements)(
                device,
                &(*info).create_info(image),
                out,
            );
            substitution.inspect(|it| objects.add_needs_of_parts(&*(*info).p_create_info, it, out));
        }
    }

    unsafe fn get_device_image_sparse_memory_requirements(
        objects: &Objects,
        device: vk::Device,
        info: *const vk::DeviceImageMemoryRequirements,
        count: *mut u32,
        out: *mut vk::SparseImageMemoryRequirements2,
    ) {
        let arena = Arena::default();
        // SAFETY: `info` and its create info are valid; `count` and `out` go down as they came.
        unsafe {
            let info =
                (*info).create_info(for_query(objects, &arena, (*info).p_create_info.cast()).0);
            (objects.gpu.calls.get_device_image_sparse_memory_requirements)(
                device, &info, count, out,
            );
        }
    }

    unsafe fn get_device_image_subresource_layout(
        objects: &Objects,
        device: vk::Device,
        info: *const vk::DeviceImageSubresourceInfoKHR,
        out: *mut vk::SubresourceLayout2KHR,
    ) {
        let arena = Arena::default();
        // SAFETY: `info` and its create info are valid, and `out` goes down as it came.
        unsafe {
            let (image, substitution) = for_query(objects, &arena, (*info).p_create_info.cast());
            (objects.gpu.calls.get_device_image_subresource_layout)(
                device,
                &(*info).create_info(image),
                out,
            );
            if let Some(Substitution { block_bytes, .. }) = substitution {
                let shape = ImageShape::of(&*(*info).p_create_info);
                let level = (*(*info).p_subresource).image_subresource.mip_level;
                answer_memcpy_size((&shape, block_bytes), level, out);
            }
        }
    }

    unsafe fn create_image_view(
        objects: &Objects,
        device: vk::Device,
        info: *const vk::ImageViewCreateInfo,
        allocator: Allocator,
        out: *mut vk::ImageView,
    ) -> VkResult<()> {
        // SAFETY: `info` is a valid create info.
        let (arena, mut info) = (Arena::default(), unsafe { *info });
        // SAFETY: `info` has a valid chain.
        let block_view = unsafe { objects.use_part(&arena, &mut info) }?;
        let mut view = ViewDescription { kind: info.view_type, format: info.format };
        objects.rules.images.iter().for_each(|rules| rules.view(&mut view));
        let (ViewDescription { kind, format }, image) = (view, objects.images.get(info.image));
        // SAFETY: `info` has a valid chain, and the driver has written `out` once it succeeds.
        let handle = unsafe {
            if let Some(image) = &image
                && let Some(own) =
                    chain::edit::<vk::ImageViewUsageCreateInfo>(&arena, &mut info.p_next)?
            {
                let usage = objects.image_usage(own.usage);
                own.usage = objects.target_usage(usage, format, image.samples) & image.usage;
            }
            let info = info.view_type(kind).format(format);
            (objects.gpu.calls.create_image_view)(device, &info, allocator, out).result()?;
            *out
        };
        block_view.into_iter().for_each(|it| objects.block_views.insert(handle, it));
        if let Some(&image) = image.as_deref() {
            let (image_handle, range) = (info.image, info.subresource_range);
            let (readers, layer_readers, spare) = Default::default();
            let view = View {
                handle,
                image_handle,
                image,
                format,
                kind,
                range,
                readers,
                layer_readers,
                spare,
            };
            objects.views.insert(handle, view);
        }
        Ok(())
    }

    unsafe fn destroy_image_view(
        objects: &Objects,
        device: vk::Device,
        view: vk::ImageView,
        allocator: Allocator,
    ) {
        objects.block_views.remove(view);
        let known = objects.views.remove(view);
        // An imageless framebuffer or a piece may also have had it as only an input attachment.
        if known.is_some() || objects.serves_imageless() || objects.rules.resolves.is_some() {
            objects.own_framebuffers.forget(view);
        }
        if let Some(spare) = known.as_ref().and_then(|it| it.spare.get()) {
            objects.own_framebuffers.forget(spare.view.handle);
        }
        drop(known);
        // SAFETY: `view` and `allocator` go down as they came.
        unsafe { (objects.gpu.calls.destroy_image_view)(device, view, allocator) };
    }
);
