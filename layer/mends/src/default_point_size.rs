//! With `maintenance5`, a point whose size no shader writes is one pixel wide. Where the promote stage
//! serves that feature, the driver needs the size written.

use std::sync::Arc;

use vkmend::{Options, point_size as pass};
use vkmend_policy::Feature;
use vkmend_runtime::vk::{self, ShaderStageFlags as Stages};
use vkmend_runtime::{
    DrawRules, Editor, Failure, Mend, Offer, PipelineRules, Plan, Request, Rules, Services,
};

use crate::raster::{self, clipper};

/// It follows the stage's setting, and shares its name.
pub const MEND: Mend = Mend {
    name: "maintenance",
    settings: &[],
    totals: &[],
    plan: |_, driver| Plan {
        offer: driver
            .promoted_features
            .contains(&Feature::maintenance5)
            .then(|| Box::new(Offered) as _),
        ..Plan::default()
    },
};

struct Offered;

impl Offer for Offered {
    fn how(&self) -> String {
        "points get a size of one".into()
    }

    fn services(&self) -> Services {
        Services::PIPELINES
    }

    fn enable(&self, Request { features, .. }: &mut Request, rules: &mut Rules) -> bool {
        let is_enabled = features.contains(&Feature::maintenance5);
        let in_any_stage = features.contains(&Feature::shaderTessellationAndGeometryPointSize);
        rules.pipelines.extend(is_enabled.then(|| Arc::new(DefaultSize { in_any_stage }) as _));
        is_enabled
    }
}

struct DefaultSize {
    /// Without the driver's feature, the points of a tessellation or geometry shader have a size of one.
    in_any_stage: bool,
}

impl PipelineRules for DefaultSize {
    fn edit(
        &self,
        pipeline: &mut Editor,
        _: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let (state, stages) = (pipeline.state(), raster::vertex_stages(pipeline));
        let Some(&last) = stages.last().filter(|&&it| it == Stages::VERTEX || self.in_any_stage)
        else {
            return Ok(None);
        };
        let may_be_points = state.rasterization.polygon_mode == vk::PolygonMode::POINT
            || state.is_dynamic(vk::DynamicState::POLYGON_MODE_EXT)
            || clipper::corners(pipeline)? == 1;
        if may_be_points && !raster::ask(pipeline, last, pass::uses)?.writes {
            let options = pass::Options {
                entry: raster::entry(pipeline, last),
                one: true,
                ..Default::default()
            };
            pipeline.rewrite(last, &Options { point_size: Some(options), ..Default::default() })?;
        }
        Ok(None)
    }
}
