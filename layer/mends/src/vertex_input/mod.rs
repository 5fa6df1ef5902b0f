//! Vertex formats that the driver cannot read ([`formats`]), and `VK_EXT_vertex_attribute_divisor`
//! ([`divisors`]).

mod divisors;
mod formats;
mod runs;

use std::sync::Arc;

use divisors::Divisors;
use formats::Formats;
use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Feature, Settings};
use vkmend_runtime::{
    DrawRules, Editor, Failure, Mend, Offer, PipelineRules, Plan, Request, Rules, Services, State,
};

use crate::attributes::{ShaderFeatures, dynamic_input};

const VERTEX_INPUT: Setting = Setting::switch("vertex_input");
const STORAGE_16: &[Feature] = &[Feature::storageInputOutput16];

pub const MEND: Mend = Mend {
    name: "vertex-input",
    settings: &[VERTEX_INPUT],
    totals: &[runs::DRAWS_SPLIT, runs::DRAWS_PULLED],
    plan,
};

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let lacks: Vec<_> = formats::lack(driver).into_iter().chain(divisors::lack(driver)).collect();
    let is_forced = settings.is(&VERTEX_INPUT, "true");
    let shaders = ShaderFeatures::new(driver);
    let offer = VertexInput {
        formats: Formats::new(driver, is_forced),
        divisors: Divisors::new(driver, is_forced).filter(|_| shaders.base_instance),
        shaders,
    };
    Plan {
        offer: settings.is_on(&VERTEX_INPUT, !lacks.is_empty()).then(|| Box::new(offer) as _),
        lack: (!lacks.is_empty()).then(|| lacks.join(", and ")),
        ..Plan::default()
    }
}

#[derive(Clone)]
struct VertexInput {
    formats: Formats,
    /// `None` where the driver needs no help with them or can get none, or the device has none.
    divisors: Option<Divisors>,
    shaders: ShaderFeatures,
}

impl Offer for VertexInput {
    fn how(&self) -> String {
        let ways: Vec<_> =
            self.formats.how().into_iter().chain(self.divisors.map(Divisors::how)).collect();
        ways.join(", and ")
    }

    fn services(&self) -> Services {
        self.divisors.map_or(Services::DRAWS, Divisors::services)
    }

    fn services_for(&self, request: &Request) -> Services {
        let least =
            if dynamic_input::is_enabled(request) { Services::DRAWS } else { Services::PIPELINES };
        self.divisors.map_or(least, |it| least | it.services_for(request))
    }

    fn show(&self, shown: &mut Driver) {
        self.formats.show(shown);
        self.shaders.show_16_bit(shown, STORAGE_16);
        self.divisors.inspect(|it| it.show(shown));
    }

    /// A format needs no enabling, so any device may use one.
    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool {
        let divisors = self.divisors.and_then(|it| it.enable(request, rules));
        let is_needed = divisors.is_some() || !self.formats.is_empty();
        if divisors.is_some_and(Divisors::may_pull) {
            self.shaders.enable_base_instance(request);
        }
        if is_needed {
            self.shaders.enable_16_bit(request, STORAGE_16);
            let mend = Arc::new(Self { divisors, ..self.clone() });
            let own = mend.clone();
            dynamic_input::enable(request, rules, move |state| {
                own.formats.are_in(state) || divisors.is_some_and(|it| it.are_in(state))
            });
            rules.pipelines.push(mend);
        }
        is_needed
    }
}

impl PipelineRules for VertexInput {
    fn edit(
        &self,
        pipeline: &mut Editor,
        key: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        self.formats.edit(pipeline)?;
        self.divisors.map_or(Ok(None), |divisors| divisors.edit(pipeline, !key.is_empty()))
    }

    fn driver_refuses_input(&self, state: &State) -> bool {
        self.driver_refuses(state)
    }

    fn driver_refuses(&self, state: &State) -> bool {
        self.formats.are_in(state) || self.divisors.is_some_and(|it| it.driver_refuses(state))
    }
}
