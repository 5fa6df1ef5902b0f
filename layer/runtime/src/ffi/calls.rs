//! The next layer's commands, but for those that can stand inside a render pass.

commands! {
    pub struct Calls {
        destroy_device: PFN_vkDestroyDevice;
        name_object: PFN_vkSetDebugUtilsObjectNameEXT;

        create_image: PFN_vkCreateImage;
        destroy_image: PFN_vkDestroyImage;
        image_memory: PFN_vkGetDeviceImageMemoryRequirements | vkGetDeviceImageMemoryRequirementsKHR;
        image_sparse_memory: PFN_vkGetDeviceImageSparseMemoryRequirements
            | vkGetDeviceImageSparseMemoryRequirementsKHR;
        image_layout: PFN_vkGetDeviceImageSubresourceLayoutKHR | vkGetDeviceImageSubresourceLayout;
        image_needs: PFN_vkGetImageMemoryRequirements;
        image_needs2: PFN_vkGetImageMemoryRequirements2 | vkGetImageMemoryRequirements2KHR;
        bind_image_memory: PFN_vkBindImageMemory;
        bind_image_memory2: PFN_vkBindImageMemory2 | vkBindImageMemory2KHR;
        get_image_subresource_layout2: PFN_vkGetImageSubresourceLayout2KHR
            | vkGetImageSubresourceLayout2 | vkGetImageSubresourceLayout2EXT;
        queue_bind_sparse: PFN_vkQueueBindSparse;
        copy_memory_to_image: PFN_vkCopyMemoryToImageEXT | vkCopyMemoryToImage;
        copy_image_to_memory: PFN_vkCopyImageToMemoryEXT | vkCopyImageToMemory;
        copy_image_to_image: PFN_vkCopyImageToImageEXT | vkCopyImageToImage;
        transition_image_layout: PFN_vkTransitionImageLayoutEXT | vkTransitionImageLayout;
        create_sampler: PFN_vkCreateSampler;
        create_view: PFN_vkCreateImageView;
        destroy_view: PFN_vkDestroyImageView;
        write_resource_descriptors: PFN_vkWriteResourceDescriptorsEXT;
        create_swapchain: PFN_vkCreateSwapchainKHR;
        create_shared_swapchains: PFN_vkCreateSharedSwapchainsKHR;
        destroy_swapchain: PFN_vkDestroySwapchainKHR;
        swapchain_images: PFN_vkGetSwapchainImagesKHR;

        create_buffer: PFN_vkCreateBuffer;
        destroy_buffer: PFN_vkDestroyBuffer;
        create_buffer_view: PFN_vkCreateBufferView;
        destroy_buffer_view: PFN_vkDestroyBufferView;
        device_buffer_memory: PFN_vkGetDeviceBufferMemoryRequirements
            | vkGetDeviceBufferMemoryRequirementsKHR;
        buffer_memory: PFN_vkGetBufferMemoryRequirements;
        bind_buffer_memory: PFN_vkBindBufferMemory;
        allocate_memory: PFN_vkAllocateMemory;
        free_memory: PFN_vkFreeMemory;
        map_memory: PFN_vkMapMemory;

        create_render_pass: PFN_vkCreateRenderPass;
        create_render_pass2: PFN_vkCreateRenderPass2 | vkCreateRenderPass2KHR;
        destroy_render_pass: PFN_vkDestroyRenderPass;
        create_framebuffer: PFN_vkCreateFramebuffer;
        destroy_framebuffer: PFN_vkDestroyFramebuffer;

        create_set_layout: PFN_vkCreateDescriptorSetLayout;
        destroy_set_layout: PFN_vkDestroyDescriptorSetLayout;
        create_layout: PFN_vkCreatePipelineLayout;
        destroy_layout: PFN_vkDestroyPipelineLayout;
        create_template: PFN_vkCreateDescriptorUpdateTemplate | vkCreateDescriptorUpdateTemplateKHR;
        destroy_template: PFN_vkDestroyDescriptorUpdateTemplate | vkDestroyDescriptorUpdateTemplateKHR;
        create_descriptor_pool: PFN_vkCreateDescriptorPool;
        reset_descriptor_pool: PFN_vkResetDescriptorPool;
        destroy_descriptor_pool: PFN_vkDestroyDescriptorPool;
        allocate_sets: PFN_vkAllocateDescriptorSets;
        free_sets: PFN_vkFreeDescriptorSets;
        update_sets: PFN_vkUpdateDescriptorSets;
        update_with_template: PFN_vkUpdateDescriptorSetWithTemplate
            | vkUpdateDescriptorSetWithTemplateKHR;

        create_module: PFN_vkCreateShaderModule;
        destroy_module: PFN_vkDestroyShaderModule;
        module_identifier: PFN_vkGetShaderModuleCreateInfoIdentifierEXT;
        create_shaders: PFN_vkCreateShadersEXT;
        create_cache: PFN_vkCreatePipelineCache;
        merge_caches: PFN_vkMergePipelineCaches;
        destroy_cache: PFN_vkDestroyPipelineCache;
        create_graphics: PFN_vkCreateGraphicsPipelines;
        create_compute: PFN_vkCreateComputePipelines;
        create_ray_tracing: PFN_vkCreateRayTracingPipelinesKHR;
        create_ray_tracing_nv: PFN_vkCreateRayTracingPipelinesNV;
        destroy_pipeline: PFN_vkDestroyPipeline;

        create_query_pool: PFN_vkCreateQueryPool;
        destroy_query_pool: PFN_vkDestroyQueryPool;
        reset_query_pool: PFN_vkResetQueryPool | vkResetQueryPoolEXT;
        get_query_pool_results: PFN_vkGetQueryPoolResults;
        cmd_reset_query_pool: PFN_vkCmdResetQueryPool;
        cmd_copy_query_pool_results: PFN_vkCmdCopyQueryPoolResults;

        create_command_pool: PFN_vkCreateCommandPool;
        reset_command_pool: PFN_vkResetCommandPool;
        destroy_command_pool: PFN_vkDestroyCommandPool;
        allocate_command_buffers: PFN_vkAllocateCommandBuffers;
        free_command_buffers: PFN_vkFreeCommandBuffers;
        begin_command_buffer: PFN_vkBeginCommandBuffer;
        end_command_buffer: PFN_vkEndCommandBuffer;
        reset_command_buffer: PFN_vkResetCommandBuffer;

        begin_render_pass: PFN_vkCmdBeginRenderPass;
        begin_render_pass2: PFN_vkCmdBeginRenderPass2 | vkCmdBeginRenderPass2KHR;
        end_render_pass: PFN_vkCmdEndRenderPass;
        end_render_pass2: PFN_vkCmdEndRenderPass2 | vkCmdEndRenderPass2KHR;
        begin_rendering: PFN_vkCmdBeginRendering | vkCmdBeginRenderingKHR;
        end_rendering: PFN_vkCmdEndRendering | vkCmdEndRenderingKHR;
        end_rendering2: PFN_vkCmdEndRendering2KHR | vkCmdEndRendering2EXT;

        copy_buffer: PFN_vkCmdCopyBuffer;
        copy_to_image: PFN_vkCmdCopyBufferToImage;
        copy_to_image2: PFN_vkCmdCopyBufferToImage2 | vkCmdCopyBufferToImage2KHR;
        copy_to_buffer: PFN_vkCmdCopyImageToBuffer;
        copy_to_buffer2: PFN_vkCmdCopyImageToBuffer2 | vkCmdCopyImageToBuffer2KHR;
        copy_image: PFN_vkCmdCopyImage;
        copy_image2: PFN_vkCmdCopyImage2 | vkCmdCopyImage2KHR;
        dispatch: PFN_vkCmdDispatch;
    }
}
