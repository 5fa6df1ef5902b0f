//! Constant composites of specialization constants are repaired, on every driver: they are invalid.

use vkmend_policy::settings::Setting;
use vkmend_runtime::{Mend, Offer, Plan, Request, Rules, Services};

const SPEC_CONSTANTS: Setting = Setting::flag("spec_constants", true);

pub const MEND: Mend = Mend {
    name: "spec-constants",
    settings: &[SPEC_CONSTANTS],
    totals: &[],
    plan: |settings, _| Plan {
        offer: settings.is(&SPEC_CONSTANTS, "true").then(|| Box::new(SpecConstants) as _),
        ..Plan::default()
    },
};

struct SpecConstants;

impl Offer for SpecConstants {
    fn how(&self) -> String {
        "constant composites are repaired where invalid".into()
    }

    fn services(&self) -> Services {
        Services::SHADERS
    }

    fn enable(&self, _: &mut Request, rules: &mut Rules) -> bool {
        rules.module_passes.spec_constants = true;
        true
    }
}
