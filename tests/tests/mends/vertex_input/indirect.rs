//! Divisors in draws whose instances only the GPU knows.

use vk::{Format as F, VertexInputRate as Rate};
use vkmend_tests::*;
use vkmend_weak::Command;

use super::{KHR_ONLY, bytes, counting, divided, with_divisors};
use crate::plot::*;

fn indirect(plot: &Plot, state: &Graphics, first: u32) -> impl Fn(Cmd) + use<> {
    let (pipeline, buffers) = (plot.pipeline(state), counting(plot.gpu));
    let arguments = plot.gpu.buffer(&[2, 5, 0, first, 3, 8, 6, 2 * first]);
    move |cmd| {
        cmd.bind(pipeline);
        cmd.bind_vertices(&buffers);
        record!(cmd, cmd_draw_indirect(arguments.handle, 0, 2, 16));
    }
}

fn by_instance(mut state: Graphics, divisor: u32) -> Graphics {
    let bindings = state.vertex_bindings.iter().map(|it| it.binding);
    let divided = |binding| vk::VertexInputBindingDivisorDescriptionKHR { binding, divisor };
    state.divisors = bindings.map(divided).collect();
    state
}

#[test]
fn without_a_first_instance() {
    let no_first =
        |setup| with_divisors(setup).features(|it| it.draw_indirect_first_instance = vk::FALSE);
    let setups = [phone("mali-g52"), phone(KHR_ONLY)].map(no_first);
    assert_like(with_divisors(Setup::lavapipe()), setups, |plot| {
        let draw = |divisors| plot.draw(indirect(plot, &divided(divisors, "", "0"), 0));
        [[0, 1, 0], [0, 2, 3]].map(draw).to_vec()
    });
}

#[test]
fn divisors_count_from_the_first_instance() {
    let setups = [phone("mali-g52"), phone("mali-g720"), phone("mali-g715"), phone(KHR_ONLY)];
    assert_like(with_divisors(Setup::lavapipe()), setups.map(with_divisors), |plot| {
        let (gpu, (layout, sets)) = (plot.gpu, four_sets(plot.gpu));
        let (indices, arguments) = (gpu.buffer(&[12_u32]), gpu.buffer(&[9, 1, 4, 0, 0, 7_u32]));
        let halves = counting(gpu)[1];
        let pictures = [[0, 0, 1], [2, 3, 0]].map(|divisors| {
            let draws = indirect(plot, &divided(divisors, LAST_SET, "hundred").layout(layout), 3);
            let draws = |cmd: Cmd| {
                let (point, sets) = (vk::PipelineBindPoint::GRAPHICS, sets.map(|it| it.handle));
                record!(cmd, cmd_bind_descriptor_sets(point, layout, 0, &sets, &[]));
                draws(cmd);
                record!(cmd, cmd_bind_vertex_buffers(1, &[halves.handle], &[6]));
                record!(cmd, cmd_bind_index_buffer(indices.handle, 0, vk::IndexType::UINT32));
                record!(cmd, cmd_draw_indexed_indirect(arguments.handle, 4, 1, 20));
                record!(cmd, cmd_draw(1, 7, 14, 2));
            };
            [plot.draw(draws), plot.draw_in_secondary(draws)]
        });
        pictures.concat()
    });
}

#[test]
fn with_a_count_buffer_and_dynamic_strides() {
    let setups = [phone("mali-g720"), phone(KHR_ONLY)].map(with_divisors);
    assert_like(with_divisors(Setup::lavapipe()), setups, |plot| {
        let mut state = divided([0, 2, 3], "", "0");
        state.dynamic.push(vk::DynamicState::VERTEX_INPUT_BINDING_STRIDE);
        let (pipeline, handles) = (plot.pipeline(&state), counting(plot.gpu).map(|it| it.handle));
        let arguments = plot.gpu.buffer(&[2, 2, 5, 0, 3, 3, 8, 6, 1, 1, 1, 12, 0_u32]).handle;
        vec![plot.draw(|cmd| {
            cmd.bind(pipeline);
            record!(
                cmd,
                cmd_bind_vertex_buffers2(0, &handles, &[4, 2, 8], None, Some(&[12, 0, 4]))
            );
            record!(cmd, cmd_draw_indirect_count(arguments, 4, arguments, 0, 3, 16));
        })]
    });
}

