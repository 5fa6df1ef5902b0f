//! Buffers, images and samplers. Between commands every image rests in the general layout.

use std::ptr::NonNull;

use ash::vk;
use bytemuck::Pod;

use crate::Gpu;

/// A buffer in host-visible, coherent memory.
#[derive(Clone, Copy, Debug)]
pub struct Buffer {
    pub handle: vk::Buffer,
    pub memory: vk::DeviceMemory,
    pub size: u64,
}

/// An image with its memory bound.
#[derive(Clone, Copy, Debug)]
pub struct Image {
    pub handle: vk::Image,
    /// Every level, layer and aspect, as an array if there are several layers. Null if the usage
    /// allows no view.
    pub view: vk::ImageView,
    pub info: vk::ImageCreateInfo<'static>,
}

impl Image {
    pub fn range(&self) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange::default()
            .aspect_mask(aspects(self.info.format))
            .level_count(self.info.mip_levels)
            .layer_count(self.info.array_layers)
    }

    /// What [`Image::view`] was made from: a start for other views.
    pub fn view_info(&self) -> vk::ImageViewCreateInfo<'static> {
        let view_type = match (self.info.image_type, self.info.array_layers) {
            (vk::ImageType::TYPE_1D, 1) => vk::ImageViewType::TYPE_1D,
            (vk::ImageType::TYPE_1D, _) => vk::ImageViewType::TYPE_1D_ARRAY,
            (vk::ImageType::TYPE_2D, 1) => vk::ImageViewType::TYPE_2D,
            (vk::ImageType::TYPE_2D, _) => vk::ImageViewType::TYPE_2D_ARRAY,
            _ => vk::ImageViewType::TYPE_3D,
        };
        vk::ImageViewCreateInfo::default()
            .image(self.handle)
            .view_type(view_type)
            .format(self.info.format)
            .subresource_range(self.range())
    }

    /// All layers of one level as a tightly packed copy, and the number of its texels.
    fn region(&self, aspect: vk::ImageAspectFlags, level: u32) -> (vk::BufferImageCopy, usize) {
        let vk::Extent3D { width, height, depth } = self.info.extent;
        let [width, height, depth] = [width, height, depth].map(|size| (size >> level).max(1));
        let layers = vk::ImageSubresourceLayers::default()
            .aspect_mask(aspect)
            .mip_level(level)
            .layer_count(self.info.array_layers);
        let region = vk::BufferImageCopy::default()
            .image_subresource(layers)
            .image_extent(vk::Extent3D { width, height, depth });
        (region, (width * height * depth * self.info.array_layers) as usize)
    }
}

/// The aspects that `format` has.
pub fn aspects(format: vk::Format) -> vk::ImageAspectFlags {
    use vk::{Format as F, ImageAspectFlags as A};
    match format {
        F::D16_UNORM | F::X8_D24_UNORM_PACK32 | F::D32_SFLOAT => A::DEPTH,
        F::S8_UINT => A::STENCIL,
        F::D16_UNORM_S8_UINT | F::D24_UNORM_S8_UINT | F::D32_SFLOAT_S8_UINT => {
            A::DEPTH | A::STENCIL
        }
        _ => A::COLOR,
    }
}

const TRANSFER: vk::ImageUsageFlags = vk::ImageUsageFlags::from_raw(
    vk::ImageUsageFlags::TRANSFER_SRC.as_raw() | vk::ImageUsageFlags::TRANSFER_DST.as_raw(),
);

/// A 2D image to sample and copy. Change the rest with ash's setters.
pub fn texture_2d(format: vk::Format, width: u32, height: u32) -> vk::ImageCreateInfo<'static> {
    vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(format)
        .extent(vk::Extent3D { width, height, depth: 1 })
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(TRANSFER | vk::ImageUsageFlags::SAMPLED)
}

/// A 1D image to sample and copy.
pub fn texture_1d(format: vk::Format, width: u32) -> vk::ImageCreateInfo<'static> {
    texture_2d(format, width, 1).image_type(vk::ImageType::TYPE_1D)
}

