//! Descriptor pools, each with one buffer for the blocks of its sets.

use std::ops::Range;
use std::ptr::null;

use range_alloc::RangeAllocator;
use rustc_hash::FxHashMap;
use vkmend_vk::vk::{self, DescriptorType as Type};
use vkmend_vk::{Allocator, Arena, Lock, VkResult, chain, hooks, raw};

use super::InlineBlocks;
use super::layouts::Binding;
use crate::host_buffer::HostBuffer;

pub struct Pool {
    storage: HostBuffer,
    room: Lock<Room>,
}

struct Room {
    free: RangeAllocator<u64>,
    taken: FxHashMap<vk::DescriptorSet, Range<u64>>,
}

/// An address in a pool's memory, which is mapped and coherent for as long as the pool lives.
#[derive(Clone, Copy)]
pub struct Mapped(pub *mut u8);

// SAFETY: a block's bytes are reached only through its set, which the application synchronizes.
unsafe impl Send for Mapped {}
// SAFETY: as for `Send`.
unsafe impl Sync for Mapped {}

/// The blocks of one set, in the order of their bindings.
pub struct Set(pub Vec<(Binding, Mapped)>);

impl InlineBlocks {
    /// The bytes that a block takes in its pool. Even an empty one has a descriptor, and so a range.
    fn padded(&self, block: &Binding) -> u64 {
        u64::from(block.bytes.max(1)).next_multiple_of(self.alignment)
    }

    fn forget_sets(&self, pool: &Pool) {
        let mut room = pool.room.lock();
        room.free.reset();
        room.taken.drain().for_each(|(set, _)| _ = self.sets.remove(set));
    }

    /// The blocks that each set of `info` is to have.
    unsafe fn blocks_of_sets(&self, info: &vk::DescriptorSetAllocateInfo) -> Vec<Vec<Binding>> {
        // SAFETY: `info` has a valid chain, and each array in it has the length beside it.
        let (layouts, counts) = unsafe {
            let counts =
                chain::find::<vk::DescriptorSetVariableDescriptorCountAllocateInfo>(info.p_next);
            (
                raw::slice(info.p_set_layouts, info.descriptor_set_count),
                counts.map_or(&[][..], |it| {
                    raw::slice(it.p_descriptor_counts, it.descriptor_set_count)
                }),
            )
        };
        let blocks = |(index, &layout)| {
            let mut blocks = self.layouts.get(layout).map_or(Vec::new(), |it| it.to_vec());
            blocks.retain(|it| it.bytes > 0);
            for block in blocks.iter_mut().filter(|it| it.is_variable) {
                block.bytes = counts.get::<usize>(index).copied().unwrap_or(0);
            }
            blocks
        };
        layouts.iter().enumerate().map(blocks).collect()
    }

    /// Points the new `set`'s descriptors at its `blocks`, which lie from `offset` on.
    unsafe fn place(
        &self,
        device: vk::Device,
        storage: &HostBuffer,
        set: vk::DescriptorSet,
        blocks: &[Binding],
        mut offset: u64,
    ) {
        let mut placed = Vec::new();
        for block in blocks {
            let range = [vk::DescriptorBufferInfo {
                buffer: storage.handle,
                offset,
                range: self.padded(block),
            }];
            let write = vk::WriteDescriptorSet::default()
                .dst_set(set)
                .dst_binding(block.number)
                .descriptor_type(Type::UNIFORM_BUFFER)
                .buffer_info(&range);
            // SAFETY: `set` is new, and its layout has one uniform buffer for each block.
            unsafe { (self.next.update_descriptor_sets)(device, 1, &write, 0, null()) };
            placed.push((*block, Mapped(storage.mapped.wrapping_add(offset as usize))));
            offset += range[0].range;
        }
        self.sets.insert(set, Set(placed));
    }
}

