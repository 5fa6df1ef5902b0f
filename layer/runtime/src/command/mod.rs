//! Command buffers.
//!
//! Hooks only take notes until a draw needs the layer. Then [`draw`] runs the mends' rules, binds
//! the variant and the layer's set ([`bindings`]), and adds [`barriers`]. Where a pass may have to
//! be made readable ([`passes`]) or to have [`jobs`] done first, its commands are kept
//! ([`capture`]) until it ends ([`deferred`]), and a [`secondary`] may be recorded again.

#[macro_use]
mod capture;
mod barriers;
mod bindings;
pub mod buffers;
mod compute;
mod deferred;
mod draw;
mod feedback;
mod floats;
mod inputs;
mod jobs;
pub mod passes;
mod pulling;
mod push;
pub mod queries;
mod secondary;
mod states;
pub mod substitutes;
pub mod tables;
pub mod transfers;
mod viewports;

use std::cell::UnsafeCell;
use std::ptr::NonNull;
use std::sync::Arc;

use vkmend_vk::guard::catch;
use vkmend_vk::{HandleMap, LOST, LiveMap, REFUSED, VkResult};

use crate::gpu::Gpu;
use crate::meta::Meta;
use crate::meta::memory::{BufferRange, Scratch};
use crate::meta::queries::OwnQueries;
use crate::meta::sets::Sets;
use crate::objects::Objects;
use crate::pipeline::Pipelines;
use crate::pipeline::draw::{IndexBuffer, ShadingRate, VertexBuffer};
use crate::pipeline::state::State;
use crate::pipeline::variants::Pipeline;
use crate::vk;

/// What the command buffers of one device share. Fields drop in order.
pub struct Commands {
    pools: HandleMap<buffers::Pool>,
    gpu: Arc<Gpu>,
    next: tables::Tables,
    /// The layer enabled `geometryShader`, unknown to the application.
    added_geometry_stage: bool,
    transfers: Option<Arc<dyn transfers::TransferRules>>,
    pipelines: Arc<Pipelines>,
    meta: Arc<Meta>,
    objects: Arc<Objects>,
}

service!(Commands, gpu.log);

impl Commands {
    pub fn new(
        objects: Arc<Objects>,
        meta: Arc<Meta>,
        pipelines: Arc<Pipelines>,
        next: tables::Tables,
        added_geometry_stage: bool,
        transfers: Option<Arc<dyn transfers::TransferRules>>,
    ) -> Self {
        let (pools, gpu) = (HandleMap::new(), objects.gpu.clone());
        Self { pools, gpu, next, added_geometry_stage, transfers, pipelines, meta, objects }
    }
}

/// The command buffers of every device whose draws are hooked. Dispatchable handles are unique in
/// a process, so one lookup finds both a buffer and its device.
static BUFFERS: LiveMap<Buffer> = LiveMap::new();

struct Buffer {
    commands: NonNull<Commands>,
    recording: UnsafeCell<Recording>,
}

// SAFETY: the application keeps other threads off a command buffer while it is recorded, reset or
// freed, and no `Rc` is shared between two recordings.
unsafe impl Send for Buffer {}
// SAFETY: at any other time `recording` is only read, by the buffers that execute it.
unsafe impl Sync for Buffer {}

/// What the layer knows of one command buffer.
#[derive(Default)]
pub struct Recording {
    handle: vk::CommandBuffer,
    kind: buffers::BufferKind,
    /// Since its last reset.
    is_begun: bool,
    bound: Bound,
    layouts: bindings::HeldLayouts,
    hazards: barriers::Hazards,
    capture: capture::Capture,
    deferral: deferred::Deferral,
    plan: deferred::Plan,
    jobs: jobs::Outputs,
    /// The current pass may have a draw whose job could not run before it.
    lacks_jobs: bool,
    /// The jobs' spill area, and the memory that holds only that.
    spill: BufferRange,
    spill_memory: Scratch,
    /// The current pass has vertex shaders that read vertex buffers.
    pulls_vertices: bool,
    pass: Option<passes::Pass>,
    /// Nothing that the current pass is known to be in would show a repeated draw.
    pass_allows_repeats: bool,
    last_set: draw::LastSet,
    sets: Sets,
    scratch: Scratch,
    /// The part of it that transfer rules use again and again.
    staging: transfers::StagingRanges,
    block_writes: substitutes::BlockWrites,
    condition: transfers::Condition,
    held_feedback: Option<Box<draw::HeldFeedback>>,
    open_feedback: Option<Box<feedback::OpenFeedback>>,
    queries: queries::Queries,
    own_queries: OwnQueries,
    secondaries: secondary::Secondaries,
    /// What `vkEndCommandBuffer` will return.
    result: vk::Result,
}

