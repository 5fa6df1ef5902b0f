//! What the layer cannot make is lost alone: its call succeeds, and the draws around it are right.

use rspirv::spirv::Op;
use vkmend::module::instructions;
use vkmend_tests::*;

use crate::support::*;

/// An opcode that is newer than the layer.
const UNKNOWN: u32 = 0xfff0;

/// A pipeline whose clip distances are counted by such an operation.
fn unserved() -> Graphics {
    let mut words = glsl(
        vk::ShaderStageFlags::VERTEX,
        "layout(constant_id = 0) const int COUNT = 1;
        out float gl_ClipDistance[COUNT + 1];
        void main() {
            gl_Position = vec4(gl_VertexIndex & 1, gl_VertexIndex >> 1, 0, 0.5);
            gl_ClipDistance[0] = gl_VertexIndex - 1;
        }",
    );
    let sum = instructions(&words).find(|inst| inst.is(Op::SpecConstantOp)).unwrap().offset();
    words[sum + 3] = UNKNOWN;
    filler().stage(vk::ShaderStageFlags::VERTEX, words)
}

/// A shader that uses a 1D image with an instruction that is newer than the layer.
fn too_new(stage: vk::ShaderStageFlags, body: &str) -> Vec<u32> {
    let mut words = glsl(stage, &format!("layout(binding = 0) uniform usampler1D line; {body}"));
    let fetch = instructions(&words).find(|inst| inst.is(Op::ImageFetch)).unwrap().offset();
    words[fetch] = words[fetch] & !0xffff | UNKNOWN;
    words
}

fn setup() -> Setup {
    Setup::lavapipe().weak("no-1d".parse().unwrap()).mend().set("clip_distance", "true")
}

#[test]
fn the_draws_of_a_lost_pipeline_are_left_out_and_logged_once() {
    let reads =
        "layout(location = 0) out uint color; void main() { color = texelFetch(line, 0, 0).x; }";
    let module = filler()
        .stage(vk::ShaderStageFlags::FRAGMENT, too_new(vk::ShaderStageFlags::FRAGMENT, reads));
    // The first one's module reaches validation, which does not know the opcode either.
    for (state, validation) in [(unserved(), Validation::Off), (module, Validation::Core)] {
        let gpu =
            Gpu::new(&setup().extensions(&[vk::EXT_SHADER_TILE_IMAGE_NAME]).validation(validation));
        let canvas = canvas(&gpu);
        let pass = gpu.pass(Api::RenderPass, &[canvas]);
        let lost = gpu.pipeline(&pass, &state);
        // A pass that fetches goes through the layer again when it ends. The other need not.
        for (kept, expected) in [(mixer(), mix(5, &[3, 4])), (filler(), 4)] {
            let kept = gpu.pipeline(&pass, &kept);
            let draws = |cmd: Cmd| {
                for (pipeline, value) in [(kept, 3), (lost, 9), (kept, 4), (lost, 9)] {
                    paint(cmd, pipeline, value);
                }
            };
            let secondary = gpu.secondary(&pass, 0, vk::Framebuffer::null(), draws);
            for is_secondary in [false, true] {
                paint_all(&gpu, &pass, gpu.pipeline(&pass, &filler()), &[5]);
                gpu.run(|cmd| match is_secondary {
                    true => cmd.execute(&pass, &[secondary]),
                    false => cmd.render(&pass, || draws(cmd)),
                });
                assert_all(&gpu.read(&canvas), expected);
            }
        }
        assert_eq!(errors(&gpu).len(), 1, "{}", gpu.log());
        assert_error(&gpu, "is lost: ");
    }
}

