use vkmend::{Cause, Entry, Options, Pass, Stage, rewrite, workgroups};
use vkmend_tests::optimized;

use crate::support::{Case, mended, snapshots};

fn options() -> Options {
    let entry = Entry::new(Stage::Compute, "main");
    let own = workgroups::Options {
        entry,
        invocations: 128,
        size: [128, 128, 64],
        constant: vec![[0, 200]],
    };
    Options { workgroups: Some(own), ..Options::default() }
}

#[test]
fn snapshot() {
    snapshots("workgroups", |_| options());
}

#[test]
fn calls_that_double_at_each_level_are_refused() {
    let level = |n: u32| format!("void f{n}() {{ f{0}(); f{0}(); }}", n - 1);
    let levels: String = (1..=40).map(level).collect();
    let source = format!(
        "layout(local_size_x = 256) in; void f0() {{ barrier(); }} {levels} void main() {{ f40(); }}"
    );
    let error = rewrite(&Case::new("calls.comp", &source).words, &options()).unwrap_err();
    assert!(matches!(error.cause(), Cause::Limit { .. }), "{error}");
}

#[test]
fn addresses_narrow_numbers_and_laid_out_structures_cross_a_barrier() {
    for version in ["spirv1.3", "spirv1.6"] {
        let source = format!(
            "// test: {version}
            #extension GL_EXT_buffer_reference : require
            #extension GL_EXT_shader_16bit_storage : require
            layout(local_size_x = 256) in;
            layout(buffer_reference) buffer Cell {{ uint value; }};
            struct Pair {{ uint numbers[2]; }};
            layout(binding = 0) buffer Data {{ Cell cell; Pair pairs[2]; f16vec2 halves[2]; }};
            uint wait() {{ barrier(); return 1; }}
            void main() {{
                Cell own = cell;
                Pair pair = pairs[0];
                halves[wait()] = halves[0];
                pairs[wait()] = pairs[0];
                own.value = pair.numbers[1];
            }}"
        );
        let plain = Case::new("kept.comp", &source).words;
        for words in [optimized(&plain), plain] {
            assert_eq!(mended(&words, &options()).applied, [Pass::Workgroups]);
        }
    }
}
