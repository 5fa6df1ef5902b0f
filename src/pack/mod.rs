//! Makes room between two stages, for the varyings of other passes.
//!
//! [`plan`] closes the gaps between locations, merges those that are partly filled, and leaves out
//! what the next stage does not read. The pass then moves one stage's side by its decorations.

mod plan;

use rspirv::spirv::{Decoration, StorageClass};

pub use self::plan::plan;
use crate::Entry;
use crate::arguments::{options, record};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Located, Module};
use crate::raster::{Shader, blocks};

/// Where the contents of one location go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Move {
    /// The location as it was.
    pub from: u32,
    /// The location as it will be.
    pub to: u32,
    /// What is added to each component.
    pub component: u32,
}
record!(Move { from, to, component });

options! {
    /// One side of the way between two stages.
    pub struct Options {
        /// The entry point to rewrite.
        pub entry: Entry,
        /// The id and value of a specialization constant.
        pub specialization: Vec<[u32; 2]>,
        /// Move its inputs, not its outputs.
        pub inputs: bool,
        /// Where a location goes. An output that goes nowhere is dropped.
        pub moves: Vec<Move>,
        /// Take apart its output block of built-ins, and drop the members that it does not use.
        pub built_ins: bool,
    }
}

/// The name by which the pass knows that it has moved that side.
fn marker_name(class: StorageClass) -> &'static str {
    if class == StorageClass::Input { "vkmend_packed_inputs" } else { "vkmend_packed_outputs" }
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    let class = if options.inputs { StorageClass::Input } else { StorageClass::Output };
    if module.has_name(marker_name(class)) {
        return Ok(None);
    }
    let entry = module.entry(options.entry.stage, &options.entry.name)?;
    let is_own = |variable| options.built_ins && entry.interface().contains(&variable);
    let loose = blocks::take_apart(module, is_own)?;
    let words = loose.as_deref().unwrap_or(module.words());
    let Shader { ref module, entry } =
        Shader::specialized(words, &options.entry, &options.specialization)?;

    let mut editor = Editor::for_entry(module, entry);
    editor.name(entry.function(), marker_name(class));
    let mut dropped = Vec::new();
    for Located { slot, location, component, .. } in module.located(entry, class)? {
        let Some(to) = options.moves.iter().find(|it| it.from == location) else {
            dropped.extend((!options.inputs && slot.member.is_none()).then_some(slot));
            continue;
        };
        if to.component == 0 {
            continue;
        }
        match module.decorations(slot.variable).find(|it| it.is(Decoration::Component)) {
            Some(own) => editor.set_word(own.inst, 3, component.saturating_add(to.component)),
            None => editor.decorate(slot.variable, Decoration::Component, &[to.component]),
        }
    }
    for whole in module.slots(entry, class) {
        let decorations = module.interface_decorations(whole.variable, module.innermost(whole.ty));
        for found in decorations.filter(|it| it.is(Decoration::Location)) {
            if let Some(to) = options.moves.iter().find(|it| it.from == found.value()) {
                editor.set_word(found.inst, found.inst.words().len() - 1, to.to);
            }
        }
    }
    editor.make_private(entry, &dropped)?;
    dropped.iter().for_each(|slot| editor.delete(slot.variable));
    editor.finish()
}
