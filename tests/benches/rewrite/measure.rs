//! This thread's CPU time, and the heap's high-water mark.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

fn now() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place for the result.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// The time that each piece of work takes, at best. They take turns, so a busy machine slows all alike.
pub fn seconds<const N: usize>(works: [&dyn Fn(); N]) -> [f64; N] {
    let time = |work: &dyn Fn(), runs: u32| {
        let start = now();
        (0..runs).for_each(|_| work());
        (now() - start) / f64::from(runs)
    };
    let runs = works.map(|work| (0.01 / time(work, 2)).ceil() as u32);
    let mut best = [f64::MAX; N];
    for _ in 0..15 {
        best = std::array::from_fn(|index| best[index].min(time(works[index], runs[index])));
    }
    best
}

thread_local! {
    /// (Bytes in use, the most so far), while they are counted.
    static HEAP: Cell<Option<(isize, isize)>> = const { Cell::new(None) };
}

/// The most that `work` has allocated at one time, used or merely reserved.
pub fn peak_bytes(work: impl FnOnce()) -> usize {
    HEAP.set(Some((0, 0)));
    work();
    HEAP.take().unwrap().1 as usize
}

fn count(change: isize) {
    if let Some((live, peak)) = HEAP.get() {
        HEAP.set(Some((live + change, peak.max(live + change))));
    }
}

struct Counted;

#[global_allocator]
static HEAP_COUNTER: Counted = Counted;

// SAFETY: the system's allocator does all the work, under the same contract.
unsafe impl GlobalAlloc for Counted {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: as above.
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        // SAFETY: as above.
        unsafe { System.realloc(old, layout, size) }
    }

    unsafe fn dealloc(&self, old: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: as above.
        unsafe { System.dealloc(old, layout) }
    }
}
