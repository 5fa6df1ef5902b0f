//! DXVK 3 blits, copies and resolves with vertex shaders that write `Layer`, whether or not the device has
//! `shaderOutputLayer`. On a driver without it, a geometry shader writes the layer, as in DXVK 2. The
//! feature is not offered.

use std::sync::Arc;

use vkmend::polygon_mode::Input;
use vkmend::{Options, output_layer as pass};
use vkmend_policy::{Driver, Feature, Settings};
use vkmend_runtime::promote::MAINTENANCE;
use vkmend_runtime::vk::ShaderStageFlags as Stages;
use vkmend_runtime::{
    DrawRules, Editor, Failure, Mend, Offer, PipelineRules, Plan, Request, Rules, Services,
};

use crate::raster::pass_through::{PassThrough, has_adjacency, interface};
use crate::raster::{self, Rasterizer, clipper};

/// It follows the stage's setting, and shares its name.
pub const MEND: Mend = Mend { name: "maintenance", settings: &[], totals: &[], plan };

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let is_on = driver.engine == "DXVK"
        && driver.has(Feature::geometryShader)
        && !driver.has_any("shaderOutputLayer|VK_EXT_shader_viewport_index_layer")
        && settings.is_on(&MAINTENANCE, true);
    let offer = || Box::new(OutputLayer(Rasterizer::new(driver))) as _;
    Plan { offer: is_on.then(offer), ..Plan::default() }
}

#[derive(Clone, Copy)]
struct OutputLayer(Rasterizer);

impl Offer for OutputLayer {
    fn how(&self) -> String {
        "a geometry shader writes a vertex shader's layer".into()
    }

    fn services(&self) -> Services {
        Services::PIPELINES
    }

    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool {
        self.0.enable_geometry(request);
        rules.pipelines.push(Arc::new(*self));
        true
    }
}

impl PipelineRules for OutputLayer {
    fn edit(
        &self,
        pipeline: &mut Editor,
        _: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let declares = |&kind: &Stages| {
            kind != Stages::GEOMETRY
                && pipeline.stage(kind).is_some_and(|it| pass::needed(it.words()))
        };
        if let Some(last) = raster::vertex_stages(pipeline).pop().filter(declares)
            && interface(pipeline, last)?.layer
            && self.0.can_add_geometry_shader(pipeline)
        {
            let adjacency = has_adjacency(pipeline.state().assembly.topology);
            let input = Input { corners: clipper::corners(pipeline)?, adjacency };
            // The position takes a location's worth of the limit.
            let locations = self.0.input_locations(Stages::GEOMETRY).saturating_sub(1);
            PassThrough::new(pipeline, last, input, locations, false)?.add(pipeline)?;
        }
        Ok(None)
    }

    fn placeholder_passes(&self, words: &[u32], passes: &mut Options) {
        passes.output_layer = pass::needed(words);
    }
}
