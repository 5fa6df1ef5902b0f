//! `vkmendWrap`: the layer on top of any `vkGetInstanceProcAddr`, with no loader to chain it.
//!
//! Only the commands that take no instance are served here. Once an instance is made, the layer
//! runs as it does under a loader. Over a bare driver, [`dispatch_keys`] does the rest of a
//! loader's work.

use std::ffi::{CStr, c_char};
use std::sync::OnceLock;

use vkmend_policy::LAYER_NAME;
use vkmend_vk::commands;
use vkmend_vk::guard::{Service, guard};
use vkmend_vk::log::Log;
use vkmend_vk::protocol::Key;
use vkmend_vk::{Allocator, VkResult, raw};

use super::dispatch_keys;
use super::instance::{self, Instance};
use crate::vk::{self, Handle};

type ProcAddr = vk::PFN_vkGetInstanceProcAddr;

commands! {
    struct Calls {
        destroy_instance,
        enumerate_physical_devices,
        enumerate_device_layer_properties,
    }
}

/// A C function carries no data, so each function that is wrapped takes a slot, for good.
struct Slot {
    get_proc_addr: ProcAddr,
    create: vk::PFN_vkCreateInstance,
    version: commands::enumerate_instance_version,
}

macro_rules! slots {
    ($($slot:literal)*) => {
        [$(Slot { get_proc_addr: slot_proc_addr::<$slot>, create: slot_create::<$slot>, version: slot_version::<$slot> }),*]
    };
}

const SLOT_COUNT: usize = 16;
static SLOTS: [Slot; SLOT_COUNT] = slots!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
static BELOW: [OnceLock<ProcAddr>; SLOT_COUNT] = [const { OnceLock::new() }; SLOT_COUNT];

/// A wrapped function answers to this name, so that any copy of the library can recognize one.
const MARK: &CStr = c"vkmendWrap";

/// # Safety
///
/// `below` must be a `vkGetInstanceProcAddr`, and stay loaded while the result is in use.
pub unsafe fn wrap(below: Option<ProcAddr>) -> Option<ProcAddr> {
    let Some(below) = below else {
        log!(Log::DEFAULT, Error, "vkmendWrap was given a null vkGetInstanceProcAddr");
        return None;
    };
    // SAFETY: `below` takes any terminated name with a null instance.
    if unsafe { below(vk::Instance::null(), MARK.as_ptr()) }.is_some() {
        return Some(below);
    }
    let slot = BELOW.iter().position(|it| std::ptr::fn_addr_eq(*it.get_or_init(|| below), below));
    if slot.is_none() {
        log!(Log::DEFAULT, Error, "vkmendWrap has wrapped its limit of {SLOT_COUNT} functions");
    }
    slot.map(|slot| SLOTS[slot].get_proc_addr)
}

unsafe extern "system" fn slot_proc_addr<const SLOT: usize>(
    handle: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: `handle` and `name` are the arguments of `vkGetInstanceProcAddr`.
    unsafe { get_proc_addr(SLOT, handle, name) }
}

unsafe extern "system" fn slot_create<const SLOT: usize>(
    info: *const vk::InstanceCreateInfo,
    allocator: Allocator,
    out: *mut vk::Instance,
) -> vk::Result {
    // SAFETY: `info`, `allocator` and `out` are the arguments of `vkCreateInstance`.
    guard(concat!(module_path!(), "::create"), || unsafe { create(SLOT, &*info, allocator, out) })
}

unsafe extern "system" fn slot_version<const SLOT: usize>(out: *mut u32) -> vk::Result {
    // SAFETY: `below` takes any terminated name with a null instance, and `out` is there to be written.
    guard(concat!(module_path!(), "::version"), || unsafe {
        let below = |name: &CStr| BELOW[SLOT].get()?(vk::Instance::null(), name.as_ptr());
        commands::enumerate_instance_version.load(&below)(out).result()?;
        out.write(super::vulkan_1_3::instance_version(*out));
        Ok(())
    })
}

