//! Serves the `LocalSizeId` execution mode on a driver without `maintenance4`.
//!
//! Plain constants become the literals of `LocalSize`. Specialization constants become a composite
//! with the `WorkgroupSize` built-in, which overrides the modes of every entry point in the module.
//! So where entry points have sizes of their own, the pass must be told the pipeline's values.

use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, Op};

use crate::arguments::options;
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, Instruction, Module, Scalar, Section, instructions};
use crate::rewrite::Step;

options! {
    /// What the pass may know of the pipeline.
    #[derive(Default)]
    pub struct Options {
        /// The module is for one pipeline, so every size becomes literals.
        pub specialized: bool,
        /// The id and value of one of that pipeline's specialization constants.
        pub constant: Vec<[u32; 2]>,
    }
}

fn is_by_id(inst: &Instruction) -> bool {
    inst.is(Op::ExecutionModeId) && inst.word(2) == ExecutionMode::LocalSizeId as u32
}

/// The execution modes that give a size.
fn sizes(words: &[u32]) -> impl Iterator<Item = Instruction<'_>> + Clone {
    let is_later = |inst: &Instruction| inst.is(Op::Decorate) || inst.is(Op::TypeFunction);
    let is_literal = |it: &Instruction| {
        it.is(Op::ExecutionMode) && it.word(2) == ExecutionMode::LocalSize as u32
    };
    instructions(words)
        .take_while(move |it| !is_later(it))
        .filter(move |it| is_by_id(it) || is_literal(it))
}

/// Whether the module has that mode.
pub fn needed(words: &[u32]) -> bool {
    sizes(words).any(|inst| is_by_id(&inst))
}

/// Whether it also has entry points of different sizes, and so may have to be
/// [`Options::specialized`].
pub fn needs_pipeline(words: &[u32]) -> bool {
    needed(words) && sizes(words).zip(sizes(words).skip(1)).any(|(a, b)| a.tail(2) != b.tail(2))
}

/// The constant that is the size of every workgroup, whatever the execution modes say.
pub(crate) fn built_in(module: &Module) -> Option<Id> {
    Some(crate::workgroups::size_decorations(module).next()?.word(1))
}

pub(crate) fn step(step: &mut Step, options: &Options) -> Result<()> {
    match needed(&step.out.words) {
        true => step.run_specialized(&options.constant, |module| run(module, options)),
        false => Ok(()),
    }
}

fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    let mut editor = Editor::new(module);
    let modes = || module.section(Section::ExecutionModes);
    for inst in modes().filter(is_by_id) {
        let side = |word| module.default_value(inst.word(word)).map_or(1, |it| it.max(1) as u32);
        let head = [inst.word(1), ExecutionMode::LocalSize as u32];
        editor.replace(inst).emit_parts(Op::ExecutionMode, &[&head, &[3, 4, 5].map(side)]);
    }
    let is_specialized =
        |inst: &Instruction| inst.tail(3).iter().any(|&id| module.integer(id).is_none());
    let specialized = modes().filter(is_by_id).find(is_specialized);
    if let Some(mode) = specialized.filter(|_| !options.specialized && built_in(module).is_none()) {
        if needs_pipeline(module.words()) {
            let why = "its workgroup size is specialized, and another entry point has another";
            return Err(module.unsupported(mode, why));
        }
        declare_built_in(&mut editor, mode);
    }
    editor.finish()
}

fn declare_built_in(editor: &mut Editor, mode: Instruction) {
    let uint = editor.scalar(Scalar::Unsigned);
    let sides = [3, 4, 5].map(|word| match editor.module().type_of(mode.word(word)) {
        Some(ty) if ty == uint => mode.word(word),
        _ => {
            let sum = [Op::IAdd as u32, mode.word(word), editor.uint(0)];
            editor.global(Op::SpecConstantOp, uint, &sum)
        }
    });
    let vector = editor.vector(uint, 3);
    let size = editor.global(Op::SpecConstantComposite, vector, &sides);
    editor.decorate(size, Decoration::BuiltIn, &[BuiltIn::WorkgroupSize as u32]);
}
