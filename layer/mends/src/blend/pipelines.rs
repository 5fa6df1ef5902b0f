//! What a pipeline with a second source or a logic op becomes.

use vkmend::blend::{self, Equation, Factor, LogicOp, Operation, Target};
use vkmend::module::Scalar;
use vkmend::{Entry, Options, Stage, limits};
use vkmend_runtime::attachments::Place;
use vkmend_runtime::draw::Call;
use vkmend_runtime::vk::{
    self, BlendFactor, DynamicState, PipelineColorBlendAttachmentState as Attachment,
    ShaderStageFlags as Stages,
};
use vkmend_runtime::{DrawRules, Editor, Failure, PipelineRules, Recorder, State};

use super::fixed_function::{Split, split};
use super::{Blend, formats};

impl PipelineRules for Blend {
    fn edit(
        &self,
        pipeline: &mut Editor,
        _key: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        if !self.driver_refuses(pipeline.state()) {
            return Ok(None);
        }
        let work = match pipeline.state().blend.logic_op_enable {
            vk::FALSE => blend_in_shader(pipeline)?,
            _ if self.logic_op => self.logic_op_in_shader(pipeline)?,
            _ => None,
        };
        // Whatever still names the second source is ignored, or has no output to blend.
        if self.dual_source {
            pipeline.state_mut().blend_attachments.iter_mut().for_each(forget_second_source);
        }
        work.map_or(Ok(None), |options| self.rewrite(pipeline, options))
    }

    fn stand_in(&self, words: &[u32], passes: &mut Options) {
        if self.dual_source && blend::has_second_source(words) {
            passes.blend = Some(blend::Options::default());
        }
    }

    fn driver_refuses(&self, state: &State) -> bool {
        self.logic_op && state.blend.logic_op_enable != vk::FALSE
            || self.dual_source && state.blend_attachments.iter().any(names_second_source)
    }
}

impl Blend {
    fn logic_op_in_shader(&self, pipeline: &mut Editor) -> Result<Option<blend::Options>, Failure> {
        let op = numbered(LogicOp::ALL, pipeline.state().blend.logic_op.as_raw());
        let op = op.ok_or("its logic op is unknown")?;
        let locations = 0..limits::COLOR_LOCATIONS as u32;
        let targets = locations.filter_map(|it| target(pipeline, it).transpose());
        let targets: Vec<_> = targets.collect::<Result<_, _>>()?;
        let state = pipeline.state_mut();
        state.blend.logic_op_enable = vk::FALSE;
        state.blend_attachments.iter_mut().for_each(|it| it.blend_enable = vk::FALSE);

        let affected = || targets.iter().filter(|it| it.1.encoding.has_logic_ops());
        let can_mask = self.independent && !state.is_dynamic(DynamicState::COLOR_WRITE_MASK_EXT);
        if op == LogicOp::NoOp && can_mask {
            for &(index, _) in affected() {
                state.blend_attachments[index].color_write_mask = vk::ColorComponentFlags::empty();
            }
            return Ok(None);
        }
        if op == LogicOp::Copy || affected().all(|it| it.1.bits == [0; 4]) {
            return Ok(None);
        }
        let target = targets.into_iter().map(|it| it.1).collect();
        Ok(Some(blend::Options { target, logic_op: Some(op), ..Default::default() }))
    }

    /// Has the fragment shader do the work, with the steps that must come before it.
    fn rewrite(
        &self,
        pipeline: &mut Editor,
        mut options: blend::Options,
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let Some(stage) = pipeline.stage(Stages::FRAGMENT) else { return Ok(None) };
        options.entry = Some(Entry::new(Stage::Fragment, &stage.entry_point));
        options.constant = stage.constants();
        self.take_over_multisampling(&mut pipeline.state_mut().multisample, &mut options)?;

        let equations = [options.color, options.alpha].into_iter().flatten();
        if equations.filter_map(Equation::factors).flatten().any(Factor::reads_constants) {
            if pipeline.state().is_dynamic(DynamicState::BLEND_CONSTANTS) {
                options.data = Some(pipeline.draw_data(Stages::FRAGMENT, 16)?);
            } else {
                options.constants = Some(pipeline.state().blend.blend_constants.map(f32::to_bits));
            }
        }
        let rules = options.data.map(|_| Box::new(DynamicConstants) as _);
        pipeline
            .rewrite(Stages::FRAGMENT, &Options { blend: Some(options), ..Options::default() })?;
        Ok(rules)
    }

