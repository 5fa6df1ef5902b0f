//! Order among the primitives that a geometry shader emits.
//!
//! As in [`crate::primitives`], fixed-function blending gives the picture to expect.

use vk::PrimitiveTopology as T;
use vkmend_tests::*;

use crate::draws::*;
use crate::primitives::{CORNERS, LISTS, STRIPS, plain_draws, restarting_draws, with_built_ins};
use crate::profiles::*;
use crate::support::*;

const VERTEX: &str = "
    layout(location = 0) in vec2 pixel;
    layout(location = 0) out int vertex;
    void main() {
        gl_Position = vec4(pixel / 8.0 - 1.0, 0, 1);
        vertex = gl_VertexIndex + gl_InstanceIndex * 8 + gl_BaseVertex + gl_BaseInstance * 4;
    }";

/// Emits overlapping strips, whose lengths depend on the primitive, from every vertex that it gets.
const GEOMETRY: &str = "
    layout(location = 0) in int vertex[];
    layout(location = 0) flat out ivec2 seen;
    const vec2 OFFSETS[] = { {-.3, -.3}, {.4, -.2}, {-.2, .4}, {.1, -.4}, {.4, .3}, {-.4, .1} };
    void emit(int n) {
        int from = n % gl_in.length(), all = 0;
        for (int at = 0; at < gl_in.length(); at++) all += vertex[at] * (at + 1);
        gl_Position = gl_in[from].gl_Position + vec4(OFFSETS[n], 0, 0);
        gl_PointSize = 5.0;
        gl_PrimitiveID = gl_PrimitiveIDIn * 2 + 1;
        seen = ivec2(all, n + 8 * gl_InvocationID);
        EmitVertex();
    }
    void main() {
        for (int n = 0; n < VERTICES; n++) {
            emit(n);
            if (n == gl_PrimitiveIDIn % 4 * 2) EndPrimitive();
        }
    }";

const FRAGMENT: &str = "
    #ifdef FETCH
    #extension GL_EXT_shader_tile_image : require
    layout(location = 0) tileImageEXT attachmentEXT last;
    #endif
    layout(location = 0) flat in ivec2 seen;
    layout(location = 0) out vec4 color;
    void main() {
        color = vec4(seen + 1, gl_PrimitiveID + (FRONT ? 32 : 0), 0.5);
        #ifdef FETCH
        color += colorAttachmentReadEXT(last) * 0.5;
        #endif
    }";

#[derive(Clone, Copy, Debug)]
struct Case {
    topology: T,
    output: &'static str,
    vertices: u32,
    invocations: u32,
    facing: bool,
    change: fn(&mut Graphics),
}

const CASE: Case = Case {
    topology: T::TRIANGLE_LIST,
    output: "triangle_strip",
    vertices: 6,
    invocations: 1,
    facing: true,
    change: |_| {},
};

impl Case {
    fn state(self, fetch: bool) -> Graphics {
        let Self { topology, output, vertices, invocations, facing, change } = self;
        let input = match topology {
            T::POINT_LIST => "points",
            T::LINE_LIST | T::LINE_STRIP => "lines",
            T::LINE_LIST_WITH_ADJACENCY | T::LINE_STRIP_WITH_ADJACENCY => "lines_adjacency",
            T::TRIANGLE_LIST | T::TRIANGLE_STRIP | T::TRIANGLE_FAN => "triangles",
            _ => "triangles_adjacency",
        };
        let geometry = format!(
            "layout({input}, invocations = {invocations}) in;
            layout({output}, max_vertices = {vertices}) out;
            const int VERTICES = {vertices};
            {GEOMETRY}"
        );
        let front = if facing { "gl_FrontFacing" } else { "true" };
        let fetching = if fetch { "#define FETCH" } else { "" };
        let mut state = Graphics::new(format!("#define FRONT {front}\n{fetching}\n{FRAGMENT}"))
            .vertex(VERTEX)
            .stage(vk::ShaderStageFlags::GEOMETRY, geometry)
            .attribute(vk::Format::R32G32_SFLOAT, 8, vk::VertexInputRate::VERTEX)
            .topology(topology);
        state.blend = vec![crate::primitives::halving(!fetch)];
        change(&mut state);
        state
    }

