//! Vulkan's location assignment: takes an input or output apart into its scalars and vectors, and
//! says where each lies and how it is interpolated.

use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};

use super::{Decorated, EntryPoint, Id, Instruction, Locations, Module, Slot};
use crate::error::{Error, Result};
use crate::limits;

/// The decorations that a [`Leaf`] takes from the variable and the members that hold it.
const INHERITED: [Decoration; 5] = [
    Decoration::Flat,
    Decoration::NoPerspective,
    Decoration::Centroid,
    Decoration::Sample,
    Decoration::PerVertexKHR,
];

/// Where a [`Leaf`] lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// From this location on.
    Location(u32),
    /// In the built-in of this number.
    BuiltIn(u32),
}

/// A scalar, a vector or an image in an input, an output or a tile image variable.
#[derive(Clone, Debug)]
pub struct Leaf {
    /// The variable, or the member of a block, that holds it.
    pub slot: Slot,
    /// The indices that lead to it from there.
    pub path: Vec<u32>,
    /// Its type.
    pub ty: Id,
    /// Its location or its built-in.
    pub place: Place,
    /// Its first component in that location.
    pub component: u32,
    /// If it lies in [open arrays](Splitter::with_open_arrays), how many indices lead to the innermost.
    pub open_array: Option<usize>,
    /// A bit for each of the [`INHERITED`] decorations.
    decorations: u8,
}

impl Leaf {
    /// Whether it is, or is a part of, that built-in.
    pub fn is(&self, built_in: BuiltIn) -> bool {
        self.place == Place::BuiltIn(built_in as u32)
    }

    /// Its first location, unless it is a built-in.
    pub fn location(&self) -> Option<u32> {
        match self.place {
            Place::Location(location) => Some(location),
            Place::BuiltIn(_) => None,
        }
    }

    /// Whether it or what holds it is decorated `Flat`, `NoPerspective`, `Centroid`, `Sample` or
    /// `PerVertexKHR`, whichever `decoration` is.
    pub fn has(&self, decoration: Decoration) -> bool {
        let bit = INHERITED.iter().position(|&it| it == decoration);
        bit.is_some_and(|bit| self.decorations >> bit & 1 != 0)
    }

    /// The same leaf in another variable, where its type is `ty`.
    pub fn within(&self, slot: Slot, ty: Id) -> Self {
        Leaf { slot, ty, ..self.clone() }
    }

    /// The same leaf, with a member as its slot if its slot is a whole block.
    pub fn by_member(mut self, module: &Module) -> Self {
        let member = self.path.first().and_then(|&member| module.member_slot(self.slot, member));
        if let Some(member) = member.filter(|_| module.is_block(self.slot)) {
            self.slot = member;
            self.path.remove(0);
        }
        self
    }
}

/// What the decorations of a variable and of its members have said so far.
#[derive(Clone, Copy, Default)]
struct Qualifiers {
    place: Option<Place>,
    component: u32,
    decorations: u8,
}

impl Qualifiers {
    fn add(&mut self, found: Decorated) {
        if found.is(Decoration::BuiltIn) {
            self.place = Some(Place::BuiltIn(found.value()));
        } else if found.is(Decoration::Location) {
            self.place.get_or_insert(Place::Location(found.value()));
        } else if found.is(Decoration::Component) {
            self.component = found.value();
        } else if let Some(bit) = INHERITED.iter().position(|&it| found.is(it)) {
            self.decorations |= 1 << bit;
        }
    }
}

/// Takes variables apart, within one budget for them all.
#[derive(Debug)]
pub struct Splitter<'m, 'a> {
    module: &'m Module<'a>,
    limit: usize,
    steps: usize,
    /// With open arrays, the location at which every array ends.
    end: Option<u32>,
    /// The indices that lead to the current part.
    path: Vec<u32>,
}

impl<'m, 'a> Splitter<'m, 'a> {
    /// A splitter that fails after `limit` parts. An array is as long as
    /// [`default_value`](Module::default_value) says.
    pub fn new(module: &'m Module<'a>, limit: usize) -> Self {
        Splitter { module, limit, steps: 0, end: None, path: Vec::new() }
    }

    /// For a module whose specialization is not known yet. An array that specialization sizes is
    /// *open*: it runs on to location `end`, where every other array is cut too.
    pub fn with_open_arrays(self, end: u32) -> Self {
        Splitter { end: Some(end), ..self }
    }

    /// The leaves of a whole variable, in the order of their indices.
    pub fn split(&mut self, whole: Slot) -> Result<Vec<Leaf>> {
        let (mut own, mut leaves) = (Qualifiers::default(), Vec::new());
        self.module.interface_decorations(whole.variable, 0).for_each(|found| own.add(found));
        self.path.clear();
        self.visit(&mut leaves, whole, whole.ty, own, None)?;
        Ok(leaves)
    }

