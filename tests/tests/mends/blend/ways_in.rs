//! Phones, the ways of drawing, what is offered, and what is free.

use vkmend_weak::{Command, Event};

use super::*;

fn reference(state: &Graphics, extra: Extra, layers: u32) -> Vec<[f64; 1]> {
    let gpu = Gpu::new(&Setup::lavapipe());
    Canvas::new(&gpu, Api::RenderPass, RGBA8, 1).blend(state, extra, layers)
}

const XOR: Extra =
    Extra { logic_op: Some(vk::LogicOp::XOR), alpha_to_coverage: false, alpha_to_one: false };

#[test]
fn primitives_that_overlap_are_blended_in_order() {
    let state = two_sources(15, text());
    let expected = [Extra::default(), XOR].map(|extra| (extra, reference(&state, extra, 2)));
    let forced = |driver| Setup::new(driver).mend().set("blend", "true");
    let setups = [
        phone("mali-g52"),
        phone("mali-g720"),
        phone("powervr-ge8320"),
        // Its tile images give undefined values, and the program has not enabled them.
        Setup::lavapipe().weak("tile-images,hide=dualSrcBlend+logicOp".parse().unwrap()).mend(),
        forced(Driver::OldLavapipe),
        forced(Driver::SwiftShader),
    ];
    each(setups, |gpu| {
        for api in gpu.apis().into_iter().filter(|&it| it == Api::RenderPass || it == Api::Dynamic)
        {
            let canvas = Canvas::new(gpu, api, RGBA8, 1);
            for (extra, expected) in &expected {
                gpu.case((api, extra), || {
                    assert_close(&canvas.blend(&state, *extra, 2), expected, 2.0)
                });
            }
        }
    });
}

/// Lavapipe keeps the order whatever it is told, so this looks at what it was told.
#[test]
fn the_order_is_the_drivers_or_that_of_barriers() {
    for (name, expected) in [("mali-g52", "d|d|d|d"), ("mali-g720", "dd")] {
        let gpu = Gpu::new(&phone(name));
        let canvas = Canvas::new(&gpu, Api::RenderPass, RGBA8, 1);
        gpu.probe().clear();
        canvas.blend(&two_sources(15, text()), Extra::default(), 3);
        let sketch: String = (gpu.probe().submitted().iter())
            .filter_map(|command| match command {
                Command::Draw { .. } => Some('d'),
                Command::Barrier { by_region: true, .. } => Some('|'),
                _ => None,
            })
            .collect();
        assert_eq!(sketch, expected);
        let is_ordered = |it: &Event| matches!(it, Event::Pipeline { color_order: true, .. });
        assert_eq!(gpu.probe().trace().iter().any(is_ordered), name == "mali-g720");
    }
}

#[test]
fn dynamic_constants_in_a_secondary_with_every_set_taken() {
    let equation = (Factor::CONSTANT_COLOR, Factor::SRC1_COLOR, BlendOp::ADD);
    let gpus = [Gpu::new(&phone("mali-g52")), Gpu::new(&Setup::lavapipe())];
    let [drawn, expected] = gpus.each_ref().map(|gpu| {
        let canvas = Canvas::new(gpu, Api::RenderPass, RGBA8, 1);
        let set = gpu.set(&[Binding::storage(&gpu.buffer(&[0_u32; 4]))]);
        let mut state = two_sources(15, blending(equation, equation));
        state.layout = gpu.layout(&[set.layout; 4]);
        state.dynamic = vec![vk::DynamicState::BLEND_CONSTANTS];
        let pipeline = pipeline(gpu, &canvas.pass, &state, Extra::default());
        let secondary = gpu.secondary(&canvas.pass, 0, vk::Framebuffer::null(), |cmd| {
            canvas.record(cmd, |cmd| {
                cmd.bind(pipeline);
                cmd.bind_sets(pipeline, 0, &[set; 4], &[]);
                for (layer, constants) in [(1, CONSTANTS), (2, [0.6, 0.2, -1.0, 0.4])] {
                    record!(cmd, cmd_set_blend_constants(&constants));
                    cmd.draw(3 * layer..3 * layer + 3);
                }
            })
        });
        gpu.run(|cmd| cmd.execute(&canvas.pass, &[secondary]));
        canvas.read()
    });
    assert_close(&drawn, &expected, 2.0);
}

#[test]
fn libraries_with_dynamic_masks() {
    let setup = Setup::lavapipe().weak(Config::default().hide(FEATURES)).mend().extensions(&[
        vk::KHR_PIPELINE_LIBRARY_NAME,
        vk::EXT_GRAPHICS_PIPELINE_LIBRARY_NAME,
        vk::EXT_EXTENDED_DYNAMIC_STATE3_NAME,
    ]);
    let (gpu, mask) = (Gpu::new(&setup), vk::ColorComponentFlags::G | vk::ColorComponentFlags::A);
    let commands = ash::ext::extended_dynamic_state3::Device::new(&gpu.instance, &gpu.device);
    let canvas = Canvas::new(&gpu, Api::Dynamic, RGBA8, 1);
    let mut state = two_sources(15, text().color_write_mask(vk::ColorComponentFlags::R));
    state.dynamic = vec![vk::DynamicState::COLOR_WRITE_MASK_EXT];
    state.layout = gpu.layout(&[]);
    for extra in [Extra::default(), XOR, Extra { logic_op: Some(vk::LogicOp::NO_OP), ..XOR }] {
        let linked = with_info((&gpu, &canvas.pass), (&state, extra), |it| gpu.linked_from(it));
        let pipeline = linked.unwrap();
        let drawn = canvas.draw(|cmd| {
            cmd.bind(pipeline);
            record!(cmd, commands => cmd_set_color_write_mask(0, &[mask]));
            cmd.draw(3..6);
        });
        let expected = reference(&two_sources(15, text().color_write_mask(mask)), extra, 1);
        assert_close(&drawn, &expected, 1.0);
    }
}

