//! The layer's compute shaders. Each is compiled once it is sure to be needed, and kept with the
//! device.

use std::ptr::null;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use vkmend_vk::{Lock, VkResult};

use super::private_layout::OwnSetLayout;
use crate::gpu::{LATE_PIPELINES, Owned};
use crate::objects::layouts::Binding;
use crate::objects::{Objects, caches};
use crate::vk;

/// A compute shader whose entry point is `main`, and whose descriptors are in set 0.
pub struct Kernel {
    /// Tells it from all others.
    pub name: &'static str,
    /// SPIR-V for Vulkan 1.0, little-endian.
    pub code: &'static [u8],
    pub bindings: &'static [vk::DescriptorType],
    /// How many words of push constants it has.
    pub constants: u32,
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Kernel {}

impl std::hash::Hash for Kernel {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        self.name.hash(hasher);
    }
}

#[derive(Default)]
pub struct Kernels(Lock<FxHashMap<&'static str, Arc<Compiled>>>);

pub struct Compiled {
    pub pipeline: Owned<vk::Pipeline>,
    pub layout: Owned<vk::PipelineLayout>,
    pub set_layout: Arc<OwnSetLayout>,
}

impl Kernels {
    /// Compiles `kernel` ahead of the commands that will run it.
    pub fn prepare(&self, objects: &Objects, kernel: &Kernel) -> VkResult<()> {
        self.0.get_or_make(kernel.name, |_| compile(objects, kernel)).map(drop)
    }

    /// For a command that is being recorded.
    pub fn get(&self, objects: &Objects, kernel: &Kernel) -> VkResult<Arc<Compiled>> {
        self.0.get_or_make(kernel.name, |_| {
            objects.gpu.count(LATE_PIPELINES, 1);
            compile(objects, kernel)
        })
    }
}

fn compile(Objects { gpu, caches, .. }: &Objects, kernel: &Kernel) -> VkResult<Compiled> {
    let stages = vk::ShaderStageFlags::COMPUTE;
    let words: Vec<_> = kernel.code.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let module = gpu.make_module(&words)?;
    let binding =
        |(number, &kind)| Binding { number, kind, count: 1, stages, ..Binding::default() };
    let set_layout =
        Arc::new(OwnSetLayout::new(gpu, None, (0..).zip(kernel.bindings).map(binding))?);
    let sets = [set_layout.object.handle];
    let constants =
        [vk::PushConstantRange { stage_flags: stages, offset: 0, size: kernel.constants * 4 }];
    let info =
        vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&constants);
    let stage = vk::PipelineShaderStageCreateInfo::default()
        .stage(stages)
        .module(module.handle)
        .name(c"main");
    let mut pipeline = vk::Pipeline::null();
    // SAFETY: each `info` points to locals, and names objects that were just made.
    unsafe {
        let layout = gpu.make(gpu.calls.create_pipeline_layout, &info)?;
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout.handle);
        let create = gpu.calls.create_compute_pipelines;
        let build = |cache| create(gpu.device, cache, 1, &info, null(), &mut pipeline);
        caches::through(caches.last_used().as_deref(), build).result()?;
        Ok(Compiled { pipeline: gpu.own(pipeline), layout, set_layout })
    }
}
