//! What a device has cost, for the log.
//!
//! The totals are written when the device is destroyed, or else when the process exits, as most
//! games leave their device alive. A process that is killed runs no code at all, and Android ends
//! every app that way. So large totals are also written as they grow.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, MutexGuard, Weak};
use std::time::Duration;

use vkmend_vk::Lock;
use vkmend_vk::guard::guard;
use vkmend_vk::log::Level;

use super::Gpu;

/// The totals that the runtime keeps. A mend declares its own.
pub const BARRIERS_ADDED: &str = "barriers added";
pub const LATE_PIPELINES: &str = "pipelines built while recording";

/// A total of this much is worth a line before the end, and again whenever it has grown by a quarter.
const LARGE: u64 = 1_000_000;

/// Counted only if the log will show them.
#[derive(Default)]
pub struct Totals {
    pub modules: BTreeMap<vkmend::Pass, u64>,
    pub in_passes: Duration,
    pub counts: BTreeMap<&'static str, u64>,
    /// The counts as the last line had them.
    written: BTreeMap<&'static str, u64>,
    is_final: bool,
}

/// The devices whose totals are still to be written.
static OPEN: Lock<Vec<Weak<Gpu>>> = Lock::new(Vec::new());
/// The process that has asked for [`at_exit`]. A child of `fork` inherits the call, and no device.
static PROCESS: AtomicU32 = AtomicU32::new(0);

impl Totals {
    fn text(&self) -> String {
        let modules: Vec<_> =
            self.modules.iter().map(|(pass, count)| format!("{pass} {count}")).collect();
        let counts = self.counts.iter().map(|(total, count)| format!("; {total}: {count}"));
        format!(
            "modules changed: {}; time in passes: {} us{}",
            if modules.is_empty() { "none".into() } else { modules.join(", ") },
            self.in_passes.as_micros(),
            counts.collect::<String>(),
        )
    }
}

impl Gpu {
    pub fn count(&self, total: &'static str, more: u64) {
        if !self.log.enabled(Level::Info) {
            return;
        }
        let mut totals = self.totals.lock();
        let count = *totals.counts.entry(total).and_modify(|it| *it += more).or_insert(more);
        let written = || totals.written.get(total).copied().unwrap_or(0);
        if count >= LARGE && count - written() >= written() / 4 && !totals.is_final {
            totals.written = totals.counts.clone();
            let text = totals.text();
            drop(totals);
            log!(self.log, Info, "so far on {}: {text}", self.driver.name);
        }
    }

    /// Has the totals written when the process exits, unless [`Self::log_totals`] comes first.
    pub fn open_totals(self: &Arc<Self>) {
        unsafe extern "C" {
            /// Android runs these at exit, and not a library's own finalizers.
            fn __cxa_atexit(
                function: extern "C" fn(*mut c_void),
                argument: *mut c_void,
                library: *mut c_void,
            ) -> c_int;
        }
        if !self.log.enabled(Level::Info) {
            return;
        }
        OPEN.lock().push(Arc::downgrade(self));
        if PROCESS.compare_exchange(0, std::process::id(), Relaxed, Relaxed).is_ok() {
            // SAFETY: `at_exit` stays in memory, since the layer is linked never to be unloaded.
            unsafe { __cxa_atexit(at_exit, null_mut(), null_mut()) };
        }
    }

    pub fn log_totals(&self) {
        let mut open = OPEN.lock();
        open.retain(|other| !std::ptr::eq(other.as_ptr(), self));
        open.shrink_to_fit();
        drop(open);
        self.log_final(self.totals.lock());
    }

    /// An application's own exit handler may destroy a device after the layer's has run.
    fn log_final(&self, mut totals: MutexGuard<Totals>) {
        if !std::mem::replace(&mut totals.is_final, true) {
            let text = totals.text();
            drop(totals);
            log!(self.log, Info, "totals for {}: {text}", self.driver.name);
        }
    }
}

extern "C" fn at_exit(_: *mut c_void) {
    guard(concat!(module_path!(), "::at_exit"), || {
        if PROCESS.load(Relaxed) != std::process::id() {
            return;
        }
        let open = lock_soon(&OPEN).map(|open| open.clone()).unwrap_or_default();
        for gpu in open.iter().filter_map(Weak::upgrade) {
            if let Some(totals) = lock_soon(&gpu.totals) {
                gpu.log_final(totals);
            }
        }
    });
}

/// Gives up after a second. Other threads run on during `exit`, and Wine ends them wherever they
/// are, so a lock may never be released.
fn lock_soon<T>(lock: &Lock<T>) -> Option<MutexGuard<'_, T>> {
    (0..1000).find_map(|_| {
        lock.try_lock().or_else(|| {
            std::thread::sleep(Duration::from_millis(1));
            None
        })
    })
}

#[test]
fn a_lock_that_is_never_released_does_not_keep_the_process_from_ending() {
    let lock = Lock::new(());
    assert!(lock_soon(&lock).is_some());
    std::mem::forget(lock.lock());
    assert!(lock_soon(&lock).is_none());
}
