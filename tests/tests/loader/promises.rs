//! What the application is shown keeps to Vulkan's required limits, and is all that it can enable.

use std::ffi::c_void;

use vkmend_weak::registry::{Block, FEATURES};
use vkmend_weak::{PHONES, features_in};

use crate::*;

/// Room for any structure of features or properties.
#[repr(C)]
struct Structure {
    tag: vk::StructureType,
    next: *mut c_void,
    members: [u64; 512],
}

impl Structure {
    fn new(tag: vk::StructureType) -> Self {
        Self { tag, next: std::ptr::null_mut(), members: [0; 512] }
    }
}

/// Each phone with vkmend's defaults, and with a mend that lowers limits forced on.
fn phones() -> impl Iterator<Item = Gpu> {
    let settings = |phone| ["auto", "true"].map(|it| weakened(phone).mend().set("robustness", it));
    PHONES.iter().copied().flat_map(settings).map(|setup| Gpu::new(&setup))
}

fn shown<'a, M>(gpu: &Gpu, blocks: &'a [Block<M>]) -> Vec<&'a Block<M>> {
    // SAFETY: the physical device is the instance's.
    let extensions =
        unsafe { gpu.instance.enumerate_device_extension_properties(gpu.physical) }.unwrap();
    let names: Vec<_> = extensions
        .iter()
        .map(|it| it.extension_name_as_c_str().unwrap().to_str().unwrap())
        .collect();
    let is_offered = |name: &&str| names.contains(name);
    let minor = vk::api_version_minor(gpu.api_version);
    blocks
        .iter()
        .filter(|it| it.core_minor <= minor || it.extensions.iter().any(is_offered))
        .collect()
}

/// The names of the features in each structure, and whether it has them.
fn shown_features(gpu: &Gpu) -> Vec<(vk::StructureType, &'static str, bool)> {
    let mut all = Vec::new();
    for block in shown(gpu, FEATURES) {
        let mut structure = Structure::new(block.tag);
        let mut root = vk::PhysicalDeviceFeatures2 {
            p_next: (&raw mut structure).cast(),
            ..Default::default()
        };
        // SAFETY: `structure` has room for the features of its tag.
        unsafe {
            gpu.instance.get_physical_device_features2(gpu.physical, &mut root);
            all.extend(
                features_in(root.p_next.cast()).map(|(name, on)| (block.tag, name, *on != 0)),
            );
            all.extend(
                features_in((&raw mut root).cast()).map(|(name, on)| (root.s_type, name, *on != 0)),
            );
        }
    }
    all.sort();
    all.dedup();
    all
}

#[test]
fn no_feature_that_is_shown_as_false_can_be_enabled() {
    for gpu in phones() {
        let all = shown_features(&gpu);
        let is_false = |name: &str| !all.iter().any(|it| it.1 == name && it.2);
        for &(tag, name, _) in all.iter().filter(|it| is_false(it.1)) {
            let mut structure = Structure::new(tag);
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let mut info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
            info.p_next = (&raw mut structure).cast();
            // SAFETY: `structure` has room for the features of its tag, and outlives the call.
            let result = unsafe {
                features_in(info.p_next.cast_mut().cast())
                    .for_each(|(each, on)| *on = (each == name).into());
                let device = gpu.instance.create_device(gpu.physical, &info, None);
                device.map(|device| device.destroy_device(None))
            };
            assert_eq!(result, Err(vk::Result::ERROR_FEATURE_NOT_PRESENT), "{name}");
            assert!(gpu.log().contains(&format!("cannot enable {name},")), "{name}");
        }
    }
}
