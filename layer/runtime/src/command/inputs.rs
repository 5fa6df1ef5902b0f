//! Binding vertex and index buffers. The application's may be null, and the driver's never are.

use super::states::grown;
use super::{Bound, Commands, Recording};
use crate::pipeline::draw::{IndexBuffer, VertexBuffer};
use crate::vk::{self, DeviceSize, Handle};

impl Bound {
    pub(super) fn vertex_buffer(&mut self, binding: u32) -> &mut VertexBuffer {
        &mut grown(&mut self.vertex_buffers, binding, 1)[0]
    }
}

impl Recording {
    /// The buffer to bind now in place of a null one. Draw rules see to it that nothing uses it.
    fn dummy_buffer(&mut self, commands: &Commands) -> Option<vk::Buffer> {
        self.plan.needs_hooks = true;
        let dummies = commands.meta.dummies();
        self.check(dummies.map(drop));
        dummies.ok().filter(|_| !self.is_deferring()).map(|it| it.buffer.handle)
    }

    #[inline]
    pub(super) fn bind_indices(
        &mut self,
        commands: &Commands,
        pass_on: impl Fn(),
        indices: IndexBuffer,
    ) {
        self.bound.indices = Some(indices);
        if !indices.buffer.is_null() || !commands.objects.has_size_tables() {
            pass_on();
        } else if let Some(dummy) = self.dummy_buffer(commands) {
            // SAFETY: `dummy` is an index buffer, and no draw reads it.
            unsafe {
                (commands.next.draws.cmd_bind_index_buffer)(self.handle, dummy, 0, indices.kind)
            };
        }
    }

    /// The arrays are offsets, sizes and strides. The last two may be empty.
    #[inline]
    pub(super) fn bind_vertices(
        &mut self,
        commands: &Commands,
        pass_on: impl Fn(),
        first: u32,
        buffers: &[vk::Buffer],
        arrays @ [offsets, sizes, strides]: [&[DeviceSize]; 3],
    ) {
        let slots = grown(&mut self.bound.vertex_buffers, first, buffers.len() as u32);
        for (index, slot) in slots.iter_mut().enumerate() {
            let (size, stride) =
                (sizes.get(index).copied(), strides.get(index).copied().unwrap_or(slot.stride));
            *slot = VertexBuffer { buffer: buffers[index], offset: offsets[index], size, stride };
        }
        match commands.objects.has_size_tables() && buffers.iter().any(|it| it.is_null()) {
            true => self.bind_dummy_vertices(commands, first, buffers, arrays),
            false => pass_on(),
        }
    }

    fn bind_dummy_vertices(
        &mut self,
        commands: &Commands,
        first: u32,
        buffers: &[vk::Buffer],
        [offsets, sizes, strides]: [&[DeviceSize]; 3],
    ) {
        let Some(dummy) = self.dummy_buffer(commands) else { return };
        let (mut buffers, mut sizes) = (buffers.to_vec(), sizes.to_vec());
        for (index, buffer) in buffers.iter_mut().enumerate().filter(|it| it.1.is_null()) {
            *buffer = dummy;
            sizes.get_mut(index).into_iter().for_each(|size| *size = 4);
        }
        let (next, count) = (&commands.next.draws, buffers.len() as u32);
        let (buffers, offsets) = (buffers.as_ptr(), offsets.as_ptr());
        // SAFETY: each array is empty or has `count` elements, and a null buffer's offset is 0. The
        // second version of the command is used only where the application did.
        unsafe {
            match [&sizes, strides].map(|it| (!it.is_empty()).then_some(it.as_ptr())) {
                [None, None] => {
                    (next.cmd_bind_vertex_buffers)(self.handle, first, count, buffers, offsets)
                }
                optional => {
                    let [sizes, strides] = optional.map(Option::unwrap_or_default);
                    (next.cmd_bind_vertex_buffers2)(
                        self.handle,
                        first,
                        count,
                        buffers,
                        offsets,
                        sizes,
                        strides,
                    )
                }
            }
        }
    }
}
