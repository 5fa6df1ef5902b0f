//! The arithmetic of 64-bit integers, in that of words. No shift here is by 32 bits or more.

use rspirv::spirv::{GlslStd450Op, Op, StorageClass};

use super::code::{Code, Value, Wide};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::Id;

impl Code<'_, '_, '_> {
    /// `op` on the low words, and on the high ones.
    pub fn each(&mut self, op: Op, a: Wide, b: Wide) -> Wide {
        Wide { low: self.word(op, &[a.low, b.low]), high: self.word(op, &[a.high, b.high]) }
    }

    pub fn not(&mut self, a: Wide) -> Wide {
        Wide { low: self.word(Op::Not, &[a.low]), high: self.word(Op::Not, &[a.high]) }
    }

    pub fn select(&mut self, condition: Id, a: Wide, b: Wide) -> Wide {
        let low = self.word(Op::Select, &[condition, a.low, b.low]);
        Wide { low, high: self.word(Op::Select, &[condition, a.high, b.high]) }
    }

    pub fn equal(&mut self, a: Wide, b: Wide) -> Id {
        let both = [[a.low, b.low], [a.high, b.high]].map(|it| self.test(Op::IEqual, &it));
        self.test(Op::LogicalAnd, &both)
    }

    pub fn less(&mut self, a: Wide, b: Wide, signed: bool) -> Id {
        let is_tied = self.test(Op::IEqual, &[a.high, b.high]);
        let low = self.test(Op::ULessThan, &[a.low, b.low]);
        let high = self.test(if signed { Op::SLessThan } else { Op::ULessThan }, &[a.high, b.high]);
        self.test(Op::Select, &[is_tied, low, high])
    }

    pub fn min(&mut self, a: Wide, b: Wide, signed: bool) -> Wide {
        let is_less = self.less(a, b, signed);
        self.select(is_less, a, b)
    }

    pub fn max(&mut self, a: Wide, b: Wide, signed: bool) -> Wide {
        let is_less = self.less(a, b, signed);
        self.select(is_less, b, a)
    }

    pub fn is_negative(&mut self, a: Wide) -> Id {
        self.test_with(Op::SLessThan, a.high, 0)
    }

    pub fn add(&mut self, a: Wide, b: Wide) -> Wide {
        let Wide { low, high } = self.each(Op::IAdd, a, b);
        let carries = self.test(Op::ULessThan, &[low, a.low]);
        let carry = self.bit(carries);
        Wide { low, high: self.word(Op::IAdd, &[high, carry]) }
    }

    pub fn subtract(&mut self, a: Wide, b: Wide) -> Wide {
        let Wide { low, high } = self.each(Op::ISub, a, b);
        let borrows = self.test(Op::ULessThan, &[a.low, b.low]);
        let borrow = self.bit(borrows);
        Wide { low, high: self.word(Op::ISub, &[high, borrow]) }
    }

    pub fn negate(&mut self, a: Wide) -> Wide {
        let zero = self.constant(0);
        self.subtract(zero, a)
    }

    pub fn negate_if(&mut self, condition: Id, a: Wide) -> Wide {
        let negated = self.negate(a);
        self.select(condition, negated, a)
    }

    /// The whole product of two words.
    fn multiply_words(&mut self, a: Id, b: Id) -> Wide {
        if !self.is_constant {
            let uint = self.words(1);
            let both = self.editor.ty(Op::TypeStruct, &[uint, uint]);
            let product = self.op(Op::UMulExtended, both, &[a, b]);
            return self.unpack(product);
        }
        let [[a0, a1], [b0, b1]] = [a, b].map(|it| {
            [
                self.word_with(Op::BitwiseAnd, it, 0xffff),
                self.word_with(Op::ShiftRightLogical, it, 16),
            ]
        });
        let outer = self.each(Op::IMul, Wide { low: a0, high: a1 }, Wide { low: b0, high: b1 });
        [[a0, b1], [a1, b0]].into_iter().fold(outer, |sum, factors| {
            let inner = self.word(Op::IMul, &factors);
            let low = self.word_with(Op::ShiftLeftLogical, inner, 16);
            let high = self.word_with(Op::ShiftRightLogical, inner, 16);
            self.add(sum, Wide { low, high })
        })
    }

    pub fn multiply(&mut self, a: Wide, b: Wide) -> Wide {
        let Wide { low, high } = self.multiply_words(a.low, b.low);
        let crossed = self.each(Op::IMul, a, Wide { low: b.high, high: b.low });
        let crossed = self.word(Op::IAdd, &[crossed.low, crossed.high]);
        Wide { low, high: self.word(Op::IAdd, &[high, crossed]) }
    }

    /// The lower and the upper half of the whole product.
    pub fn multiply_extended(&mut self, a: Wide, b: Wide, signed: bool) -> [Wide; 2] {
        // A product of words has room for two more words to be added.
        let mut column = |x: Id, y: Id, carries: &[Id]| {
            let product = self.multiply_words(x, y);
            carries.iter().fold(product, |sum, &carry| {
                let carry = self.zero_extend(carry);
                self.add(sum, carry)
            })
        };
        let lowest = column(a.low, b.low, &[]);
        let first = column(a.low, b.high, &[lowest.high]);
        let second = column(a.high, b.low, &[first.low]);
        let mut upper = column(a.high, b.high, &[first.high, second.high]);
        for (factor, other) in [(a, b), (b, a)].into_iter().filter(|_| signed) {
            let (is_negative, less) = (self.is_negative(factor), self.subtract(upper, other));
            upper = self.select(is_negative, less, upper);
        }
        [Wide { low: lowest.low, high: second.low }, upper]
    }

    /// One of the three shifts, by the low six bits of the word `amount`.
    pub fn shift(&mut self, op: Op, a: Wide, amount: Id) -> Wide {
        let is_left = op == Op::ShiftLeftLogical;
        let (forth, back, from, to) = match is_left {
            true => (op, Op::ShiftRightLogical, a.low, a.high),
            false => (Op::ShiftRightLogical, Op::ShiftLeftLogical, a.high, a.low),
        };
        let within = self.word_with(Op::BitwiseAnd, amount, 31);
        // The bits that cross go back by 32 - `within`, in two steps.
        let steps = [self.word_with(back, from, 1), self.word_with(Op::BitwiseXor, within, 31)];
        let parts = [self.word(forth, &[to, within]), self.word(back, &steps)];
        let (to, left) = (self.word(Op::BitwiseOr, &parts), self.word(op, &[from, within]));
        let fill = match op {
            Op::ShiftRightArithmetic => self.word_with(op, from, 31),
            _ => self.uint(0),
        };
        let whole_word = self.word_with(Op::BitwiseAnd, amount, 32);
        let is_far = self.test_with(Op::INotEqual, whole_word, 0);
        let from = self.word(Op::Select, &[is_far, fill, left]);
        let to = self.word(Op::Select, &[is_far, left, to]);
        if is_left { Wide { low: from, high: to } } else { Wide { low: to, high: from } }
    }

    /// The lowest `count` bits, from none to all.
    pub fn mask(&mut self, count: Id) -> Wide {
        let all = self.constant(u64::MAX);
        let above = self.shift(Op::ShiftLeftLogical, all, count);
        let (is_all, some) = (self.test_with(Op::UGreaterThan, count, 63), self.not(above));
        self.select(is_all, all, some)
    }

    /// `FindILsb` or `FindUMsb`, which give -1 for zero.
    pub fn find_bit(&mut self, op: GlslStd450Op, a: Wide) -> Id {
        let uint = self.words(1);
        let [low, high] = [a.low, a.high].map(|it| self.editor.glsl(op, uint, &[it]));
        // This leaves -1 as it is.
        let high = self.word_with(Op::BitwiseOr, high, 32);
        let choice =
            if op == GlslStd450Op::FindILsb { GlslStd450Op::UMin } else { GlslStd450Op::SMax };
        self.editor.glsl(choice, uint, &[low, high])
    }

    /// One step of long division. It moves the top bit of the dividend into the remainder, and a bit
    /// of the quotient into the dividend's other end.
    fn division_step(&mut self, [dividend, remainder]: [Wide; 2], divisor: Wide) -> [Wide; 2] {
        let top = self.word_with(Op::ShiftRightLogical, dividend.high, 31);
        let [mut dividend, mut remainder] = [dividend, remainder].map(|it| self.add(it, it));
        remainder.low = self.word(Op::BitwiseOr, &[remainder.low, top]);
        let is_short = self.less(remainder, divisor, false);
        let (marked, rest) =
            (self.word_with(Op::BitwiseOr, dividend.low, 1), self.subtract(remainder, divisor));
        dividend.low = self.word(Op::Select, &[is_short, dividend.low, marked]);
        [dividend, self.select(is_short, remainder, rest)]
    }

    /// The unsigned quotient and remainder. In a function, it calls the [`division`] `function`.
    pub fn divide(&mut self, function: Id, a: Wide, b: Wide) -> [Wide; 2] {
        if self.is_constant {
            let start = [a, self.constant(0)];
            return (0..64).fold(start, |state, _| self.division_step(state, b));
        }
        let ([a, b], four) = ([a, b].map(|it| self.pack(Value::Wide(it))), self.words(4));
        let both = self.op(Op::FunctionCall, four, &[function, a, b]);
        self.unpack_two(both)
    }

    fn unpack_two(&mut self, four: Id) -> [Wide; 2] {
        let [a, b, c, d] = [0, 1, 2, 3].map(|word| self.word(Op::CompositeExtract, &[four, word]));
        [Wide { low: a, high: b }, Wide { low: c, high: d }]
    }

    fn pack_two(&mut self, [a, b]: [Wide; 2]) -> Id {
        let four = self.words(4);
        self.op(Op::CompositeConstruct, four, &[a.low, a.high, b.low, b.high])
    }

    /// A variable of `count` words, at the start of a new function.
    pub fn local(&mut self, count: u32) -> Id {
        let ty = self.words(count);
        let pointer = self.editor.pointer(StorageClass::Function, ty);
        self.op(Op::Variable, pointer, &[StorageClass::Function as u32])
    }

    /// Runs `step` for each number from 0 to below `count`, which is not 0, in a new function.
    /// `counter` is a [`local`](Self::local) word.
    pub fn repeat(
        &mut self,
        counter: Id,
        count: Id,
        step: impl FnOnce(&mut Code, Id),
    ) -> Result<()> {
        let zero = self.uint(0);
        self.editor.emit(Op::Store, &[counter, zero]);
        self.editor.do_while(|editor| {
            let mut code = Code::in_function(editor);
            let index = code.word(Op::Load, &[counter]);
            step(&mut code, index);
            let next = code.word_with(Op::IAdd, index, 1);
            code.editor.emit(Op::Store, &[counter, next]);
            Ok(code.test(Op::ULessThan, &[next, count]))
        })
    }
}

