//! Finding the stages and the SPIR-V in the create infos of pipelines.

use crate::vk::{self, Handle};
use crate::{chain, raw};

pub type Parts = vk::GraphicsPipelineLibraryFlagsEXT;

pub const ALL_PARTS: Parts = Parts::from_raw(0b1111);

/// A module's words, given its size in bytes.
pub unsafe fn words<'a>(code: *const u32, size: usize) -> &'a [u32] {
    // SAFETY: `code` has `size` bytes, aligned to its words.
    unsafe { raw::slice(code, (size / size_of::<u32>()) as u32) }
}

/// The code of a stage that carries its module inline.
pub unsafe fn inline_words<'a>(stage: &vk::PipelineShaderStageCreateInfo) -> Option<&'a [u32]> {
    // SAFETY: `stage` has a valid chain, and a module in it has `codeSize` bytes of code.
    unsafe {
        let module = chain::find::<vk::ShaderModuleCreateInfo>(stage.p_next)?;
        stage.module.is_null().then(|| words(module.p_code, module.code_size))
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

type Stage<'a> = vk::PipelineShaderStageCreateInfo<'a>;

/// A pipeline's create info.
pub trait HasStages: Copy {
    fn layout(&self) -> vk::PipelineLayout;
    unsafe fn stages(&self) -> &[Stage<'_>];
    /// Takes the chains, the flags and the modules of `stages`, which must outlive it.
    fn set_stages(&mut self, stages: &[Stage]);
}

impl HasStages for vk::ComputePipelineCreateInfo<'_> {
    fn layout(&self) -> vk::PipelineLayout {
        self.layout
    }

    unsafe fn stages(&self) -> &[Stage<'_>] {
        std::slice::from_ref(&self.stage)
    }

    fn set_stages(&mut self, stages: &[Stage]) {
        let Stage { p_next, flags, module, .. } = stages[0];
        (self.stage.p_next, self.stage.flags, self.stage.module) = (p_next, flags, module);
    }
}

macro_rules! has_stages {
    ($($info:ident: |$it:ident| $stages:expr;)*) => {$(
        impl HasStages for vk::$info<'_> {
            fn layout(&self) -> vk::PipelineLayout {
                self.layout
            }

            unsafe fn stages(&self) -> &[Stage<'_>] {
                let $it = self;
                // SAFETY: where it is used, `pStages` has `stageCount` elements.
                unsafe { $stages }
            }

            fn set_stages(&mut self, stages: &[Stage]) {
                self.p_stages = stages.as_ptr().cast();
            }
        }
    )*};
}

has_stages! {
    GraphicsPipelineCreateInfo: |it| graphics_stages(it);
    RayTracingPipelineCreateInfoKHR: |it| raw::slice(it.p_stages, it.stage_count);
}
