//! Index buffers that are short or null.

use vk::{IndexType, PipelineStageFlags2 as Stages};
use vkmend_tests::*;
use vkmend_weak::{Command, Event};

use super::checks::NO_BUFFER;
use super::{LACKING, mended};
use crate::plot::*;

const EXTENSIONS: [&std::ffi::CStr; 3] =
    [vk::KHR_MAINTENANCE5_NAME, vk::KHR_MAINTENANCE6_NAME, vk::EXT_MULTI_DRAW_NAME];

/// Counts the points in each column, and keeps the `DrawIndex` of the last.
fn counting(plot: &Plot) -> Pipeline {
    let mut state = plotting("", "vec4(1, 0, 0, gl_DrawID)");
    let adding = vk::PipelineColorBlendAttachmentState::default()
        .blend_enable(true)
        .src_color_blend_factor(vk::BlendFactor::ONE)
        .dst_color_blend_factor(vk::BlendFactor::ONE)
        .src_alpha_blend_factor(vk::BlendFactor::ONE);
    state.blend = vec![adding.color_write_mask(vk::ColorComponentFlags::RGBA)];
    plot.pipeline(&state)
}

/// Each column that `draws` plot in the first row, how often, and by which draw last.
fn columns(plot: &Plot, pipeline: Pipeline, draws: impl Fn(Cmd)) -> Vec<[u32; 3]> {
    let picture = plot.draw_in_secondary(|cmd| {
        cmd.bind(pipeline);
        cmd.draw(15..16);
        draws(cmd);
    });
    let column = |(at, texel): (u32, &[f32; 4])| [at, (texel[0] + 7.0) as u32, texel[3] as u32];
    (0..15).zip(&picture).map(column).filter(|it| it[1] > 0).collect()
}

/// Makes indexed draws, each of a count, a first index and a vertex offset, in one call.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Multi,
    Indirect,
    Count,
}

impl Way {
    fn draw(self, gpu: &Gpu, cmd: Cmd, draws: &[[u32; 3]]) {
        let count = draws.len() as u32;
        // The count, the draws, and one past the count that would use up all room for padding.
        let all =
            draws.iter().chain(&[[u32::MAX, 0, 0]]).flat_map(|it| [it[0], 1, it[1], it[2], 0, 9]);
        let buffer = gpu.buffer(&[count].into_iter().chain(all).collect::<Vec<_>>()).handle;
        match self {
            Self::Indirect => record!(cmd, cmd_draw_indexed_indirect(buffer, 4, count, 24)),
            Self::Count => {
                record!(cmd, cmd_draw_indexed_indirect_count(buffer, 4, buffer, 0, count + 1, 24))
            }
            Self::Multi => {
                let table = ash::ext::multi_draw::Device::new(&gpu.instance, &gpu.device);
                let draws: Vec<_> = draws.iter().map(|it| [it[1], it[0], it[2]]).collect();
                let (draw, draws) = (table.fp().cmd_draw_multi_indexed_ext, draws.as_ptr().cast());
                // SAFETY: `draws` has `count` elements, each laid out as a `VkMultiDrawIndexedInfoEXT`.
                unsafe { draw(cmd.handle, count, draws, 1, 0, 12, std::ptr::null()) };
            }
        }
    }
}

#[test]
fn indices_past_the_bound_size_or_in_a_null_buffer_are_zero() {
    let gpu = Gpu::new(&mended(LACKING).extensions(&EXTENSIONS));
    let table = ash::khr::maintenance5::Device::new(&gpu.instance, &gpu.device);
    let (plot, indices) = (Plot::new(&gpu, Api::Dynamic), gpu.buffer(&[9_u16, 3, 4, 5, 6, 7]));
    let pipeline = counting(&plot);
    let part = |cmd: Cmd| record!(cmd, table => cmd_bind_index_buffer2(indices.handle, 2, 6, IndexType::UINT16));
    let null =
        |cmd: Cmd| record!(cmd, cmd_bind_index_buffer(NO_BUFFER.handle, 0, IndexType::UINT32));
    let drawn = |bind: &dyn Fn(Cmd), draw: &dyn Fn(Cmd)| {
        columns(&plot, pipeline, |cmd| [bind, draw].iter().for_each(|it| it(cmd)))
    };
    let direct = |cmd: Cmd| record!(cmd, cmd_draw_indexed(4, 1, 1, 1, 0));
    assert_eq!(drawn(&part, &direct), [[1, 2, 0], [5, 1, 0], [6, 1, 0]]);
    assert_eq!(drawn(&null, &direct), [[1, 4, 0]]);
    for way in [Way::Multi, Way::Indirect, Way::Count] {
        // The second and the last run past the end, and the third comes after the second.
        let draws = [[1, 0, 0], [4, 1, 1], [1, 0, 2], [3, 0xffff_fff0, 10]];
        let draw = |cmd: Cmd| way.draw(&gpu, cmd, &draws);
        let expected = [[1, 2, 1], [3, 1, 0], [5, 2, 2], [6, 1, 1], [10, 3, 3]];
        assert_eq!(drawn(&part, &draw), expected, "{way:?}");
        assert_eq!(drawn(&null, &draw), [[0, 1, 0], [1, 4, 1], [2, 1, 2], [10, 3, 3]], "{way:?}");
    }
    assert!(!gpu.log().contains("inexact"), "{}", gpu.log());
}

