//! Clips primitives before the rasterizer sees them, for what a fragment shader cannot do.
//!
//! Early tests run before a fragment shader can drop a sample, and a depth that one works out is
//! not the rasterizer's to the last bit. So a geometry shader cuts each line or triangle by its
//! distances, and by the near and far planes. It emits one that is wholly inside as it came.
//!
//! A point needs no geometry shader: in any stage, the pass moves its position.

mod points;
mod primitives;

use rspirv::spirv::{ExecutionMode, Op};

use crate::arguments::{choice, options};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Module};
pub use crate::raster::strips::Limits;
use crate::raster::strips::{Share, counter, increment};
use crate::raster::{Shader, test};
use crate::{Entry, Stage};

/// What becomes of the parts that lie past the near or the far plane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Depth {
    /// Those parts are cut off, so that the driver can clamp depth.
    Clip,
    /// Those parts are moved onto their plane, so that the driver cannot clip them.
    Flatten,
}
choice!(Depth { Clip, Flatten });

options! {
    /// What the pass must know of the pipeline. With neither distances nor depth, it only makes a
    /// geometry shader fit the limits.
    pub struct Options {
        /// The last stage before rasterization.
        pub entry: Entry,
        /// The id and value of a specialization constant.
        pub specialization: Vec<[u32; 2]>,
        /// A bit for each clip distance to clip by, for a driver that gets no distances.
        pub distances: Option<u8>,
        /// What becomes of the parts past the near and far planes.
        pub depth: Option<Depth>,
        /// Take each vertex for a point, even in a geometry shader that emits strips.
        pub by_vertex: bool,
        /// A free location for a copy of a point's position, if transform feedback captures that.
        pub capture: Option<u32>,
        /// A location that the fragment shader reads as `Flat`.
        pub flat: Vec<u32>,
        /// A location that the fragment shader reads as `NoPerspective`.
        pub no_perspective: Vec<u32>,
        /// The last vertex provokes, not the first.
        pub last_provokes: bool,
        /// How many components another pass will add to each vertex.
        pub spare: Option<u32>,
        /// The driver's limits on geometry shaders; by default, the least that Vulkan allows.
        pub limits: Option<Limits>,
    }
}

impl Options {
    /// Options that cut nothing.
    pub fn new(entry: Entry) -> Self {
        Options {
            entry,
            specialization: Vec::new(),
            distances: None,
            depth: None,
            by_vertex: false,
            capture: None,
            flat: Vec::new(),
            no_perspective: Vec::new(),
            last_provokes: false,
            spare: None,
            limits: None,
        }
    }

    /// The name of the function by which the pass knows its own output. Each kind of cut has its
    /// own.
    fn marker_name(&self) -> &'static str {
        match (self.depth, self.distances) {
            (Some(_), _) => "vkmend_cut_by_depth",
            (None, Some(_)) => "vkmend_cut_by_distances",
            (None, None) => "vkmend_share_primitives",
        }
    }

    fn cuts(&self) -> bool {
        self.distances.is_some() || self.depth.is_some()
    }

    /// The most vertices that a primitive with so many corners becomes.
    fn vertices(&self, corners: u32) -> u32 {
        let flattens = self.depth == Some(Depth::Flatten);
        let planes = self.distances.unwrap_or(0).count_ones()
            + if self.depth == Some(Depth::Clip) { 2 } else { 0 };
        match (corners, flattens) {
            (3, false) => 3 + planes,
            // Each of the two cuts gives two corners to each of its sides.
            (3, true) => 3 + 2 * 4 + 3 * planes,
            (_, true) => 3 * corners,
            (_, false) => corners,
        }
    }
}

/// Whether the driver's limits let a geometry shader emit all that the pass would make it.
pub fn fits(shader: &Shader, options: &Options) -> bool {
    share(shader, options).is_ok() && primitives::can_hold(shader)
}

fn share(shader: &Shader, options: &Options) -> Result<Share> {
    let corners = shader.corners().unwrap_or(3);
    let components = shader.vertex_components()?.saturating_add(options.spare.unwrap_or(0));
    let each = [options.vertices(corners), components];
    Share::new(&shader.module, shader.entry, options.limits.unwrap_or_default(), corners, each)
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    if options.cuts() && module.has_name(options.marker_name()) {
        return Ok(None);
    }
    let shader = Shader::specialized(module.words(), &options.entry, &options.specialization)?;
    let (module, entry) = (&shader.module, shader.entry);
    let mut editor = Editor::for_entry(module, entry);
    match options.entry.stage {
        Stage::Geometry if !options.cuts() => fit(&mut editor, &shader, options)?,
        Stage::Geometry if !options.by_vertex && shader.corners() != Some(1) => {
            if shader.captures() {
                return Err(module.unsupported(entry.0, "transform feedback would capture parts"));
            }
            primitives::cut(&mut editor, &shader, options, share(&shader, options)?)?
        }
        Stage::Vertex | Stage::TessellationEvaluation | Stage::Geometry => {
            points::place(&mut editor, entry, options)?
        }
        _ => return Err(module.unsupported(entry.0, "this stage makes no primitives")),
    }
    editor.finish()
}

/// Shares out the primitives of a shader that emits too much, or else keeps only the first.
fn fit(editor: &mut Editor, shader: &Shader, options: &Options) -> Result<()> {
    let each = shader.vertex_components()?.saturating_add(options.spare.unwrap_or(0));
    let room = (options.limits.unwrap_or_default().components / each.max(1)).max(1);
    match shader.module.mode(shader.entry, ExecutionMode::OutputVertices) {
        Some(most) if most.word(3) <= room => Ok(()),
        Some(most) if !fits(shader, options) => {
            editor.set_word(most, 3, room);
            emit_at_most(editor, shader.entry, room)
        }
        _ => primitives::cut(editor, shader, options, share(shader, options)?),
    }
}

fn emit_at_most(editor: &mut Editor, entry: EntryPoint, most: u32) -> Result<()> {
    let emitted = counter(editor, entry);
    for inst in editor.module().reached(entry)? {
        if inst.is(Op::EmitVertex) || inst.is(Op::EmitStreamVertex) {
            let operands = [increment(editor.before(inst), emitted), editor.int(most as i32)];
            let has_room = test(editor, Op::SLessThan, &operands);
            editor.guard(inst, has_room, 0);
        }
    }
    Ok(())
}
