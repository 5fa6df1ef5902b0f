//! `bc_memory=small` through the layer. SwiftShader samples ASTC and EAC, and lavapipe has neither.

use parking_lot::Mutex;
use vk::ImageCreateFlags as Flags;
use vkmend_tests::bc::formats;
use vkmend_tests::transcoding::*;

use super::transcoders::with_swiftshaders_bias;
use super::*;

/// The least that is worth transcoding.
const SIDE: u32 = 128;

/// SwiftShader builds one of the process's tables anew each time that it decodes ASTC. Meanwhile
/// another thread's blocks decode as errors, so the tests that sample ASTC take turns.
static SAMPLING_ASTC: Mutex<()> = Mutex::new(());

fn setup(driver: Driver, memory: &str) -> Setup {
    let setup = Setup::new(driver).validation(Validation::Synchronization).mend();
    setup.set("bc", "true").set("bc_memory", memory)
}

/// With small images, and with exact ones.
fn gpus(driver: Driver) -> [Gpu; 2] {
    ["small", "exact"].map(|memory| Gpu::new(&setup(driver, memory)))
}

/// Grainy tiles of stone, with a soft round hole. For BC4 and BC5 it is a surface's slopes.
fn stone() -> Vec<[u8; 4]> {
    let mut random = fastrand::Rng::with_seed(1);
    let texel = |at: u32| {
        let [x, y] = [at % SIDE, at / SIDE].map(|it| it as f32);
        let tile = ((x + 0.3 * y) / 23.).floor() + 3. * (y / 19.).floor();
        let light = 0.7 + 0.2 * (x / 5.).sin() * (y / 7.).cos() + 0.12 * random.f32();
        let [r, g, b] = [1., 2., 3.].map(|it: f32| 150. + 50. * (tile * it).sin());
        let alpha = 40. * ((x - 60.).hypot(y - 70.) - 25.);
        [r * light + 6. * random.f32(), g * light, b * light + 6. * random.f32(), alpha]
            .map(|it| it as u8)
    };
    (0..SIDE * SIDE).map(texel).collect()
}

/// Every texel of a 2D image or array, level after level, through a view in `format`. SwiftShader
/// decodes a compressed image for a draw that samples it, and not for a dispatch.
fn sampled(gpu: &Gpu, image: &Image, format: vk::Format) -> Texels {
    const FETCHES: &str = "
        layout(binding = 0) uniform sampler2DArray image;
        layout(location = 0) out vec4 color;
        void main() {
            int n = int(gl_FragCoord.y) * 256 + int(gl_FragCoord.x), level = 0;
            ivec3 size = textureSize(image, 0);
            for (; n >= size.x * size.y * size.z && level + 1 < textureQueryLevels(image); level++) {
                n -= size.x * size.y * size.z;
                size.xy = max(size.xy / 2, 1);
            }
            ivec3 at = ivec3(n % size.x, n / size.x % size.y, n / size.x / size.y % size.z);
            color = texelFetch(image, at, level);
        }";
    let extents = (0..image.info.mip_levels).map(|level| level_extent(&image.info, level));
    let count: u32 = extents.map(|it| it.width * it.height * image.info.array_layers).sum();
    let picture = gpu.image(target(F::R32G32B32A32_SFLOAT, 256, count.div_ceil(256)));
    let view = image.view_info().view_type(vk::ImageViewType::TYPE_2D_ARRAY).format(format);
    let set = gpu.set(&[Binding::combined(gpu.view(view), gpu.sampler(Default::default()))]);
    let pass = gpu.pass(Api::RenderPass, &[picture]);
    let pipeline = gpu.pipeline(&pass, &Graphics::new(FETCHES).layout(gpu.layout(&[set.layout])));
    gpu.run(|cmd| {
        cmd.render(&pass, || {
            cmd.bind(pipeline);
            cmd.bind_sets(pipeline, 0, &[set], &[]);
            cmd.draw(0..3);
        })
    });
    let texels: Texels = gpu.read(&picture)[..count as usize].into();
    assert!(texels.iter().any(|it| *it != texels[0]), "nothing was sampled");
    texels
}

