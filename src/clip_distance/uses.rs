//! Which distances a stage reads and writes, and which of those can ever be negative.

use std::collections::BTreeMap;

use rspirv::spirv::{BuiltIn, Op, StorageClass};

use super::{BUILT_INS, MOST};
use crate::error::{Error, Result};
use crate::module::{Id, Module, Slot, fold};
use crate::raster::{Shader, built_ins, used};

/// What a stage does with the distances of one kind. Each mask has a bit for each distance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Distances {
    /// The distances that the stage may read from the stage before.
    pub read: u8,
    /// The distances that the stage may write.
    pub written: u8,
    /// The distances that the stage may make negative, under the pipeline's specialization.
    pub negative: u8,
    /// The distances that the stage may read back from its own outputs.
    pub read_back: u8,
}

/// What a stage does with distances.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Uses {
    /// Its clip distances.
    pub clip: Distances,
    /// Its cull distances.
    pub cull: Distances,
    /// How many locations transform feedback needs for those that it captures.
    pub captured_locations: u32,
}

/// What `shader` does with distances.
pub fn uses(shader: &Shader) -> Result<Uses> {
    let [clip, cull] = BUILT_INS.map(|built_in| distances(shader, built_in));
    Ok(Uses { clip: clip?, cull: cull?, captured_locations: shader.captured_locations(&BUILT_INS) })
}

fn distances(shader: &Shader, built_in: BuiltIn) -> Result<Distances> {
    let Shader { ref module, entry } = *shader;
    let all = |slot: Slot| match built_ins::length(module, slot) {
        length @ 1..=MOST => Ok(u8::MAX >> (MOST - length)),
        0 => Err(Error::unsupported("the number of its distances cannot be worked out")),
        _ => Err(Error::limit("clip or cull distances", MOST as usize)),
    };
    let read = used(module, entry, StorageClass::Input, built_in)?.map_or(Ok(0), all)?;
    let Some(output) = used(module, entry, StorageClass::Output, built_in)? else {
        return Ok(Distances { read, ..Distances::default() });
    };
    let mut distances = Distances { read, written: all(output)?, ..Distances::default() };
    let blocks = blocks_that_run(shader)?;
    for access in module.accesses(entry, output)? {
        let runs = blocks.range(..access.inst.offset()).next_back().is_none_or(|(_, &runs)| runs);
        if !access.writes {
            distances.read_back = distances.written;
        } else if runs {
            let element = access.element.and_then(|index| known(module, index, &mut 64));
            for index in (0..MOST).filter(|&at| element.is_none_or(|only| only == at as i32)) {
                let value = access.value.and_then(|value| match module.def(value) {
                    Some(all)
                        if all.is(Op::CompositeConstruct) || all.is(Op::ConstantComposite) =>
                    {
                        known(module, all.word(3 + index as usize), &mut 64)
                    }
                    _ => known(module, value, &mut 64),
                });
                let is_negative = value.is_none_or(|bits| f32::from_bits(bits as u32) < 0.0);
                distances.negative |= u8::from(is_negative) << index & distances.written;
            }
        }
    }
    Ok(distances)
}

/// By the offset of its label, whether a block can run under the pipeline's specialization.
fn blocks_that_run(Shader { module, entry }: &Shader) -> Result<BTreeMap<usize, bool>> {
    let (mut blocks, mut next, mut reached) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    let (mut label, mut is_first) = (0, false);
    for inst in module.reached(*entry)? {
        match inst.op() {
            Op::Function => is_first = true,
            Op::Label => {
                label = inst.offset();
                blocks.insert(label, false);
                reached.extend(std::mem::take(&mut is_first).then_some(label));
            }
            Op::Branch | Op::BranchConditional | Op::Switch => _ = next.insert(label, inst),
            _ => {}
        }
    }
    while let Some(label) = reached.pop() {
        blocks.insert(label, true);
        let Some(branch) = next.remove(&label) else { continue };
        let condition = Some(branch).filter(|it| it.is(Op::BranchConditional));
        let condition = condition.and_then(|branch| known(module, branch.word(1), &mut 64));
        let taken = condition.map(|condition| branch.word(if condition != 0 { 2 } else { 3 }));
        let targets = module.successors(branch).filter(|&it| taken.is_none_or(|taken| it == taken));
        reached.extend(targets.filter_map(|target| Some(module.def(target)?.offset())));
    }
    Ok(blocks)
}

/// The bits of a 32-bit number or Boolean that depends on constants alone. DXVK unpacks its count
/// of planes from a specialization constant with ordinary instructions.
fn known(module: &Module, id: Id, steps: &mut u32) -> Option<i32> {
    *steps = steps.checked_sub(1)?;
    let inst = module.def(id)?;
    if inst.is(Op::ConstantNull) {
        return Some(0);
    }
    let ty = inst.result_type()?;
    let is_word = module.number(ty).is_some_and(|it| (it.width, it.count) == (32, 1));
    if !(is_word || module.is_foldable(ty)) {
        return None;
    }
    let mut operand = |index: usize| known(module, inst.word(3 + index), steps);
    match inst.op() {
        Op::Constant => Some(inst.word(3) as i32),
        Op::CopyObject => operand(0),
        Op::BitFieldUExtract => {
            let shifted = (operand(0)? as u32).checked_shr(operand(1)? as u32)?;
            Some((shifted & !u32::MAX.checked_shl(operand(2)? as u32).unwrap_or(0)) as i32)
        }
        op => module.default_value(id).or_else(|| fold(op, operand)),
    }
}
