//! Reading depth and stencil.

use vkmend_tests::*;

use crate::profiles::*;
use crate::support::*;

const DEPTH: vk::ImageAspectFlags = vk::ImageAspectFlags::DEPTH;
const STENCIL: vk::ImageAspectFlags = vk::ImageAspectFlags::STENCIL;
pub const D32_S8: vk::Format = vk::Format::D32_SFLOAT_S8_UINT;

/// Full-screen triangle number n lies at depth n/16.
pub const STEPS: &str = "
    void main() {
        int corner = gl_VertexIndex % 3;
        vec2 position = vec2(corner & 1, corner >> 1) * 4.0 - 1.0;
        gl_Position = vec4(position, (gl_VertexIndex / 3) / 16.0, 1);
    }";

const SIXTEENTHS: &str = "uint(round(depthAttachmentReadEXT() * 16.0))";

/// A canvas, and depth 12/16 with stencil 7.
fn cleared(gpu: &Gpu, api: Api, format: vk::Format) -> (Image, Pass) {
    let image = canvas(gpu);
    let info = PassInfo::new(api, &[image, blank(gpu, format)]);
    (image, gpu.pass_from(info.clear(1, clear_depth_stencil(0.75, 7))))
}

/// Each fragment must see what was there before its own depth and stencil writes.
#[test]
fn every_depth_and_stencil_format_while_it_is_written() {
    everywhere(|gpu, api| {
        let formats = (vk::Format::D16_UNORM.as_raw()..=D32_S8.as_raw()).map(vk::Format::from_raw);
        let formats: Vec<_> = formats.filter(|&it| gpu.supports(&target(it, 1, 1))).collect();
        assert!(formats.contains(&vk::Format::D16_UNORM) && formats.contains(&D32_S8));
        for format in formats {
            gpu.case(format, || {
                let [depth, stencil] = [DEPTH, STENCIL].map(|it| aspects(format).contains(it));
                let expression = format!(
                    "{} + {}",
                    if depth { SIXTEENTHS } else { "0u" },
                    if stencil { "100u * stencilAttachmentReadEXT()" } else { "0u" }
                );
                let mut state = mixing("", &expression).vertex(STEPS);
                if depth {
                    state = state.depth(vk::CompareOp::ALWAYS);
                }
                if stencil {
                    state = state.stencil(vk::StencilOp::INCREMENT_AND_WRAP, 0);
                }
                let (image, pass) = cleared(gpu, api, format);
                let pipeline = gpu.pipeline(&pass, &state);
                gpu.run(|cmd| {
                    cmd.render(&pass, || {
                        cmd.bind(pipeline);
                        cmd.draw(15..18);
                        cmd.draw(6..12);
                    })
                });
                let seen = [(12, 700), (5, 800), (2, 900)]
                    .map(|(z, count)| z * u32::from(depth) + count * u32::from(stencil));
                assert_mixed(gpu, &image, &seen);
            });
        }
    });
}

#[test]
fn the_depth_test_still_rejects_and_depth_is_still_stored() {
    let state = mixing("", SIXTEENTHS).vertex(STEPS).depth(vk::CompareOp::LESS);
    everywhere(|gpu, api| {
        let (image, pass) = cleared(gpu, api, D32_S8);
        let pipeline = gpu.pipeline(&pass, &state);
        gpu.run(|cmd| {
            cmd.render(&pass, || {
                cmd.bind(pipeline);
                for step in [8, 9, 4, 14] {
                    cmd.draw(step * 3..step * 3 + 3);
                }
            })
        });
        assert_mixed(gpu, &image, &[12, 8]);
        assert_all(&gpu.read_part(&pass.info.attachments[1].image, DEPTH, 0), 0.25f32);
    });
}

#[test]
fn a_shader_that_computes_depth_from_depth() {
    let state =
        Graphics::new(shader("void main() { gl_FragDepth = depthAttachmentReadEXT() / 2; }"))
            .depth(vk::CompareOp::LESS);
    everywhere(|gpu, api| {
        let ramp: Vec<_> = (1..=TEXELS).map(|texel| texel as f32 / 32.).collect();
        let depth = gpu.image_with(target(vk::Format::D32_SFLOAT, WIDTH, HEIGHT), &ramp);
        let pass = gpu.pass(api, &[depth]);
        let pipeline = gpu.pipeline(&pass, &state);
        gpu.run(|cmd| {
            cmd.render(&pass, || {
                cmd.bind(pipeline);
                cmd.draw(0..9);
            })
        });
        assert_same(&gpu.read(&depth), &ramp.iter().map(|z| z / 8.).collect::<Vec<_>>());
    });
}

