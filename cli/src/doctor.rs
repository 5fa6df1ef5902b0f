//! `vkmend doctor`: the loader, the settings, and what each driver lacks.

use std::env;

use ash::prelude::VkResult;
use ash::vk;
use vkmend_policy::settings::{Resolved, Sources};
use vkmend_policy::{Driver, LAYER_NAME, Settings};
use vkmend_runtime::loader::probe::{Queries, refuses_1d_shaders};
use vkmend_runtime::{Mend, Plans};

use crate::layer::{Manifest, Own, variable};
use crate::output::{Failure, Result, print_lines, table};

const EXAMPLES: &str = "\
Examples:
  vkmend doctor
  VK_MEND_COMPAT_DRIVER_ORDER=false vkmend doctor     what would this setting change?";

/// Show what each driver lacks, which mends would serve it, and the settings in force
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {}

pub fn run() -> Result {
    let known = Mend::settings_of(vkmend_mends::ALL);
    let resolved = Sources::gather(&known, Vec::new()).resolve(&known);
    // SAFETY: the library is the system's Vulkan loader.
    let entry = match unsafe { ash::Entry::load() } {
        Ok(entry) => entry,
        Err(error) => {
            print_lines(&settings(&resolved))?;
            return Err(Failure::new(format!("cannot load the Vulkan loader: {error}")));
        }
    };
    // SAFETY: a global command, with no argument to get wrong.
    let loader = unsafe { entry.try_enumerate_instance_version() }.ok().flatten();
    let loader = loader.unwrap_or(vk::API_VERSION_1_0);
    // scripts/install.sh reads this line.
    print_lines(&[format!("Vulkan loader {}", version(loader))])?;
    print_lines(&layer(&entry))?;
    print_lines(&settings(&resolved))?;

    let drivers = bare_drivers(&entry, loader).map_err(|error| match error {
        vk::Result::ERROR_INCOMPATIBLE_DRIVER => Failure::new("the loader finds no Vulkan driver"),
        _ => Failure::new(format!("cannot list the Vulkan devices: {error:?}")),
    })?;
    let mut failed = drivers.is_empty().then(|| Failure::new("no driver has a device"));
    for (index, driver) in drivers.iter().enumerate() {
        match driver {
            Ok(driver) => print_lines(&device(index, driver, &resolved.settings))?,
            Err(error) => failed = Some(Failure::new(format!("device {index} fails: {error:?}"))),
        }
    }
    failed.map_or(Ok(()), Err)
}

fn version(number: u32) -> String {
    let parts = [vk::api_version_major, vk::api_version_minor, vk::api_version_patch];
    parts.map(|part| part(number).to_string()).join(".")
}

fn layer(entry: &ash::Entry) -> Vec<String> {
    // SAFETY: a global command, with no argument to get wrong.
    let layers = unsafe { entry.enumerate_instance_layer_properties() }.unwrap_or_default();
    let found = layers.iter().any(|layer| layer.layer_name_as_c_str() == Ok(LAYER_NAME));
    let verdict = if found { "found by the loader" } else { "not found by the loader" };
    let mut lines = vec![format!("Layer {}: {verdict}", LAYER_NAME.to_string_lossy())];
    if let Some(Manifest { path, library }) = Manifest::installed() {
        let missing = library.components().count() > 1 && !library.is_file();
        let state = if missing { " (missing: install vkmend again)" } else { "" };
        lines.push(format!("  manifest {}", path.display()));
        lines.push(format!("  library  {}{state}", library.display()));
    }
    if !found {
        lines.push(match Own::find() {
            Ok(own) => format!("  vkmend run works without that, with {}", own.library.display()),
            Err(failure) => format!("  {}", failure.message),
        });
    }
    if env::var_os("DISABLE_VKMEND").is_some() {
        lines.push("  DISABLE_VKMEND is set, which outranks ENABLE_VKMEND".into());
    }
    lines
}

