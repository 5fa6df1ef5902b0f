//! `VK_KHR_maintenance5`, `VK_KHR_maintenance6` and `VK_KHR_pipeline_library` on phones without them.

use crate::*;

const COMPUTE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;
const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
const RED: &str = "layout(location = 0) out vec4 color; void main() { color = vec4(1, 0, 0, 1); }";

fn setup(weakness: &str) -> Setup {
    let extensions =
        [vk::KHR_MAINTENANCE5_NAME, vk::KHR_MAINTENANCE6_NAME, vk::KHR_PIPELINE_LIBRARY_NAME];
    Setup { api_version: vk::API_VERSION_1_3, ..on_vulkan_1_1(weakness) }.extensions(&extensions)
}

fn gpu() -> Gpu {
    Gpu::new(&setup("mali-g720"))
}

fn fifth(gpu: &Gpu) -> ash::khr::maintenance5::Device {
    ash::khr::maintenance5::Device::new(&gpu.instance, &gpu.device)
}

/// A buffer that holds `words`, from this create info and in an allocation of its own.
fn dedicated(gpu: &Gpu, info: vk::BufferCreateInfo, words: &[u32]) -> Buffer {
    let size = size_of_val(words) as u64;
    // SAFETY: the memory is made to the new buffer's needs. Lavapipe's first type is host-visible.
    let (handle, memory) = unsafe {
        let handle = gpu.own(
            gpu.device.create_buffer(&info.size(size), None).unwrap(),
            ash::Device::destroy_buffer,
        );
        let mut owner = vk::MemoryDedicatedAllocateInfo::default().buffer(handle);
        let needs = gpu.device.get_buffer_memory_requirements(handle);
        let info =
            vk::MemoryAllocateInfo::default().allocation_size(needs.size).push_next(&mut owner);
        let memory =
            gpu.own(gpu.device.allocate_memory(&info, None).unwrap(), ash::Device::free_memory);
        let mut result = vk::Result::ERROR_UNKNOWN;
        let mut status = vk::BindMemoryStatusKHR::default().result(&mut result);
        let bind = vk::BindBufferMemoryInfo::default()
            .buffer(handle)
            .memory(memory)
            .push_next(&mut status);
        gpu.device.bind_buffer_memory2(&[bind]).unwrap();
        assert_eq!(result, vk::Result::SUCCESS);
        (handle, memory)
    };
    let buffer = Buffer { handle, memory, size };
    gpu.write_buffer(&buffer, words);
    buffer
}

/// As DXVK 3 does it all. Three-word texels can be read, but are no storage format.
#[test]
fn inline_code_reads_a_narrowed_view_through_the_second_binding_commands() {
    use vk::BufferUsageFlags2KHR as Usage;

    let gpu = &gpu();
    let wide = vk::BufferUsageFlags2CreateInfoKHR::default;
    let mut both = wide().usage(Usage::UNIFORM_TEXEL_BUFFER | Usage::STORAGE_TEXEL_BUFFER);
    let texels =
        dedicated(gpu, vk::BufferCreateInfo::default().push_next(&mut both), &[1, 2, 3, 4, 5, 6]);
    let mut narrow = wide().usage(Usage::UNIFORM_TEXEL_BUFFER);
    let view = vk::BufferViewCreateInfo::default().buffer(texels.handle).range(vk::WHOLE_SIZE);
    let view = view.format(vk::Format::R32G32B32_UINT).push_next(&mut narrow);
    // SAFETY: `view` is a valid create info.
    let view = gpu.own(
        unsafe { gpu.device.create_buffer_view(&view, None) }.unwrap(),
        ash::Device::destroy_buffer_view,
    );

    let out = gpu.buffer(&[0_u32; 4]);
    let set = gpu.set(&[
        Binding::texels(vk::DescriptorType::UNIFORM_TEXEL_BUFFER, view),
        Binding::storage(&out),
    ]);
    let (sets, layouts) = ([set.handle], [set.layout]);
    let ranges = [vk::PushConstantRange { stage_flags: COMPUTE, offset: 0, size: 4 }];
    let layout = gpu.layout_from(
        vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts).push_constant_ranges(&ranges),
    );
    let words = glsl(
        COMPUTE,
        "layout(binding = 0) uniform utextureBuffer texels;
        layout(binding = 1) buffer Out { uvec4 sum; };
        layout(push_constant) uniform Push { uint more; };
        void main() { sum = texelFetch(texels, 1) + more; }",
    );
    let mut code = vk::ShaderModuleCreateInfo::default().code(&words);
    let stage = vk::PipelineShaderStageCreateInfo::default()
        .stage(COMPUTE)
        .name(c"main")
        .push_next(&mut code);
    let mut flags = vk::PipelineCreateFlags2CreateInfoKHR::default()
        .flags(vk::PipelineCreateFlags2KHR::DISPATCH_BASE);
    let info =
        vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout).push_next(&mut flags);
    let before = gpu.probe().live();
    // SAFETY: `info` is a valid create info.
    let pipeline =
        unsafe { gpu.device.create_compute_pipelines(Default::default(), &[info], None) }.unwrap()
            [0];
    gpu.own(pipeline, ash::Device::destroy_pipeline);
    let modules = vk::ObjectType::SHADER_MODULE;
    assert_eq!(gpu.probe().live().get(&modules), before.get(&modules));

    let sixth = ash::khr::maintenance6::Device::new(&gpu.instance, &gpu.device);
    let bind = vk::BindDescriptorSetsInfoKHR::default()
        .stage_flags(vk::ShaderStageFlags::ALL)
        .layout(layout);
    let push = vk::PushConstantsInfoKHR::default()
        .stage_flags(COMPUTE)
        .layout(layout)
        .values(&[10, 0, 0, 0]);
    gpu.run(|cmd| {
        record!(cmd, cmd_bind_pipeline(vk::PipelineBindPoint::COMPUTE, pipeline));
        // SAFETY: the buffer is recording, and both structures are valid.
        unsafe {
            (sixth.fp().cmd_bind_descriptor_sets2_khr)(cmd.handle, &bind.descriptor_sets(&sets));
            (sixth.fp().cmd_push_constants2_khr)(cmd.handle, &push);
        }
        // Validation wants the flag for this.
        record!(cmd, cmd_dispatch_base(1, 0, 0, 1, 1, 1));
    });
    assert_eq!(gpu.read_buffer::<u32>(&out), [14, 15, 16, 11]);
}

