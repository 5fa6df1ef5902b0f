//! What only dynamic rendering has.

use vkmend_tests::*;

use crate::depth::{D32_S8, filled};
use crate::multisample::shading;
use crate::profiles::*;
use crate::support::*;

const SUSPEND: vk::RenderingFlags = vk::RenderingFlags::SUSPENDING;
const RESUME: vk::RenderingFlags = vk::RenderingFlags::RESUMING;

fn with_local_read() -> Vec<Setup> {
    let enable = |setup: Setup| setup.extensions(&[vk::KHR_DYNAMIC_RENDERING_LOCAL_READ_NAME]);
    changed(vec![lavapipe(""), lavapipe("no-order")], enable)
}

/// The clear must happen once, and the resolve must see the last draw.
#[test]
fn suspended_and_resumed_across_command_buffers() {
    let add = shading("color = colorAttachmentReadEXT(last).yzwx + value / 255.0;");
    quietly(modern(), |gpu| {
        let four = target(RGBA8, WIDTH, HEIGHT).samples(vk::SampleCountFlags::TYPE_4);
        let images = [gpu.image(four), blank(gpu, RGBA8)];
        let subpass = Subpass { colors: vec![0], resolves: vec![1], ..Subpass::default() };
        let info = PassInfo::new(Api::Dynamic, &images).subpasses(vec![subpass]);
        let pass = gpu.pass_from(info.clear(0, clear_color([0.2, 0., 0., 0.])));
        let pipeline = gpu.pipeline(&pass, &add);
        let part = |cmd: Cmd, flags, value| {
            cmd.begin_rendering(&pass, flags);
            paint(cmd, pipeline, value);
            cmd.end_rendering();
        };
        let first = gpu.record(|cmd| {
            cmd.enter_layouts(&pass);
            part(cmd, SUSPEND, 10);
            part(cmd, RESUME | SUSPEND, 20);
        });
        let second = gpu.record(|cmd| {
            part(cmd, RESUME, 40);
            cmd.leave_layouts(&pass);
        });
        gpu.submit(&[first.unwrap(), second.unwrap()]);
        assert_close(&gpu.read(&images[1]), &[[70u8, 121, 70, 70]; TEXELS], 1.);
    });
}

#[test]
fn a_render_area_smaller_than_the_target() {
    quietly(modern(), |gpu| {
        let image = canvas(gpu);
        let pass = gpu.pass(Api::Dynamic, &[image]);
        let state = Graphics { dynamic: vec![vk::DynamicState::SCISSOR], ..mixer() };
        let pipeline = gpu.pipeline(&pass, &state);
        let area = vk::Rect2D::from(vk::Extent2D { width: WIDTH, height: 2 });
        let area = area.offset(vk::Offset2D { x: 0, y: 1 });
        let colors = [vk::RenderingAttachmentInfo::default()
            .image_view(image.view)
            .image_layout(vk::ImageLayout::GENERAL)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .clear_value(clear_uint([3; 4]))];
        let rendering = vk::RenderingInfo::default()
            .render_area(area)
            .layer_count(1)
            .color_attachments(&colors);
        gpu.run(|cmd| {
            record!(cmd, cmd_begin_rendering(&rendering));
            record!(cmd, cmd_set_scissor(0, &[area]));
            paint(cmd, pipeline, 1);
            paint(cmd, pipeline, 2);
            cmd.end_rendering();
        });
        let mut expected = mixed(&[]);
        expected[WIDTH as usize..3 * WIDTH as usize].fill(mix(3, &[1, 2]));
        assert_same(&gpu.read(&image), &expected);
    });
}

