//! Threads that race, in every interleaving with up to two preemptions. `loom` fails a test in which
//! a thread sleeps for good.

#[allow(dead_code)] // The seeded tests use the rest.
#[path = "../../tests/timelines/device.rs"]
mod device;
#[path = "../../tests/timelines/driver.rs"]
mod driver;

use std::sync::Arc;

use vkmend_vk::vk;

use self::device::Device;
use crate::{Promotion, Request, Stage};

const FOREVER: u64 = u64::MAX;

/// `loom`'s types, in the shapes that the layer uses.
pub mod sync {
    pub use loom::sync::atomic::AtomicBool;
    pub use loom::sync::{Condvar, Mutex, MutexGuard};

    #[derive(Default)]
    pub struct Lock<T>(Mutex<T>);

    impl<T> Lock<T> {
        pub fn lock(&self) -> MutexGuard<'_, T> {
            self.0.lock().unwrap()
        }
    }

    pub struct Builder;

    impl Builder {
        pub fn new() -> Self {
            Self
        }

        pub fn name(self, _: String) -> Self {
            self
        }

        pub fn stack_size(self, _: usize) -> Self {
            self
        }

        pub fn spawn(self, run: impl FnOnce() + Send + 'static) -> std::io::Result<JoinHandle<()>> {
            loom::thread::Builder::new().stack_size(1 << 16).spawn(run).map(JoinHandle)
        }
    }

    pub struct JoinHandle<T>(loom::thread::JoinHandle<T>);

    impl<T> JoinHandle<T> {
        pub fn is_finished(&self) -> bool {
            false
        }

        pub fn join(self) -> std::thread::Result<T> {
            self.0.join()
        }
    }
}

type Step = fn(&Device, [vk::Semaphore; 2]);

/// Runs `prepare`, and then each of `threads` beside the others, with two timelines.
fn race(prepare: Step, threads: &'static [Step]) {
    let spawn = |run: Box<dyn FnOnce() + Send>| sync::Builder::new().spawn(run).unwrap();
    let mut model = loom::model::Builder::new();
    (model.preemption_bound, model.max_branches) = (Some(2), 10_000);
    // The model's own thread has too small a stack for the layer's unoptimized code.
    let test = move || {
        let device = Arc::new(Device::new());
        let timelines = [(); 2].map(|()| device.semaphore(vk::SemaphoreType::TIMELINE));
        prepare(&device, timelines);
        let start = |&thread: &Step| {
            let device = device.clone();
            spawn(Box::new(move || thread(&device, timelines)))
        };
        let others: Vec<_> = threads[1..].iter().map(start).collect();
        threads[0](&device, timelines);
        others.into_iter().for_each(|it| it.join().unwrap());
        device.finish();
    };
    model.check(move || spawn(Box::new(test)).join().unwrap());
}

#[test]
fn a_signal_releases_a_queue_that_another_thread_is_using() {
    race(
        |device, [a, b]| device.submit_one(0, device.work(&[(a, 1)], &[(b, 1)])).unwrap(),
        &[
            |device, [a, _]| device.signal((a, 1)),
            |device, [_, b]| {
                device.submit_one(0, device.work(&[(b, 1)], &[(b, 2)])).unwrap();
                device.wait_idle(0).unwrap();
                assert_eq!(device.value(b), 2);
            },
        ],
    );
}

#[test]
fn a_wait_on_one_queue_borrows_another_that_is_going_idle() {
    race(
        |_, _| {},
        &[
            |device, [a, _]| {
                device.submit_one(0, device.work(&[], &[(a, 1)])).unwrap();
                device.wait_idle(0).unwrap();
            },
            |device, [a, b]| {
                device.submit_one(1, device.work(&[(a, 1)], &[(b, 1)])).unwrap();
                device.wait(&[(b, 1)], false, FOREVER).unwrap();
            },
        ],
    );
}

/// The batch ends only after the wait has, so the waiting thread cannot be in the driver.
#[test]
fn the_host_ends_a_wait_for_any_while_the_driver_is_busy() {
    race(
        |device, [a, _]| {
            let batch = device.work(&[], &[(a, 1)]);
            device.driver.state().works[batch.work].is_gated = true;
            device.submit_one(0, batch).unwrap();
        },
        &[
            |device, [_, b]| device.signal((b, 1)),
            |device, [a, b]| {
                device.wait(&[(a, 1), (b, 1)], true, FOREVER).unwrap();
                device.driver.open_gates();
            },
        ],
    );
}

#[test]
fn the_driver_ends_a_wait_for_any_that_began_before_the_submission() {
    race(
        |_, _| {},
        &[
            |device, [a, _]| device.submit_one(0, device.work(&[], &[(a, 1)])).unwrap(),
            |device, [a, b]| device.wait(&[(a, 1), (b, 1)], true, FOREVER).unwrap(),
        ],
    );
}

#[test]
fn a_slow_submission_holds_up_neither_another_queue_nor_the_host() {
    race(
        |device, _| device.driver.state().slow_queue = Some(0),
        &[
            |device, [a, _]| device.submit_one(0, device.work(&[], &[(a, 1)])).unwrap(),
            |device, [_, b]| {
                device.signal((b, 1));
                device.submit_one(1, device.work(&[(b, 1)], &[(b, 2)])).unwrap();
                device.driver.open_gates();
            },
        ],
    );
}

#[test]
fn a_lost_device_wakes_a_thread_that_waits() {
    const LOST: vk::Result = vk::Result::ERROR_DEVICE_LOST;
    race(
        |device, _| device.driver.state().failure = Some(LOST),
        &[
            |device, [a, _]| {
                assert_eq!(device.submit_one(0, device.work(&[], &[(a, 1)])), Err(LOST))
            },
            |device, [_, b]| assert_eq!(device.wait(&[(b, 1)], false, FOREVER), Err(LOST)),
        ],
    );
}
