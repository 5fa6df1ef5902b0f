//! Takes built-ins away from a shader's code, which then uses private variables. Transform feedback
//! captures a copy of what the code wrote.

use std::collections::BTreeMap;

use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, Op, StorageClass};

use super::varyings::Varyings;
use super::{components, float, test};
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::module::{EntryPoint, Id, Instruction, Module, Scalar, Slot, declarations};

/// More than any built-in has.
const MOST_NUMBERS: u32 = 32;

/// How many numbers a built-in has for each vertex.
pub(crate) fn length(module: &Module, slot: Slot) -> u32 {
    let length = match module.def_as(slot.ty, Op::TypeArray) {
        Some(array) => module.default_value(array.word(3)).map(|length| length as u32),
        None => module.number(slot.ty).map(|number| number.count),
    };
    length.unwrap_or(0).min(MOST_NUMBERS)
}

pub(crate) fn is_captured(module: &Module, entry: EntryPoint, slot: Slot) -> bool {
    slot.class == StorageClass::Output
        && module.has_mode(entry, ExecutionMode::Xfb)
        && module.slot_decoration(slot, Decoration::Offset).is_some()
}

/// A quick look for a variable, not a member, that is one of these.
pub(crate) fn has_variable(words: &[u32], built_ins: &[BuiltIn]) -> bool {
    declarations(words).any(|inst| {
        inst.is(Op::Decorate)
            && inst.word(2) == Decoration::BuiltIn as u32
            && built_ins.iter().any(|&built_in| inst.word(3) == built_in as u32)
    })
}

/// A pointer to one float of an array or a vector.
pub(crate) fn element(editor: &mut Editor, slot: Slot, vertex: Option<Id>, index: u32) -> Id {
    let (ty, index) = (editor.scalar(Scalar::Float), editor.int(index as i32));
    editor.pointer_into(slot, vertex, &[index], ty)
}

/// Built-ins that have become private.
pub(crate) struct PrivateBuiltIns<'a> {
    /// Each built-in, with its private variable.
    slots: Vec<(Slot, Slot)>,
    /// Private variables, and the outputs that transform feedback captures for them.
    copies: Vec<(Slot, Varyings)>,
    /// The instructions that interpolate one. Whoever takes a distance from a fragment shader
    /// must replace them.
    pub interpolations: Vec<Instruction<'a>>,
}

impl<'a> PrivateBuiltIns<'a> {
    /// Makes `slots` private. Any that transform feedback captures get copies, from location
    /// `capture` on.
    pub fn new(
        editor: &mut Editor<'_, 'a>,
        entry: EntryPoint,
        slots: &[Slot],
        mut capture: Option<u32>,
    ) -> Result<Self> {
        let module = editor.module();
        let (private, interpolations) =
            editor.redirect_loads(entry, slots, StorageClass::Private)?;
        let slots: Vec<_> = slots.iter().copied().zip(private).collect();
        let mut copies = Vec::new();
        for &(slot, private) in slots.iter().filter(|it| is_captured(module, entry, it.0)) {
            let location = capture.ok_or_else(|| {
                Error::unsupported("a captured built-in needs a location for its copy")
            })?;
            let scalar = module.number(slot.ty).map_or(Scalar::Float, |number| number.scalar);
            let (place, count) = ((StorageClass::Output, location), length(module, slot));
            let copy = Varyings::declare(editor, entry, place, (scalar, count), None);
            for decoration in [Decoration::XfbBuffer, Decoration::XfbStride, Decoration::Stream] {
                if let Some(value) = module.slot_decoration(slot, decoration) {
                    copy.decorate(editor, decoration, &[value]);
                }
            }
            let offset = module.slot_decoration(slot, Decoration::Offset).unwrap_or(0);
            for (index, variable) in (0..).zip(copy.variables()) {
                editor.decorate(variable, Decoration::Offset, &[offset.wrapping_add(16 * index)]);
            }
            stop_capturing(editor, slot);
            capture = Some(location.saturating_add(count.div_ceil(4)));
            copies.push((private, copy));
        }
        Ok(PrivateBuiltIns { slots, copies, interpolations })
    }

    /// What the code uses in place of `slot`.
    pub fn private(&self, slot: Slot) -> Slot {
        self.slots.iter().find(|it| it.0 == slot).map_or(slot, |it| it.1)
    }

    /// Fills the copies, for a finished vertex.
    pub fn capture(&self, editor: &mut Editor) {
        let module = editor.module();
        for (private, copy) in &self.copies {
            let whole = editor.load(*private, None);
            let values: Vec<_> = match module.number(private.ty) {
                Some(number) if number.count == 1 => vec![whole],
                _ => (0..length(module, *private))
                    .map(|index| float(editor, Op::CompositeExtract, &[whole, index]))
                    .collect(),
            };
            copy.store(editor, None, &values);
        }
    }

