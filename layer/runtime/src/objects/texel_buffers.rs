//! The sizes of buffer views.

use vkmend::size_table::OPAQUE;
use vkmend_vk::{Allocator, VkResult};

use super::Objects;
use crate::FormatFacts;
use crate::vk;

hooks!(
    unsafe fn create_buffer_view(
        objects: &Objects,
        device: vk::Device,
        info: *const vk::BufferViewCreateInfo,
        allocator: Allocator,
        out: *mut vk::BufferView,
    ) -> VkResult<()> {
        // SAFETY: `info` is a valid create info, and the driver has written `out` once it succeeds.
        let (info, handle) = unsafe {
            (objects.gpu.calls.create_buffer_view)(device, info, allocator, out).result()?;
            (*info, *out)
        };
        let format = FormatFacts::of(info.format);
        let texels =
            objects.bytes_in(info.buffer, info.offset, info.range) / u64::from(format.block_bytes);
        let texels = texels.min((!OPAQUE).into()) as u32;
        objects
            .texel_buffers
            .insert(handle, if format.has_alpha() { texels } else { texels | OPAQUE });
        Ok(())
    }

    unsafe fn destroy_buffer_view(
        objects: &Objects,
        device: vk::Device,
        view: vk::BufferView,
        allocator: Allocator,
    ) {
        objects.texel_buffers.remove(view);
        // SAFETY: `view` and `allocator` go down as they came.
        unsafe { (objects.gpu.calls.destroy_buffer_view)(device, view, allocator) };
    }
);
