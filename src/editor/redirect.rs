//! Points a shader's code at new variables, mostly private ones, in place of some of its inputs and
//! outputs.
//!
//! A copy of a whole block is split into copies of its parts where only some members have moved, or
//! where the new variable has a [plain type](super::plain_types).

use std::collections::BTreeMap;

use rspirv::spirv::{Op, StorageClass};

use super::Editor;
use super::plain_types::PlainTypes;
use crate::error::{Error, Result};
use crate::limits;
use crate::module::{
    EntryPoint, Id, Instruction, Module, Pointer, PointerUse, Pointers, Section, Slot, Usage,
};

/// What has become of a variable.
struct Moved {
    /// One of its slots, for its class and its vertices.
    old: Slot,
    /// The new variable for all of it, under `None`, or for each member that has one.
    new: BTreeMap<Option<u32>, Slot>,
}

/// One index of a path. A literal gets its constant only if an access chain needs it.
#[derive(Clone, Copy)]
enum Index {
    Id(Id),
    Literal(u32),
}

/// A part of an old variable.
struct Part<'p> {
    moved: &'p Moved,
    path: Vec<Index>,
    ty: Id,
}

/// Where a [`Part`] is now.
enum Destination {
    /// It is where it was.
    Unmoved,
    /// It is in this variable, by this path.
    Moved(Slot, Vec<Index>),
    /// It holds members of which some have moved.
    Scattered,
}

struct Redirect<'e, 'm, 'a> {
    module: &'m Module<'a>,
    editor: &'e mut Editor<'m, 'a>,
    plain: PlainTypes,
    /// How many parts have been copied one by one.
    copied: usize,
}

impl<'a> Editor<'_, 'a> {
    /// Declares a private variable for each of `slots`, and makes the module's code use that instead.
    ///
    /// The slots themselves stay, unused: copy to or from them, or [`delete`](Self::delete) one that
    /// is a whole variable. This edits the instructions that use them, so call it once for each
    /// variable, and do not replace those instructions too. A new slot that holds a block may have
    /// another type than the old one, with the same scalars and vectors.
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
        let (moved, interpolations) = self.redirect_unlisted(slots, class)?;
        moved.iter().for_each(|new| self.list(entry, class, new.variable));
        Ok((moved, interpolations))
    }

    /// [`redirect_loads`](Self::redirect_loads), for every entry point that lists one of the slots.
    pub fn redirect_everywhere(
        &mut self,
        slots: &[Slot],
        class: StorageClass,
    ) -> Result<(Vec<Slot>, Vec<Instruction<'a>>)> {
        let (moved, interpolations) = self.redirect_unlisted(slots, class)?;
        let mut pairs: Vec<_> =
            slots.iter().zip(&moved).map(|(old, new)| (old.variable, new.variable)).collect();
        pairs.sort_unstable();
        for entry in self.module.entry_points() {
            for &listed in entry.interface() {
                let own = pairs[pairs.partition_point(|pair| pair.0 < listed)..].iter();
                own.take_while(|pair| pair.0 == listed)
                    .for_each(|it| self.list(entry, class, it.1));
            }
        }
        Ok((moved, interpolations))
    }

    fn redirect_unlisted(
        &mut self,
        slots: &[Slot],
        class: StorageClass,
    ) -> Result<(Vec<Slot>, Vec<Instruction<'a>>)> {
        let module = self.module;
        let mut pass = Redirect { module, editor: self, plain: PlainTypes::default(), copied: 0 };
        let (mut roots, mut moved) = (BTreeMap::new(), Vec::new());
        for &old in slots {
            let new = pass.declare(old, class)?;
            let root = roots.entry(old.variable).or_insert(Moved { old, new: BTreeMap::new() });
            root.new.insert(old.member, new);
            moved.push(new);
        }
        let pointers = Pointers::find(module, roots, module.section(Section::Functions));
        let (mut interpolations, mut last) = (Vec::new(), 0);
        for used @ PointerUse { inst, usage, .. } in pointers.uses() {
            // An `OpCopyMemory` may come twice.
            let is_new = std::mem::replace(&mut last, inst.offset()) != inst.offset();
            match (usage, pass.destination(&Part::at(module, &used.pointer, 0))) {
                _ if inst.is(Op::CopyMemory) && !is_new => {}
                _ if inst.is(Op::CopyMemory) => pass.copy_memory(inst, &pointers)?,
                (Usage::Derives, _) => pass.derive(inst, &pointers),
                (_, Destination::Unmoved) => {}
                (Usage::Interpolates, _) if class != StorageClass::Input => {
                    interpolations.push(inst)
                }
                (Usage::Reads | Usage::Writes | Usage::Interpolates, _) => pass.access(&used)?,
                (Usage::Other, _) => {
                    let why = "it uses an input or output other than by loading or storing it";
                    return Err(module.unsupported(inst, why));
                }
            }
        }
        Ok((moved, interpolations))
    }
}

