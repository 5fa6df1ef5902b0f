//! Enabling the extension changes nothing else, and vkmend's own objects do not pile up.

use vkmend_tests::*;

use crate::profiles::*;
use crate::support::*;

fn lavapipes(extension: &'static std::ffi::CStr) -> Vec<Setup> {
    changed(on_lavapipe(modern()), |setup| setup.extensions(&[extension]))
}

#[test]
fn a_program_that_enables_every_extension_it_sees() {
    let greedy = |setup: Setup| {
        let mut weak = weakness(&setup).clone();
        // These depend on more instance extensions, which differ from driver to driver.
        let hidden =
            ["EXT_debug_marker", "EXT_swapchain_maintenance1", "KHR_swapchain_maintenance1"];
        weak.hide.extend(hidden.map(|name| format!("VK_{name}")));
        let instance_extensions = vec![vk::KHR_SURFACE_NAME];
        // The driver is newer than the validation layer.
        let setup = setup.weak(weak).allow("WARNING-CreateDevice-extension-not-found");

        Setup { all_extensions: true, instance_extensions, ..setup }
    };
    quietly(featureful(changed(all(), greedy)), |gpu| {
        both_ways(gpu, |api| {
            let image = canvas(gpu);
            let pass = gpu.pass(api, &[image]);
            paint_all(gpu, &pass, gpu.pipeline(&pass, &filler()), &[3]);
            assert_all(&gpu.read(&image), 3u32);
        });
        let image = canvas(gpu);
        let pass = gpu.pass(Api::RenderPass, &[image]);
        paint_all(gpu, &pass, gpu.pipeline(&pass, &mixer()), &[1, 2]);
        assert_mixed(gpu, &image, &[1, 2]);
    });
}

fn shader_object(
    gpu: &Gpu,
    (stage, shader): &(vk::ShaderStageFlags, Shader),
) -> Result<vk::ShaderEXT, vk::Result> {
    let table = ash::ext::shader_object::Device::new(&gpu.instance, &gpu.device);
    let words = shader.words(*stage);
    let ranges = [vk::PushConstantRange::default()
        .stage_flags(vk::ShaderStageFlags::ALL)
        .size(PUSH_CONSTANT_BYTES)];
    let is_vertex = *stage == vk::ShaderStageFlags::VERTEX;
    let info = vk::ShaderCreateInfoEXT::default()
        .stage(*stage)
        .next_stage(if is_vertex { vk::ShaderStageFlags::FRAGMENT } else { Default::default() })
        .code_type(vk::ShaderCodeTypeEXT::SPIRV)
        .code(bytemuck::cast_slice(&words))
        .name(c"main")
        .push_constant_ranges(&ranges);
    // SAFETY: the create-info is valid, and the shader is destroyed once.
    unsafe {
        let shader = table.create_shaders(&[info], None).map_err(|(_, error)| error)?[0];
        Ok(gpu.own_with(shader, move |_| table.destroy_shader(shader, None)))
    }
}

/// All the state that shader objects leave to the command buffer.
fn set_all_state(cmd: Cmd, area: vk::Rect2D) {
    let table = ash::ext::shader_object::Device::new(&cmd.gpu.instance, &cmd.gpu.device);
    let one = vk::SampleCountFlags::TYPE_1;
    record!(cmd, cmd_set_viewport_with_count(&[viewport(area)]));
    record!(cmd, cmd_set_scissor_with_count(&[area]));
    record!(cmd, cmd_set_rasterizer_discard_enable(false));
    record!(cmd, cmd_set_primitive_topology(vk::PrimitiveTopology::TRIANGLE_LIST));
    record!(cmd, cmd_set_primitive_restart_enable(false));
    record!(cmd, cmd_set_cull_mode(vk::CullModeFlags::NONE));
    record!(cmd, cmd_set_front_face(vk::FrontFace::CLOCKWISE));
    record!(cmd, cmd_set_depth_test_enable(false));
    record!(cmd, cmd_set_depth_write_enable(false));
    record!(cmd, cmd_set_depth_bias_enable(false));
    record!(cmd, cmd_set_depth_bounds_test_enable(false));
    record!(cmd, cmd_set_stencil_test_enable(false));
    record!(cmd, table => cmd_set_vertex_input(&[], &[]));
    record!(cmd, table => cmd_set_polygon_mode(vk::PolygonMode::FILL));
    record!(cmd, table => cmd_set_rasterization_samples(one));
    record!(cmd, table => cmd_set_sample_mask(one, &[!0]));
    record!(cmd, table => cmd_set_alpha_to_coverage_enable(false));
    record!(cmd, table => cmd_set_alpha_to_one_enable(false));
    record!(cmd, table => cmd_set_depth_clamp_enable(false));
    record!(cmd, table => cmd_set_logic_op_enable(false));
    record!(cmd, table => cmd_set_color_blend_enable(0, &[vk::FALSE]));
    record!(cmd, table => cmd_set_color_write_mask(0, &[vk::ColorComponentFlags::RGBA]));
}

