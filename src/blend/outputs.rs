//! The four components at one location, whichever variables and types hold them.

use std::collections::BTreeMap;

use rspirv::spirv::{Capability, Decoration, Op, StorageClass};

use super::{Encoding, Target, cast};
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::module::{EntryPoint, Id, Located, Module, Number, Scalar, Slot, declarations};

/// Whether the module may have an output with index 1. This reads only its declarations.
pub fn has_second_source(words: &[u32]) -> bool {
    declarations(words).any(|inst| {
        inst.is(Op::Decorate) && inst.word(2) == Decoration::Index as u32 && inst.word(3) != 0
    })
}

pub(super) fn is_second_source(module: &Module, variable: Id) -> bool {
    module.decoration(variable, Decoration::Index).is_some_and(|index| index != 0)
}

/// Makes the outputs with index 1 private, and gives the variable that each has become.
pub(super) fn hide_second_source(
    editor: &mut Editor,
    entries: &[EntryPoint],
) -> Result<BTreeMap<Id, Id>> {
    let module = editor.module();
    let mut slots = BTreeMap::new();
    for slot in entries.iter().flat_map(|&entry| module.slots(entry, StorageClass::Output)) {
        if is_second_source(module, slot.variable) {
            slots.insert(slot.variable, slot);
        }
    }
    let slots: Vec<_> = slots.into_values().collect();
    if slots.is_empty() {
        return Ok(BTreeMap::new());
    }
    let is_narrow =
        |it: &Slot| module.number(module.innermost(it.ty)).is_some_and(|n| n.width < 32);
    if slots.iter().any(is_narrow) && !module.has_capability(Capability::Float16) {
        return Err(Error::unsupported("a 16-bit second source needs the Float16 capability"));
    }
    let private = editor.make_private(entries[0], &slots)?;
    for (old, new) in slots.iter().zip(&private) {
        editor.delete(old.variable);
        for &entry in entries.iter().filter(|it| it.interface().contains(&old.variable)) {
            editor.list(entry, StorageClass::Private, new.variable);
        }
    }
    Ok(slots.iter().zip(private).map(|(old, new)| (old.variable, new.variable)).collect())
}

/// One component of an output.
#[derive(Clone)]
struct Lane {
    slot: Slot,
    /// The indices that lead to it from its slot.
    path: Vec<u32>,
    number: Number,
}

pub(super) struct Color {
    location: u32,
    lanes: [Option<Lane>; 4],
    /// The outputs at one location all have the same type of component.
    number: Option<Number>,
}

impl Color {
    pub fn find(module: &Module, outputs: &[Located], location: u32) -> Result<Self> {
        let mut lanes: [Option<Lane>; 4] = [const { None }; 4];
        for &Located { slot, location: first, count, component } in outputs {
            let Some(offset) = location.checked_sub(first).filter(|&it| it < count) else {
                continue;
            };
            let Some((path, ty)) = module.part_at(slot.ty, offset)? else { continue };
            let Some(number) = module.number(ty) else { continue };
            for (index, lane) in (0..number.count).zip(lanes.iter_mut().skip(component as usize)) {
                let path = path.iter().copied().chain((number.count > 1).then_some(index));
                *lane = Some(Lane { slot, path: path.collect(), number });
            }
        }
        let number = lanes.iter().flatten().next().map(|lane| lane.number);
        Ok(Self { location, lanes, number })
    }

    /// If the shader has no output here, one of the type of `other` will be declared.
    pub fn default_to(&mut self, other: &Self) {
        self.number = self.number.or(other.number);
    }

    pub fn suits(&self, encoding: Encoding) -> bool {
        let is_float = encoding.scalar() == Scalar::Float;
        self.number.is_some_and(|number| (number.scalar == Scalar::Float) == is_float)
    }

    /// Fails unless the output can name each value that the target stores.
    pub fn check_precision(&self, target: Target) -> Result<()> {
        const HALF_FRACTION: u32 = 10;
        let exact = self.number.map_or(0, |number| match number {
            Number { scalar: Scalar::Float, width: 16, .. } => HALF_FRACTION,
            _ => number.width,
        });
        if target.bits.iter().all(|&bits| u32::from(bits) <= exact) {
            return Ok(());
        }
        Err(Error::unsupported(format!(
            "the output at location {} is too narrow for a logic op on its attachment",
            self.location
        )))
    }

    /// The components as 32-bit numbers of that kind; zero for one that the shader lacks.
    pub fn load(&self, editor: &mut Editor, scalar: Scalar) -> [Id; 4] {
        self.lanes.each_ref().map(|lane| {
            let Some(lane @ Lane { number, .. }) = lane else {
                let ty = editor.scalar(scalar);
                return editor.null(ty);
            };
            let (pointer, wide) = (lane.pointer(editor), editor.scalar(number.scalar));
            let value = editor.value(Op::Load, number.component, &[pointer]);
            let value = lane.resize(editor, value, wide);
            cast(editor, value, number.scalar, scalar)
        })
    }

    /// Stores 32-bit numbers of that kind, at full precision, and declares the outputs that it lacks.
    pub fn store(
        &self,
        editor: &mut Editor,
        entry: EntryPoint,
        scalar: Scalar,
        values: [Option<Id>; 4],
    ) -> Result<()> {
        let (module, Some(number)) = (editor.module(), self.number) else { return Ok(()) };
        let in_struct =
            |lane: &Lane| module.def_as(module.innermost(lane.slot.ty), Op::TypeStruct).is_some();
        let lacks =
            self.lanes.iter().zip(values).any(|(lane, value)| lane.is_none() && value.is_some());
        if lacks && self.lanes.iter().flatten().any(in_struct) {
            return Err(Error::unsupported(format!(
                "the output at location {} lacks a component, and is in a struct, which leaves no room for it",
                self.location
            )));
        }
        for (component, (lane, value)) in (0..).zip(self.lanes.iter().zip(values)) {
            let Some(value) = value else { continue };
            let lane = lane.clone().unwrap_or_else(|| {
                let (class, ty) = (StorageClass::Output, number.component);
                let slot = editor.located(entry, class, self.location, ty, None);
                editor.decorate(slot.variable, Decoration::Component, &[component]);
                Lane { slot, path: Vec::new(), number }
            });
            let value = cast(editor, value, scalar, lane.number.scalar);
            let value = lane.resize(editor, value, lane.number.component);
            let pointer = lane.pointer(editor);
            editor.emit(Op::Store, &[pointer, value]);
            let whole = module.type_of(lane.slot.variable).and_then(|ty| module.pointee(ty));
            let block = module.innermost(whole.unwrap_or(0));
            for found in module.interface_decorations(lane.slot.variable, block) {
                if found.is(Decoration::RelaxedPrecision) {
                    editor.remove(found.inst);
                }
            }
        }
        Ok(())
    }
}

impl Lane {
    fn pointer(&self, editor: &mut Editor) -> Id {
        let indices: Vec<_> = self.path.iter().map(|&index| editor.int(index as i32)).collect();
        editor.pointer_into(self.slot, None, &indices, self.number.component)
    }

    /// Converts between this lane's width and 32 bits, to the type `ty`.
    fn resize(&self, editor: &mut Editor, value: Id, ty: Id) -> Id {
        let op = match self.number.scalar {
            _ if self.number.width == 32 => return value,
            Scalar::Float => Op::FConvert,
            Scalar::Signed => Op::SConvert,
            Scalar::Unsigned => Op::UConvert,
        };
        editor.value(op, ty, &[value])
    }
}
