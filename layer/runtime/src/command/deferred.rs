//! One command buffer's commands, on their way from [`entry`](super::entry) to the driver.
//!
//! Whether a pass reads its attachments, and which jobs must run before it, is known only when it
//! ends: a pipeline that needs either may be made in the middle of it. So its commands are logged.
//! If none of them needs the layer, they are then forwarded to the driver. Otherwise they are
//! [interpreted](super::interpret), once.
//!
//! Forwarded commands are not looked at, but stay in the log. What they have bound is derived from
//! there when the interpreter next needs it.

use vkmend_vk::VkResult;
use vkmend_vk::logged::Command::{self, *};
use vkmend_vk::logged::Place;

use super::baking::Baking;
use super::inlined::Whole;
use super::log::Log;
use super::needs::{Needed, Needs, is_dispatch, is_draw};
use super::passes::{Begin, ends_pass};
use super::{Commands, Recording};

/// All that the layer has of one of the application's command buffers.
#[derive(Default)]
pub struct CommandBuffer {
    /// It knows of the log's commands before `tracked`, and of no later ones.
    pub recording: Recording,
    pub log: Log,
    pub whole: Whole,
    tracked: usize,
    /// The log's commands from here on have not reached the driver.
    sent: usize,
    pub(super) mode: Mode,
    needed: Needed,
    pub(super) baking: Baking,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    /// Commands reach the driver as they come.
    #[default]
    Direct,
    /// It is inside a deferred pass, or is a secondary that continues one.
    Deferring,
    /// The same on a device with neither baked state nor size tables, where a command is only logged.
    OnlyLogging,
}

impl Mode {
    pub fn deferring(commands: &Commands) -> Self {
        if commands.baked.is_empty() && !commands.has_size_tables {
            Self::OnlyLogging
        } else {
            Self::Deferring
        }
    }
}

impl CommandBuffer {
    #[inline(always)]
    fn is_deferring(&self) -> bool {
        self.mode != Mode::Direct
    }

