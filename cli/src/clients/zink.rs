//! The GL version that Zink reports, from Mesa 22.3.6, 25.0.7 and 26.1.6.
//!
//! `main/version.c` asks for GL extensions, `st_extensions.c` derives them from Gallium's caps and
//! formats, and `zink_screen.c` derives those from Vulkan. What every driver must have is left out.
//! Zink sets its `have_vulkan11` only from Vulkan 1.2, so what it keys to that needs 1.2 here.

use ash::vk::{self, Format as F, FormatFeatureFlags2 as Bits};
use vkmend_policy::{Driver, Extension::*, Feature::*, Limit::*, Property};

use self::Release::*;
use super::{Client, Level, formats, level};
use crate::requirement::Requirement::{self, Limit, Subgroup, Version};
use crate::requirement::needs;

/// The releases at which Zink's needs differ.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Release {
    Mesa22_3,
    Mesa25_0,
    Mesa25_2,
}

pub fn releases(driver: &Driver) -> [Client; 3] {
    let is_imagination = driver.property(Property::driverID)
        == vk::DriverId::IMAGINATION_PROPRIETARY.as_raw() as u64;
    let releases = [("Zink 22.3", Mesa22_3), ("Zink 25.0", Mesa25_0), ("Zink 25.2+", Mesa25_2)];
    releases.map(|(name, release)| Client {
        name,
        api: "GL",
        levels: levels(release, is_imagination),
        assumes: needs![
            logicOp,
            fillModeNonSolid,
            shaderClipDistance,
            geometryShader,
            geometryStreams,
            shaderTessellationAndGeometryPointSize,
            shaderImageGatherExtended,
            Requirement::Property(Property::transformFeedbackDraw, 1),
            VK_EXT_custom_border_color,
            VK_EXT_line_rasterization,
        ],
    })
}

fn only(condition: bool, needs: Vec<Requirement>) -> Vec<Requirement> {
    if condition { needs } else { Vec::new() }
}

fn to_start(release: Release, is_imagination: bool) -> Vec<Requirement> {
    let promoted = |extension, minor| match release {
        Mesa25_2 => Requirement::either(extension, Version(minor)),
        _ => Requirement::Extension(extension),
    };
    let common = needs![
        promoted(VK_KHR_maintenance1, 2),
        promoted(VK_KHR_create_renderpass2, 2),
        promoted(VK_KHR_imageless_framebuffer, 2),
        promoted(VK_KHR_descriptor_update_template, 2),
    ];
    let own = match release {
        Mesa22_3 => needs![VK_KHR_timeline_semaphore],
        Mesa25_0 if is_imagination => needs![timelineSemaphore, geometryShader],
        Mesa25_0 => needs![timelineSemaphore],
        Mesa25_2 => {
            needs![timelineSemaphore, promoted(VK_KHR_dynamic_rendering, 3), nullDescriptor]
        }
    };
    [common, own].concat()
}

#[rustfmt::skip]
fn levels(release: Release, is_imagination: bool) -> Vec<Level> {
    let is_old = release == Mesa22_3;
    let from_1_2 = |need: Requirement| Requirement::both(Version(2), need);
    vec![
        level("1.4", [to_start(release, is_imagination)]),
        level("2.1", [needs![independentBlend]]),
        level("3.0", [
            needs![transformFeedback],
            formats(Bits::COLOR_ATTACHMENT, &[F::B10G11R11_UFLOAT_PACK32]),
            formats(Bits::DEPTH_STENCIL_ATTACHMENT, &[F::D32_SFLOAT, F::D32_SFLOAT_S8_UINT]),
        ]),
        level("3.1", [needs![Limit(maxPerStageDescriptorUniformBuffers, 13)]]),
        level("3.2", [needs![VK_EXT_depth_clip_enable]]),
        level("3.3", [
            needs![dualSrcBlend, vertexAttributeInstanceRateDivisor],
            only(is_old, needs![occlusionQueryPrecise]),
            // Later releases take the promoted extension too.
            only(release < Mesa25_2, needs![VK_EXT_vertex_attribute_divisor]),
            // Zink asks the queue for `timestampValidBits`, which this limit vouches for.
            needs![Limit(timestampComputeAndGraphics, 1)],
            formats(Bits::VERTEX_BUFFER, &[
                F::A2R10G10B10_UNORM_PACK32, F::A2R10G10B10_SNORM_PACK32,
                F::A2R10G10B10_USCALED_PACK32, F::A2R10G10B10_SSCALED_PACK32,
                F::A2B10G10R10_SNORM_PACK32,
                F::A2B10G10R10_USCALED_PACK32, F::A2B10G10R10_SSCALED_PACK32,
            ]),
        ]),
        level("4.0", [
            needs![imageCubeArray, sampleRateShading, tessellationShader, VK_KHR_maintenance2],
            formats(Bits::UNIFORM_TEXEL_BUFFER, &[
                F::R32G32B32_UINT, F::R32G32B32_SINT, F::R32G32B32_SFLOAT,
            ]),
        ]),
        level("4.1", [
            needs![Limit(maxViewports, 16), Limit(maxImageDimension2D, 16384)],
            only(!is_old, needs![
                Limit(maxImageDimension1D, 16384), Limit(maxImageDimension3D, 2048),
                Limit(maxImageDimensionCube, 16384), Limit(maxImageArrayLayers, 2048),
            ]),
        ]),
        level("4.2", [needs![
            Requirement::either(VK_KHR_shader_draw_parameters, from_1_2(shaderDrawParameters.into())),
            fragmentStoresAndAtomics,
            shaderStorageImageExtendedFormats,
            shaderStorageImageWriteWithoutFormat,
        ]]),
        level("4.3", [
            needs![
                Limit(maxPerStageDescriptorUniformBuffers, 15),
                Limit(maxComputeWorkGroupInvocations, 1024),
            ],
            only(!is_old, needs![Requirement::either(robustImageAccess, robustImageAccess2)]),
            formats(Bits::SAMPLED_IMAGE, &[
                F::R16_UNORM, F::R16_SNORM, F::R16G16_UNORM, F::R16G16_SNORM,
            ]),
        ]),
        level("4.4", [
            match is_old {
                true => needs![VK_KHR_sampler_mirror_clamp_to_edge],
                false => vec![super::mirror_clamp()],
            },
            formats(Bits::VERTEX_BUFFER, &[F::B10G11R11_UFLOAT_PACK32]),
        ]),
        level("4.5", [needs![shaderCullDistance]]),
        level("4.6", [
            needs![
                VK_KHR_draw_indirect_count, depthBiasClamp, samplerAnisotropy,
                Limit(maxSamplerAnisotropy, 16),
                Requirement::either(
                    VK_EXT_shader_subgroup_vote,
                    from_1_2(Subgroup(vk::SubgroupFeatureFlags::VOTE)),
                ),
            ],
            only(is_old, needs![pipelineStatisticsQuery]),
        ]),
    ]
}
