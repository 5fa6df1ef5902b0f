//! Against each op's truth table, on the bits that the source and the background store alone.

use vk::LogicOp;

use super::*;

/// An output of random values that the format can hold. The first row of a normalized one is
/// stretched past its range.
fn output(location: usize, format: Format) -> (String, String) {
    let layout = Layout::of(format);
    let bits = |letter| layout.fields.iter().find(|it| it.0 == letter).map_or(8, |it| it.1);
    let [r, g, b, a] = ['R', 'G', 'B', 'A'].map(bits);
    let bits = format!("uvec4({r}, {g}, {b}, {a})");
    let (unsigned, signed) = (
        format!("(noise({location}) >> 32 - {bits})"),
        format!("(ivec4(noise({location})) >> 32 - {bits})"),
    );
    let stretch = "* (gl_FragCoord.y < 1 ? 3 : 1) - (gl_FragCoord.y < 1 ? 1 : 0)";
    let (ty, value) = match &*layout.numeric {
        "UINT" => ("uvec4", unsigned),
        "SINT" => ("ivec4", signed),
        "UNORM" => ("vec4", format!("vec4{unsigned} / vec4((uvec4(1) << {bits}) - 1) {stretch}")),
        "SNORM" => ("vec4", format!("vec4{signed} / vec4((uvec4(1) << {bits} - 1) - 1) {stretch}")),
        _ => ("vec4", format!("vec4(noise({location}) % 9) / 8")),
    };
    (
        format!("layout(location = {location}) out {ty} color{location};"),
        format!("color{location} = {value};"),
    )
}

/// Draws into all of `formats` at once, with blending enabled wherever it can be.
fn check(gpu: &Gpu, formats: &[Format], ops: impl IntoIterator<Item = LogicOp>) {
    let (outputs, stores): (String, String) =
        formats.iter().enumerate().map(|(at, &format)| output(at, format)).unzip();
    let mut state = noisy(&format!("{outputs} void main() {{ {stores} }}"));
    let images: Vec<_> = formats.iter().map(|&it| gpu.image(target(it, SIZE, SIZE))).collect();
    let layouts: Vec<_> = formats.iter().map(|&it| Layout::of(it)).collect();
    let pass = gpu.pass(Api::RenderPass, &images);
    let plain = gpu.pipeline(&pass, &state);
    let draw = |layers: &[Pipeline]| -> Vec<_> {
        gpu.run(|cmd| {
            cmd.render(&pass, || {
                for (layer, &pipeline) in (0..).zip(layers) {
                    cmd.bind(pipeline);
                    cmd.draw(3 * layer..3 * layer + 3);
                }
            })
        });
        layouts.iter().zip(&images).map(|(layout, image)| layout.read(gpu, image)).collect()
    };
    let (stored, source) = (draw(&[plain]), draw(&[plain, plain]));
    let sum = (Factor::ONE, Factor::ONE, BlendOp::ADD);
    let blends = |it: &Layout| blending(sum, sum).blend_enable(!it.numeric.contains("INT"));
    state.blend = layouts.iter().map(blends).collect();
    for op in ops {
        let extra = Extra { logic_op: Some(op), ..Extra::default() };
        let drawn = draw(&[plain, pipeline(gpu, &pass, &state, extra)]);
        for (at, layout) in layouts.iter().enumerate() {
            let operands = source[at].iter().zip(&stored[at]).zip(layout.fields.iter().cycle());
            let expected: Vec<_> =
                operands.map(|((&s, &d), field)| expect(op, layout, field.1, s, d)).collect();
            gpu.case((op, formats[at]), || assert_same(&drawn[at], &expected));
        }
    }
}

fn expect(op: LogicOp, layout: &Layout, bits: u32, s: i64, d: i64) -> i64 {
    let terms = [s & d, s & !d, !s & d, !s & !d];
    let result = (0..4).filter(|at| op.as_raw() >> at & 1 != 0).fold(0, |all, at| all | terms[at]);
    match &*layout.numeric {
        "UNORM" | "UINT" => result & ((1 << bits) - 1),
        "SINT" => result,
        "SNORM" => result.max(1 - (1 << (bits - 1))),
        _ => s,
    }
}

#[test]
fn all_sixteen_with_several_attachments() {
    let formats = [
        RGBA8,
        Format::R16G16_SINT,
        Format::R8G8B8A8_SRGB,
        Format::R5G6B5_UNORM_PACK16,
        Format::R32_UINT,
        Format::R16_SFLOAT,
        Format::R8G8_SNORM,
    ];
    let gpu = Gpu::new(&phone("mali-g52"));
    let without_reads = [0, 3, 5, 12, 15];
    check(&gpu, &formats, without_reads.map(LogicOp::from_raw));
    assert!(!has_fetched(&gpu));
    assert!(gpu.log().contains("inexact (fetch-unreadable)"), "SNORM has two codes for -1");
    check(&gpu, &formats, (0..16).filter(|it| !without_reads.contains(it)).map(LogicOp::from_raw));
}

#[test]
fn every_integer_and_normalized_format() {
    let gpu = weak_lavapipe();
    let core = 1..=Format::R32G32B32A32_SINT.as_raw();
    let others = [Format::A4R4G4B4_UNORM_PACK16, Format::A4B4G4R4_UNORM_PACK16];
    let mut formats: Vec<_> = core.map(Format::from_raw).chain(others).collect();
    formats.retain(|&format| {
        let numeric = Layout::of(format).numeric;
        (numeric.contains("NORM") || numeric.contains("INT"))
            && gpu.supports(&target(format, SIZE, SIZE))
    });
    // Lavapipe stores -100/511 in these as -101, so nothing that a shader writes is exact.
    let inexact = [Format::A2R10G10B10_SNORM_PACK32, Format::A2B10G10R10_SNORM_PACK32];
    formats.retain(|format| !inexact.contains(format));
    assert!(formats.len() > 50, "{formats:?}");
    for group in formats.chunks(8) {
        check(&gpu, group, [LogicOp::EQUIVALENT]);
    }
}

#[test]
fn samples_masks_and_the_drivers_own_second_source() {
    let gpus = [Gpu::new(&phone("adreno-650")), Gpu::new(&Setup::lavapipe())];
    let mask = vk::ColorComponentFlags::R | vk::ColorComponentFlags::A;
    let extra = Extra { logic_op: Some(LogicOp::XOR), ..Extra::default() };
    let [drawn, expected] = gpus.each_ref().map(|gpu| {
        let canvas = Canvas::new(gpu, Api::RenderPass, RGBA8, 4);
        canvas.blend(&two_sources(15, text().color_write_mask(mask)), extra, 3)
    });
    assert_same(&drawn, &expected);
}
