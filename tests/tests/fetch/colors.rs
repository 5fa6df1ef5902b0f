//! Reading colour: formats, targets, arrays, functions, layers, views and helper invocations.

use vkmend_tests::*;

use crate::profiles::*;
use crate::support::*;

#[test]
fn successive_draws_see_each_other() {
    in_every_pass(|gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let pipeline = gpu.pipeline(&pass, &mixer());
        paint_all(gpu, &pass, pipeline, &[1, 2, 3]);
        paint_all(gpu, &pass, pipeline, &[4]);
        assert_mixed(gpu, &image, &[1, 2, 3, 4]);
    });
}

#[test]
fn a_programmable_blend_equals_the_fixed_one() {
    const SOURCE: &str = "
        layout(location = 0) in vec2 uv;
        layout(location = 0) out vec4 color;
        vec4 source() { return vec4(uv, 0.1 * value, 0.4); }";
    let fixed = shader(&format!("{SOURCE} void main() {{ color = source(); }}"));
    let fetched = shader(&format!(
        "layout(location = 0) tileImageEXT attachmentEXT last; {SOURCE}
        void main() {{ color = mix(colorAttachmentReadEXT(last), source(), source().a); }}"
    ));
    let over = vk::PipelineColorBlendAttachmentState::default()
        .blend_enable(true)
        .src_color_blend_factor(vk::BlendFactor::SRC_ALPHA)
        .src_alpha_blend_factor(vk::BlendFactor::SRC_ALPHA)
        .dst_color_blend_factor(vk::BlendFactor::ONE_MINUS_SRC_ALPHA)
        .dst_alpha_blend_factor(vk::BlendFactor::ONE_MINUS_SRC_ALPHA)
        .color_write_mask(vk::ColorComponentFlags::RGBA);
    everywhere(|gpu, api| {
        for format in [RGBA8, vk::Format::B8G8R8A8_SRGB] {
            let draw = |state: Graphics| {
                let image = blank(gpu, format);
                let info = PassInfo::new(api, &[image]).clear(0, clear_color([0.9, 0.2, 0.5, 1.]));
                let pass = gpu.pass_from(info);
                paint_all(gpu, &pass, gpu.pipeline(&pass, &state), &[2, 9]);
                gpu.read::<[u8; 4]>(&image)
            };
            let expected = draw(Graphics { blend: vec![over], ..Graphics::new(&*fixed) });
            assert_close(&draw(Graphics::new(&*fetched)), &expected, 2.0);
        }
    });
}

/// What a tile image gives is what `texelFetch` gives on the same texels.
#[test]
fn every_color_format_reads_as_it_samples() {
    let as_floats = |prefix: &str| {
        let fetch = shader(&format!(
            "layout(location = 0) tileImageEXT {prefix}attachmentEXT last;
            layout(location = 0) out {prefix}vec4 masked;
            layout(location = 1) out vec4 copy;
            void main() {{ masked = colorAttachmentReadEXT(last); copy = vec4(masked); }}"
        ));
        let sample = format!(
            "layout(binding = 0) uniform {prefix}sampler2D last;
            layout(location = 0) out vec4 copy;
            void main() {{ copy = vec4(texelFetch(last, ivec2(gl_FragCoord.xy), 0)); }}"
        );
        let blend = vec![vk::PipelineColorBlendAttachmentState::default()];
        (Graphics { blend, ..Graphics::new(fetch) }, Graphics::new(sample))
    };
    // No exponent is all ones, so no texel is a NaN.
    let bytes: Vec<u8> = (0..TEXELS * 32).map(|at| (at * 89 + at / 7) as u8 & 0xb9).collect();
    let unordered = without_order();
    let cases = [
        (phone(), Api::RenderPass),
        (lavapipe(""), Api::Dynamic),
        (profile(Driver::OldLavapipe, Config::default()), Api::Dynamic),
        (unordered[3].clone(), Api::RenderPass),
    ];
    for (setup, api) in cases {
        quietly(vec![setup], |gpu| {
            let (copy, sampler) = (blank(gpu, RGBA32F), gpu.sampler(Default::default()));
            let copying = gpu.pass(api, &[copy]);
            let mut tested = 0;
            for format in
                (1..=vk::Format::E5B9G9R9_UFLOAT_PACK32.as_raw()).map(vk::Format::from_raw)
            {
                let (name, info) = (format!("{format:?}"), target(format, WIDTH, HEIGHT));
                let info = info.usage(info.usage | vk::ImageUsageFlags::SAMPLED);
                if name.contains("64") || !gpu.supports(&info) {
                    continue;
                }
                let prefix = [("UINT", "u"), ("SINT", "i"), ("", "")];
                let (fetch, sample) =
                    as_floats(prefix.iter().find(|it| name.contains(it.0)).unwrap().1);
                gpu.case(format, || {
                    let image = gpu.image_with(info, &bytes);
                    let pass = gpu.pass(api, &[image, copy]);
                    paint_all(gpu, &pass, gpu.pipeline(&pass, &fetch), &[0]);
                    let fetched = gpu.read::<[f32; 4]>(&copy);

                    let set = gpu.set(&[Binding::combined(image.view, sampler)]);
                    let pipeline =
                        gpu.pipeline(&copying, &sample.layout(gpu.layout(&[set.layout])));
                    gpu.run(|cmd| {
                        cmd.bind_sets(pipeline, 0, &[set], &[]);
                        cmd.render(&copying, || paint(cmd, pipeline, 0));
                    });
                    let mut sampled = gpu.read::<[f32; 4]>(&copy);
                    if name.starts_with("A2") && name.contains("SNORM") {
                        // Lavapipe's sampler gives zero for these two bits.
                        sampled.iter_mut().zip(&fetched).for_each(|(to, from)| to[3] = from[3]);
                    }
                    assert_close(&fetched, &sampled, 0.002);
                });
                tested += 1;
            }
            assert!(tested >= 36, "Vulkan requires more formats than {tested}");
        });
    }
}

