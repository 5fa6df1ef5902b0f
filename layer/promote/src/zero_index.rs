//! What the driver gets in place of no indices.

use vkmend_vk::{Lock, VkResult, vk};

use crate::host_buffer::{HostBuffer, HostBuffers};

/// An index buffer of one zero, made when it is first needed. With `robustBufferAccess2`, every index
/// past it is zero too; without, no draw may read an index that is not bound
/// (VUID-vkCmdDrawIndexed-robustBufferAccess2-08798).
#[derive(Default)]
pub struct ZeroIndex(Lock<Option<HostBuffer>>);

impl ZeroIndex {
    pub fn buffer(&self, maker: &HostBuffers) -> VkResult<vk::Buffer> {
        const BYTES: usize = size_of::<u32>();

        let mut kept = self.0.lock();
        if let Some(buffer) = &*kept {
            return Ok(buffer.handle);
        }
        let buffer = maker.make(BYTES as u64, vk::BufferUsageFlags::INDEX_BUFFER)?;
        // SAFETY: `mapped` has that many bytes, which nothing else uses yet.
        unsafe { buffer.mapped.write_bytes(0, BYTES) };
        Ok(kept.insert(buffer).handle)
    }
}