#[test]
fn early_tests_read_what_a_plain_draw_wrote() {
    let writer = filler().vertex(STEPS).depth(vk::CompareOp::ALWAYS);
    let writer = writer.stencil(vk::StencilOp::REPLACE, 3);
    let both = format!("{SIXTEENTHS} + 100u * stencilAttachmentReadEXT()");
    let mut reader = mixing("layout(early_fragment_tests) in;", &both).depth(vk::CompareOp::LESS);
    reader.depth_stencil.depth_write_enable = vk::FALSE;
    everywhere(|gpu, api| {
        let (image, pass) = cleared(gpu, api, D32_S8);
        let [writer, reader] = [&writer, &reader].map(|state| gpu.pipeline(&pass, state));
        gpu.run(|cmd| {
            cmd.render(&pass, || {
                paint(cmd, reader, 0);
                cmd.bind(writer);
                cmd.draw(15..18);
                paint(cmd, reader, 0);
            })
        });
        assert_all(&gpu.read(&image), 305u32);
    });
}

/// The driver's order does not cover such a read, and beside it no job can read index buffers.
#[test]
fn an_indexed_fan_that_reads_depth_with_early_tests_and_writes_stencil_is_not_cut() {
    let reader = mixing("layout(early_fragment_tests) in;", SIXTEENTHS);
    let reader = reader.stencil(vk::StencilOp::REPLACE, 3);
    let gpu = &Gpu::new(&lavapipe(""));
    let (image, pass) = cleared(gpu, Api::RenderPass, D32_S8);
    let pipeline = gpu.pipeline(&pass, &reader.topology(vk::PrimitiveTopology::TRIANGLE_FAN));
    let draw = |cmd: Cmd| {
        cmd.bind(pipeline);
        cmd.push(pipeline, &[0]);
        cmd.render(&pass, || crate::draws::indexed(&[0, 1, 2, 3]).record(cmd));
    };
    traced(gpu, || gpu.run(draw)).assert_counts(&[4]);
    assert_mixed(gpu, &image, &[12]);
    assert_inexact(gpu, "fetch-order");
}

/// Depth 8/16 and stencil 4.
pub fn filled(gpu: &Gpu, info: vk::ImageCreateInfo) -> Image {
    let image = gpu.image(info);
    gpu.write(&image, DEPTH, 0, &[0.5f32; TEXELS]);
    gpu.write(&image, STENCIL, 0, &[4u8; TEXELS]);
    image
}

fn mixing_both() -> Graphics {
    mixing("", &format!("{SIXTEENTHS} + 100u * stencilAttachmentReadEXT()"))
}

#[test]
fn depth_and_stencil_in_other_layouts() {
    use vk::ImageLayout as L;
    let stencil = mixing("", "stencilAttachmentReadEXT()");
    // Each with whether it came with Vulkan 1.3.
    let cases = [
        (L::GENERAL, false, mixing_both(), 408),
        (L::DEPTH_STENCIL_READ_ONLY_OPTIMAL, false, mixing_both(), 408),
        (L::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL, false, mixing("", SIXTEENTHS), 8),
        (L::DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL, false, stencil, 4),
        (L::ATTACHMENT_OPTIMAL, true, mixing_both(), 408),
        (L::READ_ONLY_OPTIMAL, true, mixing_both(), 408),
    ];
    everywhere(|gpu, api| {
        for (layout, new, state, seen) in &cases {
            if *new && gpu.api_version < vk::API_VERSION_1_3 {
                continue;
            }
            gpu.case(layout, || {
                let images = [canvas(gpu), filled(gpu, target(D32_S8, WIDTH, HEIGHT))];
                let mut info = PassInfo::new(api, &images);
                info.subpasses[0].depth_stencil_layout = Some(*layout);
                let pass = gpu.pass_from(info);
                paint_all(gpu, &pass, gpu.pipeline(&pass, state), &[0, 0]);
                assert_mixed(gpu, &images[0], &[*seen; 2]);
            });
        }
    });
}

