//! Wireframes where there can be no geometry shader: on a driver without them, and with multiview.

use ash::ext;
use vk::{
    BufferUsageFlags as Usage, CullModeFlags as Cull, DynamicState as Dynamic, IndexType,
    PolygonMode, PrimitiveTopology as Primitives,
};
use vkmend_tests::*;

use super::{WITHOUT_GEOMETRY, lines};
use crate::plot::{Picture, Plot, phone};
use crate::scene::{Call, Depth, Pair, Scene, Topology};
use crate::streams::with_feedback;

fn wireframe() -> Scene {
    Scene { mode: PolygonMode::LINE, facing: true, ..Scene::default() }
}

fn points() -> Scene {
    Scene { mode: PolygonMode::POINT, ..wireframe() }
}

#[test]
fn every_topology_keeps_its_facing_and_its_flat_inputs() {
    use Topology::*;
    let pair = Pair::new("powervr-ge8320".parse().unwrap());
    for (seed, topology) in (0..).zip([List, Strip, Fan]) {
        for (indexed, call) in [(false, Call::Direct), (true, Call::Direct), (true, Call::Multi)] {
            pair.check(Scene { seed, topology, indexed, call, ..wireframe() });
        }
        pair.check(Scene { seed, topology, call: Call::Multi, instanced: true, ..points() });
    }
    let pair = Pair::new("mali-g720".parse().unwrap());
    for (seed, topology) in (0..).zip([Strip, Fan, AdjacentList, AdjacentStrip]) {
        for (indexed, last_provokes) in [(false, true), (true, false)] {
            let scene = Scene { multiview: true, dynamic: indexed, ..wireframe() };
            pair.check(Scene { seed, topology, indexed, last_provokes, ..scene });
        }
    }
}

#[test]
fn the_triangle_is_culled_clipped_biased_and_stencil_tested_in_every_way_in() {
    let pair = Pair::new(WITHOUT_GEOMETRY.parse().unwrap());
    for scene in [wireframe(), points()] {
        let scene = Scene { topology: Topology::Strip, indexed: true, dynamic: true, ..scene };
        pair.check(Scene { cull_distance: true, ..scene });
        pair.check(Scene { clip_distance: true, ..scene });
        pair.check(Scene { two_sided: true, clip_distance: true, flipped: true, ..scene });
        pair.check(Scene { depth: Depth::Float, bias: Some([0.0, 0.02, 3.0]), ..scene });
    }
    for way in pair.ways() {
        let scene = Scene { way, four_sets: true, cull: Cull::BACK, ..wireframe() };
        pair.check(Scene { topology: Topology::Fan, indexed: true, call: Call::Indirect, ..scene });
    }
}

/// Its edges show the built-ins of their provoking vertex. A corner moves if it finds `runs` used.
fn showing() -> Graphics {
    let vertex = "#extension GL_EXT_null_initializer : require
        layout(location = 0) in float value;
        layout(location = 0) flat out vec4 seen;
        int runs = {};
        void main() {
            seen = vec4(gl_VertexIndex + 100 * gl_InstanceIndex, gl_BaseVertex + 100 * gl_DrawID, value, 1);
            float turn = gl_VertexIndex * 2.4 + gl_InstanceIndex;
            gl_Position = vec4(vec2(cos(turn), sin(turn)) * (0.93 - 0.03 * gl_VertexIndex), 0, ++runs);
        }";
    let fragment = "layout(location = 0) flat in vec4 seen; layout(location = 0) out vec4 color;
        void main() { color = seen; }";
    let state = lines(Graphics::new(fragment).vertex(vertex));
    state.attribute(vk::Format::R32_SFLOAT, 4, vk::VertexInputRate::VERTEX)
}

fn bind(cmd: Cmd, pipeline: Pipeline) {
    cmd.bind(pipeline);
    let values = std::array::from_fn::<_, 24, _>(|at| at as f32 * 0.5);
    cmd.bind_vertices(&[cmd.gpu.buffer_for(Usage::VERTEX_BUFFER, &values)]);
}

