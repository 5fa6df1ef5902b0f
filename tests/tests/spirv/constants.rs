//! The values of specialization expressions, which size arrays and workgroups.

use rspirv::spirv::StorageClass;
use vkmend::module::Module;

use crate::support::{Case, validate};

const DECLARATIONS: &str = "#version 460
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    // test: spirv1.4
    layout(constant_id = 0) const int word = 3;
    layout(constant_id = 1) const int64_t wide = 0x200000001l;
    layout(constant_id = 2) const uint16_t narrow = 0xfffeus;
    layout(constant_id = 3) const int8_t tiny = int8_t(-2);
    const ivec3 vector = ivec3(word, 5, 7);";

/// How many locations an output takes whose length is `expression`.
fn length(expression: &str, constants: &[[u32; 2]]) -> u32 {
    let output = format!("layout(location = 0) out float values[{expression}];");
    let case = Case::new(
        "length.vert",
        &format!("{DECLARATIONS}\n{output}\nvoid main() {{ values[0] = 1; }}"),
    );
    validate(&case.words);
    let mut module = Module::parse(&case.words).unwrap();
    module.specialize_with(constants);
    let entry = module.entry_points().next().unwrap();
    module.locations(entry, StorageClass::Output).unwrap().0.count_ones()
}

#[test]
fn a_length_may_be_an_expression_over_vectors() {
    let expression = "(vector.zx * vector.yx - ivec2(30, word)).y";
    assert_eq!([length(expression, &[]), length(expression, &[[0, 5]])], [6, 20]);
}

#[test]
fn a_length_may_be_an_expression_over_numbers_of_any_width() {
    let high = "int(wide >> 32) + int(wide % 4l)";
    assert_eq!([length(high, &[]), length(high, &[[1, 3], [1, 9]])], [3, 12]);
    let wrapping = "uint(narrow + 5us) + uint(narrow / 0x4000us)";
    assert_eq!([length(wrapping, &[]), length(wrapping, &[[2, 0xffff]])], [6, 7]);
    let signed = "10 + int(tiny)";
    assert_eq!([length(signed, &[]), length(signed, &[[3, 0xf9]])], [8, 3]);
}

#[test]
fn a_length_may_be_a_long_expression() {
    assert_eq!(length(&format!("word{}", " + word - 3".repeat(100)), &[]), 3);
}
