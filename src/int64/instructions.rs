//! Decides what becomes of each instruction.

use rspirv::spirv::Op;

use super::code::{Code, Value};
use super::components::{Operation, divides};
use super::{Lowering, arithmetic, subgroups, wide, wide_value};
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::limits;
use crate::module::{Id, Instruction};

impl Lowering<'_, '_> {
    /// Lowers an instruction of a function, or an `OpSpecConstantOp`.
    pub(super) fn instruction(&mut self, inst: Instruction) -> Result<()> {
        use Op::*;
        let (module, is_constant) = (self.module, inst.is(SpecConstantOp));
        let (op, first) = match is_constant {
            true => (Op::from_u32(inst.word(3)).unwrap_or(Nop), 4),
            false => (inst.op(), 3),
        };
        let is_wide = inst.result_type().is_some_and(|ty| wide(module, ty).is_some());
        let mut has_wide = is_wide;
        inst.for_each_possible_id(|_, id| has_wide |= wide_value(module, id).is_some());
        match op {
            AccessChain
            | InBoundsAccessChain
            | PtrAccessChain
            | InBoundsPtrAccessChain
            | CopyObject
                if !is_wide && !is_constant =>
            {
                self.derive_pointer(inst)
            }
            _ if !has_wide || module.is_non_semantic(inst) => self.replace_types(inst),
            // These take or give a `uvec2` as well.
            Function
            | FunctionParameter
            | FunctionCall
            | ReturnValue
            | Variable
            | Undef
            | Phi
            | CopyObject
            | ReadClockKHR
            | ConvertUToAccelerationStructureKHR => self.replace_types(inst),
            Load | Store | CompositeExtract | CompositeInsert => self.transfer(inst, op, first),
            CompositeConstruct if !is_wide => self.transfer(inst, op, first),
            CompositeConstruct | VectorShuffle | VectorExtractDynamic | VectorInsertDynamic
                if is_wide =>
            {
                let mut code = Code { editor: self.editor.replace(inst), is_constant };
                let values = code.rearrange(op, inst.tail(first));
                code.finish(
                    inst,
                    &values.ok_or_else(|| module.invalid(inst, "its operands are amiss"))?,
                );
            }
            VectorExtractDynamic | VectorInsertDynamic => self.narrow_operands(inst),
            Bitcast | ConvertUToPtr | ConvertPtrToU if !is_constant => {
                Code::in_function(self.editor.replace(inst)).bitcast(inst)
            }
            IAddCarry | ISubBorrow | UMulExtended | SMulExtended if !is_constant => {
                self.two_results(inst)
            }
            PtrDiff
            | GroupNonUniformBallotBitCount
            | GroupNonUniformBallotFindLSB
            | GroupNonUniformBallotFindMSB
            | ImageQuerySize
            | ImageQuerySizeLod
            | ImageQueryLevels
            | ImageQuerySamples
                if is_wide && !is_constant =>
            {
                self.widen_result(inst)
            }
            _ if subgroups::is_one(inst) => self.subgroup(inst)?,
            _ if takes_small_numbers(op) && !is_wide => self.narrow_operands(inst),
            _ => self.by_components(inst, op, first)?,
        }
        Ok(())
    }

    /// The function under `key`, which `declare` writes if there is none yet.
    pub(super) fn function(
        &mut self,
        key: [u32; 3],
        declare: impl FnOnce(&mut Editor) -> Result<Id>,
    ) -> Result<Id> {
        if let Some(&function) = self.functions.get(&key) {
            return Ok(function);
        }
        let function = declare(&mut self.editor)?;
        self.functions.insert(key, function);
        Ok(function)
    }