#[test]
fn shader_objects_draw_as_before_and_a_fetching_one_reads_zero() {
    let two_stages = |setup: Setup| {
        setup.features(|features| {
            (features.geometry_shader, features.tessellation_shader) = (vk::FALSE, vk::FALSE);
        })
    };
    let mut setups = changed(lavapipes(vk::EXT_SHADER_OBJECT_NAME), two_stages);
    setups.retain(|setup| !weakness(setup).no_local_read);
    each(setups, |gpu| {
        let table = ash::ext::shader_object::Device::new(&gpu.instance, &gpu.device);
        let image = canvas(gpu);
        let pass = gpu.pass(Api::Dynamic, &[image]);
        let (stages, layout) = (filler().stages, gpu.layout(&[]));
        let shaders = [0, 1].map(|at| shader_object(gpu, &stages[at]).unwrap());
        let earlier = gpu.pass(Api::RenderPass, &[canvas(gpu)]);
        let fetching = gpu.pipeline(&earlier, &mixer().layout(layout));
        let trace = traced(gpu, || {
            gpu.run(|cmd| {
                cmd.render(&earlier, || paint(cmd, fetching, 6));
                cmd.render(&pass, || {
                    record!(cmd, table => cmd_bind_shaders(&[stages[0].0, stages[1].0], &shaders));
                    set_all_state(cmd, pass.info.area());
                    cmd.draw(0..6);
                })
            })
        });
        assert_all(&gpu.read(&image), 6u32);
        trace.assert_counts(&[3, 6]);
        assert_eq!(errors(gpu), [""; 0]);

        let shaders = [shaders[0], shader_object(gpu, &mixer().stages[1]).unwrap()];
        gpu.run(|cmd| {
            cmd.push(fetching, &[7]);
            cmd.render(&pass, || {
                record!(cmd, table => cmd_bind_shaders(&[stages[0].0, stages[1].0], &shaders));
                set_all_state(cmd, pass.info.area());
                cmd.draw(0..3);
            })
        });
        assert_all(&gpu.read(&image), mix(0, &[7]));
        assert_inexact(gpu, "fetch-unreadable");
    });
}

/// Fetch then needs render pass objects, in which shader objects cannot draw.
#[test]
fn shader_objects_are_hidden_without_local_read() {
    keep_drivers();
    let offers = |setup: Setup| Gpu::new(&setup).offers(vk::EXT_SHADER_OBJECT_NAME);
    assert!(offers(lavapipe("")) && !offers(lavapipe("no-local-read")));
}

