//! Several viewports, for a driver that has one.
//!
//! The driver gets a viewport that covers them all, with depths from 0 to 1. The last stage before
//! rasterization moves each position into the part that its `ViewportIndex` names, and passes on its
//! distances from the sides of the view volume. The fragment shader clips by those and scissors.
//!
//! Or the driver gets one of them as it is, and the primitives of the others are dropped.

use rspirv::spirv::{BuiltIn, Capability, Decoration, Op, StorageClass};

use crate::arguments::options;
use crate::editor::{DrawBlock, Editor};
use crate::error::{Error, Result};
use crate::module::{Decorated, EntryPoint, Id, Module, Scalar, Section, capabilities};
use crate::raster::built_ins::{self, PrivateBuiltIns};
use crate::raster::varyings::Varyings;
use crate::raster::{
    Fragments, Shader, blocks, components, coverage, depth, float, outside_if, remap, test, used,
};
use crate::{DrawData, Entry, Stage};

/// How many viewports there may be.
pub const MOST: u32 = 16;
/// How many locations the two stages need: one for the index, and two for the distances.
pub const LOCATIONS: u32 = 3;

const NAME: &str = "vkmend_viewports";
const INDEX: BuiltIn = BuiltIn::ViewportIndex;
const CAPABILITIES: [Capability; 2] = [Capability::MultiViewport, Capability::ShaderViewportIndex];

options! {
    /// What the pass must know of the pipeline.
    #[derive(Default)]
    pub struct Options {
        /// The last stage before rasterization, or the fragment shader. Without one, every entry
        /// point just loses its viewport index.
        pub entry: Option<Entry>,
        /// Where the draw has 16 viewports. Without it the first is used, and its index is read.
        pub data: Option<DrawData>,
        /// Without data, the viewport that the driver has. Primitives for any other are dropped.
        pub only: Option<u32>,
        /// The primitives are points, which the sides of the view volume do not clip.
        pub open_sides: bool,
        /// The first of three locations that are free in both stages.
        pub location: Option<u32>,
        /// The first free location for copies of what transform feedback captures.
        pub capture: Option<u32>,
        /// Primitives are clipped to the near and far planes.
        pub clip_depth: bool,
        /// Depths are clamped to their viewport's range.
        pub clamp_depth: bool,
        /// What the pipeline does with fragments.
        pub fragments: Option<Fragments>,
    }
}

/// One viewport in the per-draw data.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Viewport {
    /// The factors that, with `offset`, take normalized device coordinates to those of the driver's
    /// viewport.
    pub scale: [f32; 3],
    /// What is added after `scale`.
    pub offset: [f32; 3],
    /// The least and the greatest depth.
    pub depths: [f32; 2],
    /// Its scissor's left, top, right and bottom.
    pub scissor: [f32; 4],
}

impl Viewport {
    /// The bytes of per-draw data that the pass reads.
    pub const DATA_BYTES: u32 = MOST * 3 * DrawData::ALIGNMENT;

    /// A viewport that the application has not set. As in Direct3D, nothing is drawn into it.
    pub const UNSET: Self =
        Self { scale: [0.0; 3], offset: [4.0, 4.0, -1.0], depths: [0.0; 2], scissor: [0.0; 4] };

    /// The words of per-draw data, as the shaders read them.
    pub fn words(self) -> impl Iterator<Item = u32> {
        let Viewport { scale: [a, b, c], offset: [x, y, z], depths: [least, most], scissor } = self;
        [[a, b, c, least], [x, y, z, most], scissor].into_iter().flatten().map(f32::to_bits)
    }
}

/// What a stage does with the viewport index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Uses {
    /// The stage reads the index, as a fragment shader may.
    pub reads: bool,
    /// The stage writes the index.
    pub writes: bool,
    /// Transform feedback captures the index.
    pub captures: bool,
}

/// What `shader` does with the viewport index.
pub fn uses(shader: &Shader) -> Result<Uses> {
    let has = |class| used(&shader.module, shader.entry, class, INDEX).map(|it| it.is_some());
    Ok(Uses {
        reads: has(StorageClass::Input)?,
        writes: has(StorageClass::Output)?,
        captures: shader.captured_locations(&[INDEX]) != 0,
    })
}

