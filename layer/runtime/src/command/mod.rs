//! Command buffers.
//!
//! Every command comes in through [`entry`]. One inside a pass is [`deferred`]: the layer keeps it in a
//! [`log`] until that ends, and notes what it [`needs`]. Where that is more than the driver, the
//! commands are [`interpret`]ed: that derives what is [`bound`], and gives each [`draw`] to the mends.
//! A draw may have its pass made readable ([`passes`]), and may have [`jobs`] done before it.

pub mod baking;
mod barriers;
mod bindings;
mod bound;
pub mod buffers;
mod compute;
mod constants;
pub mod counters;
mod current_pass;
mod deferred;
mod dirty;
mod draw;
pub mod entry;
mod feedback;
mod in_range;
mod inlined;
mod interpret;
mod jobs;
mod log;
mod needs;
mod passes;
mod prelude;
mod push;
mod queries;
mod resolves;
mod secondary;
mod setters;
pub mod substitutes;
pub mod transfers;

use std::cell::UnsafeCell;
use std::ptr::NonNull;
use std::sync::Arc;

use vkmend_policy::Feature;
use vkmend_vk::guard::catch;
use vkmend_vk::logged::Table;
use vkmend_vk::{DirectMap, HandleMap, LOST, REFUSED, VkResult};

use self::deferred::CommandBuffer;
use crate::gpu::Gpu;
use crate::meta::Meta;
use crate::meta::memory::Scratch;
use crate::meta::queries::OwnQueries;
use crate::meta::sets::Sets;
use crate::objects::{DynamicRendering, Objects};
use crate::pipeline::Pipelines;
use crate::pipeline::dynamic::DynamicStates;
use crate::pipeline::variants::Pipeline;
use crate::vk;

/// What the command buffers of one device share. Fields drop in order.
pub struct Commands {
    pools: HandleMap<buffers::Pool>,
    gpu: Arc<Gpu>,
    next: Table,
    /// The driver's. Draw rules may see more.
    max_viewports: u32,
    /// The dynamic states that are [baked](baking).
    baked: DynamicStates,
    /// The layer enabled `geometryShader`, unknown to the application.
    added_geometry_stage: bool,
    has_size_tables: bool,
    /// The device has [`Services::FEEDBACK`](crate::Services::FEEDBACK).
    serves_feedback: bool,
    /// It has geometry shaders too, which capture in a [prelude].
    draws_in_preludes: bool,
    /// Those, or converted passes with multiview, need the [`setters`].
    keeps_setters: bool,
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
        next: Table,
        added_geometry_stage: bool,
        transfers: Option<Arc<dyn transfers::TransferRules>>,
    ) -> Self {
        let (pools, gpu) = (HandleMap::new(), objects.gpu.clone());
        let max_viewports = if gpu.driver.has(Feature::multiViewport) { u32::MAX } else { 1 };
        let serves_feedback = objects.serves_feedback();
        let draws_in_preludes = serves_feedback && gpu.driver.has(Feature::geometryShader);
        let may_convert = objects.converts_rendering()
            || objects.dynamic_rendering() == DynamicRendering::RenderPasses;
        Self {
            has_size_tables: objects.has_size_tables(),
            serves_feedback,
            draws_in_preludes,
            keeps_setters: draws_in_preludes || may_convert && gpu.driver.has(Feature::multiview),
            pools,
            gpu,
            next,
            max_viewports,
            baked: pipelines.baked,
            added_geometry_stage,
            transfers,
            pipelines,
            meta,
            objects,
        }
    }

    /// `None` where the layer keeps no pipelines.
    ///
    /// # Safety
    ///
    /// `handle` must be a graphics pipeline that outlives the reference.
    #[inline(always)]
    unsafe fn pipeline(&self, handle: vk::Pipeline) -> Option<&Pipeline> {
        // SAFETY: every graphics pipeline is in the map while it lives, or none ever is. No `handle` is null.
        unsafe {
            std::hint::assert_unchecked(!vk::Handle::is_null(handle));
            self.pipelines.graphics.live(handle)
        }
    }
}

/// The command buffers of every device whose draws are hooked. Dispatchable handles are unique in
/// a process, so one lookup finds both a buffer and its device.
static BUFFERS: DirectMap<Buffer> = DirectMap::new();

