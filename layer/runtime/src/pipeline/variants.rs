//! A graphics pipeline, and what has been built from it.

use std::fmt;
use std::mem::discriminant;
use std::sync::Arc;

use smallvec::SmallVec;
use vkmend_vk::{Allocator, LOST, Lock, REFUSED, VkResult};

use super::Pipelines;
use super::built::Built;
use super::captures::Streams;
use super::description::Description;
use super::draw::{Call, DescriptorNeeds, DrawRules};
use super::dynamic::DynamicStates;
use super::state::{Resolved, State};
use crate::gpu::{LATE_PIPELINES, Owned};
use crate::meta::private_layout::PrivateLayout;
use crate::objects::attachments::{Formats, Place};
use crate::objects::fingerprint;
use crate::objects::render_passes::OwnRenderPass;
use crate::vk::{self, Handle};

pub(crate) struct Pipeline {
    pub name: Lock<Option<String>>,
    /// `None` if nothing will ever be built from it.
    pub(super) info: Option<Box<Description>>,
    /// The one that the application holds, and destroys.
    pub first: Variant,
    /// Those of each of its draws.
    pub needs: Needs,
    /// Present if a draw [must meet these](DrawRules::is_idle_within) to do without the interpreter.
    pub checks: Option<DescriptorNeeds>,
    /// The fingerprint of the formats that it is converted for; zero if it is not.
    pub formats: u64,
    others: Built<VariantKey, OwnedVariant>,
}

bitflags::bitflags! {
    /// What some commands need of the layer, as far as that shows without their state.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Needs: u16 {
        /// They cannot reach the driver as they came.
        const INTERPRETER = 1;
        /// Their pipeline has draw rules, if only for multi-draws and draws by byte count.
        const DRAW_RULES = 1 << 1;
        const READS_ATTACHMENTS = 1 << 2;
        /// Only their state tells whether they do.
        const MAY_READ_ATTACHMENTS = 1 << 3;
        /// They end transform feedback with counters.
        const WRITES_COUNTER = 1 << 4;
        /// Draw rules get a draw by byte count.
        const READS_COUNTER = 1 << 5;
        /// That comes after a counter was written, so no job before the pass can read it.
        const READS_OWN_COUNTER = 1 << 6;
        /// They are a secondary's, which can be recorded only by the buffer that executes it.
        const PRIMARY = 1 << 7;
        /// More commands of their pass are to come, which may need anything.
        const UNKNOWN = 1 << 8;
        /// One of them draws with a pipeline that has the formats of the last.
        const DRAWS = 1 << 9;
        /// They may ask for [steps](super::feedback::PreludeStep) before their pass.
        const PRELUDE = 1 << 12;
    }
}

type OwnedVariant = (Variant, Owned<vk::Pipeline>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct VariantKey {
    pub target: DrawnPass,
    pub words: KeyWords,
    pub role: Role,
    pub circumstances: Circumstances,
}

/// What the command buffer asks of a variant, beside what the mends do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Circumstances {
    /// The [bits](Place::bit) of the attachments that the pass lets no input attachment name.
    pub unreadable: u64,
}

/// What a variant is for. Only the first kind rasterizes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    #[default]
    Rasterizing,
    /// It captures and counts the primitives of this stream.
    Capturing(u32),
    /// With the layer's own shader, it captures the arguments of a draw by byte count.
    Arguments,
}

/// What draw rules asked for: each word with the number of its mend.
pub(crate) type KeyWords = SmallVec<[(usize, u64); 2]>;

/// The kind of pass that a variant draws in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum DrawnPass {
    /// As the application described it. In a key, a variant that reads attachments gets the
    /// readable pass of that description instead.
    #[default]
    AsGiven,
    /// The input attachment pass of its render pass.
    InputAttachmentPass,
    /// Readable dynamic rendering, whose attachments may differ from those that it was made for.
    Rendering(Arc<Formats>),
    /// Dynamic rendering as a plain render pass object.
    Converted(Arc<Formats>),
}

impl DrawnPass {
    /// As `==`, which is not inlined.
    #[inline(always)]
    pub fn is(&self, other: &Self) -> bool {
        discriminant(self) == discriminant(other) && (self.formats().is_none() || self == other)
    }

    /// Those of dynamic rendering.
    pub fn formats(&self) -> Option<&Arc<Formats>> {
        if let Self::Rendering(formats) | Self::Converted(formats) = self {
            Some(formats)
        } else {
            None
        }
    }
}

