//! Vertex buffers that are short or null.

use vk::{Format, VertexInputRate as Rate};
use vkmend_tests::*;
use vkmend_weak::Command;

use super::checks::NO_BUFFER;
use super::{LACKING, got_module_with, mended};
use crate::plot::*;

/// Its driver reads zeros past the end of a vertex binding.
const EXACT: &str = "mali-g720,exact-ranges";
const ROUNDING: &str = "mali-g720,round-vertex-ranges";

fn floats(gpu: &Gpu) -> Buffer {
    gpu.buffer(&(1..=64).map(|it| it as f32).collect::<Vec<_>>())
}

fn reading(format: Format, rate: Rate) -> Graphics {
    plotting("layout(location = 0) in vec4 value;", "value").attribute(format, 16, rate)
}

/// Binds the first `size` bytes.
fn bind_part(cmd: Cmd, buffer: Buffer, size: u64) {
    record!(cmd, cmd_bind_vertex_buffers2(0, &[buffer.handle], &[0], Some(&[size]), None));
}

fn two_vertices_of_four(gpu: &Gpu, format: Format) -> Picture {
    let (plot, buffer, (layout, sets)) =
        (Plot::new(gpu, Api::Dynamic), floats(gpu), four_sets(gpu));
    let pipeline = plot.pipeline(&reading(format, Rate::VERTEX).layout(layout));
    plot.draw_in_secondary(|cmd| {
        cmd.bind(pipeline);
        cmd.bind_sets(pipeline, 0, &sets, &[]);
        bind_part(cmd, buffer, 32);
        cmd.draw(0..4);
    })
}

#[test]
fn vertices_past_the_bound_size_read_zero() {
    each([mended("mali-g720"), mended(EXACT), mended(&format!("{LACKING},max-sets=4"))], |gpu| {
        let read = two_vertices_of_four(gpu, Format::R32G32B32A32_SFLOAT);
        assert_same(&read[1..4], &[[5.0, 6.0, 7.0, 8.0], [0.0; 4], [0.0; 4]]);
        let read = two_vertices_of_four(gpu, Format::R32G32_SFLOAT);
        assert_same(&read[1..3], &[[5.0, 6.0, 0.0, 1.0], [0.0, 0.0, 0.0, 1.0]]);
    });
    let off = Gpu::new(&phone("mali-g720").features(|it| it.robust_buffer_access = vk::TRUE));
    assert_eq!(two_vertices_of_four(&off, Format::R32G32_SFLOAT)[2], [9.0, 10.0, 0.0, 1.0]);
}

#[test]
fn instances_past_the_bound_size_read_zero_with_any_divisor() {
    let setups = [mended("mali-g720"), mended(EXACT), mended(LACKING)];
    each(setups.map(|it| it.extensions(&[vk::EXT_VERTEX_ATTRIBUTE_DIVISOR_NAME])), |gpu| {
        let (plot, buffer) = (Plot::new(gpu, Api::Dynamic), floats(gpu));
        for (divisor, first, expected) in
            [(1, 1, [5.0, 0.0, 0.0]), (2, 1, [5.0, 5.0, 0.0]), (0, 1, [5.0; 3]), (0, 2, [0.0; 3])]
        {
            let mut state = reading(Format::R32_SFLOAT, Rate::INSTANCE);
            state
                .divisors
                .push(vk::VertexInputBindingDivisorDescriptionKHR { binding: 0, divisor });
            let pipeline = plot.pipeline(&state);
            let picture = plot.draw(|cmd| {
                cmd.bind(pipeline);
                bind_part(cmd, buffer, 32);
                record!(cmd, cmd_draw(1, 3, 0, first));
            });
            let read = [0, 1, 2].map(|instance| picture[((first + instance) * SIDE) as usize][0]);
            assert_eq!(read, expected, "divisor {divisor} from instance {first}");
        }
    });
}

