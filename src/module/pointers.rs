//! What each pointer points to: a root, which is usually a variable, and a path of indices.
//!
//! A pass names the roots that it cares about. [`Pointers`] follows them through access chains and
//! copies, so that the pass sees one path however the shader spelled it, and tells how each
//! instruction uses them.
//!
//! A parameter may point somewhere else in each call, so it is a root of its own:
//! [`Module::arguments`] says what a call binds to it. The same goes for a variable pointer. SPIR-V
//! allows neither into an input, an output or push constants.

use rspirv::spirv::{GlslStd450Op, Op};

use super::{Id, IdMap, Instruction, Module};
use crate::limits;

/// The most indices that a valid pointer can have. A longer path is cut.
const LONGEST_PATH: usize = limits::TYPE_DEPTH;

/// Where a pointer points.
#[derive(Debug)]
pub struct Pointer<'p, T> {
    /// The variable, or other root, that it derives from.
    pub root: Id,
    /// What the pass gave with that root.
    pub data: &'p T,
    /// The indices of all the access chains between the root and the pointer.
    pub path: &'p [Id],
}

/// What an instruction does with a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// It is an access chain or a copy, and so makes another pointer.
    Derives,
    /// It is an `OpLoad`, or an `OpCopyMemory` from there.
    Reads,
    /// It is an `OpStore`, or an `OpCopyMemory`, `Modf` or `Frexp` to there.
    Writes,
    /// It is an `InterpolateAtCentroid`, `InterpolateAtSample` or `InterpolateAtOffset`.
    Interpolates,
    /// Anything else, such as an atomic, a call or an unknown instruction.
    Other,
}

/// One operand that is a pointer.
#[derive(Debug)]
pub struct PointerUse<'p, 'a, T> {
    /// The instruction.
    pub inst: Instruction<'a>,
    /// The index of the operand's word.
    pub operand: usize,
    /// What the instruction does with the operand.
    pub usage: Usage,
    /// Where the operand points; for [`Usage::Derives`], where the result does.
    pub pointer: Pointer<'p, T>,
}

/// A root, by its index, and a path, by its place in [`Pointers::indices`].
#[derive(Clone, Copy, Debug)]
struct Node {
    root: u32,
    start: u32,
    end: u32,
}

/// The pointers that derive from some roots. Each root carries a `T` of the pass's.
#[derive(Debug)]
pub struct Pointers<'m, 'a, T = ()> {
    module: &'m Module<'a>,
    roots: Vec<(Id, T)>,
    /// For each pointer, one more than its index in `nodes`.
    index: IdMap<u32>,
    nodes: Vec<Node>,
    indices: Vec<Id>,
    uses: Vec<(Instruction<'a>, usize)>,
}

impl<'m, 'a, T> Pointers<'m, 'a, T> {
    /// No roots yet, for a pass that walks the code itself and calls [`follow`](Self::follow).
    pub fn new(module: &'m Module<'a>) -> Self {
        let (roots, nodes, indices, uses) = Default::default();
        Pointers { module, roots, index: module.id_map(), nodes, indices, uses }
    }

    /// Follows `roots` through `code`, and records their [`uses`](Self::uses).
    pub fn find(
        module: &'m Module<'a>,
        roots: impl IntoIterator<Item = (Id, T)>,
        code: impl Iterator<Item = Instruction<'a>>,
    ) -> Self {
        let mut pointers = Self::new(module);
        roots.into_iter().for_each(|(root, data)| pointers.add_root(root, data));
        if !pointers.is_empty() {
            code.for_each(|inst| {
                if pointers.has_any(inst.tail(1)) {
                    pointers.record_uses(inst);
                }
            });
        }
        pointers
    }

    /// Makes `id` a root.
    pub fn add_root(&mut self, id: Id, data: T) {
        self.define(id, Node { root: self.roots.len() as u32, start: 0, end: 0 });
        self.roots.push((id, data));
    }

    /// Gives `id` the root and the path of `pointer`, as for an image that is loaded from it.
    pub fn alias(&mut self, id: Id, pointer: Id) {
        self.index.set(id, self.index.get(pointer));
    }

    /// If `inst` is an access chain or a copy of one of the pointers, adds its result and gives true.
    pub fn follow(&mut self, inst: Instruction) -> bool {
        let Some(base) = self.node(inst.word(3)).filter(|_| inst.derives_pointer()) else {
            return false;
        };
        if inst.tail(4).is_empty() {
            self.alias(inst.word(2), inst.word(3));
            return true;
        }
        let start = self.indices.len();
        self.indices.extend_from_within(base.start as usize..base.end as usize);
        self.indices.extend_from_slice(inst.tail(4));
        self.indices.truncate(start + LONGEST_PATH);
        self.define(
            inst.word(2),
            Node { start: start as u32, end: self.indices.len() as u32, ..base },
        );
        true
    }

