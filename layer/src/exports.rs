//! The library's symbols. Each only forwards: on Linux the loader's own symbol of the same name can
//! take an export's place, so no pointer to one is ever handed out.

use std::ffi::c_char;

use vkmend_runtime::loader::{self, Negotiation, device, instance, physical};
use vkmend_runtime::vk;

use crate::rewrite::{self, Rewritten, Status};

macro_rules! exports {
    ($($(#[$attribute:meta])* $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? = $target:path;)*) => {$(
        $(#[$attribute])*
        #[unsafe(no_mangle)]
        unsafe extern "system" fn $name($($argument: $type),*) $(-> $result)? {
            loader::install(vkmend_mends::ALL);
            // SAFETY: each argument goes to a function with this one's contract.
            unsafe { $target($($argument),*) }
        }
    )*};
}

exports! {
    vkNegotiateLoaderLayerInterfaceVersion(interface: *mut Negotiation) -> vk::Result = negotiate;
    vkGetInstanceProcAddr(handle: vk::Instance, name: *const c_char) -> vk::PFN_vkVoidFunction
        = instance::get_proc_addr;
    vkGetDeviceProcAddr(handle: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction
        = device::get_proc_addr;
    vkEnumerateInstanceLayerProperties(count: *mut u32, out: *mut vk::LayerProperties) -> vk::Result
        = instance::enumerate_layers;
    vkEnumerateInstanceExtensionProperties(
        layer: *const c_char, count: *mut u32, out: *mut vk::ExtensionProperties
    ) -> vk::Result = instance::enumerate_extensions;
    vkEnumerateDeviceLayerProperties(
        handle: vk::PhysicalDevice, count: *mut u32, out: *mut vk::LayerProperties
    ) -> vk::Result = physical::enumerate_layers;
    vkEnumerateDeviceExtensionProperties(
        handle: vk::PhysicalDevice,
        layer: *const c_char,
        count: *mut u32,
        out: *mut vk::ExtensionProperties
    ) -> vk::Result = physical::enumerate_extensions;
    // `include/vkmend.h` declares these three.
    vkmendWrap(below: Option<vk::PFN_vkGetInstanceProcAddr>) -> Option<vk::PFN_vkGetInstanceProcAddr>
        = loader::wrap::wrap;
    vkmendRewrite(
        words: *const u32,
        word_count: usize,
        options: *const *const c_char,
        option_count: usize,
        out: *mut *const Rewritten
    ) -> Status = rewrite::rewrite;
    vkmendFree(rewritten: *const Rewritten) = rewrite::free;
    // The manifest names this in its `pre_instance_functions`.
    #[cfg(not(target_os = "android"))]
    vkmendEnumerateInstanceExtensionProperties(
        chain: &loader::pre_instance::Chain,
        layer: *const c_char,
        count: *mut u32,
        out: *mut vk::ExtensionProperties
    ) -> vk::Result = loader::pre_instance::enumerate_extensions;
}

unsafe fn negotiate(interface: *mut Negotiation) -> vk::Result {
    // SAFETY: `interface` is the loader's structure, there to be written.
    let interface = unsafe { &mut *interface };
    if interface.version >= 2 {
        interface.version = 2;
        interface.get_instance_proc_addr = Some(instance::get_proc_addr);
        interface.get_device_proc_addr = Some(device::get_proc_addr);
        interface.get_physical_device_proc_addr = None;
    }
    vk::Result::SUCCESS
}
