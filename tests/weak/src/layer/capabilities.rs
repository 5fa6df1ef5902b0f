//! Refusing a module that uses what is hidden, whether or not it declares the capability.

use ash::prelude::VkResult;
use rspirv::spirv::{
    BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass,
};

use super::{Weak, interface, spirv};

const POINT_SIZE: &str = "shaderTessellationAndGeometryPointSize";

/// What a capability takes, from the specification's appendix "Vulkan Environment for SPIR-V".
fn for_capability(capability: Capability) -> Option<&'static str> {
    use Capability::*;
    Some(match capability {
        ClipDistance => "shaderClipDistance",
        CullDistance => "shaderCullDistance",
        DemoteToHelperInvocation => "shaderDemoteToHelperInvocation",
        DenormFlushToZero
        | DenormPreserve
        | RoundingModeRTE
        | RoundingModeRTZ
        | SignedZeroInfNanPreserve => "VK_VERSION_1_2|VK_KHR_shader_float_controls",
        DotProduct | DotProductInputAll | DotProductInput4x8Bit | DotProductInput4x8BitPacked => {
            "shaderIntegerDotProduct"
        }
        DrawParameters => "shaderDrawParameters|VK_KHR_shader_draw_parameters",
        Float16 => "shaderFloat16",
        Float64 => "shaderFloat64",
        FragmentShaderPixelInterlockEXT => "fragmentShaderPixelInterlock",
        FragmentShaderSampleInterlockEXT => "fragmentShaderSampleInterlock",
        Geometry => "geometryShader",
        GeometryPointSize | TessellationPointSize => POINT_SIZE,
        GeometryStreams => "geometryStreams",
        ImageCubeArray | SampledCubeArray => "imageCubeArray",
        ImageGatherExtended => "shaderImageGatherExtended",
        ImageMSArray | StorageImageMultisample => "shaderStorageImageMultisample",
        Int8 => "shaderInt8",
        Int16 => "shaderInt16",
        Int64 => "shaderInt64",
        Int64Atomics => "shaderBufferInt64Atomics|shaderSharedInt64Atomics|shaderImageInt64Atomics",
        InterpolationFunction | SampleRateShading => "sampleRateShading",
        MeshShadingEXT => "VK_EXT_mesh_shader",
        MinLod => "shaderResourceMinLod",
        MultiView => "multiview",
        MultiViewport => "multiViewport",
        PhysicalStorageBufferAddresses => "bufferDeviceAddress",
        RuntimeDescriptorArray => "runtimeDescriptorArray",
        SampleMaskPostDepthCoverage => "VK_EXT_post_depth_coverage",
        SampledImageArrayDynamicIndexing => "shaderSampledImageArrayDynamicIndexing",
        ShaderClockKHR => "VK_KHR_shader_clock",
        ShaderLayer => "shaderOutputLayer",
        ShaderNonUniform => "VK_VERSION_1_2|VK_EXT_descriptor_indexing",
        ShaderViewportIndex => "shaderOutputViewportIndex",
        ShaderViewportIndexLayerEXT => "VK_EXT_shader_viewport_index_layer",
        SparseResidency => "shaderResourceResidency",
        StencilExportEXT => "VK_EXT_shader_stencil_export",
        StorageBuffer8BitAccess => "storageBuffer8BitAccess",
        StorageBuffer16BitAccess => "storageBuffer16BitAccess",
        StorageBufferArrayDynamicIndexing => "shaderStorageBufferArrayDynamicIndexing",
        StorageImageArrayDynamicIndexing => "shaderStorageImageArrayDynamicIndexing",
        StorageImageReadWithoutFormat => {
            "shaderStorageImageReadWithoutFormat|VK_VERSION_1_3|VK_KHR_format_feature_flags2"
        }
        StorageImageWriteWithoutFormat => {
            "shaderStorageImageWriteWithoutFormat|VK_VERSION_1_3|VK_KHR_format_feature_flags2"
        }
        StorageInputOutput16 => "storageInputOutput16",
        StoragePushConstant8 => "storagePushConstant8",
        StoragePushConstant16 => "storagePushConstant16",
        SubgroupBallotKHR => "VK_EXT_shader_subgroup_ballot",
        SubgroupVoteKHR => "VK_EXT_shader_subgroup_vote",
        Tessellation => "tessellationShader",
        TileImageColorReadAccessEXT => "shaderTileImageColorReadAccess",
        TileImageDepthReadAccessEXT => "shaderTileImageDepthReadAccess",
        TileImageStencilReadAccessEXT => "shaderTileImageStencilReadAccess",
        TransformFeedback => "transformFeedback",
        UniformAndStorageBuffer8BitAccess => "uniformAndStorageBuffer8BitAccess",
        UniformAndStorageBuffer16BitAccess => "uniformAndStorageBuffer16BitAccess",
        UniformBufferArrayDynamicIndexing => "shaderUniformBufferArrayDynamicIndexing",
        VariablePointers => "variablePointers",
        VariablePointersStorageBuffer => "variablePointersStorageBuffer",
        VulkanMemoryModel => "vulkanMemoryModel",
        VulkanMemoryModelDeviceScope => "vulkanMemoryModelDeviceScope",
        _ => return None,
    })
}

