//! Drops, in the fragment shader, the samples that the rasterizer should never have made.
//!
//! A shader that needs nothing of its neighbours is killed before it starts. Any other runs to its
//! end as a helper invocation would, with its stores guarded, and is killed then.

use rspirv::spirv::{
    BuiltIn, Capability, Decoration, ExecutionMode, GlslStd450Op, Op, StorageClass,
};

use super::built_ins::element;
use super::varyings::Varyings;
use super::{Fragments, any, centroids, float, test, used};
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::module::{EntryPoint, Id, Instruction, Module, Scalar, Slot};

/// Wraps the shader in a function called `name`, which drops each sample where one of the first
/// `count` of `distances` is negative. `start` runs first, and gives further conditions under which
/// the whole fragment goes. Tests that must be early stay so, and a dropped sample then takes part.
pub(crate) fn clip(
    editor: &mut Editor,
    entry: EntryPoint,
    (name, fragments): (&str, Fragments),
    (distances, count): (&Varyings, usize),
    start: impl FnOnce(&mut Editor) -> Vec<Id>,
) -> Result<()> {
    let module = editor.module();
    if fragments.samples > u32::BITS {
        return Err(Error::limit("samples", u32::BITS as usize));
    }
    test_late(editor, entry, fragments)?;
    let is_late = module.reached(entry)?.any(|inst| needs_neighbours(module, inst));
    let flag = is_late.then(|| guard_stores(editor, entry)).transpose()?;
    let is_masked = fragments.samples > 1 && count != 0;
    let masks = is_masked.then(|| SampleMasks::declare(editor, entry)).transpose()?;
    let centroid = masks.map(|_| centroids::move_to_sample(editor, entry)).transpose()?.flatten();
    editor.wrap(name, |editor, main| {
        let mut conditions = start(editor);
        let values = distances.load(editor, None);
        let kept = masks.map(|masks| {
            let least = thresholds(editor, entry, &values[..count]);
            let kept = masks.cover(editor, distances, &least, fragments.samples);
            centroid.inspect(|&sample| masks.choose_centroid(editor, kept, sample));
            let none = editor.int(0);
            conditions.push(test(editor, Op::IEqual, &[kept, none]));
            (masks, kept)
        });
        if kept.is_none() && count != 0 {
            conditions.extend(outside_at_centre(editor, entry, &values[..count]));
        }
        let dropped = any(editor, conditions);
        match flag {
            Some(flag) => editor.store(flag, None, dropped),
            None => editor.kill_if(dropped),
        }
        editor.call(main);
        if is_late {
            editor.kill_if(dropped);
        }
        if let Some((masks, kept)) = kept {
            masks.output.update(editor, |editor, own| {
                editor.value(Op::BitwiseAnd, masks.output.word, &[own, kept])
            });
        }
        Ok(())
    })
}

/// A rasterizer snaps a clipped edge to subpixels, and gives a sample that lies on it to the
/// primitive whose top or left edge it is. So each sample is tested one such part of a pixel below,
/// and two to the right.
const STEPS_IN_PIXEL: f32 = 1024.0;

fn inverse_w(editor: &mut Editor, entry: EntryPoint) -> Id {
    let slot = editor.built_in(entry, StorageClass::Input, BuiltIn::FragCoord, (Scalar::Float, 4));
    let pointer = element(editor, slot, None, 3);
    float(editor, Op::Load, &[pointer])
}

/// How much a value that is linear on the screen grows over two pixels to the right and one down.
fn slope(editor: &mut Editor, linear: Id) -> Id {
    let [across, down] = [Op::DPdx, Op::DPdy].map(|op| float(editor, op, &[linear]));
    let two = editor.float(2.0);
    let across = float(editor, Op::FMul, &[across, two]);
    float(editor, Op::FAdd, &[across, down])
}

/// Whether each distance is negative in a fragment of one sample. Its w is positive, so the distance
/// over w has the same sign, and the test needs no division.
fn outside_at_centre(editor: &mut Editor, entry: EntryPoint, distances: &[Id]) -> Vec<Id> {
    let (inverse_w, steps) = (inverse_w(editor, entry), editor.float(-STEPS_IN_PIXEL));
    let (ty, zero) = (editor.scalar(Scalar::Float), editor.float(0.0));
    let is_outside = |&distance: &Id| {
        let linear = float(editor, Op::FMul, &[distance, inverse_w]);
        let slope = slope(editor, linear);
        // Both parts of an undefined slope are zero. Compilers take fewer steps for this than for a
        // test.
        let [rise, fall] =
            [GlslStd450Op::NMax, GlslStd450Op::NMin].map(|op| editor.glsl(op, ty, &[slope, zero]));
        let scaled = float(editor, Op::FMul, &[linear, steps]);
        let sides = [rise, float(editor, Op::FSub, &[scaled, fall])];
        test(editor, Op::FOrdLessThan, &sides)
    };
    distances.iter().map(is_outside).collect()
}

