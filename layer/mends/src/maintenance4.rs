//! The parts of `maintenance4` that need a whole pipeline. An output may be a longer vector than
//! the input that it feeds, which DXVK 2 counts on. And each entry point of a module may specialize
//! its own size.

use std::sync::Arc;

use vkmend::robustness::Binding;
use vkmend::{Options, local_size, widen_inputs};
use vkmend_policy::Feature;
use vkmend_runtime::vk::{self, ShaderStageFlags as Stages};
use vkmend_runtime::{
    DrawRules, Editor, Failure, Mend, Offer, PipelineRules, Plan, Request, Rules, Services, Stage,
};

use crate::raster::{constants, entry};

/// It has no setting: a driver before Vulkan 1.3 has the feature only where `vulkan_1_3` is on, or as
/// an extension of its own, and then wider inputs do no harm.
pub const MEND: Mend = Mend {
    name: "vulkan-1-3",
    settings: &[],
    totals: &[],
    plan: |_, driver| {
        let is_on = driver.api_version < vk::API_VERSION_1_3 && driver.has(Feature::maintenance4);
        Plan { offer: is_on.then(|| Box::new(Maintenance4) as _), ..Plan::default() }
    },
};

const IN_ORDER: [Stages; 5] = [
    Stages::VERTEX,
    Stages::TESSELLATION_CONTROL,
    Stages::TESSELLATION_EVALUATION,
    Stages::GEOMETRY,
    Stages::FRAGMENT,
];

struct Maintenance4;

impl Offer for Maintenance4 {
    fn how(&self) -> String {
        "inputs are widened to their outputs".into()
    }

    fn services(&self) -> Services {
        Services::PIPELINES
    }

    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool {
        let is_used = request.features.contains(&Feature::maintenance4);
        if is_used {
            rules.pipelines.push(Arc::new(Self));
        }
        is_used
    }
}

impl PipelineRules for Maintenance4 {
    fn edit(
        &self,
        pipeline: &mut Editor,
        _: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let stages = IN_ORDER.into_iter().filter_map(|kind| Some((kind, entry(pipeline, kind)?)));
        for pair in stages.collect::<Vec<_>>().windows(2) {
            let [(from, writer), (to, reader)] = pair else { continue };
            let Some(stage) = pipeline.stage(*from) else { continue };
            // An interface that cannot be read goes to the driver as it came.
            let Ok(output) = widen_inputs::outputs(stage.words(), writer, &stage.constants())
            else {
                continue;
            };
            if !output.is_empty() {
                let (entry, constant) = (reader.clone(), constants(pipeline, *to));
                let widen_inputs = Some(widen_inputs::Options { entry, output, constant });
                pipeline.rewrite(*to, &Options { widen_inputs, ..Options::default() })?;
            }
        }
        Ok(None)
    }

    fn placeholder_passes(&self, words: &[u32], passes: &mut Options) {
        passes.local_size = literal_sizes(words, Vec::new);
    }

    fn compute(&self, stage: &Stage, _: &[Binding], passes: &mut Options) {
        passes.local_size = literal_sizes(stage.words(), || stage.constants());
    }
}

/// The options that write these `constants` into a module's workgroup sizes, if it needs that.
fn literal_sizes(
    words: &[u32],
    constants: impl FnOnce() -> Vec<[u32; 2]>,
) -> Option<local_size::Options> {
    let options = || local_size::Options { specialized: true, constant: constants() };
    local_size::needs_pipeline(words).then(options)
}