/// What a SPIR-V extension takes, for those that Vulkan 1.2 and 1.3 brought to every driver.
fn for_extension(name: &str) -> Option<&'static str> {
    Some(match name {
        "SPV_EXT_descriptor_indexing" => "VK_VERSION_1_2|VK_EXT_descriptor_indexing",
        "SPV_EXT_shader_viewport_index_layer" => {
            "VK_VERSION_1_2|VK_EXT_shader_viewport_index_layer"
        }
        "SPV_KHR_8bit_storage" => "VK_VERSION_1_2|VK_KHR_8bit_storage",
        "SPV_KHR_float_controls" => "VK_VERSION_1_2|VK_KHR_shader_float_controls",
        "SPV_KHR_physical_storage_buffer" => "VK_VERSION_1_2|VK_KHR_buffer_device_address",
        "SPV_KHR_vulkan_memory_model" => "VK_VERSION_1_2|VK_KHR_vulkan_memory_model",
        "SPV_EXT_demote_to_helper_invocation" => {
            "VK_VERSION_1_3|VK_EXT_shader_demote_to_helper_invocation"
        }
        "SPV_KHR_integer_dot_product" => "VK_VERSION_1_3|VK_KHR_shader_integer_dot_product",
        "SPV_KHR_non_semantic_info" => "VK_VERSION_1_3|VK_KHR_shader_non_semantic_info",
        "SPV_KHR_terminate_invocation" => "VK_VERSION_1_3|VK_KHR_shader_terminate_invocation",
        _ => return None,
    })
}

fn for_built_in(built_in: BuiltIn, model: ExecutionModel) -> Option<&'static str> {
    use ExecutionModel::*;
    Some(match (built_in, model) {
        (BuiltIn::ClipDistance, _) => "shaderClipDistance",
        (BuiltIn::CullDistance, _) => "shaderCullDistance",
        (BuiltIn::ViewportIndex, _) => "multiViewport",
        (BuiltIn::PointSize, TessellationControl | TessellationEvaluation | Geometry) => POINT_SIZE,
        (BuiltIn::Layer, Vertex | TessellationEvaluation) => {
            "shaderOutputLayer|VK_EXT_shader_viewport_index_layer"
        }
        (BuiltIn::SampleId | BuiltIn::SamplePosition, _) => "sampleRateShading",
        (BuiltIn::FragStencilRefEXT, _) => "VK_EXT_shader_stencil_export",
        _ => return None,
    })
}

/// The limits on a stage's inputs and on its outputs, where they count components.
fn component_limits(model: ExecutionModel) -> [&'static str; 2] {
    match model {
        ExecutionModel::Vertex => ["", "maxVertexOutputComponents"],
        ExecutionModel::TessellationControl => [
            "maxTessellationControlPerVertexInputComponents",
            "maxTessellationControlPerVertexOutputComponents",
        ],
        ExecutionModel::TessellationEvaluation => [
            "maxTessellationEvaluationInputComponents",
            "maxTessellationEvaluationOutputComponents",
        ],
        ExecutionModel::Geometry => ["maxGeometryInputComponents", "maxGeometryOutputComponents"],
        ExecutionModel::Fragment => ["maxFragmentInputComponents", ""],
        _ => ["", ""],
    }
}

