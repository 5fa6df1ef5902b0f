//! Makes a geometry shader that emits triangle strips emit each triangle's edges or corners.
//!
//! Those pieces take more vertices than a strip does, and where that is past the driver's limits,
//! several invocations share the pieces of one, and then several draws.

use rspirv::spirv::{ExecutionMode, Op, StorageClass};

use super::outline::{Outline, Sink, pieces};
use super::{Mode, NAME, Options};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Leaf, Module};
use crate::raster::leaves::leaves;
use crate::raster::strips::{SPARE_COMPONENTS, Share, Strip};
use crate::raster::test;

pub(super) fn run(
    module: &Module,
    entry: EntryPoint,
    options: &Options,
) -> Result<Option<Vec<u32>>> {
    let Some(strip) = module.mode(entry, ExecutionMode::OutputTriangleStrip) else {
        return Ok(None);
    };
    let outputs = leaves(module, entry, StorageClass::Output)?;
    let share = share(module, entry, options, &outputs)?;
    let mut editor = Editor::for_entry(module, entry);
    let primitive = match (options.quads, options.mode) {
        (true, _) => ExecutionMode::OutputTriangleStrip,
        (false, Mode::Line) => ExecutionMode::OutputLineStrip,
        (false, Mode::Point) => ExecutionMode::OutputPoints,
    };
    editor.set_word(strip, 2, primitive as u32);
    share.set_modes(&mut editor, entry);
    let outline = Outline::new(&mut editor, entry, options, outputs, Sink::Geometry(share))?;
    let triangle = outline.triangle_function(&mut editor)?;
    let strip = Strip { corners: 3, last_provokes: options.last_provokes };
    strip.assemble(&mut editor, entry, NAME, &outline.held, triangle)?;
    count_once(&mut editor, entry, &outline, share);
    share.keep_invocation_id(&mut editor, entry)?;
    editor.finish()
}

pub(super) fn share(
    module: &Module,
    entry: EntryPoint,
    options: &Options,
    outputs: &[Leaf],
) -> Result<Share> {
    let (pieces, vertices) = pieces(options, outputs);
    let added = options.cull_distances.map_or(0, |[_, count]| count.min(128).div_ceil(4));
    let built_ins = outputs.iter().filter(|leaf| leaf.location().is_none()).count() as u32;
    let at_least = (outputs.len() as u32 - built_ins) / 4;
    let vectors = module.locations_of(outputs).0.count_ones().max(at_least) + added;
    let components = 4 * (vectors + 2) + built_ins + SPARE_COMPONENTS;
    let limits = options.limits.unwrap_or_default();
    Share::of_pieces(module, entry, limits, [3, pieces], [vertices, components])
}

/// Leaves the shader's counters to the first of the invocations that share its work.
fn count_once(editor: &mut Editor, entry: EntryPoint, outline: &Outline, share: Share) {
    for inst in editor.module().unused_atomics() {
        let draw = outline.draw(editor.before(inst), share);
        let Some(number) = share.number(editor, entry, draw) else { return };
        let (zero, unused) = (editor.int(0), editor.null(inst.word(1)));
        let is_first = test(editor, Op::IEqual, &[number, zero]);
        editor.guard(inst, is_first, unused);
    }
}
