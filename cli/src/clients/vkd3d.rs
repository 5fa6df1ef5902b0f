//! Whether vkd3d-proton 3.0 gives Direct3D 12, and its feature level up to 11_1.
//!
//! It asks in `vkd3d_init_device_caps`, `vkd3d_bindless_state_init` and
//! `d3d12_device_caps_init_feature_level`.

use vkmend_policy::Limit::{
    maxPerStageDescriptorStorageBuffers, maxPerStageDescriptorStorageImages,
};
use vkmend_policy::{Extension::*, Feature::*, Property as P};

use super::{Client, level, mirror_clamp};
use crate::requirement::Requirement::{self, Exactly, Limit, Property, Version};
use crate::requirement::needs;

/// The descriptors of one of Direct3D 12's heaps.
const HEAP: u64 = 1_000_000;
const UAV_SLOTS: u32 = 64;

pub fn release() -> Client {
    let any_texel = |single, bytes| Requirement::either(Property(single, 1), Exactly(bytes, 1));
    // With a descriptor buffer, it does not read the limits of descriptor sets.
    let heap = |limit| Requirement::either(Property(limit, HEAP), descriptorBufferPushDescriptors);
    let base = needs![
        Version(3),
        descriptorIndexing,
        shaderStorageTexelBufferArrayNonUniformIndexing,
        shaderStorageImageArrayNonUniformIndexing,
        descriptorBindingVariableDescriptorCount,
        heap(P::maxPerStageDescriptorUpdateAfterBindSampledImages),
        heap(P::maxPerStageDescriptorUpdateAfterBindStorageImages),
        heap(P::maxPerStageDescriptorUpdateAfterBindStorageBuffers),
        robustBufferAccess2,
        robustImageAccess2,
        nullDescriptor,
        VK_KHR_push_descriptor,
        VK_EXT_vertex_attribute_divisor,
        vertexAttributeInstanceRateDivisor,
        vertexAttributeInstanceRateZeroDivisor,
        Property(P::transformFeedbackQueries, 1),
        any_texel(
            P::storageTexelBufferOffsetSingleTexelAlignment,
            P::storageTexelBufferOffsetAlignmentBytes,
        ),
        any_texel(
            P::uniformTexelBufferOffsetSingleTexelAlignment,
            P::uniformTexelBufferOffsetAlignmentBytes,
        ),
        mirror_clamp(),
        shaderDrawParameters,
    ];
    let level_11_1 = needs![
        logicOp,
        vertexPipelineStoresAndAtomics,
        Limit(maxPerStageDescriptorStorageBuffers, UAV_SLOTS),
        Limit(maxPerStageDescriptorStorageImages, UAV_SLOTS),
    ];
    Client {
        name: "vkd3d-proton 3",
        api: "Direct3D 12",
        levels: vec![level("11_0", [base]), level("11_1", [level_11_1])],
        assumes: Vec::new(),
    }
}