impl Weak {
    pub(super) fn check_module(&self, words: &[u32]) -> VkResult<()> {
        for capability in spirv::capabilities(words).filter_map(Capability::from_u32) {
            if let Some(names) = for_capability(capability) {
                self.need(names, true, format_args!("the {capability:?} capability"))?;
            }
        }
        let version = words.get(1).map_or(0, |word| word >> 8 & 0xff);
        self.need("VK_VERSION_1_2|VK_KHR_spirv_1_4", version == 4, "SPIR-V 1.4")?;
        self.need("VK_VERSION_1_2", version == 5, "SPIR-V 1.5")?;
        self.need("VK_VERSION_1_3", version == 6, "SPIR-V 1.6")?;
        for entry in interface::entry_points(words) {
            for &built_in in &entry.built_ins {
                if let Some(names) = for_built_in(built_in, entry.model) {
                    self.need(names, true, format_args!("the {built_in:?} built-in"))?;
                }
            }
            for (side, limit) in component_limits(entry.model).into_iter().enumerate() {
                let locations = entry.locations[side].max(entry.with_built_ins[side]);
                self.within(limit, locations.saturating_mul(4), "components")?;
            }
        }
        spirv::instructions(words)
            .try_for_each(|(op, operands)| self.check_instruction(op, operands))?;
        self.check_gathers(words)
    }

    fn check_instruction(&self, op: u32, operands: &[u32]) -> VkResult<()> {
        const STREAM: u32 = Decoration::Stream as u32;
        const WORKGROUP: u32 = StorageClass::Workgroup as u32;
        const LOCAL_SIZE_ID: u32 = ExecutionMode::LocalSizeId as u32;
        const INVOCATIONS: u32 = ExecutionMode::Invocations as u32;
        const VERTICES: u32 = ExecutionMode::OutputVertices as u32;
        match (Op::from_u32(op), operands) {
            (Some(Op::EmitStreamVertex | Op::EndStreamPrimitive), _)
            | (Some(Op::Decorate), [_, STREAM, _])
            | (Some(Op::MemberDecorate), [_, _, STREAM, _]) => {
                self.need("geometryStreams", true, "a stream")
            }
            (Some(Op::Extension), _) => {
                let bytes = operands.iter().flat_map(|word| word.to_le_bytes());
                let name: String = bytes.take_while(|&it| it != 0).map(char::from).collect();
                for_extension(&name).map_or(Ok(()), |names| self.need(names, true, &name))
            }
            (Some(Op::ExecutionModeId), [_, LOCAL_SIZE_ID, ..]) => {
                self.need("maintenance4", true, "LocalSizeId")
            }
            (Some(Op::Variable), [_, _, WORKGROUP, _]) => {
                self.need("shaderZeroInitializeWorkgroupMemory", true, "a workgroup initializer")
            }
            (Some(Op::ExecutionMode), &[_, INVOCATIONS, count]) => {
                self.within("maxGeometryShaderInvocations", count, "invocations")
            }
            // No patch has more vertices than that.
            (Some(Op::ExecutionMode), &[_, VERTICES, count @ (65..)]) => {
                self.within("maxGeometryOutputVertices", count, "output vertices")
            }
            _ => Ok(()),
        }
    }

    fn check_gathers(&self, words: &[u32]) -> VkResult<()> {
        let lowest = self.profile.limits.get("minTexelGatherOffset").unwrap_or(f64::MIN);
        let highest = self.profile.limits.get("maxTexelGatherOffset").unwrap_or(f64::MAX);
        let mut offsets = spirv::gather_offsets(words).into_iter();
        match offsets.find(|&offset| !(lowest..=highest).contains(&offset.into())) {
            Some(offset) => self.forbid_if(true, &format!("a gather offset of {offset}")),
            None => Ok(()),
        }
    }
}
