//! The loader's protocol: making instances and devices, and handing out commands.

use std::{
    collections::HashMap,
    ffi::{CStr, CString, c_char, c_void},
    mem::transmute,
    sync::Arc,
};

use ash::vk::{self, Handle};

use super::{
    Function, Hook, SCOPES, Scope, Weak,
    chain::{self, array},
    commands, descriptors, dispatch_key, dynamic, families, identity, images, numbers, objects,
    passes, pretended, queries, queues, shaders, writes,
};
use crate::{
    Config, NAME, Probe, Profile, VARIABLE,
    event::{Note, Notify},
    profile::TILE_IMAGE,
};

#[repr(C)]
struct Negotiation {
    s_type: u32,
    p_next: *mut c_void,
    version: u32,
    get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    get_device_proc_addr: vk::PFN_vkGetDeviceProcAddr,
}

/// The start of `VkLayerInstanceCreateInfo` and of `VkLayerDeviceCreateInfo`.
#[repr(C)]
struct LayerCreateInfo {
    s_type: vk::StructureType,
    p_next: *const c_void,
    function: u32,
    link: *const LayerLink,
}

/// The start of `VkLayerInstanceLink`; `VkLayerDeviceLink` is [`DeviceLink`].
#[repr(C)]
struct LayerLink {
    next: *const LayerLink,
    get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
}

#[repr(C)]
struct DeviceLink {
    start: LayerLink,
    get_device_proc_addr: vk::PFN_vkGetDeviceProcAddr,
}

#[unsafe(export_name = "vkNegotiateLoaderLayerInterfaceVersion")]
unsafe extern "system" fn negotiate(negotiation: *mut Negotiation) -> vk::Result {
    // SAFETY: the loader passes its structure to be filled in.
    unsafe {
        (*negotiation).version = 2;
        (&raw mut (*negotiation).get_instance_proc_addr).write(get_instance_proc_addr);
        (&raw mut (*negotiation).get_device_proc_addr).write(get_device_proc_addr);
    }
    vk::Result::SUCCESS
}

fn instance_hooks() -> impl Iterator<Item = &'static Hook> {
    HOOKS.iter().chain(queries::HOOKS)
}

fn device_hooks() -> impl Iterator<Item = &'static Hook> {
    let tables = [
        commands::HOOKS,
        descriptors::HOOKS,
        dynamic::HOOKS,
        identity::HOOKS,
        images::HOOKS,
        super::memory::HOOKS,
        objects::HOOKS,
        passes::HOOKS,
        shaders::HOOKS,
        writes::HOOKS,
    ];
    tables.into_iter().flatten()
}

/// The hook of that name in place of the next layer's command, where there are both.
fn hooked(
    mut hooks: impl Iterator<Item = &'static Hook>,
    name: &str,
    next: vk::PFN_vkVoidFunction,
) -> vk::PFN_vkVoidFunction {
    let next = next?;
    Some(hooks.find(|hook| hook.name == name).map_or(next, |hook| function(hook.function)))
}

/// The hooks that put a phone's queues on the driver's one.
fn merging_hooks(weak: &Weak) -> impl Iterator<Item = &'static Hook> {
    let queues = if weak.profile.has_many_queues() { queues::HOOKS } else { &[] };
    let families = if weak.profile.queue_families.len() > 1 { families::HOOKS } else { &[] };
    queues.iter().chain(families)
}

fn fault_hooks(weak: &Weak) -> impl Iterator<Item = &'static Hook> {
    if weak.config.faults.is_empty() { &[] } else { super::faults::HOOKS }.iter()
}

/// What lies beneath a device's hooks.
fn beneath(weak: &Weak, name: &str, next: vk::PFN_vkVoidFunction) -> vk::PFN_vkVoidFunction {
    let next = hooked(merging_hooks(weak), name, hooked(fault_hooks(weak), name, next));
    if weak.config.small_handles { hooked(numbers::HOOKS.iter(), name, next) } else { next }
}

fn function(pointer: *const ()) -> Function {
    // SAFETY: every caller passes a function, and it is called only by its own signature.
    unsafe { transmute::<*const (), Function>(pointer) }
}

