//! The shaders of `bc_memory=small`, on their own. Arm's decoder reads every ASTC block that they
//! write, and SwiftShader every EAC block.

use vkmend_tests::transcoding::*;

use super::*;

/// In blocks.
const SIDE: usize = 48;
const BYTE: f32 = 1. / 255.;

const TO_ASTC: [F; 6] = [
    F::BC1_RGB_UNORM_BLOCK,
    F::BC1_RGBA_UNORM_BLOCK,
    F::BC2_UNORM_BLOCK,
    F::BC3_UNORM_BLOCK,
    F::BC6H_UFLOAT_BLOCK,
    F::BC7_UNORM_BLOCK,
];
const TO_EAC: [(F, F); 4] = [
    (F::BC4_UNORM_BLOCK, F::EAC_R11_UNORM_BLOCK),
    (F::BC4_SNORM_BLOCK, F::EAC_R11_SNORM_BLOCK),
    (F::BC5_UNORM_BLOCK, F::EAC_R11G11_UNORM_BLOCK),
    (F::BC5_SNORM_BLOCK, F::EAC_R11G11_SNORM_BLOCK),
];

/// The texels of one block.
struct Pair {
    exact: [Texel; 16],
    small: [Texel; 16],
}

impl Pair {
    /// The greatest difference in a channel of these texels.
    fn distance(&self, counts: impl Fn(&Texel) -> bool) -> f32 {
        let texels = self.exact.iter().zip(&self.small).filter(|(exact, _)| counts(exact));
        let differences = texels.flat_map(|(a, b)| (0..4).map(|at| (a[at] - b[at]).abs()));
        differences.max_by(f32::total_cmp).unwrap_or(0.)
    }

    #[track_caller]
    fn assert_within(&self, most: f32) {
        assert!(self.distance(|_| true) <= most, "{:?} became {:?}", self.exact, self.small);
    }
}

/// Lavapipe runs the shaders, and decodes BC through vkmend.
fn gpu() -> Gpu {
    Gpu::new(&Setup::lavapipe().mend().set("bc", "true"))
}

fn pairs(exact: &[Texel], small: &[Texel]) -> Vec<Pair> {
    let side = exact.len().isqrt();
    let block = |texels: &[Texel], number: usize| {
        let corner = number / (side / 4) * 4 * side + number % (side / 4) * 4;
        std::array::from_fn(|at| texels[corner + at / 4 * side + at % 4])
    };
    (0..exact.len() / 16)
        .map(|at| Pair { exact: block(exact, at), small: block(small, at) })
        .collect()
}

fn exact(gpu: &Gpu, format: F, blocks: &[u8]) -> Texels {
    blitted(gpu, format, 4 * (blocks.len() / block_bytes(format)).isqrt() as u32, blocks)
}

/// As a GPU's half floats have them. No block may be invalid.
fn in_astc(gpu: &Gpu, format: F, blocks: &[u8]) -> Vec<Pair> {
    let small = astcenc("-dh", &Kernel::transcoder(gpu, format).run(blocks));
    assert!(
        small.as_flattened().iter().all(|it| it.is_finite()),
        "{format:?} gave an invalid block"
    );
    pairs(&exact(gpu, format, blocks), &small)
}

/// SwiftShader adds 4 to the base of signed EAC, which the specification does only for unsigned.
pub fn with_swiftshaders_bias(format: F, mut texels: Texels) -> Texels {
    let channels = if is_signed(format) && family(format) < 6 { family(format) - 3 } else { 0 };
    let values = texels.iter_mut().flat_map(|it| &mut it[..channels.into()]);
    values.for_each(|it| *it = (*it + 4. / 1023.).min(1.));
    texels
}

fn in_eac(gpu: &Gpu, (format, eac): (F, F), blocks: &[u8]) -> Vec<Pair> {
    let transcoded = Kernel::transcoder(gpu, format).run(blocks);
    // A signed base of -128 is the one thing that EAC forbids.
    assert!(!is_signed(format) || transcoded.chunks(8).all(|it| it[0] != 0x80));
    let swiftshader = Gpu::new(&Setup::new(Driver::SwiftShader));
    let small = blitted(&swiftshader, eac, 4 * SIDE as u32, &transcoded);
    pairs(&with_swiftshaders_bias(format, exact(gpu, format, blocks)), &small)
}