/// Each target takes in its neighbour's last value.
fn rotation(locations: &[u32]) -> Graphics {
    let (mut declarations, mut body) = (String::new(), String::new());
    for (at, location) in locations.iter().enumerate() {
        let next = locations[(at + 1) % locations.len()];
        declarations += &format!(
            "layout(location = {location}) tileImageEXT uattachmentEXT last{location};
            layout(location = {location}) out uint color{location};"
        );
        body += &format!("color{location} = colorAttachmentReadEXT(last{next}).x * 31u + value;");
    }
    Graphics::new(shader(&format!("{declarations} void main() {{ {body} }}")))
}

/// Canvases into which 0, 1, 2 and so on were mixed.
fn canvases(gpu: &Gpu, count: u32) -> Vec<Image> {
    (0..count).map(|at| gpu.image_with(target(R32, WIDTH, HEIGHT), &mixed(&[at]))).collect()
}

fn readable_targets(gpu: &Gpu) -> u32 {
    gpu.limits.max_color_attachments.min(gpu.limits.max_per_stage_descriptor_input_attachments)
}

#[test]
fn all_the_devices_targets_at_once() {
    everywhere(|gpu, api| {
        let count = readable_targets(gpu);
        let images = canvases(gpu, count);
        let pass = gpu.pass(api, &images);
        let pipeline = gpu.pipeline(&pass, &rotation(&Vec::from_iter(0..count)));
        paint_all(gpu, &pass, pipeline, &[10, 20]);
        for (at, image) in (0..).zip(&images) {
            assert_mixed(gpu, image, &[(at + 2) % count, 10, 20]);
        }
    });
}

#[test]
fn gaps_and_unused_attachments() {
    everywhere(|gpu, api| {
        let images = canvases(gpu, 2);
        let subpass = Subpass { colors: vec![UNUSED, 1, UNUSED, 0], ..Subpass::default() };
        let pass = gpu.pass_from(PassInfo::new(api, &images).subpasses(vec![subpass]));
        paint_all(gpu, &pass, gpu.pipeline(&pass, &rotation(&[1, 3])), &[10, 20, 30]);
        assert_mixed(gpu, &images[0], &[1, 10, 20, 30]);
        assert_mixed(gpu, &images[1], &[0, 10, 20, 30]);
    });
}

#[test]
fn a_target_beyond_the_input_attachment_limit_reads_zero() {
    let narrow = ["max-input-attachments=4", "max-input-attachments=4,no-local-read,no-order"];
    each(narrow.map(lavapipe), |gpu| {
        both_ways(gpu, |api| {
            let images = canvases(gpu, 6);
            let pass = gpu.pass(api, &images);
            paint_all(gpu, &pass, gpu.pipeline(&pass, &rotation(&[0, 1, 2, 3, 4, 5])), &[10]);
            for (image, read) in images.iter().zip([1, 2, 3, 4, 5, 0]) {
                match read {
                    ..4 => assert_mixed(gpu, image, &[read, 10]),
                    _ => assert_all(&gpu.read(image), mix(0, &[10])),
                }
            }
            assert_inexact(gpu, "fetch-unreadable");
        });
    });
}

