//! Serves 64-bit integers on a driver without `shaderInt64`, as pairs of 32-bit words.
//!
//! A scalar becomes a `uvec2` with the low word first, and a vector an array of those. So each lies
//! in memory as it did. The pass has three steps:
//!
//! 1. `prepare` declares the 32-bit types before all others, and writes out what the rest need not
//!    know: dot products, and copies from one variable to another.
//! 2. `interfaces` packs the vectors in inputs and outputs, where an array would take more locations.
//!    Before that, `triples` takes apart those that may share a location.
//! 3. `types` replaces the types, and `instructions` whatever computes with them.
//!
//! Specialization cannot give 64 bits to a pair of constants. So the pass must be told the
//! pipeline's values, and they become plain constants.

mod arithmetic;
mod code;
mod components;
mod composites;
mod conversions;
mod instructions;
mod interfaces;
mod prepare;
mod subgroups;
mod triples;
mod types;

use std::collections::BTreeMap;

use rspirv::spirv::{Capability, Op, StorageClass};

use crate::arguments::options;
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, IdMap, Instruction, Module, Number, Scalar, Section, capabilities};

options! {
    /// What the pass must know of the pipeline.
    #[derive(Default)]
    pub struct Options {
        /// The `SpecId` of a 64-bit constant and its low word; then once more, with its high word.
        pub constant: Vec<[u32; 2]>,
        /// Leave a module alone that has a 64-bit specialization constant, or an array of 64-bit
        /// vectors whose length is one of any width.
        pub unless_specialized: bool,
    }
}

/// Whether the module declares the `Int64` capability.
pub fn needed(words: &[u32]) -> bool {
    capabilities(words).any(|inst| inst.word(1) == Capability::Int64 as u32)
}

/// The type `ty`, if it is a 64-bit integer or a vector of them.
fn wide(module: &Module, ty: Id) -> Option<Number> {
    module.number(ty).filter(|it| it.width == 64 && it.scalar != Scalar::Float)
}

fn wide_vector(module: &Module, ty: Id) -> Option<Number> {
    wide(module, ty).filter(|it| it.count > 1)
}

/// The type of `value`, if it is [`wide`].
fn wide_value(module: &Module, value: Id) -> Option<Number> {
    wide(module, module.type_of(value)?)
}

/// Which types are vectors of 64-bit integers, or hold one.
fn holding_vectors(module: &Module) -> IdMap<bool> {
    let mut holds = module.id_map();
    for inst in module.section(Section::Globals) {
        let is_holder = match inst.op() {
            Op::TypeVector => wide(module, inst.word(1)).is_some(),
            Op::TypeArray | Op::TypeStruct => holds.has_any(inst.tail(2)),
            _ => false,
        };
        if is_holder {
            holds.set(inst.word(1), true);
        }
    }
    holds
}

/// The last of the three edits.
struct Lowering<'m, 'a> {
    module: &'m Module<'a>,
    editor: Editor<'m, 'a>,
    /// The types that are gone, with those that take their places.
    replaced: IdMap<Id>,
    /// For a vector type, its array type with a stride. Only what has an explicit layout uses that.
    strided: IdMap<Id>,
    /// The structures and arrays that have an explicit layout.
    has_layout: IdMap<bool>,
    /// The pointers to a strided array, in storage classes that also have plain ones.
    strided_pointers: IdMap<bool>,
    /// The functions that were declared, each under an opcode and two of its operands.
    functions: BTreeMap<[u32; 3], Id>,
    constant_divisions: usize,
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    let holders = holding_vectors(module);
    let is_specialized = |it: Instruction| match it.op() {
        Op::SpecConstant => wide(module, it.word(1)).is_some(),
        Op::TypeArray => holders.get(it.word(1)) && module.integer(it.word(3)).is_none(),
        _ => false,
    };
    if options.unless_specialized && module.section(Section::Globals).any(is_specialized) {
        return Ok(None);
    }
    let Some(mut words) = prepare::run(module)? else { return Ok(None) };
    let classes = [StorageClass::Input as u32, StorageClass::Output as u32];
    let mut interface = module.variables().filter(|it| classes.contains(&it.word(3)));
    if interface.any(|it| holders.get(module.pointee(it.word(1)).unwrap_or(0))) {
        for step in [triples::leave_blocks, triples::run, interfaces::run] {
            words = step(&Module::parse(&words)?)?.unwrap_or(words);
        }
    }
    let module = &Module::parse(&words)?;
    let mut pass = Lowering {
        module,
        editor: Editor::new(module),
        replaced: module.id_map(),
        strided: module.id_map(),
        has_layout: module.id_map(),
        strided_pointers: module.id_map(),
        functions: BTreeMap::new(),
        constant_divisions: 0,
    };
    pass.editor.remove_capability(Capability::Int64);
    pass.declarations(options)?;
    let mut previous = None;
    for inst in module.section(Section::Functions) {
        match previous.filter(|_| inst.is(Op::Switch)) {
            Some(merge) => pass.switch(merge, inst),
            None => pass.instruction(inst)?,
        }
        previous = Some(inst);
    }
    pass.drop_decorations();
    Ok(Some(pass.editor.finish()?.unwrap_or_else(|| words.clone())))
}
