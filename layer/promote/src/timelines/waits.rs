//! Waits on the host. A thread waits for what is held back on a condition variable, and for what the
//! driver has on a fence.
//!
//! It cannot wait on both at once. So where either could end its wait, as in a wait for any of several
//! semaphores, each fence gets a thread that watches it, and that ends when the fence is signalled.

use std::ffi::c_int;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use smallvec::SmallVec;
use vkmend_vk::{REFUSED, VkResult, hooks, raw, vk};

use super::Timelines;
use super::book::{Book, Held, Signal};
use super::points::Point;
use super::sync::{Builder, MutexGuard};

const WATCHER_STACK_BYTES: usize = 256 << 10;

/// When a wait times out, if ever.
#[derive(Clone, Copy)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    const NEVER: Self = Self(None);

    pub fn after(nanoseconds: u64) -> Self {
        let end = || Instant::now().checked_add(Duration::from_nanos(nanoseconds));
        Self((nanoseconds != u64::MAX).then(end).flatten())
    }

    fn left(self) -> Option<Duration> {
        self.0.map(|end| end.saturating_duration_since(Instant::now()))
    }

    /// What is left, as Vulkan takes it.
    pub fn timeout(self) -> u64 {
        self.left().map_or(u64::MAX, |left| left.as_nanos() as u64)
    }
}

impl Timelines {
    /// Sleeps until the book may have changed.
    fn sleep<'a>(&self, book: MutexGuard<'a, Book>, deadline: Deadline) -> MutexGuard<'a, Book> {
        let changed = &self.shared.changed;
        match deadline.left() {
            Some(left) => {
                changed.wait_timeout(book, left).unwrap_or_else(PoisonError::into_inner).0
            }
            None => changed.wait(book).unwrap_or_else(PoisonError::into_inner),
        }
    }

    /// Waits for as long as `is_held` finds something in the book.
    pub(super) fn wait_while(
        &self,
        deadline: Deadline,
        is_held: impl Fn(&mut Book) -> bool,
    ) -> VkResult<()> {
        let mut book = self.book();
        while is_held(&mut book) {
            if deadline.timeout() == 0 {
                return Err(vk::Result::TIMEOUT);
            }
            book = self.sleep(book, deadline);
        }
        book.check_device()
    }

    /// Waits until the driver has all that is held back and that `picks`.
    pub(super) fn wait_until_sent(&self, picks: impl Fn(&Held) -> bool) -> VkResult<()> {
        self.wait_while(Deadline::NEVER, |book| book.all_held().any(&picks))
    }

    /// Has the sleepers woken once `point` is reached. False if no thread can be had for that.
    fn watch(&self, point: &Arc<Point>) -> bool {
        if point.set_watched(true) {
            return true;
        }
        let (shared, watched) = (self.shared.clone(), point.clone());
        let watch = move || {
            while !watched.is_reached() && watched.wait(u64::MAX).is_ok() {}
            if !watched.is_reached() {
                _ = shared.lose_device();
            }
            // A thread that saw the point as not reached is asleep by the time that the book is free.
            let _book = shared.book.lock();
            shared.changed.notify_all();
        };
        let builder = Builder::new().name("vkmend-timeline".into());
        let mut watchers = self.watchers.lock();
        watchers.extract_if(.., |it| it.is_finished()).for_each(|it| drop(it.join()));
        let started = builder.stack_size(WATCHER_STACK_BYTES).spawn(watch);
        let has_started = started.map(|watcher| watchers.push(watcher)).is_ok();
        point.set_watched(has_started);
        has_started
    }

    fn wait(
        &self,
        waits: &[(vk::Semaphore, u64)],
        is_any: bool,
        deadline: Deadline,
    ) -> VkResult<()> {
        loop {
            let is_last_look = deadline.timeout() == 0;
            if is_last_look {
                self.retire()?;
            }
            let mut book = self.book();
            book.check_device()?;
            // The host may signal any value below a pending one. So only the point of the very value
            // that is waited for is sure to be what ends that wait.
            let (mut points, mut sure, mut left) = (SmallVec::<[_; 4]>::new(), Vec::new(), 0);
            for &(semaphore, value) in waits {
                match book.timelines.get_mut(&semaphore).ok_or(REFUSED)?.signal_for(value) {
                    Signal::Done => continue,
                    Signal::InDriver(given, point) if given == value => sure.push(point),
                    Signal::InDriver(_, point) => points.push(point),
                    Signal::Missing => {}
                }
                left += 1;
            }
            if left == 0 || (is_any && left < waits.len()) {
                return Ok(());
            }
            if is_last_look {
                return Err(vk::Result::TIMEOUT);
            }
            let needs_only_fences = if is_any { sure.len() == left } else { !sure.is_empty() };
            if needs_only_fences {
                points.clear();
            }
            points.extend(sure);
            // Without a watcher the wait may end late, but the driver's work does end.
            if !needs_only_fences && points.iter().all(|point| self.watch(point)) {
                drop(self.sleep(book, deadline));
                continue;
            }
            drop(book);
            let points: SmallVec<[_; 4]> = points.iter().map(|point| &**point).collect();
            self.shared.check(self.pool.wait_for_any(&points, deadline.timeout()))?;
        }
    }
}

