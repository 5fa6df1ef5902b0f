//! GL's spellings: `inout` outputs, and the built-ins of the prelude.

use vkmend_tests::*;

use crate::depth::D32_S8;
use crate::profiles::*;
use crate::support::*;

/// With `inout`, and no extension enabled for it.
pub fn inout(setups: Vec<Setup>) -> Vec<Setup> {
    changed(setups, |mut setup| {
        setup.extensions.retain(|&name| name != vk::EXT_SHADER_TILE_IMAGE_NAME);
        setup.set("inout", "true")
    })
}

fn plain(source: &str) -> Graphics {
    Graphics::new(format!("layout(push_constant) uniform Push {{ uint value; }}; {source}"))
}

const COLOR: &str = "layout(location = 0) out uint color;";

#[test]
fn inout_on_every_driver() {
    let state = plain(&format!("{COLOR} void main() {{ color = color * 31u + value; }}"));
    on(inout(all()), |gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let pipeline = gpu.pipeline(&pass, &state);
        let draws = |cmd: Cmd| {
            paint(cmd, pipeline, 1);
            cmd.push(pipeline, &[2]);
            cmd.draw(0..6);
        };
        let trace = traced(gpu, || gpu.run(|cmd| cmd.render(&pass, || draws(cmd))));
        assert_mixed(gpu, &image, &[1, 2, 2]);
        trace.assert_counts(if has_order(gpu) { &[3, 6] } else { &[3; 3] });
    });
}

/// Paints 2 with `source` over two targets that hold 1, 2, 3, 4 and 5, 6, 7, 8.
fn over_two_targets(gpu: &Gpu, source: &str) -> ([[u32; 4]; 2], Trace) {
    let info = target(vk::Format::R32G32B32A32_UINT, 1, 1);
    let images = [[1u32, 2, 3, 4], [5, 6, 7, 8]].map(|texel| gpu.image_with(info, &[texel]));
    let pass = gpu.pass(Api::RenderPass, &images);
    let trace = traced(gpu, || paint_all(gpu, &pass, gpu.pipeline(&pass, &plain(source)), &[2]));
    (images.map(|image| gpu.read(&image)[0]), trace)
}

const TWO: &str = "layout(location = 0) out uvec4 a; layout(location = 1) out uvec4 b;";

#[test]
fn inout_follows_branches_loops_calls_components_and_arrays() {
    let array = "layout(location = 0) out uvec4 c[2];";
    let halves = "layout(location = 0) out uvec2 low;
        layout(location = 0, component = 2) out uvec2 high; layout(location = 1) out uvec4 b;";
    let cases = [
        (
            TWO,
            "void main() { if (value == 0u) a = uvec4(0); b = a; a += 1u; }",
            [[2, 3, 4, 5], [1, 2, 3, 4]],
        ),
        (
            TWO,
            "void main() { b = uvec4(0); for (uint i = 0u; i < value; i++) a *= 2u; }",
            [[4, 8, 12, 16], [0; 4]],
        ),
        (
            TWO,
            "void main() { for (uint i = 2u; i < value; i++) a = uvec4(0); b = a; a = b; }",
            [[1, 2, 3, 4]; 2],
        ),
        (
            TWO,
            "uvec4 f() { return b; } void main() { a = f(); b = uvec4(9); }",
            [[5, 6, 7, 8], [9; 4]],
        ),
        (
            TWO,
            "void f(inout uvec4 x) { x += value; } void main() { f(a); f(b); }",
            [[3, 4, 5, 6], [7, 8, 9, 10]],
        ),
        (
            TWO,
            "void main() { a.xy = uvec2(0); b = a.wzyx; a.zw = uvec2(9); }",
            [[0, 0, 9, 9], [4, 3, 0, 0]],
        ),
        (TWO, "void main() { a[value] = 0u; b = a; a = b; }", [[1, 2, 0, 4]; 2]),
        (array, "void main() { c[0] = c[1]; c[1] = c[0] + 1u; }", [[5, 6, 7, 8], [6, 7, 8, 9]]),
        (
            array,
            "void main() { c[value - 2u] = uvec4(0); c[0] += c[1]; c[1] = c[0]; }",
            [[5, 6, 7, 8]; 2],
        ),
        (
            halves,
            "void main() { b = uvec4(high, low); low = b.xy; high = b.zw; }",
            [[3, 4, 1, 2]; 2],
        ),
    ];
    let swiftshader = profile(Driver::SwiftShader, Config::default());
    quietly(inout(vec![phone(), swiftshader]), |gpu| {
        for (outputs, code, expected) in cases {
            let drawn = || over_two_targets(gpu, &format!("{outputs} {code}")).0;
            gpu.case(code, || assert_eq!(drawn(), expected));
        }
    });
}

