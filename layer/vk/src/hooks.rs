//! Tables of commands: what the layer calls down the chain, and what it hooks.

use std::ffi::CStr;

use crate::vk;

/// Answers as the next layer's `vkGet*ProcAddr` does.
pub type Lookup<'a> = &'a dyn Fn(&CStr) -> vk::PFN_vkVoidFunction;

pub type Pointer = unsafe extern "system" fn();

/// The spellings of one command. The first is the newest.
pub type Names = &'static [&'static CStr];

#[derive(Clone, Copy)]
pub struct Hook {
    pub names: Names,
    pub pointer: Pointer,
    /// For a caller that asks the instance: see [`crate::trampolines`].
    pub trampoline: Pointer,
}

/// A device command, whether or not the layer has a hook for it.
#[derive(Clone, Copy)]
pub struct Command {
    pub names: Names,
    /// For a caller that asks the instance: see [`crate::trampolines`].
    pub trampoline: Pointer,
}

impl Hook {
    pub const fn command(&self) -> Command {
        Command { names: self.names, trampoline: self.trampoline }
    }
}

/// Finds the hook for any spelling of a command.
pub fn find<'a>(hooks: impl IntoIterator<Item = &'a Hook>, name: &CStr) -> Option<&'a Hook> {
    hooks.into_iter().find(|hook| hook.names.contains(&name))
}

/// Finds a command beneath. An extension's spelling wins, since it is there only if it may be
/// called, while old drivers hand out core commands of any version.
pub fn find_beneath(lookup: Lookup, names: Names) -> vk::PFN_vkVoidFunction {
    names.iter().rev().find_map(|name| lookup(name))
}

/// Declares a structure of some of the [`commands`](mod@crate::commands) beneath, with `load`.
#[macro_export]
macro_rules! commands {
    ($(#[$doc:meta])* $vis:vis struct $table:ident { $($name:ident),* $(,)? }) => {
        $(#[$doc])*
        $vis struct $table {
            $(pub $name: $crate::commands::$name,)*
        }

        impl $table {
            pub fn load(lookup: $crate::hooks::Lookup) -> Self {
                Self { $($name: $crate::commands::$name.load(lookup),)* }
            }
        }
    };
}

/// Makes each function the hook of the [command](mod@crate::commands) that has its name, and lists
/// them in `HOOKS`. A function's first parameter is the [`Service`](crate::guard::Service) that it
/// belongs to, and the rest must be the command's.
#[macro_export]
macro_rules! hooks {
    (
        $($(#[$doc:meta])* unsafe fn $name:ident(
            $this:ident: &$service:ty, $handle:ident: $kind:ty $(, $parameter:ident: $type:ty)* $(,)?
        ) $(-> $result:ty)? $body:block)*
    ) => {
        $($(#[$doc])*
        #[allow(clippy::too_many_arguments)] // They are Vulkan's.
        unsafe fn $name($this: &$service, $handle: $kind $(, $parameter: $type)*) $(-> $result)? $body)*

        pub const HOOKS: &[$crate::hooks::Hook] = &[$({
            type Raw = <$crate::hooks!(@result $($result)?) as $crate::guard::Outcome>::Raw;
            #[allow(clippy::too_many_arguments)]
            unsafe extern "system" fn entry($handle: $kind $(, $parameter: $type)*) -> Raw {
                let name = concat!(module_path!(), "::", stringify!($name));
                // SAFETY: this is the command's contract, and the hook is handed out only where
                // its service is.
                unsafe {
                    $crate::guard::with($handle, name, |it| self::$name(it, $handle $(, $parameter)*))
                }
            }
            $crate::commands::$name.hook(entry)
        },)*];
    };
    (@result) => { () };
    (@result $result:ty) => { $result };
}
