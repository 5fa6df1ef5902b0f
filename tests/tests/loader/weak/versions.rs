//! A phone refuses the structures and values of what it lacks, with no validation to do so.

use crate::*;

#[test]
fn newer_structures_and_ops_are_refused() {
    let gpu = &Gpu::new(&weakened("adreno-650").validation(Validation::Off));
    let mut kind = vk::SemaphoreTypeCreateInfo::default();
    let mut usage = vk::BufferUsageFlags2CreateInfoKHR::default();
    let mut values = vk::TimelineSemaphoreSubmitInfo::default();
    let unstored = [vk::AttachmentDescription::default().store_op(vk::AttachmentStoreOp::NONE)];
    // SAFETY: the weak layer refuses each call before the driver sees it.
    let results = unsafe {
        let device = &gpu.device;
        [
            device
                .create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None)
                .err(),
            device
                .create_buffer(&vk::BufferCreateInfo::default().push_next(&mut usage), None)
                .err(),
            device
                .queue_submit(
                    gpu.queue,
                    &[vk::SubmitInfo::default().push_next(&mut values)],
                    Default::default(),
                )
                .err(),
            device
                .create_render_pass(
                    &vk::RenderPassCreateInfo::default().attachments(&unstored),
                    None,
                )
                .err(),
        ]
    };
    assert_eq!(results, [Some(vk::Result::ERROR_FEATURE_NOT_PRESENT); 4]);
    assert_eq!(gpu.probe().take_violations().len(), 4);
}