/// Random blocks, each as `edit` leaves it.
fn edited(format: F, mut edit: impl FnMut(&mut [u8], &mut fastrand::Rng)) -> Vec<u8> {
    let (mut blocks, mut random) =
        (random_blocks(format, SIDE * SIDE, 1), fastrand::Rng::with_seed(2));
    blocks.chunks_mut(block_bytes(format)).for_each(|block| edit(block, &mut random));
    blocks
}

/// Sets bits of a block of BC6H or BC7.
fn put(block: &mut [u8], first: u32, count: u32, value: u128) {
    let mask = u128::MAX >> (128 - count) << first;
    let bits = u128::from_le_bytes(block.try_into().unwrap()) & !mask | value << first & mask;
    block.copy_from_slice(&bits.to_le_bytes());
}

#[test]
fn the_outside_decoder_shows_an_invalid_block() {
    assert!(astcenc("-dh", &[0; 16])[0][0].is_nan());
}

#[test]
fn bc1_keeps_its_opaque_colours_and_exactly_its_transparent_texels() {
    // Half of the blocks have three colours. Some of those get few codes, or equal ends.
    let blocks = edited(F::BC1_RGBA_UNORM_BLOCK, |block, random| match random.u8(..6) {
        0 => block[4..].iter_mut().for_each(|codes| *codes &= !(*codes << 1 & 0xaa)),
        1 => block[4..].iter_mut().for_each(|codes| *codes = (*codes & 0x55) * 3),
        2 => block.copy_within(0..2, 2),
        _ => (),
    });
    for pair in in_astc(&gpu(), F::BC1_RGBA_UNORM_BLOCK, &blocks) {
        assert_eq!(pair.small.map(|it| it[3]), pair.exact.map(|it| it[3]));
        assert!(pair.distance(|it| it[3] == 1.) < 2.1 * BYTE, "{:?}", pair.exact);
        let mut opaque = pair.exact.iter().filter(|it| it[3] == 1.);
        if opaque.next().is_none_or(|first| opaque.all(|it| it == first)) {
            assert_eq!(pair.distance(|it| it[3] == 0.), 0., "beside one colour, they stay black");
        }
    }
}

#[test]
fn bc2_and_bc3_with_one_alpha_are_as_near_as_bc1() {
    let gpu = gpu();
    for format in [F::BC2_UNORM_BLOCK, F::BC3_UNORM_BLOCK] {
        let blocks = edited(format, |block, random| match format {
            F::BC2_UNORM_BLOCK => block[..8].fill(17 * random.u8(..16)),
            _ => block[2..8]
                .copy_from_slice(&(0x2492_4924_9249 * random.u64(..8)).to_le_bytes()[..6]),
        });
        for pair in in_astc(&gpu, format, &blocks) {
            pair.assert_within(2.1 * BYTE);
            assert!((0..16).all(|at| (pair.small[at][3] - pair.exact[at][3]).abs() < BYTE / 4.));
        }
    }
}

#[test]
fn bc7_keeps_the_lines_planes_and_partitions_that_astc_has_too() {
    let (gpu, format) = (gpu(), F::BC7_UNORM_BLOCK);
    // Each block is opaque, and has both ends of its weights in each subset or plane.
    let one_line = edited(format, |block, _| {
        put(block, 0, 7, 1 << 6);
        put(block, 49, 23, 0xf0 << 15 | 0xffff);
    });
    let two_planes = edited(format, |block, random| {
        let (rotation, ends) = (random.u32(1..4), 0b110);
        put(block, 0, 8, u128::from(rotation) << 6 | 1 << 5);
        put(block, 14 * rotation - 6, 14, !0);
        [66, 97].into_iter().for_each(|first| put(block, first, 3, ends));
    });
    let two_subsets = edited(format, |block, random| {
        // These partitions are ASTC's too. Their texels 0 and 1 are in one subset, 11 and 15 in the other.
        put(block, 0, 10, [0, 1, 3, 5, 6, 8, 9][random.usize(..7)] << 4 | 1 << 3);
        put(block, 98, 3, 0b110);
        put(block, 119, 2, 3);
        put(block, 127, 1, 0);
    });
    for (blocks, least) in [(one_line, 45.), (two_planes, 47.), (two_subsets, 42.)] {
        let pairs = in_astc(&gpu, format, &blocks);
        let errors = pairs.iter().map(|it| mean_squared_error(format, &it.small, &it.exact));
        let ratio = decibels(errors.sum::<f64>() / pairs.len() as f64);
        assert!(ratio > least, "{ratio} dB");
    }
}

