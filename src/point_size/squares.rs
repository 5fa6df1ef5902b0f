//! Makes a geometry shader that emits points emit a square for each, as wide as its `PointSize`.
//!
//! Every output but the position is the same at the four corners, so depth and the distances clip
//! the whole square or none of it. The squares are counter-clockwise.

use rspirv::spirv::{BuiltIn, ExecutionMode, GlslStd450Op, Op, StorageClass};

use crate::arguments::record;
use crate::editor::{DrawBlock, Editor};
use crate::error::Result;
use crate::module::{EntryPoint, Id, Module, Scalar};
use crate::raster::leaves::leaves;
use crate::raster::strips::{Held, Limits, SPARE_COMPONENTS, Share, Strip};
use crate::raster::{Shader, any, components, float, test};
use crate::{DrawData, Entry, Stage};

const NAME: &str = "vkmend_square";
/// The `PointCoord` of each vertex of a square's strip.
const CORNERS: [[f32; 2]; 4] = [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]];

/// What the squares need to know of the pipeline and the driver.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// Where the [`data`] is.
    pub data: DrawData,
    /// How many viewports that has room for.
    pub viewports: u32,
    /// The free location that takes `PointCoord` to the fragment shader.
    pub coordinate: Option<u32>,
    /// Drop a point whose centre is outside the viewport.
    pub clips_centers: bool,
    /// The driver's limits on geometry shaders.
    pub limits: Limits,
    /// The id and the value of each specialization constant.
    pub constants: Vec<[u32; 2]>,
}
record!(Options { data, viewports, coordinate, clips_centers, limits, constants });

/// The per-draw data: the least and the greatest size, and each viewport's width and height.
pub fn data(range: [f32; 2], viewports: impl Iterator<Item = [f32; 2]>) -> Vec<u32> {
    let pairs = std::iter::once(range).chain(viewports.map(|size| size.map(f32::recip)));
    pairs.flat_map(|[first, second]| [first, second, 0.0, 0.0]).map(f32::to_bits).collect()
}

/// The size of the [`data`].
pub fn data_bytes(viewports: u32) -> u32 {
    viewports.max(1).saturating_add(1).saturating_mul(DrawData::ALIGNMENT)
}

/// Whether the driver's limits let a geometry shader emit its points as squares.
pub fn fit(shader: &Shader, options: &Options) -> bool {
    share(shader, options).is_ok()
}

fn share(shader: &Shader, options: &Options) -> Result<Share> {
    let components = shader.vertex_components()?.saturating_add(2 + SPARE_COMPONENTS);
    Share::new(&shader.module, shader.entry, options.limits, 1, [CORNERS.len() as u32, components])
}

pub(super) fn run(words: &[u32], entry: &Entry, options: &Options) -> Result<Option<Vec<u32>>> {
    let shader = Shader::specialized(words, entry, &options.constants)?;
    match entry.stage {
        Stage::Geometry => emit_squares(&shader, options),
        Stage::Fragment => receive_coordinate(&shader.module, shader.entry, options),
        _ => Ok(None),
    }
}

fn receive_coordinate(
    module: &Module,
    entry: EntryPoint,
    options: &Options,
) -> Result<Option<Vec<u32>>> {
    let own = module.built_in(entry, StorageClass::Input, BuiltIn::PointCoord);
    let Some((slot, location)) =
        own.zip(options.coordinate).filter(|_| !module.has_name(super::NAME))
    else {
        return Ok(None);
    };
    let mut editor = Editor::for_entry(module, entry);
    super::move_to(&mut editor, entry, slot, location)?;
    crate::raster::built_ins::delete(&mut editor, &[slot]);
    editor.finish()
}

