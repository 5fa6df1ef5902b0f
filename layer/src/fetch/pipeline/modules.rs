//! Shader modules. What a fetch becomes depends on the pipeline, and the application may destroy
//! the module before the layer has built every variant, so the code is kept.

use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;

use vkmend::{Options, fetch};

use crate::fetch::{Fetch, with_fetch};
use crate::frame::{Arena, Lock, VkResult, raw, stages};
use crate::vk;

pub struct Module {
    pub name: Lock<Option<String>>,
    pub words: Box<[u32]>,
    /// Whether any entry point may fetch.
    pub fetches: bool,
}

impl Module {
    pub fn new(fetch: &Fetch, words: &[u32], name: Option<String>) -> Self {
        let fetches = fetch::needed(words, fetch.setup.inout);
        if fetches {
            fetch.conversions.has_fetching_module.store(true, Relaxed);
        }
        Self { name: Lock::new(name), words: words.into(), fetches }
    }

    pub fn name(&self) -> Option<String> {
        self.name.lock().clone()
    }

    /// The module with its tile images taken out, for a driver that is to run none of its fetches.
    pub fn plain(&self, fetch: &Fetch) -> VkResult<Cow<'_, [u32]>> {
        if !self.fetches {
            return Ok(Cow::Borrowed(&self.words));
        }
        let options = fetch::Options { inout: false, inputs: Some(Vec::new()) };
        let options = Options { fetch: Some(options), ..Options::default() };
        let rewritten = vkmend::rewrite_for_vulkan(&self.words, &options);
        Ok(rewritten.map_err(|error| self.refuse(fetch, &options, &error))?.words)
    }

    pub fn usage(&self, fetch: &Fetch, entry_point: &str) -> VkResult<fetch::Usage> {
        let inout = fetch.setup.inout;
        fetch::usage(&self.words, entry_point, inout).map_err(|error| {
            let options = Options {
                fetch: Some(fetch::Options { inout, inputs: None }),
                ..Options::default()
            };
            self.refuse(fetch, &options, &error)
        })
    }

    pub fn refuse(
        &self,
        fetch: &Fetch,
        options: &Options,
        why: &dyn std::fmt::Display,
    ) -> vk::Result {
        fetch.context.refuse_module(&self.words, options, self.name().as_deref(), why)
    }

    /// Refuses a module that is sound, for where it is used.
    pub fn refuse_use(&self, fetch: &Fetch, why: &dyn std::fmt::Display) -> vk::Result {
        let options = fetch::Options { inout: fetch.setup.inout, inputs: None };
        self.refuse(fetch, &Options { fetch: Some(options), ..Options::default() }, why)
    }
}

pub unsafe extern "system" fn create(
    device: vk::Device,
    info: *const vk::ShaderModuleCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::ShaderModule,
) -> vk::Result {
    // SAFETY: valid usage.
    unsafe {
        with_fetch(device, |fetch| -> VkResult<()> {
            let module = Module::new(fetch, stages::words((*info).p_code, (*info).code_size), None);
            if module.fetches && !fetch.setup.native {
                (fetch.next.create_module)(
                    device,
                    &(*info).code(&module.plain(fetch)?),
                    allocator,
                    out,
                )
                .result()?;
            } else {
                (fetch.next.create_module)(device, info, allocator, out).result()?;
            }
            fetch.modules.insert(*out, module);
            Ok(())
        })
    }
}

pub unsafe extern "system" fn destroy(
    device: vk::Device,
    module: vk::ShaderModule,
    allocator: *const vk::AllocationCallbacks,
) {
    // SAFETY: valid usage.
    unsafe {
        with_fetch(device, |fetch| {
            fetch.modules.remove(module);
            (fetch.next.destroy_module)(device, module, allocator);
        });
    }
}

/// A shader object is made before its attachments are known and cannot be built again, so one that
/// fetches is refused.
pub unsafe extern "system" fn create_shaders(
    device: vk::Device,
    count: u32,
    infos: *const vk::ShaderCreateInfoEXT,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::ShaderEXT,
) -> vk::Result {
    // SAFETY: valid usage, which aligns SPIR-V to its words.
    unsafe {
        with_fetch(device, |fetch| -> VkResult<()> {
            raw::null_handles(out, count);
            let arena = Arena::default();
            let infos = arena.keep_all(raw::slice(infos, count));
            for info in
                infos.iter_mut().filter(|info| info.code_type == vk::ShaderCodeTypeEXT::SPIRV)
            {
                let words = stages::words(info.p_code.cast(), info.code_size);
                if fetch.setup.native || !fetch::needed(words, fetch.setup.inout) {
                    continue;
                }
                let module = Module::new(fetch, words, None);
                let entry_point = raw::string(info.p_name).unwrap_or_default().to_string_lossy();
                if info.stage == vk::ShaderStageFlags::FRAGMENT
                    && !module.usage(fetch, &entry_point)?.reads.is_empty()
                {
                    return Err(
                        module.refuse_use(fetch, &"a shader object cannot fetch; use a pipeline")
                    );
                }
                let plain = arena.keep_all(&module.plain(fetch)?);
                (info.code_size, info.p_code) = (size_of_val(plain), plain.as_ptr().cast());
            }
            if infos.iter().any(|info| info.stage != vk::ShaderStageFlags::COMPUTE) {
                fetch.conversions.has_shader_object.store(true, Relaxed);
            }
            (fetch.next.create_shaders)(device, count, infos.as_ptr(), allocator, out).result()
        })
    }
}