    /// Alpha to coverage and alpha to one act on the source, which the driver may no longer get.
    fn take_over_multisampling(
        &self,
        state: &mut vk::PipelineMultisampleStateCreateInfo,
        options: &mut blend::Options,
    ) -> Result<(), Failure> {
        options.alpha_to_one = std::mem::take(&mut state.alpha_to_one_enable) != vk::FALSE;
        let samples = state.rasterization_samples.as_raw();
        // Lavapipe's coverage is all or nothing where a shader runs for each sample.
        let by_sample = samples > 1 && options.reads_destination();
        let must_cover = |it: &Target| {
            let by_logic_op =
                options.logic_op.is_some() && it.encoding.has_logic_ops() && it.bits[3] != 0;
            let changes_alpha = by_logic_op || options.alpha.is_some() || options.alpha_to_one;
            it.location == 0
                && it.encoding.scalar() == Scalar::Float
                && (changes_alpha || by_sample)
        };
        if options.target.iter().any(must_cover) {
            options.alpha_to_coverage =
                std::mem::take(&mut state.alpha_to_coverage_enable) != vk::FALSE;
        }
        if by_sample || samples > 1 && options.alpha_to_coverage {
            if !self.sample_shading {
                return Err("it must blend each sample in its shader, and the driver lacks sampleRateShading".into());
            }
            options.samples = Some(samples);
            options.sample_shading = state.sample_shading_enable != vk::FALSE
                && state.min_sample_shading * samples as f32 > 1.0;
            // A tile image read allows no smaller fraction.
            state.min_sample_shading = 1.0;
        }
        Ok(())
    }
}

/// `maxFragmentDualSrcAttachments` is 1, so only location 0 has a second source.
fn blend_in_shader(pipeline: &mut Editor) -> Result<Option<blend::Options>, Failure> {
    let Some((index, target)) = target(pipeline, 0)? else { return Ok(None) };
    let state = pipeline.state_mut();
    let given = state.blend_attachments[index];
    let color = (given.src_color_blend_factor, given.dst_color_blend_factor, given.color_blend_op);
    let alpha = (given.src_alpha_blend_factor, given.dst_alpha_blend_factor, given.alpha_blend_op);
    // An advanced operation has no factors.
    let (Some(color), Some(alpha)) = (equation(color), equation(alpha)) else { return Ok(None) };
    if given.blend_enable == vk::FALSE || !names_second_source(&given) {
        return Ok(None);
    }
    let stored =
        [(target.bits[..3] != [0; 3]).then_some(color), (target.bits[3] != 0).then_some(alpha)];
    let Split { shader, driver } = split(stored);

    let factor = |factor: Factor| BlendFactor::from_raw(factor as i32);
    let [color, alpha] = driver;
    // Without `independentBlend`, the attachments that were alike must stay so.
    for attachment in state.blend_attachments.iter_mut().filter(|it| names_second_source(it)) {
        *attachment = attachment
            .blend_enable(attachment.blend_enable != vk::FALSE && driver != [Equation::SOURCE; 2])
            .src_color_blend_factor(factor(color.src))
            .dst_color_blend_factor(factor(color.dst))
            .color_blend_op(vk::BlendOp::from_raw(color.op as i32))
            .src_alpha_blend_factor(factor(alpha.src))
            .dst_alpha_blend_factor(factor(alpha.dst))
            .alpha_blend_op(vk::BlendOp::from_raw(alpha.op as i32));
    }
    let [color, alpha] = shader;
    let options = blend::Options { target: vec![target], color, alpha, ..Default::default() };
    Ok((shader != [None; 2]).then_some(options))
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

/// The attachment that a location leads to, with its index.
fn target(pipeline: &Editor, location: u32) -> Result<Option<(usize, Target)>, Failure> {
    let place = pipeline.color_at(location).filter(|&it| pipeline.formats().has(it));
    let Some(place @ Place::Color(index)) = place else { return Ok(None) };
    let (state, format) = (pipeline.state(), pipeline.formats().of(place));
    let (encoding, mut bits) = formats::describe(format).ok_or_else(|| {
        Failure::Refused(format!("its shader cannot blend into {place}, which is {format:?}"))
    })?;
    if !state.is_dynamic(DynamicState::COLOR_WRITE_MASK_EXT) {
        let mask = state.blend_attachments[index].color_write_mask.as_raw();
        (0..4).filter(|at| mask >> at & 1 == 0).for_each(|at| bits[at] = 0);
    }
    Ok(Some((index, Target { location, encoding, bits })))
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

/// Hands the command buffer's blend constants to the shader.
struct DynamicConstants;

impl DrawRules for DynamicConstants {
    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        let constants = recorder.state().command_buffer.blend.blend_constants;
        recorder.set_data(&constants.map(f32::to_bits));
        recorder.draw(call)
    }
}
