//! Constant composites of specialization constants, as DXVK 1.10 writes them.

use rspirv::spirv::Op;
use vkmend::module::instructions;
use vkmend_tests::*;

/// A valid shader that stores two specialization constants through composites.
fn valid() -> Vec<u32> {
    let source = "layout(constant_id = 0) const int X = 1; layout(constant_id = 1) const int Y = 2;
        layout(binding = 0) buffer Results { ivec2 results[2]; };
        void main() { results[0] = ivec2(X, 5); results[1] = ivec2(6, Y); }";
    glsl(vk::ShaderStageFlags::COMPUTE, source)
}

/// `valid` with each composite of specialization constants called a plain constant.
pub fn invalid(valid: &[u32]) -> Vec<u32> {
    let mut words = valid.to_vec();
    for inst in instructions(valid).filter(|inst| inst.is(Op::SpecConstantComposite)) {
        words[inst.offset()] = inst.word(0) & !0xffff | Op::ConstantComposite as u32;
    }
    assert_ne!(words, valid);
    words
}

#[test]
fn every_driver_receives_the_valid_module_and_specializes_it() {
    each(Driver::ALL.map(|driver| Setup::new(driver).mend()), |gpu| {
        let results = gpu.buffer(&[0_u32; 4]);
        let set = gpu.set(&[Binding::storage(&results)]);
        gpu.probe().clear();
        let pipeline = gpu.compute(invalid(&valid()), gpu.layout(&[set.layout]), &[30, 40]);
        assert_eq!(gpu.probe().modules(), [valid()]);
        gpu.run(|cmd| {
            cmd.bind(pipeline);
            cmd.bind_sets(pipeline, 0, &[set], &[]);
            cmd.dispatch(1, 1, 1);
        });
        assert_same(&gpu.read_buffer::<u32>(&results), &[30, 5, 6, 40]);
    });
}

#[test]
fn with_the_mend_off_the_driver_receives_the_invalid_module() {
    let gpu = Gpu::new(&Setup::lavapipe().mend().set("spec_constants", "false"));
    gpu.probe().clear();
    gpu.try_module(&invalid(&valid())).unwrap();
    assert_eq!(gpu.probe().modules(), [invalid(&valid())]);
}