/// The values are undefined, so only the rest of the picture is checked.
#[test]
fn reading_an_absent_attachment_is_harmless() {
    let state = mixing(
        "layout(location = 2) tileImageEXT attachmentEXT absent;",
        "value > 9u ? uint(colorAttachmentReadEXT(absent).x + depthAttachmentReadEXT())
            + stencilAttachmentReadEXT() : value",
    );
    each(all(), |gpu| {
        both_ways(gpu, |api| {
            let image = canvas(gpu);
            let pass = gpu.pass(api, &[image]);
            paint_all(gpu, &pass, gpu.pipeline(&pass, &state), &[1, 2]);
            assert_mixed(gpu, &image, &[1, 2]);
        });
    });
}

#[test]
fn float_signed_and_unsigned_targets_together() {
    let state = Graphics::new(shader(
        "layout(location = 0) tileImageEXT attachmentEXT last_real;
        layout(location = 1) tileImageEXT iattachmentEXT last_signed;
        layout(location = 2) tileImageEXT uattachmentEXT last_unsigned;
        layout(location = 0) out vec2 real;
        layout(location = 1) out ivec2 signed_;
        layout(location = 2) out uvec4 unsigned_;
        void main() {
            real = colorAttachmentReadEXT(last_real).yx * -0.5;
            signed_ = colorAttachmentReadEXT(last_signed).yx * -3;
            unsigned_ = colorAttachmentReadEXT(last_unsigned).yzwx + 1u;
        }",
    ));
    everywhere(|gpu, api| {
        let info = |format| target(format, WIDTH, HEIGHT);
        let real = gpu.image_with(info(vk::Format::R32G32_SFLOAT), &[[8f32, -40.]; TEXELS]);
        let signed = gpu.image_with(info(vk::Format::R16G16_SINT), &[[5i16, -700]; TEXELS]);
        let unsigned = gpu.image_with(info(vk::Format::R8G8B8A8_UINT), &[[1u8, 2, 3, 200]; TEXELS]);
        let pass = gpu.pass(api, &[real, signed, unsigned]);
        paint_all(gpu, &pass, gpu.pipeline(&pass, &state), &[0; 3]);
        assert_all(&gpu.read(&real), [5f32, -1.]);
        assert_all(&gpu.read(&signed), [18900i16, -135]);
        assert_all(&gpu.read(&unsigned), [203u8, 4, 5, 6]);
    });
}

#[test]
fn arrays_with_constant_dynamic_and_specialized_indices() {
    let mut state = Graphics::new(shader(
        "layout(constant_id = 0) const int CHOSEN = 0;
        layout(location = 1) tileImageEXT uattachmentEXT others[3];
        layout(location = 0) out uint color;
        void main() {
            color = colorAttachmentReadEXT(others[1]).x;
            color = color * 31u + colorAttachmentReadEXT(others[CHOSEN]).x;
            for (uint at = value; at < 3u; at++) {
                color = color * 31u + colorAttachmentReadEXT(others[at]).x;
            }
        }",
    ));
    state.constants = vec![2];
    state.blend = vec![Default::default(); 4];
    state.blend[0].color_write_mask = vk::ColorComponentFlags::RGBA;
    everywhere(|gpu, api| {
        let filled = |value: u32| gpu.image_with(target(R32, WIDTH, HEIGHT), &[value; TEXELS]);
        let images = [0, 100, 200, 300].map(filled);
        let pass = gpu.pass(api, &images);
        paint_all(gpu, &pass, gpu.pipeline(&pass, &state), &[0]);
        assert_all(&gpu.read(&images[0]), mix(200, &[300, 100, 200, 300]));
    });
}

