//! Vulkan's types: ash's, and the few newer ones that the layer needs.

use std::ffi::c_void;

pub use ash::vk::*;

pub const DYNAMIC_STATE_DEPTH_CLAMP_RANGE_EXT: DynamicState = DynamicState::from_raw(1_000_582_000);

#[repr(C)]
#[derive(Clone, Copy)]
pub struct PipelineViewportDepthClampControlCreateInfoEXT {
    s_type: StructureType,
    p_next: *const c_void,
    pub depth_clamp_mode: DepthClampModeEXT,
    pub p_depth_clamp_range: *const DepthClampRangeEXT,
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

pub type DepthClampModeEXT = i32;
/// The least depth, and the greatest.
pub type DepthClampRangeEXT = [f32; 2];
/// The layer only passes it on.
pub type HostAddressRangeEXT = c_void;
/// It has nothing but its chain.
pub type RenderingEndInfoKHR<'a> = BaseInStructure<'a>;
