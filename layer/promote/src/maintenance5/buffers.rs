//! Buffers: their 64-bit usage, `VK_WHOLE_SIZE` for vertices, and views with less usage than their buffer.
//!
//! Where the driver must see only a part of a buffer's usage or of its size, it gets an alias: another
//! buffer in the same memory.

use std::ffi::c_void;
use std::ptr::null;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vkmend_vk::vk::{self, BufferUsageFlags as Usage, FormatFeatureFlags2 as Features};
use vkmend_vk::{Allocator, Arena, Lock, VkResult, chain, hooks, raw};

use super::Maintenance5;

const TEXELS: [(Usage, Features); 2] = [
    (Usage::UNIFORM_TEXEL_BUFFER, Features::UNIFORM_TEXEL_BUFFER),
    (Usage::STORAGE_TEXEL_BUFFER, Features::STORAGE_TEXEL_BUFFER),
];

pub struct Buffer {
    size: vk::DeviceSize,
    usage: Usage,
    flags: vk::BufferCreateFlags,
    /// Empty unless it is shared between them.
    families: Vec<u32>,
    /// It may need an alias, and is neither sparse nor external.
    may_alias: bool,
    memory: OnceLock<(vk::DeviceMemory, vk::DeviceSize)>,
    /// By usage and size.
    aliases: Lock<FxHashMap<(Usage, vk::DeviceSize), vk::Buffer>>,
}

/// Moves a 64-bit usage from the chain at `head` to `usage`. Its upper bits belong to extensions that need
/// this one.
///
/// # Safety
///
/// `head` must be null or lead through valid structures.
pub unsafe fn narrow_usage(
    arena: &Arena,
    head: &mut *const c_void,
    usage: &mut Usage,
) -> VkResult<()> {
    // SAFETY: `head` leads through valid structures, of which only copies are written.
    let wide = unsafe { chain::remove::<vk::BufferUsageFlags2CreateInfoKHR>(arena, head) }?;
    *usage = wide.map_or(*usage, |it| Usage::from_raw(it.usage.as_raw() as u32));
    Ok(())
}

impl Maintenance5 {
    /// A buffer with the bytes of `handle`, or with the first `size`, and only this usage. One that can have
    /// no alias stands for itself.
    pub(super) fn alias(
        &self,
        handle: vk::Buffer,
        usage: Usage,
        size: Option<vk::DeviceSize>,
    ) -> VkResult<vk::Buffer> {
        let known = self.buffers.get(handle).filter(|it| it.may_alias && size != Some(it.size));
        let Some((buffer, &(memory, offset))) =
            known.as_ref().and_then(|it| Some((it, it.memory.get()?)))
        else {
            return Ok(handle);
        };
        let (size, mut aliases) = (size.unwrap_or(buffer.size), buffer.aliases.lock());
        if let Some(&alias) = aliases.get(&(usage, size)) {
            return Ok(alias);
        }
        let mut info = vk::BufferCreateInfo::default().size(size).usage(usage);
        info.flags = buffer.flags & vk::BufferCreateFlags::PROTECTED;
        if !buffer.families.is_empty() {
            info = info
                .sharing_mode(vk::SharingMode::CONCURRENT)
                .queue_family_indices(&buffer.families);
        }
        let (calls, device) = (&self.calls, self.device);
        let (mut alias, mut needs) = (vk::Buffer::null(), vk::MemoryRequirements::default());
        // SAFETY: `alias` is new. Vulkan promises that it may lie in the same types of `memory` as a buffer
        // with more usage, at no stricter an alignment.
        unsafe {
            (calls.create_buffer)(device, &info, null(), &mut alias).result()?;
            (calls.get_buffer_memory_requirements)(device, alias, &mut needs);
            let bound = (calls.bind_buffer_memory)(device, alias, memory, offset).result();
            bound.inspect_err(|_| (calls.destroy_buffer)(device, alias, null()))?;
        }
        aliases.insert((usage, size), alias);
        Ok(alias)
    }

