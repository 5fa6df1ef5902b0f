//! Render passes and their images.

use vkmend_tests::*;

use crate::profiles::*;
use crate::support::*;

fn drawing_to(colors: &[u32]) -> Subpass {
    Subpass { colors: colors.into(), ..Subpass::default() }
}

fn with_usage(usage: vk::ImageUsageFlags) -> vk::ImageCreateInfo<'static> {
    let info = target(R32, WIDTH, HEIGHT);
    info.usage(info.usage | usage)
}

#[test]
fn each_subpass_reads_its_own_attachments() {
    in_render_passes(|gpu, api| {
        let images = [canvas(gpu), canvas(gpu)];
        let subpasses = vec![drawing_to(&[0]), drawing_to(&[1]), drawing_to(&[0])];
        let pass = gpu.pass_from(PassInfo::new(api, &images).subpasses(subpasses));
        let pipelines = [0, 1, 2].map(|subpass| gpu.pipeline(&pass, &mixer().subpass(subpass)));
        gpu.run(|cmd| {
            cmd.render(&pass, || {
                for (subpass, pipeline) in (0..).zip(pipelines) {
                    if subpass > 0 {
                        cmd.next_subpass(&pass, INLINE);
                    }
                    paint(cmd, pipeline, subpass * 10 + 1);
                    paint(cmd, pipeline, subpass * 10 + 2);
                }
            })
        });
        assert_mixed(gpu, &images[0], &[1, 2, 21, 22]);
        assert_mixed(gpu, &images[1], &[11, 12]);
    });
}

#[test]
fn beside_the_applications_own_input_attachments() {
    let lighting = mixing_an_input(1);
    in_render_passes(|gpu, api| {
        let (first, second) =
            (gpu.image(with_usage(vk::ImageUsageFlags::INPUT_ATTACHMENT)), canvas(gpu));
        let subpasses =
            vec![drawing_to(&[0]), Subpass { inputs: vec![UNUSED, 0], ..drawing_to(&[1]) }];
        let info = PassInfo::new(api, &[first, second]).subpasses(subpasses);
        let pass = gpu.pass_from(info.clear(0, clear_uint([2; 4])));
        let set = gpu.set(&[Binding::input_attachment(first.view)]);
        let geometry = gpu.pipeline(&pass, &mixer());
        let lighting = lighting.clone().subpass(1).layout(gpu.layout(&[set.layout]));
        let lighting = gpu.pipeline(&pass, &lighting);
        gpu.run(|cmd| {
            cmd.render(&pass, || {
                paint(cmd, geometry, 8);
                cmd.next_subpass(&pass, INLINE);
                cmd.bind_sets(lighting, 0, &[set], &[]);
                paint(cmd, lighting, 100);
                paint(cmd, lighting, 200);
            })
        });
        assert_mixed(gpu, &second, &[170, 270]);
    });
}

#[test]
fn an_attachment_that_the_application_also_reads_as_an_input() {
    let by_hand = Graphics::new(
        "layout(push_constant) uniform Push { uint value; };
        layout(input_attachment_index = 0, binding = 0) uniform usubpassInput last;
        layout(location = 0) out uint color;
        void main() { color = subpassLoad(last).x * 31u + value; }",
    );
    in_render_passes(|gpu, api| {
        let image = gpu.image_with(with_usage(vk::ImageUsageFlags::INPUT_ATTACHMENT), &mixed(&[]));
        let subpass = Subpass { inputs: vec![0], ..drawing_to(&[0]) };
        let pass = gpu.pass_from(PassInfo::new(api, &[image]).subpasses(vec![subpass]));
        let set = gpu.set(&[Binding::input_attachment(image.view)]);
        let by_hand = gpu.pipeline(&pass, &by_hand.clone().layout(gpu.layout(&[set.layout])));
        let fetching = gpu.pipeline(&pass, &mixer());
        let (stages, access) = attachment_scope();
        let barrier = [vk::MemoryBarrier::default()
            .src_access_mask(access)
            .dst_access_mask(access | vk::AccessFlags::INPUT_ATTACHMENT_READ)];
        let stages = stages | vk::PipelineStageFlags::FRAGMENT_SHADER;
        let by_region = vk::DependencyFlags::BY_REGION;
        gpu.run(|cmd| {
            cmd.render(&pass, || {
                cmd.bind_sets(by_hand, 0, &[set], &[]);
                paint(cmd, fetching, 1);
                record!(cmd, cmd_pipeline_barrier(stages, stages, by_region, &barrier, &[], &[]));
                paint(cmd, by_hand, 2);
                paint(cmd, fetching, 3);
            })
        });
        assert_mixed(gpu, &image, &[1, 2, 3]);
    });
}

