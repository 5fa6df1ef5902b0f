//! 1D images through vkmend on a driver that refuses them, against the same driver's own.

mod detection;
mod queries;
mod sampling;
mod storage;
mod transfer;
mod ways_in;

use std::fmt::Debug;

use vkmend_tests::*;

const RGBA8: vk::Format = vk::Format::R8G8B8A8_UNORM;
const RGBA32F: vk::Format = vk::Format::R32G32B32A32_SFLOAT;

type Picture = Vec<[f32; 4]>;

/// `setup` with no 1D images, views or shaders, and with vkmend left to notice.
fn mended(setup: Setup) -> Setup {
    let weak = setup.weak.clone().unwrap_or_default();
    setup.weak(Config { no_1d_images: true, no_1d_views: true, no_1d_shaders: true, ..weak }).mend()
}

fn all_drivers() -> [Setup; 3] {
    Driver::ALL.map(Setup::new)
}

/// Draws each case on each setup as it is and [`mended`], and reports all that differ.
#[track_caller]
fn same_as_native<C: Debug>(
    setups: impl IntoIterator<Item = Setup>,
    cases: &[C],
    tolerance: f32,
    draw: impl Fn(&Gpu, &C) -> Picture,
) {
    let mut wrong = Vec::new();
    for setup in setups {
        let (native, lowered) = (Gpu::new(&setup), Gpu::new(&mended(setup.clone())));
        for case in cases {
            let [expected, drawn] =
                [&native, &lowered].map(|gpu| gpu.case(case, || draw(gpu, case)));
            if on_real_driver() {
                continue;
            }
            let (expected, drawn) = (expected.as_flattened(), drawn.as_flattened());
            assert!(expected.iter().any(|&value| value != expected[0]), "{case:?} shows nothing");
            assert_eq!(drawn.len(), expected.len());
            let close = |(a, b): (&f32, &f32)| a == b || (a - b).abs() <= tolerance;
            if let Some(at) = drawn.iter().zip(expected).position(|pair| !close(pair)) {
                let (drawn, expected) = (drawn[at], expected[at]);
                wrong.push(format!(
                    "{setup}: {case:?}: texel {} has {drawn}, not {expected}",
                    at / 4
                ));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Texels that differ from their neighbours and are far from white, the samplers' border.
fn noise(count: u32, seed: u32) -> Vec<[u8; 4]> {
    let texel = |at: u32| (at + 1 + seed * 1000).wrapping_mul(0x9e37_79b9).to_le_bytes();
    (0..count).map(|at| texel(at).map(|byte| byte / 2)).collect()
}

/// An image of a four-byte colour format or of 32-bit depth, with [`noise`] in every level.
fn filled(gpu: &Gpu, info: vk::ImageCreateInfo) -> Image {
    let image = gpu.image(info);
    let aspect = aspects(info.format);
    for level in 0..info.mip_levels {
        let count = (info.extent.width >> level).max(1) * info.extent.height * info.array_layers;
        let texels = noise(count, level + info.array_layers);
        if aspect == vk::ImageAspectFlags::DEPTH {
            let depths: Vec<_> = texels.iter().map(|texel| f32::from(texel[3]) / 128.0).collect();
            gpu.write(&image, aspect, level, &depths);
        } else {
            gpu.write(&image, aspect, level, &texels);
        }
    }
    image
}

/// All layers of one level of a colour image with four bytes to the texel.
fn bytes(gpu: &Gpu, image: &Image, level: u32) -> Picture {
    let texels: Vec<[u8; 4]> = gpu.read_part(image, vk::ImageAspectFlags::COLOR, level);
    texels.iter().map(|texel| texel.map(f32::from)).collect()
}

/// Linear, with a white border above and below: a lookup off the row's centre comes out lighter.
fn bordered() -> vk::SamplerCreateInfo<'static> {
    vk::SamplerCreateInfo::default()
        .mag_filter(vk::Filter::LINEAR)
        .min_filter(vk::Filter::LINEAR)
        .mipmap_mode(vk::SamplerMipmapMode::LINEAR)
        .address_mode_v(vk::SamplerAddressMode::CLAMP_TO_BORDER)
        .border_color(vk::BorderColor::FLOAT_OPAQUE_WHITE)
        .max_lod(vk::LOD_CLAMP_NONE)
}

/// One full-screen triangle into a new float target, by the pipeline that `make` gives.
fn paint(gpu: &Gpu, set: Set, make: impl FnOnce(&Pass, vk::PipelineLayout) -> Pipeline) -> Picture {
    let image = gpu.image(target(RGBA32F, 24, 6));
    let pass = gpu.pass(Api::RenderPass, &[image]);
    let pipeline = make(&pass, gpu.layout(&[set.layout]));
    gpu.run(|cmd| {
        cmd.render(&pass, || {
            cmd.bind(pipeline);
            cmd.bind_sets(pipeline, 0, &[set], &[]);
            cmd.draw(0..3);
        })
    });
    gpu.read(&image)
}

/// How many invocations [`compute`] runs, each of which writes its element of `results`.
const INVOCATIONS: u32 = 16;

/// Binding 0 of a shader for [`compute`].
const RESULTS: &str = "
    layout(binding = 0) buffer Results { vec4 results[]; };
    #define I int(gl_GlobalInvocationID.x)
";

/// Dispatches over `bindings`, which follow [`RESULTS`]. `prepare` makes a pipeline or a shader
/// object, and gives the command that binds it.
fn compute<B: FnOnce(Cmd)>(
    gpu: &Gpu,
    bindings: &[Binding],
    prepare: impl FnOnce(Set, vk::PipelineLayout) -> B,
) -> Picture {
    let results = gpu.buffer(&[[0f32; 4]; INVOCATIONS as usize]);
    let set = gpu.set(&[&[Binding::storage(&results)], bindings].concat());
    let layout = gpu.layout(&[set.layout]);
    let bind = prepare(set, layout);
    gpu.run(|cmd| {
        bind(cmd);
        let point = vk::PipelineBindPoint::COMPUTE;
        record!(cmd, cmd_bind_descriptor_sets(point, layout, 0, &[set.handle], &[]));
        cmd.dispatch(INVOCATIONS, 1, 1);
    });
    gpu.read_buffer(&results)
}

/// [`compute`] with an ordinary pipeline.
fn run_shader(gpu: &Gpu, bindings: &[Binding], shader: impl Into<Shader>) -> Picture {
    compute(gpu, bindings, |_, layout| {
        let pipeline = gpu.compute(shader, layout, &[]);
        move |cmd: Cmd| cmd.bind(pipeline)
    })
}
