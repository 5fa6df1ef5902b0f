//! The marks of every id in a module.

use std::collections::BTreeMap;

use rspirv::spirv::{Decoration, Op};

use super::marks::{self, INTERPOLATION, MEMBER_TARGET, Marks, UNINTERPOLATED, Variable};
use crate::module::{Id, IdMap, Module, Section};

const BLOCKS: [u32; 2] = [Decoration::Block as u32, Decoration::BufferBlock as u32];

pub(super) struct Survey<'m, 'a> {
    pub module: &'m Module<'a>,
    marks: IdMap<Marks>,
    members: BTreeMap<(Id, u32), Marks>,
    blocks: IdMap<bool>,
}

impl<'m, 'a> Survey<'m, 'a> {
    pub fn new(module: &'m Module<'a>) -> Self {
        let (marks, blocks) = (module.id_map(), module.id_map());
        let mut survey = Survey { module, marks, members: BTreeMap::new(), blocks };
        for entry in module.entry_points() {
            let stage = marks::of_stage(entry.model());
            entry.interface().iter().for_each(|&id| survey.add(id, stage));
        }
        for inst in module.section(Section::Annotations) {
            let target = inst.word(1);
            let group =
                || module.def_as(target, Op::DecorationGroup).map_or(0, |_| survey.marks(target));
            match inst.op() {
                Op::Decorate if BLOCKS.contains(&inst.word(2)) => {
                    survey.blocks.set(target, true);
                }
                Op::Decorate => survey.add(target, marks::of_decoration(inst.word(2))),
                Op::MemberDecorate => {
                    survey.add_member(target, inst.word(2), marks::of_decoration(inst.word(3)));
                }
                Op::GroupDecorate => {
                    let grouped = group() & (INTERPOLATION | UNINTERPOLATED);
                    for &id in inst.tail(2) {
                        survey.add(id, grouped);
                        if survey.is_block(target) {
                            survey.blocks.set(id, true);
                        }
                    }
                }
                Op::GroupMemberDecorate => {
                    let grouped = group();
                    for pair in inst.tail(2).chunks_exact(2) {
                        survey.add_member(pair[0], pair[1], grouped);
                    }
                }
                _ => {}
            }
        }
        for inst in module.section(Section::Globals) {
            let id = inst.word(1);
            let is_covered = |member| survey.member(id, member) & UNINTERPOLATED != 0;
            survey.add(id, marks::of_type(inst, |part| survey.marks(part), is_covered));
        }
        survey
    }

    fn add(&mut self, id: Id, marks: Marks) {
        if marks != 0 {
            self.marks.set(id, self.marks(id) | marks);
        }
    }

    fn add_member(&mut self, structure: Id, member: u32, marks: Marks) {
        if marks != 0 {
            *self.members.entry((structure, member)).or_default() |= marks;
        }
        if marks & INTERPOLATION != 0 {
            self.add(structure, MEMBER_TARGET);
        }
    }

    pub fn marks(&self, id: Id) -> Marks {
        self.marks.get(id)
    }

    pub fn member(&self, structure: Id, member: u32) -> Marks {
        self.members.get(&(structure, member)).copied().unwrap_or(0)
    }

    pub fn is_block(&self, structure: Id) -> bool {
        self.blocks.get(structure)
    }

    /// The input and output variables.
    pub fn variables(&self) -> impl Iterator<Item = Variable<'a>> {
        let varyings = self.module.variables().filter(|v| marks::forbidding_stage(v.word(3)) != 0);
        varyings.map(|inst| Variable::new(inst, |id| self.marks(id)))
    }

    /// The structure that `variable` is, or is an array of. Only its members, and not those of
    /// structures inside it, can have interpolation decorations.
    pub fn structure(&self, variable: Variable) -> Option<Id> {
        let ty = self.module.innermost(self.module.pointee(variable.inst.word(1))?);
        self.module.def_as(ty, Op::TypeStruct).map(|_| ty)
    }
}
