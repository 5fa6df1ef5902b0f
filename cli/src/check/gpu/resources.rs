//! Buffers and images.

use ash::vk;
use vkmend_policy::Feature;

use super::{Gpu, Problem, Result};

/// It has every usage that a scene needs, and stays mapped.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub handle: vk::Buffer,
    mapped: *mut u32,
    length: usize,
}

impl Buffer {
    /// The device must be idle.
    pub fn words(&self) -> Vec<u32> {
        // SAFETY: `mapped` points to `length` words of coherent memory, which is never unmapped.
        unsafe { std::slice::from_raw_parts(self.mapped, self.length) }.to_vec()
    }

    /// Whether it begins with these words.
    pub fn holds(&self, expected: impl IntoIterator<Item = u32>) -> Result {
        let mut pairs = self.words().into_iter().zip(expected).enumerate();
        pairs.find(|(_, (found, expected))| found != expected).map_or(
            Ok(()),
            |(at, (found, expected))| {
                Err(Problem::Wrong(format!("word {at} is {found:#x}, not {expected:#x}")))
            },
        )
    }
}

#[derive(Clone, Copy)]
pub(super) struct Image {
    pub handle: vk::Image,
    pub view: vk::ImageView,
    pub format: vk::Format,
    pub usage: vk::ImageUsageFlags,
    pub extent: vk::Extent2D,
    aspect: vk::ImageAspectFlags,
}

impl Image {
    fn range(&self) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange::default().aspect_mask(self.aspect).level_count(1).layer_count(1)
    }

    pub fn whole(&self) -> vk::BufferImageCopy {
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(self.aspect).layer_count(1);
        vk::BufferImageCopy::default().image_subresource(layers).image_extent(self.extent.into())
    }

    pub fn transition(
        &self,
        from: vk::ImageLayout,
        to: vk::ImageLayout,
    ) -> vk::ImageMemoryBarrier<'static> {
        vk::ImageMemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
            .old_layout(from)
            .new_layout(to)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .image(self.handle)
            .subresource_range(self.range())
    }
}

impl Gpu {
    fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> Result<vk::DeviceMemory> {
        let mut types = (0..).zip(self.memory.memory_types_as_slice());
        let found = types.find(|(index, it)| {
            needs.memory_type_bits >> index & 1 != 0 && it.property_flags.contains(flags)
        });
        let (index, _) =
            found.ok_or_else(|| Problem::Failed(format!("no memory type has {flags:?}")))?;
        let info =
            vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        // SAFETY: `info` has no pointers, and names one of the device's memory types.
        Ok(unsafe { self.device.allocate_memory(&info, None) }?)
    }

    /// `words` must not be empty.
    pub fn buffer(&self, words: &[u32]) -> Result<Buffer> {
        use vk::BufferUsageFlags as Usage;
        let mut usage = Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST
            | Usage::UNIFORM_BUFFER
            | Usage::STORAGE_BUFFER;
        usage |= Usage::VERTEX_BUFFER | Usage::INDEX_BUFFER | Usage::INDIRECT_BUFFER;
        if self.has_enabled(Feature::transformFeedback) {
            usage |=
                Usage::TRANSFORM_FEEDBACK_BUFFER_EXT | Usage::TRANSFORM_FEEDBACK_COUNTER_BUFFER_EXT;
        }
        let info = vk::BufferCreateInfo::default().size(size_of_val(words) as u64).usage(usage);
        let flags = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        // SAFETY: the memory is made to the new buffer's needs, so its mapping has room for `words`.
        unsafe {
            let handle = self.device.create_buffer(&info, None)?;
            let memory =
                self.allocate(self.device.get_buffer_memory_requirements(handle), flags)?;
            self.device.bind_buffer_memory(handle, memory, 0)?;
            let mapped = self
                .device
                .map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())?
                .cast::<u32>();
            mapped.copy_from_nonoverlapping(words.as_ptr(), words.len());
            Ok(Buffer { handle, mapped, length: words.len() })
        }
    }

    /// An image that is one texel high is 1D.
    pub(super) fn image(
        &self,
        format: vk::Format,
        [width, height]: [u32; 2],
        usage: vk::ImageUsageFlags,
    ) -> Result<Image> {
        let (extent, aspect) =
            (vk::Extent2D { width, height }, vkmend_runtime::attachments::aspects(format));
        let (kind, view_kind) = match height {
            1 => (vk::ImageType::TYPE_1D, vk::ImageViewType::TYPE_1D),
            _ => (vk::ImageType::TYPE_2D, vk::ImageViewType::TYPE_2D),
        };
        let info = vk::ImageCreateInfo::default()
            .image_type(kind)
            .format(format)
            .extent(extent.into())
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(usage);
        // SAFETY: neither create info has pointers, and the memory is made to the new image's needs.
        unsafe {
            let handle = self.device.create_image(&info, None)?;
            let memory = self
                .allocate(self.device.get_image_memory_requirements(handle), Default::default())?;
            self.device.bind_image_memory(handle, memory, 0)?;
            let image =
                Image { handle, view: vk::ImageView::null(), format, usage, extent, aspect };
            let view = vk::ImageViewCreateInfo::default()
                .image(handle)
                .view_type(view_kind)
                .format(format);
            let view =
                self.device.create_image_view(&view.subresource_range(image.range()), None)?;
            Ok(Image { view, ..image })
        }
    }

    /// An image to sample, with its texels or blocks in rows. One that is one texel high is 1D.
    pub fn texture(
        &self,
        format: vk::Format,
        size: [u32; 2],
        texels: &[u32],
    ) -> Result<vk::ImageView> {
        use vk::ImageLayout as Layout;
        let image = self.image(
            format,
            size,
            vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_DST,
        )?;
        let (source, written) = (self.buffer(texels)?.handle, Layout::TRANSFER_DST_OPTIMAL);
        // SAFETY: `commands` is recording, and each scene gives as many texels as its `size` has.
        self.submit_and_wait(self.record(|commands| unsafe {
            self.barrier(commands, &[image.transition(Layout::UNDEFINED, written)]);
            self.device.cmd_copy_buffer_to_image(
                commands,
                source,
                image.handle,
                written,
                &[image.whole()],
            );
            self.barrier(commands, &[image.transition(written, Layout::SHADER_READ_ONLY_OPTIMAL)]);
        })?)?;
        Ok(image.view)
    }
}