#[test]
fn a_null_vertex_buffer_reads_zero_at_any_rate() {
    let setups = [mended("mali-g720"), mended(EXACT), mended("mali-g52")];
    each(setups.map(|it| it.extensions(&[vk::EXT_VERTEX_ATTRIBUTE_DIVISOR_NAME])), |gpu| {
        let (plot, arguments) = (Plot::new(gpu, Api::RenderPass), gpu.buffer(&[1_u32, 1, 1, 0]));
        for divisor in [None, Some(0), Some(2)] {
            let rate = divisor.map_or(Rate::VERTEX, |_| Rate::INSTANCE);
            let mut state = reading(Format::R32G32B32A32_SFLOAT, rate);
            let divided =
                |divisor| vk::VertexInputBindingDivisorDescriptionKHR { binding: 0, divisor };
            state.divisors.extend(divisor.map(divided));
            let pipeline = plot.pipeline(&state);
            let picture = plot.draw(|cmd| {
                cmd.bind(pipeline);
                cmd.bind_vertices(&[NO_BUFFER]);
                record!(cmd, cmd_draw(1, 3, 0, 0));
                record!(cmd, cmd_draw_indirect(arguments.handle, 0, 1, 16));
            });
            assert_eq!(
                [0, 1, 2 * SIDE as usize].map(|at| picture[at]),
                [[0.0; 4]; 3],
                "{divisor:?}"
            );
        }
    });
}

/// What four vertices read of two attributes, at bytes 0 and 4 of 16, from `size` bytes of `buffer`.
fn interleaved(gpu: &Gpu, buffer: Buffer, size: u64, is_indexed: bool) -> Vec<[f32; 2]> {
    let inputs = "layout(location = 0) in float first; layout(location = 1) in float second;";
    let mut state = plotting(inputs, "vec4(first, second, 0, 0)").attribute(
        Format::R32_SFLOAT,
        16,
        Rate::VERTEX,
    );
    state.vertex_attributes.push(state.vertex_attributes[0].location(1).offset(4));
    let (plot, indices) = (Plot::new(gpu, Api::Dynamic), gpu.buffer(&[3_u16, 2, 1, 0]));
    let pipeline = plot.pipeline(&state);
    let picture = plot.draw(|cmd| {
        cmd.bind(pipeline);
        bind_part(cmd, buffer, size);
        record!(cmd, cmd_bind_index_buffer(indices.handle, 0, vk::IndexType::UINT16));
        match is_indexed {
            true => record!(cmd, cmd_draw_indexed(4, 1, 0, 0, 0)),
            false => cmd.draw(0..4),
        }
    });
    picture[..4].iter().map(|it| [it[0], it[1]]).collect()
}

#[test]
fn a_last_vertex_that_is_shorter_than_the_stride_is_kept() {
    keep_drivers();
    let short =
        |gpu: &Gpu, size| gpu.buffer(&(1..=size / 4).map(|it| it as f32).collect::<Vec<_>>());
    let gpu = Gpu::new(&mended(ROUNDING));
    for (size, last) in [(40, [9.0, 10.0]), (36, [9.0, 0.0])] {
        // The buffer goes on past what is bound, or ends with it.
        for (buffer, is_indexed) in
            [(floats(&gpu), true), (short(&gpu, size), true), (short(&gpu, size), false)]
        {
            let read = interleaved(&gpu, buffer, size, is_indexed);
            assert_same(&read, &[[1.0, 2.0], [5.0, 6.0], last, [0.0; 2]]);
        }
    }
    let off = Gpu::new(&phone(ROUNDING).features(|it| it.robust_buffer_access = vk::TRUE));
    assert_same(&interleaved(&off, floats(&off), 40, false)[1..3], &[[5.0, 6.0], [0.0; 2]]);
}

#[test]
fn only_a_draw_that_could_lose_a_last_vertex_changes_its_pipeline() {
    keep_drivers();
    for (driver, expected) in [(ROUNDING, [1, 2]), ("mali-g720", [1, 1])] {
        let gpu = Gpu::new(&mended(driver));
        let (plot, buffer) = (Plot::new(&gpu, Api::Dynamic), gpu.buffer(&[1_f32; 10]));
        let pipeline = plot.pipeline(&reading(Format::R32_SFLOAT, Rate::VERTEX));
        let binds = |vertices| {
            let trace = plot.trace(|cmd| {
                cmd.bind(pipeline);
                cmd.bind_vertices(&[buffer]);
                cmd.draw(0..vertices);
            });
            trace.iter().filter(|it| matches!(it, Command::BindPipeline { .. })).count()
        };
        assert_eq!([2, 3].map(binds), expected, "{driver}");
        assert_eq!(plot.picture()[2][0], 1.0);
    }
}

