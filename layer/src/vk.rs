//! Vulkan's types: ash's, and the few newer ones that the layer needs.

#![allow(non_camel_case_types)]

use std::ffi::c_void;

pub use ash::vk::*;

/// `VkPhysicalDeviceVulkan14Features`, naming only the member that the layer uses.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PhysicalDeviceVulkan14Features {
    s_type: StructureType,
    p_next: *mut c_void,
    before: [Bool32; 14],
    pub dynamic_rendering_local_read: Bool32,
    after: [Bool32; 6],
}

// SAFETY: this is the structure's tag and layout in Vulkan 1.4.
unsafe impl TaggedStructure for PhysicalDeviceVulkan14Features {
    const STRUCTURE_TYPE: StructureType = StructureType::from_raw(55);
}

pub type PFN_vkCmdEndRendering2KHR = unsafe extern "system" fn(CommandBuffer, *const c_void);

/// The last two parameters are a `VkDepthClampModeEXT` and a `VkDepthClampRangeEXT`.
pub type PFN_vkCmdSetDepthClampRangeEXT =
    unsafe extern "system" fn(CommandBuffer, i32, *const [f32; 2]);

/// Commands that the layer only has to know were recorded.
pub type PFN_vkCmdPushDataEXT = unsafe extern "system" fn(CommandBuffer, *const c_void);
pub type PFN_vkCmdBindSamplerHeapEXT = PFN_vkCmdPushDataEXT;
pub type PFN_vkCmdBindResourceHeapEXT = PFN_vkCmdPushDataEXT;
pub type PFN_vkCmdBeginCustomResolveEXT = PFN_vkCmdPushDataEXT;
pub type PFN_vkCmdExecuteGeneratedCommandsEXT =
    unsafe extern "system" fn(CommandBuffer, Bool32, *const c_void);
pub type PFN_vkCmdBeginPerTileExecutionQCOM = PFN_vkCmdPushDataEXT;
pub type PFN_vkCmdPreprocessGeneratedCommandsEXT =
    unsafe extern "system" fn(CommandBuffer, *const c_void, CommandBuffer);