#[test]
fn a_pipeline_with_formats_for_attachments_that_are_missing() {
    let setups = with_own_rendering(vk::EXT_DYNAMIC_RENDERING_UNUSED_ATTACHMENTS_NAME);
    quietly(setups, |gpu| {
        let images = [canvas(gpu), blank(gpu, RGBA8), blank(gpu, vk::Format::D16_UNORM)];
        let pipeline = gpu.pipeline(&gpu.pass(Api::Dynamic, &images), &mixer());
        let alone = gpu.pass(Api::Dynamic, &images[..1]);
        paint_all(gpu, &alone, pipeline, &[1, 2]);
        assert_mixed(gpu, &images[0], &[1, 2]);

        // And the other way round: what the pipeline does not name, it leaves alone.
        gpu.write(&images[1], vk::ImageAspectFlags::COLOR, 0, &[7u32; TEXELS]);
        gpu.write(&images[2], vk::ImageAspectFlags::DEPTH, 0, &[9u16; TEXELS]);
        let pipeline = gpu.pipeline(&alone, &mixer().depth(vk::CompareOp::ALWAYS));
        paint_all(gpu, &gpu.pass(Api::Dynamic, &images), pipeline, &[3]);
        assert_mixed(gpu, &images[0], &[1, 2, 3]);
        assert_all(&gpu.read(&images[1]), 7u32);
        assert_all(&gpu.read(&images[2]), 9u16);
    });
}

#[test]
fn beside_the_applications_own_local_read() {
    let mut state = mixing_an_input(1);
    state.blend = vec![Default::default(); 2];
    state.blend[0].color_write_mask = vk::ColorComponentFlags::RGBA;
    quietly(with_local_read(), |gpu| {
        let info = target(R32, WIDTH, HEIGHT);
        let info = info.usage(info.usage | vk::ImageUsageFlags::INPUT_ATTACHMENT);
        let images = [canvas(gpu), gpu.image_with(info, &[50u32; TEXELS])];
        let subpass = Subpass { colors: vec![0, 1], inputs: vec![1], ..Subpass::default() };
        let pass = gpu.pass_from(PassInfo::new(Api::Dynamic, &images).subpasses(vec![subpass]));
        let set = gpu.set(&[Binding::input_attachment(images[1].view)]);
        let pipeline = gpu.pipeline(&pass, &state.clone().layout(gpu.layout(&[set.layout])));
        gpu.run(|cmd| {
            cmd.render(&pass, || {
                cmd.bind_sets(pipeline, 0, &[set], &[]);
                paint(cmd, pipeline, 1);
                paint(cmd, pipeline, 2);
            })
        });
        assert_mixed(gpu, &images[0], &[51, 52]);
    });
}

/// Tile images follow the attachment's location, not its place in the pass.
#[test]
fn remapped_attachment_locations() {
    quietly(with_local_read(), |gpu| {
        let images = [blank(gpu, R32), canvas(gpu)];
        let pass = gpu.pass(Api::Dynamic, &images);
        let locations = vk::RenderingAttachmentLocationInfoKHR::default()
            .color_attachment_locations(&[UNUSED, 0]);
        let pipeline = mixer().with_info(gpu, &pass, |info| {
            gpu.pipeline_from(vk::PipelineCache::null(), info.push_next(&mut { locations }))
        });
        let local_read =
            ash::khr::dynamic_rendering_local_read::Device::new(&gpu.instance, &gpu.device);
        let set_locations = local_read.fp().cmd_set_rendering_attachment_locations_khr;
        gpu.run(|cmd| {
            cmd.render(&pass, || {
                // SAFETY: the buffer is inside dynamic rendering with two attachments.
                unsafe { set_locations(cmd.handle, &locations) };
                paint(cmd, pipeline.unwrap(), 1);
                paint(cmd, pipeline.unwrap(), 2);
            })
        });
        assert_mixed(gpu, &images[1], &[1, 2]);
    });
}

