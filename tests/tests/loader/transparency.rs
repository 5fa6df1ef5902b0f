//! What the layer must leave alone: commands that need no mend, and the application's structures.

use std::cell::Cell;
use std::ffi::{CString, c_void};
use std::ptr;

use vkmend_weak::Marker;

use crate::*;

/// The commands of Vulkan's registry whose pointer vkmend changes on a device of `setup`.
fn hooked(setup: Setup) -> Vec<String> {
    let registry = fs::read_to_string(paths::tools().join("share/vulkan/registry/vk.xml")).unwrap();
    let names = registry.split(['>', '<', '"']).filter(|word| word.starts_with("vk"));
    let mut names: Vec<_> =
        names.filter(|word| word.bytes().all(|b| b.is_ascii_alphanumeric())).collect();
    names.sort();
    names.dedup();

    let setup = Setup { validation: Validation::Off, ..setup };
    let [bare, mended] = [setup.clone(), setup.mend().set("log", "warn")].map(|it| Gpu::new(&it));
    let address = |gpu: &Gpu, name: &str| {
        let name = CString::new(name).unwrap();
        // SAFETY: the device is the instance's, and any name may be asked for.
        unsafe { gpu.instance.get_device_proc_addr(gpu.device.handle(), name.as_ptr()) }
            .map(|it| it as usize)
    };
    assert!(names.iter().filter(|name| address(&bare, name).is_some()).count() > 150);
    names.retain(|name| address(&bare, name) != address(&mended, name));
    names.into_iter().map(String::from).collect()
}

#[test]
fn with_nothing_to_mend_the_commands_are_the_next_layer_s() {
    assert_eq!(
        hooked(
            Setup::lavapipe()
                .set("flat", "false")
                .set("spec_constants", "false")
                .set("capabilities", "false")
        ),
        [""; 0]
    );

    // The old loader asks the instance for these, which cannot know what each device will need.
    let old =
        Setup { weak: None, ..Setup::new(Driver::OldLavapipe) }.set("push_constants", "false");
    let labels =
        |on| ["Begin", "End", "Insert"].map(|verb| format!("vk{on}{verb}DebugUtilsLabelEXT"));
    let of_objects = ["Name", "Tag"].map(|it| format!("vkSetDebugUtilsObject{it}EXT"));
    let names = [&labels("Cmd")[..], &labels("Queue"), &of_objects].concat();
    assert_eq!(
        hooked(
            old.set("flat", "false").set("spec_constants", "false").set("capabilities", "false")
        ),
        names
    );
}

#[test]
fn only_fetch_hooks_recording() {
    let hooked = hooked(weakened("no-1d,no-gather-extended"));
    assert!(hooked.iter().any(|name| name == "vkCreateImage"), "{hooked:?}");
    let per_frame = |name: &&String| name.starts_with("vkCmd") || name.starts_with("vkQueue");
    assert_eq!(hooked.iter().find(per_frame), None);
}

#[test]
fn a_module_that_needs_nothing_arrives_as_it_came() {
    let gpu =
        Gpu::new(&weakened("minimal,no-1d").mend().extensions(&[vk::EXT_SHADER_TILE_IMAGE_NAME]));
    let words = glsl(COMPUTE, &READS_1D.replace("1D", "2D").replace("line, 1", "line, ivec2(1)"));
    gpu.probe().clear();
    gpu.compute(words.clone(), layout_for_reads_1d(&gpu), &[]);
    assert_eq!(gpu.probe().modules(), [words]);
}

/// Memory that ends the process if it is written, as a constant in a C program does.
#[derive(Default)]
struct ReadOnly {
    markers: Cell<u64>,
}

impl ReadOnly {
    /// Copies `values` to the end of a mapping, with nothing readable after them. It is never freed.
    fn all<T: Copy>(&self, values: &[T]) -> *const T {
        // SAFETY: the mapping is new, and the copy lies within its first page.
        unsafe {
            let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
            assert!(size_of_val(values) <= page);
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let start = libc::mmap(ptr::null_mut(), 2 * page, libc::PROT_NONE, flags, -1, 0);
            assert_eq!(libc::mprotect(start, page, libc::PROT_READ | libc::PROT_WRITE), 0);
            let copy = start.byte_add(page).cast::<T>().sub(values.len());
            copy.copy_from(values.as_ptr(), values.len());
            assert_eq!(libc::mprotect(start, page, libc::PROT_READ), 0);
            copy
        }
    }

    fn one<T: Copy + 'static>(&self, value: T) -> &'static T {
        // SAFETY: the copy lasts for good.
        unsafe { &*self.all(&[value]) }
    }

