//! Which extensions, features, structures and commands a [`Config`] hides.

use std::mem::offset_of;

use ash::vk::{self, StructureType as S};

use crate::Config;

pub(super) const TILE_IMAGE: &str = "VK_EXT_shader_tile_image";
const ORDER: [&str; 2] = [
    "VK_EXT_rasterization_order_attachment_access",
    "VK_ARM_rasterization_order_attachment_access",
];
const LOCAL_READ: &str = "VK_KHR_dynamic_rendering_local_read";

/// ash ends at Vulkan 1.3.
const VULKAN_1_4_FEATURES: S = S::from_raw(55);
/// The features and properties structures of Vulkan 1.1 to 1.4, none of which 1.1 itself knows.
const VERSION_STRUCTURES: std::ops::RangeInclusive<i32> = 49..=56;

const VULKAN_1_1_QUERIES: &[S] = &[
    S::PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES,
    S::PHYSICAL_DEVICE_ID_PROPERTIES,
    S::PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES,
    S::PHYSICAL_DEVICE_MULTIVIEW_FEATURES,
    S::PHYSICAL_DEVICE_MULTIVIEW_PROPERTIES,
    S::PHYSICAL_DEVICE_POINT_CLIPPING_PROPERTIES,
    S::PHYSICAL_DEVICE_PROTECTED_MEMORY_FEATURES,
    S::PHYSICAL_DEVICE_PROTECTED_MEMORY_PROPERTIES,
    S::PHYSICAL_DEVICE_SAMPLER_YCBCR_CONVERSION_FEATURES,
    S::PHYSICAL_DEVICE_SHADER_DRAW_PARAMETERS_FEATURES,
    S::PHYSICAL_DEVICE_SUBGROUP_PROPERTIES,
    S::PHYSICAL_DEVICE_VARIABLE_POINTERS_FEATURES,
];

/// The device commands of Vulkan 1.2, 1.3 and 1.4.
const LATER_COMMANDS: &str = "\
    vkResetQueryPool vkGetSemaphoreCounterValue vkWaitSemaphores vkSignalSemaphore \
    vkGetBufferDeviceAddress vkGetBufferOpaqueCaptureAddress vkGetDeviceMemoryOpaqueCaptureAddress \
    vkCmdDrawIndirectCount vkCmdDrawIndexedIndirectCount vkCreateRenderPass2 vkCmdBeginRenderPass2 \
    vkCmdNextSubpass2 vkCmdEndRenderPass2 \
    vkCreatePrivateDataSlot vkDestroyPrivateDataSlot vkSetPrivateData vkGetPrivateData \
    vkCmdPipelineBarrier2 vkCmdWriteTimestamp2 vkQueueSubmit2 vkCmdCopyBuffer2 vkCmdCopyImage2 \
    vkCmdCopyBufferToImage2 vkCmdCopyImageToBuffer2 vkGetDeviceBufferMemoryRequirements \
    vkGetDeviceImageMemoryRequirements vkGetDeviceImageSparseMemoryRequirements vkCmdSetEvent2 \
    vkCmdResetEvent2 vkCmdWaitEvents2 vkCmdBlitImage2 vkCmdResolveImage2 vkCmdBeginRendering \
    vkCmdEndRendering vkCmdSetCullMode vkCmdSetFrontFace vkCmdSetPrimitiveTopology \
    vkCmdSetViewportWithCount vkCmdSetScissorWithCount vkCmdBindVertexBuffers2 \
    vkCmdSetDepthTestEnable vkCmdSetDepthWriteEnable vkCmdSetDepthCompareOp \
    vkCmdSetDepthBoundsTestEnable vkCmdSetStencilTestEnable vkCmdSetStencilOp \
    vkCmdSetRasterizerDiscardEnable vkCmdSetDepthBiasEnable vkCmdSetPrimitiveRestartEnable \
    vkMapMemory2 vkUnmapMemory2 vkGetDeviceImageSubresourceLayout vkGetImageSubresourceLayout2 \
    vkCopyMemoryToImage vkCopyImageToMemory vkCopyImageToImage vkTransitionImageLayout \
    vkCmdPushDescriptorSet vkCmdPushDescriptorSetWithTemplate vkCmdBindDescriptorSets2 \
    vkCmdPushConstants2 vkCmdPushDescriptorSet2 vkCmdPushDescriptorSetWithTemplate2 \
    vkCmdSetLineStipple vkCmdBindIndexBuffer2 vkGetRenderingAreaGranularity \
    vkCmdSetRenderingAttachmentLocations vkCmdSetRenderingInputAttachmentIndices";