impl<'p> Part<'p> {
    /// What `pointer` points to, where `id` is a value that holds it.
    fn at(module: &Module, pointer: &Pointer<'p, Moved>, id: Id) -> Self {
        let path = pointer.path.iter().map(|&index| Index::Id(index)).collect();
        Part { moved: pointer.data, path, ty: module.pointee_of(id).unwrap_or(0) }
    }

    fn of(module: &Module, pointers: &'p Pointers<Moved>, id: Id) -> Option<Self> {
        Some(Self::at(module, &pointers.get(id)?, id))
    }
}

impl<'a> Redirect<'_, '_, 'a> {
    fn declare(&mut self, slot: Slot, class: StorageClass) -> Result<Slot> {
        let (module, editor) = (self.module, &mut *self.editor);
        let old = module.def_as(slot.variable, Op::Variable);
        let old = old.ok_or_else(|| Error::invalid("an entry point lists what is no variable"))?;
        let own = self.plain.ty(editor, slot.ty);
        let ty = match (slot.member, slot.vertices) {
            (None, _) => self.plain.ty(editor, module.pointee(old.word(1)).unwrap_or(0)),
            (Some(_), None) => own,
            (Some(_), Some(vertices)) => editor.array(own, vertices),
        };
        let initializer = module.def(old.word(4));
        let initializer = initializer.map(|all| self.plain.initializer(editor, all, slot, ty));
        let initializer = initializer.transpose()?;
        let pointer = editor.pointer(class, ty);
        let operands = [&[class as u32], initializer.as_slice()].concat();
        let variable = editor.global(Op::Variable, pointer, &operands);
        editor.inherit(slot.variable, variable);
        Ok(Slot { variable, class, member: None, ty: own, ..slot })
    }

    fn destination(&self, Part { moved, path, .. }: &Part) -> Destination {
        if let Some(&whole) = moved.new.get(&None) {
            return Destination::Moved(whole, path.clone());
        }
        let at = usize::from(moved.old.vertices.is_some());
        let member = match path.get(at) {
            None => return Destination::Scattered,
            Some(&Index::Literal(member)) => Some(member),
            Some(&Index::Id(id)) => self.module.integer(id).and_then(|it| it.try_into().ok()),
        };
        match moved.new.get(&member) {
            Some(&new) => Destination::Moved(new, [&path[..at], &path[at + 1..]].concat()),
            None => Destination::Unmoved,
        }
    }

    /// The variable that now holds a part, and the path to it, unless no one pointer reaches it.
    fn locate(&self, part: &Part) -> Option<(Slot, Vec<Index>)> {
        match self.destination(part) {
            Destination::Unmoved => Some((part.moved.old, part.path.clone())),
            Destination::Moved(new, path) => Some((new, path)),
            Destination::Scattered => None,
        }
    }

    /// As [`locate`](Self::locate), if the part has the type that it had.
    fn locate_whole(&self, part: &Part) -> Option<(Slot, Vec<Index>)> {
        let is_same = |slot: Slot| {
            slot.variable == part.moved.old.variable || self.plain.declared(part.ty) == part.ty
        };
        self.locate(part).filter(|it| is_same(it.0))
    }

    /// The type of a pointer to a `ty` in `slot`, and its access chain's operands.
    fn chain(&mut self, (slot, path): (Slot, Vec<Index>), ty: Id) -> (Id, Vec<Id>) {
        let indices = path.into_iter().map(|index| match index {
            Index::Id(id) => id,
            Index::Literal(index) => self.editor.int(index as i32),
        });
        let operands = [slot.variable].into_iter().chain(indices).collect();
        (self.editor.pointer(slot.class, ty), operands)
    }

    /// A pointer to a `ty` in `slot`, made at the cursor.
    fn pointer(&mut self, place: (Slot, Vec<Index>), ty: Id) -> Id {
        if place.1.is_empty() {
            return place.0.variable;
        }
        let (ty, operands) = self.chain(place, ty);
        self.editor.value(Op::AccessChain, ty, &operands)
    }

    /// Has an access chain or a copy start at the variable that now holds its part. One that would
    /// have no index is deleted, and so is one to scattered members.
    fn derive(&mut self, inst: Instruction, pointers: &Pointers<Moved>) {
        let (module, result) = (self.module, inst.word(2));
        let Some(part) = Part::of(module, pointers, result) else { return };
        let Some(place) = self.locate(&part).filter(|place| !place.1.is_empty()) else {
            return self.editor.delete(result);
        };
        let is_unmoved = place.0.variable == part.moved.old.variable;
        if is_unmoved && inst.word(3) == place.0.variable {
            return;
        }
        let ty = if is_unmoved { part.ty } else { self.plain.declared(part.ty) };
        let (ty, operands) = self.chain(place, ty);
        self.editor.replace(inst).emit_parts(Op::AccessChain, &[&[ty, result], &operands]);
    }