    fn check(self, gpu: &Gpu, draws: &[Draw]) {
        let image = gpu.image(target(RGBA32F, 16, 16));
        let info = PassInfo::new(*gpu.apis().last().unwrap(), &[image]);
        let pass = gpu.pass_from(info.clear(0, clear_color([0.; 4])));
        let [blending, fetching] =
            [false, true].map(|fetch| gpu.pipeline(&pass, &self.state(fetch)));
        let vertices = gpu.buffer(&CORNERS);
        let counts = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::PIPELINE_STATISTICS)
            .pipeline_statistics(vk::QueryPipelineStatisticFlags::GEOMETRY_SHADER_PRIMITIVES)
            .query_count(1);
        // SAFETY: the feature is enabled.
        let counts = unsafe { gpu.device.create_query_pool(&counts, None) }.unwrap();
        gpu.own(counts, ash::Device::destroy_query_pool);
        for draw in draws {
            let picture = |pipeline| {
                gpu.run(|cmd| {
                    cmd.bind(pipeline);
                    cmd.bind_vertices(&[vertices]);
                    record!(cmd, cmd_reset_query_pool(counts, 0, 1));
                    record!(cmd, cmd_begin_query(counts, 0, Default::default()));
                    cmd.render(&pass, || draw.record(cmd));
                    record!(cmd, cmd_end_query(counts, 0));
                });
                let mut emitted = [0_u32];
                // SAFETY: the query has ended.
                unsafe {
                    gpu.device.get_query_pool_results(counts, 0, &mut emitted, Default::default())
                }
                .unwrap();
                (gpu.read::<[f32; 4]>(&image), emitted[0])
            };
            gpu.case((self, draw), || {
                let (expected, emitted) = picture(blending);
                assert!(expected.iter().any(|texel| texel[3] > 0.5), "nothing overlaps");
                let trace = traced(gpu, || assert_close(&picture(fetching).0, &expected, 1e-3));
                trace.assert_barrier_before_each();
                assert!(trace.draws.len() >= emitted as usize, "{emitted} primitives in {trace:?}");
            });
        }
    }
}

fn with_geometry(test: impl Fn(&Gpu)) {
    quietly(with_built_ins(), test);
}

/// The most capable of them, for the cases that do not depend on the kind of pass.
fn once(test: impl Fn(&Gpu)) {
    let setup = with_built_ins().swap_remove(0);
    quietly(vec![setup.extensions(&[vk::EXT_PROVOKING_VERTEX_NAME])], test);
}

#[test]
fn points_lines_and_triangles_of_several_invocations() {
    with_geometry(|gpu| {
        for output in ["points", "line_strip", "triangle_strip"] {
            Case { output, invocations: 2, ..CASE }.check(gpu, &plain_draws()[..2]);
        }
    });
}

#[test]
fn every_input_topology() {
    let adjacent = [
        T::LINE_LIST_WITH_ADJACENCY,
        T::LINE_STRIP_WITH_ADJACENCY,
        T::TRIANGLE_LIST_WITH_ADJACENCY,
        T::TRIANGLE_STRIP_WITH_ADJACENCY,
    ];
    let draws = [direct(1, 13), indexed(&[4, 1, 7, 0, 9, 2, 5, 11, 3, 8, 10, 6])];
    once(|gpu| {
        for topology in [&LISTS[..], &STRIPS, &adjacent].concat() {
            Case { topology, facing: false, ..CASE }.check(gpu, &draws);
        }
    });
}

#[test]
fn restarts_culling_and_the_last_vertex_provoking() {
    let changes: [fn(&mut Graphics); 2] = [
        |state| (state.restart, state.rasterization.cull_mode) = (true, vk::CullModeFlags::BACK),
        |state| (state.restart, state.provoking_last) = (true, true),
    ];
    once(|gpu| {
        for (topology, change) in
            STRIPS.into_iter().flat_map(|it| changes.map(|change| (it, change)))
        {
            Case { topology, change, facing: false, ..CASE }.check(gpu, &restarting_draws());
        }
    });
}

#[test]
fn a_shader_that_emits_one_primitive_is_not_repeated_and_may_store() {
    let geometry = "layout(triangles) in; layout(triangle_strip, max_vertices = 3) out;
        layout(binding = 0) buffer Counter { uint count; };
        void main() {
            atomicAdd(count, 1u);
            for (int n = 0; n < 3; n++) { gl_Position = gl_in[n].gl_Position; EmitVertex(); }
        }";
    let vertex = "void main() {
        gl_Position = vec4(vec2(gl_VertexIndex % 3 & 1, gl_VertexIndex % 3 >> 1) * 4.0 - 1.0, 0, 1);
    }";
    once(|gpu| {
        let (image, counter) = (canvas(gpu), gpu.buffer(&[0_u32]));
        let (pass, set) =
            (gpu.pass(Api::RenderPass, &[image]), gpu.set(&[Binding::storage(&counter)]));
        let state = mixer().vertex(vertex).stage(vk::ShaderStageFlags::GEOMETRY, geometry);
        let pipeline = gpu.pipeline(&pass, &state.layout(gpu.layout(&[set.layout])));
        let trace = traced(gpu, || {
            gpu.run(|cmd| {
                cmd.bind(pipeline);
                cmd.bind_sets(pipeline, 0, &[set], &[]);
                cmd.push(pipeline, &[5]);
                cmd.render(&pass, || cmd.draw(0..9));
            })
        });
        trace.assert_counts(&[3; 3]);
        trace.assert_barrier_before_each();
        assert_mixed(gpu, &image, &[5; 3]);
        assert_eq!(gpu.read_buffer::<u32>(&counter), [3]);
    });
}
