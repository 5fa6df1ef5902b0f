//! Instances: their settings, their log, and what is known of their physical devices.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Arc;

use vkmend_policy::settings::{DUMP_DIR, Entry, LOG_FILE, Source, Sources};
use vkmend_policy::{LAYER_DESCRIPTION, LAYER_NAME, Settings, registry};
use vkmend_vk::commands;
use vkmend_vk::guard::{Service, guard, with};
use vkmend_vk::hooks::Command;
use vkmend_vk::hooks::{self};
use vkmend_vk::log::Log;
use vkmend_vk::protocol::{InstanceLink, Key, take_link};
use vkmend_vk::{Allocator, HandleMap, VkResult, chain, raw};

use super::mend::{Mend, Plans};
use super::probe::Queries;
use super::{device, physical};
use crate::gpu::dump::Dump;
use crate::vk::{self, Handle};

pub(super) struct Instance {
    pub handle: vk::Instance,
    pub next_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    /// Whether it was made through `vkmendWrap`, so that no loader gives its devices a link.
    pub is_wrapped: bool,
    pub queries: Queries,
    pub settings: Settings,
    pub log: Arc<Log>,
    pub dump: Option<Arc<Dump>>,
    plans: HandleMap<Plans>,
}

service!(Instance, log);

impl Instance {
    /// Probes a physical device the first time that it is asked about.
    ///
    /// # Safety
    ///
    /// `device` must belong to this instance.
    pub unsafe fn plans(&self, device: vk::PhysicalDevice) -> VkResult<Arc<Plans>> {
        if let Some(plans) = self.plans.get(device) {
            return Ok(plans);
        }
        // SAFETY: `device` is this instance's.
        let plans =
            Plans::new(super::mends(), &self.settings, unsafe { self.queries.probe(device) }?);
        let Plans { driver, shown, .. } = &plans;
        let only = |a: &vkmend_policy::Driver, b: &vkmend_policy::Driver| {
            let extensions = a
                .extensions
                .keys()
                .filter(|name| !b.extensions.contains_key(*name))
                .map(String::as_str);
            let names: Vec<_> =
                extensions.chain(a.features.difference(&b.features).map(|it| it.name())).collect();
            if names.is_empty() { "nothing".into() } else { names.join(", ") }
        };
        let on = || plans.summaries().into_iter().filter(|it| it.how.is_some()).map(|it| it.name);
        let mends = || on().collect::<Vec<_>>().join(", ");
        log!(
            self.log,
            Info,
            "{} is offered with: {}; without: {}; mends: {}",
            driver.name,
            only(shown, driver),
            only(driver, shown),
            mends()
        );
        Ok(self.plans.insert(device, plans))
    }
}

/// The hooks that are handed out with or without an instance.
fn global(name: &CStr) -> vk::PFN_vkVoidFunction {
    Some(match name.to_bytes() {
        b"vkGetInstanceProcAddr" => commands::get_instance_proc_addr.pointer(get_proc_addr),
        b"vkGetDeviceProcAddr" => commands::get_device_proc_addr.pointer(device::get_proc_addr),
        b"vkCreateInstance" => commands::create_instance.pointer(create),
        b"vkDestroyInstance" => commands::destroy_instance.pointer(destroy),
        b"vkCreateDevice" => commands::create_device.pointer(device::create),
        b"vkDestroyDevice" => commands::destroy_device.pointer(device::destroy),
        b"vkEnumerateInstanceLayerProperties" => {
            commands::enumerate_instance_layer_properties.pointer(enumerate_layers)
        }
        b"vkEnumerateInstanceExtensionProperties" => {
            commands::enumerate_instance_extension_properties.pointer(enumerate_extensions)
        }
        b"vkEnumerateDeviceLayerProperties" => {
            commands::enumerate_device_layer_properties.pointer(physical::enumerate_layers)
        }
        b"vkEnumerateDeviceExtensionProperties" => {
            commands::enumerate_device_extension_properties.pointer(physical::enumerate_extensions)
        }
        _ => return None,
    })
}

fn trampoline(mut all: impl Iterator<Item = Command>, name: &CStr) -> vk::PFN_vkVoidFunction {
    all.find(|command| command.names.contains(&name)).map(|command| command.trampoline)
}

/// # Safety
///
/// That of `vkGetInstanceProcAddr`.
pub unsafe extern "system" fn get_proc_addr(
    handle: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: `name` is terminated, and `handle` is null or a live instance.
    unsafe {
        let name = raw::string(name)?;
        if global(name).is_some() || handle.is_null() {
            return global(name);
        }
        with(handle, module_path!(), |instance: &Instance| {
            if let Some(hook) = hooks::find(super::vulkan_1_3::HOOKS, name) {
                return Some(hook.pointer);
            }
            let Some(next) = (instance.next_proc_addr)(handle, name.as_ptr()) else {
                return trampoline(device::brought(), name);
            };
            let queries = [physical::HOOKS, super::promoted::HOOKS, super::substitutes::HOOKS];
            let hook = hooks::find(queries.into_iter().flatten(), name).map(|hook| hook.pointer);
            hook.or_else(|| trampoline(device::hookable(), name)).or(Some(next))
        })
    }
}

