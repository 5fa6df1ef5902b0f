// Plain Vulkan 1.1: two overlapping triangles whose shader reads a 1D depth texture and
// gl_LastFragData. Nothing here knows of the layer, and no descriptor is spent on the fetch.
#include "scene.h"

#include <string.h>

#include "scene.frag.h"
#include "scene.vert.h"

enum { WIDTH = 4 };

static VkPhysicalDevice physical;
static VkDevice device;

typedef struct {
    VkImage image;
    VkImageView view;
    VkDeviceMemory memory;
} Image;

static void create_device(VkInstance instance) {
    CHECK(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical));
    const char *extension = VK_EXT_SHADER_TILE_IMAGE_EXTENSION_NAME;
    CHECK(vkCreateDevice(
        physical,
        INFO(VkDeviceCreateInfo, DEVICE_CREATE_INFO,
             .pNext = INFO(VkPhysicalDeviceShaderTileImageFeaturesEXT, PHYSICAL_DEVICE_SHADER_TILE_IMAGE_FEATURES_EXT,
                           .shaderTileImageColorReadAccess = VK_TRUE),
             .queueCreateInfoCount = 1,
             .pQueueCreateInfos = INFO(VkDeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO,
                                       .queueCount = 1, .pQueuePriorities = &(float){1}),
             .enabledExtensionCount = 1, .ppEnabledExtensionNames = &extension),
        NULL, &device));
}

static VkDeviceMemory allocate(VkMemoryRequirements needs, VkMemoryPropertyFlags flags) {
    VkPhysicalDeviceMemoryProperties has;
    vkGetPhysicalDeviceMemoryProperties(physical, &has);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) || (has.memoryTypes[type].propertyFlags & flags) != flags) type++;
    VkDeviceMemory memory;
    CHECK(vkAllocateMemory(
        device, INFO(VkMemoryAllocateInfo, MEMORY_ALLOCATE_INFO, .allocationSize = needs.size, .memoryTypeIndex = type),
        NULL, &memory));
    return memory;
}

static Image create_image(VkImageType type, VkImageViewType view_type, VkFormat format, VkImageAspectFlags aspect,
                          VkImageUsageFlags usage) {
    Image made;
    CHECK(vkCreateImage(device,
                        INFO(VkImageCreateInfo, IMAGE_CREATE_INFO, .imageType = type, .format = format,
                             .extent = {WIDTH, 1, 1}, .mipLevels = 1, .arrayLayers = 1, .samples = 1, .usage = usage),
                        NULL, &made.image));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device, made.image, &needs);
    made.memory = allocate(needs, 0);
    CHECK(vkBindImageMemory(device, made.image, made.memory, 0));
    CHECK(vkCreateImageView(device,
                            INFO(VkImageViewCreateInfo, IMAGE_VIEW_CREATE_INFO, .image = made.image,
                                 .viewType = view_type, .format = format, .subresourceRange = {aspect, 0, 1, 0, 1}),
                            NULL, &made.view));
    return made;
}

static void destroy_image(Image image) {
    vkDestroyImageView(device, image.view, NULL);
    vkDestroyImage(device, image.image, NULL);
    vkFreeMemory(device, image.memory, NULL);
}

