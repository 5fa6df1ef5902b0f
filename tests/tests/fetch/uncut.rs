//! Draws whose primitives vkmend cannot take apart: they get barriers between them, and one error.

use vkmend_tests::*;

use crate::profiles::*;
use crate::support::*;

/// Runs `draw` twice with a named pipeline, where each time makes `times` full-screen triangles
/// that vkmend cannot order. Without the driver's order it must say so, once.
fn uncuttable(gpu: &Gpu, api: Api, state: &Graphics, times: usize, draw: impl Fn(Cmd)) {
    let (image, errors_before) = (canvas(gpu), errors(gpu).len());
    let pass = gpu.pass(api, &[image]);
    let pipeline = gpu.pipeline(&pass, state);
    let name = vk::DebugUtilsObjectNameInfoEXT::default()
        .object_handle(pipeline.handle)
        .object_name(c"smoke");
    let utils = ash::ext::debug_utils::Device::new(&gpu.instance, &gpu.device);
    // SAFETY: the pipeline is the device's.
    unsafe { utils.set_debug_utils_object_name(&name) }.unwrap();
    let trace = traced(gpu, || {
        gpu.run(|cmd| {
            cmd.bind(pipeline);
            cmd.push(pipeline, &[5]);
            cmd.render(&pass, || (0..2).for_each(|_| draw(cmd)));
        })
    });
    assert_mixed(gpu, &image, &vec![5; 2 * times]);
    if has_order(gpu) {
        assert_eq!((trace.barriers, errors(gpu).len()), (0, 0));
    } else {
        trace.assert_barrier_before_each();
        assert!(trace.draws.iter().all(|draw| draw.instances == 1), "{trace:?}");
        assert_eq!(errors(gpu).len(), errors_before + 1, "{:?}", errors(gpu));
        assert_error(gpu, "smoke");
    }
}

#[test]
fn indirect_draws_get_barriers_and_one_error() {
    each(all(), |gpu| {
        both_ways(gpu, |api| {
            let records = gpu.buffer(&[[3u32, 1, 0, 0, 0]; 2]).handle;
            let indices = gpu.buffer(&[0u16, 1, 2]).handle;
            uncuttable(gpu, api, &mixer(), 4, |cmd| {
                record!(cmd, cmd_draw_indirect(records, 0, 2, 20));
                record!(cmd, cmd_bind_index_buffer(indices, 0, vk::IndexType::UINT16));
                record!(cmd, cmd_draw_indexed_indirect(records, 0, 2, 20));
            });
        });
    });
}

const CORNER: &str = "vec4 corner(int n) { return vec4(vec2(n & 1, n >> 1) * 4.0 - 1.0, 0, 1); }";

#[test]
fn geometry_tessellation_and_mesh_shaders_get_barriers_and_one_error() {
    use vk::ShaderStageFlags as S;
    let base = mixer().vertex("void main() { gl_Position = vec4(0); }");
    let geometry = base.clone().stage(
        S::GEOMETRY,
        format!(
            "layout(triangles) in; layout(triangle_strip, max_vertices = 3) out; {CORNER}
            void main() {{ for (int n = 0; n < 3; n++) {{ gl_Position = corner(n); EmitVertex(); }} }}"
        ),
    );
    let control = "layout(vertices = 3) out;
        void main() { gl_TessLevelInner[0] = 1; gl_TessLevelOuter[gl_InvocationID] = 1; }";
    let evaluation = "layout(triangles) in;
        void main() { gl_Position = vec4(gl_TessCoord.xy * 4.0 - 1.0, 0, 1); }";
    let tessellation = (base.clone().topology(vk::PrimitiveTopology::PATCH_LIST))
        .stage(S::TESSELLATION_CONTROL, control)
        .stage(S::TESSELLATION_EVALUATION, evaluation);
    let source = format!(
        "#extension GL_EXT_mesh_shader : require
        layout(triangles, max_vertices = 3, max_primitives = 1) out; {CORNER}
        void main() {{
            SetMeshOutputsEXT(3, 1);
            for (int n = 0; n < 3; n++) gl_MeshVerticesEXT[n].gl_Position = corner(n);
            gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2);
        }}"
    );
    let mut mesh =
        base.stage(S::MESH_EXT, glsl_with(S::MESH_EXT, &source, &["--target-env", "vulkan1.2"]));
    mesh.stages.retain(|(stage, _)| *stage != S::VERTEX);

    let setups = featureful(vec![lavapipe(""), lavapipe("no-order")]);
    each(changed(setups, |setup| setup.extensions(&[vk::EXT_MESH_SHADER_NAME])), |gpu| {
        let table = ash::ext::mesh_shader::Device::new(&gpu.instance, &gpu.device);
        both_ways(gpu, |api| {
            uncuttable(gpu, api, &geometry, 1, |cmd| cmd.draw(0..3));
            uncuttable(gpu, api, &tessellation, 1, |cmd| cmd.draw(0..3));
            uncuttable(
                gpu,
                api,
                &mesh,
                1,
                |cmd| record!(cmd, table => cmd_draw_mesh_tasks(1, 1, 1)),
            );
        });
    });
}

#[test]
fn an_indirect_count_gets_a_barrier_and_one_error() {
    each(vec![lavapipe(""), lavapipe("no-order,no-local-read")], |gpu| {
        both_ways(gpu, |api| {
            let (records, count) = (gpu.buffer(&[3u32, 1, 0, 0]), gpu.buffer(&[1u32]));
            uncuttable(gpu, api, &mixer(), 1, |cmd| {
                record!(cmd, cmd_draw_indirect_count(records.handle, 0, count.handle, 0, 1, 16));
            });
        });
    });
}

/// It is too long for a list, and for repeating.
#[test]
fn a_huge_indexed_fan_gets_a_barrier_and_one_error() {
    each([lavapipe("no-order")], |gpu| {
        let indices = gpu.buffer(&[&[0u16, 1][..], &[2; 64_999]].concat());
        let state = mixer().topology(vk::PrimitiveTopology::TRIANGLE_FAN);
        uncuttable(gpu, Api::RenderPass, &state, 1, |cmd| {
            record!(cmd, cmd_bind_index_buffer(indices.handle, 0, vk::IndexType::UINT16));
            record!(cmd, cmd_draw_indexed(65_001, 1, 0, 0, 0));
        });
    });
}