/// Mode 4 is what encoders choose for most of a normal map, and it has the greatest losses.
#[test]
fn a_plane_of_four_weights_stays_beside_one_of_eight_that_loses_the_least_it_can() {
    let (gpu, format) = (gpu(), F::BC7_UNORM_BLOCK);
    // The block is opaque. Red has the eight weights, and the first two texels have both ends of
    // the four.
    let blocks = edited(format, |block, _| {
        put(block, 0, 18, 0x3ff << 8 | 1 << 5 | 1 << 4);
        put(block, 50, 3, 0b110);
    });
    let pairs = in_astc(&gpu, format, &blocks);
    let texels = || pairs.iter().flat_map(|it| it.small.iter().zip(&it.exact));
    let ratio = |channel: usize| {
        let errors =
            texels().map(|(small, exact)| f64::from(small[channel] - exact[channel]).powi(2));
        decibels(errors.sum::<f64>() / texels().count() as f64)
    };
    let [red, green, blue] = [0, 1, 2].map(ratio);
    assert!(red > 31. && green > 48. && blue > 48., "{red}, {green} and {blue} dB");
}

#[test]
fn a_cut_out_keeps_its_transparent_and_opaque_texels_beside_a_soft_edge() {
    let (gpu, format) = (gpu(), F::BC2_UNORM_BLOCK);
    // The colours run from black to white, and so cannot share a line with alpha.
    let blocks = edited(format, |block, _| {
        block[0] = 0xf0;
        block[8..12].copy_from_slice(&[0xff, 0xff, 0, 0]);
    });
    for Pair { exact, small } in in_astc(&gpu, format, &blocks) {
        assert_eq!([small[0][3], small[1][3]], [0., 1.], "{exact:?}");
    }
}

#[test]
fn bc6h_keeps_a_line_of_any_length() {
    let format = F::BC6H_UFLOAT_BLOCK;
    // Mode 11 has two ends of ten bits, 33 to a stop. Their distances reach each of ASTC's submodes.
    let blocks = edited(format, |block, random| {
        let (level, [tint, length, twist]) =
            (random.i32(300..700), [6, 7, 6].map(|most| 1 << random.u8(..=most)));
        let (length, mut near) = (random.i32(-length..length), |by: i32| random.i32(-by..by));
        put(block, 0, 5, 3);
        for channel in 0..3 {
            let start = level + near(tint);
            put(block, 5 + 10 * channel, 10, start as u128);
            put(block, 35 + 10 * channel, 10, (start + length + near(twist)) as u128);
        }
    });
    for pair in in_astc(&gpu(), format, &blocks) {
        let stops = |texels: [Texel; 16]| texels.map(|it| it.map(f32::log2));
        let pair = Pair { exact: stops(pair.exact), small: stops(pair.small) };
        let length = |first: Texel| Pair { small: [first; 16], ..pair }.distance(|_| true);
        // Eight weights are a seventh of the line apart.
        pair.assert_within(0.07 + pair.exact.map(length).into_iter().fold(0., f32::max) / 7.);
    }
}