#[test]
fn plain_draws_and_clears_between_fetches() {
    everywhere(|gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass_from(PassInfo::new(api, &[image]).clear(0, clear_uint([9; 4])));
        let (fetching, plain) = (gpu.pipeline(&pass, &mixer()), gpu.pipeline(&pass, &filler()));
        let clear = [vk::ClearAttachment::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .clear_value(clear_uint([77; 4]))];
        let top = vk::Extent2D { width: WIDTH, height: 1 }.into();
        let top = [vk::ClearRect::default().rect(top).layer_count(1)];
        paint_all(gpu, &pass, fetching, &[1]);
        assert_all(&gpu.read(&image), mix(9, &[1]));
        let trace = traced(gpu, || {
            gpu.run(|cmd| {
                cmd.render(&pass, || {
                    paint(cmd, fetching, 1);
                    paint(cmd, plain, 5);
                    paint(cmd, fetching, 2);
                    record!(cmd, cmd_clear_attachments(&clear, &top));
                    paint(cmd, fetching, 3);
                })
            })
        });
        // A write must also wait for earlier reads, which synchronization validation does not check here.
        assert_eq!(trace.barriers, if has_order(gpu) { 0 } else { 5 });
        let mut expected = [mix(5, &[2, 3]); TEXELS];
        expected[..WIDTH as usize].fill(mix(77, &[3]));
        assert_same(&gpu.read(&image), &expected);
    });
}

#[test]
fn a_transient_attachment() {
    let state = Graphics::new(shader(
        "layout(location = 0) tileImageEXT uattachmentEXT scratch;
        layout(location = 0) out uint colors[2];
        void main() { colors[0] = colors[1] = colorAttachmentReadEXT(scratch).x * 31u + value; }",
    ));
    everywhere(|gpu, api| {
        let usage =
            vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSIENT_ATTACHMENT;
        let images = [gpu.image(target(R32, WIDTH, HEIGHT).usage(usage)), blank(gpu, R32)];
        let pass = gpu.pass_from(PassInfo::new(api, &images).clear(0, clear_uint([4; 4])));
        paint_all(gpu, &pass, gpu.pipeline(&pass, &state), &[1, 2]);
        assert_all(&gpu.read(&images[1]), mix(4, &[1, 2]));
    });
}

#[test]
fn one_pipeline_in_compatible_passes_after_its_own_is_gone() {
    quietly(all(), |gpu| {
        for api in gpu.apis() {
            let first =
                gpu.pass_from(PassInfo::new(api, &[canvas(gpu)]).clear(0, clear_uint([0; 4])));
            let pipeline = gpu.pipeline(&first, &mixer());
            if api != Api::Dynamic {
                gpu.destroy(first.framebuffer);
                gpu.destroy(first.handle);
            }
            let images = [canvas(gpu), canvas(gpu)];
            let passes = images.map(|image| gpu.pass(api, &[image]));
            // The pipeline is bound once, outside any pass.
            gpu.run(|cmd| {
                cmd.bind(pipeline);
                for (value, pass) in (1..).zip([&passes[0], &passes[1], &passes[0]]) {
                    cmd.push(pipeline, &[value]);
                    cmd.render(pass, || cmd.draw(0..3));
                }
            });
            assert_mixed(gpu, &images[0], &[1, 3]);
            assert_mixed(gpu, &images[1], &[2]);
        }
    });
}

#[test]
fn one_imageless_framebuffer_with_different_images() {
    quietly(modern(), |gpu| {
        let images = [canvas(gpu), canvas(gpu)];
        let first = gpu.pass(Api::Imageless, &images[..1]);
        let second = Pass { info: PassInfo::new(Api::Imageless, &images[1..]), ..first };
        let pipeline = gpu.pipeline(&first, &mixer());
        gpu.run(|cmd| {
            for (value, pass) in (1..).zip([&first, &second, &first]) {
                cmd.render(pass, || paint(cmd, pipeline, value));
            }
        });
        assert_mixed(gpu, &images[0], &[1, 3]);
        assert_mixed(gpu, &images[1], &[2]);
    });
}

