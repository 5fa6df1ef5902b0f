//! Depth and stencil resolves on the Adreno 610, which has none.

use std::collections::BTreeSet;

use vk::{ImageAspectFlags as Aspects, ImageLayout as Layout};

use super::*;

const SAMPLE_ZERO: vk::ResolveModeFlags = vk::ResolveModeFlags::SAMPLE_ZERO;
const FORMATS: [vk::Format; 4] = [
    vk::Format::D16_UNORM,
    vk::Format::D24_UNORM_S8_UINT,
    vk::Format::D32_SFLOAT_S8_UINT,
    vk::Format::S8_UINT,
];
/// No row of it is a whole number of words.
const AREA: vk::Rect2D = vk::Rect2D {
    offset: vk::Offset2D { x: 1, y: 2 },
    extent: vk::Extent2D { width: 7, height: 3 },
};

/// The phone through vkmend, and then with the driver's own resolves.
fn mended_and_reference() -> [Gpu; 2] {
    ["adreno-610", "adreno-610,give=VK_KHR_depth_stencil_resolve"].map(|it| Gpu::new(&setup(it)))
}

fn render_pass(gpu: &Gpu, images: &[Image; 2], view_mask: u32) -> vk::RenderPass {
    render_pass_of(gpu, images, &[view_mask])
}

/// It has a subpass for each mask, of which the first resolves.
fn render_pass_of(gpu: &Gpu, images: &[Image; 2], view_masks: &[u32]) -> vk::RenderPass {
    let attachments = images.map(|image| {
        let is_target = image.info.samples == vk::SampleCountFlags::TYPE_1;
        let store =
            if is_target { vk::AttachmentStoreOp::STORE } else { vk::AttachmentStoreOp::DONT_CARE };
        vk::AttachmentDescription2::default()
            .format(image.info.format)
            .samples(image.info.samples)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .stencil_load_op(vk::AttachmentLoadOp::CLEAR)
            .store_op(store)
            .stencil_store_op(store)
            .initial_layout(Layout::GENERAL)
            .final_layout(Layout::GENERAL)
    });
    let [source, target] =
        [0, 1].map(|it| vk::AttachmentReference2::default().attachment(it).layout(Layout::GENERAL));
    let mut resolve = vk::SubpassDescriptionDepthStencilResolve::default()
        .depth_resolve_mode(SAMPLE_ZERO)
        .stencil_resolve_mode(SAMPLE_ZERO)
        .depth_stencil_resolve_attachment(&target);
    let subpass = |&mask| vk::SubpassDescription2::default().view_mask(mask);
    let mut subpasses = Vec::from_iter(view_masks.iter().map(subpass));
    subpasses[0] = subpasses[0].depth_stencil_attachment(&source).push_next(&mut resolve);
    let info = vk::RenderPassCreateInfo2::default().attachments(&attachments).subpasses(&subpasses);
    render_pass2(gpu, &info)
}

