//! Which words of a shader's outputs go where in which transform feedback buffer.

use rspirv::spirv::{Decoration, ExecutionMode, Op, StorageClass};

use super::code::{Code, FIRST_BUFFER, Word};
use super::{BUFFERS, record};
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::limits;
use crate::module::{EntryPoint, Id, Module, Number, Scalar, Slot};
use crate::one_stream::STREAMS;

/// A transform feedback buffer, as a shader writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// The bytes from one vertex to the next.
    pub stride: u32,
    /// The stream whose vertices it gets.
    pub stream: u32,
}

/// The buffers in which a shader has a captured output.
pub type Captures = [Option<Buffer>; BUFFERS];

/// A scalar or a vector that is captured.
struct Part {
    slot: Slot,
    path: Vec<u32>,
    ty: Id,
    number: Number,
    buffer: usize,
    /// In words, from the start of the vertex.
    offset: u32,
}

#[derive(Default)]
pub(super) struct Outputs {
    pub captures: Captures,
    parts: Vec<Part>,
}

impl Outputs {
    pub fn find(module: &Module, entry: EntryPoint) -> Result<Self> {
        let steps = limits::WIREFRAME_PARTS;
        let mut walk = Walk { module, entry, steps, outputs: Self::default() };
        if module.has_mode(entry, ExecutionMode::Xfb) {
            for slot in module.slots(entry, StorageClass::Output) {
                walk.variable(slot, slot.ty, &mut Vec::new(), &mut 0)?;
            }
        }
        Ok(walk.outputs)
    }

    fn of_stream(&self, stream: u32) -> impl Iterator<Item = &Part> {
        let is_its =
            move |it: &&Part| self.captures[it.buffer].is_some_and(|it| it.stream == stream);
        self.parts.iter().filter(is_its)
    }

    /// How many words [`Self::load`] gives.
    pub fn words(&self, stream: u32) -> usize {
        self.of_stream(stream).map(|it| it.words() as usize).sum()
    }

    /// The captured words of a stream, as the outputs now hold them.
    pub fn load<'c>(&self, code: &'c Code, stream: u32) -> Vec<Word<'c>> {
        let words = self.of_stream(stream).flat_map(|part| code.edit(|editor| part.load(editor)));
        words.map(|id| code.word(id)).collect()
    }

    /// Stores what [`Self::load`] gave, as the vertex with that number in the command.
    pub fn store(&self, code: &Code, stream: u32, vertex: Word, words: &[Word]) {
        let places = self.of_stream(stream).flat_map(|part| {
            (part.offset..part.offset + part.words()).map(|offset| (part.buffer, offset))
        });
        let places: Vec<_> = places.zip(words).collect();
        for (buffer, captured) in self.captures.iter().enumerate() {
            let Some(Buffer { stride, .. }) = captured.filter(|it| it.stream == stream) else {
                continue;
            };
            code.when((code.record(record::BOUND) & 1 << buffer).is_not(0), || {
                let start = code.record(record::STARTS + buffer as u32) + vertex * (stride / 4);
                for &((_, offset), &word) in places.iter().filter(|it| it.0.0 == buffer) {
                    code.store(FIRST_BUFFER + buffer as u32, start + offset, word);
                }
            });
        }
    }
}

impl Part {
    fn words(&self) -> u32 {
        self.number.count * self.number.width / 32
    }

    fn load(&self, editor: &mut Editor) -> Vec<Id> {
        let Number { component, scalar, width, count } = self.number;
        let indices: Vec<_> = self.path.iter().map(|&index| editor.int(index as i32)).collect();
        let pointer = editor.pointer_into(self.slot, None, &indices, self.ty);
        let whole = editor.value(Op::Load, self.ty, &[pointer]);
        let (uint, bits) =
            (editor.scalar(Scalar::Unsigned), editor.numbers(Scalar::Unsigned, width / 32));
        let mut words = Vec::new();
        for index in 0..count {
            let mut value = match count {
                1 => whole,
                _ => editor.value(Op::CompositeExtract, component, &[whole, index]),
            };
            if (scalar, width) != (Scalar::Unsigned, 32) {
                value = editor.value(Op::Bitcast, bits, &[value]);
            }
            match width {
                32 => words.push(value),
                _ => words.extend(
                    [0, 1].map(|it| editor.value(Op::CompositeExtract, uint, &[value, it])),
                ),
            }
        }
        words
    }
}

struct Walk<'m, 'a> {
    module: &'m Module<'a>,
    entry: EntryPoint<'a>,
    steps: usize,
    outputs: Outputs,
}

