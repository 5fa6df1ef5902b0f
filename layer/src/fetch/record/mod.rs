//! Command buffers.
//!
//! Hooks only take notes until a draw needs the layer: then [`draw`] binds the attachments
//! ([`bindings`]), adds barriers ([`barriers`]) and cuts the draw ([`cut`]). A secondary command
//! buffer that does not know its attachments is kept ([`capture`]) and recorded again when it is
//! executed ([`secondary`]). A pass whose draws may need lists ([`listing`]) is kept until it ends
//! ([`deferred`]).

#[macro_use]
mod capture;
mod apart;
mod barriers;
mod bindings;
pub mod buffers;
mod commands;
mod cut;
mod deferred;
mod draw;
pub mod floats;
mod held;
mod listing;
pub mod passes;
pub mod push;
mod scratch;
mod secondary;
mod states;
mod unattached;
mod vertices;

use std::cell::UnsafeCell;
use std::collections::HashMap;
use std::ptr::NonNull;

pub use buffers::Pool;
pub use commands::Commands;
pub use floats::Floats;
pub use states::States;

use super::Fetch;
use super::descriptors::Pools;
use super::pipeline::Pipeline;
use super::pipeline::state::DrawState;
use crate::frame::guard::{Outcome, catch, catch_named};
use crate::frame::{HandleMap, REFUSED, VkResult};
use crate::vk;

/// The command buffers of every device that fetches. Dispatchable handles are unique in a process,
/// so one lookup finds both a buffer and its device.
static BUFFERS: HandleMap<Buffer> = HandleMap::new();

struct Buffer(UnsafeCell<Recording>);

// SAFETY: Vulkan has the application keep other threads off a command buffer while it is recorded,
// reset or freed. At any other time it is only read.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

/// What the layer knows of one command buffer.
pub struct Recording {
    fetch: NonNull<Fetch>,
    handle: vk::CommandBuffer,
    kind: buffers::Kind,
    /// The bound pipeline, if the layer built it; and the variant that the driver has bound.
    pipeline: Option<NonNull<Pipeline>>,
    bound: vk::Pipeline,
    hazards: barriers::Hazards,
    bindings: bindings::Bindings,
    capture: capture::Capture,
    /// Set while a pass is deferred.
    before: Option<Box<deferred::Before>>,
    /// That pass is now being given to the driver.
    releasing: bool,
    listing: listing::Listing,
    compute: bindings::Bindings,
    compute_shader: listing::ComputeShader,
    pass: Option<passes::Pass>,
    dynamic: DrawState,
    vertices: vertices::Vertices,
    /// The layer's sets for the current subpass.
    sets: HashMap<draw::SetKey, vk::DescriptorSet>,
    /// The one that the last draw used, which spares most draws the hashing.
    last_set: Option<(draw::SetKey, vk::DescriptorSet)>,
    pools: Pools,
    scratch: scratch::Scratch,
    secondaries: secondary::Secondaries,
    /// What `vkEndCommandBuffer` will return.
    result: vk::Result,
    draws_cut: u64,
}

impl Recording {
    fn new(fetch: &Fetch, handle: vk::CommandBuffer, kind: buffers::Kind) -> Self {
        Self {
            fetch: fetch.into(),
            handle,
            kind,
            pipeline: None,
            bound: vk::Pipeline::null(),
            hazards: Default::default(),
            bindings: Default::default(),
            capture: Default::default(),
            before: None,
            releasing: false,
            listing: Default::default(),
            compute: bindings::Bindings::at(vk::PipelineBindPoint::COMPUTE),
            compute_shader: Default::default(),
            pass: None,
            dynamic: Default::default(),
            vertices: Default::default(),
            sets: Default::default(),
            last_set: None,
            pools: Default::default(),
            scratch: Default::default(),
            secondaries: Default::default(),
            result: vk::Result::SUCCESS,
            draws_cut: 0,
        }
    }

