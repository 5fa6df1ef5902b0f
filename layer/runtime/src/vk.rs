//! Vulkan's types: ash's, and the few newer ones that the layer needs.

#![allow(non_camel_case_types)]

use std::ffi::c_void;

pub use ash::vk::*;

pub const DYNAMIC_STATE_DEPTH_CLAMP_RANGE_EXT: DynamicState = DynamicState::from_raw(1_000_582_000);

#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct PipelineViewportDepthClampControlCreateInfoEXT {
    s_type: StructureType,
    p_next: *const c_void,
    pub depth_clamp_mode: i32,
    pub p_depth_clamp_range: *const [f32; 2],
}

// SAFETY: this is the structure's tag and layout in `VK_EXT_depth_clamp_control`.
unsafe impl TaggedStructure for PipelineViewportDepthClampControlCreateInfoEXT {
    const STRUCTURE_TYPE: StructureType = StructureType::from_raw(1_000_582_001);
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ResourceDescriptorInfoEXT {
    s_type: StructureType,
    p_next: *const c_void,
    pub ty: DescriptorType,
    /// One of a union of pointers.
    pub p_image: *const ImageDescriptorInfoEXT,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ImageDescriptorInfoEXT {
    s_type: StructureType,
    p_next: *const c_void,
    pub p_view: *const ImageViewCreateInfo<'static>,
    layout: ImageLayout,
}

pub type PFN_vkWriteResourceDescriptorsEXT = unsafe extern "system" fn(
    Device,
    u32,
    *const ResourceDescriptorInfoEXT,
    *const c_void,
) -> Result;

pub type PFN_vkCmdEndRendering2KHR = unsafe extern "system" fn(CommandBuffer, *const c_void);

/// The last two parameters are a `VkDepthClampModeEXT` and a `VkDepthClampRangeEXT`.
pub type PFN_vkCmdSetDepthClampRangeEXT =
    unsafe extern "system" fn(CommandBuffer, i32, *const [f32; 2]);
