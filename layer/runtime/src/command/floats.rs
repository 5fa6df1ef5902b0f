//! The dynamic states that take floats by value.
//!
//! On 32-bit Android, Vulkan's functions take floats in VFP registers (`aapcs-vfp`), while the
//! platform, and with it every Rust function, takes them in core registers. There these hooks are
//! entered, and call on, through a few instructions that move them across.

use super::tables::Tables;
use super::{Recording, with_recording};
use crate::ffi::commands::{Hook, Pointer};
use crate::ffi::trampolines;
use crate::vk;

#[cfg(not(all(target_os = "android", target_arch = "arm")))]
macro_rules! across {
    (enter $function:ident($($parameter:ident),*)) => { $function };
    (call $command:expr, $handle:expr $(, $argument:ident)*) => { ($command)($handle $(, $argument)*) };
}

#[cfg(all(target_os = "android", target_arch = "arm"))]
macro_rules! across {
    (enter $function:ident($($parameter:ident),*)) => {{
        #[unsafe(naked)]
        unsafe extern "system" fn entry(_: vk::CommandBuffer $(, $parameter: f32)*) {
            std::arch::naked_asm!(".fpu vfpv3-d16", "vmov r1, s0", "vmov r2, s1", "vmov r3, s2", "b {}", sym $function);
        }
        entry
    }};
    (call $command:expr, $handle:expr $(, $argument:ident)*) => {{
        let [a, b, c, ..] = [$($argument,)* 0.0, 0.0];
        call_with_vfp($handle, a, b, c, $command as *const ())
    }};
}

/// The fifth argument is on the stack.
#[cfg(all(target_os = "android", target_arch = "arm"))]
#[unsafe(naked)]
unsafe extern "system" fn call_with_vfp(
    _: vk::CommandBuffer,
    _: f32,
    _: f32,
    _: f32,
    _: *const (),
) {
    std::arch::naked_asm!(
        ".fpu vfpv3-d16",
        "vmov s0, r1",
        "vmov s1, r2",
        "vmov s2, r3",
        "ldr r12, [sp]",
        "bx r12"
    );
}

/// A line is `name: PFN_vkName (floats) => |recording| note;`.
macro_rules! floats {
    ($($name:ident: $pfn:ident ($($parameter:ident),*) => $note:expr;)*) => {
        commands! { pub struct Floats { $($name: $pfn;)* } }

        impl Floats {
            pub const HOOKED: Self = Self { $($name: across!(enter $name($($parameter),*)),)* };
            pub const HOOKS: &[Hook] = &[$({
                const HOOK: Hook = Floats::$name(Floats::HOOKED.$name, across!(enter trampoline($($parameter),*)));
                unsafe extern "system" fn trampoline(handle: vk::CommandBuffer $(, $parameter: f32)*) {
                    // SAFETY: `handle` is live, and its route was found by this command's name.
                    unsafe {
                        let route = trampolines::route(handle, HOOK.names);
                        across!(call std::mem::transmute::<Pointer, vk::$pfn>(route), handle $(, $parameter)*)
                    }
                }
                HOOK
            },)*];
        }

        $(unsafe extern "system" fn $name(handle: vk::CommandBuffer $(, $parameter: f32)*) {
            // SAFETY: the application records into `handle` from one thread, and `target` is being
            // recorded when a kept call is made.
            unsafe {
                let call = move |target, tables: &Tables| across!(call tables.floats.$name, target $(, $parameter)*);
                with_recording(handle, concat!(module_path!(), "::", stringify!($name)), |it, commands| {
                    ($note)(&mut *it);
                    if it.capture.active {
                        it.capture.keep(|_| call);
                    }
                    if !it.is_deferring() {
                        call(handle, &commands.next);
                    }
                });
            }
        })*
    };
}

floats! {
    line_width: PFN_vkCmdSetLineWidth (width)
        => |it: &mut Recording| it.bound.state.rasterization.line_width = width;
    depth_bias: PFN_vkCmdSetDepthBias (constant, clamp, slope) => |it: &mut Recording| {
        let state = &mut it.bound.state.rasterization;
        state.depth_bias_constant_factor = constant;
        (state.depth_bias_clamp, state.depth_bias_slope_factor) = (clamp, slope);
    };
    depth_bounds: PFN_vkCmdSetDepthBounds (min, max) => |_| {};
    overestimation: PFN_vkCmdSetExtraPrimitiveOverestimationSizeEXT (size) => |_| {};
}
