//! Fixes the lengths that specialization gives to the inner arrays of tile images and of fragment
//! outputs. [`fetch`](crate::fetch) must know the location of each element, and can leave only the
//! outermost length open.
//!
//! Or fixes every length in the inputs and outputs, which a pass needs to take a whole one apart.

use std::collections::{BTreeMap, BTreeSet};

use rspirv::spirv::{Op, StorageClass};

use crate::Stage;
use crate::arguments::options;
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Module, Section, declarations};

options! {
    /// The lengths, and the variables that get them.
    #[derive(Default)]
    pub struct Options {
        /// A specialization constant's id and value. Any other has its default.
        pub constant: Vec<[u32; 2]>,
        /// Fix those of fragment outputs too, and not only those of tile images.
        pub outputs: bool,
        /// Fix every length in the inputs and outputs of every stage too, the outermost included.
        pub interfaces: bool,
    }
}

/// Whether the module has any array whose length is left to specialization.
pub fn has_open_length(words: &[u32]) -> bool {
    let mut constants = BTreeSet::new();
    declarations(words).any(|inst| {
        if inst.is(Op::SpecConstant) || inst.is(Op::SpecConstantOp) {
            constants.insert(inst.word(2));
        }
        inst.is(Op::TypeArray) && constants.contains(&inst.word(3))
    })
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    let module = &mut Module::parse(module.words())?;
    module.specialize_with(&options.constant);
    let entries = module.entry_points().filter(|it| it.stage() == Some(Stage::Fragment));
    let outputs = entries.flat_map(|entry| module.slots(entry, StorageClass::Output));
    let outputs = outputs.filter(|_| options.outputs).map(|slot| slot.ty);
    let tiles = module.variables().filter(|it| it.word(3) == StorageClass::TileImageEXT as u32);
    let (mut whole, mut inner) = (module.id_map(), module.id_map());
    for ty in tiles.filter_map(|it| module.pointee(it.word(1))).chain(outputs) {
        whole.set(ty, true);
    }
    let classes = [StorageClass::Input as u32, StorageClass::Output as u32];
    for inst in module.variables().filter(|it| options.interfaces && classes.contains(&it.word(3)))
    {
        inner.set(module.pointee(inst.word(1)).unwrap_or(0), true);
    }
    // A type follows its parts, so one walk backwards reaches every level.
    let (globals, mut fixed) = (Vec::from_iter(module.section(Section::Globals)), BTreeMap::new());
    for inst in globals.iter().rev() {
        let parts = match inst.op() {
            Op::TypeArray => inst.tail(2).get(..1).unwrap_or_default(),
            Op::TypeStruct => inst.tail(2),
            _ => continue,
        };
        let (ty, length) = (inst.word(1), inst.word(3));
        if whole.get(ty) || inner.get(ty) {
            parts.iter().for_each(|&part| _ = inner.set(part, true));
        }
        if inst.is(Op::TypeArray) && inner.get(ty) && module.integer(length).is_none() {
            fixed.insert(length, None);
        }
    }
    // Every array of such a length gets the same constant, since `OpCopyLogical` compares their ids.
    let mut editor = Editor::new(module);
    for inst in globals.into_iter().filter(|it| it.is(Op::TypeArray)) {
        let length = inst.word(3);
        if let Some(constant) = fixed.get_mut(&length)
            && let Some((number, value)) =
                module.number_of(length).zip(module.default_value(length))
        {
            let constant = *constant.get_or_insert_with(|| {
                let id = editor.before(inst).id();
                let words = &[value as u32, 0][..if number.width > 32 { 2 } else { 1 }];
                editor.emit_parts(Op::Constant, &[&[number.component, id], words]);
                id
            });
            editor.set_word(inst, 3, constant);
        }
    }
    editor.finish()
}
