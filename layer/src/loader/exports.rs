//! The library's symbols. Each only forwards: on Linux the loader's own symbol of the same name can
//! take an export's place, so no pointer to one is ever handed out.

use std::ffi::c_char;

use super::protocol::Negotiation;
use super::{device, instance, physical};
use crate::vk;

macro_rules! exports {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty = $target:path;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "system" fn $name($($argument: $type),*) -> $result {
            // SAFETY: the target has the same contract.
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
}

unsafe fn negotiate(interface: *mut Negotiation) -> vk::Result {
    // SAFETY: the loader passes its structure.
    let interface = unsafe { &mut *interface };
    if interface.version >= 2 {
        interface.version = 2;
        interface.get_instance_proc_addr = Some(instance::get_proc_addr);
        interface.get_device_proc_addr = Some(device::get_proc_addr);
        interface.get_physical_device_proc_addr = None;
    }
    vk::Result::SUCCESS
}
