//! Random blocks in every format, beside two other decoders.

use std::process::Command;

use vkmend_tests::bc::formats;

use super::*;

/// In blocks. That is a thousand for each mode of BC7, which has 64 partitions.
const SIDE: usize = 96;

/// One block as `bcdec_rs` decodes it, before any sRGB conversion.
fn decode_on_the_cpu(format: vk::Format, block: &[u8]) -> [[f32; 4]; 16] {
    let name = format!("{format:?}");
    let (signed, mut bytes, mut floats) =
        (name.contains("SNORM") || name.contains("SFLOAT"), [0u8; 64], [0f32; 48]);
    match family(format) {
        1 => bcdec_rs::bc1(block, &mut bytes, 16),
        2 => bcdec_rs::bc2(block, &mut bytes, 16),
        3 => bcdec_rs::bc3(block, &mut bytes, 16),
        4 => bcdec_rs::bc4_float(block, &mut floats, 4, signed),
        5 => bcdec_rs::bc5_float(block, &mut floats, 8, signed),
        6 => bcdec_rs::bc6h_float(block, &mut floats, 12, signed),
        _ => bcdec_rs::bc7(block, &mut bytes, 16),
    }
    let (channels, opaque) = (usize::from(family(format)).wrapping_sub(3), name.contains("_RGB_"));
    std::array::from_fn(|texel| {
        std::array::from_fn(|channel| match channels {
            1..=3 if channel < channels => floats[texel * channels + channel],
            1..=3 => f32::from(channel == 3),
            _ if opaque && channel == 3 => 1.,
            _ => f32::from(bytes[4 * texel + channel]) / 255.,
        })
    })
}

fn picture_on_the_cpu(format: vk::Format, blocks: &[u8]) -> Texels {
    let decoded: Vec<_> =
        blocks.chunks(block_bytes(format)).map(|block| decode_on_the_cpu(format, block)).collect();
    let texel = |(x, y): (usize, usize)| decoded[y / 4 * SIDE + x / 4][y % 4 * 4 + x % 4];
    (0..16 * SIDE * SIDE).map(|at| (at % (4 * SIDE), at / (4 * SIDE))).map(texel).collect()
}

/// Where the first endpoint is -127 and the second -128, the specification allows either mode.
pub fn avoid_undefined_blocks(format: vk::Format, blocks: &mut [u8]) {
    if matches!(format, F::BC4_SNORM_BLOCK | F::BC5_SNORM_BLOCK) {
        blocks.chunks_mut(8).filter(|it| it[..2] == [0x81, 0x80]).for_each(|it| it[0] = 0x82);
    }
}

#[test]
fn random_blocks_match_lavapipe_and_a_cpu_decoder() {
    let gpus = [reference(), Gpu::new(&mended("mali-g52")), Gpu::new(&mended("adreno-650"))];
    let readers = gpus.each_ref().map(Reader::fetching);
    for format in formats() {
        let mut info = texture_2d(format, 4 * SIDE as u32, 4 * SIDE as u32);
        if is_srgb(format) {
            info.flags = vk::ImageCreateFlags::MUTABLE_FORMAT;
        }
        let mut blocks = blocks_for(&info, 1);
        avoid_undefined_blocks(format, &mut blocks);
        // Each sRGB format follows its linear twin.
        let linear = F::from_raw(format.as_raw() - i32::from(is_srgb(format)));
        let decode = |reader: &Reader| {
            let image = reader.gpu.image(info);
            fill(reader.gpu, &image, &blocks);
            assert_same(&read_back(reader.gpu, &image), &blocks);
            let view = image.view_info().view_type(vk::ImageViewType::TYPE_2D_ARRAY);
            [format, linear].map(|format| reader.read_view(&image, view.format(format)))
        };
        let [of_lavapipe, linear_of_lavapipe] = gpus[0].case(format, || decode(&readers[0]));
        let of_cpu = picture_on_the_cpu(format, &blocks);
        for (reader, has_halves) in [(&readers[1], family(format) == 5), (&readers[2], false)] {
            let from_cpu = match family(format) {
                1..=3 => 1.01 / 255.,
                4 | 5 if has_halves => 1. / 2048.,
                4 | 5 => 1. / 60_000.,
                6 => 0.,
                _ => 1e-7,
            };
            reader.gpu.case((format, reader.gpu.setup().to_string()), || {
                let [texels, as_linear] = decode(reader);
                assert_floats(&as_linear, &of_cpu, from_cpu);
                assert_floats(&as_linear, &linear_of_lavapipe, tolerance(linear));
                assert_floats(&texels, &of_lavapipe, tolerance(format));
            });
        }
    }
}

/// With no tolerance, an infinity must match too.
#[track_caller]
pub fn assert_floats(drawn: &Texels, expected: &Texels, tolerance: f64) {
    match tolerance {
        0. => assert_same(drawn, expected),
        _ => assert_close(drawn, expected, tolerance),
    }
}

/// For `scripts/arm.sh`, whose drivers compile each shader.
#[test]
fn every_decoder_runs_on_a_driver_without_the_formats() {
    let gpu = Gpu::new(&mended("hide=textureCompressionBC"));
    let both_ways = |format| [(format, Default::default()), (format, BLOCK_VIEWS)];
    for (format, flags) in formats().step_by(2).flat_map(both_ways) {
        let info = texture_2d(format, 8, 8).mip_levels(2).flags(flags);
        assert_same(&read_back(&gpu, &filled(&gpu, info, 1)), &blocks_for(&info, 1));
    }
}

#[test]
fn every_format_filters_linearly_even_where_no_16_bit_normalized_one_does() {
    let weak = "mali-g52,hide=R16_*NORM:SAMPLED_IMAGE_FILTER_LINEAR";
    let gpus = [Gpu::new(&mended(weak)), reference()];
    let linear = vk::SamplerCreateInfo::default().mag_filter(vk::Filter::LINEAR);
    let between = "textureLod(image, vec3((vec2(at) + 0.75) / vec2(size), 0), 0)";
    let readers = gpus.each_ref().map(|it| Reader::new(it, "sampler2DArray", between, linear));
    for format in formats() {
        let [ours, theirs] =
            readers.each_ref().map(|it| it.read(&filled(it.gpu, texture_2d(format, 16, 16), 2)));
        // Lavapipe filters some formats in eight bits.
        let close = if family(format) == 6 { 0. } else { tolerance(format) + 2.01 / 255. };
        gpus[0].case(format, || assert_close(&ours, &theirs, close));
    }
}

#[test]
fn the_shaders_are_built_from_their_sources() {
    let folder = paths::root().join("layer/mends/src/bc/shaders");
    for name in ["bc1", "bc2", "bc3", "bc4", "bc4_8_bits", "bc5", "bc5_8_bits", "bc6h", "bc7"] {
        let [source, binary] = ["comp", "spv"].map(|it| format!("{name}.{it}"));
        let built = paths::scratch("bc-shaders").join(&binary);
        let mut glslang = Command::new(paths::tool("glslang"));
        glslang.args(["-V", "-g0", &source, "-o"]).arg(&built).current_dir(&folder);
        process::ran(&mut glslang).exits(0);
        let [built, kept] = [built, folder.join(binary)].map(|it| std::fs::read(it).unwrap());
        assert!(built == kept, "{source} has changed");
    }
}
