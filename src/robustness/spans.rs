//! Pointers into buffers that are known only at run time: parameters, results of calls, and variable
//! pointers.
//!
//! Beside each such pointer the shader computes its *span*, a `uvec2` of its buffer's range and its
//! offset in that. A variable that holds pointers gets a *shadow* of the same shape that holds their
//! spans, and whatever moves a pointer is repeated for the span.

use std::collections::BTreeMap;

use rspirv::spirv::{Decoration, GlslStd450Op, Op, StorageClass};

use super::offsets::{Base, Pointer, Term};
use super::tables::narrow;
use super::{Pass, Traced};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, IdMap, Instruction, Instructions, Module, Scalar, Section};

/// The offset of a pointer that has left the 32 bits in which any range lies. It stays there.
const LOST: u32 = u32::MAX;
/// The span of a pointer into a buffer that is not checked, with room to move either way.
const UNCHECKED: [u32; 2] = [LOST - 1, LOST / 2];

/// How a type has to do with pointers into buffers.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Carries {
    #[default]
    Nothing,
    /// It is one.
    Pointer,
    /// It is an array or a structure with one in it.
    Aggregate,
    /// It points to a variable of either kind.
    Holder,
}

pub fn carriers(module: &Module) -> IdMap<Carries> {
    use StorageClass::{StorageBuffer, Uniform};
    let mut all = module.id_map();
    for inst in module.section(Section::Globals) {
        let carries = |&ty: &Id| all.get(ty) != Carries::Nothing;
        let kind = match inst.op() {
            Op::TypePointer if [StorageBuffer as u32, Uniform as u32].contains(&inst.word(2)) => {
                Carries::Pointer
            }
            Op::TypePointer if carries(&inst.word(3)) => Carries::Holder,
            Op::TypeArray | Op::TypeStruct if inst.tail(2).iter().any(carries) => {
                Carries::Aggregate
            }
            _ => continue,
        };
        all.set(inst.word(1), kind);
    }
    all
}

/// The bytes of a span's range from its pointer on, made at the cursor.
pub fn rest(editor: &mut Editor, span: Id) -> Id {
    let uint = editor.scalar(Scalar::Unsigned);
    let [range, offset] = halves(editor, span);
    let offset = editor.glsl(GlslStd450Op::UMin, uint, &[offset, range]);
    editor.value(Op::ISub, uint, &[range, offset])
}

fn halves(editor: &mut Editor, span: Id) -> [Id; 2] {
    let uint = editor.scalar(Scalar::Unsigned);
    [0, 1].map(|at| editor.value(Op::CompositeExtract, uint, &[span, at]))
}

/// `offset`, moved by `count` strides: back if `is_back` holds.
fn step(editor: &mut Editor, offset: Id, count: Id, stride: u32, is_back: Option<Id>) -> Id {
    let (uint, boolean) = (editor.scalar(Scalar::Unsigned), editor.boolean());
    let (stride, lost) = (editor.uint(stride), editor.uint(LOST));
    let bytes = editor.value(Op::IMul, uint, &[count, stride]);
    let mut room = editor.value(Op::ISub, uint, &[lost, offset]);
    let mut moved = editor.value(Op::IAdd, uint, &[offset, bytes]);
    if let Some(is_back) = is_back {
        let is_kept = editor.value(Op::INotEqual, boolean, &[offset, lost]);
        let is_back = editor.value(Op::LogicalAnd, boolean, &[is_back, is_kept]);
        let back = editor.value(Op::ISub, uint, &[offset, bytes]);
        room = editor.value(Op::Select, uint, &[is_back, offset, room]);
        moved = editor.value(Op::Select, uint, &[is_back, back, moved]);
    }
    let most = editor.value(Op::UDiv, uint, &[room, stride]);
    let fits = editor.value(Op::ULessThanEqual, boolean, &[count, most]);
    editor.value(Op::Select, uint, &[fits, moved, lost])
}

