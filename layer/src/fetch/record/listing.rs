//! Which draws of a pass need a [list](crate::fetch::lists), and the commands that make them.

use std::collections::{HashMap, HashSet};
use std::ptr::null;
use std::sync::Arc;

use super::Recording;
use super::cut::{self, Draw, Method, Shape, Situation};
use super::draw::Call;
use super::vertices::IndexBuffer;
use crate::fetch::Fetch;
use crate::fetch::lists::{Job, MAX_INDICES};
use crate::fetch::pipeline::state::DrawState;
use crate::frame::VkResult;
use crate::vk::{self, AccessFlags as Access, DeviceSize, PipelineBindPoint as BindPoint};
use crate::vk::{PipelineStageFlags as Stages, PrimitiveTopology as Topology};

/// The least `maxComputeWorkGroupCount` and `maxStorageBufferRange` that a device can have.
const MAX_JOBS: usize = 65_535;
const MAX_WORDS: u32 = 1 << 25;

/// The indices of one draw, and how they are assembled.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Source {
    buffer: vk::Buffer,
    offset: DeviceSize,
    /// How many bytes are there to copy. Robust access reads the rest as zero.
    bytes: DeviceSize,
    job: Job,
}

#[derive(Default)]
pub struct Listing {
    /// By this buffer's draws and by those of the buffers that it executes.
    pub wanted: HashSet<Source>,
    /// For the current pass.
    pub made: Option<Arc<HashMap<Source, IndexBuffer>>>,
}

/// The application's compute state, which making lists disturbs.
#[derive(Clone, Copy, Default)]
pub enum ComputeShader {
    #[default]
    None,
    Pipeline(vk::Pipeline),
    Object(vk::ShaderEXT),
}

fn list_words(job: &Job) -> u32 {
    Shape { size: job.size, step: job.step }.primitives(job.count) * job.size
}

impl Recording {
    fn source(&self, fetch: &Fetch, state: &DrawState, draw: &Draw) -> Option<Source> {
        let indices = self.vertices.indices.filter(|_| draw.count <= MAX_INDICES)?;
        let width: u32 = match indices.kind {
            vk::IndexType::UINT32 => 4,
            vk::IndexType::UINT16 => 2,
            _ => 1,
        };
        let bound = indices.offset.saturating_add(indices.size.unwrap_or(vk::WHOLE_SIZE));
        let end = bound.min(*fetch.index_buffer_sizes.get(indices.buffer)?);
        let offset = indices.offset + DeviceSize::from(draw.first) * DeviceSize::from(width);
        let Shape { size, step } = Shape::of(state.topology);
        // Swapping the two other corners turns a triangle over and keeps its provoking vertex.
        let swapped = match state.topology {
            Topology::TRIANGLE_STRIP | Topology::TRIANGLE_STRIP_WITH_ADJACENCY
                if state.last_provokes =>
            {
                [0, step]
            }
            Topology::TRIANGLE_STRIP | Topology::TRIANGLE_STRIP_WITH_ADJACENCY => [step, 2 * step],
            _ => [0, 0],
        };
        let job = Job {
            count: draw.count,
            index_bits: width * 8,
            restart: state.restart.into(),
            size,
            step,
            fan: (state.topology == Topology::TRIANGLE_FAN).into(),
            swapped,
            ..Job::default()
        };
        let bytes = end.saturating_sub(offset).min((draw.count * width).into());
        Some(Source { buffer: indices.buffer, offset, bytes, job })
    }

    /// The list that was made for a draw.
    pub(super) fn list(
        &self,
        fetch: &Fetch,
        state: &DrawState,
        draw: &Draw,
    ) -> Option<IndexBuffer> {
        self.listing.made.as_ref()?.get(&self.source(fetch, state, draw)?).copied()
    }

    /// Notes the lists that a kept draw would use. True if there are any.
    pub(super) fn want_lists(&mut self, fetch: &Fetch, call: &dyn Fn() -> Call) -> bool {
        let Some(pipeline) = self.bound_pipeline() else { return false };
        let Some(program) = pipeline.program.as_ref().filter(|program| program.may_need_lists)
        else {
            return false;
        };
        let Ok(uses) = program.uses else { return false };
        let state = program.state.with(&pipeline.recipe.dynamic, &self.dynamic);
        let reads = &pipeline.first_variant().reads;
        if !reads.is_empty() && !reads.iter().any(|read| read.races(&state)) {
            return false;
        }
        let situation = Situation {
            state,
            uses,
            can_flip: true,
            can_tell: true,
            can_list: true,
            ..Situation::default()
        };
        let call = call();
        let draws = call.direct().unwrap_or_default();
        if !cut::plan(&situation, draws)
            .is_ok_and(|plan| plan.is_some_and(|plan| plan.method == Method::Listed))
        {
            return false;
        }
        for draw in draws.iter().filter(|draw| draw.count >= Shape::of(state.topology).size) {
            let source = self.source(fetch, &state, draw);
            self.listing.wanted.extend(source);
        }
        true
    }

