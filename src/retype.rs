//! Gives the scalars and vectors in an input or output other types, while the code goes on reading
//! and writing values of the old ones.

use std::collections::BTreeMap;

use rspirv::spirv::{Op, StorageClass};

use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::limits;
use crate::module::{Id, Instruction, Number, Pointers, Section, Usage};

/// What becomes of the scalars and vectors in one variable.
pub(crate) trait Retyping {
    /// It keeps every number in variables of its own, so that none is declared for the new types.
    const HAS_VARIABLES: bool = false;

    /// The type that takes the place of `old`, if one does.
    fn new_type(&self, editor: &mut Editor, old: Number) -> Option<Id>;

    /// Reads the whole value of type `old` that lies at `place`.
    fn read(&self, editor: &mut Editor, place: &Place, old: Number) -> Id;

    /// Writes one component of that value. `index` need not be a constant.
    fn write(&self, _: &mut Editor, _: &Place, _old: Number, _index: Id, _component: Id) {}
}

/// A part of the new variable, and the access that was made to it.
#[derive(Clone)]
pub(crate) struct Place<'a> {
    class: StorageClass,
    /// The variable, and the indices.
    chain: Vec<Id>,
    access: Option<Instruction<'a>>,
}

impl Place<'_> {
    /// The member, element or component that `index` picks.
    pub fn part(&self, index: Id) -> Self {
        Place { chain: [&self.chain[..], &[index]].concat(), ..*self }
    }

    /// The indices that lead here from the variable.
    pub fn indices(&self) -> &[Id] {
        &self.chain[1..]
    }

    /// The same access, to what `indices` pick in another variable.
    pub fn within(&self, variable: Id, indices: &[Id]) -> Self {
        Place { chain: [&[variable], indices].concat(), ..*self }
    }

    fn pointer(&self, editor: &mut Editor, ty: Id) -> Id {
        if let [variable] = self.chain[..] {
            return variable;
        }
        let pointer = editor.pointer(self.class, ty);
        editor.value(Op::AccessChain, pointer, &self.chain)
    }

    /// Loads the `ty` that lies here, or interpolates it if the access did.
    pub fn read(&self, editor: &mut Editor, ty: Id) -> Id {
        let pointer = self.pointer(editor, ty);
        match self.access {
            Some(it) if it.is(Op::ExtInst) => {
                let head = [it.word(3), it.word(4), pointer];
                editor.value(Op::ExtInst, ty, &[&head, it.tail(6)].concat())
            }
            Some(it) if it.is(Op::Load) => {
                editor.value(Op::Load, ty, &[&[pointer], it.tail(4)].concat())
            }
            _ => editor.value(Op::Load, ty, &[pointer]),
        }
    }

    /// Stores a `value` of type `ty` here.
    pub fn write(&self, editor: &mut Editor, ty: Id, value: Id) {
        let operands = [self.pointer(editor, ty), value];
        editor.emit_parts(Op::Store, &[&operands, self.access.map_or(&[], |it| it.tail(3))]);
    }
}

/// Replaces each of `variables` with one of the new types, in all of the module's code.
pub(crate) fn retype(editor: &mut Editor, variables: Vec<(Id, impl Retyping)>) -> Result<()> {
    let (module, mut parts) = (editor.module(), 0);
    let mut retyped = Vec::new();
    for (old, rules) in variables {
        retyped.push(Variable::declare(editor, old, rules, &mut parts)?);
    }
    let roots = retyped.iter().map(|it| (it.old, it));
    for found in Pointers::find(module, roots, module.section(Section::Functions)).uses() {
        let (inst, variable) = (found.inst, *found.pointer.data);
        if found.usage == Usage::Derives {
            editor.delete(inst.word(2));
            continue;
        }
        let (place, ty, component) = variable.follow(editor, inst, found.pointer.path);
        if !variable.types.contains_key(&ty) {
            let pointer = place.pointer(editor.before(inst), ty);
            editor.set_word(inst, found.operand, pointer);
            continue;
        }
        match (found.usage, inst.op(), module.number(ty).zip(component)) {
            (Usage::Reads | Usage::Interpolates, op, component) => {
                let mut value = variable.read(editor.replace(inst), &place, ty, &mut parts)?;
                if let Some((old, index)) = component {
                    value = editor.value(Op::VectorExtractDynamic, old.component, &[value, index]);
                }
                match op {
                    Op::CopyMemory => editor.emit(Op::Store, &[inst.word(1), value]),
                    _ => editor.emit(Op::CopyObject, &[inst.word(1), inst.word(2), value]),
                }
            }
            (Usage::Writes, Op::Store, Some((old, index))) => {
                variable.rules.write(editor.replace(inst), &place, old, index, inst.word(2));
            }
            (Usage::Writes, Op::Store, None) => {
                variable.write(editor.replace(inst), &place, ty, inst.word(2), &mut parts)?;
            }
            _ => return Err(module.unsupported(inst, "it uses a variable whose type must change")),
        }
    }
    Ok(())
}

struct Variable<R> {
    old: Id,
    new: Id,
    class: StorageClass,
    rules: R,
    /// The new type for each of the old ones that changes.
    types: BTreeMap<Id, Id>,
}

/// Counts `more` parts of the types and values that are taken apart.
fn count(parts: &mut usize, more: usize, editor: &Editor) -> Result<()> {
    *parts = parts.saturating_add(more);
    match *parts <= limits::INTERFACE_PARTS + editor.module().words().len() {
        true => Ok(()),
        false => Err(Error::limit("parts of inputs and outputs", limits::INTERFACE_PARTS)),
    }
}

