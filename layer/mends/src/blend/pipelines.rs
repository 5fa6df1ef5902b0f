//! What a pipeline with a second source or a logic op becomes.

use vkmend::blend::{self, Encoding, Equation, Factor, LogicOp, Operation, Target};
use vkmend::module::Scalar;
use vkmend::{Entry, Options, Stage, limits};
use vkmend_runtime::attachments::Place;
use vkmend_runtime::state::{BlendAttachment as Attachment, Multisample};
use vkmend_runtime::vk::{self, BlendFactor, DynamicState, ShaderStageFlags as Stages};
use vkmend_runtime::{DrawRules, Editor, Failure, PipelineRules, State};

use super::draws::{BlendDraws, Repeats, WHOLE};
use super::fixed_function::{Components, Split, split};
use super::{Blend, formats};
use crate::inexact::UNREADABLE;

/// What the fragment shader has to do, if anything.
type Work = Option<blend::Options>;

impl PipelineRules for Blend {
    fn edit(
        &self,
        pipeline: &mut Editor,
        key: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        if !self.driver_refuses(pipeline.state()) {
            return Ok(None);
        }
        let (work, repeats) = match pipeline.state().blend.logic_op_enable {
            false => self.blend_in_shader(pipeline, key.first().map(|&it| it as Components)),
            _ if self.logic_op => (self.logic_op_in_shader(pipeline)?, None),
            _ => (None, None),
        };
        // Whatever still names the second source is ignored, or has no output to blend.
        if self.dual_source {
            pipeline.state_mut().blend_attachments.iter_mut().for_each(forget_second_source);
        }
        let has_data = work.map_or(Ok(false), |options| rewrite(pipeline, options))?;
        Ok((has_data || repeats.is_some()).then(|| Box::new(BlendDraws(repeats)) as _))
    }

    fn placeholder_passes(&self, words: &[u32], passes: &mut Options) {
        if self.dual_source && blend::has_second_source(words) {
            passes.blend = Some(blend::Options::default());
        }
    }

    fn driver_refuses(&self, state: &State) -> bool {
        self.logic_op && state.blend.logic_op_enable
            || self.dual_source && state.blend_attachments.iter().any(names_second_source)
    }
}

impl Blend {
    fn logic_op_in_shader(&self, pipeline: &mut Editor) -> Result<Work, Failure> {
        let op = numbered(LogicOp::ALL, pipeline.state().blend.logic_op.as_raw());
        let mut op = op.ok_or("its logic op is unknown")?;
        let locations = 0..limits::COLOR_LOCATIONS as u32;
        let targets: Vec<_> = locations.filter_map(|it| target(pipeline, it)).collect();
        let affected =
            || targets.iter().filter(|it| it.1.encoding.has_logic_ops() && it.1.bits != [0; 4]);
        // A driver with its own second source keeps these dynamic, and they would replace the layer's.
        let equations =
            [DynamicState::COLOR_BLEND_EQUATION_EXT, DynamicState::COLOR_BLEND_ADVANCED_EXT];
        let can_invert = !equations.into_iter().any(|it| pipeline.state().is_dynamic(it))
            && (self.independent || affected().count() == targets.len())
            && affected().all(|&(index, target)| {
                let format = pipeline.formats().of(Place::Color(index));
                target.encoding == Encoding::Unorm && self.blendable.contains(&format)
            });
        let keeps_codes =
            [LogicOp::Clear, LogicOp::Copy, LogicOp::NoOp, LogicOp::Set].contains(&op);
        if !keeps_codes && affected().any(|it| it.1.encoding == Encoding::Snorm) {
            pipeline.warn_inexact(&UNREADABLE);
        }
        let state = pipeline.state_mut();
        state.blend.logic_op_enable = false;
        state.blend_attachments.iter_mut().for_each(|it| it.blend_enable = false);

        let can_mask = self.independent && !state.is_dynamic(DynamicState::COLOR_WRITE_MASK_EXT);
        if op == LogicOp::NoOp && can_mask {
            for &(index, _) in affected() {
                state.blend_attachments[index].color_write_mask = vk::ColorComponentFlags::empty();
            }
            return Ok(None);
        }
        if op == LogicOp::Copy || affected().next().is_none() {
            return Ok(None);
        }
        if op == LogicOp::Invert && can_invert {
            // The shader writes ones, and the blender takes the stored value from them.
            let inverse = Equation { src: Factor::OneMinusDstColor, ..Equation::SOURCE };
            for (index, attachment) in state.blend_attachments.iter_mut().enumerate() {
                if !self.independent || affected().any(|it| it.0 == index) {
                    *attachment = with_equations(*attachment, true, [inverse; 2]);
                }
            }
            op = LogicOp::Set;
        }
        let target = targets.into_iter().map(|it| it.1).collect();
        Ok(Some(blend::Options { target, logic_op: Some(op), ..Default::default() }))
    }