/// Fails unless `scene` draws on each of `drivers` what it does on lavapipe. A Mali gets multiview.
#[track_caller]
fn assert_like_lavapipe(
    drivers: &[&str],
    enable: impl Fn(Setup) -> Setup,
    scene: impl Fn(&Plot) -> Vec<Picture>,
) {
    let run = |gpu: &Gpu, views: bool| {
        let info = Plot::info(gpu, Api::RenderPass).view_mask(views.into());
        scene(&Plot { gpu, pass: gpu.pass_from(info) })
    };
    let expected = run(&Gpu::new(&enable(Setup::lavapipe())), false);
    for name in drivers {
        let gpu = Gpu::new(&enable(phone(name)).validation(Validation::Synchronization));
        for (index, drawn) in run(&gpu, name.starts_with("mali")).iter().enumerate() {
            gpu.case((name, index), || assert_close(drawn, &expected[index], 0.0));
        }
        assert!(!gpu.log().contains("inexact"), "{}", gpu.log());
    }
}

/// Three runs. The last index is in a word that the buffer does not fill.
const INDICES: [i32; 15] = [9, 9, 0, 3, 1, 4, 2, -1, 5, 8, -1, 7, 6, 10, 11];

fn bind_indices(cmd: Cmd, kind: IndexType) {
    let width =
        if kind == IndexType::UINT32 { 4 } else { 1 + usize::from(kind == IndexType::UINT16) };
    let bytes =
        Vec::from_iter(INDICES.iter().flat_map(|it| it.to_le_bytes().into_iter().take(width)));
    let indices = cmd.gpu.buffer_for(Usage::INDEX_BUFFER, &bytes);
    record!(cmd, cmd_bind_index_buffer(indices.handle, width as u64, kind));
}

#[test]
fn draws_may_begin_inside_a_run_of_indices_of_any_width_and_end_past_them() {
    let extensions =
        [vk::EXT_INDEX_TYPE_UINT8_NAME, vk::EXT_ROBUSTNESS2_NAME, vk::KHR_DRAW_INDIRECT_COUNT_NAME];
    let enable = |it: Setup| it.extensions(&extensions).features(|it| it.robust_buffer_access = 1);
    assert_like_lavapipe(&["powervr-ge8320", "mali-g720"], enable, |plot| {
        let gpu = plot.gpu;
        let table = ash::khr::draw_indirect_count::Device::new(&gpu.instance, &gpu.device);
        let draws =
            [[2, 0, 0, 0, 0, 0], [5, 1, 1, 2, 0, 0], [14, 2, 2, 1, 3, 0], [9, 1, 0, 0, 0, 0]];
        let arguments = gpu.buffer_for(Usage::INDIRECT_BUFFER, &draws).handle;
        let mut pictures = Vec::new();
        for topology in [Primitives::TRIANGLE_STRIP, Primitives::TRIANGLE_FAN] {
            let pipeline =
                plot.pipeline(&Graphics { restart: true, ..showing().topology(topology) });
            for kind in [IndexType::UINT8_EXT, IndexType::UINT16, IndexType::UINT32] {
                let start = |cmd: Cmd| {
                    bind(cmd, pipeline);
                    bind_indices(cmd, kind);
                };
                pictures.push(plot.draw(|cmd| {
                    start(cmd);
                    record!(cmd, cmd_draw_indexed(14, 1, 2, 3, 0));
                }));
                pictures.push(plot.draw_in_secondary(|cmd| {
                    start(cmd);
                    record!(cmd, table => cmd_draw_indexed_indirect_count(arguments, 24, arguments, 0, 3, 24));
                }));
            }
        }
        pictures
    });
}

