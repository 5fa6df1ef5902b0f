//! Whether DXVK gives Direct3D 9, and its feature level in Direct3D 11, up to 11_1.
//!
//! Up to 2.6 each API asks in its `GetDeviceFeatures`, and `DxvkAdapter::createDevice` adds to that.
//! From 2.7 both share `DxvkDeviceCapabilities::getFeatureList`. What Vulkan 1.3 makes mandatory is
//! left out where that version is needed.

use ash::vk::{Format as F, FormatFeatureFlags2 as Bits};
use vkmend_policy::{Extension::*, Feature, Feature::*, Limit::maxPushConstantsSize};

use super::{Client, Level, formats, level, mirror_clamp};
use crate::requirement::Requirement::{self, Limit, Version};
use crate::requirement::needs;

/// What each API of each release starts from.
#[rustfmt::skip]
const COMMON: &[Feature] = &[
    geometryShader, depthClamp, depthBiasClamp, fillModeNonSolid, sampleRateShading,
    shaderClipDistance, shaderCullDistance, textureCompressionBC,
];
const SHADER_MODEL_3: &[Feature] =
    &[occlusionQueryPrecise, independentBlend, multiViewport, fullDrawIndexUint32, imageCubeArray];
const LEVEL_11_0: &[Feature] =
    &[drawIndirectFirstInstance, fragmentStoresAndAtomics, multiDrawIndirect, tessellationShader];
const LEVEL_11_1: &[Feature] = &[logicOp, vertexPipelineStoresAndAtomics];
const STREAM_OUTPUT: &[Feature] = &[transformFeedback, geometryStreams];
/// What 2.7 added for both APIs, and 3 has kept.
#[rustfmt::skip]
const FROM_2_7: &[Feature] = &[
    dualSrcBlend, shaderImageGatherExtended, shaderInt64, shaderSampledImageArrayDynamicIndexing,
    maintenance5, descriptorIndexing, descriptorBindingSampledImageUpdateAfterBind,
    descriptorBindingUpdateUnusedWhilePending, descriptorBindingPartiallyBound,
    runtimeDescriptorArray,
];
#[rustfmt::skip]
const FROM_3: &[Feature] = &[
    fragmentStoresAndAtomics, samplerAnisotropy, shaderInt8, shaderInt16, storageBuffer8BitAccess,
    storageBuffer16BitAccess, scalarBlockLayout, depthClipEnable, maintenance6,
];

pub fn releases() -> impl Iterator<Item = Client> {
    [release_1_10_3(), release_2_6(), release_2_7(), release_3()].into_iter().flatten()
}

fn all(features: &[Feature]) -> Vec<Requirement> {
    features.iter().copied().map(Requirement::Feature).collect()
}

fn apis(name: &'static str, d3d9: Vec<Requirement>, d3d11: Vec<Level>) -> [Client; 2] {
    let scaled = [
        F::R8G8B8A8_USCALED,
        F::R16G16_SSCALED,
        F::R16G16B16A16_SSCALED,
        F::A2B10G10R10_USCALED_PACK32,
    ];
    let assumes = formats(Bits::VERTEX_BUFFER, &scaled);
    [
        Client { name, api: "Direct3D 9", levels: vec![level("9", [d3d9])], assumes },
        Client { name, api: "Direct3D 11", levels: d3d11, assumes: Vec::new() },
    ]
}

fn release_1_10_3() -> [Client; 2] {
    let own = needs![
        Version(1),
        VK_KHR_swapchain,
        VK_KHR_image_format_list,
        shaderStorageImageWriteWithoutFormat,
        // It asks only through the extension's structure.
        VK_EXT_host_query_reset,
        hostQueryReset,
    ];
    let base = [own, all(COMMON)].concat();
    let d3d11 = vec![
        level("9_1", [base.clone(), needs![shaderDrawParameters]]),
        level("9_2", [needs![occlusionQueryPrecise]]),
        level("9_3", [needs![independentBlend, multiViewport]]),
        level("10_0", [needs![fullDrawIndexUint32, shaderImageGatherExtended], all(STREAM_OUTPUT)]),
        level("10_1", [needs![dualSrcBlend, imageCubeArray]]),
        level("11_0", [all(LEVEL_11_0)]),
        level("11_1", [all(LEVEL_11_1), needs![variableMultisampleRate]]),
    ];
    apis("DXVK 1.10.3", [base, all(SHADER_MODEL_3)].concat(), d3d11)
}

fn base_of_2() -> Vec<Requirement> {
    let own = needs![
        Version(3),
        VK_EXT_robustness2,
        nullDescriptor,
        robustBufferAccess2,
        multiDrawIndirect,
        shaderDrawParameters,
        mirror_clamp(),
        VK_KHR_swapchain,
    ];
    [own, all(COMMON), all(SHADER_MODEL_3)].concat()
}

fn levels_of_2(base: Vec<Requirement>) -> Vec<Level> {
    vec![level("10_1", [base]), level("11_0", [all(LEVEL_11_0)]), level("11_1", [all(LEVEL_11_1)])]
}

fn release_2_6() -> [Client; 2] {
    let d3d11 = [base_of_2(), needs![dualSrcBlend, shaderImageGatherExtended], all(STREAM_OUTPUT)];
    apis("DXVK 2.6", base_of_2(), levels_of_2(d3d11.concat()))
}

fn release_2_7() -> [Client; 2] {
    let own = needs![VK_KHR_pipeline_library, Limit(maxPushConstantsSize, 256)];
    let base = [base_of_2(), all(FROM_2_7), own].concat();
    apis("DXVK 2.7", base.clone(), levels_of_2(base))
}

fn release_3() -> [Client; 2] {
    let own = needs![
        VK_KHR_load_store_op_none,
        Requirement::either(Limit(maxPushConstantsSize, 256), descriptorHeap),
    ];
    let base = [base_of_2(), all(FROM_2_7), all(FROM_3), own].concat();
    apis("DXVK 3", base.clone(), levels_of_2(base))
}
