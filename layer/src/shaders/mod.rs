//! Runs the passes that need nothing but the module, on every way that SPIR-V comes in.

mod pipelines;

use std::borrow::Cow;
use std::sync::Arc;

use vkmend::Options;
use vkmend_policy::Plan;

use crate::frame::commands::{Hook, Lookup};
use crate::frame::guard::Outcome;
use crate::frame::log::{Level, Log};
use crate::frame::{Arena, Context, HandleMap, VkResult, dump, raw, stages};
use crate::loader::device::with_mend;
use crate::vk::{self, Handle};

commands! {
    struct Next {
        create_module: PFN_vkCreateShaderModule => create_module;
        create_shaders: PFN_vkCreateShadersEXT => create_shaders;
        create_graphics: PFN_vkCreateGraphicsPipelines => pipelines::create_graphics;
        create_compute: PFN_vkCreateComputePipelines => pipelines::create_compute;
        create_ray_tracing: PFN_vkCreateRayTracingPipelinesKHR => pipelines::create_ray_tracing;
        create_ray_tracing_nv: PFN_vkCreateRayTracingPipelinesNV
            => pipelines::create_ray_tracing_nv;
    }
}

commands! {
    /// Needed only to log names.
    struct Naming {
        destroy_module: PFN_vkDestroyShaderModule => destroy_module;
    }
}

pub struct Shaders {
    context: Arc<Context>,
    next: Next,
    naming: Naming,
    options: Options,
    /// The hashes of changed modules, kept at `info`: a module gets its name only after it is made.
    changed: HandleMap<String>,
}

/// The passes of a plan, if it has any.
pub fn options(plan: &Plan) -> Option<Options> {
    let gather = plan.gather.map(|driver| vkmend::gather::Driver {
        extended: driver.extended,
        min_offset: driver.min_offset,
        max_offset: driver.max_offset,
    });
    let options =
        Options { lower_1d: plan.lower_1d, flat: plan.flat, gather, ..Options::default() };
    (options != Options::default()).then_some(options)
}

pub fn hooks(log: &Log) -> &'static [&'static [Hook]] {
    if log.enabled(Level::Info) { &[Next::HOOKS, Naming::HOOKS] } else { &[Next::HOOKS] }
}

impl Shaders {
    pub fn new(context: &Arc<Context>, options: Options, lookup: Lookup) -> Self {
        let (next, naming) = (Next::load(lookup), Naming::load(lookup));
        Self { context: context.clone(), next, naming, options, changed: HandleMap::new() }
    }

    pub fn name(&self, kind: vk::ObjectType, object: u64, name: Option<&str>) {
        if kind == vk::ObjectType::SHADER_MODULE
            && let Some((hash, name)) =
                self.changed.get(vk::ShaderModule::from_raw(object)).zip(name)
        {
            log!(self.context.log, Info, "module {hash} is named {name:?}");
        }
    }

    fn rewrite<'a>(&self, words: &'a [u32], name: Option<&str>) -> VkResult<Cow<'a, [u32]>> {
        self.context.rewrite(words, &self.options, name)
    }
}

unsafe fn with_shaders<R: Outcome>(device: vk::Device, body: impl FnOnce(&Shaders) -> R) -> R::Raw {
    // SAFETY: valid usage.
    unsafe { with_mend(device, |device| device.shaders.as_ref(), body) }
}

unsafe extern "system" fn create_module(
    device: vk::Device,
    info: *const vk::ShaderModuleCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::ShaderModule,
) -> vk::Result {
    // SAFETY: valid usage.
    unsafe {
        with_shaders(device, |shaders| {
            let before = stages::words((*info).p_code, (*info).code_size);
            let Cow::Owned(after) = shaders.rewrite(before, None)? else {
                return (shaders.next.create_module)(device, info, allocator, out).result();
            };
            (shaders.next.create_module)(device, &(*info).code(&after), allocator, out).result()?;
            if shaders.context.log.enabled(Level::Info) {
                shaders.changed.insert(*out, dump::hash(before));
            }
            Ok(())
        })
    }
}

unsafe extern "system" fn destroy_module(
    device: vk::Device,
    module: vk::ShaderModule,
    allocator: *const vk::AllocationCallbacks,
) {
    // SAFETY: valid usage.
    unsafe {
        with_shaders(device, |shaders| {
            shaders.changed.remove(module);
            (shaders.naming.destroy_module)(device, module, allocator);
        });
    }
}

unsafe extern "system" fn create_shaders(
    device: vk::Device,
    count: u32,
    infos: *const vk::ShaderCreateInfoEXT,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::ShaderEXT,
) -> vk::Result {
    // SAFETY: valid usage, which aligns SPIR-V to its words.
    unsafe {
        with_shaders(device, |shaders| {
            raw::null_handles(out, count);
            let arena = Arena::default();
            let infos = arena.keep_all(raw::slice(infos, count));
            for info in
                infos.iter_mut().filter(|info| info.code_type == vk::ShaderCodeTypeEXT::SPIRV)
            {
                let before = stages::words(info.p_code.cast(), info.code_size);
                if let Cow::Owned(after) = shaders.rewrite(before, None)? {
                    info.code_size = size_of_val(&after[..]);
                    info.p_code = arena.keep_all(&after).as_ptr().cast();
                }
            }
            (shaders.next.create_shaders)(device, count, infos.as_ptr(), allocator, out).result()
        })
    }
}