hooks!(
    unsafe fn wait_semaphores(
        timelines: &Timelines,
        _device: vk::Device,
        info: *const vk::SemaphoreWaitInfo,
        timeout: u64,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid, and has as many semaphores and values as it counts.
        let (flags, semaphores, values) = unsafe {
            let count = (*info).semaphore_count;
            (
                (*info).flags,
                raw::slice((*info).p_semaphores, count),
                raw::slice((*info).p_values, count),
            )
        };
        let waits: SmallVec<[_; 4]> =
            semaphores.iter().copied().zip(values.iter().copied()).collect();
        timelines.wait(
            &waits,
            flags.contains(vk::SemaphoreWaitFlags::ANY),
            Deadline::after(timeout),
        )
    }

    /// A wait for any of several fences, of which only some are held back, is left to the driver:
    /// Vulkan lets one thread submit a fence for which another waits.
    unsafe fn wait_for_fences(
        timelines: &Timelines,
        device: vk::Device,
        count: u32,
        first: *const vk::Fence,
        wait_all: vk::Bool32,
        timeout: u64,
    ) -> VkResult<()> {
        // SAFETY: `first` has `count` fences.
        let (fences, deadline) = (unsafe { raw::slice(first, count) }, Deadline::after(timeout));
        timelines.wait_while(deadline, |book| {
            let is_held = |&fence: &vk::Fence| book.all_held().any(|it| it.fence == fence);
            if wait_all == vk::FALSE {
                fences.iter().all(is_held)
            } else {
                fences.iter().any(is_held)
            }
        })?;
        let next = timelines.calls().wait_for_fences;
        // SAFETY: the fences go down as they came.
        let result = unsafe { next(device, count, first, wait_all, deadline.timeout()) };
        timelines.shared.check(result.result())
    }

    unsafe fn get_fence_status(
        timelines: &Timelines,
        device: vk::Device,
        fence: vk::Fence,
    ) -> VkResult<()> {
        let book = timelines.book();
        book.check_device()?;
        if book.all_held().any(|it| it.fence == fence) {
            return Err(vk::Result::NOT_READY);
        }
        drop(book);
        // SAFETY: `fence` goes down as it came.
        timelines
            .shared
            .check(unsafe { (timelines.calls().get_fence_status)(device, fence) }.result())
    }

    /// A sync file stands for a signal that the driver has been given.
    unsafe fn get_fence_fd_khr(
        timelines: &Timelines,
        device: vk::Device,
        info: *const vk::FenceGetFdInfoKHR,
        out: *mut c_int,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid, and goes down with `out` as they came.
        unsafe {
            if (*info).handle_type == vk::ExternalFenceHandleTypeFlags::SYNC_FD {
                timelines.wait_until_sent(|it| it.fence == (*info).fence)?;
            }
            (timelines.calls().get_fence_fd_khr)(device, info, out).result()
        }
    }

    /// The signal cannot depend on a missing one (VUID-VkSemaphoreGetFdInfoKHR-handleType-03254), but
    /// another thread may still be releasing it.
    unsafe fn get_semaphore_fd_khr(
        timelines: &Timelines,
        device: vk::Device,
        info: *const vk::SemaphoreGetFdInfoKHR,
        out: *mut c_int,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid, and goes down with `out` as they came.
        unsafe {
            if (*info).handle_type == vk::ExternalSemaphoreHandleTypeFlags::SYNC_FD {
                timelines.wait_until_sent(|it| it.uses((*info).semaphore))?;
            }
            (timelines.calls().get_semaphore_fd_khr)(device, info, out).result()
        }
    }

    unsafe fn queue_wait_idle(timelines: &Timelines, queue: vk::Queue) -> VkResult<()> {
        let sent = timelines.wait_while(Deadline::NEVER, |book| !book.queue(queue).held.is_empty());
        // Until its last signal is reached, a submission to another queue may need this one.
        let last = timelines.book().queue(queue).in_flight.back().cloned();
        let reached = last.map_or(Ok(()), |point| point.wait(u64::MAX));
        timelines.shared.check(sent.and(reached).and(timelines.wait_idle(queue)))
    }

    unsafe fn device_wait_idle(timelines: &Timelines, device: vk::Device) -> VkResult<()> {
        let sent = timelines.wait_until_sent(|_| true);
        // A thread that lost the device may still be using a queue.
        drop(timelines.order.lock());
        // SAFETY: the application keeps its threads from the queues, and nothing is left to release.
        let idle = unsafe { (timelines.calls().device_wait_idle)(device) };
        timelines.shared.check(sent.and(idle.result()))
    }
);
