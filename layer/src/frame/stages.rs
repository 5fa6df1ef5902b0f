//! Finding and replacing the SPIR-V in create infos. Every function here requires valid ones.

use std::borrow::Cow;
use std::ffi::c_void;

use super::{Arena, VkResult, chain, raw};
use crate::vk::{self, Handle};

pub type Parts = vk::GraphicsPipelineLibraryFlagsEXT;

pub const ALL_PARTS: Parts = Parts::from_raw(0b1111);

/// A module's words, given its size in bytes.
pub unsafe fn words<'a>(code: *const u32, size: usize) -> &'a [u32] {
    // SAFETY: valid usage.
    unsafe { raw::slice(code, (size / size_of::<u32>()) as u32) }
}

/// The debug name in the chain of a stage.
pub unsafe fn chained_name<'a>(head: *const c_void) -> Option<Cow<'a, str>> {
    // SAFETY: valid usage.
    unsafe {
        let info = chain::find::<vk::DebugUtilsObjectNameInfoEXT>(head)?;
        Some(raw::string(info.p_object_name)?.to_string_lossy())
    }
}

/// The code of a stage that carries its module inline.
pub unsafe fn inline_words<'a>(stage: &vk::PipelineShaderStageCreateInfo) -> Option<&'a [u32]> {
    // SAFETY: valid usage.
    unsafe {
        let module = chain::find::<vk::ShaderModuleCreateInfo>(stage.p_next)?;
        stage.module.is_null().then(|| words(module.p_code, module.code_size))
    }
}

/// A copy of `stages` with inline modules rewritten, or null if `rewrite` changed none.
pub unsafe fn rewrite_inline<'a>(
    arena: &Arena,
    stages: &[vk::PipelineShaderStageCreateInfo<'a>],
    rewrite: impl for<'w> Fn(&'w [u32], Option<&str>) -> VkResult<Cow<'w, [u32]>>,
) -> VkResult<Option<*const vk::PipelineShaderStageCreateInfo<'a>>> {
    let mut copy = None;
    for (index, stage) in stages.iter().enumerate() {
        // SAFETY: valid usage.
        unsafe {
            let Some(words) = inline_words(stage) else { continue };
            let Cow::Owned(words) = rewrite(words, chained_name(stage.p_next).as_deref())? else {
                continue;
            };
            let stage = &mut copy.get_or_insert_with(|| arena.keep_all(stages))[index];
            if let Some(module) =
                chain::edit::<vk::ShaderModuleCreateInfo>(arena, &mut stage.p_next)?
            {
                *module = module.code(arena.keep_all(&words));
            }
        }
    }
    Ok(copy.map(|copy| copy.as_ptr()))
}

/// A graphics pipeline's flags, from wherever they were given.
pub unsafe fn flags(info: &vk::GraphicsPipelineCreateInfo) -> vk::PipelineCreateFlags2KHR {
    // SAFETY: valid usage.
    let chained = unsafe { chain::find::<vk::PipelineCreateFlags2CreateInfoKHR>(info.p_next) };
    chained.map_or(vk::PipelineCreateFlags2KHR::from_raw(info.flags.as_raw().into()), |chained| {
        chained.flags
    })
}

/// The libraries that a graphics pipeline links.
pub unsafe fn libraries<'a>(info: &vk::GraphicsPipelineCreateInfo) -> &'a [vk::Pipeline] {
    // SAFETY: valid usage.
    unsafe {
        let linked = chain::find::<vk::PipelineLibraryCreateInfoKHR>(info.p_next);
        linked.map_or(&[], |linked| raw::slice(linked.p_libraries, linked.library_count))
    }
}

/// The subsets of state that a create info itself gives. Pointers to any other are ignored, and
/// may dangle.
pub unsafe fn parts(info: &vk::GraphicsPipelineCreateInfo) -> Parts {
    // SAFETY: valid usage.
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
    // SAFETY: valid usage.
    unsafe {
        match parts(info).intersects(Parts::PRE_RASTERIZATION_SHADERS | Parts::FRAGMENT_SHADER) {
            true => raw::slice(info.p_stages, info.stage_count),
            false => &[],
        }
    }
}
