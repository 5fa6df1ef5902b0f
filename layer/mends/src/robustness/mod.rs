//! `nullDescriptor` and `robustBufferAccess2`.
//!
//! Shaders check each access through a descriptor against its set's size table, which the runtime
//! keeps. [`vertices`] and [`indices`] do as much for vertex and index buffers.

mod dynamic_bounds;
mod indices;
mod vertices;

use std::sync::Arc;

use vkmend::robustness::{self as pass, Binding};
use vkmend::{Entry, Options, Stage};
use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Extension, Feature, Property, Settings};
use vkmend_runtime::{
    DrawRules, Editor, Failure, Mend, Offer, PipelineRules, Plan, Request, Rules, Services,
    Verdict, vk,
};

use self::dynamic_bounds::DynamicBounds;
use self::vertices::{AtRisk, Bounds};
use crate::attributes::{ShaderFeatures, dynamic_input, pulling};
use crate::raster;

const ROBUSTNESS: Setting = Setting::switch("robustness");
const EXTENSION: Extension = Extension::VK_EXT_robustness2;
const FEATURES: [Feature; 2] = [Feature::nullDescriptor, Feature::robustBufferAccess2];
const PARTIALLY_BOUND: Feature = Feature::descriptorBindingPartiallyBound;
const STORAGE_16: &[Feature] = &[
    Feature::storageBuffer16BitAccess,
    Feature::storageInputOutput16,
    Feature::uniformAndStorageBuffer16BitAccess,
];
const DIVISORS: [Feature; 2] =
    [Feature::vertexAttributeInstanceRateDivisor, Feature::vertexAttributeInstanceRateZeroDivisor];

/// Each has accesses that the pass does not check, code that no pipeline shows, or a way to ask for
/// robustness without its features.
const HIDDEN: [Extension; 6] = [
    Extension::VK_EXT_pipeline_robustness,
    Extension::VK_EXT_shader_module_identifier,
    Extension::VK_KHR_cooperative_matrix,
    Extension::VK_KHR_shader_untyped_pointers,
    Extension::VK_NV_cooperative_matrix,
    Extension::VK_NV_cooperative_vector,
];
/// A driver may not allow these beside `robustBufferAccess`.
const BUFFERS_AFTER_BIND: [Feature; 4] = [
    Feature::descriptorBindingStorageBufferUpdateAfterBind,
    Feature::descriptorBindingStorageTexelBufferUpdateAfterBind,
    Feature::descriptorBindingUniformBufferUpdateAfterBind,
    Feature::descriptorBindingUniformTexelBufferUpdateAfterBind,
];

pub const MEND: Mend = Mend {
    name: "robustness",
    settings: &[ROBUSTNESS],
    totals: &[indices::DRAWS_PADDED, vertices::DRAWS_PULLED],
    plan,
};

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let lacking: Vec<_> =
        FEATURES.into_iter().filter(|it| !driver.has(it)).map(Feature::name).collect();
    // DXVK 1.x would enable it and gain nothing, and DXVK 2 needs Vulkan 1.3.
    let is_wanted = !lacking.is_empty() && driver.api_version >= vk::API_VERSION_1_3;
    let offer = Robustness {
        partially_bound: driver.has(PARTIALLY_BOUND),
        indexing_extension: driver.has(Extension::VK_EXT_descriptor_indexing),
        shaders: ShaderFeatures::new(driver),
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
    shaders: ShaderFeatures,
}

/// The mend on one device.
struct Checks {
    /// `robustBufferAccess2` is enabled, and not only `nullDescriptor`.
    checks_ranges: bool,
    keeps_last_vertex: Verdict,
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
        shown.properties.insert(Property::robustStorageBufferAccessSizeAlignment, 1);
        shown.properties.insert(Property::robustUniformBufferAccessSizeAlignment, 1);
        raster::hide_other_stages(shown);
        HIDDEN.into_iter().for_each(|name| shown.hide_extension(name));
        shown.features.remove(&Feature::pipelineRobustness);
        shown.features.retain(|it| self.shaders.base_instance || !DIVISORS.contains(it));
        self.shaders.show_16_bit(shown, STORAGE_16);
        if shown.property(Property::robustBufferAccessUpdateAfterBind) == 0 {
            shown.features.retain(|it| !BUFFERS_AFTER_BIND.contains(it));
        }
        // A null descriptor that only some of a quad choose is behind a branch.
        shown.properties.entry(Property::quadDivergentImplicitLod).and_modify(|value| *value = 0);
    }

    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool {
        let [has_null, checks_ranges] = FEATURES.map(|feature| request.features.remove(&feature));
        if !has_null && !checks_ranges {
            return false;
        }
        self.shaders.enable_base_instance(request);
        self.shaders.enable_16_bit(request, STORAGE_16);
        let Request { extensions, features } = request;
        features.insert(Feature::robustBufferAccess);
        if self.partially_bound && features.insert(PARTIALLY_BOUND) && self.indexing_extension {
            // The instance may be older than Vulkan 1.2 (VUID-VkDeviceCreateInfo-ppEnabledExtensionNames-02833).
            extensions
                .extend([Extension::VK_EXT_descriptor_indexing, Extension::VK_KHR_maintenance3]);
            features.insert(Feature::descriptorIndexing);
        }
        rules.job_inputs |=
            vk::BufferUsageFlags::INDEX_BUFFER | vk::BufferUsageFlags::INDIRECT_BUFFER;
        rules.storage_inputs |= vk::BufferUsageFlags::INDEX_BUFFER;
        pulling::enable(rules);
        let keeps_last_vertex = Verdict::default();
        rules.draw_trials.push((&vertices::LAST_VERTEX, keeps_last_vertex.clone()));
        let verdict = keeps_last_vertex.clone();
        dynamic_input::enable(request, rules, move |state| {
            !verdict.has_passed() || !DynamicBounds::can_check(state)
        });
        rules.pipelines.push(Arc::new(Checks { checks_ranges, keeps_last_vertex }));
        true
    }
}

fn passes(stage: &vkmend_runtime::Stage, kind: Stage, sized: &[Binding]) -> Option<pass::Options> {
    let (entry, constant) = (Entry::new(kind, &stage.entry_point), stage.constants());
    (!sized.is_empty()).then(|| pass::Options {
        entry,
        binding: sized.to_vec(),
        assumed: Vec::new(),
        constant,
    })
}

impl PipelineRules for Checks {
    fn edit(
        &self,
        pipeline: &mut Editor,
        key: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let sized = pipeline.sized_bindings();
        for (kind, stage) in raster::STAGES {
            let robustness = pipeline.stage(kind).and_then(|it| passes(it, stage, &sized));
            pipeline.rewrite(kind, &Options { robustness, ..Options::default() })?;
        }
        if pipeline.state().is_dynamic(vk::DynamicState::VERTEX_INPUT_EXT) {
            return Ok(Some(Box::new(DynamicBounds::new(pipeline)?)));
        }
        let at_risk = match (self.keeps_last_vertex.has_passed(), self.checks_ranges) {
            (true, _) => AtRisk::None,
            (false, false) => AtRisk::Whole,
            (false, true) => AtRisk::PartlyBound,
        };
        Ok(Some(Box::new(Bounds::new(pipeline, key, at_risk)?)))
    }

    fn compute(&self, stage: &vkmend_runtime::Stage, sized: &[Binding], options: &mut Options) {
        options.robustness = passes(stage, Stage::Compute, sized);
    }
}
