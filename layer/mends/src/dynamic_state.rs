//! `VK_EXT_extended_dynamic_state`, and the part of `VK_EXT_extended_dynamic_state2` that is in
//! Vulkan 1.3. The runtime bakes those states into a pipeline for each value that a draw meets.

use std::sync::Arc;

use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Extension, Feature, Property, Settings};
use vkmend_runtime::{
    DynamicStates as States, Mend, Offer, PipelineRules, Plan, Request, Rules, Services, vk,
};

use crate::attributes::ShaderFeatures;
use crate::robustness::bound_sizes::BoundSizes;

const DYNAMIC_STATE: Setting = Setting::switch("dynamic_state");

const FEATURES: [Feature; 2] = [Feature::extendedDynamicState, Feature::extendedDynamicState2];

const OF_THE_FIRST: States = States::CULL_MODE
    .union(States::DEPTH_BOUNDS_TEST_ENABLE)
    .union(States::DEPTH_COMPARE_OP)
    .union(States::DEPTH_TEST_ENABLE)
    .union(States::DEPTH_WRITE_ENABLE)
    .union(States::FRONT_FACE)
    .union(States::PRIMITIVE_TOPOLOGY)
    .union(States::SCISSOR_WITH_COUNT)
    .union(States::STENCIL_OP)
    .union(States::STENCIL_TEST_ENABLE)
    .union(States::VERTEX_INPUT_BINDING_STRIDE)
    .union(States::VIEWPORT_WITH_COUNT);
const OF_THE_SECOND: States = States::DEPTH_BIAS_ENABLE
    .union(States::PRIMITIVE_RESTART_ENABLE)
    .union(States::RASTERIZER_DISCARD_ENABLE);

pub const MEND: Mend =
    Mend { name: "dynamic-state", settings: &[DYNAMIC_STATE], totals: &[], plan };

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let is_core = driver.api_version >= vk::API_VERSION_1_3;
    let lacking: Vec<_> = FEATURES.into_iter().filter(|it| !is_core && !driver.has(it)).collect();
    let bakes_first = settings.is(&DYNAMIC_STATE, "true") || lacking.contains(&FEATURES[0]);
    let loses_sizes = lacking.contains(&FEATURES[0]) && driver.has(Feature::robustBufferAccess2);
    let sizes = loses_sizes.then(|| BoundSizes(ShaderFeatures::new(driver)));
    let offer = Baking { bakes_first, is_core, sizes };
    let names: Vec<_> = lacking.iter().map(|it| it.name()).collect();
    Plan {
        lack: (!names.is_empty()).then(|| names.join(" and ")),
        offer: settings.is_on(&DYNAMIC_STATE, !names.is_empty()).then(|| Box::new(offer) as _),
        ..Plan::default()
    }
}

#[derive(Clone, Copy)]
struct Baking {
    /// Otherwise the driver keeps the states of the first extension.
    bakes_first: bool,
    /// The driver has Vulkan 1.3, in which these states need no feature.
    is_core: bool,
    /// Present if the driver promises zeros past a vertex buffer's size, and has no command to set that.
    sizes: Option<BoundSizes>,
}

impl Baking {
    /// The robustness mend has taken its feature out of `request`, if it checks the vertices itself.
    fn sizes_for(&self, request: &Request) -> Option<BoundSizes> {
        let both = [FEATURES[0], Feature::robustBufferAccess2];
        self.sizes.filter(|_| both.iter().all(|it| request.features.contains(it)))
    }
}

impl Offer for Baking {
    fn how(&self) -> String {
        "a pipeline is compiled for each value that a draw meets".into()
    }

    fn services(&self) -> Services {
        Services::BAKED_STATE | self.sizes.map_or(Services::empty(), |_| BoundSizes::SERVICES)
    }

    fn services_for(&self, request: &Request) -> Services {
        Self { sizes: self.sizes_for(request), ..*self }.services()
    }

    fn show(&self, shown: &mut Driver) {
        shown.offer_extension(Extension::VK_EXT_extended_dynamic_state, 1);
        shown.offer_extension(Extension::VK_EXT_extended_dynamic_state2, 1);
        shown.features.extend(FEATURES);
        self.sizes.inspect(|it| it.show(shown));
        // A pipeline is compiled whole at its first draw, for a topology of the class that it names.
        for name in [
            Property::graphicsPipelineLibraryFastLinking,
            Property::dynamicPrimitiveTopologyUnrestricted,
        ] {
            shown.properties.entry(name).and_modify(|value| *value = 0);
        }
        // A secondary would not know how many viewports it inherits.
        shown.hide_extension(Extension::VK_NV_inherited_viewport_scissor);
    }

    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool {
        let [first, second] = FEATURES.map(|it| request.features.contains(&it));
        let is_used = self.is_core || second || first && self.bakes_first;
        rules.pipelines.extend(is_used.then(|| Arc::new(*self) as _));
        self.sizes_for(request).inspect(|it| it.enable(request, rules));
        is_used
    }
}

impl PipelineRules for Baking {
    fn baked_states(&self) -> States {
        if self.bakes_first { OF_THE_FIRST | OF_THE_SECOND } else { OF_THE_SECOND }
    }
}
