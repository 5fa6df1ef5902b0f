//! A Vulkan 1.1 driver with only queues, fences and binary semaphores, which runs batches in any
//! order that those allow. It knows what each batch's timelines mean, and notes every fault.
//!
//! This file is compiled twice: with the standard locks, and with `loom`'s.

use std::collections::HashMap;
use std::ffi::CStr;

use vkmend_vk::vk::{self, Handle};
use vkmend_vk::{Allocator, commands, hooks, raw};

use super::sync::{Condvar, Mutex, MutexGuard};

pub const QUEUES: usize = 3;

/// A timeline's semaphore with a value.
pub type Point = (vk::Semaphore, u64);

/// What the application means by a batch.
#[derive(Clone, Default)]
pub struct Work {
    pub waits: Vec<Point>,
    pub signals: Vec<Point>,
    /// It does not end until [`Driver::open_gates`].
    pub is_gated: bool,
    pub is_done: bool,
}

#[derive(Default)]
struct Batch {
    queue: usize,
    is_sparse: bool,
    /// Those that it has not had yet.
    waits: Vec<vk::Semaphore>,
    /// An index into [`State::works`], which the batch has as its command buffer or its buffer.
    work: Option<usize>,
    signals: Vec<vk::Semaphore>,
    fence: vk::Fence,
}

/// A fence or a binary semaphore.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Payload {
    Unsignalled,
    Submitted,
    Signalled,
}

#[derive(Default)]
pub struct State {
    pub works: Vec<Work>,
    /// What each timeline has truly reached.
    pub values: HashMap<vk::Semaphore, u64>,
    pub faults: Vec<String>,
    pub submissions: usize,
    /// What the next submission returns, in place of doing anything.
    pub failure: Option<vk::Result>,
    /// A submission to this queue does not return until [`Driver::open_gates`].
    pub slow_queue: Option<usize>,
    payloads: HashMap<u64, Payload>,
    /// The semaphores for which a wait has been submitted and has not run.
    awaited: Vec<vk::Semaphore>,
    handles: u64,
    /// In the order of their submission.
    batches: Vec<Batch>,
    busy: [bool; QUEUES],
}

impl State {
    pub fn has_reached(&self, (semaphore, value): Point) -> bool {
        self.values[&semaphore] >= value
    }

    fn change(&mut self, object: impl Handle, from: Payload, to: Payload) {
        let old = self.payloads.insert(object.as_raw(), to);
        self.faults.extend((old != Some(from)).then(|| format!("from {old:?} to {to:?}")));
    }

    /// The batches on the same queue that one must follow. Nothing orders a sparse bind.
    fn before(&self, index: usize) -> impl Iterator<Item = &Batch> {
        let batch = &self.batches[index];
        let is_ordered = |it: &&Batch| it.queue == batch.queue && !it.is_sparse && !batch.is_sparse;
        self.batches[..index].iter().filter(is_ordered)
    }

    /// Runs every wait that can, and checks each batch that could then start.
    fn settle(&mut self) {
        for index in 0..self.batches.len() {
            for semaphore in std::mem::take(&mut self.batches[index].waits) {
                if self.payloads[&semaphore.as_raw()] == Payload::Signalled {
                    self.change(semaphore, Payload::Signalled, Payload::Unsignalled);
                    self.awaited.retain(|&it| it != semaphore);
                } else {
                    self.batches[index].waits.push(semaphore);
                }
            }
            let batch = &self.batches[index];
            if let Some(work) = batch.work
                && self.before(index).chain([batch]).all(|it| it.waits.is_empty())
                && !self.works[work].waits.iter().all(|&it| self.has_reached(it))
            {
                self.faults.push(format!("work {work} may start before its timelines allow"));
            }
        }
    }

    /// Ends one of the batches that can end, if there is any.
    pub fn step(&mut self, choice: usize) -> bool {
        let can_end = |&index: &usize| {
            let batch: &Batch = &self.batches[index];
            let is_gated = batch.work.is_some_and(|it| self.works[it].is_gated);
            batch.waits.is_empty() && self.before(index).next().is_none() && !is_gated
        };
        let ready: Vec<_> = (0..self.batches.len()).filter(can_end).collect();
        let Some(index) = choice.checked_rem(ready.len()) else { return false };
        let batch = self.batches.remove(ready[index]);
        if let Some(work) = batch.work.map(|it| &mut self.works[it]) {
            work.is_done = true;
            self.values.extend(work.signals.iter().copied());
        }
        batch
            .signals
            .iter()
            .for_each(|&it| self.change(it, Payload::Submitted, Payload::Signalled));
        if !batch.fence.is_null() {
            self.change(batch.fence, Payload::Submitted, Payload::Signalled);
        }
        self.settle();
        true
    }