unsafe fn get_proc_addr(
    slot: usize,
    handle: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let (below, own) = (*BELOW[slot].get()?, &SLOTS[slot]);
    // SAFETY: `name` is terminated, and `handle` is null or a live instance of `below`.
    unsafe {
        let is_mended_here = || {
            !handle.is_null()
                && Instance::all().get(Key::of(handle)).is_some_and(|it| it.is_wrapped)
        };
        let global = || below(vk::Instance::null(), name);
        match raw::string(name)?.to_bytes() {
            b"vkGetInstanceProcAddr" => {
                Some(commands::get_instance_proc_addr.pointer(own.get_proc_addr))
            }
            b"vkCreateInstance" => Some(commands::create_instance.pointer(own.create)),
            b"vkEnumerateInstanceExtensionProperties" => global(),
            b"vkEnumerateInstanceVersion" => {
                global().and(Some(commands::enumerate_instance_version.pointer(own.version)))
            }
            b"vkEnumerateInstanceLayerProperties" => {
                global().or(Some(commands::enumerate_instance_layer_properties.pointer(no_layers)))
            }
            other if other == MARK.to_bytes() => {
                Some(commands::get_instance_proc_addr.pointer(own.get_proc_addr))
            }
            _ if is_mended_here() => instance::get_proc_addr(handle, name),
            _ => below(handle, name),
        }
    }
}

/// A driver may leave this command to the loader.
unsafe extern "system" fn no_layers(count: *mut u32, _: *mut vk::LayerProperties) -> vk::Result {
    // SAFETY: `count` is there to be written.
    unsafe { count.write(0) };
    vk::Result::SUCCESS
}

unsafe fn create(
    slot: usize,
    info: &vk::InstanceCreateInfo,
    allocator: Allocator,
    out: *mut vk::Instance,
) -> VkResult<()> {
    let failed = vk::Result::ERROR_INITIALIZATION_FAILED;
    let below = *BELOW[slot].get().ok_or(failed)?;
    // SAFETY: `info` has as many terminated names as it counts; the commands of `below` have their
    // names' types, and it has written `out` once it succeeds.
    unsafe {
        let (settings, log) = instance::read_settings(info.p_next);
        let lookup = |name: &CStr| below(vk::Instance::null(), name.as_ptr());
        let Some(create) = commands::create_instance.find(&lookup) else {
            log!(log, Error, "the function that vkmendWrap was given has no vkCreateInstance");
            return Err(failed);
        };
        // What is below need know neither the layer nor its extension.
        let without = |names, count, own: &CStr| -> Vec<*const c_char> {
            let names: &[*const c_char] = raw::slice(names, count);
            names.iter().copied().filter(|&name| raw::string(name) != Some(own)).collect()
        };
        let layers = without(info.pp_enabled_layer_names, info.enabled_layer_count, LAYER_NAME);
        let extensions = without(
            info.pp_enabled_extension_names,
            info.enabled_extension_count,
            vk::EXT_LAYER_SETTINGS_NAME,
        );
        let info = info.enabled_layer_names(&layers).enabled_extension_names(&extensions);
        create(&info, allocator, out).result()?;

        let handle = *out;
        let calls = Calls::load(&|name| below(handle, name.as_ptr()));
        let next = if dispatch_keys::is_missing_from(handle) {
            dispatch_keys::adopt(handle, below).map(Some).ok_or(failed)
        } else {
            has_the_layer(handle, &calls).map(|has| (!has).then_some(below))
        };
        match next.inspect_err(|_| (calls.destroy_instance)(handle, allocator))? {
            Some(next) => instance::start(handle, &info, next, true, (settings, log)),
            None => log!(log, Info, "the loader has the layer on, so vkmendWrap stands aside"),
        }
    }
    Ok(())
}

/// Whether a loader has put this library, or another copy of it, into its instance `handle`.
unsafe fn has_the_layer(handle: vk::Instance, calls: &Calls) -> VkResult<bool> {
    // SAFETY: `handle` is live, `calls` are its commands, and each query gets room for its answer.
    unsafe {
        if Instance::all().get(Key::of(handle)).is_some() {
            return Ok(true);
        }
        // A device's layers are those that its instance has on.
        let devices =
            match raw::collect(|count, out| (calls.enumerate_physical_devices)(handle, count, out))
            {
                // This is how some loaders say that there is no device, which is the program's to learn.
                Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Vec::new(),
                devices => devices?,
            };
        let Some(&device) = devices.first() else { return Ok(false) };
        let layers = raw::collect(|count, out| {
            (calls.enumerate_device_layer_properties)(device, count, out)
        })?;
        Ok(layers.iter().any(|layer| layer.layer_name_as_c_str() == Ok(LAYER_NAME)))
    }
}