    /// Adds the leaves of a part of type `ty`, and returns the place that follows it. The parser's
    /// limit on nested types bounds the recursion.
    fn visit(
        &mut self,
        leaves: &mut Vec<Leaf>,
        slot: Slot,
        ty: Id,
        own: Qualifiers,
        mut open_array: Option<usize>,
    ) -> Result<Option<Place>> {
        let (module, Qualifiers { mut place, component, decorations }) = (self.module, own);
        // Each leaf stores its path, so depth counts too.
        self.steps += 1 + self.path.len() / 4;
        if self.steps > self.limit {
            return Err(Error::limit("parts of inputs and outputs", self.limit));
        }
        let inst = module.def(ty).ok_or_else(|| Error::invalid("a type is not defined"))?;
        let count = match inst.op() {
            Op::TypeArray if self.end.is_some() && module.integer(inst.word(3)).is_none() => {
                open_array = Some(self.path.len());
                self.end
            }
            Op::TypeStruct | Op::TypeMatrix | Op::TypeArray => module.part_count(ty),
            Op::TypeVector if module.number(ty).is_none() => {
                let why = "an input or output is a vector, but not of numbers";
                return Err(module.invalid(inst, why));
            }
            _ => {
                let Some(place) = place else { return Ok(None) };
                let path = self.path.clone();
                leaves.push(Leaf { slot, path, ty, place, component, open_array, decorations });
                return Ok(Some(match place {
                    Place::Location(it) => Place::Location(it.saturating_add(module.span(ty))),
                    built_in => built_in,
                }));
            }
        };
        let why = "the length of an input or output cannot be worked out";
        let count = count.ok_or_else(|| module.unsupported(inst, why))?;
        let members = members(module, inst);
        for index in 0..count {
            let mut part = Qualifiers { place, ..own };
            if let Some(member) = members.get(index as usize) {
                let decorations = decorations | member.decorations;
                part = Qualifiers { place: member.place.or(place), decorations, ..*member };
            } else if index > 0 && self.is_past_end(place) {
                break;
            }
            self.path.push(index);
            place = self.visit(leaves, slot, inst.part_type(index), part, open_array)?;
            self.path.pop();
        }
        Ok(place)
    }

    fn is_past_end(&self, place: Option<Place>) -> bool {
        self.end.is_some_and(|end| !matches!(place, Some(Place::Location(it)) if it < end))
    }
}

/// The decorations of each member of `ty`; none unless it is a structure.
fn members(module: &Module, ty: Instruction) -> Vec<Qualifiers> {
    if !ty.is(Op::TypeStruct) {
        return Vec::new();
    }
    let mut members = vec![Qualifiers::default(); ty.tail(2).len()];
    for found in module.interface_decorations(0, ty.word(1)) {
        if let Some(member) = found.member.and_then(|index| members.get_mut(index as usize)) {
            member.add(found);
        }
    }
    members
}

impl Module<'_> {
    /// The leaves of the inputs or outputs of `entry` that have locations. The slot of a leaf in a
    /// block is its member. An array is as long as [`default_value`](Self::default_value) says.
    pub fn leaves(&self, entry: EntryPoint, class: StorageClass) -> Result<Vec<Leaf>> {
        let (mut splitter, mut leaves) = (Splitter::new(self, limits::INTERFACE_PARTS), Vec::new());
        for whole in self.slots(entry, class).into_iter().filter(|&it| !self.holds_built_in(it)) {
            leaves.extend(splitter.split(whole)?.into_iter().map(|leaf| leaf.by_member(self)));
        }
        Ok(leaves)
    }

    /// Whether a whole variable is a built-in, or a block of them.
    pub fn holds_built_in(&self, whole: Slot) -> bool {
        self.interface_decorations(whole.variable, whole.ty).any(|it| it.is(Decoration::BuiltIn))
    }

    /// How many locations a scalar or vector of type `ty` takes.
    pub fn span(&self, ty: Id) -> u32 {
        1 + u32::from(self.number(ty).is_some_and(|it| it.width > 32 && it.count > 2))
    }

    /// The locations that `leaves` take.
    pub fn locations_of<'l>(&self, leaves: impl IntoIterator<Item = &'l Leaf>) -> Locations {
        let of = |leaf: &Leaf| Some(Locations::range(leaf.location()?, self.span(leaf.ty)));
        leaves.into_iter().filter_map(of).fold(Locations(0), |all, it| all | it)
    }

    fn is_block(&self, slot: Slot) -> bool {
        slot.member.is_none()
            && (self.decoration(slot.ty, Decoration::Block).is_some() || self.holds_built_in(slot))
    }
}
