//! `shaderTessellationAndGeometryPointSize`.

use std::sync::Arc;

use vkmend::Options;
use vkmend::point_size::{self as pass, Uses};
use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Settings};
use vkmend_runtime::vk::ShaderStageFlags as Stages;
use vkmend_runtime::{
    DrawRules, Editor, Failure, Mend, Offer, PipelineRules, Plan, Request, Rules, Services,
};

use crate::raster::{self, Rasterizer};

const POINT_SIZE: Setting = Setting::switch("point_size");
const FEATURE: &str = "shaderTessellationAndGeometryPointSize";

pub const MEND: Mend = Mend { name: "point-size", settings: &[POINT_SIZE], totals: &[], plan };

/// Whether the mend serves this driver.
pub fn is_on(settings: &Settings, driver: &Driver) -> bool {
    settings.is_on(&POINT_SIZE, !driver.has_feature(FEATURE))
        && driver.has_feature("geometryShader")
}

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let lacks = !driver.has_feature(FEATURE);
    let offer = PointSize { rasterizer: Rasterizer::new(driver) };
    Plan {
        lack: lacks.then(|| FEATURE.into()),
        offer: is_on(settings, driver).then(|| Box::new(offer) as _),
        ..Plan::default()
    }
}

#[derive(Clone, Copy)]
struct PointSize {
    rasterizer: Rasterizer,
}

impl Offer for PointSize {
    fn how(&self) -> String {
        "sizes travel as varyings".into()
    }

    fn services(&self) -> Services {
        Services::PIPELINES
    }

    fn show(&self, shown: &mut Driver) {
        shown.features.insert(FEATURE);
        shown.hide_extension("VK_EXT_shader_object");
    }

    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool {
        let is_enabled = request.features.remove(FEATURE);
        if is_enabled {
            rules.pipelines.push(Arc::new(*self));
        }
        is_enabled
    }
}

impl PipelineRules for PointSize {
    fn edit(
        &self,
        pipeline: &mut Editor,
        _: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let kinds = raster::vertex_stages(pipeline);
        let has_size =
            |&kind: &Stages| pipeline.stage(kind).is_some_and(|it| pass::needed(it.words()));
        if !kinds.iter().any(has_size) {
            return Ok(None);
        }
        let uses = kinds.iter().map(|&kind| raster::ask(pipeline, kind, pass::uses));
        let uses = uses.collect::<Result<Vec<_>, _>>()?;
        let travels = travels(&kinds, &uses, false);

        let mut input = None;
        for (index, (&kind, own)) in kinds.iter().zip(&uses).enumerate() {
            let next = kinds.get(index + 1).copied();
            let place = (kind, next.or(Some(Stages::FRAGMENT)));
            let is_captured = own.captured && kind != Stages::VERTEX;
            let location = (travels[index] || is_captured)
                .then(|| self.rasterizer.free_locations(pipeline, place, 1))
                .transpose()?;
            let output = location.filter(|_| travels[index]);
            // Any other stage only loses its size, as its module does before there is a pipeline.
            let keeps_its_own =
                kinds.len() == 1 && pipeline.stage(kind).is_some_and(|it| pass::needed(it.words()));
            if input.is_some() || location.is_some() || keeps_its_own {
                let entry = raster::entry(pipeline, kind);
                let point_size = Some(pass::Options { entry, input, output, capture: location });
                self.rasterizer.rewrite(
                    pipeline,
                    kind,
                    &Options { point_size, ..Default::default() },
                )?;
            }
            input = output;
        }
        Ok(None)
    }

    fn stand_in(&self, words: &[u32], passes: &mut Options) {
        passes.point_size = pass::needed(words).then(pass::Options::default);
    }
}

/// For each stage, whether its size must be in a location. `is_drawn` says that the last one's matters.
fn travels(kinds: &[Stages], uses: &[Uses], is_drawn: bool) -> Vec<bool> {
    let mut travels = vec![false; uses.len()];
    let mut is_read_next = false;
    for (index, own) in uses.iter().enumerate().rev() {
        let is_shared = own.reads_back && kinds[index] == Stages::TESSELLATION_CONTROL;
        travels[index] = own.writes && (is_read_next || is_shared);
        let is_last = index + 1 == uses.len();
        let matters = is_read_next || own.reads_back || is_last && (is_drawn || own.captured);
        is_read_next = own.reads || own.forwards && matters;
    }
    travels
}
