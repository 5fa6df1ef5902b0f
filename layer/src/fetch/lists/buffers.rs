//! Index buffers can be copied from, on a device where draws may be cut.

use crate::fetch::{Fetch, with_fetch};
use crate::frame::{Arena, VkResult, chain};
use crate::vk::{self, BufferUsageFlags as Usage, BufferUsageFlags2KHR as Usage2};

/// The create info that the driver gets, if that of an index buffer has to differ.
unsafe fn widened<'a>(
    fetch: &Fetch,
    arena: &'a Arena,
    mut info: vk::BufferCreateInfo<'a>,
) -> VkResult<Option<vk::BufferCreateInfo<'a>>> {
    if !fetch.setup.cuts {
        return Ok(None);
    }
    // SAFETY: valid usage.
    let chained =
        unsafe { chain::edit::<vk::BufferUsageFlags2CreateInfoKHR>(arena, &mut info.p_next) }?;
    match chained {
        Some(chained) if chained.usage.contains(Usage2::INDEX_BUFFER) => {
            chained.usage |= Usage2::TRANSFER_SRC
        }
        None if info.usage.contains(Usage::INDEX_BUFFER) => info.usage |= Usage::TRANSFER_SRC,
        _ => return Ok(None),
    }
    Ok(Some(info))
}

pub unsafe extern "system" fn create(
    device: vk::Device,
    info: *const vk::BufferCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::Buffer,
) -> vk::Result {
    // SAFETY: valid usage.
    unsafe {
        with_fetch(device, |fetch| -> VkResult<()> {
            let arena = Arena::default();
            let widened = widened(fetch, &arena, *info)?;
            (fetch.next.create_buffer)(device, &widened.unwrap_or(*info), allocator, out)
                .result()?;
            if let Some(info) = widened {
                fetch.index_buffer_sizes.insert(*out, info.size);
            }
            Ok(())
        })
    }
}

pub unsafe extern "system" fn destroy(
    device: vk::Device,
    buffer: vk::Buffer,
    allocator: *const vk::AllocationCallbacks,
) {
    // SAFETY: valid usage.
    unsafe {
        with_fetch(device, |fetch| {
            fetch.index_buffer_sizes.remove(buffer);
            (fetch.next.destroy_buffer)(device, buffer, allocator);
        });
    }
}

pub unsafe extern "system" fn memory(
    device: vk::Device,
    info: *const vk::DeviceBufferMemoryRequirements,
    out: *mut vk::MemoryRequirements2,
) {
    // SAFETY: valid usage. If the chain cannot be copied, creating the buffer will fail too.
    unsafe {
        with_fetch(device, |fetch| {
            let (arena, given) = (Arena::default(), *(*info).p_create_info);
            let buffer = widened(fetch, &arena, given).ok().flatten().unwrap_or(given);
            (fetch.next.device_buffer_memory)(device, &(*info).create_info(&buffer), out);
        });
    }
}