/// Declares the function that [`Code::divide`] calls. Numbers that fit in a word take a short cut.
pub(super) fn division(editor: &mut Editor) -> Result<Id> {
    let [pair, four] = [2, 4].map(|count| Code::in_function(editor).words(count));
    editor.function("vkmend_divide", four, &[pair, pair], |editor, given| {
        let mut code = Code::in_function(editor);
        let [state, counter] = [4, 1].map(|count| code.local(count));
        let ([a, b], zero) = ([given[0], given[1]].map(|it| code.unpack(it)), code.constant(0));
        let highs = code.word(Op::BitwiseOr, &[a.high, b.high]);
        let (is_small, mut written) = (code.test_with(Op::IEqual, highs, 0), Ok(()));
        let both = editor.if_value(is_small, four, |editor, is_small| {
            let mut code = Code::in_function(editor);
            if is_small {
                let words = [Op::UDiv, Op::UMod].map(|op| code.word(op, &[a.low, b.low]));
                return code.pack_two(words.map(|low| Wide { low, ..zero }));
            }
            let (start, steps) = (code.pack_two([a, zero]), code.uint(64));
            code.editor.emit(Op::Store, &[state, start]);
            written = code.repeat(counter, steps, |code, _| {
                let old = code.op(Op::Load, four, &[state]);
                let old = code.unpack_two(old);
                let new = code.division_step(old, b);
                let new = code.pack_two(new);
                code.editor.emit(Op::Store, &[state, new]);
            });
            code.op(Op::Load, four, &[state])
        });
        written.map(|()| Some(both))
    })
}
