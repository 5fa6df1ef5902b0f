//! The structures of `vk_layer.h`, cut down to the members that desktop and Android loaders share.

use std::ffi::c_void;

use super::chain;
use crate::commands;
use crate::vk::{self, Handle};

/// `VkLayerInstanceCreateInfo` and `VkLayerDeviceCreateInfo`.
#[repr(C)]
pub struct CreateInfo<Link> {
    s_type: vk::StructureType,
    p_next: *const c_void,
    function: i32,
    link: *const Link,
}

/// `VK_LAYER_LINK_INFO`
const LINK_INFO: i32 = 0;

/// `VkLayerInstanceLink`. Android's has no third member.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct InstanceLink {
    next: *const Self,
    pub get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
}

/// `VkLayerDeviceLink`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct DeviceLink {
    /// An address, so that a link may be shared between threads.
    next: usize,
    pub get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    pub get_device_proc_addr: vk::PFN_vkGetDeviceProcAddr,
}

impl DeviceLink {
    /// The link that a loader would give the last layer above `below`.
    ///
    /// # Safety
    ///
    /// `instance` must be a live instance of `below`.
    pub unsafe fn to(instance: vk::Instance, below: vk::PFN_vkGetInstanceProcAddr) -> Option<Self> {
        // SAFETY: `below` serves `instance`, and `name` is terminated.
        let get_device_proc_addr =
            unsafe { commands::get_device_proc_addr.find(&|name| below(instance, name.as_ptr()))? };
        Some(Self { next: 0, get_instance_proc_addr: below, get_device_proc_addr })
    }
}

/// `VkNegotiateLayerInterface`
#[repr(C)]
pub struct Negotiation {
    s_type: i32,
    p_next: *mut c_void,
    pub version: u32,
    pub get_instance_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
    pub get_device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
    pub get_physical_device_proc_addr: vk::PFN_vkVoidFunction,
}

/// Takes this layer's link from the loader's structure, leaving the next layer's in its place.
///
/// # Safety
///
/// `head` must be the chain of a create info from the loader, and `Link` the type for `tag`.
pub unsafe fn take_link<Link: Copy>(head: *const c_void, tag: vk::StructureType) -> Option<Link> {
    // SAFETY: `info` is the loader's own, put there for layers to advance. Either kind of link
    // begins with the pointer to the next.
    unsafe {
        let info = chain::nodes(head)
            .map(|node| node.cast::<CreateInfo<Link>>().cast_mut())
            .find(|&info| (*info).s_type == tag && (*info).function == LINK_INFO)?;
        let link = *(*info).link.as_ref()?;
        (*info).link = *(*info).link.cast::<*const Link>();
        Some(link)
    }
}

/// The loader's dispatch table, which an instance shares with its physical devices, and a device
/// with its queues and command buffers.
#[derive(Clone, Copy)]
pub struct Key(usize);

impl Key {
    /// # Safety
    ///
    /// `handle` must be a live dispatchable handle.
    pub unsafe fn of(handle: impl Handle) -> Self {
        // SAFETY: a dispatchable object begins with that pointer.
        Self(unsafe { *(handle.as_raw() as *const usize) })
    }

    /// Does what the loader does to an object that the application makes, for one that the layer
    /// made: layers beneath find their data by it.
    ///
    /// # Safety
    ///
    /// `handle` must be a new dispatchable handle.
    pub unsafe fn give_to(self, handle: impl Handle) {
        // SAFETY: the driver leaves the first word to the loader.
        unsafe { *(handle.as_raw() as *mut usize) = self.0 };
    }
}

impl Handle for Key {
    const TYPE: vk::ObjectType = vk::ObjectType::UNKNOWN;

    fn as_raw(self) -> u64 {
        self.0 as u64
    }

    fn from_raw(raw: u64) -> Self {
        Self(raw as usize)
    }
}
