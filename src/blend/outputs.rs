//! The four components at one location, whichever variables and types hold them.

use std::collections::BTreeMap;

use rspirv::spirv::{Decoration, Op, StorageClass};

use super::{Encoding, Target, cast};
use crate::editor::Editor;
use crate::error::Result;
use crate::limits;
use crate::module::{EntryPoint, Id, Leaf, Module, Number, Scalar, Slot, declarations};

/// Whether the module may have an output with index 1. This reads only its declarations.
pub fn has_second_source(words: &[u32]) -> bool {
    declarations(words).any(|inst| {
        inst.is(Op::Decorate) && inst.word(2) == Decoration::Index as u32 && inst.word(3) != 0
    })
}

pub(super) fn is_second_source(module: &Module, variable: Id) -> bool {
    module.decoration(variable, Decoration::Index).is_some_and(|index| index != 0)
}

/// Makes the outputs with index 1 private.
pub(super) fn hide_second_source(editor: &mut Editor, entries: &[EntryPoint]) -> Result<()> {
    let module = editor.module();
    let all = entries.iter().flat_map(|&entry| module.slots(entry, StorageClass::Output));
    hide(editor, all.filter(|it| is_second_source(module, it.variable))).map(drop)
}

/// Makes these outputs private, and points them at what they have become.
pub(super) fn make_private(
    editor: &mut Editor,
    entry: EntryPoint,
    outputs: &mut [Leaf],
) -> Result<()> {
    let slots = editor.module().slots(entry, StorageClass::Output).into_iter();
    let named = slots.filter(|slot| outputs.iter().any(|it| it.slot.variable == slot.variable));
    let private = hide(editor, named)?;
    for Leaf { slot, .. } in outputs {
        (slot.variable, slot.class) = (private[&slot.variable], StorageClass::Private);
    }
    Ok(())
}

/// Makes these whole outputs private, and maps each old variable to its new one.
fn hide(editor: &mut Editor, slots: impl Iterator<Item = Slot>) -> Result<BTreeMap<Id, Id>> {
    let slots: BTreeMap<_, _> = slots.map(|slot| (slot.variable, slot)).collect();
    let slots: Vec<_> = slots.into_values().collect();
    if slots.is_empty() {
        return Ok(BTreeMap::new());
    }
    let private = editor.redirect_everywhere(&slots, StorageClass::Private)?.0;
    slots.iter().for_each(|old| editor.delete(old.variable));
    Ok(slots.iter().zip(private).map(|(old, new)| (old.variable, new.variable)).collect())
}

/// The shader's own components at one location, now private, and the output that replaces them.
pub(super) struct Redeclared {
    old: Color,
    pub new: Color,
}

/// Replaces `outputs` by a vector of four 32-bit numbers at each of their locations.
pub(super) fn redeclare(
    editor: &mut Editor,
    entry: EntryPoint,
    mut outputs: Vec<Leaf>,
) -> Result<Vec<Redeclared>> {
    make_private(editor, entry, &mut outputs)?;
    let mut all = Vec::new();
    for location in 0..limits::COLOR_LOCATIONS as u32 {
        let old = Color::find(editor.module(), &outputs, location);
        let Some(Number { scalar, .. }) = old.number else { continue };
        let (component, ty) = (editor.scalar(scalar), editor.numbers(scalar, 4));
        let number = Number { component, scalar, width: 32, count: 4 };
        let slot = editor.located(entry, StorageClass::Output, location, ty, None);
        let channels = [0, 1, 2, 3].map(|at| Some(Channel { slot, path: vec![at], number }));
        let new = Color { location, channels, number: Some(number), in_struct: false };
        all.push(Redeclared { old, new });
    }
    Ok(all)
}

impl Redeclared {
    pub fn copy(&self, editor: &mut Editor, entry: EntryPoint) {
        let scalar = self.new.number.map_or(Scalar::Float, |it| it.scalar);
        let values = self.old.load(editor, scalar);
        self.new.store(editor, entry, scalar, values.map(Some));
    }
}

/// One component of an output.
#[derive(Clone)]
struct Channel {
    slot: Slot,
    /// The indices that lead to it from its slot.
    path: Vec<u32>,
    number: Number,
}

