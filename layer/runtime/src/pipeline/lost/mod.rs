//! What the application gets for a valid shader or pipeline that the layer cannot make.
//!
//! No client survives the failure of such a call. So it succeeds, with an object of the driver's
//! that does nothing, and only the draws and dispatches that needed the real one are missing. Where the
//! layer hooks no draws, those reach the driver, with the shaders of this folder.

use vkmend_vk::{Arena, VkResult, chain};

use super::build::Creation;
use super::variants::{Pipeline, Variant};
use super::{Pipelines, stages};
use crate::gpu::Owned;
use crate::vk::{self, ShaderStageFlags as Stages};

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

/// For each stage that a pipeline may be unable to do without, a shader that lets nothing through.
const STAND_INS: [(Stages, &[u8]); 5] = [
    (Stages::VERTEX, include_bytes!("vertex.spv")),
    (Stages::TESSELLATION_CONTROL, include_bytes!("control.spv")),
    (Stages::TESSELLATION_EVALUATION, include_bytes!("evaluation.spv")),
    (Stages::MESH_EXT, include_bytes!("mesh.spv")),
    (Stages::FRAGMENT, include_bytes!("fragment.spv")),
];

impl Pipelines {
    pub(super) fn is_lost(&self, stage: &vk::PipelineShaderStageCreateInfo) -> bool {
        self.modules.get(stage.module).is_some_and(|it| it.is_lost)
    }

    /// `info` with the [`STAND_INS`] as its stages. Their modules are added to `modules`.
    pub(super) unsafe fn drawing_nothing<'a>(
        &self,
        arena: &Arena,
        mut info: vk::GraphicsPipelineCreateInfo<'a>,
        modules: &mut Vec<Owned<vk::ShaderModule>>,
    ) -> VkResult<vk::GraphicsPipelineCreateInfo<'a>> {
        // SAFETY: `info` is valid, with a valid chain.
        let (given, feedback) = unsafe {
            let given = stages::graphics_stages(&info)
                .iter()
                .fold(Stages::empty(), |all, it| all | it.stage);
            (given, chain::edit::<vk::PipelineCreationFeedbackCreateInfo>(arena, &mut info.p_next)?)
        };
        feedback.into_iter().for_each(|it| it.pipeline_stage_creation_feedback_count = 0);
        // The driver may lack its formats, and no stand-in reads them.
        if !info.p_vertex_input_state.is_null() {
            info.p_vertex_input_state =
                arena.keep(vk::PipelineVertexInputStateCreateInfo::default());
        }
        let mut stages = Vec::new();
        for (stage, code) in STAND_INS.into_iter().filter(|it| given.contains(it.0)) {
            let words = Vec::from_iter(code.as_chunks().0.iter().copied().map(u32::from_le_bytes));
            let module = self.gpu.make_module(&words)?;
            let own = vk::PipelineShaderStageCreateInfo::default().stage(stage).name(c"main");
            stages.push(own.module(module.handle));
            modules.push(module);
        }
        (info.stage_count, info.p_stages) = (stages.len() as u32, arena.keep_all(&stages).as_ptr());
        Ok(info)
    }

    /// A graphics pipeline or library that is lost, on a device whose draws are not hooked.
    pub(super) unsafe fn create_drawing_nothing(
        &self,
        info: vk::GraphicsPipelineCreateInfo,
        creation: Creation,
    ) -> VkResult<vk::Pipeline> {
        let (arena, mut modules) = (Arena::default(), Vec::new());
        // SAFETY: `info` is valid, and so is its copy while `modules` last.
        let handle = unsafe {
            self.create_as_given(&self.drawing_nothing(&arena, info, &mut modules)?, creation)
        }?;
        Ok(self.keep_as_lost(handle))
    }

    fn keep_as_lost(&self, handle: vk::Pipeline) -> vk::Pipeline {
        let first = Variant { handle, is_lost: true, ..Variant::default() };
        self.graphics.insert(handle, Pipeline::new(None, first));
        handle
    }

    /// The handle of a graphics pipeline or library that is lost. It is never bound or linked, so a
    /// compute pipeline serves, which needs no render pass.
    pub(super) fn create_lost(&self, creation: Creation) -> VkResult<vk::Pipeline> {
        let gpu = &self.gpu;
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
        Ok(self.keep_as_lost(handle))
    }
}
