//! A descriptor in a heap describes its view itself, so mends edit views here too.

use std::ffi::c_void;

use vkmend_vk::{Arena, VkResult, raw};

use super::Objects;
use super::images::ViewDescription;
use crate::vk::{self, DescriptorType as Type};

const IMAGE_TYPES: [Type; 5] = [
    Type::SAMPLED_IMAGE,
    Type::STORAGE_IMAGE,
    Type::INPUT_ATTACHMENT,
    Type::BLOCK_MATCH_IMAGE_QCOM,
    Type::SAMPLE_WEIGHT_IMAGE_QCOM,
];

hooks!(
    unsafe fn write_resource_descriptors_ext(
        objects: &Objects,
        device: vk::Device,
        count: u32,
        resources: *const vk::ResourceDescriptorInfoEXT,
        descriptors: *const c_void,
    ) -> VkResult<()> {
        let arena = Arena::default();
        // SAFETY: `resources` has `count` elements. With an image's type, `p_image` is null or
        // valid, and so is its `p_view`. `descriptors` goes down as it came.
        unsafe {
            let resources = arena.keep_all(raw::slice(resources, count));
            for resource in resources.iter_mut().filter(|it| IMAGE_TYPES.contains(&it.ty)) {
                let Some(&(mut image)) = resource.p_image.as_ref() else { continue };
                let info = *image.p_view;
                let mut view = ViewDescription { kind: info.view_type, format: info.format };
                objects.rules.images.iter().for_each(|rules| rules.view(&mut view));
                image.p_view = arena.keep(info.view_type(view.kind).format(view.format));
                resource.p_image = arena.keep(image);
            }
            let write = objects.gpu.calls.write_resource_descriptors_ext;
            write(device, count, resources.as_ptr(), descriptors).result()
        }
    }
);
