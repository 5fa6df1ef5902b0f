//! Submissions.

use vkmend_vk::{Arena, VkResult, chain, hooks, raw, vk};

use super::Synchronization2;
use super::masks::second_scope;

impl Synchronization2 {
    /// A semaphore is signalled after all commands, which is no earlier than any stage that it names.
    unsafe fn submit_info<'a>(
        &self,
        arena: &'a Arena,
        info: &vk::SubmitInfo2,
    ) -> vk::SubmitInfo<'a> {
        // SAFETY: each array of `info` has the length beside it.
        let (waits, buffers, signals) = unsafe {
            (
                raw::slice(info.p_wait_semaphore_infos, info.wait_semaphore_info_count),
                raw::slice(info.p_command_buffer_infos, info.command_buffer_info_count),
                raw::slice(info.p_signal_semaphore_infos.cast(), info.signal_semaphore_info_count),
            )
        };
        let both: [&[vk::SemaphoreSubmitInfo]; 2] = [waits, signals];
        let [waited, signalled] = both.map(|all| arena.collect(all.iter().map(|it| it.semaphore)));
        let stages = waits.iter().map(|it| second_scope(self.shaders.stages(it.stage_mask)));
        let mut submit = vk::SubmitInfo { p_next: info.p_next, ..Default::default() }
            .wait_semaphores(waited)
            .wait_dst_stage_mask(arena.collect(stages))
            .command_buffers(arena.collect(buffers.iter().map(|it| it.command_buffer)))
            .signal_semaphores(signalled);
        if self.has_timelines && both.iter().any(|all| !all.is_empty()) {
            let [waited, signalled] = both.map(|all| arena.collect(all.iter().map(|it| it.value)));
            let values = vk::TimelineSemaphoreSubmitInfo::default()
                .wait_semaphore_values(waited)
                .signal_semaphore_values(signalled);
            chain::push(arena, &mut submit.p_next, values);
        }
        if info.flags.contains(vk::SubmitFlags::PROTECTED) {
            let protected = vk::ProtectedSubmitInfo::default().protected_submit(true);
            chain::push(arena, &mut submit.p_next, protected);
        }
        if self.all_devices != 1 {
            let [waited, signalled] =
                both.map(|all| arena.collect(all.iter().map(|it| it.device_index)));
            let mask = |it: &vk::CommandBufferSubmitInfo| match it.device_mask {
                0 => self.all_devices,
                mask => mask,
            };
            let group = vk::DeviceGroupSubmitInfo::default()
                .wait_semaphore_device_indices(waited)
                .command_buffer_device_masks(arena.collect(buffers.iter().map(mask)))
                .signal_semaphore_device_indices(signalled);
            chain::push(arena, &mut submit.p_next, group);
        }
        submit
    }
}

hooks!(
    unsafe fn queue_submit2(
        part: &Synchronization2,
        queue: vk::Queue,
        count: u32,
        infos: *const vk::SubmitInfo2,
        fence: vk::Fence,
    ) -> VkResult<()> {
        let arena = Arena::default();
        // SAFETY: `infos` has `count` elements, and each becomes one submission in `arena`.
        unsafe {
            let submits = raw::slice(infos, count).iter().map(|it| part.submit_info(&arena, it));
            (part.next.queue_submit)(queue, count, arena.collect(submits).as_ptr(), fence).result()
        }
    }

    /// With synchronization2, a wait may name no stage.
    unsafe fn queue_submit(
        part: &Synchronization2,
        queue: vk::Queue,
        count: u32,
        infos: *const vk::SubmitInfo,
        fence: vk::Fence,
    ) -> VkResult<()> {
        let arena = Arena::default();
        // SAFETY: `infos` has `count` elements, each with a stage mask for each of its waits.
        unsafe {
            let stages =
                |it: &vk::SubmitInfo| raw::slice(it.p_wait_dst_stage_mask, it.wait_semaphore_count);
            let mut submits = raw::slice(infos, count);
            if submits.iter().flat_map(stages).any(|it| it.is_empty()) {
                submits = arena.collect(submits.iter().map(|it| {
                    it.wait_dst_stage_mask(
                        arena.collect(stages(it).iter().copied().map(second_scope)),
                    )
                }));
            }
            (part.next.queue_submit)(queue, count, submits.as_ptr(), fence).result()
        }
    }
);
