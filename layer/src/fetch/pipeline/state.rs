//! The state that decides whether and how a draw is cut, from a pipeline or set dynamically.

use crate::fetch::pass::Place;
use crate::frame::stages::Parts;
use crate::vk::{self, ColorComponentFlags as Components, DynamicState as State};

#[derive(Clone, Copy, Debug, Default)]
pub struct DrawState {
    pub topology: vk::PrimitiveTopology,
    pub restart: bool,
    pub front_face: vk::FrontFace,
    pub cull: vk::CullModeFlags,
    pub stippled: bool,
    pub last_provokes: bool,
    pub depth_test: bool,
    pub depth_write: bool,
    /// Known only as dynamic state.
    pub depth_bounds_test: bool,
    pub stencil_test: bool,
    /// Front, then back.
    pub stencil_masks: [u32; 2],
    pub stencil_keeps: [bool; 2],
    /// The components that are masked off. Any further attachment counts as written.
    pub color_masked: [Components; 8],
    pub color_disabled: [bool; 8],
}

/// A vertex buffer binding that advances by instance.
#[derive(Clone, Copy, Debug)]
pub struct Instanced {
    pub binding: u32,
    pub stride: u32,
    pub divisor: u32,
}

impl DrawState {
    /// This state, with the members that `dynamic` names taken from `set`.
    pub fn with(mut self, dynamic: &[State], set: &Self) -> Self {
        for &state in dynamic {
            match state {
                State::PRIMITIVE_TOPOLOGY => self.topology = set.topology,
                State::PRIMITIVE_RESTART_ENABLE => self.restart = set.restart,
                State::FRONT_FACE => self.front_face = set.front_face,
                State::CULL_MODE => self.cull = set.cull,
                State::LINE_STIPPLE_ENABLE_EXT => self.stippled = set.stippled,
                State::PROVOKING_VERTEX_MODE_EXT => self.last_provokes = set.last_provokes,
                State::DEPTH_TEST_ENABLE => self.depth_test = set.depth_test,
                State::DEPTH_WRITE_ENABLE => self.depth_write = set.depth_write,
                State::STENCIL_TEST_ENABLE => self.stencil_test = set.stencil_test,
                State::STENCIL_WRITE_MASK => self.stencil_masks = set.stencil_masks,
                State::STENCIL_OP => self.stencil_keeps = set.stencil_keeps,
                State::COLOR_WRITE_MASK_EXT => self.color_masked = set.color_masked,
                State::COLOR_WRITE_ENABLE_EXT => self.color_disabled = set.color_disabled,
                _ => {}
            }
        }
        self
    }

    /// Whether a draw can change any of `components` of an attachment.
    pub fn writes(&self, place: Place, components: Components) -> bool {
        let writes_face =
            |face: usize| self.stencil_masks[face] & 0xff != 0 && !self.stencil_keeps[face];
        !components.is_empty()
            && match place {
                Place::Color(index) if index >= self.color_masked.len() => true,
                Place::Color(index) => {
                    !self.color_disabled[index] && !self.color_masked[index].contains(components)
                }
                Place::Depth => self.depth_test && self.depth_write,
                Place::Stencil => self.stencil_test && (writes_face(0) || writes_face(1)),
            }
    }

    pub fn set_color_masks(&mut self, first: u32, masks: impl IntoIterator<Item = Components>) {
        let masked = self.color_masked.iter_mut().skip(first as usize);
        masked.zip(masks).for_each(|(masked, mask)| *masked = !mask);
    }

    pub fn set_color_enables(&mut self, enables: &[vk::Bool32]) {
        self.color_disabled
            .iter_mut()
            .zip(enables)
            .for_each(|(disabled, &enable)| *disabled = enable == 0);
    }
}

pub fn keeps(operations: [vk::StencilOp; 3]) -> bool {
    operations == [vk::StencilOp::KEEP; 3]
}

/// Sets the faces that a dynamic stencil command names.
pub fn set_faces<T: Copy>(pair: &mut [T; 2], faces: vk::StencilFaceFlags, value: T) {
    for (slot, face) in
        pair.iter_mut().zip([vk::StencilFaceFlags::FRONT, vk::StencilFaceFlags::BACK])
    {
        if faces.contains(face) {
            *slot = value;
        }
    }
}

pub fn flipped(face: vk::FrontFace) -> vk::FrontFace {
    match face {
        vk::FrontFace::CLOCKWISE => vk::FrontFace::COUNTER_CLOCKWISE,
        _ => vk::FrontFace::CLOCKWISE,
    }
}

/// The subsets of a pipeline that a dynamic state belongs to. A library's list may name others'
/// states, and those are ignored.
pub fn parts_of(state: State) -> Parts {
    match state {
        State::PRIMITIVE_TOPOLOGY
        | State::PRIMITIVE_RESTART_ENABLE
        | State::VERTEX_INPUT_BINDING_STRIDE
        | State::VERTEX_INPUT_EXT => Parts::VERTEX_INPUT_INTERFACE,
        State::DEPTH_BOUNDS
        | State::DEPTH_BOUNDS_TEST_ENABLE
        | State::DEPTH_COMPARE_OP
        | State::DEPTH_TEST_ENABLE
        | State::DEPTH_WRITE_ENABLE
        | State::STENCIL_COMPARE_MASK
        | State::STENCIL_OP
        | State::STENCIL_REFERENCE
        | State::STENCIL_TEST_ENABLE
        | State::STENCIL_WRITE_MASK
        | State::REPRESENTATIVE_FRAGMENT_TEST_ENABLE_NV => Parts::FRAGMENT_SHADER,
        State::BLEND_CONSTANTS
        | State::COLOR_BLEND_ADVANCED_EXT
        | State::COLOR_BLEND_ENABLE_EXT
        | State::COLOR_BLEND_EQUATION_EXT
        | State::COLOR_WRITE_ENABLE_EXT
        | State::COLOR_WRITE_MASK_EXT
        | State::LOGIC_OP_ENABLE_EXT
        | State::LOGIC_OP_EXT => Parts::FRAGMENT_OUTPUT_INTERFACE,
        State::ALPHA_TO_COVERAGE_ENABLE_EXT
        | State::ALPHA_TO_ONE_ENABLE_EXT
        | State::ATTACHMENT_FEEDBACK_LOOP_ENABLE_EXT
        | State::COVERAGE_MODULATION_MODE_NV
        | State::COVERAGE_MODULATION_TABLE_ENABLE_NV
        | State::COVERAGE_MODULATION_TABLE_NV
        | State::COVERAGE_REDUCTION_MODE_NV
        | State::COVERAGE_TO_COLOR_ENABLE_NV
        | State::COVERAGE_TO_COLOR_LOCATION_NV
        | State::RASTERIZATION_SAMPLES_EXT
        | State::SAMPLE_LOCATIONS_ENABLE_EXT
        | State::SAMPLE_LOCATIONS_EXT
        | State::SAMPLE_MASK_EXT => Parts::FRAGMENT_SHADER | Parts::FRAGMENT_OUTPUT_INTERFACE,
        State::FRAGMENT_SHADING_RATE_KHR => {
            Parts::PRE_RASTERIZATION_SHADERS | Parts::FRAGMENT_SHADER
        }
        _ => Parts::PRE_RASTERIZATION_SHADERS,
    }
}