hooks!(
    unsafe fn create_descriptor_pool(
        part: &InlineBlocks,
        device: vk::Device,
        info: *const vk::DescriptorPoolCreateInfo,
        allocator: Allocator,
        out: *mut vk::DescriptorPool,
    ) -> VkResult<()> {
        let (arena, create) = (Arena::default(), part.next.create_descriptor_pool);
        // SAFETY: `info` has a valid chain and as many sizes as it counts, and the driver has written
        // `out` once it succeeds.
        unsafe {
            let mut info = *info;
            let blocks = chain::remove::<vk::DescriptorPoolInlineUniformBlockCreateInfo>(
                &arena,
                &mut info.p_next,
            )?;
            let blocks = blocks.map_or(0, |it| it.max_inline_uniform_block_bindings).max(1);
            let (inline, mut sizes): (Vec<_>, Vec<_>) =
                raw::slice(info.p_pool_sizes, info.pool_size_count)
                    .iter()
                    .partition(|it| it.ty == Type::INLINE_UNIFORM_BLOCK);
            if inline.is_empty() {
                return create(device, &info, allocator, out).result();
            }
            sizes.push(vk::DescriptorPoolSize {
                ty: Type::UNIFORM_BUFFER,
                descriptor_count: blocks,
            });
            let bytes: u64 = inline
                .iter()
                .map(|it: &vk::DescriptorPoolSize| u64::from(it.descriptor_count))
                .sum();
            let size = bytes + u64::from(blocks) * part.alignment;
            let storage = part.buffers.make(size, vk::BufferUsageFlags::UNIFORM_BUFFER)?;
            create(device, &info.pool_sizes(&sizes), allocator, out).result()?;
            let room = Room { free: RangeAllocator::new(0..size), taken: FxHashMap::default() };
            part.pools.insert(*out, Pool { storage, room: Lock::new(room) });
        }
        Ok(())
    }

    unsafe fn allocate_descriptor_sets(
        part: &InlineBlocks,
        device: vk::Device,
        info: *const vk::DescriptorSetAllocateInfo,
        out: *mut vk::DescriptorSet,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid, and `out` has room for as many sets as it counts.
        unsafe {
            let allocate = || (part.next.allocate_descriptor_sets)(device, info, out).result();
            let sets = if part.is_in_use() { part.blocks_of_sets(&*info) } else { Vec::new() };
            if sets.iter().all(Vec::is_empty) {
                return allocate();
            }
            raw::null_handles(out, (*info).descriptor_set_count);
            let pool = part
                .pools
                .get((*info).descriptor_pool)
                .ok_or(vk::Result::ERROR_OUT_OF_POOL_MEMORY)?;
            let Room { free, taken } = &mut *pool.room.lock();
            let with_blocks = || sets.iter().enumerate().filter(|(_, blocks)| !blocks.is_empty());
            let mut ranges = Vec::new();
            let reserved = with_blocks().try_for_each(|(_, blocks)| {
                let size = blocks.iter().map(|it| part.padded(it)).sum();
                ranges.push(free.allocate_range(size).map_err(
                    |it| match it.fragmented_free_length < size {
                        true => vk::Result::ERROR_OUT_OF_POOL_MEMORY,
                        false => vk::Result::ERROR_FRAGMENTED_POOL,
                    },
                )?);
                Ok(())
            });
            if let Err(error) = reserved.and_then(|()| allocate()) {
                ranges.into_iter().for_each(|range| free.free_range(range));
                return Err(error);
            }
            for ((index, blocks), range) in with_blocks().zip(ranges) {
                part.place(device, &pool.storage, *out.add(index), blocks, range.start);
                taken.insert(*out.add(index), range);
            }
        }
        Ok(())
    }

    unsafe fn free_descriptor_sets(
        part: &InlineBlocks,
        device: vk::Device,
        pool: vk::DescriptorPool,
        count: u32,
        sets: *const vk::DescriptorSet,
    ) -> VkResult<()> {
        // SAFETY: `sets` has `count` handles, and goes down as it came.
        unsafe {
            if let Some(pool) = part.is_in_use().then(|| part.pools.get(pool)).flatten() {
                let Room { free, taken } = &mut *pool.room.lock();
                for (set, range) in
                    raw::slice(sets, count).iter().filter_map(|it| taken.remove_entry(it))
                {
                    part.sets.remove(set);
                    free.free_range(range);
                }
            }
            (part.next.free_descriptor_sets)(device, pool, count, sets).result()
        }
    }

    unsafe fn reset_descriptor_pool(
        part: &InlineBlocks,
        device: vk::Device,
        pool: vk::DescriptorPool,
        flags: vk::DescriptorPoolResetFlags,
    ) -> VkResult<()> {
        part.pools.get(pool).inspect(|pool| part.forget_sets(pool));
        // SAFETY: `pool` goes down as it came.
        unsafe { (part.next.reset_descriptor_pool)(device, pool, flags) }.result()
    }

    unsafe fn destroy_descriptor_pool(
        part: &InlineBlocks,
        device: vk::Device,
        handle: vk::DescriptorPool,
        allocator: Allocator,
    ) {
        // Its buffer goes after its sets.
        let _pool = part.pools.remove(handle).inspect(|pool| part.forget_sets(pool));
        // SAFETY: `handle` and `allocator` go down as they came, and the pool's sets go with it.
        unsafe {
            (part.next.destroy_descriptor_pool)(device, handle, allocator);
        }
    }
);
