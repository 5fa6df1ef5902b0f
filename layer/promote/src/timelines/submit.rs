//! Sending batches to the driver, or holding them back.

use std::mem::take;
use std::sync::Arc;

use smallvec::SmallVec;
use vkmend_vk::vk::{self, Handle};
use vkmend_vk::{Arena, VkResult, hooks, log, raw};

use super::Timelines;
use super::batch::{Batch, Operation, Operations, whole};
use super::book::Signal;
use super::points::Point;
use super::sync::MutexGuard;

/// Shows that the caller holds [`Timelines::order`].
type Order<'a> = &'a MutexGuard<'a, ()>;

/// What the layer adds to the batches of one call to the driver.
#[derive(Default)]
struct Added {
    /// Its own binary semaphores, for which they wait.
    semaphores: Vec<vk::Semaphore>,
    /// The signals of timelines that it has taken from them.
    signals: Operations,
}

impl Timelines {
    /// Makes a call on a queue, which no other thread may use meanwhile.
    pub(super) fn on_queue<R>(&self, queue: vk::Queue, call: impl FnOnce() -> R) -> R {
        let in_use = self.book().queue(queue).in_use.clone();
        let _alone = in_use.lock();
        call()
    }

    /// Gives the driver batches of one kind as they are.
    unsafe fn call(&self, queue: vk::Queue, batches: &[Batch], fence: vk::Fence) -> VkResult<()> {
        macro_rules! all {
            ($kind:ident) => {
                SmallVec::<[_; 4]>::from_iter(batches.iter().filter_map(|it| match it {
                    Batch::$kind(it) => Some(*it),
                    _ => None,
                }))
                .as_ptr()
            };
        }
        let (calls, count) = (self.calls(), batches.len() as u32);
        // SAFETY: `batches` are valid, and as they are of one kind, each array has `count` of them.
        let result = self.on_queue(queue, || unsafe {
            match batches.first() {
                Some(Batch::Submit(_)) | None => {
                    (calls.queue_submit)(queue, count, all!(Submit), fence)
                }
                Some(Batch::Submit2(_)) => {
                    (calls.queue_submit2)(queue, count, all!(Submit2), fence)
                }
                Some(Batch::BindSparse(_)) => {
                    (calls.queue_bind_sparse)(queue, count, all!(BindSparse), fence)
                }
                // The application was told that it succeeded, and learns more from its next acquire.
                Some(Batch::Present(info)) => match (calls.queue_present_khr)(queue, info) {
                    vk::Result::ERROR_DEVICE_LOST => vk::Result::ERROR_DEVICE_LOST,
                    _ => vk::Result::SUCCESS,
                },
            }
        });
        self.shared.check(result.result())
    }

    /// Submits a batch that has only binary semaphores.
    fn call_empty(
        &self,
        queue: vk::Queue,
        [waits, signals]: [&[Operation]; 2],
        fence: vk::Fence,
    ) -> VkResult<()> {
        let (arena, empty) = (Arena::default(), Batch::Submit(Default::default()));
        // SAFETY: the batch points only into `arena`.
        unsafe { self.call(queue, &[empty.between(&arena, waits, signals)?], fence) }
    }

    /// The waits and signals that the driver gets in place of those of a `batch` that is ready.
    ///
    /// A wait for a signal that the driver has becomes a wait for all that the signal's queue has been
    /// given. That ends by itself, and so no binary semaphore is signalled in case one is needed.
    unsafe fn lower(&self, batch: &Batch, added: &mut Added) -> VkResult<[Operations; 2]> {
        // SAFETY: `batch` is valid.
        let [given, mut signals] = unsafe { batch.operations() };
        let mut waits = Operations::new();
        for wait in given {
            let signal =
                self.book().timelines.get_mut(&wait.semaphore).map(|it| it.signal_for(wait.value));
            match signal {
                None => waits.push(wait),
                Some(Signal::InDriver(_, point)) => {
                    let semaphore = self.pool.semaphore()?;
                    self.call_empty(point.queue, [&[], &[whole(semaphore)]], vk::Fence::null())?;
                    added.semaphores.push(semaphore);
                    waits.push(wait.semaphore(semaphore).value(0));
                }
                Some(Signal::Done | Signal::Missing) => {}
            }
        }
        let book = self.book();
        let is_timeline = |it: &Operation| book.timelines.contains_key(&it.semaphore);
        added.signals.extend(signals.iter().copied().filter(is_timeline));
        signals.retain(|it| !is_timeline(it));
        Ok([waits, signals])
    }

