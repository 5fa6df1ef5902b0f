//! Against lavapipe's own blending, to within one unit of the format.

use super::*;

const SECOND: [Factor; 4] = [
    Factor::SRC1_COLOR,
    Factor::ONE_MINUS_SRC1_COLOR,
    Factor::SRC1_ALPHA,
    Factor::ONE_MINUS_SRC1_ALPHA,
];
const KEEP: Equation = (Factor::ZERO, Factor::ONE, BlendOp::ADD);

fn gpus() -> [Gpu; 2] {
    [weak_lavapipe(), Gpu::new(&Setup::lavapipe())]
}

#[track_caller]
fn compare(canvases: &[Canvas; 2], state: &Graphics, extra: Extra) {
    let [drawn, expected] = canvases.each_ref().map(|it| it.blend(state, extra, 1));
    let format = canvases[0].picture.info.format;
    canvases[0].gpu.case((format, state.blend[0], extra), || assert_close(&drawn, &expected, 1.0));
}

#[test]
fn every_factor_meets_every_second_source_with_every_op_and_mask() {
    let gpus = gpus();
    let canvases = pair(&gpus, RGBA8, 1);
    for turn in 0..2 * 19 {
        let (factor, op) = (|at| Factor::from_raw(at % 19), BlendOp::from_raw);
        let second = |at: i32| SECOND[at as usize % 4];
        let mut color = (factor(turn), second(turn), op(turn % 3));
        let mut alpha = (second(turn / 5), factor(turn * 7), op(turn % 5));
        if turn >= 19 {
            (color, alpha) = ((color.1, color.0, op(turn % 5)), (alpha.1, alpha.0, op(turn % 3)));
        }
        let mask = [15, 15, 7, 15, 9, 15, 6][turn as usize % 7];
        let blend =
            blending(color, alpha).color_write_mask(vk::ColorComponentFlags::from_raw(mask));
        compare(&canvases, &two_sources(15, blend), Extra::default());
    }
}

#[test]
fn float_srgb_packed_and_alphaless_targets() {
    let gpus = gpus();
    let by_stored_alpha = (Factor::DST_ALPHA, Factor::SRC1_COLOR, BlendOp::SUBTRACT);
    let by_constant = (Factor::SRC1_ALPHA, Factor::CONSTANT_COLOR, BlendOp::ADD);
    let by_second_alpha = (Factor::SRC1_COLOR, Factor::ONE_MINUS_SRC1_ALPHA, BlendOp::ADD);
    for (format, steps) in [
        (Format::R16G16B16A16_SFLOAT, 8),
        (Format::R32G32_SFLOAT, 8),
        (Format::B10G11R11_UFLOAT_PACK32, 4),
        (Format::B8G8R8A8_SRGB, 15),
        (Format::A2B10G10R10_UNORM_PACK32, 3),
        (Format::R5G6B5_UNORM_PACK16, 15),
        (Format::R16G16B16A16_UNORM, 15),
        (Format::R8G8_UNORM, 15),
    ] {
        let canvases = pair(&gpus, format, 1);
        for blend in
            [text(), blending(by_stored_alpha, by_constant), blending(by_second_alpha, KEEP)]
        {
            compare(&canvases, &two_sources(steps, blend), Extra::default());
        }
    }
}

#[test]
fn a_factor_stays_within_the_range_of_a_signed_target() {
    let gpu = weak_lavapipe();
    let canvas = Canvas::new(&gpu, Api::RenderPass, Format::R8G8B8A8_SNORM, 1);
    let state = noisy(
        "layout(location = 0, index = 0) out vec4 color;
        layout(location = 0, index = 1) out vec4 second;
        void main() { color = vec4(-7); second = vec4(-20.0 / 127); }",
    );
    let drawn = canvas.blend(&Graphics { blend: vec![text()], ..state }, Extra::default(), 1);
    let expected: Vec<_> =
        canvas.draw(|_| {}).iter().map(|[it]| [(it + 20.0).min(127.0)]).collect();
    assert_same(&drawn, &expected);
}

#[test]
fn each_sample_is_blended_with_its_own_colour() {
    let gpus = gpus();
    // A resolve of linear blends would hide a shader that ran once for all samples.
    let squared = (Factor::SRC1_COLOR, Factor::DST_COLOR, BlendOp::ADD);
    let alpha = (Factor::DST_ALPHA, Factor::SRC1_ALPHA, BlendOp::ADD);
    let canvases = pair(&gpus, RGBA8, 4);
    for blend in [text(), blending((Factor::DST_COLOR, squared.0, BlendOp::ADD), alpha)] {
        compare(&canvases, &two_sources(15, blend), Extra::default());
    }
    compare(&canvases, &two_sources(15, blending(squared, alpha)), Extra::default());
}

#[test]
fn coverage_follows_the_source_alpha() {
    let gpus = gpus();
    let (canvases, add) = (pair(&gpus, RGBA8, 4), |src, dst| (src, dst, BlendOp::ADD));
    let extra = Extra { alpha_to_coverage: true, ..Extra::default() };
    // While the shader leaves the alpha alone and runs once a pixel, the pattern is the driver's.
    let over = add(Factor::SRC_ALPHA, Factor::ONE_MINUS_SRC_ALPHA);
    compare(&canvases, &two_sources(15, blending(add(SECOND[0], Factor::ONE), over)), extra);

    // Otherwise only the number of samples is known, so they all start alike and are erased.
    let state = noisy(
        "layout(location = 0, index = 0) out vec4 color;
        layout(location = 0, index = 1) out vec4 second;
        void main() {
            color = vec4(1, 1, 1, layer == 0 ? 1 : int(gl_FragCoord.x) / 4.0);
            second = vec4(0);
        }",
    );
    let Canvas { gpu, pass, .. } = &canvases[0];
    let (white, nothing) = (gpu.pipeline(pass, &state), add(Factor::ZERO, Factor::ZERO));
    let left = |at: u32| [f64::from(4_u32.saturating_sub(at / 4 % SIZE)) * 255.0 / 4.0];
    for blend in [
        blending(nothing, add(SECOND[2], Factor::ZERO)),
        blending(add(SECOND[0], SECOND[0]), nothing),
    ] {
        let erasing = pipeline(gpu, pass, &Graphics { blend: vec![blend], ..state.clone() }, extra);
        let drawn = canvases[0].draw(|cmd| {
            cmd.bind(white);
            cmd.draw(0..3);
            cmd.bind(erasing);
            cmd.draw(3..6);
        });
        assert_close(&drawn, &(0..4 * SIZE * SIZE).map(left).collect::<Vec<_>>(), 1.0);
    }
}