#[test]
fn tile_images_passed_to_functions() {
    let state = Graphics::new(shader(
        "layout(location = 0) tileImageEXT uattachmentEXT first;
        layout(location = 1) tileImageEXT uattachmentEXT second;
        layout(location = 0) out uint colors[2];
        uint read(uattachmentEXT from) { return colorAttachmentReadEXT(from).x; }
        uint step(uattachmentEXT from) { return read(from) * 31u + value; }
        uint other() { return step(second); }
        void main() { colors[0] = other(); colors[1] = step(first); }",
    ));
    everywhere(|gpu, api| {
        let images = canvases(gpu, 2);
        let pass = gpu.pass(api, &images);
        paint_all(gpu, &pass, gpu.pipeline(&pass, &state), &[10, 20, 30]);
        assert_mixed(gpu, &images[0], &[1, 10, 20, 30]);
        assert_mixed(gpu, &images[1], &[0, 10, 20, 30]);
    });
}

fn three_layers(gpu: &Gpu) -> Image {
    let texels = [mixed(&[0]), mixed(&[1]), mixed(&[2])].concat();
    gpu.image_with(target(R32, WIDTH, HEIGHT).array_layers(3), &texels)
}

#[test]
fn each_view_of_a_multiview_pass_reads_its_own_layer() {
    let state = mixing("\n#extension GL_EXT_multiview : require\n", "value + gl_ViewIndex");
    on(with_multiview(), |gpu, api| {
        let image = three_layers(gpu);
        let pass = gpu.pass_from(PassInfo::new(api, &[image]).view_mask(0b101));
        paint_all(gpu, &pass, gpu.pipeline(&pass, &state), &[10, 20]);
        for command in gpu.probe().submitted() {
            if let vkmend_weak::Command::Barrier { by_region: true, view_local, .. } = command {
                assert!(view_local, "VUID-vkCmdPipelineBarrier-None-07893");
            }
        }
        let expected = [mixed(&[0, 10, 20]), mixed(&[1]), mixed(&[2, 12, 22])];
        assert_same(&gpu.read(&image), &expected.concat());
    });
}

/// Lavapipe's input attachments give every layer the first one's texels, as [`crate::bare`] shows,
/// and SwiftShader cannot choose a layer.
#[test]
fn choosing_a_layer_is_inexact_on_lavapipe() {
    let state = mixing("layout(location = 0) flat in uint layer;", "value + layer").vertex(
        LAYER_PER_INSTANCE.replace(
            "void main() {",
            "layout(location = 0) out uint layer;
            void main() { layer = gl_InstanceIndex;",
        ),
    );
    let layered = |setup: Setup| setup.extensions(&[vk::EXT_SHADER_VIEWPORT_INDEX_LAYER_NAME]);
    let mut setups = changed(modern(), |it| layered(it).allow("Undefined-Value-Layer-Written"));
    setups.retain(|setup| setup.driver != Driver::SwiftShader);
    each(setups, |gpu| {
        both_ways(gpu, |api| {
            let image = three_layers(gpu);
            let pass = gpu.pass(api, &[image]);
            let pipeline = gpu.pipeline(&pass, &state);
            paint_all(gpu, &pass, pipeline, &[10]);
            assert_inexact(gpu, "fetch-unreadable");

            // With no choice, or nothing to choose from, the first layer is the right one.
            paint_all(gpu, &pass, gpu.pipeline(&pass, &mixer()), &[10]);
            assert_same(
                &gpu.read(&image),
                &[mixed(&[0, 10, 10]), mixed(&[1]), mixed(&[2])].concat(),
            );
            let flat = canvas(gpu);
            paint_all(gpu, &gpu.pass(api, &[flat]), pipeline, &[10]);
            assert_mixed(gpu, &flat, &[10]);
        });
    });
}

#[test]
fn a_view_of_one_level_and_layer_in_another_format_with_its_own_usage() {
    everywhere(|gpu, api| {
        let info = target(RGBA8, WIDTH * 2, HEIGHT * 2).mip_levels(2).array_layers(2);
        let whole = gpu.image(info.flags(vk::ImageCreateFlags::MUTABLE_FORMAT));
        let color = vk::ImageAspectFlags::COLOR;
        gpu.write(&whole, color, 1, &[mixed(&[0]), mixed(&[1])].concat());
        let mut usage =
            vk::ImageViewUsageCreateInfo::default().usage(vk::ImageUsageFlags::COLOR_ATTACHMENT);
        let range = whole.range().base_mip_level(1).level_count(1);
        let view = (whole.view_info().view_type(vk::ImageViewType::TYPE_2D).format(R32))
            .subresource_range(range.base_array_layer(1).layer_count(1))
            .push_next(&mut usage);
        // The harness describes a pass by the image's information, and moves whole images.
        let mut part = Image { view: gpu.view(view), info: target(R32, WIDTH, HEIGHT), ..whole };
        let pass = gpu.pass(api, &[part]);
        let pipeline = gpu.pipeline(&pass, &mixer());
        part.info = whole.info;
        let layouts = gpu.pass(Api::Dynamic, &[part]);
        gpu.run(|cmd| {
            let draws = || [10, 20].into_iter().for_each(|value| paint(cmd, pipeline, value));
            if api != Api::Dynamic {
                return cmd.render(&pass, draws);
            }
            cmd.enter_layouts(&layouts);
            cmd.begin_rendering(&pass, vk::RenderingFlags::empty());
            draws();
            cmd.end_rendering();
            cmd.leave_layouts(&layouts);
        });
        assert_same(&gpu.read_part(&whole, color, 1), &[mixed(&[0]), mixed(&[1, 10, 20])].concat());
    });
}

/// The triangle covers one pixel, so its derivatives come from helper invocations alone.
#[test]
fn a_quad_with_helper_invocations_reads_its_covered_pixel() {
    let mut state = Graphics::new(shader(
        "layout(location = 0) tileImageEXT uattachmentEXT ramp;
        layout(location = 1) out vec4 slope;
        void main() {
            float height = float(colorAttachmentReadEXT(ramp).x);
            slope = vec4(dFdxFine(height), dFdyFine(height), height, 1);
        }",
    ))
    .vertex(
        "void main() {
            vec2 pixel = vec2(2, 0) + vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 1.5;
            gl_Position = vec4(pixel / vec2(4, 2) - 1.0, 0, 1);
        }",
    );
    state.blend = vec![Default::default()];
    everywhere(|gpu, api| {
        let slopes = gpu.image_with(target(RGBA32F, WIDTH, HEIGHT), &[[0f32; 4]; TEXELS]);
        let pass = gpu.pass(api, &[canvas(gpu), slopes]);
        paint_all(gpu, &pass, gpu.pipeline(&pass, &state), &[0]);
        assert_eq!(gpu.read::<[f32; 4]>(&slopes)[2][2], 1014.);
    });
}