/// Draws a slope to sample 0 of [`AREA`] and resolves it, between the binding of a compute pipeline and
/// its dispatch. Returns every texel of each of the target's aspects.
fn resolved(gpu: &Gpu, api: Api, format: vk::Format, view_mask: u32) -> Vec<Vec<u32>> {
    let info = target(format, 9, 6).array_layers(if view_mask == 0 { 1 } else { 3 });
    let transient =
        vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT | vk::ImageUsageFlags::TRANSIENT_ATTACHMENT;
    let images =
        [info.samples(vk::SampleCountFlags::TYPE_4).usage(transient), info].map(|it| gpu.image(it));
    let subpass = Subpass { depth_stencil: Some(0), ..Subpass::default() };
    let info = PassInfo::new(api, &images).subpasses(vec![subpass]).view_mask(view_mask);
    let handle = if api == Api::Dynamic {
        vk::RenderPass::null()
    } else {
        render_pass(gpu, &images, view_mask)
    };
    let pass = Pass { info, handle, framebuffer: vk::Framebuffer::null() };
    let slope = "void main() { if (gl_FragCoord.x < 3) discard; gl_FragDepth = gl_FragCoord.x * gl_FragCoord.y / 41; }";
    let slope = Graphics {
        sample_mask: 1,
        dynamic: vec![vk::DynamicState::SCISSOR],
        ..Graphics::new(slope)
    };
    let slope = gpu
        .pipeline(&pass, &slope.depth(vk::CompareOp::ALWAYS).stencil(vk::StencilOp::REPLACE, 201));
    let out = gpu.buffer(&[0_u32]);
    let set = gpu.set(&[Binding::storage(&out)]);
    let store = "layout(binding = 0) buffer Out { uint word; };
        layout(push_constant) uniform Pushed { uint pushed; };
        void main() { word = pushed; }";
    let store = gpu.compute(store, gpu.layout(&[set.layout]), &[]);
    let clear = [clear_depth_stencil(1.0, 5); 2];
    gpu.run(|cmd| {
        let before = vk::ClearDepthStencilValue { depth: 0.0, stencil: 9 };
        record!(
            cmd,
            cmd_clear_depth_stencil_image(
                images[1].handle,
                Layout::GENERAL,
                &before,
                &[images[1].range()]
            )
        );
        cmd.barrier();
        let bind_store = || {
            cmd.bind(store);
            cmd.bind_sets(store, 0, &[set], &[]);
            cmd.push(store, &[77_u32]);
        };
        bind_store();
        if api == Api::Dynamic {
            let attachment = vk::RenderingAttachmentInfo::default()
                .image_view(images[0].view)
                .image_layout(Layout::GENERAL)
                .load_op(vk::AttachmentLoadOp::CLEAR)
                .store_op(vk::AttachmentStoreOp::DONT_CARE)
                .clear_value(clear[0])
                .resolve_mode(SAMPLE_ZERO)
                .resolve_image_view(images[1].view)
                .resolve_image_layout(Layout::GENERAL);
            let mut info =
                vk::RenderingInfo::default().render_area(AREA).layer_count(1).view_mask(view_mask);
            let of = |aspect| {
                if aspects(format).contains(aspect) {
                    &raw const attachment
                } else {
                    std::ptr::null()
                }
            };
            (info.p_depth_attachment, info.p_stencil_attachment) =
                (of(Aspects::DEPTH), of(Aspects::STENCIL));
            record!(cmd, cmd_begin_rendering(&info));
        } else {
            let begin = vk::RenderPassBeginInfo::default()
                .render_pass(handle)
                .render_area(AREA)
                .clear_values(&clear);
            record!(
                cmd,
                cmd_begin_render_pass(
                    &begin.framebuffer(gpu.framebuffer(&pass.info, handle)),
                    vk::SubpassContents::INLINE
                )
            );
        }
        cmd.bind(slope);
        record!(cmd, cmd_set_scissor(0, &[AREA]));
        cmd.draw(0..3);
        if api == Api::Dynamic {
            cmd.end_rendering()
        } else {
            cmd.end(&pass)
        }
        // A pass with multiview leaves nothing bound.
        (view_mask != 0).then(bind_store);
        cmd.dispatch(1, 1, 1);
    });
    assert_eq!(gpu.read_buffer::<u32>(&out), [77]);
    let read = |aspect| match (aspect, format) {
        (Aspects::STENCIL, _) => {
            gpu.read_part::<u8>(&images[1], aspect, 0).into_iter().map(u32::from).collect()
        }
        (_, vk::Format::D16_UNORM) => {
            gpu.read_part::<u16>(&images[1], aspect, 0).into_iter().map(u32::from).collect()
        }
        (_, vk::Format::D24_UNORM_S8_UINT) => gpu
            .read_part::<u32>(&images[1], aspect, 0)
            .into_iter()
            .map(|it| it & 0xff_ffff)
            .collect(),
        _ => gpu.read_part(&images[1], aspect, 0),
    };
    [Aspects::DEPTH, Aspects::STENCIL]
        .into_iter()
        .filter(|&it| aspects(format).contains(it))
        .map(read)
        .collect()
}

