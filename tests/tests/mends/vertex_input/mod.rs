//! Vertex formats and divisors, against lavapipe's own.

mod dynamic;
mod indirect;

use vk::Format as F;
use vk::VertexInputRate as Rate;
use vkmend_tests::*;
use vkmend_weak::Command;

use crate::plot::*;
use crate::scene::{Pair, Scene, Way};

const DIVISOR: &std::ffi::CStr = vk::EXT_VERTEX_ATTRIBUTE_DIVISOR_NAME;
/// Newer Mali: the KHR extension, with neither a zero divisor nor a first instance.
const KHR_ONLY: &str = "mali-g715,hide=supportsNonZeroFirstInstance";

fn formats() -> Vec<F> {
    let scaled = (1..=F::R16G16B16A16_SFLOAT.as_raw()).map(F::from_raw);
    let scaled: Vec<_> = scaled.filter(|it| format!("{it:?}").contains("SCALED")).collect();
    assert_eq!(scaled.len(), 26);
    let others =
        [F::A2R10G10B10_SNORM_PACK32, F::A2B10G10R10_SNORM_PACK32, F::B10G11R11_UFLOAT_PACK32];
    [&scaled[..], &others].concat()
}

/// Both ends of every range, then noise.
fn bytes(gpu: &Gpu) -> Buffer {
    let ends = [0, 0x8080_8080, 0x8000_8000, 0xa008_0200, 0x7f7f_7f7f, 0x5ff7_fdff, !0_u32];
    let noise = (1..128_u32).map(|it| it.wrapping_mul(0x9e37_79b9));
    gpu.buffer(&ends.into_iter().flat_map(|it| [it; 2]).chain(noise).collect::<Vec<_>>())
}

fn draw_all(plot: &Plot, pipeline: Pipeline, buffer: Buffer, bindings: usize) -> Picture {
    plot.draw(|cmd| {
        cmd.bind(pipeline);
        cmd.bind_vertices(&vec![buffer; bindings]);
        cmd.draw(0..SIDE);
    })
}

/// The picture of `draws`, and what transform feedback captures of them.
fn captured(plot: &Plot, prepare: impl Fn(Cmd), draws: impl Fn(Cmd)) -> Vec<Picture> {
    let gpu = plot.gpu;
    let table = ash::ext::transform_feedback::Device::new(&gpu.instance, &gpu.device);
    let kept = gpu.buffer_for(vk::BufferUsageFlags::TRANSFORM_FEEDBACK_BUFFER_EXT, &[0_f32; 64]);
    let (table, none) = (table.fp(), std::ptr::null());
    // SAFETY: `kept` is one buffer for transform feedback, and there are no counters.
    let picture = plot.draw(|cmd| unsafe {
        prepare(cmd);
        (table.cmd_bind_transform_feedback_buffers_ext)(cmd.handle, 0, 1, &kept.handle, &0, &256);
        (table.cmd_begin_transform_feedback_ext)(cmd.handle, 0, 0, none, none.cast());
        draws(cmd);
        (table.cmd_end_transform_feedback_ext)(cmd.handle, 0, 0, none, none.cast());
    });
    vec![picture, gpu.read_buffer(&kept)]
}

fn one_attribute(format: F) -> Graphics {
    let finite = "mix(value, vec4(-1), bvec4(uvec4(isnan(value)) + 2 * uvec4(isinf(value))))";
    plotting("layout(location = 0) in vec4 value;", finite).attribute(format, 8, Rate::VERTEX)
}

#[test]
fn every_format_reads_as_on_lavapipe() {
    let setups = [phone("adreno-740"), phone("mali-g52").set("vertex_input", "true")];
    assert_like(Setup::lavapipe(), setups, |plot| {
        let buffer = bytes(plot.gpu);
        let draw = |format| draw_all(plot, plot.pipeline(&one_attribute(format)), buffer, 1);
        formats().into_iter().map(draw).collect()
    });
}