#[test]
fn inout_does_not_fire_for_an_output_that_is_written_first() {
    let cases = [
        "void main() { a = uvec4(9); b = a; }",
        "void main() { if (value == 0u) a = uvec4(0); else a = uvec4(9); b = a; }",
        "void main() { if (value == 0u) discard; else a = uvec4(9); b = a; }",
        "void f() { a = uvec4(9); } void main() { f(); b = a; }",
        "void main() { a.xy = uvec2(9); a.zw = a.xy; b = a; }",
        "void main() { uint i = 0u; do { a = uvec4(9); } while (++i < value); b = a; }",
    ];
    quietly(inout(vec![phone()]), |gpu| {
        for code in cases {
            gpu.case(code, || {
                let source = format!("{TWO} {code}");
                let (drawn, trace) = over_two_targets(gpu, &source);
                assert_eq!((drawn, trace.barriers), ([[9; 4]; 2], 0));
                let words = plain(&source).stages[1].1.words(vk::ShaderStageFlags::FRAGMENT);
                assert!(gpu.probe().modules().contains(&words), "changed on the way");
            });
        }
    });
}

#[test]
fn inout_is_off_unless_asked_for() {
    quietly(vec![phone()], |gpu| {
        let (_, trace) = over_two_targets(gpu, &format!("{TWO} void main() {{ a++; b++; }}"));
        assert_eq!(trace.barriers, 0);
    });
}

/// GL's `inout` is per sample. Without that, the samples of an edge would all get sample 0's value.
#[test]
fn inout_keeps_the_samples_of_a_multisampled_target_apart() {
    let color = "layout(location = 0) out vec4 color;";
    let edge = plain(&format!("{color} void main() {{ color = vec4(0.4); }}"));
    let states = [
        Graphics { sample_mask: 1, ..edge },
        plain(&format!("{color} void main() {{ color *= 2.0; }}")),
    ];
    on(inout(all()), |gpu, api| {
        assert_close(&crate::multisample::resolved(gpu, api, &states), &[[51u8; 4]; TEXELS], 1.);
    });
}

fn with_prelude(version: &str, defines: &str, source: &str) -> Graphics {
    Graphics::new(format!(
        "#version {version}
        #extension GL_GOOGLE_include_directive : require
        {defines}
        #include \"vkmend_fetch.glsl\"
        {source}"
    ))
}

#[test]
fn the_preludes_built_ins() {
    let source = "precision highp float;
        layout(location = 0) out vec4 first;
        layout(location = 1) out vec4 second;
        void main() {
            first = gl_LastFragColorARM.wzyx;
            for (int i = 0; i < 2; i++) first += gl_LastFragData[i];
            second = vec4(gl_LastFragData[1].yx, gl_LastFragDepthARM, gl_LastFragStencilARM - 9);
        }";
    everywhere(|gpu, api| {
        let version = if api == Api::Dynamic { "460" } else { "310 es" };
        let state = with_prelude(version, "#define VKMEND_FETCH_TARGETS 2", source);
        let images = [RGBA32F, RGBA32F, D32_S8].map(|format| blank(gpu, format));
        let info = PassInfo::new(api, &images)
            .clear(0, clear_color([1., 2., 3., 5.]))
            .clear(1, clear_color([10., 20., 30., 40.]))
            .clear(2, clear_depth_stencil(0.25, 7));
        let pass = gpu.pass_from(info);
        paint_all(gpu, &pass, gpu.pipeline(&pass, &state), &[0]);
        assert_all(&gpu.read(&images[0]), [16f32, 25., 35., 46.]);
        assert_all(&gpu.read(&images[1]), [20f32, 10., 0.25, -2.]);
    });
}

