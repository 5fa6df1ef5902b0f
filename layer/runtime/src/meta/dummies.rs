//! What the driver gets in place of a null handle.
//!
//! Shaders skip each use of a null image or texel buffer, so one of each serves for every view type
//! and format, and the image needs no layout.

use vkmend_vk::VkResult;

use crate::gpu::{Gpu, Owned};
use crate::objects::layouts::has_size;
use crate::objects::writes::{Value, Written};
use crate::vk::{self, Handle, MemoryRequirements};

const BUFFER_BYTES: vk::DeviceSize = 256;

/// Fields drop in order.
pub struct Dummies {
    view: Owned<vk::ImageView>,
    texels: Owned<vk::BufferView>,
    _image: Owned<vk::Image>,
    pub buffer: Owned<vk::Buffer>,
    _memory: [Owned<vk::DeviceMemory>; 2],
}

impl Dummies {
    pub fn new(gpu: &Gpu) -> VkResult<Self> {
        use vk::{BufferUsageFlags as Usage, ImageUsageFlags as ImageUsage};
        let (calls, device, format) = (&gpu.calls, gpu.device, vk::Format::R8G8B8A8_UNORM);
        let usage = Usage::UNIFORM_BUFFER
            | Usage::STORAGE_BUFFER
            | Usage::UNIFORM_TEXEL_BUFFER
            | Usage::STORAGE_TEXEL_BUFFER
            | Usage::VERTEX_BUFFER
            | Usage::INDEX_BUFFER;
        let buffer = vk::BufferCreateInfo::default().size(BUFFER_BYTES).usage(usage);
        let image = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(vk::Extent3D { width: 1, height: 1, depth: 1 })
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(ImageUsage::SAMPLED | ImageUsage::STORAGE);
        let all = vk::ImageSubresourceRange::default().level_count(1).layer_count(1);
        let view = vk::ImageViewCreateInfo::default()
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(format)
            .subresource_range(all.aspect_mask(vk::ImageAspectFlags::COLOR));
        let texels = vk::BufferViewCreateInfo::default().format(format).range(vk::WHOLE_SIZE);
        let mut needs = [MemoryRequirements::default(); 2];
        // SAFETY: Vulkan requires these usages of `format`, and each memory is made for its object.
        unsafe {
            let buffer = gpu.make(calls.create_buffer, &buffer)?;
            let image = gpu.make(calls.create_image, &image)?;
            (calls.get_buffer_memory_requirements)(device, buffer.handle, &mut needs[0]);
            (calls.get_image_memory_requirements)(device, image.handle, &mut needs[1]);
            let memory = [gpu.make_memory(needs[0])?, gpu.make_memory(needs[1])?];
            (calls.bind_buffer_memory)(device, buffer.handle, memory[0].handle, 0).result()?;
            (calls.bind_image_memory)(device, image.handle, memory[1].handle, 0).result()?;
            Ok(Self {
                view: gpu.make(calls.create_image_view, &view.image(image.handle))?,
                texels: gpu.make(calls.create_buffer_view, &texels.buffer(buffer.handle))?,
                _image: image,
                buffer,
                _memory: memory,
            })
        }
    }

    /// The descriptor that the driver gets.
    pub fn replace_null(&self, written: Written) -> Written {
        let value = match written.value {
            _ if !has_size(written.kind) || !is_null(written.value) => written.value,
            Value::Image(it) => {
                Value::Image(it.image_view(self.view.handle).image_layout(vk::ImageLayout::GENERAL))
            }
            Value::Buffer(it) => {
                Value::Buffer(it.buffer(self.buffer.handle).offset(0).range(BUFFER_BYTES))
            }
            _ => Value::Texels(self.texels.handle),
        };
        Written { value, ..written }
    }
}

pub fn is_null(value: Value) -> bool {
    match value {
        Value::Image(it) => it.image_view.is_null(),
        Value::Buffer(it) => it.buffer.is_null(),
        Value::Texels(it) => it.is_null(),
        Value::Structure(_) => false,
    }
}
