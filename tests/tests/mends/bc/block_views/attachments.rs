//! Drawing blocks, as Zink does to upload from a pixel buffer.

use super::*;

fn drawing_blocks() -> Graphics {
    let main = "layout(location = 0) out uvec4 block;
        void main() { block = block_at(ivec2(gl_FragCoord)); }";
    Graphics::new(format!("{BLOCK_AT}\n{main}").as_str())
}

/// An imageless framebuffer that describes the texture as the application made it.
fn imageless(texture: &Texture, pass: &Pass) -> vk::Framebuffer {
    let (info, [width, height]) = (&texture.image.info, BLOCKS);
    let formats = Texture::formats(info.format, texture.block_format);
    let image =
        vk::FramebufferAttachmentImageInfo::default().flags(info.flags).usage(texture.usage);
    let images = [image.width(width).height(height).layer_count(1).view_formats(&formats)];
    let mut images =
        vk::FramebufferAttachmentsCreateInfo::default().attachment_image_infos(&images);
    let create = vk::FramebufferCreateInfo::default().flags(vk::FramebufferCreateFlags::IMAGELESS);
    let create = create.render_pass(pass.handle).attachment_count(1).push_next(&mut images);
    let (gpu, create) = (texture.gpu, create.width(width).height(height).layers(1));
    // SAFETY: everything pointed at outlives the call.
    let made = unsafe { gpu.device.create_framebuffer(&create, None) }.unwrap();
    gpu.own(made, ash::Device::destroy_framebuffer)
}

fn draw_in_every_way(weak: &str, format: vk::Format) {
    let gpu = Gpu::new(&mended(weak));
    for (api, is_inline) in gpu.apis().into_iter().flat_map(|api| [(api, true), (api, false)]) {
        gpu.case((api, is_inline), || {
            let texture = Texture::new(&gpu, format, Usage::COLOR_ATTACHMENT);
            let mut pass = gpu.pass(api, &[texture.blocks(LEVEL, LAYER)]);
            if api == Api::Imageless {
                pass.framebuffer = imageless(&texture, &pass);
            }
            let pipeline = gpu.pipeline(&pass, &drawing_blocks());
            let draw = |cmd: Cmd| {
                cmd.bind(pipeline);
                cmd.draw(0..3);
            };
            let (attached, image) = (vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL, &texture.image);
            let secondary = gpu.secondary(&pass, 0, Default::default(), draw);
            gpu.run(|cmd| match (api, is_inline) {
                (Api::Dynamic, _) => {
                    cmd.transition(image, GENERAL, attached);
                    if is_inline {
                        // No command may stand between the two parts.
                        cmd.begin_rendering(&pass, vk::RenderingFlags::SUSPENDING);
                        draw(cmd);
                        cmd.end_rendering();
                        cmd.begin_rendering(&pass, vk::RenderingFlags::RESUMING);
                    } else {
                        let flags = vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS;
                        cmd.begin_rendering(&pass, flags);
                        record!(cmd, cmd_execute_commands(&[secondary]));
                    }
                    cmd.end_rendering();
                    cmd.transition(image, attached, GENERAL);
                }
                (_, true) => cmd.render(&pass, || draw(cmd)),
                (_, false) => cmd.execute(&pass, &[secondary]),
            });
            texture.assert_is_written();
        });
    }
}

#[test]
fn drawn_blocks_are_decoded_on_vulkan_1_1() {
    draw_in_every_way("mali-g52", F::BC4_UNORM_BLOCK);
}

#[test]
fn drawn_blocks_are_decoded_where_passes_are_deferred() {
    draw_in_every_way("mali-g720", F::BC7_UNORM_BLOCK);
}

#[test]
fn drawn_blocks_are_decoded_where_no_other_mend_hooks_a_pass() {
    draw_in_every_way("hide=textureCompressionBC", F::BC5_SNORM_BLOCK);
}

#[test]
fn the_decoded_image_ends_in_the_final_layout_of_a_render_pass() {
    let gpu = Gpu::new(&mended("mali-g52"));
    let texture = Texture::new(&gpu, F::BC1_RGBA_UNORM_BLOCK, Usage::COLOR_ATTACHMENT);
    let mut pass = gpu.pass(Api::RenderPass, &[texture.blocks(LEVEL, LAYER)]);
    let attachment = vk::AttachmentDescription::default().format(texture.block_format);
    let attachments = [attachment
        .samples(vk::SampleCountFlags::TYPE_1)
        .final_layout(READ_ONLY)
        .load_op(vk::AttachmentLoadOp::DONT_CARE)];
    let colors =
        [vk::AttachmentReference::default().layout(vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL)];
    let subpasses = [vk::SubpassDescription::default().color_attachments(&colors)];
    let info = vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
    // SAFETY: everything pointed at outlives the call.
    let handle = unsafe { gpu.device.create_render_pass(&info, None) }.unwrap();
    pass.handle = gpu.own(handle, ash::Device::destroy_render_pass);
    pass.framebuffer = gpu.framebuffer(&pass.info, handle);
    let pipeline = gpu.pipeline(&pass, &drawing_blocks());
    gpu.run(|cmd| {
        cmd.render(&pass, || {
            cmd.bind(pipeline);
            cmd.draw(0..3);
        });
        let range = texture.image.range().base_mip_level(LEVEL).level_count(1);
        let back = texture.barrier([READ_ONLY, GENERAL]);
        let back = [back.subresource_range(range.base_array_layer(LAYER).layer_count(1))];
        let all = Stages::ALL_COMMANDS;
        record!(cmd, cmd_pipeline_barrier(all, all, Default::default(), &[], &[], &back));
    });
    texture.assert_is_written();
}

#[test]
fn resolved_blocks_are_decoded() {
    let gpu = Gpu::new(&mended("mali-g720"));
    for api in [Api::RenderPass, Api::Dynamic] {
        let texture = Texture::new(&gpu, F::BC1_RGBA_UNORM_BLOCK, Usage::COLOR_ATTACHMENT);
        let samples = target(texture.block_format, BLOCKS[0], BLOCKS[1]);
        let samples = gpu.image(samples.samples(vk::SampleCountFlags::TYPE_4));
        let images = [samples, texture.blocks(LEVEL, LAYER)];
        let subpass = Subpass { colors: vec![0], resolves: vec![1], ..Default::default() };
        let pass = gpu.pass_from(PassInfo::new(api, &images).subpasses(vec![subpass]));
        let pipeline = gpu.pipeline(&pass, &drawing_blocks());
        let colors = [vk::RenderingAttachmentInfo::default()
            .image_view(samples.view)
            .image_layout(GENERAL)
            .resolve_mode(vk::ResolveModeFlags::SAMPLE_ZERO)
            .resolve_image_view(images[1].view)
            .resolve_image_layout(GENERAL)];
        let rendering = vk::RenderingInfo::default().render_area(pass.info.area()).layer_count(1);
        gpu.run(|cmd| {
            // The harness would average, which integers do not allow.
            match api {
                Api::Dynamic => {
                    record!(cmd, cmd_begin_rendering(&rendering.color_attachments(&colors)))
                }
                _ => cmd.begin(&pass, vk::SubpassContents::INLINE),
            }
            cmd.bind(pipeline);
            cmd.draw(0..3);
            if api == Api::Dynamic { cmd.end_rendering() } else { cmd.end(&pass) }
        });
        gpu.case(api, || texture.assert_is_written());
    }
}