#[test]
fn components_matrices_and_arrays_mix_converted_and_plain_attributes() {
    let declarations = "layout(location = 0, component = 0) in float first;
        layout(location = 0, component = 2) in vec2 last;
        layout(location = 1) in mat2x4 columns;
        layout(location = 3, component = 1) in vec2 pairs[2];";
    let seen =
        "vec4(first, last, 0) + columns[gl_VertexIndex & 1] + pairs[gl_VertexIndex >> 1 & 1].xyxy";
    let formats = [
        F::R8G8B8_SSCALED,
        F::R8G8B8A8_UNORM,
        F::A2R10G10B10_SSCALED_PACK32,
        F::B8G8R8A8_USCALED,
        F::R8G8B8A8_SNORM,
    ];
    let add = |state: Graphics, format| state.attribute(format, 8, Rate::VERTEX);
    let state = formats.into_iter().fold(plotting(declarations, seen), add);
    let setups = [phone("adreno-650").set("vertex_input", "true")];
    assert_like(Setup::lavapipe(), setups, |plot| {
        vec![draw_all(plot, plot.pipeline(&state), bytes(plot.gpu), formats.len())]
    });
}

#[test]
fn specialization_may_lengthen_an_array_of_attributes() {
    let declarations = "layout(constant_id = 0) const int COUNT = 1;
        layout(location = 0) in vec4 values[COUNT];";
    let mut state = plotting(declarations, "values[COUNT - 1]")
        .attribute(F::R8G8B8A8_UNORM, 8, Rate::VERTEX)
        .attribute(F::R16G16_SSCALED, 8, Rate::VERTEX);
    state.constants = vec![2];
    // Validation looks at the array's default length.
    let reference = Setup::lavapipe().allow("WARNING-Shader-OutputNotConsumed");
    assert_like(reference, [phone("adreno-740")], |plot| {
        vec![draw_all(plot, plot.pipeline(&state), bytes(plot.gpu), 2)]
    });
}

#[test]
fn with_the_mend_off_the_phones_refuse_both() {
    let gpu = Gpu::new(&phone("mali-g52").set("vertex_input", "false"));
    assert!(!gpu.offers(DIVISOR));
    let plot = Plot::new(&gpu, Api::RenderPass);
    assert!(gpu.try_pipeline(&plot.pass, &one_attribute(F::A2R10G10B10_SNORM_PACK32)).is_err());
    assert_eq!(gpu.probe().take_violations().len(), 1);
}

#[test]
fn every_query_shows_what_is_served() {
    each(["adreno-740", "mali-g52", KHR_ONLY].map(phone), |gpu| {
        let mut features = vk::PhysicalDeviceVertexAttributeDivisorFeaturesKHR::default();
        let mut limits = vk::PhysicalDeviceVertexAttributeDivisorPropertiesEXT::default();
        let (instance, physical) = (&gpu.instance, gpu.physical);
        // SAFETY: each chain is of structures that the device offers.
        unsafe {
            for format in formats() {
                let mut second = vk::FormatProperties2::default();
                instance.get_physical_device_format_properties2(physical, format, &mut second);
                let first = instance.get_physical_device_format_properties(physical, format);
                assert!(first.buffer_features.contains(vk::FormatFeatureFlags::VERTEX_BUFFER));
                assert_eq!(first.buffer_features, second.format_properties.buffer_features);
            }
            let mut all = vk::PhysicalDeviceFeatures2::default().push_next(&mut features);
            instance.get_physical_device_features2(physical, &mut all);
            let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut limits);
            instance.get_physical_device_properties2(physical, &mut all);
        }
        assert!(gpu.offers(DIVISOR));
        assert_eq!(features.vertex_attribute_instance_rate_divisor, vk::TRUE);
        assert_eq!(features.vertex_attribute_instance_rate_zero_divisor, vk::TRUE);
        assert!(limits.max_vertex_attrib_divisor >= 65535);
    });
}

/// Three per-instance attributes, one of them scaled, with the built-ins that splitting disturbs.
fn divided(divisors: [u32; 3], declarations: &str, term: &str) -> Graphics {
    let inputs = "layout(location = 0) in float a; layout(location = 1) in float b;
        layout(location = 2) in float c;";
    let seen = format!("vec4(a, b, c + {term}, gl_BaseInstance + 32 * gl_DrawID)");
    let mut state = plotting(&format!("{inputs} {declarations}"), &seen)
        .attribute(F::R32_SFLOAT, 4, Rate::INSTANCE)
        .attribute(F::R16_USCALED, 6, Rate::INSTANCE)
        .attribute(F::R32_SFLOAT, 8, Rate::INSTANCE);
    let description =
        |(binding, divisor)| vk::VertexInputBindingDivisorDescriptionKHR { binding, divisor };
    state.divisors = (0..).zip(divisors).map(description).collect();
    state
}

