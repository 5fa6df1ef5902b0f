//! Mutations that know what an instruction is, so that many of them leave a module valid.

use fastrand::Rng;
use rspirv::spirv::{Decoration, Op};
use vkmend::module::{HEADER_WORDS, Instruction, Module, Section, instructions};

use crate::ONLY_VALID;

/// libFuzzer's mutator hook. Its own byte mutations still get a share.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    let words = crate::words(&data[..size]);
    let structured = rng.u8(..10) < if *ONLY_VALID { 9 } else { 6 };
    let mutated = structured.then(|| (0..8).find_map(|_| mutation(&words, &mut rng))).flatten();
    match mutated.filter(|words| words.len() * 4 <= max_size) {
        Some(words) => {
            data.iter_mut()
                .zip(words.iter().flat_map(|word| word.to_le_bytes()))
                .for_each(|(to, byte)| *to = byte);
            words.len() * 4
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
}

fn mutation(words: &[u32], rng: &mut Rng) -> Option<Vec<u32>> {
    let module = Module::parse(words).ok()?;
    let all: Vec<Instruction> = instructions(words).collect();
    let inst = *rng.choice(&all)?;
    let mut out = words.to_vec();
    let mut ids = Vec::new();
    inst.for_each_id(|index, _| ids.push(index));
    let mut insert = |at: usize, new: &[u32]| _ = out.splice(at..at, new.iter().copied());
    match rng.u8(..16) {
        0 => out[2] = rng.u32(..),
        1 => out[1] = 1 << 16 | rng.u32(..=6) << 8,
        2 | 3 => _ = out.drain(inst.offset()..inst.end()),
        // A copy, with a result of its own, somewhere later.
        4..=6 => {
            let mut copy = inst.words().to_vec();
            if inst.result().is_some() {
                copy[1 + usize::from(inst.result_type().is_some())] = module.bound();
            }
            let later = all.iter().filter(|other| other.offset() >= inst.offset());
            insert(later.take(rng.usize(1..24)).last()?.end(), &copy);
            out[3] += 1;
        }
        // Another operand: an earlier value of the same type, or an earlier definition of the same kind.
        7..=10 => {
            let index = *rng.choice(&ids)?;
            let old = module.def(inst.word(index))?;
            let kind = |inst: Instruction| inst.result_type().ok_or(inst.opcode());
            let like = all.iter().filter(|other| {
                other.offset() < inst.offset().max(old.end()) && kind(**other) == kind(old)
            });
            let like: Vec<_> = like.filter_map(|other| other.result()).collect();
            out[inst.offset() + index] = *rng.choice(&like)?;
        }
        // An operand that goes through a copy.
        11 => {
            let index = *rng.choice(&ids)?;
            let ty = module.type_of(inst.word(index))?;
            insert(
                inst.offset(),
                &[4 << 16 | Op::CopyObject as u32, ty, module.bound(), inst.word(index)],
            );
            out[inst.offset() + 4 + index] = module.bound();
            out[3] += 1;
        }
        12 => {
            use Decoration::*;
            let decoration = rng.choice([
                RelaxedPrecision,
                NonUniform,
                Flat,
                NoPerspective,
                Centroid,
                Coherent,
                Volatile,
            ])?;
            insert(
                module.range(Section::Annotations).end,
                &[3 << 16 | Op::Decorate as u32, inst.result()?, decoration as u32],
            );
        }
        // A neighbouring opcode, which often has the same operands.
        13 => out[inst.offset()] = out[inst.offset()].wrapping_add_signed(rng.i32(-3..=3)),
        _ => {
            let index = rng.usize(..inst.words().len()).max(1);
            *out.get_mut(inst.offset() + index).filter(|_| !ids.contains(&index))? = rng.u32(..12);
        }
    }
    (out.len() >= HEADER_WORDS).then_some(out)
}
