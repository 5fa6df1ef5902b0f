//! A device with the promote stage on the model's driver, as an application calls it.

use std::ptr::null;
use std::sync::Arc;

use vkmend_policy::{Extension, Feature, Settings};
use vkmend_vk::log::Log;
use vkmend_vk::protocol::Key;
use vkmend_vk::vk::{self, Handle};
use vkmend_vk::{Arena, VkResult, commands};

use super::driver::{self, Dispatchable, Driver, Point, QUEUES, Work};
use super::{Promotion, Request, Stage};

commands! {
    struct Calls {
        create_semaphore, create_fence, queue_submit, queue_bind_sparse, queue_wait_idle,
        get_semaphore_counter_value, signal_semaphore, wait_semaphores, wait_for_fences,
    }
}

pub struct Device {
    pub driver: &'static Driver,
    /// The queues. The first is the device too.
    objects: Box<[Dispatchable<'static>; QUEUES]>,
    stage: Stage,
    calls: Calls,
    /// How many objects the application has made.
    made: std::sync::atomic::AtomicUsize,
}

/// A batch, whose semaphores may be binary too.
#[derive(Clone, Default)]
pub struct Batch {
    /// From [`Device::work`].
    pub work: usize,
    pub waits: Vec<Point>,
    pub signals: Vec<Point>,
}

impl Device {
    pub fn new() -> Self {
        let driver: &Driver = Box::leak(Box::default());
        let objects = Box::new(std::array::from_fn(|queue| Dispatchable { driver, queue }));
        let old = vkmend_policy::Driver { api_version: vk::API_VERSION_1_1, ..Default::default() };
        let mut request = Request::default();
        request.extensions.insert(Extension::VK_KHR_timeline_semaphore);
        request.features.insert(Feature::timelineSemaphore);
        let stage =
            Promotion::new(&Settings::default(), &old).enable(&old, old.api_version, &mut request);
        assert_eq!(request, Request::default());
        let calls = Calls::load(&|name| stage.lookup(&driver::lookup, name));
        let device = Self { driver, objects, stage, calls, made: 0.into() };
        // SAFETY: the device is new, and `finish` stops the stage.
        unsafe {
            device.stage.start(
                device.handle(0),
                &driver::lookup,
                &[],
                &Default::default(),
                1,
                &Arc::new(Log::DEFAULT),
            )
        }
        .unwrap();
        device
    }

    fn handle<H: Handle>(&self, queue: usize) -> H {
        H::from_raw(&raw const self.objects[queue] as u64)
    }

    fn make<H: Default>(&self, create: impl FnOnce(&mut H) -> vk::Result) -> H {
        let mut handle = H::default();
        create(&mut handle).result().unwrap();
        self.made.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        handle
    }

    pub fn semaphore(&self, kind: vk::SemaphoreType) -> vk::Semaphore {
        let mut chained = vk::SemaphoreTypeCreateInfo::default().semaphore_type(kind);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut chained);
        // SAFETY: `info` is valid.
        let made = self.make(|out| unsafe {
            (self.calls.create_semaphore)(self.handle(0), &info, null(), out)
        });
        self.driver
            .state()
            .values
            .extend((kind == vk::SemaphoreType::TIMELINE).then_some((made, 0)));
        made
    }

    pub fn fence(&self) -> vk::Fence {
        // SAFETY: the create info has no pointers.
        self.make(|out| unsafe {
            (self.calls.create_fence)(self.handle(0), &Default::default(), null(), out)
        })
    }

    /// A batch between these points of timelines.
    pub fn work(&self, waits: &[Point], signals: &[Point]) -> Batch {
        let (works, waits, signals) =
            (&mut self.driver.state().works, waits.to_vec(), signals.to_vec());
        works.push(Work { waits: waits.clone(), signals: signals.clone(), ..Work::default() });
        Batch { work: works.len() - 1, waits, signals }
    }

