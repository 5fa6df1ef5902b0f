//! Fills the dummies with zeros, which takes a queue.

use vkmend_vk::VkResult;

use super::scene::Queue;
use crate::meta::dummies::{Dummies, WHOLE_IMAGE};
use crate::vk;

pub(super) fn clear(queue: &Queue, dummies: &mut Dummies) -> VkResult<()> {
    let (calls, image, layout) = (&queue.calls, dummies.image.handle, vk::ImageLayout::GENERAL);
    let transition = vk::ImageMemoryBarrier::default()
        .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE)
        .new_layout(layout)
        .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
        .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
        .image(image)
        .subresource_range(WHOLE_IMAGE);
    // SAFETY: `handle` has just begun, and both dummies are new and can be a transfer's target.
    queue.execute(|handle| unsafe {
        queue.after_transfers(handle, &[transition]);
        (calls.cmd_clear_color_image)(handle, image, layout, &Default::default(), 1, &WHOLE_IMAGE);
        (calls.cmd_fill_buffer)(handle, dummies.buffer.handle, 0, vk::WHOLE_SIZE, 0);
        queue.after_transfers(handle, &[]);
    })?;
    dummies.are_cleared = true;
    Ok(())
}
