//! What lies beneath the runtime on one device: the promote stage, and then the next layer.

use std::ffi::CStr;
use std::sync::Arc;

use vkmend_promote::Stage;
use vkmend_vk::log::Log;
use vkmend_vk::protocol::Key;
use vkmend_vk::{Allocator, VkResult, commands};

use crate::gpu::Physical;
use crate::vk;

pub struct Next {
    device: vk::Device,
    proc_addr: vk::PFN_vkGetDeviceProcAddr,
    stage: Stage,
}

impl Next {
    /// # Safety
    ///
    /// `device` must be a new device of `proc_addr`, made from the request that `stage` came from.
    /// Nothing may be asked of the result after [`Self::destroy_device`].
    pub unsafe fn new(
        device: vk::Device,
        proc_addr: vk::PFN_vkGetDeviceProcAddr,
        stage: Stage,
    ) -> Self {
        Self { device, proc_addr, stage }
    }

    /// Starts the stage's parts. It must come once, before any command from [`Self::lookup`] is called.
    pub fn start(&self, physical: &Physical, group_size: u32, log: &Arc<Log>) -> VkResult<()> {
        let (Physical { queue_families, memory, .. }, lookup) =
            (physical, &|name: &CStr| self.lookup_in_driver(name));
        // SAFETY: `device` is new, and `destroy_device` stops its stage.
        unsafe { self.stage.start(self.device, lookup, queue_families, memory, group_size, log) }
    }

    pub fn lookup(&self, name: &CStr) -> vk::PFN_vkVoidFunction {
        self.stage.lookup(&|name| self.lookup_in_driver(name), name)
    }

    fn lookup_in_driver(&self, name: &CStr) -> vk::PFN_vkVoidFunction {
        // SAFETY: `device` is live, and `name` is terminated.
        unsafe { (self.proc_addr)(self.device, name.as_ptr()) }
    }

    /// # Safety
    ///
    /// That of `vkDestroyDevice`.
    pub unsafe fn destroy_device(&self, allocator: Allocator) {
        let destroy = commands::destroy_device.load(&|name| self.lookup_in_driver(name));
        // SAFETY: `device` is live, and once its stage has stopped nothing else uses it.
        unsafe {
            self.stage.stop(Key::of(self.device));
            destroy(self.device, allocator);
        }
    }
}
