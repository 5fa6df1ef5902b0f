//! Queries on geometry streams, where the driver has none or its own count would be wrong.
//!
//! The application's transform feedback and primitives generated queries lie in the layer's memory,
//! and the driver's pool only gives them a handle. What the draws count is added to a [`StreamPool`]'s
//! sums after their pass. It comes from queries of the layer's own, or from a mend that captures.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{Ordering::Acquire, fence};
use std::time::Duration;

use vkmend_vk::{Allocator, VkResult};

use super::Meta;
use super::memory::{BufferRange, Scratch};
use crate::gpu::{Gpu, Owned};
use crate::vk::{self, DeviceSize, QueryResultFlags as Flags};

/// A query's sums, and the results of one of the layer's queries, are two 64-bit numbers.
pub const RESULT_BYTES: DeviceSize = 16;
/// Those, and then the word that says whether the query is available.
pub const QUERY_BYTES: DeviceSize = size_of::<Query>() as DeviceSize;
/// How long the host sleeps between two looks at a query that it waits for.
const POLLING: Duration = Duration::from_micros(100);
/// The queries in one of the layer's pools. A subpass has at most 32 views, each with a query.
const OWN_QUERIES: u32 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    TransformFeedback,
    PrimitivesGenerated,
}

impl Kind {
    pub const ALL: [Self; 2] = [Self::TransformFeedback, Self::PrimitivesGenerated];

    fn query_type(self) -> vk::QueryType {
        match self {
            Self::TransformFeedback => vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT,
            Self::PrimitivesGenerated => vk::QueryType::PRIMITIVES_GENERATED_EXT,
        }
    }

    /// How many numbers a query's result has.
    pub fn values(self) -> usize {
        match self {
            Self::TransformFeedback => 2,
            Self::PrimitivesGenerated => 1,
        }
    }
}

#[repr(C, align(16))]
#[derive(Clone, Copy, Default)]
struct Query {
    sums: [u64; 2],
    is_available: u32,
}

/// One of the application's pools of such queries.
pub struct StreamPool {
    pub handle: vk::QueryPool,
    pub kind: Kind,
    /// Has [`QUERY_BYTES`] for each query.
    pub queries: BufferRange,
    mapped: NonNull<Query>,
    _memory: Scratch,
}

// SAFETY: the host writes through `mapped` only to reset a query that nothing uses, and `_memory` is not touched until the drop.
unsafe impl Send for StreamPool {}
// SAFETY: as for `Send`.
unsafe impl Sync for StreamPool {}

impl StreamPool {
    fn new(meta: &Meta, handle: vk::QueryPool, kind: Kind, count: u32) -> VkResult<Self> {
        let mut memory = Scratch::default();
        let queries = memory.store(meta, &[], QUERY_BYTES * DeviceSize::from(count))?;
        let mapped = NonNull::new(memory.last_mapped(queries).cast());
        let mapped = mapped.ok_or(vk::Result::ERROR_MEMORY_MAP_FAILED)?;
        Ok(Self { handle, kind, queries, mapped, _memory: memory })
    }

    /// The memory of `count` queries.
    pub fn range(&self, first: u32, count: u32) -> BufferRange {
        let [skipped, size] = [first, count].map(|it| QUERY_BYTES * DeviceSize::from(it));
        BufferRange { offset: self.queries.offset + skipped, size, ..self.queries }
    }

    /// The sums of a query that is available.
    ///
    /// # Safety
    ///
    /// The pool must have that query.
    unsafe fn sums(&self, query: u32) -> Option<[u64; 2]> {
        // SAFETY: `query` lies in `mapped`. It became available after a barrier that let the host read
        // its sums.
        unsafe {
            let query = self.mapped.add(query as usize).as_ptr();
            let is_available = (&raw const (*query).is_available).read_volatile() != 0;
            fence(Acquire);
            is_available.then(|| (&raw const (*query).sums).read_volatile())
        }
    }

    /// As [`Self::sums`], once there are any. The status of an event shows whether the device is lost.
    unsafe fn wait(&self, gpu: &Arc<Gpu>, query: u32) -> VkResult<[u64; 2]> {
        // SAFETY: the pool has `query`, the create info has no pointers, and `event` is this call's own.
        unsafe {
            let event = gpu.make(gpu.calls.create_event, &Default::default())?;
            loop {
                let status = (gpu.calls.get_event_status)(gpu.device, event.handle);
                match self.sums(query) {
                    Some(sums) => return Ok(sums),
                    None if status.as_raw() < 0 => return Err(status),
                    None => std::thread::sleep(POLLING),
                }
            }
        }
    }
}

/// The layer's queries in one command buffer. Each is reset by the host when its pool is made, and
/// by the command buffer once its result has been copied, so it is ready whenever none is running.
#[derive(Default)]
pub struct OwnQueries {
    /// By kind, with how many queries of each pool are taken.
    pools: [Vec<(Owned<vk::QueryPool>, u32)>; 2],
}

/// Queries in a row: one for each view of a subpass.
#[derive(Clone, Copy)]
pub struct QueryRange {
    pub pool: vk::QueryPool,
    pub first: u32,
    pub count: u32,
}

