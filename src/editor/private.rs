//! Points a shader's code at new variables, mostly private ones, in place of some of its inputs and
//! outputs.

use std::collections::BTreeMap;

use rspirv::spirv::{Decoration, GlslStd450Op, Op, StorageClass};

use super::Editor;
use crate::error::{Error, Result};
use crate::limits;
use crate::module::{EntryPoint, Id, Instruction, Module, Section, Slot};

/// What has become of a pointer.
#[derive(Clone, Copy)]
enum Pointer {
    /// It points into a new variable of this class, and has this id now.
    Moved(Id, StorageClass),
    /// It points to a block with moved members, or to all such blocks unless `vertex` picks one.
    Block { whole: Slot, vertex: Option<Id> },
}

struct Redirect<'e, 'm, 'a> {
    module: &'m Module<'a>,
    editor: &'e mut Editor<'m, 'a>,
    pointers: BTreeMap<Id, Pointer>,
    /// The new variable for each block's variable and member.
    members: BTreeMap<(Id, u32), Slot>,
    /// How many members have been copied one by one.
    copied: usize,
    /// The instructions that interpolate an input which has moved.
    interpolations: Vec<Instruction<'a>>,
}

impl<'a> Editor<'_, 'a> {
    /// Declares a private variable for each of `slots`, and makes the module's code use that instead.
    ///
    /// The slots themselves stay, unused: copy to or from them, or [`delete`](Self::delete) one that
    /// is a whole variable. This edits the instructions that use them, so call it once for each
    /// variable, and do not replace those instructions too.
    pub fn make_private(&mut self, entry: EntryPoint, slots: &[Slot]) -> Result<Vec<Slot>> {
        self.redirect(entry, slots, StorageClass::Private)
    }

    /// [`make_private`](Self::make_private), with new variables of any class. An input or output
    /// still needs its location.
    pub fn redirect(
        &mut self,
        entry: EntryPoint,
        slots: &[Slot],
        class: StorageClass,
    ) -> Result<Vec<Slot>> {
        let (moved, interpolations) = self.redirect_loads(entry, slots, class)?;
        match interpolations.first() {
            Some(&inst) => {
                Err(self.module.unsupported(inst, "it interpolates an input that must be replaced"))
            }
            None => Ok(moved),
        }
    }

    /// [`redirect`](Self::redirect), which also returns the `InterpolateAt…` instructions on the
    /// slots. The caller must replace those.
    pub fn redirect_loads(
        &mut self,
        entry: EntryPoint,
        slots: &[Slot],
        class: StorageClass,
    ) -> Result<(Vec<Slot>, Vec<Instruction<'a>>)> {
        let module = self.module;
        let mut pass = Redirect {
            module,
            editor: self,
            pointers: BTreeMap::new(),
            members: BTreeMap::new(),
            copied: 0,
            interpolations: Vec::new(),
        };
        let moved = slots.iter().map(|&slot| pass.declare(entry, slot, class));
        let moved = moved.collect::<Result<Vec<_>>>()?;
        for inst in module.section(Section::Functions) {
            if inst.tail(1).iter().any(|word| pass.pointers.contains_key(word)) {
                pass.follow(inst)?;
            }
        }
        Ok((moved, pass.interpolations))
    }
}