#[test]
fn no_random_block_is_invalid_or_worse_than_its_mean_colour() {
    let gpu = gpu();
    let of_astc = TO_ASTC.map(|it| (it, in_astc(&gpu, it, &edited(it, |_, _| ()))));
    let of_eac = TO_EAC.map(|it| (it.0, in_eac(&gpu, it, &edited(it.0, |_, _| ()))));
    for (format, pairs) in of_astc.iter().chain(&of_eac).filter(|it| family(it.0) != 6) {
        for Pair { exact, small } in pairs {
            let mean = std::array::from_fn(|at| exact.iter().map(|it| it[at] / 16.).sum());
            let [ours, flat] =
                [small, &[mean; 16]].map(|it| mean_squared_error(*format, it, exact));
            assert!(ours < 0.6 * flat + 1e-4, "{format:?}: {exact:?} became {small:?}");
        }
    }
}

#[test]
fn a_block_of_one_colour_stays_that_colour() {
    let gpu = gpu();
    let one_code = |codes: &mut [u8], bits: u32, random: &mut fastrand::Rng| {
        let all = ((1u128 << (16 * bits)) - 1) / ((1 << bits) - 1) * random.u128(..1 << bits);
        codes.copy_from_slice(&all.to_le_bytes()[..codes.len()]);
    };
    let flat = |format| {
        edited(format, |block, random| match family(format) {
            1 => one_code(&mut block[4..], 2, random),
            2 => [(0..8, 4), (12..16, 2)]
                .into_iter()
                .for_each(|(at, bits)| one_code(&mut block[at], bits, random)),
            3 => [(2..8, 3), (12..16, 2)]
                .into_iter()
                .for_each(|(at, bits)| one_code(&mut block[at], bits, random)),
            4 | 5 => block.chunks_mut(8).for_each(|it| one_code(&mut it[2..], 3, random)),
            // Mode 11 of BC6H and mode 6 of BC7, with the same weight for each texel.
            family => {
                let (bits, mode) = if family == 6 { (5, 3) } else { (7, 1 << 6) };
                put(block, 0, bits, mode);
                let weight = random.u128(..8);
                put(block, 65, 63, ((0x0111_1111_1111_1111 * weight) << 3) | weight);
            }
        })
    };
    for format in TO_ASTC {
        let blocks = flat(format);
        let (exact, astc) =
            (exact(&gpu, format, &blocks), Kernel::transcoder(&gpu, format).run(&blocks));
        let profiles = if family(format) == 6 { &["-dh"][..] } else { &["-dl", "-ds"] };
        for profile in profiles {
            pairs(&exact, &astcenc(profile, &astc)).iter().for_each(|it| it.assert_within(1e-6));
        }
    }
    for formats in TO_EAC {
        for pair in in_eac(&gpu, formats, &flat(formats.0)) {
            assert_all(&pair.small, pair.small[0]);
            // It is the nearest of eleven bits, which SwiftShader widens with zeros: one step more.
            pair.assert_within(1.51 / if is_signed(formats.0) { 1023. } else { 2047. });
        }
    }
}

#[test]
fn bc6h_in_32_bits_is_rounded_to_nine_of_its_brightest_channel() {
    let (gpu, format) = (gpu(), F::BC6H_UFLOAT_BLOCK);
    let blocks = edited(format, |_, _| ());
    let packed = Kernel::new(&gpu, "small/bc6h_32_bits", format, 64).run(&blocks);
    let small = blitted(&gpu, F::E5B9G9R9_UFLOAT_PACK32, 4 * SIDE as u32, &packed);
    for (exact, small) in exact(&gpu, format, &blocks).iter().zip(&small) {
        let most = exact[..3].iter().fold(0f32, |most, it| most.max(*it)) / 511.;
        assert!(
            (0..4).all(|at| (exact[at] - small[at]).abs() <= most),
            "{exact:?} became {small:?}"
        );
    }
}

#[test]
fn the_transcoders_are_built_from_their_sources() {
    for name in ["bc1_rgb", "bc1_rgba", "bc2", "bc3", "bc4", "bc5", "bc6h", "bc6h_32_bits", "bc7"] {
        assert_built_from_source(&format!("layer/mends/src/bc/shaders/small/{name}.comp"));
    }
}
