//! Secondary command buffers.

use vkmend_tests::*;

use crate::depth::{D32_S8, STEPS, filled};
use crate::draws::{Draw, direct};
use crate::profiles::*;
use crate::support::*;

const NO_FRAMEBUFFER: vk::Framebuffer = vk::Framebuffer::null();
const SECONDARY: vk::SubpassContents = vk::SubpassContents::SECONDARY_COMMAND_BUFFERS;

#[test]
fn with_and_without_a_named_framebuffer() {
    in_every_pass(|gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let pipeline = gpu.pipeline(&pass, &mixer());
        let named = gpu.secondary(&pass, 0, pass.framebuffer, |cmd| {
            paint(cmd, pipeline, 1);
            cmd.draw(0..6);
        });
        let unnamed = gpu.secondary(&pass, 0, NO_FRAMEBUFFER, |cmd| paint(cmd, pipeline, 2));
        let trace = traced(gpu, || gpu.run(|cmd| cmd.execute(&pass, &[named, unnamed, named])));
        assert_mixed(gpu, &image, &[1, 1, 1, 2, 1, 1, 1]);
        if !has_order(gpu) {
            trace.assert_counts(&[3; 7]);
            trace.assert_barrier_before_each();
        }
    });
}

#[test]
fn one_secondary_in_two_framebuffers_and_two_primaries() {
    everywhere(|gpu, api| {
        let images = [canvas(gpu), canvas(gpu)];
        let passes = images.map(|image| gpu.pass(api, &[image]));
        let pipeline = gpu.pipeline(&passes[0], &mixer());
        let secondary = gpu.secondary(&passes[0], 0, NO_FRAMEBUFFER, |cmd| paint(cmd, pipeline, 7));
        let both = gpu.record(|cmd| passes.iter().for_each(|pass| cmd.execute(pass, &[secondary])));
        let second = gpu.record(|cmd| cmd.execute(&passes[1], &[secondary]));
        gpu.submit(&[both.unwrap(), second.unwrap()]);
        gpu.submit(&[both.unwrap()]);
        assert_mixed(gpu, &images[0], &[7, 7]);
        assert_mixed(gpu, &images[1], &[7, 7, 7]);
    });
}

#[test]
fn recorded_again_with_other_commands() {
    everywhere(|gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let pipeline = gpu.pipeline(&pass, &mixer());
        let buffer = gpu.command_buffer(vk::CommandBufferLevel::SECONDARY);
        for value in [1, 2, 3] {
            gpu.record_secondary(buffer, &pass, 0, NO_FRAMEBUFFER, |cmd| {
                paint(cmd, pipeline, value)
            });
            gpu.run(|cmd| cmd.execute(&pass, &[buffer]));
        }
        assert_mixed(gpu, &image, &[1, 2, 3]);
    });
}

#[test]
fn a_plain_secondary_between_fetching_ones_in_a_later_subpass() {
    in_render_passes(|gpu, api| {
        let images = [canvas(gpu), canvas(gpu)];
        let subpasses = [0, 1].map(|at| Subpass { colors: vec![at], ..Subpass::default() });
        let pass = gpu.pass_from(PassInfo::new(api, &images).subpasses(subpasses.into()));
        let inline = gpu.pipeline(&pass, &mixer());
        let secondaries = [(mixer(), 2), (filler(), 3), (mixer(), 4)].map(|(state, value)| {
            let pipeline = gpu.pipeline(&pass, &state.subpass(1));
            gpu.secondary(&pass, 1, NO_FRAMEBUFFER, |cmd| paint(cmd, pipeline, value))
        });
        gpu.run(|cmd| {
            cmd.render(&pass, || {
                paint(cmd, inline, 1);
                cmd.next_subpass(&pass, SECONDARY);
                record!(cmd, cmd_execute_commands(&secondaries));
            });
            // Executing a secondary leaves the primary's bindings undefined.
            cmd.render(&pass, || {
                paint(cmd, inline, 5);
                cmd.next_subpass(&pass, INLINE);
            });
        });
        assert_mixed(gpu, &images[0], &[1, 5]);
        assert_all(&gpu.read(&images[1]), mix(3, &[4]));
    });
}

