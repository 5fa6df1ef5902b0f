//! Depth clipping and clamping on drivers that lack the one or both, against lavapipe's own.

use vk::ShaderStageFlags as Stage;
use vkmend_tests::*;

use crate::clip_distance::TWO_PLANES;
use crate::raster::*;

const PAIRINGS: [(bool, bool); 4] = [(true, false), (false, true), (true, true), (false, false)];

const SHOWING: &str =
    "layout(location = 0) out vec4 color; void main() { color = vec4(gl_FragCoord.z, 1, 1, 1); }";
const WRITING: &str = "layout(location = 0) out vec4 color;
    void main() { color = vec4(1); gl_FragDepth = gl_FragCoord.y / 16.0; }";

/// Its depths run past both ends of the viewport's range, and stay between 0 and 1.
pub fn ramp(fragment: &str, pairing: (bool, bool)) -> Draw {
    Draw::new(vertex("", "(at.x - 3.0625) / 10.0", ""), fragment)
        .with(|it| {
            it.viewports[0].0 = it.viewports[0].0.min_depth(0.25).max_depth(0.625);
        })
        .paired(pairing)
}

#[test]
fn it_is_offered_unless_turned_off() {
    for (setting, offered) in [("auto", true), ("false", false)] {
        let gpu = Gpu::new(&driver("mali-g52").mend().set("depth_clip", setting));
        assert_eq!(gpu.offers(vk::EXT_DEPTH_CLIP_ENABLE_NAME), offered);
        assert_eq!(gpu.features.depth_clamp, u32::from(offered));
    }
}

fn all_four_pairings(pair: &Pair) {
    for pairing in PAIRINGS {
        for way in [Way::default(), Way::states(States::Dynamic)] {
            let outcome = pair.agree(pairing, &[ramp(WHITE, pairing)], way);
            assert_same(&[outcome.samples_passed], &[if pairing.0 { 160 } else { 256 }]);
            pair.agree(("written", pairing), &[ramp(WRITING, pairing)], way);
            let sloped = ramp(WHITE, pairing).depth_only().biased(0.0, 2.0, 0.0);
            pair.agree(("biased", pairing), &[sloped], way);
        }
    }
}

#[test]
fn all_four_pairings_where_the_driver_clamps() {
    all_four_pairings(&Pair::on("mali-g78"));
}

#[test]
fn all_four_pairings_where_it_does_not() {
    all_four_pairings(&Pair::on("mali-g52"));
}

#[test]
fn without_geometry_shaders_an_unclipped_depth_is_computed_with_a_warning() {
    let pair = Pair::on("mali-g52,no-geometry-shader");
    pair.agree("written", &[ramp(WRITING, (false, true))], Way::default());
    pair.is_inexact("no-room", &[ramp(WHITE, (false, true))], Way::default());
    all_four_pairings(&Pair { may_warn: true, ..pair });
}

#[test]
fn each_sample_has_its_depth_and_the_shader_sees_it() {
    let level = Draw::new(vertex("", "0.45", ""), WHITE.replace("vec4(1)", "vec4(0.25)"));
    let level = level.with(|it| it.state = it.state.clone().depth(vk::CompareOp::LESS));
    for phone in ["mali-g52", "mali-g78"] {
        let pair = Pair::on(phone);
        for pairing in [(false, true), (true, true), (false, false)] {
            let sloped = ramp(WHITE, pairing).biased(0.0, 2.0, 0.0);
            pair.agree((phone, pairing), &[sloped, level.clone()], Way::multisampled());
        }
        pair.agree((phone, "FragCoord"), &[ramp(SHOWING, (false, false))], Way::default());
        let core = ramp(WHITE, (false, true)).with(|it| {
            (it.depth_clip, it.viewports[0].0.min_depth) = (None, 0.875);
        });
        pair.agree((phone, "core, reversed"), &[core], Way::default());
    }
}

