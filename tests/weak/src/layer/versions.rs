//! The commands that a driver of an older Vulkan does not have.

use crate::Profile;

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
