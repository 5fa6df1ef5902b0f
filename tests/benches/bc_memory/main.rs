//! What `bc_memory=small` loses on games' textures, and how long it takes.
//!
//! `bc_memory [--crop NAME OUT.png] FOLDER...`, which `scripts/bench.sh textures` runs. It takes
//! its textures from the PNG files under the folders.

#[path = "../layer/measure.rs"]
#[expect(dead_code)]
mod measure;
mod textures;

use std::path::PathBuf;

use measure::{Clock, compare};
use textures::{Kind, SIDE, Texture};
use vk::Format as F;
use vkmend_tests::bc::{block_bytes, family};
use vkmend_tests::transcoding::*;
use vkmend_tests::*;

/// Each row's name, its format, its textures, and the decibels that it aims for.
const ROWS: [(&str, F, Kind, Option<f64>); 11] = [
    ("BC1, opaque", F::BC1_RGB_UNORM_BLOCK, Kind::Opaque, Some(50.)),
    ("BC1, cut out", F::BC1_RGBA_UNORM_BLOCK, Kind::Alpha, Some(50.)),
    ("BC2, with alpha", F::BC2_UNORM_BLOCK, Kind::Alpha, Some(38.)),
    ("BC3, opaque", F::BC3_UNORM_BLOCK, Kind::Opaque, Some(50.)),
    ("BC3, with alpha", F::BC3_UNORM_BLOCK, Kind::Alpha, Some(38.)),
    ("BC4, gloss", F::BC4_UNORM_BLOCK, Kind::Gloss, Some(50.)),
    ("BC5, normals", F::BC5_UNORM_BLOCK, Kind::Normals, Some(42.)),
    ("BC6H, in 32 bits", F::BC6H_UFLOAT_BLOCK, Kind::Opaque, None),
    ("BC7, opaque", F::BC7_UNORM_BLOCK, Kind::Opaque, Some(40.)),
    ("BC7, with alpha", F::BC7_UNORM_BLOCK, Kind::Alpha, Some(40.)),
    ("BC7, normals", F::BC7_UNORM_BLOCK, Kind::Normals, Some(40.)),
];

fn gpu(driver: Driver, memory: &str) -> Gpu {
    let setup = Setup { weak: None, ..Setup::new(driver) }.validation(Validation::Off).mend();
    Gpu::new(&setup.set("bc", "true").set("bc_memory", memory).set("log", "warn"))
}

fn main() {
    let mut arguments: Vec<_> = std::env::args().skip(1).filter(|it| it != "--bench").collect();
    let crop = arguments.first().is_some_and(|it| it == "--crop");
    let crop: Vec<_> = arguments.drain(..if crop { 3 } else { 0 }).collect();
    let all = textures::load(&arguments.iter().map(PathBuf::from).collect::<Vec<_>>());
    let [exact, small] = ["exact", "small"].map(|it| gpu(Driver::SwiftShader, it));
    if let [_, name, path] = &crop[..] {
        let texture = all.iter().find(|it| it.name == *name).expect("a texture of that name");
        return side_by_side([&exact, &small], texture, path);
    }

    let (lavapipe, mut timed) = (gpu(Driver::Lavapipe, "exact"), Vec::new());
    println!("| textures | count | median | all texels | worst | aim |\n|---|---|---|---|---|---|");
    for (name, format, kind, aim) in ROWS {
        let textures = textures::of_kind(&all, kind);
        let blocks: Vec<_> = textures.iter().map(|it| compress(format, &it.texels)).collect();
        let sample = |gpu, blocks: &Vec<u8>| blitted(gpu, format, SIDE as u32, blocks);
        let exact: Vec<_> = blocks.iter().map(|it| sample(&exact, it)).collect();
        let report = |name, small: &dyn Fn(&Vec<u8>) -> Vec<Texel>| {
            let errors =
                blocks.iter().zip(&exact).map(|(it, exact)| error(format, &small(it), exact));
            quality(name, errors.zip(&textures).collect(), aim);
        };
        report(name, &|it| sample(&small, it));
        // SwiftShader has no ASTC HDR, and the layer takes EAC for BC4 only where it has both signs.
        if family(format) == 6 {
            let transcoder = Kernel::transcoder(&lavapipe, format);
            report("BC6H, in ASTC HDR", &|it| astcenc("-dh", &transcoder.run(it)));
        } else if family(format) == 4 {
            let (transcoder, eac) = (Kernel::transcoder(&lavapipe, format), F::EAC_R11_UNORM_BLOCK);
            report("BC4, in EAC", &|it| blitted(&small, eac, SIDE as u32, &transcoder.run(it)));
        }
        timed.push((name, format, blocks.concat()));
    }
    println!("\n| textures | small | exact | ratio | aim |\n|---|---|---|---|---|");
    timed.iter().for_each(|(name, format, blocks)| time(&lavapipe, name, *format, blocks));
}

fn error(format: F, small: &[Texel], exact: &[Texel]) -> f64 {
    let seen = |&it: &Texel| if family(format) == 6 { tone_mapped(it) } else { it };
    let [small, exact] = [small, exact].map(|it| it.iter().map(seen).collect::<Vec<_>>());
    mean_squared_error(format, &small, &exact)
}

