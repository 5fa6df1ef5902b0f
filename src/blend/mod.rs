//! Dual-source blending and logic ops, computed at the end of the fragment shader.
//!
//! The shader's outputs are read back and overwritten with the result. Where that depends on the
//! attachment, it is read as a tile image, which [`fetch`](crate::fetch) can then serve. The second
//! source becomes a private variable. Turning the driver's own blending off is left to the layer.

mod equation;
mod logic_op;
mod outputs;
mod pixel_center;
mod tile_image;

use rspirv::spirv::{BuiltIn, Capability, ExecutionMode, Op, StorageClass};

pub use self::equation::{Equation, Factor, Operation, Weight};
pub use self::logic_op::LogicOp;
use self::outputs::Color;
pub use self::outputs::has_second_source;
use crate::arguments::{choice, options, record};
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::module::{EntryPoint, Id, Module, Scalar};
use crate::{DrawData, Entry, Pass, Stage, limits};

const NAME: &str = "vkmend_blend";

/// Declares one of Vulkan's enumerations, with its variants in the order of their numbers.
macro_rules! numbered {
    ($(#[$meta:meta])* $name:ident { $($variant:ident),* $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(missing_docs, reason = "the names are Vulkan's")]
        pub enum $name { $($variant),* }

        impl $name {
            /// Every variant, at the index of its number.
            pub const ALL: &[Self] = &[$(Self::$variant),*];
        }

        $crate::arguments::choice!($name { $($variant),* });
    };
}
use numbered;

/// How an attachment stores a component.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are Vulkan's")]
pub enum Encoding {
    Unorm,
    Snorm,
    Uint,
    Sint,
    Srgb,
    Float,
}
choice!(Encoding { Unorm, Snorm, Uint, Sint, Srgb, Float });

impl Encoding {
    /// Whether logic ops apply to it.
    pub fn has_logic_ops(self) -> bool {
        !matches!(self, Self::Srgb | Self::Float)
    }

    /// What a shader reads and writes it as.
    pub fn scalar(self) -> Scalar {
        match self {
            Self::Uint => Scalar::Unsigned,
            Self::Sint => Scalar::Signed,
            _ => Scalar::Float,
        }
    }

    /// Brings a float into the range of a fixed-point encoding.
    fn clamp(self, editor: &mut Editor, value: Id) -> Id {
        let least = match self {
            Self::Unorm | Self::Srgb => 0.0,
            Self::Snorm => -1.0,
            _ => return value,
        };
        let (float, least, most) =
            (editor.scalar(Scalar::Float), editor.float(least), editor.float(1.0));
        editor.glsl(rspirv::spirv::GlslStd450Op::NClamp, float, &[value, least, most])
    }
}

/// A colour attachment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The location that leads to it.
    pub location: u32,
    /// Its numeric format.
    pub encoding: Encoding,
    /// The size of red, green, blue and alpha; 0 for one that is missing or masked.
    pub bits: [u8; 4],
}
record!(Target { location, encoding, bits });

options! {
    /// What the shader does in the driver's place.
    #[derive(Default)]
    pub struct Options {
        /// The fragment shader. Without one, the module only loses its second source.
        pub entry: Option<Entry>,
        /// A specialization constant's id and value, for the lengths of output arrays.
        pub constant: Vec<[u32; 2]>,
        /// A colour attachment, with the bits of its four components between colons.
        pub target: Vec<Target>,
        /// The logic op of every target that can have one.
        pub logic_op: Option<LogicOp>,
        /// The equation of red, green and blue at location 0.
        pub color: Option<Equation>,
        /// The equation of alpha at location 0.
        pub alpha: Option<Equation>,
        /// What the alpha at location 0 carries instead.
        pub weight: Option<Weight>,
        /// The blend constants, each as the bits of a float.
        pub constants: Option<[u32; 4]>,
        /// Where the blend constants are instead, as four floats.
        pub data: Option<DrawData>,
        /// The number of samples, if there are several.
        pub samples: Option<u32>,
        /// The pipeline runs the shader for each sample anyway.
        pub sample_shading: bool,
        /// Drop samples by the alpha at location 0.
        pub alpha_to_coverage: bool,
        /// Replace each source alpha by one.
        pub alpha_to_one: bool,
    }
}

