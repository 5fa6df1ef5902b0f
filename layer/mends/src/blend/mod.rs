//! `dualSrcBlend` and `logicOp`, computed by the fragment shader.
//!
//! [`pipelines`] has the shader do as little as it can, and [`fixed_function`] finds how much of a
//! blend the driver can keep. What needs the attachment's colour is left as a tile image read, so
//! fetch gives it its input attachments, its passes and its order. Where that order would
//! take a barrier for each primitive, [`draws`] rather repeats the draw.

mod draws;
mod fixed_function;
mod formats;
mod pipelines;

use std::collections::BTreeSet;
use std::sync::Arc;

use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Extension, Feature, Settings};
use vkmend_runtime::{Mend, Offer, Plan, Request, Rules, Services, vk};

use crate::fetch;

const BLEND: Setting = Setting::switch("blend");

const DUAL_SOURCE: Feature = Feature::dualSrcBlend;
const LOGIC_OP: Feature = Feature::logicOp;
const INDEPENDENT: Feature = Feature::independentBlend;
const SAMPLE_SHADING: Feature = Feature::sampleRateShading;
/// A 16-bit output that becomes a private variable takes the two arithmetic features.
const NARROW_OUTPUTS: Feature = Feature::storageInputOutput16;
const NARROW_ARITHMETIC: [Feature; 2] = [Feature::shaderFloat16, Feature::shaderInt16];
const FLOAT16_EXTENSION: Extension = Extension::VK_KHR_shader_float16_int8;

/// State that is compiled into the shader. Without these, a client makes a pipeline for each state,
/// and nothing is compiled in the middle of a pass.
const DYNAMIC_STATE: [Feature; 6] = [
    Feature::extendedDynamicState2LogicOp,
    Feature::extendedDynamicState3AlphaToCoverageEnable,
    Feature::extendedDynamicState3AlphaToOneEnable,
    Feature::extendedDynamicState3ColorBlendEnable,
    Feature::extendedDynamicState3LogicOpEnable,
    Feature::extendedDynamicState3RasterizationSamples,
];
/// The same, for a second source only: a logic op can do without the blender.
const DYNAMIC_EQUATIONS: [Feature; 2] = [
    Feature::extendedDynamicState3ColorBlendAdvanced,
    Feature::extendedDynamicState3ColorBlendEquation,
];

pub const MEND: Mend = Mend { name: "blend", settings: &[BLEND], totals: &[], plan };

/// What is served on one driver, and once it is enabled, on one device.
#[derive(Clone)]
struct Blend {
    dual_source: bool,
    logic_op: bool,
    /// The setting `inout`.
    inout: bool,
    /// Draws that fetch colours are cut.
    is_unordered: bool,
    /// What the driver has.
    independent: bool,
    float16_extension: bool,
    blendable: BTreeSet<vk::Format>,
}

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let lacks: Vec<_> = [DUAL_SOURCE, LOGIC_OP]
        .into_iter()
        .filter(|it| !driver.has(it))
        .map(Feature::name)
        .collect();
    // With several samples, a shader that fetches runs for each.
    let is_possible = fetch::is_on(settings) && driver.has(SAMPLE_SHADING);
    let serves = |it: Feature| settings.is_on(&BLEND, !driver.has(it)) && is_possible;
    let blending = vk::FormatFeatureFlags2::COLOR_ATTACHMENT_BLEND;
    let blendable = driver.formats.iter().filter(|it| it.1.optimal.contains(blending));
    let blend = Blend {
        dual_source: serves(DUAL_SOURCE),
        logic_op: serves(LOGIC_OP),
        independent: driver.has(INDEPENDENT),
        inout: fetch::is_inout(settings),
        is_unordered: fetch::cuts_for_colors(settings, driver),
        float16_extension: driver.has(FLOAT16_EXTENSION),
        blendable: blendable.map(|it| *it.0).collect(),
    };
    Plan {
        lack: (!lacks.is_empty()).then(|| lacks.join(", ")),
        offer: (blend.dual_source || blend.logic_op).then(|| Box::new(blend) as _),
        ..Plan::default()
    }
}

impl Offer for Blend {
    fn how(&self) -> String {
        "in the fragment shader, through fetch where it needs the attachment's colour".into()
    }

    fn services(&self) -> Services {
        Services::DESCRIPTORS
    }

    fn show(&self, shown: &mut Driver) {
        if self.dual_source {
            shown.features.insert(DUAL_SOURCE);
            shown.limits.max_fragment_dual_src_attachments = 1;
            shown.features.retain(|it| !DYNAMIC_EQUATIONS.contains(it));
        }
        shown.features.extend(self.logic_op.then_some(LOGIC_OP));
        shown.features.retain(|it| !DYNAMIC_STATE.contains(it));
        if !NARROW_ARITHMETIC.iter().all(|it| shown.has(it)) {
            shown.features.remove(&NARROW_OUTPUTS);
        }
    }

    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool {
        let blend = Blend {
            dual_source: self.dual_source && request.features.remove(&DUAL_SOURCE),
            logic_op: self.logic_op && request.features.remove(&LOGIC_OP),
            ..self.clone()
        };
        if !blend.dual_source && !blend.logic_op {
            return false;
        }
        request.features.extend(self.independent.then_some(INDEPENDENT));
        request.features.insert(SAMPLE_SHADING);
        if request.features.contains(&NARROW_OUTPUTS) {
            request.features.extend(NARROW_ARITHMETIC);
            request.extensions.extend(self.float16_extension.then_some(FLOAT16_EXTENSION));
        }
        rules.needed_features.push(Feature::shaderTileImageColorReadAccess);
        rules.pipelines.push(Arc::new(blend));
        true
    }
}