/// Each format that lavapipe has for vertices, by the type that reads it. It reads those that are
/// packed into 16 bits or share an exponent wrongly.
fn formats_by_type(gpu: &Gpu) -> [(&'static str, Vec<F>); 3] {
    let all = (1..=F::B10G11R11_UFLOAT_PACK32.as_raw()).map(F::from_raw).filter(|&format| {
        // SAFETY: `format` is one of Vulkan 1.0's.
        let has =
            unsafe { gpu.instance.get_physical_device_format_properties(gpu.physical, format) };
        has.buffer_features.contains(vk::FormatFeatureFlags::VERTEX_BUFFER)
    });
    let mut by_type = [("uvec4", Vec::new()), ("ivec4", Vec::new()), ("vec4", Vec::new())];
    for (format, name) in
        all.map(|it| (it, format!("{it:?}"))).filter(|it| !it.1.contains("PACK16"))
    {
        let at = ["UINT", "SINT"].iter().position(|it| name.contains(it));
        by_type[at.unwrap_or(2)].1.push(format);
    }
    by_type
}

#[test]
fn every_format_reads_as_on_lavapipe() {
    let reference = with_divisors(Setup::lavapipe());
    let by_type = formats_by_type(&Gpu::new(&reference));
    assert!(by_type.iter().map(|it| it.1.len()).sum::<usize>() > 80);
    let setup = with_divisors(phone("hide=vertexAttributeInstanceRateDivisor"));
    assert_like(reference, [setup], |plot| {
        // Lavapipe does not clamp the least `SNORM` of 8 or 16 bits, so every byte is odd.
        let words = plot.gpu.read_buffer::<u32>(&bytes(plot.gpu));
        let buffer = plot.gpu.buffer(&Vec::from_iter(words.iter().map(|it| it | 0x0101_0101)));
        let arguments = plot.gpu.buffer(&[SIDE, SIDE, 0, 0]);
        // Each column of the picture shows one attribute.
        let draw = |(ty, formats): (&str, &[F])| {
            let inputs = format!("layout(location = 0) in {ty} values[{}];", formats.len());
            let value = format!("vec4(values[gl_VertexIndex % {}])", formats.len());
            let finite = format!(
                "mix({value}, vec4(-1), bvec4(uvec4(isnan({value})) + uvec4(isinf({value}))))"
            );
            let add = |state: Graphics, &format| state.attribute(format, 8, Rate::INSTANCE);
            let state = formats.iter().fold(plotting(&inputs, &finite), add);
            let pipeline = plot.pipeline(&by_instance(state, 2));
            plot.draw(|cmd| {
                cmd.bind(pipeline);
                cmd.bind_vertices(&vec![buffer; formats.len()]);
                record!(cmd, cmd_draw_indirect(arguments.handle, 0, 1, 16));
            })
        };
        let groups =
            by_type.iter().flat_map(|(ty, all)| all.chunks(SIDE as usize).map(move |it| (*ty, it)));
        groups.map(draw).collect()
    });
}

/// The first component of column 0 in each row, from an indirect draw of eight instances.
fn eight_instances(gpu: &Gpu, state: Graphics, buffer: Buffer, offset: u64) -> Vec<f32> {
    let (plot, arguments) = (Plot::new(gpu, Api::RenderPass), gpu.buffer(&[1, 8, 0, 0_u32]));
    let pipeline = plot.pipeline(&by_instance(state, 2));
    let picture = plot.draw(|cmd| {
        cmd.bind(pipeline);
        record!(cmd, cmd_bind_vertex_buffers(0, &[buffer.handle], &[offset]));
        record!(cmd, cmd_draw_indirect(arguments.handle, 0, 1, 16));
    });
    picture.iter().step_by(SIDE as usize).take(8).map(|texel| texel[0]).collect()
}

fn reading(format: F, stride: u32) -> Graphics {
    plotting("layout(location = 0) in vec4 value;", "value").attribute(
        format,
        stride,
        Rate::INSTANCE,
    )
}

#[test]
fn a_buffer_may_end_within_a_word_and_reads_zero_past_that() {
    let robust = |it: &mut vk::PhysicalDeviceFeatures| it.robust_buffer_access = vk::TRUE;
    let gpu = Gpu::new(&with_divisors(phone("mali-g52")).features(robust));
    let read =
        eight_instances(&gpu, reading(F::R8_USCALED, 2), gpu.buffer(&[1, 2, 3, 4, 5, 6, 7_u8]), 2);
    assert_eq!(read, [3.0, 3.0, 5.0, 5.0, 7.0, 7.0, 0.0, 0.0]);
}

#[test]
fn formats_that_lavapipe_misreads_have_red_where_their_names_say() {
    let gpu = Gpu::new(&with_divisors(phone("hide=vertexAttributeInstanceRateDivisor")));
    let buffer = gpu.buffer(&[0xf800_u16, 0x07e0, 0x001f, 0]);
    let read = |format| eight_instances(&gpu, reading(format, 2), buffer, 0);
    assert_eq!(read(F::R5G6B5_UNORM_PACK16)[..6], [1.0, 1.0, 0.0, 0.0, 0.0, 0.0]);
    assert_eq!(read(F::B5G6R5_UNORM_PACK16)[..6], [0.0, 0.0, 0.0, 0.0, 1.0, 1.0]);
    let shared = gpu.buffer(&[17 << 27 | 384_u32; 4]);
    assert_eq!(eight_instances(&gpu, reading(F::E5B9G9R9_UFLOAT_PACK32, 4), shared, 0), [3.0; 8]);
}

/// No driver here has these formats for vertices, so the test runs the pass itself.
#[test]
fn doubles_and_srgb_are_read_at_any_address() {
    use vkmend::vertex_pull::{Attribute, Layout, Numeric, Options, Source};

    let inputs = "layout(location = 0) in dvec3 wide; layout(location = 2) in vec4 color;";
    let state = plotting(inputs, "vec4(wide.xz, color.ba)");
    let attribute = |location, numeric, bits, starts| Attribute {
        location,
        binding: 1,
        divisor: None,
        layout: Layout { numeric, bits, starts },
    };
    let vertex_pull = Some(Options {
        entry: vkmend::Entry::new(vkmend::Stage::Vertex, "main"),
        data: Default::default(),
        attribute: vec![
            attribute(0, Numeric::Float, [64, 64, 64, 0], [0, 64, 128, 0]),
            attribute(2, Numeric::Srgb, [8; 4], [16, 8, 0, 24]),
        ],
        constant: Vec::new(),
    });
    let words = state.stages[0].1.words(vk::ShaderStageFlags::VERTEX);
    let pulled = vkmend::rewrite(&words, &vkmend::Options { vertex_pull, ..Default::default() });

    let gpu = Gpu::new(&Setup::lavapipe());
    let doubles = [1.5, 2.5, 3.5].map(f64::to_le_bytes).concat();
    let bytes = gpu.buffer(&[&[0], &doubles[..], &[188, 0, 0, 51], &[0; 3]].concat());
    let sources =
        gpu.buffer(&[1, 25].map(|start| Source { start, stride: 0, elements: 1 }.words()));
    let set = gpu.set(&[Binding::uniform(&sources), Binding::storage(&bytes)]);
    let plot = Plot::new(&gpu, Api::RenderPass);
    let state = state.vertex(pulled.unwrap().words.to_vec()).layout(gpu.layout(&[set.layout]));
    let pipeline = plot.pipeline(&state);
    let picture = plot.draw(|cmd| {
        cmd.bind(pipeline);
        cmd.bind_sets(pipeline, 0, &[set], &[]);
        cmd.draw(0..2);
    });
    assert_close(&picture[..2], &[[1.5, 3.5, 0.50289, 0.2], [0.0; 4]], 1e-4);
}

#[test]
fn a_large_buffer_is_not_copied() {
    let gpu = Gpu::new(&with_divisors(phone("mali-g52")));
    let plot = Plot::new(&gpu, Api::RenderPass);
    let pipeline = plot.pipeline(&by_instance(reading(F::R32_SFLOAT, 4), 0));
    let large = gpu.buffer(&(0..2_000_000).map(|it| it as f32).collect::<Vec<_>>());
    let arguments = gpu.buffer(&[1, 2, 0, 3_u32]);
    let before = gpu.probe().live();
    let picture = plot.draw(|cmd| {
        cmd.bind(pipeline);
        for element in 0..100 {
            record!(cmd, cmd_bind_vertex_buffers(0, &[large.handle], &[element * 40_000]));
            record!(cmd, cmd_draw_indirect(arguments.handle, 0, 1, 16));
        }
    });
    assert_eq!([3, 4].map(|row| picture[row * SIDE as usize][0]), [990_003.0; 2]);
    // The layer's first block, and the buffer that the picture was read through.
    let memory = vk::ObjectType::DEVICE_MEMORY;
    assert!(gpu.probe().live()[&memory] <= before[&memory] + 2);
}

#[test]
fn barriers_for_vertex_input_reach_the_shader() {
    use vk::{AccessFlags as Access, PipelineStageFlags as Stages};

    let gpu = Gpu::new(&with_divisors(phone("mali-g720")).validation(Validation::Synchronization));
    for api in [Api::RenderPass, Api::Dynamic] {
        let plot = Plot::new(&gpu, api);
        let pipeline = plot.pipeline(&by_instance(reading(F::R32_SFLOAT, 4), 2));
        let (buffer, arguments) = (gpu.buffer(&[0_f32; 4]), gpu.buffer(&[1, 1, 0, 0_u32]));
        gpu.probe().clear();
        gpu.run(|cmd| {
            let barrier = |from, to, written, read| {
                let memory =
                    vk::MemoryBarrier::default().src_access_mask(written).dst_access_mask(read);
                record!(
                    cmd,
                    cmd_pipeline_barrier(from, to, Default::default(), &[memory], &[], &[])
                );
            };
            record!(cmd, cmd_fill_buffer(buffer.handle, 0, 16, 5_f32.to_bits()));
            barrier(
                Stages::TRANSFER,
                Stages::VERTEX_INPUT,
                Access::TRANSFER_WRITE,
                Access::VERTEX_ATTRIBUTE_READ,
            );
            cmd.render(&plot.pass, || {
                cmd.bind(pipeline);
                cmd.bind_vertices(&[buffer]);
                record!(cmd, cmd_draw_indirect(arguments.handle, 0, 1, 16));
            });
            barrier(Stages::VERTEX_INPUT, Stages::TRANSFER, Access::empty(), Access::empty());
            record!(cmd, cmd_fill_buffer(buffer.handle, 0, 16, 0));
        });
        let shader = vk::PipelineStageFlags2::VERTEX_SHADER;
        let order = gpu.probe().submitted().into_iter().filter_map(|it| match it {
            Command::Barrier { dst_stages, .. } if dst_stages == shader => Some("to the shader"),
            Command::DrawIndirect { .. } => Some("draw"),
            Command::Barrier { src_stages, .. } if src_stages == shader => Some("from the shader"),
            _ => None,
        });
        assert_eq!(order.collect::<Vec<_>>(), ["to the shader", "draw", "from the shader"]);
        assert_eq!(plot.picture()[0][0], 5.0);
    }
}

#[test]
fn under_transform_feedback_the_pipeline_stays_bound() {
    let capturing = |setup| {
        with_divisors(setup)
            .extensions(&[vk::EXT_TRANSFORM_FEEDBACK_NAME])
            .allow("WARNING-Shader-OutputNotConsumed")
    };
    assert_like(capturing(Setup::lavapipe()), [capturing(phone("mali-g52"))], |plot| {
        let gpu = plot.gpu;
        let output = "layout(location = 1, xfb_buffer = 0, xfb_offset = 0) out float kept;";
        let pipeline = plot.pipeline(&divided([2, 0, 3], output, "(kept = a + c)"));
        let (buffers, arguments) = (counting(gpu), gpu.buffer(&[2, 5, 0, 3_u32]));
        let prepare = |cmd: Cmd| {
            cmd.bind(pipeline);
            cmd.bind_vertices(&buffers);
        };
        super::captured(plot, prepare, |cmd| {
            record!(cmd, cmd_draw_indirect(arguments.handle, 0, 1, 16));
            record!(cmd, cmd_draw(1, 7, 14, 2));
        })
    });
}

#[test]
fn with_no_storage_buffer_free_instances_get_the_first_element_and_a_warning() {
    // With `robustness` on, the limit that is shown leaves some free.
    let gpu = Gpu::new(&with_divisors(phone("mali-g52")).set("robustness", "false"));
    let binding = vk::DescriptorSetLayoutBinding::default()
        .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
        .descriptor_count(gpu.limits.max_per_stage_descriptor_storage_buffers)
        .stage_flags(vk::ShaderStageFlags::VERTEX);
    let full = gpu.set_layout(vk::DescriptorSetLayoutCreateInfo::default().bindings(&[binding]));
    let state = reading(F::R32_SFLOAT, 4).layout(gpu.layout(&[full]));
    assert_eq!(eight_instances(&gpu, state, gpu.buffer(&[1_f32, 2.0, 3.0, 4.0]), 0), [1.0; 8]);
    assert!(gpu.log().contains("inexact (vertex-storage)"), "{}", gpu.log());
}
