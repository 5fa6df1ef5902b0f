//! Dynamic rendering and imageless framebuffers, on phones that lack them. The `fetch` program also
//! runs each of its scenes on such a driver.

use std::ffi::CStr;

use vkmend_tests::*;
use vkmend_weak::Command;

use crate::plot::{FETCHING, Plot, assert_like, phone, plotting};

const EXTENSIONS: [&CStr; 5] = [
    vk::KHR_CREATE_RENDERPASS2_NAME,
    vk::KHR_DEPTH_STENCIL_RESOLVE_NAME,
    vk::KHR_DYNAMIC_RENDERING_NAME,
    vk::KHR_IMAGE_FORMAT_LIST_NAME,
    vk::KHR_IMAGELESS_FRAMEBUFFER_NAME,
];
const SIDE: u32 = 4;
const TEXELS: usize = (SIDE * SIDE) as usize;
const RGBA8: vk::Format = vk::Format::R8G8B8A8_UNORM;
const D32_S8: vk::Format = vk::Format::D32_SFLOAT_S8_UINT;
const FOUR: vk::SampleCountFlags = vk::SampleCountFlags::TYPE_4;

/// With no other mend that would have every pass interpreted.
fn old_phone(name: &str) -> Setup {
    phone(name)
        .extensions(&EXTENSIONS)
        .features(|it| *it = Default::default())
        .validation(Validation::Synchronization)
}

fn forced() -> Setup {
    Setup::lavapipe().mend().set("dynamic_rendering", "true").set("imageless", "true")
}

fn all() -> [Setup; 3] {
    [old_phone("mali-g52"), old_phone("adreno-650"), forced()]
}

/// Adds the push constant to each colour attachment's red.
fn adding(colors: usize) -> Graphics {
    let outputs = format!("layout(location = 0) out vec4 colors[{colors}];");
    let mut state = Graphics::new(format!(
        "layout(push_constant) uniform Push {{ float red; }}; {outputs}
        void main() {{ for (int i = 0; i < {colors}; i++) colors[i] = vec4(red / 255, 0, 0, 0); }}"
    ));
    let add = vk::PipelineColorBlendAttachmentState::default()
        .blend_enable(true)
        .src_color_blend_factor(vk::BlendFactor::ONE)
        .dst_color_blend_factor(vk::BlendFactor::ONE)
        .color_write_mask(vk::ColorComponentFlags::R);
    state.blend = vec![add; colors];
    state
}

fn add(cmd: Cmd, pipeline: Pipeline, red: f32) {
    cmd.bind(pipeline);
    cmd.push(pipeline, &[red]);
    cmd.draw(0..3);
}

fn black(gpu: &Gpu) -> Image {
    gpu.image_with(target(RGBA8, SIDE, SIDE), &[[0u8; 4]; TEXELS])
}

#[track_caller]
fn assert_red(gpu: &Gpu, image: &Image, red: u8) {
    assert_all(&gpu.read(image), [red, 0, 0, 0]);
}

fn live(gpu: &Gpu, kind: vk::ObjectType) -> usize {
    gpu.probe().live().get(&kind).copied().unwrap_or(0)
}

#[test]
fn each_is_offered_only_by_its_mend() {
    let plain = phone("adreno-650");
    let gpu = Gpu::new(&plain);
    for (setting, name) in [("dynamic_rendering", EXTENSIONS[2]), ("imageless", EXTENSIONS[4])] {
        assert!(gpu.offers(name) && !Gpu::new(&plain.clone().set(setting, "false")).offers(name));
    }
}

#[test]
fn draws_are_as_on_a_driver_that_has_it_and_reach_it_in_one_render_pass() {
    assert_like(Setup::lavapipe(), all(), |plot| {
        assert_eq!(plot.pass.info.api, Api::Dynamic);
        let pipeline = plot.pipeline(&plotting("", "vec4(gl_VertexIndex)"));
        let draws = |cmd: Cmd| {
            cmd.bind(pipeline);
            cmd.draw(0..9);
        };
        if plot.gpu.setup().mend {
            let passes = plot.trace(draws).into_iter().filter_map(|it| match it {
                Command::BeginRenderPass { .. } => Some("render pass"),
                Command::BeginRendering { .. } => Some("rendering"),
                _ => None,
            });
            assert_eq!(passes.collect::<Vec<_>>(), ["render pass"]);
        }
        vec![plot.draw(draws), plot.draw_in_secondary(draws)]
    });
}

