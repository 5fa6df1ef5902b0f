//! Which distances a stage reads and writes, and which of those can ever be negative.

use rspirv::spirv::{BuiltIn, Op, StorageClass};

use super::{BUILT_INS, MOST};
use crate::error::{Error, Result};
use crate::module::Slot;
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
    let blocks = module.blocks(entry)?;
    for access in module.accesses(entry, output)? {
        if !access.writes {
            distances.read_back = distances.written;
        } else if blocks.may_run(access.inst) {
            let element = access.element.and_then(|index| module.known(index));
            for index in (0..MOST).filter(|&at| element.is_none_or(|only| only == at as i32)) {
                let value = access.value.and_then(|value| match module.def(value) {
                    Some(all)
                        if all.is(Op::CompositeConstruct) || all.is(Op::ConstantComposite) =>
                    {
                        module.known(all.word(3 + index as usize))
                    }
                    Some(all) if all.is(Op::ConstantNull) => Some(0),
                    _ => module.known(value),
                });
                let is_negative = value.is_none_or(|bits| f32::from_bits(bits as u32) < 0.0);
                distances.negative |= u8::from(is_negative) << index & distances.written;
            }
        }
    }
    Ok(distances)
}
