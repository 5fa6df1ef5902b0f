//! Sets of dynamic states.

use crate::vk::DynamicState;

macro_rules! dynamic_states {
    ($($name:ident)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)] // They are Vulkan's names.
        enum Bit { $($name,)* }

        bitflags::bitflags! {
            /// Some of the states that the layer may have to set itself. A command buffer uses such a
            /// set as its dirty bits.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct DynamicStates: u32 {
                $(const $name = 1 << Bit::$name as u32;)*
            }
        }

        impl DynamicStates {
            /// Those of `states` that have a bit.
            pub fn of(states: &[DynamicState]) -> Self {
                let bit = |state: &DynamicState| match *state {
                    $(DynamicState::$name => Self::$name,)*
                    _ => Self::empty(),
                };
                states.iter().map(bit).collect()
            }
        }
    };
}

dynamic_states! {
    VERTEX_INPUT_EXT VERTEX_INPUT_BINDING_STRIDE PRIMITIVE_TOPOLOGY PRIMITIVE_RESTART_ENABLE
    PATCH_CONTROL_POINTS_EXT TESSELLATION_DOMAIN_ORIGIN_EXT PROVOKING_VERTEX_MODE_EXT
    VIEWPORT VIEWPORT_WITH_COUNT SCISSOR SCISSOR_WITH_COUNT
    RASTERIZER_DISCARD_ENABLE CULL_MODE FRONT_FACE DEPTH_BIAS_ENABLE FRAGMENT_SHADING_RATE_KHR
    DEPTH_TEST_ENABLE DEPTH_BOUNDS_TEST_ENABLE STENCIL_TEST_ENABLE
}

impl DynamicStates {
    /// Those that decide which primitives transform feedback captures.
    pub const OF_VERTICES: Self = Self::VERTEX_INPUT_EXT
        .union(Self::PRIMITIVE_TOPOLOGY)
        .union(Self::PRIMITIVE_RESTART_ENABLE)
        .union(Self::PATCH_CONTROL_POINTS_EXT)
        .union(Self::TESSELLATION_DOMAIN_ORIGIN_EXT)
        .union(Self::PROVOKING_VERTEX_MODE_EXT);
    pub const VIEWPORTS: Self = Self::VIEWPORT.union(Self::VIEWPORT_WITH_COUNT);
    pub const SCISSORS: Self = Self::SCISSOR.union(Self::SCISSOR_WITH_COUNT);
}