    /// Sends a run from [`Self::length_of_run`], and then `fence`. A failure that comes too late to
    /// leave all as it was goes through `give_up`.
    unsafe fn send(
        &self,
        queue: vk::Queue,
        run: &[Batch],
        fence: vk::Fence,
        give_up: impl Fn(vk::Result) -> vk::Result + Copy,
    ) -> VkResult<()> {
        let (arena, mut added) = (Arena::default(), Added::default());
        // Nothing on a queue follows a sparse bind unless it waits for it, so an empty batch does.
        let is_sparse = matches!(run, [Batch::BindSparse(_)]);
        let bound = is_sparse.then(|| self.pool.semaphore()).transpose()?;
        added.semaphores.extend(bound);
        let mut batches = SmallVec::<[_; 4]>::new();
        for batch in run {
            // SAFETY: `batch` is valid, and `arena` outlives the call that takes its copy.
            batches.push(unsafe {
                let [waits, mut signals] = self.lower(batch, &mut added)?;
                signals.extend(bound.map(whole));
                batch.between(&arena, &waits, &signals)?
            });
        }
        if added.semaphores.is_empty() && added.signals.is_empty() {
            // SAFETY: `batches` are valid, and have only the application's binary semaphores.
            return unsafe { self.call(queue, &batches, fence) };
        }

        let point = Arc::new(Point::new(&self.pool, queue, added.semaphores)?);
        // SAFETY: `batches` are valid, and each of the layer's semaphores in them has been signalled.
        unsafe {
            self.call(queue, &batches, if is_sparse { vk::Fence::null() } else { point.fence })
        }?;
        if let Some(bound) = bound {
            self.call_empty(queue, [&[whole(bound)], &[]], point.fence).map_err(give_up)?;
        }
        let mut book = self.book();
        for signal in &added.signals {
            let timeline = book.timelines.get_mut(&signal.semaphore);
            timeline.into_iter().for_each(|it| it.add_signal(signal.value, point.clone()));
        }
        book.queue(queue).in_flight.push_back(point);
        drop(book);
        // The application's fence comes last, so that whoever sees it signalled sees the values too.
        match fence.is_null() {
            true => Ok(()),
            // SAFETY: there is no batch, and `fence` is the application's, to be signalled.
            false => unsafe { self.call(queue, &[], fence) }.map_err(give_up),
        }
    }

    /// A call that has been carried out in part, or has already returned, can fail only by losing the
    /// device. The application may then free anything, so the queues must be idle first.
    fn give_up(&self, _: Order, error: vk::Result) -> vk::Result {
        if error != vk::Result::ERROR_DEVICE_LOST {
            log!(self.log, Error, "the device is lost: a delayed submission failed with {error:?}");
            let queues: Vec<_> = self.book().queues.iter().map(|it| it.handle).collect();
            queues.into_iter().for_each(|queue| _ = self.wait_idle(queue));
        }
        self.shared.lose_device()
    }

    /// The driver's `vkQueueWaitIdle`.
    pub(super) fn wait_idle(&self, queue: vk::Queue) -> VkResult<()> {
        // SAFETY: `queue` is the device's, and `on_queue` keeps other threads from it.
        self.on_queue(queue, || unsafe { (self.calls().queue_wait_idle)(queue) }).result()
    }

    /// Sends all that need not be held back any longer, and wakes the threads that wait.
    pub(super) fn release(&self) {
        self.shared.changed.notify_all();
        if self.book().all_held().next().is_none() {
            return;
        }
        let order = self.order.lock();
        loop {
            let Some((queue, held)) = self.book().next_to_release() else { return };
            let run = held.batch.as_ref().map(|it| it.value);
            // SAFETY: the batch points into `held`, and what it names lives until it has completed.
            if let Err(error) = unsafe { self.send(queue, run.as_slice(), held.fence, |it| it) } {
                _ = self.give_up(&order, error);
            }
            self.book().queue(queue).held.pop_front();
            self.shared.changed.notify_all();
        }
    }

    /// How many of `batches` the driver can have in one call: those that are ready, as far as the first
    /// that needs a fence of its own.
    unsafe fn length_of_run(&self, batches: &[Batch]) -> usize {
        let book = self.book();
        for (index, batch) in batches.iter().enumerate() {
            // SAFETY: `batch` is valid.
            let operations = unsafe { batch.operations() };
            if !book.is_ready(&operations) {
                return index;
            }
            let signals = operations[1].iter().any(|it| book.timelines.contains_key(&it.semaphore));
            if signals || matches!(batch, Batch::BindSparse(_)) {
                return index + 1;
            }
        }
        batches.len()
    }

