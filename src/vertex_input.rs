//! Converts vertex attributes in the shader, for formats that a driver cannot read.
//!
//! The pipeline gives such an attribute an integer format with the same bytes. The shader then has
//! one integer input at that location, and the variables that were there become private and are
//! filled from it: several where `Component` packs them, or one part of a matrix or an array.

use std::collections::BTreeMap;

use rspirv::spirv::{Op, StorageClass};

use crate::Entry;
use crate::arguments::{choice, options, record};
use crate::attributes::{Inputs, Layout, Numeric};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Id, Module, Scalar};

/// The name of the new main function, by which the pass also knows its own output.
const NAME: &str = "vkmend_vertex_input";

/// What the application's format is, and so how the pipeline must declare the attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// Any `USCALED` format with red first, declared as the `UINT` format of the same layout.
    Uscaled,
    /// Any `SSCALED` format with red first, declared as the `SINT` format of the same layout.
    Sscaled,
    /// `B8G8R8_USCALED` or `B8G8R8A8_USCALED`, declared as `R8G8B8_UINT` or `R8G8B8A8_UINT`.
    BgraUscaled,
    /// `B8G8R8_SSCALED` or `B8G8R8A8_SSCALED`, declared as `R8G8B8_SINT` or `R8G8B8A8_SINT`.
    BgraSscaled,
    /// `A2B10G10R10_USCALED_PACK32`. It and all that follow are declared as `R32_UINT`.
    A2b10g10r10Uscaled,
    /// `A2B10G10R10_SSCALED_PACK32`.
    A2b10g10r10Sscaled,
    /// `A2B10G10R10_SNORM_PACK32`.
    A2b10g10r10Snorm,
    /// `A2R10G10B10_USCALED_PACK32`.
    A2r10g10b10Uscaled,
    /// `A2R10G10B10_SSCALED_PACK32`.
    A2r10g10b10Sscaled,
    /// `A2R10G10B10_SNORM_PACK32`.
    A2r10g10b10Snorm,
    /// `B10G11R11_UFLOAT_PACK32`.
    B10g11r11Ufloat,
}

choice!(Format {
    Uscaled,
    Sscaled,
    BgraUscaled,
    BgraSscaled,
    A2b10g10r10Uscaled,
    A2b10g10r10Sscaled,
    A2b10g10r10Snorm,
    A2r10g10b10Uscaled,
    A2r10g10b10Sscaled,
    A2r10g10b10Snorm,
    B10g11r11Ufloat,
});

/// An attribute that the shader must convert.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Attribute {
    /// Its location.
    pub location: u32,
    /// The format that its bytes have.
    pub format: Format,
}

record!(Attribute { location, format });

options! {
    /// Which attributes reach which entry point as integers.
    pub struct Options {
        /// The vertex shader to rewrite.
        pub entry: Entry,
        /// An attribute that comes as integers, and the format to read it as.
        pub attribute: Vec<Attribute>,
        /// A specialization constant's `SpecId`, and its value.
        pub constant: Vec<[u32; 2]>,
    }
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    if module.has_name(NAME) {
        return Ok(None);
    }
    let formats: BTreeMap<_, _> =
        options.attribute.iter().map(|it| (it.location, it.format)).collect();
    let Some(inputs) = Inputs::find(module, &options.entry, |it| formats.contains_key(&it))? else {
        return Ok(None);
    };
    let (entry, mut converted) = (inputs.entry, BTreeMap::new());
    let mut editor = Editor::for_entry(module, entry);
    inputs.replace(&mut editor, NAME, |editor, part| {
        let Some(&format) = formats.get(&part.location) else {
            return Ok(part.load(editor, entry));
        };
        let read = || convert(editor, entry, part.location, format);
        let all = *converted.entry(part.location).or_insert_with(read);
        part.select(editor, (all, Scalar::Float))
    })?;
    editor.finish()
}

/// Declares the integer input at `location`, and gives the `vec4` that it stands for. A missing
/// integer alpha is 1, which converts to the 1.0 that is due.
fn convert(editor: &mut Editor, entry: EntryPoint, location: u32, format: Format) -> Id {
    let load = |editor: &mut Editor, ty| {
        let input = editor.located(entry, StorageClass::Input, location, ty, None);
        editor.load(input, None)
    };
    if let Some(layout) = format.packed() {
        let uint = editor.scalar(Scalar::Unsigned);
        let word = load(editor, uint);
        return layout.decode(editor, &[word]).0;
    }
    let (scalar, to_float) = match format {
        Format::Uscaled | Format::BgraUscaled => (Scalar::Unsigned, Op::ConvertUToF),
        _ => (Scalar::Signed, Op::ConvertSToF),
    };
    let ty = editor.numbers(scalar, 4);
    let (mut integers, vec4) = (load(editor, ty), editor.numbers(Scalar::Float, 4));
    if matches!(format, Format::BgraUscaled | Format::BgraSscaled) {
        integers = editor.value(Op::VectorShuffle, ty, &[integers, integers, 2, 1, 0, 3]);
    }
    editor.value(to_float, vec4, &[integers])
}

impl Format {
    /// The layout of a format that comes as one word.
    fn packed(self) -> Option<Layout> {
        let (red_first, blue_first) = ([0, 10, 20, 30], [20, 10, 0, 30]);
        let (numeric, starts) = match self {
            Self::A2b10g10r10Uscaled => (Numeric::Uscaled, red_first),
            Self::A2b10g10r10Sscaled => (Numeric::Sscaled, red_first),
            Self::A2b10g10r10Snorm => (Numeric::Snorm, red_first),
            Self::A2r10g10b10Uscaled => (Numeric::Uscaled, blue_first),
            Self::A2r10g10b10Sscaled => (Numeric::Sscaled, blue_first),
            Self::A2r10g10b10Snorm => (Numeric::Snorm, blue_first),
            Self::B10g11r11Ufloat => {
                let (bits, starts) = ([11, 11, 10, 0], [0, 11, 22, 0]);
                return Some(Layout { numeric: Numeric::Float, bits, starts });
            }
            Self::Uscaled | Self::Sscaled | Self::BgraUscaled | Self::BgraSscaled => return None,
        };
        Some(Layout { numeric, bits: [10, 10, 10, 2], starts })
    }
}
