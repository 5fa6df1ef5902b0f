//! Mutations that know what an instruction is, so that many of them leave a module valid.

use fastrand::Rng;
use rspirv::spirv::{Decoration, Op, StorageClass};
use vkmend::editor::Editor;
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
    match rng.u8(..22) {
        0 | 16 => out[2] = rng.u32(..),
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
        17..=21 => return respell(&module, &all, rng),
        _ => {
            let index = rng.usize(..inst.words().len()).max(1);
            *out.get_mut(inst.offset() + index).filter(|_| !ids.contains(&index))? = rng.u32(..12);
        }
    }
    (out.len() >= HEADER_WORDS).then_some(out)
}

/// Says something in a form that is as valid, and that compilers seldom use.
fn respell(module: &Module, all: &[Instruction], rng: &mut Rng) -> Option<Vec<u32>> {
    let op =
        rng.choice([Op::Decorate, Op::MemberDecorate, Op::AccessChain, Op::Load, Op::Variable])?;
    let inst = rng.choice(all.iter().copied().filter(|it| it.is(op)).collect::<Vec<_>>())?;
    let mut editor = Editor::new(module);
    let class = |pointer| StorageClass::from_u32(module.def(module.type_of(pointer)?)?.word(2));
    match op {
        // A decoration that comes through a group.
        Op::Decorate | Op::MemberDecorate => {
            let (group, is_member) = (editor.id(), op == Op::MemberDecorate);
            let (target, decoration) = inst.tail(1).split_at(1 + usize::from(is_member));
            editor.replace(inst).emit_parts(Op::Decorate, &[&[group], decoration]);
            editor.emit(Op::DecorationGroup, &[group]);
            let apply = if is_member { Op::GroupMemberDecorate } else { Op::GroupDecorate };
            editor.emit_parts(apply, &[&[group], target]);
        }
        // An access chain in two steps.
        Op::AccessChain => {
            let (first, rest) = inst.tail(4).split_at(rng.usize(..=inst.tail(4).len()));
            let step = |ty, &index: &u32| {
                Some(module.def(ty)?.part_type(module.integer(index).unwrap_or(0) as u32))
            };
            let ty = first.iter().try_fold(module.pointee_of(inst.word(3))?, step)?;
            let ty = editor.pointer(class(inst.word(3))?, ty);
            let base = editor.replace(inst).value(op, ty, &[&[inst.word(3)], first].concat());
            editor.emit_parts(op, &[&[inst.word(1), inst.word(2), base], rest]);
        }
        // What a pointer points to, or all of its variable, is also loaded whole or copied.
        Op::Load => {
            let chain = module.def_as(inst.word(3), Op::AccessChain).filter(|_| rng.bool());
            let pointer = chain.map_or(inst.word(3), |chain| chain.word(3));
            let ty = module.pointee_of(pointer)?;
            if rng.bool() {
                editor.before(inst).value(Op::Load, ty, &[pointer]);
            } else {
                let start = module.prologue_end(module.function_at(inst.offset())?)?;
                let local = editor.pointer(StorageClass::Function, ty);
                let local = editor.after(start).value(
                    Op::Variable,
                    local,
                    &[StorageClass::Function as u32],
                );
                editor.before(inst).emit(Op::CopyMemory, &[local, pointer]);
            }
        }
        // A variable that is listed whether or not it is used, or that has an initializer.
        _ if rng.bool() => {
            editor.list(module.entry_points().next()?, class(inst.word(2))?, inst.word(2))
        }
        _ => {
            let null =
                editor.before(inst).value(Op::ConstantNull, module.pointee(inst.word(1))?, &[]);
            editor.replace(inst).emit_parts(op, &[&inst.words()[1..4], &[null]]);
        }
    }
    editor.finish().ok()?
}
