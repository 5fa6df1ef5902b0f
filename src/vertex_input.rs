//! Converts vertex attributes in the shader, for formats that a driver cannot read.
//!
//! The pipeline gives such an attribute an integer format with the same bytes. The shader then has
//! one integer input at that location, and the variables that were there become private and are
//! filled from it: several where `Component` packs them, or one part of a matrix or an array.

use std::collections::BTreeMap;

use rspirv::spirv::{Capability, Decoration, GlslStd450Op, Op, StorageClass};

use crate::arguments::{choice, options, record};
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::module::{EntryPoint, Id, Module, Number, Scalar, Slot};
use crate::{Entry, limits};

/// The name of the new main function, by which the pass also knows its own output.
const NAME: &str = "vkmend_vertex_input";

/// What the application's format is, and so how the pipeline must declare the attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// Any `USCALED` format with red first, declared as its `UINT` twin.
    Uscaled,
    /// Any `SSCALED` format with red first, declared as its `SINT` twin.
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
    }
}

/// A scalar or vector within an input.
struct Part {
    location: u32,
    indices: Vec<u32>,
    ty: Id,
    number: Number,
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    if module.has_name(NAME) {
        return Ok(None);
    }
    let entry = module.entry(options.entry.stage, &options.entry.name)?;
    if entry.stage() != Some(crate::Stage::Vertex) {
        return Err(module.unsupported(entry.0, "only a vertex shader has attributes"));
    }
    let formats: BTreeMap<_, _> =
        options.attribute.iter().map(|it| (it.location, it.format)).collect();
    let (slots, parts): (Vec<_>, Vec<_>) = affected(module, entry, &formats)?.into_iter().unzip();
    if slots.is_empty() {
        return Ok(None);
    }

    let mut editor = Editor::for_entry(module, entry);
    let private = editor.make_private(entry, &slots)?;
    editor.wrap(NAME, |editor, main| {
        let mut converted = BTreeMap::new();
        for ((old, parts), &private) in slots.iter().zip(&parts).zip(&private) {
            let component = module.decoration(old.variable, Decoration::Component);
            for part in parts {
                let value = if let Some(&format) = formats.get(&part.location) {
                    let read = || convert(editor, entry, part.location, format);
                    let all = *converted.entry(part.location).or_insert_with(read);
                    select(editor, all, component.unwrap_or(0), part)
                } else {
                    let input =
                        editor.located(entry, StorageClass::Input, part.location, part.ty, None);
                    if let Some(component) = component {
                        editor.decorate(input.variable, Decoration::Component, &[component]);
                    }
                    editor.load(input, None)
                };
                let indices: Vec<_> = part.indices.iter().map(|&it| editor.uint(it)).collect();
                let pointer = editor.pointer_into(private, None, &indices, part.ty);
                editor.emit(Op::Store, &[pointer, value]);
            }
            editor.delete(old.variable);
        }
        editor.call(main);
        Ok(())
    })?;
    editor.finish()
}

/// The inputs that have a part at one of those locations, each with all of its parts.
fn affected(
    module: &Module,
    entry: EntryPoint,
    formats: &BTreeMap<u32, Format>,
) -> Result<Vec<(Slot, Vec<Part>)>> {
    let (mut affected, mut steps) = (Vec::new(), limits::INTERFACE_PARTS);
    for input in module.located(entry, StorageClass::Input)? {
        // Specialization may lengthen an array, so its default length rules nothing out.
        if formats.range(input.location..).next().is_none() {
            continue;
        }
        let mut walk = Walk { module, steps: &mut steps, next: input.location, parts: Vec::new() };
        walk.visit(entry, input.slot.ty, &mut Vec::new())?;
        let parts = walk.parts;
        let mut converted = parts.iter().filter(|it| formats.contains_key(&it.location)).peekable();
        if converted.peek().is_none() {
            continue;
        }
        let fits = |Part { number, .. }: &Part| {
            let is_half = (number.scalar, number.width) == (Scalar::Float, 16)
                && module.has_capability(Capability::Float16);
            (number.width == 32 || is_half) && input.component.saturating_add(number.count) <= 4
        };
        let variable = module.def(input.slot.variable).unwrap_or(entry.0);
        if input.slot.member.is_some() {
            return Err(module.unsupported(variable, "a converted attribute is read into a block"));
        }
        if !converted.all(fits) {
            let why = "a converted attribute is read as neither 32-bit numbers nor, with the Float16 capability, 16-bit floats";
            return Err(module.unsupported(variable, why));
        }
        affected.push((input.slot, parts));
    }
    Ok(affected)
}

struct Walk<'w, 'a> {
    module: &'w Module<'a>,
    steps: &'w mut usize,
    next: u32,
    parts: Vec<Part>,
}

impl Walk<'_, '_> {
    fn visit(&mut self, entry: EntryPoint, ty: Id, indices: &mut Vec<u32>) -> Result<()> {
        let module = self.module;
        let too_many = || Error::limit("parts of inputs and outputs", limits::INTERFACE_PARTS);
        *self.steps = self.steps.checked_sub(1).ok_or_else(too_many)?;
        if let Some(number) = module.number(ty) {
            self.parts.push(Part { location: self.next, indices: indices.clone(), ty, number });
            let is_wide = number.width > 32 && number.count > 2;
            self.next = self.next.saturating_add(1 + u32::from(is_wide));
            return Ok(());
        }
        let inst = module.def(ty).unwrap_or(entry.0);
        let count = match inst.op() {
            Op::TypeStruct => Some(inst.tail(2).len() as u32),
            Op::TypeMatrix => Some(inst.word(3)),
            Op::TypeArray => module.integer(inst.word(3)).and_then(|it| it.try_into().ok()),
            _ => None,
        };
        let why = "a vertex input is not a fixed number of numbers";
        for index in 0..count.ok_or_else(|| module.unsupported(inst, why))? {
            let member = if inst.is(Op::TypeStruct) { index as usize } else { 0 };
            indices.push(index);
            self.visit(entry, inst.word(2 + member), indices)?;
            indices.pop();
        }
        Ok(())
    }
}

