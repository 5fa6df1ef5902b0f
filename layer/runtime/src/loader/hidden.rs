//! What the application is not shown, because it would bypass a service that a mend uses.

use vkmend_policy::{Driver, Extension, Feature, Property, registry};
use vkmend_vk::logged::{UNLOGGED_ANYWHERE, UNLOGGED_IN_PASSES};

use super::mend::Offer;
use crate::gpu::Services;
use crate::meta::private_layout::room;
use crate::vk;

const BYPASSES: [(Services, &[Extension]); 4] = [
    // A binary brings no code for a mend to see, and a shader object cannot be built again.
    (Services::PIPELINES, &[Extension::VK_KHR_pipeline_binary, Extension::VK_EXT_shader_object]),
    // Each binds or describes a pipeline in a way that the layer can neither follow nor keep.
    (Services::DRAWS, &[Extension::VK_ARM_tensors, Extension::VK_NV_ray_tracing]),
    // Their layouts may have no place for a set of the layer's, and no set that it could copy.
    (
        Services::DESCRIPTORS,
        &[Extension::VK_EXT_descriptor_buffer, Extension::VK_NV_per_stage_descriptor_set],
    ),
    // Each has descriptors that no size table describes, or shaders that no mend sees with a layout.
    (
        Services::SIZE_TABLES,
        &[
            Extension::VK_EXT_mutable_descriptor_type,
            Extension::VK_KHR_ray_tracing_pipeline,
            Extension::VK_QCOM_image_processing,
            Extension::VK_VALVE_mutable_descriptor_type,
        ],
    ),
];

/// Applies the offers to `shown`, less what their services cannot follow and the room that those take.
pub fn show(offers: &[&dyn Offer], shown: &mut Driver) {
    for offer in offers {
        let used = BYPASSES.iter().filter(|it| offer.services().contains(it.0));
        let hidden = used.flat_map(|it| it.1).filter(|&&it| !offer.can_show(it));
        hidden.for_each(|&it| shown.hide_extension(it));
    }
    let uses = |service| offers.iter().any(|it| it.services().contains(service));
    if uses(Services::DRAWS) {
        UNLOGGED_IN_PASSES.iter().for_each(|name| shown.hide_extension_named(name));
    }
    if uses(Services::RENDERING) {
        UNLOGGED_ANYWHERE.iter().for_each(|name| shown.hide_extension_named(name));
    }
    if uses(Services::PASSES) {
        hide_what_cannot_be_captured(shown);
    }
    if uses(Services::SUBSTITUTES) {
        super::substitutes::hide_what_bypasses_substitutes(shown);
    }
    if uses(Services::SUBSTITUTES) || uses(Services::FEEDBACK) {
        // A secondary could neither lift its primary's condition around the layer's dispatches, nor
        // know which of its draws that discards.
        shown.features.remove(&Feature::inheritedConditionalRendering);
    }
    offers.iter().for_each(|offer| offer.show(shown));
    if uses(Services::SIZE_TABLES) {
        reserve_tables(shown);
    }
    if uses(Services::DESCRIPTORS) {
        room::reserve(shown);
    }
    if uses(Services::FEEDBACK) {
        room::reserve_for_feedback(shown);
    }
}

/// Takes a storage buffer for each set out of the limits.
fn reserve_tables(shown: &mut Driver) {
    room::reserve_storage(shown, shown.limits.max_bound_descriptor_sets);
    // Each with the least that Vulkan allows.
    for (name, least) in
        [(Property::maxPerSetDescriptors, 1024), (Property::maxPushDescriptors, 32)]
    {
        shown.properties.entry(name).and_modify(|it| *it -= u64::from(*it > least));
    }
}

/// A command that the layer does not hook would reach the driver before the pass that it is in.
fn hide_what_cannot_be_captured(shown: &mut Driver) {
    let is_newer = |name: &&String| Extension::named(name).is_none();
    let others: Vec<_> = shown.extensions.keys().filter(is_newer).cloned().collect();
    others.iter().for_each(|name| shown.hide_extension_named(name));
    // It lets a command describe its pipeline layout, where the layer holds one by its handle.
    shown.features.remove(&Feature::dynamicPipelineLayout);
    if vk::api_version_minor(shown.api_version) > vk::api_version_minor(registry::VERSION) {
        shown.api_version = registry::VERSION;
    }
}
