//! Graphics pipelines made from libraries.

use ash::prelude::VkResult;
use ash::vk::{self, GraphicsPipelineLibraryFlagsEXT as Part, ShaderStageFlags as Stages};

use crate::{Gpu, Pipeline};

impl Gpu {
    /// The pipeline that `info` describes, linked from a library for each of its four parts.
    pub fn linked_from(&self, info: vk::GraphicsPipelineCreateInfo) -> VkResult<Pipeline> {
        // SAFETY: `pStages` has `stageCount` elements.
        let stages =
            unsafe { std::slice::from_raw_parts(info.p_stages, info.stage_count as usize) };
        let library = |(part, own): (Part, Stages)| {
            let stages: Vec<_> =
                stages.iter().filter(|it| own.contains(it.stage)).copied().collect();
            let mut part = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(part);
            let info = info.flags(vk::PipelineCreateFlags::LIBRARY_KHR).stages(&stages);
            Ok(self.pipeline_from(Default::default(), info.push_next(&mut part))?.handle)
        };
        let parts = [
            (Part::VERTEX_INPUT_INTERFACE, Stages::empty()),
            (Part::PRE_RASTERIZATION_SHADERS, !Stages::FRAGMENT),
            (Part::FRAGMENT_SHADER, Stages::FRAGMENT),
            (Part::FRAGMENT_OUTPUT_INTERFACE, Stages::empty()),
        ];
        let libraries = parts.into_iter().map(library).collect::<VkResult<Vec<_>>>()?;
        let mut libraries = vk::PipelineLibraryCreateInfoKHR::default().libraries(&libraries);
        let linked = vk::GraphicsPipelineCreateInfo::default().layout(info.layout);
        self.pipeline_from(Default::default(), linked.push_next(&mut libraries))
    }
}
