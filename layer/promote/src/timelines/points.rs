//! The layer's own fences and binary semaphores, which are used again once their batch is done.

use std::ptr::null;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use smallvec::SmallVec;
use vkmend_vk::{Lock, VkResult, vk};

use super::Calls;
use super::sync::AtomicBool;

pub struct Pool {
    pub device: vk::Device,
    pub calls: Calls,
    fences: Lock<Objects<vk::Fence>>,
    semaphores: Lock<Objects<vk::Semaphore>>,
}

#[derive(Default)]
struct Objects<H> {
    all: Vec<H>,
    /// A fence here is signalled, and a semaphore is not. Those of a batch that failed never come back.
    free: Vec<H>,
}

impl Pool {
    pub(super) fn new(device: vk::Device, calls: Calls) -> Self {
        Self { device, calls, fences: Lock::default(), semaphores: Lock::default() }
    }

    /// An unsignalled binary semaphore, to be given to the [`Point`] of the batch that waits for it.
    pub fn semaphore(&self) -> VkResult<vk::Semaphore> {
        if let Some(semaphore) = self.semaphores.lock().free.pop() {
            return Ok(semaphore);
        }
        let (info, mut semaphore) = (vk::SemaphoreCreateInfo::default(), vk::Semaphore::null());
        // SAFETY: `info` has no pointers, and `semaphore` is there to be written.
        unsafe { (self.calls.create_semaphore)(self.device, &info, null(), &mut semaphore) }
            .result()?;
        self.semaphores.lock().all.push(semaphore);
        Ok(semaphore)
    }

    fn fence(&self) -> VkResult<vk::Fence> {
        let free = self.fences.lock().free.pop();
        if let Some(fence) = free {
            // SAFETY: a free `fence` is signalled, and no other thread has it.
            return unsafe { (self.calls.reset_fences)(self.device, 1, &fence) }
                .result_with_success(fence);
        }
        let (info, mut fence) = (vk::FenceCreateInfo::default(), vk::Fence::null());
        // SAFETY: `info` has no pointers, and `fence` is there to be written.
        unsafe { (self.calls.create_fence)(self.device, &info, null(), &mut fence) }.result()?;
        self.fences.lock().all.push(fence);
        Ok(fence)
    }

    /// Waits until any of `points` is reached, or for `timeout` nanoseconds.
    pub fn wait_for_any(&self, points: &[&Point], timeout: u64) -> VkResult<()> {
        let fences: SmallVec<[_; 4]> = points.iter().map(|point| point.fence).collect();
        let (wait, count) = (self.calls.wait_for_fences, fences.len() as u32);
        // SAFETY: `fences` has `count` fences, none of which is reset while its point lives.
        match (unsafe { wait(self.device, count, fences.as_ptr(), vk::FALSE, timeout) }, points) {
            (vk::Result::SUCCESS, [point]) => point.is_reached.store(true, Release),
            (vk::Result::SUCCESS, _) => points.iter().try_for_each(|it| it.poll().map(drop))?,
            (vk::Result::TIMEOUT, _) => {}
            (error, _) => return Err(error),
        }
        Ok(())
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: every point is gone, and the device's queues are done with these objects.
        unsafe {
            for &fence in &self.fences.lock().all {
                (self.calls.destroy_fence)(self.device, fence, null());
            }
            for &semaphore in &self.semaphores.lock().all {
                (self.calls.destroy_semaphore)(self.device, semaphore, null());
            }
        }
    }
}

/// The end of some batches on a queue.
pub struct Point {
    pub queue: vk::Queue,
    pub fence: vk::Fence,
    /// The layer's own, for which those batches wait.
    semaphores: Vec<vk::Semaphore>,
    /// Whether the driver has said so.
    is_reached: AtomicBool,
    is_watched: AtomicBool,
    pool: Arc<Pool>,
}

impl Point {
    pub fn new(
        pool: &Arc<Pool>,
        queue: vk::Queue,
        semaphores: Vec<vk::Semaphore>,
    ) -> VkResult<Self> {
        let (is_reached, is_watched) = Default::default();
        let (fence, pool) = (pool.fence()?, pool.clone());
        Ok(Self { queue, fence, semaphores, is_reached, is_watched, pool })
    }

    pub fn is_reached(&self) -> bool {
        self.is_reached.load(Acquire)
    }

    /// Marks it as watched or not, and returns what it was.
    pub fn set_watched(&self, is_watched: bool) -> bool {
        self.is_watched.swap(is_watched, AcqRel)
    }

    /// Asks the driver whether it is reached.
    pub fn poll(&self) -> VkResult<bool> {
        // SAFETY: `fence` is not reset while this lives.
        match unsafe { (self.pool.calls.get_fence_status)(self.pool.device, self.fence) } {
            vk::Result::SUCCESS => self.is_reached.store(true, Release),
            vk::Result::NOT_READY => {}
            error => return Err(error),
        }
        Ok(self.is_reached())
    }

    pub fn wait(&self, timeout: u64) -> VkResult<()> {
        self.pool.wait_for_any(&[self], timeout)
    }
}

impl Drop for Point {
    fn drop(&mut self) {
        if self.is_reached() {
            self.pool.fences.lock().free.push(self.fence);
            self.pool.semaphores.lock().free.append(&mut self.semaphores);
        }
    }
}
