//! Vulkan 1.3 itself.
//!
//! A version is a bundle of extensions. Parts and mends offer those; [`raise`] shows the version once
//! all that it requires is shown, and [`expand`] turns a device of that version into one that
//! enables the extensions. So nothing else needs to know that the version is the layer's.

use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Extension as E, Feature as F, Property, Settings, registry};
use vkmend_vk::hooks::Hook;
use vkmend_vk::vk;

use crate::Request;
use crate::part::{Part, State};

pub const SETTING: Setting = Setting::switch("vulkan_1_3");
/// In the log and in `vkmend doctor`.
pub const NAME: &str = "vulkan-1-3";
const HOW: &str = "its commands, structures and shaders become the driver's older ones";
/// The first release of Vulkan 1.3.
const FIRST_PATCH: u32 = 204;

/// A part of Vulkan 1.3 with no hooks.
pub(crate) const PART: Part =
    Part { setting: Some(&SETTING), core_minor: 3, can_serve: has_1_1, ..Part::new(NAME, HOW) };

/// A part of Vulkan 1.3 whose hooks belong to an `S`.
pub(crate) const fn part_with<S: State>(hooks: &'static [&'static [Hook]]) -> Part {
    let stateful = Part::with_state::<S>(NAME, HOW, hooks);
    Part { hooks, start: stateful.start, stop: stateful.stop, ..PART }
}

pub(crate) fn has_1_1(driver: &Driver) -> bool {
    driver.api_version >= vk::API_VERSION_1_1
}

/// What one version took in.
struct Version {
    api_version: u32,
    required: &'static [E],
    optional: &'static [E],
    required_features: &'static [F],
    /// Features of its extensions that it has no switch for: they are on wherever they are offered.
    implied_features: &'static [F],
}

const VERSIONS: [Version; 2] = [
    Version {
        api_version: vk::API_VERSION_1_2,
        required: &[
            E::VK_EXT_host_query_reset,
            E::VK_EXT_separate_stencil_usage,
            E::VK_KHR_buffer_device_address,
            E::VK_KHR_create_renderpass2,
            E::VK_KHR_depth_stencil_resolve,
            E::VK_KHR_driver_properties,
            E::VK_KHR_image_format_list,
            E::VK_KHR_imageless_framebuffer,
            E::VK_KHR_separate_depth_stencil_layouts,
            E::VK_KHR_shader_float_controls,
            E::VK_KHR_shader_subgroup_extended_types,
            E::VK_KHR_spirv_1_4,
            E::VK_KHR_timeline_semaphore,
            E::VK_KHR_uniform_buffer_standard_layout,
            E::VK_KHR_vulkan_memory_model,
        ],
        optional: &[
            E::VK_EXT_descriptor_indexing,
            E::VK_EXT_sampler_filter_minmax,
            E::VK_EXT_scalar_block_layout,
            E::VK_EXT_shader_viewport_index_layer,
            E::VK_KHR_8bit_storage,
            E::VK_KHR_draw_indirect_count,
            E::VK_KHR_sampler_mirror_clamp_to_edge,
            E::VK_KHR_shader_atomic_int64,
            E::VK_KHR_shader_float16_int8,
        ],
        required_features: &[
            F::hostQueryReset,
            F::imagelessFramebuffer,
            F::multiview,
            F::separateDepthStencilLayouts,
            F::shaderSubgroupExtendedTypes,
            F::timelineSemaphore,
            F::uniformBufferStandardLayout,
        ],
        implied_features: &[],
    },
    Version {
        api_version: vk::API_VERSION_1_3,
        required: &[
            E::VK_EXT_extended_dynamic_state,
            E::VK_EXT_extended_dynamic_state2,
            E::VK_EXT_image_robustness,
            E::VK_EXT_inline_uniform_block,
            E::VK_EXT_pipeline_creation_cache_control,
            E::VK_EXT_pipeline_creation_feedback,
            E::VK_EXT_private_data,
            E::VK_EXT_shader_demote_to_helper_invocation,
            E::VK_EXT_subgroup_size_control,
            E::VK_EXT_texel_buffer_alignment,
            E::VK_KHR_copy_commands2,
            E::VK_KHR_dynamic_rendering,
            E::VK_KHR_format_feature_flags2,
            E::VK_KHR_maintenance4,
            E::VK_KHR_shader_integer_dot_product,
            E::VK_KHR_shader_non_semantic_info,
            E::VK_KHR_shader_terminate_invocation,
            E::VK_KHR_synchronization2,
            E::VK_KHR_zero_initialize_workgroup_memory,
        ],
        optional: &[
            E::VK_EXT_4444_formats,
            E::VK_EXT_texture_compression_astc_hdr,
            E::VK_EXT_ycbcr_2plane_444_formats,
        ],
        required_features: &[
            F::bufferDeviceAddress,
            F::computeFullSubgroups,
            F::dynamicRendering,
            F::extendedDynamicState,
            F::extendedDynamicState2,
            F::inlineUniformBlock,
            F::maintenance4,
            F::pipelineCreationCacheControl,
            F::privateData,
            F::robustImageAccess,
            F::shaderDemoteToHelperInvocation,
            F::shaderIntegerDotProduct,
            F::shaderTerminateInvocation,
            F::shaderZeroInitializeWorkgroupMemory,
            F::subgroupSizeControl,
            F::synchronization2,
            F::vulkanMemoryModel,
            F::vulkanMemoryModelDeviceScope,
        ],
        implied_features: &[
            F::extendedDynamicState,
            F::extendedDynamicState2,
            F::formatA4B4G4R4,
            F::formatA4R4G4B4,
            F::texelBufferAlignment,
            F::ycbcr2plane444Formats,
        ],
    },
];

