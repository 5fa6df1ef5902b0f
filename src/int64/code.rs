//! Writes operations on words, either as a function's code or as specialization constants.

use rspirv::spirv::Op;

use super::wide;
use crate::editor::Editor;
use crate::module::{Id, Instruction, Number, Scalar};

/// A 64-bit integer, as its two unsigned words.
#[derive(Clone, Copy)]
pub(super) struct Wide {
    pub low: Id,
    pub high: Id,
}

/// A scalar, or one component of a vector.
#[derive(Clone, Copy)]
pub(super) struct Component {
    pub id: Id,
    /// Its type before the pass.
    pub ty: Id,
}

/// What an operation gives for one component.
#[derive(Clone, Copy)]
pub(super) enum Value {
    Wide(Wide),
    /// One that already has its new type.
    Whole(Id),
}

pub(super) struct Code<'e, 'm, 'a> {
    pub editor: &'e mut Editor<'m, 'a>,
    /// The cursor is among the globals. Only what `OpSpecConstantOp` allows can be written there,
    /// and no constant that may be declared later can be shared.
    pub is_constant: bool,
}

impl<'e, 'm, 'a> Code<'e, 'm, 'a> {
    pub fn in_function(editor: &'e mut Editor<'m, 'a>) -> Self {
        Code { editor, is_constant: false }
    }

    /// The type of `count` unsigned words.
    pub fn words(&mut self, count: u32) -> Id {
        self.editor.numbers(Scalar::Unsigned, count)
    }

    /// Writes `op`, with a result of its own.
    pub fn define(&mut self, op: Op, [ty, id]: [Id; 2], operands: &[u32]) -> Id {
        match (self.is_constant, op) {
            (false, _) => self.editor.emit_parts(op, &[&[ty, id], operands]),
            (true, Op::CompositeConstruct) => {
                self.editor.emit_parts(Op::SpecConstantComposite, &[&[ty, id], operands]);
            }
            _ => self.editor.emit_parts(Op::SpecConstantOp, &[&[ty, id, op as u32], operands]),
        }
        id
    }

    pub fn op(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.editor.id();
        self.define(op, [ty, id], operands)
    }

    pub fn uint(&mut self, value: u32) -> Id {
        let uint = self.words(1);
        match self.is_constant {
            true => self.editor.value(Op::Constant, uint, &[value]),
            false => self.editor.uint(value),
        }
    }

    /// An operation that gives a word.
    pub fn word(&mut self, op: Op, operands: &[Id]) -> Id {
        let uint = self.words(1);
        self.op(op, uint, operands)
    }

    /// An operation on a word and a constant, which gives a word.
    pub fn word_with(&mut self, op: Op, word: Id, constant: u32) -> Id {
        let constant = self.uint(constant);
        self.word(op, &[word, constant])
    }

    /// An operation that gives a Boolean.
    pub fn test(&mut self, op: Op, operands: &[Id]) -> Id {
        let boolean = self.editor.boolean();
        self.op(op, boolean, operands)
    }

    pub fn test_with(&mut self, op: Op, word: Id, constant: u32) -> Id {
        let constant = self.uint(constant);
        self.test(op, &[word, constant])
    }

    /// 1 if `condition` holds, and otherwise 0.
    pub fn bit(&mut self, condition: Id) -> Id {
        let operands = [condition, self.uint(1), self.uint(0)];
        self.word(Op::Select, &operands)
    }

    pub fn constant(&mut self, value: u64) -> Wide {
        Wide { low: self.uint(value as u32), high: self.uint((value >> 32) as u32) }
    }

    pub fn zero_extend(&mut self, low: Id) -> Wide {
        Wide { low, high: self.uint(0) }
    }

    /// The words of a `uvec2`.
    pub fn unpack(&mut self, pair: Id) -> Wide {
        if let Some(value) = self.editor.module().integer(pair) {
            return self.constant(value as u64);
        }
        let [low, high] = [0, 1].map(|word| self.word(Op::CompositeExtract, &[pair, word]));
        Wide { low, high }
    }

