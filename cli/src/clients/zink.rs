//! The GL version that Zink reports, from Mesa 22.3.6 and 25.0.7.
//!
//! `main/version.c` asks for GL extensions, `st_extensions.c` derives them from Gallium's caps and
//! formats, and `zink_screen.c` derives those from Vulkan. What every driver must have is left out.

use ash::vk::{self, Format as F, FormatFeatureFlags2 as Bits};
use vkmend_policy::Driver;

use super::{Client, Level, formats, level, named};
use crate::requirement::Requirement::{self, Limit};

pub fn releases(driver: &Driver) -> [Client; 2] {
    let imagination = driver.property(vkmend_policy::Property::driverID)
        == vk::DriverId::IMAGINATION_PROPRIETARY.as_raw() as u64;
    [("Zink 22.3", false), ("Zink 25", true)].map(|(name, is_25)| Client {
        name,
        api: "GL",
        levels: levels(is_25, imagination),
        assumes: named(
            "logicOp fillModeNonSolid shaderClipDistance geometryShader geometryStreams
             shaderTessellationAndGeometryPointSize shaderImageGatherExtended transformFeedbackDraw
             VK_EXT_custom_border_color VK_EXT_line_rasterization",
        ),
    })
}

fn only(condition: bool, needs: Vec<Requirement>) -> Vec<Requirement> {
    if condition { needs } else { Vec::new() }
}

#[rustfmt::skip]
fn levels(is_25: bool, imagination: bool) -> Vec<Level> {
    let either = |in_22, in_25| named(if is_25 { in_25 } else { in_22 });
    let uniform_buffers = |least| {
        Limit("maxPerStageDescriptorUniformBuffers", least, |it| {
            it.max_per_stage_descriptor_uniform_buffers
        })
    };
    vec![
        level("1.4", [
            named("VK_KHR_maintenance1 VK_KHR_create_renderpass2 VK_KHR_imageless_framebuffer
                   VK_KHR_descriptor_update_template"),
            either("VK_KHR_timeline_semaphore", "timelineSemaphore"),
            only(is_25 && imagination, named("geometryShader")),
        ]),
        level("1.5", [either("occlusionQueryPrecise", "")]),
        level("2.1", [named("independentBlend")]),
        level("3.0", [
            named("transformFeedback"),
            formats(Bits::COLOR_ATTACHMENT, &[F::B10G11R11_UFLOAT_PACK32]),
            formats(Bits::DEPTH_STENCIL_ATTACHMENT, &[F::D32_SFLOAT, F::D32_SFLOAT_S8_UINT]),
        ]),
        level("3.1", [vec![uniform_buffers(13)]]),
        level("3.2", [named("VK_EXT_depth_clip_enable")]),
        level("3.3", [
            named("dualSrcBlend VK_EXT_vertex_attribute_divisor vertexAttributeInstanceRateDivisor"),
            // Zink asks the queue for `timestampValidBits`, which this limit vouches for.
            vec![Limit("timestampComputeAndGraphics", 1, |it| it.timestamp_compute_and_graphics)],
            formats(Bits::VERTEX_BUFFER, &[
                F::A2R10G10B10_UNORM_PACK32, F::A2R10G10B10_SNORM_PACK32,
                F::A2R10G10B10_USCALED_PACK32, F::A2R10G10B10_SSCALED_PACK32,
                F::A2B10G10R10_SNORM_PACK32,
                F::A2B10G10R10_USCALED_PACK32, F::A2B10G10R10_SSCALED_PACK32,
            ]),
        ]),
        level("4.0", [
            named("imageCubeArray sampleRateShading tessellationShader VK_KHR_maintenance2"),
            formats(Bits::UNIFORM_TEXEL_BUFFER, &[
                F::R32G32B32_UINT, F::R32G32B32_SINT, F::R32G32B32_SFLOAT,
            ]),
        ]),
        level("4.1", [
            vec![
                Limit("maxViewports", 16, |it| it.max_viewports),
                Limit("maxImageDimension2D", 16384, |it| it.max_image_dimension2_d),
            ],
            only(is_25, vec![
                Limit("maxImageDimension1D", 16384, |it| it.max_image_dimension1_d),
                Limit("maxImageDimension3D", 2048, |it| it.max_image_dimension3_d),
                Limit("maxImageDimensionCube", 16384, |it| it.max_image_dimension_cube),
                Limit("maxImageArrayLayers", 2048, |it| it.max_image_array_layers),
            ]),
        ]),
        level("4.2", [named(
            "shaderDrawParameters|VK_KHR_shader_draw_parameters fragmentStoresAndAtomics
             shaderStorageImageExtendedFormats shaderStorageImageWriteWithoutFormat",
        )]),
        level("4.3", [
            vec![
                uniform_buffers(15),
                Limit("maxComputeWorkGroupInvocations", 1024, |it| {
                    it.max_compute_work_group_invocations
                }),
            ],
            either("", "robustImageAccess|robustImageAccess2"),
            formats(Bits::SAMPLED_IMAGE, &[
                F::R16_UNORM, F::R16_SNORM, F::R16G16_UNORM, F::R16G16_SNORM,
            ]),
        ]),
        level("4.4", [
            either(
                "VK_KHR_sampler_mirror_clamp_to_edge",
                "samplerMirrorClampToEdge|VK_KHR_sampler_mirror_clamp_to_edge",
            ),
            formats(Bits::VERTEX_BUFFER, &[F::B10G11R11_UFLOAT_PACK32]),
        ]),
        level("4.5", [named("shaderCullDistance")]),
        level("4.6", [
            named("VK_KHR_draw_indirect_count depthBiasClamp samplerAnisotropy
                   VK_SUBGROUP_FEATURE_VOTE_BIT|VK_EXT_shader_subgroup_vote"),
            either("pipelineStatisticsQuery", ""),
            vec![Limit("maxSamplerAnisotropy", 16, |it| it.max_sampler_anisotropy as u32)],
        ]),
    ]
}
