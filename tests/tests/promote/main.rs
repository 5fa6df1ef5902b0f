//! The promote stage: extensions that an old driver lacks, served beneath the runtime.

mod host_query_reset;
mod load_store_op_none;
mod maintenance;
mod renderpass2;
mod timelines;
mod vulkan_1_3;

use vkmend_tests::*;

/// A Vulkan 1.1 application on vkmend, over this weak driver, with synchronization checked.
fn on_vulkan_1_1(weakness: &str) -> Setup {
    let setup = Setup::lavapipe().weak(weakness.parse().unwrap()).mend();
    Setup { api_version: vk::API_VERSION_1_1, ..setup }.validation(Validation::Synchronization)
}

fn fence(gpu: &Gpu) -> vk::Fence {
    // SAFETY: the create info has no pointers.
    let fence = unsafe { gpu.device.create_fence(&Default::default(), None) };
    gpu.own(fence.unwrap(), ash::Device::destroy_fence)
}

/// The address of a device command, or zero.
fn address(gpu: &Gpu, name: &std::ffi::CStr) -> usize {
    // SAFETY: the device is the instance's, and any name may be asked for.
    let found = unsafe { gpu.instance.get_device_proc_addr(gpu.device.handle(), name.as_ptr()) };
    found.map_or(0, |it| it as usize)
}
