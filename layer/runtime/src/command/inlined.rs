//! Secondary command buffers that begin dynamic rendering, where that becomes a render pass object.
//!
//! Only a primary can begin a render pass object. So a secondary that continues no pass is logged
//! whole, by hooks that stand in front of all others. If it turns out to begin none, it is recorded
//! when it ends. Otherwise it stays empty, and each buffer that executes it records its commands.

use vkmend_vk::deep_copy::Copier;
use vkmend_vk::guard::catch;
use vkmend_vk::hooks::{Hook, Lookup};
use vkmend_vk::logged::Command::{self, *};
use vkmend_vk::logged::{self, outside};
use vkmend_vk::{REFUSED, VkResult, raw};

use super::bindings::HeldLayouts;
use super::log::Log;
use super::secondary::ended;
use super::{Commands, lookup};
use crate::vk;

pub fn hooks() -> impl Iterator<Item = &'static Hook> {
    const INSIDE: &[Hook] = &logged::hooks::<Front>();
    const OUTSIDE: &[Hook] = &outside::hooks::<Front>();
    INSIDE.iter().chain(OUTSIDE).chain(HOOKS)
}

/// The commands behind those hooks.
pub struct Behind {
    inside: logged::Table,
    outside: outside::Table,
    end: vkmend_vk::commands::end_command_buffer,
}

impl Behind {
    pub fn load(lookup: Lookup) -> Self {
        Self {
            inside: logged::Table::load(lookup),
            outside: outside::Table::load(lookup),
            end: vkmend_vk::commands::end_command_buffer.load(lookup),
        }
    }
}

/// All the commands of a secondary.
#[derive(Default)]
pub struct Whole {
    log: Log,
    /// Each with the length that `log` had when it came. They point into its arena.
    outside: Vec<(usize, outside::Command<'static>)>,
    layouts: HeldLayouts,
    /// It begins a pass, or executes a secondary that does.
    begins_pass: bool,
}

impl Whole {
    /// False if the command has a structure that is newer than the layer.
    unsafe fn keep(&mut self, commands: &Commands, command: Command) -> bool {
        // SAFETY: `command` is the application's current one.
        unsafe {
            self.begins_pass |= match command {
                vkCmdBeginRendering(_) => true,
                vkCmdExecuteCommands(count, handles) => {
                    raw::slice(handles, count).iter().any(|&it| inlined(it).is_some())
                }
                _ => false,
            };
            self.log.keep(commands, &mut self.layouts, command)
        }
    }

    unsafe fn keep_outside(&mut self, command: outside::Command) -> bool {
        let mut copier = Copier::new(&self.log.arena);
        // SAFETY: `command` is the application's current one.
        let copy = unsafe { command.copied(&mut copier) };
        self.outside.extend(copier.unknown.is_none().then_some((self.log.commands().len(), copy)));
        copier.unknown.is_none()
    }

    /// # Safety
    ///
    /// Its commands must be valid in `handle`, to which no reference may be in use.
    unsafe fn record_in(&self, commands: &Commands, behind: &Behind, handle: vk::CommandBuffer) {
        let (log, mut first) = (self.log.commands(), 0);
        // SAFETY: the commands are valid in `handle`, in the order in which they came.
        unsafe {
            if let Some((buffer, _)) = lookup(handle) {
                buffer.recording.layouts.hold_all_of(&self.layouts);
            }
            let outside = self.outside.iter().map(|(end, command)| (*end, Some(command)));
            for (end, outside) in outside.chain([(log.len(), None)]) {
                log[first..end].iter().for_each(|it| send(commands, behind, handle, it));
                outside.inspect(|it| it.send(&behind.outside, handle));
                first = end;
            }
        }
    }
}

hooks!(
    /// Records a secondary that was logged, unless only a primary can.
    unsafe fn end_command_buffer(commands: &Commands, handle: vk::CommandBuffer) -> VkResult<()> {
        let behind = commands.behind.get().ok_or(REFUSED)?;
        // SAFETY: `handle` is this thread's. If it was logged, it has had none of its commands yet.
        unsafe {
            let whole = lookup(handle).and_then(|it| it.0.whole.take_if(|it| !it.begins_pass));
            whole.inspect(|whole| whole.record_in(commands, behind, handle));
            (behind.end)(handle).result()
        }
    }
);

/// # Safety
///
/// `handle` must be a secondary that the current command executes.
unsafe fn inlined<'a>(handle: vk::CommandBuffer) -> Option<&'a Whole> {
    // SAFETY: the current command executes `handle`.
    unsafe { ended(handle) }?.whole.as_deref()
}

#[inline(always)]
unsafe fn send(commands: &Commands, behind: &Behind, handle: vk::CommandBuffer, command: &Command) {
    // SAFETY: `command` is valid in `handle`.
    unsafe {
        match *command {
            vkCmdExecuteCommands(count, secondaries) => {
                execute(commands, behind, handle, raw::slice(secondaries, count))
            }
            _ => command.send(&behind.inside, handle),
        }
    }
}

#[inline(never)]
unsafe fn execute(
    commands: &Commands,
    behind: &Behind,
    handle: vk::CommandBuffer,
    secondaries: &[vk::CommandBuffer],
) {
    // SAFETY: `handle` may execute `secondaries`. No state is inherited by a secondary or from it, so
    // its commands mean the same in `handle`.
    unsafe {
        for run in secondaries.chunk_by(|&a, &b| inlined(a).or(inlined(b)).is_none()) {
            match inlined(run[0]) {
                Some(whole) => whole.record_in(commands, behind, handle),
                None => vkCmdExecuteCommands(run.len() as u32, run.as_ptr())
                    .send(&behind.inside, handle),
            }
        }
    }
}

struct Front;

impl Front {
    #[inline(always)]
    unsafe fn take(
        handle: vk::CommandBuffer,
        name: &str,
        keep: impl FnOnce(&Commands, &mut Whole) -> bool,
        send: impl FnOnce(&Commands, &Behind),
    ) {
        // SAFETY: only this thread records into `handle`. `send` runs with no reference to it in use.
        let Some((buffer, commands)) = (unsafe { lookup(handle) }) else { return };
        let Some(whole) = &mut buffer.whole else {
            catch(&commands.gpu.log, name, || commands.behind.get().map(|it| send(commands, it)));
            return;
        };
        if catch(&commands.gpu.log, name, || keep(commands, whole)) != Some(true) {
            log!(commands.gpu.log, Error, "a secondary command buffer cannot keep its {name}");
            buffer.recording.check(Err(REFUSED));
        }
    }
}

impl logged::Recorder for Front {
    #[inline(always)]
    unsafe fn record<'a>(
        handle: vk::CommandBuffer,
        name: &'static str,
        command: impl Fn() -> Command<'a>,
    ) {
        // SAFETY: `command` is the application's current one.
        unsafe {
            Self::take(
                handle,
                name,
                |commands, whole| whole.keep(commands, command()),
                |commands, behind| send(commands, behind, handle, &command()),
            );
        }
    }
}

impl outside::Recorder for Front {
    #[inline(always)]
    unsafe fn record<'a>(
        handle: vk::CommandBuffer,
        name: &'static str,
        command: impl Fn() -> outside::Command<'a>,
    ) {
        // SAFETY: `command` is the application's current one.
        unsafe {
            Self::take(
                handle,
                name,
                |_, whole| whole.keep_outside(command()),
                |_, behind| command().send(&behind.outside, handle),
            );
        }
    }
}
