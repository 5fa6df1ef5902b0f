//! Clip and cull distances, for a driver that has neither.
//!
//! The built-ins become private arrays, which travel from stage to stage in free locations. The
//! fragment shader drops each sample where a clip distance is negative. For a cull distance it gets
//! a number that is 1 at a vertex that is in and 0 at one that is out: only in a culled primitive
//! are that number and its derivatives zero.

mod planes;
mod uses;

use rspirv::spirv::{BuiltIn, Capability, GlslStd450Op, Op, StorageClass};

pub use self::planes::{Planes, planes};
pub use self::uses::{Distances, Uses, uses};
use crate::arguments::{options, record};
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::module::{EntryPoint, Id, Instruction, Module, Scalar, Slot, capabilities};
use crate::raster::built_ins::{self, PrivateBuiltIns, element};
use crate::raster::varyings::Varyings;
use crate::raster::{Fragments, coverage, float, test};
use crate::{Entry, Stage};

/// How many distances there may be, of each kind and of both together.
pub const MOST: u32 = 8;

const NAME: &str = "vkmend_clip_distance";
const BUILT_INS: [BuiltIn; 2] = [BuiltIn::ClipDistance, BuiltIn::CullDistance];
const CAPABILITIES: [Capability; 2] = [Capability::ClipDistance, Capability::CullDistance];
/// No patch has more vertices, on any driver.
const MOST_VERTICES: i32 = 64;

options! {
    /// What the pass must know of the pipeline.
    #[derive(Default)]
    pub struct Options {
        /// The entry point to rewrite. Without one, every entry point just loses its distances.
        pub entry: Option<Entry>,
        /// The distances that the shader gets from the stage before, with a bit for each.
        pub input: Option<Link>,
        /// The distances that the shader gives to the stage after.
        pub output: Option<Link>,
        /// The first free location for copies of the distances that transform feedback captures.
        pub capture: Option<u32>,
        /// What the pipeline does with fragments. Without this, none is dropped.
        pub fragments: Option<Fragments>,
    }
}

/// The varyings that carry distances between two stages. Each mask has a bit for each distance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Link {
    /// The first of its locations.
    pub location: u32,
    /// The clip distances.
    pub clip: u8,
    /// The cull distances.
    pub cull: u8,
    /// The cull distances that travel as 1 or 0, for the fragment shader to cull by.
    pub culling: u8,
}
record!(Link { location, clip, cull, culling });

fn bits(mask: u8) -> impl Iterator<Item = u32> {
    (0..u8::BITS).filter(move |bit| mask >> bit & 1 != 0)
}

impl Link {
    /// How many locations it takes.
    pub fn locations(self) -> u32 {
        self.components().div_ceil(4)
    }

    fn components(self) -> u32 {
        self.clip.count_ones() + self.cull.count_ones() + self.culling.count_ones()
    }

    /// The array and the index of each distance that travels as it is.
    fn distances(self, [clip, cull]: Arrays) -> impl Iterator<Item = (Option<Slot>, u32)> {
        bits(self.clip).map(move |at| (clip, at)).chain(bits(self.cull).map(move |at| (cull, at)))
    }
}

/// The private clip and cull distances of one direction.
type Arrays = [Option<Slot>; 2];

/// Whether the module may have distances. Zink uses them without their capability.
pub fn needed(words: &[u32]) -> bool {
    capabilities(words).any(|inst| CAPABILITIES.iter().any(|&it| inst.word(1) == it as u32))
        || built_ins::has_variable(words, &BUILT_INS)
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    let mut editor = match &options.entry {
        None => {
            let mut editor = Editor::new(module);
            built_ins::strip(&mut editor, &BUILT_INS)?;
            editor
        }
        Some(_) if module.has_name(NAME) => return Ok(None),
        Some(Entry { stage, name }) => {
            let entry = module.entry(*stage, name)?;
            let mut editor = Editor::for_entry(module, entry);
            carry(&mut editor, entry, options)?;
            editor
        }
    };
    CAPABILITIES.into_iter().for_each(|capability| editor.remove_capability(capability));
    editor.finish()
}

