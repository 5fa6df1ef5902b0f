//! Instances: their settings, their log, and what is known of their physical devices.

use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute;
use std::sync::Arc;

use vkmend_policy::driver::Queries;
use vkmend_policy::settings::{DEFINITIONS, Entry, Source, Sources};
use vkmend_policy::{Driver, LAYER_DESCRIPTION, LAYER_NAME, Plan, Settings};

use super::protocol::{InstanceLink, Key, take_link};
use super::{device, physical};
use crate::frame::commands::{self, Hook, Pointer};
use crate::frame::dump::Dump;
use crate::frame::guard::{Outcome, catch, guard};
use crate::frame::log::Log;
use crate::frame::{HandleMap, VkResult, chain, raw};
use crate::vk::{self, Handle};

static INSTANCES: HandleMap<Instance> = HandleMap::new();

/// The hooks that are handed out with or without an instance.
const GLOBAL: &[Hook] = commands! { @hooks
    [PFN_vkGetInstanceProcAddr] get_proc_addr;
    [PFN_vkGetDeviceProcAddr] device::get_proc_addr;
    [PFN_vkCreateInstance] create;
    [PFN_vkCreateDevice] device::create;
    [PFN_vkEnumerateInstanceLayerProperties] enumerate_layers;
    [PFN_vkEnumerateInstanceExtensionProperties] enumerate_extensions;
    [PFN_vkEnumerateDeviceLayerProperties] physical::enumerate_layers;
    [PFN_vkEnumerateDeviceExtensionProperties] physical::enumerate_extensions;
};

commands! {
    pub struct Next {
        destroy: PFN_vkDestroyInstance => destroy;
        extensions: PFN_vkEnumerateDeviceExtensionProperties;
        features: PFN_vkGetPhysicalDeviceFeatures => physical::features;
        features2: PFN_vkGetPhysicalDeviceFeatures2 | vkGetPhysicalDeviceFeatures2KHR
            => physical::features2;
        properties: PFN_vkGetPhysicalDeviceProperties => physical::properties;
        properties2: PFN_vkGetPhysicalDeviceProperties2 | vkGetPhysicalDeviceProperties2KHR
            => physical::properties2;
        image_format: PFN_vkGetPhysicalDeviceImageFormatProperties => physical::image_format;
        image_format2: PFN_vkGetPhysicalDeviceImageFormatProperties2
            | vkGetPhysicalDeviceImageFormatProperties2KHR => physical::image_format2;
        memory: PFN_vkGetPhysicalDeviceMemoryProperties;
        queue_families: PFN_vkGetPhysicalDeviceQueueFamilyProperties;
        surface: PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR;
    }
}

pub struct Instance {
    pub handle: vk::Instance,
    get_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    pub next: Next,
    pub queries: Queries,
    pub settings: Settings,
    pub log: Arc<Log>,
    pub dump: Option<Arc<Dump>>,
    adapters: HandleMap<Adapter>,
}

/// A physical device, and what the layer will do for it.
pub struct Adapter {
    pub driver: Driver,
    pub plan: Plan,
}

impl Instance {
    /// Probes a physical device the first time that it is asked about.
    ///
    /// # Safety
    ///
    /// `device` must belong to this instance.
    pub unsafe fn adapter(&self, device: vk::PhysicalDevice) -> VkResult<&Adapter> {
        if self.adapters.get(device).is_none() {
            // SAFETY: as the caller promises.
            let driver = unsafe { Driver::probe(&self.queries, device) }?;
            self.adapters
                .insert(device, Adapter { plan: Plan::new(&self.settings, &driver), driver });
        }
        self.adapters.get(device).ok_or(vk::Result::ERROR_INITIALIZATION_FAILED)
    }
}

/// The whole of a hook on an instance or a physical device.
pub unsafe fn with_instance<R: Outcome, Hook: FnOnce(&Instance) -> R>(
    handle: impl Handle,
    body: Hook,
) -> R::Raw {
    // SAFETY: valid usage keeps the handle alive.
    let Some(instance) = INSTANCES.get(unsafe { Key::of(handle) }) else { return R::FAILED };
    catch::<Hook, R>(&instance.log, || body(instance)).map_or(R::FAILED, R::raw)
}

pub unsafe extern "system" fn get_proc_addr(
    handle: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: valid usage.
    unsafe {
        let name = raw::string(name)?;
        let global = commands::find(GLOBAL, name);
        if global.is_some() || handle.is_null() {
            return global;
        }
        with_instance(handle, |instance| {
            let next = (instance.get_proc_addr)(handle, name.as_ptr())?;
            // Loaders ask the instance for the naming command, whose extension is the instance's.
            let hook =
                commands::find(Next::HOOKS, name).or(commands::find(device::Naming::HOOKS, name));
            hook.or(Some(next))
        })
    }
}