    fn note_memory(&self, buffer: vk::Buffer, memory: vk::DeviceMemory, offset: vk::DeviceSize) {
        self.buffers.get(buffer).inspect(|it| _ = it.memory.set((memory, offset)));
    }
}

hooks!(
    unsafe fn create_buffer(
        part: &Maintenance5,
        device: vk::Device,
        info: *const vk::BufferCreateInfo,
        allocator: Allocator,
        out: *mut vk::Buffer,
    ) -> VkResult<()> {
        // SAFETY: `info` is a valid create info, and the driver has written `out` once it succeeds.
        unsafe {
            let (arena, mut info) = (Arena::default(), *info);
            narrow_usage(&arena, &mut info.p_next, &mut info.usage)?;
            (part.calls.create_buffer)(device, &info, allocator, out).result()?;
            let vk::BufferCreateInfo { size, usage, flags, .. } = info;
            let needs_alias = usage.contains(TEXELS[0].0 | TEXELS[1].0)
                || usage.contains(Usage::INDEX_BUFFER) && part.checks_indices;
            if needs_alias || usage.contains(Usage::VERTEX_BUFFER) {
                let external = chain::find::<vk::ExternalMemoryBufferCreateInfo>(info.p_next);
                let may_alias = needs_alias
                    && external.is_none_or(|it| it.handle_types.is_empty())
                    && !flags.contains(vk::BufferCreateFlags::SPARSE_BINDING);
                let is_shared = info.sharing_mode == vk::SharingMode::CONCURRENT;
                let count = if is_shared { info.queue_family_index_count } else { 0 };
                let families = raw::slice(info.p_queue_family_indices, count).into();
                let (memory, aliases) = Default::default();
                part.buffers.insert(
                    *out,
                    Buffer { size, usage, flags, families, may_alias, memory, aliases },
                );
            }
        }
        Ok(())
    }

    unsafe fn destroy_buffer(
        part: &Maintenance5,
        device: vk::Device,
        handle: vk::Buffer,
        allocator: Allocator,
    ) {
        // SAFETY: nothing uses an alias that does not use `handle`, which goes down as it came.
        unsafe {
            if let Some(buffer) = part.buffers.remove(handle) {
                buffer
                    .aliases
                    .lock()
                    .values()
                    .for_each(|&it| (part.calls.destroy_buffer)(device, it, null()));
            }
            (part.calls.destroy_buffer)(device, handle, allocator)
        }
    }

    /// A dedicated allocation could hold no alias. Only an external buffer can require one.
    unsafe fn allocate_memory(
        part: &Maintenance5,
        device: vk::Device,
        info: *const vk::MemoryAllocateInfo,
        allocator: Allocator,
        out: *mut vk::DeviceMemory,
    ) -> VkResult<()> {
        // SAFETY: `info` has a valid chain, of which only copies are written.
        unsafe {
            let (arena, mut info) = (Arena::default(), *info);
            let dedicated = chain::find::<vk::MemoryDedicatedAllocateInfo>(info.p_next);
            if dedicated.and_then(|it| part.buffers.get(it.buffer)).is_some_and(|it| it.may_alias) {
                chain::remove::<vk::MemoryDedicatedAllocateInfo>(&arena, &mut info.p_next)?;
            }
            (part.calls.allocate_memory)(device, &info, allocator, out).result()
        }
    }

    unsafe fn bind_buffer_memory(
        part: &Maintenance5,
        device: vk::Device,
        buffer: vk::Buffer,
        memory: vk::DeviceMemory,
        offset: vk::DeviceSize,
    ) -> VkResult<()> {
        // SAFETY: the arguments go down as they came.
        unsafe { (part.calls.bind_buffer_memory)(device, buffer, memory, offset) }.result()?;
        part.note_memory(buffer, memory, offset);
        Ok(())
    }

    unsafe fn bind_buffer_memory2(
        part: &Maintenance5,
        device: vk::Device,
        count: u32,
        infos: *const vk::BindBufferMemoryInfo,
    ) -> VkResult<()> {
        // SAFETY: `infos` has `count` valid structures, and goes down as it came.
        let infos = unsafe {
            (part.calls.bind_buffer_memory2)(device, count, infos).result()?;
            raw::slice(infos, count)
        };
        infos.iter().for_each(|it| part.note_memory(it.buffer, it.memory, it.memory_offset));
        Ok(())
    }

    /// The driver's view has all the usage of its buffer, which its format must allow.
    unsafe fn create_buffer_view(
        part: &Maintenance5,
        device: vk::Device,
        info: *const vk::BufferViewCreateInfo,
        allocator: Allocator,
        out: *mut vk::BufferView,
    ) -> VkResult<()> {
        // SAFETY: `info` is a valid create info, and an alias lives as long as its buffer.
        unsafe {
            let (arena, mut info, mut usage) = (Arena::default(), *info, Usage::empty());
            narrow_usage(&arena, &mut info.p_next, &mut usage)?;
            let features = part.formats.get(&info.format).map_or(Features::empty(), |it| it.buffer);
            let is_refused =
                |all: Usage| TEXELS.iter().any(|it| all.contains(it.0) && !features.contains(it.1));
            if !usage.is_empty()
                && part.buffers.get(info.buffer).is_some_and(|it| is_refused(it.usage))
            {
                info.buffer = part.alias(info.buffer, usage, None)?;
            }
            (part.calls.create_buffer_view)(device, &info, allocator, out).result()
        }
    }

    unsafe fn get_device_buffer_memory_requirements(
        part: &Maintenance5,
        device: vk::Device,
        query: *const vk::DeviceBufferMemoryRequirements,
        out: *mut vk::MemoryRequirements2,
    ) {
        // SAFETY: `query` has a valid create info, and `out` goes down as it came.
        unsafe {
            let (arena, mut info) = (Arena::default(), *(*query).p_create_info);
            _ = narrow_usage(&arena, &mut info.p_next, &mut info.usage);
            (part.calls.get_device_buffer_memory_requirements)(
                device,
                &(*query).create_info(&info),
                out,
            )
        }
    }

    unsafe fn cmd_bind_descriptor_buffers_ext(
        part: &Maintenance5,
        buffer: vk::CommandBuffer,
        count: u32,
        infos: *const vk::DescriptorBufferBindingInfoEXT,
    ) {
        // SAFETY: `infos` has `count` valid structures, of which only copies are written.
        unsafe {
            let arena = Arena::default();
            let infos = arena.keep_all(raw::slice(infos, count));
            for it in infos.iter_mut() {
                let mut head = it.p_next.cast_const();
                _ = narrow_usage(&arena, &mut head, &mut it.usage);
                it.p_next = head.cast_mut();
            }
            (part.calls.cmd_bind_descriptor_buffers_ext)(buffer, count, infos.as_ptr())
        }
    }

    unsafe fn cmd_bind_vertex_buffers2(
        part: &Maintenance5,
        buffer: vk::CommandBuffer,
        first: u32,
        count: u32,
        buffers: *const vk::Buffer,
        offsets: *const vk::DeviceSize,
        sizes: *const vk::DeviceSize,
        strides: *const vk::DeviceSize,
    ) {
        let next = part.calls.cmd_bind_vertex_buffers2;
        // SAFETY: each array is null or has `count` elements.
        unsafe {
            if !raw::slice(sizes, count).contains(&vk::WHOLE_SIZE) {
                return next(buffer, first, count, buffers, offsets, sizes, strides);
            }
            let size = |index: usize| match *sizes.add(index) {
                vk::WHOLE_SIZE => {
                    let whole = part.buffers.get(*buffers.add(index)).map_or(0, |it| it.size);
                    whole.saturating_sub(*offsets.add(index))
                }
                size => size,
            };
            let sizes: SmallVec<[_; 32]> = (0..count as usize).map(size).collect();
            next(buffer, first, count, buffers, offsets, sizes.as_ptr(), strides)
        }
    }
);
