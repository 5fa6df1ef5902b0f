//! A phone's queues, all on the driver's first.
//!
//! Each has a handle of its own, since clients compare them. Work runs in the order in which it was
//! submitted to any of them, so a wait must not come before a signal that another queue gives.

use std::{collections::HashMap, ffi::c_void};

use ash::{
    prelude::VkResult,
    vk::{self, Handle},
};
use parking_lot::Mutex;

use super::{Scope, Weak, chain::array, dispatch_key};

/// What the queues and the command buffers of one device stand for.
#[derive(Default)]
pub(super) struct Queues {
    /// By family and index. A handle is the address of a pointer to the loader's table.
    shown: Mutex<HashMap<(u32, u32), Box<usize>>>,
    /// Locked for each call on it, since the application synchronizes only each of its own.
    driver: Mutex<vk::Queue>,
    /// The family of each command pool and command buffer.
    pub families: Mutex<HashMap<(vk::ObjectType, u64), u32>>,
}

impl Weak {
    /// Checks the queues that a device asks for, and gives the one that the driver is asked for.
    ///
    /// # Safety
    /// `info` is valid.
    pub(super) unsafe fn merge_queues<'a>(
        &self,
        info: &vk::DeviceCreateInfo<'a>,
    ) -> VkResult<Option<vk::DeviceQueueCreateInfo<'a>>> {
        if !self.profile.has_many_queues() {
            return Ok(None);
        }
        // SAFETY: `info` has as many queue create infos as it counts.
        let asked = unsafe { array(info.p_queue_create_infos, info.queue_create_info_count) };
        for &vk::DeviceQueueCreateInfo { queue_family_index: family, queue_count, .. } in asked {
            let most = self.profile.queue_families.get(family as usize).map_or(0, |it| it.count);
            self.forbid_if(
                queue_count > most,
                &format!("{queue_count} queues of family {family}"),
            )?;
        }
        let first = asked.first();
        Ok(first.map(|&it| vk::DeviceQueueCreateInfo {
            queue_family_index: 0,
            queue_count: 1,
            ..it
        }))
    }
}

impl Scope {
    /// Replaces the driver's queue with the handle of one of the phone's.
    ///
    /// # Safety
    /// `queue` is live.
    unsafe fn show_queue(&self, family: u32, index: u32, queue: &mut vk::Queue) {
        *self.queues.driver.lock() = *queue;
        // SAFETY: this scope's device is live. The driver's queue starts with room for the pointer to
        // the loader's table, which the layers beneath look for and which the loader cannot set.
        let table = unsafe {
            let table = dispatch_key(self.device);
            (queue.as_raw() as *mut usize).write(table);
            table
        };
        let mut shown = self.queues.shown.lock();
        let object = shown.entry((family, index)).or_insert_with(|| Box::new(table));
        *queue = vk::Queue::from_raw(&raw mut **object as u64);
    }
}

macro_rules! queue_hooks {
    (on_the_queue { $($name:ident $(| $alias:ident)? ($($arg:ident: $ty:ty),*) $(-> $ret:ty)?;)* }
     $($rest:tt)*) => {
        hooks! {
            over merged;
            $($name $(| $alias)? (queue: vk::Queue $(, $arg: $ty)*) $(-> $ret)? = |scope, next| {
                let driver = scope.queues.driver.lock();
                queue_hooks!(@outcome next(*driver $(, $arg)*) $(, $ret)?)
            };)*
            $($rest)*
        }
    };
    (@outcome $call:expr) => { $call };
    (@outcome $call:expr, $ret:ty) => { Ok($call) };
}

queue_hooks! {
    on_the_queue {
        vkQueueSubmit(count: u32, submits: *const c_void, fence: vk::Fence) -> vk::Result;
        vkQueueSubmit2 | vkQueueSubmit2KHR(count: u32, submits: *const c_void, fence: vk::Fence) -> vk::Result;
        vkQueueBindSparse(count: u32, binds: *const c_void, fence: vk::Fence) -> vk::Result;
        vkQueuePresentKHR(info: *const c_void) -> vk::Result;
        vkQueueWaitIdle() -> vk::Result;
        vkQueueBeginDebugUtilsLabelEXT(label: *const c_void);
        vkQueueInsertDebugUtilsLabelEXT(label: *const c_void);
        vkQueueEndDebugUtilsLabelEXT();
    }

    vkGetDeviceQueue(device: vk::Device, family: u32, index: u32, out: *mut vk::Queue) = |scope, next| {
        next(device, 0, 0, out);
        scope.show_queue(family, index, &mut *out);
    };

    vkGetDeviceQueue2(device: vk::Device, info: *const vk::DeviceQueueInfo2, out: *mut vk::Queue) = |scope, next| {
        next(device, &(*info).queue_family_index(0).queue_index(0), out);
        scope.show_queue((*info).queue_family_index, (*info).queue_index, &mut *out);
    };

    vkSetDebugUtilsObjectNameEXT(device: vk::Device, info: *const vk::DebugUtilsObjectNameInfoEXT)
        -> vk::Result = |scope, next| {
        Ok(match (*info).object_type {
            vk::ObjectType::QUEUE => next(device, &(*info).object_handle(*scope.queues.driver.lock())),
            _ => next(device, info),
        })
    };
}