#[test]
fn a_constant_bias_counts_the_formats_steps_and_is_clamped() {
    let pair = Pair::on("mali-g52,no-geometry-shader");
    let flat = ramp(WHITE, (false, true)).stage(Stage::VERTEX, vertex("", "0.5", ""));
    for (fixed_point, units, step) in [(true, 1000.0, 2f32.powi(-15)), (false, 1e6, 2f32.powi(-25))]
    {
        let way = Way { fixed_point, ..Way::default() };
        for (units, clamp, bias) in
            [(units, 0.0, units * step), (units, 0.01, 0.01), (-units, -0.01, -0.01)]
        {
            let depths =
                render(&pair.mended, &[flat.clone().biased(units, 0.0, clamp)], way).depths;
            assert_close(&depths, &vec![[0.4375 + bias]; depths.len()], 2e-5);
        }
    }
}

#[test]
fn without_a_written_or_biased_depth_no_shader_changes() {
    let pair = Pair::on("mali-g720");
    for pairing in [(true, false), (false, true), (true, true)] {
        pair.costs_nothing("plain", &ramp(WHITE, pairing), Way::states(States::WithCount));
    }
    let shadow = ramp(WHITE, (true, true)).biased(0.0, 2.0, 0.0).depth_only();
    let unbiased = shadow.clone().with(|it| it.state.rasterization.depth_bias_enable = 0);
    pair.costs_nothing("switched off", &unbiased, Way::states(States::WithCount));
    // Only the draw can tell that this needs more.
    pair.agree("switched on", &[shadow], Way::states(States::WithCount));
}

/// A shadow map with the whole range of depths, whose bias takes some past 1.
fn shadow() -> Draw {
    let draw = ramp(WHITE, (true, true)).biased(0.0, 2.0, 0.0).depth_only();
    draw.with(|it| it.viewports[0].0 = viewport(it.viewports[0].1))
}

fn got_fragment_shader(pair: &Pair) -> bool {
    let is_fragment = |words: &Vec<u32>| {
        let module = vkmend::module::Module::parse(words).unwrap();
        module.entry(vkmend::Stage::Fragment, "main").is_ok()
    };
    pair.mended.probe().modules().iter().any(is_fragment)
}

#[test]
fn a_bias_is_free_only_where_the_driver_saturates() {
    for (phone, states) in [
        ("mali-g52", States::Fixed),
        ("mali-g78", States::Dynamic),
        ("mali-g720", States::WithCount),
    ] {
        for (option, is_free) in [("", true), ("unsaturated-bias", false)] {
            let pair = Pair::on(&format!("{phone},{option}"));
            for fixed_point in [true, false] {
                pair.mended.probe().clear();
                let way = Way { fixed_point, ..Way::states(states) };
                let depths = pair.agree((phone, option), &[shadow()], way).depths;
                assert!(on_real_driver() || depths.contains(&[1.0]));
                assert!(on_real_driver() || got_fragment_shader(&pair) != is_free, "{phone}");
            }
        }
    }
}

#[test]
fn early_tests_need_no_clamp_where_the_driver_saturates() {
    let early = ramp(&needing_early_tests(), (true, true)).biased(0.0, 2.0, 0.0);
    let draws = [early.with(|it| it.viewports = shadow().viewports)];
    for way in [Way::default(), Way::states(States::Dynamic)] {
        Pair::on("mali-g52").agree_in_part("saturated", &draws, way);
        Pair::on("mali-g52,unsaturated-bias").is_inexact("early-tests", &draws, way);
    }
}

#[test]
fn the_trials_shader_is_built_from_its_source() {
    assert_built_from_source("layer/mends/src/depth_clip/saturation.vert");
}

#[test]
fn the_drivers_own_distances_clip_a_biased_depth() {
    let shadow = ramp(WHITE, (true, true)).biased(0.0, 2.0, 0.0);
    let clipped =
        shadow.clone().stage(Stage::VERTEX, vertex("", "(at.x - 3.0625) / 10.0", TWO_PLANES));
    let early = shadow.clone().stage(Stage::FRAGMENT, needing_early_tests());
    let pair = Pair::on("hide=VK_EXT_depth_clip_enable+geometryShader");
    pair.agree_in_part("depth only", &[shadow.depth_only(), clipped.depth_only()], Way::default());
    assert!(!got_fragment_shader(&pair));
    pair.agree_in_part("early", &[early], Way::default());
}