#[test]
fn sample_zero_of_the_render_area_reaches_the_target() {
    let gpus = mended_and_reference();
    assert!(gpus[0].log().contains("depth and stencil are resolved after their pass"));
    for format in FORMATS {
        let expected = resolved(&gpus[1], Api::RenderPass2, format, 0);
        assert!(expected.iter().all(|texels| BTreeSet::from_iter(texels).len() >= 3));
        // Lavapipe's sampler does not round 24 bits to the nearest float.
        let slack = |aspect| u32::from(aspect == 0 && format == vk::Format::D24_UNORM_S8_UINT);
        for (api, view_mask) in [
            (Api::RenderPass2, 0),
            (Api::Dynamic, 0),
            (Api::RenderPass2, 0b101),
            (Api::Dynamic, 0b101),
        ] {
            gpus[0].case((api, format, view_mask), || {
                for (aspect, (all, layer)) in
                    resolved(&gpus[0], api, format, view_mask).iter().zip(&expected).enumerate()
                {
                    // The first texel is outside the render area, as the whole second layer is.
                    let layers =
                        [layer.clone(), vec![layer[0]; layer.len()], layer.clone()].concat();
                    let is_right = |(a, b): (&u32, &u32)| a.abs_diff(*b) <= slack(aspect);
                    assert!(all.iter().zip(&layers).all(is_right), "{all:?}, not {layers:?}");
                }
            });
        }
    }
}