    /// Hands the position that the code wrote to `change`, and writes the result for the rasterizer.
    pub fn move_position(
        &self,
        editor: &mut Editor,
        entry: EntryPoint,
        change: impl FnOnce(&mut Editor, [Id; 4]) -> [Id; 4],
    ) {
        let slot =
            editor.built_in(entry, StorageClass::Output, BuiltIn::Position, (Scalar::Float, 4));
        let old = editor.load(self.private(slot), None);
        let old = components(editor, old);
        let new = change(editor, old);
        let new = editor.value(Op::CompositeConstruct, slot.ty, &new);
        editor.store(slot, None, new);
    }
}

/// Replaces `all`, the instructions that interpolate some built-ins of floats. `values` gives every
/// float of one of the `slots` where an instruction asks for it, given that slot's index, the
/// instruction's function and its last operands.
pub(crate) fn interpolate(
    editor: &mut Editor,
    entry: EntryPoint,
    (slots, all): (&[Slot], &[Instruction]),
    mut values: impl FnMut(&mut Editor, usize, [u32; 2], &[Id]) -> Vec<Id>,
) -> Result<()> {
    let (module, mut accesses) = (editor.module(), BTreeMap::new());
    for (index, &slot) in slots.iter().enumerate().filter(|_| !all.is_empty()) {
        let own = module.accesses(entry, slot)?.into_iter();
        accesses.extend(own.map(|it| (it.inst.offset(), (index, it.element))));
    }
    for &inst in all {
        let mut value = editor.replace(inst).null(inst.word(1));
        if let Some(&(slot, element)) = accesses.get(&inst.offset()) {
            let values = values(editor, slot, [inst.word(3), inst.word(4)], inst.tail(6));
            match element.map(|it| editor.as_uint(it)) {
                None => value = editor.value(Op::CompositeConstruct, inst.word(1), &values),
                Some(element) => {
                    for (index, candidate) in (0..).zip(values) {
                        let operands = [element, editor.uint(index)];
                        let is_meant = test(editor, Op::IEqual, &operands);
                        value = float(editor, Op::Select, &[is_meant, candidate, value]);
                    }
                }
            }
        }
        editor.emit(Op::CopyObject, &[inst.word(1), inst.word(2), value]);
    }
    Ok(())
}

/// The components of the input `FragCoord`, through an extended instruction that interpolates.
pub(crate) fn interpolate_position(
    editor: &mut Editor,
    slot: Slot,
    function: [u32; 2],
    operands: &[Id],
) -> [Id; 4] {
    let pointer = [editor.pointer_into(slot, None, &[], slot.ty)];
    let vector = editor.value(Op::ExtInst, slot.ty, &[&function[..], &pointer, operands].concat());
    components(editor, vector)
}

fn stop_capturing(editor: &mut Editor, slot: Slot) {
    let module = editor.module();
    let block = module.innermost(module.pointee_of(slot.variable).unwrap_or(0));
    for found in module.interface_decorations(slot.variable, block) {
        if found.is(Decoration::Offset) && found.member == slot.member {
            editor.remove(found.inst);
        }
    }
}

/// The slots of `built_ins` that a driver without them would refuse in `entry`: every variable, and
/// the members of blocks that are used. Any `gl_PerVertex` has unused members.
pub(crate) fn needing_support(
    module: &Module,
    entry: EntryPoint,
    built_ins: &[BuiltIn],
) -> Result<Vec<Slot>> {
    let mut slots = Vec::new();
    for class in [StorageClass::Input, StorageClass::Output] {
        for slot in built_ins.iter().filter_map(|&it| module.built_in(entry, class, it)) {
            if slot.member.is_none()
                || is_captured(module, entry, slot)
                || !module.accesses(entry, slot)?.is_empty()
            {
                slots.push(slot);
            }
        }
    }
    Ok(slots)
}

/// Takes out of the module those of `slots` that are whole variables.
pub(crate) fn delete(editor: &mut Editor, slots: &[Slot]) {
    slots.iter().filter(|slot| slot.member.is_none()).for_each(|slot| editor.delete(slot.variable));
}

/// Takes `built_ins` from every entry point, with nothing in their place.
pub(crate) fn strip(editor: &mut Editor, built_ins: &[BuiltIn]) -> Result<()> {
    let module = editor.module();
    let whole = module.variables().filter_map(|inst| {
        let built_in = module.decoration(inst.word(2), Decoration::BuiltIn)?;
        built_ins.iter().find(|&&it| it as u32 == built_in)?;
        let (class, ty) = (StorageClass::from_u32(inst.word(3))?, module.pointee(inst.word(1))?);
        Some(Slot { variable: inst.word(2), class, vertices: None, member: None, ty })
    });
    let mut slots: Vec<_> = whole.collect();
    for entry in module.entry_points() {
        slots.extend(
            needing_support(module, entry, built_ins)?.iter().filter(|it| it.member.is_some()),
        );
    }
    slots.sort_by_key(|slot| (slot.variable, slot.member));
    slots.dedup_by_key(|slot| (slot.variable, slot.member));
    let (_, interpolations) = editor.redirect_everywhere(&slots, StorageClass::Private)?;
    for inst in interpolations {
        editor.replace(inst).emit(Op::Undef, &inst.words()[1..3]);
    }
    for &slot in slots.iter().filter(|slot| slot.member.is_some()) {
        stop_capturing(editor, slot);
    }
    delete(editor, &slots);
    Ok(())
}
