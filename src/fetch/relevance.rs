//! The values that `paths` has to follow: those that index an output or steer a branch by a phi.
//! Following any more would keep apart paths that are alike.

use rspirv::spirv::Op;

use super::flow::Flow;
use crate::module::{EntryPoint, Id, IdMap, Module};

pub(super) struct Relevance {
    ids: IdMap<bool>,
    /// For each function, whether it or a callee touches an output or one of those values.
    functions: Vec<bool>,
}

impl Relevance {
    /// Finds the values that matter. `None` if a variable among them can change in a way that
    /// `paths` does not follow.
    pub fn new(module: &Module, flow: &Flow, entry: EntryPoint) -> Option<Self> {
        let order = module.call_order([entry.function()]).ok()?;
        let mut wanted: Vec<Id> = Vec::new();
        // Each id, with one that it depends on.
        let mut edges: Vec<(Id, Id)> = Vec::new();
        let holds_number = |id| {
            module
                .type_of(id)
                .is_some_and(|ty| module.is_foldable(module.pointee(ty).unwrap_or(ty)))
        };
        for &function in &order {
            for inst in module.body(function) {
                let (first, second) = (inst.word(1), inst.word(2));
                match inst.op() {
                    _ if inst.derives_pointer() && flow.outputs.pointers.has(second) => {
                        wanted.extend(inst.tail(4))
                    }
                    Op::BranchConditional | Op::Switch
                        if flow.touches_outputs(function)
                            && module.def_as(first, Op::Phi).is_some() =>
                    {
                        wanted.push(first)
                    }
                    Op::Store if holds_number(first) => edges.push((first, second)),
                    Op::Variable if holds_number(second) => edges.push((second, inst.word(4))),
                    Op::FunctionCall => {
                        for (parameter, argument) in
                            module.arguments(inst).filter(|it| holds_number(it.0))
                        {
                            edges.extend([(parameter, argument), (argument, parameter)]);
                        }
                    }
                    // A condition may load a counter that an index depends on.
                    Op::Load if module.is_foldable(first) => {
                        edges.extend([(second, inst.word(3)), (inst.word(3), second)])
                    }
                    _ if inst.result_type().is_some_and(|ty| module.is_foldable(ty)) => {
                        inst.for_each_id(|_, id| {
                            edges.extend(holds_number(id).then_some((second, id)))
                        });
                    }
                    _ => {}
                }
            }
        }
        edges.sort_unstable();
        let mut ids = module.id_map();
        while let Some(id) = wanted.pop() {
            let varies = module.def(id).is_some_and(|def| !def.op().is_constant());
            if varies && !ids.set(id, true) {
                let edges = edges[edges.partition_point(|edge| edge.0 < id)..].iter();
                wanted.extend(edges.take_while(|edge| edge.0 == id).map(|edge| edge.1));
            }
        }

        let mut functions = vec![false; module.functions().len()];
        for &function in &order {
            let mut callees =
                module.calls(function).filter_map(|call| module.function_index(call.word(3)));
            functions[function] =
                flow.touches_outputs(function) || callees.any(|callee| functions[callee]);
            for inst in module.body(function).filter(|inst| ids.has_any(inst.tail(1))) {
                functions[function] = true;
                let mut escapes = false;
                inst.for_each_possible_id(|index, id| {
                    let followed = matches!(
                        (inst.op(), index),
                        (Op::Load | Op::FunctionCall, _) | (Op::Store, 1)
                    );
                    escapes |= !followed
                        && ids.get(id)
                        && module.type_of(id).is_some_and(|ty| module.pointee(ty).is_some());
                });
                if escapes && !module.is_non_semantic(inst) {
                    return None;
                }
            }
        }
        Some(Relevance { ids, functions })
    }

    pub fn has(&self, id: Id) -> bool {
        self.ids.get(id)
    }

    /// Whether a call of that function can matter.
    pub fn enters(&self, function: usize) -> bool {
        self.functions[function]
    }
}
