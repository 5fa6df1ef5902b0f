//! Fragment outputs spread over their locations, and the parts of them that a pointer can reach.

use rspirv::spirv::{Decoration, Op, StorageClass};

use super::fragment_entries;
use super::tiles::bits;
use crate::Stage;
use crate::error::Result;
use crate::limits::{COLOR_LOCATIONS, OUTPUT_PARTS};
use crate::module::{self, EntryPoint, Id, Instruction, Module, Number, Pointers, Splitter};

/// A bit for each component of each location: bit `4 * location + component`.
pub(super) type ComponentMask = u128;

/// A bit for each location that has a component in `mask`.
pub(super) fn locations(mask: ComponentMask) -> u32 {
    bits(mask).fold(0, |all, bit| all | 1 << (bit / 4))
}

/// A scalar or vector of an output, which lies in a colour attachment.
pub(super) struct ColorLeaf {
    pub location: u32,
    pub component: u32,
    pub ty: Id,
    pub number: Number,
    /// The indices that lead to it from its variable.
    pub path: Vec<u32>,
}

impl ColorLeaf {
    fn of(module: &Module, leaf: module::Leaf) -> Option<Self> {
        let (location, number) = (leaf.location()?, module.number(leaf.ty)?);
        let module::Leaf { component, ty, path, .. } = leaf;
        ((location as usize) < COLOR_LOCATIONS && component.saturating_add(number.count) <= 4)
            .then_some(ColorLeaf { location, component, ty, number, path })
    }

    pub fn mask(&self) -> ComponentMask {
        self.mask_of(0xf)
    }

    /// The mask of those of the leaf's own components that have a bit in `picked`.
    fn mask_of(&self, picked: u8) -> ComponentMask {
        ComponentMask::from(picked & ((1 << self.number.count) - 1))
            << (self.location * 4 + self.component)
    }
}

pub(super) struct Output<'a> {
    pub variable: Instruction<'a>,
    /// The scalars and vectors of the output: at most one for each component.
    pub leaves: Vec<ColorLeaf>,
    /// Its length, if it is an array that specialization sizes. `leaves` then runs as far as it can.
    pub open: Option<Id>,
    /// Whether specialization sizes an array further in, so that no location after that is known.
    pub uneven: bool,
}

/// What a pointer into an output may point to.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    /// A bit for each of the output's leaves.
    leaves: [u64; 2],
    output: u32,
    /// How many indices have been applied.
    depth: u8,
    /// The component of a vector that a constant index chose.
    component: Option<u8>,
    /// Whether it covers all that it may, because every index was a constant.
    pub exact: bool,
}

pub(super) struct Outputs<'m, 'a> {
    module: &'m Module<'a>,
    outputs: Vec<Output<'a>>,
    /// The pointers into outputs. A root carries its index in `outputs`.
    pub pointers: Pointers<'m, 'a, u32>,
    /// The last of them to be followed, which is usually the next to be used.
    latest: Option<(Id, Reach)>,
}