impl Options {
    /// Whether the shader will read an attachment.
    pub fn reads_destination(&self) -> bool {
        match self.logic_op {
            Some(op) => op.reads_destination(),
            None => [self.color, self.alpha].iter().flatten().any(|it| it.reads_destination()),
        }
    }
}

/// Whether an entry point has stores, atomics or transform feedback, so that drawing twice with it
/// would show outside the attachments.
pub fn has_side_effects(words: &[u32], entry: &Entry) -> Result<bool> {
    let search = |module: Module| {
        let entry = module.entry(entry.stage, &entry.name)?;
        Ok(module.has_mode(entry, ExecutionMode::Xfb)
            || crate::transform_feedback::has_other_stores(&module, entry)?)
    };
    Module::parse(words).and_then(search).map_err(|error| error.in_pass(Pass::Blend))
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    let Some(entry) = &options.entry else {
        let mut editor = Editor::new(module);
        let entries = module.entry_points().filter(|it| it.stage() == Some(Stage::Fragment));
        outputs::hide_second_source(&mut editor, &entries.collect::<Vec<_>>())?;
        return editor.finish();
    };
    if module.has_name(NAME) {
        return Ok(None);
    }
    if options.target.len() > limits::COLOR_LOCATIONS {
        return Err(Error::limit("colour locations", limits::COLOR_LOCATIONS));
    }
    let module = &mut Module::parse(module.words())?;
    module.specialize_with(&options.constant);
    let entry = module.entry(Stage::Fragment, &entry.name)?;
    let (mut seconds, firsts): (Vec<_>, Vec<_>) = module
        .leaves(entry, StorageClass::Output)?
        .into_iter()
        .partition(|it| outputs::is_second_source(module, it.slot.variable));

    let mut editor = Editor::for_entry(module, entry);
    outputs::make_private(&mut editor, entry, &mut seconds)?;
    let second = Color::find(module, &seconds, 0);
    let mut targets = Vec::new();
    for &target in &options.target {
        let mut color = Color::find(module, &firsts, target.location);
        if options.logic_op.is_none() && target.location == 0 {
            color.default_to(&second);
        }
        // An attachment gets nothing defined from no output, or from one of another type.
        if color.suits(target.encoding) {
            targets.push((target, color));
        }
    }
    let mut redeclared = Vec::new();
    if !targets.iter().all(|(target, color)| color.can_carry(*target, options.logic_op.is_some())) {
        redeclared = outputs::redeclare(&mut editor, entry, firsts)?;
        for (_, color) in &mut targets {
            let new = redeclared.iter().find(|it| it.new.location == color.location);
            new.inspect(|it| color.clone_from(&it.new));
        }
    }
    if !targets.is_empty() {
        let reads_sample = options.reads_destination() || options.alpha_to_coverage;
        if reads_sample && options.samples.is_some_and(|it| it > 1) && !options.sample_shading {
            pixel_center::keep(&mut editor, entry)?;
        }
        editor.wrap(NAME, |editor, main| {
            editor.call(main);
            redeclared.iter().for_each(|output| output.copy(editor, entry));
            let mut pass = Blender { editor, entry, options, second };
            targets.iter().try_for_each(|(target, color)| pass.finish(*target, color))
        })?;
    }
    editor.finish()
}

struct Blender<'p, 'm, 'a> {
    editor: &'p mut Editor<'m, 'a>,
    entry: EntryPoint<'a>,
    options: &'p Options,
    second: Color,
}