/// Slanted triangles between the near and far planes, in a colour of their own.
fn surface(shade: f32, pairing: (bool, bool), compare: vk::CompareOp) -> Draw {
    let corners = "vec3 r = fract(sin(vec3(1, 2, 3) * (gl_VertexIndex + 1)) * 43.7);
        gl_Position = vec4(r.xy * 2.4 - 1.2, 0.03 + 0.4 * r.z, 1) * (0.6 + r.x);";
    let fragment = WHITE.replace("vec4(1)", &format!("vec4({shade})"));
    let draw = Draw::new(vertex("invariant gl_Position;", "0.0", corners), fragment);
    draw.with(|it| it.vertices = 18).paired(pairing).tested(compare)
}

#[test]
fn a_pass_that_clamps_has_the_depths_of_one_that_clips() {
    use vk::CompareOp as Op;
    let gpu = Gpu::new(&driver("mali-g52").mend());
    let prepass = surface(0.5, (true, false), Op::LESS);
    for way in [Way::default(), Way::states(States::Dynamic), Way::multisampled()] {
        let alone = render(&gpu, &[surface(1.0, (true, false), Op::LESS)], way);
        assert!(on_real_driver() || alone.samples_passed > 100);
        for pairing in [(false, true), (false, false)] {
            let both = render(&gpu, &[prepass.clone(), surface(1.0, pairing, Op::EQUAL)], way);
            gpu.case((pairing, way), || assert_same(&both.colors, &alone.colors));
        }
        for pairing in [(false, true), (true, true)] {
            let decal = surface(1.0, pairing, Op::LESS).biased(-1.0, 0.0, 0.0);
            let both = render(&gpu, &[prepass.clone(), decal], way);
            gpu.case(("decal", pairing, way), || assert_same(&both.colors, &alone.colors));
        }
    }
}

#[test]
fn every_way_in() {
    let pair = Pair::on(MODERN);
    for way in every_way(&pair.mended) {
        pair.agree("clamped", &[ramp(WHITE, (false, true))], way);
        pair.agree("both", &[ramp(WHITE, (true, true)).biased(0.0, 2.0, 0.0)], way);
    }
}

#[test]
fn transform_feedback_captures_the_position_as_it_was_written() {
    let block =
        "layout(xfb_buffer = 0) out gl_PerVertex { layout(xfb_offset = 0) vec4 gl_Position; };";
    let draw = ramp(WHITE, (false, false)).stage(Stage::VERTEX, vertex(block, "at.x / 16.0", ""));
    for phone in ["mali-g52,give=VK_EXT_transform_feedback", "mali-g78"] {
        let way = Way { captures: true, ..Way::states(States::Dynamic) };
        let outcome = Pair::on(phone).agree(phone, std::slice::from_ref(&draw), way);
        assert_eq!(outcome.captured[6], [4.0]);
    }
}

#[test]
fn the_drivers_own_viewports_each_have_their_range() {
    let geometry = "layout(triangles, invocations = 2) in; layout(triangle_strip, max_vertices = 3) out;
        void main() {
            for (int i = 0; i < 3; i++) {
                gl_Position = gl_in[i].gl_Position; gl_ViewportIndex = gl_InvocationID; EmitVertex();
            }
        }";
    for weak in ["hide=VK_EXT_depth_clip_enable", "hide=depthClamp"] {
        let pair = Pair::on(weak);
        for (fragment, pairing) in [(WRITING, (true, true)), (WHITE, (false, false))] {
            let draw = ramp(fragment, pairing).stage(Stage::GEOMETRY, geometry).with(|it| {
                it.viewports.push((it.viewports[0].0.min_depth(0.5), rectangle(0, 4, SIZE, 8)));
            });
            for states in [States::Fixed, States::Dynamic, States::WithCount] {
                pair.agree((weak, pairing), std::slice::from_ref(&draw), Way::states(states));
            }
        }
    }
}

#[test]
fn a_driver_that_refuses_the_trial_still_gets_a_device() {
    let setup = crate::plot::phone("mali-g720,max-image-2d=0");
    let gpu = Gpu::new(&setup.extensions(&[vk::EXT_DEPTH_CLIP_ENABLE_NAME]));
    assert!(!gpu.probe().take_violations().is_empty());
    assert!(gpu.log().contains("saturates a biased depth in D32_SFLOAT: unknown"), "{}", gpu.log());
}
