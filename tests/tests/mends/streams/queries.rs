//! Transform feedback and primitives generated queries, which repeated draws must not inflate.

use rspirv::spirv::Capability;
use vkmend_tests::*;

use super::captures::{Captures, StreamQueries};
use super::{Scene, phones, with_feedback};
use crate::plot::*;

#[test]
fn a_query_counts_its_own_stream_over_several_passes_and_pipelines() {
    each(phones(), |gpu| {
        let (scene, queries) = (Scene::new(gpu), StreamQueries::written(gpu));
        let output = "layout(location = 1, xfb_buffer = 1, xfb_offset = 0) out int captured;";
        let plain = scene.plot.pipeline(&plotting(output, "vec4(captured = 5)"));
        // The third buffer overflows, which only its own stream notices.
        let captures = Captures::new(gpu, [64, 64, 5, 64]);
        let commands = gpu.record(|cmd| {
            queries.reset(cmd);
            queries.count(cmd, &[0, 1, 3], || {
                scene.capture(cmd, &captures);
                cmd.render(&scene.plot.pass, || {
                    cmd.bind(plain);
                    captures.append(cmd, || cmd.draw(0..4));
                });
                cmd.barrier();
                scene.capture(cmd, &captures);
            });
        });
        assert!(queries.read().iter().all(Vec::is_empty));
        for _ in 0..2 {
            gpu.write_buffer(&captures.counters, &[0; 4]);
            gpu.submit(&[commands.unwrap()]);
            assert_eq!(queries.read(), [&[10, 10][..], &[12, 12], &[], &[5, 24]]);
        }
    });
}

/// DXVK records its queries so.
#[test]
fn queries_can_begin_and_end_during_transform_feedback() {
    each(phones(), |gpu| {
        let (scene, captures) = (Scene::new(gpu), Captures::new(gpu, [64; 4]));
        let [first, second] = [(); 2].map(|()| StreamQueries::written(gpu));
        let draws = |cmd: Cmd| {
            scene.bind(cmd);
            captures.append(cmd, || {
                first.count(cmd, &[0, 1], || cmd.draw(0..1));
                cmd.draw(0..1);
                second.count(cmd, &[1, 3], || cmd.draw(0..3));
            });
        };
        for draw in [Plot::draw, Plot::draw_in_secondary] {
            gpu.run(|cmd| [&first, &second].into_iter().for_each(|it| it.reset(cmd)));
            draw(&scene.plot, &draws as &dyn Fn(Cmd));
            assert_eq!(first.read(), [&[1, 1][..], &[2, 2], &[], &[]]);
            assert_eq!(second.read(), [&[][..], &[6, 6], &[], &[12, 12]]);
        }
    });
}

#[test]
fn primitives_are_counted_as_generated_whether_or_not_they_are_captured() {
    each(phones().into_iter().skip(1).take(2), |gpu| {
        let (scene, captures) = (Scene::new(gpu), Captures::new(gpu, [64; 4]));
        let queries = StreamQueries::generated(gpu);
        gpu.run(|cmd| {
            queries.count(cmd, &[0, 1, 2, 3], || {
                scene.capture(cmd, &captures);
                cmd.render(&scene.plot.pass, || cmd.draw(0..2));
            });
        });
        assert_eq!(queries.read(), [[5], [10], [15], [20]]);
    });
}

#[test]
fn a_query_in_a_multiview_pass_takes_a_place_for_each_view() {
    let count = |setup| {
        let gpu = Gpu::new(&with_feedback(setup));
        let image = gpu.image(target(vk::Format::R32G32B32A32_SFLOAT, SIDE, SIDE).array_layers(2));
        let pass = gpu.pass_from(PassInfo::new(Api::RenderPass, &[image]).view_mask(3));
        let pipeline = gpu.pipeline(&pass, &plotting("", "vec4(1)"));
        let queries = StreamQueries::generated(&gpu);
        gpu.run(|cmd| {
            cmd.render(&pass, || {
                cmd.bind(pipeline);
                record!(cmd, cmd_begin_query(queries.pool, 0, vk::QueryControlFlags::empty()));
                cmd.draw(0..5);
                record!(cmd, cmd_end_query(queries.pool, 0));
            })
        });
        let [first, second, ..] = queries.read();
        first[0] + second[0]
    };
    assert_eq!(count(phone("mali-g720")), count(Setup::lavapipe()));
}

#[test]
fn a_driver_with_streams_of_its_own_counts_each() {
    let gpu = Gpu::new(&with_feedback(phone("hide=transformFeedbackDraw")));
    let (scene, captures) = (Scene::new(&gpu), Captures::new(&gpu, [64; 4]));
    let queries = StreamQueries::written(&gpu);
    gpu.run(|cmd| queries.count(cmd, &[0, 1], || scene.capture(cmd, &captures)));
    assert_eq!(queries.read(), [&[3, 3][..], &[6, 6], &[], &[]]);
    assert!(gpu.probe().capabilities().contains(&(Capability::GeometryStreams as u32)));
}