impl OwnQueries {
    pub fn take(&mut self, gpu: &Arc<Gpu>, kind: Kind, count: u32) -> VkResult<QueryRange> {
        let pools = &mut self.pools[kind as usize];
        let free = pools.iter().position(|(_, taken)| taken + count <= OWN_QUERIES);
        if free.is_none() {
            let info = vk::QueryPoolCreateInfo::default()
                .query_type(kind.query_type())
                .query_count(OWN_QUERIES);
            // SAFETY: `info` has no pointers, the application has a pool of its type, and nothing
            // uses the new `pool` yet.
            unsafe {
                let pool = gpu.make(gpu.calls.create_query_pool, &info)?;
                (gpu.calls.reset_query_pool)(gpu.device, pool.handle, 0, OWN_QUERIES);
                pools.push((pool, 0));
            }
        }
        let at = free.unwrap_or(pools.len() - 1);
        let (pool, taken) = &mut pools[at];
        *taken += count;
        Ok(QueryRange { pool: pool.handle, first: *taken - count, count })
    }

    /// Keeps the pools that the last recording needed.
    pub fn reset(&mut self) {
        for pools in &mut self.pools {
            pools.retain_mut(|(_, taken)| std::mem::take(taken) > 0);
        }
    }
}

hooks!(
    unsafe fn create_query_pool(
        meta: &Meta,
        device: vk::Device,
        info: *const vk::QueryPoolCreateInfo,
        allocator: Allocator,
        out: *mut vk::QueryPool,
    ) -> VkResult<()> {
        let calls = &meta.gpu.calls;
        // SAFETY: `info` is a valid create info, and the driver has written `out` once it succeeds.
        let (info, kind, handle) = unsafe {
            let kind = Kind::ALL.into_iter().find(|it| it.query_type() == (*info).query_type);
            let unused = (*info).query_type(vk::QueryType::OCCLUSION).query_count(1);
            (calls.create_query_pool)(device, &kind.map_or(*info, |_| unused), allocator, out)
                .result()?;
            (*info, kind, *out)
        };
        if let Some(kind) = kind {
            let pool = StreamPool::new(meta, handle, kind, info.query_count);
            // SAFETY: the application has not seen `handle`, which was made with `allocator`.
            let destroy = |_: &_| unsafe { (calls.destroy_query_pool)(device, handle, allocator) };
            meta.stream_pools.insert(handle, pool.inspect_err(destroy)?);
        }
        Ok(())
    }

    unsafe fn destroy_query_pool(
        meta: &Meta,
        device: vk::Device,
        pool: vk::QueryPool,
        allocator: Allocator,
    ) {
        meta.stream_pools.remove(pool);
        // SAFETY: `pool` and `allocator` go down as they came.
        unsafe { (meta.gpu.calls.destroy_query_pool)(device, pool, allocator) };
    }

    unsafe fn reset_query_pool(
        meta: &Meta,
        device: vk::Device,
        pool: vk::QueryPool,
        first: u32,
        count: u32,
    ) {
        // SAFETY: `pool` has these queries, and no command that is pending uses them.
        unsafe {
            match meta.stream_pools.get(pool) {
                Some(known) => known.mapped.add(first as usize).write_bytes(0, count as usize),
                None => (meta.gpu.calls.reset_query_pool)(device, pool, first, count),
            }
        }
    }

    unsafe fn get_query_pool_results(
        meta: &Meta,
        device: vk::Device,
        pool: vk::QueryPool,
        first: u32,
        count: u32,
        bytes: usize,
        data: *mut c_void,
        stride: DeviceSize,
        flags: Flags,
    ) -> VkResult<()> {
        let next = meta.gpu.calls.get_query_pool_results;
        let Some(known) = meta.stream_pools.get(pool) else {
            // SAFETY: the arguments go down as they came.
            return unsafe { next(device, pool, first, count, bytes, data, stride, flags) }
                .result();
        };
        let (values, mut result) = (known.kind.values(), Ok(()));
        for (index, query) in (first..first + count).enumerate() {
            // SAFETY: `data` has room for the words that `flags` ask for, `stride` bytes apart.
            let write = |word: usize, value: u64| unsafe {
                let first = data.byte_add(index * stride as usize);
                match flags.contains(Flags::TYPE_64) {
                    true => first.cast::<u64>().add(word).write_unaligned(value),
                    false => first.cast::<u32>().add(word).write_unaligned(value as u32),
                }
            };
            // SAFETY: `known` has `query`.
            let found = unsafe {
                match known.sums(query) {
                    None if flags.contains(Flags::WAIT) => Some(known.wait(&meta.gpu, query)?),
                    found => found,
                }
            };
            let sums = found.or(flags.contains(Flags::PARTIAL).then_some([0; 2]));
            let sums = sums.iter().flat_map(|sums| &sums[..values]);
            sums.enumerate().for_each(|(word, &value)| write(word, value));
            if flags.contains(Flags::WITH_AVAILABILITY) {
                write(values, found.is_some().into());
            }
            result = result.and(found.map(drop).ok_or(vk::Result::NOT_READY));
        }
        result
    }
);
