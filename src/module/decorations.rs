//! Decorations by target, whether they are written directly or through a group.

use rspirv::spirv::{Decoration, Op, StorageClass};

use super::{Id, Instruction, Module, Section};

/// The decorations that describe a value, and so pass to the values made from it.
pub(crate) const QUALITIES: [Decoration; 2] =
    [Decoration::NonUniform, Decoration::RelaxedPrecision];

/// A target, and one instruction that decorates it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    target: Id,
    offset: u32,
    /// The member that an `OpGroupMemberDecorate` names.
    member: u32,
}

/// One decoration of an id.
#[derive(Clone, Copy, Debug)]
pub struct Decorated<'a> {
    /// The instruction that spells it out. Its target is a group if it came through one.
    pub inst: Instruction<'a>,
    /// The member of a structure that it is for.
    pub member: Option<u32>,
    /// The decoration's number, and then its operands.
    pub words: &'a [u32],
}

impl<'a> Decorated<'a> {
    fn direct(inst: Instruction<'a>) -> Option<Self> {
        match inst.op() {
            Op::Decorate | Op::DecorateId | Op::DecorateString => {
                Some(Decorated { inst, member: None, words: inst.tail(2) })
            }
            Op::MemberDecorate | Op::MemberDecorateString => {
                Some(Decorated { inst, member: Some(inst.word(2)), words: inst.tail(3) })
            }
            _ => None,
        }
    }

    /// Whether it is that decoration.
    pub fn is(self, decoration: Decoration) -> bool {
        self.words.first() == Some(&(decoration as u32))
    }

    /// Its first operand, or 0.
    pub fn value(self) -> u32 {
        self.words.get(1).copied().unwrap_or(0)
    }
}

/// A built-in input: a variable, or one member of it.
#[derive(Clone, Copy, Debug)]
pub struct BuiltInInput {
    /// The `BuiltIn` operand.
    pub built_in: u32,
    /// The member, if the variable is a block.
    pub member: Option<u32>,
    /// The built-in's own type.
    pub ty: Id,
}

impl<'a> Module<'a> {
    /// The decorations of an input or output, and of the members of its type `ty`.
    pub fn interface_decorations(
        &self,
        variable: Id,
        ty: Id,
    ) -> impl Iterator<Item = Decorated<'a>> + '_ {
        // A valid one has far fewer, and a module may list many variables that share one type.
        const MOST: usize = 1024;
        self.decorations(variable)
            .take(MOST)
            .chain(self.decorations(ty).take(MOST).filter(|found| found.member.is_some()))
    }

    /// The built-ins that `variable` holds, if it is an input.
    pub fn built_ins(&self, variable: Id) -> impl Iterator<Item = BuiltInInput> + '_ {
        let input = self
            .def_as(variable, Op::Variable)
            .filter(|inst| inst.word(3) == StorageClass::Input as u32);
        input.and_then(|inst| self.def(self.pointee(inst.word(1))?)).into_iter().flat_map(
            move |ty| {
                self.interface_decorations(variable, ty.word(1))
                    .filter(|found| found.is(Decoration::BuiltIn))
                    .map(move |found| BuiltInInput {
                        built_in: found.value(),
                        member: found.member,
                        ty: ty.word(
                            found.member.map_or(1, |member| (member as usize).saturating_add(2)),
                        ),
                    })
            },
        )
    }

    /// Whether `id` is decorated `NonUniform`.
    pub(crate) fn is_non_uniform(&self, id: Id) -> bool {
        self.qualities(id) & 1 != 0
    }

    /// A bit for each of the [`QUALITIES`] that `id` has. Passes ask this of every value they make.
    #[inline]
    pub(crate) fn qualities(&self, id: Id) -> u8 {
        let qualities = self.qualities.get_or_init(|| {
            let mut qualities = self.id_map();
            for inst in self.section(Section::Annotations) {
                let (bits, targets) = if inst.is(Op::GroupDecorate) {
                    (qualities.get(inst.word(1)), inst.tail(2))
                } else if let Some(bit) = QUALITIES
                    .iter()
                    .position(|&quality| inst.word(2) == quality as u32)
                    .filter(|_| inst.is(Op::Decorate))
                {
                    (1 << bit, &inst.words()[1..2])
                } else {
                    continue;
                };
                targets
                    .iter()
                    .for_each(|&target| _ = qualities.set(target, qualities.get(target) | bits));
            }
            qualities
        });
        qualities.get(id)
    }

    fn decoration_entries(&self, target: Id) -> impl Iterator<Item = (Instruction<'a>, u32)> + '_ {
        let entries = self.decorations.get_or_init(|| {
            let mut entries = Vec::with_capacity(self.range(Section::Annotations).len() / 3);
            for inst in self.section(Section::Annotations) {
                let entry = |target, member| Entry { target, offset: inst.offset() as u32, member };
                match inst.op() {
                    Op::DecorationGroup => {}
                    Op::GroupDecorate => {
                        entries.extend(inst.tail(2).iter().map(|&id| entry(id, 0)))
                    }
                    Op::GroupMemberDecorate => entries
                        .extend(inst.tail(2).chunks_exact(2).map(|pair| entry(pair[0], pair[1]))),
                    _ => entries.push(entry(inst.word(1), 0)),
                }
            }
            entries.sort_unstable();
            entries
        });
        entries[entries.partition_point(|entry| entry.target < target)..]
            .iter()
            .take_while(move |entry| entry.target == target)
            .filter_map(|entry| {
                Some((Instruction::at(self.words, entry.offset as usize)?, entry.member))
            })
    }

    /// Whether the module applies a decoration group to anything.
    pub(crate) fn applies_groups(&self) -> bool {
        self.applies_groups
    }

    /// The decorations that name `id` directly, as those of a group do.
    pub(crate) fn own_decorations(&self, id: Id) -> impl Iterator<Item = Decorated<'a>> + '_ {
        self.decoration_entries(id).filter_map(|(inst, _)| Decorated::direct(inst))
    }

    /// The decorations of `id` and of its members.
    pub fn decorations(&self, id: Id) -> impl Iterator<Item = Decorated<'a>> + '_ {
        self.decoration_entries(id).flat_map(move |(inst, member)| {
            let direct = Decorated::direct(inst);
            let member = inst.is(Op::GroupMemberDecorate).then_some(member);
            let grouped =
                direct.is_none().then(|| self.own_decorations(inst.word(1))).into_iter().flatten();
            direct
                .into_iter()
                .chain(grouped.map(move |decorated| Decorated { member, ..decorated }))
        })
    }

    /// The first operand of a decoration of `id` itself: 0 if it takes none, `None` if it is absent.
    pub fn decoration(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.decorations(id)
            .find(|found| found.member.is_none() && found.is(decoration))
            .map(Decorated::value)
    }
}