#[test]
fn a_gap_without_independent_blending() {
    let alike = |setup: Setup| setup.features(|features| features.independent_blend = vk::FALSE);
    on(changed(all(), alike), |gpu, api| {
        let image = canvas(gpu);
        let subpass = Subpass { colors: vec![UNUSED, 0], ..Subpass::default() };
        let pass = gpu.pass_from(PassInfo::new(api, &[image]).subpasses(vec![subpass]));
        paint_all(gpu, &pass, gpu.pipeline(&pass, &rotation(&[1])), &[1, 2]);
        assert_mixed(gpu, &image, &[1, 2]);
    });
}

/// The second row of outputs is at location 2 only once the pipeline has specialized the first.
#[test]
fn an_inout_array_of_arrays_whose_inner_length_is_specialized() {
    let shader = assemble(
        "OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %main \"main\" %colors
        OpExecutionMode %main OriginUpperLeft
        OpDecorate %colors Location 0
        OpDecorate %count SpecId 0
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %zero = OpConstant %uint 0
        %one = OpConstant %uint 1
        %two = OpConstant %uint 2
        %count = OpSpecConstant %uint 1
        %row = OpTypeArray %uint %count
        %rows = OpTypeArray %row %two
        %to_rows = OpTypePointer Output %rows
        %to_uint = OpTypePointer Output %uint
        %colors = OpVariable %to_rows Output
        %main = OpFunction %void None %signature
        %start = OpLabel
        %from = OpAccessChain %to_uint %colors %one %zero
        %to = OpAccessChain %to_uint %colors %zero %zero
        %read = OpLoad %uint %from
        OpStore %to %read
        OpReturn
        OpFunctionEnd",
    );
    on(vec![lavapipe("no-order").set("inout", "true")], |gpu, api| {
        let images = canvases(gpu, 4);
        let pass = gpu.pass(api, &images);
        let state = Graphics { constants: vec![2], ..Graphics::new(shader.clone()) };
        paint_all(gpu, &pass, gpu.pipeline(&pass, &state), &[0]);
        assert_mixed(gpu, &images[0], &[2]);
    });
}
