//! Secondary command buffers that begin dynamic rendering, where that becomes a render pass object.
//!
//! Only a primary can begin a render pass object. So a secondary that continues no pass is logged
//! whole, before anything else sees its commands. If it turns out to begin none, it is recorded when
//! it ends. Otherwise it stays empty, and each buffer that executes it records its commands.

use vkmend_vk::logged::Command::{self, *};
use vkmend_vk::raw;

use super::Commands;
use super::deferred::CommandBuffer;
use super::log::Log;
use super::secondary::ended;
use crate::vk;

/// All the commands of such a secondary.
#[derive(Default)]
pub struct Whole {
    log: Log,
    is_logging: bool,
    /// It begins a pass, or executes a secondary that does.
    is_inlined: bool,
}

impl Whole {
    pub fn begin(&mut self) {
        self.is_logging = true;
    }

    #[inline(always)]
    pub fn is_logging(&self) -> bool {
        self.is_logging
    }

    pub fn is_inlined(&self) -> bool {
        self.is_inlined
    }

    pub fn reset(&mut self) {
        self.log.reset();
        (self.is_logging, self.is_inlined) = (false, false);
    }
}

/// # Safety
///
/// `handle` must be a secondary that the current command executes.
unsafe fn inlined<'a>(handle: vk::CommandBuffer) -> Option<&'a CommandBuffer> {
    // SAFETY: the current command executes `handle`.
    unsafe { ended(handle) }.filter(|it| it.whole.is_inlined)
}

impl CommandBuffer {
    /// # Safety
    ///
    /// `command` must be the application's current one.
    pub(super) unsafe fn keep_in_whole(&mut self, commands: &Commands, command: &Command) {
        // SAFETY: each pointer of `command` has the length beside it.
        unsafe {
            self.whole.is_inlined |= match *command {
                vkCmdBeginRendering(_) => true,
                vkCmdExecuteCommands(count, handles) => {
                    raw::slice(handles, count).iter().any(|&it| inlined(it).is_some())
                }
                _ => false,
            };
            // Every extension whose structures the layer cannot copy is hidden, so this is invalid.
            if !self.whole.log.keep(commands, &mut self.recording.layouts, *command) {
                let why =
                    "a command of a secondary command buffer has a structure of an unknown type";
                self.recording.check(Err(commands.gpu.refuse(why)));
            }
        }
    }

    /// Records a secondary that was logged whole, unless only a primary can.
    pub(super) fn end_whole(&mut self, commands: &Commands) {
        if std::mem::take(&mut self.whole.is_logging) && !self.whole.is_inlined {
            let log = std::mem::take(&mut self.whole.log);
            // SAFETY: the `log` has all the commands of this buffer, which has had none yet.
            log.commands().iter().for_each(|command| unsafe { self.enter(commands, command) });
            self.whole.log = log;
        }
    }

    /// # Safety
    ///
    /// The current command must execute `secondaries`.
    pub(super) unsafe fn execute_or_inline(
        &mut self,
        commands: &Commands,
        secondaries: &[vk::CommandBuffer],
    ) {
        // SAFETY: this buffer may execute `secondaries`. No state is inherited by a secondary or from it,
        // so its commands mean the same here.
        unsafe {
            for run in secondaries.chunk_by(|&a, &b| inlined(a).or(inlined(b)).is_none()) {
                if let Some(CommandBuffer { recording, whole, .. }) = inlined(run[0]) {
                    self.recording.layouts.hold_all_of(&recording.layouts);
                    whole.log.commands().iter().for_each(|command| self.enter(commands, command));
                } else {
                    let command = vkCmdExecuteCommands(run.len() as u32, run.as_ptr());
                    self.take_with_own_work(commands, command);
                }
            }
        }
    }
}
