//! Subgroup operations on 64-bit integers, which `shaderSubgroupExtendedTypes` allows.

use rspirv::spirv::{self, GroupOperation, Op};

use super::code::{Code, Value, Wide};
use super::{Lowering, wide_value};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, Instruction};

/// Whether `inst` is a subgroup operation.
pub(super) fn is_one(inst: Instruction) -> bool {
    use Op::*;
    (GroupNonUniformElect as u16..=GroupNonUniformQuadSwap as u16).contains(&inst.opcode())
        || matches!(
            inst.op(),
            GroupNonUniformRotateKHR
                | SubgroupFirstInvocationKHR
                | SubgroupReadInvocationKHR
                | SubgroupAllEqualKHR
        )
}

/// The index of the word that holds the value.
fn value_word(inst: Instruction) -> usize {
    use Op::*;
    match inst.op() {
        SubgroupFirstInvocationKHR | SubgroupReadInvocationKHR | SubgroupAllEqualKHR => 3,
        _ if (GroupNonUniformIAdd as u16..=GroupNonUniformLogicalXor as u16)
            .contains(&inst.opcode()) =>
        {
            5
        }
        _ => 4,
    }
}

impl Lowering<'_, '_> {
    pub(super) fn subgroup(&mut self, inst: Instruction) -> Result<()> {
        use Op::*;
        let (module, at) = (self.module, value_word(inst));
        if wide_value(module, inst.word(at)).is_none() {
            self.narrow_operands(inst);
            return Ok(());
        }
        let mut code = Code::in_function(self.editor.replace(inst));
        let mut operands = inst.tail(3).to_vec();
        for id in operands.iter_mut().skip(at - 2).filter(|it| wide_value(module, **it).is_some()) {
            *id = code.index(*id);
        }
        let components = code.components(inst.word(at));
        let is_serial = matches!(
            inst.op(),
            GroupNonUniformIMul
                | GroupNonUniformSMin
                | GroupNonUniformUMin
                | GroupNonUniformSMax
                | GroupNonUniformUMax
        );
        let key = [inst.op() as u32, inst.word(4), operands.get(3).copied().unwrap_or(0)];
        if is_serial && inst.word(4) > GroupOperation::ClusteredReduce as u32 {
            return Err(module.unsupported(inst, "it reduces 64-bit integers by partitions"));
        }
        let declare = |editor: &mut Editor| declare_serial(editor, inst.op(), &operands);
        let serial = is_serial.then(|| self.function(key, declare)).transpose()?;

        let mut code = Code::in_function(&mut self.editor);
        let pair = code.words(2);
        let mut apply = |code: &mut Code, ty: Id, value: Id| {
            operands[at - 3] = value;
            code.op(inst.op(), ty, &operands)
        };
        let components = components.into_iter().map(|it| it.id);
        let values: Vec<_> = match (inst.op(), serial) {
            (_, Some(serial)) => components
                .map(|it| Value::Whole(code.op(FunctionCall, pair, &[serial, it])))
                .collect(),
            (GroupNonUniformIAdd, _) => {
                components.map(|it| Value::Wide(code.sum(it, &mut apply))).collect()
            }
            (GroupNonUniformAllEqual | SubgroupAllEqualKHR, _) => {
                let words = components.map(|it| code.unpack(it)).flat_map(|it| [it.low, it.high]);
                let words: Vec<_> = words.collect();
                let each: Vec<_> =
                    words.iter().map(|&it| apply(&mut code, inst.word(1), it)).collect();
                let all = each.into_iter().reduce(|a, b| code.test(LogicalAnd, &[a, b]));
                all.map(Value::Whole).into_iter().collect()
            }
            // The rest move bits or combine them one by one.
            _ => components.map(|it| Value::Whole(apply(&mut code, pair, it))).collect(),
        };
        code.finish(inst, &values);
        Ok(())
    }
}

