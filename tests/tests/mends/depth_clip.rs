//! Depth clipping and clamping on drivers that lack the one or both, against lavapipe's own.

use vk::ShaderStageFlags as Stage;
use vkmend_tests::*;

use crate::raster::*;

const PAIRINGS: [(bool, bool); 4] = [(true, false), (false, true), (true, true), (false, false)];

const SHOWING: &str =
    "layout(location = 0) out vec4 color; void main() { color = vec4(gl_FragCoord.z, 1, 1, 1); }";
const WRITING: &str = "layout(location = 0) out vec4 color;
    void main() { color = vec4(1); gl_FragDepth = gl_FragCoord.y / 16.0; }";

/// Its depths run past both ends of the viewport's range, and stay between 0 and 1.
fn ramp(fragment: &str, (clips, clamps): (bool, bool)) -> Draw {
    Draw::new(vertex("", "(at.x - 3.0625) / 10.0", ""), fragment).with(|it| {
        it.viewports[0].0 = it.viewports[0].0.min_depth(0.25).max_depth(0.625);
        (it.depth_clip, it.state.rasterization.depth_clamp_enable) = (Some(clips), clamps.into());
    })
}

fn biased(draw: Draw, constant: f32, slope: f32, clamp: f32) -> Draw {
    draw.with(|it| {
        let state = it.state.rasterization.depth_bias_enable(true).depth_bias_clamp(clamp);
        it.state.rasterization =
            state.depth_bias_constant_factor(constant).depth_bias_slope_factor(slope);
    })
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
            let sloped = biased(ramp(WHITE, pairing).depth_only(), 0.0, 2.0, 0.0);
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
fn each_sample_has_its_depth_and_the_shader_sees_it() {
    let level = Draw::new(vertex("", "0.45", ""), WHITE.replace("vec4(1)", "vec4(0.25)"));
    let level = level.with(|it| it.state = it.state.clone().depth(vk::CompareOp::LESS));
    for phone in ["mali-g52", "mali-g78"] {
        let pair = Pair::on(phone);
        for pairing in [(false, true), (true, true), (false, false)] {
            let sloped = biased(ramp(WHITE, pairing), 0.0, 2.0, 0.0);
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
    let pair = Pair::on("mali-g52");
    let flat = ramp(WHITE, (false, true)).stage(Stage::VERTEX, vertex("", "0.5", ""));
    for (fixed_point, units, step) in [(true, 1000.0, 2f32.powi(-15)), (false, 1e6, 2f32.powi(-25))]
    {
        let way = Way { fixed_point, ..Way::default() };
        for (units, clamp, bias) in
            [(units, 0.0, units * step), (units, 0.01, 0.01), (-units, -0.01, -0.01)]
        {
            let depths =
                render(&pair.mended, &[biased(flat.clone(), units, 0.0, clamp)], way).depths;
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
    let shadow = biased(ramp(WHITE, (true, true)), 0.0, 2.0, 0.0).depth_only();
    let whole = shadow.clone().with(|it| it.viewports[0].0 = viewport(it.viewports[0].1));
    let way = Way { fixed_point: true, ..Way::states(States::Dynamic) };
    pair.costs_nothing("a shadow map", &whole, way);
    // Only the draw can tell that these need more.
    pair.agree("narrow", &[shadow.clone(), whole], way);
    pair.agree("switched on", &[shadow], Way::states(States::WithCount));
}

#[test]
fn every_way_in() {
    let pair = Pair::on(MODERN);
    for way in every_way() {
        pair.agree("clamped", &[ramp(WHITE, (false, true))], way);
        pair.agree("both", &[biased(ramp(WHITE, (true, true)), 0.0, 2.0, 0.0)], way);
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
