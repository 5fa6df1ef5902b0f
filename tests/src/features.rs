//! Asks a device for its features, in order to enable them.

use std::ffi::{CStr, c_void};
use std::mem::offset_of;
use std::ptr;

use ash::vk::{self, StructureType as S};

/// Any feature structure: each is this header and then only booleans.
#[repr(C)]
pub(crate) struct Block {
    s_type: S,
    p_next: *mut c_void,
    features: [vk::Bool32; 64],
}

impl Block {
    pub(crate) fn turn_off(&mut self, features: &[(S, usize)]) {
        for (_, offset) in features.iter().filter(|(s_type, _)| *s_type == self.s_type) {
            self.features[(offset - offset_of!(Self, features)) / size_of::<vk::Bool32>()] =
                vk::FALSE;
        }
    }
}

/// Extensions that no version up to 1.3 includes, and their feature structures.
const OF_EXTENSIONS: &[(&CStr, S)] = &[
    (vk::EXT_COLOR_WRITE_ENABLE_NAME, S::PHYSICAL_DEVICE_COLOR_WRITE_ENABLE_FEATURES_EXT),
    (vk::EXT_CONDITIONAL_RENDERING_NAME, S::PHYSICAL_DEVICE_CONDITIONAL_RENDERING_FEATURES_EXT),
    (vk::EXT_CUSTOM_BORDER_COLOR_NAME, S::PHYSICAL_DEVICE_CUSTOM_BORDER_COLOR_FEATURES_EXT),
    (vk::EXT_DEPTH_CLIP_ENABLE_NAME, S::PHYSICAL_DEVICE_DEPTH_CLIP_ENABLE_FEATURES_EXT),
    (vk::EXT_DESCRIPTOR_BUFFER_NAME, S::PHYSICAL_DEVICE_DESCRIPTOR_BUFFER_FEATURES_EXT),
    (
        vk::EXT_DYNAMIC_RENDERING_UNUSED_ATTACHMENTS_NAME,
        S::PHYSICAL_DEVICE_DYNAMIC_RENDERING_UNUSED_ATTACHMENTS_FEATURES_EXT,
    ),
    (vk::EXT_EXTENDED_DYNAMIC_STATE_NAME, S::PHYSICAL_DEVICE_EXTENDED_DYNAMIC_STATE_FEATURES_EXT),
    (
        vk::EXT_EXTENDED_DYNAMIC_STATE2_NAME,
        S::PHYSICAL_DEVICE_EXTENDED_DYNAMIC_STATE_2_FEATURES_EXT,
    ),
    (
        vk::EXT_EXTENDED_DYNAMIC_STATE3_NAME,
        S::PHYSICAL_DEVICE_EXTENDED_DYNAMIC_STATE_3_FEATURES_EXT,
    ),
    (
        vk::EXT_GRAPHICS_PIPELINE_LIBRARY_NAME,
        S::PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT,
    ),
    (vk::EXT_HOST_IMAGE_COPY_NAME, S::PHYSICAL_DEVICE_HOST_IMAGE_COPY_FEATURES_EXT),
    (vk::EXT_INDEX_TYPE_UINT8_NAME, S::PHYSICAL_DEVICE_INDEX_TYPE_UINT8_FEATURES_KHR),
    (vk::EXT_LINE_RASTERIZATION_NAME, S::PHYSICAL_DEVICE_LINE_RASTERIZATION_FEATURES_KHR),
    (vk::EXT_MESH_SHADER_NAME, S::PHYSICAL_DEVICE_MESH_SHADER_FEATURES_EXT),
    (vk::EXT_MUTABLE_DESCRIPTOR_TYPE_NAME, S::PHYSICAL_DEVICE_MUTABLE_DESCRIPTOR_TYPE_FEATURES_EXT),
    (vk::EXT_NESTED_COMMAND_BUFFER_NAME, S::PHYSICAL_DEVICE_NESTED_COMMAND_BUFFER_FEATURES_EXT),
    (
        vk::EXT_MULTISAMPLED_RENDER_TO_SINGLE_SAMPLED_NAME,
        S::PHYSICAL_DEVICE_MULTISAMPLED_RENDER_TO_SINGLE_SAMPLED_FEATURES_EXT,
    ),
    (vk::EXT_MULTI_DRAW_NAME, S::PHYSICAL_DEVICE_MULTI_DRAW_FEATURES_EXT),
    (
        vk::EXT_PRIMITIVE_TOPOLOGY_LIST_RESTART_NAME,
        S::PHYSICAL_DEVICE_PRIMITIVE_TOPOLOGY_LIST_RESTART_FEATURES_EXT,
    ),
    (
        vk::EXT_PRIMITIVES_GENERATED_QUERY_NAME,
        S::PHYSICAL_DEVICE_PRIMITIVES_GENERATED_QUERY_FEATURES_EXT,
    ),
    (vk::EXT_PIPELINE_ROBUSTNESS_NAME, S::PHYSICAL_DEVICE_PIPELINE_ROBUSTNESS_FEATURES_EXT),
    (vk::KHR_ACCELERATION_STRUCTURE_NAME, S::PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR),
    (vk::KHR_RAY_QUERY_NAME, S::PHYSICAL_DEVICE_RAY_QUERY_FEATURES_KHR),
    (vk::EXT_PROVOKING_VERTEX_NAME, S::PHYSICAL_DEVICE_PROVOKING_VERTEX_FEATURES_EXT),
    (
        vk::EXT_RASTERIZATION_ORDER_ATTACHMENT_ACCESS_NAME,
        S::PHYSICAL_DEVICE_RASTERIZATION_ORDER_ATTACHMENT_ACCESS_FEATURES_EXT,
    ),
    (vk::EXT_ROBUSTNESS2_NAME, S::PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT),
    (vk::EXT_SHADER_OBJECT_NAME, S::PHYSICAL_DEVICE_SHADER_OBJECT_FEATURES_EXT),
    (vk::EXT_SHADER_TILE_IMAGE_NAME, S::PHYSICAL_DEVICE_SHADER_TILE_IMAGE_FEATURES_EXT),
    (vk::EXT_TRANSFORM_FEEDBACK_NAME, S::PHYSICAL_DEVICE_TRANSFORM_FEEDBACK_FEATURES_EXT),
    (
        vk::EXT_VERTEX_ATTRIBUTE_DIVISOR_NAME,
        S::PHYSICAL_DEVICE_VERTEX_ATTRIBUTE_DIVISOR_FEATURES_KHR,
    ),
    (
        vk::EXT_VERTEX_INPUT_DYNAMIC_STATE_NAME,
        S::PHYSICAL_DEVICE_VERTEX_INPUT_DYNAMIC_STATE_FEATURES_EXT,
    ),
    (
        vk::KHR_DYNAMIC_RENDERING_LOCAL_READ_NAME,
        S::PHYSICAL_DEVICE_DYNAMIC_RENDERING_LOCAL_READ_FEATURES_KHR,
    ),
    (vk::KHR_MAINTENANCE5_NAME, S::PHYSICAL_DEVICE_MAINTENANCE_5_FEATURES_KHR),
    (vk::KHR_MAINTENANCE6_NAME, S::PHYSICAL_DEVICE_MAINTENANCE_6_FEATURES_KHR),
    (c"VK_EXT_descriptor_heap", S::from_raw(1000135009)),
    (c"VK_EXT_device_generated_commands", S::from_raw(1000572000)),
    (c"VK_KHR_maintenance8", S::from_raw(1000574000)),
];