fn quality(name: &str, mut errors: Vec<(f64, &&Texture)>, aim: Option<f64>) {
    errors.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (count, (worst, texture)) = (errors.len(), *errors.last().expect("textures of each kind"));
    let [median, all, worst] =
        [errors[count / 2].0, errors.iter().map(|it| it.0).sum::<f64>() / count as f64, worst]
            .map(decibels);
    let aim = aim
        .map_or(String::new(), |aim| format!("{aim}{}", if all < aim { ", missed" } else { "" }));
    println!(
        "| {name} | {count} | {median:.1} | {all:.1} | {worst:.1}, `{}` | {aim} |",
        texture.name
    );
}

/// Lavapipe has neither ASTC nor EAC, and SwiftShader would decode them. So the layer's three steps
/// are recorded here, and transcoded blocks go into an image with a texel for each.
fn time(gpu: &Gpu, name: &str, format: F, blocks: &[u8]) {
    let side = (blocks.len() / block_bytes(format)).isqrt();
    let blocks = gpu.buffer(&blocks[..side * side * block_bytes(format)]);
    let plain = |name: &str, to, bytes| (Kernel::new(gpu, name, format, bytes), to, 4 * side);
    let exact = || match family(format) {
        4 => plain("bc4", F::R16_UNORM, 32),
        6 => plain("bc6h", F::R16G16B16A16_SFLOAT, 128),
        family => plain(&format!("bc{family}"), F::R8G8B8A8_UNORM, 64),
    };
    let transcoded = |to| (Kernel::transcoder(gpu, format), to, side);
    let sides = match family(format) {
        4 => vec![
            (name, plain("bc4_8_bits", F::R8_UNORM, 16)),
            ("BC4, in EAC", transcoded(F::R32G32_UINT)),
        ],
        6 => vec![
            (name, plain("small/bc6h_32_bits", F::E5B9G9R9_UFLOAT_PACK32, 64)),
            ("BC6H, in ASTC HDR", transcoded(F::R32G32B32A32_UINT)),
        ],
        _ => vec![(name, transcoded(F::R32G32B32A32_UINT))],
    };
    for (name, small) in sides {
        let uploads = [small, exact()]
            .map(|(kernel, to, side)| upload(gpu, &kernel, &blocks, to, side as u32));
        compare(12, |side| Clock::Process.seconds(|| gpu.submit(&[uploads[side]])))
            .report(name, Some(2.));
    }
}

fn upload(gpu: &Gpu, kernel: &Kernel, blocks: &Buffer, to: F, side: u32) -> vk::CommandBuffer {
    let (kept, image) =
        (gpu.buffer(&vec![0u8; blocks.size as usize]), gpu.image(texture_2d(to, side, side)));
    let layers = vk::ImageSubresourceLayers::default().aspect_mask(aspects(to)).layer_count(1);
    let region =
        vk::BufferImageCopy::default().image_subresource(layers).image_extent(image.info.extent);
    let commands = gpu.record(|cmd| {
        record!(
            cmd,
            cmd_copy_buffer(
                blocks.handle,
                kept.handle,
                &[vk::BufferCopy::default().size(blocks.size)]
            )
        );
        cmd.barrier();
        let (staging, layout) = (kernel.record(cmd, &kept), vk::ImageLayout::GENERAL);
        cmd.barrier();
        record!(cmd, cmd_copy_buffer_to_image(staging.handle, image.handle, layout, &[region]));
    });
    commands.unwrap()
}

/// The part of a texture in BC3 that loses most, enlarged and over grey: exact on the left, and
/// small on the right.
fn side_by_side(gpus: [&Gpu; 2], texture: &Texture, path: &str) {
    const CROP: usize = 64;
    const ZOOM: usize = 6;
    const PANEL: usize = CROP * ZOOM;
    const WIDTH: usize = 2 * PANEL + GAP;
    const GAP: usize = 8;

    let format = F::BC3_UNORM_BLOCK;
    let sides =
        gpus.map(|gpu| blitted(gpu, format, SIDE as u32, &compress(format, &texture.texels)));
    let loss = |corner: usize| {
        let rows = (0..CROP).map(|y| corner + y * SIDE).map(|start| start..start + CROP);
        let [exact, small] = sides
            .each_ref()
            .map(|it| rows.clone().flat_map(|row| &it[row]).copied().collect::<Vec<_>>());
        mean_squared_error(format, &small, &exact)
    };
    let starts = || (0..=SIDE - CROP).step_by(CROP / 2);
    let corners = starts().flat_map(|y| starts().map(move |x| y * SIDE + x));
    let corner = corners.max_by(|&a, &b| loss(a).total_cmp(&loss(b))).unwrap();
    let pixel = |at: usize| {
        let (side, x, y) = (at % WIDTH / (PANEL + GAP), at % WIDTH % (PANEL + GAP), at / WIDTH);
        let [r, g, b, a] = sides[side][corner + y / ZOOM * SIDE + x / ZOOM];
        [r, g, b].map(|it| {
            if x < PANEL { (255. * (it * a + 0.75 * (1. - a))).round() as u8 } else { 255 }
        })
    };
    let mut encoder =
        png::Encoder::new(std::fs::File::create(path).unwrap(), WIDTH as _, PANEL as _);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Best);
    let pixels: Vec<_> = (0..WIDTH * PANEL).flat_map(pixel).collect();
    encoder.write_header().unwrap().write_image_data(&pixels).unwrap();
    println!("\n{path} shows a part of `{}` at {:.1} dB", texture.name, decibels(loss(corner)));
}
