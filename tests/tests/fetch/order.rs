//! Which draws get barriers, which are cut, and which cannot be. Read from the driver's trace.

use vkmend_tests::*;
use vkmend_weak::Event;

use crate::depth::{D32_S8, STEPS};
use crate::profiles::*;
use crate::support::*;

const NON_COHERENT: &str = "layout(non_coherent_color_attachment_readEXT) in;";

/// Draws three triangles in one call, twice.
fn twice_three(gpu: &Gpu, pass: &Pass, state: &Graphics) -> Trace {
    let pipeline = gpu.pipeline(pass, state);
    traced(gpu, || {
        gpu.run(|cmd| {
            cmd.bind(pipeline);
            cmd.push(pipeline, &[1]);
            cmd.render(pass, || (0..2).for_each(|_| cmd.draw(0..9)));
        })
    })
}

#[test]
fn the_drivers_order_costs_no_barrier() {
    let state = mixing("", "uint(depthAttachmentReadEXT()) + stencilAttachmentReadEXT()");
    on(with_order(), |gpu, api| {
        let image = canvas(gpu);
        let info = PassInfo::new(api, &[image, blank(gpu, D32_S8)]);
        let pass = gpu.pass_from(info.clear(1, clear_depth_stencil(0., 1)));
        let state = state.clone().depth(vk::CompareOp::ALWAYS);
        let trace = twice_three(gpu, &pass, &state.stencil(vk::StencilOp::INCREMENT_AND_WRAP, 0));
        assert_mixed(gpu, &image, &[1, 2, 3, 4, 5, 6]);
        trace.assert_counts(&[9, 9]);
        assert_eq!(trace.barriers, 0);
        let flags = gpu.probe().trace().into_iter().rev().find_map(|event| match event {
            Event::Pipeline { color_order, depth_order, stencil_order, .. } => {
                Some([color_order, depth_order, stencil_order])
            }
            _ => None,
        });
        assert_eq!(flags, Some([true; 3]), "the pipeline must ask for the order");
    });
}

#[test]
fn without_it_every_triangle_follows_a_barrier() {
    let distrusted = |driver| {
        let setup = profile(driver, Config::default()).set("driver_order", "false");
        setup.validation(Validation::Synchronization)
    };
    on([without_order(), Driver::ALL.map(distrusted).into()].concat(), |gpu, api| {
        let image = canvas(gpu);
        let trace = twice_three(gpu, &gpu.pass(api, &[image]), &mixer());
        assert_mixed(gpu, &image, &[1; 6]);
        trace.assert_counts(&[3; 6]);
        trace.assert_barrier_before_each();
    });
}

#[test]
fn draws_that_do_not_fetch_get_nothing() {
    everywhere(|gpu, api| {
        let trace = twice_three(gpu, &gpu.pass(api, &[canvas(gpu)]), &filler());
        trace.assert_counts(&[9, 9]);
        assert_eq!(trace.barriers, 0);
    });
}

#[test]
fn a_draw_is_cut_only_if_it_writes_what_it_reads() {
    use vk::ColorComponentFlags as C;
    let reading = |expression: &str, masks: [C; 2]| {
        let mut state = Graphics::new(shader(&format!(
            "layout(location = 1) tileImageEXT attachmentEXT second;
            layout(location = 0) out vec4 colors[2];
            void main() {{ colors[0] = colors[1] = vec4({expression}); }}"
        )));
        let writing =
            |mask| vk::PipelineColorBlendAttachmentState::default().color_write_mask(mask);
        state.blend = masks.map(writing).into();
        state
    };
    let alpha = "colorAttachmentReadEXT(second).a";
    let depth = reading("depthAttachmentReadEXT()", [C::RGBA; 2]).vertex(STEPS);
    let stencil = reading("stencilAttachmentReadEXT()", [C::RGBA; 2]);
    let increment = vk::StencilOp::INCREMENT_AND_WRAP;
    let cases = [
        ("another target", reading(alpha, [C::RGBA, C::empty()]), false),
        ("other components", reading(alpha, [C::RGBA, C::R | C::G | C::B]), false),
        ("the same component", reading(alpha, [C::empty(), C::A]), true),
        ("depth, not written", depth.clone(), false),
        ("depth, written", depth.depth(vk::CompareOp::ALWAYS), true),
        ("stencil, not written", stencil.clone(), false),
        ("stencil, written", stencil.stencil(increment, 0), true),
    ];
    on(on_lavapipe(without_order()), |gpu, api| {
        let pass = gpu.pass(api, &[RGBA8, RGBA8, D32_S8].map(|format| blank(gpu, format)));
        for (name, state, cut) in &cases {
            gpu.case(name, || {
                let trace = twice_three(gpu, &pass, state);
                trace.assert_counts(if *cut { &[3; 6] } else { &[9; 2] });
                assert!(trace.draws[0].after_barrier);
            });
        }
    });
}