/// A buffer that is kept for later must keep every command, and copies of what they point at.
#[test]
fn state_set_in_a_secondary_survives_its_arguments() {
    let mut state = mixing(
        "layout(binding = 0) uniform Block { uint term; };
        layout(location = 0) flat in uint tag;",
        "value + term + tag",
    )
    .vertex(
        "layout(location = 0) in vec2 position;
        layout(location = 1) in uint instance;
        layout(location = 0) flat out uint tag;
        void main() { gl_Position = vec4(position, 0, 1); tag = instance; }",
    )
    .attribute(vk::Format::R32G32_SFLOAT, 8, vk::VertexInputRate::VERTEX)
    .attribute(R32, 4, vk::VertexInputRate::INSTANCE);
    state.dynamic = vec![vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR];
    everywhere(|gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let terms = gpu.buffer(&[[0u32; 64], [500; 64]]);
        let set =
            gpu.set(&[Binding::buffer(vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC, &terms, 4)]);
        let pipeline = gpu.pipeline(&pass, &state.clone().layout(gpu.layout(&[set.layout])));
        let corners = gpu.buffer(&[[-1f32, -1.], [3., -1.], [-1., 3.]]);
        let (tags, indices) = (gpu.buffer(&[10u32, 20]), gpu.buffer(&[2u16, 0, 1]));
        let secondary = gpu.secondary(&pass, 0, NO_FRAMEBUFFER, |cmd| {
            let mut scissor = vec![vk::Rect2D::from(vk::Extent2D { width: WIDTH, height: 1 })];
            record!(cmd, cmd_set_scissor(0, &scissor));
            scissor[0] = pass.info.area();
            record!(cmd, cmd_set_viewport(0, &[viewport(scissor[0])]));
            cmd.bind_sets(pipeline, 0, &[set], &[256]);
            cmd.bind_vertices(&[corners, tags]);
            record!(cmd, cmd_bind_index_buffer(indices.handle, 0, vk::IndexType::UINT16));
            cmd.push(pipeline, &[1u32]);
            cmd.bind(pipeline);
            record!(cmd, cmd_draw_indexed(3, 2, 0, 0, 0));
        });
        gpu.run(|cmd| cmd.execute(&pass, &[secondary]));
        let row = WIDTH as usize;
        assert_same(&gpu.read(&image), &[&mixed(&[511, 521])[..row], &mixed(&[])[row..]].concat());
    });
}

#[test]
fn an_occlusion_query_in_a_secondary_counts_each_fragment_once() {
    everywhere(|gpu, api| {
        let pass = gpu.pass(api, &[canvas(gpu)]);
        let pipeline = gpu.pipeline(&pass, &mixer());
        let info =
            vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::OCCLUSION).query_count(1);
        // SAFETY: the create-info is valid.
        let queries = unsafe { gpu.device.create_query_pool(&info, None) }.unwrap();
        gpu.own(queries, ash::Device::destroy_query_pool);
        let secondary = gpu.secondary(&pass, 0, NO_FRAMEBUFFER, |cmd| {
            record!(cmd, cmd_begin_query(queries, 0, vk::QueryControlFlags::PRECISE));
            paint(cmd, pipeline, 1);
            cmd.draw(0..6);
            record!(cmd, cmd_end_query(queries, 0));
        });
        gpu.run(|cmd| {
            record!(cmd, cmd_reset_query_pool(queries, 0, 1));
            cmd.execute(&pass, &[secondary]);
        });
        let (mut samples, wait) = ([0u32], vk::QueryResultFlags::WAIT);
        // SAFETY: the query has been submitted.
        unsafe { gpu.device.get_query_pool_results(queries, 0, &mut samples, wait) }.unwrap();
        assert_eq!(samples, [3 * TEXELS as u32]);
    });
}

