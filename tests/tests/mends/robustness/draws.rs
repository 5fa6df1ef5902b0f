//! Vertex and index buffers that are short or null.

use vk::{Format, IndexType, VertexInputRate as Rate};
use vkmend_tests::*;

use super::checks::NO_BUFFER;
use super::{LACKING, mended};
use crate::plot::*;

const UNDRAWN: [f32; 4] = [-7.0; 4];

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
    each([mended("mali-g720"), mended(&format!("{LACKING},max-sets=4"))], |gpu| {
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
    let setups = [mended("mali-g720"), mended(LACKING)];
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
    let setups = [mended("mali-g720"), mended("mali-g52").set("robustness", "true")];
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
                match divisor {
                    Some(2) => cmd.draw(1..2),
                    _ => record!(cmd, cmd_draw_indirect(arguments.handle, 0, 1, 16)),
                }
            });
            assert_eq!(
                [0, 1, 2 * SIDE as usize].map(|at| picture[at]),
                [[0.0; 4]; 3],
                "{divisor:?}"
            );
        }
    });
}

/// The columns that `draws` plot.
fn columns(plot: &Plot, draws: impl Fn(Cmd)) -> Vec<u32> {
    let pipeline = plot.pipeline(&plotting("", "vec4(1)"));
    let picture = plot.draw(|cmd| {
        cmd.bind(pipeline);
        cmd.draw(15..16);
        draws(cmd);
    });
    (0..15).filter(|&column| picture[column as usize] != UNDRAWN).collect()
}

#[test]
fn indices_past_the_bound_size_or_in_a_null_buffer_are_zero() {
    let names = [vk::KHR_MAINTENANCE5_NAME, vk::KHR_MAINTENANCE6_NAME];
    let gpu = Gpu::new(&mended(LACKING).extensions(&names));
    let table = ash::khr::maintenance5::Device::new(&gpu.instance, &gpu.device);
    let (plot, indices) = (Plot::new(&gpu, Api::Dynamic), gpu.buffer(&[9_u16, 3, 4, 5, 6, 7]));
    let arguments = gpu.buffer(&[4_u32, 1, 1, 1, 0]);
    let bind = |cmd: Cmd| record!(cmd, table => cmd_bind_index_buffer2(indices.handle, 2, 6, IndexType::UINT16));
    let direct = |cmd: Cmd| record!(cmd, cmd_draw_indexed(4, 1, 1, 1, 0));
    let indirect = |cmd: Cmd| record!(cmd, cmd_draw_indexed_indirect(arguments.handle, 0, 1, 20));
    let null =
        |cmd: Cmd| record!(cmd, cmd_bind_index_buffer(NO_BUFFER.handle, 0, IndexType::UINT32));
    let drawn = |bind: &dyn Fn(Cmd), draw: &dyn Fn(Cmd)| {
        columns(&plot, |cmd| [bind, draw].iter().for_each(|it| it(cmd)))
    };
    assert_eq!(drawn(&bind, &direct), [1, 5, 6]);
    assert_eq!(drawn(&null, &direct), [1]);
    // An indirect draw ends with its indices.
    assert_eq!(drawn(&bind, &indirect), [5, 6]);
    assert_eq!(drawn(&null, &indirect), [0; 0]);
}
