//! Depth clipping and depth clamping, each without the other's help.
//!
//! Core Vulkan either clips or clamps, and some drivers can only clip. The layer picks what the
//! driver does, and a [`Method`] that makes up the difference.

use rspirv::spirv::{BuiltIn, Capability, Decoration, GlslStd450Op, Op, StorageClass};

use crate::arguments::{choice, options};
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::module::{EntryPoint, Id, Module, Scalar};
use crate::raster::built_ins::{self, PrivateBuiltIns};
use crate::raster::varyings::Varyings;
use crate::raster::{
    Fragments, any, blocks, components, coverage, depth, float, remap, test, used,
};
use crate::{DrawData, Entry, Stage};

const NAME: &str = "vkmend_depth_clip";
const MOST_VIEWPORTS: u32 = 256;

/// What the shaders do about depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    /// The fragment shader clamps the depth that it writes, or else the rasterizer's.
    Clamp,
    /// The fragment shader clips to the near and far planes, so that the driver can clamp.
    Clip,
    /// Two more clip distances stand for the near and far planes, so that the driver can clamp.
    Planes,
    /// The position takes on the viewport's depth range, so that the driver can clamp to 0 and 1.
    Remap,
    /// The fragment shader works out its depth from z and w, with the bias, and clamps it.
    Compute,
}
choice!(Method { Clamp, Clip, Planes, Remap, Compute });

options! {
    /// What the pass must know of the pipeline.
    pub struct Options {
        /// The last stage before rasterization, or the fragment shader.
        pub entry: Entry,
        /// What the two stages do.
        pub method: Option<Method>,
        /// The position moves between the near and far planes, so that the driver cannot clip it.
        pub unclip: bool,
        /// The clipper will flatten what is past those planes. Between them, `compute` then keeps
        /// the rasterizer's own depth.
        pub flattened: bool,
        /// A location that is free in both stages, for `clip` and `compute`.
        pub location: Option<u32>,
        /// A free location for a copy of the position, if transform feedback captures that.
        pub capture: Option<u32>,
        /// Where the draw has its bias and its depth ranges, for all but `clip` and `planes`.
        pub data: Option<DrawData>,
        /// How many depth ranges the viewport index chooses from, if there are several.
        pub viewports: Option<u32>,
        /// What the pipeline does with fragments.
        pub fragments: Option<Fragments>,
    }
}

/// What [`Method::Compute`] adds to a depth. The per-draw data starts with it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bias {
    /// The bias that is added to every depth.
    pub constant: f32,
    /// The factor for the greatest power of two that is not above the depth.
    pub relative: f32,
    /// The factor for the depth's slope.
    pub slope: f32,
    /// The least and the most that the sum may be.
    pub limits: [f32; 2],
}

/// One viewport's depths. The per-draw data has one for each, after the [`Bias`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Range {
    /// The factor that, with `offset`, takes a normalized device coordinate to a depth.
    pub scale: f32,
    /// What is added after `scale`.
    pub offset: f32,
    /// What depths are clamped to.
    pub limits: [f32; 2],
}

/// The vectors before the first [`Range`].
const BIAS_VECTORS: u32 = 2;

/// The bytes of per-draw data that the pass reads, with so many viewports.
pub fn data_bytes(viewports: u32) -> u32 {
    (BIAS_VECTORS + viewports) * DrawData::ALIGNMENT
}