    fn by_components(&mut self, inst: Instruction, op: Op, first: usize) -> Result<()> {
        let (module, is_constant) = (self.module, inst.is(Op::SpecConstantOp));
        let unknown = || module.unsupported(inst, "it takes or gives a 64-bit integer");
        let ty = inst.result_type().ok_or_else(unknown)?;
        let vector = module.def_as(ty, Op::TypeVector);
        let (ty, count) =
            vector.map_or((ty, 1), |it| (it.word(2), it.word(3).clamp(1, 16) as usize));
        let mut operation = Operation { op, glsl: module.glsl_op(inst), ty, division: 0 };
        if divides(op) && is_constant {
            self.constant_divisions += count;
            if self.constant_divisions > limits::CONSTANT_DIVISIONS {
                let what = "64-bit divisions in specialization constants";
                return Err(Error::limit(what, limits::CONSTANT_DIVISIONS));
            }
        } else if divides(op) {
            operation.division = self.function([Op::UDiv as u32, 0, 0], arithmetic::division)?;
        }
        let mut code = Code { editor: self.editor.replace(inst), is_constant };
        let operands = inst.tail(if op == Op::ExtInst { 5 } else { first });
        // No such instruction has more than four. One that is a scalar serves every component.
        let operands: Vec<_> = operands.iter().take(5).map(|&it| code.components(it)).collect();
        let compute = |index: usize| {
            let own: Vec<_> = operands.iter().map(|all| all[index.min(all.len() - 1)]).collect();
            code.compute(operation, &own)
        };
        let values = (0..count).map(compute).collect::<Option<Vec<_>>>().ok_or_else(unknown)?;
        code.finish(inst, &values);
        Ok(())
    }

    fn two_results(&mut self, inst: Instruction) {
        let mut code = Code::in_function(self.editor.replace(inst));
        let [a, b] = [3, 4].map(|word| code.components(inst.word(word)));
        let mut members = [Vec::new(), Vec::new()];
        for (a, b) in a.into_iter().zip(b) {
            let [a, b] = [a, b].map(|it| code.unpack(it.id));
            for (member, value) in members.iter_mut().zip(code.compute_two(inst.op(), a, b)) {
                member.push(code.pack(Value::Wide(value)));
            }
        }
        let old = self.module.def(inst.word(1)).map_or(0, |it| it.word(2));
        let ty = if self.has_layout.get(inst.word(1)) { self.strided.get(old) } else { old };
        let members = members.map(|parts| match parts[..] {
            [scalar] => scalar,
            _ => code.op(Op::CompositeConstruct, ty, &parts),
        });
        code.define(Op::CompositeConstruct, [inst.word(1), inst.word(2)], &members);
    }

    /// Has an instruction that counts something do so in words.
    fn widen_result(&mut self, inst: Instruction) {
        let count = self.module.number(inst.word(1)).map_or(1, |it| it.count);
        let (mut code, narrow) =
            (Code::in_function(&mut self.editor), self.module.def(inst.word(1)));
        let (ty, result) = (code.words(count), code.editor.id());
        code.editor.after(inst);
        let component = narrow.filter(|_| count > 1).map_or(inst.word(1), |it| it.word(2));
        let extend = |index: u32| {
            let word =
                if count == 1 { result } else { code.word(Op::CompositeExtract, &[result, index]) };
            code.fit(word, component, inst.is(Op::PtrDiff))
        };
        let values: Vec<_> = (0..count).map(extend).collect();
        code.finish(inst, &values);
        self.narrow_operands(inst);
        self.editor.set_word(inst, 1, ty);
        self.editor.set_word(inst, 2, result);
    }

    /// An `OpSwitch` on 64 bits becomes one on the number of the case. `previous` stands before it.
    pub(super) fn switch(&mut self, previous: Instruction, inst: Instruction) {
        if wide_value(self.module, inst.word(1)).is_none() {
            return;
        }
        let start = if previous.is(Op::SelectionMerge) { previous } else { inst };
        let mut code = Code::in_function(self.editor.before(start));
        let (selector, mut chosen) = (code.unpack(inst.word(1)), code.uint(0));
        let mut cases = Vec::new();
        for (number, case) in (1..).zip(inst.tail(3).chunks_exact(3)) {
            let literal = code.constant(u64::from(case[1]) << 32 | u64::from(case[0]));
            let operands = [code.equal(selector, literal), code.uint(number), chosen];
            chosen = code.word(Op::Select, &operands);
            cases.extend([number, case[2]]);
        }
        self.editor.replace(inst).emit_parts(Op::Switch, &[&[chosen, inst.word(2)], &cases]);
    }
}

/// These may have a 64-bit level of detail, sample or stream.
fn takes_small_numbers(op: Op) -> bool {
    use Op::*;
    matches!(op, ImageFetch | ImageRead | ImageWrite | ImageTexelPointer | ImageQuerySizeLod)
        || matches!(op, ImageSparseFetch | ImageSparseRead | EmitStreamVertex | EndStreamPrimitive)
}
