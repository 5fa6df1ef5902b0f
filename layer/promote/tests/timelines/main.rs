//! Timelines against a model: seeded random programs, submitted in random orders to a driver whose
//! queues run side by side. `VKMEND_SEEDS=100000` runs more of them.

mod device;
mod driver;

use std::sync;

use fastrand::Rng;
use vkmend_promote::{Promotion, Request, Stage};
use vkmend_vk::vk::{self, Handle, SemaphoreType};

use self::device::{Batch, Device};
use self::driver::{Point, QUEUES};

const FOREVER: u64 = u64::MAX;
const TIMEOUT: Result<(), vk::Result> = Err(vk::Result::TIMEOUT);

/// A batch, or a signal from the host. It depends only on those before it, so a program can end.
struct Event {
    /// `None` is the host.
    queue: Option<usize>,
    is_sparse: bool,
    batch: Batch,
    /// The events that signal what it waits for.
    needs: Vec<usize>,
    /// The one of those that signals a binary semaphore, and so must be submitted first.
    binary_from: Option<usize>,
    is_submitted: bool,
}

struct Program<'a> {
    device: &'a Device,
    rng: Rng,
    events: Vec<Event>,
    /// Each signal of a timeline: its event, its semaphore, and the values that it is the first to reach.
    signals: Vec<(usize, vk::Semaphore, std::ops::RangeInclusive<u64>)>,
    /// Each fence, with the events that it follows.
    fences: Vec<(vk::Fence, Vec<usize>)>,
}

impl<'a> Program<'a> {
    fn new(device: &'a Device, rng: Rng) -> Self {
        let timelines = [(); 3].map(|()| device.semaphore(SemaphoreType::TIMELINE));
        let mut program = Self { device, rng, events: vec![], signals: vec![], fences: vec![] };
        (0..program.rng.usize(4..24)).for_each(|_| program.add_event(timelines));
        program
    }

    fn some_point(&mut self) -> Option<(usize, Point)> {
        let (event, semaphore, values) = self.rng.choice(&self.signals)?;
        Some((*event, (*semaphore, self.rng.u64(values.clone()))))
    }

    fn add_event(&mut self, timelines: [vk::Semaphore; 3]) {
        let (index, queue) =
            (self.events.len(), Some(self.rng.usize(..=QUEUES)).filter(|&it| it < QUEUES));
        let count = if queue.is_some() { self.rng.usize(..3) } else { 0 };
        let (mut needs, mut waits): (Vec<_>, Vec<_>) =
            (0..count).filter_map(|_| self.some_point()).unzip();
        let count = if queue.is_some() { self.rng.usize(..3) } else { 1 };
        let mut signals = Vec::new();
        for semaphore in self.rng.choose_multiple(timelines, count) {
            // The signals of one timeline must run in order.
            let last =
                self.signals.iter().rfind(|it| it.1 == semaphore).map(|it| (it.0, *it.2.end()));
            needs.extend(last.map(|it| it.0));
            waits.extend(last.map(|it| (semaphore, it.1)));
            let last = last.map_or(0, |it| it.1);
            let value = last + self.rng.u64(1..4);
            signals.push((semaphore, value));
            self.signals.push((index, semaphore, last + 1..=value));
        }
        let mut batch = self.device.work(&waits, &signals);
        let binary_from = self.rng.choice(0..index).filter(|&it| {
            queue.is_some() && self.events[it].queue.is_some() && self.rng.usize(..4) == 0
        });
        if let Some(from) = binary_from {
            let binary = (self.device.semaphore(SemaphoreType::BINARY), 0);
            self.events[from].batch.signals.push(binary);
            batch.waits.insert(0, binary);
            needs.push(from);
        }
        let is_sparse = self.rng.usize(..8) == 0;
        self.events.push(Event {
            queue,
            is_sparse,
            batch,
            needs,
            binary_from,
            is_submitted: false,
        });
    }

    /// For each event, whether it ends with no further submission or signal.
    fn will_end(&self) -> Vec<bool> {
        let (mut all, mut is_free) = (Vec::new(), [true; QUEUES]);
        for event in &self.events {
            let mut ends = event.is_submitted && event.needs.iter().all(|&it| all[it]);
            if let Some(queue) = event.queue {
                ends &= is_free[queue];
                is_free[queue] = ends;
            }
            all.push(ends);
        }
        all
    }

    /// Makes one call on a random queue, or one signal from the host, if it can.
    fn submit_some(&mut self) {
        let queue = Some(self.rng.usize(..=QUEUES)).filter(|&it| it < QUEUES);
        let left = |it: &usize| self.events[*it].queue == queue && !self.events[*it].is_submitted;
        let mut next: Vec<_> = (0..self.events.len()).filter(left).collect();
        let Some(queue) = queue else {
            let will_end = self.will_end();
            next.retain(|&it| self.events[it].needs.iter().all(|&it| will_end[it]));
            let Some(event) = self.rng.choice(next).map(|it| &mut self.events[it]) else { return };
            self.device.wait(&event.batch.waits, false, FOREVER).unwrap();
            self.device.signal(event.batch.signals[0]);
            return event.is_submitted = true;
        };
        let is_sparse = next.first().is_some_and(|&it| self.events[it].is_sparse);
        let mut call = Vec::new();
        for index in next.into_iter().take(self.rng.usize(..4)) {
            let event = &self.events[index];
            if event.is_sparse != is_sparse
                || event.binary_from.is_some_and(|it| !self.events[it].is_submitted)
            {
                break;
            }
            self.events[index].is_submitted = true;
            call.push(index);
        }
        let batches: Vec<_> = call.iter().map(|&it| self.events[it].batch.clone()).collect();
        let fence = if self.rng.usize(..3) == 0 { self.device.fence() } else { vk::Fence::null() };
        self.device.submit(queue, &batches, is_sparse, fence).unwrap();
        self.fences.extend(
            (!fence.is_null()).then(|| (fence, self.submitted_to(queue))).as_slice().to_vec(),
        );
    }