static VkRenderPass create_render_pass(void) {
    VkAttachmentDescription target = {.format = VK_FORMAT_R8G8B8A8_UNORM, .samples = 1,
                                      .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
                                      .finalLayout = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL};
    VkAttachmentReference color = {0, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
    VkSubpassDependency then_copy = {0, VK_SUBPASS_EXTERNAL,
                                     VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                     VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT, VK_ACCESS_TRANSFER_READ_BIT, 0};
    VkRenderPass pass;
    CHECK(vkCreateRenderPass(
        device,
        INFO(VkRenderPassCreateInfo, RENDER_PASS_CREATE_INFO, .attachmentCount = 1, .pAttachments = &target,
             .subpassCount = 1, .pSubpasses = &(VkSubpassDescription){.colorAttachmentCount = 1, .pColorAttachments = &color},
             .dependencyCount = 1, .pDependencies = &then_copy),
        NULL, &pass));
    return pass;
}

static VkPipelineShaderStageCreateInfo create_stage(VkShaderStageFlagBits stage, const uint32_t *code, size_t size) {
    VkShaderModule module;
    CHECK(vkCreateShaderModule(
        device, INFO(VkShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO, .codeSize = size, .pCode = code), NULL, &module));
    return *INFO(VkPipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO,
                 .stage = stage, .module = module, .pName = "main");
}

static VkPipeline create_pipeline(VkRenderPass pass, VkPipelineLayout layout) {
    VkPipelineShaderStageCreateInfo stages[] = {
        create_stage(VK_SHADER_STAGE_VERTEX_BIT, scene_vert, sizeof scene_vert),
        create_stage(VK_SHADER_STAGE_FRAGMENT_BIT, scene_frag, sizeof scene_frag),
    };
    VkPipeline pipeline;
    CHECK(vkCreateGraphicsPipelines(
        device, VK_NULL_HANDLE, 1,
        INFO(VkGraphicsPipelineCreateInfo, GRAPHICS_PIPELINE_CREATE_INFO, .stageCount = 2, .pStages = stages,
             .pVertexInputState = INFO(VkPipelineVertexInputStateCreateInfo, PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO, .flags = 0),
             .pInputAssemblyState = INFO(VkPipelineInputAssemblyStateCreateInfo, PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
                                         .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST),
             .pViewportState = INFO(VkPipelineViewportStateCreateInfo, PIPELINE_VIEWPORT_STATE_CREATE_INFO,
                                    .viewportCount = 1, .pViewports = &(VkViewport){0, 0, WIDTH, 1, 0, 1},
                                    .scissorCount = 1, .pScissors = &(VkRect2D){.extent = {WIDTH, 1}}),
             .pRasterizationState = INFO(VkPipelineRasterizationStateCreateInfo, PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
                                         .lineWidth = 1),
             .pMultisampleState = INFO(VkPipelineMultisampleStateCreateInfo, PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
                                       .rasterizationSamples = 1),
             .pColorBlendState = INFO(VkPipelineColorBlendStateCreateInfo, PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
                                      .attachmentCount = 1,
                                      .pAttachments = &(VkPipelineColorBlendAttachmentState){.colorWriteMask = 0xf}),
             .layout = layout, .renderPass = pass),
        NULL, &pipeline));
    for (int i = 0; i < 2; i++) vkDestroyShaderModule(device, stages[i].module, NULL);
    return pipeline;
}

// Waits for everything before it, and moves the depth texture between layouts.
static void barrier(VkCommandBuffer commands, Image depth, VkImageLayout from, VkImageLayout to) {
    VkAccessFlags all = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1,
                         INFO(VkImageMemoryBarrier, IMAGE_MEMORY_BARRIER, .srcAccessMask = all, .dstAccessMask = all,
                              .oldLayout = from, .newLayout = to, .image = depth.image,
                              .subresourceRange = {VK_IMAGE_ASPECT_DEPTH_BIT, 0, 1, 0, 1}));
}

