use vkmend::{Options, Pass, Stage, cut, fetch, gather, rewrite, spec_constants};

use crate::support::{Case, mended, snapshots};

fn options() -> Options {
    Options { spec_constants: true, ..Options::default() }
}

#[test]
fn snapshot() {
    snapshots("spec-constants", |_| options());
}

#[test]
fn a_valid_module_is_not_parsed() {
    assert!(!spec_constants::needed(&Case::load("spec-constants", "valid.frag").words));
}

#[test]
fn the_other_passes_accept_the_fault() {
    let case = Case::load("spec-constants", "nested.spvasm");
    let (stage, entry_point) = (Stage::Fragment, "main".into());
    let others = Options {
        lower_1d: true,
        fetch: Some(fetch::Options { inout: true, inputs: None }),
        gather: Some(gather::Driver::default()),
        flat: true,
        combine_samplers: true,
        cut: Some(cut::Options { stage, entry_point, set: 2, binding: 0, offset: 0, select: true }),
        ..Options::default()
    };
    let unrepaired = rewrite(&case.words, &others).unwrap();
    let applied = [Pass::Lower1d, Pass::Fetch, Pass::Gather, Pass::CombineSamplers, Pass::Cut];
    assert_eq!(unrepaired.applied, applied);
    assert_eq!(mended(&unrepaired.words, &options()).applied, [Pass::SpecConstants]);
    let needs = vkmend::inspect(&case.words, &Default::default()).unwrap().needs;
    assert_eq!(needs[0].pass, Pass::SpecConstants);
}
