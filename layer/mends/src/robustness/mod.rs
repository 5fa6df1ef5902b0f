//! `nullDescriptor` and `robustBufferAccess2`.
//!
//! Shaders check accesses through descriptors against their set's size table, which the runtime keeps.
//! The first variant of a graphics pipeline checks only those whose place is unknown until it runs. The
//! host checks the rest at each [draw](draws), and takes a variant that checks everything where a
//! descriptor is null or too short. [`vertices`] and [`indices`] serve vertex and index buffers.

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
use vkmend_runtime::draw::DescriptorNeeds;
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
        shown.properties.insert(Property::robustUniformBufferAccessSizeAlignment, 1);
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

fn passes(stage: &vkmend_runtime::Stage, kind: Stage, sized: &[Binding]) -> Option<pass::Options> {
    let (entry, constant) = (Entry::new(kind, &stage.entry_point), stage.constants());
    let (binding, assumed) = (sized.to_vec(), Vec::new());
    (!sized.is_empty()).then_some(pass::Options { entry, binding, assumed, constant })
}

/// Has each stage check its accesses, or only those that the host cannot. Returns what the rest need.
fn check_descriptors(pipeline: &mut Editor, checks_all: bool) -> Result<DescriptorNeeds, Failure> {
    let (sized, mut needs) = (pipeline.sized_bindings(), Vec::new());
    let assumed = sized.iter().filter(|it| !checks_all && pipeline.is_set_fixed(it.set));
    let assumed: Vec<_> = assumed.map(|it| [it.set, it.binding]).collect();
    for (kind, stage) in raster::STAGES {
        let Some(given) = pipeline.stage(kind) else { continue };
        let robustness =
            passes(given, stage, &sized).map(|it| pass::Options { assumed: assumed.clone(), ..it });
        // A shader that cannot be read fails in the rewrite, which also dumps it.
        let own = robustness
            .as_ref()
            .filter(|_| !assumed.is_empty())
            .map(|it| pass::needs(given.words(), it));
        pipeline.rewrite(kind, &Options { robustness, ..Options::default() })?;
        needs.extend(
            own.transpose().map_err(|it| Failure::in_stage(stage, it))?.unwrap_or_default(),
        );
    }
    Ok(pipeline.descriptor_needs(needs))
}

impl PipelineRules for Checks {
    fn edit(
        &self,
        pipeline: &mut Editor,
        key: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let (key, driver) = (Key::read(key), self.verdicts.exactness());
        let needs =
            check_descriptors(pipeline, key.descriptors || pulling::is_decided_now(pipeline))?;
        let vertices = match pipeline.state().is_dynamic(vk::DynamicState::VERTEX_INPUT_EXT) {
            true if driver == Exactness::Exact => Vertices::Unchecked,
            true => Vertices::Dynamic(DynamicBounds::new(pipeline)?),
            false => Bounds::new(pipeline, &key, driver, self.checks_ranges)?
                .map_or(Vertices::Unchecked, Vertices::Fixed),
        };
        Ok(Some(Box::new(CheckedDraws { needs, vertices })))
    }

    fn compute(&self, stage: &vkmend_runtime::Stage, sized: &[Binding], options: &mut Options) {
        options.robustness = passes(stage, Stage::Compute, sized);
    }
}
