//! The ways to make a pipeline: libraries, caches, batches, inline modules and dynamic state.

use vk::GraphicsPipelineLibraryFlagsEXT as Part;
use vkmend_tests::*;

use crate::multisample::{resolving, shading};
use crate::profiles::*;
use crate::support::*;

const NO_CACHE: vk::PipelineCache = vk::PipelineCache::null();

fn with_libraries(setups: Vec<Setup>) -> Vec<Setup> {
    let names = [vk::KHR_PIPELINE_LIBRARY_NAME, vk::EXT_GRAPHICS_PIPELINE_LIBRARY_NAME];
    changed(setups, |setup| setup.extensions(&names))
}

fn library(gpu: &Gpu, pass: &Pass, state: &Graphics, parts: Part) -> vk::Pipeline {
    let made = state.with_info(gpu, pass, |info| {
        let wanted = |stage: &&vk::PipelineShaderStageCreateInfo| match stage.stage {
            vk::ShaderStageFlags::FRAGMENT => parts.contains(Part::FRAGMENT_SHADER),
            _ => parts.contains(Part::PRE_RASTERIZATION_SHADERS),
        };
        let stages: Vec<_> = stages(&info).iter().filter(wanted).copied().collect();
        let flags = vk::PipelineCreateFlags::LIBRARY_KHR
            | vk::PipelineCreateFlags::RETAIN_LINK_TIME_OPTIMIZATION_INFO_EXT;
        let mut parts = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(parts);
        gpu.pipeline_from(NO_CACHE, info.flags(flags).stages(&stages).push_next(&mut parts))
    });
    made.expect("a library").handle
}

fn link(
    gpu: &Gpu,
    layout: vk::PipelineLayout,
    libraries: &[vk::Pipeline],
    flags: vk::PipelineCreateFlags,
) -> Pipeline {
    let mut libraries = vk::PipelineLibraryCreateInfoKHR::default().libraries(libraries);
    let info = vk::GraphicsPipelineCreateInfo::default().flags(flags).layout(layout);
    gpu.pipeline_from(NO_CACHE, info.push_next(&mut libraries)).expect("a linked pipeline")
}

const PARTS: [Part; 4] = [
    Part::VERTEX_INPUT_INTERFACE,
    Part::PRE_RASTERIZATION_SHADERS,
    Part::FRAGMENT_SHADER,
    Part::FRAGMENT_OUTPUT_INTERFACE,
];

/// Paints 1, then two more triangles of 1 in one draw.
fn assert_mixes(gpu: &Gpu, pass: &Pass, pipeline: Pipeline, sets: &[Set], term: u32) {
    let image = pass.info.attachments[0].image;
    gpu.write(&image, vk::ImageAspectFlags::COLOR, 0, &mixed(&[]));
    let trace = traced(gpu, || {
        gpu.run(|cmd| {
            if !sets.is_empty() {
                cmd.bind_sets(pipeline, 0, sets, &[]);
            }
            cmd.render(pass, || {
                paint(cmd, pipeline, 1);
                cmd.draw(0..6);
            })
        })
    });
    assert_mixed(gpu, &image, &[1 + term; 3]);
    trace.assert_counts(if has_order(gpu) { &[3, 6] } else { &[3; 3] });
}

#[test]
fn four_libraries_linked_quickly_optimized_and_in_two_steps() {
    use vk::PipelineCreateFlags as F;
    let state = mixing("layout(binding = 0) uniform Block { uint term; };", "value + term");
    on(with_libraries(modern()), |gpu, api| {
        let pass = gpu.pass(api, &[canvas(gpu)]);
        let set = gpu.set(&[Binding::uniform(&gpu.buffer(&[40u32]))]);
        let layout = gpu.layout(&[set.layout]);
        let parts = PARTS.map(|part| library(gpu, &pass, &state.clone().layout(layout), part));
        let shaders = link(gpu, layout, &parts[1..3], F::LIBRARY_KHR).handle;
        for pipeline in [
            link(gpu, layout, &parts, F::empty()),
            link(gpu, layout, &parts, F::LINK_TIME_OPTIMIZATION_EXT),
            link(gpu, layout, &[parts[0], shaders, parts[3]], F::empty()),
        ] {
            assert_mixes(gpu, &pass, pipeline, &[set], 40);
        }
    });
}