/// Makes a pipeline and a pass that name only the depth of `images[1]`, in `layout`.
fn without_stencil(
    gpu: &Gpu,
    images: [Image; 2],
    layout: vk::ImageLayout,
    state: &Graphics,
) -> (Pass, Pipeline) {
    // The harness goes by the format when it names aspects and moves them between layouts.
    let depth_only = Image { info: images[1].info.format(vk::Format::D32_SFLOAT), ..images[1] };
    let mut info = PassInfo::new(Api::Dynamic, &[images[0], depth_only]);
    info.subpasses[0].depth_stencil_layout = Some(layout);
    let pass = gpu.pass_from(info);
    let pipeline = state.clone().depth(vk::CompareOp::ALWAYS).with_info(gpu, &pass, |mut info| {
        let mut formats = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&[R32])
            .depth_attachment_format(D32_S8);
        info.p_next = std::ptr::null();
        gpu.pipeline_from(vk::PipelineCache::null(), info.push_next(&mut formats))
    });
    (pass, pipeline.unwrap())
}

/// Draws before and after a clear of depth and stencil. Returns the canvas and the stencil.
fn around_a_clear(gpu: &Gpu, state: Graphics) -> (Image, Vec<u8>) {
    let images = [canvas(gpu), filled(gpu, target(D32_S8, WIDTH, HEIGHT))];
    let state = state.stencil(vk::StencilOp::ZERO, 0);
    let (pass, pipeline) = without_stencil(gpu, images, vk::ImageLayout::GENERAL, &state);
    let clear = [vk::ClearAttachment::default()
        .aspect_mask(aspects(D32_S8))
        .clear_value(clear_depth_stencil(0.25, 9))];
    let all = [vk::ClearRect::default().rect(pass.info.area()).layer_count(1)];
    gpu.run(|cmd| {
        cmd.render(&pass, || {
            paint(cmd, pipeline, 0);
            record!(cmd, cmd_clear_attachments(&clear, &all));
            paint(cmd, pipeline, 0);
        })
    });
    (images[0], gpu.read_part(&images[1], vk::ImageAspectFlags::STENCIL, 0))
}

#[test]
fn stencil_that_is_not_attached_is_neither_tested_nor_cleared() {
    // Lavapipe's own dynamic rendering does clear it, and with local read vkmend uses that.
    assert_all(&around_a_clear(&Gpu::new(&Setup::lavapipe()), filler()).1, 9);
    quietly(modern(), |gpu| {
        let (image, stencil) =
            around_a_clear(gpu, mixing("", "uint(depthAttachmentReadEXT() * 16.0)"));
        assert_mixed(gpu, &image, &[8, 4]);
        let as_lavapipe = gpu.setup().driver == Driver::Lavapipe && has_local_read(gpu);
        assert_all(&stencil, if as_lavapipe { 9 } else { 4 });
    });
}

/// A render pass object would have to know the stencil's layout, so fetching takes local read.
/// Where all dynamic rendering is converted, the driver is told a wrong layout: see `docs/limits.md`.
#[test]
fn stencil_that_is_not_attached_may_be_in_another_layout() {
    let unchecked = |it: Setup| if is_converted(&it) { it.validation(Validation::Off) } else { it };
    quietly(changed(modern(), unchecked), |gpu| {
        let images = [canvas(gpu), filled(gpu, target(D32_S8, WIDTH, HEIGHT))];
        let draw = |state: Graphics| {
            let layout = vk::ImageLayout::DEPTH_ATTACHMENT_OPTIMAL;
            let (pass, pipeline) = without_stencil(gpu, images, layout, &state);
            paint_all(gpu, &pass, pipeline, &[3]);
        };
        draw(filler());
        assert_all(&gpu.read(&images[0]), 3u32);
        if has_local_read(gpu) {
            draw(mixing("", "value + uint(depthAttachmentReadEXT() * 16.0)"));
            assert_all(&gpu.read(&images[0]), mix(3, &[3]));
        }
        assert_all(&gpu.read_part(&images[1], vk::ImageAspectFlags::STENCIL, 0), 4u8);
    });
}