impl<'a> Redirect<'_, '_, 'a> {
    fn declare(&mut self, entry: EntryPoint, slot: Slot, class: StorageClass) -> Result<Slot> {
        let module = self.module;
        let Some(old) = module.def_as(slot.variable, Op::Variable) else {
            return Err(module.invalid(entry.0, "it lists what is no variable"));
        };
        // A private variable's type may not have members that are built-ins or have places.
        let placing =
            [Decoration::BuiltIn, Decoration::Location, Decoration::Component, Decoration::Offset];
        let innermost = module.innermost(slot.ty);
        let mut decorations = module.interface_decorations(slot.variable, innermost);
        if module.decoration(innermost, Decoration::Block).is_some()
            && decorations.any(|it| it.member.is_some() && placing.iter().any(|&own| it.is(own)))
        {
            return Err(module.unsupported(old, "a whole block cannot be made private"));
        }
        let old_type = module.pointee(old.word(1)).unwrap_or(0);
        let ty = match (slot.member, slot.vertices) {
            (None, _) => old_type,
            (Some(_), None) => slot.ty,
            (Some(_), Some(vertices)) => self.editor.array(slot.ty, vertices),
        };
        let initializer = match (module.def(old.word(4)), slot.member) {
            (None, _) => None,
            (Some(_), None) => Some(old.word(4)),
            (Some(all), _) if all.is(Op::ConstantNull) => Some(self.editor.null(ty)),
            (Some(all), Some(member))
                if all.is(Op::ConstantComposite) && slot.vertices.is_none() =>
            {
                Some(all.word(3 + member as usize))
            }
            _ => return Err(module.unsupported(old, "its initializer cannot be taken apart")),
        };
        let pointer = self.editor.pointer(class, ty);
        let operands: Vec<_> = [class as u32].into_iter().chain(initializer).collect();
        let variable = self.editor.global(Op::Variable, pointer, &operands);
        self.editor.list(entry, class, variable);
        self.editor.inherit(slot.variable, variable);

        let moved = Slot { variable, class, member: None, ..slot };
        let pointer = match slot.member {
            None => Pointer::Moved(variable, class),
            Some(member) => {
                self.members.insert((slot.variable, member), moved);
                let whole = Slot { member: None, ty: module.innermost(old_type), ..slot };
                Pointer::Block { whole, vertex: None }
            }
        };
        self.pointers.insert(slot.variable, pointer);
        Ok(moved)
    }

    fn follow(&mut self, inst: Instruction<'a>) -> Result<()> {
        let module = self.module;
        let is_block =
            |word| matches!(self.pointers.get(&inst.word(word)), Some(Pointer::Block { .. }));
        match inst.op() {
            Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => self.chain(inst),
            Op::Load if is_block(3) => {
                self.editor.replace(inst);
                let value = self.load(inst, inst.word(3))?;
                self.editor.emit(Op::CopyObject, &[inst.word(1), inst.word(2), value]);
                return Ok(());
            }
            Op::Store if is_block(1) => {
                self.editor.replace(inst);
                return self.store(inst, inst.word(1), inst.word(2));
            }
            Op::CopyMemory if is_block(1) || is_block(2) => {
                self.editor.replace(inst);
                let value = self.load(inst, inst.word(2))?;
                return self.store(inst, inst.word(1), value);
            }
            Op::ExtInst if module.interpolates(inst) => {
                self.interpolations.extend(self.pointers.get(&inst.word(5)).map(|_| inst))
            }
            _ => {
                let mut understood = true;
                inst.for_each_possible_id(|index, id| match self.pointers.get(&id) {
                    Some(&Pointer::Moved(new, _)) if takes_any_pointer(module, inst) => {
                        self.editor.set_word(inst, index, new)
                    }
                    Some(_) => understood &= module.is_non_semantic(inst),
                    None => {}
                });
                if !understood {
                    let why = "it uses an input or output other than by loading or storing it";
                    return Err(module.unsupported(inst, why));
                }
            }
        }
        Ok(())
    }

    fn chain(&mut self, inst: Instruction) {
        let (module, result) = (self.module, inst.word(2));
        let (base, class, indices) = match self.pointers.get(&inst.word(3)) {
            None => return,
            Some(&Pointer::Moved(base, class)) => (base, class, inst.tail(4).to_vec()),
            Some(&Pointer::Block { whole, vertex }) => {
                let mut indices = inst.tail(4).iter().copied();
                let vertex = whole.vertices.and_then(|_| vertex.or_else(|| indices.next()));
                let Some(member) = indices.next() else {
                    self.pointers.insert(result, Pointer::Block { whole, vertex });
                    return;
                };
                let member = module.integer(member).and_then(|it| u32::try_from(it).ok());
                let moved = member.and_then(|it| self.members.get(&(whole.variable, it)));
                let Some(moved) = moved else { return };
                (moved.variable, moved.class, vertex.into_iter().chain(indices).collect())
            }
        };
        if indices.is_empty() {
            self.editor.delete(result);
            self.pointers.insert(result, Pointer::Moved(base, class));
        } else {
            let pointee = module.pointee(inst.word(1)).unwrap_or(0);
            let head = [self.editor.pointer(class, pointee), result, base];
            self.editor.replace(inst).emit_parts(Op::AccessChain, &[&head, &indices]);
            self.pointers.insert(result, Pointer::Moved(result, class));
        }
    }

