//! Vulkan's commands, by their names in snake case: [`create_image`] is both the type of
//! `vkCreateImage` and its [`Declaration`].

#![allow(non_camel_case_types, non_upper_case_globals, clippy::too_many_arguments)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::transmute_copy;

use crate::hooks::{Command, Hook, Lookup, Names, Pointer};
use crate::log::Log;
pub use crate::logged::declarations::*;
use crate::vk::*;

/// What the registry says of one command, whose type is `F`.
pub struct Declaration<F> {
    pub(crate) names: Names,
    /// For a caller that asks the instance: see [`crate::trampolines`].
    pub(crate) trampoline: F,
    /// Stands in where nothing beneath has the command.
    pub(crate) absent: F,
}

impl<F: Copy> Declaration<F> {
    /// `function` as a `vkGet*ProcAddr` returns it.
    pub const fn pointer(&self, function: F) -> Pointer {
        // SAFETY: only this crate makes a declaration, and its `F` is a function pointer.
        unsafe { transmute_copy(&function) }
    }

    pub const fn hook(&self, function: F) -> Hook {
        Hook {
            names: self.names,
            pointer: self.pointer(function),
            trampoline: self.pointer(self.trampoline),
        }
    }

    /// A hook that only logs an error, and fails.
    pub const fn absent_hook(&self) -> Hook {
        self.hook(self.absent)
    }

    pub const fn command(&self) -> Command {
        Command { names: self.names, trampoline: self.pointer(self.trampoline) }
    }

    /// The command beneath, under any of its names.
    pub fn find(&self, lookup: Lookup) -> Option<F> {
        // SAFETY: `pointer` was asked for by a name of the command whose type is `F`.
        crate::hooks::find_beneath(lookup, self.names)
            .map(|pointer| unsafe { transmute_copy(&pointer) })
    }

    /// As [`Self::find`]. A command that is missing logs an error when it is called, and fails.
    pub fn load(&self, lookup: Lookup) -> F {
        self.find(lookup).unwrap_or(self.absent)
    }
}

/// What a command returns that nothing beneath has.
pub(crate) trait Absent: Default {
    fn failure() -> Self {
        Self::default()
    }
}

impl Absent for () {}
impl Absent for u64 {}
impl Absent for PFN_vkVoidFunction {}
impl Absent for Result {
    fn failure() -> Self {
        crate::REFUSED
    }
}

#[cold]
pub(crate) fn call_absent<R: Absent>(names: Names) -> R {
    let name = names[0].to_string_lossy();
    crate::log!(Log::DEFAULT, Error, "{name} was called, and the driver does not have it");
    R::failure()
}

pub(crate) const fn terminated(name: &'static str) -> &'static CStr {
    match CStr::from_bytes_with_nul(name.as_bytes()) {
        Ok(name) => name,
        Err(_) => panic!("a command's name has one terminator"),
    }
}

/// Declares commands. Each line begins with its kind:
///
/// - `instance`: it is called on an instance or a physical device, or on nothing.
/// - `device`: it is called on a device, a queue or a command buffer.
/// - `floats`: the same, with floats by value; see [`crate::vfp_abi`].
/// - `optional`: a device command of an instance extension, which a driver may ignore.
macro_rules! declare {
    ($($kind:ident $name:ident: $($spelling:ident)|+ ($($parameter:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[doc = concat!($("`", stringify!($spelling), "` "),+)]
        #[allow(clippy::extra_unused_lifetimes)] // Only some have a structure with a lifetime.
        pub type $name = for<'a> unsafe extern "system" fn($($type),*) -> $result;

        #[doc = concat!($("`", stringify!($spelling), "` "),+)]
        #[allow(clippy::extra_unused_lifetimes, clippy::unused_unit, unused_variables)]
        pub const $name: $crate::commands::Declaration<$name> = {
            const NAMES: $crate::hooks::Names =
                &[$($crate::commands::terminated(concat!(stringify!($spelling), "\0"))),+];
            #[inline]
            unsafe extern "system" fn absent<'a>($($parameter: $type),*) -> $result {
                declare!(@absent $kind)
            }
            let trampoline = declare!(@trampoline $kind $name ($($parameter: $type),*) -> $result);
            $crate::commands::Declaration { names: NAMES, trampoline, absent }
        };
    )*};
    (@absent optional) => { Default::default() };
    (@absent $kind:ident) => { $crate::commands::call_absent(NAMES) };
    (@trampoline instance $($rest:tt)*) => { absent };
    (@trampoline $kind:ident $name:ident
        ($handle:ident: $handle_type:ty $(, $parameter:ident: $type:ty)*) -> $result:ty
    ) => {{
        #[inline]
        unsafe extern "system" fn trampoline<'a>($handle: $handle_type $(, $parameter: $type)*) -> $result {
            // SAFETY: `handle` is a live dispatchable handle, and its route has this command's type.
            unsafe {
                let route = $crate::trampolines::route($handle, NAMES);
                let route = route.map_or(absent as $name, |it| std::mem::transmute::<_, $name>(it));
                across!($kind call route, $handle $(, $parameter)*)
            }
        }
        across!($kind enter trampoline, [] $($parameter)*)
    }};
}

include!("commands.in");

// The registry marks its extension as disabled, since only Android's loader calls it.
declare! {
    device queue_signal_release_image_android: vkQueueSignalReleaseImageANDROID
        (queue: Queue, count: u32, p_wait_semaphores: *const Semaphore, image: Image, p_fd: *mut c_int) -> Result;
}

#[test]
fn a_command_that_the_driver_lacks_fails() {
    let (nothing, device) = (&|_: &CStr| None, Device::null());
    assert!(device_wait_idle.find(nothing).is_none());
    // SAFETY: nothing looks at `device` or at the null structure.
    unsafe {
        assert_eq!(device_wait_idle.load(nothing)(device), Result::ERROR_UNKNOWN);
        let name_object = set_debug_utils_object_name_ext.load(nothing);
        assert_eq!(name_object(device, std::ptr::null()), Result::SUCCESS);
    }
}