#[test]
fn restarts_are_found_in_a_long_strip() {
    assert_like_lavapipe(
        &["powervr-ge8320"],
        |it| it,
        |plot| {
            let mut state = showing().topology(Primitives::TRIANGLE_STRIP);
            (state.restart, state.rasterization.cull_mode) = (true, Cull::BACK);
            let pipeline = plot.pipeline(&state);
            // Only the last run has triangles that can be seen, and it began many stretches before
            // them.
            let mut indices = [0_u16; 1000];
            (indices[100], indices[501]) = (u16::MAX, u16::MAX);
            indices[990..].iter_mut().zip(1..).for_each(|(index, value)| *index = value);
            let indices = plot.gpu.buffer(&indices).handle;
            let from = |first: u32| {
                plot.draw(|cmd| {
                    bind(cmd, pipeline);
                    record!(cmd, cmd_bind_index_buffer(indices, 0, IndexType::UINT16));
                    record!(cmd, cmd_draw_indexed(1000 - first, 1, first, 0, 0));
                })
            };
            vec![from(0), from(1), from(503)]
        },
    );
}

#[test]
fn indirect_draws_from_many_offsets_of_a_large_buffer_share_their_restarts() {
    const APART: usize = 300_001;
    let mut indices = vec![0_u16; 16 * APART];
    for (mesh, part) in (0..).zip(indices.chunks_mut(APART)) {
        part[..7].copy_from_slice(&[mesh, mesh + 1, mesh + 2, u16::MAX, mesh + 4, mesh + 6, 23]);
    }
    for dependencies in [vec![], vec![writing_indices()]] {
        let draw = |setup: Setup| {
            let gpu = &Gpu::new(&setup);
            let info =
                PassInfo { dependencies: dependencies.clone(), ..Plot::info(gpu, Api::RenderPass) };
            let plot = Plot { gpu, pass: gpu.pass_from(info) };
            let state =
                Graphics { restart: true, ..showing().topology(Primitives::TRIANGLE_STRIP) };
            let (pipeline, indices) = (plot.pipeline(&state), gpu.buffer(&indices).handle);
            let arguments = gpu.buffer(&[[7, 1, 0, 0, 0], [7, 1, 15 * APART as u32, 0, 0]]).handle;
            let allocations = || gpu.probe().live()[&vk::ObjectType::DEVICE_MEMORY];
            gpu.run(|cmd| {
                bind(cmd, pipeline);
                let before = setup.mend.then(allocations);
                cmd.render(&plot.pass, || {
                    // The last mesh is reached by its first index.
                    for (mesh, draw) in (0..15).map(|it| (it, 0)).chain([(0, 20)]) {
                        let offset = (2 * APART * mesh) as u64;
                        record!(cmd, cmd_bind_index_buffer(indices, offset, IndexType::UINT16));
                        record!(cmd, cmd_draw_indexed_indirect(arguments, draw, 1, 20));
                    }
                });
                assert!(before.is_none_or(|before| allocations() <= before + 3));
            });
            plot.picture()
        };
        assert_close(&draw(phone("powervr-ge8320")), &draw(Setup::lavapipe()), 0.0);
    }
}