#[test]
fn a_pipeline_is_built_once() {
    each(all(), |gpu| {
        let plot = Plot::new(gpu, Api::Dynamic);
        let pipeline = plot.pipeline(&plotting("", "vec4(1)"));
        let before = live(gpu, vk::ObjectType::PIPELINE);
        let draws = |cmd: Cmd| {
            cmd.bind(pipeline);
            cmd.draw(0..1);
        };
        assert_same(&plot.draw(draws), &plot.draw_in_secondary(draws));
        assert_eq!(live(gpu, vk::ObjectType::PIPELINE), before);
    });
}

/// The clear must happen once, and the resolve must see the last draw.
#[test]
fn a_pass_is_suspended_across_command_buffers_and_resolved_at_its_end() {
    use vk::RenderingFlags as Flags;

    each(all(), |gpu| {
        let images = [gpu.image(target(RGBA8, SIDE, SIDE).samples(FOUR)), black(gpu)];
        let subpass = Subpass { colors: vec![0], resolves: vec![1], ..Subpass::default() };
        let info = PassInfo::new(Api::Dynamic, &images).subpasses(vec![subpass]);
        let pass = gpu.pass_from(info.clear(0, clear_color([0.2, 0., 0., 0.])));
        let pipeline = gpu.pipeline(&pass, &adding(1));
        let secondary =
            gpu.secondary(&pass, 0, vk::Framebuffer::null(), |cmd| add(cmd, pipeline, 20.));
        let first = gpu.record(|cmd| {
            cmd.enter_layouts(&pass);
            cmd.begin_rendering(&pass, Flags::SUSPENDING);
            add(cmd, pipeline, 10.);
            cmd.end_rendering();
            cmd.begin_rendering(
                &pass,
                Flags::RESUMING | Flags::SUSPENDING | Flags::CONTENTS_SECONDARY_COMMAND_BUFFERS,
            );
            record!(cmd, cmd_execute_commands(&[secondary]));
            cmd.end_rendering();
        });
        let second = gpu.record(|cmd| {
            cmd.begin_rendering(&pass, Flags::RESUMING);
            add(cmd, pipeline, 40.);
            cmd.end_rendering();
            cmd.leave_layouts(&pass);
        });
        gpu.submit(&[first.unwrap(), second.unwrap()]);
        assert_red(gpu, &images[1], 51 + 70);
    });
}

#[test]
fn unused_attachments_and_multiview() {
    each(all(), |gpu| {
        let layered = target(RGBA8, SIDE, SIDE).array_layers(3);
        let image = gpu.image_with(layered, &[[0u8; 4]; 3 * TEXELS]);
        let subpass = Subpass { colors: vec![vk::ATTACHMENT_UNUSED, 0], ..Subpass::default() };
        let info = PassInfo::new(Api::Dynamic, &[image]).subpasses(vec![subpass]).view_mask(0b101);
        let pass = gpu.pass_from(info);
        let pipeline = gpu.pipeline(&pass, &adding(2));
        gpu.run(|cmd| cmd.render(&pass, || add(cmd, pipeline, 7.)));
        assert_same(&gpu.read(&image), &[7, 0, 7].map(|red| [[red, 0, 0, 0u8]; TEXELS]).concat());
    });
}

/// A render pass object with multiview leaves all state undefined, which validation reports.
#[test]
fn state_outlasts_the_beginning_of_a_pass_with_multiview() {
    each(all(), |gpu| {
        let image =
            gpu.image_with(target(RGBA8, SIDE, SIDE).array_layers(2), &[[0u8; 4]; 2 * TEXELS]);
        let pass = gpu.pass_from(PassInfo::new(Api::Dynamic, &[image]).view_mask(0b11));
        let pipeline = gpu
            .pipeline(&pass, &Graphics { dynamic: vec![vk::DynamicState::SCISSOR], ..adding(1) });
        gpu.run(|cmd| {
            cmd.bind(pipeline);
            cmd.push(pipeline, &[7f32]);
            record!(cmd, cmd_set_scissor(0, &[pass.info.area()]));
            (0..2).for_each(|_| cmd.render(&pass, || cmd.draw(0..3)));
        });
        assert_red(gpu, &image, 14);
    });
}

