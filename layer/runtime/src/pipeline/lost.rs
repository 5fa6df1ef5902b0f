//! What the application gets for a valid shader or pipeline that the layer cannot make.
//!
//! No client survives the failure of such a call. So it succeeds, with an object of the driver's
//! that does nothing, and only the draws and dispatches that needed the real one are missing.

use vkmend_vk::{LOST, VkResult};

use super::Pipelines;
use super::build::Creation;
use super::variants::{Pipeline, Variant};
use crate::gpu::Services;
use crate::vk;

/// A compute shader called `main` that does nothing.
#[rustfmt::skip]
pub const EMPTY_SHADER: [u32; 35] = [
    0x0723_0203, 0x0001_0000, 0, 5, 0,
    0x0002_0011, 1,                     // OpCapability Shader
    0x0003_000e, 0, 1,                  // OpMemoryModel Logical GLSL450
    0x0005_000f, 5, 1, 0x6e69_616d, 0,  // OpEntryPoint GLCompute %1 "main"
    0x0006_0010, 1, 17, 128, 1, 1,      // OpExecutionMode %1 LocalSize 128 1 1: whole subgroups
    0x0002_0013, 2,                     // %2 = OpTypeVoid
    0x0003_0021, 3, 2,                  // %3 = OpTypeFunction %2
    0x0005_0036, 2, 1, 0, 3,            // %1 = OpFunction %2 None %3
    0x0002_00f8, 4,                     // %4 = OpLabel
    0x0001_00fd,                        // OpReturn
    0x0001_0038,                        // OpFunctionEnd
];

impl Pipelines {
    /// The handle of a graphics pipeline or library that is lost. It is never bound or linked, so a
    /// compute pipeline serves, which needs no render pass.
    pub(super) fn create_lost(&self, creation: Creation) -> VkResult<vk::Pipeline> {
        let gpu = &self.gpu;
        if !gpu.services.contains(Services::DRAWS) {
            return Err(LOST);
        }
        let (module, mut layout, mut handle) =
            (gpu.make_module(&EMPTY_SHADER)?, vk::PipelineLayout::null(), vk::Pipeline::null());
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module.handle)
            .name(c"main");
        // SAFETY: each create info points only to the locals here, and to the application's feedback.
        unsafe {
            (gpu.calls.create_pipeline_layout)(
                gpu.device,
                &Default::default(),
                std::ptr::null(),
                &mut layout,
            )
            .result()?;
            let layout = gpu.own(layout);
            let mut info =
                vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout.handle);
            let mut feedback =
                creation.feedback.map(|it| it.pipeline_stage_creation_feedbacks(&mut []));
            if let Some(feedback) = &mut feedback {
                feedback.p_next = std::ptr::null();
                info = info.push_next(feedback);
            }
            (gpu.calls.create_compute_pipelines)(
                gpu.device,
                creation.cache,
                1,
                &info,
                creation.allocator,
                &mut handle,
            )
            .result()?;
        }
        let first = Variant { handle, is_lost: true, ..Variant::default() };
        self.graphics.insert(handle, Pipeline::new(None, first));
        Ok(handle)
    }
}
