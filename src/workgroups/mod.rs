//! Runs a compute shader whose workgroups are larger than the driver's.
//!
//! Each of the driver's invocations takes turns at several of the shader's. This file gives each
//! of those its built-ins. Then `segments` cuts the code wherever a barrier may stop it, and
//! `scheduler` runs each invocation from one barrier to the next.
//!
//! The driver's workgroup is a whole number of subgroups, so the invocations of one subgroup always
//! have the same turn, and its operations need no change.

mod inliner;
mod kept;
mod matrices;
mod order;
mod scheduler;
mod segments;

use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, Op, StorageClass};

use crate::arguments::options;
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::module::{EntryPoint, Id, Instruction, Module, Scalar, Section};
use crate::{Entry, limits};

/// A multiple of every subgroup size that Vulkan allows.
const WHOLE_SUBGROUPS: u32 = 128;

options! {
    /// Which shader must fit which driver.
    pub struct Options {
        /// The compute shader to rewrite.
        pub entry: Entry,
        /// The driver's `maxComputeWorkGroupInvocations`.
        pub invocations: u32,
        /// The driver's `maxComputeWorkGroupSize`.
        pub size: [u32; 3],
        /// A `SpecId`, and the value that the pipeline gives it.
        pub constant: Vec<[u32; 2]>,
    }
}

/// Whether the shader's workgroups are known to be too large.
pub fn needed(words: &[u32], options: &Options) -> bool {
    matches!(Shader::read(words, options), Ok(shader) if !shader.fits(options))
}

struct Shader<'a> {
    module: Module<'a>,
    entry: EntryPoint<'a>,
    size: [u32; 3],
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    let shader = Shader::read(module.words(), options)?;
    if shader.fits(options) {
        return Ok(None);
    }
    if let Some(inst) = shader.module.mode(shader.entry, ExecutionMode::DerivativeGroupQuadsKHR) {
        let why = "its workgroup is larger than the driver's, and its derivatives need quads";
        return Err(module.unsupported(inst, why));
    }
    let most = options.invocations.min(options.size[0]).max(1);
    let most = if most < WHOLE_SUBGROUPS { most } else { most - most % WHOLE_SUBGROUPS };
    let real = shader.invocations().min(most);
    let turns = shader.invocations().div_ceil(real);
    if turns as usize > limits::TURNS {
        return Err(Error::limit("invocations for each of the driver's", limits::TURNS));
    }

    let mut editor = Editor::for_entry(&shader.module, shader.entry);
    let uint = editor.scalar(Scalar::Unsigned);
    let turn = editor.variable(StorageClass::Private, uint);
    editor.list(shader.entry, StorageClass::Private, turn);
    shader.resize(&mut editor, real);
    shader.number_invocations(&mut editor, turn, real)?;
    let Some(words) = editor.finish()? else { return Ok(None) };
    let words = matrices::split_halves(&Module::parse(&words)?)?.unwrap_or(words);
    scheduler::run(&Module::parse(&words)?, &options.entry, turn, turns)
}

/// The decorations that make a constant the workgroup's size, whatever execution modes say.
pub(crate) fn size_decorations<'a>(
    module: &Module<'a>,
) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
    let operands = [Decoration::BuiltIn as u32, BuiltIn::WorkgroupSize as u32];
    module
        .section(Section::Annotations)
        .filter(move |it| it.is(Op::Decorate) && it.tail(2) == operands)
}

impl<'a> Shader<'a> {
    fn read(words: &'a [u32], options: &Options) -> Result<Self> {
        let mut module = Module::parse(words)?;
        module.specialize_with(&options.constant);
        let entry = module.entry(crate::Stage::Compute, &options.entry.name)?;
        let constant = size_decorations(&module).find_map(|it| module.def(it.word(1)));
        let by_id = constant.or(module.mode(entry, ExecutionMode::LocalSizeId));
        let side = |word| match by_id {
            Some(inst) => module.default_value(inst.word(word)).map(i32::cast_unsigned),
            None => module.mode(entry, ExecutionMode::LocalSize).map(|inst| inst.word(word)),
        };
        let [Some(x @ 1..), Some(y @ 1..), Some(z @ 1..)] = [3, 4, 5].map(side) else {
            return Err(
                module.unsupported(entry.0, "the size of its workgroup cannot be worked out")
            );
        };
        Ok(Self { module, entry, size: [x, y, z] })
    }