/// Whether the module may have a viewport index.
pub fn needed(words: &[u32]) -> bool {
    capabilities(words).any(|inst| CAPABILITIES.iter().any(|&it| inst.word(1) == it as u32))
        || built_ins::has_variable(words, &[INDEX])
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    let has_index = |variable| {
        let ty = module.type_of(variable).and_then(|ty| module.pointee(ty)).unwrap_or(0);
        module.interface_decorations(0, ty).any(is_index)
    };
    let loose = blocks::take_apart(module, has_index)?;
    let reread = loose.as_deref().map(Module::parse).transpose()?;
    let module = reread.as_ref().unwrap_or(module);
    let mut editor = match &options.entry {
        None => {
            let mut editor = Editor::new(module);
            built_ins::strip(&mut editor, &[INDEX])?;
            editor
        }
        Some(_) if module.has_name(NAME) => return Ok(None),
        Some(Entry { stage, name }) => {
            let entry = module.entry(*stage, name)?;
            let mut editor = Editor::for_entry(module, entry);
            match stage {
                Stage::Fragment => scissor(&mut editor, entry, options)?,
                Stage::Vertex | Stage::TessellationEvaluation | Stage::Geometry => {
                    place(&mut editor, entry, options)?
                }
                _ => return Err(module.unsupported(entry.0, "this stage cannot choose a viewport")),
            }
            editor
        }
    };
    unmark(&mut editor);
    if module.has_capability(Capability::MultiViewport) && needs_geometry(module) {
        editor.capability(Capability::Geometry);
    }
    CAPABILITIES.into_iter().for_each(|capability| editor.remove_capability(capability));
    editor.finish()
}

fn is_index(found: Decorated) -> bool {
    found.is(Decoration::BuiltIn) && found.value() == INDEX as u32
}

/// Takes out every `BuiltIn ViewportIndex`. It needs a capability that goes, even on a variable of
/// a removed entry point, or in a block that no variable has any more. The members of a block are
/// all built-ins, or none is.
fn unmark(editor: &mut Editor) {
    use Capability::{MeshShadingEXT, MeshShadingNV};
    let (module, mark) = (editor.module(), [Decoration::BuiltIn as u32, INDEX as u32]);
    let stays_allowed = [MeshShadingNV, MeshShadingEXT].map(|it| module.has_capability(it));
    for inst in module.section(Section::Annotations) {
        if inst.is(Op::Decorate) && inst.tail(2) == mark {
            editor.remove(inst);
        } else if inst.is(Op::MemberDecorate) && inst.tail(3) == mark && stays_allowed == [false; 2]
        {
            let members = module.interface_decorations(0, inst.word(1));
            members.filter(|it| it.is(Decoration::BuiltIn)).for_each(|it| editor.remove(it.inst));
        }
    }
}

/// Whether the module needs `Geometry`, which only `MultiViewport` may have declared.
fn needs_geometry(module: &Module) -> bool {
    module.entry_points().any(|entry| {
        let reads = |built_in| module.built_in(entry, StorageClass::Input, built_in).is_some();
        entry.stage() == Some(Stage::Geometry)
            || entry.stage() == Some(Stage::Fragment)
                && (reads(BuiltIn::Layer) || reads(BuiltIn::PrimitiveId))
    })
}

/// One stage's end of what travels between the two, and its view of the viewports.
struct End {
    index: Varyings,
    distances: Varyings,
    count: usize,
    block: DrawBlock,
}

impl End {
    fn declare(
        editor: &mut Editor,
        entry: EntryPoint,
        class: StorageClass,
        options: &Options,
    ) -> Result<Option<Self>> {
        let Some(data) = options.data else { return Ok(None) };
        let location =
            options.location.ok_or_else(|| Error::unsupported("the index needs a location"))?;
        let index = Varyings::declare(editor, entry, (class, location), (Scalar::Signed, 1), None);
        if class == StorageClass::Input {
            index.decorate(editor, Decoration::Flat, &[]);
        }
        let count = if options.clip_depth { 6 } else { 4 };
        let distances = Varyings::floats(editor, entry, (class, location.saturating_add(1)), count);
        let block = editor.draw_block(
            entry,
            "vkmend_viewport_data",
            data,
            Viewport::DATA_BYTES as usize,
        )?;
        Ok(Some(End { index, distances, count: count as usize, block }))
    }

    /// One of the three vectors of the viewport with that index.
    fn load(&self, editor: &mut Editor, index: Id, vector: i32) -> [Id; 4] {
        let int = editor.scalar(Scalar::Signed);
        let [three, vector] = [3, vector].map(|it| editor.int(it));
        let index = chosen(editor, index);
        let first = editor.value(Op::IMul, int, &[index, three]);
        let at = editor.value(Op::IAdd, int, &[first, vector]);
        let vector = editor.load_draw_data(self.block, &[at], Scalar::Float);
        components(editor, vector)
    }
}