impl<R: Retyping> Variable<R> {
    fn declare(editor: &mut Editor, old: Id, rules: R, parts: &mut usize) -> Result<Self> {
        let module = editor.module();
        let inst = module.def_as(old, Op::Variable);
        let known = inst.and_then(|it| Some((it, StorageClass::from_u32(it.word(3))?)));
        let (inst, class) = known.ok_or_else(|| Error::invalid("an input is no variable"))?;
        let mut own = Variable { old, new: 0, class, rules, types: BTreeMap::new() };
        let old_type = module.pointee_of(old).unwrap_or(0);
        let ty = own.declare_type(editor, old_type, parts)?;
        let is_null = !R::HAS_VARIABLES && module.def_as(inst.word(4), Op::ConstantNull).is_some();
        if !R::HAS_VARIABLES {
            let (pointer, zero) = (editor.pointer(class, ty), is_null.then(|| editor.null(ty)));
            own.new =
                editor.global(Op::Variable, pointer, &[&[class as u32], zero.as_slice()].concat());
            copy_decorations(editor, old, own.new);
        }
        editor.delete(old);
        for entry in module.entry_points().filter(|entry| entry.interface().contains(&old)) {
            if !R::HAS_VARIABLES {
                editor.list(entry, class, own.new);
            }
            if inst.word(4) != 0 && !is_null {
                let place = Place { class, chain: vec![own.new], access: None };
                editor.after(module.entry_start(entry)?.1);
                own.write(editor, &place, old_type, inst.word(4), parts)?;
            }
        }
        Ok(own)
    }

    fn declare_type(&mut self, editor: &mut Editor, old: Id, parts: &mut usize) -> Result<Id> {
        count(parts, 1, editor)?;
        if let Some(&new) = self.types.get(&old) {
            return Ok(new);
        }
        let module = editor.module();
        let new = match module.def(old) {
            Some(inst) if inst.is(Op::TypeArray) || inst.is(Op::TypeStruct) => {
                let mut operands = inst.tail(2).to_vec();
                let types = if inst.is(Op::TypeArray) { 1 } else { operands.len() };
                for part in &mut operands[..types] {
                    *part = self.declare_type(editor, *part, parts)?;
                }
                (operands != inst.tail(2)).then(|| {
                    let new = editor.id();
                    editor.append(Section::Globals, inst.op(), &[&[new], &operands]);
                    copy_decorations(editor, old, new);
                    new
                })
            }
            _ => module.number(old).and_then(|number| self.rules.new_type(editor, number)),
        };
        self.types.extend(new.map(|new| (old, new)));
        Ok(new.unwrap_or(old))
    }

    /// Where `path` leads, and the old type there. It stops at a vector whose type changes, and
    /// then also gives the index of the component.
    fn follow<'a>(
        &self,
        editor: &Editor,
        access: Instruction<'a>,
        path: &[Id],
    ) -> (Place<'a>, Id, Option<Id>) {
        let module = editor.module();
        let mut place = Place { class: self.class, chain: vec![self.new], access: Some(access) };
        let mut ty = module.pointee_of(self.old).unwrap_or(0);
        for &index in path {
            if self.types.contains_key(&ty) && module.number(ty).is_some() {
                return (place, ty, Some(index));
            }
            place.chain.push(index);
            let member = module.integer(index).unwrap_or(0) as u32;
            ty = module.def(ty).map_or(0, |it| it.part_type(member));
        }
        (place, ty, None)
    }

    /// The index and the type of each part of the old type `ty`.
    fn parts_of(editor: &Editor, ty: Id, parts: &mut usize) -> Result<Vec<(u32, Id)>> {
        let module = editor.module();
        let why = "the length of an input or output cannot be worked out";
        let (inst, length) =
            module.def(ty).zip(module.part_count(ty)).ok_or_else(|| Error::unsupported(why))?;
        count(parts, length as usize, editor)?;
        Ok((0..length).map(|index| (index, inst.part_type(index))).collect())
    }

    fn read(&self, editor: &mut Editor, place: &Place, ty: Id, parts: &mut usize) -> Result<Id> {
        if !self.types.contains_key(&ty) {
            return Ok(place.read(editor, ty));
        }
        if let Some(old) = editor.module().number(ty) {
            return Ok(self.rules.read(editor, place, old));
        }
        let mut values = Vec::new();
        for (index, part) in Self::parts_of(editor, ty, parts)? {
            let place = place.part(editor.uint(index));
            values.push(self.read(editor, &place, part, parts)?);
        }
        Ok(editor.value(Op::CompositeConstruct, ty, &values))
    }

    fn write(
        &self,
        editor: &mut Editor,
        place: &Place,
        ty: Id,
        value: Id,
        parts: &mut usize,
    ) -> Result<()> {
        if !self.types.contains_key(&ty) {
            place.write(editor, ty, value);
        } else if let Some(old) = editor.module().number(ty) {
            for index in 0..old.count {
                let component = editor.value(Op::CompositeExtract, old.component, &[value, index]);
                let index = editor.uint(index);
                self.rules.write(editor, place, old, index, component);
            }
        } else {
            for (index, part) in Self::parts_of(editor, ty, parts)? {
                let own = editor.value(Op::CompositeExtract, part, &[value, index]);
                let place = place.part(editor.uint(index));
                self.write(editor, &place, part, own, parts)?;
            }
        }
        Ok(())
    }
}

fn copy_decorations(editor: &mut Editor, from: Id, to: Id) {
    for found in editor.module().decorations(from) {
        editor.append(Section::Annotations, found.inst.op(), &[&[to], found.inst.tail(2)]);
    }
}