    pub fn submit(
        &self,
        queue: usize,
        batches: &[Batch],
        is_sparse: bool,
        fence: vk::Fence,
    ) -> VkResult<()> {
        let arena = Arena::default();
        let (mut submits, mut binds) = (Vec::new(), Vec::new());
        for Batch { work, waits, signals } in batches {
            let values = vk::TimelineSemaphoreSubmitInfo::default()
                .wait_semaphore_values(arena.collect(waits.iter().map(|it| it.1)))
                .signal_semaphore_values(arena.collect(signals.iter().map(|it| it.1)));
            let [waits, signals] =
                [waits, signals].map(|all| &*arena.collect(all.iter().map(|it| it.0)));
            let stages = arena.collect(waits.iter().map(|_| vk::PipelineStageFlags::ALL_COMMANDS));
            let submit =
                vk::SubmitInfo::default().wait_semaphores(waits).wait_dst_stage_mask(stages);
            let buffers = arena.keep_all(&[Handle::from_raw(*work as u64)]);
            submits.push(
                submit
                    .command_buffers(buffers)
                    .signal_semaphores(signals)
                    .push_next(arena.keep(values)),
            );
            let buffer =
                vk::SparseBufferMemoryBindInfo::default().buffer(Handle::from_raw(*work as u64));
            let bind =
                vk::BindSparseInfo::default().wait_semaphores(waits).signal_semaphores(signals);
            binds.push(bind.buffer_binds(arena.keep_all(&[buffer])).push_next(arena.keep(values)));
        }
        let (queue, count) = (self.handle(queue), batches.len() as u32);
        // SAFETY: both arrays have `count` batches, which point into `arena`.
        unsafe {
            match is_sparse {
                true => {
                    (self.calls.queue_bind_sparse)(queue, count, binds.as_ptr(), fence).result()
                }
                false => (self.calls.queue_submit)(queue, count, submits.as_ptr(), fence).result(),
            }
        }
    }

    pub fn submit_one(&self, queue: usize, batch: Batch) -> VkResult<()> {
        self.submit(queue, &[batch], false, vk::Fence::null())
    }

    pub fn signal(&self, (semaphore, value): Point) {
        self.driver.state().values.insert(semaphore, value);
        let info = vk::SemaphoreSignalInfo::default().semaphore(semaphore).value(value);
        // SAFETY: `info` is valid.
        unsafe { (self.calls.signal_semaphore)(self.handle(0), &info) }.result().unwrap()
    }

    pub fn value(&self, semaphore: vk::Semaphore) -> u64 {
        let mut value = 0;
        // SAFETY: `value` is there to be written.
        unsafe { (self.calls.get_semaphore_counter_value)(self.handle(0), semaphore, &mut value) }
            .result()
            .unwrap();
        value
    }

    /// Fails the test if it returns too early.
    pub fn wait(&self, points: &[Point], is_any: bool, timeout: u64) -> VkResult<()> {
        let (semaphores, values): (Vec<_>, Vec<_>) = points.iter().copied().unzip();
        let flags = if is_any { vk::SemaphoreWaitFlags::ANY } else { Default::default() };
        let info =
            vk::SemaphoreWaitInfo::default().flags(flags).semaphores(&semaphores).values(&values);
        // SAFETY: `info` is valid.
        unsafe { (self.calls.wait_semaphores)(self.handle(0), &info, timeout) }.result()?;
        let state = self.driver.state();
        let reached = points.iter().filter(|&&it| state.has_reached(it)).count();
        assert!(reached >= if is_any { 1 } else { points.len() }, "a wait ended early");
        Ok(())
    }

    pub fn wait_for_fence(&self, fence: vk::Fence, timeout: u64) -> VkResult<()> {
        // SAFETY: `fence` is the device's.
        unsafe { (self.calls.wait_for_fences)(self.handle(0), 1, &fence, vk::TRUE, timeout) }
            .result()
    }

    pub fn wait_idle(&self, queue: usize) -> VkResult<()> {
        // SAFETY: the caller keeps its other threads from the queue.
        unsafe { (self.calls.queue_wait_idle)(self.handle(queue)) }.result()
    }

    /// Stops the stage, and fails the test on any fault and on any object that the layer has left.
    pub fn finish(&self) {
        // SAFETY: the device is live.
        self.stage.stop(unsafe { Key::of(self.handle::<vk::Device>(0)) });
        let state = self.driver.state();
        assert_eq!(state.faults, [""; 0]);
        assert_eq!(state.live_objects(), self.made.load(std::sync::atomic::Ordering::Relaxed));
    }
}