impl<'a> Pass<'_, 'a> {
    pub(super) fn carries(&self, id: Id) -> Carries {
        self.carriers.get(self.module.type_of(id).unwrap_or(0))
    }

    /// The type of the span or the shadow of a value of type `ty`.
    pub(super) fn shadow_type(&mut self, ty: Id) -> Id {
        if let known @ 1.. = self.shadows.get(ty) {
            return known;
        }
        let shadow = match (self.carriers.get(ty), self.module.def(ty)) {
            (Carries::Holder, Some(inst)) => {
                let held = self.shadow_type(inst.word(3));
                self.editor.pointer(StorageClass::Private, held)
            }
            (Carries::Aggregate, Some(inst)) if inst.is(Op::TypeArray) => {
                let element = self.shadow_type(inst.word(2));
                self.editor.array(element, inst.word(3))
            }
            (Carries::Aggregate, Some(inst)) => {
                let members: Vec<_> = inst.tail(2).iter().map(|&it| self.shadow_type(it)).collect();
                self.editor.ty(Op::TypeStruct, &members)
            }
            _ => self.editor.numbers(Scalar::Unsigned, 2),
        };
        self.shadows.set(ty, shadow);
        shadow
    }

    /// The span or the shadow of a value that `inst` uses. It leaves the cursor before `inst`.
    pub(super) fn shadow(&mut self, inst: Instruction, id: Id) -> Id {
        let (module, ty) = (self.module, self.module.type_of(id).unwrap_or(0));
        if let Some(pointer) = self.buffer(id) {
            return self.span(inst, &pointer);
        }
        self.editor.before(inst);
        if let known @ 1.. = self.shadows.get(id) {
            return known;
        }
        let (shadow_type, def) = (self.shadow_type(ty), module.def(id).unwrap_or(inst));
        match (self.carries(id), def.op()) {
            (Carries::Holder, _) => self.shadow_variable(id),
            (Carries::Pointer, op) if !matches!(op, Op::ConstantNull | Op::Undef) => {
                let span = UNCHECKED.map(|it| self.editor.uint(it));
                self.editor.constant(Op::ConstantComposite, shadow_type, &span)
            }
            _ => self.editor.null(shadow_type),
        }
    }

    /// The shadow of a variable that holds pointers, or of a parameter that points to one.
    pub(super) fn shadow_variable(&mut self, id: Id) -> Id {
        if self.shadows.get(id) == 0 {
            let held = self.module.type_of(id).and_then(|ty| self.module.pointee(ty));
            let held = self.shadow_type(held.unwrap_or(0));
            self.shadows.set(id, self.tables.private(&mut self.editor, held));
        }
        self.shadows.get(id)
    }

    fn span(&mut self, inst: Instruction, pointer: &Pointer) -> Id {
        let editor = self.editor.before(inst);
        let fixed = editor.uint(pointer.fixed.try_into().unwrap_or(LOST));
        let (range, mut offset) = match pointer.base {
            Base::Span(span) if pointer.fixed == 0 && pointer.terms.is_empty() => return span,
            Base::Span(span) => {
                let [range, offset] = halves(editor, span);
                (range, step(editor, offset, fixed, 1, None))
            }
            Base::Start(descriptor) => (self.tables.word(editor, inst, descriptor), fixed),
        };
        for &Term { index, stride, .. } in &pointer.terms {
            let index = narrow(editor, index);
            offset = step(editor, offset, index, stride, None);
        }
        let uvec2 = editor.numbers(Scalar::Unsigned, 2);
        editor.value(Op::CompositeConstruct, uvec2, &[range, offset])
    }

    /// Notes the span or the shadow of `id`.
    pub(super) fn set_shadow(&mut self, id: Id, shadow: Id) {
        let pointee = self.module.type_of(id).and_then(|ty| self.module.pointee(ty));
        match pointee.filter(|_| self.carries(id) == Carries::Pointer) {
            Some(ty) => {
                self.pointers.add_root(id, Traced::Buffer(Pointer::new(Base::Span(shadow), ty)))
            }
            None => _ = self.shadows.set(id, shadow),
        }
    }

    /// Where the first operand of an `OpPtrAccessChain` points once its signed element is applied.
    pub(super) fn element(&mut self, inst: Instruction, base: &Pointer) -> Result<Pointer> {
        let (module, element) = (self.module, inst.word(4));
        let stride = module.type_of(inst.word(3));
        let stride = stride.and_then(|ty| module.decoration(ty, Decoration::ArrayStride));
        let (Some(stride @ 1..), Some(ty)) = (stride, module.type_of(element)) else {
            return Err(module.invalid(inst, "its base has no stride"));
        };
        let (span, editor) = (self.span(inst, base), &mut self.editor);
        let (boolean, uint, zero) =
            (editor.boolean(), editor.scalar(Scalar::Unsigned), editor.null(ty));
        let is_back = editor.value(Op::SLessThan, boolean, &[element, zero]);
        let mut count = narrow(editor, element);
        if module.number(ty).is_some_and(|it| it.width > 32) {
            // A negative one has come out huge, where its low half is wanted.
            let low = editor.value(Op::UConvert, uint, &[element]);
            let again = editor.value(Op::SConvert, ty, &[low]);
            let is_small = editor.value(Op::IEqual, boolean, &[again, element]);
            let far = editor.uint(1 << 31);
            count = editor.value(Op::Select, uint, &[is_small, low, far]);
        }
        let count = editor.glsl(GlslStd450Op::SAbs, uint, &[count]);
        let [range, offset] = halves(editor, span);
        let offset = step(editor, offset, count, stride, Some(is_back));
        let uvec2 = editor.numbers(Scalar::Unsigned, 2);
        Ok(base.moved_to(Base::Span(editor.value(Op::CompositeConstruct, uvec2, &[range, offset]))))
    }

    /// Repeats for spans an instruction that moves pointers. False if it is no such instruction.
    pub(super) fn mirror(&mut self, inst: Instruction<'a>) -> bool {
        if matches!(inst.op(), Op::Store | Op::CopyMemory)
            && self.carries(inst.word(1)) == Carries::Holder
        {
            let operands = [1, 2].map(|at| self.shadow(inst, inst.word(at)));
            self.editor.emit(inst.op(), &operands);
            return true;
        }
        let Some(ty) = inst.result_type() else { return false };
        // The words of the operands that have shadows, and of all that are needed.
        let (shadowed, end) = match (inst.op(), self.carriers.get(ty)) {
            (_, Carries::Nothing) => return false,
            (Op::Phi, _) => return self.start_phi(inst),
            (Op::Variable, _) => return self.initialize(inst),
            (Op::Select, Carries::Pointer) => return self.select(inst),
            (Op::Load, _) => (3..4, 4),
            (Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject, Carries::Holder)
            | (Op::CopyObject, Carries::Aggregate)
            | (Op::CompositeExtract, _) => (3..4, inst.words().len()),
            (Op::CompositeInsert, _) if self.carries(inst.word(3)) == Carries::Nothing => {
                let shadow = self.shadow(inst, inst.word(4));
                self.set_shadow(inst.word(2), shadow);
                return true;
            }
            (Op::CompositeInsert, _) => (3..5, inst.words().len()),
            (Op::CompositeConstruct, _) => (3..inst.words().len(), inst.words().len()),
            _ => return false,
        };
        let operand = |at| match shadowed.contains(&at) {
            true => self.shadow(inst, inst.word(at)),
            false => inst.word(at),
        };
        let operands: Vec<_> = (3..end).map(operand).collect();
        let ty = self.shadow_type(ty);
        let shadow = self.editor.before(inst).value(inst.op(), ty, &operands);
        self.set_shadow(inst.word(2), shadow);
        true
    }

    fn select(&mut self, inst: Instruction) -> bool {
        let [first, second] = [4, 5].map(|at| self.shadow(inst, inst.word(at)));
        let (ty, editor) = (self.shadow_type(inst.word(1)), &mut self.editor);
        let condition = editor.splat_condition(inst.word(3), 2);
        let span = editor.value(Op::Select, ty, &[condition, first, second]);
        self.set_shadow(inst.word(2), span);
        true
    }

    /// Gives the shadow of a variable its initializer's, where the current function's code starts.
    fn initialize(&mut self, variable: Instruction) -> bool {
        if let Some(first) = self.first.filter(|_| variable.word(4) != 0) {
            let operands = [2, 4].map(|at| self.shadow(first, variable.word(at)));
            self.editor.emit(Op::Store, &operands);
        }
        true
    }

    /// The span of an `OpPhi` goes through a variable, since guards give its blocks new labels.
    fn start_phi(&mut self, phi: Instruction<'a>) -> bool {
        let ty = self.shadow_type(phi.word(1));
        let variable = self.tables.private(&mut self.editor, ty);
        let last = self.last_phi(phi);
        let span = self.editor.after(last).value(Op::Load, ty, &[variable]);
        self.set_shadow(phi.word(2), span);
        self.phis.push((phi, variable));
        true
    }

    fn last_phi(&mut self, phi: Instruction<'a>) -> Instruction<'a> {
        if self.last_phi.is_none_or(|last| last.offset() < phi.offset() || self.phis.is_empty()) {
            let words = self.module.words();
            let rest = Instructions::new(words, phi.offset()..words.len());
            let head = rest.take_while(|it| matches!(it.op(), Op::Phi | Op::Line | Op::NoLine));
            self.last_phi = head.filter(|it| it.is(Op::Phi)).last();
        }
        self.last_phi.unwrap_or(phi)
    }

    /// Fills the variables of a function's `OpPhi`s, now that all of its pointers are traced.
    pub(super) fn finish_phis(&mut self, function: usize) {
        if self.phis.is_empty() {
            return;
        }
        // For each block, its merge instruction, or else its branch.
        let (mut ends, mut block) = (BTreeMap::new(), 0);
        for inst in self.module.body(function) {
            match inst.op() {
                Op::Label => block = inst.word(1),
                Op::LoopMerge
                | Op::SelectionMerge
                | Op::Branch
                | Op::BranchConditional
                | Op::Switch => {
                    ends.entry(block).or_insert(inst);
                }
                _ => {}
            }
        }
        for (phi, variable) in std::mem::take(&mut self.phis) {
            for pair in phi.tail(3).chunks_exact(2) {
                if let Some(&end) = ends.get(&pair[1]) {
                    let span = self.shadow(end, pair[0]);
                    self.editor.emit(Op::Store, &[variable, span]);
                }
            }
        }
    }
}