struct Buffer {
    commands: NonNull<Commands>,
    state: UnsafeCell<CommandBuffer>,
}

// SAFETY: the application keeps other threads off a command buffer while it is recorded, reset or
// freed, and no `Rc` is shared between two recordings.
unsafe impl Send for Buffer {}
// SAFETY: at any other time `state` is only read, by the buffers that execute it.
unsafe impl Sync for Buffer {}

/// The interpreter of one command buffer, with all that its commands use.
#[derive(Default)]
pub struct Recording {
    handle: vk::CommandBuffer,
    kind: buffers::BufferKind,
    /// Since its last reset.
    is_begun: bool,
    out: log::Output,
    bound: bound::Bound,
    layouts: bindings::HeldLayouts,
    hazards: barriers::Hazards,
    jobs: jobs::Jobs,
    pass: Option<current_pass::Pass>,
    /// Nothing that the current pass is known to be in would show a repeated draw.
    pass_allows_repeats: bool,
    last_set: draw::LastSet,
    sets: Sets,
    scratch: Scratch,
    /// The part of it that transfer rules use again and again.
    staging: transfers::StagingRanges,
    batch: transfers::Batch,
    resolves: resolves::Resolves,
    block_writes: substitutes::BlockWrites,
    /// A draw of the current pass may need the layer's own transform feedback.
    captures_arguments: bool,
    held_feedback: Option<Box<draw::HeldFeedback>>,
    open_feedback: Option<Box<feedback::OpenFeedback>>,
    queries: queries::Queries,
    own_queries: OwnQueries,
    secondaries: secondary::Secondaries,
    /// What `vkEndCommandBuffer` will return.
    result: vk::Result,
}

impl Recording {
    fn new(commands: &Commands, handle: vk::CommandBuffer, kind: buffers::BufferKind) -> Self {
        Self { handle, kind, out: log::Output::new(handle, &commands.next), ..Self::default() }
    }

    /// Ends the driver's command buffer.
    fn finish(&mut self, commands: &Commands) -> VkResult<()> {
        self.finish_barriers(commands);
        self.bound.forget();
        // SAFETY: `handle` is being recorded.
        unsafe { (commands.gpu.calls.end_command_buffer)(self.handle) }.result()?;
        self.result.result()
    }

    fn reset(&mut self, commands: &Commands) {
        self.bound.forget();
        self.set_pass(None);
        (self.pass_allows_repeats, self.bound.active_queries, self.bound.condition) =
            Default::default();
        self.out.reset();
        self.layouts.clear();
        self.jobs.reset();
        self.resolves.clear();
        self.secondaries.reset(&commands.gpu);
        self.sets.reset(&commands.gpu);
        self.scratch.reset();
        self.own_queries.reset();
        (self.held_feedback, self.open_feedback, self.queries, self.captures_arguments) =
            Default::default();
        (self.last_set, self.staging, self.batch, self.block_writes) = Default::default();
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

/// # Safety
///
/// `handle` must be a command buffer that only this thread is using, and no other reference to it may
/// be in use.
#[inline(always)]
unsafe fn lookup<'a>(handle: vk::CommandBuffer) -> Option<(&'a mut CommandBuffer, &'a Commands)> {
    // SAFETY: `handle` is not null and is in the map until it is freed, its `state` is this thread's, and
    // `commands` lives as long as the pool.
    unsafe { BUFFERS.live(handle).map(|it| (&mut *it.state.get(), it.commands.as_ref())) }
}

/// The whole of a hook on a command buffer, for a call that records no command. `None` after a panic,
/// which fails the recording.
///
/// # Safety
///
/// As for [`lookup`].
unsafe fn with_buffer<R>(
    handle: vk::CommandBuffer,
    hook: &str,
    body: impl FnOnce(&mut CommandBuffer, &Commands) -> R,
) -> Option<R> {
    // SAFETY: `handle` is this thread's.
    let (buffer, commands) = unsafe { lookup(handle) }?;
    let outcome = catch(&commands.gpu.log, hook, || body(buffer, commands));
    if outcome.is_none() {
        buffer.recording.check(Err(REFUSED));
    }
    outcome
}