#[test]
fn descriptor_buffers_draw_as_before_and_a_fetching_shader_reads_zero() {
    let source = "layout(binding = 0) uniform Block { uint term; };
        layout(location = 0) out uint color;
        void main() { color = term; }";
    each(with_own_rendering(vk::EXT_DESCRIPTOR_BUFFER_NAME), |gpu| {
        use vk::BufferUsageFlags as U;
        let table = ash::ext::descriptor_buffer::Device::new(&gpu.instance, &gpu.device);
        let address = |buffer: Buffer| {
            let info = vk::BufferDeviceAddressInfo::default().buffer(buffer.handle);
            // SAFETY: the buffer was made to have an address.
            unsafe { gpu.device.get_buffer_device_address(&info) }
        };
        let term = gpu.buffer_for(U::UNIFORM_BUFFER | U::SHADER_DEVICE_ADDRESS, &[17u32; 4]);
        let range = vk::DescriptorAddressInfoEXT::default().address(address(term)).range(16);
        let info = vk::DescriptorGetInfoEXT::default()
            .ty(vk::DescriptorType::UNIFORM_BUFFER)
            .data(vk::DescriptorDataEXT { p_uniform_buffer: &range });
        let mut sizes = vk::PhysicalDeviceDescriptorBufferPropertiesEXT::default();
        let mut descriptor = [0u8; 1024];
        // SAFETY: the descriptor is given the size that the device asks for.
        unsafe {
            let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut sizes);
            gpu.instance.get_physical_device_properties2(gpu.physical, &mut properties);
            table.get_descriptor(&info, &mut descriptor[..sizes.uniform_buffer_descriptor_size]);
        }
        let usage = U::RESOURCE_DESCRIPTOR_BUFFER_EXT | U::SHADER_DEVICE_ADDRESS;
        let descriptors = [vk::DescriptorBufferBindingInfoEXT::default()
            .address(address(gpu.buffer_for(usage, &descriptor)))
            .usage(usage)];
        let set = gpu.set_layout(
            vk::DescriptorSetLayoutCreateInfo::default()
                .flags(vk::DescriptorSetLayoutCreateFlags::DESCRIPTOR_BUFFER_EXT)
                .bindings(&[Binding::uniform(&term).declaration(0)]),
        );
        let (layout, flags) = (gpu.layout(&[set]), vk::PipelineCreateFlags::DESCRIPTOR_BUFFER_EXT);
        both_ways(gpu, |api| {
            let image = canvas(gpu);
            let pass = gpu.pass(api, &[image]);
            let pipeline =
                gpu.pipeline(&pass, &Graphics { layout, flags, ..Graphics::new(source) });
            let (fetching, point) = (gpu.pipeline(&pass, &mixer()), pipeline.bind_point);
            gpu.run(|cmd| {
                cmd.render(&pass, || {
                    paint(cmd, fetching, 1);
                    record!(cmd, table => cmd_bind_descriptor_buffers(&descriptors));
                    record!(cmd, table => cmd_set_descriptor_buffer_offsets(point, layout, 0, &[0], &[0]));
                    paint(cmd, pipeline, 0);
                    paint(cmd, fetching, 2);
                })
            });
            assert_all(&gpu.read(&image), mix(17, &[2]));

            let pipeline = gpu.pipeline(&pass, &Graphics { layout, flags, ..mixer() });
            paint_all(gpu, &pass, pipeline, &[3]);
            assert_all(&gpu.read(&image), mix(0, &[3]));
            assert_inexact(gpu, "fetch-unreadable");
        });
    });
}

/// One frame that makes, uses and drops everything that vkmend shadows.
fn frame(gpu: &Gpu, api: Api) {
    let (image, depth) = (canvas(gpu), blank(gpu, crate::depth::D32_S8));
    let info = PassInfo::new(api, &[image, depth]).clear(1, clear_depth_stencil(1., 2));
    let pass = gpu.pass_from(info);
    let set = gpu.set(&[Binding::uniform(&gpu.buffer(&[0u32]))]);
    let state = mixing("", "uint(depthAttachmentReadEXT()) + stencilAttachmentReadEXT()");
    let pipeline = gpu.pipeline(&pass, &state.layout(gpu.layout(&[set.layout; 4])));
    let secondary = gpu.secondary(&pass, 0, vk::Framebuffer::null(), |cmd| {
        cmd.bind_sets(pipeline, 0, &[set; 4], &[]);
        paint(cmd, pipeline, 0);
    });
    let primary = gpu.record(|cmd| cmd.execute(&pass, &[secondary])).unwrap();
    gpu.submit(&[primary]);
    // SAFETY: both have finished.
    unsafe { gpu.device.free_command_buffers(gpu.pool, &[primary, secondary]) };
    assert_mixed(gpu, &image, &[3]);
}

#[test]
fn vkmends_objects_go_with_the_things_they_serve() {
    quietly(all(), |gpu| {
        let live_after_frames = |count| {
            for _ in 0..count {
                gpu.apis().into_iter().for_each(|api| gpu.case(api, || frame(gpu, api)));
            }
            gpu.probe().live()
        };
        assert_eq!(live_after_frames(1), live_after_frames(2));
    });
}

/// Objects that the application may destroy while its commands wait to run.
#[test]
fn vkmends_objects_outlive_the_commands_that_use_them() {
    everywhere(|gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let pipeline = gpu.pipeline(&pass, &mixer());
        let recorded = gpu.record(|cmd| cmd.render(&pass, || paint(cmd, pipeline, 1))).unwrap();
        gpu.destroy(pipeline.layout);
        // Another frame comes and goes, with objects just like these.
        gpu.case("another", || {
            let pass = gpu.pass(api, &[image]);
            paint_all(gpu, &pass, gpu.pipeline(&pass, &mixer()), &[2]);
        });
        gpu.submit(&[recorded]);
        assert_mixed(gpu, &image, &[2, 1]);
    });
}
