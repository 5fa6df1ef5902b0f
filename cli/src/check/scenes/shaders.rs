//! Scenes about what a shader may hold.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, Decoration, Op};
use vkmend_policy::Feature::shaderInt64;
use vkmend_policy::Limit::{maxComputeWorkGroupInvocations, maxComputeWorkGroupSize};

use super::{GREEN, Kind, RED, Scene, everywhere, noise};
use crate::check::gpu::{Draw, Gpu, Result};
use crate::requirement::Requirement::Limit;

pub const ALL: &[Scene] = &[
    Scene {
        kind: Kind::Repair,
        ..scene!("unused-capability", "capabilities", unused_capability, [])
    },
    Scene { kind: Kind::Repair, ..scene!("missing-flat", "flat", missing_flat, []) },
    Scene {
        kind: Kind::Repair,
        ..scene!("constant-composite", "spec_constants", constant_composite, [])
    },
    scene!(
        "large-workgroup",
        "workgroups",
        large_workgroup,
        [Limit(maxComputeWorkGroupInvocations, 1024), Limit(maxComputeWorkGroupSize, 1024)]
    ),
    scene!("int64", "int64", int64, [shaderInt64]),
];

fn unused_capability(gpu: &Gpu) -> Result {
    let unused = Instruction::new(Op::Capability, None, None, vec![Capability::Float64.into()]);
    let fragment = shader!("plain.frag").edited(|module| module.capabilities.push(unused));
    gpu.draw(&Draw::new([shader!("plain.vert"), fragment], everywhere(RED)))?.is(|_, _| RED)
}

fn missing_flat(gpu: &Gpu) -> Result {
    let flat = Operand::Decoration(Decoration::Flat);
    let fragment = shader!("flat.frag")
        .edited(|module| module.annotations.retain(|it| !it.operands.contains(&flat)));
    gpu.draw(&Draw::new([shader!("flat.vert"), fragment], everywhere(GREEN)))?.is(|_, _| GREEN)
}

fn constant_composite(gpu: &Gpu) -> Result {
    let fragment = shader!("composite.frag").edited(|module| {
        for it in module
            .types_global_values
            .iter_mut()
            .filter(|it| it.class.opcode == Op::SpecConstantComposite)
        {
            *it = Instruction::new(
                Op::ConstantComposite,
                it.result_type,
                it.result_id,
                it.operands.clone(),
            );
        }
    });
    let draw = Draw::new([shader!("plain.vert"), fragment], everywhere(GREEN));
    gpu.draw(&Draw { specialization: 1_f32.to_bits(), ..draw })?.is(|_, _| RED)
}

/// Each of two workgroups reverses its words through shared memory.
fn large_workgroup(gpu: &Gpu) -> Result {
    let words = noise(2048);
    let reversed = words.chunks(1024).flat_map(|group| group.iter().rev().copied());
    gpu.dispatch(&shader!("reverse.comp"), 2, &words)?.holds(reversed)
}

fn int64(gpu: &Gpu) -> Result {
    let words = noise(64);
    let expected = words.as_chunks().0.iter().flat_map(|&[a_low, a_high, b_low, b_high]| {
        let [a, b] = [(a_low, a_high), (b_low, b_high)]
            .map(|(low, high)| u64::from(high) << 32 | u64::from(low));
        let results =
            [a.wrapping_mul(b).wrapping_add((a as i64 >> (b & 63)) as u64), a / (b >> 20 | 1)];
        results.into_iter().flat_map(|it| [it as u32, (it >> 32) as u32])
    });
    gpu.dispatch(&shader!("int64.comp"), 1, &words)?.holds(expected)
}
