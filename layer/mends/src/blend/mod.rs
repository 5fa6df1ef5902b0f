//! `dualSrcBlend` and `logicOp`, computed by the fragment shader.
//!
//! [`pipelines`] has the shader do as little as it can, and [`fixed_function`] finds how much of a
//! blend the driver can keep. What needs the attachment's colour is left as a tile image read, so
//! fetch gives it its input attachments, its passes and its order.

mod fixed_function;
mod formats;
mod pipelines;

use std::sync::Arc;

use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Settings};
use vkmend_runtime::{Mend, Offer, Plan, Request, Rules, Services};

use crate::fetch;

const BLEND: Setting = Setting::switch("blend");

const DUAL_SOURCE: &str = "dualSrcBlend";
const LOGIC_OP: &str = "logicOp";
const INDEPENDENT: &str = "independentBlend";
const SAMPLE_SHADING: &str = "sampleRateShading";

/// State that is compiled into the shader. Without these, a client makes a pipeline for each state,
/// and one that cannot be served fails then and not in the middle of a command buffer.
const DYNAMIC_STATE: [&str; 6] = [
    "extendedDynamicState2LogicOp",
    "extendedDynamicState3AlphaToCoverageEnable",
    "extendedDynamicState3AlphaToOneEnable",
    "extendedDynamicState3ColorBlendEnable",
    "extendedDynamicState3LogicOpEnable",
    "extendedDynamicState3RasterizationSamples",
];
/// The same, for a second source only: a logic op turns blending off.
const DYNAMIC_EQUATIONS: [&str; 2] =
    ["extendedDynamicState3ColorBlendAdvanced", "extendedDynamicState3ColorBlendEquation"];
/// Ways of drawing that cannot fetch.
const HIDDEN: [&str; 3] =
    ["VK_EXT_descriptor_buffer", "VK_EXT_descriptor_heap", "VK_EXT_shader_object"];

pub const MEND: Mend = Mend { name: "blend", settings: &[BLEND], totals: &[], plan };

/// What is served on one driver, and once it is enabled, on one device.
#[derive(Clone, Copy)]
struct Blend {
    dual_source: bool,
    logic_op: bool,
    /// What the driver has.
    independent: bool,
    sample_shading: bool,
}

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let lacks: Vec<_> =
        [DUAL_SOURCE, LOGIC_OP].into_iter().filter(|it| !driver.has_feature(it)).collect();
    let serves = |name| settings.is_on(&BLEND, lacks.contains(&name)) && fetch::is_on(settings);
    let blend = Blend {
        dual_source: serves(DUAL_SOURCE),
        logic_op: serves(LOGIC_OP),
        independent: driver.has_feature(INDEPENDENT),
        sample_shading: driver.has_feature(SAMPLE_SHADING),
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
        HIDDEN.into_iter().for_each(|name| shown.hide_extension(name));
    }

    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool {
        let blend = Blend {
            dual_source: self.dual_source && request.features.remove(DUAL_SOURCE),
            logic_op: self.logic_op && request.features.remove(LOGIC_OP),
            ..*self
        };
        if !blend.dual_source && !blend.logic_op {
            return false;
        }
        request.features.extend(self.independent.then_some(INDEPENDENT));
        request.features.extend(self.sample_shading.then_some(SAMPLE_SHADING));
        rules.reads_colors = true;
        rules.pipelines.push(Arc::new(blend));
        true
    }
}