#[derive(Clone)]
pub(super) struct Color {
    pub location: u32,
    channels: [Option<Channel>; 4],
    /// The outputs at one location all have the same type of component.
    number: Option<Number>,
    in_struct: bool,
}

impl Color {
    pub fn find(module: &Module, outputs: &[Leaf], location: u32) -> Self {
        let mut channels: [Option<Channel>; 4] = [const { None }; 4];
        let here = outputs.iter().filter(|leaf| leaf.location() == Some(location));
        for &Leaf { slot, ref path, ty, component, .. } in here {
            let Some(number) = module.number(ty) else { continue };
            for (index, channel) in
                (0..number.count).zip(channels.iter_mut().skip(component as usize))
            {
                let path = path.iter().copied().chain((number.count > 1).then_some(index));
                *channel = Some(Channel { slot, path: path.collect(), number });
            }
        }
        let number = channels.iter().flatten().next().map(|channel| channel.number);
        let in_struct = (channels.iter().flatten()).any(|channel| {
            module.def_as(module.innermost(channel.slot.ty), Op::TypeStruct).is_some()
        });
        Self { location, channels, number, in_struct }
    }

    /// Takes the type of `other` if the shader has no output at this location, so that one can be
    /// declared.
    pub fn default_to(&mut self, other: &Self) {
        self.number = self.number.or(other.number);
    }

    pub fn suits(&self, encoding: Encoding) -> bool {
        let is_float = encoding.scalar() == Scalar::Float;
        self.number.is_some_and(|number| (number.scalar == Scalar::Float) == is_float)
    }

    /// Whether [`Self::store`] can give the target any result. A struct leaves no room for another
    /// component, and a logic op's result may be any value that the target stores.
    pub fn can_carry(&self, target: Target, has_logic_op: bool) -> bool {
        const HALF_FRACTION: u32 = 10;
        let exact = self.number.map_or(0, |number| match number {
            Number { scalar: Scalar::Float, width: 16, .. } => HALF_FRACTION,
            _ => number.width,
        });
        let is_narrow = target.bits.iter().any(|&bits| u32::from(bits) > exact);
        let lacks = self.channels.iter().any(Option::is_none);
        !((self.in_struct && lacks)
            || (has_logic_op && target.encoding.has_logic_ops() && is_narrow))
    }

    /// The components as 32-bit numbers of that kind; zero for one that the shader lacks.
    pub fn load(&self, editor: &mut Editor, scalar: Scalar) -> [Id; 4] {
        self.channels.each_ref().map(|channel| {
            let Some(channel @ Channel { number, .. }) = channel else {
                let ty = editor.scalar(scalar);
                return editor.null(ty);
            };
            let (pointer, wide) = (channel.pointer(editor), editor.scalar(number.scalar));
            let value = editor.value(Op::Load, number.component, &[pointer]);
            let value = channel.resize(editor, value, wide);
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
    ) {
        let (module, Some(number)) = (editor.module(), self.number) else { return };
        for (component, (channel, value)) in (0..).zip(self.channels.iter().zip(values)) {
            let Some(value) = value else { continue };
            let channel = channel.clone().unwrap_or_else(|| {
                let (class, ty) = (StorageClass::Output, number.component);
                let slot = editor.located(entry, class, self.location, ty, None);
                editor.decorate(slot.variable, Decoration::Component, &[component]);
                Channel { slot, path: Vec::new(), number }
            });
            let value = cast(editor, value, scalar, channel.number.scalar);
            let value = channel.resize(editor, value, channel.number.component);
            let pointer = channel.pointer(editor);
            editor.emit(Op::Store, &[pointer, value]);
            let whole = module.pointee_of(channel.slot.variable);
            let block = module.innermost(whole.unwrap_or(0));
            for found in module.interface_decorations(channel.slot.variable, block) {
                if found.is(Decoration::RelaxedPrecision) {
                    editor.remove(found.inst);
                }
            }
        }
    }
}

impl Channel {
    fn pointer(&self, editor: &mut Editor) -> Id {
        let indices: Vec<_> = self.path.iter().map(|&index| editor.int(index as i32)).collect();
        editor.pointer_into(self.slot, None, &indices, self.number.component)
    }

    /// Converts between this channel's width and 32 bits, to the type `ty`.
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
