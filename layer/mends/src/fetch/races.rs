//! Whether a draw writes what it reads, so that its primitives must be kept apart.

use vkmend_runtime::attachments::{Place, is_read_only};
use vkmend_runtime::state::DepthStencil;
use vkmend_runtime::vk::{self, DynamicState as Dynamic, ImageLayout as Layout};
use vkmend_runtime::{Resolved, State};

/// A read that the driver does not order.
pub struct Read {
    pub place: Place,
    pub components: vk::ColorComponentFlags,
    /// It is coherent, and the same shader can write what it reads.
    pub sees_own_writes: bool,
    /// Stencil beside depth, or depth beside stencil. A driver may write both to change one.
    pub other_aspect: Option<Place>,
}

impl Read {
    pub fn races(&self, state: Resolved) -> bool {
        self.sees_own_writes && writes(state, self.place, self.components)
    }

    /// `layout` is that of the aspect being read, if it is known yet.
    pub fn races_with_other_aspect(&self, state: Resolved, layout: Option<Layout>) -> bool {
        let is_safe = layout.is_some_and(|layout| match layout {
            Layout::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL => self.place == Place::Depth,
            Layout::DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL => self.place == Place::Stencil,
            _ => is_read_only(layout),
        });
        !is_safe && self.other_aspect.is_some_and(|other| writes(state, other, self.components))
    }
}

/// Dynamic state that lets a draw write all that it can.
pub fn writing_everything() -> State {
    let face = vk::StencilOpState::default().write_mask(!0).pass_op(vk::StencilOp::REPLACE);
    let depth_stencil = DepthStencil {
        depth_test_enable: true,
        depth_write_enable: true,
        stencil_test_enable: true,
        front: face,
        ..DepthStencil::default()
    };
    State { depth_stencil, ..State::default() }
}

/// `components` matters only for a colour.
pub fn writes(state: Resolved, place: Place, components: vk::ColorComponentFlags) -> bool {
    let tests = |dynamic| &state.of(dynamic).depth_stencil;
    match place {
        Place::Color(index) => {
            let attachment = state.of(Dynamic::COLOR_WRITE_MASK_EXT).blend_attachments.get(index);
            state.of(Dynamic::COLOR_WRITE_ENABLE_EXT).color_write_enables.get(index) != Some(&false)
                && attachment
                    .map_or(vk::ColorComponentFlags::RGBA, |it| it.color_write_mask)
                    .intersects(components)
        }
        Place::Depth => {
            tests(Dynamic::DEPTH_TEST_ENABLE).depth_test_enable
                && tests(Dynamic::DEPTH_WRITE_ENABLE).depth_write_enable
        }
        Place::Stencil => {
            let (masks, operations) =
                (tests(Dynamic::STENCIL_WRITE_MASK), tests(Dynamic::STENCIL_OP));
            let writes = |mask: vk::StencilOpState, face: vk::StencilOpState| {
                mask.write_mask & 0xff != 0
                    && [face.fail_op, face.pass_op, face.depth_fail_op] != [vk::StencilOp::KEEP; 3]
            };
            tests(Dynamic::STENCIL_TEST_ENABLE).stencil_test_enable
                && (writes(masks.front, operations.front) || writes(masks.back, operations.back))
        }
    }
}