#[test]
fn an_indirect_draw_reads_a_buffer_that_ends_within_a_word() {
    let setup = mended("mali-g720").validation(Validation::Synchronization);
    each([setup.extensions(&[vk::EXT_INDEX_TYPE_UINT8_NAME])], |gpu| {
        let plot = Plot::new(gpu, Api::Dynamic);
        let pipeline = plot.pipeline(&plotting("", "vec4(1)"));
        let (bytes, halves) = (gpu.buffer(&[9_u8, 9, 3, 4, 5]), gpu.buffer(&[3_u16, 4, 5]));
        let picture = plot.draw(|cmd| {
            cmd.bind(pipeline);
            record!(cmd, cmd_bind_index_buffer(bytes.handle, 2, IndexType::UINT8_KHR));
            Way::Indirect.draw(gpu, cmd, &[[3, 1, 0]]);
            record!(cmd, cmd_bind_index_buffer(halves.handle, 0, IndexType::UINT16));
            Way::Count.draw(gpu, cmd, &[[2, 2, 8]]);
        });
        let expected =
            (0..SIDE).map(|at| [if [0, 4, 5, 8, 13].contains(&at) { 1.0 } else { -7.0 }; 4]);
        assert_same(&picture[..SIDE as usize], &expected.collect::<Vec<_>>());
    });
}

#[test]
fn a_draw_of_millions_of_indices_past_the_end_keeps_its_picture() {
    let gpu = Gpu::new(&mended(LACKING).extensions(&EXTENSIONS));
    let (plot, indices) = (Plot::new(&gpu, Api::Dynamic), gpu.buffer(&[1_u32, 2]));
    // The triangle with vertex 0 fills the target, and those after it are empty.
    let pipeline = plot.pipeline(&Graphics::new(
        "layout(location = 0) out vec4 color; void main() { color = vec4(1); }",
    ));
    for way in [Way::Indirect, Way::Multi] {
        let picture = plot.draw(|cmd| {
            cmd.bind(pipeline);
            record!(cmd, cmd_bind_index_buffer(indices.handle, 0, IndexType::UINT32));
            way.draw(&gpu, cmd, &[[u32::MAX, 0, 0]]);
        });
        assert_all(&picture, [1.0; 4]);
    }
    assert!(gpu.log().contains("inexact (indices-past-end)"), "{}", gpu.log());
}

#[test]
fn the_indirect_draws_of_a_pass_share_one_dispatch_that_waits_for_no_fragment() {
    [Api::Dynamic, Api::RenderPass].into_iter().for_each(draw_100_indirectly);
}

fn draw_100_indirectly(api: Api) {
    let gpu = Gpu::new(&mended(LACKING).validation(Validation::Synchronization));
    let (plot, indices) = (Plot::new(&gpu, api), gpu.buffer(&[1_u32, 2]));
    // One index each, of which the last two draws' lie past the end.
    let draws = (0..100_u32).flat_map(|at| [1, 1, if at < 98 { at % 2 } else { at }, 0, 0]);
    let (pipeline, given) = (counting(&plot), gpu.buffer(&draws.collect::<Vec<_>>()));
    let copied = gpu.buffer(&[0_u32; 500]);
    gpu.probe().clear();
    gpu.run(|cmd| {
        record!(
            cmd,
            cmd_copy_buffer(given.handle, copied.handle, &[vk::BufferCopy::default().size(2000)])
        );
        let ready = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::TRANSFER_WRITE)
            .dst_access_mask(vk::AccessFlags::INDIRECT_COMMAND_READ);
        let (from, to) = (vk::PipelineStageFlags::TRANSFER, vk::PipelineStageFlags::DRAW_INDIRECT);
        record!(cmd, cmd_pipeline_barrier(from, to, Default::default(), &[ready], &[], &[]));
        cmd.render(&plot.pass, || {
            cmd.bind(pipeline);
            record!(cmd, cmd_bind_index_buffer(indices.handle, 0, IndexType::UINT32));
            (0..100).for_each(|at| {
                record!(cmd, cmd_draw_indexed_indirect(copied.handle, at * 20, 1, 20))
            });
        })
    });
    let (trace, submitted) = (gpu.probe().trace(), gpu.probe().submitted());
    assert_eq!(trace.iter().filter(|it| matches!(it, Event::Dispatch { .. })).count(), 1);
    let waited = submitted.iter().find_map(|it| match *it {
        Command::Barrier { src_stages, dst_stages, .. }
            if dst_stages.contains(Stages::COMPUTE_SHADER) =>
        {
            Some(src_stages)
        }
        _ => None,
    });
    assert_eq!(waited, Some(Stages::DRAW_INDIRECT | Stages::VERTEX_INPUT | Stages::VERTEX_SHADER));
    assert_same(
        &Vec::from_iter(plot.picture()[..3].iter().map(|it| it[0] + 7.0)),
        &[2.0, 49.0, 49.0],
    );
}