/// A 2D image to draw into and copy, and no more: it cannot be an input attachment.
pub fn target(format: vk::Format, width: u32, height: u32) -> vk::ImageCreateInfo<'static> {
    let usage = match aspects(format) {
        vk::ImageAspectFlags::COLOR => vk::ImageUsageFlags::COLOR_ATTACHMENT,
        _ => vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT,
    };
    texture_2d(format, width, height).usage(TRANSFER | usage)
}

impl Gpu {
    /// A buffer that holds `data`, for every use in core Vulkan but texel views.
    pub fn buffer<T: Pod>(&self, data: &[T]) -> Buffer {
        use vk::BufferUsageFlags as U;
        let copies = U::TRANSFER_SRC | U::TRANSFER_DST;
        let draws = U::VERTEX_BUFFER | U::INDEX_BUFFER | U::INDIRECT_BUFFER;
        self.buffer_for(copies | draws | U::UNIFORM_BUFFER | U::STORAGE_BUFFER, data)
    }

    pub fn buffer_for<T: Pod>(&self, usage: vk::BufferUsageFlags, data: &[T]) -> Buffer {
        let size = size_of_val(data) as u64;
        let info = vk::BufferCreateInfo::default().size(size).usage(usage);
        let addressed = usage.contains(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS);
        // SAFETY: the buffer is new, and the memory is made for it.
        let buffer = unsafe {
            let handle = self.device.create_buffer(&info, None).unwrap();
            self.own(handle, ash::Device::destroy_buffer);
            let needs = self.device.get_buffer_memory_requirements(handle);
            let memory = self.allocate(needs, addressed);
            self.device.bind_buffer_memory(handle, memory, 0).unwrap();
            Buffer { handle, memory, size }
        };
        self.write_buffer(&buffer, data);
        buffer
    }

    pub fn write_buffer<T: Pod>(&self, buffer: &Buffer, data: &[T]) {
        let data = bytemuck::cast_slice(data);
        self.mapped(buffer, |bytes| bytes[..data.len()].copy_from_slice(data));
    }

    pub fn read_buffer<T: Pod>(&self, buffer: &Buffer) -> Vec<T> {
        self.mapped(buffer, |bytes| bytemuck::cast_slice(bytes).to_vec())
    }

    fn mapped<R>(&self, buffer: &Buffer, access: impl FnOnce(&mut [u8]) -> R) -> R {
        let flags = vk::MemoryMapFlags::empty();
        // SAFETY: the memory is host-visible and `size` long, and submissions are waited for.
        unsafe {
            let start = self.device.map_memory(buffer.memory, 0, buffer.size, flags).unwrap();
            let start = NonNull::new(start.cast()).unwrap();
            let result = access(NonNull::slice_from_raw_parts(start, buffer.size as _).as_mut());
            self.device.unmap_memory(buffer.memory);
            result
        }
    }

    /// Host-visible, coherent memory where the resource can have it, as every buffer can.
    pub fn allocate(&self, needs: vk::MemoryRequirements, addressed: bool) -> vk::DeviceMemory {
        let wanted = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        // SAFETY: the physical device is this instance's.
        let memory = unsafe { self.instance.get_physical_device_memory_properties(self.physical) };
        let index = (0..memory.memory_type_count)
            .filter(|index| needs.memory_type_bits & (1 << index) != 0)
            .min_by_key(|&index| {
                !memory.memory_types[index as usize].property_flags.contains(wanted)
            });
        let mut info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(index.expect("a memory type"));
        let mut flags =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        if addressed {
            info = info.push_next(&mut flags);
        }
        // SAFETY: the type index is one of the device's.
        let memory = unsafe { self.device.allocate_memory(&info, None) }.unwrap();
        self.own(memory, ash::Device::free_memory)
    }

    /// Whether the device can make such an image.
    pub fn supports(&self, info: &vk::ImageCreateInfo) -> bool {
        // SAFETY: the physical device is this instance's.
        let properties = unsafe {
            self.instance.get_physical_device_image_format_properties(
                self.physical,
                info.format,
                info.image_type,
                info.tiling,
                info.usage,
                info.flags,
            )
        };
        properties.is_ok_and(|properties| properties.sample_counts.contains(info.samples))
    }

    #[track_caller]
    pub fn image(&self, info: vk::ImageCreateInfo) -> Image {
        self.try_image(info).expect("vkCreateImage")
    }

