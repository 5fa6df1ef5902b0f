//! Fragment outputs spread over their locations, and the parts of them that a pointer can reach.

use rspirv::spirv::{Decoration, Op, StorageClass};

use super::fragment_entries;
use super::tiles::bits;
use crate::error::{Error, Result};
use crate::limits::{COLOR_LOCATIONS, OUTPUT_PARTS};
use crate::module::{EntryPoint, Id, IdMap, Instruction, Module, Number};

/// A bit for each component of each location: bit `4 * location + component`.
pub(super) type Slots = u128;

/// A bit for each location of which `slots` has a component.
pub(super) fn locations(slots: Slots) -> u32 {
    bits(slots).fold(0, |all, slot| all | 1 << (slot / 4))
}

/// A scalar or vector in an output.
pub(super) struct Leaf {
    pub location: u32,
    pub component: u32,
    pub ty: Id,
    pub number: Number,
    /// The indices that lead to it from its variable.
    pub path: Vec<u32>,
}

impl Leaf {
    pub fn slots(&self) -> Slots {
        self.slots_of(0xf)
    }

    /// The slots of those of its own components that are in the mask `lanes`.
    fn slots_of(&self, lanes: u8) -> Slots {
        Slots::from(lanes & ((1 << self.number.count) - 1)) << (self.location * 4 + self.component)
    }
}

pub(super) struct Output<'a> {
    pub variable: Instruction<'a>,
    /// At most one for each slot.
    pub leaves: Vec<Leaf>,
    /// Its length, if it is an array that specialization sizes. `leaves` then runs as far as it can.
    pub open: Option<Id>,
    /// Whether specialization sizes an array further in, so that no location after that is known.
    pub uneven: bool,
}

/// What a pointer into an output may point to.
#[derive(Clone, Copy)]
pub(super) struct Pointer {
    /// A bit for each of the output's leaves.
    leaves: [u64; 2],
    output: u32,
    /// How many indices have been applied.
    depth: u8,
    /// The component of a vector that a constant index chose.
    lane: Option<u8>,
    /// Whether it covers all that it may, because every index was a constant.
    pub exact: bool,
}

pub(super) struct Outputs<'m, 'a> {
    module: &'m Module<'a>,
    outputs: Vec<Output<'a>>,
    /// One more than each pointer's index in `pointers`.
    index: IdMap<u32>,
    pointers: Vec<Pointer>,
    parts: usize,
}

impl<'m, 'a> Outputs<'m, 'a> {
    /// The colour outputs of these entry points.
    pub fn new(
        module: &'m Module<'a>,
        entries: impl Iterator<Item = EntryPoint<'a>>,
    ) -> Result<Self> {
        let mut all = Outputs {
            module,
            outputs: Vec::new(),
            index: module.id_map(),
            pointers: Vec::new(),
            parts: 0,
        };
        for variable in entries
            .flat_map(EntryPoint::interface)
            .filter_map(|&id| module.def_as(id, Op::Variable))
        {
            let id = variable.word(2);
            if variable.word(3) != StorageClass::Output as u32 || all.pointer(id).is_some() {
                continue;
            }
            let decoration = |decoration| module.decoration(id, decoration);
            let mut output = Output { variable, leaves: Vec::new(), open: None, uneven: false };
            // The second source of dual-source blending has no attachment.
            let is_first_source = decoration(Decoration::Index).unwrap_or(0) == 0;
            let mut location =
                decoration(Decoration::Location).filter(|_| is_first_source).unwrap_or(u32::MAX);
            let (ty, component) = (
                module.pointee(variable.word(1)).unwrap_or(0),
                decoration(Decoration::Component).unwrap_or(0),
            );
            all.spread(&mut output, ty, &mut location, component, &mut Vec::new())?;
            let pointer = Pointer {
                leaves: [u64::MAX; 2],
                output: all.outputs.len() as u32,
                depth: 0,
                lane: None,
                exact: true,
            };
            all.outputs.push(output);
            all.define(id, pointer);
        }
        // Entry points may give their variables overlapping locations.
        if all.outputs.iter().any(|output| output.open.is_some())
            && fragment_entries(module).nth(1).is_none()
        {
            all.end_open_arrays();
        }
        Ok(all)
    }

