//! `VK_KHR_timeline_semaphore`, from fences and binary semaphores.
//!
//! A batch that signals a timeline goes to the driver with a fence, its [`Point`](points::Point).
//! A batch that waits for a signal which the driver already has gets a binary semaphore from that
//! signal's queue. A batch that waits for any other is held back, with all that follows it on its
//! queue, and is sent by whichever thread brings the signal. So the driver gets only work that ends
//! by itself, and no submission needs a thread of the layer's.
//!
//! Locks are taken in the order `order`, a queue's `in_use`, `book`.

mod batch;
mod book;
mod points;
mod present;
mod submit;
#[cfg(test)]
mod tests;
mod waits;

use std::sync::Arc;

use vkmend_policy::settings::Setting;
use vkmend_policy::{Extension, Feature, Property};
use vkmend_vk::log::Log;
use vkmend_vk::{Allocator, Arena, VkResult, chain, commands, hooks, service, vk};

use self::book::{Book, Timeline};
use self::points::Pool;
use self::sync::{Condvar, JoinHandle, Lock, MutexGuard};
use crate::part::{Beneath, Part, State};

/// The unit tests put `loom`'s in the place of these.
#[cfg(not(test))]
mod sync {
    pub use std::sync::atomic::AtomicBool;
    pub use std::sync::{Condvar, MutexGuard};
    pub use std::thread::{Builder, JoinHandle};

    pub use vkmend_vk::Lock;
}
#[cfg(test)]
use self::tests::sync;

const TIMELINES: Setting = Setting::switch("timelines");

pub const PART: Part = Part {
    setting: Some(&TIMELINES),
    extension: Some((Extension::VK_KHR_timeline_semaphore, 2)),
    core_minor: 2,
    feature: Some(Feature::timelineSemaphore),
    // The host waits for the commands that serve a host query reset. In the driver's own timelines,
    // those could stand behind a wait for a signal that the same thread has yet to give.
    is_missing: |_, driver| {
        !driver.has(Feature::timelineSemaphore)
            || driver.promoted_features.contains(&Feature::hostQueryReset)
    },
    show: |driver| {
        driver.properties.insert(Property::maxTimelineSemaphoreValueDifference, u64::MAX);
    },
    brings: &[
        commands::get_semaphore_counter_value.command(),
        commands::signal_semaphore.command(),
        commands::wait_semaphores.command(),
    ],
    ..Part::with_state::<Timelines>(
        "timelines",
        "timeline semaphores are made of fences",
        &[HOOKS, submit::HOOKS, waits::HOOKS, present::HOOKS],
    )
};

commands! {
    struct Calls {
        create_semaphore, destroy_semaphore, get_semaphore_fd_khr,
        create_fence, destroy_fence, reset_fences, get_fence_status, wait_for_fences, get_fence_fd_khr,
        queue_submit, queue_submit2, queue_bind_sparse, queue_wait_idle, device_wait_idle,
        queue_present_khr, queue_signal_release_image_android,
        acquire_next_image_khr, acquire_next_image2_khr,
        queue_begin_debug_utils_label_ext, queue_end_debug_utils_label_ext,
        queue_insert_debug_utils_label_ext,
    }
}

struct Timelines {
    pool: Arc<Pool>,
    /// Held while batches that were held back are sent, which keeps those in order. Where nothing is held
    /// back, no call takes it.
    order: Lock<()>,
    shared: Arc<Shared>,
    /// Each waits for one point; see [`waits`].
    watchers: Lock<Vec<JoinHandle<()>>>,
    log: Arc<Log>,
}

service!(Timelines, log);

/// What threads that wait on the host look at.
#[derive(Default)]
struct Shared {
    /// Never held across a call to the driver.
    book: Lock<Book>,
    /// Notified after a host signal, a batch that was sent, a watched point or a lost device.
    changed: Condvar,
}

impl Shared {
    /// Drops all that is held back, and ends every wait.
    fn lose_device(&self) -> vk::Result {
        self.book.lock().lose_device();
        self.changed.notify_all();
        vk::Result::ERROR_DEVICE_LOST
    }

