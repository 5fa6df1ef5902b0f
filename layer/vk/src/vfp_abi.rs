//! Commands that take floats by value.
//!
//! On 32-bit Android, Vulkan's functions take floats in VFP registers (`aapcs-vfp`), while the
//! platform, and with it every Rust function, takes them in core registers. There such a hook is
//! entered, and such a command is called, through a few instructions that move them across. So call
//! one only through [`Command::send`](crate::logged::Command::send).

/// `KIND enter function, [its generic parameter] parameters` is `function` as Vulkan calls it, and
/// `KIND call command, arguments` calls a command as Vulkan expects. Only the kind `floats` differs
/// from plain Rust.
macro_rules! across {
    (floats $($rest:tt)*) => { with_vfp!($($rest)*) };
    ($kind:ident enter $function:ident, [$($generic:ident)?] $($parameter:ident)*) => {
        $function$(::<$generic>)?
    };
    ($kind:ident call $command:expr, $($argument:ident),*) => { ($command)($($argument),*) };
}

#[cfg(not(all(target_os = "android", target_arch = "arm")))]
macro_rules! with_vfp {
    ($($rest:tt)*) => { across!(device $($rest)*) };
}

#[cfg(all(target_os = "android", target_arch = "arm"))]
macro_rules! with_vfp {
    (enter $function:ident, [$($generic:ident)?] $($parameter:ident)*) => {{
        #[unsafe(naked)]
        unsafe extern "system" fn with_vfp$(<$generic: $crate::logged::Recorder>)?(
            _: $crate::vk::CommandBuffer $(, $parameter: f32)*
        ) {
            std::arch::naked_asm!(
                ".fpu vfpv3-d16", "vmov r1, s0", "vmov r2, s1", "vmov r3, s2", "b {}",
                sym $function$(::<$generic>)?
            );
        }
        with_vfp$(::<$generic>)?
    }};
    (call $command:expr, $handle:ident $(, $argument:ident)*) => {{
        let [a, b, c, ..] = [$($argument,)* 0.0, 0.0];
        $crate::vfp_abi::call($handle, a, b, c, $command as *const ())
    }};
}

/// Calls the fifth argument, which is on the stack, with the first four.
#[cfg(all(target_os = "android", target_arch = "arm"))]
#[unsafe(naked)]
pub(crate) unsafe extern "system" fn call(
    _: crate::vk::CommandBuffer,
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