/// Only a primary can begin a render pass object. So this takes local read, unless vkmend serves
/// dynamic rendering itself and has the primary record the secondary's commands.
#[test]
fn dynamic_rendering_begun_inside_a_secondary() {
    each(modern(), |gpu| {
        let image = canvas(gpu);
        let pass = gpu.pass(Api::Dynamic, &[image]);
        let draw = |state: Graphics, value| {
            let pipeline = gpu.pipeline(&pass, &state);
            let inheritance = vk::CommandBufferInheritanceInfo::default();
            let begin = vk::CommandBufferBeginInfo::default().inheritance_info(&inheritance);
            let buffer = gpu.command_buffer(vk::CommandBufferLevel::SECONDARY);
            let draws =
                |cmd: Cmd| cmd.render(&pass, || (0..2).for_each(|_| paint(cmd, pipeline, value)));
            let recorded = gpu.record_into(buffer, &begin, draws);
            recorded.map(|_| gpu.run(|cmd| record!(cmd, cmd_execute_commands(&[buffer]))))
        };
        draw(filler(), 4).unwrap();
        assert_all(&gpu.read(&image), 4u32);
        draw(mixer(), 1).unwrap();
        if !has_local_read(gpu) && !is_converted(gpu.setup()) {
            assert_all(&gpu.read(&image), mix(0, &[1]));
            assert_inexact(gpu, "fetch-unreadable");
        } else {
            assert_all(&gpu.read(&image), mix(4, &[1, 1]));
        }
    });
}

#[test]
fn layouts_destroyed_between_recording_and_executing() {
    let state = mixing("layout(binding = 0) uniform Block { uint term; };", "value + term");
    everywhere(|gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let set = gpu.set(&[Binding::uniform(&gpu.buffer(&[30u32]))]);
        let pipeline = gpu.pipeline(&pass, &state.clone().layout(gpu.layout(&[set.layout])));
        let through = Pipeline { layout: gpu.layout(&[set.layout]), ..pipeline };
        let utils = ash::ext::debug_utils::Device::new(&gpu.instance, &gpu.device);
        let secondary = gpu.secondary(&pass, 0, NO_FRAMEBUFFER, |cmd| {
            let name = std::ffi::CString::from(c"gone by then");
            let label = vk::DebugUtilsLabelEXT::default().label_name(&name);
            record!(cmd, utils => cmd_begin_debug_utils_label(&label));
            cmd.bind_sets(through, 0, &[set], &[]);
            paint(cmd, through, 1);
            record!(cmd, utils => cmd_end_debug_utils_label());
        });
        gpu.destroy(through.layout);
        gpu.destroy(pipeline.layout);
        gpu.destroy(set.layout);
        gpu.run(|cmd| cmd.execute(&pass, &[secondary]));
        assert_mixed(gpu, &image, &[31]);
    });
}

#[test]
fn a_secondary_inside_a_secondary() {
    let nested = |setup: Setup| setup.extensions(&[vk::EXT_NESTED_COMMAND_BUFFER_NAME]);
    on(changed(on_lavapipe(modern()), nested), |gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let pipeline = gpu.pipeline(&pass, &mixer());
        let inner = gpu.secondary(&pass, 0, NO_FRAMEBUFFER, |cmd| paint(cmd, pipeline, 2));
        let outer = gpu.secondary(&pass, 0, NO_FRAMEBUFFER, |cmd| {
            paint(cmd, pipeline, 1);
            record!(cmd, cmd_execute_commands(&[inner]));
            paint(cmd, pipeline, 3);
        });
        gpu.run(|cmd| cmd.execute(&pass, &[outer]));
        assert_mixed(gpu, &image, &[1, 2, 3]);
    });
}

#[test]
fn executed_in_a_compatible_pass_with_another_depth_layout() {
    let state = mixing("", "uint(depthAttachmentReadEXT() * 16.0)");
    quietly(all(), |gpu| {
        let images = [canvas(gpu), filled(gpu, target(D32_S8, WIDTH, HEIGHT))];
        let writable = gpu.pass(Api::RenderPass, &images);
        let mut info = writable.info.clone();
        info.subpasses[0].depth_stencil_layout =
            Some(vk::ImageLayout::DEPTH_STENCIL_READ_ONLY_OPTIMAL);
        let read_only = Pass { framebuffer: writable.framebuffer, ..gpu.pass_from(info) };
        let pipeline = gpu.pipeline(&writable, &state);
        for [recorded, executed] in [[&writable, &read_only], [&read_only, &writable]] {
            let secondary =
                gpu.secondary(recorded, 0, recorded.framebuffer, |cmd| paint(cmd, pipeline, 0));
            gpu.run(|cmd| cmd.execute(executed, &[secondary]));
        }
        assert_mixed(gpu, &images[0], &[8, 8]);
    });
}

