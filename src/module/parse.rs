//! The one walk that checks a module's structure and builds its index.

use std::cell::OnceCell;

use rspirv::spirv::{MAGIC_NUMBER, Op};

use super::grammar::{GRAMMAR, Shape};
use super::{Function, HEADER_WORDS, IdMap, Instruction, Instructions, Module, SECTIONS, Section};
use crate::error::{Cause, Error, Result};
use crate::limits;

/// Checks that `words` opens like a module in this machine's byte order.
pub fn check_header(words: &[u32]) -> Result<()> {
    let why = match words.first() {
        Some(&MAGIC_NUMBER) if words.len() >= HEADER_WORDS => return Ok(()),
        Some(&MAGIC_NUMBER) | None => "it is shorter than the header",
        Some(magic) if magic.swap_bytes() == MAGIC_NUMBER => "its bytes are in the other order",
        Some(_) => "it does not begin with the magic number",
    };
    Err(Cause::NotSpirv(why).into())
}

#[cold]
fn torn(offset: usize) -> Error {
    Error::invalid(format!("the instruction at word {offset} is empty or runs past the end"))
}

/// Marks, in the table of depths, an id that a type used before it was defined.
const USED_EARLY: u8 = u8::MAX;

impl<'a> Module<'a> {
    /// Indexes `words`, in time and memory proportional to their number.
    pub fn parse(words: &'a [u32]) -> Result<Self> {
        check_header(words)?;
        if words.len() > limits::WORDS {
            return Err(Error::limit("words in a module", limits::WORDS));
        }
        if words[3] as usize > limits::ID_BOUND {
            return Err(Error::limit("ids", limits::ID_BOUND));
        }
        let mut module = Module {
            words,
            starts: [words.len(); SECTIONS + 1],
            definitions: IdMap::new(words),
            functions: Vec::new(),
            calls: Vec::new(),
            decorations: OnceCell::new(),
            qualities: OnceCell::new(),
            lines: OnceCell::new(),
            specialized: IdMap::new(words),
            folded: OnceCell::new(),
            applies_groups: false,
        };
        module.read_declarations()?;
        module.read_functions()?;
        if module.entry_points().nth(limits::ENTRY_POINTS).is_some() {
            return Err(Error::limit("entry points", limits::ENTRY_POINTS));
        }
        Ok(module)
    }

    fn read_declarations(&mut self) -> Result<()> {
        let mut depths = self.id_map::<u8>();
        let grammar = &GRAMMAR;
        let mut has_groups = false;
        let mut current = Section::Capabilities;
        let mut offset = HEADER_WORDS;
        self.starts[0] = offset;
        while offset < self.words.len() {
            let inst = Instruction::at(self.words, offset).ok_or_else(|| torn(offset))?;
            let shape = grammar.shape(inst.opcode());
            let (op, section) = (shape.op, shape.section.unwrap_or(current));
            if section != current {
                if section < current {
                    return Err(self.fault(offset, "it is out of SPIR-V's order of sections"));
                }
                self.starts[current as usize + 1..=section as usize].fill(offset);
                current = section;
                if section == Section::Functions {
                    break;
                }
            }
            self.index(inst, shape)?;
            has_groups |= op == Op::GroupDecorate || op == Op::GroupMemberDecorate;
            let parts = match op {
                Op::TypeStruct => inst.tail(2),
                Op::TypeArray | Op::TypeRuntimeArray | Op::TypeMatrix | Op::TypeVector => {
                    &inst.words()[2..3]
                }
                _ => &[],
            };
            if !parts.is_empty() {
                self.check_nesting(inst, parts, &mut depths)?;
            }
            offset = inst.end();
        }
        self.applies_groups = has_groups;
        if has_groups { self.check_groups() } else { Ok(()) }
    }

    /// Checks the use of decoration groups. Each target has all of its group's decorations, so
    /// their number needs a bound.
    fn check_groups(&self) -> Result<()> {
        let mut counts = self.id_map::<u16>();
        for inst in self.section(Section::Annotations).filter(|inst| !inst.is(Op::DecorationGroup))
        {
            let target = inst.word(1);
            let is_group = self.def_as(target, Op::DecorationGroup).is_some();
            if inst.is(Op::GroupDecorate) || inst.is(Op::GroupMemberDecorate) {
                if !is_group
                    || inst.tail(2).iter().any(|&id| {
                        inst.is(Op::GroupDecorate) && self.def_as(id, Op::DecorationGroup).is_some()
                    })
                {
                    return Err(Error::invalid(
                        "it must apply a group to targets that are not groups",
                    )
                    .at(inst));
                }
            } else if is_group
                && usize::from(counts.set(target, counts.get(target) + 1))
                    >= limits::GROUP_DECORATIONS
            {
                return Err(
                    Error::limit("decorations in a group", limits::GROUP_DECORATIONS).at(inst)
                );
            }
        }
        Ok(())
    }

