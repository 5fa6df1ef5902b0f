//! Draws that need the layer: the mends' rules in turn, then the variant, the layer's descriptors
//! and the barriers that the result takes.

mod byte_count;
mod calls;
mod captures;
mod own_set;
mod recorder;

use smallvec::SmallVec;
use vkmend_vk::VkResult;
use vkmend_vk::logged::Command::{self, vkCmdBindPipeline};

use super::{Commands, Recording};
use crate::meta::memory::BufferRange;
use crate::pipeline::Failure;
use crate::pipeline::draw::{Call, Change, Recorder};
use crate::pipeline::dynamic::DynamicStates as States;
use crate::pipeline::variants::{
    Circumstances, DrawnPass, KeyWords, MendDraws, Needs, Pipeline, Role, Variant,
};
use crate::vk::{self, ImageAspectFlags as Aspects, PipelineBindPoint as BindPoint};
pub use calls::call_of;
pub use captures::HeldFeedback;
pub use own_set::LastSet;
use own_set::Supplied;

type Words = SmallVec<[u32; 16]>;

impl Recording {
    /// Whether the driver has all that the application has bound, and its pipeline needs nothing.
    #[inline(always)]
    pub(super) fn can_draw_directly(&self) -> bool {
        let bound = &self.bound;
        bound.pipeline().is_none_or(|it| !it.needs.contains(Needs::INTERPRETER))
            && bound.variant == bound.graphics_pipeline
            && bound.dirty.is_empty()
            && !bound.graphics.is_private()
            && !bound.constants.is_replaced()
            && !self.hazards.in_readable_pass
            && self.queries.is_empty()
            && self.open_feedback.is_none()
            && self.held_feedback.is_none()
            && self.result == vk::Result::SUCCESS
    }

    #[inline(always)]
    pub(super) fn is_pipeline_lost(&self) -> bool {
        self.bound.pipeline().is_some_and(|pipeline| pipeline.first.is_lost)
    }

    #[inline(always)]
    fn bind_variant(&mut self, commands: &Commands, variant: &Variant) -> VkResult<()> {
        if self.bound.variant != variant.handle {
            self.pause_feedback(commands)?;
            self.bound.variant = variant.handle;
            // It overwrites the dynamic state that it has statically.
            let dynamic = self.bound.pipeline().map_or(States::empty(), |it| it.first.dynamic);
            self.bound.dirty.states |= dynamic - variant.dynamic;
            // SAFETY: the layer sets any dynamic state of `variant` that the application's pipeline lacks.
            unsafe { self.out.emit(vkCmdBindPipeline(BindPoint::GRAPHICS, variant.handle)) };
        }
        Ok(())
    }

    /// The variant that the mends' `key` asks for, as the current pass needs it.
    #[inline(always)]
    fn variant<'a>(
        &self,
        commands: &Commands,
        pipeline: &'a Pipeline,
        key: &[(usize, u64)],
        role: Role,
    ) -> VkResult<&'a Variant> {
        let (pipelines, given) = (&commands.pipelines, &DrawnPass::AsGiven);
        let mut variant =
            pipeline.variant(pipelines, given, key, role, Circumstances::default())?;
        let Some(pass) = self.pass.as_ref().filter(|_| !variant.is_before_pass) else {
            return Ok(variant);
        };
        let circumstances = Circumstances { unreadable: variant.reads & pass.unreadable() };
        if circumstances != Circumstances::default() {
            variant = pipeline.variant(pipelines, given, key, role, circumstances)?;
        }
        // Local read asks nothing of a pipeline that does not read.
        if (variant.reads != 0 || pass.own.is_some())
            && !variant.target.is(&pass.target)
            && !pass.target.is(given)
        {
            return pipeline.variant(pipelines, &pass.target, key, role, circumstances);
        }
        Ok(variant)
    }

    /// Gives the driver a draw with `variant`, after all that it lacks for that.
    #[inline(always)]
    fn send_draw(
        &mut self,
        commands: &Commands,
        variant: &Variant,
        supplied: Supplied,
        call: &Call,
        command: Option<&Command>,
    ) -> Result<(), Failure> {
        self.bind_variant(commands, variant)?;
        if let Some(layout) = &variant.layout {
            self.bind_own(commands, variant, layout, supplied)?;
        } else {
            self.bound.graphics.restore(&mut self.out);
            self.bound.constants.restore(&mut self.out);
        }
        self.order(variant.fenced);
        let Self { bound, out, .. } = self;
        match &variant.vertex_input {
            None => bound.send_dirty(commands, out, variant.dynamic),
            Some(input) => {
                bound.send_dirty(commands, out, variant.dynamic - States::VERTEX_INPUT_EXT);
                bound.send_vertex_input(out, input);
                bound.dirty.states |= States::VERTEX_INPUT_EXT;
            }
        }
        self.resume_feedback();
        // SAFETY: the driver is ready for the application's draw, and `call` is a part of it.
        unsafe { calls::send(&mut self.out, call, command) };
        Ok(())
    }

    /// Makes a draw that rasterizes, and nothing else.
    #[inline(always)]
    fn rasterize(
        &mut self,
        commands: &Commands,
        pipeline: &Pipeline,
        command: &Command,
        call: &Call,
    ) -> Result<(), Failure> {
        let variant = self.variant(commands, pipeline, &[], Role::Rasterizing)?;
        if variant.rules.is_empty() && variant.unattached.is_empty() && !variant.needs_full_rate() {
            return self.send_draw(commands, variant, Supplied::default(), call, Some(command));
        }
        Drawing::with(self, commands, pipeline, variant, Role::Rasterizing)
            .start(Some(command), call)
    }

    /// # Safety
    ///
    /// As for [`Self::interpret`], of the `command` that `call` was read from.
    #[inline(never)]
    pub(super) unsafe fn draw(&mut self, commands: &Commands, command: &Command, call: &Call) {
        self.note_draw_stores(commands);
        // A buffer that has failed will not be submitted, and the driver may lack what a draw needs.
        if self.result != vk::Result::SUCCESS || self.is_pipeline_lost() {
            return;
        }
        let Some(pipeline) = self.bound.pipeline() else {
            self.order(Aspects::empty());
            self.bound.graphics.restore(&mut self.out);
            self.bound.constants.restore(&mut self.out);
            self.bound.send_dirty(commands, &mut self.out, States::all());
            // SAFETY: the driver has all that the application has bound for `command`.
            return unsafe { self.out.pass_on(command) };
        };
        if let Err(failure) = self.draw_and_capture(commands, pipeline, command, call) {
            self.check(Err(failure.report(&commands.gpu, format_args!("a draw with {pipeline}"))));
        }
    }
}

