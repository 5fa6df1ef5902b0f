//! What is known of one device's timelines and queues. Nothing here calls the driver.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use vkmend_vk::deep_copy::Sealed;
use vkmend_vk::{VkResult, vk};

use super::batch::{Batch, Operations};
use super::points::Point;
use super::sync::Lock;

#[derive(Default)]
pub struct Book {
    pub timelines: FxHashMap<vk::Semaphore, Timeline>,
    /// Those that have been used.
    pub queues: Vec<Queue>,
    /// How many things have ever been held back.
    held_count: u64,
    is_lost: bool,
}

pub struct Timeline {
    /// The highest that is known to be reached.
    value: u64,
    /// The higher signals that the driver has, by rising value.
    pending: VecDeque<(u64, Arc<Point>)>,
}

/// Where the signal is that will end a wait.
pub enum Signal {
    Done,
    /// With the value that it gives.
    InDriver(u64, Arc<Point>),
    /// It is held back, or has not been submitted, or is for the host to give.
    Missing,
}

#[derive(Default)]
pub struct Queue {
    pub handle: vk::Queue,
    /// Held for each call on the queue, since the layer also uses it from other threads.
    pub in_use: Arc<Lock<()>>,
    /// The first stays here until the driver has it.
    pub held: VecDeque<Arc<Held>>,
    /// From the oldest.
    pub in_flight: VecDeque<Arc<Point>>,
}

/// A batch that is held back, a fence that follows such batches, or both.
pub struct Held {
    /// Its place among all that the device has held back.
    number: u64,
    pub batch: Option<Sealed<Batch>>,
    pub fence: vk::Fence,
}

impl Held {
    /// Its waits and its signals.
    fn operations(&self) -> [Operations; 2] {
        // SAFETY: a sealed batch points only to its own copies.
        self.batch.as_ref().map(|it| unsafe { it.value.operations() }).unwrap_or_default()
    }

    pub fn uses(&self, semaphore: vk::Semaphore) -> bool {
        self.operations().iter().flatten().any(|it| it.semaphore == semaphore)
    }

    pub fn swapchains(&self) -> &[vk::SwapchainKHR] {
        // SAFETY: a sealed batch points only to its own copies.
        self.batch.as_ref().map_or(&[], |it| unsafe { it.value.swapchains() })
    }
}

impl Timeline {
    pub fn new(value: u64) -> Self {
        Self { value, pending: VecDeque::new() }
    }

    pub fn reach(&mut self, value: u64) {
        self.value = self.value.max(value);
        while self.pending.front().is_some_and(|it| it.0 <= self.value) {
            self.pending.pop_front();
        }
    }

    pub fn value(&mut self) -> u64 {
        let highest = self.pending.iter().rfind(|(_, point)| point.is_reached());
        self.reach(highest.map_or(0, |it| it.0));
        self.value
    }

    pub fn add_signal(&mut self, value: u64, point: Arc<Point>) {
        if value > self.value() {
            self.pending.insert(self.pending.partition_point(|it| it.0 < value), (value, point));
        }
    }

    pub fn signal_for(&mut self, value: u64) -> Signal {
        if value <= self.value() {
            return Signal::Done;
        }
        let first = self.pending.get(self.pending.partition_point(|it| it.0 < value));
        first.map_or(Signal::Missing, |(value, point)| Signal::InDriver(*value, point.clone()))
    }

    fn will_reach(&self, value: u64) -> bool {
        value <= self.pending.back().map_or(self.value, |it| it.0)
    }
}

impl Book {
    pub fn queue(&mut self, handle: vk::Queue) -> &mut Queue {
        let index = self.queues.iter().position(|it| it.handle == handle).unwrap_or_else(|| {
            self.queues.push(Queue { handle, ..Queue::default() });
            self.queues.len() - 1
        });
        &mut self.queues[index]
    }

    pub fn check_device(&self) -> VkResult<()> {
        if self.is_lost { Err(vk::Result::ERROR_DEVICE_LOST) } else { Ok(()) }
    }

    pub fn lose_device(&mut self) {
        self.is_lost = true;
        self.queues.iter_mut().for_each(|queue| queue.held.clear());
    }

    /// The first point of queue number `index` that is not known to be reached, if there is such a
    /// queue. Those before it are let go.
    pub fn oldest_point(&mut self, index: usize) -> Option<Option<Arc<Point>>> {
        let in_flight = &mut self.queues.get_mut(index)?.in_flight;
        while in_flight.front().is_some_and(|point| point.is_reached()) {
            in_flight.pop_front();
        }
        Some(in_flight.front().cloned())
    }

    pub fn all_held(&self) -> impl Iterator<Item = &Held> {
        self.queues.iter().flat_map(|queue| &queue.held).map(|it| &**it)
    }

    /// A lost device holds nothing.
    pub fn hold(&mut self, queue: vk::Queue, batch: Option<Sealed<Batch>>, fence: vk::Fence) {
        if self.is_lost {
            return;
        }
        let held = Held { number: self.held_count, batch, fence };
        self.held_count += 1;
        self.queue(queue).held.push_back(Arc::new(held));
    }

    /// Whether the driver may have a new batch with these waits and signals, but for what is held
    /// back on its own queue.
    pub fn is_ready(&self, operations: &[Operations; 2]) -> bool {
        self.is_ready_as(u64::MAX, operations)
    }

    /// The uses of a binary semaphore must reach the driver in the order in which they came.
    fn is_ready_as(&self, number: u64, [waits, signals]: &[Operations; 2]) -> bool {
        let is_in_turn = |semaphore| {
            self.timelines.contains_key(&semaphore)
                || !self.all_held().any(|it| it.number < number && it.uses(semaphore))
        };
        waits
            .iter()
            .all(|it| self.timelines.get(&it.semaphore).is_none_or(|t| t.will_reach(it.value)))
            && waits.iter().chain(signals).all(|it| is_in_turn(it.semaphore))
    }

    /// The oldest thing that is held back and need not be any longer, with its queue.
    pub fn next_to_release(&self) -> Option<(vk::Queue, Arc<Held>)> {
        let firsts = self.queues.iter().filter_map(|it| Some((it.handle, it.held.front()?)));
        let ready = firsts.filter(|(_, held)| self.is_ready_as(held.number, &held.operations()));
        ready.min_by_key(|(_, held)| held.number).map(|(queue, held)| (queue, held.clone()))
    }
}
