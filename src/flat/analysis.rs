//! The flags of every id in a module.

use std::collections::BTreeMap;

use rspirv::spirv::{Decoration, Op};

use super::flags::{self, Flags, INTERPOLATION, MEMBER_TARGET, UNINTERPOLATED, Variable};
use crate::module::{Id, IdMap, Module, Section};

const BLOCKS: [u32; 2] = [Decoration::Block as u32, Decoration::BufferBlock as u32];

pub(super) struct Analysis<'m, 'a> {
    pub module: &'m Module<'a>,
    flags: IdMap<Flags>,
    members: BTreeMap<(Id, u32), Flags>,
    blocks: IdMap<bool>,
}

impl<'m, 'a> Analysis<'m, 'a> {
    pub fn new(module: &'m Module<'a>) -> Self {
        let (flags, blocks) = (module.id_map(), module.id_map());
        let mut analysis = Analysis { module, flags, members: BTreeMap::new(), blocks };
        for entry in module.entry_points() {
            let stage = flags::of_stage(entry.model());
            entry.interface().iter().for_each(|&id| analysis.add(id, stage));
        }
        for inst in module.section(Section::Annotations) {
            let target = inst.word(1);
            let group =
                || module.def_as(target, Op::DecorationGroup).map_or(0, |_| analysis.flags(target));
            match inst.op() {
                Op::Decorate if BLOCKS.contains(&inst.word(2)) => {
                    analysis.blocks.set(target, true);
                }
                Op::Decorate => analysis.add(target, flags::of_decoration(inst.word(2))),
                Op::MemberDecorate => {
                    analysis.add_member(target, inst.word(2), flags::of_decoration(inst.word(3)));
                }
                Op::GroupDecorate => {
                    let grouped = group() & (INTERPOLATION | UNINTERPOLATED);
                    for &id in inst.tail(2) {
                        analysis.add(id, grouped);
                        if analysis.is_block(target) {
                            analysis.blocks.set(id, true);
                        }
                    }
                }
                Op::GroupMemberDecorate => {
                    let grouped = group();
                    for pair in inst.tail(2).chunks_exact(2) {
                        analysis.add_member(pair[0], pair[1], grouped);
                    }
                }
                _ => {}
            }
        }
        for inst in module.section(Section::Globals) {
            let id = inst.word(1);
            let is_covered = |member| analysis.member(id, member) & UNINTERPOLATED != 0;
            analysis.add(id, flags::of_type(inst, |part| analysis.flags(part), is_covered));
        }
        analysis
    }

    fn add(&mut self, id: Id, flags: Flags) {
        if flags != 0 {
            self.flags.set(id, self.flags(id) | flags);
        }
    }

    fn add_member(&mut self, structure: Id, member: u32, flags: Flags) {
        if flags != 0 {
            *self.members.entry((structure, member)).or_default() |= flags;
        }
        if flags & INTERPOLATION != 0 {
            self.add(structure, MEMBER_TARGET);
        }
    }

    pub fn flags(&self, id: Id) -> Flags {
        self.flags.get(id)
    }

    pub fn member(&self, structure: Id, member: u32) -> Flags {
        self.members.get(&(structure, member)).copied().unwrap_or(0)
    }

    pub fn is_block(&self, structure: Id) -> bool {
        self.blocks.get(structure)
    }

    /// The input and output variables.
    pub fn variables(&self) -> impl Iterator<Item = Variable<'a>> {
        let varyings = self.module.variables().filter(|v| flags::forbidding_stage(v.word(3)) != 0);
        varyings.map(|inst| Variable::new(inst, |id| self.flags(id)))
    }

    /// The structure that `variable` is, or is an array of. Only its members, and not those of
    /// structures inside it, can have interpolation decorations.
    pub fn structure(&self, variable: Variable) -> Option<Id> {
        let ty = self.module.innermost(self.module.pointee(variable.inst.word(1))?);
        self.module.def_as(ty, Op::TypeStruct).map(|_| ty)
    }
}
