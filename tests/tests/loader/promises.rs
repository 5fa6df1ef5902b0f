//! What the application is shown keeps to Vulkan's required limits, and is all that it can enable.

use std::collections::HashMap;
use std::ffi::c_void;

use vkmend_weak::registry::{Block, FEATURES, LIMITS, PROPERTIES};
use vkmend_weak::{PHONES, features_in, numbers_in};

use crate::*;

const REQUIRED: &str = include_str!("required-limits.txt");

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

/// `robustness` is the mend that lowers limits most, and is off on some phones unless forced.
fn phones(robustness: &str) -> impl Iterator<Item = Gpu> {
    PHONES.iter().map(move |phone| Gpu::new(&weakened(phone).mend().set("robustness", robustness)))
}

fn shown<'a, M>(gpu: &Gpu, blocks: &'a [Block<M>]) -> Vec<&'a Block<M>> {
    // SAFETY: the physical device is the instance's.
    let extensions =
        unsafe { gpu.instance.enumerate_device_extension_properties(gpu.physical) }.unwrap();
    let names: Vec<_> = extensions
        .iter()
        .map(|it| it.extension_name_as_c_str().unwrap().to_str().unwrap())
        .collect();
    let is_offered = |name: &str| names.contains(&name);
    let minor = vk::api_version_minor(gpu.api_version);
    blocks
        .iter()
        .filter(|it| it.core_minor <= minor || it.extensions.iter().any(|it| is_offered(it.name())))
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

fn shown_limits(gpu: &Gpu) -> Vec<(&'static str, Vec<f64>)> {
    // SAFETY: `LIMITS` are the members of `VkPhysicalDeviceLimits`.
    let mut all = unsafe { numbers_in((&raw const gpu.limits).cast(), LIMITS) };
    for block in shown(gpu, PROPERTIES) {
        let mut structure = Structure::new(block.tag);
        let mut root = vk::PhysicalDeviceProperties2 {
            p_next: (&raw mut structure).cast(),
            ..Default::default()
        };
        // SAFETY: `structure` has room for the properties of its tag, whose members are `block`'s.
        unsafe {
            gpu.instance.get_physical_device_properties2(gpu.physical, &mut root);
            all.extend(numbers_in(root.p_next.cast(), block.members));
        }
    }
    all
}

#[test]
fn every_limit_is_at_least_what_vulkan_requires() {
    let mut wrong = Vec::new();
    for gpu in phones("auto").chain(phones("true")) {
        let (features, limits) = (shown_features(&gpu), shown_limits(&gpu));
        let has = |name: &str| name == "always" || features.iter().any(|it| it.1 == name && it.2);
        let mut required = HashMap::new();
        for entry in REQUIRED.replace("\n  ", " ").lines().filter(|line| !line.starts_with('#')) {
            let (feature, words) = entry.split_once(": ").unwrap();
            for word in words.split(' ').filter(|_| has(feature)) {
                let (name, bounds) = word.split_at(word.find(['<', '>']).unwrap());
                required.insert(name.to_owned(), bounds.to_owned());
            }
        }
        let mut checked = 0;
        for (name, values) in &limits {
            let bounds = required.get(*name).into_iter().flat_map(|it| it.split(','));
            for (bound, value) in bounds.zip(values) {
                let number: f64 = bound[2..].parse().unwrap();
                if if bound.starts_with('>') { *value < number } else { *value > number } {
                    wrong.push(format!(
                        "{}: {name} is {value}, not {bound}",
                        gpu.setup().weak.as_ref().unwrap()
                    ));
                }
                checked += 1;
            }
            // Those for update after bind count the other descriptors too.
            let plain = name.replace("UpdateAfterBind", "");
            if let Some((_, least)) =
                limits.iter().find(|it| it.0 == plain && required.contains_key(*name))
            {
                assert!(values >= least, "{name} is {values:?}, under {plain}");
            }
        }
        assert!(checked > 70, "only {checked} limits were found");
    }
    assert_eq!(wrong, [""; 0]);
}

/// Every name under `value` that has no names of its own, with the first number that it is given.
fn leaves(value: &serde_json::Value) -> Vec<(&str, f64)> {
    let leaf = |(name, value)| match leaves(value) {
        inner if inner.is_empty() => {
            vec![(String::as_str(name), value.get(0).unwrap_or(value).as_f64().unwrap_or(1.0))]
        }
        inner => inner,
    };
    value.as_object().into_iter().flatten().flat_map(leaf).collect()
}

#[test]
fn the_newer_malis_keep_ray_queries_pipeline_robustness_and_the_roadmap_of_2022() {
    let path = paths::tools().join("share/vulkan/registry/profiles/VP_KHR_roadmap.json");
    let file: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let parts = file["profiles"]["VP_KHR_roadmap_2022"]["capabilities"].as_array().unwrap().iter();
    let mut wanted: Vec<_> =
        parts.flat_map(|it| leaves(&file["capabilities"][it.as_str().unwrap()])).collect();
    let named = ["rayQuery", "pipelineRobustness", "descriptorBindingVariableDescriptorCount"];
    wanted.extend(named.map(|it| (it, 1.0)));
    let met = |setup: &Setup| {
        let gpu = Gpu::new(setup);
        let (features, limits) = (shown_features(&gpu), shown_limits(&gpu));
        let is_met = |&&(name, least): &&(&str, f64)| {
            features.iter().any(|it| it.1 == name && it.2)
                || limits.iter().any(|it| it.0 == name && it.1[0] >= least)
                || gpu.offers(&std::ffi::CString::new(name).unwrap())
        };
        Vec::from_iter(wanted.iter().filter(is_met).map(|it| it.0))
    };
    // The G715's report has no ray queries, and its later drivers have libraries, as lavapipe does.
    for phone in ["mali-g715", "mali-g720", "hide=robustBufferAccess2"] {
        let (bare, mended) = (met(&weakened(phone)), met(&weakened(phone).mend()));
        assert!(
            bare.len() > 100 && named[1..].iter().all(|it| bare.contains(it)),
            "{phone}: {bare:?}"
        );
        let lost: Vec<_> = bare.iter().filter(|it| !mended.contains(it)).collect();
        assert_eq!(lost, [&""; 0], "{phone}");
    }
}

#[test]
fn no_feature_that_is_shown_as_false_can_be_enabled() {
    for gpu in phones("auto") {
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
        }
        assert!(gpu.log().contains("a device cannot enable "));
    }
}