/// One boolean of a features structure.
pub(super) struct Feature {
    pub name: &'static str,
    structure: S,
    /// Its place among the structure's booleans.
    index: usize,
}

impl Feature {
    /// Where it is in a chain, if it is there.
    ///
    /// # Safety
    /// `first` is null or starts a chain.
    pub unsafe fn find(&self, first: *const std::ffi::c_void) -> Option<*mut vk::Bool32> {
        // SAFETY: a features structure is its two first members, then its booleans.
        unsafe {
            let (_, link) = super::chain::links(first).find(|link| link.0 == self.structure)?;
            Some(link.add(1).cast::<vk::Bool32>().add(self.index))
        }
    }
}

impl Config {
    pub(super) fn hides_extension(&self, name: &str) -> bool {
        (self.no_extensions && name != "VK_KHR_swapchain")
            || (self.no_order && ORDER.contains(&name))
            || (self.no_local_read && name == LOCAL_READ)
            || self.hide.iter().any(|hidden| hidden == name)
    }

    pub(super) fn hides_command(&self, name: &str) -> bool {
        self.vulkan_1_1 && LATER_COMMANDS.split(' ').any(|later| later == name)
    }

    /// Whether the driver would pass over this structure in a query of features or properties.
    pub(super) fn ignores_query(&self, structure: S) -> bool {
        let unknown = match self.no_extensions {
            true => !VULKAN_1_1_QUERIES.contains(&structure),
            false => VERSION_STRUCTURES.contains(&structure.as_raw()),
        };
        self.vulkan_1_1 && unknown
    }

    pub(super) fn hidden_features(&self) -> impl Iterator<Item = Feature> {
        const CORE: S = S::PHYSICAL_DEVICE_FEATURES_2;
        const ORDERED: S = S::PHYSICAL_DEVICE_RASTERIZATION_ORDER_ATTACHMENT_ACCESS_FEATURES_EXT;
        const LOCAL: S = S::PHYSICAL_DEVICE_DYNAMIC_RENDERING_LOCAL_READ_FEATURES_KHR;
        let geometry = offset_of!(vk::PhysicalDeviceFeatures, geometry_shader) / 4;
        let gather = offset_of!(vk::PhysicalDeviceFeatures, shader_image_gather_extended) / 4;
        let no_order = ORDER.iter().all(|name| self.hides_extension(name));
        let no_local_read = self.hides_extension(LOCAL_READ);
        let no_push = self.hides_extension("VK_KHR_push_descriptor");
        [
            (self.no_geometry_shader, "geometryShader", CORE, geometry),
            (self.no_gather_extended, "shaderImageGatherExtended", CORE, gather),
            (no_order, "rasterizationOrderColorAttachmentAccess", ORDERED, 0),
            (no_order, "rasterizationOrderDepthAttachmentAccess", ORDERED, 1),
            (no_order, "rasterizationOrderStencilAttachmentAccess", ORDERED, 2),
            (no_local_read, "dynamicRenderingLocalRead", LOCAL, 0),
            (no_local_read, "dynamicRenderingLocalRead", VULKAN_1_4_FEATURES, 14),
            (no_push, "pushDescriptor", VULKAN_1_4_FEATURES, 20),
        ]
        .into_iter()
        .filter_map(|(hidden, name, structure, index)| {
            hidden.then_some(Feature { name, structure, index })
        })
    }
}