/// This phone has dynamic rendering, and only a pass that fetches is converted.
#[test]
fn state_outlasts_the_beginning_of_a_fetching_pass_with_multiview() {
    let setup = phone("mali-g720,hide=VK_KHR_dynamic_rendering_local_read");
    let gpu = &Gpu::new(&setup.extensions(&[vk::EXT_SHADER_TILE_IMAGE_NAME]));
    let plot = Plot { gpu, pass: gpu.pass_from(Plot::info(gpu, Api::Dynamic).view_mask(1)) };
    let state = plotting("", "vec4(1)").stage(vk::ShaderStageFlags::FRAGMENT, FETCHING);
    let pipeline = plot.pipeline(&Graphics { dynamic: vec![vk::DynamicState::SCISSOR], ..state });
    gpu.run(|cmd| {
        cmd.bind(pipeline);
        record!(cmd, cmd_set_scissor(0, &[plot.pass.info.area()]));
        cmd.render(&plot.pass, || cmd.draw(0..1));
    });
    assert_eq!(plot.picture()[0], [-13.0; 4]);
}

/// Lavapipe has no `independentResolveNone`, like the phones.
#[test]
fn one_aspect_is_resolved_and_the_targets_other_is_kept() {
    use vk::{ImageAspectFlags as Aspects, ImageUsageFlags as Usage};

    each(all(), |gpu| {
        let info = target(D32_S8, 2, 1).array_layers(2);
        let source = gpu.image(info.samples(FOUR));
        let readable = info.usage(Usage::DEPTH_STENCIL_ATTACHMENT | Usage::TRANSFER_SRC);
        let transient = info.usage(Usage::DEPTH_STENCIL_ATTACHMENT | Usage::TRANSIENT_ATTACHMENT);
        let [readable, transient] = [readable, transient].map(|it| gpu.image(it));
        let resolve = |cmd: Cmd, target: Image, aspect, value| {
            let attachment = vk::RenderingAttachmentInfo::default()
                .image_view(source.view)
                .image_layout(vk::ImageLayout::GENERAL)
                .load_op(vk::AttachmentLoadOp::CLEAR)
                .clear_value(value)
                .resolve_mode(vk::ResolveModeFlags::SAMPLE_ZERO)
                .resolve_image_view(target.view)
                .resolve_image_layout(vk::ImageLayout::GENERAL);
            let area = vk::Rect2D::from(vk::Extent2D { width: 1, height: 1 });
            let info = vk::RenderingInfo::default().layer_count(2);
            let info = match aspect {
                Aspects::DEPTH => info.render_area(area).depth_attachment(&attachment),
                _ => info
                    .render_area(area.offset(vk::Offset2D { x: 1, y: 0 }))
                    .stencil_attachment(&attachment)
                    .view_mask(0b10),
            };
            cmd.barrier();
            record!(cmd, cmd_begin_rendering(&info));
            cmd.end_rendering();
        };
        let clearing = [(source, 1), (readable, 9), (transient, 9)].map(|(image, stencil)| {
            gpu.pass_from(
                PassInfo::new(Api::Imageless, &[image])
                    .clear(0, clear_depth_stencil(stencil as f32 / 16.0, stencil)),
            )
        });
        gpu.run(|cmd| {
            clearing.iter().for_each(|pass| cmd.render(pass, || {}));
            for target in [readable, transient] {
                resolve(cmd, target, Aspects::DEPTH, clear_depth_stencil(0.25, 0));
                resolve(cmd, target, Aspects::STENCIL, clear_depth_stencil(0.0, 4));
            }
        });
        assert_eq!(
            gpu.read_part::<f32>(&readable, Aspects::DEPTH, 0),
            [0.25, 0.5625, 0.25, 0.5625]
        );
        assert_eq!(gpu.read_part::<u8>(&readable, Aspects::STENCIL, 0), [9, 9, 9, 4]);
    });
}

/// Its create info has no formats to go by.
#[test]
fn a_pipeline_that_discards_draws_in_any_pass() {
    each(all(), |gpu| {
        let images = [black(gpu), gpu.image(target(D32_S8, SIDE, SIDE))];
        let pass = gpu.pass(Api::Dynamic, &images);
        let mut discarding = adding(1);
        discarding.rasterization.rasterizer_discard_enable = vk::TRUE;
        let pipelines = [discarding, adding(1)].map(|it| gpu.pipeline(&pass, &it));
        let draws = |cmd: Cmd| pipelines.into_iter().for_each(|it| add(cmd, it, 3.));
        let secondary = gpu.secondary(&pass, 0, vk::Framebuffer::null(), draws);
        gpu.run(|cmd| {
            cmd.render(&pass, || draws(cmd));
            cmd.execute(&pass, &[secondary]);
        });
        assert_red(gpu, &images[0], 6);
    });
}

