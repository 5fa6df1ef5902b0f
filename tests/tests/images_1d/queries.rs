//! What the application is told about 1D images.

use ash::prelude::VkResult;

use crate::*;

/// The answer of both versions of the query, which must agree.
fn format_properties(gpu: &Gpu, info: &vk::ImageCreateInfo) -> VkResult<vk::ImageFormatProperties> {
    let vk::ImageCreateInfo { format, image_type, tiling, usage, flags, .. } = *info;
    let question = vk::PhysicalDeviceImageFormatInfo2 {
        format,
        ty: image_type,
        tiling,
        usage,
        flags,
        ..Default::default()
    };
    let (instance, mut answer) = (&gpu.instance, vk::ImageFormatProperties2::default());
    // SAFETY: the physical device is the instance's.
    let (first, second) = unsafe {
        (
            instance.get_physical_device_image_format_properties(
                gpu.physical,
                format,
                image_type,
                tiling,
                usage,
                flags,
            ),
            instance.get_physical_device_image_format_properties2(
                gpu.physical,
                &question,
                &mut answer,
            ),
        )
    };
    let second = second.map(|()| answer.image_format_properties);
    assert_eq!(format!("{first:?}"), format!("{second:?}"));
    first
}

#[test]
fn formats_have_the_limits_of_a_1d_image() {
    each(all_drivers().map(mended), |gpu| {
        for format in [RGBA8, vk::Format::D32_SFLOAT] {
            let plane = target(format, 1, 1);
            let line = format_properties(gpu, &plane.image_type(vk::ImageType::TYPE_1D)).unwrap();
            let plane = format_properties(gpu, &plane).unwrap();
            assert_ne!(plane.sample_counts, vk::SampleCountFlags::TYPE_1);
            assert_eq!(line.sample_counts, vk::SampleCountFlags::TYPE_1);
            assert_eq!((line.max_extent.height, line.max_extent.depth), (1, 1));
            assert!(line.max_extent.width >= gpu.limits.max_image_dimension1_d);
            assert_eq!(line.max_mip_levels, line.max_extent.width.ilog2() + 1);
            assert_eq!(line.max_array_layers, plane.max_array_layers);
        }
    });
}

#[test]
fn what_only_a_2d_image_can_be_is_not_offered() {
    let gpu = Gpu::new(&mended(Setup::lavapipe()));
    let sparse = vk::ImageCreateFlags::SPARSE_BINDING | vk::ImageCreateFlags::SPARSE_RESIDENCY;
    let planar = vk::Format::G8_B8R8_2PLANE_420_UNORM;
    for plane in [
        texture_2d(RGBA8, 1, 1).flags(sparse),
        texture_2d(RGBA8, 1, 1).flags(vk::ImageCreateFlags::CUBE_COMPATIBLE),
        texture_2d(planar, 2, 2),
    ] {
        assert!(format_properties(&gpu, &plane).is_ok(), "{plane:?}");
        let line = format_properties(&gpu, &plane.image_type(vk::ImageType::TYPE_1D));
        assert_eq!(line.err(), Some(vk::Result::ERROR_FORMAT_NOT_SUPPORTED), "{plane:?}");
    }
}

#[test]
fn the_widest_image_offered_can_be_made_and_read() {
    let weak = Config { max_image_2d: Some(4096), ..Config::default() };
    let gpu = Gpu::new(&mended(Setup::lavapipe().weak(weak)));
    let mut properties = vk::PhysicalDeviceProperties2::default();
    // SAFETY: the physical device is the instance's.
    unsafe { gpu.instance.get_physical_device_properties2(gpu.physical, &mut properties) };
    assert_eq!(gpu.limits.max_image_dimension1_d, 4096);
    assert_eq!(properties.properties.limits.max_image_dimension1_d, 4096);

    let info = texture_1d(vk::Format::R32_SFLOAT, 4096);
    assert_eq!(format_properties(&gpu, &info).unwrap().max_extent.width, 4096);
    let texels: Vec<f32> = (0..4096u16).map(f32::from).collect();
    let line =
        Binding::combined(gpu.image_with(info, &texels).view, gpu.sampler(Default::default()));
    let shader = format!(
        "{RESULTS} layout(binding = 1) uniform sampler1D line;
        void main() {{ results[I] = texelFetch(line, 4095, 0).xxxx; }}"
    );
    assert_all(&run_shader(&gpu, &[line], shader), [4095.0; 4]);
}

#[test]
fn memory_requirements_of_a_create_info_are_those_of_the_image() {
    let spelled = Setup::lavapipe().extensions(&[vk::KHR_MAINTENANCE4_NAME]);
    each(all_drivers().into_iter().chain([spelled]).map(mended), |gpu| {
        let info = texture_1d(RGBA8, 100).mip_levels(3).array_layers(5);
        let image = gpu.image(info);
        let question = vk::DeviceImageMemoryRequirements::default().create_info(&info);
        let mut asked = vk::MemoryRequirements2::default();
        // SAFETY: the device has Vulkan 1.3, and the extension where its spelling is used.
        let (real, sparse) = unsafe {
            let sparse = if gpu.enabled(vk::KHR_MAINTENANCE4_NAME) {
                let khr = ash::khr::maintenance4::Device::new(&gpu.instance, &gpu.device);
                khr.get_device_image_memory_requirements(&question, &mut asked);
                khr.get_device_image_sparse_memory_requirements_len(&question)
            } else {
                gpu.device.get_device_image_memory_requirements(&question, &mut asked);
                gpu.device.get_device_image_sparse_memory_requirements_len(&question)
            };
            (gpu.device.get_image_memory_requirements(image.handle), sparse)
        };
        assert_eq!(format!("{:?}", asked.memory_requirements), format!("{real:?}"));
        // The old lavapipe leaves the count unwritten.
        assert!(sparse == 0 || gpu.setup().driver == Driver::OldLavapipe);
    });
}

#[test]
fn the_layout_of_a_create_info_is_that_of_the_image() {
    let gpu = Gpu::new(&mended(Setup::lavapipe().extensions(&[vk::KHR_MAINTENANCE5_NAME])));
    let info = texture_1d(RGBA8, 100).tiling(vk::ImageTiling::LINEAR);
    let image = gpu.image(info);
    let first = vk::ImageSubresource::default().aspect_mask(vk::ImageAspectFlags::COLOR);
    let subresource = vk::ImageSubresource2KHR::default().image_subresource(first);
    let question =
        vk::DeviceImageSubresourceInfoKHR::default().create_info(&info).subresource(&subresource);
    let mut asked = vk::SubresourceLayout2KHR::default();
    // SAFETY: the extension is enabled, and the image is linear.
    let real = unsafe {
        ash::khr::maintenance5::Device::new(&gpu.instance, &gpu.device)
            .get_device_image_subresource_layout(&question, &mut asked);
        gpu.device.get_image_subresource_layout(image.handle, first)
    };
    assert!(real.size >= 400);
    assert_eq!(format!("{:?}", asked.subresource_layout), format!("{real:?}"));
}
