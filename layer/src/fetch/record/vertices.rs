//! The bound vertex and index buffers, which cutting a draw may have to move and put back.

use crate::fetch::Fetch;
use crate::fetch::pipeline::Program;
use crate::fetch::pipeline::state::Instanced;
use crate::vk::{self, DeviceSize, Handle};

#[derive(Clone, Default)]
pub struct Vertices {
    pub indices: Option<IndexBuffer>,
    buffers: Vec<VertexBuffer>,
    /// From `vkCmdSetVertexInputEXT`.
    instanced: Vec<Instanced>,
}

#[derive(Clone, Copy)]
pub struct IndexBuffer {
    pub buffer: vk::Buffer,
    pub offset: DeviceSize,
    pub size: Option<DeviceSize>,
    pub kind: vk::IndexType,
}

#[derive(Clone, Copy, Default)]
struct VertexBuffer {
    buffer: vk::Buffer,
    offset: DeviceSize,
    size: Option<DeviceSize>,
    /// The last that was set dynamically, by either command.
    stride: DeviceSize,
}

impl IndexBuffer {
    pub fn record(self, fetch: &Fetch, buffer: vk::CommandBuffer) {
        // SAFETY: the application made this call, or the buffer is the layer's.
        unsafe {
            match self.size {
                None => {
                    (fetch.commands.bind_index_buffer)(buffer, self.buffer, self.offset, self.kind)
                }
                Some(size) => (fetch.commands.bind_index_buffer2)(
                    buffer,
                    self.buffer,
                    self.offset,
                    size,
                    self.kind,
                ),
            }
        }
    }
}

impl Vertices {
    pub fn clear(&mut self) {
        self.indices = None;
        self.buffers.clear();
    }

    #[inline]
    fn slot(&mut self, binding: usize) -> &mut VertexBuffer {
        if binding >= self.buffers.len() {
            self.buffers.resize(binding + 1, VertexBuffer::default());
        }
        &mut self.buffers[binding]
    }

    /// `sizes` and `strides` may be empty.
    #[inline]
    pub fn bind(
        &mut self,
        first: u32,
        buffers: &[vk::Buffer],
        offsets: &[DeviceSize],
        sizes: &[DeviceSize],
        strides: &[DeviceSize],
    ) {
        for (index, (&buffer, &offset)) in buffers.iter().zip(offsets).enumerate() {
            let slot = self.slot(first as usize + index);
            let stride = strides.get(index).copied().unwrap_or(slot.stride);
            *slot = VertexBuffer { buffer, offset, size: sizes.get(index).copied(), stride };
        }
    }

    pub fn set_input(&mut self, bindings: &[vk::VertexInputBindingDescription2EXT]) {
        self.instanced.clear();
        for &vk::VertexInputBindingDescription2EXT {
            binding, stride, input_rate, divisor, ..
        } in bindings
        {
            self.slot(binding as usize).stride = stride.into();
            if input_rate == vk::VertexInputRate::INSTANCE {
                self.instanced.push(Instanced { binding, stride, divisor });
            }
        }
    }

    /// The per-instance bindings of a pipeline whose dynamic states are `dynamic`.
    pub fn instanced<'a>(
        &'a self,
        program: &'a Program,
        dynamic: &[vk::DynamicState],
    ) -> &'a [Instanced] {
        if dynamic.contains(&vk::DynamicState::VERTEX_INPUT_EXT) {
            &self.instanced
        } else {
            &program.instanced
        }
    }

    /// Binds per-instance buffers so that a draw's first instance gets what `instance` would have.
    pub fn advance(
        &self,
        fetch: &Fetch,
        buffer: vk::CommandBuffer,
        program: &Program,
        dynamic: &[vk::DynamicState],
        instance: u32,
    ) {
        let dynamic_stride = dynamic.contains(&vk::DynamicState::VERTEX_INPUT_BINDING_STRIDE);
        let dynamic_input = dynamic.contains(&vk::DynamicState::VERTEX_INPUT_EXT);
        for &Instanced { binding, stride, divisor } in self.instanced(program, dynamic) {
            let Some(bound) =
                self.buffers.get(binding as usize).filter(|bound| !bound.buffer.is_null())
            else {
                continue;
            };
            let stride = if dynamic_stride || dynamic_input { bound.stride } else { stride.into() };
            let skipped = stride * DeviceSize::from(instance.checked_div(divisor).unwrap_or(0));
            let offset = bound.offset + skipped;
            let size = bound.size.map(|size| {
                if size == vk::WHOLE_SIZE { size } else { size.saturating_sub(skipped) }
            });
            let pointer =
                |value: Option<&DeviceSize>| value.map_or(std::ptr::null(), std::ptr::from_ref);
            // SAFETY: this is the application's binding, moved on to data that its draw reads. It
            // used the second command if it gave a size or has dynamic strides.
            unsafe {
                if size.is_some() || dynamic_stride {
                    let (size, stride) =
                        (pointer(size.as_ref()), pointer(dynamic_stride.then_some(&stride)));
                    (fetch.commands.bind_vertex_buffers2)(
                        buffer,
                        binding,
                        1,
                        &bound.buffer,
                        &offset,
                        size,
                        stride,
                    );
                } else {
                    (fetch.commands.bind_vertex_buffers)(
                        buffer,
                        binding,
                        1,
                        &bound.buffer,
                        &offset,
                    );
                }
            }
        }
    }
}