/// All that the application has bound and set. A deferred pass rolls this back.
#[derive(Clone, Default)]
struct Bound {
    pipeline: Option<NonNull<Pipeline>>,
    /// Its handle, even where the layer keeps no pipelines. It is null for shader objects.
    graphics_pipeline: vk::Pipeline,
    /// Its draws cannot go straight to the driver.
    needs_layer: bool,
    /// The variant that the driver has bound.
    variant: vk::Pipeline,
    graphics: bindings::Bindings,
    compute: bindings::Bindings,
    compute_shader: compute::ComputeShader,
    constants: compute::PushConstants,
    state: State,
    patches: states::Patches,
    shading_rate: ShadingRate,
    active_queries: u32,
    feedback_buffers: Vec<BufferRange>,
    indices: Option<IndexBuffer>,
    vertex_buffers: Vec<VertexBuffer>,
}

impl Recording {
    /// Forgets what is bound, as Vulkan does at a begin and after `vkCmdExecuteCommands`.
    fn forget_state(&mut self) {
        let bound = &mut self.bound;
        (bound.pipeline, bound.needs_layer, bound.indices, bound.compute_shader) =
            Default::default();
        bound.graphics_pipeline = vk::Pipeline::null();
        bound.feedback_buffers.clear();
        bound.graphics.clear();
        bound.compute.clear();
        bound.constants.clear();
        bound.vertex_buffers.clear();
    }

    /// Lets go of all that the last recording held. Memory is kept for the next.
    fn reset(&mut self, commands: &Commands) {
        self.forget_state();
        self.set_pass(None);
        (self.pass_allows_repeats, self.bound.active_queries) = (false, 0);
        self.capture.reset();
        self.layouts.clear();
        (self.deferral, self.plan, self.jobs, self.last_set) = Default::default();
        self.secondaries.reset(&commands.gpu);
        self.sets.reset(&commands.gpu);
        self.scratch.reset();
        self.own_queries.reset();
        (self.held_feedback, self.open_feedback, self.queries, self.lacks_jobs) =
            Default::default();
        self.spill_memory.reset();
        (self.staging, self.condition, self.spill, self.pulls_vertices) = Default::default();
        self.block_writes = Default::default();
        (self.result, self.is_begun) = (vk::Result::SUCCESS, false);
    }

    /// Keeps the first failure for `vkEndCommandBuffer`, as a driver does. A lost draw is none.
    fn check(&mut self, result: VkResult<()>) {
        if let (vk::Result::SUCCESS, Err(error)) = (self.result, result)
            && error != LOST
        {
            self.result = error;
        }
    }
}

/// The whole of a hook on a command buffer. `None` after a panic, which fails the recording.
///
/// # Safety
///
/// `handle` must be a command buffer that only this thread is using, and not inside another call
/// of this.
#[inline(always)]
unsafe fn with_recording<R>(
    handle: vk::CommandBuffer,
    hook: &str,
    body: impl FnOnce(&mut Recording, &Commands) -> R,
) -> Option<R> {
    // SAFETY: `handle` is in the map until it is freed, its `recording` is this thread's, and
    // `commands` lives as long as the pool.
    let (recording, commands) = unsafe {
        let buffer = BUFFERS.live(handle)?;
        (&mut *buffer.recording.get(), buffer.commands.as_ref())
    };
    let outcome = catch(&commands.gpu.log, hook, || body(recording, commands));
    if outcome.is_none() {
        recording.check(Err(REFUSED));
    }
    outcome
}
