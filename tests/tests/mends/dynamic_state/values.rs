//! A value for each state that the two extensions make dynamic.

use ash::ext::{extended_dynamic_state, extended_dynamic_state2};
use vk::{CompareOp, DynamicState as Dynamic, PrimitiveTopology as Topology, StencilOp};
use vkmend_tests::*;

const ALL: [Dynamic; 15] = [
    Dynamic::CULL_MODE,
    Dynamic::DEPTH_BIAS_ENABLE,
    Dynamic::DEPTH_BOUNDS_TEST_ENABLE,
    Dynamic::DEPTH_COMPARE_OP,
    Dynamic::DEPTH_TEST_ENABLE,
    Dynamic::DEPTH_WRITE_ENABLE,
    Dynamic::FRONT_FACE,
    Dynamic::PRIMITIVE_RESTART_ENABLE,
    Dynamic::PRIMITIVE_TOPOLOGY,
    Dynamic::RASTERIZER_DISCARD_ENABLE,
    Dynamic::SCISSOR_WITH_COUNT,
    Dynamic::STENCIL_OP,
    Dynamic::STENCIL_TEST_ENABLE,
    Dynamic::VERTEX_INPUT_BINDING_STRIDE,
    Dynamic::VIEWPORT_WITH_COUNT,
];

/// Hands `create` the same create info with all of those states dynamic.
pub fn all_dynamic<R>(
    info: vk::GraphicsPipelineCreateInfo,
    more: &[Dynamic],
    create: impl FnOnce(vk::GraphicsPipelineCreateInfo) -> R,
) -> R {
    let (states, no_counts) = ([&ALL, more].concat(), Default::default());
    let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&states);
    create(info.viewport_state(&no_counts).dynamic_state(&dynamic))
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Values {
    pub topology: Topology,
    pub restart: bool,
    pub discard: bool,
    pub cull_mode: vk::CullModeFlags,
    pub front_face: vk::FrontFace,
    pub depth_bias: bool,
    pub depth_test: bool,
    pub depth_write: bool,
    pub depth_compare: CompareOp,
    pub depth_bounds_test: bool,
    pub stencil_test: bool,
    /// The front's and the back's: if it fails, if it passes, and if the depth test fails.
    pub stencil: [([StencilOp; 3], CompareOp); 2],
}

impl Values {
    pub fn of(topology: Topology) -> Self {
        Self { topology, ..Self::default() }
    }

    /// Sets those that differ from the `last` ones, or all.
    pub fn set(&self, cmd: Cmd, last: Option<&Self>) {
        let (first, second) = tables(cmd.gpu);
        macro_rules! set {
            ($($table:ident $command:ident $field:ident,)*) => {$(
                if last.is_none_or(|last| last.$field != self.$field) {
                    record!(cmd, $table => $command(self.$field));
                }
            )*};
        }
        set! {
            first cmd_set_primitive_topology topology,
            second cmd_set_primitive_restart_enable restart,
            second cmd_set_rasterizer_discard_enable discard,
            first cmd_set_cull_mode cull_mode,
            first cmd_set_front_face front_face,
            second cmd_set_depth_bias_enable depth_bias,
            first cmd_set_depth_test_enable depth_test,
            first cmd_set_depth_write_enable depth_write,
            first cmd_set_depth_compare_op depth_compare,
            first cmd_set_depth_bounds_test_enable depth_bounds_test,
            first cmd_set_stencil_test_enable stencil_test,
        }
        for (at, face) in
            [vk::StencilFaceFlags::FRONT, vk::StencilFaceFlags::BACK].iter().enumerate()
        {
            let ([fail, pass, depth_fail], compare) = self.stencil[at];
            if last.is_none_or(|last| last.stencil[at] != self.stencil[at]) {
                record!(cmd, first => cmd_set_stencil_op(*face, fail, pass, depth_fail, compare));
            }
        }
    }
}

pub fn tables(gpu: &Gpu) -> (extended_dynamic_state::Device, extended_dynamic_state2::Device) {
    (
        extended_dynamic_state::Device::new(&gpu.instance, &gpu.device),
        extended_dynamic_state2::Device::new(&gpu.instance, &gpu.device),
    )
}

/// Sets a viewport and a scissor for each area.
pub fn set_areas(cmd: Cmd, areas: &[vk::Rect2D]) {
    let viewports: Vec<_> = areas.iter().map(|&it| viewport(it).max_depth(0.75)).collect();
    let (table, _) = tables(cmd.gpu);
    record!(cmd, table => cmd_set_viewport_with_count(&viewports));
    record!(cmd, table => cmd_set_scissor_with_count(areas));
}

pub fn bind_strided(cmd: Cmd, binding: u32, buffer: &Buffer, size: Option<u64>, stride: u64) {
    let ((table, _), sizes) = (tables(cmd.gpu), size.as_ref().map(std::slice::from_ref));
    let buffers = [buffer.handle];
    record!(cmd, table => cmd_bind_vertex_buffers2(binding, &buffers, &[0], sizes, Some(&[stride])));
}
