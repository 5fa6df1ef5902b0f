//! Where a demoted invocation can be, and where its quad no longer needs it.
//!
//! The code is cut into runs, which end at a demotion, a call, a block's end, or an instruction
//! that reads its neighbours. A return leads to every caller, so both answers err towards "yes".

use std::ops::Range;

use rspirv::grammar::reflect::is_block_terminator;
use rspirv::spirv::Op;

use crate::Stage;
use crate::error::Result;
use crate::module::{Instruction, Module};
use crate::raster::coverage::needs_neighbours;

/// Instructions that follow one another.
pub(super) struct Run<'a> {
    /// The instruction after which new code may stand at its start.
    pub after: Instruction<'a>,
    pub last: Instruction<'a>,
    pub function: usize,
    /// Its last instruction, or one that may follow, reads its neighbours.
    pub is_needed: bool,
    /// A demoted invocation may come to its start.
    pub is_reached: bool,
    /// Only fragment shaders run it, so it may kill.
    pub may_kill: bool,
}

impl Run<'_> {
    pub fn words(&self) -> Range<usize> {
        self.after.end()..self.last.end()
    }

    /// Whether a demoted invocation that comes to its start is killed there.
    pub fn ends_demoted(&self) -> bool {
        self.may_kill && !self.is_needed
    }
}

/// A demoted invocation must also leave a critical section as any other does.
fn is_needed_at(module: &Module, inst: Instruction) -> bool {
    needs_neighbours(module, inst)
        || matches!(inst.op(), Op::BeginInvocationInterlockEXT | Op::EndInvocationInterlockEXT)
}

/// The runs of all functions, in the module's order.
pub(super) fn runs<'a>(module: &Module<'a>) -> Result<Vec<Run<'a>>> {
    let mut runs = cut(module)?;
    let forward = edges(module, &runs);
    let nodes = runs.len() + module.functions().len();

    let backward = forward.iter().map(|&(from, to)| (to, from)).collect();
    let readers = (0..runs.len()).filter(|&run| is_needed_at(module, runs[run].last));
    let needed = spread(nodes, backward, readers.collect(), |_| true);
    runs.iter_mut().zip(needed).for_each(|(run, is_needed)| run.is_needed = is_needed);

    let is_deferred = |run: &Run| run.last.is(Op::DemoteToHelperInvocation) && run.is_needed;
    let demoted = (1..runs.len()).filter(|&next| is_deferred(&runs[next - 1])).collect();
    let goes_on = |node: usize| runs.get(node).is_none_or(|run| !run.ends_demoted());
    let reached = spread(nodes, forward, demoted, goes_on);
    runs.iter_mut().zip(reached).for_each(|(run, is_reached)| run.is_reached = is_reached);
    Ok(runs)
}

fn cut<'a>(module: &Module<'a>) -> Result<Vec<Run<'a>>> {
    let mut may_kill = vec![true; module.functions().len()];
    let others = module.entry_points().filter(|entry| entry.stage() != Some(Stage::Fragment));
    for function in module.call_order(others.map(|entry| entry.function()))? {
        may_kill[function] = false;
    }
    let mut runs = Vec::new();
    for (function, may_kill) in may_kill.into_iter().enumerate() {
        let Some(mut after) = module.prologue_end(function) else { continue };
        let start = after.end();
        for last in module.body(function).filter(|inst| inst.offset() >= start) {
            let ends = matches!(last.op(), Op::DemoteToHelperInvocation | Op::FunctionCall)
                || is_block_terminator(last.op())
                || is_needed_at(module, last);
            if ends {
                let (is_needed, is_reached) = (false, false);
                runs.push(Run { after, last, function, is_needed, is_reached, may_kill });
            }
            if ends || matches!(last.op(), Op::Label | Op::Phi) {
                after = last;
            }
        }
    }
    Ok(runs)
}

/// Which node may follow which. After the runs, each function has a node for its return.
fn edges(module: &Module, runs: &[Run]) -> Vec<(usize, usize)> {
    let first_in = |id| {
        let start = module.def(id)?.offset();
        Some(runs.partition_point(|run| run.last.offset() < start)).filter(|&it| it < runs.len())
    };
    let mut edges = Vec::new();
    for (index, &Run { last, function, .. }) in runs.iter().enumerate() {
        match last.op() {
            Op::Return | Op::ReturnValue => edges.push((index, runs.len() + function)),
            Op::FunctionCall => {
                let callee = module.function_index(last.word(3));
                edges.extend(first_in(last.word(3)).map(|first| (index, first)));
                edges.extend(callee.map(|callee| (runs.len() + callee, index + 1)));
            }
            op if is_block_terminator(op) => {
                edges.extend(module.successors(last).filter_map(first_in).map(|to| (index, to)));
            }
            _ => edges.push((index, index + 1)),
        }
    }
    edges
}

/// Marks the `open` nodes, and whatever follows a marked node that `goes_on`.
fn spread(
    nodes: usize,
    mut edges: Vec<(usize, usize)>,
    mut open: Vec<usize>,
    goes_on: impl Fn(usize) -> bool,
) -> Vec<bool> {
    edges.sort_unstable();
    let mut marked = vec![false; nodes];
    while let Some(node) = open.pop() {
        if !std::mem::replace(&mut marked[node], true) && goes_on(node) {
            let own = edges[edges.partition_point(|edge| edge.0 < node)..].iter();
            open.extend(own.take_while(|edge| edge.0 == node).map(|edge| edge.1));
        }
    }
    marked
}