    /// Takes note if the driver says that the device is lost.
    fn check<T>(&self, result: VkResult<T>) -> VkResult<T> {
        result
            .map_err(|it| if it == vk::Result::ERROR_DEVICE_LOST { self.lose_device() } else { it })
    }
}

impl State for Timelines {
    unsafe fn new(beneath: &Beneath) -> VkResult<Self> {
        Ok(Self {
            pool: Arc::new(Pool::new(beneath.device, Calls::load(beneath.lookup))),
            order: Lock::default(),
            shared: Arc::default(),
            watchers: Lock::default(),
            log: beneath.log.clone(),
        })
    }
}

impl Timelines {
    fn calls(&self) -> &Calls {
        &self.pool.calls
    }

    fn book(&self) -> MutexGuard<'_, Book> {
        self.shared.book.lock()
    }

    /// Asks the driver which points have been reached, and lets those go.
    fn retire(&self) -> VkResult<()> {
        let mut queue = 0;
        loop {
            let Some(oldest) = self.book().oldest_point(queue) else { return Ok(()) };
            if !oldest.map_or(Ok(false), |point| self.shared.check(point.poll()))? {
                queue += 1;
            }
        }
    }
}

impl Drop for Timelines {
    fn drop(&mut self) {
        // The application has waited for its own batches, but the layer's empty ones may follow those.
        let book = std::mem::take(&mut *self.book());
        for point in book.queues.iter().flat_map(|queue| &queue.in_flight) {
            _ = point.wait(u64::MAX);
        }
        self.watchers.lock().drain(..).for_each(|watcher| drop(watcher.join()));
    }
}

hooks!(
    /// A timeline's handle is that of a binary semaphore which is never used.
    unsafe fn create_semaphore(
        timelines: &Timelines,
        device: vk::Device,
        info: *const vk::SemaphoreCreateInfo,
        allocator: Allocator,
        out: *mut vk::Semaphore,
    ) -> VkResult<()> {
        let arena = Arena::default();
        // SAFETY: `info` has a valid chain, and the driver has written `out` once it succeeds.
        let (kind, handle) = unsafe {
            let mut info = *info;
            let kind = chain::remove::<vk::SemaphoreTypeCreateInfo>(&arena, &mut info.p_next)?;
            (timelines.calls().create_semaphore)(device, &info, allocator, out).result()?;
            (kind, *out)
        };
        if let Some(kind) = kind.filter(|it| it.semaphore_type == vk::SemaphoreType::TIMELINE) {
            timelines.book().timelines.insert(handle, Timeline::new(kind.initial_value));
        }
        Ok(())
    }

    unsafe fn destroy_semaphore(
        timelines: &Timelines,
        device: vk::Device,
        semaphore: vk::Semaphore,
        allocator: Allocator,
    ) {
        timelines.book().timelines.remove(&semaphore);
        // SAFETY: `semaphore` and `allocator` go down as they came.
        unsafe { (timelines.calls().destroy_semaphore)(device, semaphore, allocator) }
    }

    unsafe fn get_semaphore_counter_value(
        timelines: &Timelines,
        _device: vk::Device,
        semaphore: vk::Semaphore,
        out: *mut u64,
    ) -> VkResult<()> {
        timelines.retire()?;
        let mut book = timelines.book();
        book.check_device()?;
        let value = book.timelines.get_mut(&semaphore).ok_or(vkmend_vk::REFUSED)?.value();
        // SAFETY: `out` is there to be written.
        unsafe { out.write(value) };
        Ok(())
    }

    unsafe fn signal_semaphore(
        timelines: &Timelines,
        _device: vk::Device,
        info: *const vk::SemaphoreSignalInfo,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid.
        let vk::SemaphoreSignalInfo { semaphore, value, .. } = unsafe { *info };
        timelines.book().timelines.get_mut(&semaphore).ok_or(vkmend_vk::REFUSED)?.reach(value);
        timelines.release();
        Ok(())
    }
);