#[test]
fn depth_and_stencil_resolves() {
    let state =
        Graphics::new(shader("void main() { gl_FragDepth = depthAttachmentReadEXT() / 2; }"))
            .depth(vk::CompareOp::ALWAYS)
            .stencil(vk::StencilOp::INCREMENT_AND_WRAP, 0);
    quietly(modern(), |gpu| {
        let four = target(D32_S8, WIDTH, HEIGHT).samples(vk::SampleCountFlags::TYPE_4);
        let (samples, resolved) = (gpu.image(four), blank(gpu, D32_S8));
        let pass = gpu.pass(Api::Dynamic, &[samples]);
        let pipeline = gpu.pipeline(&pass, &state);
        let attachment = vk::RenderingAttachmentInfo::default()
            .image_view(samples.view)
            .image_layout(vk::ImageLayout::GENERAL)
            .resolve_mode(vk::ResolveModeFlags::SAMPLE_ZERO)
            .resolve_image_view(resolved.view)
            .resolve_image_layout(vk::ImageLayout::GENERAL)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .clear_value(clear_depth_stencil(1., 5));
        let rendering = vk::RenderingInfo::default()
            .render_area(pass.info.area())
            .layer_count(1)
            .depth_attachment(&attachment)
            .stencil_attachment(&attachment);
        gpu.run(|cmd| {
            record!(cmd, cmd_begin_rendering(&rendering));
            paint(cmd, pipeline, 0);
            paint(cmd, pipeline, 0);
            cmd.end_rendering();
        });
        assert_all(&gpu.read_part(&resolved, vk::ImageAspectFlags::DEPTH, 0), 0.25f32);
        assert_all(&gpu.read_part(&resolved, vk::ImageAspectFlags::STENCIL, 0), 7u8);
    });
}

#[test]
fn no_attachments_at_all() {
    let count = "layout(binding = 0) buffer Counter { uint fragments; };
        void main() { atomicAdd(fragments, 1u); }";
    quietly(modern(), |gpu| {
        let counter = gpu.buffer(&[0u32]);
        let set = gpu.set(&[Binding::storage(&counter)]);
        // The image gives only the size.
        let info = PassInfo::new(Api::Dynamic, &[canvas(gpu)]).subpasses(vec![Subpass::default()]);
        let pass = gpu.pass_from(info);
        let pipeline = gpu.pipeline(&pass, &Graphics::new(count).layout(gpu.layout(&[set.layout])));
        gpu.run(|cmd| {
            cmd.bind_sets(pipeline, 0, &[set], &[]);
            cmd.render(&pass, || paint(cmd, pipeline, 0));
        });
        assert_eq!(gpu.read_buffer::<u32>(&counter), [TEXELS as u32]);
    });
}

#[test]
fn inline_draws_and_secondaries_by_suspending() {
    // Validation takes a resumed pass that will suspend for a suspended one, without vkmend too.
    let allow = |setup: Setup| setup.allow("VUID-vkCmdExecuteCommands-pCommandBuffers-06021");
    quietly(changed(modern(), allow), |gpu| {
        let image = canvas(gpu);
        let pass = gpu.pass(Api::Dynamic, &[image]);
        let pipeline = gpu.pipeline(&pass, &mixer());
        let formats = [R32];
        let mut rendering = vk::CommandBufferInheritanceRenderingInfo::default()
            .flags(SUSPEND | RESUME)
            .color_attachment_formats(&formats)
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let inheritance = vk::CommandBufferInheritanceInfo::default().push_next(&mut rendering);
        let begin = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE)
            .inheritance_info(&inheritance);
        let secondary = gpu.command_buffer(vk::CommandBufferLevel::SECONDARY);
        gpu.record_into(secondary, &begin, |cmd| paint(cmd, pipeline, 2)).unwrap();
        gpu.run(|cmd| {
            cmd.enter_layouts(&pass);
            cmd.begin_rendering(&pass, SUSPEND);
            paint(cmd, pipeline, 1);
            cmd.end_rendering();
            let contents = vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS;
            cmd.begin_rendering(&pass, SUSPEND | RESUME | contents);
            record!(cmd, cmd_execute_commands(&[secondary]));
            cmd.end_rendering();
            cmd.begin_rendering(&pass, RESUME);
            paint(cmd, pipeline, 3);
            cmd.end(&pass);
        });
        assert_mixed(gpu, &image, &[1, 2, 3]);
    });
}