    /// Where `id` points, if it derives from a root.
    #[inline]
    pub fn get(&self, id: Id) -> Option<Pointer<'_, T>> {
        let node = self.node(id)?;
        let (root, data) = &self.roots[node.root as usize];
        let path = &self.indices[node.start as usize..node.end as usize];
        Some(Pointer { root: *root, data, path })
    }

    /// Whether `id` derives from a root.
    #[inline]
    pub fn has(&self, id: Id) -> bool {
        self.index.get(id) != 0
    }

    /// Whether any of `words`, taken as an id, does. This quick test lets a walk skip most code.
    #[inline]
    pub fn has_any(&self, words: &[u32]) -> bool {
        self.index.has_any(words)
    }

    /// Whether there is no root.
    pub fn is_empty(&self) -> bool {
        self.roots.is_empty()
    }

    /// The operands that [`find`](Self::find) met, in the code's order. Debug information is left
    /// out: the editor keeps that in step.
    pub fn uses(&self) -> impl Iterator<Item = PointerUse<'_, 'a, T>> {
        self.uses.iter().filter_map(|&(inst, operand)| {
            let usage = self.module.usage(inst, operand);
            let pointer = self.get(inst.word(if usage == Usage::Derives { 2 } else { operand }))?;
            Some(PointerUse { inst, operand, usage, pointer })
        })
    }

    /// The [`uses`](Self::uses) that do more than make another pointer.
    pub fn accesses(&self) -> impl Iterator<Item = PointerUse<'_, 'a, T>> {
        self.uses().filter(|it| it.usage != Usage::Derives)
    }

    fn record_uses(&mut self, inst: Instruction<'a>) {
        if self.follow(inst) {
            self.uses.push((inst, 3));
        } else if !self.module.is_non_semantic(inst) {
            inst.for_each_possible_id(|operand, id| {
                if self.has(id) {
                    self.uses.push((inst, operand));
                }
            });
        }
    }

    #[inline]
    fn node(&self, id: Id) -> Option<Node> {
        self.nodes.get((self.index.get(id) as usize).checked_sub(1)?).copied()
    }

    fn define(&mut self, id: Id, node: Node) {
        self.nodes.push(node);
        self.index.set(id, self.nodes.len() as u32);
    }
}

impl Instruction<'_> {
    /// Whether it is an access chain or a copy: word 3 is the base, and any indices follow.
    #[inline]
    pub fn derives_pointer(self) -> bool {
        self.is(Op::AccessChain) || self.is(Op::InBoundsAccessChain) || self.is(Op::CopyObject)
    }
}

impl<'a> Module<'a> {
    /// What `inst` does with the pointer in its word `operand`.
    pub fn usage(&self, inst: Instruction, operand: usize) -> Usage {
        use GlslStd450Op::*;
        match (inst.op(), operand) {
            (_, 3) if inst.derives_pointer() => Usage::Derives,
            (Op::Load, 3) | (Op::CopyMemory, 2) => Usage::Reads,
            (Op::Store | Op::CopyMemory, 1) => Usage::Writes,
            (Op::ExtInst, _) => match (self.glsl_op(inst), operand) {
                (Some(Modf | Frexp), 6) => Usage::Writes,
                (Some(InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset), 5) => {
                    Usage::Interpolates
                }
                _ => Usage::Other,
            },
            _ => Usage::Other,
        }
    }

    /// The instruction of `GLSL.std.450` that `inst` is.
    pub fn glsl_op(&self, inst: Instruction) -> Option<GlslStd450Op> {
        let set = self.def_as(inst.word(3), Op::ExtInstImport).filter(|_| inst.is(Op::ExtInst))?;
        GlslStd450Op::from_u32(inst.word(4)).filter(|_| set.string_is(2, "GLSL.std.450"))
    }

    /// The type that the value `pointer` points to.
    pub fn pointee_of(&self, pointer: Id) -> Option<Id> {
        self.pointee(self.type_of(pointer)?)
    }

    /// Each parameter of the function that `call` calls, with its argument.
    pub fn arguments(&self, call: Instruction<'a>) -> impl Iterator<Item = (Id, Id)> + use<'_, 'a> {
        let callee = self.function_index(call.word(3)).into_iter();
        let parameters = callee.flat_map(|callee| self.parameters(callee)).map(|it| it.word(2));
        parameters.zip(call.tail(4).iter().copied())
    }
}
