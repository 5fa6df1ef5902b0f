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

#[test]
fn separate_layouts_are_refused() {
    use vk::{ImageAspectFlags as Aspects, ImageLayout as Layout};

    let gpu = &Gpu::new(&weakened("hide=separateDepthStencilLayouts").validation(Validation::Off));
    let image = gpu.image(target(vk::Format::D32_SFLOAT_S8_UINT, 1, 1));
    let whole = vk::ImageMemoryBarrier::default()
        .new_layout(Layout::GENERAL)
        .image(image.handle)
        .subresource_range(image.range());
    let half = whole.subresource_range(image.range().aspect_mask(Aspects::DEPTH));
    gpu.run(|cmd| {
        for barrier in [whole, half, whole.new_layout(Layout::DEPTH_READ_ONLY_OPTIMAL)] {
            let (all, flags) = (vk::PipelineStageFlags::ALL_COMMANDS, Default::default());
            record!(cmd, cmd_pipeline_barrier(all, all, flags, &[], &[], &[barrier]));
        }
        assert_eq!(gpu.probe().take_violations().len(), 2);
    });
    let mut stencil = vk::AttachmentDescriptionStencilLayout::default();
    let attachments = [vk::AttachmentDescription2::default().push_next(&mut stencil)];
    let info = vk::RenderPassCreateInfo2::default().attachments(&attachments);
    // SAFETY: the weak layer refuses the call before the driver sees it.
    assert!(unsafe { gpu.device.create_render_pass2(&info, None) }.is_err());
    assert_eq!(gpu.probe().take_violations().len(), 1);
}
