//! Vulkan 1.3 on a driver of Vulkan 1.1. Validation beneath the layer holds each call to that version.

mod depth_resolve;
mod inline_blocks;
mod objects;
mod queries;
mod separate_layouts;
mod synchronization2;

use vkmend_tests::VULKAN_1_1 as OLD;
use vkmend_tests::workloads::{Props, Work, Workload};

use crate::*;

const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;

fn setup(weakness: &str) -> Setup {
    Setup { api_version: vk::API_VERSION_1_3, ..on_vulkan_1_1(weakness) }
}

fn gpu() -> Gpu {
    let gpu = Gpu::new(&setup(OLD));
    assert_eq!(gpu.api_version, vk::API_VERSION_1_3);
    gpu
}

/// Through the extension's command, if that is enabled.
fn render_pass2(gpu: &Gpu, info: &vk::RenderPassCreateInfo2) -> vk::RenderPass {
    let extension = ash::khr::create_renderpass2::Device::new(&gpu.instance, &gpu.device);
    // SAFETY: `info` borrows all that it points to.
    let made = unsafe {
        match gpu.enabled(vk::KHR_CREATE_RENDERPASS2_NAME) {
            true => extension.create_render_pass2(info, None),
            false => gpu.device.create_render_pass2(info, None),
        }
    };
    gpu.own(made.unwrap(), ash::Device::destroy_render_pass)
}

/// Runs a compute shader with `set`, and returns the words that it wrote to `out`.
fn computed(gpu: &Gpu, shader: impl Into<Shader>, sets: &[Set], out: &Buffer) -> Vec<u32> {
    let layouts: Vec<_> = sets.iter().map(|set| set.layout).collect();
    let pipeline = gpu.compute(shader, gpu.layout(&layouts), &[]);
    gpu.run(|cmd| {
        cmd.bind(pipeline);
        cmd.bind_sets(pipeline, 0, sets, &[]);
        cmd.dispatch(1, 1, 1);
    });
    gpu.read_buffer(out)
}

#[test]
fn a_shader_of_spirv_1_6_reaches_the_driver_as_1_3() {
    let source = "#extension GL_EXT_null_initializer : require
        layout(local_size_x = 2) in;
        layout(binding = 0) buffer Out { uint words[]; };
        shared uint zeroed[2] = {};
        void main() { words[gl_LocalInvocationIndex] = zeroed[gl_LocalInvocationIndex] + 7; }";
    let words = glsl_with(vk::ShaderStageFlags::COMPUTE, source, &["--target-env", "vulkan1.3"]);
    assert_eq!(words[1], 0x1_0600);
    let gpu = gpu();
    let out = gpu.buffer(&[0_u32; 2]);
    assert_eq!(computed(&gpu, words, &[gpu.set(&[Binding::storage(&out)])], &out), [7, 7]);
    assert!(gpu.probe().modules().iter().all(|module| module[1] <= 0x1_0300));
}

#[test]
fn core_names_and_features_lead_to_the_drivers_extensions() {
    let source = "#extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Word { uint value; };
        layout(binding = 0) buffer Out { Word word; };
        void main() { word.value = 5; }";
    let gpu = gpu();
    let usage = vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS | vk::BufferUsageFlags::STORAGE_BUFFER;
    let out = gpu.buffer_for(usage, &[0_u32]);
    let info = vk::BufferDeviceAddressInfo::default().buffer(out.handle);
    // SAFETY: `out` was made with the usage for an address.
    let pointer = gpu.buffer(&[unsafe { gpu.device.get_buffer_device_address(&info) }]);
    assert_eq!(computed(&gpu, source, &[gpu.set(&[Binding::storage(&pointer)])], &out), [5]);
}

#[test]
fn each_part_is_an_extension_for_an_application_of_vulkan_1_1() {
    let gpu = Gpu::new(&on_vulkan_1_1(OLD).extensions(&[vk::KHR_COPY_COMMANDS2_NAME]));
    for name in
        OLD.split(['=', '+']).skip(1).filter(|it| !it.contains("tooling") && !it.contains("4444"))
    {
        assert!(gpu.offers(&std::ffi::CString::new(name).unwrap()), "{name}");
    }
    let found = [c"vkCmdCopyBuffer2KHR", c"vkCmdCopyBuffer2", c"vkCmdPipelineBarrier2KHR"];
    assert_eq!(found.map(|name| address(&gpu, name) != 0), [true, false, false]);
}

