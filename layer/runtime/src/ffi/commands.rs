//! Tables of commands: what the layer calls down the chain, and what it hooks.

use std::ffi::CStr;

use crate::vk;

/// Answers as the next layer's `vkGet*ProcAddr` does.
pub type Lookup<'a> = &'a dyn Fn(&CStr) -> vk::PFN_vkVoidFunction;

pub type Pointer = unsafe extern "system" fn();

/// The spellings of one command, each with its terminator.
pub type Names = &'static [&'static str];

/// A function as a [`Pointer`]. `F` must be spelled out as the command's `PFN_vk…` type.
pub const fn erase<F: Copy>(function: F) -> Pointer {
    assert!(size_of::<F>() == size_of::<Pointer>());
    // SAFETY: `function` is a function pointer, and whoever asks for a command by name casts it
    // back to that name's type.
    unsafe { std::mem::transmute_copy(&function) }
}

#[derive(Clone, Copy)]
pub struct Hook {
    pub names: Names,
    pub pointer: Pointer,
    /// For a caller that asks the instance: see [`super::trampolines`].
    pub trampoline: Pointer,
}

/// Finds the hook for any spelling of a command.
pub fn find<'a>(hooks: impl IntoIterator<Item = &'a Hook>, name: &CStr) -> Option<&'a Hook> {
    let name = name.to_bytes_with_nul();
    hooks.into_iter().find(|hook| hook.names.iter().any(|known| known.as_bytes() == name))
}

/// Finds a command beneath. An extension's spelling wins, since it is there only if it may be
/// called, while old drivers hand out core commands of any version.
pub fn load(lookup: Lookup, names: Names) -> Pointer {
    /// Only the commands of an instance extension, which a driver may ignore, come here.
    extern "system" fn absent() -> vk::Result {
        vk::Result::SUCCESS
    }

    let found = names.iter().filter_map(|name| {
        Some((name.len(), lookup(CStr::from_bytes_with_nul(name.as_bytes()).ok()?)?))
    });
    let absent = erase::<extern "system" fn() -> vk::Result>(absent);
    found.max_by_key(|&(length, _)| length).map_or(absent, |(_, pointer)| pointer)
}

/// Declares a structure of commands, with `load`. A line is `field: PFN_vkName | vkAlias;`. A
/// function with the field's name makes that command's [`Hook`], and so checks its type.
macro_rules! commands {
    ($(#[$doc:meta])* $vis:vis struct $table:ident { $($field:ident: $pfn:ident $(| $alias:ident)*;)* }) => {
        $(#[$doc])*
        $vis struct $table {
            $(pub $field: $crate::vk::$pfn,)*
        }

        impl $table {
            pub fn load(lookup: $crate::ffi::commands::Lookup) -> Self {
                use $crate::ffi::commands::{Pointer, load};
                Self {
                    // SAFETY: the pointer was asked for by the name of this type.
                    $($field: unsafe {
                        let names = const { commands!(@names $pfn $($alias)*) };
                        std::mem::transmute::<Pointer, $crate::vk::$pfn>(load(lookup, names))
                    },)*
                }
            }

            $(#[allow(dead_code)] // Some commands are only called.
            pub const fn $field(
                hook: $crate::vk::$pfn,
                trampoline: $crate::vk::$pfn,
            ) -> $crate::ffi::commands::Hook {
                $crate::ffi::commands::Hook {
                    names: const { commands!(@names $pfn $($alias)*) },
                    pointer: $crate::ffi::commands::erase::<$crate::vk::$pfn>(hook),
                    trampoline: $crate::ffi::commands::erase::<$crate::vk::$pfn>(trampoline),
                }
            })*
        }
    };
    (@names $pfn:ident $($alias:ident)*) => {
        &[concat!(stringify!($pfn), "\0").split_at("PFN_".len()).1, $(concat!(stringify!($alias), "\0"),)*]
    };
}

/// The [`Hook`] of `$table::$name`, whose function is `$hook`.
macro_rules! hook {
    ($table:ident::$name:ident = $hook:ident($handle:ident: $kind:ty $(, $parameter:ident: $type:ty)*) -> $raw:ty) => {{
        const HOOK: $crate::ffi::commands::Hook = $table::$name($hook, trampoline);
        #[allow(clippy::too_many_arguments)] // They are Vulkan's.
        unsafe extern "system" fn trampoline($handle: $kind $(, $parameter: $type)*) -> $raw {
            // SAFETY: the first argument of a command is a live dispatchable handle, and its
            // route was found by this command's name.
            unsafe {
                let route = $crate::ffi::trampolines::route($handle, HOOK.names);
                let route: unsafe extern "system" fn($kind $(, $type)*) -> $raw =
                    std::mem::transmute(route);
                route($handle $(, $parameter)*)
            }
        }
        HOOK
    }};
}

/// Makes each function the hook of the command that has its name in the table `Calls`, and lists
/// them in `HOOKS`. A function's first parameter is the
/// [`Service`](super::guard::Service) that it belongs to, and the rest are the command's.
macro_rules! hooks {
    (
        $($(#[$doc:meta])* unsafe fn $name:ident(
            $this:ident: &$service:ty, $handle:ident: $kind:ty $(, $parameter:ident: $type:ty)* $(,)?
        ) $(-> $result:ty)? $body:block)*
    ) => {
        $($(#[$doc])*
        #[allow(clippy::too_many_arguments)] // They are Vulkan's.
        unsafe fn $name($this: &$service, $handle: $kind $(, $parameter: $type)*) $(-> $result)? $body)*

        pub const HOOKS: &[$crate::ffi::commands::Hook] = &[$({
            type Raw = <hooks!(@result $($result)?) as $crate::ffi::guard::Outcome>::Raw;
            #[allow(clippy::too_many_arguments)]
            unsafe extern "system" fn entry($handle: $kind $(, $parameter: $type)*) -> Raw {
                let name = concat!(module_path!(), "::", stringify!($name));
                // SAFETY: this is the command's contract, and the hook is handed out only where
                // its service is.
                unsafe {
                    $crate::ffi::guard::with($handle, name, |it| self::$name(it, $handle $(, $parameter)*))
                }
            }
            hook!(Calls::$name = entry($handle: $kind $(, $parameter: $type)*) -> Raw)
        },)*];
    };
    (@result) => { () };
    (@result $result:ty) => { $result };
}