/// Draws one point for each index, at that pixel of a row, and gives which pixels are drawn.
fn points(gpu: &Gpu, draw: impl Fn(Cmd)) -> Vec<bool> {
    let image = gpu.image_with(target(FORMAT, 4, 1), &[0_u32; 4]);
    let pass = gpu.pass(Api::Dynamic, &[image]);
    let at_index = "void main() { gl_Position = vec4((gl_VertexIndex + 0.5) / 2 - 1, 0, 0, 1); }";
    let state = Graphics::new(RED).vertex(at_index).topology(vk::PrimitiveTopology::POINT_LIST);
    let pipeline = gpu.pipeline(&pass, &state);
    gpu.run(|cmd| {
        cmd.render(&pass, || {
            cmd.bind(pipeline);
            draw(cmd);
        })
    });
    gpu.read::<u32>(&image).iter().map(|&it| it != 0).collect()
}

/// Validation refuses points with no size on a device without the feature.
#[test]
fn a_point_with_no_size_covers_a_pixel() {
    let gpu = &gpu();
    assert_eq!(points(gpu, |cmd| cmd.draw(1..3)), [false, true, true, false]);
}

/// The Xclipse has `robustBufferAccess2` itself, and on the Mali a mend serves it.
#[test]
fn indices_past_the_bound_size_or_of_no_buffer_are_zero() {
    let setups =
        ["xclipse-940", "mali-g720"].map(|it| setup(it).extensions(&[vk::EXT_ROBUSTNESS2_NAME]));
    each(setups, |gpu| {
        let (fifth, indices, kind) =
            (fifth(gpu), gpu.buffer(&[3_u32, 1, 2, 3]), vk::IndexType::UINT32);
        let arguments = gpu.buffer(&[2_u32, 1, 0, 0, 0]);
        let direct = |count| move |cmd: Cmd| record!(cmd, cmd_draw_indexed(count, 1, 0, 0, 0));
        let indirect =
            |cmd: Cmd| record!(cmd, cmd_draw_indexed_indirect(arguments.handle, 0, 1, 0));
        let drawn = |buffer, offset, size, draw: &dyn Fn(Cmd)| {
            points(gpu, |cmd| {
                record!(cmd, fifth => cmd_bind_index_buffer2(buffer, offset, size, kind));
                draw(cmd)
            })
        };
        assert_eq!(drawn(indices.handle, 4, 8, &direct(2)), [false, true, true, false]);
        assert_eq!(drawn(indices.handle, 4, 8, &direct(3)), [true, true, true, false]);
        assert_eq!(drawn(indices.handle, 4, 4, &indirect), [true, true, false, false]);
        assert_eq!(drawn(indices.handle, 4, 0, &direct(2)), [true, false, false, false]);
        assert_eq!(
            drawn(vk::Buffer::null(), 0, vk::WHOLE_SIZE, &direct(9)),
            [true, false, false, false]
        );
    });
}

