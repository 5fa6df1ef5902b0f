//! `PointSize` in tessellation and geometry shaders, for a driver that has it only in vertex shaders.
//!
//! Those stages lose the built-in. Where the next stage reads it, it travels in a free location.
//! The driver draws a geometry shader's points one pixel wide, so larger ones become [`squares`].

pub mod squares;
mod uses;

use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionModel, Op, StorageClass};

pub use self::uses::{Uses, uses};
use crate::arguments::options;
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Module, Scalar, Slot, capabilities, declarations};
use crate::raster::built_ins::{self, PrivateBuiltIns};
use crate::rewrite::Step;
use crate::{Entry, Stage};

const NAME: &str = "vkmend_point_size";
/// The capabilities for point sizes, each with the capability that it implies.
const CAPABILITIES: [[Capability; 2]; 2] = [
    [Capability::GeometryPointSize, Capability::Geometry],
    [Capability::TessellationPointSize, Capability::Tessellation],
];

options! {
    /// What the pass must know of the pipeline.
    #[derive(Default)]
    pub struct Options {
        /// The entry point to rewrite. Without one, every entry point just loses its size.
        pub entry: Option<Entry>,
        /// The free location in which the size comes from the stage before.
        pub input: Option<u32>,
        /// The free location in which the size goes to the stage after.
        pub output: Option<u32>,
        /// The free location for a copy of the size, if transform feedback captures it.
        pub capture: Option<u32>,
        /// Draw a geometry shader's points as squares, or have a fragment shader shade those. The
        /// shader keeps its sizes until it is rewritten again without this.
        pub squares: Option<squares::Options>,
        /// Only have the entry point write a size of one for each vertex.
        pub one: bool,
    }
}

/// Whether a tessellation or geometry shader in the module may have a size. Zink 22.3 uses one
/// without its capability.
pub fn needed(words: &[u32]) -> bool {
    use ExecutionModel::{Geometry, TessellationControl, TessellationEvaluation};
    let models = [TessellationControl, TessellationEvaluation, Geometry].map(|it| it as u32);
    let mut head = declarations(words).take_while(|inst| !inst.is(Op::Decorate));
    capabilities(words).any(|inst| CAPABILITIES.iter().any(|it| inst.word(1) == it[0] as u32))
        || head.any(|inst| inst.is(Op::EntryPoint) && models.contains(&inst.word(1)))
            && built_ins::has_variable(words, &[BuiltIn::PointSize])
}

pub(crate) fn step(step: &mut Step, options: &Options) -> Result<()> {
    step.run_if(|words| options.entry.is_some() || needed(words), |module| run(module, options))
}

fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    let Some(entry) = &options.entry else {
        let mut editor = Editor::new(module);
        built_ins::strip(&mut editor, &[BuiltIn::PointSize])?;
        return finish(editor);
    };
    if let Some(options) = &options.squares {
        return squares::run(module.words(), entry, options);
    }
    if options.one {
        return write_one(module, entry);
    }
    if module.has_name(NAME) {
        return Ok(None);
    }
    // One instruction may copy a block of inputs to one of outputs, and can be edited only once.
    let Some(words) = receive(module, entry, options)? else { return send(module, entry, options) };
    let sent = send(&Module::parse(&words)?, entry, options)?;
    Ok(sent.or(Some(words)))
}

fn write_one(module: &Module, entry: &Entry) -> Result<Option<Vec<u32>>> {
    const FUNCTION: &str = "vkmend_size_one";

    let capability = match entry.stage {
        Stage::Vertex => None,
        Stage::TessellationEvaluation => Some(Capability::TessellationPointSize),
        Stage::Geometry => Some(Capability::GeometryPointSize),
        _ => return Ok(None),
    };
    if module.has_name(FUNCTION) {
        return Ok(None);
    }
    let entry = module.entry(entry.stage, &entry.name)?;
    let mut editor = Editor::for_entry(module, entry);
    capability.into_iter().for_each(|it| editor.capability(it));
    let size = editor.built_in(entry, StorageClass::Output, BuiltIn::PointSize, (Scalar::Float, 1));
    editor.at_each_vertex(FUNCTION, |editor| {
        let one = editor.float(1.0);
        editor.store(size, None, one);
        Ok(())
    })?;
    editor.finish()
}

fn finish(mut editor: Editor) -> Result<Option<Vec<u32>>> {
    for [capability, implied] in CAPABILITIES {
        if editor.module().has_capability(capability) {
            editor.remove_capability(capability);
            editor.capability(implied);
        }
    }
    editor.finish()
}

/// The input or the output, if the driver would refuse it in a tessellation or geometry shader.
fn size(module: &Module, entry: EntryPoint, class: StorageClass) -> Result<Option<Slot>> {
    let slots = built_ins::needing_support(module, entry, &[BuiltIn::PointSize])?;
    Ok(slots.into_iter().find(|slot| slot.class == class))
}

/// Has the code use a variable at `location` in place of the built-in.
fn move_to(editor: &mut Editor, entry: EntryPoint, slot: Slot, location: u32) -> Result<()> {
    let moved = editor.redirect(entry, &[slot], slot.class)?[0];
    editor.decorate(moved.variable, Decoration::Location, &[location]);
    editor.name(moved.variable, NAME);
    Ok(())
}

fn receive(module: &Module, entry: &Entry, options: &Options) -> Result<Option<Vec<u32>>> {
    let entry = module.entry(entry.stage, &entry.name)?;
    let Some(slot) = size(module, entry, StorageClass::Input)? else { return Ok(None) };
    let mut editor = Editor::for_entry(module, entry);
    match options.input {
        Some(location) => move_to(&mut editor, entry, slot, location)?,
        None => drop(editor.make_private(entry, &[slot])?),
    }
    built_ins::delete(&mut editor, &[slot]);
    editor.finish()
}

fn send(module: &Module, entry: &Entry, options: &Options) -> Result<Option<Vec<u32>>> {
    let entry = module.entry(entry.stage, &entry.name)?;
    let mut editor = Editor::for_entry(module, entry);
    let Some(slot) = size(module, entry, StorageClass::Output)? else { return finish(editor) };
    match options.output {
        Some(location) => move_to(&mut editor, entry, slot, location)?,
        // The driver takes the size of a vertex shader that comes last. The wrapper drops the
        // module's other entry points, for which every size would be taken from it.
        None if entry.stage() == Some(Stage::Vertex) => {
            editor.at_each_vertex(NAME, |_| Ok(()))?;
            return finish(editor);
        }
        None => {
            let taken = PrivateBuiltIns::new(&mut editor, entry, &[slot], options.capture)?;
            editor.at_each_vertex(NAME, |editor| {
                taken.capture(editor);
                Ok(())
            })?;
        }
    }
    built_ins::delete(&mut editor, &[slot]);
    finish(editor)
}
