//! Baked state under the other mends, and beside the state that stays dynamic.

use vk::{DynamicState as Dynamic, PrimitiveTopology as Topology, VertexInputRate as Rate};
use vkmend_tests::workloads::{Props, Work, Workload};
use vkmend_tests::*;

use super::*;
use crate::plot::{self, FETCHING, Plot, assert_like, plotting};
use crate::streams::captures::Captures;
use crate::streams::with_feedback;

/// Points that show their one attribute.
fn points() -> Graphics {
    let state = plotting("layout(location = 0) in float value;", "vec4(value)");
    state.attribute(vk::Format::R32_SFLOAT, 0, Rate::VERTEX)
}

fn dynamic(plot: &Plot, state: &Graphics, more: &[Dynamic]) -> Pipeline {
    let create = |info: vk::GraphicsPipelineCreateInfo| plot.gpu.pipeline_from(state.cache, info);
    state.with_info(plot.gpu, &plot.pass, |info| all_dynamic(info, more, create)).unwrap()
}

fn counting(gpu: &Gpu) -> Buffer {
    gpu.buffer(&Vec::from_iter((1..=64).map(|it| it as f32)))
}

fn set_plain(cmd: Cmd) {
    Values::of(Topology::POINT_LIST).set(cmd, None);
    set_areas(cmd, &[rectangle(0, 0, plot::SIDE, plot::SIDE)]);
}

#[test]
fn each_other_mend_finds_the_state_static() {
    let pictures = |setup: Setup| {
        let gpu = &Gpu::new(&asking(setup).greedy());
        let (props, shifts) = (Props::new(gpu, 64), counting(gpu));
        Work::ALL.map(|work| {
            let mut frame = Workload::new(gpu, props, work);
            let create =
                |info: vk::GraphicsPipelineCreateInfo| gpu.pipeline_from(Default::default(), info);
            frame.pipeline =
                Workload::with_info(gpu, work, &frame.pass, frame.pipeline.layout, |info| {
                    all_dynamic(info, &[], create).unwrap()
                });
            let areas = vec![frame.pass.info.area(); 1 + usize::from(work == Work::Viewports)];
            gpu.run(|cmd| {
                frame.upload(cmd, &frame.texture);
                cmd.barrier();
                cmd.render(&frame.pass, || {
                    cmd.bind(frame.pipeline);
                    cmd.bind_sets(frame.pipeline, 0, &[frame.set], &[]);
                    set_areas(cmd, &areas);
                    for (number, cull_mode) in (0..).zip([Cull::NONE, Cull::FRONT, Cull::BACK]) {
                        Values { cull_mode, ..Values::of(Topology::TRIANGLE_LIST) }.set(cmd, None);
                        bind_strided(cmd, 0, &shifts, None, 4 + 4 * u64::from(number));
                        frame.draw(cmd, number);
                    }
                });
            });
            gpu.read::<[u8; 4]>(&props.color)
        })
    };
    let mended = pictures(phone("mali-g52,no-1d").set("robustness", "true"));
    for ((work, drawn), expected) in Work::ALL.iter().zip(mended).zip(pictures(Setup::lavapipe())) {
        println!("{work:?}");
        assert!(expected.iter().any(|&texel| texel != [0; 4]));
        assert_close(&drawn, &expected, 1.0);
    }
}

#[test]
fn a_pass_that_fetches_has_baked_and_static_pipelines_in_turn() {
    let tile_images = |setup| asking(setup).extensions(&[vk::EXT_SHADER_TILE_IMAGE_NAME]);
    assert_like(tile_images(phone("")), [tile_images(phone("mali-g52"))], |plot| {
        let fetching = points().stage(vk::ShaderStageFlags::FRAGMENT, FETCHING);
        let [plain, fetching] = [points(), fetching].map(|it| dynamic(plot, &it, &[]));
        let (fixed, values) = (plot.pipeline(&points()), counting(plot.gpu));
        let draws = |cmd: Cmd| {
            for (pipeline, stride) in [(plain, 4), (fetching, 8), (fixed, 0), (fetching, 8)] {
                cmd.bind(pipeline);
                if stride != 0 {
                    set_plain(cmd);
                    bind_strided(cmd, 0, &values, None, stride);
                }
                cmd.draw(0..if stride == 0 { 2 } else { 6 });
            }
        };
        vec![plot.draw(draws), plot.draw_in_secondary(draws)]
    });
}

#[test]
fn the_state_may_change_during_transform_feedback() {
    let captured = |setup: Setup| {
        let gpu = &Gpu::new(&with_feedback(asking(setup)));
        let (plot, values) = (Plot::new(gpu, Api::RenderPass), counting(gpu));
        let declared = "layout(location = 0) in float value;
            layout(location = 1, xfb_buffer = 0, xfb_offset = 0) out int kept;";
        let state = plotting(declared, "vec4(kept = int(value))");
        let state = state.attribute(vk::Format::R32_SFLOAT, 0, Rate::VERTEX);
        let (pipeline, captures) = (dynamic(&plot, &state, &[]), Captures::new(gpu, [16; 4]));
        gpu.probe().clear();
        let picture = plot.draw(|cmd| {
            cmd.bind(pipeline);
            // As in DXVK, it begins before the state is set.
            captures.append(cmd, || {
                set_plain(cmd);
                for (stride, discard) in [(4, false), (8, false), (8, true), (4, false)] {
                    Values { discard, ..Values::of(Topology::POINT_LIST) }.set(cmd, None);
                    bind_strided(cmd, 0, &values, None, stride);
                    cmd.draw(0..3);
                }
            });
        });
        let compiles = compiled(gpu);
        gpu.run(|cmd| {
            cmd.render(&plot.pass, || {
                cmd.bind(pipeline);
                captures.append(cmd, || {});
            })
        });
        assert_eq!(captures.read()[0], [1, 2, 3, 1, 3, 5, 1, 3, 5, 1, 2, 3]);
        (picture, compiles)
    };
    let (expected, _) = captured(phone(""));
    assert_eq!(captured(phone(WITHOUT)), (expected.clone(), 3));
    assert_eq!(captured(phone("mali-g52")).0, expected);
}