/// What stands for zero in the test of each distance at a sample.
fn thresholds(editor: &mut Editor, entry: EntryPoint, distances: &[Id]) -> Vec<Id> {
    let (ty, inverse_w) = (editor.scalar(Scalar::Float), inverse_w(editor, entry));
    let factors =
        [editor.glsl(GlslStd450Op::FAbs, ty, &[inverse_w]), editor.float(-STEPS_IN_PIXEL)];
    let divisor = float(editor, Op::FMul, &factors);
    let threshold = |&distance: &Id| {
        let linear = float(editor, Op::FMul, &[distance, inverse_w]);
        let slope = slope(editor, linear);
        let least = float(editor, Op::FDiv, &[slope, divisor]);
        let choices = [test(editor, Op::IsNan, &[least]), editor.float(0.0), least];
        float(editor, Op::Select, &choices)
    };
    distances.iter().map(threshold).collect()
}

fn any_below(editor: &mut Editor, values: &[Id], least: &[Id]) -> Id {
    let pairs = values.iter().zip(least);
    let below: Vec<_> = pairs.map(|(&a, &b)| test(editor, Op::FOrdLessThan, &[a, b])).collect();
    any(editor, below)
}

/// Whether the shader asks for early tests, and late ones would give another result.
pub(crate) fn needs_early_tests(
    module: &Module,
    entry: EntryPoint,
    fragments: Fragments,
) -> Result<bool> {
    if !module.has_mode(entry, ExecutionMode::EarlyFragmentTests) {
        return Ok(false);
    }
    let writes = |output| used(module, entry, StorageClass::Output, output).map(|it| it.is_some());
    let is_tested = fragments.depth_test || fragments.other_tests;
    let shows_order = |inst: Instruction| {
        matches!(inst.op(), Op::Kill | Op::TerminateInvocation | Op::DemoteToHelperInvocation)
            || is_tested && module.stores(inst)
    };
    Ok(fragments.alpha_to_coverage
        || module.has_mode(entry, ExecutionMode::PostDepthCoverage)
        || module.reached(entry)?.any(shows_order)
        || writes(BuiltIn::SampleMask)?
        || writes(BuiltIn::FragDepth)?
        || writes(BuiltIn::FragStencilRefEXT)?)
}

/// Moves the depth and stencil tests after the shader. False if they must stay before it.
pub(crate) fn test_late(
    editor: &mut Editor,
    entry: EntryPoint,
    fragments: Fragments,
) -> Result<bool> {
    let can_move = !needs_early_tests(editor.module(), entry, fragments)?;
    if can_move {
        editor.remove_mode(ExecutionMode::EarlyFragmentTests);
    }
    Ok(can_move)
}

/// Whether `inst` may take a value from the other fragments of its quad.
pub(crate) fn needs_neighbours(module: &Module, inst: Instruction) -> bool {
    use Op::*;
    let within = |first: Op, last: Op| (first as u16..=last as u16).contains(&inst.opcode());
    match inst.op() {
        ImageSampleImplicitLod
        | ImageSampleDrefImplicitLod
        | ImageSampleProjImplicitLod
        | ImageSampleProjDrefImplicitLod
        | ImageSparseSampleImplicitLod
        | ImageSparseSampleDrefImplicitLod
        | ImageQueryLod => true,
        ExtInst => module.interpolates(inst),
        _ => {
            within(DPdx, FwidthCoarse)
                || within(GroupNonUniformElect, GroupNonUniformQuadSwap)
                || within(SubgroupBallotKHR, SubgroupReadInvocationKHR)
                || within(GroupNonUniformQuadAllKHR, GroupNonUniformQuadAnyKHR)
                || !inst.is_known()
        }
    }
}

/// Declares the flag of a dropped fragment, which then stores nothing and calls itself a helper.
fn guard_stores(editor: &mut Editor, entry: EntryPoint) -> Result<Slot> {
    let (module, ty) = (editor.module(), editor.boolean());
    let flag = editor.slot(entry, StorageClass::Private, ty, None);
    let helper = module.built_in(entry, StorageClass::Input, BuiltIn::HelperInvocation);
    let again = |editor: &mut Editor, inst: Instruction| {
        editor.value(inst.op(), inst.word(1), inst.tail(3))
    };
    for inst in module.reached(entry)? {
        let reads_helper =
            inst.is(Op::Load) && helper.is_some_and(|it| it.variable == inst.word(3));
        if reads_helper || inst.is(Op::IsHelperInvocationEXT) {
            let either = [again(editor.replace(inst), inst), editor.load(flag, None)];
            editor.emit_parts(Op::LogicalOr, &[&[inst.word(1), inst.word(2)], &either]);
        } else if module.stores(inst) {
            if inst.is(Op::CopyMemory) {
                // Another edit may point its source at a private variable, so it keeps its place.
                let dropped = editor.before(inst).load(flag, None);
                let kept = test(editor, Op::LogicalNot, &[dropped]);
                editor.guard(inst, kept, 0);
                continue;
            }
            let dropped = editor.replace(inst).load(flag, None);
            let kept = test(editor, Op::LogicalNot, &[dropped]);
            let (Some(ty), Some(result)) = (inst.result_type(), inst.result()) else {
                editor.if_then(kept, |editor| editor.emit(inst.op(), inst.tail(1)));
                continue;
            };
            let value = editor.if_value(kept, ty, |editor, kept| match kept {
                true => again(editor, inst),
                false => editor.null(ty),
            });
            editor.emit(Op::CopyObject, &[ty, result, value]);
        }
    }
    Ok(flag)
}