    pub fn new(recording: Recording) -> Self {
        Self { recording, ..Self::default() }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn take(&mut self, commands: &Commands, command: Command) {
        // SAFETY: `command` is the application's current one.
        unsafe {
            if commands.has_size_tables {
                self.needed.note_ranges(commands, &command);
            }
            self.take_in_range(commands, command);
        }
    }

    /// [`Self::take`], where no range has to be checked.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn take_in_range(&mut self, commands: &Commands, command: Command) {
        // SAFETY: `command` is the application's current one.
        unsafe {
            let is_deferring = self.is_deferring();
            self.needed.note(commands, &command, is_deferring);
            if !is_deferring || ends_pass(&command) || !self.keep(commands, command) {
                self.take_now(commands, &{ command });
            }
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn keep(&mut self, commands: &Commands, command: Command) -> bool {
        // SAFETY: `command` is the application's current one.
        unsafe { self.log.keep(commands, &mut self.recording.layouts, command) }
    }

    /// Takes a command that is outside a deferred pass, begins or ends one, or cannot be kept.
    #[inline(never)]
    pub(super) unsafe fn take_now(&mut self, commands: &Commands, command: &Command) {
        // SAFETY: `command` is the application's current one.
        unsafe {
            if self.is_deferring() {
                if !self.release(commands, ends_pass(command)) {
                    return;
                }
            } else if Begin::of(command).is_some_and(|it| it.is_deferred(commands)) {
                if self.keep(commands, *command) {
                    self.mode = Mode::deferring(commands);
                } else {
                    self.caught_up(commands).begin_pass(commands, command, Needs::UNKNOWN, &[]);
                }
                return;
            }
            let is_plain = self.is_plain(commands);
            self.needed.clear();
            if ends_pass(command) {
                self.recording.end_pass(commands, command);
            } else if is_plain && (binds_nothing(command) || self.keep(commands, *command)) {
                self.sent = self.log.commands().len();
                self.recording.out.pass_on(command);
            } else {
                self.caught_up(commands).interpret(commands, std::slice::from_ref(command));
            }
            self.trim();
        }
    }

    /// Whether the commands that have not reached the driver can do so as they came.
    fn is_plain(&self, commands: &Commands) -> bool {
        !self.needed.so_far.intersects(Needs::INTERPRETER)
            && self.recording.can_draw_directly()
            && self.needed.suits(self.recording.pass.as_ref())
            && !commands.objects.block_views.any_for_storage()
    }

    /// Gives the driver what was deferred: when that has ended, or at a command that cannot be kept.
    /// False for a secondary that can be recorded only once it is executed.
    unsafe fn release(&mut self, commands: &Commands, has_ended: bool) -> bool {
        if self.recording.secondaries.is_kept() {
            // SAFETY: the log has the whole secondary so far.
            return unsafe { self.release_secondary(commands, has_ended) };
        }
        let is_plain = has_ended && self.is_plain(commands);
        let mut needs = self.needed.so_far;
        needs.set(Needs::INTERPRETER, !is_plain);
        needs.set(Needs::UNKNOWN, !has_ended);
        if !is_plain {
            self.caught_up(commands);
        }
        let (first, end) = (self.sent, self.log.commands().len());
        self.mode = Mode::Direct;
        // SAFETY: the log has copies of the application's commands, and the `first` begins the pass.
        unsafe {
            let [begin, pass @ ..] = &self.log.commands()[first..] else { return true };
            self.recording.begin_pass(commands, begin, needs, pass);
            if is_plain && self.is_plain(commands) {
                self.sent = end;
                self.recording.out.forward(pass);
            } else {
                self.caught_up(commands);
                (self.tracked, self.sent) = (end, end);
                let pass = &self.log.commands()[first + 1..];
                self.recording.interpret(commands, pass);
            }
        }
        true
    }

    /// Records a secondary for its pass as the application wrote that, unless it needs more.
    unsafe fn release_secondary(&mut self, commands: &Commands, has_ended: bool) -> bool {
        // Only the interpreter notes which counters are written, for the jobs of the primary.
        let writes_counter = self.needed.so_far.contains(Needs::WRITES_COUNTER);
        let (is_plain, all) =
            (has_ended && !writes_counter && self.is_plain(commands), self.log.commands());
        let (recording, mut needs) = (&mut self.recording, self.needed.so_far);
        needs |= recording.secondaries.needs;
        needs.set(Needs::INTERPRETER, !is_plain);
        recording.secondaries.lacks_commands |= !has_ended;
        // SAFETY: the log has copies of all the commands of the secondary so far.
        unsafe {
            if is_plain {
                recording.out.forward(all);
            } else if recording.reads_attachments(commands, needs, all) {
                needs |= Needs::READS_ATTACHMENTS | Needs::PRIMARY;
            } else if !needs.contains(Needs::PRIMARY)
                && !recording.interpret_secondary(commands, all)
            {
                needs |= Needs::PRIMARY;
            }
        }
        recording.secondaries.needs = needs - Needs::MAY_READ_ATTACHMENTS;
        if !needs.contains(Needs::PRIMARY) {
            (self.tracked, self.sent, self.mode) = (all.len(), all.len(), Mode::Direct);
        }
        !self.is_deferring()
    }

    /// `recording`, brought up to date with the commands that were forwarded.
    pub fn caught_up(&mut self, commands: &Commands) -> &mut Recording {
        let Recording { bound, layouts, .. } = &mut self.recording;
        for command in
            &self.log.commands()[std::mem::replace(&mut self.tracked, self.sent)..self.sent]
        {
            // SAFETY: `command` is a copy of the application's next one.
            unsafe { bound.track(commands, layouts, command) };
        }
        &mut self.recording
    }

    /// Empties the log if nothing will look at it again.
    fn trim(&mut self) {
        if self.tracked == self.log.commands().len() && !self.recording.secondaries.is_kept() {
            self.log.clear();
            (self.tracked, self.sent) = (0, 0);
        }
    }

    /// `vkEndCommandBuffer`
    pub fn end(&mut self, commands: &Commands) -> VkResult<()> {
        self.end_whole(commands);
        self.finish_batch(commands);
        let is_kept = self.recording.secondaries.is_kept();
        if self.is_deferring() && is_kept {
            // SAFETY: the log has the whole secondary.
            unsafe { self.release_secondary(commands, true) };
        }
        let result = self.recording.finish(commands);
        if !is_kept && !self.whole.is_inlined() {
            self.log.clear();
            self.recording.layouts.clear();
        }
        (self.tracked, self.sent, self.mode) = (0, 0, Mode::Direct);
        result
    }

    /// Lets go of all that the last recording held. Memory is kept for the next.
    pub fn reset(&mut self, commands: &Commands) {
        self.recording.reset(commands);
        self.log.reset();
        self.whole.reset();
        self.baking.reset();
        (self.tracked, self.sent, self.mode, self.needed) = Default::default();
    }
}

/// True of the frequent and the large commands that change nothing that the layer tracks.
fn binds_nothing(command: &Command) -> bool {
    is_draw(command)
        || is_dispatch(command)
        || is_barrier(command)
        || command.place() == Place::Outside
}

#[inline(always)]
pub fn is_barrier(command: &Command) -> bool {
    matches!(
        command,
        vkCmdPipelineBarrier(..)
            | vkCmdPipelineBarrier2(_)
            | vkCmdWaitEvents(..)
            | vkCmdWaitEvents2(..)
    )
}