#[test]
fn pools_and_buffers_reset_between_frames() {
    everywhere(|gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let pipeline = gpu.pipeline(&pass, &mixer());
        let flags = vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER;
        // SAFETY: the pool is new.
        let (pool, [primary, secondary]) = unsafe {
            let pool = gpu
                .device
                .create_command_pool(&vk::CommandPoolCreateInfo::default().flags(flags), None)
                .unwrap();
            let info =
                vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let allocate =
                |level| gpu.device.allocate_command_buffers(&info.level(level)).unwrap()[0];
            let levels = [vk::CommandBufferLevel::PRIMARY, vk::CommandBufferLevel::SECONDARY];
            (gpu.own(pool, ash::Device::destroy_command_pool), levels.map(allocate))
        };
        let mut live = Vec::new();
        for value in 1..=4 {
            gpu.record_secondary(secondary, &pass, 0, NO_FRAMEBUFFER, |cmd| {
                paint(cmd, pipeline, value)
            });
            gpu.record_into(primary, &Default::default(), |cmd| cmd.execute(&pass, &[secondary]))
                .unwrap();
            gpu.submit(&[primary]);
            live.push(gpu.probe().live());
            // SAFETY: both buffers have finished.
            let reset = unsafe {
                match value % 2 {
                    0 => gpu.device.reset_command_buffer(primary, Default::default()),
                    _ => gpu.device.reset_command_pool(pool, Default::default()),
                }
            };
            reset.unwrap();
        }
        assert_mixed(gpu, &image, &[1, 2, 3, 4]);
        assert_eq!(live[..2], live[2..]);
    });
}

#[test]
fn floating_point_state_and_multi_draws_in_a_secondary() {
    use vk::DynamicState as D;
    let mut state = mixing("", "uint(round(depthAttachmentReadEXT() * 65535.0))").vertex(STEPS);
    state = state.depth(vk::CompareOp::ALWAYS);
    state.rasterization.depth_bias_enable = vk::TRUE;
    state.dynamic = vec![D::DEPTH_BIAS, D::LINE_WIDTH, D::BLEND_CONSTANTS];
    let multi = |setup: Setup| setup.extensions(&[vk::EXT_MULTI_DRAW_NAME]);
    on(changed(on_lavapipe(modern()), multi), |gpu, api| {
        let draws = |cmd: Cmd, pipeline| {
            cmd.bind(pipeline);
            record!(cmd, cmd_set_line_width(1.));
            record!(cmd, cmd_set_blend_constants(&[0.; 4]));
            record!(cmd, cmd_set_depth_bias(100., 0., 2.));
            Draw { parts: vec![(0, 3), (3, 3), (6, 3)], ..direct(0, 0) }.record(cmd);
        };
        let [inline, replayed] = [false, true].map(|in_secondary| {
            let image = canvas(gpu);
            let info = PassInfo::new(api, &[image, blank(gpu, vk::Format::D16_UNORM)]);
            let pass = gpu.pass_from(info.clear(1, clear_depth_stencil(0., 0)));
            let pipeline = gpu.pipeline(&pass, &state);
            let secondary = gpu.secondary(&pass, 0, NO_FRAMEBUFFER, |cmd| draws(cmd, pipeline));
            gpu.run(|cmd| match in_secondary {
                true => cmd.execute(&pass, &[secondary]),
                false => cmd.render(&pass, || draws(cmd, pipeline)),
            });
            gpu.read::<u32>(&image)
        });
        assert_ne!(inline, mixed(&[0, 0, 4096]), "the bias did nothing");
        assert_same(&replayed, &inline);
    });
}
