//! Every way that a module reaches the driver, and every dialect of module.

use crate::*;

const COMPUTE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;

const FRAGMENT: &str = "
    layout(binding = 0) uniform sampler1D line;
    layout(location = 0) in vec2 uv;
    layout(location = 0) out vec4 color;
    void main() { color = texture(line, uv.x); }";

fn compute_source() -> String {
    format!(
        "{RESULTS} layout(binding = 1) uniform sampler1D line;
        layout(local_size_x_id = 0) in;
        vec4 look(sampler1D s) {{ return textureLodOffset(s, I / 16.0, 0.0, 1); }}
        void main() {{ results[I] = look(line); }}"
    )
}

fn line(gpu: &Gpu) -> [Binding; 1] {
    [Binding::combined(filled(gpu, texture_1d(RGBA8, 7)).view, gpu.sampler(bordered()))]
}

#[track_caller]
fn check(extensions: &[&'static std::ffi::CStr], draw: impl Fn(&Gpu) -> Picture) {
    same_as_native([Setup::lavapipe().extensions(extensions)], &[()], 0.01, |gpu, ()| draw(gpu));
}

fn inline<'a>(
    stage: vk::ShaderStageFlags,
    module: &'a mut vk::ShaderModuleCreateInfo,
) -> vk::PipelineShaderStageCreateInfo<'a> {
    vk::PipelineShaderStageCreateInfo::default().stage(stage).name(c"main").push_next(module)
}

#[test]
fn every_version_of_spir_v_and_debug_info() {
    let arguments: [&[&str]; 5] = [
        &["--target-env", "vulkan1.0"],
        &["--target-env", "vulkan1.2", "-g"],
        &["--target-env", "vulkan1.3"],
        &["--target-env", "vulkan1.3", "-gVS"],
        &["--target-env", "vulkan1.1", "-Os"],
    ];
    same_as_native([Setup::lavapipe()], &arguments, 0.01, |gpu, arguments| {
        run_shader(gpu, &line(gpu), glsl_with(COMPUTE, &compute_source(), arguments))
    });
}

#[test]
fn inline_in_a_compute_pipeline() {
    let words = glsl(COMPUTE, &compute_source());
    check(&[vk::KHR_MAINTENANCE5_NAME], |gpu| {
        compute(gpu, &line(gpu), |_, layout| {
            let mut module = vk::ShaderModuleCreateInfo::default().code(&words);
            let info = vk::ComputePipelineCreateInfo::default()
                .stage(inline(COMPUTE, &mut module))
                .layout(layout);
            // SAFETY: the validation layer stops an invalid call.
            let made =
                unsafe { gpu.device.create_compute_pipelines(Default::default(), &[info], None) };
            let handle = gpu.own(made.unwrap()[0], ash::Device::destroy_pipeline);
            move |cmd: Cmd| record!(cmd, cmd_bind_pipeline(vk::PipelineBindPoint::COMPUTE, handle))
        })
    });
}

/// Paints with the pipeline that `make` builds from a create-info whose modules are inline.
fn paint_inline(
    gpu: &Gpu,
    make: impl FnOnce(vk::GraphicsPipelineCreateInfo, &[vk::PipelineShaderStageCreateInfo]) -> Pipeline,
) -> Picture {
    use vk::ShaderStageFlags as S;
    let words = [glsl(S::VERTEX, FULL_SCREEN), glsl(S::FRAGMENT, FRAGMENT)];
    let [mut vertex, mut fragment] =
        words.each_ref().map(|it| vk::ShaderModuleCreateInfo::default().code(it));
    let stages = [inline(S::VERTEX, &mut vertex), inline(S::FRAGMENT, &mut fragment)];
    paint(gpu, gpu.set(&line(gpu)), |pass, layout| {
        let state = Graphics { stages: Vec::new(), ..Graphics::new(FRAGMENT).layout(layout) };
        state.with_info(gpu, pass, |info| Ok(make(info, &stages))).unwrap()
    })
}

#[test]
fn inline_in_a_graphics_pipeline() {
    check(&[vk::KHR_MAINTENANCE5_NAME], |gpu| {
        paint_inline(gpu, |info, stages| {
            gpu.pipeline_from(Default::default(), info.stages(stages)).unwrap()
        })
    });
}