/// Subpass 0 draws a depth of 0.2 and resolves it. The next two add that to a colour, and the last
/// draws over the source. Returns the two layers of the target and of the colour.
fn drawn_after_resolve(gpu: &Gpu, api: Api, view_masks: [u32; 4]) -> (Vec<f32>, Vec<[u8; 4]>) {
    let depth = target(vk::Format::D32_SFLOAT, 1, 1).array_layers(2);
    let images = [
        target(FORMAT, 1, 1).array_layers(2),
        depth.samples(vk::SampleCountFlags::TYPE_4),
        depth.usage(depth.usage | vk::ImageUsageFlags::INPUT_ATTACHMENT),
    ]
    .map(|it| gpu.image(it));
    let attachments = images.map(|image| {
        vk::AttachmentDescription2::default()
            .format(image.info.format)
            .samples(image.info.samples)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .final_layout(Layout::GENERAL)
    });
    let [color, source, target, input] = [
        (0, Layout::COLOR_ATTACHMENT_OPTIMAL),
        (1, Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL),
        (2, Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL),
        (2, Layout::GENERAL),
    ]
    .map(|(it, layout)| {
        [vk::AttachmentReference2::default()
            .attachment(it)
            .layout(layout)
            .aspect_mask(Aspects::DEPTH)]
    });
    let mut resolve = vk::SubpassDescriptionDepthStencilResolve::default()
        .depth_resolve_mode(SAMPLE_ZERO)
        .depth_stencil_resolve_attachment(&target[0]);
    let drawing = vk::SubpassDescription2::default().depth_stencil_attachment(&source[0]);
    let adding =
        vk::SubpassDescription2::default().color_attachments(&color).input_attachments(&input);
    let adding = adding.preserve_attachments(&[1]);
    let mut subpasses = [drawing.push_next(&mut resolve), adding, adding, drawing];
    subpasses.iter_mut().zip(view_masks).for_each(|(it, mask)| it.view_mask = mask);
    let (stages, all) = (
        vk::PipelineStageFlags::ALL_GRAPHICS,
        vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE,
    );
    let dependencies = [0, 1, 2].map(|from| {
        let between = vk::SubpassDependency2::default().src_subpass(from).dst_subpass(from + 1);
        between
            .src_stage_mask(stages)
            .dst_stage_mask(stages)
            .src_access_mask(all)
            .dst_access_mask(all)
    });
    let info = vk::RenderPassCreateInfo2::default().attachments(&attachments).subpasses(&subpasses);
    let handle = render_pass2(gpu, &info.dependencies(&dependencies));

    let drawing = Subpass { depth_stencil: Some(1), ..Subpass::default() };
    let adding = Subpass { colors: vec![0], ..Subpass::default() };
    let info = PassInfo::new(api, &images)
        .subpasses(vec![drawing.clone(), adding.clone(), adding, drawing])
        .view_mask(view_masks[0])
        .clear(0, clear_color([0.0, 1.0, 0.0, 0.0]))
        .clear(1, clear_depth_stencil(1.0, 0))
        .clear(2, clear_depth_stencil(1.0, 0));
    let pass = Pass { framebuffer: gpu.framebuffer(&info, handle), info, handle };
    let [near, far] = [(0, 0.2), (3, 0.7)].map(|(subpass, depth)| {
        let state = Graphics::new(format!("void main() {{ gl_FragDepth = {depth}; }}"));
        gpu.pipeline(&pass, &state.depth(vk::CompareOp::ALWAYS).subpass(subpass))
    });
    let set = gpu.set(&[Binding::input_attachment(images[2].view)]);
    let mut state = Graphics::new(
        "layout(binding = 0, input_attachment_index = 0) uniform subpassInput depth;
        layout(location = 0) out vec4 color;
        void main() { color = vec4(subpassLoad(depth).r, 0, 0, 0); }",
    );
    let blend = vk::PipelineColorBlendAttachmentState::default().blend_enable(true);
    let blend = blend
        .src_color_blend_factor(vk::BlendFactor::ONE)
        .dst_color_blend_factor(vk::BlendFactor::ONE);
    state.blend = vec![blend.color_write_mask(vk::ColorComponentFlags::R)];
    let state = state.layout(gpu.layout(&[set.layout]));
    let adders = [1, 2].map(|it| gpu.pipeline(&pass, &state.clone().subpass(it)));
    let draw = |cmd: Cmd, pipeline| {
        cmd.bind(pipeline);
        cmd.bind_sets(adders[0], 0, &[set], &[]);
        cmd.draw(0..3);
    };
    let framebuffer = if api == Api::Imageless { <_>::default() } else { pass.framebuffer };
    let secondary = gpu.secondary(&pass, 2, framebuffer, |cmd| draw(cmd, adders[1]));
    gpu.run(|cmd| {
        cmd.render(&pass, || {
            draw(cmd, near);
            cmd.next_subpass(&pass, vk::SubpassContents::INLINE);
            draw(cmd, adders[0]);
            cmd.next_subpass(&pass, vk::SubpassContents::SECONDARY_COMMAND_BUFFERS);
            record!(cmd, cmd_execute_commands(&[secondary]));
            cmd.next_subpass(&pass, vk::SubpassContents::INLINE);
            draw(cmd, far);
        })
    });
    (gpu.read(&images[2]), gpu.read(&images[0]))
}

#[test]
fn a_later_subpass_sees_a_resolve_and_does_not_change_it() {
    let gpu = &Gpu::new(&setup("adreno-610"));
    for (api, view_masks, depths, reds) in [
        (Api::RenderPass2, [0; 4], [0.2, 1.0], [102, 0]),
        (Api::Imageless, [0b11; 4], [0.2; 2], [102; 2]),
        (Api::RenderPass2, [0b11, 0b01, 0b11, 0b10], [0.2; 2], [102, 51]),
    ] {
        let expected = (depths.into(), reds.map(|red| [red, 255, 0, 0]).into());
        gpu.case((api, view_masks), || {
            assert_eq!(drawn_after_resolve(gpu, api, view_masks), expected)
        });
    }
}

/// Records an instance that draws nothing.
fn run_empty(cmd: Cmd, pass: vk::RenderPass, framebuffer: vk::Framebuffer, subpasses: u32) {
    let (clear, inline) = ([clear_depth_stencil(1.0, 5); 2], vk::SubpassContents::INLINE);
    let begin = vk::RenderPassBeginInfo::default().render_pass(pass).framebuffer(framebuffer);
    record!(cmd, cmd_begin_render_pass(&begin.render_area(AREA).clear_values(&clear), inline));
    (1..subpasses).for_each(|_| record!(cmd, cmd_next_subpass(inline)));
    record!(cmd, cmd_end_render_pass());
}