#[test]
fn writes_turned_off_while_recording_leave_the_draw_whole() {
    use vk::{CompareOp, DynamicState as D, StencilFaceFlags as Faces, StencilOp};
    type Switch = fn(Cmd, bool);
    const FACES: Faces = Faces::FRONT_AND_BACK;
    let (depth, stencil) = ("uint(depthAttachmentReadEXT())", "stencilAttachmentReadEXT()");
    let cases: [(D, &str, Switch); 6] = [
        (D::DEPTH_WRITE_ENABLE, depth, |cmd, on| record!(cmd, cmd_set_depth_write_enable(on))),
        (D::DEPTH_TEST_ENABLE, depth, |cmd, on| record!(cmd, cmd_set_depth_test_enable(on))),
        (D::STENCIL_TEST_ENABLE, stencil, |cmd, on| record!(cmd, cmd_set_stencil_test_enable(on))),
        (D::STENCIL_WRITE_MASK, stencil, |cmd, on| {
            record!(cmd, cmd_set_stencil_write_mask(FACES, 0));
            record!(cmd, cmd_set_stencil_write_mask(Faces::BACK, on.into()));
        }),
        (D::STENCIL_OP, stencil, |cmd, on| {
            let (keep, pass) =
                (StencilOp::KEEP, if on { StencilOp::ZERO } else { StencilOp::KEEP });
            record!(cmd, cmd_set_stencil_op(FACES, keep, pass, keep, CompareOp::ALWAYS));
        }),
        (D::COLOR_WRITE_ENABLE_EXT, "colorAttachmentReadEXT(last).x", |cmd, on| {
            let table =
                ash::ext::color_write_enable::Device::new(&cmd.gpu.instance, &cmd.gpu.device);
            // SAFETY: the pass has one colour attachment.
            unsafe { (table.fp().cmd_set_color_write_enable_ext)(cmd.handle, 1, &on.into()) };
        }),
    ];
    let setups = vec![lavapipe("no-order"), lavapipe("no-order,no-local-read")];
    on(
        changed(setups, |setup| setup.extensions(&[vk::EXT_COLOR_WRITE_ENABLE_NAME])),
        |gpu, api| {
            let pass = gpu.pass(api, &[canvas(gpu), blank(gpu, D32_S8)]);
            for (dynamic, read, switch) in cases {
                let state = Graphics::new(shader(&format!(
                    "layout(location = 0) tileImageEXT uattachmentEXT last;
                layout(location = 0) out uint color;
                void main() {{ color = {read}; }}"
                )));
                let state = match read == depth {
                    true => state.depth(CompareOp::ALWAYS),
                    false => state.stencil(StencilOp::INVERT, 0),
                };
                let pipeline = gpu.pipeline(&pass, &Graphics { dynamic: vec![dynamic], ..state });
                let draws = |cmd: Cmd| {
                    cmd.bind(pipeline);
                    for on in [false, true, false] {
                        switch(cmd, on);
                        cmd.draw(0..6);
                    }
                };
                let trace = traced(gpu, || gpu.run(|cmd| cmd.render(&pass, || draws(cmd))));
                gpu.case(dynamic, || trace.assert_counts(&[6, 3, 3, 6]));
            }
        },
    );
}

