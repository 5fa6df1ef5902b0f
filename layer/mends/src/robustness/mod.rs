//! `nullDescriptor` and `robustBufferAccess2`.
//!
//! Shaders check accesses through descriptors against their set's size table, which the runtime keeps.
//! The first variant of a graphics pipeline checks only those whose place is unknown until it runs. The
//! host checks the rest at each [draw](draws), and takes another variant where a descriptor is null
//! or too short. [`vertices`] and [`indices`] serve vertex and index buffers.

pub mod bound_sizes;
mod draws;
mod dynamic_bounds;
pub mod images;
mod indices;
mod trials;
mod vertices;

use std::sync::Arc;

use vkmend::robustness::{self as pass, Binding};
use vkmend::{Entry, Options, Stage};
use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Extension, Feature, Property, Settings};
use vkmend_runtime::draw::{DescriptorNeeds, Shortfall};
use vkmend_runtime::{
    DrawRules, Editor, Failure, Mend, Offer, PipelineRules, Plan, Request, Rules, Services, vk,
};

use self::draws::{CheckedDraws, Key, Vertices};
use self::dynamic_bounds::DynamicBounds;
use self::trials::{Exactness, Verdicts};
use self::vertices::Bounds;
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

/// Each has accesses that the pass does not check, or code that no pipeline shows.
const HIDDEN: [Extension; 5] = [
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
    totals: &[draws::DRAWS_CHECKED, indices::DRAWS_PADDED, vertices::DRAWS_PULLED],
    plan,
};

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let lacking: Vec<_> =
        FEATURES.into_iter().filter(|it| !driver.has(it)).map(Feature::name).collect();
    let offer = Robustness {
        partially_bound: driver.has(PARTIALLY_BOUND),
        indexing_extension: driver.has(Extension::VK_EXT_descriptor_indexing),
        takes_sizes: driver.api_version >= vk::API_VERSION_1_3
            || driver.has(Extension::VK_EXT_extended_dynamic_state),
        shaders: ShaderFeatures::new(driver),
    };
    Plan {
        lack: (!lacking.is_empty()).then(|| lacking.join(" and ")),
        offer: settings.is_on(&ROBUSTNESS, !lacking.is_empty()).then(|| Box::new(offer) as _),
        ..Plan::default()
    }
}

/// What the driver has.
#[derive(Clone, Copy)]
struct Robustness {
    partially_bound: bool,
    indexing_extension: bool,
    /// It has `vkCmdBindVertexBuffers2`.
    takes_sizes: bool,
    shaders: ShaderFeatures,
}

/// The mend on one device.
struct Checks {
    /// `robustBufferAccess2` is enabled, and not only `nullDescriptor`.
    checks_ranges: bool,
    verdicts: Verdicts,
}

impl Offer for Robustness {
    fn how(&self) -> String {
        "each access is checked against a table of sizes".into()
    }

    fn services(&self) -> Services {
        Services::SIZE_TABLES | Services::JOBS
    }

    fn show(&self, shown: &mut Driver) {
        shown.offer_extension(EXTENSION, vk::EXT_ROBUSTNESS2_SPEC_VERSION);
        shown.features.extend(FEATURES);
        shown.properties.insert(Property::robustStorageBufferAccessSizeAlignment, 1);
        // A driver that checks uniform buffers itself may do so in whole vectors.
        shown.properties.insert(Property::robustUniformBufferAccessSizeAlignment, 16);
        raster::hide_other_stages(shown);
        HIDDEN.into_iter().for_each(|name| shown.hide_extension(name));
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
        // Any pipeline may then ask for `robustBufferAccess2`.
        let checks_ranges =
            checks_ranges || request.features.contains(&Feature::pipelineRobustness);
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
        if features.contains(&Feature::accelerationStructure) {
            // The dummy for a null one is built from addresses.
            features.insert(Feature::bufferDeviceAddress);
        }
        rules.job_inputs |=
            vk::BufferUsageFlags::INDEX_BUFFER | vk::BufferUsageFlags::INDIRECT_BUFFER;
        rules.storage_inputs |= vk::BufferUsageFlags::INDEX_BUFFER;
        pulling::enable(rules);
        if self.takes_sizes
            && request.extensions.contains(&Extension::VK_EXT_extended_dynamic_state)
        {
            // A trial uses that extension's command.
            request.features.insert(Feature::extendedDynamicState);
        }
        let verdicts = Verdicts::ask(rules, self.takes_sizes);
        rules_for_dynamic_input(request, rules, verdicts.clone());
        rules.pipelines.push(Arc::new(Checks { checks_ranges, verdicts }));
        true
    }
}

