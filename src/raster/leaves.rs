//! A stage's inputs or outputs, taken apart into scalars and vectors.

use rspirv::spirv::{BuiltIn, Capability, Decoration, Op, StorageClass};

use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::limits;
use crate::module::{EntryPoint, Id, Locations, Module, Slot};

/// A scalar or a vector in an input or output.
#[derive(Clone, Debug)]
pub(crate) struct Leaf {
    /// A built-in, or else a whole variable.
    pub slot: Slot,
    /// The indices that lead to it from there.
    pub path: Vec<u32>,
    pub ty: Id,
    pub place: Place,
    pub flat: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Location(u32),
    BuiltIn(u32),
}

impl Leaf {
    pub fn is(&self, built_in: BuiltIn) -> bool {
        self.place == Place::BuiltIn(built_in as u32)
    }

    pub fn location(&self) -> Option<u32> {
        match self.place {
            Place::Location(location) => Some(location),
            Place::BuiltIn(_) => None,
        }
    }

    pub fn load(&self, editor: &mut Editor, vertex: Option<Id>) -> Id {
        let pointer = self.pointer(editor, vertex);
        editor.value(Op::Load, self.ty, &[pointer])
    }

    pub fn store(&self, editor: &mut Editor, value: Id) {
        let pointer = self.pointer(editor, None);
        editor.emit(Op::Store, &[pointer, value]);
    }

    fn pointer(&self, editor: &mut Editor, vertex: Option<Id>) -> Id {
        let indices: Vec<_> = self.path.iter().map(|&index| editor.int(index as i32)).collect();
        editor.pointer_into(self.slot, vertex, &indices, self.ty)
    }
}

pub(crate) fn locations<'l>(
    module: &Module,
    leaves: impl IntoIterator<Item = &'l Leaf>,
) -> Locations {
    let of = |leaf: &Leaf| Some(Locations::range(leaf.location()?, span(module, leaf.ty)));
    leaves.into_iter().filter_map(of).fold(Locations(0), |all, it| all | it)
}

/// The locations that a scalar or vector takes.
fn span(module: &Module, ty: Id) -> u32 {
    1 + u32::from(module.number(ty).is_some_and(|it| it.width > 32 && it.count > 2))
}

/// Every part of the inputs or outputs of `entry`, but for members of `gl_PerVertex` that it leaves
/// alone: to touch those would need their capabilities.
pub(crate) fn leaves(module: &Module, entry: EntryPoint, class: StorageClass) -> Result<Vec<Leaf>> {
    let mut walk = Walk { module, leaves: Vec::new(), steps: limits::WIREFRAME_PARTS };
    let mut members = None;
    for whole in module.slots(entry, class) {
        if whole.vertices.is_some() {
            return Err(module.unsupported(entry.0, "it reads each vertex of the triangle"));
        }
        let mut slots = vec![whole];
        let is_built_in_member =
            |it: crate::module::Decorated| it.member.is_some() && it.is(Decoration::BuiltIn);
        if module.interface_decorations(whole.variable, whole.ty).any(is_built_in_member) {
            if members.replace(whole).is_some() {
                return Err(module.invalid(entry.0, "it has two blocks of built-ins"));
            }
            slots = used_members(module, entry, whole)?;
        }
        for slot in slots {
            let location = module.slot_decoration(slot, Decoration::Location).unwrap_or(0);
            let built_in = module.slot_decoration(slot, Decoration::BuiltIn);
            let place = built_in.map_or(Place::Location(location), Place::BuiltIn);
            let flat = module.slot_decoration(slot, Decoration::Flat).is_some();
            let leaf = Leaf { slot, path: Vec::new(), ty: slot.ty, place, flat };
            if built_in.and_then(BuiltIn::from_u32).is_some_and(needs_triangles) {
                let why = "it uses barycentrics, which lines cannot keep";
                return Err(module.unsupported(entry.0, why));
            }
            walk.split(leaf)?;
        }
    }
    Ok(walk.leaves)
}