    /// Forgets what is bound, as Vulkan does at a begin and after `vkCmdExecuteCommands`.
    fn forget_state(&mut self) {
        self.pipeline = None;
        self.bindings.clear();
        self.compute.clear();
        self.compute_shader = Default::default();
        self.vertices.clear();
    }

    /// Lets go of all that the last recording held. Memory is kept for the next.
    fn reset(&mut self, fetch: &Fetch) {
        self.forget_state();
        self.set_pass(None);
        self.capture.reset();
        self.release_layouts();
        (self.before, self.releasing) = (None, false);
        self.listing.wanted.clear();
        self.listing.made = None;
        self.secondaries.reset(fetch);
        self.pools.reset(fetch);
        self.scratch.reset();
        self.result = vk::Result::SUCCESS;
    }

    fn release_layouts(&mut self) {
        self.bindings.layouts.clear();
        self.compute.layouts.clear();
    }

    /// Keeps the first failure for `vkEndCommandBuffer`, as a driver does.
    fn check(&mut self, result: VkResult<()>) {
        if self.result == vk::Result::SUCCESS {
            self.result = result.raw();
        }
    }
}

/// Tries the usual case of a hook. Where that returns true, the command only has to be passed on.
#[inline(always)]
unsafe fn quickly<'a, Hook: FnOnce(&mut Recording, &Fetch) -> bool>(
    handle: vk::CommandBuffer,
    usual_case: Hook,
) -> Option<&'a Fetch> {
    let buffer = BUFFERS.try_get(handle)??;
    // SAFETY: as in `run_hook`.
    let (fetch, recording) = unsafe { ((*buffer.0.get()).fetch.as_ref(), &mut *buffer.0.get()) };
    let done = || !recording.capture.is_active() && usual_case(recording, fetch);
    catch::<Hook, bool>(&fetch.context.log, done)?.then_some(fetch)
}

/// The whole of a hook on a command buffer.
#[inline(always)]
unsafe fn with_recording<R: Outcome>(
    handle: vk::CommandBuffer,
    body: impl FnOnce(&mut Recording, &Fetch) -> R,
) -> R::Raw {
    // SAFETY: the same contract.
    unsafe { with_recording_or(handle, body, |_, _| {}) }
}

/// As [`with_recording`]; after a panic, `rescue` records what later commands cannot do without.
#[inline(always)]
unsafe fn with_recording_or<R: Outcome, Hook: FnOnce(&mut Recording, &Fetch) -> R>(
    handle: vk::CommandBuffer,
    body: Hook,
    rescue: impl FnOnce(&mut Recording, &Fetch),
) -> R::Raw {
    let (mut body, mut outcome) = (Some(body), None);
    let mut once = |recording: &mut Recording, fetch: &Fetch| {
        outcome = body.take().map(|body| body(recording, fetch))
    };
    // SAFETY: the same contract.
    let panicked = unsafe { run_hook(handle, std::any::type_name::<Hook>(), &mut once) };
    if let Some((recording, fetch)) = panicked {
        rescue(recording, fetch);
    }
    outcome.map_or(R::FAILED, R::raw)
}

/// Returns the recording if the hook panicked. There is one copy of this for all the hooks, which
/// would each be twice as large with their own.
#[inline(never)]
unsafe fn run_hook<'a>(
    handle: vk::CommandBuffer,
    hook: &str,
    body: &mut dyn FnMut(&mut Recording, &Fetch),
) -> Option<(&'a mut Recording, &'a Fetch)> {
    let buffer = BUFFERS.get(handle)?;
    // SAFETY: valid usage gives this thread the buffer, and keeps its device alive.
    let (fetch, recording) = unsafe { ((*buffer.0.get()).fetch.as_ref(), &mut *buffer.0.get()) };
    if catch_named(&fetch.context.log, hook, || body(recording, fetch)).is_some() {
        return None;
    }
    recording.check(Err(REFUSED));
    Some((recording, fetch))
}
