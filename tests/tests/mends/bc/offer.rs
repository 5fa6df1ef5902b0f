//! What the queries say, and what is refused.

use vk::{FormatFeatureFlags as Bits, ImageCreateFlags as Flags, ImageUsageFlags as Usage};
use vkmend_tests::bc::formats;

use super::*;

fn features(gpu: &Gpu, format: vk::Format) -> vk::FormatProperties {
    let mut newer = vk::FormatProperties2::default();
    // SAFETY: the physical device is the instance's.
    let older = unsafe {
        gpu.instance.get_physical_device_format_properties2(gpu.physical, format, &mut newer);
        gpu.instance.get_physical_device_format_properties(gpu.physical, format)
    };
    assert_eq!(format!("{older:?}"), format!("{:?}", newer.format_properties));
    older
}

#[test]
fn every_phone_gets_all_formats_and_keeps_those_that_it_has() {
    let needed = Bits::SAMPLED_IMAGE | Bits::SAMPLED_IMAGE_FILTER_LINEAR | Bits::BLIT_SRC;
    let phones = [("mali-g78", 16), ("powervr-ge8320", 16), ("xclipse-940", 8), ("adreno-740", 0)];
    for (phone, decoded) in phones {
        let gpu = Gpu::new(&mended(phone));
        assert_eq!(gpu.features.texture_compression_bc, vk::TRUE);
        for format in formats() {
            let optimal = features(&gpu, format).optimal_tiling_features;
            assert!(optimal.contains(needed | Bits::TRANSFER_SRC | Bits::TRANSFER_DST));
            assert!(
                !optimal.intersects(Bits::STORAGE_IMAGE | Bits::BLIT_DST | Bits::COLOR_ATTACHMENT)
            );
            assert!(gpu.supports(&texture_2d(format, 4, 4)), "{format:?} on {phone}");
        }
        assert_eq!(gpu.log().contains(&format!("bc ({decoded} formats")), decoded > 0, "{phone}");
    }
}

#[test]
fn with_the_mend_off_a_phone_has_none() {
    let gpu = Gpu::new(&mended("mali-g52").set("bc", "false"));
    assert_eq!(gpu.features.texture_compression_bc, vk::FALSE);
    assert!(formats().all(|format| !gpu.supports(&texture_2d(format, 4, 4))));
}

#[test]
fn the_formats_work_without_the_feature_enabled() {
    let setup = mended("mali-g52").features(|it| it.texture_compression_bc = vk::FALSE);
    let (gpu, info) = (Gpu::new(&setup), texture_2d(F::BC1_RGB_UNORM_BLOCK, 8, 8));
    assert_same(&read_back(&gpu, &filled(&gpu, info, 1)), &blocks_for(&info, 1));
}

/// Zink sets this flag on every image, wherever the driver has its extension.
#[test]
fn an_image_takes_the_flag_for_multisampled_rendering() {
    let extension = vk::EXT_MULTISAMPLED_RENDER_TO_SINGLE_SAMPLED_NAME;
    let gpu = Gpu::new(&mended("mali-g720").extensions(&[extension]));
    let info = texture_2d(F::BC1_RGB_UNORM_BLOCK, 8, 8)
        .flags(Flags::MULTISAMPLED_RENDER_TO_SINGLE_SAMPLED_EXT);
    assert!(gpu.supports(&info));
    assert_same(&read_back(&gpu, &filled(&gpu, info, 1)), &blocks_for(&info, 1));
}

