//! A knot that a clip plane cuts in two, one half solid and one a wireframe, behind coloured glass.
//!
//! The glass lets each of red, green and blue through by a different amount and adds a sheen, which
//! takes a second blend source. Its panes overlap within one draw.

use vkmend_tests::*;

use crate::{FORMAT, HEIGHT, WIDTH, need};

/// Quadrilaterals along the knot, and around it.
const SEGMENTS: [u32; 2] = [120, 10];
const PANES: u32 = 3;

pub fn draw() -> Result<Vec<[u8; 4]>, String> {
    let gpu = Gpu::ordinary(Setup { api_version: vk::API_VERSION_1_1, ..Setup::lavapipe() });
    need(&[
        ("clip planes", gpu.features.shader_clip_distance != 0),
        ("wireframes", gpu.features.fill_mode_non_solid != 0),
        ("dual-source blending", gpu.features.dual_src_blend != 0),
    ])?;

    let picture = gpu.image(target(FORMAT, WIDTH, HEIGHT));
    let four =
        |format| gpu.image(target(format, WIDTH, HEIGHT).samples(vk::SampleCountFlags::TYPE_4));
    let subpass = Subpass {
        colors: vec![0],
        resolves: vec![1],
        depth_stencil: Some(2),
        ..Subpass::default()
    };
    let pass = gpu.pass_from(
        PassInfo::new(Api::RenderPass, &[four(FORMAT), picture, four(vk::Format::D16_UNORM)])
            .subpasses(vec![subpass])
            .clear(0, clear_color([0.93, 0.92, 0.89, 1.0]))
            .clear(2, clear_depth_stencil(1.0, 0)),
    );

    let knot = |mode| {
        let mut state = Graphics::new(include_str!("knot.frag")).vertex(include_str!("knot.vert"));
        state.constants = vec![SEGMENTS[0], SEGMENTS[1], (mode == vk::PolygonMode::LINE).into()];
        state.rasterization.polygon_mode = mode;
        gpu.pipeline(&pass, &state.depth(vk::CompareOp::LESS))
    };
    let halves = [vk::PolygonMode::FILL, vk::PolygonMode::LINE].map(knot);
    let mut glass = Graphics::new(include_str!("pane.frag")).vertex(include_str!("pane.vert"));
    glass.blend = vec![
        vk::PipelineColorBlendAttachmentState::default()
            .blend_enable(true)
            .src_color_blend_factor(vk::BlendFactor::ONE)
            .dst_color_blend_factor(vk::BlendFactor::SRC1_COLOR)
            .dst_alpha_blend_factor(vk::BlendFactor::ONE)
            .color_write_mask(vk::ColorComponentFlags::RGBA),
    ];
    let glass = gpu.pipeline(&pass, &glass);
    gpu.run(|cmd| {
        cmd.render(&pass, || {
            for half in halves {
                cmd.bind(half);
                cmd.draw(0..6 * SEGMENTS[0] * SEGMENTS[1]);
            }
            cmd.bind(glass);
            record!(cmd, cmd_draw(3, PANES, 0, 0));
        })
    });
    Ok(gpu.read(&picture))
}
