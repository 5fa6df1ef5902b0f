//! Shader modules and shader objects. Where mends edit pipelines the code is kept, since the
//! application may destroy a module before the layer has built every variant.

use std::borrow::Cow;
use std::sync::Arc;

use vkmend_vk::log::Level;
use vkmend_vk::{Allocator, Arena, LOST, Lock, VkResult, raw};

use super::code::Code;
use super::editor::fixing_lengths;
use super::{Pipelines, lost, stages};
use crate::gpu::dump::{self, Run};
use crate::vk;

pub struct Module {
    pub name: Lock<Option<String>>,
    pub code: Arc<Code>,
    /// The layer cannot mend it, so the driver has an empty module in its place.
    pub is_lost: bool,
}

impl Pipelines {
    pub(super) fn module(&self, words: &[u32], name: Option<String>) -> Module {
        Module { name: Lock::new(name), code: self.code.keep(words), is_lost: false }
    }

    /// Runs the passes that need only the module.
    pub(super) fn mend<'a>(
        &self,
        words: &'a [u32],
        name: Option<&str>,
    ) -> VkResult<Cow<'a, [u32]>> {
        self.gpu.rewrite(words, &Run { options: &self.passes, name, for_pipeline: false })
    }

    fn placeholder_passes(&self, words: &[u32]) -> vkmend::Options {
        let mut options = vkmend::Options::default();
        self.rules.iter().for_each(|rules| rules.placeholder_passes(words, &mut options));
        options
    }

    /// The module without what only the mends can serve. It is neither counted nor dumped.
    pub(super) fn placeholder_module<'a>(
        &self,
        words: &'a [u32],
        name: Option<&str>,
    ) -> VkResult<Cow<'a, [u32]>> {
        let options = &self.placeholder_passes(words);
        let needs_lengths = || {
            let fixed = vkmend::rewrite(words, &fixing_lengths(Vec::new()));
            fixed.is_ok_and(|it| vkmend::rewrite(&it.words, options).is_ok())
        };
        match vkmend::rewrite(words, options) {
            Ok(rewritten) => Ok(rewritten.words),
            // Each pipeline fixes the lengths, and so gets a module of its own.
            Err(error) if error.is_unsupported() && needs_lengths() => {
                Ok(Cow::from(&lost::EMPTY_SHADER[..]))
            }
            Err(error) if error.pass().is_none() => Ok(words.into()),
            Err(error) => Err(self.gpu.give_up_module(
                words,
                &Run { options, name, for_pipeline: true },
                &error,
                error.is_unsupported(),
            )),
        }
    }
}

hooks!(
    unsafe fn create_shader_module(
        pipelines: &Pipelines,
        device: vk::Device,
        info: *const vk::ShaderModuleCreateInfo,
        allocator: Allocator,
        out: *mut vk::ShaderModule,
    ) -> VkResult<()> {
        // SAFETY: `info` is a valid create info, with `codeSize` bytes of code.
        let (info, given) = unsafe { (*info, stages::words((*info).p_code, (*info).code_size)) };
        let mended = pipelines.mend(given, None);
        let placeholder =
            mended.as_ref().map_err(|it| *it).and_then(|it| pipelines.placeholder_module(it, None));
        let mut is_lost = placeholder == Err(LOST);
        let placeholder = if is_lost { Cow::from(&lost::EMPTY_SHADER[..]) } else { placeholder? };
        let info = if std::ptr::eq(&*placeholder, given) { info } else { info.code(&placeholder) };
        // SAFETY: `info` has the application's chain, and the driver writes `out` if it succeeds.
        let handle = unsafe {
            let create =
                |info| (pipelines.gpu.calls.create_shader_module)(device, &info, allocator, out);
            match create(info) {
                // The promote stage cannot lower it.
                LOST => {
                    is_lost = true;
                    create(info.code(&lost::EMPTY_SHADER)).result()?
                }
                result => result.result()?,
            }
            *out
        };
        pipelines.note_stores_of_module(handle, given);
        let mended = mended.unwrap_or(given.into());
        if matches!(mended, Cow::Owned(_)) && pipelines.gpu.log.enabled(Level::Info) {
            pipelines.changed_modules.insert(handle, dump::hash(given));
        }
        if pipelines.keeps_graphics() || is_lost {
            pipelines.modules.insert(handle, Module { is_lost, ..pipelines.module(&mended, None) });
        }
        Ok(())
    }

    unsafe fn destroy_shader_module(
        pipelines: &Pipelines,
        device: vk::Device,
        module: vk::ShaderModule,
        allocator: Allocator,
    ) {
        pipelines.modules.remove(module);
        pipelines.changed_modules.remove(module);
        pipelines.objects.block_views.modules.remove(module);
        // SAFETY: `module` and `allocator` go down as they came.
        unsafe { (pipelines.gpu.calls.destroy_shader_module)(device, module, allocator) };
    }

    /// It must name what `vkCreateShaderModule` would give the driver.
    unsafe fn get_shader_module_create_info_identifier_ext(
        pipelines: &Pipelines,
        device: vk::Device,
        info: *const vk::ShaderModuleCreateInfo,
        out: *mut vk::ShaderModuleIdentifierEXT,
    ) {
        // SAFETY: `info` is a valid create info, with `codeSize` bytes of code.
        let (info, given) = unsafe { (*info, stages::words((*info).p_code, (*info).code_size)) };
        let mended = pipelines.mend(given, None).unwrap_or(given.into());
        let placeholder = pipelines.placeholder_module(&mended, None).unwrap_or(given.into());
        // SAFETY: `info` has the application's chain, and `out` goes down as it came.
        unsafe {
            (pipelines.gpu.calls.get_shader_module_create_info_identifier_ext)(
                device,
                &info.code(&placeholder),
                out,
            )
        };
    }

    unsafe fn create_shaders_ext(
        pipelines: &Pipelines,
        device: vk::Device,
        count: u32,
        infos: *const vk::ShaderCreateInfoEXT,
        allocator: Allocator,
        out: *mut vk::ShaderEXT,
    ) -> VkResult<()> {
        let arena = Arena::default();
        // SAFETY: `infos` and `out` have `count` elements.
        let infos = unsafe {
            raw::null_handles(out, count);
            arena.keep_all(raw::slice(infos, count))
        };
        for info in infos.iter_mut().filter(|info| info.code_type == vk::ShaderCodeTypeEXT::SPIRV) {
            // SAFETY: SPIR-V in `pCode` is aligned to its words, and `pName` is terminated.
            let (given, entry_point) = unsafe {
                (stages::words(info.p_code.cast(), info.code_size), raw::string(info.p_name))
            };
            let (mended, entry_point) =
                (pipelines.mend(given, None)?, entry_point.unwrap_or_default().to_string_lossy());
            let rules = pipelines.rules.iter();
            let cases = rules.filter_map(|it| it.shader_object(&mended, info.stage, &entry_point));
            cases.for_each(|case| pipelines.gpu.warn_inexact(case));
            let code = pipelines.placeholder_module(&mended, None)?;
            if !std::ptr::eq(&*code, given) {
                (info.code_size, info.p_code) =
                    (size_of_val(&*code), arena.keep_all(&code).as_ptr().cast());
            }
        }
        // SAFETY: `infos` are the application's, with code that lies in `arena` where it changed.
        unsafe {
            (pipelines.gpu.calls.create_shaders_ext)(device, count, infos.as_ptr(), allocator, out)
        }
        .result()
    }
);
