//! Asks a new device what Vulkan leaves open, by drawing into one pixel. Until `vkCreateDevice`
//! returns, no other thread can be using its queues.

mod buffers;
mod depths;
mod dummies;
mod scene;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use vkmend_policy::Feature;
use vkmend_vk::hooks::Lookup;
use vkmend_vk::{VkResult, raw};

pub use self::buffers::DrawTrial;
pub use self::depths::BiasTrial;
use self::scene::Queue;
use super::mend::Rules;
use crate::gpu::{Gpu, Services};
use crate::meta::dummies::Dummies;
use crate::vk;

/// Whether a trial has passed. It is known before the device's first call, and false if the trial
/// could not run.
#[derive(Clone, Default)]
pub struct Verdict(Arc<AtomicBool>);

impl Verdict {
    pub fn has_passed(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// `claim` is what a driver does that passes. A driver that will not draw the trial still gets
    /// its device, unless it has lost that or has no memory left.
    fn settle(&self, gpu: &Gpu, claim: &str, outcome: VkResult<bool>) -> VkResult<()> {
        match outcome {
            Ok(has_passed) => {
                log!(gpu.log, Info, "the driver {claim}: {has_passed}");
                self.0.store(has_passed, Relaxed);
            }
            Err(
                error @ (vk::Result::ERROR_DEVICE_LOST
                | vk::Result::ERROR_OUT_OF_HOST_MEMORY
                | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY),
            ) => return Err(error),
            Err(error) => log!(gpu.log, Info, "the driver {claim}: unknown, after {error:?}"),
        }
        Ok(())
    }
}

/// Runs the trials of `rules`. Returns the dummies if the device needs them, since clearing those takes
/// a queue too.
///
/// # Safety
///
/// `gpu` must be a device that was just made from `info`, and `lookup` must find its commands.
pub(super) unsafe fn run_all(
    gpu: &Gpu,
    info: &vk::DeviceCreateInfo,
    lookup: Lookup,
    rules: &Rules,
) -> VkResult<Option<Dummies>> {
    // SAFETY: `pQueueCreateInfos` has the length beside it.
    let queues = unsafe { raw::slice(info.p_queue_create_infos, info.queue_create_info_count) };
    let queue_for = |work| {
        let suits = |it: &&vk::DeviceQueueCreateInfo| {
            let family = gpu.physical.queue_families.get(it.queue_family_index as usize);
            it.flags.is_empty() && family.is_some_and(|it| it.queue_flags.contains(work))
        };
        // SAFETY: the device has a queue of that family, which only this thread knows.
        queues
            .iter()
            .find(suits)
            .map(|it| unsafe { Queue::new(gpu, lookup, it.queue_family_index) })
    };
    let families: BTreeSet<_> = queues.iter().map(|it| it.queue_family_index).collect();
    let (families, has_dummies) =
        (Vec::from_iter(families), gpu.services.contains(Services::SIZE_TABLES));
    let mut dummies = has_dummies.then(|| Dummies::new(gpu, &families)).transpose()?;
    if let Some(dummies) =
        dummies.as_mut().filter(|_| gpu.driver.has(Feature::accelerationStructure))
    {
        let build = |queue| dummies::empty_structure(&queue, &families);
        dummies.structure = queue_for(vk::QueueFlags::COMPUTE).map(build).transpose()?;
    }
    let has_work = has_dummies || !rules.draw_trials.is_empty() || !rules.bias_trials.is_empty();
    let Some(queue) = has_work.then(|| queue_for(vk::QueueFlags::GRAPHICS)).flatten() else {
        return Ok(dummies);
    };
    dummies.as_mut().map(|it| dummies::clear(&queue, it)).transpose()?;
    for (trial, verdict) in &rules.draw_trials {
        verdict.settle(gpu, trial.claim, trial.run(&queue))?;
    }
    for (trial, verdict) in &rules.bias_trials {
        verdict.settle(gpu, &trial.claim, trial.run(&queue))?;
    }
    Ok(dummies)
}
