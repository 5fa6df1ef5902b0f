//! Compute workgroups of 1,024 invocations, which GL 4.3 and Direct3D 11 promise.

use std::sync::Arc;

use vkmend::size_table::Binding;
use vkmend::workgroups as pass;
use vkmend::{Entry, Options};
use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Extension, Feature, Settings};
use vkmend_runtime::{Mend, Offer, PipelineRules, Plan, Request, Rules, Services, Stage};

const WORKGROUPS: Setting = Setting::switch("workgroups");

const OFFERED: Limits = Limits { invocations: 1024, size: [1024, 1024, 64] };
/// What Vulkan requires of every driver.
const LEAST: Limits = Limits { invocations: 128, size: [128, 128, 64] };

pub const MEND: Mend = Mend { name: "workgroups", settings: &[WORKGROUPS], totals: &[], plan };

#[derive(Clone, Copy)]
struct Limits {
    invocations: u32,
    size: [u32; 3],
}

fn plan(settings: &Settings, Driver { limits, .. }: &Driver) -> Plan {
    let own = Limits {
        invocations: limits.max_compute_work_group_invocations,
        size: limits.max_compute_work_group_size,
    };
    let most = own.invocations.min(own.size[0]).min(own.size[1]);
    let lack =
        (most < OFFERED.invocations).then(|| format!("workgroups of more than {most} invocations"));
    let trusted = if settings.is(&WORKGROUPS, "true") { LEAST } else { own };
    Plan {
        offer: settings.is_on(&WORKGROUPS, lack.is_some()).then(|| Box::new(trusted) as _),
        lack,
        ..Plan::default()
    }
}

impl Offer for Limits {
    fn how(&self) -> String {
        format!("up to {} invocations take turns", OFFERED.invocations)
    }

    fn services(&self) -> Services {
        Services::PIPELINES
    }

    fn show(&self, shown: &mut Driver) {
        // The driver's invocations stand in a row, so they form no quads.
        shown.features.remove(&Feature::computeDerivativeGroupQuads);
        // A ray query cannot be copied, so none could be kept while other invocations take their
        // turns.
        shown.hide_extension(Extension::VK_KHR_ray_query);
        let (invocations, size) = (
            &mut shown.limits.max_compute_work_group_invocations,
            &mut shown.limits.max_compute_work_group_size,
        );
        *invocations = OFFERED.invocations.max(*invocations);
        size.iter_mut().zip(OFFERED.size).for_each(|(side, offered)| *side = offered.max(*side));
    }

    /// A limit needs no enabling, so any device may use it.
    fn enable(&self, _: &mut Request, rules: &mut Rules) -> bool {
        rules.pipelines.push(Arc::new(*self));
        true
    }
}

impl PipelineRules for Limits {
    fn compute(&self, stage: &Stage, _: &[Binding], passes: &mut Options) {
        let (&Self { invocations, size }, entry) =
            (self, Entry::new(vkmend::Stage::Compute, &stage.entry_point));
        let options = pass::Options { entry, invocations, size, constant: stage.constants() };
        passes.workgroups = pass::needed(stage.words(), &options).then_some(options);
    }
}
