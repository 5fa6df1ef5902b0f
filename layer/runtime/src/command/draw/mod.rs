//! Draws that need the layer: the mends' rules in turn, then the variant, the layer's descriptors
//! and the barriers that the result takes.

mod byte_count;
mod captures;
mod changes;
mod own_set;
mod recorder;
mod send;

use std::ptr::NonNull;

use smallvec::SmallVec;
use vkmend_vk::VkResult;

use super::{Commands, Recording};
use crate::meta::memory::BufferRange;
use crate::pipeline::Failure;
use crate::pipeline::draw::{Call, Change, Recorder};
use crate::pipeline::variants::{
    Circumstances, DrawnPass, KeyWords, MendDraws, Ordering, Pipeline, Role, Variant,
};
use crate::vk::{self, DynamicState, ImageAspectFlags as Aspects, PipelineBindPoint as BindPoint};
pub use captures::HeldFeedback;
pub use own_set::LastSet;

type Words = SmallVec<[u32; 16]>;

impl Recording {
    #[inline(always)]
    pub(super) fn can_draw_directly(&self) -> bool {
        !self.bound.needs_layer
            && !self.hazards.in_readable_pass
            && self.bound.graphics.is_clear()
            && self.result == vk::Result::SUCCESS
    }

    #[inline(always)]
    pub(super) fn bind_pipeline(
        &mut self,
        commands: &Commands,
        pass_on: impl Fn(),
        handle: vk::Pipeline,
    ) {
        let kept = commands.pipelines.keeps_graphics().then_some(&commands.pipelines.graphics);
        // SAFETY: once any is kept, every graphics pipeline is in the map; and destroying `handle`
        // would make this command buffer invalid.
        let pipeline = kept.and_then(|all| unsafe { all.live(handle) });
        self.bound.needs_layer =
            pipeline.is_some_and(|it| !it.first.is_plain()) || !self.queries.is_empty();
        (self.bound.pipeline, self.bound.variant) = (pipeline.map(NonNull::from), handle);
        if self.bound.needs_layer && self.is_pipeline_lost() {
            // A deferred pass must come this way again, and not hand the driver its commands as they are.
            self.plan.needs_hooks = true;
        } else {
            pass_on();
        }
    }

    fn is_pipeline_lost(&self) -> bool {
        self.pipeline().is_some_and(|pipeline| pipeline.first.is_lost)
    }

    pub(super) fn bind_graphics_shaders(&mut self, commands: &Commands) {
        (self.bound.pipeline, self.bound.needs_layer) = (None, false);
        self.plan.needs_hooks |= commands.added_geometry_stage;
        if commands.added_geometry_stage && !self.is_deferring() {
            let (stage, none) = (vk::ShaderStageFlags::GEOMETRY, vk::ShaderEXT::null());
            // SAFETY: `stage` is enabled, so it must be bound, if only to nothing
            // (VUID-vkCmdDraw-None-08687).
            unsafe { (commands.next.draws.cmd_bind_shaders_ext)(self.handle, 1, &stage, &none) };
        }
    }

    fn pipeline<'a>(&self) -> Option<&'a Pipeline> {
        // SAFETY: destroying the bound `pipeline` would make this command buffer invalid.
        self.bound.pipeline.map(|pipeline| unsafe { pipeline.as_ref() })
    }

    pub(super) fn has_draw_rules(&self) -> bool {
        self.pipeline().is_some_and(|pipeline| !pipeline.first.rules.is_empty())
    }