/// The per-draw data, as the shaders read it.
pub fn data(bias: Bias, ranges: impl Iterator<Item = Range>) -> Vec<u32> {
    let Bias { constant, relative, slope, limits: [least, most] } = bias;
    let bias = [[constant, relative, slope, 0.0], [least, most, 0.0, 0.0]];
    let ranges = ranges.map(|it| [it.scale, it.offset, it.limits[0], it.limits[1]]);
    bias.into_iter().chain(ranges).flatten().map(f32::to_bits).collect()
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    if module.has_name(NAME) {
        return Ok(None);
    }
    let entry = module.entry(options.entry.stage, &options.entry.name)?;
    // `ClipDistance` must get longer, which it cannot as a member of a block.
    let has_planes = options.method == Some(Method::Planes);
    let loose = blocks::take_apart(module, |it| has_planes && entry.interface().contains(&it))?;
    let reread = loose.as_deref().map(Module::parse).transpose()?;
    let module = reread.as_ref().unwrap_or(module);
    let entry = module.entry(options.entry.stage, &options.entry.name)?;
    let (mut editor, pass) = (Editor::for_entry(module, entry), Pass { entry, options });
    match options.entry.stage {
        Stage::Fragment => pass.fragment(&mut editor)?,
        Stage::Vertex | Stage::TessellationEvaluation | Stage::Geometry => match has_planes {
            true => pass.add_planes(&mut editor)?,
            false => pass.vertex(&mut editor)?,
        },
        _ => return Err(module.unsupported(entry.0, "this stage does not decide depths")),
    }
    editor.finish()
}

#[derive(Clone, Copy)]
struct Pass<'p> {
    entry: EntryPoint<'p>,
    options: &'p Options,
}