/// Lavapipe has all of these for its own BC or for the substitute, so only the layer can say no.
#[test]
fn what_the_blocks_could_not_follow_is_neither_offered_nor_made() {
    keep_drivers();
    let extensions = [vk::KHR_EXTERNAL_MEMORY_FD_NAME];
    let gpu = Gpu::new(&Setup::lavapipe().mend().set("bc", "true").extensions(&extensions));
    let (format, plain) = (F::BC7_UNORM_BLOCK, texture_2d(F::BC7_UNORM_BLOCK, 8, 8));
    assert!(!gpu.supports(&plain.usage(Usage::STORAGE).flags(Flags::EXTENDED_USAGE)));
    for (info, why) in [
        (plain.tiling(vk::ImageTiling::LINEAR), "tiling"),
        (plain.flags(Flags::SPARSE_BINDING | Flags::SPARSE_RESIDENCY), "partly resident"),
    ] {
        assert!(!gpu.supports(&info), "{why}");
        assert_eq!(gpu.try_image(info).err(), Some(vk::Result::ERROR_UNKNOWN));
        assert!(gpu.log().lines().last().unwrap().contains(why), "{}", gpu.log());
    }
    let fd = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
    let mut external = vk::ExternalMemoryImageCreateInfo::default().handle_types(fd);
    assert!(gpu.try_image(plain.push_next(&mut external)).is_err());
    assert!(gpu.log().contains("BC7_UNORM_BLOCK cannot have external memory"));

    let (instance, kind, mut wide) =
        (&gpu.instance, plain.image_type, vk::FormatProperties3::default());
    let mut external = vk::PhysicalDeviceExternalImageFormatInfo::default().handle_type(fd);
    let query = vk::PhysicalDeviceImageFormatInfo2::default().format(format).ty(kind);
    let query = query.usage(plain.usage).push_next(&mut external);
    let sparse = vk::PhysicalDeviceSparseImageFormatInfo2::default().format(format).ty(kind);
    let sparse = sparse.usage(plain.usage).samples(plain.samples);
    // SAFETY: the physical device is the instance's.
    unsafe {
        let (device, out) = (gpu.physical, &mut Default::default());
        let answer = instance.get_physical_device_image_format_properties2(device, &query, out);
        assert_eq!(answer, Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED));
        assert_eq!(
            instance.get_physical_device_sparse_image_format_properties2_len(device, &sparse),
            0
        );
        let mut all = vk::FormatProperties2::default().push_next(&mut wide);
        instance.get_physical_device_format_properties2(device, format, &mut all);
    }
    let narrow = features(&gpu, format);
    assert_eq!(
        wide.optimal_tiling_features.as_raw(),
        u64::from(narrow.optimal_tiling_features.as_raw())
            | vk::FormatFeatureFlags2::HOST_IMAGE_TRANSFER_EXT.as_raw()
    );
    assert!(wide.linear_tiling_features.is_empty() && narrow.linear_tiling_features.is_empty());
}

#[test]
fn a_queue_that_cannot_compute_is_not_shown_to_copy() {
    let flags = |gpu: &Gpu| {
        let (instance, mut newer) = (&gpu.instance, [vk::QueueFamilyProperties2::default()]);
        // SAFETY: the physical device is the instance's, and has one family.
        let older = unsafe {
            instance.get_physical_device_queue_family_properties2(gpu.physical, &mut newer);
            instance.get_physical_device_queue_family_properties(gpu.physical)
        };
        assert_eq!(older[0].queue_flags, newer[0].queue_family_properties.queue_flags);
        older[0].queue_flags
    };
    let setup = mended("mali-g52,transfer-only");
    assert_eq!(flags(&Gpu::new(&setup.clone().set("bc", "false"))), vk::QueueFlags::TRANSFER);
    assert!(flags(&Gpu::new(&mended("mali-g52"))).contains(vk::QueueFlags::TRANSFER));
    let gpu = Gpu::new(&setup);
    assert!(flags(&gpu).is_empty());
    let (image, blocks) = (gpu.image(texture_2d(F::BC2_UNORM_BLOCK, 4, 4)), gpu.buffer(&[0u8; 16]));
    assert_eq!(gpu.record(|cmd| upload(cmd, &image, &blocks)), Err(vk::Result::ERROR_UNKNOWN));
    assert!(gpu.log().contains("that can compute"));
}
