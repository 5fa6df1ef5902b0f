//! The commands on objects that fetch hooks or calls, and ownership of the objects it makes.

use std::ptr::null;

use super::descriptors::{layouts, shadows, templates};
use super::pass::objects;
use super::pipeline::{create, modules};
use super::record::{buffers, passes, push};
use super::{Fetch, images, lists};
use crate::frame::VkResult;
use crate::vk;

commands! {
    pub struct Next {
        create_image: PFN_vkCreateImage => images::create_image;
        destroy_image: PFN_vkDestroyImage => images::destroy_image;
        image_memory: PFN_vkGetDeviceImageMemoryRequirements
            | vkGetDeviceImageMemoryRequirementsKHR => images::memory;
        image_sparse_memory: PFN_vkGetDeviceImageSparseMemoryRequirements
            | vkGetDeviceImageSparseMemoryRequirementsKHR => images::sparse_memory;
        image_layout: PFN_vkGetDeviceImageSubresourceLayoutKHR | vkGetDeviceImageSubresourceLayout
            => images::layout;
        create_view: PFN_vkCreateImageView => images::create_view;
        destroy_view: PFN_vkDestroyImageView => images::destroy_view;
        create_swapchain: PFN_vkCreateSwapchainKHR => images::swapchains::create;
        create_shared_swapchains: PFN_vkCreateSharedSwapchainsKHR
            => images::swapchains::create_shared;
        destroy_swapchain: PFN_vkDestroySwapchainKHR => images::swapchains::destroy;
        swapchain_images: PFN_vkGetSwapchainImagesKHR;

        create_render_pass: PFN_vkCreateRenderPass => objects::create_render_pass;
        create_render_pass2: PFN_vkCreateRenderPass2 | vkCreateRenderPass2KHR
            => objects::create_render_pass2;
        destroy_render_pass: PFN_vkDestroyRenderPass => objects::destroy_render_pass;
        create_framebuffer: PFN_vkCreateFramebuffer => objects::create_framebuffer;
        destroy_framebuffer: PFN_vkDestroyFramebuffer => objects::destroy_framebuffer;

        create_set_layout: PFN_vkCreateDescriptorSetLayout => layouts::create_set_layout;
        destroy_set_layout: PFN_vkDestroyDescriptorSetLayout => layouts::destroy_set_layout;
        create_layout: PFN_vkCreatePipelineLayout => layouts::create_layout;
        destroy_layout: PFN_vkDestroyPipelineLayout => layouts::destroy_layout;
        create_template: PFN_vkCreateDescriptorUpdateTemplate | vkCreateDescriptorUpdateTemplateKHR
            => templates::create;
        destroy_template: PFN_vkDestroyDescriptorUpdateTemplate
            | vkDestroyDescriptorUpdateTemplateKHR => templates::destroy;
        create_descriptor_pool: PFN_vkCreateDescriptorPool => shadows::create_pool;
        reset_descriptor_pool: PFN_vkResetDescriptorPool => shadows::reset_pool;
        destroy_descriptor_pool: PFN_vkDestroyDescriptorPool => shadows::destroy_pool;
        allocate_sets: PFN_vkAllocateDescriptorSets => shadows::allocate_sets;
        free_sets: PFN_vkFreeDescriptorSets => shadows::free_sets;
        update_sets: PFN_vkUpdateDescriptorSets => shadows::update_sets;
        update_with_template: PFN_vkUpdateDescriptorSetWithTemplate
            | vkUpdateDescriptorSetWithTemplateKHR => shadows::update_with_template;

        create_module: PFN_vkCreateShaderModule => modules::create;
        destroy_module: PFN_vkDestroyShaderModule => modules::destroy;
        create_shaders: PFN_vkCreateShadersEXT => modules::create_shaders;
        create_pipelines: PFN_vkCreateGraphicsPipelines => create::create_pipelines;
        destroy_pipeline: PFN_vkDestroyPipeline => create::destroy_pipeline;

        create_command_pool: PFN_vkCreateCommandPool => buffers::create_pool;
        reset_command_pool: PFN_vkResetCommandPool => buffers::reset_pool;
        destroy_command_pool: PFN_vkDestroyCommandPool => buffers::destroy_pool;
        allocate_command_buffers: PFN_vkAllocateCommandBuffers => buffers::allocate;
        free_command_buffers: PFN_vkFreeCommandBuffers => buffers::free;
        begin_command_buffer: PFN_vkBeginCommandBuffer => buffers::begin;
        end_command_buffer: PFN_vkEndCommandBuffer => buffers::end;
        reset_command_buffer: PFN_vkResetCommandBuffer => buffers::reset;

        begin_render_pass: PFN_vkCmdBeginRenderPass => passes::begin_render_pass;
        begin_render_pass2: PFN_vkCmdBeginRenderPass2 | vkCmdBeginRenderPass2KHR
            => passes::begin_render_pass2;
        next_subpass: PFN_vkCmdNextSubpass => passes::next_subpass;
        next_subpass2: PFN_vkCmdNextSubpass2 | vkCmdNextSubpass2KHR => passes::next_subpass2;
        end_render_pass: PFN_vkCmdEndRenderPass => passes::end_render_pass;
        end_render_pass2: PFN_vkCmdEndRenderPass2 | vkCmdEndRenderPass2KHR
            => passes::end_render_pass2;
        begin_rendering: PFN_vkCmdBeginRendering | vkCmdBeginRenderingKHR
            => passes::begin_rendering;
        end_rendering: PFN_vkCmdEndRendering | vkCmdEndRenderingKHR => passes::end_rendering;
        end_rendering2: PFN_vkCmdEndRendering2KHR | vkCmdEndRendering2EXT => passes::end_rendering2;

        push_set: PFN_vkCmdPushDescriptorSetKHR | vkCmdPushDescriptorSet => push::push_set;
        push_set2: PFN_vkCmdPushDescriptorSet2KHR | vkCmdPushDescriptorSet2 => push::push_set2;
        push_template: PFN_vkCmdPushDescriptorSetWithTemplateKHR
            | vkCmdPushDescriptorSetWithTemplate => push::push_template;
        push_template2: PFN_vkCmdPushDescriptorSetWithTemplate2KHR
            | vkCmdPushDescriptorSetWithTemplate2 => push::push_template2;

        create_buffer: PFN_vkCreateBuffer => lists::buffers::create;
        destroy_buffer: PFN_vkDestroyBuffer => lists::buffers::destroy;
        device_buffer_memory: PFN_vkGetDeviceBufferMemoryRequirements
            | vkGetDeviceBufferMemoryRequirementsKHR => lists::buffers::memory;
        create_compute: PFN_vkCreateComputePipelines;
        copy_buffer: PFN_vkCmdCopyBuffer;
        fill_buffer: PFN_vkCmdFillBuffer;
        dispatch: PFN_vkCmdDispatch;
        buffer_memory: PFN_vkGetBufferMemoryRequirements;
        bind_buffer_memory: PFN_vkBindBufferMemory;
        allocate_memory: PFN_vkAllocateMemory;
        free_memory: PFN_vkFreeMemory;
        map_memory: PFN_vkMapMemory;
    }
}