#[test]
fn a_command_buffer_submitted_again_and_recorded_again() {
    everywhere(|gpu, api| {
        let images = [canvas(gpu), canvas(gpu)];
        let passes = images.map(|image| gpu.pass(api, &[image]));
        let pipeline = gpu.pipeline(&passes[0], &mixer());
        let buffer = gpu.command_buffer(vk::CommandBufferLevel::PRIMARY);
        for (value, pass) in (1..).zip(&passes) {
            let draws = |cmd: Cmd| cmd.render(pass, || paint(cmd, pipeline, value));
            gpu.record_into(buffer, &Default::default(), draws).unwrap();
            gpu.submit(&[buffer]);
            gpu.submit(&[buffer]);
        }
        assert_mixed(gpu, &images[0], &[1, 1]);
        assert_mixed(gpu, &images[1], &[2, 2]);
    });
}

#[test]
fn memory_requirements_from_a_create_info_match_the_images() {
    quietly(modern(), |gpu| {
        let info = target(RGBA8, 33, 17);
        let query = vk::DeviceImageMemoryRequirements::default().create_info(&info);
        let mut promised = vk::MemoryRequirements2::default();
        // SAFETY: the create-info is valid, and the image is the device's.
        let needed = unsafe {
            gpu.device.get_device_image_memory_requirements(&query, &mut promised);
            gpu.device.get_image_memory_requirements(gpu.image(info).handle)
        };
        let facts = |it: vk::MemoryRequirements| (it.size, it.alignment, it.memory_type_bits);
        assert_eq!(facts(promised.memory_requirements), facts(needed));
    });
}

/// Vulkan lets no descriptor name such a view.
#[test]
fn a_slice_of_a_3d_image_is_drawn_to_and_reads_zero() {
    each(on_lavapipe(without_order()), |gpu| {
        both_ways(gpu, |api| {
            let info = target(R32, WIDTH, HEIGHT)
                .image_type(vk::ImageType::TYPE_3D)
                .flags(vk::ImageCreateFlags::TYPE_2D_ARRAY_COMPATIBLE);
            let volume = gpu.image(info);
            let view = gpu.view(volume.view_info().view_type(vk::ImageViewType::TYPE_2D));
            let pass = gpu.pass(api, &[Image { view, ..volume }]);
            paint_all(gpu, &pass, gpu.pipeline(&pass, &filler()), &[6]);
            assert_all(&gpu.read(&volume), 6u32);

            paint_all(gpu, &pass, gpu.pipeline(&pass, &mixer()), &[1]);
            assert_all(&gpu.read(&volume), mix(0, &[1]));
            assert_inexact(gpu, "fetch-unreadable");
        });
    });
}

#[test]
fn a_1d_target_that_is_kept_as_2d() {
    let weak = Config { no_order: true, ..Config::no_1d() };
    on(vec![profile(Driver::Lavapipe, weak)], |gpu, api| {
        let info = target(R32, WIDTH * HEIGHT, 1).image_type(vk::ImageType::TYPE_1D);
        let image = gpu.image_with(info, &mixed(&[]));
        let pass = gpu.pass(api, &[image]);
        paint_all(gpu, &pass, gpu.pipeline(&pass, &mixer()), &[1, 2]);
        assert_mixed(gpu, &image, &[1, 2]);
    });
}

/// As most programs write one: from an undefined layout, with only the implicit dependencies.
#[test]
fn a_render_pass_with_no_dependencies() {
    quietly(all(), |gpu| {
        let image = blank(gpu, R32);
        let layout = vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL;
        let attachments = [vk::AttachmentDescription::default()
            .format(R32)
            .samples(vk::SampleCountFlags::TYPE_1)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .final_layout(layout)];
        let colors = [vk::AttachmentReference { attachment: 0, layout }];
        let subpasses = [vk::SubpassDescription::default().color_attachments(&colors)];
        let info =
            vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
        // SAFETY: the create-info is valid.
        let handle = unsafe { gpu.device.create_render_pass(&info, None) }.unwrap();
        gpu.own(handle, ash::Device::destroy_render_pass);
        let info = PassInfo::new(Api::RenderPass, &[image]).clear(0, clear_uint([6; 4]));
        let pass = Pass { framebuffer: gpu.framebuffer(&info, handle), handle, info };
        let pipeline = gpu.pipeline(&pass, &mixer());
        gpu.run(|cmd| {
            cmd.render(&pass, || [1, 2].into_iter().for_each(|value| paint(cmd, pipeline, value)));
            // Its barrier waits only for attachment writes.
            cmd.leave_layouts(&pass);
        });
        assert_all(&gpu.read(&image), mix(6, &[1, 2]));
    });
}