fn counting(gpu: &Gpu) -> [Buffer; 3] {
    let floats = gpu.buffer(&(0..64).map(|it| it as f32).collect::<Vec<_>>());
    [floats, gpu.buffer(&(0..64_u16).collect::<Vec<_>>()), floats]
}

fn with_divisors(setup: Setup) -> Setup {
    setup.extensions(&[DIVISOR])
}

/// Plain and indexed draws, from instances 0 and 5, in columns of their own.
fn instanced(cmd: Cmd, pipeline: Pipeline, buffers: &[Buffer], indices: Buffer) {
    cmd.bind(pipeline);
    cmd.bind_vertices(buffers);
    record!(cmd, cmd_bind_index_buffer(indices.handle, 0, vk::IndexType::UINT16));
    record!(cmd, cmd_draw(2, 13, 0, 0));
    record!(cmd, cmd_draw(2, 10, 2, 5));
    record!(cmd, cmd_draw_indexed(2, 7, 0, 4, 3));
    record!(cmd, cmd_draw(1, 0, 8, 1));
}

#[test]
fn divisors_count_from_the_first_instance() {
    let setups = [
        phone("mali-g52"),
        phone("mali-g715"),
        phone(KHR_ONLY),
        phone("").set("vertex_input", "true"),
    ];
    assert_like(with_divisors(Setup::lavapipe()), setups.map(with_divisors), |plot| {
        let (buffers, indices) = (counting(plot.gpu), plot.gpu.buffer(&[1_u16, 0]));
        let plain = plot.pipeline(&divided([1, 1, 1], "", "0"));
        let pictures = [[2, 3, 1], [0, 1, 0], [4, 0, 100]].map(|divisors| {
            let pipeline = plot.pipeline(&divided(divisors, "", "0"));
            let draws = |cmd: Cmd| {
                instanced(cmd, pipeline, &buffers, indices);
                // The application's bindings are back.
                cmd.bind(plain);
                record!(cmd, cmd_draw(1, 4, 10, 2));
            };
            [plot.draw(draws), plot.draw_in_secondary(draws)]
        });
        pictures.concat()
    });
}

#[test]
fn divisors_with_four_sets_taken_and_with_fetch() {
    let fetching =
        |setup: Setup| with_divisors(setup).extensions(&[vk::EXT_SHADER_TILE_IMAGE_NAME]);
    let setups = [phone("mali-g52"), phone("mali-g78")];
    assert_like(fetching(phone("")), setups.map(fetching), |plot| {
        let (buffers, indices) = (counting(plot.gpu), plot.gpu.buffer(&[1_u16, 1]));
        let (layout, sets) = four_sets(plot.gpu);
        let state = divided([3, 0, 1], LAST_SET, "hundred").layout(layout);
        let states = [state.clone(), state.stage(vk::ShaderStageFlags::FRAGMENT, FETCHING)];
        let draw = |state| {
            let pipeline = plot.pipeline(state);
            plot.draw(|cmd| {
                cmd.bind_sets(pipeline, 0, &sets, &[]);
                instanced(cmd, pipeline, &buffers, indices);
            })
        };
        states.iter().map(draw).collect()
    });
}

#[test]
fn libraries_dynamic_strides_and_multi_draws() {
    let names = [vk::KHR_PIPELINE_LIBRARY_NAME, vk::EXT_GRAPHICS_PIPELINE_LIBRARY_NAME];
    let modern =
        |setup| with_divisors(setup).extensions(&names).extensions(&[vk::EXT_MULTI_DRAW_NAME]);
    let weak = "hide=scaled-vertex-formats+VK_EXT_vertex_attribute_divisor+vertexAttributeInstanceRateDivisor";
    assert_like(modern(Setup::lavapipe()), [modern(phone(weak))], |plot| {
        let (gpu, mut state) = (plot.gpu, divided([2, 3, 0], "", "0"));
        state.dynamic.push(vk::DynamicState::VERTEX_INPUT_BINDING_STRIDE);
        let pipeline = state.with_info(gpu, &plot.pass, |info| gpu.linked_from(info)).unwrap();
        let handles = counting(gpu).map(|it| it.handle);
        let table = ash::ext::multi_draw::Device::new(&gpu.instance, &gpu.device);
        let draws =
            [0, 4].map(|first_vertex| vk::MultiDrawInfoEXT { first_vertex, vertex_count: 2 });
        vec![plot.draw(|cmd| {
            cmd.bind(pipeline);
            let (sizes, strides) = ([200, 100, 64], [12, 0, 4]);
            record!(
                cmd,
                cmd_bind_vertex_buffers2(0, &handles, &[4, 2, 8], Some(&sizes), Some(&strides))
            );
            // SAFETY: `draws` has two elements, eight bytes apart.
            unsafe { (table.fp().cmd_draw_multi_ext)(cmd.handle, 2, draws.as_ptr(), 7, 2, 8) };
            record!(cmd, cmd_draw(1, 5, 9, 1));
        })]
    });
}

