//! What all trials share: one pass with one pipeline, and an occlusion query for each draw.

use std::ptr::null;

use vkmend_vk::VkResult;
use vkmend_vk::commands::cmd_bind_vertex_buffers2;
use vkmend_vk::hooks::Lookup;
use vkmend_vk::logged::Table;
use vkmend_vk::protocol::Key;

use crate::gpu::{Gpu, Owned};
use crate::vk;

pub const AREA: vk::Rect2D = vk::Rect2D {
    offset: vk::Offset2D { x: 0, y: 0 },
    extent: vk::Extent2D { width: 1, height: 1 },
};

commands! {
    pub struct Calls {
        get_device_queue,
        queue_submit,
        queue_wait_idle,
        cmd_update_buffer,
        cmd_fill_buffer,
        cmd_clear_color_image,
        cmd_pipeline_barrier,
        cmd_bind_pipeline,
        cmd_bind_descriptor_sets,
        cmd_bind_vertex_buffers,
        cmd_bind_index_buffer,
        cmd_clear_attachments,
        cmd_begin_render_pass,
        cmd_end_render_pass,
        cmd_begin_query,
        cmd_draw,
        cmd_draw_indexed,
        cmd_end_query,
        get_buffer_device_address,
        get_acceleration_structure_build_sizes_khr,
        create_acceleration_structure_khr,
        cmd_build_acceleration_structures_khr,
    }
}

pub struct Scene<'s> {
    pub vertex_shader: &'s [u8],
    pub input: vk::PipelineVertexInputStateCreateInfo<'s>,
    pub topology: vk::PrimitiveTopology,
    /// `None` if the shader has no descriptors.
    pub layout: Option<vk::PipelineLayout>,
    /// An attachment whose depth a fragment must equal, after a bias that is dynamic state.
    pub depth: Option<(vk::Format, vk::ImageView)>,
    pub draws: u32,
    pub before_pass: &'s dyn Fn(vk::CommandBuffer),
    pub before_draw: &'s dyn Fn(vk::CommandBuffer, u32),
    pub draw: &'s dyn Fn(vk::CommandBuffer, u32),
}

/// A queue that can draw, and that the application has yet to get.
pub struct Queue<'g> {
    pub gpu: &'g Gpu,
    pub calls: Calls,
    /// For the commands that take floats.
    pub table: Table,
    pub bind_sizes: Option<cmd_bind_vertex_buffers2>,
    family: u32,
}

impl<'g> Queue<'g> {
    /// # Safety
    ///
    /// `lookup` must find the commands of `gpu`, which must have a queue of `family` that no other
    /// thread uses while this lives.
    pub unsafe fn new(gpu: &'g Gpu, lookup: Lookup, family: u32) -> Self {
        Self {
            gpu,
            calls: Calls::load(lookup),
            bind_sizes: cmd_bind_vertex_buffers2.find(lookup),
            table: Table::load(lookup),
            family,
        }
    }

    /// Whether each of the scene's draws has a sample that passes. None is submitted after one has
    /// failed, so a later draw may do what is safe only on a driver that passes the earlier ones.
    pub fn passes(&self, scene: &Scene) -> VkResult<bool> {
        let (Self { gpu, calls: own, .. }, calls) = (self, &self.gpu.calls);
        let render_pass = scene.render_pass(gpu)?;
        let view = scene.depth.map(|(_, view)| view);
        let framebuffer = vk::FramebufferCreateInfo::default()
            .render_pass(render_pass.handle)
            .attachments(view.as_slice())
            .width(1)
            .height(1)
            .layers(1);
        let queries = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::OCCLUSION);
        // SAFETY: each create info points only to locals, and names live objects.
        let (framebuffer, queries, empty_layout) = unsafe {
            (
                gpu.make(calls.create_framebuffer, &framebuffer)?,
                gpu.make(calls.create_query_pool, &queries.query_count(1))?,
                gpu.make(calls.create_pipeline_layout, &Default::default())?,
            )
        };
        let layout = scene.layout.unwrap_or(empty_layout.handle);
        let pipeline = scene.pipeline(gpu, layout, render_pass.handle)?;
        let pass = vk::RenderPassBeginInfo::default()
            .render_pass(render_pass.handle)
            .framebuffer(framebuffer.handle)
            .render_area(AREA);
        for draw in 0..scene.draws {
            // SAFETY: `handle` has just begun, and every other handle outlives its execution.
            self.execute(|handle| unsafe {
                (scene.before_pass)(handle);
                (calls.cmd_reset_query_pool)(handle, queries.handle, 0, 1);
                (own.cmd_begin_render_pass)(handle, &pass, vk::SubpassContents::INLINE);
                (own.cmd_bind_pipeline)(handle, vk::PipelineBindPoint::GRAPHICS, pipeline.handle);
                (scene.before_draw)(handle, draw);
                (own.cmd_begin_query)(handle, queries.handle, 0, Default::default());
                (scene.draw)(handle, draw);
                (own.cmd_end_query)(handle, queries.handle, 0);
                (own.cmd_end_render_pass)(handle);
            })?;
            let (mut samples, flags) = (0_u32, vk::QueryResultFlags::empty());
            let (read, out) = (calls.get_query_pool_results, (&raw mut samples).cast());
            // SAFETY: `out` has the four bytes of the pool's one result.
            let read = unsafe { read(gpu.device, queries.handle, 0, 1, 4, out, 4, flags) };
            if read != vk::Result::SUCCESS || samples == 0 {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Makes what transfers have written, and `images`, ready for all later commands.
    ///
    /// # Safety
    ///
    /// `handle` must be outside a pass, and `images` must be valid for these stages.
    pub unsafe fn after_transfers(
        &self,
        handle: vk::CommandBuffer,
        images: &[vk::ImageMemoryBarrier],
    ) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stages};
        let written = vk::MemoryBarrier::default()
            .src_access_mask(Access::TRANSFER_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE);
        let (barrier, flags) = (self.calls.cmd_pipeline_barrier, Default::default());
        let (from, to, count) = (Stages::TRANSFER, Stages::ALL_COMMANDS, images.len() as u32);
        // SAFETY: `images` has `count` barriers.
        unsafe { barrier(handle, from, to, flags, 1, &written, 0, null(), count, images.as_ptr()) };
    }

