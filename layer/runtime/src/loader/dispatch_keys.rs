//! What a loader does beneath its last layer, for a driver that has no loader.
//!
//! The runtime finds its data by the [`Key`] in a handle's first word, which a driver leaves to the
//! loader. Here an instance and a device are each their own key, and pass it to what they hand out.

use std::ffi::{CStr, c_char};

use vkmend_vk::commands;
use vkmend_vk::guard::{Service, guard, with};
use vkmend_vk::hooks::{self, Lookup};
use vkmend_vk::log::Log;
use vkmend_vk::protocol::{DeviceLink, Key};
use vkmend_vk::{Allocator, VkResult, raw};

use crate::vk::{self, Handle};

/// `ICD_LOADER_MAGIC`, and Android's `HWVULKAN_DISPATCH_MAGIC`. No aligned pointer ends in it.
const LOADER_MAGIC: u32 = 0x01CD_C0DE;

commands! {
    /// The driver's commands that hand out or end a dispatchable handle.
    struct Calls {
        destroy_instance,
        enumerate_physical_devices,
        enumerate_physical_device_groups,
        create_device,
        destroy_device,
        get_device_queue,
        get_device_queue2,
        allocate_command_buffers,
    }
}

/// An instance or a device of a bare driver.
struct Bare {
    driver: DeviceLink,
    calls: Calls,
    log: Log,
}

service!(Bare, log);

/// Whether no loader has given `handle` a key. It must be live.
pub unsafe fn is_missing_from(handle: vk::Instance) -> bool {
    // SAFETY: `handle` is live.
    unsafe { Key::of(handle) }.as_raw() as u32 == LOADER_MAGIC
}

/// Gives a new instance of `driver` a key, and returns what the layer is to call in the driver's
/// place.
pub unsafe fn adopt(
    handle: vk::Instance,
    driver: vk::PFN_vkGetInstanceProcAddr,
) -> Option<vk::PFN_vkGetInstanceProcAddr> {
    // SAFETY: `handle` is a new instance of `driver`, and `name` is terminated.
    unsafe { add(handle, DeviceLink::to(handle, driver)?, &|name| driver(handle, name.as_ptr())) };
    Some(instance_proc_addr)
}

unsafe fn add(handle: impl Handle + Copy, driver: DeviceLink, lookup: Lookup) {
    let key = Key::from_raw(handle.as_raw());
    // SAFETY: `handle` is a new instance or device.
    unsafe { key.give_to(handle) };
    Bare::all().insert(key, Bare { driver, calls: Calls::load(lookup), log: Log::DEFAULT });
}

/// The driver's command, or the hook that stands for it.
fn hooked(name: &CStr, drivers: vk::PFN_vkVoidFunction) -> vk::PFN_vkVoidFunction {
    drivers.map(|drivers| match name.to_bytes() {
        b"vkGetDeviceProcAddr" => commands::get_device_proc_addr.pointer(device_proc_addr),
        b"vkDestroyInstance" => commands::destroy_instance.pointer(destroy_instance),
        b"vkDestroyDevice" => commands::destroy_device.pointer(destroy_device),
        _ => hooks::find(HOOKS, name).map_or(drivers, |hook| hook.pointer),
    })
}

unsafe extern "system" fn instance_proc_addr(
    handle: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the layer asks only with a live `handle` and a terminated `name`.
    unsafe {
        with(handle, module_path!(), |bare: &Bare| {
            hooked(raw::string(name)?, (bare.driver.get_instance_proc_addr)(handle, name))
        })
    }
}

unsafe extern "system" fn device_proc_addr(
    handle: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the layer asks only with a live `handle` and a terminated `name`.
    unsafe {
        with(handle, module_path!(), |bare: &Bare| {
            hooked(raw::string(name)?, (bare.driver.get_device_proc_addr)(handle, name))
        })
    }
}

/// Forgets a live instance or device, and then has the driver `destroy` it.
unsafe fn end(handle: impl Handle + Copy, destroy: impl FnOnce(&Calls)) {
    guard(module_path!(), || {
        // SAFETY: `handle` is live.
        if let Some(bare) = Bare::all().remove(unsafe { Key::of(handle) }) {
            destroy(&bare.calls);
        }
    });
}

