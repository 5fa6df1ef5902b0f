//! Batches that run out of memory part of the way: each handle is null or a whole pipeline.

use std::ptr::null;

use vk::{Handle, PipelineCreateFlags as Flags};
use vkmend_tests::*;

use crate::leaving_nothing;
use crate::out_of_memory::{Attempt, failing_each_call};
use crate::scenes::*;
use crate::support::*;

/// What a handle holds before the call.
const RUBBISH: u64 = 0xdead_0000;

/// Makes a batch while calls fail, and has what came of it destroyed with the case.
fn made<H: Handle + Copy, const N: usize>(
    attempt: &Attempt,
    create: impl FnOnce(*mut H) -> vk::Result,
    own: impl Fn(H),
) -> [Option<H>; N] {
    let mut handles = [H::from_raw(RUBBISH); N];
    attempt.arm();
    let result = create(handles.as_mut_ptr());
    attempt.disarm();
    result.result().unwrap_or_else(|error| attempt.saw(error));
    assert!(handles.iter().all(|it| it.as_raw() != RUBBISH), "a handle was not written");
    assert_eq!(handles.iter().any(|it| it.is_null()), result != vk::Result::SUCCESS);
    handles.map(|handle| (!handle.is_null()).then_some(handle).inspect(|&handle| own(handle)))
}

/// Fetching, plain, a derivative of the first, and fetching again.
fn graphics(attempt: &Attempt, api: Api, flags: Flags) {
    let gpu = attempt.gpu;
    let images = Images::new(gpu);
    let (pass, layout) = (images.pass(gpu, api, 9), gpu.layout(&[]));
    let batch = mixer().layout(layout).with_info(gpu, &pass, |fetching| {
        filler().layout(layout).with_info(gpu, &pass, |plain| {
            let infos = [
                fetching.flags(Flags::ALLOW_DERIVATIVES),
                plain,
                fetching.flags(Flags::DERIVATIVE).base_pipeline_index(0),
                fetching,
            ]
            .map(|info| info.flags(info.flags | flags));
            let create = gpu.device.fp_v1_0().create_graphics_pipelines;
            Ok(made::<_, 4>(
                attempt,
                // SAFETY: there is room for as many handles as there are create-infos.
                |out| unsafe {
                    create(gpu.device.handle(), Default::default(), 4, infos.as_ptr(), null(), out)
                },
                |handle| _ = gpu.own(handle, ash::Device::destroy_pipeline),
            ))
        })
    });
    let batch = batch.unwrap();
    if flags.contains(Flags::EARLY_RETURN_ON_FAILURE) {
        assert!(batch.is_sorted_by_key(Option::is_none), "it went on after a failure: {batch:?}");
    }
    for (handle, expected) in batch.into_iter().zip([mix(9, &[5]), 5, mix(9, &[5]), mix(9, &[5])]) {
        let Some(handle) = handle else { continue };
        let pipeline = Pipeline { handle, layout, bind_point: vk::PipelineBindPoint::GRAPHICS };
        paint_all(gpu, &pass, pipeline, &[5]);
        assert_all(&gpu.read(&images.canvas), expected);
    }
}

#[test]
fn graphics_pipelines() {
    leaving_nothing(|| {
        for (weak, api, flags) in [
            ("minimal", Api::RenderPass, Flags::empty()),
            ("no-local-read", Api::Dynamic, Flags::empty()),
            ("", Api::Dynamic, Flags::EARLY_RETURN_ON_FAILURE),
        ] {
            failing_each_call(&unordered(weak), (api, flags), |attempt| {
                graphics(attempt, api, flags)
            });
        }
    });
}

#[test]
fn libraries_and_their_link() {
    use vk::GraphicsPipelineLibraryFlagsEXT as Part;
    let names = [vk::KHR_PIPELINE_LIBRARY_NAME, vk::EXT_GRAPHICS_PIPELINE_LIBRARY_NAME];
    leaving_nothing(|| {
        failing_each_call(&unordered("").extensions(&names), "libraries", |attempt| {
            let gpu = attempt.gpu;
            let images = Images::new(gpu);
            let (pass, layout) = (images.pass(gpu, Api::RenderPass, 9), gpu.layout(&[]));
            let parts = [
                Part::VERTEX_INPUT_INTERFACE | Part::PRE_RASTERIZATION_SHADERS,
                Part::FRAGMENT_SHADER | Part::FRAGMENT_OUTPUT_INTERFACE,
            ];
            let libraries = mixer().layout(layout).with_info(gpu, &pass, |info| {
                attempt.arm();
                Ok([0, 1].map(|at| {
                    let mut part =
                        vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(parts[at]);
                    let info = info.flags(Flags::LIBRARY_KHR).stages(&stages(&info)[at..=at]);
                    let info = info.push_next(&mut part);
                    attempt.step(|| gpu.pipeline_from(Default::default(), info).unwrap().handle)
                }))
            });
            let libraries = libraries.unwrap();
            let mut libraries = vk::PipelineLibraryCreateInfoKHR::default().libraries(&libraries);
            let link =
                vk::GraphicsPipelineCreateInfo::default().layout(layout).push_next(&mut libraries);
            let pipeline = attempt.step(|| gpu.pipeline_from(Default::default(), link).unwrap());
            attempt.disarm();
            paint_all(gpu, &pass, pipeline, &[5]);
            images.assert_mixed(gpu, 9, &[5]);
        });
    });
}