    fn add(&mut self, batch: Batch) {
        for &semaphore in &batch.waits {
            if self.payloads[&semaphore.as_raw()] == Payload::Unsignalled
                || self.awaited.contains(&semaphore)
            {
                self.faults.push("a binary semaphore is waited for before its signal".into());
            }
            self.awaited.push(semaphore);
        }
        batch
            .signals
            .iter()
            .for_each(|&it| self.change(it, Payload::Unsignalled, Payload::Submitted));
        if !batch.fence.is_null() {
            self.change(batch.fence, Payload::Unsignalled, Payload::Submitted);
        }
        self.batches.push(batch);
        self.settle();
    }

    pub fn live_objects(&self) -> usize {
        self.payloads.len()
    }
}

#[derive(Default)]
pub struct Driver {
    state: Mutex<State>,
    gates_opened: Condvar,
}

/// What a device's or a queue's handle points to. The driver's address is its dispatch key.
#[repr(C)]
pub struct Dispatchable<'a> {
    pub driver: &'a Driver,
    pub queue: usize,
}

/// # Safety
///
/// `handle` must point to a live [`Dispatchable`].
unsafe fn object<'a>(handle: impl Handle) -> &'a Dispatchable<'a> {
    // SAFETY: `handle` is such a pointer.
    unsafe { &*(handle.as_raw() as *const Dispatchable) }
}

impl Driver {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    #[allow(dead_code)] // Only the tests under `loom` have gates.
    pub fn open_gates(&self) {
        let mut state = self.state();
        state.works.iter_mut().for_each(|it| it.is_gated = false);
        state.slow_queue = None;
        self.gates_opened.notify_all();
    }

    /// Runs batches until `is_over`.
    fn wait(&self, timeout: u64, is_over: impl Fn(&State) -> bool) -> vk::Result {
        let mut state = self.state();
        while !is_over(&state) {
            if timeout != u64::MAX {
                return vk::Result::TIMEOUT;
            } else if state.step(0) {
                continue;
            } else if !state.works.iter().any(|it| it.is_gated) {
                state.faults.push("a wait in the driver would never end".into());
                return vk::Result::ERROR_DEVICE_LOST;
            }
            state = self.gates_opened.wait(state).unwrap();
        }
        vk::Result::SUCCESS
    }

    /// Runs a command whose queue must be externally synchronized.
    fn on_queue(&self, queue: usize, command: impl FnOnce() -> vk::Result) -> vk::Result {
        let mut state = self.state();
        let was_busy = std::mem::replace(&mut state.busy[queue], true);
        state.faults.extend(was_busy.then(|| "two threads use one queue".into()));
        drop(state);
        let result = command();
        self.state().busy[queue] = false;
        result
    }

    fn submit(&self, queue: usize, mut batches: Vec<Batch>, fence: vk::Fence) -> vk::Result {
        if batches.is_empty() {
            batches.push(Batch::default());
        }
        batches.last_mut().unwrap().fence = fence;
        self.on_queue(queue, || {
            let mut state = self.state();
            while state.slow_queue == Some(queue) {
                state = self.gates_opened.wait(state).unwrap();
            }
            state.submissions += 1;
            state.failure.take().unwrap_or_else(|| {
                batches.into_iter().for_each(|batch| state.add(Batch { queue, ..batch }));
                vk::Result::SUCCESS
            })
        })
    }
}

unsafe fn create<H: Handle>(device: vk::Device, out: *mut H) -> vk::Result {
    // SAFETY: `device` is the driver's.
    let mut state = unsafe { object(device) }.driver.state();
    state.handles += 1;
    let handle = state.handles;
    state.payloads.insert(handle, Payload::Unsignalled);
    // SAFETY: `out` is there to be written.
    unsafe { out.write(H::from_raw(handle)) };
    vk::Result::SUCCESS
}

unsafe extern "system" fn create_semaphore(
    device: vk::Device,
    _: *const vk::SemaphoreCreateInfo,
    _: Allocator,
    out: *mut vk::Semaphore,
) -> vk::Result {
    // SAFETY: `device` is the driver's, and `out` is there to be written.
    unsafe { create(device, out) }
}

unsafe extern "system" fn create_fence(
    device: vk::Device,
    _: *const vk::FenceCreateInfo,
    _: Allocator,
    out: *mut vk::Fence,
) -> vk::Result {
    // SAFETY: `device` is the driver's, and `out` is there to be written.
    unsafe { create(device, out) }
}

