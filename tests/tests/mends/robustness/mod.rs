//! Null descriptors, and accesses past the end of a buffer, against what the specification says.

mod checks;
mod descriptors;
mod features;
mod images;
mod indices;
mod on_use;
mod pointers;
mod vertices;

use vkmend_tests::*;

use crate::plot::phone;

/// Lavapipe with all else that it has.
const LACKING: &str = "hide=VK_EXT_robustness2+VK_KHR_robustness2";

fn robust(setup: Setup) -> Setup {
    setup.extensions(&[vk::EXT_ROBUSTNESS2_NAME])
}

fn mended(options: &str) -> Setup {
    robust(phone(options))
}

/// Whether the driver got a module in which a pass has left this name.
fn got_module_with(gpu: &Gpu, name: &str) -> bool {
    gpu.probe().modules().iter().any(|it| vkmend::module::Module::parse(it).unwrap().has_name(name))
}

/// `nullDescriptor`, `robustBufferAccess2` and `robustImageAccess2`, if the extension is offered.
fn shown(setup: &Setup) -> Option<[u32; 3]> {
    let gpu = Gpu::new(setup);
    gpu.offers(vk::EXT_ROBUSTNESS2_NAME).then(|| {
        let mut own = vk::PhysicalDeviceRobustness2FeaturesEXT::default();
        let mut all = vk::PhysicalDeviceFeatures2::default().push_next(&mut own);
        // SAFETY: the device offers the extension of `own`.
        unsafe { gpu.instance.get_physical_device_features2(gpu.physical, &mut all) };
        [own.null_descriptor, own.robust_buffer_access2, own.robust_image_access2]
    })
}

#[test]
fn it_is_offered_unasked_on_any_version() {
    assert_eq!(shown(&phone("mali-g720")), Some([1, 1, 0]));
    assert_eq!(shown(&phone("hide=nullDescriptor")), Some([1, 1, 1]));
    assert_eq!(shown(&phone("mali-g720").set("robustness", "false")), None);
    assert_eq!(shown(&phone("mali-g52")), Some([1, 1, 0]));
}

#[test]
fn what_would_go_unchecked_is_hidden() {
    keep_drivers();
    let (on, off) =
        (Gpu::new(&phone(LACKING)), Gpu::new(&phone(LACKING).set("robustness", "false")));
    for name in [vk::EXT_MUTABLE_DESCRIPTOR_TYPE_NAME, vk::EXT_DESCRIPTOR_BUFFER_NAME] {
        assert!(off.offers(name) && !on.offers(name), "{name:?}");
    }
}

#[test]
fn a_device_that_does_not_enable_it_keeps_its_shaders() {
    let gpu = Gpu::new(&phone("mali-g720"));
    let set = gpu.set(&[Binding::storage(&gpu.buffer(&[0_u32]))]);
    let source = "layout(binding = 0) buffer Kept { uint count; }; void main() { count++; }";
    gpu.probe().clear();
    gpu.compute(source, gpu.layout(&[set.layout]), &[]);
    assert_eq!(gpu.probe().modules(), [glsl(vk::ShaderStageFlags::COMPUTE, source)]);
}

#[test]
fn the_layers_shaders_are_built_from_their_sources() {
    assert_built_from_source("layer/mends/src/robustness/last_vertex.vert");
    assert_built_from_source("layer/mends/src/robustness/pad_indices.comp");
    assert_built_from_source("layer/mends/src/robustness/uniforms.vert");
    assert_built_from_source("layer/mends/src/robustness/zeros.vert");
}
