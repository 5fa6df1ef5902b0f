//! Skips the use of a null image, and of a texel past the end of a texel buffer.

use std::collections::BTreeSet;

use rspirv::spirv::{Dim, Op};

use super::tables::{Descriptor, narrow};
use super::{Dummy, OPAQUE, Pass};
use crate::error::Result;
use crate::module::{Id, Image, Instruction, Module, Scalar};

/// Whether `inst` samples, reads, writes or measures the image that is its first operand.
pub fn is_known(inst: Instruction) -> bool {
    use Op::*;
    let within = |first: Op, last: Op| (first as u16..=last as u16).contains(&inst.opcode());
    within(ImageSampleImplicitLod, ImageWrite)
        || within(ImageQuerySizeLod, ImageQuerySamples)
        || within(ImageSparseSampleImplicitLod, ImageSparseDrefGather)
        || matches!(
            inst.op(),
            ImageSparseRead | ImageSampleFootprintNV | FragmentMaskFetchAMD | FragmentFetchAMD
        )
}

/// Whether `inst` gets from a [`Dummy::Texture`] what it would from a null descriptor.
fn takes_dummy(module: &Module, inst: Instruction, image: Image) -> bool {
    use Op::*;
    let is_float = |ty| module.number(ty).is_some_and(|it| it.scalar == Scalar::Float);
    let samples = matches!(
        inst.op(),
        ImageSampleImplicitLod
            | ImageSampleExplicitLod
            | ImageSampleProjImplicitLod
            | ImageSampleProjExplicitLod
            | ImageGather
    );
    samples && image.has_dim(Dim::Dim2D) && !image.arrayed() && is_float(image.sampled_type())
}

impl Pass<'_, '_> {
    /// Takes out the loads of images whose uses were all left out. The descriptor is then not
    /// statically used, so that it does not matter what type its dummy has.
    pub(super) fn delete_unused_images(&mut self, function: usize) {
        let left_out = std::mem::take(&mut self.left_out);
        if left_out.is_empty() {
            return;
        }
        let (mut used, body) = (BTreeSet::new(), Vec::from_iter(self.module.body(function)));
        for inst in
            body.into_iter().rev().filter(|it| left_out.binary_search(&it.offset()).is_err())
        {
            let derives = inst.derives_pointer()
                || matches!(inst.op(), Op::Load | Op::SampledImage | Op::Image);
            let is_image = derives && self.is_image(inst.word(2)) || inst.is(Op::ImageTexelPointer);
            if is_image && !used.contains(&inst.word(2)) {
                self.editor.delete(inst.word(2));
            } else {
                inst.for_each_possible_id(|_, id| _ = used.insert(id));
            }
        }
    }

    /// `image` is the descriptor's type. `coordinate` matters only for a texel buffer.
    pub(super) fn use_image(
        &mut self,
        inst: Instruction,
        descriptor: Descriptor,
        image: Id,
        coordinate: Id,
    ) -> Result<()> {
        if self.needs.is_null(descriptor) || !self.blocks.may_run(inst) {
            match inst.result_type().map(|ty| [ty, inst.word(2), self.editor.null(ty)]) {
                Some(operands) => self.editor.replace(inst).emit(Op::CopyObject, &operands),
                None => self.editor.remove(inst),
            }
            self.left_out.push(inst.offset());
            return Ok(());
        }
        let (module, image) = (self.module, self.module.image(image));
        let is_buffer = image.is_some_and(|it| it.has_dim(Dim::DimBuffer));
        let dummy = image.filter(|&it| takes_dummy(module, inst, it)).map(|_| Dummy::Texture);
        if !is_buffer && self.needs.assume(descriptor, 1, dummy) {
            return Ok(());
        }
        let word = self.tables.word(&mut self.editor, inst, descriptor);
        let editor = &mut self.editor;
        let (boolean, uint) = (editor.boolean(), editor.scalar(Scalar::Unsigned));
        if !is_buffer {
            let (null, zero) = (editor.uint(0), inst.result_type().map(|ty| editor.null(ty)));
            let is_there = editor.value(Op::INotEqual, boolean, &[word, null]);
            editor.guard(inst, is_there, zero.unwrap_or(0));
            return Ok(());
        }

        let mask = editor.uint(!OPAQUE);
        let texels = editor.value(Op::BitwiseAnd, uint, &[word, mask]);
        let result = inst.result_type().and_then(|ty| Some((ty, module.number(ty)?)));
        if let Some((ty, number)) = result.filter(|_| inst.is(Op::ImageQuerySize)) {
            let op = match number.width {
                32 if ty == uint => Op::CopyObject,
                32 => Op::Bitcast,
                _ => Op::SConvert,
            };
            editor.replace(inst).emit(op, &[ty, inst.word(2), texels]);
            return Ok(());
        }
        let coordinate = narrow(editor, coordinate);
        let inside = editor.value(Op::ULessThan, boolean, &[coordinate, texels]);
        let mut outside = inst.result_type().map_or(0, |ty| editor.null(ty));
        if let Some((ty, number)) = result.filter(|it| it.1.count == 4) {
            let is_opaque = editor.value(Op::UGreaterThan, boolean, &[word, mask]);
            let choices = [is_opaque, editor.one(number), editor.null(number.component)];
            let alpha = editor.value(Op::Select, number.component, &choices);
            outside = editor.value(Op::CompositeInsert, ty, &[alpha, outside, 3]);
        }
        editor.guard(inst, inside, outside);
        Ok(())
    }
}
