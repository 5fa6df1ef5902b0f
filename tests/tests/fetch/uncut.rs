//! Draws whose primitives vkmend cannot take apart. They get barriers between them, and a warning
//! unless `order=draws` asks for that.

use vkmend_tests::*;

use crate::profiles::*;
use crate::support::*;

fn in_both_orders(setups: Vec<Setup>) -> Vec<Setup> {
    [setups.clone(), changed(setups, |setup| setup.set("order", "draws"))].concat()
}

/// Runs `draw` twice, where each time makes `times` full-screen triangles that vkmend cannot order.
fn uncuttable(gpu: &Gpu, api: Api, state: &Graphics, times: usize, draw: impl Fn(Cmd)) {
    let image = canvas(gpu);
    let pass = gpu.pass(api, &[image]);
    let pipeline = gpu.pipeline(&pass, state);
    let trace = traced(gpu, || {
        gpu.run(|cmd| {
            cmd.bind(pipeline);
            cmd.push(pipeline, &[5]);
            cmd.render(&pass, || (0..2).for_each(|_| draw(cmd)));
        })
    });
    assert_mixed(gpu, &image, &vec![5; 2 * times]);
    if has_order(gpu) || gpu.log().contains("barriers between draws") {
        assert!(errors(gpu).is_empty() && !gpu.log().contains("vkmend: warn"), "{}", gpu.log());
    } else {
        assert_inexact(gpu, "fetch-order");
    }
    if has_order(gpu) {
        assert_eq!(trace.barriers, 0);
    } else {
        trace.assert_barrier_before_each();
        assert!(trace.draws.iter().all(|draw| draw.instances == 1), "{trace:?}");
    }
}

#[test]
fn indirect_draws_get_barriers() {
    each(in_both_orders(all()), |gpu| {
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
fn tessellation_mesh_and_storing_geometry_shaders_get_barriers() {
    use vk::ShaderStageFlags as S;
    let base = mixer().vertex("void main() { gl_Position = vec4(0); }");
    let geometry = base.clone().stage(
        S::GEOMETRY,
        format!(
            "layout(triangles) in; layout(triangle_strip, max_vertices = 4) out; {CORNER}
            layout(binding = 0) buffer Counter {{ uint count; }};
            void main() {{
                count++;
                for (int n = 0; n < 3; n++) {{ gl_Position = corner(n); EmitVertex(); }}
            }}"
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

    let setups = in_both_orders(featureful(vec![lavapipe(""), lavapipe("no-order")]));
    each(changed(setups, |setup| setup.extensions(&[vk::EXT_MESH_SHADER_NAME])), |gpu| {
        let table = ash::ext::mesh_shader::Device::new(&gpu.instance, &gpu.device);
        both_ways(gpu, |api| {
            let set = gpu.set(&[Binding::storage(&gpu.buffer(&[0u32]))]);
            let layout = gpu.layout(&[set.layout]);
            uncuttable(gpu, api, &geometry.clone().layout(layout), 1, |cmd| {
                let point = vk::PipelineBindPoint::GRAPHICS;
                record!(cmd, cmd_bind_descriptor_sets(point, layout, 0, &[set.handle], &[]));
                cmd.draw(0..3);
            });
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
fn an_indirect_count_gets_a_barrier() {
    each(in_both_orders(vec![lavapipe(""), lavapipe("no-order,no-local-read")]), |gpu| {
        both_ways(gpu, |api| {
            let (records, count) = (gpu.buffer(&[3u32, 1, 0, 0]), gpu.buffer(&[1u32]));
            uncuttable(gpu, api, &mixer(), 1, |cmd| {
                record!(cmd, cmd_draw_indirect_count(records.handle, 0, count.handle, 0, 1, 16));
            });
        });
    });
}
