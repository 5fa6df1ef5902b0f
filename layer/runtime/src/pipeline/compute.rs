//! Compute pipelines whose passes depend on their layout.

use std::borrow::Cow;

use super::{Pipelines, stages};
use crate::ffi::{Arena, VkResult, chain, raw};
use crate::gpu::Owned;
use crate::gpu::dump::Run;
use crate::vk;

impl Pipelines {
    /// Points the stage of `info` at a new module, if the rules change its code for its layout.
    pub(super) unsafe fn edit_compute(
        &self,
        arena: &Arena,
        info: &mut vk::ComputePipelineCreateInfo,
    ) -> VkResult<Option<Owned<vk::ShaderModule>>> {
        let (kept, stage) = (self.modules.get(info.stage.module), &mut info.stage);
        // SAFETY: `stage` has a valid chain and a terminated name.
        let (inline, entry_point) =
            unsafe { (stages::inline_words(stage), raw::string(stage.p_name)) };
        let words = inline.or(kept.as_ref().map(|module| &module.words[..]));
        let Some((words, layout)) = words.zip(self.objects.layouts.get(info.layout)) else {
            return Ok(None);
        };
        let (mut options, entry_point) =
            (Default::default(), entry_point.unwrap_or_default().to_string_lossy());
        let sized = layout.sized_bindings();
        self.rules.iter().for_each(|rules| rules.compute(&entry_point, &sized, &mut options));
        let name = kept.as_ref().and_then(|module| module.name.lock().clone());
        let run = Run { options: &options, name: name.as_deref(), for_pipeline: true };
        let Cow::Owned(words) = self.gpu.rewrite(words, &run)? else { return Ok(None) };
        let module = self.gpu.make_module(&self.stand_in(&words, run.name)?)?;
        // SAFETY: `stage` has a valid chain.
        unsafe { chain::remove::<vk::ShaderModuleCreateInfo>(arena, &mut stage.p_next) }?;
        stage.module = module.handle;
        Ok(Some(module))
    }
}
