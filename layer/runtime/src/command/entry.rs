//! The way in for every command of a command buffer.

use vkmend_vk::guard::{Panic, attempt, catch, report};
use vkmend_vk::hooks::Hook;
use vkmend_vk::logged::Command::{self, *};
use vkmend_vk::logged::{self, Place, Recorder};
use vkmend_vk::{Arena, REFUSED, raw};

use super::deferred::{CommandBuffer, Mode, is_barrier};
use super::passes::{begins_pass, ends_pass};
use super::{Commands, lookup};
use crate::gpu::Services;
use crate::vk;

/// The hooks that `services` need. Few services care what happens between passes.
pub fn hooks(services: Services) -> impl Iterator<Item = &'static Hook> {
    const HOOKS: &[(Place, Hook)] = &logged::hooks::<CommandBuffer>();
    let needing = |place| match place {
        Place::Inside => &[Services::DRAWS][..],
        Place::Outside => &[Services::RENDERING, Services::SUBSTITUTES, Services::STREAM_QUERIES],
    };
    let is_needed = move |place| needing(place).iter().any(|&it| services.contains(it));
    HOOKS.iter().filter(move |it| is_needed(it.0)).map(|it| &it.1)
}

/// Whether the layer's own commands may have to stand before or after it. That is so of every
/// command that others can wait for, or that may lead to one.
#[inline(always)]
fn synchronizes(command: &Command) -> bool {
    begins_pass(command)
        || ends_pass(command)
        || is_barrier(command)
        || matches!(command, vkCmdSetEvent(..) | vkCmdSetEvent2(..) | vkCmdExecuteCommands(..))
}

impl Recorder for CommandBuffer {
    /// This is [`CommandBuffer::enter`], with a shorter way for the frequent commands.
    #[inline(always)]
    unsafe fn record<'a>(
        handle: vk::CommandBuffer,
        name: &'static str,
        command: impl Fn() -> Command<'a> + Copy,
    ) {
        // SAFETY: only this thread records into `handle`, in which `command` is valid.
        unsafe {
            let Some((buffer, commands)) = lookup(handle) else { return };
            let enter = || {
                let is_rare = synchronizes(&command())
                    || command().place() == Place::Outside
                    || matches!(command(), vkCmdNextSubpass(_) | vkCmdNextSubpass2(..));
                if !is_rare && buffer.mode == Mode::OnlyLogging {
                    buffer.take_in_range(commands, command());
                } else if !is_rare && !buffer.whole.is_logging() {
                    buffer.bake_and_take(commands, command);
                } else {
                    buffer.enter(commands, &command());
                }
            };
            if let Err(panic) = attempt(name, enter) {
                let again = (begins_pass(&command()) || ends_pass(&command())).then(command);
                recover(handle, name, panic, again);
            }
        }
    }
}

impl CommandBuffer {
    /// # Safety
    ///
    /// `command` must be valid in this command buffer, after those that it has had.
    #[inline(never)]
    pub(super) unsafe fn enter(&mut self, commands: &Commands, command: &Command) {
        // SAFETY: `command` is valid, so each of its pointers has the length beside it.
        unsafe {
            match *command {
                _ if self.whole.is_logging() => self.keep_in_whole(commands, command),
                vkCmdExecuteCommands(count, handles) if commands.objects.converts_rendering() => {
                    self.execute_or_inline(commands, raw::slice(handles, count));
                }
                _ if commands.objects.rules.resolves.is_some()
                    && self.take_in_pieces(commands, command) => {}
                _ => self.take_with_own_work(commands, *command),
            }
        }
    }

    /// Takes a command, and records around it the work that waits for one that [`synchronizes`].
    pub(super) unsafe fn take_with_own_work(&mut self, commands: &Commands, command: Command) {
        let (arena, has_work) = (Arena::default(), synchronizes(&command));
        let has_substitutes = has_work && commands.transfers.is_some();
        // SAFETY: `command` is valid, and so is each copy of it, which points into it or into `arena`.
        unsafe {
            let mut command = command;
            if has_work && commands.objects.rules.resolves.is_some() {
                command = self.take_out_resolves(commands, &arena, command);
            }
            if has_substitutes {
                self.finish_batch(commands);
                command = self.for_parts(commands, &arena, command);
            }
            self.bake_and_take(commands, || command);
            if has_substitutes {
                self.decode_after(commands, &command);
            }
            if ends_pass(&command) && self.recording.resolves.are_due() {
                self.caught_up(commands).record_resolves(commands);
            }
        }
    }

    /// Each type of `command` gets a copy of this, which knows the command that it has.
    #[inline(never)]
    unsafe fn bake_and_take<'a>(&mut self, commands: &Commands, command: impl Fn() -> Command<'a>) {
        // SAFETY: `command` is valid at this point.
        unsafe {
            if commands.baked.is_empty() || !self.bake(commands, &command()) {
                self.take(commands, command());
            }
        }
    }
}

/// After a panic, which fails the recording. A driver crashes on a pass that ends without having begun,
/// so such a command is tried `again`.
#[cold]
unsafe fn recover(handle: vk::CommandBuffer, name: &str, panic: Panic, again: Option<Command>) {
    // SAFETY: `handle` is this thread's, and `again` is its current command.
    unsafe {
        let Some((buffer, commands)) = lookup(handle) else { return };
        report(&commands.gpu.log, name, panic);
        buffer.recording.check(Err(REFUSED));
        if let Some(command) = again.filter(|_| !buffer.whole.is_logging()) {
            catch(&commands.gpu.log, "", || buffer.take_now(commands, &command));
        }
    }
}
