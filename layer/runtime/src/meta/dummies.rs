//! What the driver gets in place of a null handle.
//!
//! The buffer and the sampled view read zero, so a shader that only loads from a buffer or samples a
//! plain 2D texture needs no check. Any other use of a null descriptor is skipped or left out, and so
//! one dummy of each kind serves for every view type and format.

use vkmend_vk::VkResult;

use crate::gpu::{Gpu, Owned};
use crate::objects::layouts::may_be_null;
use crate::objects::writes::{Value, Written};
use crate::vk::{self, DescriptorType as Type, Handle};

/// As much as a constant buffer of Direct3D's, or a uniform block of most drivers.
const RANGE_BYTES: u32 = 1 << 16;
pub const WHOLE_IMAGE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

/// Fields drop in order.
pub struct Dummies {
    /// Its swizzle makes a white border zero too.
    sampled: Owned<vk::ImageView>,
    storage: Owned<vk::ImageView>,
    texels: Owned<vk::BufferView>,
    pub image: Owned<vk::Image>,
    pub buffer: Owned<vk::Buffer>,
    _memory: [Owned<vk::DeviceMemory>; 2],
    /// The range of the buffer's descriptors.
    pub bytes: u32,
    /// A queue has filled the buffer and the image with zeros, and given the image its layout.
    pub are_cleared: bool,
    /// Present on a device that enables acceleration structures.
    pub structure: Option<EmptyStructure>,
}

/// An acceleration structure that every ray misses, as it does a null one. Fields drop in order.
pub struct EmptyStructure {
    pub structure: Owned<vk::AccelerationStructureKHR>,
    pub _buffer: Owned<vk::Buffer>,
    pub _memory: Owned<vk::DeviceMemory>,
}

/// What lets every one of these queue families use an object.
pub fn sharing(families: &[u32]) -> vk::SharingMode {
    if families.len() > 1 { vk::SharingMode::CONCURRENT } else { vk::SharingMode::EXCLUSIVE }
}

impl Dummies {
    /// `families` are those of the device's queues, each once.
    pub fn new(gpu: &Gpu, families: &[u32]) -> VkResult<Self> {
        use vk::{BufferUsageFlags as Usage, ImageUsageFlags as ImageUsage};
        let (calls, format) = (&gpu.calls, vk::Format::R8G8B8A8_UNORM);
        let sharing = sharing(families);
        let usage = Usage::UNIFORM_BUFFER
            | Usage::STORAGE_BUFFER
            | Usage::UNIFORM_TEXEL_BUFFER
            | Usage::STORAGE_TEXEL_BUFFER
            | Usage::VERTEX_BUFFER
            | Usage::INDEX_BUFFER
            | Usage::TRANSFER_DST;
        let buffer = vk::BufferCreateInfo::default()
            // The dynamic offset of a null descriptor must be 0, but no validation tells of another.
            .size((2 * RANGE_BYTES).into())
            .usage(usage)
            .sharing_mode(sharing)
            .queue_family_indices(families);
        let image = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(vk::Extent3D { width: 1, height: 1, depth: 1 })
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(ImageUsage::SAMPLED | ImageUsage::STORAGE | ImageUsage::TRANSFER_DST)
            .sharing_mode(sharing)
            .queue_family_indices(families);
        let view = vk::ImageViewCreateInfo::default()
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(format)
            .subresource_range(WHOLE_IMAGE);
        let zero = vk::ComponentSwizzle::ZERO;
        let zeros = vk::ComponentMapping { r: zero, g: zero, b: zero, a: zero };
        let texels = vk::BufferViewCreateInfo::default().format(format).range(4);
        // SAFETY: Vulkan requires these usages of `format`, and each memory is made for its object.
        unsafe {
            let buffer = gpu.make(calls.create_buffer, &buffer)?;
            let image = gpu.make(calls.create_image, &image)?;
            let memory = gpu.bind_new_memory(&buffer, &image)?;
            let view = view.image(image.handle);
            Ok(Self {
                sampled: gpu.make(calls.create_image_view, &view.components(zeros))?,
                storage: gpu.make(calls.create_image_view, &view)?,
                texels: gpu.make(calls.create_buffer_view, &texels.buffer(buffer.handle))?,
                image,
                buffer,
                _memory: memory,
                bytes: RANGE_BYTES.min(gpu.driver.limits.max_uniform_buffer_range),
                are_cleared: false,
                structure: None,
            })
        }
    }

    /// The value that the driver gets for a null one.
    #[inline(always)]
    pub fn value(&self, kind: Type, null: Value) -> Value {
        match null {
            Value::Image(it) => {
                let view = if kind == Type::STORAGE_IMAGE { &self.storage } else { &self.sampled };
                Value::Image(it.image_view(view.handle).image_layout(vk::ImageLayout::GENERAL))
            }
            Value::Buffer(it) => {
                Value::Buffer(it.buffer(self.buffer.handle).offset(0).range(self.bytes.into()))
            }
            Value::Texels(_) => Value::Texels(self.texels.handle),
            Value::Structure(it) => {
                Value::Structure(self.structure.as_ref().map_or(it, |it| it.structure.handle))
            }
        }
    }

    /// The descriptor that the driver gets.
    pub fn replace_null(&self, written: Written) -> Written {
        match may_be_null(written.kind) && is_null(written.value) {
            true => Written { value: self.value(written.kind, written.value), ..written },
            false => written,
        }
    }
}

#[inline(always)]
pub fn is_null(value: Value) -> bool {
    match value {
        Value::Image(it) => it.image_view.is_null(),
        Value::Buffer(it) => it.buffer.is_null(),
        Value::Texels(it) => it.is_null(),
        Value::Structure(it) => it.is_null(),
    }
}
