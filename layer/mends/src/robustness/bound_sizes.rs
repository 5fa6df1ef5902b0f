//! Vertices past the size of their binding, on a driver that has `robustBufferAccess2` and cannot be
//! told such a size.

use std::sync::Arc;

use vkmend_policy::{Driver, Feature};
use vkmend_runtime::draw::Call;
use vkmend_runtime::{
    DrawRules, Editor, Failure, PipelineRules, Recorder, Request, Rules, Services, vk,
};

use super::DIVISORS;
use super::draws::Key;
use super::dynamic_bounds::DynamicBounds;
use super::trials::Exactness;
use super::vertices::Bounds;
use crate::attributes::{ShaderFeatures, dynamic_input};

const STORAGE_16: &[Feature] = &[Feature::storageInputOutput16];

#[derive(Clone, Copy)]
pub struct BoundSizes(pub ShaderFeatures);

impl BoundSizes {
    pub const SERVICES: Services = Services::DESCRIPTORS.union(Services::BUFFERS);

    pub fn show(self, shown: &mut Driver) {
        shown.features.retain(|it| self.0.base_instance || !DIVISORS.contains(it));
        self.0.show_16_bit(shown, STORAGE_16);
    }

    pub fn enable(self, request: &mut Request, rules: &mut Rules) {
        self.0.enable_base_instance(request);
        self.0.enable_16_bit(request, STORAGE_16);
        dynamic_input::enable(request, rules, |state| !DynamicBounds::can_check(state));
        rules.pipelines.push(Arc::new(self));
    }
}

impl PipelineRules for BoundSizes {
    fn edit(
        &self,
        pipeline: &mut Editor,
        _key: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let state = pipeline.state();
        if !state.sized_vertex_buffers {
            return Ok(None);
        }
        if state.is_dynamic(vk::DynamicState::VERTEX_INPUT_EXT) {
            return Ok(Some(Box::new(DynamicBounds::new(pipeline)?)));
        }
        let bounds = Bounds::new(pipeline, &Key::default(), Exactness::WholeBuffers, true)?;
        Ok(bounds.map(|it| Box::new(it) as _))
    }
}

impl DrawRules for Bounds {
    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        self.prepare(call, recorder, Key::default())?;
        recorder.draw(call)
    }
}

impl DrawRules for DynamicBounds {
    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        self.set_data(recorder);
        recorder.draw(call)
    }
}
