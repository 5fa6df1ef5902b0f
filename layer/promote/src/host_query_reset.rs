//! `VK_EXT_host_query_reset`. The queries are reset by a command buffer of the layer's, just before
//! the next submission. Until that has run, the host is told that they are not available.

use std::collections::VecDeque;
use std::ffi::c_void;
use std::ptr::null;
use std::sync::{Arc, Condvar, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;
use vkmend_policy::{Extension, Feature};
use vkmend_vk::log::Log;
use vkmend_vk::protocol::Key;
use vkmend_vk::vk::{self, QueryResultFlags as Flags};
use vkmend_vk::{Allocator, Lock, REFUSED, VkResult, commands, hooks, service};

use crate::part::{Beneath, Part, State};

pub const PART: Part = Part {
    extension: Some((Extension::VK_EXT_host_query_reset, 1)),
    core_minor: 2,
    feature: Some(Feature::hostQueryReset),
    brings: &[commands::reset_query_pool.command()],
    ..Part::with_state::<Resets>("host-query-reset", "queries are reset on a queue", &[HOOKS])
};

/// The queues that can reset queries have one of these.
pub const RESETTING_QUEUES: vk::QueueFlags =
    vk::QueueFlags::from_raw(vk::QueueFlags::GRAPHICS.as_raw() | vk::QueueFlags::COMPUTE.as_raw());

commands! {
    struct Calls {
        get_device_queue, get_device_queue2, queue_submit, queue_submit2,
        create_query_pool, destroy_query_pool, get_query_pool_results, cmd_reset_query_pool,
        create_command_pool, destroy_command_pool, allocate_command_buffers,
        begin_command_buffer, end_command_buffer,
        create_fence, destroy_fence, reset_fences, wait_for_fences,
    }
}

struct Resets {
    calls: Arc<Calls>,
    device: vk::Device,
    families: Vec<vk::QueueFlags>,
    book: Lock<Book>,
    /// Notified when a job has been submitted.
    submitted: Condvar,
    log: Arc<Log>,
}

service!(Resets, log);

/// Jobs are numbered from 1, and complete in that order.
#[derive(Default)]
struct Book {
    pools: FxHashMap<vk::QueryPool, Pool>,
    /// The family of each queue that can reset queries.
    queues: FxHashMap<vk::Queue, u32>,
    /// How many jobs are known to have completed.
    completed: u64,
    /// The jobs after those.
    in_flight: VecDeque<Arc<Job>>,
    free: Vec<Arc<Job>>,
    /// Whether any query waits for the next job.
    has_pending: bool,
    is_lost: bool,
}

struct Pool {
    /// How many numbers a result has, before its availability.
    values: usize,
    /// For each query, the last job that resets it; zero if there is none.
    reset_by: Vec<u64>,
    /// The highest of those.
    last_job: u64,
}

impl Book {
    fn next_job(&self) -> u64 {
        self.completed + self.in_flight.len() as u64 + 1
    }
}

/// A command buffer for one queue, with a pool and a fence of its own.
struct Job {
    calls: Arc<Calls>,
    device: vk::Device,
    queue: vk::Queue,
    pool: vk::CommandPool,
    buffer: vk::CommandBuffer,
    fence: vk::Fence,
}

impl Job {
    fn new(Resets { calls, device, .. }: &Resets, queue: vk::Queue, family: u32) -> VkResult<Self> {
        let (device, (pool, buffer, fence)) = (*device, Default::default());
        let mut job = Self { calls: calls.clone(), device, queue, pool, buffer, fence };
        let info = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
            .queue_family_index(family);
        // SAFETY: no create info has pointers, and each handle is kept only once it has been made.
        unsafe {
            let (mut pool, mut fence) = Default::default();
            (calls.create_command_pool)(device, &info, null(), &mut pool).result()?;
            job.pool = pool;
            (calls.create_fence)(device, &Default::default(), null(), &mut fence).result()?;
            job.fence = fence;
            let one =
                vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            (calls.allocate_command_buffers)(device, &one, &mut job.buffer).result()?;
            Key::of(device).give_to(job.buffer);
        }
        Ok(job)
    }

    /// Resets the queries of `pools` that wait for job `number`. No other thread may have the job or its
    /// queue.
    unsafe fn submit(&self, pools: &FxHashMap<vk::QueryPool, Pool>, number: u64) -> VkResult<()> {
        let Self { calls, device, queue, buffer, fence, .. } = self;
        let begin = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: `buffer` and `fence` are not in use, and each range lies in a live pool.
        unsafe {
            (calls.begin_command_buffer)(*buffer, &begin).result()?;
            for (&handle, pool) in pools.iter().filter(|(_, pool)| pool.last_job == number) {
                let mut first = 0;
                for run in pool.reset_by.chunk_by(|a, b| a == b) {
                    if run[0] == number {
                        (calls.cmd_reset_query_pool)(*buffer, handle, first, run.len() as u32);
                    }
                    first += run.len() as u32;
                }
            }
            (calls.end_command_buffer)(*buffer).result()?;
            (calls.reset_fences)(*device, 1, fence).result()?;
            let batch = vk::SubmitInfo::default().command_buffers(std::slice::from_ref(buffer));
            (calls.queue_submit)(*queue, 1, &batch, *fence).result()
        }
    }

    fn wait(&self, timeout: u64) -> VkResult<()> {
        // SAFETY: `fence` has been submitted, and is reset only by a thread that has the job alone.
        unsafe { (self.calls.wait_for_fences)(self.device, 1, &self.fence, vk::TRUE, timeout) }
            .result()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // SAFETY: `pool` and `fence` are null or the job's own, and it has completed.
        unsafe {
            (self.calls.destroy_command_pool)(self.device, self.pool, null());
            (self.calls.destroy_fence)(self.device, self.fence, null());
        }
    }
}

impl State for Resets {
    unsafe fn new(beneath: &Beneath) -> VkResult<Self> {
        Ok(Self {
            calls: Arc::new(Calls::load(beneath.lookup)),
            device: beneath.device,
            families: beneath.queue_families.iter().map(|it| it.queue_flags).collect(),
            book: Lock::default(),
            submitted: Condvar::new(),
            log: beneath.log.clone(),
        })
    }
}

impl Drop for Resets {
    fn drop(&mut self) {
        self.book.lock().in_flight.iter().for_each(|job| _ = job.wait(u64::MAX));
    }
}

impl Resets {
    /// The book, once the jobs up to `last` have completed or one has not within `timeout`.
    fn complete(&self, last: u64, timeout: u64) -> VkResult<MutexGuard<'_, Book>> {
        loop {
            let book = self.book.lock();
            let oldest = book.in_flight.front().filter(|_| book.completed < last);
            let Some(job) = oldest.cloned() else { return Ok(book) };
            drop(book);
            match job.wait(timeout) {
                Err(vk::Result::TIMEOUT) => return Ok(self.book.lock()),
                outcome => outcome?,
            }
            let mut book = self.book.lock();
            if book.in_flight.front().is_some_and(|it| Arc::ptr_eq(it, &job)) {
                book.in_flight.pop_front();
                book.completed += 1;
                book.free.push(job);
            }
        }
    }

    /// Has every reset so far take effect before what is submitted to `queue` next. On one queue, the
    /// commands on a query run in order; a job on another is waited for.
    unsafe fn prepare(&self, queue: vk::Queue) -> VkResult<()> {
        let mut book = self.complete(u64::MAX, 0)?;
        let Some(&family) = book.queues.get(&queue) else { return Ok(()) };
        while book.in_flight.back().is_some_and(|job| job.queue != queue) {
            let last = book.next_job() - 1;
            drop(book);
            book = self.complete(last, u64::MAX)?;
        }
        if !book.has_pending {
            return Ok(());
        }
        let free = book.free.iter().position(|it| it.queue == queue && Arc::strong_count(it) == 1);
        let job = match free {
            Some(index) => book.free.swap_remove(index),
            None => Arc::new(Job::new(self, queue, family)?),
        };
        self.submitted.notify_all();
        // SAFETY: only this thread has `job`, and the application keeps others from `queue`.
        unsafe { job.submit(&book.pools, book.next_job()) }
            .inspect_err(|&it| book.is_lost |= it == vk::Result::ERROR_DEVICE_LOST)?;
        book.in_flight.push_back(job);
        book.has_pending = false;
        Ok(())
    }

    fn add_queue(&self, queue: vk::Queue, family: u32) {
        if self.families.get(family as usize).is_some_and(|it| it.intersects(RESETTING_QUEUES)) {
            self.book.lock().queues.insert(queue, family);
        }
    }

    /// How many numbers each result in `pool` has, and whether each of some queries still holds what it
    /// did before its last reset. With `waits`, none does.
    fn find_stale(
        &self,
        pool: vk::QueryPool,
        queries: std::ops::Range<usize>,
        waits: bool,
    ) -> VkResult<(usize, Vec<bool>)> {
        let mut book = self.book.lock();
        let known = book.pools.get(&pool).ok_or(REFUSED)?;
        let (values, jobs) = (known.values, known.reset_by.get(queries).ok_or(REFUSED)?.to_vec());
        let last = jobs.iter().copied().max().unwrap_or(0);
        while waits && last == book.next_job() && !book.is_lost {
            book = self.submitted.wait(book).unwrap_or_else(PoisonError::into_inner);
        }
        if book.is_lost {
            return Err(vk::Result::ERROR_DEVICE_LOST);
        }
        drop(book);
        let completed = self.complete(last, if waits { u64::MAX } else { 0 })?.completed;
        Ok((values, jobs.iter().map(|&job| job > completed).collect()))
    }
}