impl Blender<'_, '_, '_> {
    /// Turns what the shader wrote to one target into what the driver has to get.
    fn finish(&mut self, target: Target, color: &Color) -> Result<()> {
        let (options, encoding) = (self.options, target.encoding);
        let mut source = color.load(self.editor, encoding.scalar());
        let mut results = [None; 4];
        if encoding.scalar() == Scalar::Float {
            if options.alpha_to_coverage && target.location == 0 {
                self.cover(source[3]);
            }
            if options.alpha_to_one {
                source[3] = self.editor.float(1.0);
                results[3] = Some(source[3]);
            }
        }
        match options.logic_op {
            Some(op) if encoding.has_logic_ops() && target.bits != [0; 4] => {
                let stored = op.reads_destination().then(|| self.read(target)).transpose()?;
                for at in (0..4).filter(|&at| target.bits[at] != 0) {
                    let operands = (source[at], stored.map(|it| it[at]));
                    results[at] = Some(op.apply(self.editor, encoding, target.bits[at], operands));
                }
            }
            None if target.location == 0 && encoding.scalar() == Scalar::Float => {
                let operands = self.operands(target, source)?;
                let colors = [0, 1, 2].map(|at| options.color.filter(|_| target.bits[at] != 0));
                for (at, equation) in colors.into_iter().chain([options.alpha]).enumerate() {
                    results[at] =
                        equation.map(|it| it.apply(self.editor, &operands, at)).or(results[at]);
                }
                let weight = options.weight.map(|it| it.value(self.editor, &operands));
                results[3] = weight.or(results[3]);
            }
            _ => {}
        }
        color.store(self.editor, self.entry, encoding.scalar(), results);
        Ok(())
    }

    fn operands(&mut self, target: Target, source: [Id; 4]) -> Result<equation::Operands> {
        let (options, encoding, zero) = (self.options, target.encoding, self.editor.float(0.0));
        let mut second = self.second.load(self.editor, Scalar::Float);
        if options.alpha_to_one {
            second[3] = source[3];
        }
        let stored = if options.reads_destination() { self.read(target)? } else { [zero; 4] };
        let editor = &mut *self.editor;
        let constants = match (options.data, options.constants) {
            (Some(data), _) => {
                let block = editor.draw_block(self.entry, "vkmend_blend_constants", data, 16)?;
                Some([0, 1, 2, 3].map(|word| editor.load_draw_word(block, word, Scalar::Float)))
            }
            (None, bits) => bits.map(|all| all.map(|bits| editor.float(f32::from_bits(bits)))),
        };
        let mut clamp = |values: [Id; 4]| values.map(|value| encoding.clamp(editor, value));
        Ok(equation::Operands {
            encoding,
            source: clamp(source),
            second: clamp(second),
            constants: constants.map_or([zero; 4], clamp),
            stored,
        })
    }

    /// Loads `SampleId` if there are several samples. That makes the shader run for each sample.
    fn sample(&mut self) -> Option<Id> {
        self.options.samples.filter(|&samples| samples > 1).map(|_| {
            self.editor.capability(Capability::SampleRateShading);
            self.editor.load_built_in(self.entry, BuiltIn::SampleId)
        })
    }

    fn read(&mut self, target: Target) -> Result<[Id; 4]> {
        let sample = self.sample();
        tile_image::read(self.editor, self.entry, target, sample)
    }

    /// Keeps the first `alpha * samples` samples, to the nearest whole number.
    fn cover(&mut self, alpha: Id) {
        let sample = self.sample();
        let editor = &mut *self.editor;
        let (float, boolean) = (editor.scalar(Scalar::Float), editor.boolean());
        let samples = editor.float(self.options.samples.unwrap_or(1) as f32);
        let covered = editor.value(Op::FMul, float, &[alpha, samples]);
        let mut needed = editor.float(0.5);
        if let Some(sample) = sample {
            let before = editor.value(Op::ConvertSToF, float, &[sample]);
            needed = editor.value(Op::FAdd, float, &[before, needed]);
        }
        let is_out = editor.value(Op::FUnordLessThanEqual, boolean, &[covered, needed]);
        editor.kill_if(is_out);
    }
}

/// Bitcasts a 32-bit number of the kind `from` to the kind `to`.
fn cast(editor: &mut Editor, value: Id, from: Scalar, to: Scalar) -> Id {
    if from == to {
        return value;
    }
    let ty = editor.scalar(to);
    editor.value(Op::Bitcast, ty, &[value])
}
