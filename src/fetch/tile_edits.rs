//! Replaces each tile image by its location, and each read by input attachment reads.
//!
//! A location is a plain integer, so it can be indexed and passed to functions on any driver. Most
//! are constants and leave no code. Where a read can name several attachments it reads them all and
//! selects: an array of input attachments would need consecutive indices and dynamic indexing.

use rspirv::spirv::Op;

use super::reader::{Reader, Sample, narrow, texel_type, zero};
use super::tiles::Tiles;
use super::{Attachment, CAPABILITIES, EXTENSION};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, Instruction, Module, Scalar, Section};

pub(super) fn apply(
    module: &Module,
    tiles: &Tiles,
    editor: &mut Editor,
    reader: &mut Reader,
) -> Result<()> {
    let mut pass = Edits { module, tiles, editor };
    pass.declarations();
    for inst in tiles.carriers() {
        pass.carrier(inst)?;
    }
    tiles.reads.iter().try_for_each(|&inst| pass.read(inst, reader))
}

struct Edits<'p, 'm, 'a> {
    module: &'p Module<'p>,
    tiles: &'p Tiles<'p, 'p>,
    editor: &'p mut Editor<'m, 'a>,
}

impl Edits<'_, '_, '_> {
    fn declarations(&mut self) {
        let Edits { module, tiles, .. } = *self;
        let editor = &mut *self.editor;
        CAPABILITIES.into_iter().for_each(|capability| editor.remove_capability(capability));
        let modes = [Attachment::Color(0), Attachment::Depth, Attachment::Stencil]
            .map(|a| a.non_coherent_mode() as u32);
        let extensions =
            module.section(Section::Extensions).filter(|inst| inst.string_is(1, EXTENSION));
        let modes =
            module.section(Section::ExecutionModes).filter(|inst| modes.contains(&inst.word(2)));
        extensions.chain(modes).for_each(|inst| editor.remove(inst));

        let takes_tiles = |inst: &Instruction| {
            inst.is(Op::TypeFunction) && inst.tail(2).iter().any(|&ty| tiles.is_tile(ty))
        };
        let mut signatures = Vec::new();
        for inst in module.section(Section::Globals) {
            if takes_tiles(&inst) {
                signatures.push(inst);
                editor.delete(inst.word(1));
            } else if let Some(id) = inst.result().filter(|&id| tiles.is_tile(id)) {
                editor.delete(id);
            }
        }
        let mut replaced = module.id_map();
        for inst in signatures {
            let int = editor.scalar(Scalar::Signed);
            let types: Vec<Id> =
                inst.tail(2).iter().map(|&ty| if tiles.is_tile(ty) { int } else { ty }).collect();
            replaced.set(inst.word(1), editor.ty(Op::TypeFunction, &types));
        }
        for head in module.functions().iter().filter_map(|function| module.def(function.id)) {
            if replaced.get(head.word(4)) != 0 {
                editor.set_word(head, 4, replaced.get(head.word(4)));
            }
        }
    }

    /// The location of the tile image `value`, as an integer.
    fn location(&mut self, value: Id) -> Id {
        match self.tiles.locations(value) {
            0 => self.editor.int(0),
            one if one.is_power_of_two() => self.editor.int(one.ilog2() as i32),
            _ => value,
        }
    }

    fn carrier(&mut self, inst: Instruction) -> Result<()> {
        let result = inst.word(2);
        if inst.is(Op::FunctionCall) {
            for (index, &argument) in
                (4..).zip(inst.tail(4)).filter(|&(_, &argument)| self.tiles.is_tile(argument))
            {
                let location = self.location(argument);
                self.editor.set_word(inst, index, location);
            }
            return Ok(());
        }
        self.editor.forget(result);
        if inst.is(Op::FunctionParameter) {
            let int = self.editor.scalar(Scalar::Signed);
            self.editor.set_word(inst, 1, int);
        } else if self.tiles.locations(result).count_ones() < 2 {
            self.editor.remove(inst);
        } else {
            let int = self.editor.replace(inst).scalar(Scalar::Signed);
            let mut location = self.location(inst.word(3));
            for step in self.tiles.steps(inst)? {
                let mut distance = match step.index {
                    Ok(index) => self.editor.int(index as i32),
                    Err(index) => self.int32(inst, index)?,
                };
                if step.stride != 1 {
                    let stride = self.editor.int(step.stride as i32);
                    distance = self.editor.value(Op::IMul, int, &[distance, stride]);
                }
                location = self.editor.value(Op::IAdd, int, &[location, distance]);
            }
            self.editor.emit(Op::CopyObject, &[int, result, location]);
        }
        Ok(())
    }

    fn int32(&mut self, inst: Instruction, integer: Id) -> Result<Id> {
        let number = self
            .module
            .number_of(integer)
            .filter(|number| number.count == 1 && number.scalar != Scalar::Float);
        let number = number
            .ok_or_else(|| self.module.invalid(inst, format!("%{integer} is not an integer")))?;
        if number.width == 32 {
            return Ok(integer);
        }
        let int = self.editor.scalar(Scalar::Signed);
        Ok(self.editor.value(Op::SConvert, int, &[integer]))
    }

    fn read(&mut self, inst: Instruction, reader: &mut Reader) -> Result<()> {
        let (module, ty, result) = (self.module, inst.word(1), inst.word(2));
        let number = module.number(ty).filter(|number| number.count <= 4);
        let number = number.ok_or_else(|| {
            module.invalid(inst, "its result is not a number of one to four components")
        })?;
        let (scalar, sample) = match inst.op() {
            Op::ColorAttachmentReadEXT => (number.scalar, inst.word(4)),
            Op::DepthAttachmentReadEXT => (Scalar::Float, inst.word(3)),
            _ => (Scalar::Unsigned, inst.word(3)),
        };
        if (scalar == Scalar::Float) != (number.scalar == Scalar::Float) {
            return Err(module.invalid(inst, "its result has the wrong type"));
        }
        self.editor.replace(inst);
        let sample =
            if sample == 0 { Sample::First } else { Sample::Given(self.int32(inst, sample)?) };
        let function = module.function_at(inst.offset()).unwrap_or(0);

        let mut texel = None;
        for attachment in self.tiles.attachments(inst) {
            let editor = &mut *self.editor;
            let next = reader.read(editor, function, attachment, scalar, sample);
            let next = next
                .inspect(|&read| editor.inherit(result, read))
                .unwrap_or_else(|| zero(editor, scalar));
            texel = Some(match (texel, attachment) {
                (Some(earlier), Attachment::Color(location)) => {
                    let boolean = editor.ty(Op::TypeBool, &[]);
                    let (booleans, location) =
                        (editor.vector(boolean, 4), editor.int(location as i32));
                    let is_it = editor.value(Op::IEqual, boolean, &[inst.word(3), location]);
                    // Before SPIR-V 1.4, a vector is selected by a vector.
                    let is_it = editor.value(Op::CompositeConstruct, booleans, &[is_it; 4]);
                    let texel_type = texel_type(editor, scalar);
                    editor.value(Op::Select, texel_type, &[is_it, next, earlier])
                }
                _ => next,
            });
        }
        let texel = texel.unwrap_or_else(|| zero(self.editor, scalar));
        let value = narrow(self.editor, texel, scalar, 0, number);
        self.editor.emit(Op::CopyObject, &[ty, result, value]);
        Ok(())
    }
}