    /// Records the making of the wanted lists. It must come just before their pass.
    pub(super) fn make_lists(&mut self, fetch: &Fetch) -> VkResult<()> {
        let mut sources: Vec<_> = self.listing.wanted.drain().take(MAX_JOBS).collect();
        let mut words = (sources.len() * size_of::<Job>() / size_of::<u32>()) as u32;
        let mut jobs = Vec::new();
        for &Source { job, .. } in &sources {
            let output = words + (job.count * job.index_bits).div_ceil(32);
            let end = output + list_words(&job);
            if end > MAX_WORDS {
                break;
            }
            jobs.push(Job { input: std::mem::replace(&mut words, end), output, ..job });
        }
        sources.truncate(jobs.len());
        if jobs.is_empty() {
            return Ok(());
        }

        let lister = fetch.lister.get(fetch)?;
        let data = self.scratch.store_padded(fetch, &jobs, words as usize * size_of::<u32>())?;
        let at = |word: u32| data.offset + DeviceSize::from(word) * 4;
        let set = self.pools.make_storage_set(fetch, &lister.set_layout, data)?;
        let (handle, next, commands) = (self.handle, &fetch.next, &fetch.commands);
        let barrier = |from, writes, to, accesses| {
            let memory =
                vk::MemoryBarrier::default().src_access_mask(writes).dst_access_mask(accesses);
            // SAFETY: it stands outside any pass.
            unsafe {
                (commands.barrier)(
                    handle,
                    from,
                    to,
                    Default::default(),
                    1,
                    &memory,
                    0,
                    null(),
                    0,
                    null(),
                )
            };
        };
        let shader = Access::SHADER_READ | Access::SHADER_WRITE;
        // What makes the indices ready may be a dependency of the pass itself, which comes too
        // late.
        let copies = Access::TRANSFER_READ | Access::TRANSFER_WRITE;
        barrier(Stages::ALL_COMMANDS, Access::MEMORY_WRITE, Stages::TRANSFER, copies);
        // SAFETY: no pass is active, and each range is inside its buffer.
        unsafe {
            for (source, job) in sources.iter().zip(&jobs) {
                // Restarts leave places over, which must draw nothing.
                let bytes = DeviceSize::from(list_words(job)) * 4;
                (next.fill_buffer)(handle, data.buffer, at(job.output), bytes, u32::MAX);
                let region = vk::BufferCopy {
                    src_offset: source.offset,
                    dst_offset: at(job.input),
                    size: source.bytes,
                };
                if region.size > 0 {
                    (next.copy_buffer)(handle, source.buffer, data.buffer, 1, &region);
                }
            }
            barrier(Stages::TRANSFER, Access::TRANSFER_WRITE, Stages::COMPUTE_SHADER, shader);
            (commands.bind_pipeline)(handle, BindPoint::COMPUTE, lister.pipeline.handle);
            (commands.bind_sets)(
                handle,
                BindPoint::COMPUTE,
                lister.layout.handle,
                0,
                1,
                &set,
                0,
                null(),
            );
            (next.dispatch)(handle, jobs.len() as u32, 1, 1);
            barrier(
                Stages::COMPUTE_SHADER,
                Access::SHADER_WRITE,
                Stages::VERTEX_INPUT,
                Access::INDEX_READ,
            );

            match self.compute_shader {
                ComputeShader::None => {}
                ComputeShader::Pipeline(pipeline) => {
                    (commands.bind_pipeline)(handle, BindPoint::COMPUTE, pipeline)
                }
                ComputeShader::Object(shader) => {
                    (commands.bind_shaders)(handle, 1, &vk::ShaderStageFlags::COMPUTE, &shader)
                }
            }
        }
        self.compute.restore_all(fetch, handle);
        let list = |job: &Job| IndexBuffer {
            buffer: data.buffer,
            offset: at(job.output),
            size: None,
            kind: vk::IndexType::UINT32,
        };
        self.listing.made =
            Some(Arc::new(sources.into_iter().zip(jobs.iter().map(list)).collect()));
        Ok(())
    }
}