    /// `maxFragmentDualSrcAttachments` is 1, so only location 0 has a second source. A variant may
    /// be for the components in `mask` alone.
    fn blend_in_shader(
        &self,
        pipeline: &mut Editor,
        mask: Option<Components>,
    ) -> (Work, Option<Repeats>) {
        let Some((index, mut target)) = target(pipeline, 0) else { return (None, None) };
        let given = pipeline.state().blend_attachments[index];
        let is_dual = given.blend_enable && names_second_source(&given);
        let Some(equations) = equations(&given).filter(|_| is_dual) else { return (None, None) };
        let stored = (0..4).filter(|&at| target.bits[at] != 0).fold(0, |all, at| all | 1 << at);
        let repeats = Repeats::new(self, pipeline, Place::Color(index), (equations, stored));
        let mask = mask.or(repeats.as_ref().map(|it| it.first)).unwrap_or(WHOLE);
        keep_components(&mut target.bits, mask);
        let Split { shader, weight, driver } = split(equations, stored & mask);

        // Without `independentBlend`, the attachments that were alike must stay so.
        let attachments = pipeline.state_mut().blend_attachments.iter_mut();
        for attachment in attachments.filter(|it| names_second_source(it)) {
            let blends = attachment.blend_enable && driver != [Equation::SOURCE; 2];
            *attachment = with_equations(*attachment, blends, driver);
            attachment.color_write_mask &= vk::ColorComponentFlags::from_raw(mask);
        }
        let [color, alpha] = shader;
        let options =
            blend::Options { target: vec![target], color, alpha, weight, ..Default::default() };
        ((shader != [None; 2] || weight.is_some()).then_some(options), repeats)
    }
}

/// Has the fragment shader do the work, with the steps that must come before it. True if it then
/// reads the blend constants from per-draw data.
fn rewrite(pipeline: &mut Editor, mut options: blend::Options) -> Result<bool, Failure> {
    let Some(stage) = pipeline.stage(Stages::FRAGMENT) else { return Ok(false) };
    options.entry = Some(Entry::new(Stage::Fragment, &stage.entry_point));
    options.constant = stage.constants();
    take_over_multisampling(&mut pipeline.state_mut().multisample, &mut options);

    let equations = [options.color, options.alpha].into_iter().flatten();
    let factors = equations.filter_map(Equation::factors).flatten();
    if factors.chain(options.weight.map(|it| it.factor)).any(Factor::reads_constants) {
        if pipeline.state().is_dynamic(DynamicState::BLEND_CONSTANTS) {
            options.data = Some(pipeline.draw_data(Stages::FRAGMENT, 16)?);
        } else {
            options.constants = Some(pipeline.state().blend.blend_constants.map(f32::to_bits));
        }
    }
    let has_data = options.data.is_some();
    pipeline.rewrite(Stages::FRAGMENT, &Options { blend: Some(options), ..Options::default() })?;
    Ok(has_data)
}

