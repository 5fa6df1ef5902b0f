//! Copying, blitting, clearing and rendering.

use crate::*;

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

fn lines(gpu: &Gpu, width: u32) -> Image {
    filled(gpu, texture_1d(RGBA8, width).mip_levels(2).array_layers(3))
}

fn layers(level: u32, first: u32, count: u32) -> vk::ImageSubresourceLayers {
    vk::ImageSubresourceLayers {
        aspect_mask: vk::ImageAspectFlags::COLOR,
        mip_level: level,
        base_array_layer: first,
        layer_count: count,
    }
}

fn at(x: i32, y: i32, z: i32) -> vk::Offset3D {
    vk::Offset3D { x, y, z }
}

fn row(width: u32) -> vk::Extent3D {
    vk::Extent3D { width, height: 1, depth: 1 }
}

/// The picture of every level after `commands`.
fn after(gpu: &Gpu, image: &Image, commands: impl FnOnce(Cmd)) -> Picture {
    gpu.run(commands);
    (0..image.info.mip_levels).flat_map(|level| bytes(gpu, image, level)).collect()
}

/// Copies six texels of `source`, at `offset`, into the last layers of a 1D image.
fn copy(
    gpu: &Gpu,
    from: Image,
    source: vk::ImageSubresourceLayers,
    offset: vk::Offset3D,
) -> Picture {
    let to = lines(gpu, 12);
    let region = vk::ImageCopy {
        src_subresource: source,
        src_offset: offset,
        dst_subresource: layers(0, 3 - source.layer_count, source.layer_count),
        dst_offset: at(5, 0, 0),
        extent: row(6),
    };
    after(gpu, &to, |cmd| {
        record!(cmd, cmd_copy_image(from.handle, GENERAL, to.handle, GENERAL, &[region]));
    })
}

#[test]
fn copies_between_levels_and_layers() {
    same_as_native(all_drivers(), &[()], 0.0, |gpu, ()| {
        copy(gpu, lines(gpu, 20), layers(1, 0, 2), at(3, 0, 0))
    });
}

#[test]
fn copies_from_a_row_of_a_2d_image() {
    let setup = Setup::lavapipe().extensions(&[vk::KHR_MAINTENANCE5_NAME]);
    same_as_native([setup], &[()], 0.0, |gpu, ()| {
        copy(gpu, filled(gpu, texture_2d(RGBA8, 8, 8)), layers(0, 0, 1), at(1, 5, 0))
    });
}

#[test]
fn copies_layers_from_a_padded_buffer() {
    same_as_native(all_drivers(), &[0, 2], 0.0, |gpu, &buffer_image_height| {
        let (from, to) = (gpu.buffer(&noise(100, 9)), lines(gpu, 12));
        let region = vk::BufferImageCopy {
            buffer_offset: 8,
            buffer_row_length: 11,
            buffer_image_height,
            image_subresource: layers(0, 0, 3),
            image_offset: at(4, 0, 0),
            image_extent: row(5),
        };
        after(gpu, &to, |cmd| {
            record!(cmd, cmd_copy_buffer_to_image(from.handle, to.handle, GENERAL, &[region]));
        })
    });
}

#[test]
fn blits_stretch_mirror_and_cross_to_2d() {
    let cases = [vk::Filter::NEAREST, vk::Filter::LINEAR].map(|filter| [(filter, 1), (filter, 4)]);
    same_as_native(all_drivers(), cases.as_flattened(), 1.0, |gpu, &(filter, height)| {
        let from = lines(gpu, 8);
        let to = if height == 1 { lines(gpu, 20) } else { filled(gpu, texture_2d(RGBA8, 20, 4)) };
        let region = vk::ImageBlit {
            src_subresource: layers(0, 1, 1),
            src_offsets: [at(0, 0, 0), at(8, 1, 1)],
            dst_subresource: layers(0, 0, 1),
            dst_offsets: [at(18, 0, 0), at(2, height, 1)],
        };
        after(gpu, &to, |cmd| {
            record!(
                cmd,
                cmd_blit_image(from.handle, GENERAL, to.handle, GENERAL, &[region], filter)
            );
        })
    });
}

