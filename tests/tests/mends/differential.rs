//! The mends together: one scene by hand, and seeded random ones, against lavapipe's own features.
//!
//! `VKMEND_SCENES=FIRST..END` chooses the seeds for each driver, for a long run or to repeat one.

use std::ops::Range;

use vk::{CullModeFlags as Cull, FrontFace, PolygonMode};
use vkmend_tests::*;

use crate::polygon_mode::WITHOUT_GEOMETRY;
use crate::scene::{Call, Depth, Dice, Pair, Scene, Stages, Topology};

const QUICK: Range<u64> = 0..8;

/// No Mali lacks the scaled formats, and no Adreno the rest.
fn phone(name: &str) -> Config {
    Config::phone(name).hide(&["scaled-vertex-formats"])
}

#[test]
fn a_clipped_instanced_wireframe_with_scaled_attributes_fetches_with_all_sets_taken() {
    let scene = Scene {
        mode: PolygonMode::LINE,
        cull: Cull::BACK,
        topology: Topology::Strip,
        built_ins: true,
        clip_distance: true,
        instanced: true,
        divisor: Some(2),
        scaled: true,
        fetches: true,
        four_sets: true,
        ..Scene::default()
    };
    for name in ["mali-g52", "mali-g720"] {
        let pair = Pair::new(phone(name));
        assert_eq!(pair.mended.limits.max_bound_descriptor_sets == 4, name == "mali-g52");
        pair.ways().into_iter().for_each(|way| pair.check(Scene { way, ..scene }));
    }
}

/// Leaves a scene only what the mended driver can do.
type Narrow = fn(&mut Scene, &Gpu);

/// A wireframe that can have no geometry shader: on a driver without them, or else by multiview.
fn without_geometry(scene: &mut Scene, gpu: &Gpu) {
    scene.multiview = gpu.features.geometry_shader != 0;
    (scene.stages, scene.facing, scene.built_ins) = (Stages::Vertex, scene.built_ins, false);
    scene.two_sided &= gpu.supports(&target(vk::Format::D32_SFLOAT_S8_UINT, 1, 1));
    if scene.mode == PolygonMode::FILL {
        scene.mode = PolygonMode::LINE;
    }
    scene.topology = match scene.topology {
        Topology::AdjacentList if !scene.multiview => Topology::List,
        Topology::AdjacentStrip if !scene.multiview => Topology::Fan,
        topology => topology,
    };
}

fn random(seed: u64, pair: &Pair, has_order: bool, narrow: Narrow) -> Scene {
    use {Stages::*, Topology::*};
    let dice = &mut Dice::new(!seed);
    let mut scene = Scene {
        seed,
        topology: dice.pick(&[List, List, Strip, Strip, Fan, AdjacentList, AdjacentStrip]),
        stages: dice.pick(&[Vertex, Vertex, Vertex, Geometry, LongGeometry, Tessellation]),
        call: dice.pick(&[Call::Direct, Call::Direct, Call::Indirect, Call::Multi]),
        indexed: dice.one_in(2),
        instanced: dice.one_in(2),
        way: dice.pick(&pair.ways()),
        dynamic: dice.one_in(2),
        four_sets: dice.one_in(2),
        mode: dice.pick(&[
            PolygonMode::FILL,
            PolygonMode::FILL,
            PolygonMode::LINE,
            PolygonMode::POINT,
        ]),
        cull: dice.pick(&[Cull::NONE, Cull::NONE, Cull::FRONT, Cull::BACK]),
        front: dice.pick(&[FrontFace::CLOCKWISE, FrontFace::COUNTER_CLOCKWISE]),
        flipped: dice.one_in(2),
        last_provokes: dice.one_in(3) && pair.mended.enabled(vk::EXT_PROVOKING_VERTEX_NAME),
        built_ins: dice.one_in(2),
        depth: dice.pick(&[Depth::Unorm, Depth::Float, Depth::Tested]),
        bias: dice.pick(&[None, None, Some([0.0, 0.05, 1.0]), Some([-200.0, -0.05, -0.5])]),
        two_sided: dice.one_in(6),
        clip_distance: dice.one_in(3),
        cull_distance: dice.one_in(4),
        clip_and_clamp: dice.one_in(3).then(|| [dice.one_in(2), dice.one_in(2)]),
        viewports: dice.one_in(2),
        scaled: dice.one_in(2),
        divisor: dice.pick(&[None, None, Some(0), Some(2)]),
        fetches: dice.one_in(3),
        dual_source: dice.one_in(4),
        ..Scene::default()
    };
    narrow(&mut scene, &pair.mended);
    scene.viewports &= matches!(scene.stages, Geometry | LongGeometry);
    // Lavapipe gives a line or a point its triangle's facing only if the shader reads that.
    scene.facing |= scene.two_sided && scene.mode != PolygonMode::FILL;
    // Without rasterization order, a tessellated or indirect draw that reads its target is inexact.
    let can_read = has_order || scene.stages != Tessellation && scene.call == Call::Direct;
    scene.fetches &= can_read;
    scene.dual_source &= can_read && !scene.fetches;
    // Rounding would decide a depth test where primitives overlap in one plane: the geometry shader's
    // triangles, those that two draws repeat, shared edges, and rectangles or biased lines at a corner.
    let are_apart = scene.stages == Vertex && matches!(scene.topology, List | AdjacentList);
    let has_ties = matches!(scene.stages, Geometry | LongGeometry)
        || scene.call == Call::Multi
        || (!are_apart || scene.two_sided || scene.bias.is_some())
            && scene.mode != PolygonMode::FILL;
    if has_ties && scene.depth == Depth::Tested {
        scene.depth = Depth::Float;
    }
    // At the ends of the depth range, neither lavapipe nor vkmend biases a wireframe exactly.
    if scene.mode != PolygonMode::FILL && scene.clip_and_clamp.is_some() {
        scene.bias = None;
    }
    // The corners that clipping adds are missing. Clipping also changes the order of a triangle's
    // edges, which a depth test hides, and lavapipe may draw one twice, which blending would show.
    if let (Some([clips, _]), false) = (&mut scene.clip_and_clamp, scene.mode == PolygonMode::FILL)
    {
        *clips &=
            scene.mode == PolygonMode::LINE && !has_ties && !scene.fetches && !scene.dual_source;
        scene.depth = if *clips { Depth::Tested } else { scene.depth };
    }
    scene
}

