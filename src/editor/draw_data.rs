//! Declares and reads a pass's share of the per-draw data.

use rspirv::spirv::{Capability, Decoration, Op, StorageClass};

use super::Editor;
use crate::DrawData;
use crate::error::{Error, Result};
use crate::module::{EntryPoint, Id, Scalar, Section};

/// The variable of a uniform block that holds one array of `ivec4`.
#[derive(Clone, Copy, Debug)]
pub struct DrawBlock(pub Id);

impl Editor<'_, '_> {
    /// Declares a block called `name` over the `bytes` that start at `data`, and lists it in `entry`.
    pub fn draw_block(
        &mut self,
        entry: EntryPoint,
        name: &str,
        data: DrawData,
        bytes: usize,
    ) -> Result<DrawBlock> {
        let vectors = bytes.div_ceil(DrawData::ALIGNMENT as usize).max(1);
        let end = data.offset as u64 + vectors as u64 * DrawData::ALIGNMENT as u64;
        if !data.offset.is_multiple_of(DrawData::ALIGNMENT) || end > i32::MAX as u64 {
            return Err(Error::unsupported(format!(
                "per-draw data cannot lie at offset {}: it must be a multiple of 16, below 2 GiB",
                data.offset
            )));
        }
        let (vector, length) = (self.numbers(Scalar::Signed, 4), self.int(vectors as i32));
        let (array, ty) = (self.id(), self.id());
        self.append(Section::Globals, Op::TypeArray, &[&[array, vector, length]]);
        self.append(Section::Globals, Op::TypeStruct, &[&[ty, array]]);
        self.decorate(array, Decoration::ArrayStride, &[DrawData::ALIGNMENT]);
        self.decorate(ty, Decoration::Block, &[]);
        self.decorate_member(ty, 0, Decoration::Offset, &[data.offset]);

        let block = self.variable(StorageClass::Uniform, ty);
        self.name(block, name);
        self.decorate(block, Decoration::DescriptorSet, &[data.set]);
        self.decorate(block, Decoration::Binding, &[data.binding]);
        self.list(entry, StorageClass::Uniform, block);
        Ok(DrawBlock(block))
    }

    /// Lets the shader read `BaseVertex`, `BaseInstance` and `DrawIndex`.
    pub fn enable_draw_parameters(&mut self) {
        self.capability(Capability::DrawParameters);
        if self.module.version() < (1, 3) {
            self.extension("SPV_KHR_shader_draw_parameters");
        }
    }

    /// Loads, at the cursor, the 32-bit word number `word` of the block.
    pub fn load_draw_word(&mut self, block: DrawBlock, word: u32, scalar: Scalar) -> Id {
        let indices = [self.int((word / 4) as i32), self.int((word % 4) as i32)];
        self.load_draw_data(block, &indices, scalar)
    }

    /// Loads, at the cursor, the vector of four words that the integer value `indices[0]` numbers,
    /// or with `indices[1]` one word of it.
    pub fn load_draw_data(&mut self, block: DrawBlock, indices: &[Id], scalar: Scalar) -> Id {
        let count = if indices.len() == 1 { 4 } else { 1 };
        let stored = self.numbers(Scalar::Signed, count);
        let (pointer, first) = (self.pointer(StorageClass::Uniform, stored), self.int(0));
        let pointer = self.value(Op::AccessChain, pointer, &[&[block.0, first], indices].concat());
        let value = self.value(Op::Load, stored, &[pointer]);
        if scalar == Scalar::Signed {
            return value;
        }
        let wanted = self.numbers(scalar, count);
        self.value(Op::Bitcast, wanted, &[value])
    }
}