#[test]
fn libraries_shared_by_a_fetching_and_a_plain_pipeline() {
    on(with_libraries(modern()), |gpu, api| {
        let image = canvas(gpu);
        let (pass, layout) = (gpu.pass(api, &[image]), gpu.layout(&[]));
        let mut parts = PARTS.map(|part| library(gpu, &pass, &filler().layout(layout), part));
        let plain = link(gpu, layout, &parts, Default::default());
        parts[2] = library(gpu, &pass, &mixer().layout(layout), Part::FRAGMENT_SHADER);
        let fetching = link(gpu, layout, &parts, Default::default());
        gpu.run(|cmd| {
            cmd.render(&pass, || {
                paint(cmd, plain, 8);
                paint(cmd, fetching, 2);
            })
        });
        assert_all(&gpu.read(&image), mix(8, &[2]));
    });
}

#[test]
fn libraries_with_independent_sets() {
    let vertex = "layout(set = 0, binding = 0) uniform Scale { float scale; };
        void main() {
            int corner = gl_VertexIndex % 3;
            gl_Position = vec4(vec2(corner & 1, corner >> 1) * scale - 1.0, 0, 1);
        }";
    let state =
        mixing("layout(set = 1, binding = 0) uniform Block { uint term; };", "value + term");
    on(with_libraries(on_lavapipe(modern())), |gpu, api| {
        let pass = gpu.pass(api, &[canvas(gpu)]);
        let set = |(stage, value): (vk::ShaderStageFlags, u32)| {
            let binding = Binding::uniform(&gpu.buffer(&[value]));
            let declared = [binding.declaration(0).stage_flags(stage)];
            let set =
                gpu.empty_set(vk::DescriptorSetLayoutCreateInfo::default().bindings(&declared));
            gpu.update(set, 0, &binding);
            set
        };
        let sets =
            [(vk::ShaderStageFlags::VERTEX, 4f32.to_bits()), (vk::ShaderStageFlags::FRAGMENT, 40)]
                .map(set);
        let ranges =
            [vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::ALL).size(4)];
        let layout = |sets: [vk::DescriptorSetLayout; 2]| {
            let info = vk::PipelineLayoutCreateInfo::default()
                .flags(vk::PipelineLayoutCreateFlags::INDEPENDENT_SETS_EXT);
            gpu.layout_from(info.set_layouts(&sets).push_constant_ranges(&ranges))
        };
        let ([first, second], none) = (sets.map(|set| set.layout), Default::default());
        let parts = PARTS.map(|part| {
            let own =
                layout(if part == Part::FRAGMENT_SHADER { [none, second] } else { [first, none] });
            library(gpu, &pass, &state.clone().vertex(vertex).layout(own), part)
        });
        let pipeline = link(gpu, layout([first, second]), &parts, Default::default());
        assert_mixes(gpu, &pass, pipeline, &sets, 40);
    });
}

#[test]
fn a_module_given_inline() {
    on(with_libraries(on_lavapipe(modern())), |gpu, api| {
        let pass = gpu.pass(api, &[canvas(gpu)]);
        let words = mixer().stages[1].1.words(vk::ShaderStageFlags::FRAGMENT);
        let pipeline = filler().with_info(gpu, &pass, |info| {
            let mut inline = vk::ShaderModuleCreateInfo::default().code(&words);
            let mut stages = stages(&info).to_vec();
            stages[1] = stages[1].module(vk::ShaderModule::null()).push_next(&mut inline);
            gpu.pipeline_from(NO_CACHE, info.stages(&stages))
        });
        assert_mixes(gpu, &pass, pipeline.unwrap(), &[], 0);
    });
}

/// The same shader needs other bindings under another layout, so a cache must not confuse them.
#[test]
fn a_cache_saved_and_loaded_with_two_layouts() {
    everywhere(|gpu, api| {
        let pass = gpu.pass(api, &[canvas(gpu)]);
        let set = gpu.set(&[Binding::uniform(&gpu.buffer(&[0u32]))]);
        let mut saved = Vec::new();
        for sets in [&[][..], &[set]] {
            let info = vk::PipelineCacheCreateInfo::default().initial_data(&saved);
            // SAFETY: the data is empty or this device's.
            let cache = unsafe { gpu.device.create_pipeline_cache(&info, None) }.unwrap();
            gpu.own(cache, ash::Device::destroy_pipeline_cache);
            let layout = gpu.layout(&vec![set.layout; sets.len()]);
            let pipeline = gpu.pipeline(&pass, &Graphics { cache, layout, ..mixer() });
            assert_mixes(gpu, &pass, pipeline, sets, 0);
            // SAFETY: the cache is the device's.
            saved = unsafe { gpu.device.get_pipeline_cache_data(cache) }.unwrap();
        }
    });
}

