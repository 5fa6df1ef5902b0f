//! Refusing commands that use what is hidden: dynamic state, draws and queries. A refused command
//! is dropped.

use std::ffi::c_void;

use ash::{prelude::VkResult, vk};

use super::{Known, Scope, chain::array, objects::Allocator};

impl Scope {
    fn set_divides(&self, buffer: vk::CommandBuffer, divides: bool) {
        match divides && !self.profile.has("supportsNonZeroFirstInstance") {
            true => self.remember(buffer, Known::Divides),
            false => self.forget(buffer),
        }
    }

    pub(super) fn bind_pipeline(
        &self,
        buffer: vk::CommandBuffer,
        bind_point: vk::PipelineBindPoint,
        pipeline: vk::Pipeline,
    ) -> VkResult<()> {
        if bind_point == vk::PipelineBindPoint::GRAPHICS {
            self.set_divides(buffer, self.recall(pipeline).is_some());
            self.note_pipeline(buffer, pipeline);
        }
        Ok(())
    }

    pub(super) fn check_draw(
        &self,
        buffer: vk::CommandBuffer,
        first_instance: u32,
    ) -> VkResult<()> {
        let used = first_instance != 0 && self.recall(buffer).is_some();
        self.need("supportsNonZeroFirstInstance", used, "a first instance with a divisor")
    }

    pub(super) fn check_indirect(&self, _: vk::CommandBuffer, count: u32) -> VkResult<()> {
        self.need("multiDrawIndirect", count > 1, "several indirect draws")?;
        self.within("maxDrawIndirectCount", count, "indirect draws")
    }

    pub(super) fn check_indirect_count(&self, _: vk::CommandBuffer) -> VkResult<()> {
        self.need("drawIndirectCount|VK_KHR_draw_indirect_count", true, "an indirect count")
    }

    pub(super) fn check_byte_count(
        &self,
        buffer: vk::CommandBuffer,
        first_instance: u32,
    ) -> VkResult<()> {
        self.need("transformFeedbackDraw", true, "a draw by byte count")?;
        self.check_draw(buffer, first_instance)
    }

    /// Which offset is of which type is not known here, so each is held to the looser alignment.
    pub(super) fn check_offsets(&self, _: vk::CommandBuffer, offsets: &[u32]) -> VkResult<()> {
        let limits = ["minUniformBufferOffsetAlignment", "minStorageBufferOffsetAlignment"];
        let looser =
            limits[usize::from(self.profile.limit(limits[1]) < self.profile.limit(limits[0]))];
        offsets.iter().try_for_each(|&offset| self.aligned(looser, offset.into()))
    }

    fn check_query_control(&self, flags: vk::QueryControlFlags, stream: u32) -> VkResult<()> {
        self.need(
            "occlusionQueryPrecise",
            flags.contains(vk::QueryControlFlags::PRECISE),
            "a precise query",
        )?;
        self.within("maxTransformFeedbackStreams", stream + 1, "streams")
    }

    fn check_dynamic_input(
        &self,
        buffer: vk::CommandBuffer,
        bindings: &[vk::VertexInputBindingDescription2EXT],
        attributes: &[vk::VertexInputAttributeDescription2EXT],
    ) -> VkResult<()> {
        let mut instanced =
            bindings.iter().filter(|it| it.input_rate == vk::VertexInputRate::INSTANCE);
        self.set_divides(buffer, instanced.clone().any(|it| it.divisor != 1));
        instanced.try_for_each(|it| self.check_divisor(it.divisor))?;
        attributes
            .iter()
            .try_for_each(|it| self.check_attribute(it.location, it.binding, it.format))
    }
}