unsafe extern "system" fn destroy<H: Handle>(device: vk::Device, handle: H, _: Allocator) {
    // SAFETY: `device` is the driver's.
    let (mut state, handle) = (unsafe { object(device) }.driver.state(), handle.as_raw());
    let payload = state.payloads.remove(&handle);
    if matches!(payload, None | Some(Payload::Submitted)) {
        state.faults.push(format!("an object is destroyed as {payload:?}"));
    }
}

unsafe extern "system" fn reset_fences(
    device: vk::Device,
    _: u32,
    fence: *const vk::Fence,
) -> vk::Result {
    // SAFETY: `device` is the driver's, and the layer resets one `fence` at a time.
    unsafe {
        object(device).driver.state().change(*fence, Payload::Signalled, Payload::Unsignalled)
    };
    vk::Result::SUCCESS
}

unsafe extern "system" fn wait_for_fences(
    device: vk::Device,
    count: u32,
    fences: *const vk::Fence,
    all: vk::Bool32,
    timeout: u64,
) -> vk::Result {
    // SAFETY: `device` is the driver's, and `fences` has `count` fences.
    let (driver, fences) = unsafe { (object(device).driver, raw::slice(fences, count)) };
    driver.wait(timeout, |state| {
        let signalled =
            fences.iter().filter(|it| state.payloads[&it.as_raw()] == Payload::Signalled);
        signalled.count() >= if all == vk::TRUE { fences.len() } else { 1 }
    })
}

unsafe extern "system" fn get_fence_status(device: vk::Device, fence: vk::Fence) -> vk::Result {
    // SAFETY: `device` is the driver's.
    match unsafe { wait_for_fences(device, 1, &fence, vk::TRUE, 0) } {
        vk::Result::TIMEOUT => vk::Result::NOT_READY,
        result => result,
    }
}

unsafe extern "system" fn queue_submit(
    queue: vk::Queue,
    count: u32,
    first: *const vk::SubmitInfo,
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: `queue` is the driver's, and each array has the length beside it.
    unsafe {
        let batch = |it: &vk::SubmitInfo| Batch {
            waits: raw::slice(it.p_wait_semaphores, it.wait_semaphore_count).into(),
            work: (it.command_buffer_count > 0).then(|| (*it.p_command_buffers).as_raw() as usize),
            signals: raw::slice(it.p_signal_semaphores, it.signal_semaphore_count).into(),
            ..Batch::default()
        };
        let &Dispatchable { driver, queue } = object(queue);
        driver.submit(queue, raw::slice(first, count).iter().map(batch).collect(), fence)
    }
}

unsafe extern "system" fn queue_bind_sparse(
    queue: vk::Queue,
    count: u32,
    first: *const vk::BindSparseInfo,
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: `queue` is the driver's, each array has the length beside it, and each batch one bind.
    unsafe {
        let batch = |it: &vk::BindSparseInfo| Batch {
            is_sparse: true,
            waits: raw::slice(it.p_wait_semaphores, it.wait_semaphore_count).into(),
            work: Some((*it.p_buffer_binds).buffer.as_raw() as usize),
            signals: raw::slice(it.p_signal_semaphores, it.signal_semaphore_count).into(),
            ..Batch::default()
        };
        let &Dispatchable { driver, queue } = object(queue);
        driver.submit(queue, raw::slice(first, count).iter().map(batch).collect(), fence)
    }
}

unsafe extern "system" fn queue_wait_idle(queue: vk::Queue) -> vk::Result {
    // SAFETY: `queue` is the driver's.
    let &Dispatchable { driver, queue } = unsafe { object(queue) };
    driver.on_queue(queue, || {
        driver.wait(u64::MAX, |it| it.batches.iter().all(|it| it.queue != queue))
    })
}

pub fn lookup(name: &CStr) -> vk::PFN_vkVoidFunction {
    let all = [
        commands::create_semaphore.hook(create_semaphore),
        commands::create_fence.hook(create_fence),
        commands::destroy_semaphore.hook(destroy),
        commands::destroy_fence.hook(destroy),
        commands::reset_fences.hook(reset_fences),
        commands::wait_for_fences.hook(wait_for_fences),
        commands::get_fence_status.hook(get_fence_status),
        commands::queue_submit.hook(queue_submit),
        commands::queue_bind_sparse.hook(queue_bind_sparse),
        commands::queue_wait_idle.hook(queue_wait_idle),
    ];
    hooks::find(&all, name).map(|hook| hook.pointer)
}
