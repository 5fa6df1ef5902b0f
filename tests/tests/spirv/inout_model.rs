//! Random shaders, run on the CPU: whatever one really reads before writing has to be fetched.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use vkmend::fetch::{self, Attachment};

use crate::support::Case;

/// An index from 0 to 3.
#[derive(Clone, Copy, Debug)]
enum Index {
    Constant(usize),
    Input,
    Variable,
    /// The counter of the innermost loop; 0 outside of any.
    Counter,
}

#[derive(Clone, Debug)]
enum Statement {
    Read(Index),
    Write(Index),
    WriteInCall(Index),
    Assign(Index),
    Advance,
    /// Leaves the innermost loop.
    Break,
    IfEqual(Index, Index, Vec<Statement>, Vec<Statement>),
    /// Counts from 0 up to and including the index, which is evaluated each time round.
    For(Index, Vec<Statement>),
}

fn statements() -> impl Strategy<Value = Vec<Statement>> {
    use {Index::*, Statement::*};
    let index =
        || prop_oneof![(0..4usize).prop_map(Constant), Just(Input), Just(Variable), Just(Counter)];
    let simple = prop_oneof![
        2 => index().prop_map(Read),
        4 => index().prop_map(Write),
        2 => index().prop_map(WriteInCall),
        2 => index().prop_map(Assign),
        1 => Just(Advance),
        1 => Just(Break),
    ];
    let statement = simple.prop_recursive(2, 12, 3, move |inner| {
        let block = || prop::collection::vec(inner.clone(), 0..4);
        let bound = prop_oneof![(0..4usize).prop_map(Constant), Just(Input), Just(Variable)];
        prop_oneof![
            (index(), index(), block(), block()).prop_map(|(a, b, yes, no)| IfEqual(a, b, yes, no)),
            (bound, block()).prop_map(|(last, body)| For(last, body)),
        ]
    });
    (prop::collection::vec(statement, 2..6), index())
        .prop_map(|(block, last)| [block, vec![Read(last)]].concat())
}

fn glsl(block: &[Statement], in_loop: bool) -> String {
    let index = |index: &Index| match index {
        Index::Constant(value) => value.to_string(),
        Index::Input => "i".into(),
        Index::Variable => "k".into(),
        Index::Counter => if in_loop { "n" } else { "0" }.into(),
    };
    let statement = |statement: &Statement| match statement {
        Statement::Read(at) => format!("sum += a[{}];", index(at)),
        Statement::Write(at) => format!("a[{}] = 1;", index(at)),
        Statement::WriteInCall(at) => format!("put({});", index(at)),
        Statement::Assign(value) => format!("k = {};", index(value)),
        Statement::Advance => "advance(k);".into(),
        Statement::Break => if in_loop { "break;" } else { "" }.into(),
        Statement::IfEqual(a, b, yes, no) => {
            format!(
                "if ({} == {}) {{ {} }} else {{ {} }}",
                index(a),
                index(b),
                glsl(yes, in_loop),
                glsl(no, in_loop)
            )
        }
        Statement::For(last, body) => {
            format!("for (int n = 0; n <= {}; n++) {{ {} }}", index(last), glsl(body, true))
        }
    };
    block.iter().map(statement).collect()
}

#[derive(Default)]
struct Machine {
    input: usize,
    variable: usize,
    written: [bool; 4],
    read_first: Vec<usize>,
}

impl Machine {
    fn index(&self, index: Index, counter: Option<usize>) -> usize {
        match index {
            Index::Constant(value) => value,
            Index::Input => self.input,
            Index::Variable => self.variable,
            Index::Counter => counter.unwrap_or(0),
        }
    }

    /// False if it ends in a `break`.
    fn run(&mut self, block: &[Statement], counter: Option<usize>) -> bool {
        block.iter().all(|statement| {
            match *statement {
                Statement::Read(at) => {
                    let at = self.index(at, counter);
                    self.read_first.extend((!self.written[at]).then_some(at));
                }
                Statement::Write(at) | Statement::WriteInCall(at) => {
                    self.written[self.index(at, counter)] = true
                }
                Statement::Assign(value) => self.variable = self.index(value, counter),
                Statement::Advance => self.variable = (self.variable + 1) & 3,
                Statement::Break => return counter.is_none(),
                Statement::IfEqual(a, b, ref yes, ref no) => {
                    return self.run(
                        if self.index(a, counter) == self.index(b, counter) { yes } else { no },
                        counter,
                    );
                }
                Statement::For(last, ref body) => {
                    _ = (0..).all(|n| n <= self.index(last, None) && self.run(body, Some(n)))
                }
            }
            true
        })
    }
}

#[test]
fn no_early_read_is_missed() {
    let config =
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(48) };
    proptest!(config, |(block in statements(), optimized: bool)| {
        let source = format!(
            "// test: {}
            layout(location = 0) flat in int i;
            layout(location = 0) out float a[4];
            layout(location = 4) out float total;
            void put(int at) {{ a[at] = 1; }}
            void advance(inout int it) {{ it = (it + 1) & 3; }}
            void main() {{ int k = 1; float sum = 0; {} total = sum; }}",
            if optimized { "-Os" } else { "" },
            glsl(&block, false)
        );
        let reads = fetch::usage(&Case::new("random.frag", &source).words, "main", true).unwrap().reads;
        for input in 0..4 {
            let mut machine = Machine { input, variable: 1, ..Machine::default() };
            machine.run(&block, None);
            for at in machine.read_first {
                prop_assert!(reads.iter().any(|read| read.attachment == Attachment::Color(at as u32)), "a[{at}] in {source}");
            }
        }
    });
}
