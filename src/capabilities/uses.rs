//! What in a module needs a capability: by the grammar, and by the rules that it cannot express.

use std::collections::BTreeSet;

use rspirv::spirv::{
    BuiltIn, Capability, Decoration, Dim, GlslStd450Op, ImageFormat, ImageOperands, Op,
    StorageClass,
};

use super::Optional;
use crate::error::Result;
use crate::module::{Instruction, Module, instructions};
use crate::raster::built_ins::needing_support;

/// Something that a module has. Each number is an opcode, an enumerant or a width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Use {
    Op(u32),
    AddressingModel(u32),
    BuiltIn(u32),
    Decoration(u32),
    Dim(u32),
    ExecutionMode(u32),
    ExecutionModel(u32),
    ImageFormat(u32),
    MemoryModel(u32),
    StorageClass(u32),
    Float(u32),
    Integer(u32),
    Atomic,
    CubeArray,
    DescriptorArray,
    Interpolation,
    MultisampledStorageImage,
    StorageImageWithoutFormat,
}

/// Compilers declare `gl_PerVertex` whole, so these members of a block count only where accessed.
const PER_VERTEX: [BuiltIn; 3] = [BuiltIn::PointSize, BuiltIn::ClipDistance, BuiltIn::CullDistance];

#[derive(Debug)]
pub(super) struct Uses {
    all: BTreeSet<Use>,
    image_operands: ImageOperands,
}

impl Uses {
    /// Collects what the module uses. `None` if it has an instruction that is newer than the
    /// grammar.
    pub fn of(module: &Module) -> Result<Option<Self>> {
        let mut uses = Uses { all: BTreeSet::new(), image_operands: ImageOperands::empty() };
        for inst in instructions(module.words()) {
            if !inst.is_known() {
                return Ok(None);
            }
            uses.image_operands |= inst.image_operands();
            uses.add(module, inst);
        }
        for entry in module.entry_points() {
            for built_in in PER_VERTEX {
                let is_used = !needing_support(module, entry, &[built_in])?.is_empty();
                uses.all.extend(is_used.then_some(Use::BuiltIn(built_in as u32)));
            }
        }
        Ok(Some(uses))
    }

    fn add(&mut self, module: &Module, inst: Instruction) {
        let mut add = |found| _ = self.all.insert(found);
        let word = |index| inst.word(index);
        add(Use::Op(inst.opcode().into()));
        match inst.op() {
            Op::SpecConstantOp => add(Use::Op(word(3))),
            Op::MemoryModel => {
                add(Use::AddressingModel(word(1)));
                add(Use::MemoryModel(word(2)));
            }
            Op::EntryPoint => add(Use::ExecutionModel(word(1))),
            Op::ExecutionMode | Op::ExecutionModeId => add(Use::ExecutionMode(word(2))),
            Op::Decorate | Op::DecorateId | Op::DecorateString => {
                add(Use::Decoration(word(2)));
                if word(2) == Decoration::BuiltIn as u32 {
                    add(Use::BuiltIn(word(3)));
                }
            }
            Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT => {
                add(Use::Decoration(word(3)));
                let is_per_vertex = PER_VERTEX.iter().any(|&it| it as u32 == word(4));
                if word(3) == Decoration::BuiltIn as u32 && !is_per_vertex {
                    add(Use::BuiltIn(word(4)));
                }
            }
            Op::TypePointer | Op::TypeForwardPointer | Op::TypeUntypedPointerKHR => {
                use StorageClass::{StorageBuffer, Uniform, UniformConstant};
                add(Use::StorageClass(word(2)));
                let holds_descriptors =
                    [StorageBuffer, Uniform, UniformConstant].map(|it| it as u32);
                if holds_descriptors.contains(&word(2))
                    && (!inst.is(Op::TypePointer) || module.element(word(3)).is_some())
                {
                    add(Use::DescriptorArray);
                }
            }
            Op::TypeFloat => add(Use::Float(word(2))),
            Op::TypeInt => add(Use::Integer(word(2))),
            Op::TypeImage => {
                let (is_storage, is_arrayed) = (word(7) != 1, word(5) != 0);
                let found = [
                    (true, Use::Dim(word(3))),
                    (true, Use::ImageFormat(word(8))),
                    (word(3) == Dim::DimCube as u32 && is_arrayed, Use::CubeArray),
                    (is_storage && word(6) != 0, Use::MultisampledStorageImage),
                    (
                        is_storage && word(8) == ImageFormat::Unknown as u32,
                        Use::StorageImageWithoutFormat,
                    ),
                ];
                found.into_iter().filter(|it| it.0).for_each(|it| add(it.1));
            }
            Op::ExtInst => {
                use GlslStd450Op::{InterpolateAtCentroid as First, InterpolateAtOffset as Last};
                if (First as u32..=Last as u32).contains(&word(4)) {
                    add(Use::Interpolation);
                }
            }
            _ if (Op::AtomicLoad as u16..=Op::AtomicXor as u16).contains(&inst.opcode()) => {
                add(Use::Atomic)
            }
            _ => {}
        }
    }