impl<'a> Walk<'_, 'a> {
    fn step(&mut self, path: &[u32]) -> Result<()> {
        // A path is stored with each part, so depth counts too.
        self.steps = (self.steps.checked_sub(1 + path.len() / 4))
            .ok_or_else(|| Error::limit("parts of inputs and outputs", limits::WIREFRAME_PARTS))?;
        Ok(())
    }

    fn invalid(&self, slot: Slot, why: &'static str) -> Error {
        self.module.invalid(self.module.def(slot.variable).unwrap_or(self.entry.0), why)
    }

    /// The types of the elements, the columns or the members of `ty`.
    fn children(&self, ty: Id) -> Result<impl Iterator<Item = (u32, Id)> + use<'a>> {
        let inst = self.module.def(ty).unwrap_or(self.entry.0);
        let why = "a captured output is not made of a known count of numbers";
        let count = self.module.part_count(ty).ok_or_else(|| self.module.unsupported(inst, why))?;
        Ok((0..count).map(move |index| (index, inst.part_type(index))))
    }

    /// Finds what is captured of the `ty` at `path` in a variable. The blocks of an array go to
    /// buffers in a row, and `element` counts them.
    fn variable(
        &mut self,
        slot: Slot,
        ty: Id,
        path: &mut Vec<u32>,
        element: &mut u32,
    ) -> Result<()> {
        let (module, block) = (self.module, self.module.innermost(slot.ty));
        let mut decorations = module.interface_decorations(slot.variable, block);
        // Zink 22 leaves `Offset`s on the members of a plain structure that is captured whole.
        let is_whole = module.decoration(slot.variable, Decoration::Offset).is_some()
            && !module.decorations(block).any(|it| it.is(Decoration::Block));
        if is_whole || !decorations.any(|it| it.member.is_some() && it.is(Decoration::Offset)) {
            return self.captured(slot, None, ty, path, 0);
        }
        for (index, child) in self.children(ty)? {
            self.step(path)?;
            path.push(index);
            match ty == block {
                true => self.captured(slot, Some(index), child, path, *element)?,
                false => self.variable(slot, child, path, element)?,
            }
            path.pop();
        }
        *element += u32::from(ty == block);
        Ok(())
    }

    /// Adds a variable or a member of a block, if it has an `Offset` and a buffer.
    fn captured(
        &mut self,
        slot: Slot,
        member: Option<u32>,
        ty: Id,
        path: &mut Vec<u32>,
        element: u32,
    ) -> Result<()> {
        let (module, block) = (self.module, self.module.innermost(slot.ty));
        let own = |decoration| module.slot_decoration(Slot { member, ..slot }, decoration);
        let mut decorations = module.interface_decorations(slot.variable, block);
        let offset = decorations.find(|it| it.member == member && it.is(Decoration::Offset));
        let (Some(offset), Some(buffer)) =
            (offset.map(|it| it.value()), own(Decoration::XfbBuffer))
        else {
            return Ok(());
        };
        let buffer = buffer.saturating_add(element) as usize;
        let (..BUFFERS, Some(stride)) = (buffer, own(Decoration::XfbStride)) else {
            return Err(self.invalid(slot, "a captured output has no stride, or no valid buffer"));
        };
        let stream = own(Decoration::Stream).unwrap_or(0);
        let described = Buffer { stride, stream };
        if *self.outputs.captures[buffer].get_or_insert(described) != described
            || stream as usize >= STREAMS
        {
            return Err(
                self.invalid(slot, "a captured output's stride or stream is not its buffer's")
            );
        }
        let mut next = offset / 4;
        self.parts(slot, ty, path, buffer, &mut next)?;
        if (offset | stride) % 4 != 0 || next > stride / 4 {
            return Err(
                self.invalid(slot, "a captured output is not aligned, or overruns its stride")
            );
        }
        Ok(())
    }

    /// Lays out the numbers of a `ty` from the word `next` on. Whatever holds a 64-bit number begins
    /// at an even word.
    fn parts(
        &mut self,
        slot: Slot,
        ty: Id,
        path: &mut Vec<u32>,
        buffer: usize,
        next: &mut u32,
    ) -> Result<()> {
        self.step(path)?;
        if self.is_wide(ty, path)? {
            *next = next.next_multiple_of(2);
        }
        if let Some(number) = self.module.number(ty) {
            if !matches!(number.width, 32 | 64) {
                return Err(self.invalid(slot, "a captured output has numbers of under 32 bits"));
            }
            let part = Part { slot, path: path.clone(), ty, number, buffer, offset: *next };
            *next += part.words();
            self.outputs.parts.push(part);
            return Ok(());
        }
        for (index, child) in self.children(ty)? {
            path.push(index);
            self.parts(slot, child, path, buffer, next)?;
            path.pop();
        }
        Ok(())
    }

    fn is_wide(&mut self, ty: Id, path: &[u32]) -> Result<bool> {
        let mut pending = vec![ty];
        while let Some(ty) = pending.pop() {
            match (self.module.number(ty), self.module.def(ty)) {
                (Some(number), _) if number.width == 64 => return Ok(true),
                (None, Some(inst)) if inst.is(Op::TypeStruct) => pending.extend(inst.tail(2)),
                (None, Some(inst)) if matches!(inst.op(), Op::TypeArray | Op::TypeMatrix) => {
                    pending.push(inst.word(2))
                }
                _ => continue,
            }
            self.step(path)?;
        }
        Ok(false)
    }
}