#[test]
fn stencil_with_a_usage_of_its_own() {
    on(modern(), |gpu, api| {
        let info = target(D32_S8, WIDTH, HEIGHT);
        let mut usage = vk::ImageStencilUsageCreateInfo::default().stencil_usage(info.usage);
        let images = [canvas(gpu), filled(gpu, info.push_next(&mut usage))];
        let pass = gpu.pass(api, &images);
        paint_all(gpu, &pass, gpu.pipeline(&pass, &mixing_both()), &[0]);
        assert_mixed(gpu, &images[0], &[408]);
    });
}

#[test]
fn read_only_depth_that_the_application_also_samples() {
    let state = mixing(
        "layout(binding = 0) uniform sampler2D depths;",
        &format!("{SIXTEENTHS} + uint(texelFetch(depths, ivec2(0), 0).x * 1000.0)"),
    );
    // The harness's dependencies do not name the sampling.
    on(changed(all(), |setup| setup.validation(Validation::Core)), |gpu, api| {
        let info = target(D32_S8, WIDTH, HEIGHT);
        let images =
            [canvas(gpu), filled(gpu, info.usage(info.usage | vk::ImageUsageFlags::SAMPLED))];
        let layout = vk::ImageLayout::DEPTH_STENCIL_READ_ONLY_OPTIMAL;
        let mut info = PassInfo::new(api, &images);
        info.subpasses[0].depth_stencil_layout = Some(layout);
        let pass = gpu.pass_from(info);
        let view = images[1].view_info().subresource_range(images[1].range().aspect_mask(DEPTH));
        let mut binding = Binding::combined(gpu.view(view), gpu.sampler(Default::default()));
        binding.images[0].image_layout = layout;
        let set = gpu.set(&[binding]);
        let pipeline = gpu.pipeline(&pass, &state.clone().layout(gpu.layout(&[set.layout])));
        gpu.run(|cmd| {
            cmd.bind_sets(pipeline, 0, &[set], &[]);
            cmd.render(&pass, || paint(cmd, pipeline, 0));
        });
        assert_mixed(gpu, &images[0], &[508]);
    });
}

#[test]
fn each_view_reads_its_own_depth_and_stencil() {
    let state = mixing_both();
    on(with_multiview(), |gpu, api| {
        let layered = |format| target(format, WIDTH, HEIGHT).array_layers(2);
        let image = gpu.image_with(layered(R32), &mixed(&[]).repeat(2));
        let depth = gpu.image(layered(D32_S8));
        gpu.write(&depth, DEPTH, 0, &[[0.25f32; TEXELS], [0.5; TEXELS]]);
        gpu.write(&depth, STENCIL, 0, &[[1u8; TEXELS], [2; TEXELS]]);
        let pass = gpu.pass_from(PassInfo::new(api, &[image, depth]).view_mask(0b11));
        paint_all(gpu, &pass, gpu.pipeline(&pass, &state), &[0]);
        assert_same(&gpu.read(&image), &[mixed(&[104]), mixed(&[208])].concat());
    });
}

/// The application may be sampling the read-only aspect, so vkmend cannot change the layout.
#[test]
fn the_writable_aspect_of_a_half_read_only_layout_reads_zero() {
    each(without_order(), |gpu| {
        both_ways(gpu, |api| {
            let images = [canvas(gpu), filled(gpu, target(D32_S8, WIDTH, HEIGHT))];
            let mut info = PassInfo::new(api, &images);
            let layout = vk::ImageLayout::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL;
            info.subpasses[0].depth_stencil_layout = Some(layout);
            let pass = gpu.pass_from(info);
            paint_all(gpu, &pass, gpu.pipeline(&pass, &mixing_both()), &[0]);
            assert_mixed(gpu, &images[0], &[8]);
            assert_inexact(gpu, "fetch-unreadable");
        });
    });
}

