//! An instance with the chosen driver and layers, and what those layers have to say.

use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::path::Path;
use std::sync::Once;
use std::{env, fs, thread};

use ash::vk;
use parking_lot::Mutex;
use tempfile::TempDir;
use vkmend_weak::Probe;

use crate::real::{self, RealDriver};
use crate::setup::steers_vulkan;
use crate::{Setup, Validation, on_real_driver, paths};

pub const MEND: &CStr = c"VK_LAYER_MEND_compat";
pub const VALIDATION: &CStr = c"VK_LAYER_KHRONOS_validation";

/// Dereferences to ash's instance. Dropping it fails the test on any validation message, which
/// includes those about objects left alive.
pub struct Instance {
    pub setup: Setup,
    pub entry: ash::Entry,
    /// What reached the driver. It sees nothing when the setup has no weak layer.
    pub probe: Probe,
    raw: ash::Instance,
    messenger: vk::DebugUtilsMessengerEXT,
    inbox: Box<Inbox>,
    folder: TempDir,
}

struct Inbox {
    allowed: Vec<&'static str>,
    messages: Mutex<Vec<String>>,
}

impl Instance {
    /// On a real driver vkmend is always in the chain: a test's reference picture may need what
    /// that driver lacks.
    pub fn new(setup: &Setup) -> Self {
        Self::exactly(&Setup { mend: setup.mend || on_real_driver(), ..setup.clone() })
    }

    /// With the layers that `setup` names and no others, on any driver.
    pub fn exactly(setup: &Setup) -> Self {
        Self::made_by(setup, |info| create(setup, info, |loader| loader))
    }

    /// With vkmend above the loader, by `vkmendWrap`.
    pub fn wrapped(setup: &Setup) -> Self {
        type ProcAddr = vk::PFN_vkGetInstanceProcAddr;
        // SAFETY: this is the type of `vkmendWrap`, and neither library is ever closed.
        let wrap = |loader: ash::Entry| unsafe {
            let library =
                ManuallyDrop::new(libloading::Library::new(paths::mend_library()).unwrap());
            let wrap =
                library.get::<unsafe extern "system" fn(ProcAddr) -> ProcAddr>(b"vkmendWrap");
            let get_instance_proc_addr = wrap.unwrap()(loader.static_fn().get_instance_proc_addr);
            ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr })
        };
        Self::made_by(setup, |info| create(setup, info, wrap))
    }

    /// An instance from a loader of the test's own.
    pub fn through(entry: ash::Entry, setup: &Setup) -> Self {
        Self::made_by(setup, |info| {
            // SAFETY: the create-info is complete, and outlives the call.
            (entry.clone(), unsafe { entry.create_instance(info, None) }.unwrap())
        })
    }

    fn made_by(
        setup: &Setup,
        create: impl FnOnce(&vk::InstanceCreateInfo) -> (ash::Entry, ash::Instance),
    ) -> Self {
        let config = setup.weak.clone().unwrap_or_default();
        let probe = if setup.trace { Probe::new(&config) } else { Probe::untraced(&config) };
        let inbox = Box::new(Inbox { allowed: setup.allowed.clone(), messages: Mutex::default() });
        let folder = tempfile::tempdir().unwrap();
        let validated = setup.validation != Validation::Off;

        let log_file = folder.path().join("log");
        let defaults = [("log", "info"), ("log_file", log_file.to_str().unwrap())];
        let given = setup.settings.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let texts: Vec<_> = (defaults.into_iter())
            .filter(|(name, _)| setup.settings.iter().all(|(given, _)| given != name))
            .chain(given)
            .map(|(name, value)| (CString::new(name).unwrap(), CString::new(value).unwrap()))
            .collect();
        let values: Vec<*const c_char> = texts.iter().map(|(_, value)| value.as_ptr()).collect();
        let synchronization = vk::Bool32::from(setup.validation == Validation::Synchronization);
        let switches = [
            (c"validate_sync", synchronization),
            (c"syncval_shader_accesses_heuristic", synchronization),
            // Its cache is one file for all processes, and would hide repeated faults.
            (c"check_shaders_caching", vk::FALSE),
        ];
        let (mut layers, mut settings) = (Vec::new(), Vec::new());
        if setup.mend {
            layers.push(MEND.as_ptr());
            settings.extend(texts.iter().zip(&values).map(|((name, _), value)| {
                setting(MEND, name, vk::LayerSettingTypeEXT::STRING, value)
            }));
        }
        if setup.weak.is_some() {
            layers.push(vkmend_weak::NAME.as_ptr());
            settings.extend(probe.settings());
        }
        let mut extensions: Vec<_> =
            setup.instance_extensions.iter().map(|name| name.as_ptr()).collect();
        if validated {
            let place = if setup.validates_above { 0 } else { layers.len() };
            layers.insert(place, VALIDATION.as_ptr());
            extensions.push(vk::EXT_DEBUG_UTILS_NAME.as_ptr());
            settings.extend(switches.iter().map(|(name, value)| {
                setting(VALIDATION, name, vk::LayerSettingTypeEXT::BOOL32, value)
            }));
        }

        let application =
            vk::ApplicationInfo::default().api_version(setup.api_version).engine_name(setup.engine);
        let mut settings = vk::LayerSettingsCreateInfoEXT::default().settings(&settings);
        let mut during_creation = inbox.messenger_info();
        let mut info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_layer_names(&layers)
            .enabled_extension_names(&extensions)
            .push_next(&mut settings);
        if validated {
            info = info.push_next(&mut during_creation);
        }
        let (entry, raw) = create(&info);
        let mut messenger = vk::DebugUtilsMessengerEXT::null();
        if validated {
            let utils = ash::ext::debug_utils::Instance::new(&entry, &raw);
            // SAFETY: the inbox is boxed, and dropped after the instance is destroyed.
            let made = unsafe { utils.create_debug_utils_messenger(&inbox.messenger_info(), None) };
            messenger = made.unwrap();
        }
        Self { setup: setup.clone(), entry, probe, raw, messenger, inbox, folder }
    }

    /// vkmend's log so far.
    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap_or_default()
    }

    /// Takes the validation messages so far, for a test that expects some.
    pub fn take_messages(&self) -> Vec<String> {
        std::mem::take(&mut self.inbox.messages.lock())
    }

    /// Fails on any validation message, and on any use of what the weak layer hides.
    #[track_caller]
    pub fn check(&self) {
        let complaints = self.complaints();
        assert!(complaints.is_empty(), "the driver was misused:\n{complaints}");
    }

    fn complaints(&self) -> String {
        let all = [self.take_messages(), self.probe.violations()].concat();
        all[..all.len().min(4)].join("\n\n")
    }
}

