//! The first edit, after which the module still has its 64-bit integers.

use rspirv::spirv::{Capability, Op};

use super::{holding_vectors, wide};
use crate::dot_product;
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::module::{Id, Module, Section};

pub(super) fn run(module: &Module) -> Result<Option<Vec<u32>>> {
    if [Capability::Int64Atomics, Capability::Int64ImageEXT].map(|it| module.has_capability(it))
        != [false; 2]
    {
        return Err(Error::unsupported("it has 64-bit atomics or images"));
    }
    let mut editor = Editor::new(module);
    let Some(first) = module.section(Section::Globals).next() else {
        return Err(Error::invalid("it declares no type"));
    };
    // Nothing else is declared until these stand, since the editor would declare them again.
    let mut hoist = |op: Op, operands: &[u32]| -> Id {
        let own = module.section(Section::Globals).find(|it| it.is(op) && it.tail(2) == operands);
        own.inspect(|&inst| editor.remove(inst));
        let id = own.map_or_else(|| editor.id(), |inst| inst.word(1));
        editor.before(first).emit_parts(op, &[&[id], operands]);
        id
    };
    hoist(Op::TypeBool, &[]);
    let uint = hoist(Op::TypeInt, &[32, 0]);
    hoist(Op::TypeVector, &[uint, 2]);
    let Some(words) = editor.finish()? else { return Ok(None) };
    Ok(Some(expand(&Module::parse(&words)?)?.unwrap_or(words)))
}

fn expand(module: &Module) -> Result<Option<Vec<u32>>> {
    let (mut editor, holders) = (Editor::new(module), holding_vectors(module));
    for inst in module.section(Section::Functions) {
        if inst.is(Op::CopyMemory) {
            if holders.get(module.pointee_of(inst.word(1)).unwrap_or(0)) {
                editor.split_copy(inst);
            }
        } else if dot_product::is_one(inst) && wide(module, inst.word(1)).is_some() {
            dot_product::expand(&mut editor, inst)?;
        }
    }
    editor.finish()
}
