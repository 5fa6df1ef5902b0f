//! Device commands that a caller takes from `vkGetInstanceProcAddr`.
//!
//! Such a pointer must serve every device, each with its own hooks. Android's loader has
//! trampolines only for core and swapchain commands and asks the first layer for the rest, so the
//! layer has one for each command that it can hook.

use std::ffi::CStr;

use rustc_hash::FxHashMap;

use crate::LiveMap;
use crate::hooks::{Command, Lookup, Names, Pointer, find_beneath};
use crate::protocol::Key;
use crate::vk::Handle;

/// For each device, where each command goes.
pub static ROUTES: LiveMap<FxHashMap<&CStr, Pointer>> = LiveMap::new();

/// `lookup` answers as the layer's own `vkGetDeviceProcAddr` does for that device.
pub fn add(device: Key, commands: impl Iterator<Item = Command>, lookup: Lookup) {
    let routes = commands.filter_map(|it| Some((it.names[0], find_beneath(lookup, it.names)?)));
    ROUTES.insert(device, routes.collect());
}

/// # Safety
///
/// `handle` must be a live device, queue or command buffer of the layer's.
pub(crate) unsafe fn route(handle: impl Handle, names: Names) -> Option<Pointer> {
    // SAFETY: a device is in the map for as long as `handle` lives.
    unsafe { ROUTES.live(Key::of(handle)) }?.get(names[0]).copied()
}
