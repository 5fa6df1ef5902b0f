//! Compute pipelines whose passes depend on their layout or their specialization.

use std::borrow::Cow;

use super::Pipelines;
use crate::ffi::{Arena, VkResult, chain};
use crate::gpu::Owned;
use crate::gpu::dump::Run;
use crate::vk;

impl Pipelines {
    /// Points the stage of `info` at a new module, if the rules change its code.
    pub(super) unsafe fn edit_compute(
        &self,
        arena: &Arena,
        info: &mut vk::ComputePipelineCreateInfo,
    ) -> VkResult<Option<Owned<vk::ShaderModule>>> {
        // SAFETY: `info.stage` is the application's.
        let Some(stage) = (unsafe { self.read_stage(&info.stage) }) else { return Ok(None) };
        let sized =
            self.objects.layouts.get(info.layout).map(|it| it.sized_bindings()).unwrap_or_default();
        let mut options = Default::default();
        self.rules.iter().for_each(|rules| rules.compute(&stage, &sized, &mut options));
        let name = stage.module.name.lock().clone();
        let run = Run { options: &options, name: name.as_deref(), for_pipeline: true };
        let Cow::Owned(words) = self.gpu.rewrite(stage.words(), &run)? else { return Ok(None) };

        let module = self.gpu.make_module(&self.stand_in(&words, run.name)?)?;
        // SAFETY: `info.stage` has a valid chain.
        unsafe { chain::remove::<vk::ShaderModuleCreateInfo>(arena, &mut info.stage.p_next) }?;
        info.stage.module = module.handle;
        Ok(Some(module))
    }
}
