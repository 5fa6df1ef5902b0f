//! The names that debug instructions give to ids and members.

use std::collections::BTreeMap;

use rspirv::spirv::Op;

use crate::limits;
use crate::module::{Id, Instruction, Module, Section};

pub(crate) struct Names<'a>(BTreeMap<(Id, Option<u32>), Instruction<'a>>);

impl<'a> Names<'a> {
    pub fn new(module: &Module<'a>) -> Self {
        let member = |inst: Instruction| inst.is(Op::MemberName).then(|| inst.word(2));
        Names(module.section(Section::Names).map(|i| ((i.word(1), member(i)), i)).collect())
    }

    /// The name of `id` or of a member of it, unless that is empty.
    pub fn get(&self, id: Id, member: Option<u32>) -> Option<String> {
        let bytes = self.0.get(&(id, member))?.bytes(2 + usize::from(member.is_some()));
        let bytes: Vec<u8> = bytes.take(limits::NAME_BYTES).collect();
        (!bytes.is_empty()).then(|| String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The name of `id`, or else `%id`.
    pub fn label(&self, id: Id) -> String {
        self.get(id, None).unwrap_or_else(|| format!("%{id}"))
    }
}