#[test]
fn a_clipped_instanced_wireframe_with_scaled_attributes_that_fetches() {
    let pair = Pair::new(Config::phone("mali-g52").hide(&["scaled-vertex-formats"]));
    for (way, divisor) in [(Way::RenderPass, 2), (Way::Secondary, 0)] {
        pair.check(Scene {
            way,
            divisor: Some(divisor),
            mode: vk::PolygonMode::LINE,
            instanced: true,
            scaled: true,
            clip_distance: true,
            fetches: true,
            four_sets: true,
            ..Scene::default()
        });
    }
}

#[test]
fn instances_past_the_end_of_a_buffer_read_zero() {
    let robust = |it: &mut vk::PhysicalDeviceFeatures| it.robust_buffer_access = vk::TRUE;
    let gpu = Gpu::new(&with_divisors(phone("mali-g52")).features(robust));
    let plot = Plot::new(&gpu, Api::RenderPass);
    let (pipeline, mut buffers) = (plot.pipeline(&divided([2, 1, 1], "", "0")), counting(&gpu));
    buffers[0] = gpu.buffer(&[5_f32, 6.0]);
    let picture = plot.draw(|cmd| {
        cmd.bind(pipeline);
        cmd.bind_vertices(&buffers);
        record!(cmd, cmd_draw(1, 8, 0, 0));
    });
    let read: Vec<_> = picture.iter().step_by(SIDE as usize).map(|texel| texel[0]).collect();
    assert_eq!(read[..8], [5.0, 5.0, 6.0, 6.0, 0.0, 0.0, 0.0, 0.0]);
}

#[test]
fn a_pipeline_that_uses_neither_is_left_alone() {
    let gpu = Gpu::new(&with_divisors(phone("mali-g52")));
    let plot = Plot::new(&gpu, Api::RenderPass);
    let mut state = one_attribute(F::R16G16_SSCALED);
    state.vertex_bindings[0].input_rate = Rate::INSTANCE;
    state.divisors.push(vk::VertexInputBindingDivisorDescriptionKHR { binding: 0, divisor: 1 });
    gpu.probe().clear();
    let (pipeline, buffer) = (plot.pipeline(&state), bytes(&gpu));
    let given: Vec<_> = state.stages.iter().map(|(stage, shader)| shader.words(*stage)).collect();
    assert!(gpu.probe().modules().iter().all(|module| given.contains(module)));
    let trace = plot.trace(|cmd| {
        cmd.bind(pipeline);
        cmd.bind_vertices(&[buffer]);
        record!(cmd, cmd_draw(1, 8, 0, 3));
    });
    let draws =
        trace.iter().filter(|it| matches!(it, Command::Draw { .. } | Command::BindSets { .. }));
    assert!(matches!(draws.collect::<Vec<_>>()[..], [Command::Draw { instance_count: 8, .. }]));
}

#[test]
fn a_short_scene_for_real_drivers() {
    let setup = with_divisors(phone("")).set("vertex_input", "true").set("multi_draw", "true");
    assert_like(with_divisors(Setup::lavapipe()), [setup], |plot| {
        let (buffers, indices) = (counting(plot.gpu), plot.gpu.buffer(&[1_u16, 0]));
        let pipeline = plot.pipeline(&divided([2, 0, 1], "", "0"));
        let packed = [F::A2R10G10B10_SNORM_PACK32, F::B10G11R11_UFLOAT_PACK32].map(|format| {
            draw_all(plot, plot.pipeline(&one_attribute(format)), bytes(plot.gpu), 1)
        });
        let arguments = plot.gpu.buffer(&[1, 5, 12, 3_u32]);
        let picture = plot.draw(|cmd| {
            instanced(cmd, pipeline, &buffers, indices);
            record!(cmd, cmd_draw_indirect(arguments.handle, 0, 1, 16));
        });
        [&packed[..], &[picture]].concat()
    });
}