    fn invocations(&self) -> u32 {
        self.size.into_iter().fold(1, u32::saturating_mul)
    }

    fn fits(&self, options: &Options) -> bool {
        self.invocations() <= options.invocations
            && self.size.iter().zip(options.size).all(|(&side, most)| side <= most)
    }

    /// Gives the workgroup `real` invocations. The constant that was its size keeps its value, and
    /// loses its `BuiltIn`.
    fn resize(&self, editor: &mut Editor, real: u32) {
        size_decorations(&self.module).for_each(|inst| editor.remove(inst));
        editor.remove_mode(ExecutionMode::LocalSizeId);
        editor.add_mode(ExecutionMode::LocalSize, &[real, 1, 1]);
        if let Some(mode) = self.module.mode(self.entry, ExecutionMode::LocalSize) {
            (3..).zip([real, 1, 1]).for_each(|(word, side)| editor.set_word(mode, word, side));
        }
    }

    /// Has the entry point be the invocation whose `turn` it is, if there is one.
    fn number_invocations(&self, editor: &mut Editor, turn: Id, real: u32) -> Result<()> {
        use BuiltIn::*;
        let (entry, input) = (self.entry, StorageClass::Input);
        let (built_ins, slots): (Vec<_>, Vec<_>) =
            [LocalInvocationIndex, LocalInvocationId, GlobalInvocationId, SubgroupId, NumSubgroups]
                .into_iter()
                .filter_map(|built_in| {
                    Some((built_in, self.module.built_in(entry, input, built_in)?))
                })
                .unzip();
        let private = editor.make_private(entry, &slots)?;
        editor.wrap("vkmend_invocation", |editor, main| {
            let (uint, vector) =
                (editor.scalar(Scalar::Unsigned), editor.numbers(Scalar::Unsigned, 3));
            let [real, last, count] =
                [real, real - 1, self.invocations()].map(|it| editor.uint(it));
            let size @ [width, height, _] = self.size.map(|it| editor.uint(it));
            let (own, turn) = (
                editor.load_built_in(entry, LocalInvocationIndex),
                editor.value(Op::Load, uint, &[turn]),
            );
            let before = editor.value(Op::IMul, uint, &[turn, real]);
            let index = editor.value(Op::IAdd, uint, &[before, own]);
            let row = editor.value(Op::UDiv, uint, &[index, width]);
            let local =
                [(Op::UMod, [index, width]), (Op::UMod, [row, height]), (Op::UDiv, [row, height])];
            let local = local.map(|(op, operands)| editor.value(op, uint, &operands));
            let local = editor.value(Op::CompositeConstruct, vector, &local);
            for (built_in, slot) in built_ins.into_iter().zip(private) {
                let (ty, value) = match built_in {
                    LocalInvocationIndex => (uint, index),
                    LocalInvocationId => (vector, local),
                    SubgroupId => {
                        let factors = [turn, editor.load_built_in(entry, NumSubgroups)];
                        let before = editor.value(Op::IMul, uint, &factors);
                        let own = editor.load_built_in(entry, SubgroupId);
                        (uint, editor.value(Op::IAdd, uint, &[before, own]))
                    }
                    // As many for each invocation as the driver has, rounded up.
                    NumSubgroups => {
                        let factors = [count, editor.load_built_in(entry, NumSubgroups)];
                        let all = editor.value(Op::IMul, uint, &factors);
                        let all = editor.value(Op::IAdd, uint, &[all, last]);
                        (uint, editor.value(Op::UDiv, uint, &[all, real]))
                    }
                    _ => {
                        let group =
                            editor.built_in(entry, input, WorkgroupId, (Scalar::Unsigned, 3));
                        let factors = [
                            editor.load(group, None),
                            editor.constant(Op::ConstantComposite, vector, &size),
                        ];
                        let first = editor.value(Op::IMul, vector, &factors);
                        (vector, editor.value(Op::IAdd, vector, &[first, local]))
                    }
                };
                let value = if ty == slot.ty {
                    value
                } else {
                    editor.value(Op::Bitcast, slot.ty, &[value])
                };
                editor.store(slot, None, value);
            }
            let boolean = editor.boolean();
            let exists = editor.value(Op::ULessThan, boolean, &[index, count]);
            editor.if_then(exists, |editor| editor.call(main));
            Ok(())
        })
    }
}