/// The features of Vulkan 1.2 that stand for an extension with no feature of its own.
const FEATURES_OF_EXTENSIONS: [(F, E); 7] = [
    (F::descriptorIndexing, E::VK_EXT_descriptor_indexing),
    (F::drawIndirectCount, E::VK_KHR_draw_indirect_count),
    (F::samplerFilterMinmax, E::VK_EXT_sampler_filter_minmax),
    (F::samplerMirrorClampToEdge, E::VK_KHR_sampler_mirror_clamp_to_edge),
    (F::shaderOutputLayer, E::VK_EXT_shader_viewport_index_layer),
    (F::shaderOutputViewportIndex, E::VK_EXT_shader_viewport_index_layer),
    // The lowering of SPIR-V serves it.
    (F::subgroupBroadcastDynamicId, E::VK_KHR_spirv_1_4),
];

fn later_than(api_version: u32) -> impl Iterator<Item = &'static Version> {
    VERSIONS.iter().filter(move |it| it.api_version > api_version)
}

fn features_of(extension: E) -> impl Iterator<Item = &'static F> {
    let blocks = registry::FEATURES.iter().filter(move |it| it.extensions.contains(&extension));
    blocks.flat_map(|block| block.members)
}

/// The names of what Vulkan 1.3 requires and `shown` lacks.
pub fn missing(shown: &Driver) -> Vec<&'static str> {
    if !has_1_1(shown) {
        return vec!["VK_VERSION_1_1"];
    }
    let required = later_than(shown.api_version).flat_map(|it| it.required).copied();
    let extensions: Vec<_> = required.filter(|it| !shown.has(it)).collect();
    // An instance of Vulkan 1.0 may have no way to ask for features. It can use none of them, but its
    // application may choose a version by the answer, so there the extensions decide.
    let knows_features = shown.properties.contains_key(&Property::driverID);
    let with_indexing = shown.has_any("descriptorIndexing|VK_EXT_descriptor_indexing");
    let features = later_than(shown.api_version)
        .flat_map(|it| it.required_features)
        .chain(with_indexing.then_some(&F::descriptorBindingInlineUniformBlockUpdateAfterBind))
        .filter(|it| knows_features && !shown.has(it) && shown.api_version < vk::API_VERSION_1_3)
        .filter(|it| !extensions.iter().flat_map(|&it| features_of(it)).any(|other| other == *it));
    extensions.iter().map(|it| it.name()).chain(features.map(|it| it.name())).collect()
}

/// Shows Vulkan 1.3 on an older driver, if the settings allow it and nothing is [`missing`].
pub fn raise(settings: &Settings, shown: &mut Driver) {
    if shown.api_version >= vk::API_VERSION_1_3
        || !settings.is_on(&SETTING, true)
        || !missing(shown).is_empty()
    {
        return;
    }
    if shown.api_version < vk::API_VERSION_1_2 {
        describe_1_2(shown);
    }
    let blocks = shown.property(Property::maxDescriptorSetInlineUniformBlocks);
    let total = (blocks * shown.property(Property::maxInlineUniformBlockSize)).min(u32::MAX.into());
    shown.properties.insert(Property::maxInlineUniformTotalSize, total);
    let patch = vk::api_version_patch(shown.api_version).max(FIRST_PATCH);
    shown.api_version = vk::API_VERSION_1_3 | patch;
}

/// Adds the names that only the structures of Vulkan 1.2 have.
fn describe_1_2(shown: &mut Driver) {
    for (feature, extension) in FEATURES_OF_EXTENSIONS {
        if shown.has(extension) {
            shown.features.insert(feature);
        }
    }
    for (new, old) in [
        (Property::subgroupSupportedStages, Property::supportedStages),
        (Property::subgroupSupportedOperations, Property::supportedOperations),
        (Property::subgroupQuadOperationsInAllStages, Property::quadOperationsInAllStages),
    ] {
        shown.properties.insert(new, shown.property(old));
    }
    let limits = &shown.limits;
    let samples =
        limits.framebuffer_color_sample_counts & limits.sampled_image_integer_sample_counts;
    shown.properties.insert(Property::framebufferIntegerColorSampleCounts, samples.as_raw().into());
}

/// Adds to `request` the extensions and features that a device of `api_version` has without asking,
/// and that `driver`'s own version does not bring.
pub fn expand(driver: &Driver, shown: &Driver, api_version: u32, request: &mut Request) {
    for version in later_than(driver.api_version).filter(|it| it.api_version <= api_version) {
        request.features.extend(version.implied_features.iter().filter(|it| shown.has(it)));
        for &extension in version.required.iter().chain(version.optional).filter(|it| shown.has(it))
        {
            // The driver's own give the version its commands. The layer's cost nothing while unused.
            let is_used = features_of(extension).next().is_none()
                || features_of(extension).any(|it| request.features.contains(it));
            if is_used || driver.has(extension) {
                request.extensions.insert(extension);
            }
        }
        // VUID-VkDeviceCreateInfo-ppEnabledExtensionNames-03328
        if request.extensions.contains(&E::VK_EXT_buffer_device_address) {
            request.extensions.remove(&E::VK_KHR_buffer_device_address);
        }
    }
}