#[test]
fn alpha_to_one_acts_before_the_blend() {
    let gpus = gpus();
    let color = (Factor::SRC_ALPHA, Factor::SRC1_COLOR, BlendOp::SUBTRACT);
    let alpha = (Factor::ONE, Factor::SRC1_ALPHA, BlendOp::SUBTRACT);
    let extra = Extra { alpha_to_one: true, ..Extra::default() };
    compare(&pair(&gpus, RGBA8, 4), &two_sources(15, blending(color, alpha)), extra);
}

#[test]
fn what_one_output_can_carry_keeps_the_drivers_blending() {
    let gpus = gpus();
    let canvases = pair(&gpus, RGBA8, 1);
    let add = |src, dst| (src, dst, BlendOp::ADD);
    for blend in [
        text().blend_enable(false),
        text().color_blend_op(BlendOp::MIN).alpha_blend_op(BlendOp::MAX),
        blending(add(SECOND[0], Factor::ONE), add(SECOND[3], Factor::DST_ALPHA)),
        blending(add(Factor::ZERO, SECOND[1]), KEEP),
        blending(add(Factor::SRC_ALPHA, SECOND[3]), add(Factor::ZERO, SECOND[2])),
    ] {
        compare(&canvases, &two_sources(15, blend), Extra::default());
    }
    assert!(!has_fetched(&gpus[0]));
    compare(&canvases, &two_sources(15, text()), Extra::default());
    assert!(has_fetched(&gpus[0]));
}

#[test]
fn outputs_in_pieces_and_arrays() {
    let gpus = gpus();
    let state = noisy(
        "layout(location = 0, component = 0) out mediump float red;
        layout(location = 0, component = 1) out vec2 rest;
        layout(location = 0, index = 1) out vec4 seconds[1];
        void main() {
            vec4 color = vec4(noise(0) % 16) / 15;
            red = color.r, rest = color.gb, seconds[0] = vec4(noise(1) % 16) / 15;
            if (color.a < 0.3) discard;
            if (color.a < 0.6) return;
            red = 1;
        }",
    );
    let canvases = pair(&gpus, RGBA8, 1);
    for color in [(SECOND[0], SECOND[1], BlendOp::ADD), (Factor::ONE, SECOND[3], BlendOp::ADD)] {
        let state = Graphics { blend: vec![blending(color, KEEP)], ..state.clone() };
        compare(&canvases, &state, Extra::default());
    }
}

#[test]
fn a_shader_that_now_runs_for_each_sample_keeps_the_inputs_of_its_pixel() {
    let state = Graphics::new(
        "layout(location = 0) in vec2 uv;
        layout(location = 0, index = 0) out vec4 color;
        layout(location = 0, index = 1) out vec4 second;
        void main() {
            color = vec4(step(0.1, abs(fract(vec4(gl_FragCoord.xy, uv * 8)) - 0.5)));
            second = vec4(1);
        }",
    );
    let gpus = gpus();
    compare(&pair(&gpus, RGBA8, 4), &Graphics { blend: vec![text()], ..state }, Extra::default());
}

#[test]
fn matrix_and_structure_inputs_keep_the_values_of_the_pixel() {
    let varyings = "struct Pair { float x; vec2 yz; };
        layout(location = 0) WAY mat2 matrix;
        layout(location = 2) WAY Pair pair;";
    let vertex = "void main() {
        vec2 uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2;
        gl_Position = vec4(uv * 2 - 1, 0, 1);
        matrix = mat2(uv, uv.yx);
        pair = Pair(uv.x, uv);
    }";
    let fragment = "layout(location = 0, index = 0) out vec4 color;
        layout(location = 0, index = 1) out vec4 second;
        void main() {
            color = step(0.1, abs(fract(vec4(matrix[1], pair.x, pair.yz.y) * 8) - 0.5));
            second = vec4(1);
        }";
    let state = Graphics::new(varyings.replace("WAY", "in") + fragment)
        .vertex(varyings.replace("WAY", "out") + vertex);
    let gpus = gpus();
    compare(&pair(&gpus, RGBA8, 4), &Graphics { blend: vec![text()], ..state }, Extra::default());
}

#[test]
fn a_shader_may_have_only_the_second_source() {
    let gpus = gpus();
    let [canvas, reference] = pair(&gpus, RGBA8, 1);
    let tint = (Factor::ZERO, Factor::SRC1_COLOR, BlendOp::ADD);
    let state = noisy(
        "layout(location = 0, index = 1) out vec4 second;
        void main() { second = (vec4(noise(1) % 20) - 2) / 15; }",
    );
    let both = two_sources(15, blending(tint, tint));
    let drawn = canvas.blend(&Graphics { blend: both.blend.clone(), ..state }, Extra::default(), 1);
    assert_close(&drawn, &reference.blend(&both, Extra::default(), 1), 1.0);
}