    /// The leaves that exist however the module is specialized.
    pub fn certain_leaves(&self) -> impl Iterator<Item = &Leaf> {
        let even = self.outputs.iter().filter(|output| !output.uneven);
        even.flat_map(|output| {
            output.leaves.iter().filter(|leaf| output.open.is_none() || leaf.path[0] == 0)
        })
    }

    /// Ends each array of open size before the first element that would collide with another output.
    fn end_open_arrays(&mut self) {
        let mut taken: [Slots; 3] = [0; 3];
        for leaf in self.certain_leaves() {
            // A location holds numbers of one kind.
            for (scalar, taken) in taken.iter_mut().enumerate() {
                *taken |= if scalar == leaf.number.scalar as usize {
                    leaf.slots()
                } else {
                    0xf << (leaf.location * 4)
                };
            }
        }
        for output in self.outputs.iter_mut().filter(|output| output.open.is_some()) {
            let collides = |leaf: &&Leaf| {
                leaf.path[0] != 0 && leaf.slots() & taken[leaf.number.scalar as usize] != 0
            };
            if let Some(end) = output.leaves.iter().find(collides).map(|leaf| leaf.path[0]) {
                output.leaves.retain(|leaf| leaf.path[0] < end);
            }
        }
    }

    /// Adds the leaves of a `ty` at `location`, and moves `location` past it. The parser's limit on
    /// nested types bounds the recursion.
    fn spread(
        &mut self,
        output: &mut Output,
        ty: Id,
        location: &mut u32,
        component: u32,
        path: &mut Vec<u32>,
    ) -> Result<()> {
        let module = self.module;
        self.parts += 1;
        if self.parts > OUTPUT_PARTS {
            return Err(Error::limit("parts of fragment outputs", OUTPUT_PARTS).at(output.variable));
        }
        let in_range = |location: u32| (location as usize) < COLOR_LOCATIONS;
        if let Some(number) = module.number(ty) {
            if in_range(*location)
                && component.saturating_add(number.count) <= 4
                && output.leaves.len() < Slots::BITS as usize
            {
                output.leaves.push(Leaf {
                    location: *location,
                    component,
                    ty,
                    number,
                    path: path.clone(),
                });
            }
            *location = location.saturating_add(1);
            return Ok(());
        }
        let Some(inst) = module.def(ty) else { return Ok(()) };
        let count = match inst.op() {
            Op::TypeStruct => inst.tail(2).len() as u32,
            Op::TypeMatrix => inst.word(3),
            Op::TypeArray => {
                let length = module.integer(inst.word(3));
                match length {
                    None if path.is_empty() => output.open = Some(inst.word(3)),
                    None => output.uneven = true,
                    Some(_) => {}
                }
                length.unwrap_or(i64::MAX).clamp(0, COLOR_LOCATIONS as i64) as u32
            }
            _ => 0,
        };
        let mut placed: Vec<_> = module
            .decorations(ty)
            .filter(|found| found.is(Decoration::Location) || found.is(Decoration::Component))
            .filter_map(|found| {
                Some((found.member?, found.is(Decoration::Location), found.value()))
            })
            .collect();
        self.parts += placed.len();
        placed.sort_unstable();
        for index in 0..count {
            let (mut part, mut component) = (inst.word(2), component);
            if inst.is(Op::TypeStruct) {
                let own = |is_location| {
                    placed
                        .binary_search_by_key(&(index, is_location), |&(m, l, _)| (m, l))
                        .ok()
                        .map(|at| placed[at].2)
                };
                (part, component) = (inst.word(2 + index as usize), own(false).unwrap_or(0));
                *location = own(true).unwrap_or(*location);
            } else if index > 0 && !in_range(*location) {
                break;
            }
            path.push(index);
            self.spread(output, part, location, component, path)?;
            path.pop();
        }
        Ok(())
    }