fn rules_for_dynamic_input(request: &Request, rules: &mut Rules, verdicts: Verdicts) {
    dynamic_input::enable(request, rules, move |state| {
        verdicts.exactness() == Exactness::LosesLast || !DynamicBounds::can_check(state)
    });
}

/// The options with which a stage checks every access.
fn checking_all(
    stage: &vkmend_runtime::Stage,
    kind: Stage,
    sized: &[Binding],
) -> Option<pass::Options> {
    (!sized.is_empty()).then(|| pass::Options {
        entry: Entry::new(kind, &stage.entry_point),
        binding: sized.to_vec(),
        assumed: Vec::new(),
        robust_uniforms: false,
        null: Vec::new(),
        constant: stage.constants(),
    })
}

impl Checks {
    /// Has each stage check what the host cannot, and what it has found to fall short. Returns the
    /// needs of the first variant.
    fn check_descriptors(
        &self,
        pipeline: &mut Editor,
        shortfall: Shortfall,
    ) -> Result<DescriptorNeeds, Failure> {
        let (sized, has_variants) = (pipeline.sized_bindings(), !pulling::is_decided_now(pipeline));
        let assumed = sized.iter().filter(|it| has_variants && pipeline.is_set_fixed(it.set));
        let assumed: Vec<_> = assumed.map(|it| [it.set, it.binding]).collect();
        let (mut stages, mut needs) = (Vec::new(), Vec::new());
        for (kind, stage) in raster::STAGES {
            let Some(given) = pipeline.stage(kind) else { continue };
            let Some(mut options) = checking_all(given, stage, &sized) else { continue };
            options.robust_uniforms = self.verdicts.has_robust_uniforms();
            options.assumed.clone_from(&assumed);
            if !assumed.is_empty() {
                // What fails here fails in the rewrite too, which also dumps the shader.
                needs.extend(pass::needs(given.words(), &options).unwrap_or_default());
            }
            stages.push((kind, options));
        }
        let needs = pipeline.descriptor_needs(needs);
        for (kind, mut options) in stages {
            options.null = needs.nulls(shortfall.nulls);
            if shortfall.others {
                options.assumed.clear();
            }
            pipeline.rewrite(kind, &Options { robustness: Some(options), ..Options::default() })?;
        }
        Ok(needs)
    }
}

impl PipelineRules for Checks {
    fn edit(
        &self,
        pipeline: &mut Editor,
        key: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let (key, driver) = (Key::read(key), self.verdicts.exactness());
        let needs = self.check_descriptors(pipeline, key.descriptors)?;
        let vertices = match pipeline.state().is_dynamic(vk::DynamicState::VERTEX_INPUT_EXT) {
            true if driver == Exactness::Exact => Vertices::Unchecked,
            true => Vertices::Dynamic(DynamicBounds::new(pipeline)?),
            false => Bounds::new(pipeline, &key, driver, self.checks_ranges)?
                .map_or(Vertices::Unchecked, Vertices::Fixed),
        };
        Ok(Some(Box::new(CheckedDraws { needs, vertices, patterns: Default::default() })))
    }

    fn compute(&self, stage: &vkmend_runtime::Stage, sized: &[Binding], options: &mut Options) {
        options.robustness = checking_all(stage, Stage::Compute, sized);
    }
}