#[derive(Default)]
pub(crate) struct Variant {
    pub handle: vk::Pipeline,
    pub target: DrawnPass,
    /// The layer's own that it was built for, kept for the pipelines to come.
    pub _render_pass: Option<Arc<OwnRenderPass>>,
    /// In the order of the mends.
    pub rules: Vec<MendDraws>,
    /// Present if it has inputs or data.
    pub layout: Option<Arc<PrivateLayout>>,
    pub inputs: Vec<Input>,
    /// The [bits](Place::bit) of those.
    pub reads: u64,
    /// A hash of their places, in order.
    pub input_order: u64,
    /// The aspects of those that need barriers.
    pub fenced: vk::ImageAspectFlags,
    pub data_bytes: u32,
    /// Aspects that its render pass has and the application did not attach.
    pub unattached: vk::ImageAspectFlags,
    pub dynamic: DynamicStates,
    /// The dynamic vertex input that its draws need in place of the application's.
    pub vertex_input: Option<Arc<State>>,
    /// Present if other variants capture and count its primitives.
    pub streams: Option<Streams>,
    /// Its draws are made [before their pass](super::editor::Editor::draw_before_pass).
    pub is_before_pass: bool,
    /// The layer could not make it. Its handle is never bound, and its draws are left out.
    pub is_lost: bool,
}

/// One mend's part in the draws of a variant.
pub(crate) struct MendDraws {
    pub mend: usize,
    pub draws: Box<dyn DrawRules>,
    /// Before the mend edited it.
    pub state: Arc<State>,
    /// Its share of the per-draw data, in words.
    pub data: std::ops::Range<usize>,
}

#[derive(Clone, Copy)]
pub(crate) struct Input {
    pub place: Place,
    pub ordering: Ordering,
    pub binding: u32,
}

/// What makes a read of an attachment see earlier draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordering {
    /// Rasterization-order attachment access.
    Driver,
    /// A barrier before each draw, and after the last.
    Barriers,
    Nothing,
}

impl Variant {
    /// Whether its draws can go straight to the driver, but for multi-draws and draws by byte count,
    /// and for those that fail its [checks](Self::checks).
    fn is_plain(&self) -> bool {
        (!self.has_rules_for_any_call() || self.checks().is_some())
            && self.layout.is_none()
            && self.streams.is_none()
            && !self.is_lost
            && !self.may_test_unattached()
    }

    /// Whether dynamic state could turn on a test of an aspect that is [unattached](Self::unattached).
    fn may_test_unattached(&self) -> bool {
        let tests = DynamicStates::DEPTH_TEST_ENABLE
            | DynamicStates::DEPTH_BOUNDS_TEST_ENABLE
            | DynamicStates::STENCIL_TEST_ENABLE;
        !self.unattached.is_empty() && self.dynamic.intersects(tests)
    }

    /// An attachment is read for each pixel, so a fragment must be one pixel.
    #[inline(always)]
    pub fn needs_full_rate(&self) -> bool {
        self.reads != 0 && self.dynamic.contains(DynamicStates::FRAGMENT_SHADING_RATE_KHR)
    }

    fn rules_for_any_call(&self) -> impl Iterator<Item = &MendDraws> {
        self.rules.iter().filter(|rules| !rules.draws.is_only_for_multi_indirect_or_byte_count())
    }

    pub fn has_rules_for_any_call(&self) -> bool {
        self.rules_for_any_call().next().is_some()
    }

    /// Present if one mend has rules for any call, and those are idle within some needs.
    fn checks(&self) -> Option<&DescriptorNeeds> {
        let mut all = self.rules_for_any_call();
        all.next().filter(|_| all.next().is_none())?.draws.is_idle_within()
    }
}

impl Pipeline {
    pub(super) fn new(info: Option<Description>, first: Variant) -> Self {
        let may_read = first.rules.iter().any(|it| it.draws.may_read_attachments());
        let needs = [
            (true, Needs::DRAWS),
            (!first.is_plain(), Needs::INTERPRETER),
            (!first.rules.is_empty(), Needs::DRAW_RULES),
            (!first.inputs.is_empty(), Needs::READS_ATTACHMENTS),
            (may_read, Needs::MAY_READ_ATTACHMENTS),
            (
                first.rules.iter().any(|it| it.draws.may_run_steps()),
                Needs::PRELUDE | Needs::PRIMARY,
            ),
        ];
        let needs = needs.into_iter().filter(|it| it.0).map(|it| it.1).collect();
        let formats = match &first.target {
            DrawnPass::Converted(formats) => fingerprint(formats),
            _ => 0,
        };
        Self {
            name: Lock::default(),
            formats,
            checks: first.checks().cloned(),
            info: info.map(Box::new),
            first,
            needs,
            others: Built::default(),
        }
    }