/// One command of the application's, on its way through the mends.
struct Drawing<'a> {
    recording: &'a mut Recording,
    commands: &'a Commands,
    pipeline: &'a Pipeline,
    /// The application's command, while that is being interpreted.
    command: Option<&'a Command<'a>>,
    role: Role,
    key: KeyWords,
    variant: &'a Variant,
    /// Those of the mend whose turn it is.
    rules: Option<&'a MendDraws>,
    /// By mend.
    data: SmallVec<[(usize, Words); 2]>,
    /// In the order of their bindings.
    vertex_storage: Vec<BufferRange>,
    /// What puts back each change that the mends so far have made.
    undo: SmallVec<[Change; 4]>,
    own_undo: usize,
}

impl<'a> Drawing<'a> {
    fn new(
        recording: &'a mut Recording,
        commands: &'a Commands,
        pipeline: &'a Pipeline,
        role: Role,
    ) -> Result<Self, Failure> {
        let variant = recording.variant(commands, pipeline, &[], role)?;
        Ok(Self::with(recording, commands, pipeline, variant, role))
    }

    /// `variant` is that for no key.
    #[inline(always)]
    fn with(
        recording: &'a mut Recording,
        commands: &'a Commands,
        pipeline: &'a Pipeline,
        variant: &'a Variant,
        role: Role,
    ) -> Self {
        Self {
            variant,
            recording,
            commands,
            pipeline,
            command: None,
            role,
            key: KeyWords::new(),
            rules: None,
            data: SmallVec::new(),
            vertex_storage: Vec::new(),
            undo: SmallVec::new(),
            own_undo: 0,
        }
    }

    /// Gives the draw to the first mend.
    #[inline(always)]
    fn start(&mut self, command: Option<&'a Command<'a>>, call: &Call) -> Result<(), Failure> {
        self.command = command;
        if !self.variant.unattached.is_empty() {
            self.turn_off_unattached_tests();
        }
        let result = self.draw(call);
        self.undo_own();
        result
    }

    /// A converted pass has both aspects of a format, where the application may have attached one.
    fn turn_off_unattached_tests(&mut self) {
        for (aspect, state, off) in [
            (Aspects::DEPTH, States::DEPTH_BOUNDS_TEST_ENABLE, Change::DepthBoundsTest(false)),
            (Aspects::DEPTH, States::DEPTH_TEST_ENABLE, Change::DepthTest(false)),
            (Aspects::STENCIL, States::STENCIL_TEST_ENABLE, Change::StencilTest(false)),
        ] {
            if self.variant.unattached.contains(aspect) && self.variant.dynamic.contains(state) {
                self.change(off);
            }
        }
    }

    #[inline(always)]
    fn undo_own(&mut self) {
        while self.undo.len() > self.own_undo {
            self.undo.pop().map(|change| self.recording.bound.apply(change));
        }
    }

    #[inline(never)]
    fn record_before_pass(&mut self, call: &Call) -> Result<(), Failure> {
        let suspended = self.recording.begin_empty_pass(self.commands)?;
        let result = self.record(call);
        self.recording.end_empty_pass(suspended);
        result
    }

    /// Gives the driver a draw that the last mend has left.
    fn record(&mut self, call: &Call) -> Result<(), Failure> {
        if self.variant.needs_full_rate() {
            self.change(Change::ShadingRate(Default::default()));
        }
        let mut data = Words::from_elem(0, self.variant.data_bytes as usize / 4);
        for rules in &self.variant.rules {
            let words = self.data.iter().filter(|it| it.0 == rules.mend).flat_map(|it| &it.1);
            data[rules.data.clone()].iter_mut().zip(words).for_each(|(to, from)| *to = *from);
        }
        let supplied = Supplied { data: &data, vertex_storage: &self.vertex_storage };
        self.recording.send_draw(self.commands, self.variant, supplied, call, self.command)
    }

    fn mend(&self) -> &'a MendDraws {
        self.rules.expect("only a mend's rules are given the recorder")
    }
}