fn carry(editor: &mut Editor, entry: EntryPoint, options: &Options) -> Result<()> {
    let module = editor.module();
    if matches!(entry.stage(), Some(Stage::Task | Stage::Mesh | Stage::Compute)) {
        return Err(module.unsupported(entry.0, "distances cannot be carried through this stage"));
    }
    let slots = built_ins::needing_support(module, entry, &BUILT_INS)?;
    let taken = PrivateBuiltIns::new(editor, entry, &slots, options.capture)?;
    built_ins::delete(editor, &slots);
    let mut end = |class, link: Option<Link>| {
        let find =
            |built_in| module.built_in(entry, class, built_in).filter(|it| slots.contains(it));
        let arrays = BUILT_INS.map(|built_in| find(built_in).map(|slot| taken.private(slot)));
        link.map(|link| End::declare(editor, entry, class, link, arrays)).transpose()
    };
    let (input, output) =
        (end(StorageClass::Input, options.input)?, end(StorageClass::Output, options.output)?);

    if let Some(output) = &output {
        let written = slots.iter().copied().filter(|slot| slot.class == StorageClass::Output);
        output.varyings.inherit_invariance(editor, written);
    }
    interpolate(editor, entry, &taken.interpolations, input.as_ref())?;

    match (entry.stage(), &output) {
        (Some(Stage::Fragment), _) => {}
        (Some(Stage::TessellationControl), Some(output)) => share_outputs(editor, entry, output)?,
        _ => editor.at_each_vertex(NAME, |editor| {
            taken.capture(editor);
            output.inspect(|output| output.send(editor, None));
            Ok(())
        })?,
    }
    let Some(input) = input else { return Ok(()) };
    match options.fragments.filter(|_| entry.stage() == Some(Stage::Fragment)) {
        Some(fragments) => {
            let clipping = (&input.varyings, input.link.clip.count_ones() as usize);
            coverage::clip(editor, entry, (NAME, fragments), clipping, |editor| {
                input.receive(editor);
                input.culled(editor)
            })
        }
        None => editor.wrap(NAME, |editor, main| {
            input.receive(editor);
            editor.call(main);
            Ok(())
        }),
    }
}

/// Has each `InterpolateAt…` in `all` take the varyings in place of a distance. A distance that no
/// varying carries reads zero.
fn interpolate(
    editor: &mut Editor,
    entry: EntryPoint,
    all: &[Instruction],
    input: Option<&End>,
) -> Result<()> {
    let slots = BUILT_INS.map(|it| editor.module().built_in(entry, StorageClass::Input, it));
    let (kinds, slots): (Vec<_>, Vec<_>) =
        (0..2).filter_map(|kind| Some((kind, slots[kind]?))).unzip();
    built_ins::interpolate(editor, entry, (&slots, all), |editor, slot, function, operands| {
        let Some(End { varyings, link, .. }) = input else { return Vec::new() };
        let carried = varyings.interpolate(editor, usize::MAX, function, operands);
        let (mask, first) = [(link.clip, 0), (link.cull, link.clip.count_ones())][kinds[slot]];
        let mut values = Vec::new();
        for (index, &value) in bits(mask).zip(&carried[first as usize..]) {
            values.resize(index as usize, editor.float(0.0));
            values.push(value);
        }
        values
    })
}

/// Copies distances to their varyings before each barrier, after which the invocations of a
/// tessellation control shader may read each other's outputs.
fn share_outputs(editor: &mut Editor, entry: EntryPoint, output: &End) -> Result<()> {
    let send = editor.procedure("vkmend_send_distances", |editor| {
        let own = editor.load_built_in(entry, BuiltIn::InvocationId);
        output.send(editor, Some(own));
        Ok(())
    })?;
    let mut receive = None;
    for barrier in editor.module().reached(entry)?.filter(|inst| inst.is(Op::ControlBarrier)) {
        if receive.is_none() {
            receive = Some(editor.procedure("vkmend_receive_distances", |editor| {
                output.receive(editor);
                Ok(())
            })?);
        }
        editor.before(barrier).call(send);
        receive.inspect(|&receive| editor.after(barrier).call(receive));
    }
    editor.wrap(NAME, |editor, main| {
        editor.call(main);
        editor.call(send);
        Ok(())
    })
}

