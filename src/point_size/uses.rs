//! What one stage does with `PointSize`.

use std::collections::BTreeSet;

use rspirv::spirv::{BuiltIn, Op, StorageClass};

use crate::error::Result;
use crate::module::{Access, Id, Instruction, Module};
use crate::raster::{Shader, used};

/// What one stage does with `PointSize`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Uses {
    /// It reads its input, for more than to copy it to its output.
    pub reads: bool,
    /// It copies its input to its output.
    pub forwards: bool,
    /// It writes its output.
    pub writes: bool,
    /// It writes some other value than its input or the constant 1.
    pub computes: bool,
    /// It reads its output, which in a tessellation control shader may be another invocation's.
    pub reads_back: bool,
    /// Transform feedback captures its output.
    pub captured: bool,
    /// It reads `PointCoord`.
    pub reads_coordinate: bool,
}

/// Finds what a stage does with `PointSize`.
pub fn uses(shader: &Shader) -> Result<Uses> {
    let Shader { module, entry, .. } = shader;
    let accesses = |class| match module.built_in(*entry, class, BuiltIn::PointSize) {
        Some(slot) => module.accesses(*entry, slot),
        None => Ok(Vec::new()),
    };
    let (inputs, outputs) = (accesses(StorageClass::Input)?, accesses(StorageClass::Output)?);

    // The values that are the input's own bits.
    let is_whole_size =
        |it: &&Access| it.inst.is(Op::Load) && module.number(it.inst.word(1)).is_some();
    let mut copies: BTreeSet<Id> =
        inputs.iter().filter(is_whole_size).map(|it| it.inst.word(2)).collect();
    let mut reads = !inputs.iter().all(|it| is_whole_size(&it));
    if !copies.is_empty() {
        for inst in module.reached(*entry)?.filter(|&inst| keeps_bits(inst)) {
            if copies.contains(&inst.word(3)) {
                copies.insert(inst.word(2));
            }
        }
        let stores: BTreeSet<_> = outputs.iter().map(|it| it.inst.offset()).collect();
        for inst in module.reached(*entry)? {
            if !keeps_bits(inst) && !stores.contains(&inst.offset()) {
                inst.for_each_possible_id(|_, id| reads |= copies.contains(&id));
            }
        }
    }

    let values = || outputs.iter().filter(|it| it.writes).map(|it| it.value);
    let is_copy = |value: Option<Id>| value.is_some_and(|it| copies.contains(&it));
    Ok(Uses {
        reads,
        forwards: values().any(is_copy),
        writes: values().next().is_some(),
        computes: values().any(|it| !is_copy(it) && !it.is_some_and(|it| is_one(module, it))),
        reads_back: outputs.iter().any(|it| !it.inst.is(Op::Store) && !it.inst.is(Op::Variable)),
        captured: shader.captured_locations(&[BuiltIn::PointSize]) != 0,
        reads_coordinate: used(module, *entry, StorageClass::Input, BuiltIn::PointCoord)?.is_some(),
    })
}

fn keeps_bits(inst: Instruction) -> bool {
    inst.is(Op::Bitcast) || inst.is(Op::CopyObject)
}

/// Whether `value` is the constant 1.0. Zink writes each constant as an integer, and casts it.
fn is_one(module: &Module, value: Id) -> bool {
    let cast = module.def(value).filter(|&inst| keeps_bits(inst));
    let constant = module.def_as(cast.map_or(value, |inst| inst.word(3)), Op::Constant);
    constant.is_some_and(|inst| inst.word(3) == 1_f32.to_bits())
}