/// The library discards, so the state of the stages after the rasterizer is ignored and may dangle.
#[test]
fn what_links_a_lost_library_is_lost() {
    use vk::GraphicsPipelineLibraryFlagsEXT as Parts;

    let extensions = [
        vk::KHR_PIPELINE_LIBRARY_NAME,
        vk::EXT_GRAPHICS_PIPELINE_LIBRARY_NAME,
        vk::EXT_SHADER_TILE_IMAGE_NAME,
    ];
    let gpu = Gpu::new(&setup().extensions(&extensions).validation(Validation::Off));
    let canvas = canvas(&gpu);
    let pass = gpu.pass(Api::RenderPass, &[canvas]);
    let body = "void main() { gl_Position = vec4(texelFetch(line, 0, 0)); }";
    let mut state =
        filler().stage(vk::ShaderStageFlags::VERTEX, too_new(vk::ShaderStageFlags::VERTEX, body));
    state.rasterization.rasterizer_discard_enable = vk::TRUE;
    let lost = state.with_info(&gpu, &pass, |info| {
        let part = |parts| vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(parts);
        let (mut shaders, mut rest) = (
            part(Parts::PRE_RASTERIZATION_SHADERS),
            part(Parts::VERTEX_INPUT_INTERFACE | Parts::FRAGMENT_OUTPUT_INTERFACE),
        );
        let library = info.flags(vk::PipelineCreateFlags::LIBRARY_KHR).push_next(&mut shaders);
        let libraries = [gpu.pipeline_from(state.cache, library)?.handle];
        let mut link = vk::PipelineLibraryCreateInfoKHR::default().libraries(&libraries);
        let mut info = info.stages(&[]).push_next(&mut rest).push_next(&mut link);
        info.p_color_blend_state = std::ptr::dangling();
        gpu.pipeline_from(state.cache, info)
    });
    paint_all(&gpu, &pass, gpu.pipeline(&pass, &filler()), &[5]);
    paint_all(&gpu, &pass, lost.unwrap(), &[9]);
    assert_all(&gpu.read(&canvas), 5);
    assert_error(&gpu, "is lost: ");
}

#[test]
fn a_lost_compute_shader_does_nothing() {
    let body = "layout(binding = 1) buffer Out { uint sum; }; void main() { sum = texelFetch(line, 0, 0).x; }";
    let gpu = Gpu::new(&setup());
    let (line, sum) = (gpu.image_with(texture_1d(R32, 1), &[10_u32]), gpu.buffer(&[7_u32]));
    let sampler = gpu.sampler(Default::default());
    let set = gpu.set(&[Binding::combined(line.view, sampler), Binding::storage(&sum)]);
    let words = too_new(vk::ShaderStageFlags::COMPUTE, body);
    let pipeline = gpu.compute(words, gpu.layout(&[set.layout]), &[]);
    gpu.run(|cmd| {
        cmd.bind(pipeline);
        cmd.bind_sets(pipeline, 0, &[set], &[]);
        cmd.dispatch(1, 1, 1);
    });
    assert_eq!(gpu.read_buffer::<u32>(&sum), [7]);
    assert_error(&gpu, "is lost: ");
}

/// The first device keeps no pipelines, and the second does.
#[test]
fn a_lost_pipeline_draws_nothing_where_no_draw_is_hooked() {
    use vk::ShaderStageFlags as Stages;

    let reads =
        "layout(location = 0) out uint color; void main() { color = texelFetch(line, 0, 0).x; }";
    let plain = filler().stage(Stages::FRAGMENT, too_new(Stages::FRAGMENT, reads));
    let tessellated = (plain.clone().topology(vk::PrimitiveTopology::PATCH_LIST))
        .stage(Stages::TESSELLATION_CONTROL, "layout(vertices = 3) out; void main() {}")
        .stage(Stages::TESSELLATION_EVALUATION, "layout(triangles) in; void main() {}");
    let bare = Setup::lavapipe().weak("no-1d".parse().unwrap()).mend();
    each([bare.clone(), bare.set("workgroups", "true")], |gpu| {
        let canvas = canvas(gpu);
        let pass = gpu.pass(Api::RenderPass, &[canvas]);
        paint_all(gpu, &pass, gpu.pipeline(&pass, &filler()), &[5]);
        for state in [&plain, &tessellated] {
            paint_all(gpu, &pass, gpu.pipeline(&pass, state), &[9]);
        }
        assert_all(&gpu.read(&canvas), 5);
        let body = "shared uint sum; void main() { sum = texelFetch(line, 0, 0).x; }";
        gpu.compute(too_new(Stages::COMPUTE, body), gpu.layout(&[]), &[]);
        assert_error(gpu, "is lost: ");
    });
}

#[test]
fn the_shaders_that_draw_nothing_are_built_from_their_source() {
    for name in ["vertex.vert", "control.tesc", "evaluation.tese", "mesh.mesh", "fragment.frag"] {
        assert_built_from_source(&format!("layer/runtime/src/pipeline/lost/{name}"));
    }
}
