use vkmend::blend::{self, Encoding, Equation, Factor, LogicOp, Operation, Target, Weight};
use vkmend::{DrawData, Entry, Options, Pass, Stage};

use crate::support::{Case, cases, mended, snapshots};

fn options(case: &Case) -> Options {
    let target = |location, encoding, bits| Target { location, encoding, bits };
    let mut blend = blend::Options::default();
    if case.has("xor") {
        blend.logic_op = Some(LogicOp::Xor);
        blend.constant = vec![[3, 2]];
        blend.target = vec![
            target(0, Encoding::Unorm, [16, 0, 0, 0]),
            target(2, Encoding::Sint, [8, 0, 0, 0]),
        ];
    } else if case.has("second-alpha") {
        blend.alpha = Some(Equation { op: Operation::Src1, ..Equation::SOURCE });
        blend.target = vec![target(0, Encoding::Float, [11, 11, 10, 0])];
    } else if case.has("weight") {
        blend.weight = Some(Weight { factor: Factor::OneMinusSrc1Color, component: 1 });
        blend.target = vec![target(0, Encoding::Float, [0, 11, 0, 0])];
    } else {
        let (src, dst) = (Factor::ConstantAlpha, Factor::OneMinusSrc1Color);
        blend.color = Some(Equation { src, dst, op: Operation::ReverseSubtract });
        blend.target = vec![target(0, Encoding::Unorm, [8, 0, 0, 0])];
    }
    blend.entry = (!case.has("stand-in")).then(|| Entry::new(Stage::Fragment, "main"));
    blend.data = case.has("data").then_some(DrawData { set: 2, binding: 5, offset: 32 });
    blend.samples = case.has("multisampled").then_some(4);
    blend.alpha_to_coverage = case.has("multisampled");
    Options { blend: Some(blend), ..Options::default() }
}

#[test]
fn snapshot() {
    snapshots("blend", options);
}

#[test]
fn fetch_serves_what_it_reads() {
    for case in cases("blend").iter().filter(|it| !it.has("refused") && !it.has("stand-in")) {
        let options = Options { fetch: Some(Default::default()), ..options(case) };
        let applied = mended(&case.words, &options).applied;
        let reads = !case.has("second-alpha") && !case.has("weight");
        assert_eq!(applied.contains(&Pass::Fetch), reads, "{}", case.name);
    }
}
