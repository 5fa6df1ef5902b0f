//! Compute pipelines whose passes depend on their layout or their specialization.

use std::borrow::Cow;

use vkmend_vk::{Arena, LOST, VkResult, chain};

use super::{Pipelines, lost};
use crate::gpu::Owned;
use crate::gpu::dump::Run;
use crate::vk;

impl Pipelines {
    /// Gives `info` the code that the driver is to get. A shader that is lost becomes an empty one.
    pub(super) unsafe fn edit_compute(
        &self,
        arena: &Arena,
        info: &mut vk::ComputePipelineCreateInfo,
    ) -> VkResult<Option<Owned<vk::ShaderModule>>> {
        // SAFETY: `info` is the application's.
        let module = match unsafe { self.new_compute_module(arena, info) } {
            Err(LOST) => {
                info.stage = info.stage.name(c"main");
                Some(self.gpu.make_module(&lost::EMPTY_SHADER)?)
            }
            module => module?,
        };
        if let Some(module) = &module {
            // SAFETY: `info.stage` has a valid chain.
            unsafe { chain::remove::<vk::ShaderModuleCreateInfo>(arena, &mut info.stage.p_next) }?;
            info.stage.module = module.handle;
        }
        Ok(module)
    }

    /// Mends inline code in place, and makes a module if the rules change the code further.
    unsafe fn new_compute_module(
        &self,
        arena: &Arena,
        info: &mut vk::ComputePipelineCreateInfo,
    ) -> VkResult<Option<Owned<vk::ShaderModule>>> {
        // SAFETY: `info` is the application's.
        *info = unsafe { self.mend_inline(arena, std::slice::from_ref(info)) }?[0];
        if self.is_lost(&info.stage) {
            return Err(LOST);
        }
        if self.rules.is_empty() {
            return Ok(None);
        }
        // SAFETY: `info.stage` is the application's.
        let Some(stage) = (unsafe { self.read_stage(&info.stage) }) else { return Ok(None) };
        let sized =
            self.objects.layouts.get(info.layout).map(|it| it.sized_bindings()).unwrap_or_default();
        let mut options = Default::default();
        self.rules.iter().for_each(|rules| rules.compute(&stage, &sized, &mut options));
        let name = stage.module.name.lock().clone();
        let run = Run { options: &options, name: name.as_deref(), for_pipeline: true };
        let Cow::Owned(words) = self.gpu.rewrite(stage.words(), &run)? else { return Ok(None) };
        self.gpu.make_module(&self.placeholder_module(&words, run.name)?).map(Some)
    }
}
