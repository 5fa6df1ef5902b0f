//! Images whose memory is another's, and structures with pointers that the layer must copy.

use vkmend_tests::*;
use vkmend_weak::Event;

use crate::profiles::*;
use crate::support::*;

/// A colour attachment for an Android hardware buffer. Lavapipe has none, and gives it plain memory.
fn hardware_buffer(gpu: &Gpu, usage: vk::ImageUsageFlags) -> Image {
    let mut external = vk::ExternalMemoryImageCreateInfo::default()
        .handle_types(vk::ExternalMemoryHandleTypeFlags::ANDROID_HARDWARE_BUFFER_ANDROID);
    let copies = vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
    let usage = usage | copies | vk::ImageUsageFlags::COLOR_ATTACHMENT;
    gpu.image_with(target(R32, WIDTH, HEIGHT).usage(usage).push_next(&mut external), &mixed(&[]))
}

fn gpu() -> Gpu {
    let no_such_handle_type = [
        "VUID-VkExternalMemoryImageCreateInfo-handleTypes-parameter",
        "VUID-VkImageCreateInfo-pNext-00990",
        "VUID-vkBindImageMemory-memory-02728",
    ];
    Gpu::new(&no_such_handle_type.into_iter().fold(lavapipe(""), Setup::allow))
}

/// VUID-VkMemoryAllocateInfo-pNext-02390: an input attachment takes a buffer that can be sampled.
#[test]
fn a_hardware_buffer_becomes_an_input_attachment_only_if_it_can_be_sampled() {
    let gpu = &gpu();
    for (usage, expected) in [(Default::default(), false), (vk::ImageUsageFlags::SAMPLED, true)] {
        let wanted = hardware_buffer(gpu, usage).handle;
        let is_readable = gpu.probe().trace().into_iter().rev().find_map(|event| match event {
            Event::Image { image, usage, .. } if image == wanted => {
                Some(usage.contains(vk::ImageUsageFlags::INPUT_ATTACHMENT))
            }
            _ => None,
        });
        assert_eq!(is_readable, Some(expected));
    }
}

#[test]
fn one_imageless_framebuffer_takes_a_hardware_buffer_and_an_ordinary_image() {
    let gpu = &gpu();
    let external = hardware_buffer(gpu, Default::default());
    let ordinary = gpu.image_with(external.info, &mixed(&[]));
    let first = gpu.pass(Api::Imageless, &[external]);
    let second = Pass { info: PassInfo::new(Api::Imageless, &[ordinary]), ..first };
    for value in [5, 6] {
        paint_all(gpu, &first, gpu.pipeline(&first, &filler()), &[value]);
        assert_same(&gpu.read(&external), &[value; TEXELS]);
    }
    paint_all(gpu, &second, gpu.pipeline(&second, &mixer()), &[7]);
    assert_mixed(gpu, &ordinary, &[7]);
}

fn with_sample_locations() -> Gpu {
    Gpu::new(&lavapipe("").extensions(&[vk::EXT_SAMPLE_LOCATIONS_NAME]))
}

const CENTERS: [vk::SampleLocationEXT; 4] = [vk::SampleLocationEXT { x: 0.5, y: 0.5 }; 4];

fn four_centers() -> vk::SampleLocationsInfoEXT<'static> {
    vk::SampleLocationsInfoEXT::default()
        .sample_locations_per_pixel(vk::SampleCountFlags::TYPE_4)
        .sample_location_grid_size(vk::Extent2D { width: 1, height: 1 })
        .sample_locations(&CENTERS)
}

/// The weak layer refuses a count with a null pointer.
#[test]
fn sample_locations_that_a_pipeline_ignores_still_have_an_array() {
    let gpu = &with_sample_locations();
    let pass = gpu.pass(Api::RenderPass, &[canvas(gpu)]);
    for dynamic in [vec![], vec![vk::DynamicState::SAMPLE_LOCATIONS_EXT]] {
        let made = Graphics { dynamic, ..mixer() }.with_info(gpu, &pass, |info| {
            let mut locations = vk::PipelineSampleLocationsStateCreateInfoEXT::default()
                .sample_locations_info(four_centers());
            let multisample = vk::PipelineMultisampleStateCreateInfo::default()
                .rasterization_samples(vk::SampleCountFlags::TYPE_1)
                .push_next(&mut locations);
            gpu.pipeline_from(Default::default(), info.multisample_state(&multisample))
        });
        made.unwrap();
    }
}

/// Only a pass that was kept whole can become readable for a pipeline that is made inside it.
#[test]
fn a_pass_that_begins_with_sample_locations_is_deferred() {
    let gpu = &with_sample_locations();
    let image = canvas(gpu);
    let pass = gpu.pass(Api::RenderPass, &[image]);
    gpu.run(|cmd| {
        let subpasses =
            vec![vk::SubpassSampleLocationsEXT::default().sample_locations_info(four_centers())];
        let mut locations = vk::RenderPassSampleLocationsBeginInfoEXT::default()
            .post_subpass_sample_locations(&subpasses);
        let info = vk::RenderPassBeginInfo::default()
            .render_pass(pass.handle)
            .framebuffer(pass.framebuffer)
            .render_area(pass.info.area())
            .push_next(&mut locations);
        record!(cmd, cmd_begin_render_pass(&info, INLINE));
        drop(subpasses);
        paint(cmd, gpu.pipeline(&pass, &mixer()), 3);
        cmd.end(&pass);
    });
    assert_mixed(gpu, &image, &[3]);
}