    pub fn pack(&mut self, value: Value) -> Id {
        match value {
            Value::Wide(Wide { low, high }) => {
                let pair = self.words(2);
                self.op(Op::CompositeConstruct, pair, &[low, high])
            }
            Value::Whole(id) => id,
        }
    }

    /// The type that takes the place of `ty`. A vector keeps its id.
    pub fn new_type(&mut self, ty: Id) -> Id {
        let is_pair = wide(self.editor.module(), ty).is_some_and(|it| it.count == 1);
        if is_pair { self.words(2) } else { ty }
    }

    /// The components of one of the module's vectors, or just a scalar.
    pub fn components(&mut self, value: Id) -> Vec<Component> {
        let module = self.editor.module();
        let ty = module.type_of(value).unwrap_or(0);
        let Some(vector) = module.def_as(ty, Op::TypeVector) else {
            return vec![Component { id: value, ty }];
        };
        let (ty, count) = (vector.word(2), vector.word(3).clamp(1, 16));
        let is_listed = |it: &Instruction| {
            matches!(it.op(), Op::ConstantComposite | Op::SpecConstantComposite)
                && it.tail(3).len() == count as usize
        };
        let (listed, new) = (module.def(value).filter(is_listed), self.new_type(ty));
        let component = |index: u32| match listed {
            Some(inst) => inst.word(3 + index as usize),
            None => self.op(Op::CompositeExtract, new, &[value, index]),
        };
        (0..count).map(component).map(|id| Component { id, ty }).collect()
    }

    pub fn number(&self, component: Component) -> Option<Number> {
        self.editor.module().number(component.ty)
    }

    /// An integer of any width as 64 bits.
    pub fn extend(&mut self, integer: Component, signed: bool) -> Wide {
        let low = match self.number(integer).map_or(32, |it| it.width) {
            64 => return self.unpack(integer.id),
            32 if integer.ty == self.words(1) => integer.id,
            32 => self.word(Op::BitwiseOr, &[integer.id; 2]),
            _ => self.word(if signed { Op::SConvert } else { Op::UConvert }, &[integer.id]),
        };
        match signed {
            true => Wide { low, high: self.word_with(Op::ShiftRightArithmetic, low, 31) },
            false => self.zero_extend(low),
        }
    }

    /// A small integer of any width as a word, such as an index or a count of bits.
    pub fn small(&mut self, integer: Component) -> Id {
        match self.editor.module().integer(integer.id) {
            Some(value) => self.uint(value as u32),
            None => self.extend(integer, true).low,
        }
    }

    /// A word as an integer of the old type `ty`.
    pub fn fit(&mut self, word: Id, ty: Id, signed: bool) -> Value {
        match self.editor.module().number(ty).map_or(32, |it| it.width) {
            64 => {
                let uint = self.words(1);
                Value::Wide(self.extend(Component { id: word, ty: uint }, signed))
            }
            32 => Value::Whole(self.op(Op::BitwiseOr, ty, &[word; 2])),
            _ => Value::Whole(self.op(Op::SConvert, ty, &[word])),
        }
    }

    /// Gives the result of `inst` these values for its components.
    pub fn finish(&mut self, inst: Instruction, values: &[Value]) {
        let head = [self.new_type(inst.word(1)), inst.word(2)];
        match *values {
            [Value::Wide(it)] => self.define(Op::CompositeConstruct, head, &[it.low, it.high]),
            [Value::Whole(id)] if !self.is_constant => self.define(Op::CopyObject, head, &[id]),
            // No constant can be a copy.
            [Value::Whole(id)] if head[0] != self.editor.boolean() => {
                self.define(Op::BitwiseOr, head, &[id; 2])
            }
            [Value::Whole(id)] => self.define(Op::LogicalOr, head, &[id; 2]),
            _ => {
                let parts: Vec<_> = values.iter().map(|&value| self.pack(value)).collect();
                self.define(Op::CompositeConstruct, head, &parts)
            }
        };
    }
}
