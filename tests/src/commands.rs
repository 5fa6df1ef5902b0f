//! Recording and submitting commands.

use std::ops::Range;

use ash::prelude::VkResult;
use ash::vk;
use bytemuck::Pod;

use crate::{Api, Buffer, Gpu, Image, Pass, Pipeline, Set, attachment_scope};

/// A command buffer that is being recorded.
#[derive(Clone, Copy)]
pub struct Cmd<'a> {
    pub gpu: &'a Gpu,
    pub handle: vk::CommandBuffer,
}

/// Records a command through ash: `record!(cmd, cmd_set_line_width(2.0))`, or
/// `record!(cmd, extension_device => cmd_draw_mesh_tasks(1, 1, 1))`.
#[macro_export]
macro_rules! record {
    ($cmd:expr, $command:ident($($argument:expr),* $(,)?)) => {
        $crate::record!($cmd, $cmd.gpu.device => $command($($argument),*))
    };
    ($cmd:expr, $table:expr => $command:ident($($argument:expr),* $(,)?)) => {{
        // SAFETY: the buffer is recording, and the validation layer stops an invalid command.
        #[allow(clippy::macro_metavars_in_unsafe)]
        unsafe { $table.$command($cmd.handle, $($argument),*) }
    }};
}

impl Gpu {
    /// Records, submits, waits, and fails on any validation message so far.
    #[track_caller]
    pub fn run(&self, commands: impl FnOnce(Cmd)) {
        let buffers = [self.record(commands).expect("vkEndCommandBuffer")];
        self.submit(&buffers);
        // SAFETY: it has finished.
        unsafe { self.device.free_command_buffers(self.pool, &buffers) };
    }

    /// Records a primary command buffer, which can be submitted any number of times.
    pub fn record(&self, commands: impl FnOnce(Cmd)) -> VkResult<vk::CommandBuffer> {
        let handle = self.command_buffer(vk::CommandBufferLevel::PRIMARY);
        self.record_into(handle, &vk::CommandBufferBeginInfo::default(), commands)
    }

    /// Records a secondary command buffer that continues `subpass`. `framebuffer` may be null.
    #[track_caller]
    pub fn secondary(
        &self,
        pass: &Pass,
        subpass: u32,
        framebuffer: vk::Framebuffer,
        commands: impl FnOnce(Cmd),
    ) -> vk::CommandBuffer {
        let handle = self.command_buffer(vk::CommandBufferLevel::SECONDARY);
        self.record_secondary(handle, pass, subpass, framebuffer, commands)
    }

    /// [`Gpu::secondary`], into a buffer that exists.
    #[track_caller]
    pub fn record_secondary(
        &self,
        handle: vk::CommandBuffer,
        pass: &Pass,
        subpass: u32,
        framebuffer: vk::Framebuffer,
        commands: impl FnOnce(Cmd),
    ) -> vk::CommandBuffer {
        let formats = pass.info.color_formats();
        let mut rendering = vk::CommandBufferInheritanceRenderingInfo::default()
            .view_mask(pass.info.view_mask)
            .color_attachment_formats(&formats)
            .depth_attachment_format(pass.info.format_of(vk::ImageAspectFlags::DEPTH))
            .stencil_attachment_format(pass.info.format_of(vk::ImageAspectFlags::STENCIL))
            .rasterization_samples(pass.info.samples(subpass));
        let mut inheritance = vk::CommandBufferInheritanceInfo::default()
            .render_pass(pass.handle)
            .subpass(subpass)
            .framebuffer(framebuffer);
        if pass.info.api == Api::Dynamic {
            inheritance = inheritance.push_next(&mut rendering);
        }
        let usage = vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE
            | vk::CommandBufferUsageFlags::SIMULTANEOUS_USE;
        let begin =
            vk::CommandBufferBeginInfo::default().flags(usage).inheritance_info(&inheritance);
        self.record_into(handle, &begin, commands).expect("vkEndCommandBuffer")
    }

    /// A command buffer from [`Gpu::pool`], freed with it.
    pub fn command_buffer(&self, level: vk::CommandBufferLevel) -> vk::CommandBuffer {
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.pool)
            .level(level)
            .command_buffer_count(1);
        // SAFETY: a `Gpu` stays on one thread, so its pool does.
        unsafe { self.device.allocate_command_buffers(&info) }.unwrap()[0]
    }

    pub fn record_into(
        &self,
        handle: vk::CommandBuffer,
        begin: &vk::CommandBufferBeginInfo,
        commands: impl FnOnce(Cmd),
    ) -> VkResult<vk::CommandBuffer> {
        // SAFETY: submissions are waited for, so the buffer is not pending.
        unsafe { self.device.begin_command_buffer(handle, begin) }?;
        commands(Cmd { gpu: self, handle });
        // SAFETY: it was begun above.
        unsafe { self.device.end_command_buffer(handle) }.map(|()| handle)
    }

    /// Submits one batch, waits, and fails on any validation message so far.
    #[track_caller]
    pub fn submit(&self, buffers: &[vk::CommandBuffer]) {
        // Commands that validation stopped are missing, so the driver must not run the rest.
        self.check();
        let all = [&[self.fence_off], buffers, &[self.fence_off]].concat();
        let batch = vk::SubmitInfo::default().command_buffers(&all);
        // SAFETY: this thread has the queue.
        let result = unsafe {
            let _queue_in_use = self.shared.queue_in_use.lock();
            (self.device.queue_submit(self.queue, &[batch], vk::Fence::null()))
                .and_then(|()| self.device.queue_wait_idle(self.queue))
        };
        self.check();
        result.expect("vkQueueSubmit");
    }
}