/// A `SampleMask`, and the type of its words.
#[derive(Clone, Copy)]
struct Mask {
    slot: Slot,
    word: Id,
}

impl Mask {
    fn declare(editor: &mut Editor, entry: EntryPoint, class: StorageClass) -> Self {
        let module = editor.module();
        if let Some(slot) = module.built_in(entry, class, BuiltIn::SampleMask) {
            return Mask { slot, word: module.innermost(slot.ty) };
        }
        let (word, one) = (editor.scalar(Scalar::Signed), editor.int(1));
        let ty = editor.array(word, one);
        let slot = editor.slot(entry, class, ty, None);
        editor.decorate(slot.variable, Decoration::BuiltIn, &[BuiltIn::SampleMask as u32]);
        if class == StorageClass::Input {
            editor.decorate(slot.variable, Decoration::Flat, &[]);
        }
        Mask { slot, word }
    }

    fn pointer(self, editor: &mut Editor) -> Id {
        let first = editor.int(0);
        editor.pointer_into(self.slot, None, &[first], self.word)
    }

    fn load(self, editor: &mut Editor) -> Id {
        let pointer = self.pointer(editor);
        editor.value(Op::Load, self.word, &[pointer])
    }

    fn store(self, editor: &mut Editor, value: Id) {
        let pointer = self.pointer(editor);
        editor.emit(Op::Store, &[pointer, value]);
    }

    fn update(self, editor: &mut Editor, change: impl FnOnce(&mut Editor, Id) -> Id) {
        let old = self.load(editor);
        let new = change(editor, old);
        self.store(editor, new);
    }
}

#[derive(Clone, Copy)]
struct SampleMasks {
    input: Mask,
    /// What the shader's own code takes for the input, if it reads that.
    seen: Option<Mask>,
    output: Mask,
    /// The output has no initializer.
    starts_undefined: bool,
}

impl SampleMasks {
    fn declare(editor: &mut Editor, entry: EntryPoint) -> Result<Self> {
        editor.capability(Capability::InterpolationFunction);
        let module = editor.module();
        let read = used(module, entry, StorageClass::Input, BuiltIn::SampleMask)?;
        let seen = editor.make_private(entry, read.as_slice())?.pop();
        let [input, output] =
            [StorageClass::Input, StorageClass::Output].map(|it| Mask::declare(editor, entry, it));
        let starts_undefined = module.def(output.slot.variable).is_none_or(|it| it.word(4) == 0);
        Ok(Self { input, seen: seen.map(|slot| Mask { slot, ..input }), output, starts_undefined })
    }

    /// Sets `sample` to the first that is `kept` if any is lost, and otherwise to -1.
    fn choose_centroid(self, editor: &mut Editor, kept: Id, sample: Slot) {
        let (covered, none) = (self.input.load(editor), editor.int(-1));
        let is_whole = test(editor, Op::IEqual, &[kept, covered]);
        let first = editor.glsl(GlslStd450Op::FindILsb, sample.ty, &[kept]);
        let chosen = editor.value(Op::Select, sample.ty, &[is_whole, none, first]);
        editor.store(sample, None, chosen);
    }

    /// The covered samples at which no distance is negative.
    fn cover(self, editor: &mut Editor, distances: &Varyings, least: &[Id], samples: u32) -> Id {
        let (int, none) = (editor.scalar(Scalar::Signed), editor.int(0));
        let mut inside = none;
        for sample in 0..samples {
            let values = distances.at_sample(editor, least.len(), sample);
            let (outside, bit) = (any_below(editor, &values, least), editor.int(1 << sample));
            let bit = editor.value(Op::Select, int, &[outside, none, bit]);
            inside = editor.value(Op::BitwiseOr, int, &[inside, bit]);
        }
        let covered = self.input.load(editor);
        let kept = editor.value(Op::BitwiseAnd, self.input.word, &[covered, inside]);
        self.seen.inspect(|seen| seen.store(editor, kept));
        if self.starts_undefined {
            let all = editor.constant(Op::Constant, self.output.word, &[u32::MAX]);
            self.output.store(editor, all);
        }
        kept
    }
}