fn settings(resolved: &Resolved) -> Vec<String> {
    let rows: Vec<_> = resolved
        .sources
        .iter()
        .map(|(setting, source)| {
            let value = resolved.settings.value(setting).display().to_string();
            let value = if value.is_empty() { "(none)".into() } else { value };
            [setting.key.into(), value, source.to_string()]
        })
        .collect();
    let mut lines = vec![String::new(), "Settings".into()];
    lines.extend(table(2, &rows));
    for (rank, path) in resolved.files.iter().enumerate() {
        let role = if rank == 0 { "file read" } else { "file outranked, and not read" };
        lines.push(format!("  {role}: {}", path.display()));
    }
    lines.extend(resolved.problems.iter().map(|problem| format!("  warning: {problem}")));
    lines
}

fn device(index: usize, driver: &Driver, settings: &Settings) -> Vec<String> {
    let title = format!("Device {index}: {}, Vulkan {}", driver.name, version(driver.api_version));
    let mut rows = Vec::new();
    for (mend, plan) in Plans::new(vkmend_mends::ALL, settings, driver.clone()).of_mends {
        let state = match (plan.offer, &plan.lack) {
            (Some(offer), _) => format!("on: {}", offer.how()),
            (None, Some(_)) => "off: its setting is false".into(),
            (None, None) => "off".into(),
        };
        let lack = plan.lack.map(|lack| format!("the driver lacks {lack}"));
        let mut name = mend.name.to_owned();
        rows.extend(lack.into_iter().chain([state]).map(|text| [std::mem::take(&mut name), text]));
    }
    [vec![String::new(), title], table(2, &rows)].concat()
}

/// Whether one of the loader's filters, such as `*mend*`, takes in this layer.
fn selects_layer(filter: &str) -> bool {
    let (filter, name) = (filter.to_lowercase(), LAYER_NAME.to_string_lossy().to_lowercase());
    let core = filter.trim_matches('*');
    match (filter.starts_with('*'), filter.ends_with('*')) {
        (true, true) => name.contains(core),
        (true, false) => name.ends_with(core),
        (false, true) => name.starts_with(core),
        (false, false) => name == filter || filter == "~all~",
    }
}

/// Takes this layer out of the environment, or it would hide what the driver lacks. Others stay.
fn turn_layer_off() {
    let mut changes = vec![("ENABLE_VKMEND", String::new()), ("DISABLE_VKMEND", "1".into())];
    for (name, separator) in [("VK_INSTANCE_LAYERS", ":"), ("VK_LOADER_LAYERS_ENABLE", ",")] {
        let list = variable(name).unwrap_or_default();
        let list = list.to_string_lossy();
        let others: Vec<_> = list.split(separator).filter(|item| !selects_layer(item)).collect();
        changes.push((name, others.join(separator)));
    }
    for (name, value) in changes {
        // SAFETY: this is the only thread until an instance loads a driver.
        unsafe {
            match value.is_empty() {
                true => env::remove_var(name),
                false => env::set_var(name, value),
            }
        }
    }
}

fn bare_drivers(entry: &ash::Entry, loader: u32) -> VkResult<Vec<VkResult<Driver>>> {
    turn_layer_off();
    let application = vk::ApplicationInfo::default().application_name(c"vkmend doctor");
    let application = application.api_version(loader);
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    // SAFETY: the queries and devices are this instance's, and none outlives it.
    unsafe {
        let instance = entry.create_instance(&info, None)?;
        let lookup =
            |name: &std::ffi::CStr| entry.get_instance_proc_addr(instance.handle(), name.as_ptr());
        let queries = Queries::load(&lookup, &info);
        let drivers = instance.enumerate_physical_devices().map(|devices| {
            devices.into_iter().map(|device| probe(&instance, &queries, device)).collect()
        });
        instance.destroy_instance(None);
        drivers
    }
}

/// # Safety
///
/// `queries` and `physical` must belong to `instance`.
unsafe fn probe(
    instance: &ash::Instance,
    queries: &Queries,
    physical: vk::PhysicalDevice,
) -> VkResult<Driver> {
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
    // SAFETY: every device has queue family 0, and the commands are the new device's own.
    unsafe {
        let driver = queries.probe(physical)?;
        let device = instance.create_device(physical, &info, None)?;
        let commands = device.fp_v1_0();
        let (create, destroy) = (commands.create_shader_module, commands.destroy_shader_module);
        let refuses = refuses_1d_shaders(device.handle(), create, destroy);
        device.destroy_device(None);
        Ok(Driver { refuses_1d_shaders: refuses?, ..driver })
    }
}