    /// Makes it safe to descend through composite types: there are no cycles, and few levels.
    #[inline(always)]
    fn check_nesting(
        &self,
        inst: Instruction,
        parts: &[u32],
        depths: &mut IdMap<u8>,
    ) -> Result<()> {
        let mut depth = 1;
        for &part in parts {
            if self.definitions.get(part) == 0 || part == inst.word(1) {
                // Only a pointer may be defined later, and a pointer adds no level.
                depths.set(part, USED_EARLY);
            } else if depths.get(part) != USED_EARLY {
                depth = depth.max(depths.get(part) + 1);
            }
        }
        if usize::from(depth) > limits::TYPE_DEPTH {
            return Err(Error::limit("levels of nested types", limits::TYPE_DEPTH).at(inst));
        }
        if depths.set(inst.word(1), depth) == USED_EARLY {
            return Err(self.fault(inst.offset(), "the type is used before it is defined"));
        }
        Ok(())
    }

    fn read_functions(&mut self) -> Result<()> {
        let mut offset = self.range(Section::Functions).start;
        let mut open: Option<Instruction> = None;
        let mut first_call = 0;
        let grammar = &GRAMMAR;
        while offset < self.words.len() {
            let inst = Instruction::at(self.words, offset).ok_or_else(|| torn(offset))?;
            let shape = grammar.shape(inst.opcode());
            self.index(inst, shape)?;
            offset = inst.end();
            // One comparison lets through all but the rare opcodes that need a closer look.
            if inst.opcode() > Op::FunctionCall as u16 {
                continue;
            }
            match (shape.op, open) {
                (Op::Function, None) => (open, first_call) = (Some(inst), self.calls.len()),
                (Op::FunctionCall, Some(_)) => self.calls.push(inst.offset() as u32),
                (Op::FunctionEnd, Some(head)) => {
                    open = None;
                    let header = Instructions::new(self.words, head.end()..offset);
                    if header
                        .take_while(|inst| !inst.is(Op::Label))
                        .nth(limits::FUNCTION_HEADER)
                        .is_some()
                    {
                        return Err(Error::limit(
                            "instructions before a function's first block",
                            limits::FUNCTION_HEADER,
                        )
                        .at(head));
                    }
                    self.functions.push(Function {
                        id: head.word(2),
                        words: head.offset() as u32..offset as u32,
                        calls: first_call as u32..self.calls.len() as u32,
                    });
                }
                (Op::Nop | Op::Undef | Op::Line | Op::ExtInst | Op::FunctionParameter, _) => {}
                _ => {
                    return Err(self.fault(
                        inst.offset(),
                        "it cannot stand at this place among the functions",
                    ));
                }
            }
        }
        match open {
            Some(head) => Err(Error::invalid("the function has no end").at(head)),
            None => Ok(()),
        }
    }

    /// An error that blames an instruction. It takes an offset so that the loops that call it can
    /// keep their instruction in registers.
    #[cold]
    fn fault(&self, offset: usize, why: &'static str) -> Error {
        Instruction::at(self.words, offset).into_iter().fold(Error::invalid(why), Error::at)
    }

    #[inline(always)]
    fn index(&mut self, inst: Instruction, shape: Shape) -> Result<()> {
        let offset = inst.offset();
        if inst.words().len() < usize::from(shape.min_words) {
            return Err(self.fault(offset, "it has too few operands"));
        }
        if shape.result != 0 {
            let id = inst.word(shape.result.into());
            if id == 0 || id >= self.bound() {
                return Err(self.fault(offset, "its result is outside the id bound"));
            }
            let earlier = self.definitions.set(id, offset as u32);
            if earlier != 0
                && Instruction::at(self.words, earlier as usize).is_some_and(Instruction::is_known)
            {
                return Err(self.fault(offset, "its result is defined twice"));
            }
        } else if shape.min_words == 0 {
            self.index_unknown(offset);
        }
        Ok(())
    }

    /// An instruction from a newer extension may compute an operand that a pass must know the type
    /// of. It is taken to define a value if it opens with a type and an id that nothing else defines.
    #[cold]
    fn index_unknown(&mut self, offset: usize) {
        let Some(inst) = Instruction::at(self.words, offset) else { return };
        let id = inst.word(2);
        let typed = self.def(inst.word(1)).is_some_and(|ty| ty.op().is_type());
        if typed && (1..self.bound()).contains(&id) && self.definitions.get(id) == 0 {
            self.definitions.set(id, inst.offset() as u32);
        }
    }
}
