//! Driver objects that the layer destroys.

use std::ptr::null;

use vkmend_vk::{Allocator, VkResult};

use super::Gpu;
use crate::gpu::calls::Calls;
use crate::vk;

type Create<Info, H> =
    unsafe extern "system" fn(vk::Device, *const Info, Allocator<'static>, *mut H) -> vk::Result;
type Destroy<H> = unsafe extern "system" fn(vk::Device, H, Allocator<'static>);

/// A driver object that is destroyed when dropped.
///
/// Some are the application's, kept past its `vkDestroy*` for a pipeline or a command buffer that
/// the layer may have to build again. Its allocator may be gone by then, so none is used.
pub struct Owned<H: Copy> {
    pub handle: H,
    device: vk::Device,
    destroy: Destroy<H>,
}

impl<H: Copy> Drop for Owned<H> {
    fn drop(&mut self) {
        // SAFETY: whatever lets the GPU use `handle` holds this until the application resets or
        // destroys that thing, and `device` outlives its services.
        unsafe { (self.destroy)(self.device, self.handle, null()) };
    }
}

pub trait Object: Copy + Default {
    fn destroyer(calls: &Calls) -> Destroy<Self>;
}

macro_rules! objects {
    ($($type:ident: $destroy:ident,)*) => {$(
        impl Object for vk::$type {
            fn destroyer(calls: &Calls) -> Destroy<Self> {
                calls.$destroy
            }
        }
    )*};
}

objects! {
    AccelerationStructureKHR: destroy_acceleration_structure_khr,
    Buffer: destroy_buffer,
    BufferView: destroy_buffer_view,
    CommandPool: destroy_command_pool,
    DescriptorPool: destroy_descriptor_pool,
    DescriptorSetLayout: destroy_descriptor_set_layout,
    DeviceMemory: free_memory,
    Event: destroy_event,
    Framebuffer: destroy_framebuffer,
    Image: destroy_image,
    ImageView: destroy_image_view,
    Pipeline: destroy_pipeline,
    PipelineCache: destroy_pipeline_cache,
    PipelineLayout: destroy_pipeline_layout,
    QueryPool: destroy_query_pool,
    RenderPass: destroy_render_pass,
    ShaderModule: destroy_shader_module,
}

impl Gpu {
    /// # Safety
    ///
    /// `handle` must be null, or an object of this device that was made with no allocator and that
    /// nothing else destroys.
    pub unsafe fn own<H: Object>(&self, handle: H) -> Owned<H> {
        Owned { handle, device: self.device, destroy: H::destroyer(&self.calls) }
    }

    /// # Safety
    ///
    /// `info` must be valid for `create`, which is one of this device's calls.
    pub unsafe fn make<Info, H: Object>(
        &self,
        create: Create<Info, H>,
        info: &Info,
    ) -> VkResult<Owned<H>> {
        let mut handle = H::default();
        // SAFETY: `info` is valid, and `handle` is there to be written and then new.
        unsafe {
            create(self.device, info, null(), &mut handle).result()?;
            Ok(self.own(handle))
        }
    }

    /// Memory of the first type that suits.
    pub fn make_memory(&self, needs: vk::MemoryRequirements) -> VkResult<Owned<vk::DeviceMemory>> {
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(needs.memory_type_bits.trailing_zeros());
        // SAFETY: `info` has no pointers, and its type is one that the driver named.
        unsafe { self.make(self.calls.allocate_memory, &info) }
    }

    /// Gives a buffer and an image memory of their own.
    ///
    /// # Safety
    ///
    /// Neither may have any yet.
    pub unsafe fn bind_new_memory(
        &self,
        buffer: &Owned<vk::Buffer>,
        image: &Owned<vk::Image>,
    ) -> VkResult<[Owned<vk::DeviceMemory>; 2]> {
        let (calls, device, mut needs) = (&self.calls, self.device, [Default::default(); 2]);
        // SAFETY: `buffer` and `image` are unbound, and each `memory` is made for its object.
        unsafe {
            (calls.get_buffer_memory_requirements)(device, buffer.handle, &mut needs[0]);
            (calls.get_image_memory_requirements)(device, image.handle, &mut needs[1]);
            let memory = [self.make_memory(needs[0])?, self.make_memory(needs[1])?];
            (calls.bind_buffer_memory)(device, buffer.handle, memory[0].handle, 0).result()?;
            (calls.bind_image_memory)(device, image.handle, memory[1].handle, 0).result()?;
            Ok(memory)
        }
    }

    pub fn make_module(&self, words: &[u32]) -> VkResult<Owned<vk::ShaderModule>> {
        let info = vk::ShaderModuleCreateInfo::default().code(words);
        // SAFETY: `info` points only to `words`, and the passes keep a valid module valid.
        unsafe { self.make(self.calls.create_shader_module, &info) }
    }
}