#[test]
fn the_prelude_at_every_length() {
    quietly(vec![lavapipe("no-order")], |gpu| {
        for count in 1..=8 {
            let source = format!(
                "layout(location = 0) out vec4 colors[{count}];
                void main() {{
                    for (int i = 0; i < {count}; i++) colors[i] = gl_LastFragData[{count} - 1 - i];
                }}"
            );
            let state =
                with_prelude("460", &format!("#define VKMEND_FETCH_TARGETS {count}"), &source);
            let filled = |value: u8| gpu.image_with(target(RGBA8, 1, 1), &[[value; 4]]);
            let images: Vec<_> = (0..count).map(filled).collect();
            let pass = gpu.pass(Api::RenderPass, &images);
            paint_all(gpu, &pass, gpu.pipeline(&pass, &state), &[0]);
            let drawn: Vec<_> =
                images.iter().map(|image| gpu.read::<[u8; 4]>(image)[0][0]).collect();
            assert_same(&drawn, &Vec::from_iter((0..count).rev()));
        }
    });
}

#[test]
fn the_prelude_per_sample_and_non_coherent() {
    let color = "layout(location = 0) out vec4 color;";
    let double = format!("{color} void main() {{ color = 2.0 * gl_LastFragData[0]; }}");
    let edge = plain(&format!("{color} void main() {{ color = vec4(0.4); }}"));
    let per_sample = with_prelude("460", "#define VKMEND_FETCH_PER_SAMPLE", &double);
    let states = [Graphics { sample_mask: 1, ..edge }, per_sample];
    let non_coherent = with_prelude("460", "#define VKMEND_FETCH_NONCOHERENT", &double);
    on(featureful(vec![phone()]), |gpu, api| {
        assert_close(&crate::multisample::resolved(gpu, api, &states), &[[51u8; 4]; TEXELS], 1.);

        let pass = gpu.pass(api, &[blank(gpu, RGBA8)]);
        let pipeline = gpu.pipeline(&pass, &non_coherent);
        let draw = |cmd: Cmd| {
            cmd.bind(pipeline);
            cmd.render(&pass, || cmd.draw(0..6));
        };
        traced(gpu, || gpu.run(draw)).assert_counts(&[6]);
    });
}

/// Sample 0 holds 0.2 and the rest 0.4. Only the rest are covered, and doubled.
#[test]
fn the_prelude_reads_a_sample_that_the_fragment_covers() {
    let color = "layout(location = 0) out vec4 color;";
    let fill = |value, sample_mask| Graphics {
        sample_mask,
        ..plain(&format!("{color} void main() {{ color = vec4({value}); }}"))
    };
    let source = format!("{color} void main() {{ color = 2.0 * gl_LastFragData[0]; }}");
    // The triangle ends 0.6 pixels from the left edge, between the samples of the first column:
    // it covers those at 0.625 and 0.875, and not sample 0, at 0.375.
    let doubling = with_prelude("460", "", &source).vertex(
        "void main() {
            vec2 pixel = vec2(0.6, 0) + vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * vec2(7, 4);
            gl_Position = vec4(pixel / vec2(4, 2) - 1.0, 0, 1);
        }",
    );
    let states = [fill(0.2, 0b0001), fill(0.4, 0b1110), doubling];
    on(vec![phone()], |gpu, api| {
        // The mean of 0.2, 0.8, 0.4 and 0.8.
        assert_close(&crate::multisample::resolved(gpu, api, &states)[..1], &[[140u8; 4]], 1.);
    });
}
