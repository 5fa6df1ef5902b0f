//! Keeps `VK_EXT_layer_settings` out of the list that every program sees.
//!
//! A loader adds an implicit layer's extensions to that list, programs enable all they find there,
//! and a loader older than the extension then refuses the instance. It stays listed under the
//! layer's name, as it is for an explicit layer.

use std::ffi::c_char;

use vkmend_vk::guard::guard;
use vkmend_vk::raw;

use crate::vk;

/// `VkEnumerateInstanceExtensionPropertiesChain`
#[repr(C)]
pub struct Chain {
    header: [u32; 3],
    next: unsafe extern "system" fn(
        *const Self,
        *const c_char,
        *mut u32,
        *mut vk::ExtensionProperties,
    ) -> vk::Result,
    link: *const Self,
}

/// # Safety
///
/// That of `vkEnumerateInstanceExtensionProperties`, with the loader's `chain`.
pub unsafe fn enumerate_extensions(
    chain: &Chain,
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    // SAFETY: `layer` is null or terminated, and `out` is null or has room for `*count`.
    guard(module_path!(), || unsafe {
        let next = |count: *mut u32, out| (chain.next)(chain.link, layer, count, out);
        if raw::string(layer).is_some_and(|name| !name.is_empty()) {
            return next(count, out).result();
        }
        let mut all = raw::collect(next)?;
        all.retain(|it| it.extension_name_as_c_str() != Ok(vk::EXT_LAYER_SETTINGS_NAME));
        raw::enumerate(&all, count, out)
    })
}