#[test]
fn specialization_may_lengthen_an_array_of_attributes() {
    let gpu = Gpu::new(&mended("mali-g720"));
    let declarations = "layout(constant_id = 0) const int COUNT = 1;
        layout(location = 0) in float values[COUNT];";
    let add = |state: Graphics, _| state.attribute(Format::R32_SFLOAT, 4, Rate::VERTEX);
    let mut state = (0..2).fold(plotting(declarations, "vec4(values[COUNT - 1])"), add);
    state.constants = vec![2];
    let (plot, buffer) = (Plot::new(&gpu, Api::Dynamic), floats(&gpu).handle);
    let pipeline = plot.pipeline(&state);
    let picture = plot.draw(|cmd| {
        cmd.bind(pipeline);
        record!(cmd, cmd_bind_vertex_buffers2(0, &[buffer; 2], &[0; 2], Some(&[16, 8]), None));
        cmd.draw(0..3);
    });
    assert_same(&picture[..3], &[[1.0; 4], [2.0; 4], [0.0; 4]]);
}

#[test]
fn attributes_may_fill_an_array_of_blocks() {
    let gpu = Gpu::new(&mended("mali-g720"));
    let shader = assemble(include_str!("../../../shaders/vertex_input/array-of-blocks.spvasm"));
    let state = reading(Format::R32_SFLOAT, Rate::VERTEX).vertex(shader);
    let (plot, buffer) = (Plot::new(&gpu, Api::Dynamic), floats(&gpu).handle);
    let pipeline = plot.pipeline(&state.attribute(Format::R32_SFLOAT, 4, Rate::VERTEX));
    let picture = plot.draw(|cmd| {
        cmd.bind(pipeline);
        record!(cmd, cmd_bind_vertex_buffers2(0, &[buffer; 2], &[0; 2], Some(&[64, 8]), None));
        cmd.draw(0..3);
    });
    assert_same(&picture[..3], &[1.0, 2.0, 0.0].map(|red| [red, 0.0, 0.0, 1.0]));
}

#[test]
fn a_driver_that_reads_zeros_past_the_end_keeps_its_vertex_shaders() {
    for (driver, is_kept) in [("mali-g52,exact-ranges", true), (EXACT, true), ("mali-g52", false)] {
        // With that mend, a draw could bind a size that the Mali-G52 is not told.
        let gpu = Gpu::new(&mended(driver).set("dynamic_state", "false"));
        let (plot, buffer) = (Plot::new(&gpu, Api::RenderPass), gpu.buffer(&[1_f32; 5]));
        let pipeline = plot.pipeline(&reading(Format::R32_SFLOAT, Rate::VERTEX));
        let picture = plot.draw(|cmd| {
            cmd.bind(pipeline);
            cmd.bind_vertices(&[buffer]);
            cmd.draw(0..3);
        });
        assert_same(&picture[1..3], &[[1.0, 0.0, 0.0, 1.0], [0.0, 0.0, 0.0, 1.0]]);
        assert_eq!(!got_module_with(&gpu, "vkmend_vertex_bounds"), is_kept, "{driver}");
    }
}

/// Its render pass object leaves nothing bound, which validation reports.
#[test]
fn a_null_vertex_buffer_outlasts_the_beginning_of_a_converted_pass_with_multiview() {
    let gpu = &Gpu::new(&mended("mali-g52,exact-ranges"));
    let plot = Plot { gpu, pass: gpu.pass_from(Plot::info(gpu, Api::Dynamic).view_mask(1)) };
    let pipeline = plot.pipeline(&reading(Format::R32G32B32A32_SFLOAT, Rate::VERTEX));
    gpu.run(|cmd| {
        cmd.bind(pipeline);
        cmd.bind_vertices(&[NO_BUFFER]);
        cmd.render(&plot.pass, || cmd.draw(0..1));
    });
    assert_eq!(plot.picture()[0], [0.0; 4]);
}
