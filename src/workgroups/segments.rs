//! Cuts the functions in which an invocation may have to wait into straight runs of code.

use std::collections::{BTreeMap, BTreeSet};

use rspirv::spirv::{Op, Scope, StorageClass};

use super::order::{self, Step};
use crate::error::Result;
use crate::module::{EntryPoint, Id, IdMap, Instruction, Module};

/// A part of a block. It ends with a branch or a return, a barrier, or a call that may wait.
pub struct Segment<'a> {
    /// The label of that block.
    pub block: Id,
    pub code: Vec<Instruction<'a>>,
}

#[derive(Default)]
pub struct Function<'a> {
    pub parameters: Vec<Id>,
    pub variables: Vec<Instruction<'a>>,
    pub segments: Vec<Segment<'a>>,
    /// The order in which its segments run.
    pub order: Vec<Step>,
    pub words: usize,
}

pub struct Segments<'a> {
    /// By id: the entry point's, and each that may reach a barrier.
    pub functions: BTreeMap<Id, Function<'a>>,
    /// For a label or a value, the place of its segment in its function.
    pub place: IdMap<Option<u32>>,
    /// The values that are needed outside their segment.
    pub outlives: IdMap<bool>,
    /// By a block's label: each `OpPhi` that names it, with the value that comes from there.
    pub phis: BTreeMap<Id, Vec<(Id, Id)>>,
    /// The operands of each different barrier.
    pub barriers: BTreeSet<&'a [u32]>,
}

/// Whether each segment makes the result of `inst` again, because it is a pointer or an image, which
/// few variables can hold, and because it would come out the same.
pub fn is_remade(module: &Module, inst: Instruction) -> bool {
    use Op::*;
    let Some(ty) = inst.result_type().and_then(|ty| module.def(ty)) else { return false };
    match ty.op() {
        _ if inst.is(Phi) || inst.is(FunctionCall) => false,
        TypePointer => !inst.is(Load) && !is_address(module, ty.word(1)),
        TypeImage | TypeSampler | TypeSampledImage | TypeAccelerationStructureKHR => true,
        _ => false,
    }
}

/// Whether `ty` is that of a device address.
pub fn is_address(module: &Module, ty: Id) -> bool {
    let pointer = module.def_as(ty, Op::TypePointer);
    pointer.is_some_and(|it| it.word(2) == StorageClass::PhysicalStorageBuffer as u32)
}

/// Whether `inst` waits for the whole workgroup. A subgroup's barrier runs where it stands.
pub fn is_barrier(module: &Module, inst: Instruction) -> bool {
    inst.is(Op::ControlBarrier)
        && module.default_value(inst.word(1)) != Some(Scope::Subgroup as i32)
}

impl<'a> Segments<'a> {
    pub fn new(module: &Module<'a>, entry: EntryPoint) -> Result<Self> {
        let mut all = Self {
            functions: BTreeMap::new(),
            place: module.id_map(),
            outlives: module.id_map(),
            phis: BTreeMap::new(),
            barriers: BTreeSet::new(),
        };
        for index in module.call_order([entry.function()])? {
            let id = module.functions()[index].id;
            if id == entry.function() || module.body(index).any(|inst| all.waits(module, inst)) {
                let function = all.cut(module, index);
                all.find_what_outlives(module, &function);
                all.functions.insert(id, function);
            }
        }
        Ok(all)
    }

    /// The function that `inst` calls, if that may wait.
    pub fn callee(&self, inst: Instruction) -> Option<&Function<'a>> {
        self.functions.get(&inst.word(3)).filter(|_| inst.is(Op::FunctionCall))
    }

    fn waits(&self, module: &Module, inst: Instruction) -> bool {
        is_barrier(module, inst) || self.callee(inst).is_some()
    }

    fn cut(&mut self, module: &Module<'a>, index: usize) -> Function<'a> {
        let mut function = Function::default();
        for inst in module.body(index).filter(|&inst| !module.is_non_semantic(inst)) {
            function.words += inst.words().len();
            match inst.op() {
                Op::Function
                | Op::FunctionEnd
                | Op::Line
                | Op::NoLine
                | Op::SelectionMerge
                | Op::LoopMerge => continue,
                Op::FunctionParameter => function.parameters.push(inst.word(2)),
                Op::Variable => function.variables.push(inst),
                Op::Label => {
                    function.segments.push(Segment { block: inst.word(1), code: Vec::new() })
                }
                _ => {}
            }
            let place = function.segments.len().checked_sub(1).map(|it| it as u32);
            let Some(segment) = function.segments.last_mut() else { continue };
            inst.result().map(|id| self.place.set(id, place));
            segment.code.extend((!inst.is(Op::Label)).then_some(inst));
            self.barriers.extend(is_barrier(module, inst).then(|| inst.tail(1)));
            if self.waits(module, inst) {
                let block = segment.block;
                function.segments.push(Segment { block, code: Vec::new() });
            }
        }
        function.order = order::of(module, index, &function.segments, &self.place);
        function
    }

    /// Finds the values that are needed outside their segment. A value is defined before its uses,
    /// so going backwards finds what a remade one needs too.
    fn find_what_outlives(&mut self, module: &Module, function: &Function) {
        for inst in function.segments.iter().flat_map(|it| &it.code).filter(|it| it.is(Op::Phi)) {
            for pair in inst.tail(3).chunks_exact(2) {
                self.phis.entry(pair[1]).or_default().push((inst.word(2), pair[0]));
                self.outlives.set(pair[0], true);
            }
        }
        for (place, segment) in function.segments.iter().enumerate().rev() {
            for &inst in segment.code.iter().rev() {
                let runs_elsewhere = self.callee(inst).is_some()
                    || is_remade(module, inst) && self.outlives.get(inst.word(2));
                inst.for_each_id(|_, id| {
                    if runs_elsewhere || self.place.get(id).is_some_and(|own| own as usize != place)
                    {
                        self.outlives.set(id, true);
                    }
                });
            }
        }
    }
}
