//! Views: the other transfer function, swizzles, borders, cubes and 1D.

use super::*;

fn on_both(read: impl Fn(&Gpu) -> Vec<(vk::Format, Texels)>) {
    let weak = "mali-g52,no-1d";
    let [ours, theirs] = [Gpu::new(&mended(weak)), reference()].map(|gpu| read(&gpu));
    for ((format, ours), (_, theirs)) in ours.iter().zip(&theirs) {
        assert_close(ours, theirs, tolerance(*format));
    }
}

#[test]
fn a_linear_image_has_srgb_views_through_a_list_of_formats() {
    let setup = mended("mali-g52").extensions(&[vk::KHR_IMAGE_FORMAT_LIST_NAME]);
    let formats = [F::BC7_UNORM_BLOCK, F::BC7_SRGB_BLOCK];
    let [ours, theirs] = [Gpu::new(&setup), reference()].map(|gpu| {
        let mut list = vk::ImageFormatListCreateInfo::default().view_formats(&formats);
        let info = texture_2d(formats[0], 8, 8).flags(vk::ImageCreateFlags::MUTABLE_FORMAT);
        let (image, reader) = (filled(&gpu, info.push_next(&mut list), 1), Reader::fetching(&gpu));
        let view = image.view_info().view_type(vk::ImageViewType::TYPE_2D_ARRAY);
        formats.map(|format| reader.read_view(&image, view.format(format)))
    });
    assert_ne!(ours[0], ours[1]);
    assert_same(&ours[0], &theirs[0]);
    assert_close(&ours[1], &theirs[1], tolerance(formats[1]));
}

#[test]
fn swizzles_and_transparent_borders_see_only_the_formats_own_channels() {
    use vk::ComponentSwizzle as S;

    on_both(|gpu| {
        let border = vk::SamplerAddressMode::CLAMP_TO_BORDER;
        let sampler = vk::SamplerCreateInfo::default().address_mode_u(border);
        let partly_outside = "textureLod(image, vec3((vec2(at) + vec2(2.5, 0.5)) / 8, 0), 0)";
        let reader = Reader::new(gpu, "sampler2DArray", partly_outside, sampler);
        let turned = vk::ComponentMapping { r: S::A, g: S::R, b: S::ONE, a: S::G };
        let read = |format| {
            let image = filled(gpu, texture_2d(format, 8, 8), 1);
            let view = image.view_info().view_type(vk::ImageViewType::TYPE_2D_ARRAY);
            let texels = [view, view.components(turned)].map(|it| reader.read_view(&image, it));
            (format, texels.concat())
        };
        vkmend_tests::bc::formats().step_by(2).map(read).collect()
    });
}

#[test]
fn cubes_and_1d_images_are_sampled() {
    on_both(|gpu| {
        let format = F::BC3_UNORM_BLOCK;
        let info = texture_2d(format, 8, 8).flags(vk::ImageCreateFlags::CUBE_COMPATIBLE);
        let cube = filled(gpu, info.array_layers(6), 1);
        let around = "textureLod(image, vec3(at) - vec3(3.4, 3.7, 2.6), 0)";
        let faces = Reader::new(gpu, "samplerCube", around, Default::default())
            .read_view(&cube, cube.view_info().view_type(vk::ImageViewType::CUBE));
        let line =
            Reader::new(gpu, "sampler1D", "texelFetch(image, at.x, level)", Default::default());
        // Lavapipe has no 1D images in BC, so there a row of a 2D one stands in.
        let line = match gpu.setup().mend {
            true => line.read(&filled(gpu, texture_1d(format, 22).mip_levels(3), 1)),
            false => {
                Reader::fetching(gpu).read(&filled(gpu, texture_2d(format, 22, 1).mip_levels(3), 1))
            }
        };
        vec![(format, faces), (format, line)]
    });
}

#[test]
fn an_image_has_views_of_both_signs_with_and_without_a_list_of_formats() {
    let gpus = [Gpu::new(&mended("mali-g720")), reference()];
    let readers = gpus.each_ref().map(Reader::fetching);
    for format in [F::BC4_SNORM_BLOCK, F::BC5_UNORM_BLOCK, F::BC6H_UFLOAT_BLOCK] {
        let formats = [format, twin(format)];
        let info = texture_2d(format, 22, 9).mip_levels(3).array_layers(2);
        let (info, mut blocks) =
            (info.flags(vk::ImageCreateFlags::MUTABLE_FORMAT), blocks_for(&info, 1));
        formats.into_iter().for_each(|it| avoid_undefined_blocks(it, &mut blocks));
        for listed in [&formats[..], &[]] {
            let [ours, theirs] = readers.each_ref().map(|reader| {
                let mut list = vk::ImageFormatListCreateInfo::default().view_formats(listed);
                let image = reader.gpu.image(info.push_next(&mut list));
                fill(reader.gpu, &image, &blocks);
                formats.map(|format| reader.read_view(&image, image.view_info().format(format)))
            });
            assert_floats(&ours.concat(), &theirs.concat(), tolerance(format));
        }
    }
}

