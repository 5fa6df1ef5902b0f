//! `wrong=…`: a driver that claims a feature and draws wrongly, for the tests of `vkmend check`.

use ash::vk;

use super::{Scope, chain::array};
use crate::Fault;

impl Scope {
    fn has_fault(&self, fault: Fault) -> bool {
        self.config.faults.contains(&fault)
    }

    /// A count of instances, draws or workgroups, as the driver gets it.
    fn work(&self, count: u32) -> u32 {
        if self.has_fault(Fault::Nothing) { 0 } else { count }
    }
}

hooks! {
    over sound;

    vkCreateGraphicsPipelines(device: vk::Device, cache: vk::PipelineCache, count: u32,
        infos: *const vk::GraphicsPipelineCreateInfo, allocator: *const vk::AllocationCallbacks,
        out: *mut vk::Pipeline) -> vk::Result = |scope, next| {
        let mut infos = array(infos, count).to_vec();
        let mut rasters = Vec::from_iter(infos.iter().map(|it| it.p_rasterization_state.as_ref().copied()));
        let mut blends = Vec::from_iter(infos.iter().map(|it| it.p_color_blend_state.as_ref().copied()));
        for ((info, raster), blend) in infos.iter_mut().zip(&mut rasters).zip(&mut blends) {
            let Some(raster) = raster else { continue };
            if scope.has_fault(Fault::PolygonMode) {
                raster.polygon_mode = vk::PolygonMode::FILL;
            }
            if scope.has_fault(Fault::DepthClamp) {
                raster.depth_clamp_enable = vk::FALSE;
            }
            if let Some(blend) = blend {
                if scope.has_fault(Fault::LogicOp) {
                    blend.logic_op_enable = vk::FALSE;
                }
                if scope.has_fault(Fault::Order) && !blend.flags.is_empty() {
                    raster.cull_mode = vk::CullModeFlags::FRONT_AND_BACK;
                }
                info.p_color_blend_state = blend;
            }
            info.p_rasterization_state = raster;
        }
        Ok(next(device, cache, count, infos.as_ptr(), allocator, out))
    };

    vkCmdSetCullMode | vkCmdSetCullModeEXT(buffer: vk::CommandBuffer, mode: vk::CullModeFlags) = |scope, next| {
        next(buffer, if scope.has_fault(Fault::CullMode) { vk::CullModeFlags::NONE } else { mode });
    };

    vkCmdDraw(buffer: vk::CommandBuffer, vertices: u32, instances: u32, first: u32, first_instance: u32) = |scope, next| {
        next(buffer, vertices, scope.work(instances), first, first_instance);
    };

    vkCmdDrawIndexed(buffer: vk::CommandBuffer, indices: u32, instances: u32, first: u32, offset: i32,
        first_instance: u32) = |scope, next| {
        next(buffer, indices, scope.work(instances), first, offset, first_instance);
    };

    vkCmdDrawIndirect(buffer: vk::CommandBuffer, draws: vk::Buffer, offset: u64, count: u32, stride: u32) = |scope, next| {
        let count = if scope.has_fault(Fault::MultiDraw) { count.min(1) } else { count };
        next(buffer, draws, offset, scope.work(count), stride);
    };

    vkCmdDispatch(buffer: vk::CommandBuffer, x: u32, y: u32, z: u32) = |scope, next| {
        if scope.has_fault(Fault::Crash) {
            std::process::abort();
        }
        while scope.has_fault(Fault::Hang) {
            std::thread::park();
        }
        next(buffer, scope.work(x), y, z);
    };
}
