//! The commands of command buffers, as values that can be kept: all the core ones, and those of
//! extensions that can stand inside a render pass.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals, clippy::too_many_arguments)]

use std::ffi::c_void;

use crate::deep_copy::Copier;
use crate::hooks::{Hook, Lookup};
use crate::vk::*;

/// Where a command stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// It begins a render pass, or can stand inside one.
    Inside,
    /// Only outside render passes.
    Outside,
}

const fn sets_dynamic_state(name: &str) -> bool {
    match name.as_bytes() {
        b"vkCmdSetDescriptorBufferOffsets2EXT"
        | b"vkCmdSetEvent"
        | b"vkCmdSetEvent2"
        | b"vkCmdSetDescriptorBufferOffsetsEXT"
        | b"vkCmdSetDeviceMask"
        | b"vkCmdSetRenderingAttachmentLocations"
        | b"vkCmdSetRenderingInputAttachmentIndices" => false,
        name => matches!(name, [b'v', b'k', b'C', b'm', b'd', b'S', b'e', b't', ..]),
    }
}

/// A line is a [`Place`], and then as for `declare!` without the command buffer. After a pointer
/// stands the method of [`Copier`] that copies what it points to.
macro_rules! logged {
    ($($place:ident $kind:ident $name:ident: $variant:ident $(| $alias:ident)*
        ($($parameter:ident: $type:ty $(= $copy:ident($($length:expr),*))?),*);
    )*) => {
        /// A command with its arguments, in Vulkan's order. An extension's spelling of a command
        /// becomes the core one.
        #[derive(Clone, Copy)]
        pub enum Command<'a> {
            $($variant($($type),*),)*
        }

        /// Takes every [`Command`] that an application records.
        pub trait Recorder {
            /// `name` is the command's, for messages. Each hook has its own type of `command`, so
            /// that it gets a copy of this that knows which command it has. It must not unwind.
            ///
            /// # Safety
            ///
            /// `command` must be valid in `handle`, which only this thread is recording.
            unsafe fn record<'a>(
                handle: CommandBuffer,
                name: &'static str,
                command: impl Fn() -> Command<'a> + Copy,
            );
        }

        /// Those commands of one device, beneath the layer.
        pub struct Table {
            $($name: declarations::$name,)*
        }

        impl Table {
            pub fn load(lookup: Lookup) -> Self {
                Self { $($name: declarations::$name.load(lookup),)* }
            }
        }

        impl Command<'_> {
            #[inline]
            pub fn place(&self) -> Place {
                match self {
                    $(Self::$variant(..) => Place::$place,)*
                }
            }

            /// Whether it sets state that a graphics pipeline may have statically.
            #[inline]
            pub fn sets_dynamic_state(&self) -> bool {
                match self {
                    $(Self::$variant(..) => const { sets_dynamic_state(stringify!($variant)) },)*
                }
            }

            /// Records it in `handle`.
            ///
            /// # Safety
            ///
            /// It must be valid there, and `table` must be that of `handle`'s device.
            // Unoptimized, each inlined copy has a stack frame of its own, and Wine's threads overflow.
            #[cfg_attr(not(debug_assertions), inline(always))]
            pub unsafe fn send(&self, table: &Table, handle: CommandBuffer) {
                // SAFETY: `self` is valid in `handle`.
                unsafe {
                    match *self {
                        $(Self::$variant($($parameter),*) => {
                            across!($kind call table.$name, handle $(, $parameter)*)
                        })*
                    }
                }
            }

            /// The same command, pointing into the copier's arena. If the copier meets something
            /// [unknown](Copier::unknown), that is good only during the application's call.
            ///
            /// # Safety
            ///
            /// Each pointer must lead to as much as Vulkan requires of it.
            #[cfg_attr(not(debug_assertions), inline(always))]
            pub unsafe fn copied(self, copier: &mut Copier) -> Command<'static> {
                // SAFETY: each pointer is followed for the length that the registry gives it. The
                // lifetime of a structure in ash is only a marker.
                unsafe {
                    std::mem::transmute::<Self, Command<'static>>(match self {
                        $(Self::$variant($($parameter),*) => {
                            $($(let $parameter = copier.$copy($parameter $(, $length)*);)?)*
                            Self::$variant($($parameter),*)
                        })*
                    })
                }
            }
        }

        /// The hooks that hand each command to `R`.
        pub const fn hooks<R: Recorder>() -> [(Place, Hook); [$(stringify!($name)),*].len()] {
            [$({
                #[allow(clippy::extra_unused_lifetimes)] // Only some have a structure with a lifetime.
                unsafe extern "system" fn $variant<'a, R: Recorder>(
                    handle: CommandBuffer $(, $parameter: $type)*
                ) {
                    // SAFETY: the application has called this command on `handle`.
                    unsafe { R::record(handle, stringify!($variant), move || Command::$variant($($parameter),*)) }
                }
                (Place::$place, declarations::$name.hook(across!($kind enter $variant, [R] $($parameter)*)))
            }),*]
        }

        pub(crate) mod declarations {
            use super::*;

            declare! {$(
                $kind $name: $variant $(| $alias)* (handle: CommandBuffer $(, $parameter: $type)*) -> ();
            )*}
        }
    };
}

include!("logged.in");
