//! The way into a hook: it finds the hook's service, and keeps panics from crossing the C boundary.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::chain::UNREADABLE;
use super::log::Log;
use super::protocol::Key;
use super::{LOST, LiveMap, REFUSED, VkResult};
use crate::log;
use crate::vk::{self, Handle};

pub type Panic = Box<dyn Any + Send>;

/// A part of the runtime that has hooks, and one value for each instance or device that uses it.
pub trait Service: Sized + 'static {
    /// By dispatch key.
    fn all() -> &'static LiveMap<Self>;
    fn log(&self) -> &Log;
}

/// Makes a type a [`Service`], given the path from it to its log.
#[macro_export]
macro_rules! service {
    ($type:ty, $($log:tt)+) => {
        impl $crate::guard::Service for $type {
            fn all() -> &'static $crate::LiveMap<Self> {
                static ALL: $crate::LiveMap<$type> = $crate::LiveMap::new();
                &ALL
            }

            fn log(&self) -> &$crate::log::Log {
                &self.$($log)+
            }
        }
    };
}

/// What the body of a hook returns, and what the application gets for it.
pub trait Outcome {
    type Raw;
    const FAILED: Self::Raw;
    fn raw(self, log: &Log, hook: &str) -> Self::Raw;
}

impl Outcome for () {
    type Raw = ();
    const FAILED: () = ();
    fn raw(self, _: &Log, _: &str) {}
}

/// `Err` carries every code but `VK_SUCCESS`, as in ash.
impl Outcome for VkResult<()> {
    type Raw = vk::Result;
    const FAILED: vk::Result = REFUSED;

    fn raw(self, log: &Log, hook: &str) -> vk::Result {
        if self == Err(UNREADABLE) {
            log!(log, Error, "{hook} fails: a structure of an unknown type cannot be copied");
            return REFUSED;
        }
        // A device whose draws the layer does not hook has no way to leave one out.
        self.err().map_or(vk::Result::SUCCESS, |it| if it == LOST { REFUSED } else { it })
    }
}

impl Outcome for vk::PFN_vkVoidFunction {
    type Raw = Self;
    const FAILED: Self = None;

    fn raw(self, _: &Log, _: &str) -> Self {
        self
    }
}

/// Runs the body of a hook. A panic in it is to be [reported](report).
#[inline(always)]
#[cfg_attr(not(debug_assertions), allow(unused_variables))]
pub fn attempt<R>(hook: &str, body: impl FnOnce() -> R) -> Result<R, Panic> {
    catch_unwind(AssertUnwindSafe(|| {
        #[cfg(debug_assertions)]
        inject_panic(hook);
        body()
    }))
}

/// Runs the body of a hook, and logs a panic in it under the hook's name.
#[inline(always)]
pub fn catch<R>(log: &Log, hook: &str, body: impl FnOnce() -> R) -> Option<R> {
    attempt(hook, body).map_err(|payload| report(log, hook, payload)).ok()
}

/// The whole of a hook that belongs to no instance.
pub fn guard<R: Outcome>(hook: &str, body: impl FnOnce() -> R) -> R::Raw {
    catch(&Log::DEFAULT, hook, body).map_or(R::FAILED, |outcome| outcome.raw(&Log::DEFAULT, hook))
}

/// The whole of a hook of a service.
///
/// # Safety
///
/// `handle` must be dispatchable, have an `S`, and not be destroyed before this returns.
#[inline]
pub unsafe fn with<S: Service, R: Outcome>(
    handle: impl Handle,
    hook: &str,
    body: impl FnOnce(&S) -> R,
) -> R::Raw {
    // SAFETY: a service stays in its map until the instance or device of `handle` is destroyed.
    let Some(service) = (unsafe { S::all().live(Key::of(handle)) }) else { return R::FAILED };
    let log = service.log();
    catch(log, hook, || body(service)).map_or(R::FAILED, |outcome| outcome.raw(log, hook))
}

#[cold]
pub fn report(log: &Log, hook: &str, payload: Panic) {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
    log!(log, Error, "internal error (a panic) in {hook}: {text}; please report it");
}

/// Debug builds panic in each hook whose path contains `VKMEND_PANIC_IN`, for the tests.
#[cfg(debug_assertions)]
fn inject_panic(hook: &str) {
    static PART: std::sync::OnceLock<Option<String>> = std::sync::OnceLock::new();
    let part = PART.get_or_init(|| std::env::var("VKMEND_PANIC_IN").ok());
    assert!(!part.as_ref().is_some_and(|part| hook.contains(part)), "injected panic");
}