#[test]
fn a_shader_that_fetches_is_blended_too() {
    let sources = "layout(location = 0, index = 0) out vec4 color;
        layout(location = 0, index = 1) out vec4 second;";
    let tile = "#extension GL_EXT_shader_tile_image : require
        layout(location = 0) tileImageEXT attachmentEXT below;";
    let shaders = [
        format!(
            "{tile} {sources} void main() {{ color = 1 - colorAttachmentReadEXT(below); second = vec4(1); }}"
        ),
        format!("{sources} void main() {{ color = 1 - color; second = vec4(1); }}"),
    ];
    let setup =
        phone("mali-g52").set("inout", "true").extensions(&[vk::EXT_SHADER_TILE_IMAGE_NAME]);
    let gpu = Gpu::new(&setup);
    let canvas = Canvas::new(&gpu, Api::RenderPass, RGBA8, 1);
    let sum = (Factor::ONE, Factor::SRC1_COLOR, BlendOp::ADD);
    for shader in shaders {
        let state = Graphics { blend: vec![blending(sum, sum)], ..Graphics::new(shader) };
        assert_all(&canvas.blend(&state, Extra::default(), 1), [255.0]);
    }
}

#[test]
fn an_ordinary_pipeline_and_its_pass_reach_the_driver_as_they_came() {
    let over = (Factor::SRC_ALPHA, Factor::ONE_MINUS_SRC_ALPHA, BlendOp::ADD);
    let mut state =
        noisy("layout(location = 0) out vec4 color; void main() { color = vec4(0.5); }");
    state.blend = vec![blending(over, over)];
    let [mended, bare] =
        [phone("mali-g52"), Setup { mend: false, ..phone("mali-g52") }].map(|it| {
            let gpu = Gpu::new(&it);
            let canvas = Canvas::new(&gpu, Api::RenderPass, RGBA8, 1);
            gpu.probe().clear();
            let picture = canvas.blend(&state, Extra::default(), 2);
            let commands = gpu.probe().submitted();
            assert!(
                commands.contains(&Command::BeginRenderPass { render_pass: canvas.pass.handle })
            );
            let kinds: Vec<_> = commands.iter().map(std::mem::discriminant).collect();
            (picture, kinds, gpu.probe().modules())
        });
    assert!(mended == bare);
}

#[test]
fn it_is_offered_only_with_fetch_and_without_the_dynamic_state_that_it_compiles() {
    let weak = || Setup::lavapipe().weak(Config::default().hide(FEATURES)).mend();
    for (setup, offered) in [
        (weak(), 1),
        (weak().set("blend", "false"), 0),
        (weak().set("fetch", "false"), 0),
        (weak().weak(Config::default().hide(FEATURES).hide(&["sampleRateShading"])), 0),
    ] {
        let gpu = Gpu::new(&setup);
        let (features, limit) = (gpu.features, gpu.limits.max_fragment_dual_src_attachments);
        assert_eq!([features.dual_src_blend, features.logic_op, limit], [offered; 3], "{setup}");
        let mut dynamic = vk::PhysicalDeviceExtendedDynamicState3FeaturesEXT::default();
        let mut all = vk::PhysicalDeviceFeatures2::default().push_next(&mut dynamic);
        // SAFETY: `gpu.physical` is the instance's, and `all` has a valid chain.
        unsafe { gpu.instance.get_physical_device_features2(gpu.physical, &mut all) };
        assert_eq!(dynamic.extended_dynamic_state3_color_blend_equation, 1 - offered, "{setup}");
    }
}

#[test]
fn a_device_that_enables_neither_feature_gets_no_fetch() {
    let gpu = Gpu::new(&phone("mali-g52").features(|it| (it.dual_src_blend, it.logic_op) = (0, 0)));
    let log = gpu.log();
    assert!(
        log.contains("Mends on") && !log.contains("blend (") && !log.contains("fetch ("),
        "{log}"
    );
}

#[test]
fn a_clipped_wireframe_is_blended() {
    let mut state = two_sources(15, text()).vertex(
        "layout(location = 0) flat out uint layer;
        void main() {
            int corner = gl_VertexIndex % 3;
            layer = gl_VertexIndex / 3;
            gl_Position = vec4(vec2(corner & 1, corner >> 1) * 1.5 - 0.85, 0.0, 1.0);
            gl_ClipDistance[0] = 0.25 - gl_Position.x;
        }",
    );
    state.rasterization.polygon_mode = vk::PolygonMode::LINE;
    // Lavapipe's own wireframe also has the edge that clipping adds.
    let [drawn, expected] = [&[], FEATURES].map(|given| {
        let gpu = Gpu::new(&Setup::lavapipe().weak(Config::phone("mali-g52").give(given)).mend());
        let canvas = Canvas::new(&gpu, Api::RenderPass, RGBA8, 1);
        let picture = canvas.blend(&state, Extra::default(), 1);
        assert_ne!(picture, canvas.draw(|_| {}));
        picture
    });
    assert_close(&drawn, &expected, 1.0);
}
