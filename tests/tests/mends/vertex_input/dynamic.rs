//! Formats and divisors that are set while recording.

use vk::{Format as F, VertexInputRate as Rate};
use vkmend_tests::*;
use vkmend_weak::Command;

use super::{KHR_ONLY, bytes, with_divisors};
use crate::plot::*;

fn dynamic(setup: Setup) -> Setup {
    with_divisors(setup).extensions(&[vk::EXT_VERTEX_INPUT_DYNAMIC_STATE_NAME])
}

fn reading(plot: &Plot, declarations: &str, seen: &str) -> Pipeline {
    let mut state = plotting(&format!("layout(location = 1) in vec4 value; {declarations}"), seen);
    state.dynamic.push(vk::DynamicState::VERTEX_INPUT_EXT);
    plot.pipeline(&state)
}

/// Gives location 1 this format, from binding 0.
fn set_input(gpu: &Gpu, cmd: Cmd, format: F, stride: u32, divisor: Option<u32>) {
    let table = ash::ext::vertex_input_dynamic_state::Device::new(&gpu.instance, &gpu.device);
    let binding = vk::VertexInputBindingDescription2EXT::default()
        .stride(stride)
        .input_rate(divisor.map_or(Rate::VERTEX, |_| Rate::INSTANCE))
        .divisor(divisor.unwrap_or(1));
    let attribute = vk::VertexInputAttributeDescription2EXT::default().location(1).format(format);
    record!(cmd, table => cmd_set_vertex_input(&[binding], &[attribute]));
}

/// Each input draws two columns, and follows one that the driver lacks or has.
fn every_input(plot: &Plot, buffer: Buffer) -> Vec<Picture> {
    let (gpu, pipeline) = (plot.gpu, reading(plot, "", "value"));
    let arguments = gpu.buffer(&[2, 7, 14, 3_u32]);
    let inputs = [
        (F::R8G8_UNORM, 4, None),
        (F::R8G8B8A8_SSCALED, 4, None),
        (F::R8G8B8A8_UNORM, 8, Some(1)),
        (F::R8G8B8A8_SSCALED, 8, None),
        (F::R16_USCALED, 4, Some(0)),
        (F::B8G8R8A8_UNORM, 4, Some(1)),
        (F::R8G8B8A8_UNORM, 8, Some(3)),
    ];
    let draws = |cmd: Cmd| {
        cmd.bind(pipeline);
        cmd.bind_vertices(&[buffer]);
        for (column, (format, stride, divisor)) in (0..).step_by(2).zip(inputs) {
            set_input(gpu, cmd, format, stride, divisor);
            record!(cmd, cmd_draw(1, 12, column, 2));
            record!(cmd, cmd_draw(1, 5, column + 1, 0));
        }
        record!(cmd, cmd_draw_indirect(arguments.handle, 0, 1, 16));
    };
    vec![plot.draw(draws), plot.draw_in_secondary(draws)]
}

#[test]
fn formats_and_divisors_may_change_between_draws() {
    let setups = [phone("adreno-740"), phone(KHR_ONLY), phone("").set("vertex_input", "true")];
    assert_like(dynamic(Setup::lavapipe()), setups.map(dynamic), |plot| {
        every_input(plot, bytes(plot.gpu))
    });
}

#[test]
fn under_robustness_they_read_zero_past_the_end() {
    let robust = |setup| dynamic(setup).extensions(&[vk::EXT_ROBUSTNESS2_NAME]);
    let setups = [phone("mali-g715"), phone("mali-g715,round-vertex-ranges")];
    assert_like(robust(Setup::lavapipe()), setups.map(robust), |plot| {
        every_input(plot, plot.gpu.buffer(&Vec::from_iter(1..=36_u8)))
    });
    // Past the end, lavapipe gives no alpha to a format that lacks one.
    let gpu = Gpu::new(&robust(phone("mali-g715")));
    let plot = Plot::new(&gpu, Api::Dynamic);
    let (pipeline, buffer) = (reading(&plot, "", "value"), gpu.buffer(&[5_f32]));
    let picture = plot.draw(|cmd| {
        cmd.bind(pipeline);
        cmd.bind_vertices(&[buffer]);
        set_input(&gpu, cmd, F::R32_SFLOAT, 4, None);
        cmd.draw(0..2);
    });
    assert_same(&picture[..2], &[[5.0, 0.0, 0.0, 1.0], [0.0, 0.0, 0.0, 1.0]]);
}

#[test]
fn only_what_the_driver_lacks_takes_a_variant() {
    let setups = [phone("adreno-740"), phone("mali-g715").extensions(&[vk::EXT_ROBUSTNESS2_NAME])];
    each(setups.map(dynamic), |gpu| {
        let plot = Plot::new(gpu, Api::Dynamic);
        let (pipeline, buffer) = (reading(&plot, "", "value"), bytes(gpu));
        let binds = |format, divisor| {
            let trace = plot.trace(|cmd| {
                cmd.bind(pipeline);
                cmd.bind_vertices(&[buffer]);
                for stride in [4, 8] {
                    set_input(gpu, cmd, format, stride, divisor);
                    cmd.draw(0..2);
                }
            });
            trace.iter().filter(|it| matches!(it, Command::BindPipeline { .. })).count()
        };
        assert_eq!([binds(F::R8G8_UNORM, Some(1)), binds(F::R8G8_USCALED, Some(0))], [1, 2]);
    });
}

#[test]
fn no_variant_is_bound_while_transform_feedback_is_active() {
    let capturing = |setup| {
        dynamic(setup)
            .extensions(&[vk::EXT_TRANSFORM_FEEDBACK_NAME])
            .allow("WARNING-Shader-OutputNotConsumed")
    };
    // With these features, no mend keeps passes from the driver.
    let features = vec!["dynamicRendering", "transformFeedback", "vertexInputDynamicState"];
    let few = Setup { only_features: Some(features), ..phone("hide=scaled-vertex-formats") };
    assert_like(capturing(Setup::lavapipe()), [phone("adreno-740"), few].map(capturing), |plot| {
        let output = "layout(location = 1, xfb_buffer = 0, xfb_offset = 0) out vec4 kept;";
        let (pipeline, buffer) = (reading(plot, output, "(kept = value)"), bytes(plot.gpu));
        let prepare = |cmd: Cmd| {
            cmd.bind(pipeline);
            cmd.bind_vertices(&[buffer]);
        };
        let formats = [F::R8G8B8A8_SSCALED, F::R8G8_UNORM, F::R16_USCALED, F::R16_USCALED];
        super::captured(plot, prepare, |cmd| {
            for (first, format) in (0..).step_by(4).zip(formats) {
                set_input(plot.gpu, cmd, format, 8, None);
                cmd.draw(first..first + 4);
            }
        })
    });
}
