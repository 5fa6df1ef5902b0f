//! Keeps the commands of a secondary command buffer or a deferred pass, each as a call that can be
//! made later.

use super::Recording;
use crate::fetch::Fetch;
use crate::frame::Arena;
use crate::vk;

#[derive(Default)]
pub struct Capture {
    active: bool,
    /// Holds the calls and their arrays.
    pub arena: Arena,
    calls: Vec<*const dyn Fn(vk::CommandBuffer)>,
    /// Why the buffer cannot be recorded again, if so.
    pub obstacle: Option<&'static str>,
}

impl Capture {
    pub fn start(&mut self) {
        self.active = true;
    }

    pub fn stop(&mut self) {
        self.active = false;
    }

    #[inline(always)]
    pub fn is_active(&self) -> bool {
        self.active
    }

    pub fn reset(&mut self) {
        self.calls.clear();
        self.arena.reset();
        (self.active, self.obstacle) = (false, None);
    }

    /// Keeps the call that `make` returns. Whatever it points to must be in the arena.
    #[cold]
    #[inline(never)]
    pub fn keep<Call: Fn(vk::CommandBuffer) + Copy>(&mut self, make: impl FnOnce(&Arena) -> Call) {
        let call: *const (dyn Fn(vk::CommandBuffer) + '_) = self.arena.keep(make(&self.arena));
        // SAFETY: only the lifetime changes, and `reset` forgets the calls along with the arena.
        self.calls.push(unsafe {
            std::mem::transmute::<
                *const (dyn Fn(vk::CommandBuffer) + '_),
                *const dyn Fn(vk::CommandBuffer),
            >(call)
        });
    }

    /// Makes every call on `target`, which is being recorded and holds the same layouts.
    pub fn replay(&self, target: vk::CommandBuffer) {
        // SAFETY: the calls are in the arena, which has not been reset.
        self.calls.iter().for_each(|&call| unsafe { (*call)(target) });
    }
}

/// Passes a command on, and takes a note of it.
#[inline(always)]
pub fn note(
    recording: &mut Recording,
    _: &Fetch,
    pass_on: impl Fn(),
    take: impl FnOnce(&mut Recording),
) {
    take(recording);
    pass_on();
}

/// Leaves it to `body` whether and when to pass a command on.
#[inline(always)]
pub fn run<PassOn: Fn()>(
    recording: &mut Recording,
    fetch: &Fetch,
    pass_on: PassOn,
    body: impl FnOnce(&mut Recording, &Fetch, PassOn),
) {
    body(recording, fetch, pass_on);
}

/// Passes on a command that the layer cannot copy.
pub fn uncopied(recording: &mut Recording, _: &Fetch, pass_on: impl Fn(), what: &'static str) {
    recording.capture.obstacle = Some(what);
    pass_on();
}

/// Gives a copying closure its parameter's type.
pub fn copied<T>(arena: &Arena, copy: impl FnOnce(&Arena) -> *const T) -> *const T {
    copy(arena)
}

/// Declares hooks for commands that can stand inside a render pass, and their table, which is the
/// field `$field` of `Fetch`. A line is
/// `name: PFN_vkName | vkAlias (parameters) => action argument;`.
///
/// A pointer parameter says how it is copied: `[length]`, or `= |arena| copy`. The action is a
/// function such as [`note`] or [`run`]; without one the command is just passed on.
///
/// The commands of every draw end in `, quickly |recording, fetch| done`. That is tried first, and
/// returns true if it has done all that the action would before passing the command on.
macro_rules! recorded {
    (
        pub struct $table:ident in $field:ident {$(
            $name:ident: $pfn:ident $(| $alias:ident)*
            ($($parameter:ident: $type:ty $([$length:expr])? $(= $copy:expr)?),* $(,)?)
            $(=> $action:ident $argument:expr)? $(, quickly $quick:expr)?;
        )*}
    ) => {
        commands! {
            pub struct $table {
                $($name: $pfn $(| $alias)* => $name;)*
            }
        }
        $(recorded! {
            @hook $name $field [$($quick)?] ($($parameter: $type),*) |handle| {
                $(recorded!(@release handle $action);)?
                super::with_recording(handle, |recording, fetch| {
                    if recording.capture.is_active() {
                        recording.capture.keep(move |_arena| {
                            $(
                                $(let $parameter = _arena.copy($parameter, $length);)?
                                $(let $parameter = super::capture::copied(_arena, $copy);)?
                            )*
                            move |target| $name(target, $($parameter),*)
                        });
                    }
                    let deferring = recording.is_deferring();
                    let pass_on = move || if !deferring {
                        (fetch.$field.$name)(handle, $($parameter),*);
                    };
                    recorded!(@act recording fetch pass_on $($action $argument)?)
                })
            }
        })*
    };
    (@hook $name:ident $field:ident [] ($($parameter:ident: $type:ty),*) |$handle:ident| $body:block) => {
        #[allow(clippy::too_many_arguments)] // They are Vulkan's.
        unsafe extern "system" fn $name($handle: vk::CommandBuffer, $($parameter: $type),*) {
            // SAFETY: valid usage, which a kept call meets again with its copies.
            unsafe { $body }
        }
    };
    (@hook $name:ident $field:ident [$quick:expr] ($($parameter:ident: $type:ty),*) $($rest:tt)*) => {
        #[allow(clippy::too_many_arguments)] // They are Vulkan's.
        unsafe extern "system" fn $name(handle: vk::CommandBuffer, $($parameter: $type),*) {
            // Reached by a jump, so that the quick way calls nothing and saves few registers.
            recorded!(@hook in_full $field [] ($($parameter: $type),*) $($rest)*);
            // SAFETY: valid usage.
            unsafe {
                let next = match super::quickly(handle, $quick) {
                    Some(fetch) => fetch.$field.$name,
                    None => in_full,
                };
                next(handle, $($parameter),*)
            }
        }
    };
    (@release $handle:ident uncopied) => { super::deferred::release($handle) };
    (@release $handle:ident generated) => { super::deferred::release($handle) };
    (@release $handle:ident $action:ident) => {};
    (@act $recording:ident $fetch:ident $pass_on:ident) => { $pass_on() };
    (@act $recording:ident $fetch:ident $pass_on:ident $action:ident $argument:expr) => {
        $action($recording, $fetch, $pass_on, $argument)
    };
}
