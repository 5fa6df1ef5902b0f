//! As much of SPIR-V as it takes to see what a module asks of the driver.

use std::collections::{HashMap, HashSet};

const SAMPLED_1D: u32 = 43;
const IMAGE_1D: u32 = 44;
const TILE_IMAGE_READS: std::ops::RangeInclusive<u32> = 4166..=4168;

const OP_UNDEF: u32 = 1;
const OP_EXTENSION: u32 = 10;
const OP_EXECUTION_MODE: u32 = 16;
const OP_CAPABILITY: u32 = 17;
const OP_TYPE_IMAGE: u32 = 25;
const OP_TYPE_STRUCT: u32 = 30;
const OP_TYPE_POINTER: u32 = 32;
const OP_CONSTANT: u32 = 43;
const OP_CONSTANT_COMPOSITE: u32 = 44;
const OP_VARIABLE: u32 = 59;
const OP_DECORATE: u32 = 71;
/// Plain and depth-compare, and their sparse forms.
const OP_GATHERS: [u32; 4] = [96, 97, 314, 315];

const DIM_1D: u32 = 0;
const DIM_TILE_IMAGE: u32 = 4173;
const PRIVATE: u32 = 6;
const TILE_IMAGE_STORAGE: u32 = 4172;

const HEADER: usize = 5;

/// Each opcode with its operands, as far as the words make sense.
pub(super) fn instructions(words: &[u32]) -> impl Iterator<Item = (u32, &[u32])> {
    let mut rest = words.get(HEADER..).unwrap_or_default();
    std::iter::from_fn(move || {
        let (instruction, after) = rest.split_at_checked((rest.first()? >> 16) as usize)?;
        rest = after;
        instruction.split_first().map(|(first, operands)| (first & 0xffff, operands))
    })
}

pub(crate) fn capabilities(words: &[u32]) -> impl Iterator<Item = u32> {
    let declarations = instructions(words).take_while(|(op, _)| *op == OP_CAPABILITY);
    declarations.filter_map(|(_, operands)| operands.first().copied())
}

pub(super) fn uses_1d(words: &[u32]) -> bool {
    instructions(words).any(|instruction| {
        matches!(
            instruction,
            (OP_CAPABILITY, [SAMPLED_1D | IMAGE_1D]) | (OP_TYPE_IMAGE, [_, _, DIM_1D, ..])
        )
    })
}

pub(super) fn uses_tile_images(words: &[u32]) -> bool {
    capabilities(words).any(|capability| TILE_IMAGE_READS.contains(&capability))
}

/// The components of the offsets of all gathers, where they are plain constants.
pub(super) fn gather_offsets(words: &[u32]) -> Vec<i32> {
    const OFFSETS: u32 = 0x38;
    const BIAS_OR_LOD: u32 = 0x3;
    let mut constants: HashMap<u32, Vec<i32>> = HashMap::new();
    let mut offsets = Vec::new();
    for instruction in instructions(words) {
        match instruction {
            (OP_CONSTANT, &[_, id, value]) => _ = constants.insert(id, vec![value as i32]),
            (OP_CONSTANT_COMPOSITE, [_, id, parts @ ..]) => {
                let values = parts.iter().filter_map(|part| constants.get(part)).flatten();
                constants.insert(*id, values.copied().collect());
            }
            (op, [_, _, _, _, _, mask, operands @ ..])
                if OP_GATHERS.contains(&op) && mask & OFFSETS != 0 =>
            {
                let offset = operands.get((mask & BIAS_OR_LOD).count_ones() as usize);
                offsets.extend(offset.and_then(|id| constants.get(id)).into_iter().flatten());
            }
            _ => {}
        }
    }
    offsets
}

/// Each side of a workgroup: its default, and its `SpecId` if it has one.
pub(super) type Workgroup = [(u32, Option<u32>); 3];

pub(super) fn workgroup(words: &[u32]) -> Option<Workgroup> {
    use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, Op};
    const SIZE: u32 = ExecutionMode::LocalSize as u32;
    const SIZE_ID: u32 = ExecutionMode::LocalSizeId as u32;
    const SPEC_ID: u32 = Decoration::SpecId as u32;
    const BUILT_IN: [u32; 2] = [Decoration::BuiltIn as u32, BuiltIn::WorkgroupSize as u32];
    let (mut literal, mut ids, mut built_in) = (None, None, None);
    let (mut values, mut spec_ids) = (HashMap::new(), HashMap::new());
    for (op, operands) in instructions(words) {
        match (Op::from_u32(op), operands) {
            (Some(Op::ExecutionMode), &[_, SIZE, x, y, z]) => {
                literal = Some([x, y, z].map(|it| (it, None)))
            }
            (Some(Op::ExecutionModeId), &[_, SIZE_ID, x, y, z]) => ids = Some([x, y, z]),
            (Some(Op::Decorate), &[id, SPEC_ID, number]) => _ = spec_ids.insert(id, number),
            (Some(Op::Decorate), &[id, ref rest @ ..]) if rest == BUILT_IN => built_in = Some(id),
            (Some(Op::Constant | Op::SpecConstant), &[_, id, value]) => {
                _ = values.insert(id, value)
            }
            (Some(Op::ConstantComposite | Op::SpecConstantComposite), &[_, id, x, y, z])
                if built_in == Some(id) =>
            {
                ids = Some([x, y, z])
            }
            _ => {}
        }
    }
    let side = |id| (values.get(&id).copied().unwrap_or(1), spec_ids.get(&id).copied());
    ids.map(|ids| ids.map(side)).or(literal)
}

/// The module for a driver that only pretends to have tile images: each becomes a private
/// structure, and each read an undefined value.
pub(super) fn without_tile_images(words: &[u32]) -> Vec<u32> {
    let variables: HashSet<u32> = instructions(words)
        .filter_map(|instruction| match instruction {
            (OP_VARIABLE, &[_, id, TILE_IMAGE_STORAGE]) => Some(id),
            _ => None,
        })
        .collect();
    let mut out = words[..HEADER].to_vec();
    let mut emit = |op: u32, operands: &[u32]| {
        out.push((operands.len() as u32 + 1) << 16 | op);
        out.extend(operands);
    };
    for (op, operands) in instructions(words) {
        let text =
            || operands.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
        match (op, operands) {
            (OP_CAPABILITY, [capability]) if TILE_IMAGE_READS.contains(capability) => {}
            (OP_EXTENSION, _) if text().eq(*b"SPV_EXT_shader_tile_image") => {}
            // The three `NonCoherent…ReadEXT` modes.
            (OP_EXECUTION_MODE, [_, 4169..=4171]) => {}
            (OP_DECORATE, [id, ..]) if variables.contains(id) => {}
            (OP_TYPE_IMAGE, &[id, texel, DIM_TILE_IMAGE, ..]) => emit(OP_TYPE_STRUCT, &[id, texel]),
            (OP_TYPE_POINTER, &[id, TILE_IMAGE_STORAGE, to]) => emit(op, &[id, PRIVATE, to]),
            (OP_VARIABLE, &[ty, id, TILE_IMAGE_STORAGE]) => emit(op, &[ty, id, PRIVATE]),
            // `Op{Color,Depth,Stencil}AttachmentReadEXT`.
            (4160..=4162, &[ty, id, ..]) => emit(OP_UNDEF, &[ty, id]),
            _ => emit(op, operands),
        }
    }
    out
}