/// The viewport that an index means. As in Direct3D, any from [`MOST`] on stands for the first.
fn chosen(editor: &mut Editor, index: Id) -> Id {
    let int = editor.scalar(Scalar::Signed);
    let [zero, most] = [0, MOST as i32].map(|it| editor.int(it));
    let exists = test(editor, Op::ULessThan, &[index, most]);
    editor.value(Op::Select, int, &[exists, index, zero])
}

fn place(editor: &mut Editor, entry: EntryPoint, options: &Options) -> Result<()> {
    let module = editor.module();
    let find = |built_in| module.built_in(entry, StorageClass::Output, built_in);
    let moves = options.data.is_some() || options.only.is_some();
    let (index, position) = (find(INDEX), find(BuiltIn::Position).filter(|_| moves));
    let slots: Vec<_> = index.into_iter().chain(position).collect();
    let taken = PrivateBuiltIns::new(editor, entry, &slots, options.capture)?;
    built_ins::delete(editor, index.as_slice());
    let end = End::declare(editor, entry, StorageClass::Output, options)?;
    end.iter().for_each(|end| end.distances.inherit_invariance(editor, position));
    editor.at_each_vertex(NAME, |editor| {
        taken.capture(editor);
        if !moves {
            return Ok(());
        }
        let int = editor.scalar(Scalar::Signed);
        let index = match index {
            Some(slot) => {
                let written = editor.load(taken.private(slot), None);
                if slot.ty == int { written } else { editor.value(Op::Bitcast, int, &[written]) }
            }
            None => editor.int(0),
        };
        let Some(end) = end else {
            let operands = [chosen(editor, index), editor.int(options.only.unwrap_or(0) as i32)];
            let is_other = test(editor, Op::INotEqual, &operands);
            taken.move_position(editor, entry, |editor, old| outside_if(editor, is_other, old));
            return Ok(());
        };
        end.index.store(editor, None, &[index]);
        let [scale, offset] = [0, 1].map(|vector| end.load(editor, index, vector));
        taken.move_position(editor, entry, |editor, mut position| {
            let [x, y, z, w] = position;
            let sides = [(Op::FAdd, x), (Op::FSub, x), (Op::FAdd, y), (Op::FSub, y)];
            let mut distances = match options.open_sides {
                true => vec![w; sides.len()],
                false => sides.map(|(op, value)| float(editor, op, &[w, value])).to_vec(),
            };
            if options.clip_depth {
                distances.extend([z, float(editor, Op::FSub, &[w, z])]);
            }
            end.distances.store(editor, None, &distances);
            for axis in 0..3 {
                position[axis] = remap(editor, position[axis], w, [scale[axis], offset[axis]]);
            }
            position
        });
        Ok(())
    })
}

fn scissor(editor: &mut Editor, entry: EntryPoint, options: &Options) -> Result<()> {
    let read = editor.module().built_in(entry, StorageClass::Input, INDEX);
    let seen = editor.make_private(entry, read.as_slice())?.pop();
    built_ins::delete(editor, read.as_slice());
    let Some(end) = End::declare(editor, entry, StorageClass::Input, options)? else {
        return editor.wrap(NAME, |editor, main| {
            if let Some(seen) = seen {
                let only = editor.constant(Op::Constant, seen.ty, &[options.only.unwrap_or(0)]);
                editor.store(seen, None, only);
            }
            editor.call(main);
            Ok(())
        });
    };
    let fragments = options.fragments.unwrap_or_default();
    if options.clamp_depth {
        depth::replace(editor, entry, fragments)?;
        editor.wrap("vkmend_clamp_depth", |editor, main| {
            let index = end.index.load(editor, None)[0];
            let range = [0, 1].map(|vector| end.load(editor, index, vector)[3]);
            depth::clamp(editor, entry, main, None, range);
            Ok(())
        })?;
    }
    coverage::clip(editor, entry, (NAME, fragments), (&end.distances, end.count), |editor| {
        let index = end.index.load(editor, None)[0];
        if let Some(seen) = seen {
            let is_signed = editor.scalar(Scalar::Signed) == seen.ty;
            let index =
                if is_signed { index } else { editor.value(Op::Bitcast, seen.ty, &[index]) };
            editor.store(seen, None, index);
        }
        let coordinate = depth::frag_coord(editor, entry);
        let ([x, y, ..], edges) = (components(editor, coordinate), end.load(editor, index, 2));
        let (before, past) = (Op::FOrdLessThan, Op::FOrdGreaterThanEqual);
        let sides = [(before, x), (before, y), (past, x), (past, y)].into_iter().zip(edges);
        sides.map(|((op, value), edge)| test(editor, op, &[value, edge])).collect()
    })
}