/// The barrier that the specification asks for between non-coherent reads: it names attachments.
fn tile_image_barrier(cmd: Cmd, version_2: bool) {
    let (stage, by_region) =
        (vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT, vk::DependencyFlags::BY_REGION);
    if version_2 {
        let stage = vk::PipelineStageFlags2::COLOR_ATTACHMENT_OUTPUT;
        let barriers = [vk::MemoryBarrier2::default()
            .src_stage_mask(stage)
            .dst_stage_mask(stage)
            .src_access_mask(vk::AccessFlags2::COLOR_ATTACHMENT_WRITE)
            .dst_access_mask(vk::AccessFlags2::COLOR_ATTACHMENT_READ)];
        let dependency =
            vk::DependencyInfo::default().dependency_flags(by_region).memory_barriers(&barriers);
        record!(cmd, cmd_pipeline_barrier2(&dependency));
    } else {
        let barriers = [vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::COLOR_ATTACHMENT_WRITE)
            .dst_access_mask(vk::AccessFlags::COLOR_ATTACHMENT_READ)];
        record!(cmd, cmd_pipeline_barrier(stage, stage, by_region, &barriers, &[], &[]));
    }
}

#[test]
fn non_coherent_reads_follow_the_applications_barriers_and_are_not_cut() {
    // Two triangles that share only an edge.
    let state =
        mixing(NON_COHERENT, "value").topology(vk::PrimitiveTopology::TRIANGLE_STRIP).vertex(
            "void main() {
            gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2.0 - 1.0, 0, 1);
        }",
        );
    everywhere(|gpu, api| {
        let image = canvas(gpu);
        let mut info = PassInfo::new(api, &[image]);
        info.dependencies = vec![self_dependency()];
        let pass = gpu.pass_from(info);
        let pipeline = gpu.pipeline(&pass, &state);
        let draws = |cmd: Cmd| {
            cmd.bind(pipeline);
            for value in 1..=3 {
                tile_image_barrier(cmd, value == 3 && gpu.api_version >= vk::API_VERSION_1_3);
                cmd.push(pipeline, &[value]);
                cmd.draw(0..4);
            }
        };
        let secondary = gpu.secondary(&pass, 0, vk::Framebuffer::null(), draws);
        let trace = traced(gpu, || {
            gpu.run(|cmd| {
                cmd.render(&pass, || draws(cmd));
                cmd.execute(&pass, &[secondary]);
            })
        });
        assert_mixed(gpu, &image, &[1, 2, 3, 1, 2, 3]);
        trace.assert_counts(&[4; 6]);
        if !has_order(gpu) {
            trace.assert_barrier_before_each();
        }
    });
}

#[test]
fn empty_and_incomplete_draws_draw_nothing() {
    on(without_order(), |gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let pipeline = gpu.pipeline(&pass, &mixer());
        gpu.run(|cmd| {
            cmd.render(&pass, || {
                paint(cmd, pipeline, 1);
                cmd.draw(0..0);
                cmd.draw(0..2);
                record!(cmd, cmd_draw(3, 0, 0, 0));
            })
        });
        assert_mixed(gpu, &image, &[1]);
    });
}

#[test]
fn a_draw_of_three_thousand_triangles() {
    on(vec![phone().validation(Validation::Core)], |gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let pipeline = gpu.pipeline(&pass, &mixing("", "1u"));
        let draw = |cmd: Cmd| {
            cmd.bind(pipeline);
            cmd.render(&pass, || cmd.draw(0..9000));
        };
        traced(gpu, || gpu.run(draw)).assert_counts(&[3; 3000]);
        assert_mixed(gpu, &image, &[1; 3000]);
    });
}

#[test]
fn two_thousand_triangles_that_each_know_their_number() {
    on(
        featureful(vec![lavapipe("no-order,max-sets=4").validation(Validation::Core)]),
        |gpu, api| {
            let image = canvas(gpu);
            let pass = gpu.pass(api, &[image]);
            let pipeline = gpu.pipeline(&pass, &mixing("", "gl_PrimitiveID"));
            gpu.run(|cmd| {
                cmd.bind(pipeline);
                cmd.render(&pass, || cmd.draw(0..6000));
            });
            assert_mixed(gpu, &image, &Vec::from_iter(0..2000));
        },
    );
}