#[test]
fn a_multisampled_pass_may_render_to_single_samples() {
    // The second has the driver's own dynamic rendering, in which each part becomes a whole pass.
    let setups =
        [forced(), Setup::lavapipe().mend().greedy().extensions(&[vk::EXT_SHADER_TILE_IMAGE_NAME])];
    each(
        setups.map(|it| it.optional(&[vk::EXT_MULTISAMPLED_RENDER_TO_SINGLE_SAMPLED_NAME])),
        render_to_single_samples,
    );
}

fn render_to_single_samples(gpu: &Gpu) {
    let flags = vk::ImageCreateFlags::MULTISAMPLED_RENDER_TO_SINGLE_SAMPLED_EXT;
    let image = gpu.image_with(target(RGBA8, SIDE, SIDE).flags(flags), &[[0u8; 4]; TEXELS]);
    let multisampled =
        gpu.pass(Api::Dynamic, &[gpu.image(target(RGBA8, SIDE, SIDE).samples(FOUR))]);
    let half = "layout(location = 0) out vec4 color; void main() { color = vec4(gl_SampleID / 2 * 0.4, 0, 0, 0); }";
    let pipeline = gpu.pipeline(&multisampled, &Graphics::new(half));
    let colors = [vk::RenderingAttachmentInfo::default()
        .image_view(image.view)
        .image_layout(vk::ImageLayout::GENERAL)
        .resolve_image_layout(vk::ImageLayout::GENERAL)
        .resolve_mode(vk::ResolveModeFlags::AVERAGE)];
    let mut samples = vk::MultisampledRenderToSingleSampledInfoEXT::default()
        .multisampled_render_to_single_sampled_enable(true)
        .rasterization_samples(FOUR);
    let rendering = vk::RenderingInfo::default()
        .render_area(multisampled.info.area())
        .layer_count(1)
        .color_attachments(&colors)
        .push_next(&mut samples);
    gpu.run(|cmd| {
        for flags in [vk::RenderingFlags::SUSPENDING, vk::RenderingFlags::RESUMING] {
            record!(cmd, cmd_begin_rendering(&rendering.flags(flags)));
            cmd.bind(pipeline);
            cmd.draw(0..3);
            cmd.end_rendering();
        }
    });
    assert_red(gpu, &image, 51);
}

#[test]
fn an_imageless_framebuffer_draws_into_the_views_of_each_pass() {
    each(all(), |gpu| {
        let images = [black(gpu), black(gpu)];
        let first = gpu.pass(Api::Imageless, &images[..1]);
        let second = Pass { info: PassInfo::new(Api::Imageless, &images[1..]), ..first.clone() };
        let pipeline = gpu.pipeline(&first, &adding(1));
        let secondary = gpu.secondary(&first, 0, first.framebuffer, |cmd| add(cmd, pipeline, 4.));
        gpu.run(|cmd| {
            cmd.render(&first, || add(cmd, pipeline, 1.));
            cmd.render(&second, || add(cmd, pipeline, 2.));
            cmd.execute(&first, &[secondary]);
        });
        assert_red(gpu, &images[0], 5);
        assert_red(gpu, &images[1], 2);
    });
}

#[test]
fn render_passes_and_framebuffers_are_shared_and_go_with_their_views() {
    each([old_phone("adreno-650"), forced()], |gpu| {
        let image = black(gpu);
        let objects =
            || [vk::ObjectType::FRAMEBUFFER, vk::ObjectType::RENDER_PASS].map(|it| live(gpu, it));
        for api in [Api::Dynamic, Api::Imageless] {
            let mut pass = gpu.pass(api, &[image]);
            let before = objects();
            // SAFETY: the view is like the image's own.
            let view = unsafe { gpu.device.create_image_view(&image.view_info(), None) }.unwrap();
            pass.info.attachments[0].image.view = view;
            gpu.run(|cmd| (0..10).for_each(|_| cmd.render(&pass, || {})));
            assert_eq!(objects()[0], before[0] + 1);
            // SAFETY: the commands that used the view have run.
            unsafe { gpu.device.destroy_image_view(view, None) };
            assert_eq!(objects(), before);
        }
    });
}