#[test]
fn a_stride_replaces_that_of_a_dynamic_vertex_input() {
    let with_input = |setup| asking(setup).extensions(&[vk::EXT_VERTEX_INPUT_DYNAMIC_STATE_NAME]);
    assert_like(with_input(Setup::lavapipe()), [with_input(phone(WITHOUT))], |plot| {
        let gpu = plot.gpu;
        let table = ash::ext::vertex_input_dynamic_state::Device::new(&gpu.instance, &gpu.device);
        let (pipeline, values) =
            (dynamic(plot, &points(), &[Dynamic::VERTEX_INPUT_EXT]), counting(gpu));
        let set_input = |cmd: Cmd, stride| {
            let binding =
                vk::VertexInputBindingDescription2EXT::default().stride(stride).divisor(1);
            let attribute =
                vk::VertexInputAttributeDescription2EXT::default().format(vk::Format::R32_SFLOAT);
            record!(cmd, table => cmd_set_vertex_input(&[binding], &[attribute]));
        };
        vec![plot.draw(|cmd| {
            cmd.bind(pipeline);
            set_plain(cmd);
            set_input(cmd, 4);
            bind_strided(cmd, 0, &values, None, 8);
            cmd.draw(0..3);
            bind_strided(cmd, 0, &values, None, 12);
            cmd.draw(3..6);
            set_input(cmd, 16);
            cmd.draw(6..9);
        })]
    });
}

#[test]
fn robust_access_reads_zero_past_the_size_of_a_binding() {
    let robust = |setup| asking(setup).extensions(&[vk::EXT_ROBUSTNESS2_NAME]);
    let setups = [phone("mali-g52").set("robustness", "true"), phone(WITHOUT)];
    each(setups.map(robust), |gpu| {
        let (plot, values) = (Plot::new(gpu, Api::RenderPass), counting(gpu));
        let pipeline = dynamic(&plot, &points(), &[]);
        for (size, expected) in [(None, [1.0, 3.0, 5.0, 7.0]), (Some(16), [1.0, 3.0, 0.0, 0.0])] {
            let picture = plot.draw(|cmd| {
                cmd.bind(pipeline);
                set_plain(cmd);
                bind_strided(cmd, 0, &values, size, 8);
                cmd.draw(0..4);
            });
            assert_eq!([0, 1, 2, 3].map(|at| picture[at][0]), expected);
        }
    });
}

/// DXVK 1 enables the extension only to bind vertex buffers with sizes.
#[test]
fn a_pipeline_without_dynamic_state_is_compiled_once_for_any_size_of_binding() {
    let setup = asking(phone("mali-g52,exact-ranges")).extensions(&[vk::EXT_ROBUSTNESS2_NAME]);
    let gpu = &Gpu::new(&setup);
    let (plot, values) = (Plot::new(gpu, Api::RenderPass), counting(gpu));
    gpu.probe().clear();
    let state = plotting("layout(location = 0) in float value;", "vec4(value)");
    let pipeline = plot.pipeline(&state.attribute(vk::Format::R32_SFLOAT, 4, Rate::VERTEX));
    let (table, _) = values::tables(gpu);
    for (size, expected) in [(256, [1.0, 2.0, 3.0, 4.0]), (8, [1.0, 2.0, 0.0, 0.0])] {
        let picture = plot.draw(|cmd| {
            cmd.bind(pipeline);
            record!(cmd, table => cmd_bind_vertex_buffers2(0, &[values.handle], &[0], Some(&[size]), None));
            cmd.draw(0..4);
        });
        assert_eq!([0, 1, 2, 3].map(|at| picture[at][0]), expected);
    }
    assert_eq!(compiled(gpu), 1);
}

/// DXVK blends into formats that cannot blend, and copes if its call fails. A later failure hangs it.
#[test]
fn a_pipeline_that_the_driver_refuses_at_its_draw_is_lost_alone() {
    let gpu =
        &Gpu::new(&asking(phone(&format!("{WITHOUT}+R32G32B32A32_SFLOAT:COLOR_ATTACHMENT_BLEND"))));
    let (plot, mut blending) = (Plot::new(gpu, Api::RenderPass), plotting("", "vec4(2)"));
    blending.blend = vec![vk::PipelineColorBlendAttachmentState::default().blend_enable(true)];
    let pipelines = [plotting("", "vec4(1)"), blending].map(|state| dynamic(&plot, &state, &[]));
    let picture = plot.draw(|cmd| {
        set_plain(cmd);
        for (column, at) in (0..).zip([0, 1, 0, 1]) {
            cmd.bind(pipelines[at]);
            cmd.draw(column..column + 1);
        }
        assert_eq!(gpu.probe().take_violations().len(), 1);
    });
    assert_eq!(picture[..4], [1.0, -7.0, 1.0, -7.0].map(|it| [it; 4]));
    assert_eq!(gpu.log().matches("is lost: building it fails").count(), 1);
}
