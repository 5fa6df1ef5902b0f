//! Null vertex and index buffers, on a driver that takes none. It gets a dummy, which draw rules keep
//! every draw from using.

use vkmend_vk::logged::Command::*;

use super::{Commands, Recording};
use crate::vk::{self, DeviceSize, Handle};

impl Recording {
    /// `None` if the driver takes null buffers itself, and a null one if no dummy can be made.
    fn dummy_buffer(&mut self, commands: &Commands) -> Option<vk::Buffer> {
        let dummies = commands.objects.has_size_tables().then(|| commands.meta.dummies())?;
        self.check(dummies.map(drop));
        Some(dummies.map_or(vk::Buffer::null(), |it| it.buffer.handle))
    }

    /// Takes the place of a command that binds a null index buffer, if any must.
    pub(super) fn bind_dummy_indices(&mut self, commands: &Commands, kind: vk::IndexType) -> bool {
        let Some(dummy) = self.dummy_buffer(commands) else { return false };
        if !dummy.is_null() {
            // SAFETY: `dummy` is an index buffer, and no draw reads it.
            unsafe { self.out.emit(vkCmdBindIndexBuffer(dummy, 0, kind)) };
        }
        true
    }

    /// Takes the place of a command that binds these vertex buffers, if any must. The arrays are
    /// offsets, sizes and strides, of which the last two may be empty.
    #[inline]
    pub(super) fn bind_dummy_vertices(
        &mut self,
        commands: &Commands,
        first: u32,
        buffers: &[vk::Buffer],
        [offsets, sizes, strides]: [&[DeviceSize]; 3],
    ) -> bool {
        let has_null = buffers.iter().any(|it| it.is_null());
        let Some(dummy) = has_null.then(|| self.dummy_buffer(commands)).flatten() else {
            return false;
        };
        let (mut buffers, mut sizes) = (buffers.to_vec(), sizes.to_vec());
        for (index, buffer) in buffers.iter_mut().enumerate().filter(|it| it.1.is_null()) {
            *buffer = dummy;
            sizes.get_mut(index).into_iter().for_each(|size| *size = 4);
        }
        let (count, buffers, offsets) = (buffers.len() as u32, buffers.as_ptr(), offsets.as_ptr());
        // SAFETY: each array is empty or has `count` elements, and a null buffer's offset is 0. The
        // second version of the command is used only where the application did.
        unsafe {
            match [&sizes, strides].map(|it| (!it.is_empty()).then_some(it.as_ptr())) {
                _ if dummy.is_null() => {}
                [None, None] => {
                    self.out.emit(vkCmdBindVertexBuffers(first, count, buffers, offsets))
                }
                optional => {
                    let [sizes, strides] = optional.map(Option::unwrap_or_default);
                    self.out.emit(vkCmdBindVertexBuffers2(
                        first, count, buffers, offsets, sizes, strides,
                    ));
                }
            }
        }
        true
    }
}