#[test]
fn dynamic_assembly_and_vertex_input_are_followed_and_left_to_the_next_pipeline() {
    let extensions = [vk::EXT_VERTEX_INPUT_DYNAMIC_STATE_NAME];
    assert_like_lavapipe(
        &[WITHOUT_GEOMETRY, "mali-g715"],
        |it| it.extensions(&extensions),
        |plot| {
            let table =
                ext::vertex_input_dynamic_state::Device::new(&plot.gpu.instance, &plot.gpu.device);
            let mut state = showing();
            state.dynamic = vec![
                Dynamic::PRIMITIVE_TOPOLOGY,
                Dynamic::PRIMITIVE_RESTART_ENABLE,
                Dynamic::VERTEX_INPUT_EXT,
            ];
            let wireframe = plot.pipeline(&state);
            state.rasterization.polygon_mode = PolygonMode::FILL;
            let filled = plot.pipeline(&state);
            let draw = |(topology, stride, offset)| {
                let binding =
                    vk::VertexInputBindingDescription2EXT::default().stride(stride).divisor(1);
                let attribute = vk::VertexInputAttributeDescription2EXT::default();
                let attribute = attribute.format(vk::Format::R32_SFLOAT).offset(offset);
                plot.draw(|cmd| {
                    bind(cmd, wireframe);
                    bind_indices(cmd, IndexType::UINT16);
                    record!(cmd, table => cmd_set_vertex_input(&[binding], &[attribute]));
                    record!(cmd, cmd_set_primitive_topology(topology));
                    record!(cmd, cmd_set_primitive_restart_enable(true));
                    record!(cmd, cmd_draw_indexed(14, 1, 0, 0, 0));
                    cmd.bind(filled);
                    record!(cmd, cmd_draw_indexed(7, 1, 7, 0, 0));
                })
            };
            [(Primitives::TRIANGLE_STRIP, 4, 8), (Primitives::TRIANGLE_FAN, 8, 0)].map(draw).into()
        },
    );
}

#[test]
fn several_draws_in_one_call_keep_their_numbers() {
    assert_like_lavapipe(
        &[WITHOUT_GEOMETRY],
        |it| it.extensions(&[vk::EXT_MULTI_DRAW_NAME]),
        |plot| {
            let table = ext::multi_draw::Device::new(&plot.gpu.instance, &plot.gpu.device);
            let (table, pipeline) = (table.fp(), plot.pipeline(&showing()));
            let draws = [[3, 3, 5], [1, 3, 0]];
            let draw = |is_indexed: bool| {
                plot.draw(|cmd| {
                    bind(cmd, pipeline);
                    bind_indices(cmd, IndexType::UINT16);
                    let (all, none) = (draws.as_ptr(), std::ptr::null());
                    // SAFETY: `all` has two draws, and one without indices is the start of one with
                    // them.
                    unsafe {
                        match is_indexed {
                            true => (table.cmd_draw_multi_indexed_ext)(
                                cmd.handle,
                                2,
                                all.cast(),
                                1,
                                0,
                                12,
                                none,
                            ),
                            false => {
                                (table.cmd_draw_multi_ext)(cmd.handle, 2, all.cast(), 1, 0, 12)
                            }
                        }
                    }
                })
            };
            vec![draw(false), draw(true)]
        },
    );
}

#[test]
fn a_draw_by_byte_count_gets_its_list() {
    assert_like_lavapipe(&["powervr-ge8320", "mali-g52", "mali-g715"], with_feedback, |plot| {
        let (gpu, pipeline) = (plot.gpu, plot.pipeline(&showing()));
        let table = ext::transform_feedback::Device::new(&gpu.instance, &gpu.device);
        let counter = gpu.buffer_for(Usage::INDIRECT_BUFFER, &[0, 36]).handle;
        let draws = |cmd: Cmd| {
            bind(cmd, pipeline);
            // SAFETY: `counter` is an indirect buffer of two words.
            unsafe {
                (table.fp().cmd_draw_indirect_byte_count_ext)(cmd.handle, 2, 1, counter, 4, 8, 4)
            };
        };
        vec![plot.draw(draws), plot.draw_in_secondary(draws)]
    });
}

