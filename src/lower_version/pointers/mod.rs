//! `OpPtrEqual`, `OpPtrNotEqual` and `OpPtrDiff`, which came with SPIR-V 1.4.
//!
//! Earlier versions cannot look at a logical pointer. So each pointer that may reach a comparison
//! gets a *path* beside it: an array of its indices from the last to the first, then the id of its
//! variable, then zeros. Where a pointer is passed or returned, its path goes through a private
//! variable. One is enough for each parameter and function, since no shader recurses. A pointer that
//! is [`stored`] takes its path along.

mod stored;

use std::collections::BTreeMap;

use rspirv::spirv::{Op, StorageClass};

use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, IdMap, Instruction, Module, Scalar, Section, instructions};

struct Paths<'e, 'm, 'a> {
    editor: &'e mut Editor<'m, 'a>,
    ty: Id,
    length: u32,
    /// The path of each pointer that has been asked for.
    of: IdMap<Id>,
    /// The pointers whose paths are still to be defined.
    open: Vec<Id>,
    /// For each parameter and function: the instructions that give it a value, with that value.
    writers: BTreeMap<Id, Vec<(Instruction<'a>, Id)>>,
    /// The private variable for each of those that has one.
    holders: IdMap<Id>,
}

pub(super) fn lower(words: &[u32]) -> Result<Option<Vec<u32>>> {
    let is_comparison =
        |it: &Instruction| matches!(it.op(), Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff);
    if !instructions(words).any(|it| is_comparison(&it)) {
        return Ok(None);
    }
    let module = &Module::parse(words)?;
    let mut editor = Editor::new(module);
    let mut paths = Paths::new(&mut editor);
    paths.declare_pairs()?;
    for inst in module.section(Section::Functions) {
        if is_comparison(&inst) {
            paths.compare(inst)
        } else {
            paths.use_pairs(inst)
        }
        while let Some(pointer) = paths.open.pop() {
            let why = "SPIR-V 1.3 cannot compare a pointer that an unknown instruction made";
            paths.define(pointer).ok_or_else(|| module.unsupported(inst, why))?;
        }
    }
    editor.finish()
}

/// The most indices that lead into any variable.
fn depth(module: &Module) -> u32 {
    let mut depths: IdMap<u32> = module.id_map();
    for inst in module.section(Section::Globals) {
        let parts = match inst.op() {
            Op::TypeStruct => inst.tail(2),
            Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray => {
                inst.tail(2).get(..1).unwrap_or_default()
            }
            _ => continue,
        };
        let deepest = parts.iter().map(|&it| depths.get(it)).max();
        depths.set(inst.word(1), 1 + deepest.unwrap_or(0));
    }
    let types = module.variables().filter_map(|it| module.pointee(it.word(1)));
    types.map(|it| depths.get(it)).max().unwrap_or(0)
}

impl<'e, 'm, 'a> Paths<'e, 'm, 'a> {
    fn new(editor: &'e mut Editor<'m, 'a>) -> Self {
        let module = editor.module();
        let (mut writers, mut function) = (BTreeMap::<_, Vec<_>>::new(), 0);
        for inst in module.section(Section::Functions) {
            let mut write = |to, value| writers.entry(to).or_default().push((inst, value));
            match inst.op() {
                Op::Function => function = inst.word(2),
                Op::ReturnValue => write(function, inst.word(1)),
                Op::FunctionCall => {
                    let callee = module.function_index(inst.word(3)).into_iter();
                    let pairs = callee.flat_map(|it| module.parameters(it)).zip(inst.tail(4));
                    pairs.for_each(|(parameter, &value)| write(parameter.word(2), value));
                }
                _ => {}
            }
        }
        let (uint, length) = (editor.scalar(Scalar::Unsigned), depth(module) + 1);
        let count = editor.uint(length);
        let (ty, of, holders) = (editor.array(uint, count), module.id_map(), module.id_map());
        Paths { editor, ty, length, of, open: Vec::new(), writers, holders }
    }

    /// The id that the path of `pointer` has, or is to have.
    fn path(&mut self, pointer: Id) -> Id {
        if self.of.get(pointer) != 0 {
            return self.of.get(pointer);
        }
        let path = match self.editor.module().def(pointer).map(Instruction::op) {
            Some(Op::Variable) => {
                let mut words = vec![self.editor.uint(0); self.length as usize];
                words[0] = self.editor.uint(pointer);
                self.editor.constant(Op::ConstantComposite, self.ty, &words)
            }
            None | Some(Op::ConstantNull | Op::Undef) => return self.editor.null(self.ty),
            _ => {
                self.open.push(pointer);
                self.editor.id()
            }
        };
        self.of.set(pointer, path);
        path
    }