impl Pass<'_> {
    fn varyings(self, editor: &mut Editor, class: StorageClass) -> Result<Varyings> {
        let missing = || Error::unsupported("this method needs a location");
        let location = self.options.location.ok_or_else(missing)?;
        Ok(Varyings::floats(editor, self.entry, (class, location), 2))
    }

    /// Loads the vectors of the [`Bias`] that `bias` numbers, and the viewport's [`Range`].
    fn load<const N: usize>(
        self,
        editor: &mut Editor,
        class: StorageClass,
        bias: [i32; N],
    ) -> Result<([[Id; 4]; N], [Id; 4])> {
        let data = self.options.data.ok_or_else(|| Error::unsupported("this method needs data"))?;
        let viewports = self.options.viewports.unwrap_or(1).clamp(1, MOST_VIEWPORTS);
        let bytes = data_bytes(viewports) as usize;
        let block = editor.draw_block(self.entry, "vkmend_depth_data", data, bytes)?;
        let (int, mut range) = (editor.scalar(Scalar::Signed), editor.int(BIAS_VECTORS as i32));
        if viewports > 1 {
            if class == StorageClass::Input {
                editor.capability(Capability::MultiViewport);
            }
            let slot =
                editor.built_in(self.entry, class, BuiltIn::ViewportIndex, (Scalar::Signed, 1));
            let index = [editor.load(slot, None), editor.int(viewports as i32 - 1)];
            let index = editor.glsl(GlslStd450Op::UMin, int, &index);
            range = editor.value(Op::IAdd, int, &[range, index]);
        }
        let bias = bias.map(|vector| editor.int(vector));
        let mut load = |at| {
            let vector = editor.load_draw_data(block, &[at], Scalar::Float);
            components(editor, vector)
        };
        Ok((bias.map(&mut load), load(range)))
    }

    /// Puts the near and far planes after the shader's own clip distances.
    fn add_planes(self, editor: &mut Editor) -> Result<()> {
        let (module, entry, class) = (editor.module(), self.entry, StorageClass::Output);
        let own = module.built_in(entry, class, BuiltIn::ClipDistance);
        let written = used(module, entry, class, BuiltIn::ClipDistance)?;
        let count = written.map_or(0, |slot| built_ins::length(module, slot));
        let taken = PrivateBuiltIns::new(editor, entry, own.as_slice(), None)?;
        built_ins::delete(editor, own.as_slice());
        let (ty, length) = (editor.scalar(Scalar::Float), editor.int(count as i32 + 2));
        let array = editor.array(ty, length);
        let all = editor.slot(entry, class, array, None);
        editor.decorate(all.variable, Decoration::BuiltIn, &[BuiltIn::ClipDistance as u32]);
        if own.is_some_and(|own| module.slot_decoration(own, Decoration::Invariant).is_some()) {
            editor.decorate(all.variable, Decoration::Invariant, &[]);
        }
        editor.capability(Capability::ClipDistance);
        editor.at_each_vertex(NAME, |editor| {
            let position = editor.built_in(entry, class, BuiltIn::Position, (Scalar::Float, 4));
            let position = editor.load(position, None);
            let [.., z, w] = components(editor, position);
            let mut values = Vec::new();
            for (slot, index) in written.into_iter().cycle().zip(0..count) {
                let pointer = built_ins::element(editor, taken.private(slot), None, index);
                values.push(float(editor, Op::Load, &[pointer]));
            }
            values.extend([z, float(editor, Op::FSub, &[w, z])]);
            for (index, value) in (0..).zip(values) {
                let pointer = built_ins::element(editor, all, None, index);
                editor.emit(Op::Store, &[pointer, value]);
            }
            Ok(())
        })
    }

    fn vertex(self, editor: &mut Editor) -> Result<()> {
        let Options { method, unclip, capture, .. } = *self.options;
        if !unclip && matches!(method, None | Some(Method::Clamp)) {
            return Ok(());
        }
        let class = StorageClass::Output;
        let position = editor.module().built_in(self.entry, class, BuiltIn::Position);
        let taken = PrivateBuiltIns::new(editor, self.entry, position.as_slice(), capture)?;
        let carries = matches!(method, Some(Method::Clip | Method::Compute));
        let varyings = carries.then(|| self.varyings(editor, class)).transpose()?;
        varyings.iter().for_each(|it| it.inherit_invariance(editor, position));
        editor.at_each_vertex(NAME, |editor| {
            taken.capture(editor);
            let remaps = method == Some(Method::Remap);
            let range = remaps.then(|| self.load(editor, class, [])).transpose()?;
            taken.move_position(editor, self.entry, |editor, [x, y, mut z, w]| {
                if let Some(varyings) = varyings {
                    let clips = method == Some(Method::Clip);
                    let second = if clips { float(editor, Op::FSub, &[w, z]) } else { w };
                    varyings.store(editor, None, &[z, second]);
                }
                if let Some((_, [scale, offset, ..])) = range {
                    z = remap(editor, z, w, [scale, offset]);
                }
                if unclip {
                    let half = editor.float(0.5);
                    z = float(editor, Op::FMul, &[w, half]);
                }
                [x, y, z, w]
            });
            Ok(())
        })
    }

    fn fragment(self, editor: &mut Editor) -> Result<()> {
        let (entry, fragments) = (self.entry, self.options.fragments.unwrap_or_default());
        match self.options.method {
            None | Some(Method::Planes | Method::Remap) => Ok(()),
            Some(Method::Clip) => {
                let distances = self.varyings(editor, StorageClass::Input)?;
                coverage::clip(editor, entry, (NAME, fragments), (&distances, 2), |_| Vec::new())
            }
            Some(Method::Clamp) => {
                depth::replace(editor, entry, fragments)?;
                editor.wrap(NAME, |editor, main| {
                    let (_, [.., least, most]) = self.load(editor, StorageClass::Input, [])?;
                    depth::clamp(editor, entry, main, None, [least, most]);
                    Ok(())
                })
            }
            Some(Method::Compute) => self.compute(editor, fragments),
        }
    }

    fn compute(self, editor: &mut Editor, fragments: Fragments) -> Result<()> {
        let (module, entry) = (editor.module(), self.entry);
        let read = depth::frag_coord_if_read(module, entry)?;
        let (mut seen, all) =
            editor.redirect_loads(entry, read.as_slice(), StorageClass::Private)?;
        let (seen, varyings) = (seen.pop(), self.varyings(editor, StorageClass::Input)?);
        // The factor and the sum that make a depth of z / w, anywhere in the primitive.
        let line = (!all.is_empty()).then(|| {
            let pair = editor.numbers(Scalar::Float, 2);
            editor.slot(entry, StorageClass::Private, pair, None)
        });
        if let Some((slot, line)) = read.zip(line) {
            built_ins::interpolate(
                editor,
                entry,
                (&[slot], &all),
                |editor, _, function, operands| {
                    let z_and_w = varyings.interpolate(editor, 2, function, operands);
                    let (normalized, line) =
                        (float(editor, Op::FDiv, &z_and_w), editor.load(line, None));
                    let [factor, sum] =
                        [0, 1].map(|it| float(editor, Op::CompositeExtract, &[line, it]));
                    let scaled = float(editor, Op::FMul, &[normalized, factor]);
                    let [x, y, _, w] =
                        built_ins::interpolate_position(editor, slot, function, operands);
                    vec![x, y, float(editor, Op::FAdd, &[scaled, sum]), w]
                },
            )?;
        }
        if fragments.depth_test {
            depth::replace(editor, entry, fragments)?;
            // Each sample has a depth of its own, and one invocation can write only one.
            if fragments.samples > 1 && !depth::is_replaced(module, entry)? {
                editor.capability(Capability::SampleRateShading);
                varyings.decorate(editor, Decoration::Sample, &[]);
            }
        }
        editor.wrap(NAME, |editor, main| {
            let (bias, [scale, offset, least, most]) =
                self.load(editor, StorageClass::Input, [0, 1])?;
            let z_and_w = varyings.load(editor, None);
            let normalized = float(editor, Op::FDiv, &z_and_w);
            let scaled = float(editor, Op::FMul, &[normalized, scale]);
            let unbiased = float(editor, Op::FAdd, &[scaled, offset]);
            let mut depth = add_bias(editor, unbiased, bias);
            if let Some(line) = line {
                let parts = [scale, float(editor, Op::FSub, &[depth, scaled])];
                let pair = editor.value(Op::CompositeConstruct, line.ty, &parts);
                editor.store(line, None, pair);
            }
            if self.options.flattened {
                let (zero, coordinate) = (editor.float(0.0), depth::frag_coord(editor, entry));
                let sides = [[z_and_w[0], zero], [z_and_w[1], z_and_w[0]]];
                let sides = sides.map(|operands| test(editor, Op::FOrdLessThan, &operands));
                let is_past = any(editor, sides);
                let rasterized = float(editor, Op::CompositeExtract, &[coordinate, 2]);
                depth = float(editor, Op::Select, &[is_past, depth, rasterized]);
            }
            if let Some(seen) = seen {
                let coordinate = depth::frag_coord(editor, entry);
                let coordinate =
                    editor.value(Op::CompositeInsert, seen.ty, &[depth, coordinate, 2]);
                editor.store(seen, None, coordinate);
            }
            match fragments.depth_test {
                true => depth::clamp(editor, entry, main, Some(depth), [least, most]),
                false => editor.call(main),
            }
            Ok(())
        })
    }
}