#[test]
fn every_binding_is_pulled_beside_all_the_storage_buffers_that_are_shown() {
    assert_like_lavapipe(
        &["powervr-ge8320"],
        |it| it,
        |plot| {
            let (gpu, rate) = (plot.gpu, vk::VertexInputRate::VERTEX);
            let binding = vk::DescriptorSetLayoutBinding::default()
                .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
                .descriptor_count(gpu.limits.max_per_stage_descriptor_storage_buffers.min(64))
                .stage_flags(vk::ShaderStageFlags::VERTEX);
            let full =
                gpu.set_layout(vk::DescriptorSetLayoutCreateInfo::default().bindings(&[binding]));
            let inputs = "layout(location = 0) in float values[16];";
            let vertex = super::triangle(
                inputs,
                "for (int i = 0; i < 16; i++) gl_Position.x += values[i] / 99;",
            );
            let state = lines(Graphics::new(super::WHITE).vertex(vertex));
            let state = (0..16).fold(state, |it, _| it.attribute(vk::Format::R32_SFLOAT, 4, rate));
            let pipeline = plot.pipeline(&state.layout(gpu.layout(&[full])));
            vec![plot.draw(|cmd| {
                cmd.bind(pipeline);
                cmd.bind_vertices(&[gpu.buffer(&[1_f32, 2.0, 3.0]); 16]);
                cmd.draw(0..3);
            })]
        },
    );
}

fn writing_indices() -> vk::SubpassDependency {
    vk::SubpassDependency::default()
        .src_stage_mask(vk::PipelineStageFlags::VERTEX_SHADER)
        .src_access_mask(vk::AccessFlags::SHADER_WRITE)
        .dst_stage_mask(vk::PipelineStageFlags::VERTEX_INPUT)
        .dst_access_mask(vk::AccessFlags::INDEX_READ)
}

#[test]
fn a_render_pass_that_may_write_its_own_indices_gets_them_as_they_were_before_it() {
    let draw = |setup: Setup| {
        let gpu = Gpu::new(&setup);
        let mut info = Plot::info(&gpu, Api::RenderPass);
        info.dependencies.push(writing_indices());
        let plot = Plot { gpu: &gpu, pass: gpu.pass_from(info) };
        let state = Graphics { restart: true, ..showing().topology(Primitives::TRIANGLE_STRIP) };
        let (pipeline, arguments) = (plot.pipeline(&state), gpu.buffer(&[13, 1, 1, 0, 0]).handle);
        let picture = plot.draw(|cmd| {
            bind(cmd, pipeline);
            bind_indices(cmd, IndexType::UINT32);
            record!(cmd, cmd_draw_indexed_indirect(arguments, 0, 1, 20));
        });
        assert_eq!(setup.mend, gpu.log().contains("inexact (vertex-storage)"));
        picture
    };
    assert_close(&draw(phone("powervr-ge8320")), &draw(Setup::lavapipe()), 0.0);
}

#[test]
fn each_view_gets_its_own_edges() {
    let vertex = super::triangle(
        "#extension GL_EXT_multiview : require",
        "gl_Position.x *= 1 - 1.7 * gl_ViewIndex;",
    );
    let mut state = lines(Graphics::new(super::WHITE).vertex(vertex));
    let draw = |setup: Setup, state: &Graphics| {
        let gpu = Gpu::new(&setup);
        let image = gpu.image(target(super::RGBA8, 16, 16).array_layers(2));
        let info = PassInfo::new(Api::RenderPass, &[image]).clear(0, Default::default());
        let pass = gpu.pass_from(info.view_mask(3));
        let pipeline = gpu.pipeline(&pass, state);
        gpu.run(|cmd| {
            cmd.render(&pass, || {
                cmd.bind(pipeline);
                cmd.draw(0..3);
            })
        });
        gpu.read::<[u8; 4]>(&image)
    };
    // The second view is mirrored, so only one of the two is culled.
    for cull in [Cull::FRONT, Cull::BACK] {
        state.rasterization.cull_mode = cull;
        let expected = draw(Setup::lavapipe(), &state);
        assert!(expected[..256] != expected[256..]);
        assert_same(&draw(phone("mali-g52"), &state), &expected);
    }
}

#[test]
fn the_kernels_are_built_from_their_source() {
    for name in ["lists", "runs"] {
        assert_built_from_source(&format!("layer/mends/src/polygon_mode/{name}.comp"));
    }
}
