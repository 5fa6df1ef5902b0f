//! Transform feedback as stores to storage buffers, for a driver without `VK_EXT_transform_feedback`.
//!
//! A driver may run a shader once for several uses of a vertex, or several times for one. So each
//! place follows from the draw's [`record`], and storing a vertex twice does no harm.
//!
//! - A vertex shader that is the last stage stores its vertex into each primitive that uses it.
//! - A geometry shader emits nothing, and is drawn twice. The first draw counts what each input
//!   primitive emits, into a table. Once that holds the prefix sums, the second draw stores. The
//!   stages before it hand on which entry of the table is the primitive's. If they have no location
//!   free for that, all instances and draws share the entries of the first.
//!
//! The pass leaves the decorations and the capabilities to [`one_stream`](crate::one_stream).

mod code;
mod geometry;
mod outputs;
pub mod record;
mod vertex;

use rspirv::spirv::{BuiltIn, Capability, ExecutionMode, Op, StorageClass};

use self::code::{Code, Resources, Word};
use self::outputs::Outputs;
pub use self::outputs::{Buffer, Captures};
use crate::arguments::options;
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Module, Scalar, Section, capabilities};
use crate::raster::Shader;
use crate::{DrawData, Entry, Pass, Stage};

/// How many transform feedback buffers a shader may write.
pub const BUFFERS: usize = 4;
/// The name of the new main function, by which the pass also knows its own output.
const NAME: &str = "vkmend_transform_feedback";

options! {
    /// Which entry point to rewrite, and where it finds its draw.
    pub struct Options {
        /// The shader to rewrite.
        pub entry: Entry,
        /// Where two words are: the place of the record in its buffer, and whether a geometry shader
        /// stores or only counts.
        pub data: DrawData,
        /// The binding of the record's buffer, in the set of the per-draw data. The table's follows,
        /// and then those of the transform feedback buffers.
        pub binding: u32,
        /// The location at which the table's entry comes in. A tessellation shader needs it.
        pub input: Option<u32>,
        /// The location at which the table's entry goes out. With it, the stage captures nothing.
        pub output: Option<u32>,
        /// The geometry shader follows tessellation, so that a whole patch has one entry.
        pub tessellated: bool,
        /// A specialization constant's `SpecId`, and its value.
        pub constant: Vec<[u32; 2]>,
    }
}

/// Whether the module declares `TransformFeedback`.
pub fn needed(words: &[u32]) -> bool {
    capabilities(words).any(|inst| inst.word(1) == Capability::TransformFeedback as u32)
}

/// What the last stage before rasterization captures.
pub fn survey(shader: &Shader) -> Result<Captures> {
    let outputs = Outputs::find(&shader.module, shader.entry);
    outputs.map(|it| it.captures).map_err(|error| error.in_pass(Pass::TransformFeedback))
}

/// Whether an entry point may change a buffer or an image. What this pass has a vertex shader store
/// does not count, since a draw that is repeated stores the same again.
pub(crate) fn has_other_stores(module: &Module, entry: EntryPoint) -> Result<bool> {
    let name = module.section(Section::Names).find(|it| it.is(Op::Name) && it.string_is(2, NAME));
    let name = name.filter(|_| entry.stage() == Some(Stage::Vertex));
    let own = name.and_then(|it| module.function_index(it.word(1)));
    let others = module.call_order([entry.function()])?.into_iter().filter(|&it| Some(it) != own);
    Ok(others.flat_map(|it| module.body(it)).any(|inst| module.stores(inst)))
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    if module.has_name(NAME) {
        return Ok(None);
    }
    let entry = module.entry(options.entry.stage, &options.entry.name)?;
    let mut editor = Editor::for_entry(module, entry);
    match (options.entry.stage, options.input, options.output) {
        (Stage::Vertex, None, None) => {
            vertex::capture(&mut editor, entry, options, &Outputs::find(module, entry)?)?
        }
        (Stage::Geometry, _, None) => {
            geometry::capture(&mut editor, entry, options, &Outputs::find(module, entry)?)?
        }
        (Stage::Vertex, None, Some(output))
        | (Stage::TessellationControl | Stage::TessellationEvaluation, Some(_), Some(output)) => {
            hand_on_entry(&mut editor, entry, options, output)?
        }
        _ => return Err(module.unsupported(entry.0, "its stage does not suit these locations")),
    }
    editor.finish()
}

/// Has a stage before the geometry shader write the first entry of its instance, or that of its
/// patch, to the location `output`.
fn hand_on_entry<'a>(
    editor: &mut Editor<'_, 'a>,
    entry: EntryPoint<'a>,
    options: &Options,
    output: u32,
) -> Result<()> {
    let (module, stage) = (editor.module(), options.entry.stage);
    let vertices = match stage {
        // The execution mode may be in the evaluation shader alone. No patch is larger than this.
        Stage::TessellationControl => {
            let mode = module.mode(entry, ExecutionMode::OutputVertices);
            if let Some(mode) = mode.filter(|it| it.word(3) == 0) {
                return Err(module.invalid(mode, "its patches have no vertices"));
            }
            Some(editor.uint(mode.map_or(PATCH_VERTICES, |it| it.word(3))))
        }
        _ => None,
    };
    let uint = editor.scalar(Scalar::Unsigned);
    let output = editor.located(entry, StorageClass::Output, output, uint, vertices);
    let resources = Resources::new(editor, entry, options)?;
    editor.wrap(NAME, |editor, main| {
        resources.write(editor, |code| {
            let given = options.input.map(|input| entry_from(code, entry, input, PATCH_VERTICES));
            let number = match given {
                Some(first) if vertices.is_some() => first,
                Some(first) => first + code.built_in(BuiltIn::PrimitiveId),
                None => {
                    let draw = code.draw();
                    let [first_instance, first, primitives] =
                        [record::FIRST_INSTANCE, record::FIRST_ENTRY, record::PRIMITIVES]
                            .map(|field| code.record(draw + field));
                    first + (code.built_in(BuiltIn::InstanceIndex) - first_instance) * primitives
                }
            };
            let vertex =
                vertices.map(|_| code.edit(|it| it.load_built_in(entry, BuiltIn::InvocationId)));
            code.edit(|editor| editor.store(output, vertex, number.id));
        })?;
        editor.call(main);
        Ok(())
    })
}

/// The length that GLSL gives the arrays of a patch's vertices.
const PATCH_VERTICES: u32 = 32;

/// Declares an input at `location` for each of `vertices`, and loads that of the first.
fn entry_from<'c>(code: &'c Code, entry: EntryPoint, location: u32, vertices: u32) -> Word<'c> {
    code.word(code.edit(|editor| {
        let (uint, vertices) = (editor.scalar(Scalar::Unsigned), editor.uint(vertices));
        let input = editor.located(entry, StorageClass::Input, location, uint, Some(vertices));
        let first = editor.uint(0);
        editor.load(input, Some(first))
    }))
}