    /// A chain of an unknown structure, then `next`.
    fn marker(&self, next: *const c_void) -> *mut c_void {
        let number = self.markers.replace(self.markers.get() + 1);
        self.all(&[Marker::new([number; 8], next)]).cast_mut().cast()
    }

    /// A chain of an unknown structure, then `value`.
    fn behind_marker<T: Copy>(&self, value: T) -> *mut c_void {
        self.marker(self.all(&[value]).cast())
    }

    #[track_caller]
    fn assert_all_markers_arrived(&self, instance: &Instance) {
        let mut arrived = instance.probe.markers();
        arrived.sort();
        arrived.dedup();
        assert_eq!(arrived, (0..self.markers.get()).map(|number| [number; 8]).collect::<Vec<_>>());
    }
}

/// With every mend on. Validation is off, since it reports unknown structures.
fn every_mend() -> Setup {
    weakened("no-1d,no-gather-extended").mend().validation(Validation::Off)
}

#[test]
fn device_creation_keeps_unknown_structures_and_writes_to_none() {
    let (instance, memory) = (Instance::new(&every_mend()), ReadOnly::default());
    let mut tile = vk::PhysicalDeviceShaderTileImageFeaturesEXT::default()
        .shader_tile_image_color_read_access(true);
    tile.p_next = memory.marker(ptr::null());
    let core = vk::PhysicalDeviceFeatures::default().shader_image_gather_extended(true);
    let mut features = vk::PhysicalDeviceFeatures2::default().features(core);
    features.p_next = memory.behind_marker(tile);
    let info = vk::DeviceCreateInfo {
        p_next: memory.behind_marker(features),
        queue_create_info_count: 1,
        p_queue_create_infos: memory
            .one(vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])),
        enabled_extension_count: 1,
        pp_enabled_extension_names: memory.one(vk::EXT_SHADER_TILE_IMAGE_NAME.as_ptr()),
        ..Default::default()
    };
    // SAFETY: the create-info is valid, and the device has no children.
    unsafe {
        let physical = instance.enumerate_physical_devices().unwrap()[0];
        instance.create_device(physical, memory.one(info), None).unwrap().destroy_device(None);
    }
    memory.assert_all_markers_arrived(&instance);
}

#[test]
fn images_and_views_keep_unknown_structures_and_write_to_none() {
    let gpu = Gpu::new(&every_mend().extensions(&[vk::EXT_SHADER_TILE_IMAGE_NAME]));
    let memory = ReadOnly::default();
    let usage = vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT;
    let mut info = target(vk::Format::D32_SFLOAT_S8_UINT, 4, 1).image_type(vk::ImageType::TYPE_1D);
    let mut stencil = vk::ImageStencilUsageCreateInfo::default().stencil_usage(info.usage);
    stencil.p_next = memory.marker(ptr::null());
    info.p_next = memory.behind_marker(stencil);
    // SAFETY: the create-infos are valid, and the memory is made for the image.
    unsafe {
        let image = gpu.device.create_image(memory.one(info), None).unwrap();
        let backing = gpu.allocate(gpu.device.get_image_memory_requirements(image), false);
        gpu.device
            .bind_image_memory(gpu.own(image, ash::Device::destroy_image), backing, 0)
            .unwrap();
        let mut view = gpu.adopt(image, &info).view_info();
        view.p_next = memory.behind_marker(vk::ImageViewUsageCreateInfo::default().usage(usage));
        gpu.own(
            gpu.device.create_image_view(memory.one(view), None).unwrap(),
            ash::Device::destroy_image_view,
        );
    }
    memory.assert_all_markers_arrived(&gpu.instance);
}

#[test]
fn modules_and_stages_keep_unknown_structures_and_write_to_none() {
    let gpu = Gpu::new(&every_mend().extensions(&[vk::KHR_MAINTENANCE5_NAME]));
    let (memory, words) = (ReadOnly::default(), glsl(COMPUTE, READS_1D));
    let module = || vk::ShaderModuleCreateInfo {
        p_next: memory.marker(ptr::null()),
        code_size: size_of_val(&words[..]),
        p_code: memory.all(&words),
        ..Default::default()
    };
    let mut stage = vk::PipelineShaderStageCreateInfo::default().stage(COMPUTE).name(c"main");
    stage.p_next = memory.behind_marker(module());
    let info =
        vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout_for_reads_1d(&gpu));
    // SAFETY: the create-infos are valid.
    unsafe {
        let made = gpu.device.create_shader_module(memory.one(module()), None);
        gpu.own(made.unwrap(), ash::Device::destroy_shader_module);
        let made =
            gpu.device.create_compute_pipelines(Default::default(), memory.one([info]), None);
        gpu.own(made.unwrap()[0], ash::Device::destroy_pipeline);
    }
    memory.assert_all_markers_arrived(&gpu.instance);
}
