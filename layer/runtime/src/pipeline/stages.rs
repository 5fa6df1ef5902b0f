//! Finding the stages and the SPIR-V in create infos.

use std::borrow::Cow;
use std::ffi::c_void;
use std::sync::Arc;

use vkmend_vk::{chain, raw};

use super::Pipelines;
use super::editor::Stage;
use crate::vk::{self, Handle};

pub type Parts = vk::GraphicsPipelineLibraryFlagsEXT;

pub const ALL_PARTS: Parts = Parts::from_raw(0b1111);

/// A module's words, given its size in bytes.
pub unsafe fn words<'a>(code: *const u32, size: usize) -> &'a [u32] {
    // SAFETY: `code` has `size` bytes, aligned to its words.
    unsafe { raw::slice(code, (size / size_of::<u32>()) as u32) }
}

/// The debug name in the chain of a stage.
pub unsafe fn chained_name<'a>(head: *const c_void) -> Option<Cow<'a, str>> {
    // SAFETY: `head` is a stage's chain, and `pObjectName` is null or terminated.
    unsafe {
        let info = chain::find::<vk::DebugUtilsObjectNameInfoEXT>(head)?;
        Some(raw::string(info.p_object_name)?.to_string_lossy())
    }
}

/// The code of a stage that carries its module inline.
pub unsafe fn inline_words<'a>(stage: &vk::PipelineShaderStageCreateInfo) -> Option<&'a [u32]> {
    // SAFETY: `stage` has a valid chain, and a module in it has `codeSize` bytes of code.
    unsafe {
        let module = chain::find::<vk::ShaderModuleCreateInfo>(stage.p_next)?;
        stage.module.is_null().then(|| words(module.p_code, module.code_size))
    }
}

impl Pipelines {
    /// All of a stage but its chain. `None` if it names its code by an identifier.
    pub(super) unsafe fn read_stage(
        &self,
        info: &vk::PipelineShaderStageCreateInfo,
    ) -> Option<Stage> {
        // SAFETY: `info` has a valid chain and a terminated name, and its specialization has the map
        // entries and the bytes that it counts.
        unsafe {
            let name = || chained_name(info.p_next).map(Into::into);
            let inline = inline_words(info).map(|words| Arc::new(self.module(words, name())));
            let given = info.p_specialization_info.as_ref().copied().unwrap_or_default();
            Some(Stage {
                kind: info.stage,
                entry_point: raw::string(info.p_name).unwrap_or_default().to_string_lossy().into(),
                flags: info.flags,
                map_entries: raw::slice(given.p_map_entries, given.map_entry_count).into(),
                data: raw::slice(given.p_data.cast(), given.data_size as u32).into(),
                chain: Default::default(),
                module: inline.or_else(|| self.modules.get(info.module))?,
            })
        }
    }
}

/// A graphics pipeline's flags, from wherever they were given.
pub unsafe fn flags(info: &vk::GraphicsPipelineCreateInfo) -> vk::PipelineCreateFlags2KHR {
    // SAFETY: `info` has a valid chain.
    let chained = unsafe { chain::find::<vk::PipelineCreateFlags2CreateInfoKHR>(info.p_next) };
    chained.map_or(vk::PipelineCreateFlags2KHR::from_raw(info.flags.as_raw().into()), |chained| {
        chained.flags
    })
}

/// The libraries that a graphics pipeline links.
pub unsafe fn libraries<'a>(info: &vk::GraphicsPipelineCreateInfo) -> &'a [vk::Pipeline] {
    // SAFETY: `info` has a valid chain, and `pLibraries` has `libraryCount` handles.
    unsafe {
        let linked = chain::find::<vk::PipelineLibraryCreateInfoKHR>(info.p_next);
        linked.map_or(&[], |linked| raw::slice(linked.p_libraries, linked.library_count))
    }
}

/// The subsets of state that a create info itself gives. Pointers to any other are ignored, and
/// may dangle.
pub unsafe fn parts(info: &vk::GraphicsPipelineCreateInfo) -> Parts {
    // SAFETY: `info` has a valid chain.
    unsafe {
        let library = flags(info).contains(vk::PipelineCreateFlags2KHR::LIBRARY);
        match chain::find::<vk::GraphicsPipelineLibraryCreateInfoEXT>(info.p_next) {
            Some(chained) => chained.flags,
            None if library || !libraries(info).is_empty() => Parts::empty(),
            None => ALL_PARTS,
        }
    }
}

pub unsafe fn graphics_stages<'a>(
    info: &vk::GraphicsPipelineCreateInfo<'a>,
) -> &'a [vk::PipelineShaderStageCreateInfo<'a>] {
    // SAFETY: `pStages` has `stageCount` elements where the create info gives shader state.
    unsafe {
        match parts(info).intersects(Parts::PRE_RASTERIZATION_SHADERS | Parts::FRAGMENT_SHADER) {
            true => raw::slice(info.p_stages, info.stage_count),
            false => &[],
        }
    }
}