#[test]
fn clears_part_of_a_colour_and_a_depth_image() {
    same_as_native(all_drivers(), &[()], 0.0, |gpu, ()| {
        let color = lines(gpu, 12);
        let depth = filled(gpu, texture_1d(vk::Format::D32_SFLOAT, 4).array_layers(3));
        let part = |image: &Image| [image.range().base_array_layer(1).layer_count(1)];
        let white = vk::ClearColorValue { float32: [1.0; 4] };
        let far = vk::ClearDepthStencilValue { depth: 1.0, stencil: 0 };
        let mut picture = after(gpu, &color, |cmd| {
            record!(cmd, cmd_clear_color_image(color.handle, GENERAL, &white, &part(&color)));
            record!(cmd, cmd_clear_depth_stencil_image(depth.handle, GENERAL, &far, &part(&depth)));
        });
        picture.extend(gpu.read::<f32>(&depth).iter().map(|&depth| [depth; 4]));
        picture
    });
}

fn target_1d(gpu: &Gpu, format: vk::Format, layers: u32) -> Image {
    filled(gpu, target(format, 16, 1).image_type(vk::ImageType::TYPE_1D).array_layers(layers))
}

fn draw_into(gpu: &Gpu, info: PassInfo, state: &Graphics) {
    let pass = gpu.pass_from(info);
    let pipeline = gpu.pipeline(&pass, state);
    gpu.run(|cmd| {
        cmd.render(&pass, || {
            cmd.bind(pipeline);
            cmd.draw(0..3);
        })
    });
}

#[test]
fn renders_into_colour_and_depth_in_every_kind_of_pass() {
    let state = Graphics::new(
        "layout(location = 0) in vec2 uv;
        layout(location = 0) out vec4 color;
        void main() { color = vec4(uv, 0, 1); gl_FragDepth = uv.x; }",
    );
    let state = state.depth(vk::CompareOp::LESS);
    same_as_native(all_drivers(), &[()], 0.0, |gpu, ()| {
        let mut picture = Picture::new();
        for api in gpu.apis() {
            let [color, depth] = [RGBA8, vk::Format::D32_SFLOAT].map(|it| target_1d(gpu, it, 1));
            draw_into(gpu, PassInfo::new(api, &[color, depth]), &state);
            picture.extend(bytes(gpu, &color, 0));
            picture.extend(gpu.read::<f32>(&depth).iter().map(|&depth| [depth; 4]));
        }
        picture
    });
}

#[test]
fn renders_into_layers() {
    let state = Graphics::new(
        "#extension GL_EXT_multiview : require
        layout(location = 0) out vec4 color;
        void main() { color = vec4(gl_FragCoord.x / 16.0, gl_ViewIndex / 2.0, 0, 1); }",
    );
    same_as_native(all_drivers(), &[()], 0.0, |gpu, ()| {
        let color = target_1d(gpu, RGBA8, 3);
        draw_into(gpu, PassInfo::new(Api::RenderPass, &[color]).view_mask(0b101), &state);
        bytes(gpu, &color, 0)
    });
}

#[test]
fn a_shader_fetches_from_a_1d_target() {
    let state = Graphics::new(
        "#extension GL_EXT_shader_tile_image : require
        layout(location = 0) tileImageEXT attachmentEXT last;
        layout(location = 0) out vec4 color;
        void main() { color = 1.0 - colorAttachmentReadEXT(last); }",
    );
    let fetching = |setup: Setup| mended(setup).extensions(&[vk::EXT_SHADER_TILE_IMAGE_NAME]);
    each(all_drivers().map(fetching), |gpu| {
        let color = target_1d(gpu, RGBA8, 1);
        let inverted: Picture =
            bytes(gpu, &color, 0).iter().map(|it| it.map(|c| 255.0 - c)).collect();
        draw_into(gpu, PassInfo::new(Api::RenderPass, &[color]), &state);
        assert_same(&bytes(gpu, &color, 0), &inverted);
    });
}
