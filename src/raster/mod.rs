//! What the passes share that do the rasterizer's work in shaders.
//!
//! Each of them takes built-ins away from the last stage before rasterization (`built_ins`),
//! carries numbers to the fragment shader in free locations (`varyings`), and there drops samples
//! (`coverage`) or sets their depth (`depth`). [`Shader`] tells the layer what it must know first.

pub(crate) mod built_ins;
pub(crate) mod coverage;
pub(crate) mod depth;
pub(crate) mod leaves;
pub(crate) mod strips;
pub(crate) mod varyings;

use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, ExecutionMode, ExecutionModel, MAGIC_NUMBER, MemoryModel,
    Op, StorageClass,
};

use crate::Entry;
use crate::arguments::record;
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Id, Locations, Module, Scalar, Slot};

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

/// One stage of a pipeline, to ask questions of.
#[derive(Debug)]
pub struct Shader<'a> {
    pub(crate) module: Module<'a>,
    pub(crate) entry: EntryPoint<'a>,
}

impl<'a> Shader<'a> {
    /// Reads an entry point, given the value that the pipeline has for each `SpecId`.
    pub fn new(
        words: &'a [u32],
        entry: &Entry,
        specialization: impl Fn(u32) -> Option<u32>,
    ) -> Result<Self> {
        let mut module = Module::parse(words)?;
        module.specialize(specialization);
        Ok(Shader { entry: module.entry(entry.stage, &entry.name)?, module })
    }

    /// The locations of its inputs.
    pub fn inputs(&self) -> Result<Locations> {
        self.module.locations(self.entry, StorageClass::Input)
    }

    /// The locations of its outputs.
    pub fn outputs(&self) -> Result<Locations> {
        self.module.locations(self.entry, StorageClass::Output)
    }

    /// How many components a geometry shader may emit in all.
    pub fn emitted_components(&self) -> Result<u32> {
        use BuiltIn::{ClipDistance, CullDistance, Layer, PointSize, Position, PrimitiveId};
        let (module, class) = (&self.module, StorageClass::Output);
        let mut each = 0u32;
        for output in module.located(self.entry, class)? {
            let number =
                module.number(module.innermost(output.slot.ty)).filter(|it| it.width <= 32);
            each =
                each.saturating_add(output.count.saturating_mul(number.map_or(4, |it| it.count)));
        }
        for built_in in [Position, PointSize, ClipDistance, CullDistance, Layer, PrimitiveId] {
            let slot = used(module, self.entry, class, built_in)?;
            each = each.saturating_add(slot.map_or(0, |slot| built_ins::length(module, slot)));
        }
        let vertices = module.mode(self.entry, ExecutionMode::OutputVertices);
        Ok(each.saturating_mul(vertices.map_or(0, |mode| mode.word(3))))
    }

    /// Whether it has transform feedback.
    pub fn captures(&self) -> bool {
        self.module.has_mode(self.entry, ExecutionMode::Xfb)
    }

    /// Whether transform feedback captures its position.
    pub fn captures_position(&self) -> bool {
        self.captured_locations(&[BuiltIn::Position]) != 0
    }

    /// Whether a depth that it writes replaces the rasterizer's.
    pub fn replaces_depth(&self) -> Result<bool> {
        depth::is_replaced(&self.module, self.entry)
    }

    /// Whether it may read the depth in `FragCoord`.
    pub fn reads_depth(&self) -> Result<bool> {
        Ok(depth::frag_coord_if_read(&self.module, self.entry)?.is_some())
    }

    /// The locations that copies of these outputs take, as far as transform feedback captures them.
    pub(crate) fn captured_locations(&self, outputs: &[BuiltIn]) -> u32 {
        let slots = outputs
            .iter()
            .filter_map(|&output| self.module.built_in(self.entry, StorageClass::Output, output));
        let captured = slots.filter(|&slot| built_ins::is_captured(&self.module, self.entry, slot));
        captured.map(|slot| built_ins::length(&self.module, slot).div_ceil(4)).sum()
    }
}

/// A quick look at whether a module may [replace its depth](Shader::replaces_depth).
pub fn may_replace_depth(words: &[u32]) -> bool {
    built_ins::has_variable(words, &[BuiltIn::FragDepth])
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
