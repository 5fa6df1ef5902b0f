//! The commands and the chained structures that a driver of an older Vulkan does not have.

use std::ffi::c_void;

use ash::{prelude::VkResult, vk::StructureType as S};

use super::{Weak, chain};
use crate::Profile;

/// Structures that extend an older one, with what brings them.
const STRUCTURES: [(&str, &[S]); 10] = [
    (
        "separateDepthStencilLayouts",
        &[S::ATTACHMENT_DESCRIPTION_STENCIL_LAYOUT, S::ATTACHMENT_REFERENCE_STENCIL_LAYOUT],
    ),
    ("timelineSemaphore", &[S::SEMAPHORE_TYPE_CREATE_INFO, S::TIMELINE_SEMAPHORE_SUBMIT_INFO]),
    ("imagelessFramebuffer", &[S::FRAMEBUFFER_ATTACHMENTS_CREATE_INFO]),
    ("VK_VERSION_1_3|VK_KHR_dynamic_rendering", &[S::PIPELINE_RENDERING_CREATE_INFO]),
    ("inlineUniformBlock", &[S::DESCRIPTOR_POOL_INLINE_UNIFORM_BLOCK_CREATE_INFO]),
    ("subgroupSizeControl", &[S::PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO]),
    (
        "VK_VERSION_1_3|VK_EXT_pipeline_creation_feedback",
        &[S::PIPELINE_CREATION_FEEDBACK_CREATE_INFO],
    ),
    ("VK_KHR_pipeline_library", &[S::PIPELINE_LIBRARY_CREATE_INFO_KHR]),
    ("graphicsPipelineLibrary", &[S::GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT]),
    (
        "maintenance5",
        &[S::BUFFER_USAGE_FLAGS_2_CREATE_INFO_KHR, S::PIPELINE_CREATE_FLAGS_2_CREATE_INFO_KHR],
    ),
];

impl Weak {
    /// Fails a call whose chain has a structure that the driver would not know.
    ///
    /// # Safety
    /// `first` is null or starts a chain.
    pub(super) unsafe fn check_chain(&self, first: *const c_void) -> VkResult<()> {
        // SAFETY: `first` is null or starts a chain.
        unsafe { chain::links(first) }.try_for_each(|(tag, _)| {
            let found = STRUCTURES.iter().find(|it| it.1.contains(&tag));
            found.map_or(Ok(()), |it| self.need(it.0, true, format_args!("{tag:?}")))
        })
    }
}

/// The device commands that each version brought.
const COMMANDS: [(&str, &str); 3] =
    [("VK_VERSION_1_2", OF_1_2), ("VK_VERSION_1_3", OF_1_3), ("VK_VERSION_1_4", OF_1_4)];

const OF_1_2: &str = "\
    vkResetQueryPool vkGetSemaphoreCounterValue vkWaitSemaphores vkSignalSemaphore \
    vkGetBufferDeviceAddress vkGetBufferOpaqueCaptureAddress vkGetDeviceMemoryOpaqueCaptureAddress \
    vkCmdDrawIndirectCount vkCmdDrawIndexedIndirectCount vkCreateRenderPass2 vkCmdBeginRenderPass2 \
    vkCmdNextSubpass2 vkCmdEndRenderPass2";

const OF_1_3: &str = "\
    vkCreatePrivateDataSlot vkDestroyPrivateDataSlot vkSetPrivateData vkGetPrivateData \
    vkCmdPipelineBarrier2 vkCmdWriteTimestamp2 vkQueueSubmit2 vkCmdCopyBuffer2 vkCmdCopyImage2 \
    vkCmdCopyBufferToImage2 vkCmdCopyImageToBuffer2 vkGetDeviceBufferMemoryRequirements \
    vkGetDeviceImageMemoryRequirements vkGetDeviceImageSparseMemoryRequirements vkCmdSetEvent2 \
    vkCmdResetEvent2 vkCmdWaitEvents2 vkCmdBlitImage2 vkCmdResolveImage2 vkCmdBeginRendering \
    vkCmdEndRendering vkCmdSetCullMode vkCmdSetFrontFace vkCmdSetPrimitiveTopology \
    vkCmdSetViewportWithCount vkCmdSetScissorWithCount vkCmdBindVertexBuffers2 \
    vkCmdSetDepthTestEnable vkCmdSetDepthWriteEnable vkCmdSetDepthCompareOp \
    vkCmdSetDepthBoundsTestEnable vkCmdSetStencilTestEnable vkCmdSetStencilOp \
    vkCmdSetRasterizerDiscardEnable vkCmdSetDepthBiasEnable vkCmdSetPrimitiveRestartEnable";

const OF_1_4: &str = "\
    vkMapMemory2 vkUnmapMemory2 vkGetDeviceImageSubresourceLayout vkGetImageSubresourceLayout2 \
    vkCopyMemoryToImage vkCopyImageToMemory vkCopyImageToImage vkTransitionImageLayout \
    vkCmdPushDescriptorSet vkCmdPushDescriptorSetWithTemplate vkCmdBindDescriptorSets2 \
    vkCmdPushConstants2 vkCmdPushDescriptorSet2 vkCmdPushDescriptorSetWithTemplate2 \
    vkCmdSetLineStipple vkCmdBindIndexBuffer2 vkGetRenderingAreaGranularity \
    vkCmdSetRenderingAttachmentLocations vkCmdSetRenderingInputAttachmentIndices";

impl Profile {
    pub(super) fn hides_command(&self, name: &str) -> bool {
        let mut lacking = COMMANDS.iter().filter(|(version, _)| !self.has(version));
        lacking.any(|(_, commands)| commands.split(' ').any(|command| command == name))
    }
}