impl Deref for Instance {
    type Target = ash::Instance;

    fn deref(&self) -> &ash::Instance {
        &self.raw
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: each device holds the instance, so all are gone.
        unsafe {
            if self.messenger != vk::DebugUtilsMessengerEXT::null() {
                ash::ext::debug_utils::Instance::new(&self.entry, &self.raw)
                    .destroy_debug_utils_messenger(self.messenger, None);
            }
            self.raw.destroy_instance(None);
        }
        let complaints = self.complaints();
        if thread::panicking() || !complaints.is_empty() {
            let log = self.log();
            let last: Vec<_> = log.lines().rev().take(8).collect();
            eprintln!("on {}\n{complaints}", self.setup);
            last.iter().rev().for_each(|line| eprintln!("{line}"));
            assert!(thread::panicking(), "the driver was misused");
        }
    }
}

fn setting<'a, T>(
    layer: &'a CStr,
    name: &'a CStr,
    ty: vk::LayerSettingTypeEXT,
    value: &'a T,
) -> vk::LayerSettingEXT<'a> {
    let named = vk::LayerSettingEXT::default().layer_name(layer).setting_name(name).ty(ty);
    vk::LayerSettingEXT { value_count: 1, p_values: (value as *const T).cast(), ..named }
}

/// The loader takes its driver from the environment, so instances are made one at a time.
fn create(
    setup: &Setup,
    info: &vk::InstanceCreateInfo,
    above_loader: impl FnOnce(ash::Entry) -> ash::Entry,
) -> (ash::Entry, ash::Instance) {
    static ENVIRONMENT: Mutex<()> = Mutex::new(());
    static PREPARED: Once = Once::new();
    let _alone = ENVIRONMENT.lock();
    PREPARED.call_once(|| {
        // First of all, since it brings a C++ library new enough for every driver.
        keep_loaded(&paths::validation_library());
        let layers = paths::layers();
        // SAFETY: no Vulkan library, and so no C code that reads the environment, has run yet.
        unsafe {
            for (name, _) in env::vars_os().filter(|(name, _)| steers_vulkan(name)) {
                env::remove_var(name);
            }
            env::set_var("VK_LAYER_PATH", layers);
            env::set_var("VK_LOADER_LAYERS_DISABLE", "~implicit~");
        }
    });
    let (manifest, driver, loader) = match RealDriver::chosen() {
        Some(real) => (real.manifest(), real.library(), real.system_library("libvulkan.so.1")),
        None => match real::gpu_driver() {
            Some((manifest, library)) => (manifest, library, crate::Loader::New.library()),
            None => (setup.driver.manifest(), setup.driver.library(), setup.loader.library()),
        },
    };
    keep_loaded(&driver);
    keep_loaded(&loader);
    // SAFETY: after the first time, glibc swaps one pointer and never frees the old text, so
    // readers on other threads see one value or the other. `info` outlives the call.
    unsafe {
        env::set_var("VK_DRIVER_FILES", manifest);
        let entry = above_loader(ash::Entry::load_from(loader).unwrap());
        let instance = entry.create_instance(info, None);
        (entry, instance.unwrap_or_else(|error| panic!("vkCreateInstance on {setup}: {error}")))
    }
}

/// Spares every later instance the time it takes to load LLVM or the validation layer.
fn keep_loaded(library: &Path) {
    // SAFETY: these are the libraries that the loader is about to open.
    std::mem::forget(unsafe { libloading::Library::new(library) }.unwrap());
}

impl Inbox {
    fn messenger_info(&self) -> vk::DebugUtilsMessengerCreateInfoEXT<'_> {
        use vk::{DebugUtilsMessageSeverityFlagsEXT as S, DebugUtilsMessageTypeFlagsEXT as T};
        vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(S::WARNING | S::ERROR)
            .message_type(T::VALIDATION | T::PERFORMANCE)
            .pfn_user_callback(Some(receive))
            .user_data((self as *const Self).cast_mut().cast())
    }
}

/// Keeps the message, and stops an invalid call before it can crash the driver.
unsafe extern "system" fn receive(
    severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT,
    inbox: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data, and the pointer from `Inbox::messenger_info`.
    let (inbox, id, message) = unsafe {
        (&*inbox.cast::<Inbox>(), (*data).message_id_name_as_c_str(), (*data).message_as_c_str())
    };
    let [id, message] = [id, message].map(|text| text.unwrap_or_default().to_string_lossy());
    if inbox.allowed.contains(&&*id) || real::is_newer_than_validation(&id, &message) {
        return vk::FALSE;
    }
    inbox.messages.lock().push(format!("{id}: {message}"));
    (severity == vk::DebugUtilsMessageSeverityFlagsEXT::ERROR).into()
}
