//! `Flat` goes where Vulkan requires it, on every driver: a module without it is invalid.

use vkmend_policy::settings::Setting;
use vkmend_runtime::{Mend, Offer, Plan, Request, Rules, Services};

const FLAT: Setting = Setting::flag("flat", true);

pub const MEND: Mend = Mend {
    name: "flat",
    settings: &[FLAT],
    totals: &[],
    plan: |settings, _| Plan {
        offer: settings.is(&FLAT, "true").then(|| Box::new(Flat) as _),
        ..Plan::default()
    },
};

struct Flat;

impl Offer for Flat {
    fn how(&self) -> String {
        "interpolation decorations are repaired where invalid".into()
    }

    fn services(&self) -> Services {
        Services::SHADERS
    }

    fn enable(&self, _: &mut Request, rules: &mut Rules) -> bool {
        rules.module_passes.flat = true;
        true
    }
}