#[test]
fn inline_in_pipeline_libraries() {
    use vk::GraphicsPipelineLibraryFlagsEXT as Part;
    check(&[vk::KHR_PIPELINE_LIBRARY_NAME, vk::EXT_GRAPHICS_PIPELINE_LIBRARY_NAME], |gpu| {
        paint_inline(gpu, |info, stages| {
            let parts = [
                (Part::VERTEX_INPUT_INTERFACE | Part::PRE_RASTERIZATION_SHADERS, &stages[..1]),
                (Part::FRAGMENT_SHADER | Part::FRAGMENT_OUTPUT_INTERFACE, &stages[1..]),
            ];
            let libraries = parts.map(|(part, stages)| {
                let mut part = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(part);
                let info = info.flags(vk::PipelineCreateFlags::LIBRARY_KHR).stages(stages);
                gpu.pipeline_from(Default::default(), info.push_next(&mut part)).unwrap().handle
            });
            let mut libraries = vk::PipelineLibraryCreateInfoKHR::default().libraries(&libraries);
            let linked = vk::GraphicsPipelineCreateInfo::default().layout(info.layout);
            gpu.pipeline_from(Default::default(), linked.push_next(&mut libraries)).unwrap()
        })
    });
}

#[test]
fn a_shader_object_from_spir_v_and_from_its_own_binary() {
    let words = glsl(COMPUTE, &compute_source());
    let setup = Setup::lavapipe().extensions(&[vk::EXT_SHADER_OBJECT_NAME]);
    same_as_native([setup], &["SPIR-V", "binary"], 0.01, |gpu, &form| {
        let ext = ash::ext::shader_object::Device::new(&gpu.instance, &gpu.device);
        compute(gpu, &line(gpu), |set, _| {
            let sets = [set.layout];
            let ranges = [vk::PushConstantRange::default()
                .stage_flags(vk::ShaderStageFlags::ALL)
                .size(PUSH_CONSTANT_BYTES)];
            let create = |code_type, code: &[u8]| {
                let info = vk::ShaderCreateInfoEXT::default()
                    .stage(COMPUTE)
                    .code_type(code_type)
                    .code(code)
                    .name(c"main")
                    .set_layouts(&sets)
                    .push_constant_ranges(&ranges);
                let owner = ext.clone();
                // SAFETY: the validation layer stops an invalid call, and the shader goes once.
                unsafe {
                    let shader = ext.create_shaders(&[info], None).unwrap()[0];
                    gpu.own_with(shader, move |_| owner.destroy_shader(shader, None))
                }
            };
            let mut shader = create(vk::ShaderCodeTypeEXT::SPIRV, bytemuck::cast_slice(&words));
            if form == "binary" {
                // SAFETY: the shader is this device's.
                let binary = unsafe { ext.get_shader_binary_data(shader) }.unwrap();
                shader = create(vk::ShaderCodeTypeEXT::BINARY, &binary);
            }
            move |cmd: Cmd| record!(cmd, ext => cmd_bind_shaders(&[COMPUTE], &[shader]))
        })
    });
}

/// The same descriptor must come of a 1D view as of the 2D view that takes its place.
#[test]
fn a_descriptor_heap_describes_its_own_views() {
    use std::ffi::c_void;
    use std::ptr::{from_ref, null};

    #[repr(C)]
    struct ImageInfo(vk::StructureType, *const c_void, *const c_void, vk::ImageLayout);
    #[repr(C)]
    struct Resource<'a>(vk::StructureType, *const c_void, vk::DescriptorType, &'a ImageInfo);
    #[repr(C)]
    struct HostRange(*mut u8, usize);
    type Write = unsafe extern "system" fn(vk::Device, u32, &Resource, &HostRange) -> vk::Result;

    let extensions = [c"VK_EXT_descriptor_heap", vk::KHR_MAINTENANCE5_NAME];
    // Fetch would hide the extension.
    let gpu = Gpu::new(&mended(Setup::lavapipe()).set("fetch", "false").extensions(&extensions));
    let image = gpu.image(texture_1d(RGBA8, 4));
    let [line, flat] = [vk::ImageViewType::TYPE_1D, vk::ImageViewType::TYPE_2D].map(|kind| {
        let (view, mut bytes) = (image.view_info().view_type(kind), [0_u8; 1024]);
        let [image_tag, tag] = [1_000_135_001, 1_000_135_002].map(vk::StructureType::from_raw);
        let info = ImageInfo(image_tag, null(), from_ref(&view).cast(), vk::ImageLayout::GENERAL);
        let resource = Resource(tag, null(), vk::DescriptorType::SAMPLED_IMAGE, &info);
        // SAFETY: these are the extension's structures, and `bytes` is longer than any descriptor.
        let result = unsafe {
            let write: Write = gpu.command(c"vkWriteResourceDescriptorsEXT");
            write(gpu.device.handle(), 1, &resource, &HostRange(bytes.as_mut_ptr(), bytes.len()))
        };
        assert_eq!(result, vk::Result::SUCCESS);
        bytes
    });
    assert!(line == flat && line != [0; 1024]);
}
