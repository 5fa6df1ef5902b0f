//! The extensions that later versions made part of SPIR-V.

use rspirv::spirv::Capability::{self, *};
use rspirv::spirv::{Decoration, Op};

use super::Options;
use crate::editor::Editor;
use crate::module::{Section, capabilities, declares_extension};
use crate::{demote, dot_product, non_semantic, terminate};

struct Promoted {
    name: &'static str,
    /// The minor version of SPIR-V that has it.
    minor: u8,
    /// What gives it to a device of Vulkan 1.1.
    vulkan: &'static str,
    capabilities: &'static [Capability],
}

const INDEXING: &str = "SPV_EXT_descriptor_indexing";

const VULKAN_1_2: [Promoted; 6] = [
    Promoted {
        name: "SPV_KHR_float_controls",
        minor: 4,
        vulkan: "VK_KHR_shader_float_controls",
        capabilities: &[
            DenormPreserve,
            DenormFlushToZero,
            SignedZeroInfNanPreserve,
            RoundingModeRTE,
            RoundingModeRTZ,
        ],
    },
    Promoted {
        name: "SPV_KHR_8bit_storage",
        minor: 5,
        vulkan: "VK_KHR_8bit_storage",
        capabilities: &[
            StorageBuffer8BitAccess,
            UniformAndStorageBuffer8BitAccess,
            StoragePushConstant8,
        ],
    },
    Promoted {
        name: INDEXING,
        minor: 5,
        vulkan: "VK_EXT_descriptor_indexing",
        capabilities: &[
            ShaderNonUniform,
            RuntimeDescriptorArray,
            InputAttachmentArrayDynamicIndexing,
            UniformTexelBufferArrayDynamicIndexing,
            StorageTexelBufferArrayDynamicIndexing,
            UniformBufferArrayNonUniformIndexing,
            SampledImageArrayNonUniformIndexing,
            StorageBufferArrayNonUniformIndexing,
            StorageImageArrayNonUniformIndexing,
            InputAttachmentArrayNonUniformIndexing,
            UniformTexelBufferArrayNonUniformIndexing,
            StorageTexelBufferArrayNonUniformIndexing,
        ],
    },
    Promoted {
        name: "SPV_KHR_vulkan_memory_model",
        minor: 5,
        vulkan: "VK_KHR_vulkan_memory_model",
        capabilities: &[VulkanMemoryModel, VulkanMemoryModelDeviceScope],
    },
    Promoted {
        name: "SPV_KHR_physical_storage_buffer",
        minor: 5,
        vulkan: "VK_KHR_buffer_device_address",
        capabilities: &[PhysicalStorageBufferAddresses],
    },
    Promoted {
        name: "SPV_EXT_shader_viewport_index_layer",
        minor: 5,
        vulkan: "VK_EXT_shader_viewport_index_layer",
        capabilities: &[ShaderLayer, ShaderViewportIndex, ShaderViewportIndexLayerEXT],
    },
];

/// No driver has one of these without SPIR-V 1.4, which they need.
const FROM_1_4: [&str; 9] = [
    "SPV_EXT_mesh_shader",
    "SPV_EXT_shader_invocation_reorder",
    "SPV_KHR_opacity_micromap",
    "SPV_KHR_workgroup_memory_explicit_layout",
    "SPV_NV_cluster_acceleration_structure",
    "SPV_NV_linear_swept_spheres",
    "SPV_NV_shader_invocation_reorder",
    "SPV_QCOM_image_processing",
    "SPV_QCOM_image_processing2",
];

/// An extension that the module declares, and that needs SPIR-V 1.4.
pub(super) fn needing_1_4(words: &[u32]) -> Option<&'static str> {
    FROM_1_4.into_iter().find(|name| declares_extension(words, name))
}

/// The extensions that a module for Vulkan 1.2 may declare, and a device of Vulkan 1.1 lacks.
pub(super) fn lacked(has_any: impl Fn(&str) -> bool) -> Vec<String> {
    VULKAN_1_2.iter().filter(|it| !has_any(it.vulkan)).map(|it| it.name.into()).collect()
}

impl Options {
    fn lacks(&self, extension: &str) -> bool {
        self.without.iter().any(|name| name == extension)
    }
}

pub(super) fn declares_lacked(words: &[u32], options: &Options) -> bool {
    let is_non_uniform = || capabilities(words).any(|it| it.word(1) == ShaderNonUniform as u32);
    options.without.iter().any(|name| declares_extension(words, name))
        || options.lacks(INDEXING) && is_non_uniform()
}

/// Declares the extension for each thing that the module has from a version which it `leaves`.
pub(super) fn restore(editor: &mut Editor, options: &Options, leaves: impl Fn(u8) -> bool) {
    let module = editor.module();
    let declares = |all: &[Capability]| all.iter().any(|&it| module.has_capability(it));
    for it in &VULKAN_1_2 {
        // A module that needs an extension keeps it, so that the driver can say what is wrong.
        let is_hint = it.name == INDEXING && options.lacks(INDEXING);
        let needs = |&own: &Capability| !(is_hint && own == ShaderNonUniform) && declares(&[own]);
        let is_needed = it.capabilities.iter().any(needs);
        if is_needed && leaves(it.minor) {
            editor.extension(it.name);
        } else if !is_needed && options.lacks(it.name) {
            editor.remove_extension(it.name);
            if is_hint {
                drop_non_uniform(editor);
            }
        }
    }
    if leaves(5) && declares(&[ShaderLayer, ShaderViewportIndex]) {
        editor.remove_capability(ShaderLayer);
        editor.remove_capability(ShaderViewportIndex);
        editor.capability(ShaderViewportIndexLayerEXT);
    }
    if leaves(6) {
        let uses = [
            (demote::EXTENSION, declares(&[DemoteToHelperInvocation])),
            (dot_product::EXTENSION, declares(&dot_product::CAPABILITIES)),
            (non_semantic::EXTENSION, non_semantic::needed(module.words())),
            (terminate::EXTENSION, terminate::needed(module.words())),
        ];
        uses.iter().filter(|it| it.1).for_each(|it| editor.extension(it.0));
    }
}

/// Vulkan 1.2 allows `NonUniform` on any device. Without the features for indexing, it means nothing.
fn drop_non_uniform(editor: &mut Editor) {
    editor.remove_capability(ShaderNonUniform);
    for inst in editor.module().section(Section::Annotations) {
        if inst.is(Op::Decorate) && inst.word(2) == Decoration::NonUniform as u32 {
            editor.remove(inst);
        }
    }
}
