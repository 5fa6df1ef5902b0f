//! Presents. Only its semaphores order a present after other work, so it passes what is held back
//! and signals none of them.
//!
//! Vulkan forbids a present that depends on a missing signal
//! (VUID-vkQueuePresentKHR-pWaitSemaphores-03268). One that does is held back like any batch, with the
//! later presents to its swapchains, so that a program with one thread can go on to give the signal.

use std::ffi::c_int;

use vkmend_vk::{VkResult, hooks, vk};

use super::Timelines;
use super::batch::Batch;
use super::book::Book;
use super::waits::Deadline;

/// How often the driver is asked for an image while a present to its swapchain is held back.
const ACQUIRE_NANOSECONDS: u64 = 10_000_000;

fn holds_present(book: &Book, swapchain: vk::SwapchainKHR) -> bool {
    book.all_held().any(|it| it.swapchains().contains(&swapchain))
}

impl Timelines {
    /// Calls `acquire` with a timeout. It must not run beside a present to `swapchain`, so it cannot
    /// block while another thread may have to send one.
    fn acquire(
        &self,
        swapchain: vk::SwapchainKHR,
        timeout: u64,
        acquire: impl Fn(u64) -> vk::Result,
    ) -> VkResult<()> {
        let deadline = Deadline::after(timeout);
        while holds_present(&self.book(), swapchain) {
            let order = self.order.lock();
            match acquire(0) {
                vk::Result::NOT_READY if timeout != 0 => drop(order),
                result => return self.shared.check(result.result()),
            }
            let pause = Deadline::after(deadline.timeout().min(ACQUIRE_NANOSECONDS));
            match self.wait_while(pause, |book| holds_present(book, swapchain)) {
                Err(vk::Result::TIMEOUT) if deadline.timeout() != 0 => {}
                outcome => outcome?,
            }
        }
        // Only a timeout of zero may end in `VK_NOT_READY`.
        self.shared.check(acquire(deadline.timeout().max(timeout.min(1))).result())
    }
}

hooks!(
    unsafe fn queue_present_khr(
        timelines: &Timelines,
        queue: vk::Queue,
        info: *const vk::PresentInfoKHR,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid, and its `pResults` is null or has room for each swapchain's.
        unsafe {
            // Another thread may have given a signal, and not yet sent what that releases.
            timelines.release();
            let (batch, mut book) = (Batch::Present(*info.cast()), timelines.book());
            book.check_device()?;
            let follows = batch.swapchains().iter().any(|&it| holds_present(&book, it));
            if follows || !book.is_ready(&batch.operations()) {
                book.hold(queue, Some(batch.seal()?), vk::Fence::null());
                let count = if (*info).p_results.is_null() { 0 } else { (*info).swapchain_count };
                (0..count as usize)
                    .for_each(|it| (*info).p_results.add(it).write(vk::Result::SUCCESS));
                drop(book);
                timelines.release();
                return Ok(());
            }
            drop(book);
            let result =
                timelines.on_queue(queue, || (timelines.calls().queue_present_khr)(queue, info));
            timelines.shared.check(result.result())
        }
    }

    /// Android's loader presents with this, where it stands above `vkmendWrap`.
    unsafe fn queue_signal_release_image_android(
        timelines: &Timelines,
        queue: vk::Queue,
        count: u32,
        waits: *const vk::Semaphore,
        image: vk::Image,
        out: *mut c_int,
    ) -> VkResult<()> {
        let next = timelines.calls().queue_signal_release_image_android;
        // SAFETY: `waits` has `count` semaphores, and the arguments go down as they came.
        unsafe {
            let semaphores = vkmend_vk::raw::slice(waits, count);
            timelines.wait_until_sent(|held| semaphores.iter().any(|&it| held.uses(it)))?;
            timelines.on_queue(queue, || next(queue, count, waits, image, out)).result()
        }
    }

    unsafe fn acquire_next_image_khr(
        timelines: &Timelines,
        device: vk::Device,
        swapchain: vk::SwapchainKHR,
        timeout: u64,
        semaphore: vk::Semaphore,
        fence: vk::Fence,
        out: *mut u32,
    ) -> VkResult<()> {
        let next = timelines.calls().acquire_next_image_khr;
        // SAFETY: but for the timeout, the arguments go down as they came.
        let acquire = |timeout| unsafe { next(device, swapchain, timeout, semaphore, fence, out) };
        timelines.acquire(swapchain, timeout, acquire)
    }

    unsafe fn acquire_next_image2_khr(
        timelines: &Timelines,
        device: vk::Device,
        info: *const vk::AcquireNextImageInfoKHR,
        out: *mut u32,
    ) -> VkResult<()> {
        let next = timelines.calls().acquire_next_image2_khr;
        // SAFETY: `info` is valid, and but for its timeout goes down with `out` as they came.
        unsafe {
            let acquire = |timeout| next(device, &(*info).timeout(timeout), out);
            timelines.acquire((*info).swapchain, (*info).timeout, acquire)
        }
    }
);