pub fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("VKMEND_SCENES") else { return QUICK };
    let ends = text.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
    ends.expect("VKMEND_SCENES is FIRST..END")
}

fn run(weak: Config, enable: fn(Setup) -> Setup, salt: u64) {
    run_narrowed(weak, enable, salt, |_, _| ());
}

/// Each driver gets scenes of its own.
fn run_narrowed(weak: Config, enable: fn(Setup) -> Setup, salt: u64, narrow: Narrow) {
    let has_order = weak.profile().has("rasterizationOrderColorAttachmentAccess");
    let (pair, mut failures, mut drawn) = (Pair::with(weak, enable), Vec::new(), 0);
    for seed in seeds() {
        let scene = random(seed | salt << 32, &pair, has_order, narrow);
        match pair.compare(scene) {
            Ok(covered) => drawn += covered,
            Err(why) => {
                eprintln!("seed {seed}: {why}\n{scene:?}");
                failures.push(seed);
            }
        }
    }
    assert!(failures.is_empty(), "these seeds fail: {failures:?}");
    assert!(drawn > 0);
}

#[test]
fn random_scenes_on_a_phone_with_vulkan_1_1() {
    run(phone("mali-g52"), |setup| setup, 1);
}

#[test]
fn random_scenes_on_a_phone_with_vulkan_1_3() {
    run(phone("mali-g720"), |setup| setup, 2);
}

/// As Zink and DXVK do. It brings robustness and transform feedback.
fn enable_all(setup: Setup) -> Setup {
    setup.greedy().features(|it| it.robust_buffer_access = 1)
}

#[test]
fn random_scenes_with_the_extensions_of_every_mend_enabled() {
    run(phone("adreno-610"), enable_all, 4);
    run(phone("mali-g78"), enable_all, 5);
}

#[test]
fn random_wireframes_without_a_geometry_shader() {
    run_narrowed(phone("powervr-ge8320"), enable_all, 6, without_geometry);
    run_narrowed(phone("mali-g720"), |setup| setup, 7, without_geometry);
    run_narrowed(WITHOUT_GEOMETRY.parse().unwrap(), |setup| setup, 8, without_geometry);
}

#[test]
fn random_scenes_on_a_driver_with_libraries() {
    let lacks = [
        "depthClamp",
        "dualSrcBlend",
        "fillModeNonSolid",
        "multiDrawIndirect",
        "multiViewport",
        "scaled-vertex-formats",
        "shaderClipDistance",
        "shaderCullDistance",
        "VK_EXT_depth_clip_enable",
    ];
    run(Config::default().hide(&lacks), |setup| setup, 3);
}