fn needs_triangles(built_in: BuiltIn) -> bool {
    use BuiltIn::*;
    matches!(built_in, BaryCoordKHR | BaryCoordNoPerspKHR)
}

fn used_members(module: &Module, entry: EntryPoint, block: Slot) -> Result<Vec<Slot>> {
    let (mut named, mut whole) = (std::collections::BTreeSet::new(), false);
    for inst in module.reached(entry)?.filter(|inst| inst.tail(1).contains(&block.variable)) {
        let is_chain = inst.is(Op::AccessChain) || inst.is(Op::InBoundsAccessChain);
        match module.integer(inst.word(4)).filter(|_| is_chain) {
            Some(member) => _ = named.insert(member),
            None => inst.for_each_possible_id(|_, id| whole |= id == block.variable),
        }
    }
    let is_allowed = |slot| match module
        .slot_decoration(slot, Decoration::BuiltIn)
        .and_then(BuiltIn::from_u32)
    {
        Some(BuiltIn::ClipDistance) => module.has_capability(Capability::ClipDistance),
        Some(BuiltIn::CullDistance) => module.has_capability(Capability::CullDistance),
        built_in => built_in != Some(BuiltIn::PointSize),
    };
    let members = (0..limits::INTERFACE_PARTS as u32)
        .map_while(|member| Some((member, module.member_slot(block, member)?)));
    let used =
        members.filter(|&(at, slot)| named.contains(&at.into()) || whole && is_allowed(slot));
    Ok(used.map(|(_, slot)| slot).collect())
}

struct Walk<'m, 'a> {
    module: &'m Module<'a>,
    leaves: Vec<Leaf>,
    steps: usize,
}

impl Walk<'_, '_> {
    /// Returns the place that follows `whole`.
    fn split(&mut self, whole: Leaf) -> Result<Place> {
        let module = self.module;
        // A path is stored with each leaf, so depth counts too.
        self.steps = (self.steps.checked_sub(1 + whole.path.len() / 4))
            .ok_or_else(|| Error::limit("parts of inputs and outputs", limits::WIREFRAME_PARTS))?;
        let inst = module.def(whole.ty).ok_or_else(|| Error::invalid("a type is not defined"))?;
        let count = match inst.op() {
            Op::TypeStruct => inst.tail(2).len() as u32,
            Op::TypeMatrix => inst.word(3),
            Op::TypeArray => module.default_value(inst.word(3)).unwrap_or(0) as u32,
            Op::TypeVector if module.number(whole.ty).is_none() => {
                return Err(
                    module.invalid(inst, "an input or output is a vector, but not of numbers")
                );
            }
            _ => {
                let next = whole.location().map(|it| it.saturating_add(span(module, whole.ty)));
                if next.is_some_and(|next| next as usize > limits::LOCATIONS) {
                    return Err(Error::limit("locations of inputs and outputs", limits::LOCATIONS));
                }
                let next = next.map_or(whole.place, Place::Location);
                self.leaves.push(whole);
                return Ok(next);
            }
        };
        if count == 0 {
            let why = "the length of an input or output cannot be worked out";
            return Err(module.unsupported(inst, why));
        }
        let mut place = whole.place;
        for index in 0..count {
            let path = [&whole.path[..], &[index]].concat();
            let mut part = Leaf { path, ty: inst.word(2), place, ..whole };
            if inst.is(Op::TypeStruct) {
                part.ty = inst.word(2 + index as usize);
                let own = module.interface_decorations(0, whole.ty);
                for decorated in own.filter(|it| it.member == Some(index)) {
                    part.flat |= decorated.is(Decoration::Flat);
                    if decorated.is(Decoration::Location) {
                        part.place = Place::Location(decorated.value());
                    }
                }
            }
            place = self.split(part)?;
        }
        Ok(place)
    }
}