unsafe extern "system" fn create(
    info: *const vk::InstanceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::Instance,
) -> vk::Result {
    // SAFETY: valid usage, and the loader's protocol.
    guard(&Log::DEFAULT, || unsafe {
        let failed = vk::Result::ERROR_INITIALIZATION_FAILED;
        let tag = vk::StructureType::LOADER_INSTANCE_CREATE_INFO;
        let link: InstanceLink = take_link((*info).p_next, tag).ok_or(failed)?;
        let get_proc_addr = link.get_instance_proc_addr;
        let (settings, log) = read_settings((*info).p_next);

        let create =
            get_proc_addr(vk::Instance::null(), c"vkCreateInstance".as_ptr()).ok_or(failed)?;
        transmute::<Pointer, vk::PFN_vkCreateInstance>(create)(info, allocator, out).result()?;
        let handle = *out;
        let lookup = |name: &CStr| get_proc_addr(handle, name.as_ptr());
        let next = Next::load(&lookup);
        let Some(queries) = Queries::load(lookup, features2_name(&*info)) else {
            (next.destroy)(handle, allocator);
            return Err(failed);
        };
        let dump = settings.dump_dir.as_deref().map(|folder| Arc::new(Dump::new(folder)));
        let (log, adapters) = (Arc::new(log), HandleMap::new());
        let instance =
            Instance { handle, get_proc_addr, next, queries, settings, log, dump, adapters };
        INSTANCES.insert(Key::of(handle), instance);
        Ok(())
    })
}

/// The spelling of `vkGetPhysicalDeviceFeatures2` that the instance may call.
unsafe fn features2_name(info: &vk::InstanceCreateInfo) -> Option<&'static CStr> {
    let extension = Some(vk::KHR_GET_PHYSICAL_DEVICE_PROPERTIES2_NAME);
    // SAFETY: valid usage.
    unsafe {
        let names = raw::slice(info.pp_enabled_extension_names, info.enabled_extension_count);
        if names.iter().any(|&name| raw::string(name) == extension) {
            return Some(c"vkGetPhysicalDeviceFeatures2KHR");
        }
        let version = info.p_application_info.as_ref()?.api_version;
        (version >= vk::API_VERSION_1_1).then_some(c"vkGetPhysicalDeviceFeatures2")
    }
}

unsafe fn read_settings(head: *const c_void) -> (Settings, Log) {
    // SAFETY: valid usage. The chain may hold any number of these structures.
    let passed = unsafe {
        chain::nodes(head)
            .filter(|&node| (*node).s_type == vk::StructureType::LAYER_SETTINGS_CREATE_INFO_EXT)
            .map(|node| &*node.cast::<vk::LayerSettingsCreateInfoEXT>())
            .flat_map(|info| raw::slice(info.p_settings, info.setting_count))
            .filter_map(|setting| entry(setting))
            .collect()
    };
    let resolved = Sources::gather(passed).resolve();
    let log = Log::open(&resolved.settings);
    for problem in &resolved.problems {
        log!(log, Warn, "{problem}");
    }
    for (definition, source) in DEFINITIONS.iter().zip(&resolved.sources) {
        log!(
            log,
            Debug,
            "{} = {} ({source})",
            definition.key,
            (definition.get)(&resolved.settings)
        );
    }
    (resolved.settings, log)
}

/// One setting of `VK_EXT_layer_settings`, as the text that a user would write.
unsafe fn entry(setting: &vk::LayerSettingEXT) -> Option<Entry> {
    use vk::LayerSettingTypeEXT as Type;

    let value = setting.p_values;
    // SAFETY: valid usage: the strings are terminated, and the values are of the stated type.
    unsafe {
        if raw::string(setting.p_layer_name)? != LAYER_NAME || setting.value_count == 0 {
            return None;
        }
        let text = match setting.ty {
            Type::BOOL32 => (*value.cast::<vk::Bool32>() != 0).to_string(),
            Type::INT32 | Type::UINT32 => (*value.cast::<i32>()).to_string(),
            Type::INT64 | Type::UINT64 => (*value.cast::<i64>()).to_string(),
            Type::STRING => raw::string(*value.cast())?.to_string_lossy().into_owned(),
            _ => "a floating-point number".to_owned(),
        };
        let key = raw::string(setting.p_setting_name)?.to_string_lossy();
        Some(Entry::new(&key, &text, Source::Application))
    }
}

unsafe extern "system" fn destroy(handle: vk::Instance, allocator: *const vk::AllocationCallbacks) {
    // SAFETY: valid usage. Only live instances are ever looked up.
    guard(&Log::DEFAULT, || unsafe {
        if !handle.is_null()
            && let Some(instance) = INSTANCES.remove(Key::of(handle))
        {
            (instance.next.destroy)(handle, allocator);
            INSTANCES.trim();
        }
    });
}

pub unsafe extern "system" fn enumerate_layers(
    count: *mut u32,
    out: *mut vk::LayerProperties,
) -> vk::Result {
    guard(&Log::DEFAULT, || {
        let layer = vk::LayerProperties::default()
            .spec_version(vk::make_api_version(0, 1, 4, 341))
            .implementation_version(1)
            .layer_name(LAYER_NAME)
            .and_then(|layer| layer.description(LAYER_DESCRIPTION));
        // SAFETY: valid usage.
        unsafe { raw::enumerate(layer.ok().as_slice(), count, out) }
    })
}

pub unsafe extern "system" fn enumerate_extensions(
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    // SAFETY: valid usage.
    guard(&Log::DEFAULT, || unsafe {
        if raw::string(layer) != Some(LAYER_NAME) {
            return Err(vk::Result::ERROR_LAYER_NOT_PRESENT);
        }
        let settings = extension(vk::EXT_LAYER_SETTINGS_NAME, vk::EXT_LAYER_SETTINGS_SPEC_VERSION);
        raw::enumerate(&[settings], count, out)
    })
}

pub fn extension(name: &CStr, version: u32) -> vk::ExtensionProperties {
    vk::ExtensionProperties::default()
        .spec_version(version)
        .extension_name(name)
        .unwrap_or_default()
}