#[test]
fn a_draw_within_its_indices_gets_no_alias() {
    let gpu = &Gpu::new(&setup("xclipse-940").extensions(&[vk::EXT_ROBUSTNESS2_NAME]));
    let (fifth, indices) = (fifth(gpu), gpu.buffer(&[3_u32, 1, 2, 3]));
    let buffers = || gpu.probe().live()[&vk::ObjectType::BUFFER];
    points(gpu, |cmd| {
        let before = buffers();
        record!(cmd, fifth => cmd_bind_index_buffer2(indices.handle, 4, 8, vk::IndexType::UINT32));
        record!(cmd, cmd_draw_indexed(2, 1, 0, 0, 0));
        assert_eq!(buffers(), before);
        record!(cmd, cmd_draw_indexed(3, 1, 0, 0, 0));
        assert_eq!(buffers(), before + 1);
    });
}

#[test]
fn remaining_layers_are_copied_between_images_of_any_type() {
    let gpu = &gpu();
    let texels: Vec<u32> = (1..=12).collect();
    let line = gpu.image_with(texture_1d(FORMAT, 4).array_layers(3), &texels);
    let sheet = gpu.image_with(texture_2d(FORMAT, 4, 1).array_layers(2), &[0_u32; 8]);
    let volume = texture_2d(FORMAT, 4, 1).image_type(vk::ImageType::TYPE_3D);
    let volume =
        gpu.image_with(volume.extent(vk::Extent3D { width: 4, height: 1, depth: 2 }), &[0_u32; 8]);
    let last = gpu.image_with(texture_1d(FORMAT, 4).array_layers(2), &[0_u32; 8]);
    let layers = |base_array_layer| vk::ImageSubresourceLayers {
        aspect_mask: vk::ImageAspectFlags::COLOR,
        mip_level: 0,
        base_array_layer,
        layer_count: vk::REMAINING_ARRAY_LAYERS,
    };
    let layout = vk::ImageLayout::GENERAL;
    gpu.run(|cmd| {
        for (from, first, to, depth) in
            [(line, 1, sheet, 1), (sheet, 0, volume, 2), (volume, 0, last, 2)]
        {
            let region =
                vk::ImageCopy2::default().src_subresource(layers(first)).dst_subresource(layers(0));
            let regions = [region.extent(vk::Extent3D { width: 4, height: 1, depth })];
            let info =
                vk::CopyImageInfo2::default().src_image(from.handle).src_image_layout(layout);
            record!(
                cmd,
                cmd_copy_image2(
                    &info.dst_image(to.handle).dst_image_layout(layout).regions(&regions)
                )
            );
            cmd.barrier();
        }
    });
    assert_eq!(gpu.read::<u32>(&last), texels[4..]);
}

#[test]
fn a_vertex_buffer_is_bound_to_its_end() {
    let gpu = &gpu();
    let buffers = [gpu.buffer(&[0_u32; 8]).handle; 2];
    let recorded = gpu.record(|cmd| {
        record!(
            cmd,
            cmd_bind_vertex_buffers2(0, &buffers, &[4, 8], Some(&[vk::WHOLE_SIZE, 4]), None)
        )
    });
    assert!(recorded.is_ok());
}

#[test]
fn the_new_queries_answer_as_the_old_ones() {
    let gpu = &gpu();
    let (fifth, info) = (fifth(gpu), texture_2d(FORMAT, 5, 3).tiling(vk::ImageTiling::LINEAR));
    let color = vk::ImageSubresource::default().aspect_mask(vk::ImageAspectFlags::COLOR);
    let (image, part) =
        (gpu.image(info).handle, vk::ImageSubresource2KHR::default().image_subresource(color));
    let formats = [FORMAT, vk::Format::UNDEFINED];
    let area = vk::RenderingAreaInfoKHR::default().color_attachment_formats(&formats);
    let mut answers = [vk::SubresourceLayout2KHR::default(); 2];
    // SAFETY: each structure is valid, and `image` is linear.
    let (expected, granularity) = unsafe {
        fifth.get_image_subresource_layout2(image, &part, &mut answers[0]);
        let query =
            vk::DeviceImageSubresourceInfoKHR::default().create_info(&info).subresource(&part);
        fifth.get_device_image_subresource_layout(&query, &mut answers[1]);
        let area = area.depth_attachment_format(vk::Format::D32_SFLOAT);
        (
            gpu.device.get_image_subresource_layout(image, color),
            fifth.get_rendering_area_granularity(&area),
        )
    };
    let rows = |it: vk::SubresourceLayout| (it.size, it.row_pitch);
    assert_eq!(answers.map(|it| rows(it.subresource_layout)), [rows(expected); 2]);
    assert!(expected.row_pitch >= 20 && granularity.width > 0);
}

