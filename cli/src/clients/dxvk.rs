//! Whether DXVK gives Direct3D 9, and its feature level in Direct3D 11, up to 11_1.
//!
//! Up to 2.6 each API asks in its `GetDeviceFeatures`, and `DxvkAdapter::createDevice` adds to that.
//! From 2.7 both share `DxvkDeviceCapabilities::getFeatureList`. What Vulkan 1.3 makes mandatory is
//! left out where that version is needed.

use ash::vk::{Format as F, FormatFeatureFlags2 as Bits};

use super::{Client, Level, formats, level, named};
use crate::requirement::Requirement::{self, Limit};

/// What each API of each release starts from.
const COMMON: &str = "VK_KHR_swapchain geometryShader depthClamp depthBiasClamp fillModeNonSolid
    sampleRateShading shaderClipDistance shaderCullDistance textureCompressionBC";
const SHADER_MODEL_3: &str =
    "occlusionQueryPrecise independentBlend multiViewport fullDrawIndexUint32 imageCubeArray";
const LEVEL_11_0: &str =
    "drawIndirectFirstInstance fragmentStoresAndAtomics multiDrawIndirect tessellationShader";
const LEVEL_11_1: &str = "logicOp vertexPipelineStoresAndAtomics";
const STREAM_OUTPUT: &str = "transformFeedback geometryStreams";

pub fn releases() -> impl Iterator<Item = Client> {
    [release_1_10_3(), release_2_6(), release_2_7()].into_iter().flatten()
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
    let base =
        named("VK_VERSION_1_1 VK_KHR_image_format_list shaderStorageImageWriteWithoutFormat");
    let base = [base, named(COMMON)].concat();
    let d3d9 = [base.clone(), named(SHADER_MODEL_3), named("hostQueryReset")].concat();
    let d3d11 = vec![
        level("9_1", [base, named("shaderDrawParameters")]),
        level("9_2", [named("occlusionQueryPrecise")]),
        level("9_3", [named("independentBlend multiViewport")]),
        level(
            "10_0",
            [named("fullDrawIndexUint32 shaderImageGatherExtended"), named(STREAM_OUTPUT)],
        ),
        level("10_1", [named("dualSrcBlend imageCubeArray")]),
        level("11_0", [named(LEVEL_11_0)]),
        level("11_1", [named(LEVEL_11_1), named("variableMultisampleRate")]),
    ];
    apis("DXVK 1.10.3", d3d9, d3d11)
}

fn base_of_2() -> Vec<Requirement> {
    let own = "VK_VERSION_1_3 VK_EXT_robustness2 nullDescriptor robustBufferAccess2
        multiDrawIndirect shaderDrawParameters
        samplerMirrorClampToEdge|VK_KHR_sampler_mirror_clamp_to_edge";
    [own, COMMON, SHADER_MODEL_3].map(named).concat()
}

fn levels_of_2(base: Vec<Requirement>) -> Vec<Level> {
    vec![
        level("10_1", [base]),
        level("11_0", [named(LEVEL_11_0)]),
        level("11_1", [named(LEVEL_11_1)]),
    ]
}

fn release_2_6() -> [Client; 2] {
    let d3d11 =
        [base_of_2(), named("dualSrcBlend shaderImageGatherExtended"), named(STREAM_OUTPUT)];
    apis("DXVK 2.6", base_of_2(), levels_of_2(d3d11.concat()))
}

fn release_2_7() -> [Client; 2] {
    let more = named(
        "dualSrcBlend shaderImageGatherExtended shaderInt64 shaderSampledImageArrayDynamicIndexing
         descriptorIndexing VK_EXT_depth_clip_enable VK_KHR_maintenance5 VK_KHR_pipeline_library",
    );
    let push_constants = Limit("maxPushConstantsSize", 256, |it| it.max_push_constants_size);
    let base = [base_of_2(), more, vec![push_constants]].concat();
    apis("DXVK 2.7", base.clone(), levels_of_2(base))
}
