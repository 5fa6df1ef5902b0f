//! Storage images, and the sparse instructions, which GLSL cannot spell for 1D.

use crate::*;

fn storage_image(gpu: &Gpu, format: vk::Format, layers: u32) -> Image {
    let info = texture_1d(format, INVOCATIONS).array_layers(layers);
    filled(gpu, info.usage(info.usage | vk::ImageUsageFlags::STORAGE))
}

#[test]
fn reads_writes_atomics_and_sizes() {
    let declarations = "
        layout(binding = 1, rgba8) uniform image1D line;
        layout(binding = 2, rgba8) uniform image1DArray lines;
        layout(binding = 3, r32ui) uniform uimage1D count;
        layout(binding = 4, r32i) uniform iimage1DArray counts;
    ";
    let statements = [
        "results[I] = imageLoad(line, I) + imageLoad(lines, ivec2(I, I % 3))",
        "imageStore(line, 15 - I, vec4(I / 16.0)); imageStore(lines, ivec2(I, I % 3), vec4(1))",
        "results[I] = vec4(imageSize(line), imageSize(lines), imageSize(counts).y)",
        "imageAtomicAdd(count, I / 4, I); imageAtomicMax(counts, ivec2(I / 2, 2), I << 27)",
        "results[I].x = imageAtomicExchange(counts, ivec2(I, 1), I) & 0xff",
        "imageAtomicCompSwap(count, I, imageLoad(count, I).x + I % 2, 7u)",
    ];
    same_as_native(all_drivers(), &statements, 0.0, |gpu, statement| {
        let kinds = [(RGBA8, 1), (RGBA8, 3), (vk::Format::R32_UINT, 1), (vk::Format::R32_SINT, 3)];
        let images = kinds.map(|(format, layers)| storage_image(gpu, format, layers));
        let bindings = images.map(|image| Binding::storage_image(image.view));
        let shader = format!("{RESULTS} {declarations} void main() {{ {statement}; }}");
        let mut picture = run_shader(gpu, &bindings, shader);
        picture.extend(images.iter().flat_map(|image| bytes(gpu, image, 0)));
        picture
    });
}

/// Writes the texel of `%sparse`, or zero where it is not resident.
fn sparse_shader(instruction: &str) -> Vec<u32> {
    assemble(&format!(
        r#"
        OpCapability Shader
        OpCapability Sampled1D
        OpCapability Image1D
        OpCapability SparseResidency
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %id
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %id BuiltIn GlobalInvocationId
        OpDecorate %vec4s ArrayStride 16
        OpDecorate %Results Block
        OpMemberDecorate %Results 0 Offset 0
        OpDecorate %results DescriptorSet 0
        OpDecorate %results Binding 0
        OpDecorate %line DescriptorSet 0
        OpDecorate %line Binding 1
        OpDecorate %stored DescriptorSet 0
        OpDecorate %stored Binding 2
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %float = OpTypeFloat 32
        %uvec3 = OpTypeVector %uint 3
        %vec4 = OpTypeVector %float 4
        %vec4s = OpTypeRuntimeArray %vec4
        %Results = OpTypeStruct %vec4s
        %Sparse = OpTypeStruct %uint %vec4
        %Image = OpTypeImage %float 1D 0 0 0 1 Unknown
        %Sampled = OpTypeSampledImage %Image
        %Stored = OpTypeImage %float 1D 0 0 0 2 Rgba8
        %to_id = OpTypePointer Input %uvec3
        %to_results = OpTypePointer StorageBuffer %Results
        %to_result = OpTypePointer StorageBuffer %vec4
        %to_line = OpTypePointer UniformConstant %Sampled
        %to_stored = OpTypePointer UniformConstant %Stored
        %id = OpVariable %to_id Input
        %results = OpVariable %to_results StorageBuffer
        %line = OpVariable %to_line UniformConstant
        %stored = OpVariable %to_stored UniformConstant
        %first = OpConstant %uint 0
        %zero = OpConstant %float 0
        %one = OpConstant %float 1
        %half = OpConstant %float 0.5
        %step = OpConstant %float 0.0625
        %main = OpFunction %void None %function
        %entry = OpLabel
        %ids = OpLoad %uvec3 %id
        %i = OpCompositeExtract %uint %ids 0
        %f = OpConvertUToF %float %i
        %centre = OpFAdd %float %f %half
        %x = OpFMul %float %centre %step
        %sampled = OpLoad %Sampled %line
        %image = OpImage %Image %sampled
        %storage = OpLoad %Stored %stored
        %sparse = {instruction}
        %code = OpCompositeExtract %uint %sparse 0
        %texel = OpCompositeExtract %vec4 %sparse 1
        %resident = OpImageSparseTexelsResident %bool %code
        %weight = OpSelect %float %resident %one %zero
        %result = OpVectorTimesScalar %vec4 %texel %weight
        %out = OpAccessChain %to_result %results %first %i
        OpStore %out %result
        OpReturn
        OpFunctionEnd"#
    ))
}

/// Lavapipe crashes when a sparse instruction meets an image that is bound the ordinary way.
fn sparsely_bound(gpu: &Gpu) -> Image {
    let info = texture_1d(RGBA8, INVOCATIONS).flags(vk::ImageCreateFlags::SPARSE_BINDING);
    let info = info.usage(info.usage | vk::ImageUsageFlags::STORAGE);
    // SAFETY: the image is new, and the memory is made for it.
    let handle = unsafe {
        let handle = gpu.device.create_image(&info, None).unwrap();
        let needs = gpu.device.get_image_memory_requirements(handle);
        let whole =
            [vk::SparseMemoryBind::default().size(needs.size).memory(gpu.allocate(needs, false))];
        let binds = [vk::SparseImageOpaqueMemoryBindInfo::default().image(handle).binds(&whole)];
        let batch = vk::BindSparseInfo::default().image_opaque_binds(&binds);
        gpu.device.queue_bind_sparse(gpu.queue, &[batch], vk::Fence::null()).unwrap();
        gpu.device.queue_wait_idle(gpu.queue).unwrap();
        gpu.own(handle, ash::Device::destroy_image)
    };
    let image = gpu.adopt(handle, &info);
    gpu.write(&image, vk::ImageAspectFlags::COLOR, 0, &noise(INVOCATIONS, 0));
    image
}

#[test]
fn sparse_instructions() {
    let instructions = [
        "OpImageSparseSampleExplicitLod %Sparse %sampled %x Lod %zero",
        "OpImageSparseFetch %Sparse %image %i Lod %first",
        "OpImageSparseRead %Sparse %storage %i",
    ];
    let gpu = Gpu::new(&mended(Setup::lavapipe()));
    for instruction in instructions {
        gpu.case(instruction, || {
            let image = sparsely_bound(&gpu);
            let sampled = Binding::combined(image.view, gpu.sampler(bordered()));
            let bindings = [sampled, Binding::storage_image(image.view)];
            let texels: Picture =
                bytes(&gpu, &image, 0).iter().map(|it| it.map(|c| c / 255.0)).collect();
            assert_close(&run_shader(&gpu, &bindings, sparse_shader(instruction)), &texels, 0.004);
        });
    }
}
