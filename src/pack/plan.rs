//! Where each location goes, from what both stages have in it.

use std::collections::{BTreeMap, BTreeSet};

use rspirv::spirv::{Capability, Decoration, StorageClass};

use super::{Move, marker_name};
use crate::Stage;
use crate::error::Result;
use crate::module::{Leaf, Located, Locations, Scalar};
use crate::raster::{Shader, built_ins};

/// The decorations in which variables that share a location must agree.
const SHARED: [Decoration; 6] = [
    Decoration::Flat,
    Decoration::NoPerspective,
    Decoration::Centroid,
    Decoration::Sample,
    Decoration::Patch,
    Decoration::PerVertexKHR,
];

/// What lies in one location.
#[derive(Clone, Copy, Default)]
struct Contents {
    /// Nothing more may join the location: it holds a part of something larger, or numbers that are
    /// not of 32 bits.
    is_rigid: bool,
    /// One more than the last component.
    width: u32,
    scalar: Option<Scalar>,
    /// For the outputs and the inputs, a bit for each of the [`SHARED`] decorations, and the stream.
    decorations: [(u8, Option<u32>); 2],
}

impl Contents {
    fn add(&mut self, Shader { module, .. }: &Shader, Located { slot, component, .. }: Located) {
        let number = module.number(slot.ty).filter(|it| it.width == 32 && slot.member.is_none());
        let Some(number) = number else { return self.is_rigid = true };
        self.width = self.width.max(component.saturating_add(number.count));
        self.scalar = Some(number.scalar);
        let find = |decoration| module.slot_decoration(slot, decoration);
        let bits = SHARED.into_iter().fold(0, |bits, it| bits << 1 | u8::from(find(it).is_some()));
        self.decorations[usize::from(slot.class == StorageClass::Input)] =
            (bits, find(Decoration::Stream));
    }

    fn has_room_for(&self, other: &Self) -> bool {
        !self.is_rigid
            && !other.is_rigid
            && (self.scalar, self.decorations) == (other.scalar, other.decorations)
            && self.width.saturating_add(other.width) <= 4
    }
}

fn range(it: &Located) -> Locations {
    Locations::range(it.location, it.count)
}

/// Whether the pass can move that side of a stage: not twice, nor if a block's locations are the
/// other side's too.
fn can_move(Shader { module, entry }: &Shader, class: StorageClass) -> bool {
    let other =
        if class == StorageClass::Input { StorageClass::Output } else { StorageClass::Input };
    let blocks = |class| {
        let types = module.slots(*entry, class).into_iter().map(|it| module.innermost(it.ty));
        types.filter(|&ty| module.decorations(ty).any(|it| it.is(Decoration::Location)))
    };
    let others: BTreeSet<_> = blocks(other).collect();
    !module.has_name(marker_name(class)) && !blocks(class).any(|ty| others.contains(&ty))
}

/// The moves that leave the most locations free between one stage and the next, if it has one.
/// `None` if the pass cannot move them.
pub fn plan(from: &Shader, to: Option<&Shader>) -> Result<Option<Vec<Move>>> {
    let (input, output) = (StorageClass::Input, StorageClass::Output);
    if !can_move(from, output) || to.is_some_and(|to| !can_move(to, input)) {
        return Ok(None);
    }
    let mut kept = Vec::new();
    if let Some(to) = to {
        kept.extend(to.module.located(to.entry, input)?.into_iter().map(|it| (to, it)));
    }
    let Shader { ref module, entry } = *from;
    // A private variable of 16-bit numbers needs a capability, whose feature may not be enabled.
    let leaves = module.leaves(entry, output)?;
    let [floats, integers] =
        [Capability::Float16, Capability::Int16].map(|it| module.has_capability(it));
    let is_narrow = |leaf: &&Leaf| {
        let number = module.number(leaf.ty).filter(|it| it.width < 32);
        number.is_some_and(|it| if it.scalar == Scalar::Float { !floats } else { !integers })
    };
    let narrow: BTreeSet<_> = leaves.iter().filter(is_narrow).map(|it| it.slot.variable).collect();
    let must_stay = |it: &Located| {
        entry.stage() == Some(Stage::TessellationControl)
            || it.slot.member.is_some()
            || narrow.contains(&it.slot.variable)
            || module.decoration(module.innermost(it.slot.ty), Decoration::Block).is_some()
            || built_ins::is_captured(module, entry, it.slot)
    };
    let mut others = module.located(entry, output)?;
    // An output that stays keeps those that share one of its locations, and they keep others.
    loop {
        let taken = kept.iter().fold(Locations(0), |all, (_, it)| all | range(it));
        let stays = |it: &mut Located| must_stay(it) || range(it).0 & taken.0 != 0;
        let before = kept.len();
        kept.extend(others.extract_if(.., stays).map(|it| (from, it)));
        if kept.len() == before {
            break;
        }
    }

    let mut contents = BTreeMap::<u32, Contents>::new();
    for (shader, it) in kept {
        for location in it.location..it.location.saturating_add(it.count).min(u128::BITS) {
            contents.entry(location).or_default().add(shader, it);
        }
    }
    let mut packed = Vec::<Contents>::new();
    let place = |(from, own): (u32, Contents)| {
        let to = packed.iter().position(|it| it.has_room_for(&own)).unwrap_or_else(|| {
            packed.push(Contents { width: 0, ..own });
            packed.len() - 1
        });
        let component = packed[to].width;
        packed[to].width += own.width.min(4);
        Move { from, to: to as u32, component }
    };
    Ok(Some(contents.into_iter().map(place).collect()))
}
