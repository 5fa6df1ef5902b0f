//! The order in which a function's segments are offered to the invocations of a subgroup.
//!
//! Each branch leads forwards in it, but for the one that repeats a loop, and a merge block follows
//! all of its construct. So invocations that part at a branch meet again where they would have.

use std::collections::{BTreeMap, BTreeSet};

use rspirv::spirv::Op;

use super::segments::Segment;
use crate::module::{Id, IdMap, Module};

/// One step of that order.
#[derive(Clone, Copy)]
pub enum Step {
    /// The segment at this place in the function.
    Segment(u32),
    /// The next so many steps are a loop, and the first of them is its header.
    Loop(usize),
}

/// The order in which a function's segments run. `place` has the first segment of each label.
/// Unreachable blocks are left out.
pub fn of(
    module: &Module,
    function: usize,
    segments: &[Segment],
    place: &IdMap<Option<u32>>,
) -> Vec<Step> {
    let (mut successors, mut loop_merges) = (BTreeMap::<Id, Vec<Id>>::new(), BTreeMap::new());
    let mut block = 0;
    for inst in module.body(function) {
        let next = successors.entry(block).or_default();
        match inst.op() {
            Op::Label => block = inst.word(1),
            Op::SelectionMerge => next.push(inst.word(1)),
            Op::LoopMerge => {
                next.extend([inst.word(1), inst.word(2)]);
                loop_merges.insert(block, inst.word(1));
            }
            _ => next.extend(module.successors(inst)),
        }
    }

    let (mut steps, mut open_loops) = (Vec::new(), Vec::new());
    let close = |steps: &mut Vec<Step>, at: usize| steps[at] = Step::Loop(steps.len() - at - 1);
    let first = segments.first().map_or(0, |segment| segment.block);
    for block in reverse_postorder(first, &successors) {
        while let Some((at, _)) = open_loops.pop_if(|(_, merge)| *merge == block) {
            close(&mut steps, at);
        }
        let places = place.get(block).into_iter().flat_map(|first| first..);
        let is_own = |&at: &u32| segments.get(at as usize).is_some_and(|it| it.block == block);
        if let Some(&merge) = loop_merges.get(&block) {
            open_loops.push((steps.len(), merge));
            steps.push(Step::Loop(0));
        }
        steps.extend(places.take_while(is_own).map(Step::Segment));
    }
    open_loops.into_iter().for_each(|(at, _)| close(&mut steps, at));
    steps
}

/// The blocks in reverse postorder. A block's first successor comes last, so a header lists its
/// merge block first.
fn reverse_postorder(first: Id, successors: &BTreeMap<Id, Vec<Id>>) -> Vec<Id> {
    let visit = |block| Some((block, successors.get(&block)?.iter()));
    let (mut seen, mut path) = (BTreeSet::from([first]), Vec::from_iter(visit(first)));
    let mut order = Vec::new();
    while let Some((block, rest)) = path.last_mut() {
        match rest.find(|&&next| seen.insert(next)) {
            Some(&next) => path.extend(visit(next)),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
