//! Without geometry shaders the feature is not offered, and Zink 22 asks for wireframes all the same.
//! They are filled, so that the driver sees only valid Vulkan.

use std::sync::Arc;

use vkmend_policy::Extension;
use vkmend_runtime::{
    DrawRules, Editor, Failure, Offer, PipelineRules, Request, Rules, Services, State, vk,
};

use super::pipelines::mode;
use crate::inexact;

pub struct Filled;

impl Offer for Filled {
    fn how(&self) -> String {
        "not offered without geometry shaders; a wireframe that is asked for anyway is filled"
            .into()
    }

    fn services(&self) -> Services {
        Services::PIPELINES
    }

    /// It promises nothing, so it hides nothing.
    fn can_show(&self, _extension: Extension) -> bool {
        true
    }

    /// No valid call needs it, so only a device whose pipelines are already edited gets it.
    fn enable(&self, _request: &mut Request, rules: &mut Rules) -> bool {
        let is_free = !rules.pipelines.is_empty();
        rules.pipelines.extend(is_free.then(|| Arc::new(Self) as _));
        is_free
    }
}

impl PipelineRules for Filled {
    fn edit(
        &self,
        pipeline: &mut Editor,
        _key: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        if self.driver_refuses(pipeline.state()) {
            pipeline.warn_inexact(&inexact::WIREFRAME);
            pipeline.state_mut().rasterization.polygon_mode = vk::PolygonMode::FILL;
        }
        Ok(None)
    }

    fn driver_refuses(&self, state: &State) -> bool {
        mode(state).is_some()
    }
}