    /// The elements of a pointer's path, taken at the cursor.
    fn words(&mut self, pointer: Id) -> Vec<Id> {
        let (path, uint) = (self.path(pointer), self.editor.scalar(Scalar::Unsigned));
        (0..self.length)
            .map(|at| self.editor.value(Op::CompositeExtract, uint, &[path, at]))
            .collect()
    }

    fn compare(&mut self, inst: Instruction) {
        self.editor.replace(inst);
        let ([a, b], head) =
            ([3, 4].map(|it| self.words(inst.word(it))), [inst.word(1), inst.word(2)]);
        let editor = &mut *self.editor;
        if inst.is(Op::PtrDiff) {
            let uint = editor.scalar(Scalar::Unsigned);
            let difference = editor.value(Op::ISub, uint, &[a[0], b[0]]);
            let is_word = editor.module().number(head[0]).is_some_and(|it| it.width == 32);
            let op = if is_word { Op::Bitcast } else { Op::SConvert };
            return editor.emit_parts(op, &[&head, &[difference]]);
        }
        let mut equal = editor.constant(Op::ConstantTrue, head[0], &[]);
        for (a, b) in a.into_iter().zip(b) {
            let same = editor.value(Op::IEqual, head[0], &[a, b]);
            equal = editor.value(Op::LogicalAnd, head[0], &[equal, same]);
        }
        let op = if inst.is(Op::PtrEqual) { Op::CopyObject } else { Op::LogicalNot };
        editor.emit_parts(op, &[&head, &[equal]]);
    }

    /// Defines the path of `pointer` just after that, unless it comes from where no path goes.
    fn define(&mut self, pointer: Id) -> Option<()> {
        let (module, uint) = (self.editor.module(), self.editor.scalar(Scalar::Unsigned));
        let inst = module.def(pointer)?;
        let function = module.function_at(inst.offset())?;
        self.editor.after(inst);
        let (op, operands) = match inst.op() {
            Op::CopyObject | Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain => {
                let (mut words, mut indices) = (self.words(inst.word(3)), inst.tail(4).iter());
                if inst.is(Op::PtrAccessChain) {
                    let operands = [words[0], self.editor.as_uint(*indices.next()?)];
                    words[0] = self.editor.value(Op::IAdd, uint, &operands);
                }
                let indices = indices.rev().map(|&it| self.editor.as_uint(it));
                (Op::CompositeConstruct, indices.chain(words).take(self.length as usize).collect())
            }
            Op::Select => {
                let [a, b] = [4, 5].map(|it| self.words(inst.word(it)));
                let select = |(a, b)| self.editor.value(Op::Select, uint, &[inst.word(3), a, b]);
                (Op::CompositeConstruct, a.into_iter().zip(b).map(select).collect())
            }
            Op::Phi => {
                let pairs = inst.tail(3).chunks_exact(2);
                (Op::Phi, pairs.flat_map(|it| [self.path(it[0]), it[1]]).collect())
            }
            Op::FunctionParameter => {
                (Op::Load, vec![self.holder(pointer, module.prologue_end(function)?)])
            }
            Op::FunctionCall => (Op::Load, vec![self.holder(inst.word(3), inst)]),
            Op::Load => (Op::Load, vec![self.member(inst.word(3), 1, self.ty)]),
            Op::CompositeExtract => (Op::CompositeExtract, [inst.tail(3), &[1]].concat()),
            _ => return None,
        };
        self.editor.emit_parts(op, &[&[self.ty, self.of.get(pointer)], &operands]);
        Some(())
    }

    /// The private variable with the path of what a parameter or a function was last given.
    /// The cursor ends after `reader`.
    fn holder(&mut self, of: Id, reader: Instruction) -> Id {
        if self.holders.get(of) == 0 {
            let holder = self.editor.variable(StorageClass::Private, self.ty);
            self.holders.set(of, holder);
            for (writer, value) in self.writers.remove(&of).unwrap_or_default() {
                let path = self.path(value);
                self.editor.before(writer).emit(Op::Store, &[holder, path]);
            }
        }
        self.editor.after(reader);
        self.holders.get(of)
    }
}
