//! A capability that a shader declares and does not use is dropped, unless the device enables it.

use vkmend::capabilities::{Options, Set};
use vkmend_policy::Driver;
use vkmend_policy::settings::Setting;
use vkmend_runtime::{Mend, Offer, Plan, Request, Rules, Services};

const CAPABILITIES: Setting = Setting::flag("capabilities", true);

pub const MEND: Mend = Mend {
    name: "capabilities",
    settings: &[CAPABILITIES],
    totals: &[],
    plan: |settings, driver| {
        let (api_version, properties) = (driver.api_version, driver.properties.clone());
        let offer = Capabilities { given: Driver { api_version, properties, ..Driver::default() } };
        Plan {
            offer: settings.is(&CAPABILITIES, "true").then(|| Box::new(offer) as _),
            ..Plan::default()
        }
    },
};

struct Capabilities {
    /// What every device of the driver has without enabling it.
    given: Driver,
}

impl Offer for Capabilities {
    fn how(&self) -> String {
        "unused capabilities are dropped unless they are enabled".into()
    }

    fn services(&self) -> Services {
        Services::SHADERS
    }

    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool {
        let device = Driver {
            extensions: request.extensions.names().map(|name| (name.into(), 0)).collect(),
            features: request.features.clone(),
            ..self.given.clone()
        };
        let keep = Set::enabled(|names| device.has_any(names));
        rules.module_passes.capabilities = Some(Options { keep });
        true
    }
}