#[test]
fn a_batch_with_a_plain_base_and_a_fetching_derivative() {
    use vk::PipelineCreateFlags as F;
    everywhere(|gpu, api| {
        let image = canvas(gpu);
        let (pass, layout) = (gpu.pass(api, &[image]), gpu.layout(&[]));
        let batch = filler().layout(layout).with_info(gpu, &pass, |base| {
            mixer().layout(layout).with_info(gpu, &pass, |derived| {
                let derived = derived.flags(F::DERIVATIVE).base_pipeline_index(0);
                let infos = [base.flags(F::ALLOW_DERIVATIVES), derived, base];
                // SAFETY: both create-infos are alive.
                let made = unsafe { gpu.device.create_graphics_pipelines(NO_CACHE, &infos, None) };
                made.map_err(|(_, error)| error)
            })
        });
        let pipelines = batch.unwrap().into_iter().map(|handle| Pipeline {
            handle: gpu.own(handle, ash::Device::destroy_pipeline),
            layout,
            bind_point: vk::PipelineBindPoint::GRAPHICS,
        });
        let pipelines: Vec<_> = pipelines.collect();
        gpu.run(|cmd| {
            cmd.render(&pass, || {
                [0, 2, 1].iter().for_each(|&at| paint(cmd, pipelines[at], at as u32))
            });
        });
        assert_all(&gpu.read(&image), mix(2, &[1]));
    });
}

#[test]
fn with_rasterization_discarded_the_fragment_state_is_not_read() {
    in_render_passes(|gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let mut state = mixer();
        state.rasterization.rasterizer_discard_enable = vk::TRUE;
        let pipeline = state.with_info(gpu, &pass, |mut info| {
            info.stage_count = 1;
            info.p_multisample_state = std::ptr::null();
            info.p_color_blend_state = std::ptr::null();
            info.p_depth_stencil_state = std::ptr::null();
            gpu.pipeline_from(NO_CACHE, info)
        });
        paint_all(gpu, &pass, pipeline.unwrap(), &[1]);
        assert_mixed(gpu, &image, &[]);
    });
}

#[test]
fn a_write_mask_set_while_recording() {
    use vk::ColorComponentFlags as C;
    let mut state = Graphics { dynamic: vec![vk::DynamicState::COLOR_WRITE_MASK_EXT], ..mixer() };
    state.blend = vec![Default::default()];
    let enable = |setup: Setup| setup.extensions(&[vk::EXT_EXTENDED_DYNAMIC_STATE3_NAME]);
    on(changed(on_lavapipe(modern()), enable), |gpu, api| {
        let table = ash::ext::extended_dynamic_state3::Device::new(&gpu.instance, &gpu.device);
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let pipeline = gpu.pipeline(&pass, &state);
        let draws = |cmd: Cmd| {
            cmd.bind(pipeline);
            cmd.push(pipeline, &[1]);
            for mask in [C::empty(), C::RGBA] {
                record!(cmd, table => cmd_set_color_write_mask(0, &[mask]));
                cmd.draw(0..6);
            }
        };
        let trace = traced(gpu, || gpu.run(|cmd| cmd.render(&pass, || draws(cmd))));
        assert_mixed(gpu, &image, &[1, 1]);
        trace.assert_counts(if has_order(gpu) { &[6, 6] } else { &[6, 3, 3] });
    });
}

#[test]
fn the_newest_spirv_and_debug_information() {
    let Shader::Glsl(source) = &mixer().stages[1].1 else { unreachable!() };
    on(vec![lavapipe(""), lavapipe("no-order,no-local-read")], |gpu, api| {
        let pass = gpu.pass(api, &[canvas(gpu)]);
        for arguments in
            [&["--target-env", "vulkan1.0"][..], &["--target-env", "vulkan1.3", "-gVS"]]
        {
            let words = glsl_with(vk::ShaderStageFlags::FRAGMENT, source, arguments);
            assert_mixes(gpu, &pass, gpu.pipeline(&pass, &Graphics::new(words)), &[], 0);
        }
    });
}

