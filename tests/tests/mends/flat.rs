//! Shaders with wrong interpolation decorations, drawn through the layer.

use vk::ShaderStageFlags as Stage;
use vkmend_tests::*;

const SIZE: u32 = 8;

/// Each corner has other integers, so interpolating them gives other pixels.
fn scene() -> Graphics {
    let varyings = "
        struct Pair { int first; uvec2 second; };
        layout(location = 0) flat WAY int scalar;
        layout(location = 1) flat WAY ivec2 array[2];
        layout(location = 3) flat WAY Pair pair;
        layout(location = 5) WAY Block { float ramp; flat uint member; } block;
        struct Mixed { float ramp; int member; };
        layout(location = 7) flat WAY Mixed mixed;";
    let vertex = "void main() {
        int i = gl_VertexIndex;
        vec2 uv = vec2(i & 1, i >> 1) * 2.0;
        gl_Position = vec4(uv * 2.0 - 1.0, 0.0, 1.0);
        scalar = 1 + 1000 * i;
        array = ivec2[](ivec2(0), ivec2(0, 20 - 3000 * i));
        pair = Pair(300 + 7000 * i, uvec2(4000 + 9000 * i));
        block.ramp = uv.x;
        block.member = 5 + 1000 * i;
        mixed = Mixed(uv.y, 60 + 2000 * i);
    }";
    let fragment = "layout(location = 0) out ivec4 color;
        void main() {
            Mixed local = mixed;
            color = ivec4(scalar + array[1].y + pair.first + pair.second.y, block.member + local.member,
                          int(block.ramp * 8.0) + 8 * int(local.ramp * 8.0), gl_SampleMaskIn[0] + gl_SampleID);
        }";
    let stage =
        |stage, way, main| without_flat(&glsl(stage, &(varyings.replace("WAY", way) + main)));
    Graphics::new(stage(Stage::FRAGMENT, "in", fragment)).vertex(stage(
        Stage::VERTEX,
        "out",
        vertex,
    ))
}

/// One module for both stages. They read one input variable, through one function, and it is a
/// vertex attribute for one and an integer varying for the other. The output is `Flat` too.
fn shared_module() -> Vec<u32> {
    assemble(
        r#"OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %vertex "main" %in %out %position
        OpEntryPoint Fragment %fragment "main" %in %out
        OpExecutionMode %fragment OriginUpperLeft
        OpDecorate %in Location 0
        OpDecorate %out Location 0
        OpDecorate %out Flat
        OpDecorate %position BuiltIn Position
        %void = OpTypeVoid
        %action = OpTypeFunction %void
        %int = OpTypeInt 32 1
        %ivec4 = OpTypeVector %int 4
        %float = OpTypeFloat 32
        %vec4 = OpTypeVector %float 4
        %getter = OpTypeFunction %ivec4
        %in_ivec4 = OpTypePointer Input %ivec4
        %out_ivec4 = OpTypePointer Output %ivec4
        %out_vec4 = OpTypePointer Output %vec4
        %in = OpVariable %in_ivec4 Input
        %out = OpVariable %out_ivec4 Output
        %position = OpVariable %out_vec4 Output
        %forward = OpFunction %ivec4 None %getter
        %1 = OpLabel
        %value = OpLoad %ivec4 %in
        OpStore %out %value
        OpReturnValue %value
        OpFunctionEnd
        %vertex = OpFunction %void None %action
        %2 = OpLabel
        %corner = OpFunctionCall %ivec4 %forward
        %place = OpConvertSToF %vec4 %corner
        OpStore %position %place
        OpReturn
        OpFunctionEnd
        %fragment = OpFunction %void None %action
        %3 = OpLabel
        %color = OpFunctionCall %ivec4 %forward
        OpReturn
        OpFunctionEnd"#,
    )
}

fn draw(gpu: &Gpu, state: &Graphics, vertices: &[Buffer]) -> Vec<[i32; 4]> {
    let image = gpu.image(target(vk::Format::R32G32B32A32_SINT, SIZE, SIZE));
    let pass = gpu.pass(Api::RenderPass, &[image]);
    let pipeline = gpu.pipeline(&pass, state);
    gpu.run(|cmd| {
        cmd.render(&pass, || {
            cmd.bind(pipeline);
            if !vertices.is_empty() {
                cmd.bind_vertices(vertices);
            }
            cmd.draw(0..3);
        })
    });
    gpu.read(&image)
}

fn drivers() -> [Setup; 3] {
    Driver::ALL.map(|driver| Setup::new(driver).mend())
}

#[test]
fn integers_come_from_the_provoking_vertex_and_the_float_beside_them_is_interpolated() {
    let expected: Vec<_> = (0..SIZE * SIZE).map(|at| [4321, 65, at as i32, 1]).collect();
    each(drivers(), |gpu| assert_same(&draw(gpu, &scene(), &[]), &expected));
}

#[test]
fn variables_shared_by_both_stages_are_split() {
    let corners = [[-1, -1, 0, 1], [3, -1, 0, 1], [-1, 3, 0, 1]];
    let format = vk::Format::R32G32B32A32_SINT;
    let state = Graphics::new(shared_module()).vertex(shared_module());
    let state = state.attribute(format, 16, vk::VertexInputRate::VERTEX);
    each(drivers(), |gpu| assert_all(&draw(gpu, &state, &[gpu.buffer(&corners)]), corners[0]));
}

#[test]
fn a_valid_module_reaches_the_driver_as_it_came() {
    let gpu = Gpu::new(&Setup::lavapipe().mend());
    let source = "layout(location = 0) flat in int i; layout(location = 1) centroid in float f;
        layout(location = 0) out vec4 color; void main() { color = vec4(i, f, gl_SampleID, 1); }";
    let words = glsl(Stage::FRAGMENT, source);
    gpu.probe().clear();
    gpu.try_module(&words).unwrap();
    assert_eq!(gpu.probe().modules(), [words]);
}

#[test]
fn with_the_mend_off_the_modules_are_invalid() {
    let gpu = Gpu::new(&Setup::lavapipe().mend().set("flat", "false"));
    let (_, fragment) = scene().stages.into_iter().find(|s| s.0 == Stage::FRAGMENT).unwrap();
    for words in [fragment.words(Stage::FRAGMENT), shared_module()] {
        _ = gpu.try_module(&words);
        let messages = gpu.instance.take_messages();
        assert!(messages.iter().any(|message| message.contains("Flat")), "{messages:?}");
    }
}

#[test]
fn a_module_that_cannot_be_repaired_reaches_the_driver_as_it_came() {
    let source = include_str!("../../shaders/flat/shared-structure.spvasm");
    let initialized = "%null = OpConstantNull %mixed\n%color = OpVariable %out Output %null";
    let words = assemble(&source.replace("%color = OpVariable %out Output", initialized));
    let gpu = Gpu::new(&Setup::lavapipe().mend().validation(Validation::Off));
    gpu.probe().clear();
    gpu.try_module(&words).unwrap();
    assert_eq!(gpu.probe().modules(), [words]);
    assert!(gpu.log().contains("is not repaired"), "{}", gpu.log());
}