/// Validation reports any of these that reaches the driver.
#[test]
fn any_format_may_be_asked_about() {
    let gpu = &gpu();
    for format in
        [vk::Format::A8_UNORM_KHR, vk::Format::from_raw(999), vk::Format::from_raw(i32::MAX)]
    {
        // SAFETY: the physical device is the instance's.
        let features =
            unsafe { gpu.instance.get_physical_device_format_properties(gpu.physical, format) };
        assert!(
            features.optimal_tiling_features.is_empty() && !gpu.supports(&texture_2d(format, 1, 1))
        );
    }
}

#[test]
fn maintenance5_goes_with_the_dynamic_rendering_that_it_needs() {
    let offers = |setting| {
        let gpu = Gpu::new(&on_vulkan_1_1("mali-g52").set("dynamic_rendering", setting));
        [vk::KHR_MAINTENANCE5_NAME, vk::KHR_MAINTENANCE6_NAME].map(|it| gpu.offers(it))
    };
    assert_eq!([offers("auto"), offers("false")], [[true, true], [false, true]]);
}

#[test]
fn dxvk_reads_zeros_from_pipeline_statistics_that_a_phone_lacks() {
    let pool = |gpu: &Gpu| {
        let info =
            vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::PIPELINE_STATISTICS);
        let two = vk::QueryPipelineStatisticFlags::from_raw(0b101);
        // SAFETY: the weak layer refuses the create info before the driver sees it.
        unsafe { gpu.device.create_query_pool(&info.pipeline_statistics(two).query_count(1), None) }
    };
    let other = Gpu::new(&setup("mali-g720"));
    assert!(pool(&other).is_err() && other.probe().take_violations().len() == 1);

    let gpu = &Gpu::new(&Setup { engine: c"DXVK", ..setup("mali-g720") });
    let pool = gpu.own(pool(gpu).unwrap(), ash::Device::destroy_query_pool);
    gpu.run(|cmd| {
        record!(cmd, cmd_reset_query_pool(pool, 0, 1));
        record!(cmd, cmd_begin_query(pool, 0, Default::default()));
        record!(cmd, cmd_end_query(pool, 0));
    });
    let (mut results, flags) = ([[7_u32; 3]], vk::QueryResultFlags::WITH_AVAILABILITY);
    // SAFETY: `results` has room for two numbers and the availability.
    unsafe { gpu.device.get_query_pool_results(pool, 0, &mut results, flags) }.unwrap();
    assert_eq!(results, [[0, 0, 1]]);
}

/// As its blits do. The fragment shader reads the layer back, as a game's may.
#[test]
fn dxvk_writes_a_layer_from_a_vertex_shader_on_a_phone_that_cannot() {
    let compile = |stage, source| glsl_with(stage, source, &["--target-env", "vulkan1.3"]);
    let vertex = "#extension GL_ARB_shader_viewport_layer_array : require
        layout(location = 0) out float shade;
        void main() {
            gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1);
            gl_Layer = gl_InstanceIndex;
            shade = 10 * gl_InstanceIndex + 10;
        }";
    let fragment = "layout(location = 0) in float shade; layout(location = 0) out float color;
        void main() { color = round(shade) + gl_Layer; }";
    let state = Graphics::new(compile(vk::ShaderStageFlags::FRAGMENT, fragment))
        .vertex(compile(vk::ShaderStageFlags::VERTEX, vertex));
    let gpu = &Gpu::new(&Setup { engine: c"DXVK", ..setup("mali-g78") });
    let image = gpu.image(target(vk::Format::R32_SFLOAT, 1, 1).array_layers(2));
    let pass = gpu.pass(Api::Dynamic, &[image]);
    let pipeline = gpu.pipeline(&pass, &state);
    gpu.run(|cmd| {
        cmd.render(&pass, || {
            cmd.bind(pipeline);
            record!(cmd, cmd_draw(3, 2, 0, 0));
        })
    });
    assert_eq!(gpu.read::<f32>(&image), [10.0, 21.0]);
}
