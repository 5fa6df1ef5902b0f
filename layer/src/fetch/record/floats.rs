//! The dynamic states that take floats by value.
//!
//! On 32-bit Android, Vulkan's functions take floats in VFP registers (`aapcs-vfp`), while the
//! platform, and with it every Rust function, takes them in core registers. There these hooks are
//! entered, and call down, through a few instructions that move them across.

use super::Recording;
use super::capture::run;
use crate::frame::commands::Hook;
use crate::vk;

recorded! {
    pub struct Floats in floats {
        line_width: PFN_vkCmdSetLineWidth (width: f32)
            => run |it, fetch, pass_on| down(
                pass_on, fetch.floats.line_width as _, it, [width, 0.0, 0.0],
            );
        depth_bias: PFN_vkCmdSetDepthBias (constant: f32, clamp: f32, slope: f32)
            => run |it, fetch, pass_on| down(
                pass_on, fetch.floats.depth_bias as _, it, [constant, clamp, slope],
            );
        depth_bounds: PFN_vkCmdSetDepthBounds (min: f32, max: f32)
            => run |it, fetch, pass_on| down(
                pass_on, fetch.floats.depth_bounds as _, it, [min, max, 0.0],
            );
        overestimation: PFN_vkCmdSetExtraPrimitiveOverestimationSizeEXT (size: f32)
            => run |it, fetch, pass_on| down(
                pass_on, fetch.floats.overestimation as _, it, [size, 0.0, 0.0],
            );
    }
}

/// Hooks that take the place of [`Floats::HOOKS`].
#[cfg(not(all(target_os = "android", target_arch = "arm")))]
pub const ENTRIES: &[Hook] = &[];

#[cfg(not(all(target_os = "android", target_arch = "arm")))]
unsafe fn down(pass_on: impl Fn(), _: *const (), _: &Recording, _: [f32; 3]) {
    pass_on();
}

#[cfg(all(target_os = "android", target_arch = "arm"))]
pub const ENTRIES: &[Hook] = {
    macro_rules! entry {
        ($pfn:ident, $hook:ident) => {{
            #[unsafe(naked)]
            unsafe extern "system" fn entry() {
                std::arch::naked_asm!(
                    ".fpu vfpv3-d16", "vmov r1, s0", "vmov r2, s1", "vmov r3, s2", "b {}", sym $hook
                );
            }
            Hook { names: names!($pfn), pointer: entry }
        }};
    }
    &[
        entry!(PFN_vkCmdSetLineWidth, line_width),
        entry!(PFN_vkCmdSetDepthBias, depth_bias),
        entry!(PFN_vkCmdSetDepthBounds, depth_bounds),
        entry!(PFN_vkCmdSetExtraPrimitiveOverestimationSizeEXT, overestimation),
    ]
};

#[cfg(all(target_os = "android", target_arch = "arm"))]
unsafe fn down(_: impl Fn(), command: *const (), recording: &Recording, [a, b, c]: [f32; 3]) {
    /// The fifth argument is on the stack.
    #[unsafe(naked)]
    unsafe extern "system" fn call(_: vk::CommandBuffer, _: f32, _: f32, _: f32, _: *const ()) {
        std::arch::naked_asm!(
            ".fpu vfpv3-d16",
            "vmov s0, r1",
            "vmov s1, r2",
            "vmov s2, r3",
            "ldr r12, [sp]",
            "bx r12"
        );
    }
    if !recording.is_deferring() {
        // SAFETY: the command takes a command buffer and at most three floats.
        unsafe { call(recording.handle, a, b, c, command) };
    }
}
