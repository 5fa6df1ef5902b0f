//! Dynamic viewports and scissors. Draw rules see all of them, and the driver may get only the first.

use vkmend_vk::raw::slice;

use super::states::grown;
use super::{Commands, Recording};
use crate::gpu::Services;
use crate::vk::{self, DynamicState};

recorded! {
    pub struct Viewports in viewports {
        cmd_set_viewport (first: u32, count: u32, values: *const vk::Viewport [count])
            => run |it, commands, _| {
                grown(&mut it.bound.state.viewports, first, count).copy_from_slice(slice(values, count));
                if let Some(count) = it.passed_on(commands, first, count) {
                    (commands.next.viewports.cmd_set_viewport)(it.handle, first, count, values);
                }
            };
        cmd_set_scissor (first: u32, count: u32, values: *const vk::Rect2D [count])
            => run |it, commands, _| {
                grown(&mut it.bound.state.scissors, first, count).copy_from_slice(slice(values, count));
                if let Some(count) = it.passed_on(commands, first, count) {
                    (commands.next.viewports.cmd_set_scissor)(it.handle, first, count, values);
                }
            };
        cmd_set_viewport_with_count (
            count: u32, values: *const vk::Viewport [count],
        ) => run |it, commands, _| {
            grown(&mut it.bound.state.viewports, 0, count).copy_from_slice(slice(values, count));
            it.bound.state.viewport.viewport_count = count;
            if let Some(count) = it.passed_on(commands, 0, count) {
                (commands.next.viewports.cmd_set_viewport_with_count)(it.handle, count, values);
            }
        };
        cmd_set_scissor_with_count (
            count: u32, values: *const vk::Rect2D [count],
        ) => run |it, commands, _| {
            grown(&mut it.bound.state.scissors, 0, count).copy_from_slice(slice(values, count));
            it.bound.state.viewport.scissor_count = count;
            if let Some(count) = it.passed_on(commands, 0, count) {
                (commands.next.viewports.cmd_set_scissor_with_count)(it.handle, count, values);
            }
        };
    }
}

impl Recording {
    /// How many of the `count` viewports or scissors from `first` on the driver gets now, if any.
    #[inline]
    fn passed_on(&mut self, commands: &Commands, first: u32, mut count: u32) -> Option<u32> {
        if first + count > 1 && commands.gpu.services.contains(Services::FIRST_VIEWPORT) {
            // The call was kept whole, so it cannot go straight to the driver later.
            self.plan.needs_hooks = true;
            count = (first == 0).into();
        }
        (count != 0 && !self.is_deferring()).then_some(count)
    }

    /// Sends a noted viewport to the driver, by the command that a pipeline with `dynamic` takes.
    pub(super) fn send_viewport(&mut self, commands: &Commands, dynamic: &[DynamicState], at: u32) {
        let counted = dynamic.contains(&DynamicState::VIEWPORT_WITH_COUNT);
        let all = self.bound.state.viewport.viewport_count;
        let (first, count) = if counted { (0, all) } else { (at, 1) };
        let Some(count) = self.passed_on(commands, first, count) else { return };
        let values = grown(&mut self.bound.state.viewports, first, count).as_ptr();
        // SAFETY: `values` has `count` viewports, and the application has used the same command.
        unsafe {
            match counted {
                true => (commands.next.viewports.cmd_set_viewport_with_count)(
                    self.handle,
                    count,
                    values,
                ),
                false => {
                    (commands.next.viewports.cmd_set_viewport)(self.handle, first, count, values)
                }
            }
        }
    }

    /// The same for the first scissor.
    pub(super) fn send_scissor(&mut self, commands: &Commands, dynamic: &[DynamicState]) {
        let counted = dynamic.contains(&DynamicState::SCISSOR_WITH_COUNT);
        let count = if counted { self.bound.state.viewport.scissor_count } else { 1 };
        let Some(count) = self.passed_on(commands, 0, count) else { return };
        let values = grown(&mut self.bound.state.scissors, 0, count).as_ptr();
        // SAFETY: `values` has `count` scissors, and the application has used the same command.
        unsafe {
            match counted {
                true => {
                    (commands.next.viewports.cmd_set_scissor_with_count)(self.handle, count, values)
                }
                false => (commands.next.viewports.cmd_set_scissor)(self.handle, 0, count, values),
            }
        }
    }
}