    /// Whether a draw would use a variant that reads attachments, where the first does not.
    pub fn reads_attachments(&self, call: &Call, command_buffer: &State, can_repeat: bool) -> bool {
        let Some(info) = &self.info else { return false };
        let state = Resolved { pipeline: &info.state, command_buffer };
        self.first.rules.iter().any(|it| it.draws.reads_attachments(call, state, can_repeat))
    }

    /// Finds a variant, or builds it.
    #[inline(always)]
    pub fn variant(
        &self,
        pipelines: &Pipelines,
        target: &DrawnPass,
        words: &[(usize, u64)],
        role: Role,
        circumstances: Circumstances,
    ) -> VkResult<&Variant> {
        if words.is_empty()
            && circumstances == Circumstances::default()
            && role == Role::Rasterizing
            && (target.is(&DrawnPass::AsGiven) || target.is(&self.first.target))
        {
            return Ok(&self.first);
        }
        self.other(pipelines, target, words, role, circumstances)
    }

    #[inline(never)]
    fn other(
        &self,
        pipelines: &Pipelines,
        target: &DrawnPass,
        words: &[(usize, u64)],
        role: Role,
        circumstances: Circumstances,
    ) -> VkResult<&Variant> {
        let key = VariantKey {
            target: target.clone(),
            words: KeyWords::from_slice(words),
            role,
            circumstances,
        };
        let found = self.others.get_or_build(&key, || {
            log!(pipelines.gpu.log, Debug, "building {self} again, for {key:?}");
            pipelines.gpu.count(LATE_PIPELINES, 1);
            self.build(pipelines, &key)
        })?;
        if found.0.is_lost { Err(LOST) } else { Ok(&found.0) }
    }

    /// Builds the variants that its draw rules expect, so that no draw has to.
    pub(super) fn build_foreseen(&self, pipelines: &Pipelines) -> VkResult<()> {
        for MendDraws { mend, draws, .. } in &self.first.rules {
            for word in draws.foreseen_variants() {
                let key = VariantKey { words: [(*mend, word)][..].into(), ..VariantKey::default() };
                self.others.get_or_build(&key, || self.build(pipelines, &key))?;
            }
        }
        Ok(())
    }

    /// A variant that is lost is kept as such, so that it is not tried again at each draw.
    fn build(&self, pipelines: &Pipelines, key: &VariantKey) -> VkResult<OwnedVariant> {
        let info = self.info.as_ref().ok_or(REFUSED)?;
        let variant = match pipelines.build_late(info, key, self) {
            Err(LOST) => Variant { is_lost: true, ..Variant::default() },
            built => built?,
        };
        // SAFETY: `handle` is null, or was just made with no allocator.
        let owned = unsafe { pipelines.gpu.own(variant.handle) };
        Ok((variant, owned))
    }
}

impl Pipelines {
    /// Call it before the driver destroys `handle`.
    pub(super) fn forget(&self, handle: vk::Pipeline) -> Option<Arc<Pipeline>> {
        self.objects.block_views.pipelines.remove(handle);
        self.graphics.remove(handle)
    }

    /// Builds what the application has not asked for, and so cannot be told the failure of. Unless
    /// memory has run out, only its draws are lost.
    pub(super) fn build_late(
        &self,
        info: &Description,
        key: &VariantKey,
        named: &Pipeline,
    ) -> VkResult<Variant> {
        let built = info.check_whole(&self.gpu, named).and_then(|()| {
            let (editor, rules) = self.edit(info, key, named)?;
            // SAFETY: `info` is whole, so it points to nothing of the application's.
            unsafe { editor.build(rules, None) }
        });
        built.map_err(|error| match error {
            LOST
            | vk::Result::ERROR_OUT_OF_HOST_MEMORY
            | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
            | vk::Result::ERROR_DEVICE_LOST => error,
            _ => self.gpu.lose(named, &format!("building it fails with {error:?}")),
        })
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.name.lock() {
            Some(name) => write!(f, "pipeline {name:?}"),
            None => write!(f, "pipeline {:#x}", self.first.handle.as_raw()),
        }
    }
}

hooks!(
    unsafe fn destroy_pipeline(
        pipelines: &Pipelines,
        device: vk::Device,
        pipeline: vk::Pipeline,
        allocator: Allocator,
    ) {
        pipelines.templates.remove(pipeline);
        let _kept_past_the_first_variant = pipelines.forget(pipeline);
        // SAFETY: `pipeline` and `allocator` go down as they came.
        unsafe { (pipelines.gpu.calls.destroy_pipeline)(device, pipeline, allocator) };
    }
);