impl<'m, 'a> Outputs<'m, 'a> {
    /// The colour outputs of these entry points.
    pub fn new(
        module: &'m Module<'a>,
        entries: impl Iterator<Item = EntryPoint<'a>>,
    ) -> Result<Self> {
        let mut all =
            Outputs { module, outputs: Vec::new(), pointers: Pointers::new(module), latest: None };
        let mut splitter =
            Splitter::new(module, OUTPUT_PARTS).with_open_arrays(COLOR_LOCATIONS as u32);
        for variable in entries
            .flat_map(EntryPoint::interface)
            .filter_map(|&id| module.def_as(id, Op::Variable))
        {
            let id = variable.word(2);
            if variable.word(3) != StorageClass::Output as u32 || all.pointers.has(id) {
                continue;
            }
            // The second source of dual-source blending has no attachment.
            let whole = module.whole_slot(Some(Stage::Fragment), id);
            let whole =
                whole.filter(|_| module.decoration(id, Decoration::Index).unwrap_or(0) == 0);
            let leaves = whole.map_or(Ok(Vec::new()), |whole| splitter.split(whole));
            let leaves = leaves.map_err(|error| error.at(variable))?;
            let open =
                whole.and_then(|it| module.def_as(it.ty, Op::TypeArray)).map(|it| it.word(3));
            let open = open.filter(|&length| module.integer(length).is_none());
            let uneven = leaves.iter().any(|leaf| leaf.open_array.is_some_and(|depth| depth > 0));
            let leaves = leaves.into_iter().filter_map(|leaf| ColorLeaf::of(module, leaf));
            let leaves = leaves.take(ComponentMask::BITS as usize).collect();
            all.pointers.add_root(id, all.outputs.len() as u32);
            all.outputs.push(Output { variable, leaves, open, uneven });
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
    pub fn certain_leaves(&self) -> impl Iterator<Item = &ColorLeaf> {
        let even = self.outputs.iter().filter(|output| !output.uneven);
        even.flat_map(|output| {
            output.leaves.iter().filter(|leaf| output.open.is_none() || leaf.path[0] == 0)
        })
    }

    /// Ends each array of open size before the first element that would collide with another output.
    fn end_open_arrays(&mut self) {
        let mut taken: [ComponentMask; 3] = [0; 3];
        for leaf in self.certain_leaves() {
            // A location holds numbers of one kind.
            for (scalar, taken) in taken.iter_mut().enumerate() {
                *taken |= if scalar == leaf.number.scalar as usize {
                    leaf.mask()
                } else {
                    0xf << (leaf.location * 4)
                };
            }
        }
        for output in self.outputs.iter_mut().filter(|output| output.open.is_some()) {
            let collides = |leaf: &&ColorLeaf| {
                leaf.path[0] != 0 && leaf.mask() & taken[leaf.number.scalar as usize] != 0
            };
            if let Some(end) = output.leaves.iter().find(collides).map(|leaf| leaf.path[0]) {
                output.leaves.retain(|leaf| leaf.path[0] < end);
            }
        }
    }

    /// The outputs that `entry` lists.
    pub fn of(&self, entry: EntryPoint<'a>) -> impl Iterator<Item = &Output<'a>> {
        entry
            .interface()
            .iter()
            .filter_map(|&id| self.outputs.get(*self.pointers.get(id)?.data as usize))
    }

    /// Follows an access chain or a copy, and gives what its result may point to.
    pub fn follow(&mut self, inst: Instruction) -> Option<Reach> {
        let pointer = self.pointers.follow(inst).then(|| self.pointer(inst.word(2)))??;
        self.latest = Some((inst.word(2), pointer));
        Some(pointer)
    }

    /// What `id` may point to, as far as its constant indices tell.
    pub fn pointer(&self, id: Id) -> Option<Reach> {
        if let Some((_, pointer)) = self.latest.filter(|latest| latest.0 == id) {
            return Some(pointer);
        }
        let found = self.pointers.get(id)?;
        let whole = Reach {
            leaves: [u64::MAX; 2],
            output: *found.data,
            depth: 0,
            component: None,
            exact: true,
        };
        Some(
            found
                .path
                .iter()
                .fold(whole, |it, &index| self.step(it, self.constant_index(it, index))),
        )
    }

    fn leaves(&self, pointer: Reach) -> impl Iterator<Item = (usize, &ColorLeaf)> {
        let leaves = self.outputs[pointer.output as usize].leaves.iter().enumerate();
        leaves.filter(move |(index, _)| pointer.leaves[index / 64] >> (index % 64) & 1 != 0)
    }

    /// The value of an index into `pointer`. `k < length ? k : 0`, by which `inout` fills an array of
    /// open size, counts as `k`, since it reaches that element whenever there is one.
    pub fn constant_index(&self, pointer: Reach, index: Id) -> Option<i64> {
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
    pub fn step(&self, mut pointer: Reach, index: Option<i64>) -> Reach {
        match index {
            None => pointer.exact = false,
            Some(index) => {
                for (bit, leaf) in self.leaves(pointer) {
                    match leaf.path.get(usize::from(pointer.depth)) {
                        Some(&step) if i64::from(step) == index => {}
                        Some(_) => pointer.leaves[bit / 64] &= !(1 << (bit % 64)),
                        None => pointer.component = Some(index.clamp(0, 4) as u8),
                    }
                }
            }
        }
        Reach { depth: pointer.depth.saturating_add(1), ..pointer }
    }

    /// The components that `pointer` may reach. Of a whole vector, only those in `picked` count.
    pub fn mask(&self, pointer: Reach, picked: u8) -> ComponentMask {
        self.leaves(pointer).fold(0, |all, (_, leaf)| {
            all | leaf.mask_of(match pointer.component {
                _ if picked == 0 => 0,
                Some(component) => 1 << component,
                None if usize::from(pointer.depth) == leaf.path.len() => picked,
                None => 0xf,
            })
        })
    }

    /// The components that a store through `pointer` is sure to write, of those in `picked`.
    pub fn sure_mask(&self, pointer: Reach, picked: u8) -> ComponentMask {
        let output = &self.outputs[pointer.output as usize];
        let open = pointer.depth == 0 && (output.open.is_some() || output.uneven);
        if pointer.exact && !open { self.mask(pointer, picked) } else { 0 }
    }
}