/// `hooks!`, after a list of commands that each go on only if their check passes.
macro_rules! checking_hooks {
    (check |$scope:ident, $buffer:ident| {
        $($name:ident $(| $alias:ident)? ($($arg:ident: $ty:ty),*) => $check:expr;)*
     } $($rest:tt)*) => {
        hooks! {
            $($name $(| $alias)? ($buffer: vk::CommandBuffer $(, $arg: $ty)*) = |$scope, next| {
                if $check.is_ok() {
                    next($buffer $(, $arg)*)
                }
            };)*
            $($rest)*
        }
    };
}

checking_hooks! {
    check |scope, buffer| {
        vkCmdSetViewport(first: u32, count: u32, all: *const c_void) => scope.check_viewports(first, count);
        vkCmdSetScissor(first: u32, count: u32, all: *const c_void) => scope.check_viewports(first, count);
        vkCmdSetViewportWithCount | vkCmdSetViewportWithCountEXT(count: u32, all: *const c_void)
            => scope.check_viewports(0, count);
        vkCmdSetScissorWithCount | vkCmdSetScissorWithCountEXT(count: u32, all: *const c_void)
            => scope.check_viewports(0, count);
        vkCmdSetLineWidth(width: f32) => scope.need("wideLines", width != 1.0, "a line width");
        vkCmdSetDepthBias(constant: f32, clamp: f32, slope: f32)
            => scope.need("depthBiasClamp", clamp != 0.0, "a bias clamp");
        vkCmdSetDepthBoundsTestEnable | vkCmdSetDepthBoundsTestEnableEXT(on: u32)
            => scope.need("depthBounds", on != 0, "a depth bounds test");
        vkCmdSetDepthClampEnableEXT(on: u32) => scope.need("depthClamp", on != 0, "a depth clamp");
        vkCmdSetDepthClipEnableEXT(on: u32) => scope.need("depthClipEnable", true, "depth clip state");
        vkCmdSetPolygonModeEXT(mode: vk::PolygonMode) => scope.check_polygon_mode(mode);
        vkCmdSetRasterizationStreamEXT(stream: u32)
            => scope.need("geometryStreams", stream != 0, "a rasterization stream");
        vkCmdSetAlphaToOneEnableEXT(on: u32) => scope.need("alphaToOne", on != 0, "alpha to one");
        vkCmdSetLogicOpEnableEXT(on: u32) => scope.need("logicOp", on != 0, "a logic op");
        vkCmdSetColorBlendEquationEXT(first: u32, count: u32, all: *const vk::ColorBlendEquationEXT)
            => array(all, count).iter().try_for_each(|it| scope.check_factors([
                it.src_color_blend_factor,
                it.dst_color_blend_factor,
                it.src_alpha_blend_factor,
                it.dst_alpha_blend_factor,
            ]));
        vkCmdSetVertexInputEXT(binding_count: u32, bindings: *const vk::VertexInputBindingDescription2EXT,
            attribute_count: u32, attributes: *const vk::VertexInputAttributeDescription2EXT)
            => scope.check_dynamic_input(buffer, array(bindings, binding_count), array(attributes, attribute_count));
        vkCmdBindIndexBuffer(indices: vk::Buffer, offset: u64, ty: vk::IndexType)
            => scope.check_index_buffer(indices, ty);
        vkCmdBeginQuery(pool: vk::QueryPool, query: u32, flags: vk::QueryControlFlags)
            => scope.check_query_control(flags, 0);
        vkCmdBeginQueryIndexedEXT(pool: vk::QueryPool, query: u32, flags: vk::QueryControlFlags, stream: u32)
            => scope.check_query_control(flags, stream);
    }

    vkCreateQueryPool(device: vk::Device, info: *const vk::QueryPoolCreateInfo, allocator: Allocator,
        out: *mut vk::QueryPool) -> vk::Result = |scope, next| {
        let statistics = (*info).query_type == vk::QueryType::PIPELINE_STATISTICS;
        scope.need("pipelineStatisticsQuery", statistics, "a statistics query")?;
        scope.make(out, || next(device, info, allocator, out))
    };
}