/// One stage's end of a [`Link`].
struct End {
    link: Link,
    arrays: Arrays,
    varyings: Varyings,
    /// How many vertices it has, if several.
    vertices: Option<i32>,
}

impl End {
    fn declare(
        editor: &mut Editor,
        entry: EntryPoint,
        class: StorageClass,
        link: Link,
        arrays: Arrays,
    ) -> Result<Self> {
        let length = arrays.iter().flatten().find_map(|array| array.vertices);
        let is_arrayed = matches!(
            (entry.stage(), class),
            (Some(Stage::TessellationControl), _)
                | (Some(Stage::TessellationEvaluation | Stage::Geometry), StorageClass::Input)
        );
        let vertices = length.and_then(|length| editor.module().default_value(length));
        if is_arrayed != vertices.is_some_and(|it| (1..=MOST_VERTICES).contains(&it)) {
            return Err(Error::unsupported("it has no distances for a known number of vertices"));
        }
        let numbers = (Scalar::Float, link.components());
        let varyings = Varyings::declare(editor, entry, (class, link.location), numbers, length);
        Ok(End { link, arrays, varyings, vertices })
    }

    /// Copies one vertex's distances to the varyings.
    fn send(&self, editor: &mut Editor, vertex: Option<Id>) {
        let [zero, one] = [0.0, 1.0].map(|value| editor.float(value));
        let load = |editor: &mut Editor, array: Option<Slot>, index| {
            let pointer = array.map(|array| element(editor, array, vertex, index));
            pointer.map_or(zero, |pointer| float(editor, Op::Load, &[pointer]))
        };
        let mut values: Vec<_> =
            self.link.distances(self.arrays).map(|(array, at)| load(editor, array, at)).collect();
        for index in bits(self.link.culling) {
            let distance = load(editor, self.arrays[1], index);
            let is_out = test(editor, Op::FOrdLessThan, &[distance, zero]);
            values.push(float(editor, Op::Select, &[is_out, zero, one]));
        }
        self.varyings.store(editor, vertex, &values);
    }

    /// Copies every vertex's distances from the varyings, as far as the shader has room for them.
    fn receive(&self, editor: &mut Editor) {
        if self.arrays == [None; 2] {
            return;
        }
        for vertex in 0..self.vertices.unwrap_or(1) {
            let vertex = self.vertices.map(|_| editor.int(vertex));
            let values = self.varyings.load(editor, vertex);
            for ((array, index), value) in self.link.distances(self.arrays).zip(values) {
                let has_room = |&array: &Slot| {
                    let length = editor.module().def(array.ty).map(|ty| ty.word(3));
                    let fixed = length.and_then(|length| editor.module().integer(length));
                    fixed.is_none_or(|length| i64::from(index) < length)
                };
                if let Some(array) = array.filter(has_room) {
                    let pointer = element(editor, array, vertex, index);
                    editor.emit(Op::Store, &[pointer, value]);
                }
            }
        }
    }

    /// For each cull distance, whether it culls this fragment's primitive.
    fn culled(&self, editor: &mut Editor) -> Vec<Id> {
        if self.link.culling == 0 {
            return Vec::new();
        }
        let (values, zero) = (self.varyings.load(editor, None), editor.float(0.0));
        let ty = editor.scalar(Scalar::Float);
        let flags = values.into_iter().skip(self.link.distances(self.arrays).count());
        let is_culled = |flag| {
            // Where a helper invocation's w is zero, interpolation divides zero by zero.
            let sizes =
                [editor.glsl(GlslStd450Op::FAbs, ty, &[flag]), float(editor, Op::Fwidth, &[flag])];
            let both = sizes.map(|size| test(editor, Op::FUnordLessThanEqual, &[size, zero]));
            test(editor, Op::LogicalAnd, &both)
        };
        flags.map(is_culled).collect()
    }
}
