//! Turns 1D images into 2D images one texel high, for drivers that refuse 1D.
//!
//! This file rewrites the instructions that address an image or ask its size; `types` rewrites
//! the declarations. Making the images themselves 2D is left to the layer.

mod types;

use std::collections::BTreeMap;

use rspirv::spirv::{Capability, Dim, ImageOperands, Op};

use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, Image, Instruction, Module, Number, Scalar, Section, declarations};

/// Whether the module declares a 1D image or the capability for one.
pub fn needed(words: &[u32]) -> bool {
    declarations(words).any(|inst| {
        inst.is(Op::TypeImage) && Image(inst).has_dim(Dim::Dim1D)
            || inst.is(Op::Capability)
                && [Capability::Sampled1D as u32, Capability::Image1D as u32]
                    .contains(&inst.word(1))
    })
}

pub(crate) fn run(module: &Module) -> Result<Option<Vec<u32>>> {
    let mut editor = Editor::new(module);
    editor.remove_capability(Capability::Sampled1D);
    editor.remove_capability(Capability::Image1D);
    let merged = types::lower(module, &mut editor);
    let mut pass = Lowering { module, editor, merged, offsets: BTreeMap::new(), words: Vec::new() };
    for inst in module.section(Section::Functions) {
        pass.merged.apply(inst, &mut pass.editor);
        let Some(form) = Form::of(inst.op()) else {
            if inst.is_foreign() {
                pass.check_unaffected(inst)?;
            }
            continue;
        };
        if let Some(image) = pass.image_1d(inst, form)? {
            match form {
                Form::Size => pass.size(inst, image)?,
                Form::Access(access) => pass.access(inst, image, access)?,
            }
        }
    }
    pass.editor.finish()
}

/// How an instruction depends on its image's dimensions.
#[derive(Clone, Copy)]
enum Form {
    Size,
    Access(Access),
}

/// The layout of an instruction that takes a coordinate.
#[derive(Clone, Copy)]
struct Access {
    /// The word that holds the image. The coordinate follows it.
    image: usize,
    /// The word that holds the mask of image operands, if the instruction is that long.
    mask: usize,
    coordinate: Coordinate,
}

/// What follows x in a coordinate.
#[derive(Clone, Copy, PartialEq)]
enum Coordinate {
    /// The layer, if the image has layers.
    Layered,
    /// The divisor q.
    Projective,
    /// Nothing that matters.
    Bare,
}

impl Form {
    #[inline]
    fn of(op: Op) -> Option<Form> {
        use {Coordinate::*, Op::*};
        let (image, mask, coordinate) = match op {
            ImageQuerySize | ImageQuerySizeLod => return Some(Form::Size),
            ImageSampleImplicitLod
            | ImageSampleExplicitLod
            | ImageFetch
            | ImageRead
            | ImageSparseSampleImplicitLod
            | ImageSparseSampleExplicitLod
            | ImageSparseFetch
            | ImageSparseRead => (3, 5, Layered),
            ImageSampleDrefImplicitLod
            | ImageSampleDrefExplicitLod
            | ImageSparseSampleDrefImplicitLod
            | ImageSparseSampleDrefExplicitLod => (3, 6, Layered),
            ImageSampleProjImplicitLod
            | ImageSampleProjExplicitLod
            | ImageSparseSampleProjImplicitLod
            | ImageSparseSampleProjExplicitLod => (3, 5, Projective),
            ImageSampleProjDrefImplicitLod
            | ImageSampleProjDrefExplicitLod
            | ImageSparseSampleProjDrefImplicitLod
            | ImageSparseSampleProjDrefExplicitLod => (3, 6, Projective),
            ImageWrite => (1, 4, Layered),
            ImageTexelPointer => (3, 6, Layered),
            UntypedImageTexelPointerEXT => (4, 7, Layered),
            ImageQueryLod => (3, 5, Bare),
            _ => return None,
        };
        Some(Form::Access(Access { image, mask, coordinate }))
    }
}

struct Lowering<'m, 'a> {
    module: &'m Module<'a>,
    editor: Editor<'m, 'a>,
    merged: types::Merged,
    /// The 2D form of each constant offset.
    offsets: BTreeMap<Id, Id>,
    /// The instruction being rewritten.
    words: Vec<u32>,
}

