//! What the passes share that do the rasterizer's work in shaders.
//!
//! Each of them takes built-ins away from the last stage before rasterization (`built_ins`),
//! carries numbers to the fragment shader in free locations (`varyings`), and there drops samples
//! (`coverage`) or sets their depth (`depth`). [`Shader`] tells the layer what it must know first.

pub(crate) mod blocks;
pub(crate) mod built_ins;
mod centroids;
pub(crate) mod coverage;
pub(crate) mod depth;
pub(crate) mod leaves;
pub(crate) mod polygon;
mod shader;
pub(crate) mod strips;
pub(crate) mod varyings;

use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, ExecutionMode, ExecutionModel, MAGIC_NUMBER, MemoryModel,
    Op, StorageClass,
};

pub use self::shader::{Carried, Interpolation, Shader};
use crate::arguments::record;
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Id, Module, Scalar, Slot, declarations};

/// What a pipeline does with its fragments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fragments {
    /// The most samples that one may have.
    pub samples: u32,
    /// The depth test may be on.
    pub depth_test: bool,
    /// The stencil test or the depth bounds test may be on.
    pub other_tests: bool,
    /// Alpha to coverage may be on.
    pub alpha_to_coverage: bool,
}
record!(Fragments { samples, depth_test, other_tests, alpha_to_coverage });

/// A quick look at whether a module may [replace its depth](Shader::replaces_depth).
pub fn may_replace_depth(words: &[u32]) -> bool {
    built_ins::has_variable(words, &[BuiltIn::FragDepth])
}

/// A quick look at whether a module may [need early tests](Shader::needs_early_tests).
pub fn may_test_early(words: &[u32]) -> bool {
    let early = ExecutionMode::EarlyFragmentTests as u32;
    declarations(words).any(|inst| inst.is(Op::ExecutionMode) && inst.word(2) == early)
}

/// A built-in that `entry` reads if it is an input, or writes if it is an output.
pub(crate) fn used(
    module: &Module,
    entry: EntryPoint,
    class: StorageClass,
    built_in: BuiltIn,
) -> Result<Option<Slot>> {
    let Some(slot) = module.built_in(entry, class, built_in) else { return Ok(None) };
    let counts = |access: &crate::module::Access| access.writes || class == StorageClass::Input;
    Ok(module.accesses(entry, slot)?.iter().any(counts).then_some(slot))
}

/// Writes an instruction whose result is a float.
pub(crate) fn float(editor: &mut Editor, op: Op, operands: &[Id]) -> Id {
    let ty = editor.scalar(Scalar::Float);
    editor.value(op, ty, operands)
}

/// Writes an instruction whose result is a Boolean.
pub(crate) fn test(editor: &mut Editor, op: Op, operands: &[Id]) -> Id {
    let ty = editor.boolean();
    editor.value(op, ty, operands)
}

/// Whether any of `conditions` holds.
pub(crate) fn any(editor: &mut Editor, conditions: impl IntoIterator<Item = Id>) -> Id {
    let all = conditions.into_iter().reduce(|a, b| test(editor, Op::LogicalOr, &[a, b]));
    let ty = editor.boolean();
    all.unwrap_or_else(|| editor.null(ty))
}

/// The four floats of a vector.
pub(crate) fn components(editor: &mut Editor, vector: Id) -> [Id; 4] {
    [0, 1, 2, 3].map(|index| float(editor, Op::CompositeExtract, &[vector, index]))
}

/// `value * scale + w * offset`: a clip coordinate, moved and scaled after its division by `w`.
pub(crate) fn remap(editor: &mut Editor, value: Id, w: Id, [scale, offset]: [Id; 2]) -> Id {
    let terms = [[value, scale], [w, offset]].map(|factors| float(editor, Op::FMul, &factors));
    float(editor, Op::FAdd, &terms)
}

/// `position`, or where `is_dropped` holds one so far outside that nothing of it is drawn.
pub(crate) fn outside_if(editor: &mut Editor, is_dropped: Id, position: [Id; 4]) -> [Id; 4] {
    const OUTSIDE: [f32; 4] = [65536.0, 65536.0, -1.0, 1.0];
    [0, 1, 2, 3].map(|axis| {
        let outside = editor.float(OUTSIDE[axis]);
        float(editor, Op::Select, &[is_dropped, outside, position[axis]])
    })
}

/// A fragment shader called `main` that does nothing, for a pipeline that has none.
pub fn empty_fragment_shader() -> Vec<u32> {
    let [main, void, signature, label, bound] = [1, 2, 3, 4, 5];
    let name = u32::from_le_bytes(*b"main");
    let instructions: [(Op, &[u32]); 10] = [
        (Op::Capability, &[Capability::Shader as u32]),
        (Op::MemoryModel, &[AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32]),
        (Op::EntryPoint, &[ExecutionModel::Fragment as u32, main, name, 0]),
        (Op::ExecutionMode, &[main, ExecutionMode::OriginUpperLeft as u32]),
        (Op::TypeVoid, &[void]),
        (Op::TypeFunction, &[signature, void]),
        (Op::Function, &[void, main, 0, signature]),
        (Op::Label, &[label]),
        (Op::Return, &[]),
        (Op::FunctionEnd, &[]),
    ];
    let mut words = vec![MAGIC_NUMBER, 0x0001_0000, 0, bound, 0];
    for (op, operands) in instructions {
        words.push((operands.len() as u32 + 1) << 16 | op as u32);
        words.extend(operands);
    }
    words
}
