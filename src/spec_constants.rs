//! Repairs an `OpConstantComposite` that is made of specialization constants.
//!
//! DXVK 1.7 to 1.10 write those. SPIR-V forbids them, and a driver that folds the composite before it
//! specializes gets the wrong value. Each becomes an `OpSpecConstantComposite`, and so in turn does
//! every composite that holds it.

use rspirv::spirv::Op;

use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, Instruction, Module, Section, declarations};

fn is_specialized(inst: Instruction) -> bool {
    (Op::SpecConstantTrue as u16..=Op::SpecConstantOp as u16).contains(&inst.opcode())
        || inst.is(Op::SpecConstantCompositeReplicateEXT)
}

/// What a constant composite has to be if specialization can change one of its parts.
fn specialized_form(inst: Instruction) -> Option<Op> {
    if inst.is(Op::ConstantComposite) {
        Some(Op::SpecConstantComposite)
    } else {
        inst.is(Op::ConstantCompositeReplicateEXT).then_some(Op::SpecConstantCompositeReplicateEXT)
    }
}

/// Whether the module may have such a composite. It allocates nothing, and is exact unless ids
/// 4,096 apart are mistaken for each other.
pub fn needed(words: &[u32]) -> bool {
    let mut specialized = [0_u64; 64];
    let bit = |id: Id| (id as usize / 64 % 64, 1 << (id % 64));
    declarations(words).skip_while(|&inst| !is_specialized(inst)).any(|inst| {
        if is_specialized(inst) {
            let (word, mask) = bit(inst.word(2));
            specialized[word] |= mask;
        }
        let mut parts = inst.tail(3).iter().map(|&part| bit(part));
        specialized_form(inst).is_some() && parts.any(|(word, mask)| specialized[word] & mask != 0)
    })
}

pub(crate) fn run(module: &Module) -> Result<Option<Vec<u32>>> {
    let mut editor = Editor::new(module);
    let mut specialized = module.id_map();
    // A composite follows its parts, so one walk reaches every level.
    for inst in module.section(Section::Globals) {
        let repair = specialized_form(inst).filter(|_| specialized.has_any(inst.tail(3)));
        if let Some(op) = repair {
            editor.replace(inst).emit(op, inst.tail(1));
        }
        if repair.is_some() || is_specialized(inst) {
            specialized.set(inst.word(2), true);
        }
    }
    editor.finish()
}
