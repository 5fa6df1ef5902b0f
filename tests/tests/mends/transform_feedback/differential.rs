//! Seeded random scenes, whose bytes, counters, queries and pictures must be lavapipe's own.

use vk::PrimitiveTopology as Topology;
use vkmend_tests::*;

use super::scene::{Call, Command, Geometry, Level, Other, Pause, Scene};
use super::{Pair, forced, on, with_every_mend};
use crate::differential::seeds;
use crate::scene::Dice;

fn random(seed: u64, gpu: &Gpu) -> Scene {
    let dice = &mut Dice::new(!seed);
    let has_stages = gpu.features.geometry_shader != 0;
    // Only a device with geometry shaders has adjacency.
    let topologies = &[0, 1, 2, 3, 4, 4, 5, 6, 7, 8, 9][..if has_stages { 11 } else { 7 }];
    let topology = Topology::from_raw(dice.pick(topologies));
    let layouts = ["triangles", "quads, cw", "isolines", "triangles, point_mode"];
    let tessellation = Some(dice.pick(&layouts)).filter(|_| dice.one_in(4));
    let geometry = Geometry {
        output: dice.pick(&["points", "line_strip", "triangle_strip"]),
        invocations: dice.pick(&[1, 1, 3]),
        streams: dice.one_in(2),
    };
    let counted =
        if gpu.enabled(vk::KHR_DRAW_INDIRECT_COUNT_NAME) { Call::Count } else { Call::Indirect };
    let mut command = |pause: &[Pause]| Command {
        pause: dice.pick(pause),
        call: dice.pick(&[Call::Direct, Call::Direct, Call::Indirect, counted]),
        indices: dice.pick(&[None, None, Some(vk::IndexType::UINT16), Some(vk::IndexType::UINT32)]),
        vertices: dice.pick(&[2, 7, 12, 13, 40]),
        instances: dice.pick(&[0, 1, 1, 1, 3, 5]),
    };
    let any = [Pause::None, Pause::InPass, Pause::NewPass];
    let commands = vec![command(&[Pause::None]), command(&any), command(&any)];
    let (tessellation, geometry) = (
        tessellation.filter(|_| has_stages),
        Some(geometry).filter(|_| has_stages && dice.one_in(2)),
    );
    let is_strip = [2, 4, 5, 7, 9].contains(&topology.as_raw()) && tessellation.is_none();
    let discards = dice.one_in(3);
    let is_offered = |other: &Other| match other {
        Other::Wireframe => gpu.features.fill_mode_non_solid != 0,
        Other::Viewports => {
            geometry.is_some() || gpu.enabled(vk::EXT_SHADER_VIEWPORT_INDEX_LAYER_NAME)
        }
        _ => true,
    };
    let others = Other::ALL.into_iter().filter(|it| dice.one_in(6) && is_offered(it)).collect();
    Scene {
        seed,
        topology,
        restart: is_strip && dice.one_in(2),
        last_provokes: gpu.enabled(vk::EXT_PROVOKING_VERTEX_NAME) && dice.one_in(2),
        tessellation,
        geometry,
        commands,
        room: [(); 4].map(|()| dice.pick(&[101, 700, 1 << 16, 1 << 16, 1 << 16, 1 << 16])),
        resumes: dice.one_in(2),
        discards,
        level: dice.pick(&[
            Level::Primary,
            Level::Primary,
            Level::Secondary,
            Level::PassInSecondary,
        ]),
        counts: !dice.one_in(4),
        others,
        divisor: dice.pick(&[1, 1, 2]),
        ..Scene::default()
    }
}

/// Each driver gets scenes of its own.
fn run(setup: Setup, salt: u64) {
    let (pair, mut failures) = (Pair::new(setup), Vec::new());
    for seed in seeds() {
        let scene = random(seed | salt << 32, &pair.mended);
        if let Err(why) = pair.compare(&scene) {
            eprintln!("seed {seed}: {why}\n{scene:?}");
            failures.push(seed);
        }
    }
    assert!(failures.is_empty(), "these seeds fail: {failures:?}");
}

#[test]
fn random_captures_on_an_adreno() {
    run(on("adreno-610"), 1);
}

#[test]
fn random_captures_on_a_phone_without_geometry_shaders() {
    run(on("powervr-ge8320"), 2);
}

#[test]
fn random_captures_where_the_setting_forces_the_mend() {
    run(forced().set("polygon_mode", "true").set("vertex_input", "true"), 3);
}

#[test]
fn random_captures_where_every_other_mend_is_on() {
    run(with_every_mend(), 4);
}
