//! Tables of commands: what a mend calls down the chain, and what it hooks.

use std::ffi::CStr;

use crate::vk;

/// Answers as `vkGet*ProcAddr` does, for whatever lies beneath a mend.
pub type Lookup<'a> = &'a dyn Fn(&CStr) -> vk::PFN_vkVoidFunction;

pub type Pointer = unsafe extern "system" fn();

/// The spellings of one command, each with its terminator.
pub type Names = &'static [&'static str];

pub struct Hook {
    pub names: Names,
    pub pointer: Pointer,
}

/// Finds the hook for any spelling of a command.
pub fn find(hooks: &[Hook], name: &CStr) -> vk::PFN_vkVoidFunction {
    let name = name.to_bytes_with_nul();
    let named = |hook: &&Hook| hook.names.iter().any(|known| known.as_bytes() == name);
    hooks.iter().find(named).map(|hook| hook.pointer)
}

/// Finds a command beneath. An extension's spelling wins, since it is there only if it may be
/// called, while old drivers hand out core commands of any version.
pub fn load(lookup: Lookup, names: Names) -> Pointer {
    /// Never called: a hook is handed out only if its command exists beneath.
    unsafe extern "system" fn absent() {}

    let found = names.iter().filter_map(|name| {
        Some((name.len(), lookup(CStr::from_bytes_with_nul(name.as_bytes()).ok()?)?))
    });
    found.max_by_key(|&(length, _)| length).map_or(absent, |(_, pointer)| pointer)
}

/// The name in a `PFN_vk…` type, then any other spellings.
macro_rules! names {
    ($pfn:ident $(| $alias:ident)*) => {
        &[
            concat!(stringify!($pfn), "\0").split_at("PFN_".len()).1,
            $(concat!(stringify!($alias), "\0"),)*
        ]
    };
}

/// Declares a structure of commands with `load` and `HOOKS`. A line is
/// `field: PFN_vkName | vkAlias => hook;`, without the hook for a command that is only called.
macro_rules! commands {
    (
        $(#[$doc:meta])*
        $vis:vis struct $table:ident {
            $($field:ident: $pfn:ident $(| $alias:ident)* $(=> $hook:path)?;)*
        }
    ) => {
        $(#[$doc])*
        $vis struct $table {
            $(pub $field: $crate::vk::$pfn,)*
        }

        impl $table {
            pub const HOOKS: &[$crate::frame::commands::Hook] =
                commands!(@hooks $([$pfn $(| $alias)*] $($hook)?;)*);

            pub fn load(lookup: $crate::frame::commands::Lookup) -> Self {
                use $crate::frame::commands::{Pointer, load};
                Self {
                    // SAFETY: the pointer was asked for by the name of this type.
                    $($field: unsafe {
                        let names = const { names!($pfn $(| $alias)*) };
                        std::mem::transmute::<Pointer, $crate::vk::$pfn>(load(lookup, names))
                    },)*
                }
            }
        }
    };
    (@hooks $($names:tt $($hook:path)?;)*) => {
        &[$($(commands!(@hook $names $hook),)?)*]
    };
    (@hook [$pfn:ident $(| $alias:ident)*] $hook:path) => {
        $crate::frame::commands::Hook {
            names: names!($pfn $(| $alias)*),
            // SAFETY: whoever asks for a command by name casts it back to this type.
            pointer: unsafe {
                std::mem::transmute::<$crate::vk::$pfn, $crate::frame::commands::Pointer>($hook)
            },
        }
    };
}