    /// A load, a store, an interpolation, a `Modf` or a `Frexp`.
    fn access(&mut self, used: &PointerUse<Moved>) -> Result<()> {
        let inst = used.inst;
        let part = Part::at(self.module, &used.pointer, inst.word(used.operand));
        if let Some((new, path)) = self.locate_whole(&part) {
            if path.is_empty() {
                self.editor.set_word(inst, used.operand, new.variable);
            }
            return Ok(());
        }
        self.editor.replace(inst);
        if used.usage == Usage::Writes {
            return self.store(inst, &part, inst.word(2), &mut Vec::new());
        }
        let value = self.load(inst, &part)?;
        self.editor.emit(Op::CopyObject, &[inst.word(1), inst.word(2), value]);
        Ok(())
    }

    fn copy_memory(&mut self, inst: Instruction, pointers: &Pointers<Moved>) -> Result<()> {
        let module = self.module;
        let parts = [1, 2].map(|operand| Part::of(module, pointers, inst.word(operand)));
        if parts.iter().flatten().all(|part| self.locate_whole(part).is_some()) {
            for (operand, part) in (1..).zip(&parts) {
                let place = part.as_ref().and_then(|part| self.locate(part));
                if let Some((new, _)) = place.filter(|place| place.1.is_empty()) {
                    self.editor.set_word(inst, operand, new.variable);
                }
            }
            return Ok(());
        }
        self.editor.replace(inst);
        let value = match &parts[1] {
            Some(source) => self.load(inst, source)?,
            None => {
                let ty = module.pointee_of(inst.word(2)).unwrap_or(0);
                self.editor.value(Op::Load, ty, &[inst.word(2)])
            }
        };
        match &parts[0] {
            Some(target) => self.store(inst, target, value, &mut Vec::new())?,
            None => self.editor.emit(Op::Store, &[inst.word(1), value]),
        }
        Ok(())
    }

    /// Loads a part at the cursor, as a value of its old type.
    fn load(&mut self, inst: Instruction, part: &Part) -> Result<Id> {
        if let Some(place) = self.locate_whole(part) {
            let pointer = self.pointer(place, part.ty);
            return Ok(self.editor.value(Op::Load, part.ty, &[pointer]));
        }
        let parts = self.split(inst, part)?;
        let values = parts.iter().map(|part| self.load(inst, part)).collect::<Result<Vec<_>>>()?;
        Ok(self.editor.value(Op::CompositeConstruct, part.ty, &values))
    }

    /// Stores to a part, at the cursor, what the literal `indices` pick within `value`.
    fn store(
        &mut self,
        inst: Instruction,
        part: &Part,
        value: Id,
        indices: &mut Vec<u32>,
    ) -> Result<()> {
        if let Some(place) = self.locate_whole(part) {
            let value = match indices[..] {
                [] => value,
                _ => self.editor.value(
                    Op::CompositeExtract,
                    part.ty,
                    &[&[value], &indices[..]].concat(),
                ),
            };
            let pointer = self.pointer(place, part.ty);
            self.editor.emit(Op::Store, &[pointer, value]);
            return Ok(());
        }
        for (index, part) in (0..).zip(self.split(inst, part)?) {
            indices.push(index);
            self.store(inst, &part, value, indices)?;
            indices.pop();
        }
        Ok(())
    }

    /// The members or the elements of a part that `inst` copies.
    fn split<'p>(&mut self, inst: Instruction, part: &Part<'p>) -> Result<Vec<Part<'p>>> {
        let module = self.module;
        let why = "it copies an array of blocks whose length is not fixed";
        let (ty, count) = (module.def(part.ty).zip(module.fixed_part_count(part.ty)))
            .ok_or_else(|| module.unsupported(inst, why))?;
        self.copied = self.copied.saturating_add((1 + part.path.len() / 4) * count as usize);
        if self.copied > limits::INTERFACE_PARTS + module.words().len() {
            let what = "members of inputs and outputs in copies of whole blocks";
            return Err(Error::limit(what, limits::INTERFACE_PARTS).at(module.site(inst)));
        }
        let inner = |index| Part {
            moved: part.moved,
            path: [&part.path[..], &[Index::Literal(index)]].concat(),
            ty: ty.part_type(index),
        };
        Ok((0..count).map(inner).collect())
    }
}