fn needs(gpu: &Gpu, info: vk::ImageCreateInfo) -> u64 {
    // SAFETY: the validation layer stops an invalid call.
    unsafe {
        let image = gpu.device.create_image(&info, None).unwrap();
        gpu.device.get_image_memory_requirements(gpu.own(image, ash::Device::destroy_image)).size
    }
}

#[test]
fn every_format_is_sampled_and_blitted_within_its_aim_and_read_back_as_written() {
    let _turn = SAMPLING_ASTC.lock();
    let (gpus, picture) = (gpus(Driver::SwiftShader), stone());
    let mut blocks = Vec::new();
    for format in formats().filter(|&it| it != F::BC6H_SFLOAT_BLOCK) {
        // Each sRGB format follows its linear twin, and has its blocks.
        if !is_srgb(format) {
            blocks = compress(format, &picture);
        }
        let [small, mut exact] = gpus.each_ref().map(|gpu| {
            let image = gpu.image_with(texture_2d(format, SIDE, SIDE), &blocks);
            assert_same(&read_back(gpu, &image), &blocks);
            sampled(gpu, &image, format)
        });
        gpus[0].case(format, || {
            // SwiftShader's sampler approximates the sRGB curve.
            let close = if is_srgb(format) { 0.01 } else { 0.001 };
            assert_close(&blitted(&gpus[0], format, SIDE, &blocks), &small, close);
            if family(format) == 5 {
                exact = with_swiftshaders_bias(format, exact);
            }
            // BC6H's white is 16.
            let peak = if family(format) == 6 { 16. } else { 1. };
            let ratio = decibels(mean_squared_error(format, &small, &exact) / (peak * peak));
            let aim = [50., 38., 38., 50., 42., 60., 40.][usize::from(family(format)) - 1];
            assert!(ratio >= aim && ratio < 90., "{ratio} dB");
            if family(format) == 1 {
                assert!(small.iter().zip(&exact).all(|(small, exact)| small[3] == exact[3]));
            }
        });
    }
}

/// BC3 with one alpha in each block, which is within two of 255 wherever it lands rightly.
fn nearly_exact(info: &vk::ImageCreateInfo, seed: u64) -> Vec<u8> {
    let mut blocks = blocks_for(info, seed);
    blocks.chunks_mut(16).for_each(|block| block[2..8].fill(0));
    blocks
}

#[test]
fn levels_layers_edges_and_copies_between_images_land_where_they_should() {
    let _turn = SAMPLING_ASTC.lock();
    let large = texture_2d(F::BC3_UNORM_BLOCK, 101, 90).mip_levels(7).array_layers(2);
    let tiny = texture_2d(F::BC3_UNORM_BLOCK, 16, 16);
    let [small, exact] = gpus(Driver::SwiftShader).map(|gpu| {
        let [large, tiny] = [(large, 1), (tiny, 2)].map(|(info, seed)| {
            let image = gpu.image(info);
            fill(&gpu, &image, &nearly_exact(&info, seed));
            image
        });
        let extent = vk::Extent3D { width: 8, height: 12, depth: 1 };
        let (region, place) =
            (vk::ImageCopy::default().extent(extent), vk::Offset3D { x: 8, y: 4, z: 0 });
        let inwards = region.src_subresource(layers(0, 0, 1)).dst_subresource(layers(1, 1, 1));
        let outwards = region.src_subresource(layers(0, 1, 1)).dst_subresource(layers(0, 0, 1));
        for (from, to, region) in [(tiny, large, inwards), (large, tiny, outwards)] {
            let regions = [region.dst_offset(place)];
            gpu.run(|cmd| {
                record!(cmd, cmd_copy_image(from.handle, GENERAL, to.handle, GENERAL, &regions))
            });
        }
        [large, tiny].map(|it| (read_back(&gpu, &it), sampled(&gpu, &it, it.info.format)))
    });
    assert_same(&small[0].0, &exact[0].0);
    assert_close(&small[0].1, &exact[0].1, 2.1 / 255.);
    assert!(small[0].1 != exact[0].1, "the large image is transcoded");
    assert!(small[1] == exact[1], "the tiny one is exact, whatever it was copied from");
}