/// Extensions that a minor version took in, and their feature structures before it.
const OF_PROMOTED: &[(u32, &CStr, S)] = &[
    (2, vk::EXT_HOST_QUERY_RESET_NAME, S::PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES),
    (2, vk::KHR_IMAGELESS_FRAMEBUFFER_NAME, S::PHYSICAL_DEVICE_IMAGELESS_FRAMEBUFFER_FEATURES),
    (
        2,
        vk::KHR_SEPARATE_DEPTH_STENCIL_LAYOUTS_NAME,
        S::PHYSICAL_DEVICE_SEPARATE_DEPTH_STENCIL_LAYOUTS_FEATURES,
    ),
    (2, vk::KHR_TIMELINE_SEMAPHORE_NAME, S::PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES),
    (3, vk::EXT_IMAGE_ROBUSTNESS_NAME, S::PHYSICAL_DEVICE_IMAGE_ROBUSTNESS_FEATURES),
    (3, vk::KHR_DYNAMIC_RENDERING_NAME, S::PHYSICAL_DEVICE_DYNAMIC_RENDERING_FEATURES),
    (3, vk::KHR_MAINTENANCE4_NAME, S::PHYSICAL_DEVICE_MAINTENANCE_4_FEATURES),
    (3, vk::KHR_SYNCHRONIZATION2_NAME, S::PHYSICAL_DEVICE_SYNCHRONIZATION_2_FEATURES),
];

/// The structures of a Vulkan version and of `extensions`, linked, with every feature off.
pub(crate) fn chain(api_version: u32, extensions: &[&CStr]) -> Vec<Block> {
    let mut types = if api_version >= vk::API_VERSION_1_2 {
        vec![S::PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, S::PHYSICAL_DEVICE_VULKAN_1_2_FEATURES]
    } else {
        vec![
            S::PHYSICAL_DEVICE_MULTIVIEW_FEATURES,
            S::PHYSICAL_DEVICE_SHADER_DRAW_PARAMETERS_FEATURES,
        ]
    };
    if api_version >= vk::API_VERSION_1_3 {
        types.push(S::PHYSICAL_DEVICE_VULKAN_1_3_FEATURES);
    }
    let later = OF_PROMOTED.iter().filter(|it| it.0 > vk::api_version_minor(api_version));
    types.extend(later.filter(|it| extensions.contains(&it.1)).map(|it| it.2));
    if vk::api_version_minor(api_version) >= 4
        && !extensions.contains(&vk::KHR_DYNAMIC_RENDERING_LOCAL_READ_NAME)
    {
        types.push(S::PHYSICAL_DEVICE_DYNAMIC_RENDERING_LOCAL_READ_FEATURES_KHR);
    }
    let enabled = OF_EXTENSIONS.iter().filter(|(name, _)| extensions.contains(name));
    types.extend(enabled.map(|(_, s_type)| s_type));

    let block = |s_type| Block { s_type, p_next: ptr::null_mut(), features: [0; 64] };
    let mut blocks: Vec<_> = types.into_iter().map(block).collect();
    let first = blocks.as_mut_ptr();
    for index in 1..blocks.len() {
        // SAFETY: both are elements of the vector, whose storage does not move with it.
        unsafe { (*first.add(index - 1)).p_next = first.add(index).cast() };
    }
    blocks
}