/// Writes what a driver does for a query that is not available, and whose result has `values` numbers.
unsafe fn write_unavailable(result: *mut c_void, values: usize, flags: Flags) {
    let size = if flags.contains(Flags::TYPE_64) { 8 } else { 4 };
    let first = if flags.contains(Flags::PARTIAL) { 0 } else { values };
    let end = values + usize::from(flags.contains(Flags::WITH_AVAILABILITY));
    // SAFETY: `result` has room for the numbers that `flags` ask for.
    unsafe { result.cast::<u8>().add(first * size).write_bytes(0, (end - first) * size) }
}

hooks!(
    unsafe fn get_device_queue(
        resets: &Resets,
        device: vk::Device,
        family: u32,
        index: u32,
        out: *mut vk::Queue,
    ) {
        // SAFETY: the driver writes a queue to `out`.
        unsafe {
            (resets.calls.get_device_queue)(device, family, index, out);
            resets.add_queue(*out, family);
        }
    }

    unsafe fn get_device_queue2(
        resets: &Resets,
        device: vk::Device,
        info: *const vk::DeviceQueueInfo2,
        out: *mut vk::Queue,
    ) {
        // SAFETY: `info` is valid, and the driver writes a queue, or null, to `out`.
        unsafe {
            (resets.calls.get_device_queue2)(device, info, out);
            resets.add_queue(*out, (*info).queue_family_index);
        }
    }

    unsafe fn create_query_pool(
        resets: &Resets,
        device: vk::Device,
        info: *const vk::QueryPoolCreateInfo,
        allocator: Allocator,
        out: *mut vk::QueryPool,
    ) -> VkResult<()> {
        // SAFETY: `info` is a valid create info, and the driver has written `out` once it succeeds.
        let (info, handle) = unsafe {
            (resets.calls.create_query_pool)(device, info, allocator, out).result()?;
            (*info, *out)
        };
        let values = match info.query_type {
            vk::QueryType::PIPELINE_STATISTICS => info.pipeline_statistics.as_raw().count_ones(),
            vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT => 2,
            _ => 1,
        };
        let reset_by = vec![0; info.query_count as usize];
        resets
            .book
            .lock()
            .pools
            .insert(handle, Pool { values: values as usize, reset_by, last_job: 0 });
        Ok(())
    }

    unsafe fn destroy_query_pool(
        resets: &Resets,
        device: vk::Device,
        handle: vk::QueryPool,
        allocator: Allocator,
    ) {
        let pool = resets.book.lock().pools.remove(&handle);
        drop(resets.complete(pool.map_or(0, |it| it.last_job), u64::MAX));
        // SAFETY: no job uses `handle`, which goes down with `allocator` as they came.
        unsafe { (resets.calls.destroy_query_pool)(device, handle, allocator) }
    }

    unsafe fn reset_query_pool(
        resets: &Resets,
        _device: vk::Device,
        handle: vk::QueryPool,
        first: u32,
        count: u32,
    ) {
        let mut book = resets.book.lock();
        let job = book.next_job();
        let Some(pool) = book.pools.get_mut(&handle) else { return };
        pool.reset_by.iter_mut().skip(first as usize).take(count as usize).for_each(|it| *it = job);
        pool.last_job = job;
        book.has_pending = true;
    }

    unsafe fn get_query_pool_results(
        resets: &Resets,
        device: vk::Device,
        pool: vk::QueryPool,
        first: u32,
        count: u32,
        bytes: usize,
        data: *mut c_void,
        stride: vk::DeviceSize,
        flags: Flags,
    ) -> VkResult<()> {
        let queries = first as usize..(first + count) as usize;
        let (values, stale) = resets.find_stale(pool, queries, flags.contains(Flags::WAIT))?;
        let (next, mut index, mut outcome) = (resets.calls.get_query_pool_results, 0, Ok(()));
        for run in stale.chunk_by(|a, b| !a && !b) {
            let (offset, count) = (index as usize * stride as usize, run.len() as u32);
            // SAFETY: `data` has `bytes` bytes, with room for each query's result `stride` bytes apart.
            let result = unsafe {
                let data = data.byte_add(offset);
                if run[0] {
                    write_unavailable(data, values, flags);
                    vk::Result::NOT_READY
                } else {
                    next(device, pool, first + index, count, bytes - offset, data, stride, flags)
                }
            };
            match result {
                vk::Result::NOT_READY => outcome = Err(result),
                _ => result.result()?,
            }
            index += count;
        }
        outcome
    }

    unsafe fn queue_submit(
        resets: &Resets,
        queue: vk::Queue,
        count: u32,
        batches: *const vk::SubmitInfo,
        fence: vk::Fence,
    ) -> VkResult<()> {
        // SAFETY: this thread has `queue`, and the arguments go down as they came.
        unsafe {
            resets.prepare(queue)?;
            (resets.calls.queue_submit)(queue, count, batches, fence).result()
        }
    }

    unsafe fn queue_submit2(
        resets: &Resets,
        queue: vk::Queue,
        count: u32,
        batches: *const vk::SubmitInfo2,
        fence: vk::Fence,
    ) -> VkResult<()> {
        // SAFETY: this thread has `queue`, and the arguments go down as they came.
        unsafe {
            resets.prepare(queue)?;
            (resets.calls.queue_submit2)(queue, count, batches, fence).result()
        }
    }
);