#[test]
fn images_that_astc_and_eac_cannot_serve_stay_exact() {
    let _turn = SAMPLING_ASTC.lock();
    let flat = texture_2d(F::BC7_UNORM_BLOCK, SIDE, SIDE);
    let extent = vk::Extent3D { width: 32, height: 32, depth: 16 };
    for (driver, kind, info) in [
        (Driver::SwiftShader, "sampler2DArray", texture_2d(flat.format, SIDE, SIDE - 1)),
        (Driver::SwiftShader, "sampler2DArray", flat.format(F::BC6H_SFLOAT_BLOCK)),
        (Driver::SwiftShader, "sampler3D", flat.image_type(vk::ImageType::TYPE_3D).extent(extent)),
        (Driver::Lavapipe, "sampler2DArray", flat),
    ] {
        let [small, exact] = gpus(driver).map(|gpu| {
            let reader =
                Reader::new(&gpu, kind, "texelFetch(image, at, level)", Default::default());
            (needs(&gpu, info), reader.read(&filled(&gpu, info, 1)))
        });
        assert!(small == exact, "{info:?}");
    }
    let line = texture_1d(flat.format, 4096).array_layers(8);
    let [small, exact] = gpus(Driver::SwiftShader).map(|gpu| needs(&gpu, line));
    assert_eq!(small, exact);
}

#[test]
fn a_driver_without_astc_or_eac_still_saves_on_bc4_bc5_and_bc6h() {
    let gpus = gpus(Driver::Lavapipe);
    let readers = gpus.each_ref().map(Reader::fetching);
    for (format, times) in
        [(F::BC4_SNORM_BLOCK, 3), (F::BC5_UNORM_BLOCK, 3), (F::BC6H_UFLOAT_BLOCK, 5)]
    {
        let info = texture_2d(format, SIDE, SIDE);
        assert_eq!(needs(&gpus[0], info), times * whole(&info).1 as u64, "{format:?}");
        let [small, exact] = readers.each_ref().map(|it| it.read(&filled(it.gpu, info, 1)));
        for (small, exact) in small.iter().zip(&exact) {
            let most = exact.iter().fold(0f32, |most, it| most.max(*it)) / 250.;
            assert!(
                (0..4).all(|at| (small[at] - exact[at]).abs() <= most),
                "{exact:?} became {small:?}"
            );
        }
    }
}

/// DXVK lists a texture's linear and sRGB formats. Zink may list none, and allow block-texel views.
#[test]
fn the_textures_of_dxvk_and_zink_are_small_in_each_of_their_views() {
    let _turn = SAMPLING_ASTC.lock();
    let gpu = Gpu::new(&setup(Driver::SwiftShader, "small"));
    let as_zink = Flags::MUTABLE_FORMAT | Flags::BLOCK_TEXEL_VIEW_COMPATIBLE;
    for (twins, flags, is_listed) in [
        ([F::BC1_RGBA_UNORM_BLOCK, F::BC1_RGBA_SRGB_BLOCK], Flags::MUTABLE_FORMAT, true),
        ([F::BC1_RGBA_SRGB_BLOCK, F::BC1_RGBA_UNORM_BLOCK], as_zink, false),
        ([F::BC5_UNORM_BLOCK, F::BC5_SNORM_BLOCK], Flags::MUTABLE_FORMAT, true),
        ([F::BC5_SNORM_BLOCK, F::BC5_UNORM_BLOCK], as_zink, false),
        ([F::BC4_UNORM_BLOCK, F::BC4_SNORM_BLOCK], as_zink, false),
    ] {
        let listed = if is_listed { &twins[..] } else { &[] };
        let mut list = vk::ImageFormatListCreateInfo::default().view_formats(listed);
        let plain = texture_2d(twins[0], SIDE, SIDE);
        let image = filled(&gpu, plain.flags(flags).push_next(&mut list), 1);
        let natives = twins.map(|format| match format {
            F::BC1_RGBA_UNORM_BLOCK => F::ASTC_4X4_UNORM_BLOCK,
            F::BC1_RGBA_SRGB_BLOCK => F::ASTC_4X4_SRGB_BLOCK,
            F::BC4_UNORM_BLOCK => F::EAC_R11_UNORM_BLOCK,
            F::BC4_SNORM_BLOCK => F::EAC_R11_SNORM_BLOCK,
            F::BC5_UNORM_BLOCK => F::EAC_R11G11_UNORM_BLOCK,
            _ => F::EAC_R11G11_SNORM_BLOCK,
        });
        for (format, native) in twins.into_iter().zip(natives) {
            gpu.case((format, flags), || {
                // SwiftShader reads ASTC as its image's format says, whatever the view's.
                let own = if family(format) == 1 { natives[0] } else { native };
                let transcoded = Kernel::transcoder(&gpu, format).run(&blocks_for(&plain, 1));
                let info = plain.format(own).flags(Flags::MUTABLE_FORMAT);
                let expected = sampled(&gpu, &gpu.image_with(info, &transcoded), native);
                assert_same(&sampled(&gpu, &image, format), &expected);
            });
        }
    }
}

