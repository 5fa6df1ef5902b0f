//! Each use of a hidden feature is refused.

use vk::{DynamicState as D, Format as F, ShaderStageFlags as Stage};

use super::*;

const WHITE: &str = "layout(location = 0) out vec4 color; void main() { color = vec4(1); }";

/// Lavapipe with everything enabled, and the same with `config`.
struct Pair([Gpu; 2]);

impl Pair {
    fn new(config: &str, extensions: &[&'static std::ffi::CStr]) -> Self {
        // Validation would stop some of the calls that are reported and still made.
        let weak = weakened(config).validation(Validation::Off);
        Self([Setup::lavapipe(), weak].map(|setup| Gpu::new(&setup.optional(extensions))))
    }

    /// `misuse` is valid on the one, and on the other a violation whose text has `words`.
    #[track_caller]
    fn forbids<T>(&self, words: &str, misuse: impl Fn(&Gpu) -> T) {
        misuse(&self.0[0]);
        self.only_forbids(words, misuse);
    }

    #[track_caller]
    fn only_forbids<T>(&self, words: &str, misuse: impl Fn(&Gpu) -> T) {
        misuse(&self.0[1]);
        let violations = self.0[1].probe().take_violations();
        assert!(violations.concat().contains(words), "{words}: {violations:?}");
    }

    #[track_caller]
    fn forbids_state(
        &self,
        words: &str,
        change: impl Fn(&mut vk::GraphicsPipelineCreateInfo),
        state: &Graphics,
    ) {
        self.forbids(words, |gpu| {
            let pass = gpu.pass(Api::RenderPass, &[gpu.image(target(RGBA8, 4, 4))]);
            let made = state.with_info(gpu, &pass, |mut info| {
                change(&mut info);
                gpu.pipeline_from(state.cache, info)
            });
            assert_eq!(made.is_ok(), gpu.probe().violations().is_empty(), "{words}");
        });
    }
}

fn changed(change: impl FnOnce(&mut Graphics)) -> Graphics {
    let mut state = Graphics::new(WHITE);
    change(&mut state);
    state
}

/// `words` without any capability but `Shader`, `Geometry` and `Tessellation`.
fn undeclared(words: &[u32]) -> Vec<u32> {
    let count = words[5..].chunks(2).take_while(|it| it[0] == 0x2_0011).count();
    let (capabilities, rest) = words[5..].split_at(2 * count);
    let kept = capabilities.chunks(2).filter(|it| it[1] <= 3).flatten();
    words[..5].iter().chain(kept).chain(rest).copied().collect()
}

#[test]
fn by_capability_and_by_built_in() {
    let hidden = "shaderClipDistance+shaderCullDistance+multiViewport+geometryStreams+\
                  shaderTessellationAndGeometryPointSize";
    let pair = Pair::new(&format!("hide={hidden}"), &[vk::EXT_TRANSFORM_FEEDBACK_NAME]);
    let geometry = "layout(points) in; layout(points, max_vertices = 1) out;";
    let streams = format!("{geometry} layout(location = 0, stream = 1) out float x;");
    let cases = [
        ("shaderClipDistance", Stage::VERTEX, "", "gl_ClipDistance[0] = 1;"),
        ("shaderCullDistance", Stage::VERTEX, "", "gl_CullDistance[0] = 1;"),
        ("shaderClipDistance", Stage::FRAGMENT, "", "gl_FragDepth = gl_ClipDistance[0];"),
        (
            "shaderClipDistance",
            Stage::GEOMETRY,
            geometry,
            "gl_Position.x = gl_in[0].gl_ClipDistance[0];",
        ),
        ("multiViewport", Stage::GEOMETRY, geometry, "gl_ViewportIndex = 1;"),
        ("geometryStreams", Stage::GEOMETRY, &streams, "x = 1; EmitStreamVertex(1);"),
        ("GeometryPointSize", Stage::GEOMETRY, geometry, "gl_PointSize = 1;"),
        (
            "GeometryPointSize",
            Stage::TESSELLATION_EVALUATION,
            "layout(quads) in;",
            "gl_PointSize = 1;",
        ),
    ];
    for (feature, stage, head, body) in cases {
        let words = glsl(stage, &format!("{head} void main() {{ {body} }}"));
        pair.forbids(feature, |gpu| gpu.try_module(&words));
        pair.only_forbids(feature, |gpu| gpu.try_module(&undeclared(&words)).unwrap_err());
    }
    // `gl_PerVertex` declares the distances here too.
    pair.0[1].try_module(&glsl(Stage::VERTEX, "void main() { gl_PointSize = 1; }")).unwrap();
    let limits = pair.0[1].limits;
    assert_eq!((limits.max_viewports, limits.max_combined_clip_and_cull_distances), (1, 0));
}

#[test]
fn by_pipeline_state() {
    let hidden = "depthClamp+fillModeNonSolid+multiViewport+dualSrcBlend+logicOp+\
                  VK_EXT_depth_clip_enable+scaled-vertex-formats+\
                  vertexAttributeInstanceRateZeroDivisor+extendedDynamicState3PolygonMode";
    let extensions = [
        vk::EXT_DEPTH_CLIP_ENABLE_NAME,
        vk::EXT_EXTENDED_DYNAMIC_STATE3_NAME,
        vk::EXT_VERTEX_ATTRIBUTE_DIVISOR_NAME,
    ];
    let pair = Pair::new(&format!("hide={hidden}"), &extensions);
    let reads = "layout(location = 0) in vec4 at; void main() { gl_Position = at; }";
    let instanced = |format| {
        Graphics::new(WHITE).vertex(reads).attribute(format, 4, vk::VertexInputRate::INSTANCE)
    };
    let second = vk::PipelineColorBlendAttachmentState::default()
        .dst_alpha_blend_factor(vk::BlendFactor::SRC1_ALPHA);
    let states = [
        ("depthClamp", changed(|it| it.rasterization.depth_clamp_enable = 1)),
        ("fillModeNonSolid", changed(|it| it.rasterization.polygon_mode = vk::PolygonMode::LINE)),
        ("dualSrcBlend", changed(|it| it.blend.push(second))),
        ("extendedDynamicState3PolygonMode", changed(|it| it.dynamic.push(D::POLYGON_MODE_EXT))),
        ("R8_SSCALED, without VERTEX_BUFFER", instanced(F::R8_SSCALED)),
        ("ZeroDivisor", Graphics { divisors: vec![Default::default()], ..instanced(RGBA8) }),
    ];
    for (words, state) in &states {
        pair.forbids_state(words, |_| {}, state);
    }

    let attachments = [Default::default()];
    let logic = vk::PipelineColorBlendStateCreateInfo::default()
        .attachments(&attachments)
        .logic_op_enable(true);
    pair.forbids_state(
        "logicOp",
        |info| info.p_color_blend_state = (&raw const logic).cast(),
        &changed(|_| {}),
    );
    let two = vk::PipelineViewportStateCreateInfo::default().viewport_count(2).scissor_count(2);
    let dynamic = changed(|it| it.dynamic = vec![D::VIEWPORT, D::SCISSOR]);
    pair.forbids_state("multiViewport", |info| info.p_viewport_state = &two, &dynamic);
    let clip = vk::PipelineRasterizationDepthClipStateCreateInfoEXT::default();
    let clipped = changed(|it| it.rasterization.p_next = (&raw const clip).cast());
    pair.only_forbids("depthClipEnable", |gpu| {
        gpu.try_pipeline(&gpu.pass(Api::Dynamic, &[gpu.image(target(RGBA8, 4, 4))]), &clipped)
            .unwrap_err()
    });
}

#[test]
fn by_command() {
    let hidden = "depthClamp+fillModeNonSolid+multiViewport+dualSrcBlend+logicOp+multiDrawIndirect+\
                  transformFeedbackDraw+supportsNonZeroFirstInstance+nullDescriptor";
    let extensions = [
        vk::EXT_EXTENDED_DYNAMIC_STATE3_NAME,
        vk::EXT_TRANSFORM_FEEDBACK_NAME,
        vk::EXT_VERTEX_ATTRIBUTE_DIVISOR_NAME,
    ];
    let pair = Pair::new(&format!("hide={hidden}"), &extensions);
    let gpu = &pair.0[1];
    let state = ash::ext::extended_dynamic_state3::Device::new(&gpu.instance, &gpu.device);
    let feedback = ash::ext::transform_feedback::Device::new(&gpu.instance, &gpu.device);
    let pass = gpu.pass(Api::Dynamic, &[gpu.image(target(RGBA8, 4, 4))]);
    let mut divided = Graphics::new(WHITE).attribute(RGBA8, 4, vk::VertexInputRate::INSTANCE);
    divided.divisors.push(vk::VertexInputBindingDivisorDescriptionKHR::default().divisor(2));
    let (divided, buffer) = (gpu.pipeline(&pass, &divided), gpu.buffer(&[0u32; 16]).handle);
    let second =
        [vk::ColorBlendEquationEXT::default().src_color_blend_factor(vk::BlendFactor::SRC1_COLOR)];
    // SAFETY: the weak layer drops each of these commands, and none is submitted.
    let commands: [(&str, &dyn Fn(vk::CommandBuffer)); 9] = unsafe {
        [
            ("depthClamp", &|cmd| state.cmd_set_depth_clamp_enable(cmd, true)),
            ("fillModeNonSolid", &|cmd| state.cmd_set_polygon_mode(cmd, vk::PolygonMode::POINT)),
            ("logicOp", &|cmd| state.cmd_set_logic_op_enable(cmd, true)),
            ("dualSrcBlend", &|cmd| state.cmd_set_color_blend_equation(cmd, 0, &second)),
            ("multiViewport", &|cmd| gpu.device.cmd_set_scissor(cmd, 1, &[Default::default()])),
            ("multiDrawIndirect", &|cmd| gpu.device.cmd_draw_indirect(cmd, buffer, 0, 2, 16)),
            ("supportsNonZeroFirstInstance", &|cmd| gpu.device.cmd_draw(cmd, 3, 1, 0, 1)),
            ("nullDescriptor", &|cmd| {
                gpu.device.cmd_bind_vertex_buffers(cmd, 0, &[vk::Buffer::null()], &[0])
            }),
            ("transformFeedbackDraw", &|cmd| {
                (feedback.fp().cmd_draw_indirect_byte_count_ext)(cmd, 1, 0, buffer, 0, 0, 4)
            }),
        ]
    };
    for (words, command) in commands {
        let cmd = Cmd { gpu, handle: gpu.command_buffer(vk::CommandBufferLevel::PRIMARY) };
        // SAFETY: the buffer is new.
        unsafe { gpu.device.begin_command_buffer(cmd.handle, &Default::default()) }.unwrap();
        cmd.bind(divided);
        pair.only_forbids(words, |_| command(cmd.handle));
    }
}

#[test]
fn by_a_formats_feature_bits() {
    let pair = Pair::new(
        "hide=textureCompressionBC+R16_*NORM:SAMPLED_IMAGE_FILTER_LINEAR+R8_UNORM:COLOR_ATTACHMENT_BLEND",
        &[],
    );
    let sampled = |format| texture_2d(format, 4, 4).usage(vk::ImageUsageFlags::SAMPLED);
    assert_eq!(
        pair.0.each_ref().map(|gpu| gpu.supports(&sampled(F::BC7_SRGB_BLOCK))),
        [true, false]
    );
    // SAFETY: the create-info is valid, and the image that is made goes with the device.
    pair.forbids("BC7_SRGB_BLOCK", |gpu| unsafe {
        gpu.device
            .create_image(&sampled(F::BC7_SRGB_BLOCK), None)
            .map(|it| gpu.own(it, ash::Device::destroy_image))
    });
    pair.forbids("R16_UNORM, without SAMPLED_IMAGE_FILTER_LINEAR", |gpu| {
        let linear = gpu.sampler(vk::SamplerCreateInfo::default().mag_filter(vk::Filter::LINEAR));
        gpu.set(&[Binding::combined(gpu.image(sampled(F::R16_UNORM)).view, linear)])
    });
    let blending = changed(|it| {
        it.blend.push(vk::PipelineColorBlendAttachmentState::default().blend_enable(true))
    });
    for api in [Api::RenderPass, Api::Dynamic] {
        pair.forbids("COLOR_ATTACHMENT_BLEND", |gpu| {
            gpu.try_pipeline(&gpu.pass(api, &[gpu.image(target(F::R8_UNORM, 4, 4))]), &blending)
        });
    }
}

#[test]
fn by_null_descriptors_and_lowered_limits() {
    let pair = Pair::new(
        "hide=nullDescriptor,maxVertexOutputComponents=64,minStorageBufferOffsetAlignment=64",
        &[],
    );
    pair.only_forbids("a null image view", |gpu| {
        gpu.set(&[Binding::texture(vk::ImageView::null())])
    });
    pair.forbids("an offset of 16", |gpu| {
        let mut binding =
            Binding::buffer(vk::DescriptorType::STORAGE_BUFFER, &gpu.buffer(&[0u32; 8]), 4);
        binding.buffers[0].offset = 16;
        gpu.set(&[binding])
    });
    let outputs = |first| {
        glsl(
            Stage::VERTEX,
            &format!("layout(location = {first}) out mat4 m[2]; void main() {{ m[0][0].x = 1; }}"),
        )
    };
    pair.0[1].try_module(&outputs(8)).unwrap();
    pair.forbids("68 components", |gpu| gpu.try_module(&outputs(9)));
}

#[test]
fn without_robustness_2_a_read_past_a_range_finds_what_lies_there() {
    let reads = "
        layout(binding = 0) uniform Uniforms { uvec4 uniforms[2]; };
        layout(binding = 1) buffer Storage { uvec4 storage[]; };
        layout(binding = 2) buffer Result { uint result[2]; };
        void main() { result[0] = uniforms[1].x; result[1] = storage[1].x; }";
    let cases = [
        ("", 0),
        ("hide=robustBufferAccess2", 7),
        ("mali-g720", 7),
        ("mali-g720,exact-ranges", 0),
        ("mali-g720,give=robustBufferAccess2", 0),
    ];
    for (config, expected) in cases {
        let gpu = Gpu::new(&weakened(config).features(|it| it.robust_buffer_access = vk::TRUE));
        let (data, result) = (gpu.buffer(&[7u32; 8]), gpu.buffer(&[1u32; 2]));
        let half = |ty| Binding::buffer(ty, &data, 16);
        let set = gpu.set(&[
            half(vk::DescriptorType::UNIFORM_BUFFER),
            half(vk::DescriptorType::STORAGE_BUFFER),
            Binding::storage(&result),
        ]);
        let pipeline = gpu.compute(reads, gpu.layout(&[set.layout]), &[]);
        gpu.run(|cmd| {
            cmd.bind(pipeline);
            cmd.bind_sets(pipeline, 0, &[set], &[]);
            cmd.dispatch(1, 1, 1);
        });
        assert_eq!(gpu.read_buffer::<u32>(&result), [expected; 2], "{config}");
    }
}