fn source_and_target(gpu: &Gpu, layers: u32) -> [Image; 2] {
    let info = target(vk::Format::D16_UNORM, 9, 6).array_layers(layers);
    [info.samples(vk::SampleCountFlags::TYPE_4), info].map(|it| gpu.image(it))
}

/// The others may be in any layout. Validation takes a pass to use them all, so it cannot tell.
#[test]
fn a_resolve_reads_only_the_layers_of_its_pass() {
    let gpu = &Gpu::new(&setup("adreno-610"));
    let images = source_and_target(gpu, 3);
    let pass = render_pass(gpu, &images, 0b101);
    let framebuffer = gpu.framebuffer(&PassInfo::new(Api::RenderPass2, &images).view_mask(1), pass);
    let views = || gpu.probe().live()[&vk::ObjectType::IMAGE_VIEW];
    let before = views();
    (0..2).for_each(|_| gpu.run(|cmd| run_empty(cmd, pass, framebuffer, 1)));
    assert_eq!(views(), before + 2);
}

#[test]
fn a_resolve_does_not_need_the_layers_own_separate_layouts() {
    let names = [vk::KHR_CREATE_RENDERPASS2_NAME, vk::KHR_DEPTH_STENCIL_RESOLVE_NAME];
    let [plain, native] = ["adreno-610,hide=VK_KHR_separate_depth_stencil_layouts", "adreno-610"]
        .map(|it| Gpu::new(&on_vulkan_1_1(it).extensions(&names)));
    assert!(!plain.log().contains("become the driver's older ones"), "{}", plain.log());
    let resolved = |gpu| resolved(gpu, Api::RenderPass2, vk::Format::D24_UNORM_S8_UINT, 0);
    assert_eq!(resolved(&plain), resolved(&native));
}

#[test]
fn pieces_go_with_their_render_pass_though_its_framebuffer_stays() {
    let gpu = &Gpu::new(&setup("adreno-610"));
    let images = source_and_target(gpu, 1);
    let new_pass = || render_pass_of(gpu, &images, &[0, 0]);
    let framebuffer = gpu.framebuffer(&PassInfo::new(Api::RenderPass2, &images), new_pass());
    let frame = || {
        let pass = new_pass();
        gpu.run(|cmd| run_empty(cmd, pass, framebuffer, 2));
        gpu.destroy(pass);
        [vk::ObjectType::RENDER_PASS, vk::ObjectType::FRAMEBUFFER].map(|it| gpu.probe().live()[&it])
    };
    assert_eq!(frame(), frame());
}

#[test]
fn the_kernels_are_built_from_their_source() {
    for name in ["depth", "stencil"] {
        assert_built_from_source(&format!("layer/mends/src/depth_resolve/{name}.comp"));
    }
}

#[test]
fn a_reset_inside_a_pass_forgets_its_resolve() {
    let gpu = &Gpu::new(&setup("adreno-610"));
    let images = source_and_target(gpu, 1);
    let (resolving, plain) =
        (render_pass(gpu, &images, 0), gpu.pass(Api::RenderPass, &images[1..]));
    let framebuffer = gpu.framebuffer(&PassInfo::new(Api::RenderPass2, &images), resolving);
    let clear = [clear_depth_stencil(1.0, 5); 2];
    let begin = vk::RenderPassBeginInfo::default()
        .render_pass(resolving)
        .framebuffer(framebuffer)
        .render_area(AREA)
        .clear_values(&clear);
    // The first resolve would make its compute pipeline.
    let pipelines = || gpu.probe().live().get(&vk::ObjectType::PIPELINE).copied();
    let before = pipelines();
    gpu.run(|cmd| {
        record!(cmd, cmd_begin_render_pass(&begin, vk::SubpassContents::INLINE));
        record!(cmd, reset_command_buffer(Default::default())).unwrap();
        record!(cmd, begin_command_buffer(&Default::default())).unwrap();
        cmd.render(&plain, || {});
    });
    assert_eq!(pipelines(), before);
}
