//! Sets of dynamic states.

use crate::vk::DynamicState;

macro_rules! dynamic_states {
    ($($name:ident)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)] // They are Vulkan's names.
        enum Bit { $($name,)* }

        bitflags::bitflags! {
            /// The dynamic states of a pipeline, or a command buffer's dirty bits. Those of one vendor's
            /// extensions have no bit.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct DynamicStates: u64 {
                $(const $name = 1 << Bit::$name as u32;)*
            }
        }

        impl DynamicStates {
            /// Those of `states` that have a bit.
            pub fn of(states: &[DynamicState]) -> Self {
                states.iter().map(|&state| Self::from(state)).collect()
            }

            pub fn list(self) -> impl Iterator<Item = DynamicState> {
                let all = [$(DynamicState::$name),*];
                self.iter().map(move |it| all[it.bits().trailing_zeros() as usize])
            }
        }

        impl From<DynamicState> for DynamicStates {
            #[inline(always)]
            fn from(state: DynamicState) -> Self {
                match state {
                    $(DynamicState::$name => Self::$name,)*
                    _ => Self::empty(),
                }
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
    LINE_WIDTH LINE_STIPPLE_KHR LINE_STIPPLE_ENABLE_EXT LINE_RASTERIZATION_MODE_EXT POLYGON_MODE_EXT
    DEPTH_BIAS DEPTH_CLAMP_ENABLE_EXT DEPTH_CLIP_ENABLE_EXT DEPTH_CLIP_NEGATIVE_ONE_TO_ONE_EXT
    RASTERIZATION_STREAM_EXT CONSERVATIVE_RASTERIZATION_MODE_EXT EXTRA_PRIMITIVE_OVERESTIMATION_SIZE_EXT
    DISCARD_RECTANGLE_EXT DISCARD_RECTANGLE_ENABLE_EXT DISCARD_RECTANGLE_MODE_EXT
    RASTERIZATION_SAMPLES_EXT SAMPLE_MASK_EXT SAMPLE_LOCATIONS_EXT SAMPLE_LOCATIONS_ENABLE_EXT
    ALPHA_TO_COVERAGE_ENABLE_EXT ALPHA_TO_ONE_ENABLE_EXT ATTACHMENT_FEEDBACK_LOOP_ENABLE_EXT
    DEPTH_WRITE_ENABLE DEPTH_COMPARE_OP DEPTH_BOUNDS
    STENCIL_OP STENCIL_COMPARE_MASK STENCIL_WRITE_MASK STENCIL_REFERENCE
    LOGIC_OP_ENABLE_EXT LOGIC_OP_EXT BLEND_CONSTANTS COLOR_WRITE_ENABLE_EXT COLOR_WRITE_MASK_EXT
    COLOR_BLEND_ENABLE_EXT COLOR_BLEND_EQUATION_EXT COLOR_BLEND_ADVANCED_EXT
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