#[test]
fn compute_pipelines_and_shader_objects_that_read_a_1d_image() {
    let stage = vk::ShaderStageFlags::COMPUTE;
    let words = glsl(
        stage,
        "layout(binding = 0) uniform usampler1D line;
        layout(binding = 1) buffer Out { uint sum; };
        void main() { sum += texelFetch(line, 1, 0).x; }",
    );
    let setup =
        unordered("no-1d").extensions(&[vk::EXT_SHADER_OBJECT_NAME, vk::KHR_MAINTENANCE5_NAME]);
    let test = |attempt: &Attempt, as_objects: bool| {
        let gpu = attempt.gpu;
        let (line, sum) = (gpu.image_with(texture_1d(R32, 2), &[10u32, 20]), gpu.buffer(&[0u32]));
        let sampler = gpu.sampler(Default::default());
        let set = gpu.set(&[Binding::combined(line.view, sampler), Binding::storage(&sum)]);
        let set_layouts = [set.layout];
        let layout =
            gpu.layout_from(vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts));
        let objects = ash::ext::shader_object::Device::new(&gpu.instance, &gpu.device);
        let (device, point) = (gpu.device.handle(), vk::PipelineBindPoint::COMPUTE);
        let (mut pipelines, mut shaders) = ([None; 3], [None; 3]);
        if as_objects {
            let infos = [vk::ShaderCreateInfoEXT::default()
                .stage(stage)
                .code_type(vk::ShaderCodeTypeEXT::SPIRV)
                .code(bytemuck::cast_slice(&words))
                .name(c"main")
                .set_layouts(&set_layouts); 3];
            let (create, destroy) =
                (objects.fp().create_shaders_ext, objects.fp().destroy_shader_ext);
            // SAFETY: there is room for three handles, and each is destroyed once.
            shaders = unsafe {
                let own =
                    |shader| _ = gpu.own_with(shader, move |_| destroy(device, shader, null()));
                made(attempt, |out| create(device, 3, infos.as_ptr(), null(), out), own)
            };
        } else {
            let mut inline = vk::ShaderModuleCreateInfo::default().code(&words);
            let stage = vk::PipelineShaderStageCreateInfo::default().stage(stage).name(c"main");
            let infos = [vk::ComputePipelineCreateInfo::default()
                .stage(stage.push_next(&mut inline))
                .layout(layout); 3];
            let create = gpu.device.fp_v1_0().create_compute_pipelines;
            pipelines = made(
                attempt,
                // SAFETY: there is room for three handles.
                |out| unsafe { create(device, Default::default(), 3, infos.as_ptr(), null(), out) },
                |handle| _ = gpu.own(handle, ash::Device::destroy_pipeline),
            );
        }
        gpu.run(|cmd| {
            record!(cmd, cmd_bind_descriptor_sets(point, layout, 0, &[set.handle], &[]));
            for pair in pipelines.into_iter().zip(shaders) {
                match pair {
                    (Some(pipeline), _) => record!(cmd, cmd_bind_pipeline(point, pipeline)),
                    (_, Some(shader)) => {
                        record!(cmd, objects => cmd_bind_shaders(&[stage], &[shader]))
                    }
                    _ => continue,
                }
                cmd.dispatch(1, 1, 1);
                cmd.barrier();
            }
        });
        let whole = pipelines.iter().flatten().count() + shaders.iter().flatten().count();
        assert!(whole >= 2);
        assert_eq!(gpu.read_buffer::<u32>(&sum), [20 * whole as u32]);
    };
    leaving_nothing(|| {
        failing_each_call(&setup, "compute pipelines", |attempt| test(attempt, false));
        failing_each_call(&setup, "shader objects", |attempt| test(attempt, true));
    });
}