#[test]
fn a_framebuffer_goes_with_a_view_that_is_only_an_input_attachment() {
    let gpu = &Gpu::new(&old_phone("adreno-650").set("fetch", "false"));
    let input = gpu.image(target(RGBA8, SIDE, SIDE).usage(vk::ImageUsageFlags::INPUT_ATTACHMENT));
    let subpass = Subpass { colors: vec![0], inputs: vec![1], ..Subpass::default() };
    let mut pass =
        gpu.pass_from(PassInfo::new(Api::Imageless, &[black(gpu), input]).subpasses(vec![subpass]));
    let before = live(gpu, vk::ObjectType::FRAMEBUFFER);
    // SAFETY: the view is like the image's own.
    let view = unsafe { gpu.device.create_image_view(&input.view_info(), None) }.unwrap();
    pass.info.attachments[1].image.view = view;
    gpu.run(|cmd| cmd.render(&pass, || {}));
    // SAFETY: the commands that used the view have run.
    unsafe { gpu.device.destroy_image_view(view, None) };
    assert_eq!(live(gpu, vk::ObjectType::FRAMEBUFFER), before);
}

/// The commands around the pass keep their order, and so do the secondaries around that one.
#[test]
fn a_secondary_begins_a_pass_between_other_commands() {
    each(all(), |gpu| {
        let (image, words) = (black(gpu), gpu.buffer(&[0u32; TEXELS]));
        let pass = gpu.pass(Api::Dynamic, &[image]);
        let pipeline = gpu.pipeline(&pass, &adding(1));
        let secondary = |commands: &dyn Fn(Cmd)| {
            let inheritance = vk::CommandBufferInheritanceInfo::default();
            let begin = vk::CommandBufferBeginInfo::default().inheritance_info(&inheritance);
            let begin = begin.flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE);
            let buffer = gpu.command_buffer(vk::CommandBufferLevel::SECONDARY);
            gpu.record_into(buffer, &begin, commands).map(|_| buffer).unwrap()
        };
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR);
        let whole = [vk::BufferImageCopy::default()
            .image_subresource(layers.layer_count(1))
            .image_extent(image.info.extent)];
        let general = vk::ImageLayout::GENERAL;
        let fills = secondary(&|cmd| {
            record!(cmd, cmd_update_buffer(words.handle, 0, &[5, 0, 0, 0].repeat(TEXELS)));
            cmd.barrier();
        });
        let adds = secondary(&|cmd| {
            record!(cmd, cmd_copy_buffer_to_image(words.handle, image.handle, general, &whole));
            cmd.barrier();
            cmd.render(&pass, || add(cmd, pipeline, 2.0));
            cmd.barrier();
            record!(cmd, cmd_copy_image_to_buffer(image.handle, general, words.handle, &whole));
            cmd.barrier();
        });
        gpu.run(|cmd| record!(cmd, cmd_execute_commands(&[fills, adds, adds, fills])));
        assert_red(gpu, &image, 9);
        assert_all(&gpu.read_buffer(&words), 5u32);
    });
}

/// One of its image's size would be too large, which neither validation nor lavapipe notices.
#[test]
fn a_plane_gets_a_framebuffer_for_each_render_area() {
    use vk::{ImageAspectFlags as Aspects, ImageCreateFlags as Flags, ImageUsageFlags as Usage};

    let gpu = &Gpu::new(&forced());
    let info = texture_2d(vk::Format::G8_B8_R8_3PLANE_420_UNORM, SIDE, SIDE)
        .flags(Flags::MUTABLE_FORMAT | Flags::EXTENDED_USAGE);
    // SAFETY: the image is new, and the memory is made for it.
    let handle = unsafe {
        let info = info.usage(Usage::COLOR_ATTACHMENT);
        let handle = gpu.device.create_image(&info, None).unwrap();
        let memory = gpu.allocate(gpu.device.get_image_memory_requirements(handle), false);
        gpu.device.bind_image_memory(handle, memory, 0).unwrap();
        gpu.own(handle, ash::Device::destroy_image)
    };
    let mut plane = Image {
        handle,
        view: <_>::default(),
        info: target(vk::Format::R8_UNORM, SIDE / 2, SIDE / 2),
    };
    plane.view =
        gpu.view(plane.view_info().subresource_range(plane.range().aspect_mask(Aspects::PLANE_1)));
    let framebuffers = || gpu.probe().live().get(&vk::ObjectType::FRAMEBUFFER).copied();
    gpu.run(|cmd| {
        cmd.transition(&plane, vk::ImageLayout::UNDEFINED, vk::ImageLayout::GENERAL);
        for width in [1, 2] {
            plane.info.extent.width = width;
            cmd.render(&gpu.pass(Api::Dynamic, &[plane]), || {});
        }
    });
    assert_eq!(framebuffers(), Some(2));
}