#[test]
fn the_newer_copies_move_every_region() {
    let gpu = gpu();
    let [source, middle, target] = [[1_u32, 2, 3, 4], [0; 4], [0; 4]].map(|it| gpu.buffer(&it));
    let images = [(); 3].map(|()| gpu.image(texture_2d(FORMAT, 4, 1)));
    let layers = vk::ImageSubresourceLayers::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .layer_count(1);
    let (layout, at) = (vk::ImageLayout::GENERAL, |x, y, z| vk::Offset3D { x, y, z });
    let extent = vk::Extent3D { width: 4, height: 1, depth: 1 };
    let halves = [(0, 8), (8, 0)]
        .map(|(from, to)| vk::BufferCopy2::default().src_offset(from).dst_offset(to).size(8));
    let whole = [vk::BufferImageCopy2::default().image_subresource(layers).image_extent(extent)];
    let copy =
        [vk::ImageCopy2::default().src_subresource(layers).dst_subresource(layers).extent(extent)];
    let mirror = [vk::ImageBlit2::default()
        .src_subresource(layers)
        .src_offsets([at(0, 0, 0), at(4, 1, 1)])
        .dst_subresource(layers)
        .dst_offsets([at(4, 0, 0), at(0, 1, 1)])];
    let [first, second, third] = images.map(|it| it.handle);
    gpu.run(|cmd| {
        let info =
            vk::CopyBufferInfo2::default().src_buffer(source.handle).dst_buffer(middle.handle);
        record!(cmd, cmd_copy_buffer2(&info.regions(&halves)));
        cmd.barrier();
        let info = vk::CopyBufferToImageInfo2::default().src_buffer(middle.handle).dst_image(first);
        record!(cmd, cmd_copy_buffer_to_image2(&info.dst_image_layout(layout).regions(&whole)));
        cmd.barrier();
        let info = vk::CopyImageInfo2::default().src_image(first).dst_image(second).regions(&copy);
        record!(cmd, cmd_copy_image2(&info.src_image_layout(layout).dst_image_layout(layout)));
        cmd.barrier();
        let info =
            vk::BlitImageInfo2::default().src_image(second).dst_image(third).regions(&mirror);
        record!(cmd, cmd_blit_image2(&info.src_image_layout(layout).dst_image_layout(layout)));
        cmd.barrier();
        let info = vk::CopyImageToBufferInfo2::default().src_image(third).dst_buffer(target.handle);
        record!(cmd, cmd_copy_image_to_buffer2(&info.src_image_layout(layout).regions(&whole)));
    });
    assert_eq!(gpu.read_buffer::<u32>(&target), [2, 1, 4, 3]);
}

/// The first is the layer's, and the others are the driver's, which the layer enables for the version.
#[test]
fn a_suffixed_name_is_found_only_with_its_extension() {
    let commands = [
        (c"vkCmdPipelineBarrier2KHR", vk::KHR_SYNCHRONIZATION2_NAME),
        (c"vkCreateRenderPass2KHR", vk::KHR_CREATE_RENDERPASS2_NAME),
        (c"vkGetBufferDeviceAddressKHR", vk::KHR_BUFFER_DEVICE_ADDRESS_NAME),
    ];
    let (plain, extended) = (gpu(), Gpu::new(&setup(OLD).extensions(&commands.map(|it| it.1))));
    for (name, _) in commands {
        assert_eq!(
            [&plain, &extended].map(|gpu| address(gpu, name) != 0),
            [false, true],
            "{name:?}"
        );
    }
}

/// What a frame of each kind draws.
fn frames(gpu: &Gpu) -> [Vec<[u8; 4]>; Work::ALL.len()] {
    assert_eq!(gpu.api_version, vk::API_VERSION_1_3);
    let props = Props::new(gpu, 64);
    Work::ALL.map(|work| {
        gpu.case(work, || {
            let workload = Workload::new(gpu, props, work);
            gpu.run(|cmd| workload.record(cmd, 3));
            gpu.read(&props.color)
        })
    })
}

fn assert_draws_as_lavapipe(gpus: impl IntoIterator<Item = Gpu>) {
    let expected = frames(&Gpu::new(&Setup::lavapipe().greedy()));
    for gpu in gpus {
        frames(&gpu)
            .iter()
            .zip(&expected)
            .for_each(|(it, expected)| assert_close(it, expected, 1.0));
    }
}

#[test]
fn validation_above_the_layer_finds_a_whole_vulkan_1_3() {
    let above = |phone| Setup { validates_above: true, ..setup(phone).greedy() };
    assert_draws_as_lavapipe(["mali-g52", "adreno-610"].into_iter().map(|it| Gpu::new(&above(it))));
}

#[test]
fn the_setting_serves_a_driver_that_has_the_version() {
    let gpu = Gpu::new(&setup("").greedy().set("vulkan_1_3", "true"));
    let unasked = Gpu::new(&setup("").greedy());
    let most_buffers = |gpu: &Gpu| gpu.limits.max_per_stage_descriptor_uniform_buffers;
    assert!(most_buffers(&gpu) < most_buffers(&unasked), "inline blocks are the driver's");
    assert_draws_as_lavapipe([gpu]);
}
