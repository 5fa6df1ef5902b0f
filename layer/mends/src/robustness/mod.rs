//! `nullDescriptor` and `robustBufferAccess2`.
//!
//! Shaders check each access through a descriptor against its set's size table, which the runtime
//! keeps. [`draws`] does as much for vertex and index buffers.

mod draws;

use std::sync::Arc;

use vkmend::robustness::{self as pass, Binding};
use vkmend::{Entry, Options, Stage};
use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Settings};
use vkmend_runtime::{
    DrawRules, Editor, Failure, Mend, Offer, PipelineRules, Plan, Request, Rules, Services, vk,
};

use crate::raster;

const ROBUSTNESS: Setting = Setting::switch("robustness");
const EXTENSION: &str = "VK_EXT_robustness2";
const FEATURES: [&str; 2] = ["nullDescriptor", "robustBufferAccess2"];
const PARTIALLY_BOUND: &str = "descriptorBindingPartiallyBound";
const DRAW_PARAMETERS: &str = "shaderDrawParameters";

/// Each has descriptors that no size table describes, code or vertex input that no pipeline shows,
/// or a way to ask for robustness without its features.
const HIDDEN: [&str; 15] = [
    "VK_ARM_tensors",
    "VK_EXT_descriptor_buffer",
    "VK_EXT_descriptor_heap",
    "VK_EXT_device_generated_commands",
    "VK_EXT_mutable_descriptor_type",
    "VK_EXT_pipeline_robustness",
    "VK_EXT_shader_module_identifier",
    "VK_EXT_vertex_input_dynamic_state",
    "VK_KHR_acceleration_structure",
    "VK_KHR_cooperative_matrix",
    "VK_KHR_shader_untyped_pointers",
    "VK_NV_device_generated_commands",
    "VK_NV_ray_tracing",
    "VK_QCOM_image_processing",
    "VK_VALVE_mutable_descriptor_type",
];
/// A size table is the last binding of its set, and only the last may vary in length.
const HIDDEN_FEATURES: [&str; 2] =
    ["descriptorBindingVariableDescriptorCount", "pipelineRobustness"];
/// A driver may not allow these beside `robustBufferAccess`.
const BUFFERS_AFTER_BIND: [&str; 4] = [
    "descriptorBindingStorageBufferUpdateAfterBind",
    "descriptorBindingStorageTexelBufferUpdateAfterBind",
    "descriptorBindingUniformBufferUpdateAfterBind",
    "descriptorBindingUniformTexelBufferUpdateAfterBind",
];

pub const MEND: Mend =
    Mend { name: "robustness", settings: &[ROBUSTNESS], totals: &[draws::DRAWS_PADDED], plan };

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let lacking: Vec<_> = FEATURES.into_iter().filter(|it| !driver.has_feature(it)).collect();
    // DXVK 1.x would enable it and gain nothing, and DXVK 2 needs Vulkan 1.3.
    let is_wanted = !lacking.is_empty() && driver.api_version >= vk::API_VERSION_1_3;
    let offer = Robustness {
        partially_bound: driver.has_feature(PARTIALLY_BOUND),
        indexing_extension: driver.has_extension("VK_EXT_descriptor_indexing"),
        draw_parameters: driver.has_feature(DRAW_PARAMETERS),
    };
    Plan {
        lack: (!lacking.is_empty()).then(|| lacking.join(" and ")),
        offer: settings.is_on(&ROBUSTNESS, is_wanted).then(|| Box::new(offer) as _),
        ..Plan::default()
    }
}

/// What the driver has.
#[derive(Clone, Copy)]
struct Robustness {
    partially_bound: bool,
    indexing_extension: bool,
    draw_parameters: bool,
}

impl Offer for Robustness {
    fn how(&self) -> String {
        "shaders check each access against a table of sizes".into()
    }

    fn services(&self) -> Services {
        Services::SIZE_TABLES | Services::JOBS
    }

