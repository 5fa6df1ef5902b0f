//! Asks a new device what Vulkan leaves open, by drawing one point. Until `vkCreateDevice` returns,
//! no other thread can be using its queues.

use std::ptr::null;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::ffi::commands::Lookup;
use crate::ffi::protocol::Key;
use crate::ffi::{VkResult, raw};
use crate::gpu::{Gpu, Owned};
use crate::vk::{self, AccessFlags as Access, PipelineStageFlags as Stages};

/// A whole page, so that the buffer's memory ends with it.
const BUFFER_WORDS: usize = 1024;
const AREA: vk::Rect2D = vk::Rect2D {
    offset: vk::Offset2D { x: 0, y: 0 },
    extent: vk::Extent2D { width: 1, height: 1 },
};

/// A draw of one point, which passes if the point lands in the viewport.
pub struct DrawTrial {
    /// For the log: what a driver does that passes.
    pub claim: &'static str,
    /// SPIR-V for Vulkan 1.0, little-endian.
    pub vertex_shader: &'static [u8],
    /// The last words of a buffer, which are all that binding 0 gets.
    pub vertices: &'static [u32],
    pub stride: u32,
    pub attributes: &'static [vk::VertexInputAttributeDescription],
    pub first_vertex: u32,
}

/// Whether a trial has passed. It is known before the device's first call, and false if the trial
/// could not run.
#[derive(Clone, Default)]
pub struct Verdict(Arc<AtomicBool>);

impl Verdict {
    pub fn has_passed(&self) -> bool {
        self.0.load(Relaxed)
    }
}

commands! {
    struct Calls {
        get_device_queue: PFN_vkGetDeviceQueue;
        queue_submit: PFN_vkQueueSubmit;
        queue_wait_idle: PFN_vkQueueWaitIdle;
        cmd_update_buffer: PFN_vkCmdUpdateBuffer;
        cmd_pipeline_barrier: PFN_vkCmdPipelineBarrier;
        cmd_bind_pipeline: PFN_vkCmdBindPipeline;
        cmd_bind_vertex_buffers: PFN_vkCmdBindVertexBuffers;
        cmd_begin_query: PFN_vkCmdBeginQuery;
        cmd_draw: PFN_vkCmdDraw;
        cmd_end_query: PFN_vkCmdEndQuery;
    }
}

/// The objects of one trial. Fields drop in order.
struct Scene {
    pipeline: Owned<vk::Pipeline>,
    _layout: Owned<vk::PipelineLayout>,
    framebuffer: Owned<vk::Framebuffer>,
    render_pass: Owned<vk::RenderPass>,
    queries: Owned<vk::QueryPool>,
    buffer: Owned<vk::Buffer>,
    _memory: Owned<vk::DeviceMemory>,
}

/// # Safety
///
/// `gpu` must be a device that was just made from `info`, and `lookup` must find its commands.
pub(super) unsafe fn run_all(
    gpu: &Gpu,
    info: &vk::DeviceCreateInfo,
    lookup: Lookup,
    trials: &[(&DrawTrial, Verdict)],
) -> VkResult<()> {
    let can_draw = |it: &&vk::DeviceQueueCreateInfo| {
        let family = gpu.physical.queue_families.get(it.queue_family_index as usize);
        it.flags.is_empty()
            && family.is_some_and(|it| it.queue_flags.contains(vk::QueueFlags::GRAPHICS))
    };
    // SAFETY: `pQueueCreateInfos` has the length beside it.
    let queues = unsafe { raw::slice(info.p_queue_create_infos, info.queue_create_info_count) };
    let Some(family) = queues.iter().find(can_draw).map(|it| it.queue_family_index) else {
        return Ok(());
    };
    for (trial, verdict) in trials {
        let scene = Scene::new(gpu, trial)?;
        // SAFETY: the device has a queue of `family`, which only this thread knows.
        let has_passed = unsafe { scene.draw(gpu, &Calls::load(lookup), family, trial) }?;
        log!(gpu.log, Info, "the driver {}: {has_passed}", trial.claim);
        verdict.0.store(has_passed, Relaxed);
    }
    Ok(())
}

