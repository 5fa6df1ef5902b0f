//! Device commands that a caller takes from `vkGetInstanceProcAddr`.
//!
//! Such a pointer must serve every device, each with its own hooks. Android's loader has
//! trampolines only for core and swapchain commands and asks the first layer for the rest, so the
//! layer has one for each command that it can hook.

use rustc_hash::FxHashMap;

use super::LiveMap;
use super::commands::{Hook, Lookup, Names, Pointer, load};
use super::protocol::Key;
use crate::vk::Handle;

/// For each device, where each command goes.
pub static ROUTES: LiveMap<FxHashMap<&str, Pointer>> = LiveMap::new();

/// `lookup` answers as the layer's own `vkGetDeviceProcAddr` does for that device.
pub fn add<'a>(device: Key, hooks: impl Iterator<Item = &'a Hook>, lookup: Lookup) {
    ROUTES.insert(device, hooks.map(|hook| (hook.names[0], load(lookup, hook.names))).collect());
}

/// # Safety
///
/// `handle` must be a live device, queue or command buffer of the layer's.
pub unsafe fn route(handle: impl Handle, names: Names) -> Pointer {
    // SAFETY: a device is in the map for as long as `handle` lives.
    let routes = unsafe { ROUTES.live(Key::of(handle)) };
    routes.and_then(|routes| routes.get(names[0]).copied()).unwrap_or_else(|| load(&|_| None, &[]))
}