    /// Loads what `pointer` points to; a block, member by member.
    fn load(&mut self, inst: Instruction, pointer: Id) -> Result<Id> {
        let module = self.module;
        let ty = module.type_of(pointer).and_then(|ty| module.pointee(ty)).unwrap_or(0);
        let (whole, vertex) = match self.pointers.get(&pointer) {
            None => return Ok(self.editor.value(Op::Load, ty, &[pointer])),
            Some(&Pointer::Moved(new, _)) => return Ok(self.editor.value(Op::Load, ty, &[new])),
            Some(&Pointer::Block { whole, vertex }) => (whole, vertex),
        };
        let (members, mut blocks) = (self.members_of(whole), Vec::new());
        for (_, vertex) in self.vertices(inst, whole, vertex, members.len())? {
            let values: Vec<_> = members.iter().map(|&it| self.editor.load(it, vertex)).collect();
            blocks.push(self.editor.value(Op::CompositeConstruct, whole.ty, &values));
        }
        Ok(if ty == whole.ty {
            blocks[0]
        } else {
            self.editor.value(Op::CompositeConstruct, ty, &blocks)
        })
    }

    /// Stores to what `pointer` points to; a block, member by member.
    fn store(&mut self, inst: Instruction, pointer: Id, value: Id) -> Result<()> {
        match self.pointers.get(&pointer) {
            None => self.editor.emit(Op::Store, &[pointer, value]),
            Some(&Pointer::Moved(new, _)) => self.editor.emit(Op::Store, &[new, value]),
            Some(&Pointer::Block { whole, vertex }) => {
                let members = self.members_of(whole);
                for (element, vertex) in self.vertices(inst, whole, vertex, members.len())? {
                    for (member, &slot) in (0..).zip(&members) {
                        let path = [&[value], element.as_slice(), &[member]].concat();
                        let part = self.editor.value(Op::CompositeExtract, slot.ty, &path);
                        self.editor.store(slot, vertex, part);
                    }
                }
            }
        }
        Ok(())
    }

    /// Where each member of a block is now.
    fn members_of(&self, whole: Slot) -> Vec<Slot> {
        let now = |member| {
            let own = self.module.member_slot(whole, member)?;
            Some(*self.members.get(&(whole.variable, member)).unwrap_or(&own))
        };
        (0..).map_while(now).collect()
    }

    /// For each block behind a pointer, its place in the copied array, if any, and its vertex.
    fn vertices(
        &mut self,
        inst: Instruction,
        whole: Slot,
        vertex: Option<Id>,
        members: usize,
    ) -> Result<Vec<(Option<u32>, Option<Id>)>> {
        let module = self.module;
        let array = whole.vertices.filter(|_| vertex.is_none());
        let count = array.map_or(Some(1), |count| u32::try_from(module.integer(count)?).ok());
        let why = "it copies an array of blocks whose length is not fixed";
        let count =
            count.filter(|&count| count != 0).ok_or_else(|| module.unsupported(inst, why))?;
        self.copied = self.copied.saturating_add(members.max(1).saturating_mul(count as usize));
        if self.copied > limits::INTERFACE_PARTS + module.words().len() {
            let what = "members of inputs and outputs in copies of whole blocks";
            return Err(Error::limit(what, limits::INTERFACE_PARTS).at(module.site(inst)));
        }
        Ok(match array {
            None => vec![(None, vertex)],
            Some(_) => (0..count).map(|at| (Some(at), Some(self.editor.int(at as i32)))).collect(),
        })
    }
}

/// Whether `inst` does the same with a private pointer as with an input or output.
fn takes_any_pointer(module: &Module, inst: Instruction) -> bool {
    let writes_a_part = [GlslStd450Op::Modf as u32, GlslStd450Op::Frexp as u32];
    match inst.op() {
        Op::Load | Op::Store | Op::CopyMemory => true,
        Op::ExtInst => !module.is_non_semantic(inst) && writes_a_part.contains(&inst.word(4)),
        _ => false,
    }
}