impl Scene {
    fn new(gpu: &Gpu, trial: &DrawTrial) -> VkResult<Self> {
        let (calls, device, mut needs) = (&gpu.calls, gpu.device, Default::default());
        let usage = vk::BufferUsageFlags::VERTEX_BUFFER | vk::BufferUsageFlags::TRANSFER_DST;
        let buffer = vk::BufferCreateInfo::default().size(BUFFER_WORDS as u64 * 4).usage(usage);
        let queries = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::OCCLUSION);
        let subpasses = [vk::SubpassDescription::default()];
        let render_pass = vk::RenderPassCreateInfo::default().subpasses(&subpasses);
        let framebuffer = vk::FramebufferCreateInfo::default().width(1).height(1).layers(1);
        // SAFETY: each create info points only to locals, and names objects that were just made.
        unsafe {
            let buffer = gpu.make(calls.create_buffer, &buffer)?;
            (calls.buffer_memory)(device, buffer.handle, &mut needs);
            let memory = gpu.make_memory(needs)?;
            (calls.bind_buffer_memory)(device, buffer.handle, memory.handle, 0).result()?;
            let render_pass = gpu.make(calls.create_render_pass, &render_pass)?;
            let layout = gpu.make(calls.create_layout, &Default::default())?;
            Ok(Self {
                pipeline: pipeline(gpu, trial, layout.handle, render_pass.handle)?,
                _layout: layout,
                framebuffer: gpu
                    .make(calls.create_framebuffer, &framebuffer.render_pass(render_pass.handle))?,
                render_pass,
                queries: gpu.make(calls.create_query_pool, &queries.query_count(1))?,
                buffer,
                _memory: memory,
            })
        }
    }

    /// # Safety
    ///
    /// The device must have a queue of `family` that no other thread uses.
    unsafe fn draw(
        &self,
        gpu: &Gpu,
        own: &Calls,
        family: u32,
        trial: &DrawTrial,
    ) -> VkResult<bool> {
        let (calls, device) = (&gpu.calls, gpu.device);
        let (mut handle, mut queue, mut samples) = (Default::default(), Default::default(), 0_u32);
        let pool = vk::CommandPoolCreateInfo::default().queue_family_index(family);
        // SAFETY: `pool` and `handle` are new, and `queue` is idle again before they are destroyed.
        unsafe {
            let pool = gpu.make(calls.create_command_pool, &pool)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool.handle);
            (calls.allocate_command_buffers)(device, &info.command_buffer_count(1), &mut handle)
                .result()?;
            (own.get_device_queue)(device, family, 0, &mut queue);
            Key::of(device).give_to(handle);
            Key::of(device).give_to(queue);
            (calls.begin_command_buffer)(handle, &Default::default()).result()?;
            self.record(gpu, own, handle, trial);
            (calls.end_command_buffer)(handle).result()?;
            let info = vk::SubmitInfo::default().command_buffers(std::slice::from_ref(&handle));
            (own.queue_submit)(queue, 1, &info, vk::Fence::null()).result()?;
            (own.queue_wait_idle)(queue).result()?;
            let (out, flags) = ((&raw mut samples).cast(), vk::QueryResultFlags::empty());
            let read =
                (calls.get_query_pool_results)(device, self.queries.handle, 0, 1, 4, out, 4, flags);
            Ok(read == vk::Result::SUCCESS && samples > 0)
        }
    }

    /// # Safety
    ///
    /// `handle` must have just begun.
    unsafe fn record(&self, gpu: &Gpu, own: &Calls, handle: vk::CommandBuffer, trial: &DrawTrial) {
        let (calls, buffer, queries) = (&gpu.calls, self.buffer.handle, self.queries.handle);
        let bytes = size_of_val(trial.vertices) as u64;
        let offset = BUFFER_WORDS as u64 * 4 - bytes;
        let written = vk::MemoryBarrier::default()
            .src_access_mask(Access::TRANSFER_WRITE)
            .dst_access_mask(Access::VERTEX_ATTRIBUTE_READ);
        let pass = vk::RenderPassBeginInfo::default()
            .render_pass(self.render_pass.handle)
            .framebuffer(self.framebuffer.handle)
            .render_area(AREA);
        let (from, to, flags) = (Stages::TRANSFER, Stages::VERTEX_INPUT, Default::default());
        // SAFETY: `vertices` has `bytes`, which end with the buffer, and every handle is the scene's.
        unsafe {
            (own.cmd_update_buffer)(handle, buffer, offset, bytes, trial.vertices.as_ptr().cast());
            (own.cmd_pipeline_barrier)(handle, from, to, flags, 1, &written, 0, null(), 0, null());
            (calls.cmd_reset_query_pool)(handle, queries, 0, 1);
            (calls.begin_render_pass)(handle, &pass, vk::SubpassContents::INLINE);
            (own.cmd_bind_pipeline)(handle, vk::PipelineBindPoint::GRAPHICS, self.pipeline.handle);
            (own.cmd_bind_vertex_buffers)(handle, 0, 1, &buffer, &offset);
            (own.cmd_begin_query)(handle, queries, 0, Default::default());
            (own.cmd_draw)(handle, 1, 1, trial.first_vertex, 0);
            (own.cmd_end_query)(handle, queries, 0);
            (calls.end_render_pass)(handle);
        }
    }
}

fn pipeline(
    gpu: &Gpu,
    trial: &DrawTrial,
    layout: vk::PipelineLayout,
    render_pass: vk::RenderPass,
) -> VkResult<Owned<vk::Pipeline>> {
    let words: Vec<_> =
        trial.vertex_shader.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let module = gpu.make_module(&words)?;
    let stage = vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::VERTEX);
    let stages = [stage.module(module.handle).name(c"main")];
    let bindings = [vk::VertexInputBindingDescription::default().stride(trial.stride)];
    let input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&bindings)
        .vertex_attribute_descriptions(trial.attributes);
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
        .topology(vk::PrimitiveTopology::POINT_LIST);
    let viewports = [vk::Viewport::default().width(1.0).height(1.0).max_depth(1.0)];
    let viewport =
        vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&[AREA]);
    let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .rasterization_state(&rasterization)
        .multisample_state(&multisample)
        .layout(layout)
        .render_pass(render_pass);
    let (mut handle, cache) = (vk::Pipeline::null(), vk::PipelineCache::null());
    // SAFETY: `info` points to locals, and names live objects.
    unsafe { (gpu.calls.create_graphics)(gpu.device, cache, 1, &info, null(), &mut handle) }
        .result()?;
    Ok(gpu.own(handle))
}