    /// The outputs that `entry` lists.
    pub fn of(&self, entry: EntryPoint<'a>) -> impl Iterator<Item = &Output<'a>> {
        entry
            .interface()
            .iter()
            .filter_map(|&id| self.outputs.get(self.pointer(id)?.output as usize))
    }

    pub fn pointer(&self, id: Id) -> Option<Pointer> {
        self.pointers.get((self.index.get(id) as usize).checked_sub(1)?).copied()
    }

    /// Whether any of `words` may be a pointer into an output.
    #[inline]
    pub fn has_any(&self, words: &[u32]) -> bool {
        self.index.has_any(words)
    }

    fn define(&mut self, id: Id, pointer: Pointer) {
        self.pointers.push(pointer);
        self.index.set(id, self.pointers.len() as u32);
    }

    fn leaves(&self, pointer: Pointer) -> impl Iterator<Item = (usize, &Leaf)> {
        let leaves = self.outputs[pointer.output as usize].leaves.iter().enumerate();
        leaves.filter(move |(index, _)| pointer.leaves[index / 64] >> (index % 64) & 1 != 0)
    }

    /// Follows an access chain or a copy of a pointer.
    pub fn chain(&mut self, inst: Instruction) {
        let Some(mut pointer) = self.pointer(inst.word(3)) else { return };
        for &index in inst.tail(4).iter().take(u8::MAX.into()) {
            pointer = self.step(pointer, self.constant_index(pointer, index));
        }
        self.define(inst.word(2), pointer);
    }

    /// The value of an index into `pointer`. `k < length ? k : 0`, by which `inout` fills an array of
    /// open size, counts as `k`, since it reaches that element whenever there is one.
    pub fn constant_index(&self, pointer: Pointer, index: Id) -> Option<i64> {
        let module = self.module;
        module.integer(index).or_else(|| {
            let length =
                self.outputs[pointer.output as usize].open.filter(|_| pointer.depth == 0)?;
            let select = module
                .def_as(index, Op::Select)
                .filter(|select| module.integer(select.word(5)) == Some(0))?;
            let test = module.def_as(select.word(3), Op::ULessThan)?;
            module.integer(select.word(4)).filter(|_| test.tail(3) == [select.word(4), length])
        })
    }

    /// `pointer` with one more index, if that is known, or with any.
    pub fn step(&self, mut pointer: Pointer, index: Option<i64>) -> Pointer {
        match index {
            None => pointer.exact = false,
            Some(index) => {
                for (bit, leaf) in self.leaves(pointer) {
                    match leaf.path.get(usize::from(pointer.depth)) {
                        Some(&step) if i64::from(step) == index => {}
                        Some(_) => pointer.leaves[bit / 64] &= !(1 << (bit % 64)),
                        None => pointer.lane = Some(index.clamp(0, 4) as u8),
                    }
                }
            }
        }
        Pointer { depth: pointer.depth.saturating_add(1), ..pointer }
    }

    /// The slots that `pointer` may reach. Of a whole vector, only the components in `lanes` count.
    pub fn slots(&self, pointer: Pointer, lanes: u8) -> Slots {
        self.leaves(pointer).fold(0, |all, (_, leaf)| {
            all | leaf.slots_of(match pointer.lane {
                _ if lanes == 0 => 0,
                Some(lane) => 1 << lane,
                None if usize::from(pointer.depth) == leaf.path.len() => lanes,
                None => 0xf,
            })
        })
    }

    /// The slots that a store through `pointer` is sure to write, of the components in `lanes`.
    pub fn sure_slots(&self, pointer: Pointer, lanes: u8) -> Slots {
        let output = &self.outputs[pointer.output as usize];
        let open = pointer.depth == 0 && (output.open.is_some() || output.uneven);
        if pointer.exact && !open { self.slots(pointer, lanes) } else { 0 }
    }
}