impl Cmd<'_> {
    /// Orders everything before against everything after, the host's reads included.
    pub fn barrier(self) {
        use vk::{AccessFlags as A, PipelineStageFlags as S};
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(A::MEMORY_WRITE)
            .dst_access_mask(A::MEMORY_READ | A::MEMORY_WRITE | A::HOST_READ);
        let (from, to) = (S::ALL_COMMANDS, S::ALL_COMMANDS | S::HOST);
        record!(self, cmd_pipeline_barrier(from, to, Default::default(), &[barrier], &[], &[]));
    }

    /// Changes a whole image's layout, after and before everything else.
    pub fn transition(self, image: &Image, old: vk::ImageLayout, new: vk::ImageLayout) {
        self.transition_between(image, (old, everything()), (new, everything()));
    }

    fn transition_between(self, image: &Image, from: ImageUse, to: ImageUse) {
        let ((old, (before, written)), (new, (after, accessed))) = (from, to);
        let barrier = vk::ImageMemoryBarrier::default()
            .src_access_mask(written)
            .dst_access_mask(accessed)
            .old_layout(old)
            .new_layout(new)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .image(image.handle)
            .subresource_range(image.range());
        let flags = vk::DependencyFlags::empty();
        record!(self, cmd_pipeline_barrier(before, after, flags, &[], &[], &[barrier]));
    }

    /// Runs `draws` in `pass`.
    pub fn render(self, pass: &Pass, draws: impl FnOnce()) {
        self.begin(pass, vk::SubpassContents::INLINE);
        draws();
        self.end(pass);
    }

    /// Runs secondary command buffers as the whole of `pass`.
    pub fn execute(self, pass: &Pass, secondaries: &[vk::CommandBuffer]) {
        self.begin(pass, vk::SubpassContents::SECONDARY_COMMAND_BUFFERS);
        record!(self, cmd_execute_commands(secondaries));
        self.end(pass);
    }

    pub fn begin(self, pass: &Pass, contents: vk::SubpassContents) {
        let info = &pass.info;
        if info.api == Api::Dynamic {
            self.enter_layouts(pass);
            let flags = match contents {
                vk::SubpassContents::INLINE => vk::RenderingFlags::empty(),
                _ => vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS,
            };
            return self.begin_rendering(pass, flags);
        }
        let clears: Vec<_> =
            info.attachments.iter().map(|it| it.clear.unwrap_or_default()).collect();
        let views: Vec<_> = info.attachments.iter().map(|it| it.image.view).collect();
        let mut imageless = vk::RenderPassAttachmentBeginInfo::default().attachments(&views);
        let mut begin = vk::RenderPassBeginInfo::default()
            .render_pass(pass.handle)
            .framebuffer(pass.framebuffer)
            .render_area(info.area())
            .clear_values(&clears);
        if info.api == Api::Imageless {
            begin = begin.push_next(&mut imageless);
        }
        let subpass = vk::SubpassBeginInfo::default().contents(contents);
        match (info.api, self.renderpass2()) {
            (Api::RenderPass, _) => record!(self, cmd_begin_render_pass(&begin, contents)),
            (_, Some(khr)) => record!(self, khr => cmd_begin_render_pass2(&begin, &subpass)),
            (_, None) => record!(self, cmd_begin_render_pass2(&begin, &subpass)),
        }
    }

    pub fn next_subpass(self, pass: &Pass, contents: vk::SubpassContents) {
        let (begin, end) = (vk::SubpassBeginInfo::default().contents(contents), Default::default());
        match (pass.info.api, self.renderpass2()) {
            (Api::RenderPass, _) => record!(self, cmd_next_subpass(contents)),
            (_, Some(khr)) => record!(self, khr => cmd_next_subpass2(&begin, &end)),
            (_, None) => record!(self, cmd_next_subpass2(&begin, &end)),
        }
    }

    pub fn end(self, pass: &Pass) {
        match (pass.info.api, self.renderpass2()) {
            (Api::Dynamic, _) => {
                self.end_rendering();
                self.leave_layouts(pass);
            }
            (Api::RenderPass, _) => record!(self, cmd_end_render_pass()),
            (_, Some(khr)) => record!(self, khr => cmd_end_render_pass2(&Default::default())),
            (_, None) => record!(self, cmd_end_render_pass2(&Default::default())),
        }
    }

    /// Moves the attachments into the layouts that [`Cmd::begin_rendering`] names.
    pub fn enter_layouts(self, pass: &Pass) {
        for (index, attachment) in (0..).zip(&pass.info.attachments) {
            let drawn = (pass.info.subpasses[0].layout(index), attachment_scope());
            self.transition_between(&attachment.image, resting(), drawn);
        }
    }

    pub fn leave_layouts(self, pass: &Pass) {
        for (index, attachment) in (0..).zip(&pass.info.attachments) {
            let drawn = (pass.info.subpasses[0].layout(index), attachment_scope());
            self.transition_between(&attachment.image, drawn, resting());
        }
    }

    /// `vkCmdBeginRendering` alone, for tests that suspend and resume.
    pub fn begin_rendering(self, pass: &Pass, flags: vk::RenderingFlags) {
        let (info, subpass) = (&pass.info, &pass.info.subpasses[0]);
        let describe = |index: u32| {
            let mut described = vk::RenderingAttachmentInfo::default();
            if let Some(attachment) = info.attachment(index) {
                described = described
                    .image_view(attachment.image.view)
                    .image_layout(subpass.layout(index))
                    .load_op(attachment.load_op())
                    .store_op(attachment.store_op())
                    .clear_value(attachment.clear.unwrap_or_default());
            }
            described
        };
        let mut colors: Vec<_> = subpass.colors.iter().copied().map(describe).collect();
        for (color, &index) in colors.iter_mut().zip(&subpass.resolves) {
            if let Some(resolve) = info.attachment(index) {
                color.resolve_mode = vk::ResolveModeFlags::AVERAGE;
                color.resolve_image_view = resolve.image.view;
                color.resolve_image_layout = subpass.layout(index);
            }
        }
        let depth_stencil = describe(subpass.depth_stencil.unwrap_or(vk::ATTACHMENT_UNUSED));
        let mut rendering = vk::RenderingInfo::default()
            .flags(flags)
            .render_area(info.area())
            .layer_count(info.layers())
            .view_mask(info.view_mask)
            .color_attachments(&colors);
        if info.format_of(vk::ImageAspectFlags::DEPTH) != vk::Format::UNDEFINED {
            rendering = rendering.depth_attachment(&depth_stencil);
        }
        if info.format_of(vk::ImageAspectFlags::STENCIL) != vk::Format::UNDEFINED {
            rendering = rendering.stencil_attachment(&depth_stencil);
        }
        match self.dynamic_rendering() {
            Some(khr) => record!(self, khr => cmd_begin_rendering(&rendering)),
            None => record!(self, cmd_begin_rendering(&rendering)),
        }
    }

    pub fn end_rendering(self) {
        match self.dynamic_rendering() {
            Some(khr) => record!(self, khr => cmd_end_rendering()),
            None => record!(self, cmd_end_rendering()),
        }
    }

    /// A test that enables an extension gets that extension's spelling of its commands.
    fn renderpass2(self) -> Option<ash::khr::create_renderpass2::Device> {
        let gpu = self.gpu;
        (gpu.enabled(vk::KHR_CREATE_RENDERPASS2_NAME))
            .then(|| ash::khr::create_renderpass2::Device::new(&gpu.instance, &gpu.device))
    }

    fn dynamic_rendering(self) -> Option<ash::khr::dynamic_rendering::Device> {
        let gpu = self.gpu;
        (gpu.enabled(vk::KHR_DYNAMIC_RENDERING_NAME))
            .then(|| ash::khr::dynamic_rendering::Device::new(&gpu.instance, &gpu.device))
    }

    pub fn bind(self, pipeline: Pipeline) {
        record!(self, cmd_bind_pipeline(pipeline.bind_point, pipeline.handle));
    }

    /// Binds `sets` from index `first`, with the pipeline's layout.
    pub fn bind_sets(self, pipeline: Pipeline, first: u32, sets: &[Set], offsets: &[u32]) {
        let sets: Vec<_> = sets.iter().map(|set| set.handle).collect();
        let Pipeline { bind_point, layout, .. } = pipeline;
        record!(self, cmd_bind_descriptor_sets(bind_point, layout, first, &sets, offsets));
    }

    /// Sets push constants from offset 0.
    pub fn push<T: Pod>(self, pipeline: Pipeline, values: &[T]) {
        let (stages, bytes) = (vk::ShaderStageFlags::ALL, bytemuck::cast_slice(values));
        record!(self, cmd_push_constants(pipeline.layout, stages, 0, bytes));
    }

    pub fn bind_vertices(self, buffers: &[Buffer]) {
        let handles: Vec<_> = buffers.iter().map(|buffer| buffer.handle).collect();
        record!(self, cmd_bind_vertex_buffers(0, &handles, &vec![0; handles.len()]));
    }

    pub fn draw(self, vertices: Range<u32>) {
        record!(self, cmd_draw(vertices.len() as u32, 1, vertices.start, 0));
    }

    pub fn dispatch(self, x: u32, y: u32, z: u32) {
        record!(self, cmd_dispatch(x, y, z));
    }
}

type Scope = (vk::PipelineStageFlags, vk::AccessFlags);
type ImageUse = (vk::ImageLayout, Scope);

fn everything() -> Scope {
    let access = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE;
    (vk::PipelineStageFlags::ALL_COMMANDS, access)
}

fn resting() -> ImageUse {
    (vk::ImageLayout::GENERAL, everything())
}