impl<'a> Lowering<'_, 'a> {
    /// Refuses an instruction of unknown meaning that uses a 1D image, or a type that is gone.
    fn check_unaffected(&self, inst: Instruction) -> Result<()> {
        let module = self.module;
        let is_gone = |&id: &Id| self.merged.resolve(id) != id;
        if module.images_used(inst).iter().any(|image| image.has_dim(Dim::Dim1D))
            || !inst.is_known() && inst.tail(1).iter().any(is_gone)
        {
            return Err(module.unsupported(inst, "it uses a 1D image in a way that has no 2D form"));
        }
        Ok(())
    }

    /// The type of the image that `inst` uses, if it is 1D.
    fn image_1d(&self, inst: Instruction, form: Form) -> Result<Option<Image<'a>>> {
        let module = self.module;
        let operand = match form {
            Form::Size => 3,
            Form::Access(access) => access.image,
        };
        let ty = module.type_of(inst.word(operand));
        let ty = match inst.op() {
            Op::ImageTexelPointer => ty.and_then(|ty| module.pointee(ty)),
            Op::UntypedImageTexelPointerEXT => Some(inst.word(3)),
            _ => ty,
        };
        let image = ty
            .and_then(|ty| module.image(ty))
            .ok_or_else(|| module.invalid(inst, "its image operand is not an image"))?;
        Ok(image.has_dim(Dim::Dim1D).then_some(image))
    }

    /// The type of an operand of `inst` that has to have `least` components or more.
    fn number(&self, inst: Instruction, value: Id, least: u32) -> Result<Number> {
        let number = self.module.number_of(value).filter(|number| number.count >= least);
        number.ok_or_else(|| {
            self.module
                .invalid(inst, format!("%{value} is not a number of {least} or more components"))
        })
    }

    /// Asks for the 2D size, and drops the height.
    fn size(&mut self, inst: Instruction, image: Image) -> Result<()> {
        let (ty, result) = (inst.word(1), inst.word(2));
        let number = self.number(inst, result, 1)?;
        let editor = self.editor.replace(inst);
        let wide = editor.vector(number.component, 2 + u32::from(image.arrayed()));
        let size = editor.value(inst.op(), wide, inst.tail(3));
        editor.inherit(result, size);
        if image.arrayed() {
            editor.emit(Op::VectorShuffle, &[ty, result, size, size, 0, 2]);
        } else {
            editor.emit(Op::CompositeExtract, &[ty, result, size, 0]);
        }
        Ok(())
    }

    /// Gives a y to the coordinate, and to each gradient and offset.
    fn access(&mut self, inst: Instruction, image: Image, access: Access) -> Result<()> {
        self.editor.replace(inst);
        self.words.clear();
        self.words.extend_from_slice(inst.words());
        if inst.is(Op::UntypedImageTexelPointerEXT) {
            self.words[3] = self.merged.resolve(inst.word(3));
        }
        let at = access.image + 1;
        self.words[at] = self.coordinate(inst, inst.word(at), image, access.coordinate)?;

        let mask = ImageOperands::from_bits_retain(inst.word(access.mask));
        // Operands come in the order of their bits, and only these two precede those that change.
        let mut at = access.mask
            + 1
            + (mask & (ImageOperands::BIAS | ImageOperands::LOD)).bits().count_ones() as usize;
        for bit in [
            ImageOperands::GRAD,
            ImageOperands::GRAD,
            ImageOperands::CONST_OFFSET,
            ImageOperands::OFFSET,
        ] {
            if mask.contains(bit) {
                let value = inst.word(at);
                let number = self.number(inst, value, 1)?;
                // A constant `Offset` stays one too, so that `gather` can make it a `ConstOffset`.
                let is_constant = self.module.def(value).is_some_and(|def| def.op().is_constant());
                self.words[at] = if bit == ImageOperands::CONST_OFFSET
                    || bit == ImageOperands::OFFSET && is_constant
                {
                    self.constant_offset(value, number)
                } else {
                    let zero = zero(&mut self.editor, number);
                    self.construct(value, number, &[value, zero])
                };
                at += 1;
            }
        }
        self.editor.emit(inst.op(), &self.words[1..]);
        Ok(())
    }

    fn coordinate(
        &mut self,
        inst: Instruction,
        value: Id,
        image: Image,
        kind: Coordinate,
    ) -> Result<Id> {
        let has_third =
            kind == Coordinate::Projective || kind == Coordinate::Layered && image.arrayed();
        let number = self.number(inst, value, 1 + u32::from(has_third))?;
        let editor = &mut self.editor;
        // The middle of the only row. At its edge, linear filtering would blend the V border in.
        let y = match (number.scalar, number.width) {
            (Scalar::Float, 16) => editor.constant(Op::Constant, number.component, &[0x3800]),
            (Scalar::Float, 64) => {
                editor.constant(Op::Constant, number.component, &[0, 0x3fe0_0000])
            }
            (Scalar::Float, _) => {
                editor.constant(Op::Constant, number.component, &[0.5f32.to_bits()])
            }
            _ => zero(editor, number),
        };
        if number.count == 1 {
            return Ok(self.construct(value, number, &[value, y]));
        }
        let mut part = |op, operands: &[u32]| {
            let part = editor.value(op, number.component, operands);
            editor.inherit(value, part);
            part
        };
        let x = part(Op::CompositeExtract, &[value, 0]);
        if !has_third {
            return Ok(self.construct(value, number, &[x, y]));
        }
        let third = part(Op::CompositeExtract, &[value, 1]);
        let y = if kind == Coordinate::Projective { part(Op::FMul, &[third, y]) } else { y };
        Ok(self.construct(value, number, &[x, y, third]))
    }

    /// A vector of `parts` that stands for `value`.
    fn construct(&mut self, value: Id, number: Number, parts: &[Id]) -> Id {
        let ty = self.editor.vector(number.component, parts.len() as u32);
        let wide = self.editor.value(Op::CompositeConstruct, ty, parts);
        self.editor.inherit(value, wide);
        wide
    }

    /// (offset, 0), which is a specialization constant if the offset is.
    fn constant_offset(&mut self, offset: Id, number: Number) -> Id {
        *self.offsets.entry(offset).or_insert_with(|| {
            let editor = &mut self.editor;
            let (ty, zero) = (editor.vector(number.component, 2), zero(editor, number));
            match self.module.integer(offset) {
                Some(_) => editor.constant(Op::ConstantComposite, ty, &[offset, zero]),
                None => editor.global(Op::SpecConstantComposite, ty, &[offset, zero]),
            }
        })
    }
}

/// A plain 0 of a number's component type: what compilers write, and so what drivers expect.
fn zero(editor: &mut Editor, number: Number) -> Id {
    editor.constant(Op::Constant, number.component, if number.width > 32 { &[0, 0] } else { &[0] })
}
