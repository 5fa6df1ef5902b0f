//! Creating an instance and a device, each time in a new process, as an application does.

use std::env;

use vkmend_tests::process::ran;
use vkmend_tests::*;

use crate::bare;
use crate::measure::{Clock, compare};

pub const CHILD: &str = "--start";

pub fn run() {
    for (name, index) in
        [("creating an instance and a device", 0), ("a second pair while the first lives", 1)]
    {
        let comparison = compare(61, |side| {
            let mut child = bare().command(env::current_exe().unwrap());
            // Layers that the machine has installed would pad both sides.
            child
                .env("VK_LOADER_LAYERS_DISABLE", "~implicit~")
                .args([CHILD, ["mend", "bare"][side]]);
            ran(&mut child).exits(0).stdout.lines().nth(index).unwrap().parse().unwrap()
        });
        comparison.report(name, (index == 0).then_some(1.05));
    }
}

/// Prints the seconds for a first instance and device, and for a second.
pub fn child(side: &str) {
    let layers = Vec::from_iter((side == "mend").then_some(MEND.as_ptr()));
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
    let info = vk::InstanceCreateInfo::default()
        .application_info(&application)
        .enabled_layer_names(&layers);
    let extensions =
        Vec::from_iter((side == "mend").then_some(vk::EXT_SHADER_TILE_IMAGE_NAME.as_ptr()));
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let device = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&extensions);
    // SAFETY: the create-infos outlive the calls. What is made lasts until the process ends.
    unsafe {
        let entry = ash::Entry::load().unwrap();
        let start = || {
            let instance = entry.create_instance(&info, None).unwrap();
            let physical = instance.enumerate_physical_devices().unwrap()[0];
            instance.create_device(physical, &device, None).unwrap();
        };
        println!("{}\n{}", Clock::Process.seconds(start), Clock::Process.seconds(start));
        std::mem::forget(entry);
    }
}