    fn show(&self, shown: &mut Driver) {
        shown.offer_extension(EXTENSION, vk::EXT_ROBUSTNESS2_SPEC_VERSION);
        shown.features.extend(FEATURES);
        shown.properties.insert("robustStorageBufferAccessSizeAlignment", 1);
        shown.properties.insert("robustUniformBufferAccessSizeAlignment", 1);
        raster::hide_other_stages(shown);
        HIDDEN.into_iter().for_each(|name| shown.hide_extension(name));
        shown.features.retain(|it| !HIDDEN_FEATURES.contains(it));
        if shown.property("robustBufferAccessUpdateAfterBind") == 0 {
            shown.features.retain(|it| !BUFFERS_AFTER_BIND.contains(it));
        }
        // A null descriptor that only some of a quad choose is behind a branch.
        shown.properties.entry("quadDivergentImplicitLod").and_modify(|value| *value = 0);
        reserve_tables(shown);
    }

    fn enable(&self, Request { extensions, features }: &mut Request, rules: &mut Rules) -> bool {
        if FEATURES.map(|feature| features.remove(feature)) == [false; 2] {
            return false;
        }
        features.insert("robustBufferAccess");
        features.extend(self.draw_parameters.then_some(DRAW_PARAMETERS));
        if self.partially_bound && features.insert(PARTIALLY_BOUND) && self.indexing_extension {
            // The instance may be older than Vulkan 1.2 (VUID-VkDeviceCreateInfo-ppEnabledExtensionNames-02833).
            extensions
                .extend(["VK_EXT_descriptor_indexing", "VK_KHR_maintenance3"].map(String::from));
            features.insert("descriptorIndexing");
        }
        rules.job_inputs |=
            vk::BufferUsageFlags::INDEX_BUFFER | vk::BufferUsageFlags::INDIRECT_BUFFER;
        rules.jobs_in_any_pass = true;
        rules.pipelines.push(Arc::new(*self));
        true
    }
}

/// Takes a storage buffer for each set out of the limits.
fn reserve_tables(Driver { limits, properties, .. }: &mut Driver) {
    let sets = limits.max_bound_descriptor_sets;
    for limit in [
        &mut limits.max_descriptor_set_storage_buffers,
        &mut limits.max_per_stage_descriptor_storage_buffers,
        &mut limits.max_per_stage_resources,
    ] {
        *limit = limit.saturating_sub(sets);
    }
    // With the least that Vulkan allows.
    for (name, taken, least) in [
        ("maxDescriptorSetUpdateAfterBindStorageBuffers", sets, 0),
        ("maxPerStageDescriptorUpdateAfterBindStorageBuffers", sets, 0),
        ("maxPerStageUpdateAfterBindResources", sets, 0),
        ("maxPerSetDescriptors", 1, 1024),
        ("maxPushDescriptors", 1, 32),
    ] {
        properties.entry(name).and_modify(|it| *it = it.saturating_sub(taken.into()).max(least));
    }
}

fn passes(entry: Entry, sized: &[Binding]) -> Option<pass::Options> {
    (!sized.is_empty()).then(|| pass::Options { entry, binding: sized.to_vec() })
}

impl PipelineRules for Robustness {
    fn edit(
        &self,
        pipeline: &mut Editor,
        _key: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let sized = pipeline.sized_bindings();
        for (kind, _) in raster::STAGES {
            let robustness = raster::entry(pipeline, kind).and_then(|entry| passes(entry, &sized));
            pipeline.rewrite(kind, &Options { robustness, ..Options::default() })?;
        }
        Ok(Some(Box::new(draws::Bounds::new(pipeline, self.draw_parameters)?)))
    }

    fn compute(&self, stage: &vkmend_runtime::Stage, sized: &[Binding], options: &mut Options) {
        options.robustness = passes(Entry::new(Stage::Compute, &stage.entry_point), sized);
    }
}
