//! `VK_EXT_vertex_input_dynamic_state`. A draw whose vertex input a mend must know gets a variant in
//! which the mends after this rule find that input fixed, all but its strides.

use std::sync::Arc;

use vkmend_policy::Feature;
use vkmend_runtime::draw::Call;
use vkmend_runtime::vk::{self, DynamicState};
use vkmend_runtime::{
    DrawRules, Editor, Failure, PipelineRules, Recorder, Request, Rules, State, VertexBinding,
};

const FEATURE: Feature = Feature::vertexInputDynamicState;
/// In place of a divisor, in a key.
const BY_VERTEX: u64 = u64::MAX;

pub fn is_enabled(request: &Request) -> bool {
    request.features.contains(&FEATURE)
}

/// Adds the rule to a device that needs it. The mend's own pipeline rules must come next.
pub fn enable(
    request: &Request,
    rules: &mut Rules,
    must_know: impl Fn(&State) -> bool + Send + Sync + 'static,
) {
    if is_enabled(request) {
        rules.pipelines.push(Arc::new(DynamicInput(Arc::new(must_know))));
    }
}

/// As [`enable`], for a mend that must know every input of some pipelines, and none of the others.
pub fn enable_for(
    request: &Request,
    rules: &mut Rules,
    is_chosen: impl Fn(&Editor) -> bool + Send + Sync + 'static,
) {
    if is_enabled(request) {
        rules.pipelines.push(Arc::new(OnlyFor(is_chosen, DynamicInput(Arc::new(|_| true)))));
    }
}

struct OnlyFor<F>(F, DynamicInput);

impl<F: Fn(&Editor) -> bool + Send + Sync> PipelineRules for OnlyFor<F> {
    fn edit(
        &self,
        pipeline: &mut Editor,
        key: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        if self.0(pipeline) { self.1.edit(pipeline, key) } else { Ok(None) }
    }
}

#[derive(Clone)]
struct DynamicInput(Arc<dyn Fn(&State) -> bool + Send + Sync>);

/// The number of bindings, two words for each binding, and then two for each attribute.
fn key_of(state: &State) -> Vec<u64> {
    let pair = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
    let bindings = state
        .vertex_bindings
        .iter()
        .map(|it| [it.binding.into(), it.divisor.map_or(BY_VERTEX, u64::from)]);
    let attributes = state.vertex_attributes.iter().map(|it| {
        [pair(it.location, it.binding), pair(it.format.as_raw().cast_unsigned(), it.offset)]
    });
    [state.vertex_bindings.len() as u64]
        .into_iter()
        .chain(bindings.chain(attributes).flatten())
        .collect()
}

impl PipelineRules for DynamicInput {
    fn may_refuse_input(&self) -> bool {
        true
    }

    fn edit(
        &self,
        pipeline: &mut Editor,
        key: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let Some((&count, words)) = key.split_first() else {
            let is_dynamic = pipeline.state().is_dynamic(DynamicState::VERTEX_INPUT_EXT);
            return Ok(is_dynamic.then(|| Box::new(self.clone()) as _));
        };
        let (bindings, attributes) = words.as_chunks().0.split_at(count as usize);
        let binding = |&[binding, divisor]: &[u64; 2]| VertexBinding {
            binding: binding as u32,
            stride: 0,
            divisor: divisor.try_into().ok(),
        };
        let attribute = |&[place, element]: &[u64; 2]| vk::VertexInputAttributeDescription {
            location: (place >> 32) as u32,
            binding: place as u32,
            format: vk::Format::from_raw((element >> 32) as i32),
            offset: element as u32,
        };
        pipeline.fix_vertex_input(
            bindings.iter().map(binding).collect(),
            attributes.iter().map(attribute).collect(),
        );
        Ok(Some(Box::new(self.clone())))
    }
}

impl DrawRules for DynamicInput {
    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        let input = recorder.state().command_buffer;
        let key = if self.0(input) { key_of(input) } else { Vec::new() };
        recorder.use_variant(&key)?;
        recorder.draw(call)
    }
}