impl Code<'_, '_, '_> {
    /// Adds up the low word in halves, whose sums cannot wrap, and then carries.
    fn sum(&mut self, pair: Id, add_up: &mut impl FnMut(&mut Code, Id, Id) -> Id) -> Wide {
        let (Wide { low, high }, three) = (self.unpack(pair), self.words(3));
        let lower = self.word_with(Op::BitwiseAnd, low, 0xffff);
        let upper = self.word_with(Op::ShiftRightLogical, low, 16);
        let parts = self.op(Op::CompositeConstruct, three, &[lower, upper, high]);
        let sums = add_up(self, three, parts);
        let [low, upper, high] = [0, 1, 2].map(|it| self.word(Op::CompositeExtract, &[sums, it]));
        let middle = Wide {
            low: self.word_with(Op::ShiftLeftLogical, upper, 16),
            high: self.word_with(Op::ShiftRightLogical, upper, 16),
        };
        self.add(Wide { low, high }, middle)
    }
}

/// A function for a product, a minimum or a maximum, given its instruction's `operands`. The active
/// invocations hand round their values in turn, and each combines those that its result takes in.
fn declare_serial(editor: &mut Editor, op: Op, operands: &[u32]) -> Result<Id> {
    use GroupOperation::{ClusteredReduce, ExclusiveScan, InclusiveScan, Reduce};
    use Op::*;
    let (scope, kind, cluster) = (operands[0], operands[1], operands.get(3).copied());
    let pair = Code::in_function(editor).words(2);
    editor.capability(spirv::Capability::GroupNonUniformArithmetic);
    editor.function("vkmend_subgroup_64", pair, &[pair], |editor, given| {
        let mut code = Code::in_function(editor);
        let [result, counter] = [2, 1].map(|count| code.local(count));
        let (own, zero, one) = (code.unpack(given[0]), code.constant(0), code.uint(1));
        let reduce = |code: &mut Code, op: Op, ty: Id, value: Id| match cluster {
            Some(size) => code.op(op, ty, &[scope, ClusteredReduce as u32, value, size]),
            None => code.op(op, ty, &[scope, Reduce as u32, value]),
        };
        let uint = code.words(1);
        let active = code.word(GroupNonUniformIAdd, &[scope, Reduce as u32, one]);
        // The number of this invocation among the active ones of its cluster.
        let rank = code.word(GroupNonUniformIAdd, &[scope, ExclusiveScan as u32, one]);
        let first = reduce(&mut code, GroupNonUniformUMin, uint, rank);
        let rank = code.word(ISub, &[rank, first]);
        let taken = match GroupOperation::from_u32(kind) {
            Some(ExclusiveScan) => rank,
            Some(InclusiveScan) => code.word_with(IAdd, rank, 1),
            _ => reduce(&mut code, GroupNonUniformIAdd, uint, one),
        };
        let identity = code.constant(match op {
            GroupNonUniformIMul => 1,
            GroupNonUniformUMin => u64::MAX,
            GroupNonUniformSMin => i64::MAX as u64,
            GroupNonUniformSMax => i64::MIN as u64,
            _ => 0,
        });
        let start = code.pack(Value::Wide(identity));
        code.editor.emit(Store, &[result, start]);
        code.repeat(counter, active, |code, turn| {
            let is_own = code.test(IEqual, &[turn, rank]);
            let offered = code.select(is_own, own, zero);
            let offered = code.pack(Value::Wide(offered));
            let next = reduce(code, GroupNonUniformBitwiseOr, pair, offered);
            let old = code.op(Load, pair, &[result]);
            let [old, next] = [old, next].map(|it| code.unpack(it));
            let is_taken = code.test(ULessThan, &[turn, taken]);
            let next = code.select(is_taken, next, identity);
            let new = match op {
                GroupNonUniformIMul => code.multiply(old, next),
                GroupNonUniformUMin | GroupNonUniformSMin => {
                    code.min(old, next, op == GroupNonUniformSMin)
                }
                _ => code.max(old, next, op == GroupNonUniformSMax),
            };
            let new = code.pack(Value::Wide(new));
            code.editor.emit(Store, &[result, new]);
        })?;
        Ok(Some(code.op(Load, pair, &[result])))
    })
}