unsafe extern "system" fn get_instance_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: `name` is a string, and `instance` is null or live.
    unsafe {
        match &*CStr::from_ptr(name).to_string_lossy() {
            "vkGetInstanceProcAddr" => Some(function(get_instance_proc_addr as _)),
            "vkGetDeviceProcAddr" => Some(function(get_device_proc_addr as _)),
            "vkCreateInstance" => Some(function(create_instance as _)),
            "vkCreateDevice" => Some(function(vkCreateDevice::<0> as _)),
            _ if instance.is_null() => None,
            text => {
                let scope = Scope::of(instance);
                let next =
                    transmute::<Function, vk::PFN_vkGetInstanceProcAddr>(scope.next_proc_addr);
                let hooks = instance_hooks().chain(device_hooks()).chain(merging_hooks(&scope));
                hooked(hooks, text, next(instance, name))
            }
        }
    }
}

unsafe extern "system" fn get_device_proc_addr(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: `name` is a string, and `device` is live.
    unsafe {
        let scope = Scope::of(device);
        match &*CStr::from_ptr(name).to_string_lossy() {
            "vkGetDeviceProcAddr" => Some(function(get_device_proc_addr as _)),
            text if scope.config.pretend_commands
                && pretended::HOOKS.iter().any(|it| it.name == text) =>
            {
                pretended::HOOKS.iter().find(|it| it.name == text).map(|it| function(it.function))
            }
            text if scope.profile.hides_command(text) => None,
            text => {
                let next = transmute::<Function, vk::PFN_vkGetDeviceProcAddr>(scope.next_proc_addr);
                hooked(device_hooks(), text, beneath(&scope, text, next(device, name)))
            }
        }
    }
}

fn resolve(
    hooks: impl Iterator<Item = &'static Hook>,
    next: impl Fn(*const c_char) -> vk::PFN_vkVoidFunction,
) -> HashMap<&'static str, Function> {
    hooks
        .filter_map(|hook| Some((hook.name, next(CString::new(hook.name).ok()?.as_ptr())?)))
        .collect()
}

/// Takes this layer's link out of the loader's structure of type `structure`.
///
/// # Safety
/// `first` starts the chain that the loader made for this call.
unsafe fn take_link(first: *const c_void, structure: vk::StructureType) -> *const LayerLink {
    // SAFETY: the loader's structures are `LayerCreateInfo`s, which it has each layer advance.
    unsafe {
        let infos = chain::links(first).filter(|link| link.0 == structure);
        let mut infos = infos.map(|link| link.1.cast::<LayerCreateInfo>());
        let info = infos.find(|&info| (*info).function == 0).expect("the loader's link");
        let link = (*info).link;
        (*info).link = (*link).next;
        link
    }
}

/// Reads the probe's setting, or else the environment.
///
/// # Safety
/// `info` is valid.
unsafe fn configure(info: &vk::InstanceCreateInfo) -> Result<Weak, String> {
    let weak = |text: &str, probe| {
        let config: Config = text.parse()?;
        Ok::<_, String>(Weak { profile: Profile::new(&config)?, config, probe })
    };
    // SAFETY: the settings are valid, and the one of this name is `Probe::link`.
    unsafe {
        let setting = chain::links(info.p_next)
            .filter(|link| link.0 == vk::StructureType::LAYER_SETTINGS_CREATE_INFO_EXT)
            .map(|link| &*link.1.cast::<vk::LayerSettingsCreateInfoEXT>())
            .flat_map(|info| array(info.p_settings, info.setting_count))
            .find(|s| {
                (s.layer_name_as_c_str(), s.setting_name_as_c_str())
                    == (Some(NAME), Some(Probe::SETTING))
            });
        let Some(setting) = setting else {
            return weak(&std::env::var(VARIABLE).unwrap_or_default(), None);
        };
        let [config, notify, address] = setting.p_values.cast::<[u64; 3]>().read_unaligned();
        let probe = (transmute::<usize, Notify>(notify as usize), address as usize);
        let weak = weak(&CStr::from_ptr(config as *const c_char).to_string_lossy(), Some(probe))?;
        weak.tell(Note::Attach);
        Ok(weak)
    }
}