void draw_scene(VkInstance instance) {
    create_device(instance);
    Image depth = create_image(VK_IMAGE_TYPE_1D, VK_IMAGE_VIEW_TYPE_1D, VK_FORMAT_D16_UNORM, VK_IMAGE_ASPECT_DEPTH_BIT,
                               VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT);
    Image target = create_image(VK_IMAGE_TYPE_2D, VK_IMAGE_VIEW_TYPE_2D, VK_FORMAT_R8G8B8A8_UNORM, VK_IMAGE_ASPECT_COLOR_BIT,
                                VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT);

    // One buffer brings the depths in and takes the pixels out.
    struct { uint16_t depths[WIDTH]; uint8_t pixels[WIDTH][4]; } *mapped;
    VkBuffer buffer;
    CHECK(vkCreateBuffer(device,
                         INFO(VkBufferCreateInfo, BUFFER_CREATE_INFO, .size = sizeof *mapped,
                              .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT),
                         NULL, &buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    VkDeviceMemory memory = allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    CHECK(vkBindBufferMemory(device, buffer, memory, 0));
    CHECK(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, (void **)&mapped));
    memcpy(mapped->depths, (uint16_t[WIDTH]){0xffff, 0x1000, 0x7000, 0x9000}, sizeof mapped->depths);

    VkSampler sampler;
    CHECK(vkCreateSampler(
        device, INFO(VkSamplerCreateInfo, SAMPLER_CREATE_INFO, .compareEnable = VK_TRUE, .compareOp = VK_COMPARE_OP_LESS),
        NULL, &sampler));
    const VkDescriptorType combined = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
    VkDescriptorSetLayout set_layout;
    CHECK(vkCreateDescriptorSetLayout(
        device,
        INFO(VkDescriptorSetLayoutCreateInfo, DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 1,
             .pBindings = &(VkDescriptorSetLayoutBinding){0, combined, 1, VK_SHADER_STAGE_FRAGMENT_BIT, NULL}),
        NULL, &set_layout));
    VkDescriptorPool set_pool;
    CHECK(vkCreateDescriptorPool(device,
                                 INFO(VkDescriptorPoolCreateInfo, DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1,
                                      .poolSizeCount = 1, .pPoolSizes = &(VkDescriptorPoolSize){combined, 1}),
                                 NULL, &set_pool));
    VkDescriptorSet set;
    CHECK(vkAllocateDescriptorSets(device,
                                   INFO(VkDescriptorSetAllocateInfo, DESCRIPTOR_SET_ALLOCATE_INFO, .descriptorPool = set_pool,
                                        .descriptorSetCount = 1, .pSetLayouts = &set_layout),
                                   &set));
    vkUpdateDescriptorSets(
        device, 1,
        INFO(VkWriteDescriptorSet, WRITE_DESCRIPTOR_SET, .dstSet = set, .descriptorCount = 1, .descriptorType = combined,
             .pImageInfo = &(VkDescriptorImageInfo){sampler, depth.view, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL}),
        0, NULL);

    VkPipelineLayout layout;
    CHECK(vkCreatePipelineLayout(
        device, INFO(VkPipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1, .pSetLayouts = &set_layout),
        NULL, &layout));
    VkRenderPass pass = create_render_pass();
    VkPipeline pipeline = create_pipeline(pass, layout);
    VkFramebuffer framebuffer;
    CHECK(vkCreateFramebuffer(device,
                              INFO(VkFramebufferCreateInfo, FRAMEBUFFER_CREATE_INFO, .renderPass = pass, .attachmentCount = 1,
                                   .pAttachments = &target.view, .width = WIDTH, .height = 1, .layers = 1),
                              NULL, &framebuffer));

    VkCommandPool pool;
    CHECK(vkCreateCommandPool(device, INFO(VkCommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO, .flags = 0), NULL, &pool));
    VkCommandBuffer commands;
    CHECK(vkAllocateCommandBuffers(
        device, INFO(VkCommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool, .commandBufferCount = 1),
        &commands));
    CHECK(vkBeginCommandBuffer(commands, INFO(VkCommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO, .flags = 0)));
    barrier(commands, depth, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
    vkCmdCopyBufferToImage(commands, buffer, depth.image, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, 1,
                           &(VkBufferImageCopy){.imageSubresource = {VK_IMAGE_ASPECT_DEPTH_BIT, 0, 0, 1},
                                                .imageExtent = {WIDTH, 1, 1}});
    barrier(commands, depth, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
    VkClearValue orange = {.color.float32 = {200 / 255.f, 120 / 255.f, 40 / 255.f, 1}};
    vkCmdBeginRenderPass(commands,
                         INFO(VkRenderPassBeginInfo, RENDER_PASS_BEGIN_INFO, .renderPass = pass, .framebuffer = framebuffer,
                              .renderArea.extent = {WIDTH, 1}, .clearValueCount = 1, .pClearValues = &orange),
                         VK_SUBPASS_CONTENTS_INLINE);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, layout, 0, 1, &set, 0, NULL);
    vkCmdDraw(commands, 3, 2, 0, 0); // The second instance sees the first, as in GL.
    vkCmdEndRenderPass(commands);
    vkCmdCopyImageToBuffer(commands, target.image, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, buffer, 1,
                           &(VkBufferImageCopy){.bufferOffset = sizeof mapped->depths,
                                                .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                                .imageExtent = {WIDTH, 1, 1}});
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                         INFO(VkMemoryBarrier, MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                              .dstAccessMask = VK_ACCESS_HOST_READ_BIT),
                         0, NULL, 0, NULL);
    CHECK(vkEndCommandBuffer(commands));

    VkQueue queue;
    vkGetDeviceQueue(device, 0, 0, &queue);
    CHECK(vkQueueSubmit(queue, 1, INFO(VkSubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands),
                        VK_NULL_HANDLE));
    CHECK(vkQueueWaitIdle(queue));
    for (int x = 0; x < WIDTH; x++) printf("%d %d %d\n", mapped->pixels[x][0], mapped->pixels[x][1], mapped->pixels[x][2]);

    vkDestroyCommandPool(device, pool, NULL);
    vkDestroyFramebuffer(device, framebuffer, NULL);
    vkDestroyPipeline(device, pipeline, NULL);
    vkDestroyRenderPass(device, pass, NULL);
    vkDestroyPipelineLayout(device, layout, NULL);
    vkDestroyDescriptorPool(device, set_pool, NULL);
    vkDestroyDescriptorSetLayout(device, set_layout, NULL);
    vkDestroySampler(device, sampler, NULL);
    vkDestroyBuffer(device, buffer, NULL);
    vkFreeMemory(device, memory, NULL);
    destroy_image(target);
    destroy_image(depth);
    vkDestroyDevice(device, NULL);
}
