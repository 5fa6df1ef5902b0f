//! `VkPipelineRobustnessCreateInfo` on a device with size tables. Every pipeline there gets all that
//! `robustBufferAccess2` promises, which is at least what any of them asks. The checks need the
//! device's `robustBufferAccess`, so the driver is asked for its default.

use std::ffi::c_void;

use vkmend_vk::{Arena, VkResult, chain};

use super::Pipelines;
use super::stages::HasStages;
use crate::vk;

/// # Safety
///
/// `head` must be a valid chain.
unsafe fn ask_for_default(arena: &Arena, head: &mut *const c_void) -> VkResult<()> {
    let default = vk::PipelineRobustnessBufferBehaviorEXT::DEVICE_DEFAULT;
    // SAFETY: `head` is a valid chain.
    if let Some(it) = unsafe { chain::edit::<vk::PipelineRobustnessCreateInfoEXT>(arena, head) }? {
        (it.storage_buffers, it.uniform_buffers, it.vertex_inputs) = (default, default, default);
    }
    Ok(())
}

impl Pipelines {
    /// The create info, with the default robustness of buffers in itself and in its stages.
    pub(super) unsafe fn with_default_robustness<Info: HasStages>(
        &self,
        arena: &Arena,
        mut info: Info,
        chain: fn(&mut Info) -> &mut *const c_void,
    ) -> VkResult<Info> {
        if !self.objects.has_size_tables() {
            return Ok(info);
        }
        // SAFETY: `info` is a valid create info, so it and its stages have valid chains.
        unsafe {
            ask_for_default(arena, chain(&mut info))?;
            let stages = arena.keep_all(info.stages());
            stages.iter_mut().try_for_each(|it| ask_for_default(arena, &mut it.p_next))?;
            let stages = &*std::ptr::slice_from_raw_parts(stages.as_ptr().cast(), stages.len());
            info.set_stages(stages);
        }
        Ok(info)
    }
}