unsafe extern "system" fn create(
    info: *const vk::InstanceCreateInfo,
    allocator: Allocator,
    out: *mut vk::Instance,
) -> vk::Result {
    // SAFETY: `info` is valid, and the commands of the loader's link in it have their names' types;
    // the driver has written `out` once it succeeds.
    guard(concat!(module_path!(), "::create"), || unsafe {
        let (failed, tag) = (
            vk::Result::ERROR_INITIALIZATION_FAILED,
            vk::StructureType::LOADER_INSTANCE_CREATE_INFO,
        );
        let (settings, log) = read_settings((*info).p_next);
        let Some(link) = take_link::<InstanceLink>((*info).p_next, tag) else {
            log!(
                log,
                Error,
                "vkCreateInstance was called with no loader's chain of layers: use vkmendWrap"
            );
            return Err(failed);
        };
        let next_proc_addr = link.get_instance_proc_addr;
        let lookup = |name: &CStr| next_proc_addr(vk::Instance::null(), name.as_ptr());
        commands::create_instance.find(&lookup).ok_or(failed)?(info, allocator, out).result()?;
        start(*out, &*info, next_proc_addr, false, (settings, log));
        Ok(())
    })
}

/// Puts the layer on an instance that was just made from `info`, and that `next_proc_addr` serves.
pub(super) unsafe fn start(
    handle: vk::Instance,
    info: &vk::InstanceCreateInfo,
    next_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    is_wrapped: bool,
    (settings, log): (Settings, Log),
) {
    // SAFETY: `handle` is live, and `name` is terminated.
    let (key, queries) = unsafe {
        (Key::of(handle), Queries::load(&|name| next_proc_addr(handle, name.as_ptr()), info))
    };
    let dump = settings.path(&DUMP_DIR).map(|folder| Arc::new(Dump::new(folder)));
    log!(log, Info, "version {} is on in a new instance", env!("CARGO_PKG_VERSION"));
    let (log, plans) = (Arc::new(log), HandleMap::new());
    Instance::all().insert(
        key,
        Instance { handle, next_proc_addr, is_wrapped, queries, settings, log, dump, plans },
    );
}

pub(super) unsafe fn read_settings(head: *const c_void) -> (Settings, Log) {
    // SAFETY: `head` is a valid chain, with any number of these structures, and each has the settings
    // that it counts.
    let passed = unsafe {
        chain::nodes(head)
            .filter(|&node| (*node).s_type == vk::StructureType::LAYER_SETTINGS_CREATE_INFO_EXT)
            .map(|node| &*node.cast::<vk::LayerSettingsCreateInfoEXT>())
            .flat_map(|info| raw::slice(info.p_settings, info.setting_count))
            .filter_map(|setting| entry(setting))
            .collect()
    };
    let known = Mend::settings_of(super::mends());
    let resolved = Sources::gather(&known, passed).resolve(&known);
    let log = Log::open(resolved.settings.level(), resolved.settings.path(&LOG_FILE));
    for problem in &resolved.problems {
        log!(log, Warn, "{problem}");
    }
    for (setting, source) in &resolved.sources {
        log!(
            log,
            Debug,
            "{} = {} ({source})",
            setting.key,
            resolved.settings.value(setting).display()
        );
    }
    (resolved.settings, log)
}

/// One setting of `VK_EXT_layer_settings`, as the text that a user would write.
unsafe fn entry(setting: &vk::LayerSettingEXT) -> Option<Entry> {
    use vk::LayerSettingTypeEXT as Type;

    let value = setting.p_values;
    // SAFETY: the strings of `setting` are terminated, and `value` has the stated type.
    unsafe {
        if raw::string(setting.p_layer_name)? != LAYER_NAME || setting.value_count == 0 {
            return None;
        }
        let text = match setting.ty {
            Type::BOOL32 => (*value.cast::<vk::Bool32>() != 0).to_string().into_bytes(),
            Type::INT32 | Type::UINT32 => (*value.cast::<i32>()).to_string().into_bytes(),
            Type::INT64 | Type::UINT64 => (*value.cast::<i64>()).to_string().into_bytes(),
            Type::STRING => raw::string(*value.cast())?.to_bytes().into(),
            _ => "a floating-point number".into(),
        };
        let key = raw::string(setting.p_setting_name)?.to_string_lossy();
        Some(Entry::new(&key, &text, Source::Application))
    }
}

unsafe extern "system" fn destroy(handle: vk::Instance, allocator: Allocator) {
    // SAFETY: `handle` is null or a live instance, and goes down with `allocator` as they came.
    guard(concat!(module_path!(), "::destroy"), || unsafe {
        if !handle.is_null()
            && let Some(instance) = Instance::all().remove(Key::of(handle))
        {
            (instance.queries.calls.destroy_instance)(handle, allocator);
        }
    });
}

/// # Safety
///
/// That of `vkEnumerateInstanceLayerProperties`.
pub unsafe extern "system" fn enumerate_layers(
    count: *mut u32,
    out: *mut vk::LayerProperties,
) -> vk::Result {
    guard(module_path!(), || {
        let layer = vk::LayerProperties::default()
            .spec_version(registry::VERSION)
            .implementation_version(1)
            .layer_name(LAYER_NAME)
            .and_then(|layer| layer.description(LAYER_DESCRIPTION));
        // SAFETY: `out` is null or has room for `*count`.
        unsafe { raw::enumerate(layer.ok().as_slice(), count, out) }
    })
}

/// # Safety
///
/// That of `vkEnumerateInstanceExtensionProperties`.
pub unsafe extern "system" fn enumerate_extensions(
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    // SAFETY: `layer` is null or terminated, and `out` is null or has room for `*count`.
    guard(module_path!(), || unsafe {
        if raw::string(layer) != Some(LAYER_NAME) {
            return Err(vk::Result::ERROR_LAYER_NOT_PRESENT);
        }
        let settings = extension(vk::EXT_LAYER_SETTINGS_NAME, vk::EXT_LAYER_SETTINGS_SPEC_VERSION);
        raw::enumerate(&[settings], count, out)
    })
}

pub(super) fn extension(name: &CStr, version: u32) -> vk::ExtensionProperties {
    vk::ExtensionProperties::default()
        .spec_version(version)
        .extension_name(name)
        .unwrap_or_default()
}
