//! This machine's drivers, as they are without vkmend.

use std::env;

use ash::prelude::VkResult;
use ash::vk;
use vkmend_policy::{Driver, LAYER_NAME};
use vkmend_runtime::Plans;
use vkmend_runtime::loader::probe::{Queries, run_trials};

use crate::layer::variable;
use crate::output::{Failure, Result};

pub type Device = (Driver, vk::PhysicalDeviceProperties);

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

/// The system's loader, and its version.
pub fn loader() -> Result<(ash::Entry, u32)> {
    let missing = |error| Failure::new(format!("cannot load the Vulkan loader: {error}"));
    // SAFETY: the library is the system's Vulkan loader, and the query has no argument to get wrong.
    unsafe {
        let entry = ash::Entry::load().map_err(missing)?;
        let version = entry.try_enumerate_instance_version().ok().flatten();
        Ok((entry, version.unwrap_or(vk::API_VERSION_1_0)))
    }
}

pub fn bare_device(index: usize) -> Result<Device> {
    let (entry, version) = loader()?;
    let devices = bare_devices(&entry, version)?;
    let missing =
        Failure::new(format!("there is no device {index}: the loader lists {}", devices.len()));
    let device = devices.into_iter().nth(index).ok_or(missing)?;
    device.map_err(|error| Failure::new(format!("device {index} fails: {error:?}")))
}

pub fn bare_devices(entry: &ash::Entry, loader: u32) -> Result<Vec<VkResult<Device>>> {
    list(entry, loader).map_err(|error| match error {
        vk::Result::ERROR_INCOMPATIBLE_DRIVER => Failure::new("the loader finds no Vulkan driver"),
        _ => Failure::new(format!("cannot list the Vulkan devices: {error:?}")),
    })
}

fn list(entry: &ash::Entry, loader: u32) -> VkResult<Vec<VkResult<Device>>> {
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
) -> VkResult<Device> {
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
    // SAFETY: every device has queue family 0, and the commands are the new device's own.
    unsafe {
        let driver = queries.probe(physical)?;
        let device = instance.create_device(physical, &info, None)?;
        let commands = device.fp_v1_0();
        let (create, destroy) = (commands.create_shader_module, commands.destroy_shader_module);
        // Of a driver that nothing is known about, the mends ask every question.
        let plans = Plans::new(vkmend_mends::ALL, &Default::default(), Driver::default());
        let found = run_trials(&plans, &driver, device.handle(), create, destroy);
        device.destroy_device(None);
        Ok((found?.unwrap_or(driver), instance.get_physical_device_properties(physical)))
    }
}
