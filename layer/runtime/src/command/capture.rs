//! Keeps the commands of a secondary command buffer or a deferred pass, each as a call that can be
//! made later: to the driver, or to the layer's hooks again.

use vkmend_vk::Arena;
use vkmend_vk::deep_copy::Copier;

use super::tables::Tables;
use super::{Commands, Recording};
use crate::pipeline::draw;
use crate::vk;

type Call<'a> = dyn Fn(vk::CommandBuffer, &Tables) + 'a;

#[derive(Default)]
pub struct Capture {
    pub active: bool,
    /// Holds the calls and their arrays.
    pub arena: Arena,
    calls: Vec<*const Call<'static>>,
    /// A command that could not be kept, so that the buffer cannot be recorded again.
    pub obstacle: Option<&'static str>,
}

impl Capture {
    pub fn reset(&mut self) {
        self.calls.clear();
        self.arena.reset();
        (self.active, self.obstacle) = (false, None);
    }

    /// Keeps the call that `make` returns, which must point only to the copier's copies. False if
    /// it has a structure that cannot be copied whole.
    #[inline(always)]
    pub fn keep<C: Fn(vk::CommandBuffer, &Tables) + Copy>(
        &mut self,
        make: impl FnOnce(&mut Copier) -> C,
    ) -> bool {
        let mut copier = Copier::new(&self.arena);
        let call: *const Call = self.arena.keep(make(&mut copier));
        if copier.unknown.is_none() {
            // SAFETY: only `call`'s lifetime changes, and `reset` forgets it along with the arena.
            self.calls
                .push(unsafe { std::mem::transmute::<*const Call, *const Call<'static>>(call) });
        }
        copier.unknown.is_none()
    }

    /// Makes every call on `target`, which is being recorded and holds the same layouts.
    pub fn replay(&self, target: vk::CommandBuffer, tables: &Tables) {
        // SAFETY: each `call` is in the arena, which has not been reset.
        self.calls.iter().for_each(|&call| unsafe { (*call)(target, tables) });
    }
}

/// Declares hooks for commands that can stand inside a render pass, and their table, which is the
/// field `$field` of [`Tables`]. A line is `name (parameters) action;`.
///
/// A pointer parameter says how it is copied: `[length]` for plain data, `{length}` for structures
/// with a tag, or `= |arena| copy`. After the parameters, `keeps_itself` marks a command whose
/// action keeps it.
///
/// The action is `=> note |recording, commands| …`, after which the command is passed on, or
/// `=> run |recording, commands, pass_on| …`. While a pass is deferred, nothing is passed on.
macro_rules! recorded {
    (
        $(#[$doc:meta])*
        pub struct $table:ident in $field:ident {$(
            $name:ident
            ($($parameter:ident: $type:ty $([$length:expr])? $({$count:expr})? $(= $copy:expr)?),* $(,)?)
            $($keeping:ident)? $(=> $action:ident $closure:expr)?;
        )*}
    ) => {
        commands! { $(#[$doc])* pub struct $table { $($name,)* } }

        impl $table {
            pub const HOOKED: Self = Self { $($name,)* };
            pub const HOOKS: &[vkmend_vk::hooks::Hook] =
                &[$(vkmend_vk::commands::$name.hook($name),)*];
        }

        $(#[allow(clippy::too_many_arguments, unused_unsafe)] // The parameters are Vulkan's.
        unsafe extern "system" fn $name(handle: vk::CommandBuffer, $($parameter: $type),*) {
            let hook = concat!(module_path!(), "::", stringify!($name));
            // SAFETY: the application records into `handle` from one thread, and each pointer has
            // the length that its line gives; a kept call has copies of them.
            unsafe {
                let is_too_early = super::with_recording(handle, hook, |recording, commands| {
                    if recording.capture.active && !recorded!(@keep [$($keeping)?] recording.capture.keep(move |_copier| {
                        $(
                            $(let $parameter = _copier.arena.copy($parameter, $length);)?
                            $(let $parameter = _copier.structures($parameter, $count);)?
                            $(let $parameter = super::capture::copied(_copier.arena, $copy);)?
                        )*
                        move |target, tables: &super::tables::Tables| (tables.$field.$name)(target, $($parameter),*)
                    })) {
                        recording.capture.obstacle = Some(stringify!($name));
                        if recording.is_deferring() {
                            return true;
                        }
                    }
                    let deferring = recording.is_deferring();
                    let pass_on = move || if !deferring {
                        (commands.next.$field.$name)(handle, $($parameter),*);
                    };
                    recorded!(@act recording commands pass_on $($action $closure)?);
                    false
                });
                if is_too_early == Some(true) {
                    super::deferred::release(handle, false);
                    $name(handle, $($parameter),*);
                }
            }
        })*
    };
    (@keep [] $keep:expr) => { $keep };
    (@keep [keeps_itself] $keep:expr) => { true };
    (@act $recording:ident $commands:ident $pass_on:ident) => { $pass_on() };
    (@act $recording:ident $commands:ident $pass_on:ident $action:ident $closure:expr) => {
        super::capture::$action($recording, $commands, $pass_on, $closure)
    };
}

#[inline(always)]
pub fn note(
    recording: &mut Recording,
    commands: &Commands,
    pass_on: impl Fn(),
    take: impl FnOnce(&mut Recording, &Commands),
) {
    take(recording, commands);
    pass_on();
}

#[inline(always)]
pub fn run<PassOn: Fn()>(
    recording: &mut Recording,
    commands: &Commands,
    pass_on: PassOn,
    body: impl FnOnce(&mut Recording, &Commands, PassOn),
) {
    body(recording, commands, pass_on);
}

/// The action of a drawing command.
#[inline(always)]
pub fn draw(
    recording: &mut Recording,
    commands: &Commands,
    pass_on: impl Fn(),
    call: impl FnOnce() -> draw::Call,
) {
    if recording.can_draw_directly() {
        pass_on()
    } else {
        recording.note_draw_stores(commands);
        recording.draw_slow_path(commands, &pass_on, &call())
    }
}

/// The action of a drawing command that can be [rare](draw::Call::is_multi_indirect_or_byte_count).
#[inline(always)]
pub fn maybe_rare(
    recording: &mut Recording,
    commands: &Commands,
    pass_on: impl Fn(),
    call: impl FnOnce() -> draw::Call,
) {
    let call = call();
    if recording.can_draw_directly()
        && !(call.is_multi_indirect_or_byte_count() && recording.has_draw_rules())
    {
        pass_on()
    } else {
        recording.note_draw_stores(commands);
        recording.draw_slow_path(commands, &pass_on, &call)
    }
}

/// Gives a copying closure its parameter's type.
pub fn copied<T>(arena: &Arena, copy: impl FnOnce(&Arena) -> *const T) -> *const T {
    copy(arena)
}