fn add_bias(editor: &mut Editor, depth: Id, bias: [[Id; 4]; 2]) -> Id {
    const EXPONENT: i32 = 0x7f80_0000;
    let [[constant, relative, slope, _], [least, most, ..]] = bias;
    let [ty, int] = [Scalar::Float, Scalar::Signed].map(|scalar| editor.scalar(scalar));
    let slopes = [Op::DPdx, Op::DPdy].map(|op| {
        let slope = float(editor, op, &[depth]);
        editor.glsl(GlslStd450Op::FAbs, ty, &[slope])
    });
    let steepest = editor.glsl(GlslStd450Op::NMax, ty, &slopes);
    let bits = [editor.value(Op::Bitcast, int, &[depth]), editor.int(EXPONENT)];
    let power = editor.value(Op::BitwiseAnd, int, &bits);
    let power = float(editor, Op::Bitcast, &[power]);
    let zero = editor.float(0.0);
    let sum = [[steepest, slope], [power, relative]].iter().fold(constant, |sum, factors| {
        // Near the horizon the first factor may be infinite.
        let is_used = test(editor, Op::FOrdNotEqual, &[factors[1], zero]);
        let term = float(editor, Op::FMul, factors);
        let term = float(editor, Op::Select, &[is_used, term, zero]);
        float(editor, Op::FAdd, &[sum, term])
    });
    let sum = editor.glsl(GlslStd450Op::NClamp, ty, &[sum, least, most]);
    float(editor, Op::FAdd, &[depth, sum])
}