    /// Submits what `record` writes into a new command buffer, and waits for it.
    pub fn execute(&self, record: impl FnOnce(vk::CommandBuffer)) -> VkResult<()> {
        let (own, calls, device) = (&self.calls, &self.gpu.calls, self.gpu.device);
        let (mut handle, mut queue) = Default::default();
        let pool = vk::CommandPoolCreateInfo::default().queue_family_index(self.family);
        // SAFETY: `pool` and `handle` are new, and `queue` is idle again before they are destroyed.
        unsafe {
            let pool = self.gpu.make(calls.create_command_pool, &pool)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool.handle);
            (calls.allocate_command_buffers)(device, &info.command_buffer_count(1), &mut handle)
                .result()?;
            (own.get_device_queue)(device, self.family, 0, &mut queue);
            Key::of(device).give_to(handle);
            Key::of(device).give_to(queue);
            (calls.begin_command_buffer)(handle, &Default::default()).result()?;
            record(handle);
            (calls.end_command_buffer)(handle).result()?;
            let info = vk::SubmitInfo::default().command_buffers(std::slice::from_ref(&handle));
            (own.queue_submit)(queue, 1, &info, vk::Fence::null()).result()?;
            (own.queue_wait_idle)(queue).result()
        }
    }
}

impl Scene<'_> {
    fn render_pass(&self, gpu: &Gpu) -> VkResult<Owned<vk::RenderPass>> {
        let layout = vk::ImageLayout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL;
        let attachment = self.depth.map(|(format, _)| {
            vk::AttachmentDescription::default()
                .format(format)
                .samples(vk::SampleCountFlags::TYPE_1)
                .load_op(vk::AttachmentLoadOp::DONT_CARE)
                .stencil_load_op(vk::AttachmentLoadOp::DONT_CARE)
                .final_layout(layout)
        });
        let index = attachment.map_or(vk::ATTACHMENT_UNUSED, |_| 0);
        let depth = vk::AttachmentReference { attachment: index, layout };
        let subpasses = [vk::SubpassDescription::default().depth_stencil_attachment(&depth)];
        let info = vk::RenderPassCreateInfo::default().attachments(attachment.as_slice());
        // SAFETY: the create info points only to locals.
        unsafe { gpu.make(gpu.calls.create_render_pass, &info.subpasses(&subpasses)) }
    }

    fn pipeline(
        &self,
        gpu: &Gpu,
        layout: vk::PipelineLayout,
        render_pass: vk::RenderPass,
    ) -> VkResult<Owned<vk::Pipeline>> {
        let words: Vec<_> =
            self.vertex_shader.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        let module = gpu.make_module(&words)?;
        let stage =
            vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::VERTEX);
        let stages = [stage.module(module.handle).name(c"main")];
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(self.topology);
        let viewports = [vk::Viewport::default().width(1.0).height(1.0).max_depth(1.0)];
        let viewport =
            vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&[AREA]);
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default()
            .line_width(1.0)
            .depth_bias_enable(self.depth.is_some());
        let multisample = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let tests = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(self.depth.is_some())
            .depth_compare_op(vk::CompareOp::EQUAL);
        let bias = self.depth.map(|_| vk::DynamicState::DEPTH_BIAS);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(bias.as_slice());
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&self.input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&multisample)
            .depth_stencil_state(&tests)
            .dynamic_state(&dynamic)
            .layout(layout)
            .render_pass(render_pass);
        let (mut handle, cache) = (vk::Pipeline::null(), vk::PipelineCache::null());
        // SAFETY: `info` points to locals, and names live objects.
        unsafe {
            (gpu.calls.create_graphics_pipelines)(gpu.device, cache, 1, &info, null(), &mut handle)
        }
        .result()?;
        // SAFETY: `handle` was just made, with no allocator.
        Ok(unsafe { gpu.own(handle) })
    }
}