unsafe extern "system" fn destroy_instance(handle: vk::Instance, allocator: Allocator) {
    // SAFETY: the layer passes on no null `handle`; it goes down with `allocator` as they came.
    unsafe { end(handle, |calls| (calls.destroy_instance)(handle, allocator)) }
}

unsafe extern "system" fn destroy_device(handle: vk::Device, allocator: Allocator) {
    // SAFETY: the layer passes on no null `handle`; it goes down with `allocator` as they came.
    unsafe { end(handle, |calls| (calls.destroy_device)(handle, allocator)) }
}

/// Gives the key of the live `parent` to each of the `children` that it has just handed out.
unsafe fn pass_key_on<H: Handle + Copy>(parent: impl Handle + Copy, children: &[H]) {
    // SAFETY: `parent` is live, and so is each `child` that is not null.
    unsafe {
        let key = Key::of(parent);
        // A queue can be asked for again while another thread uses it, so it is written only once.
        for &child in children.iter().filter(|it| !it.is_null()) {
            if Key::of(child).as_raw() != key.as_raw() {
                key.give_to(child);
            }
        }
    }
}

hooks!(
    unsafe fn enumerate_physical_devices(
        bare: &Bare,
        handle: vk::Instance,
        count: *mut u32,
        out: *mut vk::PhysicalDevice,
    ) -> VkResult<()> {
        // SAFETY: `out` is null, or after any code but an error holds `*count` handles.
        unsafe {
            let result = (bare.calls.enumerate_physical_devices)(handle, count, out);
            if result.as_raw() >= 0 {
                pass_key_on(handle, raw::slice(out, *count));
            }
            result.result()
        }
    }

    unsafe fn enumerate_physical_device_groups(
        bare: &Bare,
        handle: vk::Instance,
        count: *mut u32,
        out: *mut vk::PhysicalDeviceGroupProperties,
    ) -> VkResult<()> {
        // SAFETY: `out` is null, or after any code but an error holds `*count` groups.
        unsafe {
            let result = (bare.calls.enumerate_physical_device_groups)(handle, count, out);
            if result.as_raw() >= 0 {
                for group in raw::slice(out, *count) {
                    pass_key_on(handle, group.physical_devices_as_slice());
                }
            }
            result.result()
        }
    }

    unsafe fn create_device(
        bare: &Bare,
        physical: vk::PhysicalDevice,
        info: *const vk::DeviceCreateInfo,
        allocator: Allocator,
        out: *mut vk::Device,
    ) -> VkResult<()> {
        // SAFETY: the arguments go down as they came, and `out` holds a new device on success.
        unsafe {
            (bare.calls.create_device)(physical, info, allocator, out).result()?;
            add(*out, bare.driver, &|name| (bare.driver.get_device_proc_addr)(*out, name.as_ptr()));
        }
        Ok(())
    }

    unsafe fn get_device_queue(
        bare: &Bare,
        device: vk::Device,
        family: u32,
        index: u32,
        out: *mut vk::Queue,
    ) {
        // SAFETY: the driver writes a queue to `out`.
        unsafe {
            (bare.calls.get_device_queue)(device, family, index, out);
            pass_key_on(device, &[*out]);
        }
    }

    unsafe fn get_device_queue2(
        bare: &Bare,
        device: vk::Device,
        info: *const vk::DeviceQueueInfo2,
        out: *mut vk::Queue,
    ) {
        // SAFETY: the driver writes a queue, or null, to `out`.
        unsafe {
            (bare.calls.get_device_queue2)(device, info, out);
            pass_key_on(device, &[*out]);
        }
    }

    unsafe fn allocate_command_buffers(
        bare: &Bare,
        device: vk::Device,
        info: *const vk::CommandBufferAllocateInfo,
        out: *mut vk::CommandBuffer,
    ) -> VkResult<()> {
        // SAFETY: on success `out` holds as many command buffers as `info` counts.
        unsafe {
            (bare.calls.allocate_command_buffers)(device, info, out).result()?;
            pass_key_on(device, raw::slice(out, (*info).command_buffer_count));
        }
        Ok(())
    }
);
