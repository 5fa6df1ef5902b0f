//! A trial of how the driver reads vertex buffers and uniform buffers.

use std::ptr::null;

use vkmend_vk::VkResult;

use super::scene::{Queue, Scene};
use crate::gpu::{Gpu, Owned};
use crate::objects::layouts::{Binding, make_set_layout};
use crate::vk::{self, BufferUsageFlags as Usage};

/// A whole page.
const MEMORY_BYTES: u64 = 4096;
/// What the memory holds beside the words. It is no zero in any format.
const FILLING: u32 = 0x3f3f_3f3f;

/// Draws of one point, which pass if each point lands in the viewport.
pub struct DrawTrial {
    /// For the log: what a driver does that passes.
    pub claim: &'static str,
    /// SPIR-V for Vulkan 1.0, little-endian.
    pub vertex_shader: &'static [u8],
    /// What each binding and each descriptor gets. For a descriptor it must begin at a multiple of 256.
    pub words: &'static [u32],
    /// How far the memory goes on after them.
    pub bytes_after: u64,
    /// A size in the command ends the bindings, and their buffer goes on. A driver without
    /// `vkCmdBindVertexBuffers2` fails such a trial.
    pub binds_sizes: bool,
    /// Those from 0 on.
    pub bindings: &'static [vk::VertexInputBindingDescription],
    pub attributes: &'static [vk::VertexInputAttributeDescription],
    /// The types of the uniform buffers in set 0, from binding 0 on.
    pub uniforms: &'static [vk::DescriptorType],
    /// Each is drawn as the vertex and the instance: first directly, and then through an index.
    pub elements: &'static [u32],
}

impl DrawTrial {
    pub(super) fn run(&self, queue: &Queue) -> VkResult<bool> {
        let Queue { gpu, calls, bind_sizes, .. } = queue;
        if self.binds_sizes && bind_sizes.is_none() {
            return Ok(false);
        }
        let (end, bytes) = (MEMORY_BYTES - self.bytes_after, size_of_val(self.words) as u64);
        let usage = Usage::VERTEX_BUFFER
            | Usage::INDEX_BUFFER
            | Usage::UNIFORM_BUFFER
            | Usage::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().usage(usage);
        // SAFETY: `info` has no pointers. A buffer needs no more than a larger one of its usage.
        let (_memory, whole, short) = unsafe {
            let [whole, short] =
                [MEMORY_BYTES, end].map(|it| gpu.make(gpu.calls.create_buffer, &info.size(it)));
            let (whole, short, mut needs) = (whole?, short?, <_>::default());
            (gpu.calls.get_buffer_memory_requirements)(gpu.device, whole.handle, &mut needs);
            let memory = gpu.make_memory(needs)?;
            for buffer in [&whole, &short] {
                (gpu.calls.bind_buffer_memory)(gpu.device, buffer.handle, memory.handle, 0)
                    .result()?;
            }
            (memory, whole, short)
        };
        let (whole, short, offset) = (whole.handle, short.handle, end - bytes);
        let given = vk::DescriptorBufferInfo { buffer: whole, offset, range: bytes };
        let uniforms =
            (!self.uniforms.is_empty()).then(|| Uniforms::new(gpu, self.uniforms, given));
        let uniforms = uniforms.transpose()?;
        let mut words = vec![FILLING; MEMORY_BYTES as usize / 4];
        // The one index.
        words[0] = 1;
        words[offset as usize / 4..end as usize / 4].copy_from_slice(self.words);
        // SAFETY: `handle` is outside a pass, `words` fill `whole`, and each range lies in its buffer.
        let prepare = |handle| unsafe {
            (calls.cmd_update_buffer)(handle, whole, 0, MEMORY_BYTES, words.as_ptr().cast());
            queue.after_transfers(handle, &[]);
            (calls.cmd_bind_index_buffer)(handle, whole, 0, vk::IndexType::UINT32);
            if let Some(Uniforms { layout, set, offsets, .. }) = &uniforms {
                let (point, count) = (vk::PipelineBindPoint::GRAPHICS, offsets.len() as u32);
                let bind = calls.cmd_bind_descriptor_sets;
                bind(handle, point, layout.handle, 0, 1, set, count, offsets.as_ptr());
            }
            for binding in 0..self.bindings.len() as u32 {
                match bind_sizes.filter(|_| self.binds_sizes) {
                    Some(bind) => bind(handle, binding, 1, &whole, &offset, &bytes, null()),
                    None => (calls.cmd_bind_vertex_buffers)(handle, binding, 1, &short, &offset),
                }
            }
        };
        // SAFETY: the buffers are bound, and `robustBufferAccess` lets a draw name any element.
        let draw = |handle, draw: u32| unsafe {
            let element = self.elements[draw as usize / 2];
            match draw % 2 {
                0 => (calls.cmd_draw)(handle, 1, 1, element, element),
                _ => (calls.cmd_draw_indexed)(handle, 1, 1, 0, element.cast_signed() - 1, element),
            }
        };
        queue.passes(&Scene {
            vertex_shader: self.vertex_shader,
            input: vk::PipelineVertexInputStateCreateInfo::default()
                .vertex_binding_descriptions(self.bindings)
                .vertex_attribute_descriptions(self.attributes),
            topology: vk::PrimitiveTopology::POINT_LIST,
            layout: uniforms.as_ref().map(|it| it.layout.handle),
            depth: None,
            draws: self.elements.len() as u32 * 2,
            before_pass: &prepare,
            before_draw: &|_, _| {},
            draw: &draw,
        })
    }
}