type Allocator<'a> = *const vk::AllocationCallbacks<'a>;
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
        // SAFETY: whatever lets the GPU use the object holds it until the application resets or
        // destroys that thing, and the device outlives its mends.
        unsafe { (self.destroy)(self.device, self.handle, null()) };
    }
}

pub trait Object: Copy + Default {
    fn destroyer(next: &Next) -> Destroy<Self>;
}

macro_rules! objects {
    ($($type:ident: $destroy:ident,)*) => {$(
        impl Object for vk::$type {
            fn destroyer(next: &Next) -> Destroy<Self> {
                next.$destroy
            }
        }
    )*};
}

objects! {
    Buffer: destroy_buffer,
    CommandPool: destroy_command_pool,
    DescriptorPool: destroy_descriptor_pool,
    DescriptorSetLayout: destroy_set_layout,
    DeviceMemory: free_memory,
    Framebuffer: destroy_framebuffer,
    ImageView: destroy_view,
    Pipeline: destroy_pipeline,
    PipelineLayout: destroy_layout,
    RenderPass: destroy_render_pass,
    ShaderModule: destroy_module,
}

impl Fetch {
    /// Takes charge of an object that was made with no allocator.
    pub(super) fn own<H: Object>(&self, handle: H) -> Owned<H> {
        Owned { handle, device: self.device, destroy: H::destroyer(&self.next) }
    }

    /// # Safety
    ///
    /// `info` must be valid for `create`.
    pub(super) unsafe fn make<Info, H: Object>(
        &self,
        create: Create<Info, H>,
        info: &Info,
    ) -> VkResult<Owned<H>> {
        let mut handle = H::default();
        // SAFETY: as the caller promises.
        unsafe { create(self.device, info, null(), &mut handle) }.result()?;
        Ok(self.own(handle))
    }
}