    /// Whether anything in the module may need the capability. In doubt, the answer is yes.
    pub fn need(&self, optional: &Optional) -> bool {
        let by_grammar = optional.uses.iter().any(|it| self.all.contains(it));
        // With no rule and no word in the grammar, there is no telling what needs it.
        by_grammar || self.need_by_rule(optional.capability).unwrap_or(optional.uses.is_empty())
    }

    /// What the SPIR-V specification's prose and Vulkan's environment add to the grammar.
    fn need_by_rule(&self, capability: Capability) -> Option<bool> {
        use Capability::*;
        let has = |found| self.all.contains(&found);
        let has_op = |op: Op| has(Use::Op(op as u32));
        let has_width = |bits| has(Use::Float(bits)) || has(Use::Integer(bits));
        let offsets = ImageOperands::OFFSET | ImageOperands::CONST_OFFSETS | ImageOperands::OFFSETS;
        Some(match capability {
            Float16 => has(Use::Float(16)),
            Float64 => has(Use::Float(64)),
            Int8 => has(Use::Integer(8)),
            Int16 => has(Use::Integer(16)),
            Int64 | Int64ImageEXT => has(Use::Integer(64)),
            Int64Atomics => has(Use::Integer(64)) && has(Use::Atomic),
            StorageBuffer8BitAccess | UniformAndStorageBuffer8BitAccess | StoragePushConstant8 => {
                has_width(8)
            }
            StorageBuffer16BitAccess
            | UniformAndStorageBuffer16BitAccess
            | StoragePushConstant16
            | StorageInputOutput16 => has_width(16),
            GeometryPointSize | TessellationPointSize => {
                has(Use::BuiltIn(BuiltIn::PointSize as u32))
            }
            ImageGatherExtended => self.image_operands.intersects(offsets),
            MinLod => self.image_operands.contains(ImageOperands::MIN_LOD),
            InterpolationFunction => has(Use::Interpolation),
            ImageCubeArray | SampledCubeArray => has(Use::CubeArray),
            StorageImageMultisample | ImageMSArray => has(Use::MultisampledStorageImage),
            StorageImageReadWithoutFormat => {
                has(Use::StorageImageWithoutFormat)
                    && (has_op(Op::ImageRead) || has_op(Op::ImageSparseRead))
            }
            StorageImageWriteWithoutFormat => {
                has(Use::StorageImageWithoutFormat) && has_op(Op::ImageWrite)
            }
            RuntimeDescriptorArray
            | UniformBufferArrayDynamicIndexing
            | SampledImageArrayDynamicIndexing
            | StorageBufferArrayDynamicIndexing
            | StorageImageArrayDynamicIndexing
            | InputAttachmentArrayDynamicIndexing
            | UniformTexelBufferArrayDynamicIndexing
            | StorageTexelBufferArrayDynamicIndexing
            | UniformBufferArrayNonUniformIndexing
            | SampledImageArrayNonUniformIndexing
            | StorageBufferArrayNonUniformIndexing
            | StorageImageArrayNonUniformIndexing
            | InputAttachmentArrayNonUniformIndexing
            | UniformTexelBufferArrayNonUniformIndexing
            | StorageTexelBufferArrayNonUniformIndexing => has(Use::DescriptorArray),
            // Each of these allows the subgroup scope.
            GroupNonUniform | SubgroupBallotKHR | SubgroupVoteKHR => {
                has_op(Op::ControlBarrier) || has_op(Op::MemoryBarrier) || has(Use::Atomic)
            }
            // Each of these also allows ordinary instructions to take other types or other flags.
            VariablePointers
            | VariablePointersStorageBuffer
            | AtomicFloat16VectorNV
            | CooperativeMatrixConversionsNV
            | Float8EXT
            | LongVectorEXT
            | RayTracingOpacityMicromapEXT
            | RayTracingSpheresGeometryNV
            | RayTracingLinearSweptSpheresGeometryNV => true,
            _ => return None,
        })
    }
}