/// Zink 22 makes every texture mutable, with no list.
#[test]
fn a_second_sign_that_no_list_names_takes_no_more_memory_in_bc4_and_bc5() {
    let gpu = Gpu::new(&mended("mali-g720"));
    for format in [F::BC4_UNORM_BLOCK, F::BC5_UNORM_BLOCK] {
        let info = texture_2d(format, 256, 256);
        let mutable = info.flags(vk::ImageCreateFlags::MUTABLE_FORMAT);
        assert_eq!(unbound(&gpu, &mutable).1.size, unbound(&gpu, &info).1.size);
    }
}

/// Zink 25 and 26 allow block-texel views on each image that they view with the other sign.
#[test]
fn a_later_zink_pays_for_the_other_sign_only_where_it_will_use_it() {
    use vk::ImageCreateFlags as Flags;

    let client = |engine, extensions, mode| {
        let setup = mended("mali-g720").set("bc_memory", mode);
        Gpu::new(&Setup { engine, ..setup }.extensions(extensions))
    };
    let later = [vk::KHR_MAINTENANCE6_NAME];
    let zink = client(c"mesa zink", &later, "small");
    let others = [
        client(c"mesa zink", &[], "small"),
        client(c"DXVK", &later, "small"),
        client(c"mesa zink", &later, "exact"),
    ];
    // It is too small to be transcoded.
    let plain = texture_2d(F::BC6H_UFLOAT_BLOCK, 64, 64);
    let texture = plain.flags(Flags::MUTABLE_FORMAT | Flags::EXTENDED_USAGE);
    let times = |gpu, info| unbound(gpu, &info).1.size / whole(&plain).1 as u64;
    assert_eq!(times(&zink, texture), 9);
    assert_eq!(others.each_ref().map(|it| times(it, texture)), [17; 3]);
    assert_eq!(times(&zink, plain.flags(Flags::MUTABLE_FORMAT)), 17);
    assert_eq!(times(&zink, texture.format(F::BC5_SNORM_BLOCK)), 3);

    let in_both_signs = |gpu: &Gpu, info: vk::ImageCreateInfo| {
        let (image, reader) = (filled(gpu, info, 1), Reader::fetching(gpu));
        let view = image.view_info().view_type(vk::ImageViewType::TYPE_2D_ARRAY);
        [info.format, twin(info.format)].map(|it| reader.read_view(&image, view.format(it)))
    };
    let expected = in_both_signs(&others[0], texture);
    assert!(expected[0] != expected[1]);
    assert!(in_both_signs(&zink, texture.flags(texture.flags | BLOCK_VIEWS)) == expected);
    assert!(!zink.log().contains("warn"));
    // A view that Zink never makes still succeeds.
    assert!(in_both_signs(&zink, texture).iter().all(|it| *it == expected[0]));
    assert!(zink.log().contains("a view in BC6H_SFLOAT_BLOCK shows BC6H_UFLOAT_BLOCK"));
}

#[test]
fn a_view_in_a_format_that_the_list_lacks_is_refused() {
    let (gpu, formats) = (Gpu::new(&mended("mali-g720")), [F::BC5_UNORM_BLOCK]);
    let mut list = vk::ImageFormatListCreateInfo::default().view_formats(&formats);
    let info = texture_2d(formats[0], 4, 4).flags(vk::ImageCreateFlags::MUTABLE_FORMAT);
    let view = gpu.image(info.push_next(&mut list)).view_info().format(F::BC5_SNORM_BLOCK);
    // SAFETY: the layer stops this invalid call.
    let view = unsafe { gpu.device.create_image_view(&view, None) };
    assert_eq!(view, Err(vk::Result::ERROR_UNKNOWN));
    assert!(gpu.log().contains("BC5_UNORM_BLOCK was not made for views in BC5_SNORM_BLOCK"));
}
