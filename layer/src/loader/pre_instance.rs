//! Keeps `VK_EXT_layer_settings` out of the list that every program sees.
//!
//! A loader adds an implicit layer's extensions to that list, programs enable all they find there,
//! and a loader older than the extension then refuses the instance. It stays listed under the
//! layer's name, as it is for an explicit layer.

use std::ffi::c_char;
use std::ptr::null_mut;

use crate::frame::guard::guard;
use crate::frame::log::Log;
use crate::frame::raw;
use crate::vk;

/// `VkEnumerateInstanceExtensionPropertiesChain`
#[repr(C)]
struct Chain {
    header: [u32; 3],
    next: unsafe extern "system" fn(
        *const Self,
        *const c_char,
        *mut u32,
        *mut vk::ExtensionProperties,
    ) -> vk::Result,
    link: *const Self,
}

/// The manifest names this in its `pre_instance_functions`.
#[unsafe(no_mangle)]
unsafe extern "system" fn vkmendEnumerateInstanceExtensionProperties(
    chain: &Chain,
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    // SAFETY: valid usage, and the loader's protocol.
    guard(&Log::DEFAULT, || unsafe {
        let next = |count: *mut u32, out| (chain.next)(chain.link, layer, count, out).result();
        if raw::string(layer).is_some_and(|name| !name.is_empty()) {
            return next(count, out);
        }
        let mut total = 0;
        next(&mut total, null_mut())?;
        let mut all = vec![vk::ExtensionProperties::default(); total as usize];
        next(&mut total, all.as_mut_ptr())?;
        all.truncate(total as usize);
        all.retain(|it| it.extension_name_as_c_str() != Ok(vk::EXT_LAYER_SETTINGS_NAME));
        raw::enumerate(&all, count, out)
    })
}