#[test]
fn a_sample_count_set_while_recording() {
    let mut state = shading("color = colorAttachmentReadEXT(last) + 0.2;");
    state.dynamic = vec![vk::DynamicState::RASTERIZATION_SAMPLES_EXT];
    let enable = |setup: Setup| setup.extensions(&[vk::EXT_EXTENDED_DYNAMIC_STATE3_NAME]);
    quietly(changed(on_lavapipe(modern()), enable), |gpu| {
        let table = ash::ext::extended_dynamic_state3::Device::new(&gpu.instance, &gpu.device);
        let pipeline = gpu.pipeline(&gpu.pass(Api::Dynamic, &[blank(gpu, RGBA8)]), &state);
        for samples in [vk::SampleCountFlags::TYPE_4, vk::SampleCountFlags::TYPE_1] {
            let (pass, result) = resolving(gpu, Api::Dynamic, samples);
            gpu.run(|cmd| {
                record!(cmd, table => cmd_set_rasterization_samples(samples));
                cmd.render(&pass, || (0..2).for_each(|_| paint(cmd, pipeline, 0)));
            });
            assert_close(&gpu.read(&result), &[[102u8, 153, 204, 255]; TEXELS], 1.);
        }
    });
}

/// Mixes in a per-instance attribute plus the instance's number. Vertices after the third add nothing.
fn tagged() -> Graphics {
    mixing("layout(location = 0) flat in uint tag;", "tag").vertex(
        "layout(location = 0) in uint per_instance;
        layout(location = 0) flat out uint tag;
        void main() {
            int corner = min(gl_VertexIndex, 2);
            gl_Position = vec4(vec2(corner & 1, corner >> 1) * 4.0 - 1.0, 0, 1);
            tag = per_instance + gl_InstanceIndex;
        }",
    )
}

#[test]
fn vertex_input_and_divisors_set_while_recording() {
    let mut state = tagged();
    state.dynamic = vec![vk::DynamicState::VERTEX_INPUT_EXT];
    let names = [vk::EXT_VERTEX_INPUT_DYNAMIC_STATE_NAME, vk::EXT_VERTEX_ATTRIBUTE_DIVISOR_NAME];
    on(vec![lavapipe("no-order").extensions(&names)], |gpu, api| {
        let table = ash::ext::vertex_input_dynamic_state::Device::new(&gpu.instance, &gpu.device);
        let (image, tags) = (canvas(gpu), gpu.buffer(&[100u32, 0, 200, 0, 300, 0]));
        let pass = gpu.pass(api, &[image]);
        let pipeline = gpu.pipeline(&pass, &state);
        let bindings = [vk::VertexInputBindingDescription2EXT::default()
            .stride(8)
            .input_rate(vk::VertexInputRate::INSTANCE)
            .divisor(2)];
        let attributes = [vk::VertexInputAttributeDescription2EXT::default().format(R32)];
        gpu.run(|cmd| {
            cmd.bind(pipeline);
            cmd.bind_vertices(&[tags]);
            record!(cmd, table => cmd_set_vertex_input(&bindings, &attributes));
            cmd.render(&pass, || (0..2).for_each(|_| record!(cmd, cmd_draw(3, 3, 0, 1))));
        });
        assert_mixed(gpu, &image, &[201, 202, 303].repeat(2));
    });
}

#[test]
fn fixed_blending_on_top_of_a_fetch() {
    let mut state = Graphics::new(shader(
        "layout(location = 0) tileImageEXT attachmentEXT last;
        layout(location = 0) out vec4 color;
        void main() { color = colorAttachmentReadEXT(last).yzwx; }",
    ));
    let add = vk::PipelineColorBlendAttachmentState::default()
        .blend_enable(true)
        .src_color_blend_factor(vk::BlendFactor::ONE)
        .dst_color_blend_factor(vk::BlendFactor::ONE)
        .color_write_mask(vk::ColorComponentFlags::RGBA);
    state.blend = vec![add];
    everywhere(|gpu, api| {
        let image = gpu.image_with(target(RGBA8, WIDTH, HEIGHT), &[[1u8, 2, 4, 8]; TEXELS]);
        let pass = gpu.pass(api, &[image]);
        paint_all(gpu, &pass, gpu.pipeline(&pass, &state), &[0, 0]);
        assert_all(&gpu.read(&image), [9u8, 18, 12, 0]);
    });
}

