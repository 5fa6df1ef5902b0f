//! An entry point's inputs and outputs: its built-ins, and the locations that the others take.

use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};

use super::{EntryPoint, Id, Leaf, Module};
use crate::Stage;
use crate::error::Result;

/// An input, an output or a private variable: all of it, or one member if it is a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    /// The variable.
    pub variable: Id,
    /// Its storage class.
    pub class: StorageClass,
    /// If the variable has an element for each vertex or primitive, the constant that counts them.
    pub vertices: Option<Id>,
    /// The member of the block.
    pub member: Option<u32>,
    /// The type of the value, for one vertex.
    pub ty: Id,
}

/// An input or output that is no built-in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Located {
    /// Where it is.
    pub slot: Slot,
    /// Its first location.
    pub location: u32,
    /// How many locations it takes.
    pub count: u32,
    /// Its first component in each.
    pub component: u32,
}

/// A set of the locations below 128, which is more than any driver has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Locations(pub u128);

impl Locations {
    /// `count` locations from `first` on.
    pub fn range(first: u32, count: u32) -> Self {
        let from = |location| u128::MAX.checked_shl(location).unwrap_or(0);
        Locations(from(first) & !from(first.saturating_add(count)))
    }

    /// Where `location` comes to lie once the gaps in the set are closed.
    pub fn packed(self, location: u32) -> u32 {
        (self.0 & Locations::range(0, location).0).count_ones()
    }

    /// The first of `count` free locations in a row, all below `limit`.
    pub fn first_free(self, count: u32, limit: u32) -> Option<u32> {
        (0..=limit.min(u128::BITS).checked_sub(count)?)
            .find(|&first| self.0 & Locations::range(first, count).0 == 0)
    }
}

impl std::ops::BitOr for Locations {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Locations(self.0 | other.0)
    }
}

impl Module<'_> {
    /// Whether an input or output of that stage has an element for each vertex or primitive.
    pub fn is_arrayed(&self, stage: Option<Stage>, variable: Id) -> bool {
        let Some(inst) = self.def_as(variable, Op::Variable) else { return false };
        let ty = self.pointee(inst.word(1)).unwrap_or(0);
        let has = |decoration| {
            self.interface_decorations(variable, self.innermost(ty)).any(|it| it.is(decoration))
        };
        let is_input = inst.word(3) == StorageClass::Input as u32;
        self.element(ty).is_some()
            && match (stage, is_input) {
                (Some(Stage::TessellationControl), _)
                | (Some(Stage::TessellationEvaluation | Stage::Geometry), true) => {
                    let levels = [BuiltIn::TessLevelOuter as u32, BuiltIn::TessLevelInner as u32];
                    let built_in = self.decoration(variable, Decoration::BuiltIn);
                    !has(Decoration::Patch) && !built_in.is_some_and(|it| levels.contains(&it))
                }
                (Some(Stage::Mesh), false) => true,
                _ => has(Decoration::PerVertexKHR),
            }
    }

    /// The variables of that class that `entry` lists, each once.
    pub fn slots(&self, entry: EntryPoint, class: StorageClass) -> Vec<Slot> {
        let mut listed = entry.interface().to_vec();
        // Before SPIR-V 1.4, a variable may be listed twice.
        listed.sort_unstable();
        listed.dedup();
        listed.retain(|&id| self.def(id).is_some_and(|it| it.word(3) == class as u32));
        listed.into_iter().filter_map(|id| self.whole_slot(entry.stage(), id)).collect()
    }

    /// All of a global variable, as a shader of that stage sees it.
    pub fn whole_slot(&self, stage: Option<Stage>, variable: Id) -> Option<Slot> {
        let inst = self.def_as(variable, Op::Variable)?;
        let (class, whole) = (StorageClass::from_u32(inst.word(3))?, self.pointee(inst.word(1))?);
        let array = self.def(whole).filter(|_| self.is_arrayed(stage, variable));
        let ty = array.map_or(whole, |array| array.word(2));
        Some(Slot { variable, class, vertices: array.map(|it| it.word(3)), member: None, ty })
    }

    /// A member of a slot that is a whole block.
    pub fn member_slot(&self, block: Slot, member: u32) -> Option<Slot> {
        let ty = *self.def_as(block.ty, Op::TypeStruct)?.tail(2).get(member as usize)?;
        Some(Slot { member: Some(member), ty, ..block })
    }

    /// A built-in that `entry` lists, as a variable or in a block, whether or not it uses it.
    pub fn built_in(
        &self,
        entry: EntryPoint,
        class: StorageClass,
        built_in: BuiltIn,
    ) -> Option<Slot> {
        self.slots(entry, class).into_iter().find_map(|slot| {
            let found = self
                .interface_decorations(slot.variable, slot.ty)
                .find(|it| it.is(Decoration::BuiltIn) && it.value() == built_in as u32)?;
            found.member.map_or(Some(slot), |member| self.member_slot(slot, member))
        })
    }

    /// The first operand of a decoration of the slot's member, or else of its variable.
    pub fn slot_decoration(&self, slot: Slot, decoration: Decoration) -> Option<u32> {
        let block = self.innermost(self.pointee_of(slot.variable)?);
        self.interface_decorations(slot.variable, block)
            .filter(|it| it.is(decoration) && (it.member.is_none() || it.member == slot.member))
            .last()
            .map(|it| it.value())
    }

    /// The inputs or outputs of `entry` that have locations; a block gives one for each member.
    /// An array is as long as [`default_value`](Self::default_value) says.
    pub fn located(&self, entry: EntryPoint, class: StorageClass) -> Result<Vec<Located>> {
        let located = |leaves: &[Leaf]| {
            let (first, last) = (leaves.first()?, leaves.iter().max_by_key(|it| it.location())?);
            let location = leaves.iter().filter_map(|it| it.location()).min()?;
            let count = (last.location()? - location).saturating_add(self.span(last.ty));
            Some(Located { slot: first.slot, location, count, component: first.component })
        };
        let leaves = self.leaves(entry, class)?;
        Ok(leaves.chunk_by(|a, b| a.slot == b.slot).filter_map(located).collect())
    }

    /// The locations that the inputs or outputs of `entry` take.
    pub fn locations(&self, entry: EntryPoint, class: StorageClass) -> Result<Locations> {
        Ok(self.locations_of(&self.leaves(entry, class)?))
    }
}
