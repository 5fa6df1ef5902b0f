//! The dynamic states that take floats by value.

use vkmend_vk::hooks::Hook;

use super::tables::Tables;
use super::{Recording, with_recording};
use crate::vk;

/// A line is `name (floats) => |recording| note;`.
macro_rules! floats {
    ($($name:ident ($($parameter:ident),*) => $note:expr;)*) => {
        commands! { pub struct Floats { $($name,)* } }

        impl Floats {
            pub const HOOKED: Self = Self { $($name,)* };
            pub const HOOKS: &[Hook] = &[$(vkmend_vk::commands::$name.hook($name),)*];
        }

        $(unsafe extern "system" fn $name(handle: vk::CommandBuffer $(, $parameter: f32)*) {
            // SAFETY: the application records into `handle` from one thread, and `target` is being
            // recorded when a kept call is made.
            unsafe {
                let call = move |target, tables: &Tables| (tables.floats.$name)(target $(, $parameter)*);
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
    cmd_set_line_width (width)
        => |it: &mut Recording| it.bound.state.rasterization.line_width = width;
    cmd_set_depth_bias (constant, clamp, slope) => |it: &mut Recording| {
        let state = &mut it.bound.state.rasterization;
        state.depth_bias_constant_factor = constant;
        (state.depth_bias_clamp, state.depth_bias_slope_factor) = (clamp, slope);
    };
    cmd_set_depth_bounds (min, max) => |_| {};
    cmd_set_extra_primitive_overestimation_size_ext (size) => |_| {};
}
