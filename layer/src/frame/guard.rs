//! Keeps panics from crossing the C boundary.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::VkResult;
use super::log::Log;
use crate::vk;

/// What the body of a hook returns, and what the application gets for it.
pub trait Outcome {
    type Raw;
    const FAILED: Self::Raw;
    fn raw(self) -> Self::Raw;
}

impl Outcome for () {
    type Raw = ();
    const FAILED: () = ();
    fn raw(self) {}
}

/// `Err` carries every code but `VK_SUCCESS`, as in ash.
impl Outcome for VkResult<()> {
    type Raw = vk::Result;
    const FAILED: vk::Result = vk::Result::ERROR_UNKNOWN;

    fn raw(self) -> vk::Result {
        self.err().unwrap_or(vk::Result::SUCCESS)
    }
}

impl Outcome for vk::PFN_vkVoidFunction {
    type Raw = Self;
    const FAILED: Self = None;

    fn raw(self) -> Self {
        self
    }
}

/// Runs the body of a hook, and logs a panic in it under the hook's name. `Hook` is the type of a
/// closure in that hook.
#[inline(always)]
pub fn catch<Hook, R>(log: &Log, body: impl FnOnce() -> R) -> Option<R> {
    catch_named(log, std::any::type_name::<Hook>(), body)
}

#[inline(always)]
pub fn catch_named<R>(log: &Log, hook: &str, body: impl FnOnce() -> R) -> Option<R> {
    catch_unwind(AssertUnwindSafe(|| {
        #[cfg(debug_assertions)]
        inject_panic(hook);
        body()
    }))
    .map_err(|payload| report(log, hook, payload))
    .ok()
}

/// The whole of a hook that belongs to no instance yet.
pub fn guard<R: Outcome, Hook: FnOnce() -> R>(log: &Log, body: Hook) -> R::Raw {
    catch::<Hook, R>(log, body).map_or(R::FAILED, R::raw)
}

#[cold]
fn report(log: &Log, hook: &str, payload: Box<dyn Any + Send>) {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
    let hook = hook.trim_end_matches("::{{closure}}");
    log!(log, Error, "internal error (a panic) in {hook}: {text}; please report it");
}

/// Debug builds panic in each hook whose path contains `VKMEND_PANIC_IN`, for the tests.
#[cfg(debug_assertions)]
fn inject_panic(hook: &str) {
    static PART: std::sync::OnceLock<Option<String>> = std::sync::OnceLock::new();
    let part = PART.get_or_init(|| std::env::var("VKMEND_PANIC_IN").ok());
    assert!(!part.as_ref().is_some_and(|part| hook.contains(part)), "injected panic");
}