/// Alpha to coverage and alpha to one act on the source, which the driver may no longer get.
fn take_over_multisampling(state: &mut Multisample, options: &mut blend::Options) {
    options.alpha_to_one = std::mem::take(&mut state.alpha_to_one_enable);
    let samples = state.rasterization_samples().as_raw();
    // Lavapipe's coverage is all or nothing where a shader runs for each sample.
    let by_sample = samples > 1 && options.reads_destination();
    let must_cover = |it: &Target| {
        let by_logic_op =
            options.logic_op.is_some() && it.encoding.has_logic_ops() && it.bits[3] != 0;
        let by_blend = options.alpha.is_some() || options.weight.is_some();
        let changes_alpha = by_logic_op || by_blend || options.alpha_to_one;
        it.location == 0 && it.encoding.scalar() == Scalar::Float && (changes_alpha || by_sample)
    };
    if options.target.iter().any(must_cover) {
        options.alpha_to_coverage = std::mem::take(&mut state.alpha_to_coverage_enable);
    }
    if by_sample || samples > 1 && options.alpha_to_coverage {
        options.samples = Some(samples);
        options.sample_shading =
            state.sample_shading_enable && state.min_sample_shading * samples as f32 > 1.0;
        // A tile image read allows no smaller fraction.
        state.min_sample_shading = 1.0;
    }
}

fn with_equations(
    given: Attachment,
    blend_enable: bool,
    [color, alpha]: [Equation; 2],
) -> Attachment {
    let factor = |factor: Factor| BlendFactor::from_raw(factor as i32);
    Attachment {
        blend_enable,
        src_color_blend_factor: factor(color.src),
        dst_color_blend_factor: factor(color.dst),
        color_blend_op: vk::BlendOp::from_raw(color.op as i32),
        src_alpha_blend_factor: factor(alpha.src),
        dst_alpha_blend_factor: factor(alpha.dst),
        alpha_blend_op: vk::BlendOp::from_raw(alpha.op as i32),
        ..given
    }
}

/// The colour's and the alpha's. An advanced operation has none.
fn equations(it: &Attachment) -> Option<[Equation; 2]> {
    Some([
        equation((it.src_color_blend_factor, it.dst_color_blend_factor, it.color_blend_op))?,
        equation((it.src_alpha_blend_factor, it.dst_alpha_blend_factor, it.alpha_blend_op))?,
    ])
}

fn keep_components(bits: &mut [u8; 4], mask: Components) {
    (0..4).filter(|at| mask >> at & 1 == 0).for_each(|at| bits[at] = 0);
}

fn numbered<T: Copy>(all: &[T], number: i32) -> Option<T> {
    all.get(usize::try_from(number).ok()?).copied()
}

fn equation((src, dst, op): (BlendFactor, BlendFactor, vk::BlendOp)) -> Option<Equation> {
    Some(Equation {
        src: numbered(Factor::ALL, src.as_raw())?,
        dst: numbered(Factor::ALL, dst.as_raw())?,
        op: numbered(Operation::ALL, op.as_raw()).filter(|&op| op != Operation::Src1)?,
    })
}

/// The attachment that a location leads to, with its index. No output can write 64-bit components,
/// so such an attachment counts as missing.
fn target(pipeline: &Editor, location: u32) -> Option<(usize, Target)> {
    let place @ Place::Color(index) = pipeline.color_at(location)? else { return None };
    let state = pipeline.state();
    let (encoding, mut bits) = formats::describe(pipeline.formats().of(place))?;
    if !state.is_dynamic(DynamicState::COLOR_WRITE_MASK_EXT) {
        keep_components(&mut bits, state.blend_attachments[index].color_write_mask.as_raw());
    }
    Some((index, Target { location, encoding, bits }))
}

fn second_source_factors(it: &mut Attachment) -> impl Iterator<Item = &mut BlendFactor> {
    let color = [&mut it.src_color_blend_factor, &mut it.dst_color_blend_factor];
    let alpha = [&mut it.src_alpha_blend_factor, &mut it.dst_alpha_blend_factor];
    let second = BlendFactor::SRC1_COLOR..=BlendFactor::ONE_MINUS_SRC1_ALPHA;
    color.into_iter().chain(alpha).filter(move |factor| second.contains(factor))
}

/// The driver refuses these factors even where blending is off.
fn names_second_source(attachment: &Attachment) -> bool {
    second_source_factors(&mut { *attachment }).next().is_some()
}

fn forget_second_source(attachment: &mut Attachment) {
    second_source_factors(attachment).for_each(|factor| *factor = BlendFactor::ZERO);
}