    fn submitted_to(&self, queue: usize) -> Vec<usize> {
        let is_there =
            |&it: &usize| self.events[it].queue == Some(queue) && self.events[it].is_submitted;
        (0..self.events.len()).filter(is_there).collect()
    }

    fn is_done(&self, event: usize) -> bool {
        self.driver().works[self.events[event].batch.work].is_done
    }

    fn driver(&self) -> sync::MutexGuard<'_, driver::State> {
        self.device.driver.state()
    }

    /// Whoever learns that `events` have ended must see their values too.
    fn assert_ended(&self, events: &[usize]) {
        assert!(events.iter().all(|&it| self.is_done(it)));
        for (_, semaphore, values) in self.signals.iter().filter(|it| events.contains(&it.0)) {
            assert!(self.device.value(*semaphore) >= *values.end());
        }
    }

    /// Asks or waits for something on the host. What the model says will end, must.
    fn look(&mut self) {
        let (device, will_end) = (self.device, self.will_end());
        let all_end = |events: &[usize]| events.iter().all(|&it| will_end[it]);
        match self.rng.usize(..8) {
            0 | 1 => {
                let (events, points): (Vec<_>, Vec<_>) =
                    (0..self.rng.usize(1..4)).filter_map(|_| self.some_point()).unzip();
                let is_any = self.rng.bool() && !points.is_empty();
                match if is_any { events.iter().any(|&it| will_end[it]) } else { all_end(&events) }
                {
                    true => device.wait(&points, is_any, FOREVER).unwrap(),
                    false => {
                        assert_eq!(device.wait(&points, is_any, self.rng.u64(..2) * 2000), TIMEOUT)
                    }
                }
            }
            2 => match self.rng.choice(&self.fences) {
                Some((fence, events)) if all_end(events) => {
                    device.wait_for_fence(*fence, FOREVER).unwrap();
                    self.assert_ended(events);
                }
                Some((fence, _)) => assert_eq!(device.wait_for_fence(*fence, 0), TIMEOUT),
                None => {}
            },
            3 => {
                let queue = self.rng.usize(..QUEUES);
                if all_end(&self.submitted_to(queue)) {
                    device.wait_idle(queue).unwrap();
                    self.assert_ended(&self.submitted_to(queue));
                }
            }
            4 => {
                if let Some((_, (semaphore, _))) = self.some_point() {
                    let value = device.value(semaphore);
                    assert!(self.driver().has_reached((semaphore, value)));
                }
            }
            _ => _ = device.driver.state().step(self.rng.usize(..)),
        }
    }
}

#[test]
fn random_programs_in_random_orders() {
    let seeds = std::env::var("VKMEND_SEEDS").map_or(400, |it| it.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        let device = Device::new();
        let mut program = Program::new(&device, Rng::with_seed(seed));
        while program.events.iter().any(|it| !it.is_submitted) {
            program.submit_some();
            (0..seed % 3).for_each(|_| program.look());
        }
        for queue in 0..QUEUES {
            device.wait_idle(queue).unwrap();
            program.assert_ended(&program.submitted_to(queue));
        }
        device.finish();
    }
}

#[test]
fn in_the_usual_order_each_call_is_one_call() {
    let device = Device::new();
    let frames = device.semaphore(SemaphoreType::TIMELINE);
    for frame in 1..=50 {
        device.submit_one(0, device.work(&[], &[(frames, frame)])).unwrap();
        assert_eq!(device.driver.state().submissions as u64, frame);
        device.wait(&[(frames, frame - 1)], false, FOREVER).unwrap();
    }
    device.finish();
}

#[test]
fn a_failure_loses_the_device_only_once_its_call_has_returned() {
    let (device, out_of_memory) = (Device::new(), vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
    let order = device.semaphore(SemaphoreType::TIMELINE);
    let first = device.work(&[], &[(order, 1)]);
    device.driver.state().failure = Some(out_of_memory);
    assert_eq!(device.submit_one(0, first.clone()), Err(out_of_memory));
    device.submit_one(0, first).unwrap();
    device.wait(&[(order, 1)], false, FOREVER).unwrap();

    device.submit_one(1, device.work(&[], &[])).unwrap();
    device.submit_one(0, device.work(&[(order, 2)], &[(order, 3)])).unwrap();
    device.driver.state().failure = Some(out_of_memory);
    device.signal((order, 2));
    assert_eq!(device.wait(&[(order, 3)], false, FOREVER), Err(vk::Result::ERROR_DEVICE_LOST));
    assert!(device.driver.state().works[1].is_done, "work outlives the lost device");
    device.finish();
}
