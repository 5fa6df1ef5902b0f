//! Pointers in variables and composites. Each becomes a structure of itself and its path, so the two
//! stay together however they are reached or copied.

use rspirv::spirv::{Op, StorageClass};

use super::Paths;
use crate::error::Result;
use crate::module::{Id, Instruction, Module, Section};

/// Whether a variable may hold pointers of type `ty`, and a comparison take them.
fn is_comparable(module: &Module, ty: Id) -> bool {
    let classes = [StorageClass::StorageBuffer as u32, StorageClass::Workgroup as u32];
    module.def_as(ty, Op::TypePointer).is_some_and(|it| classes.contains(&it.word(2)))
}

fn is_pointer(module: &Module, value: Id) -> bool {
    module.type_of(value).is_some_and(|ty| is_comparable(module, ty))
}

impl<'a> Paths<'_, '_, 'a> {
    /// The structure that holds a pointer of type `ty`.
    fn pair(&mut self, ty: Id) -> Id {
        self.editor.ty(Op::TypeStruct, &[ty, self.ty])
    }

    /// Changes the types that hold pointers. They move behind the structures that they now name, with
    /// all that depends on them.
    pub(super) fn declare_pairs(&mut self) -> Result<()> {
        let (module, mut moved) = (self.editor.module(), Vec::new());
        let mut has_moved = module.id_map();
        let held = |inst: Instruction| match inst.op() {
            Op::TypeStruct => 2..inst.words().len(),
            Op::TypeArray => 2..3,
            Op::TypePointer => 3..4,
            _ => 0..0,
        };
        for inst in module.section(Section::Globals) {
            let mut moves = held(inst).any(|at| is_comparable(module, inst.word(at)));
            inst.for_each_id(|_, id| moves |= has_moved.get(id));
            if let Some(id) = inst.result().filter(|_| moves) {
                has_moved.set(id, true);
                moved.push(inst);
                self.editor.remove(inst);
            }
        }
        let mut initialized = Vec::new();
        for inst in moved {
            let mut words = inst.words().to_vec();
            for at in held(inst).filter(|&at| is_comparable(module, inst.word(at))) {
                words[at] = self.pair(words[at]);
            }
            if inst.is(Op::Variable) && is_pointer(module, inst.word(4)) {
                words.truncate(4);
                initialized.push(inst);
            } else if inst.is(Op::ConstantComposite) || inst.is(Op::SpecConstantComposite) {
                // A constant pointer is null.
                for part in words.iter_mut().skip(3).filter(|it| is_pointer(module, **it)) {
                    let pair = self.pair(module.type_of(*part).unwrap_or(0));
                    *part = self.editor.null(pair);
                }
            }
            self.editor.append(Section::Globals, inst.op(), &[&words[1..]]);
        }
        for entry in module.entry_points().filter(|_| !initialized.is_empty()) {
            self.editor.after(module.entry_start(entry)?.1);
            initialized.iter().for_each(|it| self.store(it.word(2), it.word(4)));
        }
        Ok(())
    }

    /// Rewrites an instruction if it puts a pointer into a variable or a composite, or takes one out.
    pub(super) fn use_pairs(&mut self, inst: Instruction<'a>) {
        let module = self.editor.module();
        let (head, gives_one) = ([inst.word(1), inst.word(2)], is_comparable(module, inst.word(1)));
        match inst.op() {
            Op::Load if gives_one => {
                self.editor.replace(inst);
                let member = self.member(inst.word(3), 0, head[0]);
                self.editor.emit_parts(Op::Load, &[&head, &[member], inst.tail(4)]);
            }
            Op::CompositeExtract if gives_one => {
                self.editor.replace(inst).emit_parts(Op::CompositeExtract, &[inst.tail(1), &[0]]);
            }
            Op::Store if is_pointer(module, inst.word(2)) => {
                self.editor.replace(inst);
                self.store(inst.word(1), inst.word(2));
            }
            Op::Variable if is_pointer(module, inst.word(4)) => {
                self.editor.replace(inst).emit_parts(Op::Variable, &[&head, &[inst.word(3)]]);
                let function = module.function_at(inst.offset());
                self.editor.after(function.and_then(|it| module.prologue_end(it)).unwrap_or(inst));
                self.store(inst.word(2), inst.word(4));
            }
            Op::CompositeConstruct | Op::CompositeInsert => {
                let end = if inst.is(Op::CompositeInsert) { 4 } else { inst.words().len() };
                for at in (3..end).filter(|&at| is_pointer(module, inst.word(at))) {
                    let pair = self.pair(module.type_of(inst.word(at)).unwrap_or(0));
                    let parts = [inst.word(at), self.path(inst.word(at))];
                    let pair = self.editor.before(inst).value(Op::CompositeConstruct, pair, &parts);
                    self.editor.set_word(inst, at, pair);
                }
            }
            _ => {}
        }
    }

    /// A pointer to one member of the structure at `address`, made at the cursor.
    pub(super) fn member(&mut self, address: Id, member: u32, ty: Id) -> Id {
        let module = self.editor.module();
        let class =
            module.type_of(address).and_then(|it| StorageClass::from_u32(module.def(it)?.word(2)));
        let ty = self.editor.pointer(class.unwrap_or(StorageClass::Function), ty);
        let operands = [address, self.editor.uint(member)];
        self.editor.value(Op::AccessChain, ty, &operands)
    }

    fn store(&mut self, address: Id, pointer: Id) {
        let ty = self.editor.module().type_of(pointer).unwrap_or(0);
        for (index, ty, value) in [(0, ty, pointer), (1, self.ty, self.path(pointer))] {
            let member = self.member(address, index, ty);
            self.editor.emit(Op::Store, &[member, value]);
        }
    }
}