fn emit_squares(shader: &Shader, options: &Options) -> Result<Option<Vec<u32>>> {
    let (module, entry) = (&shader.module, shader.entry);
    let Some(points) = module.mode(entry, ExecutionMode::OutputPoints) else { return Ok(None) };
    if shader.captures() {
        let why = "transform feedback would capture its squares; take it out with one-stream first";
        return Err(module.unsupported(entry.0, why));
    }
    let share = share(shader, options)?;
    let mut editor = Editor::for_entry(module, entry);
    editor.set_word(points, 2, ExecutionMode::OutputTriangleStrip as u32);
    share.set_modes(&mut editor, entry);
    let outputs = leaves(module, entry, StorageClass::Output)?;
    let held: Vec<_> = outputs.into_iter().map(|it| Held::new(&mut editor, entry, it)).collect();
    let bytes = data_bytes(options.viewports) as usize;
    let block = editor.draw_block(entry, "vkmend_points", options.data, bytes)?;
    let square = Square { entry, options, held: &held, block };

    let (int, void) = (editor.scalar(Scalar::Signed), editor.ty(Op::TypeVoid, &[]));
    let function = editor.function("vkmend_emit_square", void, &[int], |editor, given| {
        match share.test(editor, entry) {
            Some(is_own) => editor.if_then(is_own, |editor| square.emit(editor, given[0])),
            None => square.emit(editor, given[0]),
        }
        Ok(None)
    })?;
    Strip { corners: 1, last_provokes: false }.assemble(
        &mut editor,
        entry,
        NAME,
        &held,
        function,
    )?;
    share.keep_invocation_id(&mut editor, entry)?;
    editor.finish()
}

struct Square<'s, 'a> {
    entry: EntryPoint<'a>,
    options: &'s Options,
    held: &'s [Held],
    block: DrawBlock,
}

impl Square<'_, '_> {
    fn find(&self, built_in: BuiltIn) -> Option<&Held> {
        self.held.iter().find(|held| held.output.is(built_in))
    }

    /// How far the square's sides are from its centre, in normalized device coordinates.
    fn reach(&self, editor: &mut Editor, point: Id) -> [Id; 2] {
        let (int, ty) = (editor.scalar(Scalar::Signed), editor.scalar(Scalar::Float));
        let [least, most] =
            [0, 1].map(|word| editor.load_draw_word(self.block, word, Scalar::Float));
        let one = editor.float(1.0);
        let size = self.find(BuiltIn::PointSize).map_or(one, |held| held.get(editor, point));
        let size = editor.glsl(GlslStd450Op::FClamp, ty, &[size, least, most]);

        let mut index = editor.int(1);
        if let Some(chosen) = self.find(BuiltIn::ViewportIndex) {
            let last = editor.int(self.options.viewports.saturating_sub(1) as i32);
            let operands = [chosen.get(editor, point), last];
            let chosen = editor.glsl(GlslStd450Op::UMin, int, &operands);
            index = editor.value(Op::IAdd, int, &[index, chosen]);
        }
        let viewport = editor.load_draw_data(self.block, &[index], Scalar::Float);
        let [x, y, ..] = components(editor, viewport);
        [x, y].map(|scale| float(editor, Op::FMul, &[size, scale]))
    }

    /// Emits the square of the point whose outputs are held at index `point`.
    fn emit(&self, editor: &mut Editor, point: Id) {
        let Some(position) = self.find(BuiltIn::Position) else { return };
        let center = position.get(editor, point);
        let center @ [x, y, _, w] = components(editor, center);
        let mut reach = self.reach(editor, point).map(|it| float(editor, Op::FMul, &[it, w]));
        if self.options.clips_centers {
            let (ty, zero) = (editor.scalar(Scalar::Float), editor.float(0.0));
            let is_outside = [x, y].map(|it| {
                let distance = editor.glsl(GlslStd450Op::FAbs, ty, &[it]);
                test(editor, Op::FOrdGreaterThan, &[distance, w])
            });
            let is_outside = any(editor, is_outside);
            // A square with no area draws nothing.
            reach = reach.map(|it| float(editor, Op::Select, &[is_outside, zero, it]));
        }
        let pair = editor.numbers(Scalar::Float, 2);
        let declare = |at| editor.located(self.entry, StorageClass::Output, at, pair, None);
        let coordinate = self.options.coordinate.map(declare);
        for corner in CORNERS {
            self.held.iter().for_each(|held| held.restore(editor, point));
            let mut moved = center;
            for axis in 0..2 {
                let op = if corner[axis] == 0.0 { Op::FSub } else { Op::FAdd };
                moved[axis] = float(editor, op, &[center[axis], reach[axis]]);
            }
            let moved = editor.value(Op::CompositeConstruct, position.output.ty, &moved);
            position.output.store(editor, moved);
            if let Some(output) = coordinate {
                let corner = corner.map(|it| editor.float(it));
                let corner = editor.constant(Op::ConstantComposite, pair, &corner);
                editor.store(output, None, corner);
            }
            editor.emit(Op::EmitVertex, &[]);
        }
        editor.emit(Op::EndPrimitive, &[]);
    }
}
