//! Lists of primitives, made on the GPU from an application's indices.
//!
//! Where a fan begins, and which triangles of a restarted strip are odd, is in the index buffer,
//! which cannot be read while recording. So before the pass, a compute shader gives each primitive
//! indices of its own, and the draw is cut into runs of those.

pub mod buffers;

use std::sync::{Arc, OnceLock};

use super::Fetch;
use super::descriptors::OwnSetLayout;
use super::next::Owned;
use crate::frame::VkResult;
use crate::vk;

const SHADER: &[u8] = include_bytes!("list.spv");

/// The most indices in one list. One invocation walks them all, and lavapipe ends any invocation
/// after 65,535 turns of its loops.
pub const MAX_INDICES: u32 = 65_000;

/// One draw, as the shader reads it. Places are in words from the start of the buffer.
#[repr(C)]
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Job {
    pub input: u32,
    pub count: u32,
    pub index_bits: u32,
    pub restart: u32,
    /// The vertices in a primitive, and from the start of one to the start of the next.
    pub size: u32,
    pub step: u32,
    pub fan: u32,
    /// The two corners that change places in an odd primitive.
    pub swapped: [u32; 2],
    pub output: u32,
}

/// The compute pipeline, made when first needed and kept with the device.
#[derive(Default)]
pub struct Lister(OnceLock<Built>);

pub struct Built {
    pub pipeline: Owned<vk::Pipeline>,
    pub layout: Owned<vk::PipelineLayout>,
    pub set_layout: Arc<OwnSetLayout>,
}

impl Lister {
    pub fn get(&self, fetch: &Fetch) -> VkResult<&Built> {
        if let Some(built) = self.0.get() {
            return Ok(built);
        }
        let words: Vec<_> = SHADER.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        let set_layout = Arc::new(OwnSetLayout::of_one_storage_buffer(fetch)?);
        let sets = [set_layout.object.handle];
        let mut pipeline = vk::Pipeline::null();
        // SAFETY: the shader is Vulkan 1.0's, and uses that one buffer.
        let layout = unsafe {
            let module = fetch.make(
                fetch.next.create_module,
                &vk::ShaderModuleCreateInfo::default().code(&words),
            )?;
            let layout = fetch.make(
                fetch.next.create_layout,
                &vk::PipelineLayoutCreateInfo::default().set_layouts(&sets),
            )?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(module.handle)
                .name(c"main");
            let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout.handle);
            (fetch.next.create_compute)(
                fetch.device,
                vk::PipelineCache::null(),
                1,
                &info,
                std::ptr::null(),
                &mut pipeline,
            )
            .result()?;
            layout
        };
        let built = Built { pipeline: fetch.own(pipeline), layout, set_layout };
        Ok(self.0.get_or_init(|| built))
    }
}
