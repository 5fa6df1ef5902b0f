//! Tries to break the layer: no memory, many threads, long runs and panics.

mod batches;
mod every_mend;
mod memory;
mod out_of_memory;
// Only debug builds of the layer can be made to panic.
#[cfg(debug_assertions)]
mod panics;
mod pools;
#[allow(dead_code)]
#[path = "../fetch/profiles.rs"]
mod profiles;
mod promoted;
mod scenes;
#[allow(dead_code)]
#[path = "../fetch/support.rs"]
mod support;
mod threads;

use parking_lot::Mutex;
use vkmend_tests::heap::heap;

/// Runs a test with vkmend to itself, and fails if vkmend holds any memory once it is over.
fn leaving_nothing(test: impl FnOnce()) {
    static ALONE: Mutex<()> = Mutex::new(());
    let _alone = ALONE.lock();
    let before = heap();
    test();
    let after = heap();
    assert!(after.allocations > before.allocations, "vkmend's allocations were not counted");
    assert_eq!((after.blocks, after.bytes), (before.blocks, before.bytes), "blocks and bytes held");
}

/// `usual`, divided by `VKMEND_FEWER_ROUNDS` for slow tools such as Valgrind.
fn rounds(usual: u32) -> u32 {
    let divisor = std::env::var("VKMEND_FEWER_ROUNDS").map_or(1, |text| text.parse().unwrap());
    usual.div_ceil(divisor)
}
