use vkmend::{Cause, Entry, Options, Stage, rewrite, workgroups};

use crate::support::{Case, snapshots};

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