/// A driver may write both aspects to change one, unless the other's layout is read-only.
#[test]
fn reading_one_aspect_while_writing_the_other_is_cut() {
    use vk::ImageLayout as L;
    let reading = |read: &str| {
        Graphics::new(shader(&format!(
            "layout(location = 0) out uint color; void main() {{ color = {read}; }}"
        )))
    };
    let depth = reading(SIXTEENTHS).stencil(vk::StencilOp::REPLACE, 1);
    let stencil = reading("stencilAttachmentReadEXT()").depth(vk::CompareOp::ALWAYS);
    let cases = [
        (&depth, L::DEPTH_STENCIL_ATTACHMENT_OPTIMAL, 8, &[3; 3][..]),
        (&stencil, L::GENERAL, 4, &[3; 3]),
        (&depth, L::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL, 8, &[9]),
        (&stencil, L::DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL, 4, &[9]),
    ];
    on(on_lavapipe(without_order()), |gpu, api| {
        for (state, layout, seen, counts) in cases {
            let images = [canvas(gpu), filled(gpu, target(D32_S8, WIDTH, HEIGHT))];
            let mut info = PassInfo::new(api, &images);
            info.subpasses[0].depth_stencil_layout = Some(layout);
            let pass = gpu.pass_from(info);
            let (pipeline, arguments) = (gpu.pipeline(&pass, state), gpu.buffer(&[3u32, 1, 0, 0]));
            let frame = |draw: &dyn Fn(Cmd)| {
                gpu.record(|cmd| {
                    cmd.bind(pipeline);
                    cmd.render(&pass, || draw(cmd));
                })
            };
            let direct = frame(&|cmd| cmd.draw(0..9)).unwrap();
            traced(gpu, || gpu.submit(&[direct])).assert_counts(counts);
            assert_all::<u32>(&gpu.read(&images[0]), seen);
            if counts == [9] {
                frame(&|cmd| record!(cmd, cmd_draw_indirect(arguments.handle, 0, 1, 16))).unwrap();
            }
        }
    });
}

/// Vulkan 1.4 requires local read only of single-sampled colour.
#[test]
fn local_read_that_lacks_depth_or_samples_is_not_used_for_them() {
    use vkmend_weak::Command;
    type Feature = vk::PhysicalDeviceDynamicRenderingLocalReadFeaturesKHR<'static>;
    let [depth, samples] = ["DepthStencil", "Multisampled"]
        .map(|it| format!("dynamicRenderingLocalRead{it}Attachments"));
    let weak = format!(
        "hide=VK_KHR_dynamic_rendering_local_read+{depth}+{samples},give=dynamicRenderingLocalRead"
    );
    let setup = Setup { api_version: vk::make_api_version(0, 1, 4, 0), ..lavapipe(&weak) };
    let unused =
        (Feature::default().s_type, std::mem::offset_of!(Feature, dynamic_rendering_local_read));
    let gpu = &Gpu::new(&Setup { features_off: vec![unused], ..setup.clone() });
    let images = [canvas(gpu), filled(gpu, target(D32_S8, WIDTH, HEIGHT))];
    let pass = gpu.pass(Api::Dynamic, &images);
    paint_all(gpu, &pass, gpu.pipeline(&pass, &mixing_both()), &[0]);
    assert_mixed(gpu, &images[0], &[408]);
    assert!(gpu.probe().submitted().iter().any(|it| matches!(it, Command::BeginRenderPass { .. })));

    // No render pass object can stand in for an application's own local read.
    let gpu = &Gpu::new(&setup);
    let images = [canvas(gpu), filled(gpu, target(D32_S8, WIDTH, HEIGHT))];
    let pass = gpu.pass(Api::Dynamic, &images);
    paint_all(gpu, &pass, gpu.pipeline(&pass, &mixer()), &[5]);
    assert_mixed(gpu, &images[0], &[5]);
    paint_all(gpu, &pass, gpu.pipeline(&pass, &mixing_both()), &[0]);
    assert_mixed(gpu, &images[0], &[5, 0]);
    assert_inexact(gpu, "fetch-unreadable");
    let four = gpu.image(target(R32, 1, 1).samples(vk::SampleCountFlags::TYPE_4));
    gpu.probe().clear();
    gpu.pipeline(&gpu.pass(Api::Dynamic, &[four]), &mixer());
    assert!(
        !gpu.probe().capabilities().contains(&(rspirv::spirv::Capability::InputAttachment as u32))
    );
}
