//! Commands that are kept for later: the application's, and those for the driver.

use vkmend_vk::Arena;
use vkmend_vk::deep_copy::Copier;
use vkmend_vk::logged::{Command, Table};

use super::Commands;
use super::bindings::HeldLayouts;
use crate::vk;

/// A log may keep this much memory for the next recording, however little the last one used.
const ALWAYS_KEPT_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Log {
    commands: Vec<Command<'static>>,
    /// Holds all that the commands point to.
    pub arena: Arena,
    /// The most commands that it has held at once, since its reset.
    longest: usize,
    /// The same over its last few recordings. It falls by a quarter with each.
    recent: usize,
}

impl Log {
    /// Appends a copy. False, with nothing appended, if the command has a structure that is newer
    /// than the layer.
    ///
    /// # Safety
    ///
    /// The pointers of `command` must be valid.
    #[inline(always)]
    pub unsafe fn push(&mut self, command: Command) -> bool {
        let mut copier = Copier::new(&self.arena);
        // SAFETY: the pointers of `command` are valid.
        let copy = unsafe { command.copied(&mut copier) };
        if copier.unknown.is_some() {
            return false;
        }
        // With `Vec::push` alone, every hook would save its arguments around a call that it seldom makes.
        match self.commands.len() == self.commands.capacity() {
            true => self.grow_and_push(&{ copy }),
            false => self.commands.push(copy),
        }
        true
    }

    #[cold]
    #[inline(never)]
    fn grow_and_push(&mut self, command: &Command<'static>) {
        self.commands.push(*command);
    }

    /// As [`Self::push`], with whatever the application may destroy once the command has returned.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn keep(
        &mut self,
        commands: &Commands,
        layouts: &mut HeldLayouts,
        command: Command,
    ) -> bool {
        // SAFETY: the pointers of `command` are valid.
        unsafe {
            layouts.hold_for(commands, &command);
            match command {
                Command::vkCmdPushDescriptorSetWithTemplate(..)
                | Command::vkCmdPushDescriptorSetWithTemplate2(_) => {
                    super::push::log_template(commands, self, &{ command })
                }
                _ => self.push(command),
            }
        }
    }

    /// Appends a command that `make` builds in the log's own arena.
    ///
    /// # Safety
    ///
    /// The command must point only into that arena.
    pub unsafe fn push_with(&mut self, make: impl for<'a> FnOnce(&'a Arena) -> Command<'a>) {
        // SAFETY: the command is dropped with the arena. Its lifetime is only a marker.
        self.commands
            .push(unsafe { std::mem::transmute::<Command, Command<'static>>(make(&self.arena)) });
    }

    /// Their pointers are valid until the log is cleared.
    #[inline(always)]
    pub fn commands(&self) -> &[Command<'_>] {
        &self.commands
    }

    pub fn clear(&mut self) {
        if !self.commands.is_empty() {
            self.longest = self.longest.max(self.commands.len());
            self.commands.clear();
            self.arena.reset();
        }
    }

    /// Clears it, and gives its memory back if the last few recordings needed far less, or the last
    /// one none.
    pub fn reset(&mut self) {
        self.clear();
        self.recent = match std::mem::take(&mut self.longest) {
            0 => 0,
            longest => longest.max(self.recent / 4 * 3),
        };
        let needed = (4 * self.recent * size_of::<Command>()).max(ALWAYS_KEPT_BYTES);
        if self.commands.capacity() * size_of::<Command>() > needed
            || self.arena.bytes_held() > 4 * needed
        {
            *self = Self::default();
        }
    }
}

/// The way to the driver for every command that can stand in a render pass.
///
/// What must be recorded before a pass, such as a job, shows only while its draws are interpreted.
/// So the commands for that pass can be held back meanwhile.
pub struct Output {
    handle: vk::CommandBuffer,
    /// It lives as long as the device.
    table: *const Table,
    held: Log,
    is_holding: bool,
    /// The held commands from here on belong to a pass that could not begin.
    first_dropped: Option<usize>,
}

impl Default for Output {
    fn default() -> Self {
        Self::new(vk::CommandBuffer::null(), std::ptr::null())
    }
}

impl Output {
    pub fn new(handle: vk::CommandBuffer, table: *const Table) -> Self {
        Self { handle, table, held: Log::default(), is_holding: false, first_dropped: None }
    }

    /// # Safety
    ///
    /// `command` must be valid after those that were emitted before it.
    #[inline(always)]
    pub unsafe fn emit(&mut self, command: Command) {
        // SAFETY: `command` is valid in `handle`, now or when the held commands are sent. One that
        // cannot be copied is never the layer's, and ends the deferral of its pass.
        unsafe {
            match self.is_holding {
                true => _ = self.held.push(command),
                false => command.send(&*self.table, self.handle),
            }
        }
    }

    /// Emits one of the application's commands as it came.
    ///
    /// # Safety
    ///
    /// As for [`Self::emit`]. While commands are held, `command` must be one of the application's
    /// log, which outlasts them.
    #[inline(never)]
    pub unsafe fn pass_on(&mut self, command: &Command) {
        // SAFETY: what `command` points to lasts until it is sent. Its lifetime is only a marker.
        unsafe {
            match self.is_holding {
                true => self
                    .held
                    .commands
                    .push(std::mem::transmute::<Command, Command<'static>>(*command)),
                false => command.send(&*self.table, self.handle),
            }
        }
    }

    /// Sends commands straight to the driver.
    ///
    /// # Safety
    ///
    /// They must be valid there, in this order.
    #[inline(never)]
    pub unsafe fn forward(&self, commands: &[Command]) {
        let Self { table, handle, .. } = *self;
        // SAFETY: `table` is that of the device of `handle`.
        commands.iter().for_each(|command| unsafe { command.send(&*table, handle) });
    }

    /// Holds back all that is emitted from now on. Returns how many commands are held already.
    pub fn hold(&mut self) -> usize {
        self.is_holding = true;
        self.held.commands.len()
    }

    /// Has all that is emitted until the next [`Self::send_held`] never reach the driver.
    pub fn drop_from_here(&mut self) {
        self.first_dropped = Some(self.hold());
    }

    pub fn held(&self) -> &[Command<'_>] {
        self.held.commands()
    }

    pub fn is_holding(&self) -> bool {
        self.is_holding
    }

    /// Has later commands overtake the held ones.
    pub fn stop_holding(&mut self) {
        self.is_holding = false;
    }

    /// Sends the held commands from `first` on, and drops the others.
    ///
    /// # Safety
    ///
    /// They must still be valid after those that have overtaken them.
    pub unsafe fn send_held(&mut self, first: usize) {
        self.first_dropped.take().inspect(|&end| self.held.commands.truncate(end));
        // SAFETY: the `held` commands from `first` on are valid.
        unsafe { self.forward(self.held.commands.get(first..).unwrap_or_default()) };
        self.held.clear();
        self.is_holding = false;
    }

    pub fn reset(&mut self) {
        self.held.reset();
        (self.is_holding, self.first_dropped) = (false, None);
    }
}
