//! The sizes of buffers. Those that the layer may read or write get the usages for that.

use vkmend_vk::{Allocator, Arena, VkResult, chain};

use super::Objects;
use crate::vk::{self, BufferUsageFlags as Usage, BufferUsageFlags2KHR as Usage2};

const FEEDBACK: Usage = Usage::TRANSFORM_FEEDBACK_BUFFER_EXT;
const COUNTER: Usage = Usage::TRANSFORM_FEEDBACK_COUNTER_BUFFER_EXT;

/// The create info that the driver gets, if the layer may use the buffer.
unsafe fn edited<'a>(
    objects: &Objects,
    arena: &'a Arena,
    mut info: vk::BufferCreateInfo<'a>,
) -> VkResult<Option<vk::BufferCreateInfo<'a>>> {
    let rules = &objects.rules;
    let only_if = |is_so, usage| if is_so { usage } else { Usage::empty() };
    let served = only_if(objects.serves_feedback(), FEEDBACK | COUNTER);
    let added = |usage: Usage| {
        let all = [
            (rules.job_inputs, Usage::TRANSFER_SRC),
            // Inside a pass, a transform feedback counter is read as a vertex attribute.
            (only_if(objects.captures_arguments(), Usage::INDIRECT_BUFFER), Usage::VERTEX_BUFFER),
            // A copy of query results reads what it may have to leave as it was.
            (only_if(objects.keeps_stream_queries(), Usage::TRANSFER_DST), Usage::TRANSFER_SRC),
            (served & FEEDBACK, Usage::STORAGE_BUFFER),
            (served & COUNTER, Usage::TRANSFER_SRC | Usage::TRANSFER_DST),
            (rules.storage_inputs, Usage::STORAGE_BUFFER),
        ];
        all.into_iter()
            .filter(|it| usage.intersects(it.0))
            .fold(Usage::empty(), |all, it| all | it.1)
    };
    // SAFETY: `info` has a valid chain.
    let chained =
        unsafe { chain::edit::<vk::BufferUsageFlags2CreateInfoKHR>(arena, &mut info.p_next) }?;
    let added =
        added(chained.as_ref().map_or(info.usage, |it| Usage::from_raw(it.usage.as_raw() as u32)));
    let widen = |usage: Usage| Usage2::from_raw(usage.as_raw().into());
    match chained {
        Some(chained) => chained.usage = chained.usage & !widen(served) | widen(added),
        None => info.usage = info.usage & !served | added,
    }
    Ok((!added.is_empty()).then_some(info))
}

hooks!(
    unsafe fn create_buffer(
        objects: &Objects,
        device: vk::Device,
        info: *const vk::BufferCreateInfo,
        allocator: Allocator,
        out: *mut vk::Buffer,
    ) -> VkResult<()> {
        let arena = Arena::default();
        // SAFETY: `info` is a valid create info, and the driver has written `out` once it succeeds.
        unsafe {
            let edited = edited(objects, &arena, *info)?;
            (objects.gpu.calls.create_buffer)(device, &edited.unwrap_or(*info), allocator, out)
                .result()?;
            objects.buffer_sizes.insert(*out, (*info).size);
        }
        Ok(())
    }

    unsafe fn destroy_buffer(
        objects: &Objects,
        device: vk::Device,
        buffer: vk::Buffer,
        allocator: Allocator,
    ) {
        objects.buffer_sizes.remove(buffer);
        if objects.follows_mappings() {
            objects.mappings.forget(buffer);
        }
        // SAFETY: `buffer` and `allocator` go down as they came.
        unsafe { (objects.gpu.calls.destroy_buffer)(device, buffer, allocator) };
    }

    /// It cannot fail. If the chain cannot be copied, creating the buffer will, and say why.
    unsafe fn get_device_buffer_memory_requirements(
        objects: &Objects,
        device: vk::Device,
        info: *const vk::DeviceBufferMemoryRequirements,
        out: *mut vk::MemoryRequirements2,
    ) {
        // SAFETY: `info` and its create info are valid, and `out` goes down as it came.
        unsafe {
            let (arena, given) = (Arena::default(), *(*info).p_create_info);
            let buffer = edited(objects, &arena, given).ok().flatten().unwrap_or(given);
            (objects.gpu.calls.get_device_buffer_memory_requirements)(
                device,
                &(*info).create_info(&buffer),
                out,
            );
        }
    }
);