/// A set of uniform buffers, and what binds it.
struct Uniforms {
    layout: Owned<vk::PipelineLayout>,
    set: vk::DescriptorSet,
    offsets: Vec<u32>,
    _pool: Owned<vk::DescriptorPool>,
    _set_layout: Owned<vk::DescriptorSetLayout>,
}

impl Uniforms {
    /// Each descriptor gets `given`; a dynamic one through its dynamic offset.
    fn new(
        gpu: &Gpu,
        kinds: &[vk::DescriptorType],
        given: vk::DescriptorBufferInfo,
    ) -> VkResult<Self> {
        let stages = vk::ShaderStageFlags::VERTEX;
        let binding =
            |(number, &kind)| Binding { number, kind, count: 1, stages, ..Binding::default() };
        let bindings: Vec<_> = (0..).zip(kinds).map(binding).collect();
        let size = |&ty| vk::DescriptorPoolSize { ty, descriptor_count: 1 };
        let sizes: Vec<_> = kinds.iter().map(size).collect();
        let is_dynamic = |it: &Binding| it.kind == vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC;
        let (infos, mut set) = ([[given], [given.offset(0)]], vk::DescriptorSet::null());
        // SAFETY: each info points to locals, and the pool has room for the one set.
        unsafe {
            let set_layout = make_set_layout(gpu, Default::default(), &bindings)?;
            let layouts = [set_layout.handle];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts);
            let layout = gpu.make(gpu.calls.create_pipeline_layout, &info)?;
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            let pool = gpu.make(gpu.calls.create_descriptor_pool, &info)?;
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool.handle);
            (gpu.calls.allocate_descriptor_sets)(gpu.device, &info.set_layouts(&layouts), &mut set)
                .result()?;
            let write = |it: &Binding| {
                let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(it.number);
                write.descriptor_type(it.kind).buffer_info(&infos[usize::from(is_dynamic(it))])
            };
            gpu.update_sets(&Vec::from_iter(bindings.iter().map(write)), &[]);
            let offsets = bindings.iter().filter(|it| is_dynamic(it)).map(|_| given.offset as u32);
            Ok(Self {
                layout,
                set,
                offsets: offsets.collect(),
                _pool: pool,
                _set_layout: set_layout,
            })
        }
    }
}
