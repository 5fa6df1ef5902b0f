//! Counting objects, and running out of memory for them. The hooks of objects that have more to
//! them are in their topic's file.

use std::ffi::c_void;

use ash::{
    prelude::VkResult,
    vk::{self, Handle},
};

use super::{SCOPES, Scope, chain::array, dispatch_key};
use crate::event::Note;

pub(super) type Allocator = *const vk::AllocationCallbacks<'static>;

impl Scope {
    /// Has `create` write a handle to `out`, unless this is the call that must fail.
    ///
    /// # Safety
    /// `out` is valid.
    pub(super) unsafe fn make<H: Handle + Copy>(
        &self,
        out: *mut H,
        create: impl FnOnce() -> vk::Result,
    ) -> VkResult<vk::Result> {
        self.find_memory()?;
        create().result()?;
        // SAFETY: the call succeeded, so it wrote a handle.
        self.tell(Note::Made(self.object(unsafe { *out })));
        Ok(vk::Result::SUCCESS)
    }

    /// As [`Self::make`], for `count` objects of a pool.
    ///
    /// # Safety
    /// `out` has room for `count` handles.
    unsafe fn allocate<H: Handle + Copy>(
        &self,
        pool: impl Handle + Copy,
        count: u32,
        out: *mut H,
        allocate: impl FnOnce() -> vk::Result,
    ) -> VkResult<vk::Result> {
        // SAFETY: as the caller promises; zero is the null handle, which a failed call must leave.
        unsafe {
            out.write_bytes(0, count as usize);
            self.find_memory()?;
            allocate().result()?;
            for &handle in array(out, count) {
                self.tell(Note::Allocated(self.object(handle), self.object(pool)));
            }
        }
        Ok(vk::Result::SUCCESS)
    }

    /// Comes before the call that destroys it, after which another thread may get its handle.
    pub(super) fn gone(&self, handle: impl Handle + Copy) {
        self.forget(handle);
        self.tell(Note::Gone(self.object(handle)));
    }
}

/// `hooks!`, after a list of creating commands and one of destroying commands that only count.
macro_rules! counting_hooks {
    (create { $($create:ident $(| $create_alias:ident)?: $made:ty,)* }
     destroy { $($destroy:ident $(| $destroy_alias:ident)?: $gone:ty,)* }
     $($rest:tt)*) => {
        hooks! {
            $($create $(| $create_alias)? (device: vk::Device, info: *const c_void,
                allocator: Allocator, out: *mut $made) -> vk::Result
                = |scope, next| {
                    scope.check_chain((*info.cast::<vk::BaseInStructure>()).p_next.cast())?;
                    scope.make(out, || next(device, info, allocator, out))
                };)*
            $($destroy $(| $destroy_alias)? (device: vk::Device, handle: $gone, allocator: Allocator)
                = |scope, next| {
                    scope.gone(handle);
                    next(device, handle, allocator)
                };)*
            $($rest)*
        }
    };
}

counting_hooks! {
    create {
        vkCreateCommandPool: vk::CommandPool,
        vkCreateDescriptorPool: vk::DescriptorPool,
        vkCreateEvent: vk::Event,
        vkCreateFence: vk::Fence,
        vkCreateFramebuffer: vk::Framebuffer,
        vkCreateSemaphore: vk::Semaphore,
        vkCreateSwapchainKHR: vk::SwapchainKHR,
    }
    destroy {
        vkFreeMemory: vk::DeviceMemory,
        vkDestroyBuffer: vk::Buffer,
        vkDestroyBufferView: vk::BufferView,
        vkDestroyDescriptorUpdateTemplate | vkDestroyDescriptorUpdateTemplateKHR: vk::DescriptorUpdateTemplate,
        vkDestroyDescriptorSetLayout: vk::DescriptorSetLayout,
        vkDestroyEvent: vk::Event,
        vkDestroyFence: vk::Fence,
        vkDestroyFramebuffer: vk::Framebuffer,
        vkDestroyImage: vk::Image,
        vkDestroyImageView: vk::ImageView,
        vkDestroyPipeline: vk::Pipeline,
        vkDestroyPipelineCache: vk::PipelineCache,
        vkDestroyPipelineLayout: vk::PipelineLayout,
        vkDestroyQueryPool: vk::QueryPool,
        vkDestroyRenderPass: vk::RenderPass,
        vkDestroySampler: vk::Sampler,
        vkDestroySemaphore: vk::Semaphore,
        vkDestroyShaderEXT: vk::ShaderEXT,
        vkDestroyShaderModule: vk::ShaderModule,
        vkDestroySwapchainKHR: vk::SwapchainKHR,
    }

    vkAllocateCommandBuffers(device: vk::Device, info: *const vk::CommandBufferAllocateInfo,
        out: *mut vk::CommandBuffer) -> vk::Result = |scope, next| {
        scope.allocate((*info).command_pool, (*info).command_buffer_count, out, || next(device, info, out))
    };

    vkFreeCommandBuffers(device: vk::Device, pool: vk::CommandPool, count: u32,
        buffers: *const vk::CommandBuffer) = |scope, next| {
        array(buffers, count).iter().for_each(|&buffer| scope.gone(buffer));
        next(device, pool, count, buffers)
    };

    vkDestroyCommandPool(device: vk::Device, pool: vk::CommandPool, allocator: Allocator) = |scope, next| {
        scope.tell(Note::Emptied(scope.object(pool)));
        scope.gone(pool);
        next(device, pool, allocator)
    };

    vkAllocateDescriptorSets(device: vk::Device, info: *const vk::DescriptorSetAllocateInfo,
        out: *mut vk::DescriptorSet) -> vk::Result = |scope, next| {
        scope.allocate((*info).descriptor_pool, (*info).descriptor_set_count, out, || next(device, info, out))
    };

    vkFreeDescriptorSets(device: vk::Device, pool: vk::DescriptorPool, count: u32,
        sets: *const vk::DescriptorSet) -> vk::Result = |scope, next| {
        array(sets, count).iter().for_each(|&set| scope.gone(set));
        Ok(next(device, pool, count, sets))
    };

    vkResetDescriptorPool(device: vk::Device, pool: vk::DescriptorPool, flags: u32) -> vk::Result = |scope, next| {
        scope.tell(Note::Emptied(scope.object(pool)));
        Ok(next(device, pool, flags))
    };

    vkDestroyDescriptorPool(device: vk::Device, pool: vk::DescriptorPool, allocator: Allocator) = |scope, next| {
        scope.tell(Note::Emptied(scope.object(pool)));
        scope.gone(pool);
        next(device, pool, allocator)
    };

    vkDestroyDevice(device: vk::Device, allocator: Allocator) = |scope, next| {
        scope.gone(device);
        SCOPES.write().remove(&dispatch_key(device));
        next(device, allocator)
    };
}