    fn bind_variant(&mut self, commands: &Commands, variant: vk::Pipeline) -> VkResult<()> {
        if self.bound.variant != variant {
            self.pause_feedback(commands)?;
            self.bound.variant = variant;
            // The next pass may need the application's own again.
            self.bound.needs_layer = true;
            // SAFETY: `variant` has no dynamic state that the application's pipeline lacks.
            unsafe {
                (commands.next.draws.cmd_bind_pipeline)(self.handle, BindPoint::GRAPHICS, variant)
            };
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn draw_slow_path(&mut self, commands: &Commands, pass_on: &dyn Fn(), call: &Call) {
        self.plan.needs_hooks = true;
        // A buffer that has failed will not be submitted, and the driver may lack what a draw needs.
        if self.result != vk::Result::SUCCESS || self.is_pipeline_lost() {
            return;
        }
        let Some(pipeline) = self.pipeline() else {
            if !self.is_deferring() {
                self.order(commands, Aspects::empty());
                self.bound.graphics.restore(commands, self.handle, BindPoint::GRAPHICS);
                pass_on();
            }
            return;
        };
        let mut result = Ok(());
        if self.capture.active {
            self.plan.reads_attachments |= !pipeline.first.inputs.is_empty();
            if !pipeline.first.rules.is_empty() {
                result = Drawing::new(self, commands, pipeline, pass_on, Purpose::Planning)
                    .and_then(|it| it.start(call));
            }
        }
        // A secondary whose plan is pending is recorded again.
        if result.is_ok()
            && !(self.capture.active && (self.is_deferring() || self.plan.is_pending()))
        {
            result = self.draw_and_capture(commands, pipeline, pass_on, call);
        }
        self.check(
            result.map_err(|it| it.report(&commands.gpu, format_args!("a draw with {pipeline}"))),
        );
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// To learn which jobs and attachments the pass needs.
    Planning,
    Drawing,
    /// To capture or count this stream, and rasterize nothing.
    Capturing(u32),
    /// To make the arguments of a draw by byte count.
    Arguments,
}

/// One command of the application's, on its way through the mends.
struct Drawing<'a> {
    recording: &'a mut Recording,
    commands: &'a Commands,
    pipeline: &'a Pipeline,
    pass_on: &'a dyn Fn(),
    planning: bool,
    purpose: Purpose,
    key: KeyWords,
    variant: &'a Variant,
    /// Those of the mend whose turn it is.
    rules: Option<&'a MendDraws>,
    /// By mend.
    data: SmallVec<[(usize, Words); 2]>,
    /// In the order of their bindings.
    vertex_storage: Vec<BufferRange>,
    has_set_vertex_input: bool,
    /// What puts back each change that the mends so far have made.
    undo: SmallVec<[Change; 4]>,
    own_undo: usize,
}

impl<'a> Drawing<'a> {
    fn new(
        recording: &'a mut Recording,
        commands: &'a Commands,
        pipeline: &'a Pipeline,
        pass_on: &'a dyn Fn(),
        purpose: Purpose,
    ) -> Result<Self, Failure> {
        let (key, variant, rules, data, undo, own_undo) =
            (KeyWords::new(), &pipeline.first, None, SmallVec::new(), SmallVec::new(), 0);
        let mut this = Self {
            recording,
            commands,
            pipeline,
            pass_on,
            planning: purpose == Purpose::Planning,
            purpose,
            key,
            variant,
            rules,
            data,
            vertex_storage: Vec::new(),
            has_set_vertex_input: false,
            undo,
            own_undo,
        };
        this.find_variant()?;
        Ok(this)
    }

    fn find_variant(&mut self) -> Result<(), Failure> {
        let role = match self.purpose {
            Purpose::Planning | Purpose::Drawing => Role::Rasterizing,
            Purpose::Capturing(stream) => Role::Capturing(stream),
            Purpose::Arguments => Role::Arguments,
        };
        let find = |target, circumstances| {
            self.pipeline.variant(&self.commands.pipelines, target, &self.key, role, circumstances)
        };
        let mut variant = find(&DrawnPass::AsGiven, Circumstances::default())?;
        let unreadable = variant.inputs.iter().filter(|input| !self.can_read(input.place));
        let circumstances = Circumstances {
            unreadable: unreadable.fold(0, |all, input| all | input.place.bit()),
            is_crowded: self.should_push_data(variant),
        };
        if circumstances != Circumstances::default() {
            variant = find(&DrawnPass::AsGiven, circumstances)?;
        }
        let reads = !variant.inputs.is_empty();
        match self.recording.readable() {
            _ if self.planning => self.recording.plan.reads_attachments |= reads,
            // Local read asks nothing of a pipeline that does not read.
            Some(pass) if (reads || pass.object.is_some()) && variant.target != pass.target => {
                variant = find(&pass.target, circumstances)?;
            }
            _ => {}
        }
        self.variant = variant;
        Ok(())
    }

    fn should_push_data(&self, variant: &Variant) -> bool {
        variant.can_push_data
            && self.recording.last_set.is_crowded()
            && self.pipeline.can_have_variants()
    }

    fn start(mut self, call: &Call) -> Result<(), Failure> {
        // A converted pass has both aspects of a format, where the application may have attached one.
        for (aspect, state, off) in [
            (
                Aspects::DEPTH,
                DynamicState::DEPTH_BOUNDS_TEST_ENABLE,
                Change::DepthBoundsTest(false),
            ),
            (Aspects::DEPTH, DynamicState::DEPTH_TEST_ENABLE, Change::DepthTest(false)),
            (Aspects::STENCIL, DynamicState::STENCIL_TEST_ENABLE, Change::StencilTest(false)),
        ] {
            if self.variant.unattached.contains(aspect) && self.variant.dynamic.contains(&state) {
                self.change(off);
            }
        }
        let result = self.draw(call);
        self.undo_own();
        if self.has_set_vertex_input {
            self.recording.bound.restore_vertex_input(self.commands, self.recording.handle);
        }
        result
    }

    fn record(&mut self, call: &Call) -> Result<(), Failure> {
        if self.should_push_data(self.variant) {
            self.find_variant()?;
        }
        let (commands, variant, handle) = (self.commands, self.variant, self.recording.handle);
        self.recording.bind_variant(commands, variant.handle)?;
        match &variant.layout {
            Some(layout) => self.bind_own_set(layout)?,
            None => self.recording.bound.graphics.restore(commands, handle, BindPoint::GRAPHICS),
        }
        if !variant.inputs.is_empty()
            && variant.dynamic.contains(&DynamicState::FRAGMENT_SHADING_RATE_KHR)
        {
            self.change(Change::ShadingRate(Default::default()));
        }
        let fenced = variant.inputs.iter().filter(|input| input.ordering == Ordering::Barriers);
        self.recording
            .order(commands, fenced.fold(Aspects::empty(), |all, it| all | it.place.aspect()));
        if let Some(input) = &variant.vertex_input {
            self.recording.bound.send_vertex_input(input, &commands.next.states, handle);
            self.has_set_vertex_input = true;
        }
        self.recording.resume_feedback(commands);
        // SAFETY: `handle` is ready for the application's draw, and `call` is a part of it.
        unsafe { send::draw(&commands.next.draws, handle, call, self.pass_on) };
        if variant.layout.as_ref().is_some_and(|layout| layout.extras.pushes_data) {
            self.recording.bound.constants.send(commands, handle);
        }
        Ok(())
    }

    fn mend(&self) -> &'a MendDraws {
        self.rules.expect("only a mend's rules are given the recorder")
    }
}