#[test]
fn multiview_in_two_subpasses() {
    quietly(with_multiview(), |gpu| {
        let api = *gpu.apis().iter().rfind(|&&api| api != Api::Dynamic).unwrap();
        let image =
            gpu.image_with(target(R32, WIDTH, HEIGHT).array_layers(2), &mixed(&[]).repeat(2));
        let info = PassInfo::new(api, &[image]).subpasses(vec![drawing_to(&[0]); 2]);
        let pass = gpu.pass_from(info.view_mask(0b11));
        let pipelines = [0, 1].map(|subpass| gpu.pipeline(&pass, &mixer().subpass(subpass)));
        gpu.run(|cmd| {
            cmd.render(&pass, || {
                paint(cmd, pipelines[0], 1);
                cmd.next_subpass(&pass, INLINE);
                paint(cmd, pipelines[1], 2);
                cmd.draw(0..6);
            })
        });
        assert_same(&gpu.read(&image), &mixed(&[1, 2, 2, 2]).repeat(2));
    });
}

#[test]
fn a_linear_image_and_the_faces_of_a_cube() {
    on(with_multiview(), |gpu, api| {
        let linear = target(R32, WIDTH, HEIGHT).tiling(vk::ImageTiling::LINEAR);
        if gpu.supports(&linear) {
            let image = gpu.image_with(linear, &mixed(&[]));
            let pass = gpu.pass(api, &[image]);
            paint_all(gpu, &pass, gpu.pipeline(&pass, &mixer()), &[1]);
            assert_mixed(gpu, &image, &[1]);
        }

        let info = target(R32, 1, 1).array_layers(6).flags(vk::ImageCreateFlags::CUBE_COMPATIBLE);
        let cube = gpu.image_with(info, &[0u32, 1, 2, 3, 4, 5]);
        let view = gpu.view(cube.view_info().view_type(vk::ImageViewType::CUBE));
        let pass = gpu.pass_from(PassInfo::new(api, &[Image { view, ..cube }]).view_mask(0b111111));
        paint_all(gpu, &pass, gpu.pipeline(&pass, &mixer()), &[1]);
        assert_same(&gpu.read(&cube), &[0, 1, 2, 3, 4, 5].map(|face| mix(face, &[1])));
    });
}

/// The barrier names the layout that the application chose, which the driver no longer has.
#[test]
fn the_applications_image_barrier_inside_a_subpass() {
    in_render_passes(|gpu, api| {
        let image = canvas(gpu);
        let mut info = PassInfo::new(api, &[image]);
        info.dependencies = vec![self_dependency()];
        let pass = gpu.pass_from(info);
        let pipeline = gpu.pipeline(&pass, &mixer());
        let (layout, (stages, access)) =
            (vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL, attachment_scope());
        let barriers = [vk::ImageMemoryBarrier::default()
            .src_access_mask(access)
            .dst_access_mask(access)
            .old_layout(layout)
            .new_layout(layout)
            .image(image.handle)
            .subresource_range(image.range())];
        let by_region = vk::DependencyFlags::BY_REGION;
        gpu.run(|cmd| {
            cmd.render(&pass, || {
                paint(cmd, pipeline, 1);
                record!(cmd, cmd_pipeline_barrier(stages, stages, by_region, &[], &[], &barriers));
                paint(cmd, pipeline, 2);
            })
        });
        assert_mixed(gpu, &image, &[1, 2]);
    });
}

#[test]
fn unused_inputs_at_the_end_leave_passes_compatible() {
    in_render_passes(|gpu, api| {
        let image = canvas(gpu);
        let passes = [vec![], vec![UNUSED; 2]].map(|inputs| {
            let subpass = Subpass { inputs, ..drawing_to(&[0]) };
            gpu.pass_from(PassInfo::new(api, &[image]).subpasses(vec![subpass]))
        });
        paint_all(gpu, &passes[1], gpu.pipeline(&passes[0], &mixer()), &[1]);
        paint_all(gpu, &passes[0], gpu.pipeline(&passes[1], &mixer()), &[2]);
        assert_mixed(gpu, &image, &[1, 2]);
    });
}
