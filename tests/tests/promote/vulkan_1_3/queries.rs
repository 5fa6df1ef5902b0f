//! What a physical device says once it is shown as Vulkan 1.3, and when it is not.

use vk::FormatFeatureFlags2 as Bits;

use super::*;

fn minor(setup: &Setup) -> u32 {
    let instance = Instance::new(setup);
    // SAFETY: the physical device is the instance's.
    let properties = unsafe {
        instance.get_physical_device_properties(instance.enumerate_physical_devices().unwrap()[0])
    };
    vk::api_version_minor(properties.api_version)
}

#[test]
fn the_version_is_raised_only_where_all_that_it_requires_is_shown() {
    assert_eq!(minor(&setup(OLD)), 3);
    assert_eq!(minor(&Setup { api_version: vk::API_VERSION_1_0, ..setup(OLD) }), 3);
    assert_eq!(minor(&setup(OLD).set("vulkan_1_3", "false")), 1);
    assert_eq!(minor(&setup(OLD).set("hide", "VK_KHR_synchronization2")), 1);
    assert_eq!(minor(&setup(&format!("{OLD}+vulkanMemoryModelDeviceScope"))), 1);
}

#[test]
fn the_properties_of_each_version_agree_with_the_older_structures() {
    let gpu = gpu();
    let mut new = (
        vk::PhysicalDeviceVulkan11Properties::default(),
        vk::PhysicalDeviceVulkan12Properties::default(),
        vk::PhysicalDeviceVulkan13Properties::default(),
    );
    let mut ids = vk::PhysicalDeviceIDProperties::default();
    let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
    let mut driver = vk::PhysicalDeviceDriverProperties::default();
    let mut all = vk::PhysicalDeviceProperties2::default()
        .push_next(&mut new.0)
        .push_next(&mut ids)
        .push_next(&mut new.1)
        .push_next(&mut subgroups)
        .push_next(&mut new.2)
        .push_next(&mut driver);
    // SAFETY: the physical device is the instance's.
    unsafe { gpu.instance.get_physical_device_properties2(gpu.physical, &mut all) };
    assert!(ids.device_uuid != [0; 16] && driver.driver_name[0] != 0);
    assert_eq!(
        (new.0.device_uuid, new.0.driver_uuid, new.0.subgroup_supported_operations),
        (ids.device_uuid, ids.driver_uuid, subgroups.supported_operations)
    );
    assert_eq!((new.1.driver_id, new.1.driver_name), (driver.driver_id, driver.driver_name));
    assert!(new.1.framebuffer_integer_color_sample_counts.contains(vk::SampleCountFlags::TYPE_1));
    assert_eq!([new.2.min_subgroup_size, new.2.max_subgroup_size], [subgroups.subgroup_size; 2]);
    assert!(new.2.max_buffer_size >= 1 << 30 && new.2.max_inline_uniform_total_size >= 256);
    assert_eq!(
        new.2.storage_texel_buffer_offset_alignment_bytes,
        gpu.limits.min_texel_buffer_offset_alignment
    );
    // SAFETY: the physical device is the instance's.
    let tools = unsafe { gpu.instance.get_physical_device_tool_properties_len(gpu.physical) };
    assert_eq!(tools, Ok(0));
}

#[test]
fn the_wide_format_features_are_the_narrow_ones_and_those_that_they_imply() {
    let gpu = gpu();
    let optimal = |format| {
        let mut wide = vk::FormatProperties3::default();
        let mut all = vk::FormatProperties2::default().push_next(&mut wide);
        // SAFETY: the physical device is the instance's.
        unsafe {
            gpu.instance.get_physical_device_format_properties2(gpu.physical, format, &mut all)
        };
        let narrow = all.format_properties.optimal_tiling_features.as_raw();
        assert_eq!(wide.optimal_tiling_features.as_raw() & 0x7fff_ffff, u64::from(narrow));
        wide.optimal_tiling_features
    };
    let without_format = Bits::STORAGE_READ_WITHOUT_FORMAT | Bits::STORAGE_WRITE_WITHOUT_FORMAT;
    assert!(optimal(vk::Format::R32_UINT).contains(without_format));
    assert!(!optimal(vk::Format::B8G8R8A8_UNORM).intersects(without_format));
    assert!(optimal(vk::Format::D16_UNORM).contains(Bits::SAMPLED_IMAGE_DEPTH_COMPARISON));
    assert!(!optimal(vk::Format::S8_UINT).contains(Bits::SAMPLED_IMAGE_DEPTH_COMPARISON));
    assert!(optimal(vk::Format::A4R4G4B4_UNORM_PACK16).is_empty());
}

#[test]
fn a_wrapped_instance_has_the_versions_commands_by_either_lookup() {
    let instance = Instance::wrapped(&Setup { mend: false, ..setup(OLD) });
    let gpu = Gpu::on(instance.into()).unwrap();
    assert_eq!(gpu.api_version, vk::API_VERSION_1_3);
    for name in
        [c"vkQueueSubmit2", c"vkCmdDrawIndirectCount", c"vkCmdSetCullMode", c"vkSetPrivateData"]
    {
        // SAFETY: the instance is alive, and any name may be asked for.
        let by_instance = unsafe {
            gpu.instance.entry.get_instance_proc_addr(gpu.instance.handle(), name.as_ptr())
        };
        assert!(by_instance.is_some() && address(&gpu, name) != 0, "{name:?}");
    }
}
