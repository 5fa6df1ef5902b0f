//! The commands that set dynamic state. Most are hooked only so that they can be kept.

use super::capture::{note, uncopied};
use crate::fetch::deep::copy_whole;
use crate::fetch::pipeline::state::{keeps, set_faces};
use crate::frame::raw::slice;
use crate::vk::{self, Bool32, StencilFaceFlags as Faces, StencilOp};

recorded! {
    pub struct States in states {
        topology: PFN_vkCmdSetPrimitiveTopology
            | vkCmdSetPrimitiveTopologyEXT (value: vk::PrimitiveTopology)
            => note |it| it.dynamic.topology = value;
        restart: PFN_vkCmdSetPrimitiveRestartEnable | vkCmdSetPrimitiveRestartEnableEXT (on: Bool32)
            => note |it| it.dynamic.restart = on != 0;
        front_face: PFN_vkCmdSetFrontFace | vkCmdSetFrontFaceEXT (value: vk::FrontFace)
            => note |it| it.dynamic.front_face = value;
        cull: PFN_vkCmdSetCullMode | vkCmdSetCullModeEXT (value: vk::CullModeFlags)
            => note |it| it.dynamic.cull = value;
        stippled: PFN_vkCmdSetLineStippleEnableEXT (on: Bool32)
            => note |it| it.dynamic.stippled = on != 0;
        depth_test: PFN_vkCmdSetDepthTestEnable | vkCmdSetDepthTestEnableEXT (on: Bool32)
            => note |it| it.dynamic.depth_test = on != 0;
        depth_write: PFN_vkCmdSetDepthWriteEnable | vkCmdSetDepthWriteEnableEXT (on: Bool32)
            => note |it| it.dynamic.depth_write = on != 0;
        stencil_test: PFN_vkCmdSetStencilTestEnable | vkCmdSetStencilTestEnableEXT (on: Bool32)
            => note |it| it.dynamic.stencil_test = on != 0;
        stencil_write_mask: PFN_vkCmdSetStencilWriteMask (faces: Faces, mask: u32)
            => note |it| set_faces(&mut it.dynamic.stencil_masks, faces, mask);
        stencil_op: PFN_vkCmdSetStencilOp | vkCmdSetStencilOpEXT (
            faces: Faces, fail: StencilOp, pass: StencilOp, depth_fail: StencilOp,
            compare: vk::CompareOp,
        ) => note |it| set_faces(
            &mut it.dynamic.stencil_keeps, faces, keeps([fail, pass, depth_fail]),
        );
        color_write_mask: PFN_vkCmdSetColorWriteMaskEXT (
            first: u32, count: u32, masks: *const vk::ColorComponentFlags [count],
        )
            => note |it| it.dynamic.set_color_masks(first, slice(masks, count).iter().copied());
        color_write_enable: PFN_vkCmdSetColorWriteEnableEXT (
            count: u32, enables: *const Bool32 [count],
        )
            => note |it| it.dynamic.set_color_enables(slice(enables, count));

        viewport: PFN_vkCmdSetViewport (
            first: u32, count: u32, values: *const vk::Viewport [count],
        );
        scissor: PFN_vkCmdSetScissor (first: u32, count: u32, values: *const vk::Rect2D [count]);
        blend_constants: PFN_vkCmdSetBlendConstants (values: *const [f32; 4] [1]);
        stencil_compare_mask: PFN_vkCmdSetStencilCompareMask (faces: Faces, mask: u32);
        stencil_reference: PFN_vkCmdSetStencilReference (faces: Faces, value: u32);
        viewports: PFN_vkCmdSetViewportWithCount | vkCmdSetViewportWithCountEXT (
            count: u32, values: *const vk::Viewport [count],
        );
        scissors: PFN_vkCmdSetScissorWithCount | vkCmdSetScissorWithCountEXT (
            count: u32, values: *const vk::Rect2D [count],
        );
        depth_compare: PFN_vkCmdSetDepthCompareOp | vkCmdSetDepthCompareOpEXT (
            value: vk::CompareOp,
        );
        depth_bounds_test: PFN_vkCmdSetDepthBoundsTestEnable
            | vkCmdSetDepthBoundsTestEnableEXT (on: Bool32)
            => note |it| it.dynamic.depth_bounds_test = on != 0;
        discard: PFN_vkCmdSetRasterizerDiscardEnable | vkCmdSetRasterizerDiscardEnableEXT (
            on: Bool32,
        );
        depth_bias_enable: PFN_vkCmdSetDepthBiasEnable | vkCmdSetDepthBiasEnableEXT (on: Bool32);
        line_stipple: PFN_vkCmdSetLineStippleKHR | vkCmdSetLineStippleEXT | vkCmdSetLineStipple (
            factor: u32, pattern: u16,
        );
        locations: PFN_vkCmdSetRenderingAttachmentLocationsKHR
            | vkCmdSetRenderingAttachmentLocations (
            info: *const vk::RenderingAttachmentLocationInfoKHR = |arena| copy_whole(arena, info),
        );
        input_indices: PFN_vkCmdSetRenderingInputAttachmentIndicesKHR
            | vkCmdSetRenderingInputAttachmentIndices (
            info: *const vk::RenderingInputAttachmentIndexInfoKHR = |arena| copy_whole(arena, info),
        );
        shading_rate: PFN_vkCmdSetFragmentShadingRateKHR (
            size: *const vk::Extent2D [1],
            combiners: *const [vk::FragmentShadingRateCombinerOpKHR; 2] [1],
        );

        alpha_to_coverage: PFN_vkCmdSetAlphaToCoverageEnableEXT (on: Bool32);
        alpha_to_one: PFN_vkCmdSetAlphaToOneEnableEXT (on: Bool32);
        blend_advanced: PFN_vkCmdSetColorBlendAdvancedEXT (
            first: u32, count: u32, values: *const vk::ColorBlendAdvancedEXT [count],
        );
        blend_enable: PFN_vkCmdSetColorBlendEnableEXT (
            first: u32, count: u32, values: *const Bool32 [count],
        );
        blend_equation: PFN_vkCmdSetColorBlendEquationEXT (
            first: u32, count: u32, values: *const vk::ColorBlendEquationEXT [count],
        );
        conservative: PFN_vkCmdSetConservativeRasterizationModeEXT (
            mode: vk::ConservativeRasterizationModeEXT,
        );
        control_points: PFN_vkCmdSetPatchControlPointsEXT (count: u32);
        depth_bias2: PFN_vkCmdSetDepthBias2EXT (
            info: *const vk::DepthBiasInfoEXT = |arena| copy_whole(arena, info),
        );
        depth_clamp: PFN_vkCmdSetDepthClampEnableEXT (on: Bool32);
        depth_clamp_range: PFN_vkCmdSetDepthClampRangeEXT (mode: i32, range: *const [f32; 2] [1]);
        depth_clip: PFN_vkCmdSetDepthClipEnableEXT (on: Bool32);
        depth_clip_negative: PFN_vkCmdSetDepthClipNegativeOneToOneEXT (on: Bool32);
        discard_rectangles: PFN_vkCmdSetDiscardRectangleEXT (
            first: u32, count: u32, values: *const vk::Rect2D [count],
        );
        discard_rectangle_enable: PFN_vkCmdSetDiscardRectangleEnableEXT (on: Bool32);
        discard_rectangle_mode: PFN_vkCmdSetDiscardRectangleModeEXT (
            mode: vk::DiscardRectangleModeEXT,
        );
        domain_origin: PFN_vkCmdSetTessellationDomainOriginEXT (
            origin: vk::TessellationDomainOrigin,
        );
        feedback_loop: PFN_vkCmdSetAttachmentFeedbackLoopEnableEXT (aspects: vk::ImageAspectFlags);
        line_mode: PFN_vkCmdSetLineRasterizationModeEXT (mode: vk::LineRasterizationModeEXT);
        logic_op: PFN_vkCmdSetLogicOpEXT (value: vk::LogicOp);
        logic_op_enable: PFN_vkCmdSetLogicOpEnableEXT (on: Bool32);
        polygon_mode: PFN_vkCmdSetPolygonModeEXT (mode: vk::PolygonMode);
        provoking_vertex: PFN_vkCmdSetProvokingVertexModeEXT (mode: vk::ProvokingVertexModeEXT)
            => note |it| it.dynamic.last_provokes = mode == vk::ProvokingVertexModeEXT::LAST_VERTEX;
        sample_locations: PFN_vkCmdSetSampleLocationsEXT
            (info: *const vk::SampleLocationsInfoEXT = |arena| {
            let copy = arena.keep(*info);
            copy.p_sample_locations = arena.copy(
                copy.p_sample_locations, copy.sample_locations_count,
            );
            copy
        });
        sample_locations_enable: PFN_vkCmdSetSampleLocationsEnableEXT (on: Bool32);
        sample_mask: PFN_vkCmdSetSampleMaskEXT (
            samples: vk::SampleCountFlags,
            mask: *const vk::SampleMask [samples.as_raw().div_ceil(32)],
        );
        samples: PFN_vkCmdSetRasterizationSamplesEXT (count: vk::SampleCountFlags);
        stream: PFN_vkCmdSetRasterizationStreamEXT (index: u32);

        coarse_order: PFN_vkCmdSetCoarseSampleOrderNV (
            kind: vk::CoarseSampleOrderTypeNV, count: u32,
            orders: *const vk::CoarseSampleOrderCustomNV,
        ) => uncopied "vkCmdSetCoarseSampleOrderNV";
        coverage_modulation: PFN_vkCmdSetCoverageModulationModeNV (
            mode: vk::CoverageModulationModeNV,
        );
        coverage_reduction: PFN_vkCmdSetCoverageReductionModeNV (mode: vk::CoverageReductionModeNV);
        coverage_table: PFN_vkCmdSetCoverageModulationTableNV (
            count: u32, values: *const f32 [count],
        );
        coverage_table_enable: PFN_vkCmdSetCoverageModulationTableEnableNV (on: Bool32);
        coverage_to_color: PFN_vkCmdSetCoverageToColorEnableNV (on: Bool32);
        coverage_to_color_location: PFN_vkCmdSetCoverageToColorLocationNV (location: u32);
        exclusive_scissor: PFN_vkCmdSetExclusiveScissorNV (
            first: u32, count: u32, values: *const vk::Rect2D [count],
        );
        exclusive_scissor_enable: PFN_vkCmdSetExclusiveScissorEnableNV (
            first: u32, count: u32, values: *const Bool32 [count],
        );
        representative_test: PFN_vkCmdSetRepresentativeFragmentTestEnableNV (on: Bool32);
        shading_rate_enum: PFN_vkCmdSetFragmentShadingRateEnumNV (
            rate: vk::FragmentShadingRateNV,
            combiners: *const [vk::FragmentShadingRateCombinerOpKHR; 2] [1],
        );
        shading_rate_image: PFN_vkCmdBindShadingRateImageNV (
            view: vk::ImageView, layout: vk::ImageLayout,
        );
        shading_rate_image_enable: PFN_vkCmdSetShadingRateImageEnableNV (on: Bool32);
        shading_rate_palette: PFN_vkCmdSetViewportShadingRatePaletteNV (
            first: u32, count: u32, palettes: *const vk::ShadingRatePaletteNV,
        ) => uncopied "vkCmdSetViewportShadingRatePaletteNV";
        swizzle: PFN_vkCmdSetViewportSwizzleNV (
            first: u32, count: u32, values: *const vk::ViewportSwizzleNV [count],
        );
        w_scaling: PFN_vkCmdSetViewportWScalingNV (
            first: u32, count: u32, values: *const vk::ViewportWScalingNV [count],
        );
        w_scaling_enable: PFN_vkCmdSetViewportWScalingEnableNV (on: Bool32);
    }
}
