//! A blend that would fetch is drawn several times instead, each time for some of its components.
//! The driver's blender then does the work, and keeps the order of primitives by itself.

use vkmend::blend::{Equation, has_side_effects};
use vkmend_runtime::attachments::Place;
use vkmend_runtime::draw::Call;
use vkmend_runtime::vk::{self, CompareOp, DynamicState as Dynamic, ShaderStageFlags as Stages};
use vkmend_runtime::{DrawRules, Editor, Failure, Recorder, Resolved, State};

use super::Blend;
use super::fixed_function::{Components, repeats, split};
use crate::fetch::{self, races};
use crate::raster;

/// The write mask of the variant that does the whole blend in one draw.
pub const WHOLE: Components = 15;

pub struct BlendDraws(pub Option<Repeats>);

/// How a pipeline's draws can be repeated.
pub struct Repeats {
    place: Place,
    /// The write mask of each draw, which is also the key of its variant.
    masks: Vec<Components>,
    /// The mask of the variant that the application holds.
    pub first: Components,
    /// The alpha's draw fetches, so repeats are worth it only where a draw cannot be cut.
    fetches_alpha: bool,
    tessellates: bool,
    /// One draw that fetches would have to be cut.
    is_unordered: bool,
    /// Depth and stencil, as far as the pipeline has them.
    tested: Vec<Place>,
}

impl Repeats {
    /// `None` if one draw needs no fetch, or if no draw of the pipeline can be repeated.
    pub fn new(
        blend: &Blend,
        pipeline: &Editor,
        place: Place,
        (equations, stored): ([Equation; 2], Components),
    ) -> Option<Self> {
        let masks = repeats(equations, stored).filter(|_| allows_repeats(blend, pipeline))?;
        let tested = [Place::Depth, Place::Stencil];
        let mut this = Self {
            place,
            first: WHOLE,
            fetches_alpha: masks.iter().any(|&mask| split(equations, mask).fetches()),
            masks,
            tessellates: pipeline.stage(Stages::TESSELLATION_EVALUATION).is_some(),
            is_unordered: blend.is_unordered,
            tested: tested.into_iter().filter(|&it| pipeline.formats().has(it)).collect(),
        };
        // The best guess of dynamic state is that it writes nothing.
        let guess = Resolved { pipeline: pipeline.state(), command_buffer: &State::default() };
        if this.is_better_than_cuts(true) && !this.changes_tests(guess) {
            this.first = this.masks[0];
        }
        Some(this)
    }

    fn is_better_than_cuts(&self, is_direct: bool) -> bool {
        self.is_unordered && (!self.fetches_alpha || self.tessellates || !is_direct)
    }

    /// Whether one draw would change which fragments pass in the next.
    fn changes_tests(&self, state: Resolved) -> bool {
        let State { depth_stencil: tests, .. } = state.pipeline;
        let is_static = [Dynamic::DEPTH_COMPARE_OP, Dynamic::DEPTH_BOUNDS_TEST_ENABLE]
            .iter()
            .all(|&it| !state.pipeline.is_dynamic(it));
        let ignores_own_depth = is_static
            && !tests.depth_bounds_test_enable
            && matches!(tests.depth_compare_op, CompareOp::ALWAYS | CompareOp::EQUAL);
        self.tested.iter().any(|&place| {
            races::writes(state, place, vk::ColorComponentFlags::empty())
                && !(place == Place::Depth && ignores_own_depth)
        })
    }

    fn suits(&self, call: &Call, state: Resolved, can_read: bool, can_repeat: bool) -> bool {
        (self.is_better_than_cuts(call.direct().is_some()) || !can_read)
            && can_repeat
            && !self.changes_tests(state)
    }
}

/// Whether each draw can have a variant with its own write mask, and leaves no other trace.
fn allows_repeats(blend: &Blend, pipeline: &Editor) -> bool {
    let is_harmless = |(kind, _)| {
        let Some((stage, entry)) = pipeline.stage(kind).zip(raster::entry(pipeline, kind)) else {
            return true;
        };
        has_side_effects(stage.words(), &entry).is_ok_and(|has| !has)
    };
    let state = pipeline.state();
    !state.is_dynamic(Dynamic::COLOR_WRITE_MASK_EXT)
        // The draws would not agree on coverage, since each has another alpha.
        && !state.multisample.alpha_to_coverage_enable
        && pipeline.stage(Stages::MESH_EXT).is_none()
        && pipeline.can_have_variants()
        && !fetch::reads_attachments(pipeline, blend.inout)
        && raster::STAGES.into_iter().all(is_harmless)
}

impl DrawRules for BlendDraws {
    fn foreseen_variants(&self) -> Vec<u64> {
        let repeats = self.0.iter().filter(|it| it.first != WHOLE);
        repeats.flat_map(|it| &it.masks[1..]).map(|&mask| mask.into()).collect()
    }

    fn may_read_attachments(&self) -> bool {
        self.0.is_some()
    }

    fn reads_attachments(&self, call: &Call, state: Resolved, can_repeat: bool) -> bool {
        self.0
            .as_ref()
            .is_some_and(|it| it.fetches_alpha || !it.suits(call, state, true, can_repeat))
    }

    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        let constants = recorder.state().command_buffer.blend.blend_constants;
        recorder.set_data(&constants.map(f32::to_bits));
        let Some(repeats) = &self.0 else { return recorder.draw(call) };
        let suits = repeats.suits(
            call,
            recorder.state(),
            recorder.can_read(repeats.place),
            recorder.can_repeat(),
        );
        let masks = if suits { &repeats.masks[..] } else { &[WHOLE] };
        masks.iter().try_for_each(|&mask| {
            recorder.use_variant((mask != repeats.first).then_some(mask.into()).as_slice())?;
            recorder.draw(call)
        })
    }
}