#[test]
fn host_copies_are_hidden_since_only_a_shader_can_transcode() {
    keep_drivers();
    let [small, exact] = gpus(Driver::Lavapipe).map(|it| it.offers(vk::EXT_HOST_IMAGE_COPY_NAME));
    assert!(exact && !small);
}

/// Also for `scripts/arm.sh`, whose drivers compile each shader and give a phone's sizes.
#[test]
fn a_texture_takes_its_blocks_and_a_compressed_image() {
    let gpu = Gpu::new(&setup(Driver::SwiftShader, "small"));
    let has_hdr = gpu.offers(vk::EXT_TEXTURE_COMPRESSION_ASTC_HDR_NAME);
    let of_bc6h =
        if has_hdr { (F::ASTC_4X4_SFLOAT_BLOCK, 2.) } else { (F::E5B9G9R9_UFLOAT_PACK32, 5.) };
    for (format, (substitute, aim)) in [
        (F::BC1_RGB_UNORM_BLOCK, (F::ASTC_4X4_UNORM_BLOCK, 3.)),
        (F::BC1_RGBA_SRGB_BLOCK, (F::ASTC_4X4_SRGB_BLOCK, 3.)),
        (F::BC2_UNORM_BLOCK, (F::ASTC_4X4_UNORM_BLOCK, 2.)),
        (F::BC3_UNORM_BLOCK, (F::ASTC_4X4_UNORM_BLOCK, 2.)),
        (F::BC4_UNORM_BLOCK, (F::R8_UNORM, 3.)),
        (F::BC5_UNORM_BLOCK, (F::EAC_R11G11_UNORM_BLOCK, 2.)),
        (F::BC6H_UFLOAT_BLOCK, of_bc6h),
        (F::BC7_UNORM_BLOCK, (F::ASTC_4X4_UNORM_BLOCK, 2.)),
    ] {
        let info = texture_2d(format, 2048, 2048).mip_levels(12);
        let (bytes, blocks) = (needs(&gpu, info), whole(&info).1 as u64);
        let times = bytes as f64 / blocks as f64;
        // The parts lie on pages of their own.
        let parts = needs(&gpu, info.format(substitute)) + blocks;
        assert!((parts..parts + (128 << 10)).contains(&bytes), "{format:?}: {bytes} for {parts}");
        // SwiftShader keeps a decoded copy too. A GPU adds its own padding and headers.
        assert!(!on_real_driver() || times < 1.1 * aim, "{format:?} takes {times}x");
        println!("{format:?} takes {times:.3}x");
        if on_real_driver() {
            filled(&gpu, texture_2d(format, SIDE, SIDE), 1);
        }
    }
}
