//! A trial of how the driver reads a vertex buffer.

use std::ptr::null;

use vkmend_vk::VkResult;

use super::scene::{Queue, Scene};
use crate::vk::{self, AccessFlags as Access, PipelineStageFlags as Stages};

/// A whole page, so that the buffer's memory ends with it.
const BUFFER_BYTES: u64 = 4096;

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

impl DrawTrial {
    pub(super) fn run(&self, queue: &Queue) -> VkResult<bool> {
        let Queue { gpu, calls, .. } = queue;
        let usage = vk::BufferUsageFlags::VERTEX_BUFFER | vk::BufferUsageFlags::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(BUFFER_BYTES).usage(usage);
        // SAFETY: `info` has no pointers, and the memory is made to the new buffer's needs.
        let (_memory, buffer) = unsafe {
            let (buffer, mut needs) = (gpu.make(gpu.calls.create_buffer, &info)?, <_>::default());
            (gpu.calls.get_buffer_memory_requirements)(gpu.device, buffer.handle, &mut needs);
            let memory = gpu.make_memory(needs)?;
            (gpu.calls.bind_buffer_memory)(gpu.device, buffer.handle, memory.handle, 0).result()?;
            (memory, buffer)
        };
        let (words, bytes) = (self.vertices.as_ptr().cast(), size_of_val(self.vertices) as u64);
        let offset = BUFFER_BYTES - bytes;
        let written = vk::MemoryBarrier::default()
            .src_access_mask(Access::TRANSFER_WRITE)
            .dst_access_mask(Access::VERTEX_ATTRIBUTE_READ);
        let (from, to, flags) = (Stages::TRANSFER, Stages::VERTEX_INPUT, Default::default());
        // SAFETY: `handle` is outside a pass, and `words` has `bytes`, which end with `buffer`.
        let prepare = |handle| unsafe {
            (calls.cmd_update_buffer)(handle, buffer.handle, offset, bytes, words);
            (calls.cmd_pipeline_barrier)(
                handle,
                from,
                to,
                flags,
                1,
                &written,
                0,
                null(),
                0,
                null(),
            );
            (calls.cmd_bind_vertex_buffers)(handle, 0, 1, &buffer.handle, &offset);
        };
        let bindings = [vk::VertexInputBindingDescription::default().stride(self.stride)];
        queue.passes(&Scene {
            vertex_shader: self.vertex_shader,
            input: vk::PipelineVertexInputStateCreateInfo::default()
                .vertex_binding_descriptions(&bindings)
                .vertex_attribute_descriptions(self.attributes),
            topology: vk::PrimitiveTopology::POINT_LIST,
            vertices: self.first_vertex..self.first_vertex + 1,
            depth: None,
            draws: 1,
            before_pass: &prepare,
            before_draw: &|_, _| {},
        })
    }
}