/// A fan takes vkmend's index buffer, and a divisor moves the vertex buffer.
#[test]
fn buffers_bound_with_sizes_and_strides_are_put_back() {
    let mut state = tagged().topology(vk::PrimitiveTopology::TRIANGLE_FAN).attribute(
        R32,
        4,
        vk::VertexInputRate::INSTANCE,
    );
    state.divisors = vec![vk::VertexInputBindingDivisorDescriptionKHR { binding: 0, divisor: 2 }];
    state.dynamic = vec![vk::DynamicState::VERTEX_INPUT_BINDING_STRIDE];
    let names = [vk::KHR_MAINTENANCE5_NAME, vk::EXT_VERTEX_ATTRIBUTE_DIVISOR_NAME];
    on(vec![lavapipe("no-order").extensions(&names)], |gpu, api| {
        let table = ash::khr::maintenance5::Device::new(&gpu.instance, &gpu.device);
        let (image, tags) = (canvas(gpu), gpu.buffer(&[0, 100u32, 0, 200, 0]));
        let indices = gpu.buffer(&[0u16, 0, 1, 2]).handle;
        let pass = gpu.pass(api, &[image]);
        let pipeline = gpu.pipeline(&pass, &state);
        gpu.run(|cmd| {
            cmd.bind(pipeline);
            record!(
                cmd,
                cmd_bind_vertex_buffers2(0, &[tags.handle], &[4], Some(&[16]), Some(&[8]))
            );
            record!(cmd, table => cmd_bind_index_buffer2(indices, 2, 6, vk::IndexType::UINT16));
            cmd.render(&pass, || {
                record!(cmd, cmd_draw(4, 3, 0, 0));
                record!(cmd, cmd_draw_indexed(3, 1, 0, 0, 0));
            })
        });
        assert_mixed(gpu, &image, &[100, 101, 202, 100]);
    });
}

#[test]
fn a_link_keeps_its_libraries_dynamic_state_and_gives_feedback() {
    use vk::DynamicState as D;
    on(with_libraries(on_lavapipe(modern())), |gpu, api| {
        let image = canvas(gpu);
        let (pass, layout) = (gpu.pass(api, &[image]), gpu.layout(&[]));
        let dynamic = [D::PRIMITIVE_TOPOLOGY, D::SCISSOR, D::DEPTH_TEST_ENABLE, D::BLEND_CONSTANTS];
        let parts = [0, 1, 2, 3].map(|at| {
            let state = Graphics { layout, dynamic: vec![dynamic[at]], ..mixer() };
            library(gpu, &pass, &state, PARTS[at])
        });
        let mut whole = vk::PipelineCreationFeedback::default();
        let mut feedback = vk::PipelineCreationFeedbackCreateInfo::default()
            .pipeline_creation_feedback(&mut whole);
        let mut libraries = vk::PipelineLibraryCreateInfoKHR::default().libraries(&parts);
        let info = vk::GraphicsPipelineCreateInfo::default().layout(layout);
        let pipeline = gpu
            .pipeline_from(NO_CACHE, info.push_next(&mut libraries).push_next(&mut feedback))
            .unwrap();
        assert!(whole.flags.contains(vk::PipelineCreationFeedbackFlags::VALID));
        gpu.run(|cmd| {
            record!(cmd, cmd_set_primitive_topology(vk::PrimitiveTopology::TRIANGLE_STRIP));
            record!(cmd, cmd_set_scissor(0, &[vk::Extent2D { width: WIDTH, height: 1 }.into()]));
            record!(cmd, cmd_set_depth_test_enable(false));
            record!(cmd, cmd_set_blend_constants(&[0.; 4]));
            cmd.bind(pipeline);
            cmd.push(pipeline, &[1]);
            cmd.render(&pass, || cmd.draw(0..4));
        });
        let row = WIDTH as usize;
        assert_same(&gpu.read(&image), &[&mixed(&[1, 1])[..row], &mixed(&[])[row..]].concat());
    });
}