    unsafe fn submit(
        &self,
        queue: vk::Queue,
        batches: impl Iterator<Item = Batch>,
        mut fence: vk::Fence,
    ) -> VkResult<()> {
        let batches: SmallVec<[_; 4]> = batches.collect();
        self.retire()?;
        self.book().check_device()?;
        let (mut rest, is_behind) = (&batches[..], !self.book().queue(queue).held.is_empty());
        let give_up = |error| self.give_up(&self.order.lock(), error);
        let fail = |error, left| if left < batches.len() { give_up(error) } else { error };
        // SAFETY: `batches` are valid during the call, and what is held back is a copy.
        unsafe {
            while !is_behind && (!rest.is_empty() || !fence.is_null()) {
                let (run, others) = rest.split_at(self.length_of_run(rest));
                if run.is_empty() && !others.is_empty() {
                    break;
                }
                let last_fence =
                    if others.is_empty() { take(&mut fence) } else { vk::Fence::null() };
                self.send(queue, run, last_fence, give_up).map_err(|it| fail(it, rest.len()))?;
                rest = others;
            }
            let copies: VkResult<Vec<_>> = rest.iter().map(|batch| batch.seal()).collect();
            let copies = copies.map_err(|it| fail(it, rest.len()))?;
            let mut book = self.book();
            copies.into_iter().for_each(|it| book.hold(queue, Some(it), vk::Fence::null()));
            if !fence.is_null() {
                book.hold(queue, None, fence);
            }
        }
        self.release();
        // Another thread may have given up before this one's batches reached the driver.
        let outcome = self.book().check_device();
        outcome.inspect_err(|_| _ = self.wait_idle(queue))
    }
}

hooks!(
    unsafe fn queue_submit(
        timelines: &Timelines,
        queue: vk::Queue,
        count: u32,
        first: *const vk::SubmitInfo,
        fence: vk::Fence,
    ) -> VkResult<()> {
        // SAFETY: `first` has `count` valid batches.
        unsafe {
            let batches = raw::slice(first.cast(), count).iter().copied().map(Batch::Submit);
            timelines.submit(queue, batches, fence)
        }
    }

    unsafe fn queue_submit2(
        timelines: &Timelines,
        queue: vk::Queue,
        count: u32,
        first: *const vk::SubmitInfo2,
        fence: vk::Fence,
    ) -> VkResult<()> {
        // SAFETY: `first` has `count` valid batches.
        unsafe {
            let batches = raw::slice(first.cast(), count).iter().copied().map(Batch::Submit2);
            timelines.submit(queue, batches, fence)
        }
    }

    unsafe fn queue_bind_sparse(
        timelines: &Timelines,
        queue: vk::Queue,
        count: u32,
        first: *const vk::BindSparseInfo,
        fence: vk::Fence,
    ) -> VkResult<()> {
        // SAFETY: `first` has `count` valid batches.
        unsafe {
            let batches = raw::slice(first.cast(), count).iter().copied().map(Batch::BindSparse);
            timelines.submit(queue, batches, fence)
        }
    }

    /// Labels are not held back, so they may reach a tool before the batches that they follow.
    unsafe fn queue_begin_debug_utils_label_ext(
        timelines: &Timelines,
        queue: vk::Queue,
        label: *const vk::DebugUtilsLabelEXT,
    ) {
        let next = timelines.calls().queue_begin_debug_utils_label_ext;
        // SAFETY: `label` goes down as it came.
        timelines.on_queue(queue, || unsafe { next(queue, label) })
    }

    unsafe fn queue_insert_debug_utils_label_ext(
        timelines: &Timelines,
        queue: vk::Queue,
        label: *const vk::DebugUtilsLabelEXT,
    ) {
        let next = timelines.calls().queue_insert_debug_utils_label_ext;
        // SAFETY: `label` goes down as it came.
        timelines.on_queue(queue, || unsafe { next(queue, label) })
    }

    unsafe fn queue_end_debug_utils_label_ext(timelines: &Timelines, queue: vk::Queue) {
        let next = timelines.calls().queue_end_debug_utils_label_ext;
        // SAFETY: `queue` has an open label.
        timelines.on_queue(queue, || unsafe { next(queue) })
    }
);