#[test]
fn depth_and_stencil_in_separate_layouts() {
    use vk::{ImageAspectFlags as A, ImageLayout as L};
    let state =
        mixing("", "uint(depthAttachmentReadEXT() * 16.0) + 100u * stencilAttachmentReadEXT()");
    let state = state.stencil(vk::StencilOp::INCREMENT_AND_WRAP, 0);
    quietly(modern(), |gpu| {
        let images = [canvas(gpu), filled(gpu, target(D32_S8, WIDTH, HEIGHT))];
        let pass = gpu.pass(Api::Dynamic, &images);
        let pipeline = gpu.pipeline(&pass, &state);
        // The harness moves the aspects that a format has.
        let parts = [
            (R32, images[0], L::COLOR_ATTACHMENT_OPTIMAL),
            (vk::Format::D32_SFLOAT, images[1], L::DEPTH_READ_ONLY_OPTIMAL),
            (vk::Format::S8_UINT, images[1], L::STENCIL_ATTACHMENT_OPTIMAL),
        ]
        .map(|(format, image, layout)| {
            (Image { info: image.info.format(format), ..image }, layout)
        });
        let attachments = parts.map(|(image, layout)| {
            vk::RenderingAttachmentInfo::default().image_view(image.view).image_layout(layout)
        });
        let rendering = vk::RenderingInfo::default()
            .render_area(pass.info.area())
            .layer_count(1)
            .color_attachments(&attachments[..1])
            .depth_attachment(&attachments[1])
            .stencil_attachment(&attachments[2]);
        gpu.run(|cmd| {
            parts.iter().for_each(|(image, layout)| cmd.transition(image, L::GENERAL, *layout));
            record!(cmd, cmd_begin_rendering(&rendering));
            paint(cmd, pipeline, 0);
            paint(cmd, pipeline, 0);
            cmd.end_rendering();
            parts.iter().for_each(|(image, layout)| cmd.transition(image, *layout, L::GENERAL));
        });
        assert_mixed(gpu, &images[0], &[408, 508]);
        assert_all(&gpu.read_part(&images[1], A::STENCIL, 0), 6u8);
    });
}

#[test]
fn remapped_input_attachment_indices() {
    let state =
        mixing("", "uint(depthAttachmentReadEXT() * 16.0) + 100u * stencilAttachmentReadEXT()");
    // That rule is for pipelines with no remapping, but validation applies it to all.
    let allow = |setup: Setup| setup.allow("VUID-VkGraphicsPipelineCreateInfo-renderPass-09652");
    quietly(changed(with_local_read(), allow), |gpu| {
        let images = [canvas(gpu), filled(gpu, target(D32_S8, WIDTH, HEIGHT))];
        let pass = gpu.pass(Api::Dynamic, &images);
        let indices = vk::RenderingInputAttachmentIndexInfoKHR::default()
            .color_attachment_input_indices(&[2])
            .depth_input_attachment_index(&0)
            .stencil_input_attachment_index(&1);
        let pipeline = state.with_info(gpu, &pass, |info| {
            gpu.pipeline_from(vk::PipelineCache::null(), info.push_next(&mut { indices }))
        });
        let local_read =
            ash::khr::dynamic_rendering_local_read::Device::new(&gpu.instance, &gpu.device);
        let set_indices = local_read.fp().cmd_set_rendering_input_attachment_indices_khr;
        gpu.run(|cmd| {
            cmd.render(&pass, || {
                // SAFETY: the buffer is inside dynamic rendering with these attachments.
                unsafe { set_indices(cmd.handle, &indices) };
                paint(cmd, pipeline.unwrap(), 0);
            })
        });
        assert_mixed(gpu, &images[0], &[408]);
    });
}