/// The components of the `vec4` `all` that a part holds.
fn select(editor: &mut Editor, all: Id, first: u32, &Part { ty, number, .. }: &Part) -> Id {
    let floats = editor.numbers(Scalar::Float, number.count);
    let value = match number.count {
        4 => all,
        1 => editor.value(Op::CompositeExtract, floats, &[all, first]),
        count => {
            let operands: Vec<_> = [all, all].into_iter().chain(first..first + count).collect();
            editor.value(Op::VectorShuffle, floats, &operands)
        }
    };
    match (number.scalar, number.width) {
        (Scalar::Float, 32) => value,
        (Scalar::Float, _) => editor.value(Op::FConvert, ty, &[value]),
        // GL allows the mismatch, and hardware hands over the bits.
        _ => editor.value(Op::Bitcast, ty, &[value]),
    }
}

/// Declares the integer input at `location`, and gives the `vec4` that it stands for. A missing
/// integer alpha is 1, which converts to the 1.0 that is due.
fn convert(editor: &mut Editor, entry: EntryPoint, location: u32, format: Format) -> Id {
    use Format::*;

    let (scalar, to_float) = match format {
        Uscaled | BgraUscaled | A2b10g10r10Uscaled | A2r10g10b10Uscaled | B10g11r11Ufloat => {
            (Scalar::Unsigned, Op::ConvertUToF)
        }
        _ => (Scalar::Signed, Op::ConvertSToF),
    };
    let is_packed = !matches!(format, Uscaled | Sscaled | BgraUscaled | BgraSscaled);
    let ty = if is_packed { editor.scalar(Scalar::Unsigned) } else { editor.numbers(scalar, 4) };
    let input = editor.located(entry, StorageClass::Input, location, ty, None);
    let (raw, vec4) = (editor.load(input, None), editor.numbers(Scalar::Float, 4));
    let integers = match format {
        Uscaled | Sscaled => raw,
        BgraUscaled | BgraSscaled => editor.value(Op::VectorShuffle, ty, &[raw, raw, 2, 1, 0, 3]),
        A2b10g10r10Uscaled | A2b10g10r10Sscaled | A2b10g10r10Snorm => {
            fields(editor, raw, scalar, [0, 10, 20, 30])
        }
        A2r10g10b10Uscaled | A2r10g10b10Sscaled | A2r10g10b10Snorm => {
            fields(editor, raw, scalar, [20, 10, 0, 30])
        }
        B10g11r11Ufloat => return small_floats(editor, raw),
    };
    let value = editor.value(to_float, vec4, &[integers]);
    if !matches!(format, A2b10g10r10Snorm | A2r10g10b10Snorm) {
        return value;
    }
    let [largest, least] = [[511.0, 511.0, 511.0, 1.0], [-1.0; 4]].map(|values| {
        let values = values.map(|it| editor.float(it));
        editor.constant(Op::ConstantComposite, vec4, &values)
    });
    let normalized = editor.value(Op::FDiv, vec4, &[value, largest]);
    editor.glsl(GlslStd450Op::FMax, vec4, &[normalized, least])
}

/// The three fields of ten bits and the one of two that start at these bits of `word`.
fn fields(editor: &mut Editor, word: Id, scalar: Scalar, starts: [u32; 4]) -> Id {
    let (uint, ty) = (editor.scalar(Scalar::Unsigned), editor.numbers(scalar, 4));
    let extract = match scalar {
        Scalar::Signed => Op::BitFieldSExtract,
        _ => Op::BitFieldUExtract,
    };
    let values = starts.map(|start| {
        let operands = [word, editor.uint(start), editor.uint(10.min(32 - start))];
        editor.value(extract, uint, &operands)
    });
    let uvec4 = editor.vector(uint, 4);
    let all = editor.value(Op::CompositeConstruct, uvec4, &values);
    if ty == uvec4 { all } else { editor.value(Op::Bitcast, ty, &[all]) }
}

/// Each of the three is a 16-bit float without its sign and its last bits.
fn small_floats(editor: &mut Editor, word: Id) -> Id {
    let (uint, float) = (editor.scalar(Scalar::Unsigned), editor.scalar(Scalar::Float));
    let (vec2, vec4) = (editor.vector(float, 2), editor.vector(float, 4));
    let [red, green, blue] = [(0, 11), (11, 11), (22, 10)].map(|(start, width)| {
        let [start, shift, width] = [start, 15 - width, width].map(|it| editor.uint(it));
        let field = editor.value(Op::BitFieldUExtract, uint, &[word, start, width]);
        let half = editor.value(Op::ShiftLeftLogical, uint, &[field, shift]);
        let pair = editor.glsl(GlslStd450Op::UnpackHalf2x16, vec2, &[half]);
        editor.value(Op::CompositeExtract, float, &[pair, 0])
    });
    let alpha = editor.float(1.0);
    editor.value(Op::CompositeConstruct, vec4, &[red, green, blue, alpha])
}