    pub fn try_image(&self, info: vk::ImageCreateInfo) -> ash::prelude::VkResult<Image> {
        // SAFETY: the image is new, and the memory is made for it.
        let handle = unsafe {
            let handle = self.device.create_image(&info, None)?;
            self.own(handle, ash::Device::destroy_image);
            let memory = self.allocate(self.device.get_image_memory_requirements(handle), false);
            self.device.bind_image_memory(handle, memory, 0)?;
            handle
        };
        Ok(self.adopt(handle, &info))
    }

    /// Gives an image made elsewhere, such as a swapchain's, its view and the general layout.
    pub fn adopt(&self, handle: vk::Image, info: &vk::ImageCreateInfo) -> Image {
        let info = texture_2d(info.format, 1, 1)
            .flags(info.flags)
            .image_type(info.image_type)
            .extent(info.extent)
            .mip_levels(info.mip_levels)
            .array_layers(info.array_layers)
            .samples(info.samples)
            .tiling(info.tiling)
            .usage(info.usage);
        let mut image = Image { handle, view: vk::ImageView::null(), info };
        if !TRANSFER.contains(info.usage) {
            image.view = self.view(image.view_info());
        }
        self.run(|cmd| {
            cmd.transition(&image, vk::ImageLayout::UNDEFINED, vk::ImageLayout::GENERAL);
        });
        image
    }

    /// An image whose first level holds `texels`.
    #[track_caller]
    pub fn image_with<T: Pod>(&self, info: vk::ImageCreateInfo, texels: &[T]) -> Image {
        let image = self.image(info);
        self.write(&image, aspects(info.format), 0, texels);
        image
    }

    pub fn view(&self, info: vk::ImageViewCreateInfo) -> vk::ImageView {
        // SAFETY: the validation layer stops an invalid call.
        let view = unsafe { self.device.create_image_view(&info, None) }.unwrap();
        self.own(view, ash::Device::destroy_image_view)
    }

    /// The first `range` bytes of a buffer, as texels.
    pub fn texel_view(&self, buffer: &Buffer, format: vk::Format, range: u64) -> vk::BufferView {
        let info =
            vk::BufferViewCreateInfo::default().buffer(buffer.handle).format(format).range(range);
        // SAFETY: the validation layer stops an invalid call.
        let view = unsafe { self.device.create_buffer_view(&info, None) }.unwrap();
        self.own(view, ash::Device::destroy_buffer_view)
    }

    pub fn sampler(&self, info: vk::SamplerCreateInfo) -> vk::Sampler {
        // SAFETY: the validation layer stops an invalid call.
        let sampler = unsafe { self.device.create_sampler(&info, None) }.unwrap();
        self.own(sampler, ash::Device::destroy_sampler)
    }

    /// Fills all layers of one level, row after row.
    pub fn write<T: Pod>(
        &self,
        image: &Image,
        aspect: vk::ImageAspectFlags,
        level: u32,
        texels: &[T],
    ) {
        let staging = self.buffer(texels);
        let regions = [image.region(aspect, level).0];
        let (from, to, layout) = (staging.handle, image.handle, vk::ImageLayout::GENERAL);
        // SAFETY: the validation layer stops a copy that outruns the buffer.
        self.run(|cmd| unsafe {
            self.device.cmd_copy_buffer_to_image(cmd.handle, from, to, layout, &regions);
        });
    }

    /// All layers of the first level of an image with one aspect. `T` is one texel.
    pub fn read<T: Pod>(&self, image: &Image) -> Vec<T> {
        self.read_part(image, aspects(image.info.format), 0)
    }

    /// All layers of one level and aspect. `T` is one texel.
    pub fn read_part<T: Pod>(
        &self,
        image: &Image,
        aspect: vk::ImageAspectFlags,
        level: u32,
    ) -> Vec<T> {
        let (region, texels) = image.region(aspect, level);
        let staging = self.buffer(&vec![T::zeroed(); texels]);
        let (from, to, layout) = (image.handle, staging.handle, vk::ImageLayout::GENERAL);
        // SAFETY: the validation layer stops a copy that outruns the buffer.
        self.run(|cmd| unsafe {
            self.device.cmd_copy_image_to_buffer(cmd.handle, from, layout, to, &[region]);
        });
        self.read_buffer(&staging)
    }
}
