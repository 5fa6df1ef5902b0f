//! Uses of images whose meaning no pass knows. A pass that changes such an image has to refuse.

use rspirv::spirv::Op;

use super::{Image, Instruction, Module};

impl Instruction<'_> {
    /// Whether it is newer than the grammar, or one of the vendors' image operations.
    #[inline]
    pub(crate) fn is_foreign(self) -> bool {
        use Op::*;
        let within = |first: Op, last: Op| (first as u16..=last as u16).contains(&self.opcode());
        !self.is_known()
            || within(ImageSampleWeightedQCOM, ImageBlockMatchSADQCOM)
            || within(ImageBlockMatchWindowSSDQCOM, ImageBlockMatchGatherSADQCOM)
            || self.is(ImageSampleFootprintNV)
    }
}

impl<'a> Module<'a> {
    /// The types of the images that `inst` may use, through values or pointers.
    pub(crate) fn images_used(&self, inst: Instruction) -> Vec<Image<'a>> {
        let mut images = Vec::new();
        inst.for_each_possible_id(|_, id| {
            let held = self.type_of(id).map(|ty| self.innermost(self.pointee(ty).unwrap_or(ty)));
            images.extend(held.and_then(|ty| self.image(ty)));
        });
        images
    }
}