unsafe extern "system" fn create_instance(
    info: *const vk::InstanceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::Instance,
) -> vk::Result {
    // SAFETY: the loader passes valid arguments, with its link in the chain.
    unsafe {
        let mut info = *info;
        let weak = match configure(&info) {
            Ok(weak) => weak,
            Err(error) => {
                eprintln!("weak driver: {error}");
                return vk::Result::ERROR_INITIALIZATION_FAILED;
            }
        };
        // The validation layer beneath then holds every call to the rules of the lower version.
        let mut application = info.p_application_info.as_ref().copied().unwrap_or_default();
        if let Some(minor) = weak.profile.version.map(vk::api_version_minor) {
            application.api_version =
                application.api_version.min(vk::make_api_version(0, 1, minor, 0));
            info.p_application_info = &application;
        }
        let link = take_link(info.p_next, vk::StructureType::LOADER_INSTANCE_CREATE_INFO);
        let next = (*link).get_instance_proc_addr;
        let create =
            next(vk::Instance::null(), c"vkCreateInstance".as_ptr()).expect("vkCreateInstance");
        let result = transmute::<Function, vk::PFN_vkCreateInstance>(create)(&info, allocator, out);
        if result == vk::Result::SUCCESS {
            let scope = Scope {
                weak: Arc::new(weak),
                device: vk::Device::null(),
                next_proc_addr: function(next as _),
                next: resolve(instance_hooks(), |name| next(*out, name)),
                beneath: Default::default(),
                numbers: Default::default(),
                merged: Default::default(),
                sound: Default::default(),
                queues: Default::default(),
                driver_properties: Default::default(),
                known: Default::default(),
                widens: false,
                vertices: Default::default(),
            };
            SCOPES.write().insert(dispatch_key(*out), Arc::new(scope));
        }
        result
    }
}

hooks! {
    vkDestroyInstance(instance: vk::Instance, allocator: *const vk::AllocationCallbacks) = |_scope, next| {
        SCOPES.write().remove(&dispatch_key(instance));
        next(instance, allocator)
    };

    vkCreateDevice(physical: vk::PhysicalDevice, info: *const vk::DeviceCreateInfo,
        allocator: *const vk::AllocationCallbacks, out: *mut vk::Device) -> vk::Result = |scope, next| {
        let mut info = *info;
        let link = take_link(info.p_next, vk::StructureType::LOADER_DEVICE_CREATE_INFO);
        let next_proc_addr = (*link.cast::<DeviceLink>()).get_device_proc_addr;

        scope.report_markers(info.p_next);
        let mut extensions = Vec::new();
        for &pointer in array(info.pp_enabled_extension_names, info.enabled_extension_count) {
            let name = CStr::from_ptr(pointer).to_string_lossy();
            scope.forbid_if(!scope.profile.has(&name), &name)?;
            extensions.extend((name != TILE_IMAGE).then_some(pointer));
        }
        let core = vk::PhysicalDeviceFeatures2::default()
            .features(info.p_enabled_features.as_ref().copied().unwrap_or_default());
        let mut robust = false;
        for (name, on) in queries::features((&raw const core).cast()).chain(queries::features(info.p_next)) {
            scope.forbid_if(*on != 0 && !scope.profile.has(name), name)?;
            robust |= *on != 0 && name == "robustBufferAccess";
        }
        let queue = scope.merge_queues(&info)?;
        scope.find_memory()?;

        if let Some(queue) = &queue {
            (info.queue_create_info_count, info.p_queue_create_infos) = (1, queue);
        }
        info.enabled_extension_count = extensions.len() as u32;
        info.pp_enabled_extension_names = extensions.as_ptr();
        let pretended = |structure| scope.config.tile_images
            && structure == vk::StructureType::PHYSICAL_DEVICE_SHADER_TILE_IMAGE_FEATURES_EXT;
        let info = &raw mut info;
        chain::without(info, pretended, || next(physical, info, allocator, out)).result()?;

        let mut driver_properties = Default::default();
        let get_properties = scope.next["vkGetPhysicalDeviceProperties"];
        transmute::<Function, vk::PFN_vkGetPhysicalDeviceProperties>(get_properties)(physical, &mut driver_properties);
        let device = Scope {
            weak: scope.weak.clone(),
            device: *out,
            next_proc_addr: function(next_proc_addr as _),
            next: resolve(device_hooks(), |name| {
                beneath(&scope, &CStr::from_ptr(name).to_string_lossy(), next_proc_addr(*out, name))
            }),
            beneath: resolve(numbers::HOOKS.iter(), |name| {
                hooked(merging_hooks(&scope), &CStr::from_ptr(name).to_string_lossy(), next_proc_addr(*out, name))
            }),
            numbers: Default::default(),
            merged: resolve(merging_hooks(&scope), |name| {
                hooked(fault_hooks(&scope), &CStr::from_ptr(name).to_string_lossy(), next_proc_addr(*out, name))
            }),
            sound: resolve(fault_hooks(&scope), |name| next_proc_addr(*out, name)),
            queues: Default::default(),
            driver_properties,
            known: Default::default(),
            widens: robust && !scope.profile.has("robustBufferAccess2") && !scope.config.exact_ranges,
            vertices: Default::default(),
        };
        device.tell(Note::Made(device.object(*out)));
        SCOPES.write().insert(dispatch_key(*out), Arc::new(device));
        Ok(vk::Result::SUCCESS)
    };
}
