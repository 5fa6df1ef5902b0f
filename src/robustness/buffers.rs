//! Checks an access to a buffer against the buffer's range.

use rspirv::spirv::{Capability, Op};

use super::offsets::{Base, Pointer, Term, enter_element};
use super::spans;
use super::tables::{Descriptor, NAME, narrow};
use super::{Dummy, Pass};
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::limits;
use crate::module::{Id, Instruction, Number, Scalar};

/// Bits of an instruction's memory operands.
const ALIGNED: u32 = 0x2;
const MAKE_AVAILABLE: u32 = 0x8;
const MAKE_VISIBLE: u32 = 0x10;
const CORE_OPERANDS: u32 = 0x3f;

impl Pass<'_, '_> {
    /// Whether a pointer lies within its buffer's range or at its end, and the bytes that are left
    /// if so. No index is multiplied before it is known to be small, so none wraps into range.
    fn check(&mut self, inst: Instruction, pointer: &Pointer, wants_rest: bool) -> (Id, Id) {
        let descriptor = match pointer.base {
            Base::Start(descriptor) => descriptor,
            Base::Span(span) => Descriptor::Computed(spans::rest(self.editor.before(inst), span)),
        };
        let range = self.tables.word(&mut self.editor, inst, descriptor);
        let editor = &mut self.editor;
        let (boolean, uint) = (editor.boolean(), editor.scalar(Scalar::Unsigned));
        let Ok(fixed) = u32::try_from(pointer.fixed).map(|it| editor.uint(it)) else {
            return (editor.constant(Op::ConstantFalse, boolean, &[]), range);
        };
        let mut inside = editor.value(Op::ULessThanEqual, boolean, &[fixed, range]);
        let (mut rest, mut taken) = (range, (fixed, None));
        let mut take = |editor: &mut Editor, (count, stride): (Id, Option<Id>)| {
            let bytes = stride.map_or(count, |it| editor.value(Op::IMul, uint, &[count, it]));
            rest = editor.value(Op::ISub, uint, &[rest, bytes]);
            rest
        };
        for (at, &Term { index, stride, is_length }) in pointer.terms.iter().enumerate() {
            let (left, stride) = (take(editor, taken), editor.uint(stride));
            let mut index = narrow(editor, index);
            if is_length {
                let one = editor.uint(1);
                index = editor.value(Op::ISub, uint, &[index, one]);
            }
            let most = editor.value(Op::UDiv, uint, &[left, stride]);
            inside = if at == 0 && pointer.fixed > 0 {
                // This count is the same for every index, which then takes one comparison.
                let (zero, one) = (editor.uint(0), editor.uint(1));
                let count = editor.value(Op::IAdd, uint, &[most, one]);
                let count = editor.value(Op::Select, uint, &[inside, count, zero]);
                editor.value(Op::ULessThan, boolean, &[index, count])
            } else {
                let fits = editor.value(Op::ULessThanEqual, boolean, &[index, most]);
                editor.value(Op::LogicalAnd, boolean, &[inside, fits])
            };
            taken = (index, Some(stride));
        }
        (inside, if wants_rest { take(editor, taken) } else { range })
    }

    /// A pointer to the end of what `pointer` points to.
    fn end(&mut self, inst: Instruction, mut pointer: Pointer) -> Result<Pointer> {
        let module = self.module;
        let unknown = || module.invalid(inst, "what it reaches in a buffer has no size");
        self.layouts.pass_over(module, &mut pointer).ok_or_else(unknown)?;
        Ok(pointer)
    }

    /// Whether all that a pointer points to is within range. It leaves the cursor before `inst`.
    fn is_inside(&mut self, inst: Instruction, pointer: Pointer) -> Result<Id> {
        let end = self.end(inst, pointer)?;
        Ok(self.check(inst, &end, false).0)
    }

    /// A load, a store or an atomic.
    pub(super) fn access(&mut self, inst: Instruction, pointer: Pointer) -> Result<()> {
        let mut end = self.end(inst, pointer)?;
        if !self.blocks.may_run(inst) {
            return Ok(());
        }
        if let Base::Start(descriptor) = end.base {
            let least = match end.terms[..] {
                [] => end.fixed.try_into().ok(),
                _ => self.needs.is_left_to_driver(descriptor).then_some(1),
            };
            let dummy = inst.is(Op::Load).then_some(Dummy::Buffer);
            if self.needs.is_null(descriptor) {
                let word = self.editor.uint(0);
                self.editor.name(word, NAME);
                end.base = Base::Start(Descriptor::Computed(word));
            } else if least.is_some_and(|least| self.needs.assume(descriptor, least, dummy)) {
                return Ok(());
            }
        }
        let inside = self.check(inst, &end, false).0;
        match inst.result_type().map(|ty| (ty, self.module.number(ty))) {
            None => self.editor.guard(inst, inside, 0),
            Some((_, Some(number))) if inst.is(Op::Load) => {
                zero_unless(&mut self.editor, inst, inside, number)
            }
            Some((ty, _)) => {
                let zero = self.zero(ty)?;
                self.editor.guard(inst, inside, zero);
            }
        }
        Ok(())
    }

    /// An `OpCopyMemory` to a buffer, from one, or both.
    pub(super) fn copy_memory(&mut self, inst: Instruction) -> Result<()> {
        let [target, source] = [1, 2].map(|at| self.buffer(inst.word(at)));
        let ty = source.as_ref().map_or(0, |it| it.ty);
        let target = target.map(|it| self.is_inside(inst, it)).transpose()?;
        let Some(source) = source.map(|it| self.is_inside(inst, it)).transpose()? else {
            target.into_iter().for_each(|inside| self.editor.guard(inst, inside, 0));
            return Ok(());
        };
        let (zero, editor) = (self.zero(ty)?, &mut self.editor);
        let boolean = editor.boolean();
        let outside = editor.value(Op::LogicalNot, boolean, &[source]);
        let [copies, clears] = [source, outside].map(|it| {
            target.map_or(it, |target| editor.value(Op::LogicalAnd, boolean, &[it, target]))
        });
        // The first memory operands are the target's, or those of both pointers.
        let mask = inst.word(3) & CORE_OPERANDS & !MAKE_VISIBLE;
        let extra = (mask & (ALIGNED | MAKE_AVAILABLE)).count_ones() as usize;
        let operands = [mask].into_iter().chain(inst.tail(4).iter().copied().take(extra));
        let store: Vec<_> = [inst.word(1), zero].into_iter().chain(operands).collect();
        editor.if_then(clears, |editor| editor.emit(Op::Store, &store));
        editor.guard(inst, copies, 0);
        Ok(())
    }

    /// Has a `Modf` or `Frexp` store to a private variable, which is copied if the pointer allows.
    pub(super) fn store_part(&mut self, inst: Instruction, pointer: Pointer) -> Result<()> {
        let ty = pointer.ty;
        let (inside, editor) = (self.is_inside(inst, pointer)?, &mut self.editor);
        let part = self.tables.private(editor, ty);
        editor.set_word(inst, 6, part);
        editor
            .after(inst)
            .if_then(inside, |editor| editor.emit(Op::CopyMemory, &[inst.word(6), part]));
        Ok(())
    }

    /// The zero of a type, made at the cursor.
    fn zero(&mut self, ty: Id) -> Result<Id> {
        let (module, editor) = (self.module, &mut self.editor);
        let Some(inst) = module.def(ty).filter(|_| self.holds_address.get(ty)) else {
            let column = module.def_as(ty, Op::TypeMatrix).and_then(|it| module.number(it.word(2)));
            if column.is_some_and(|it| it.width < 32) {
                editor.capability(Capability::Float16);
            }
            return Ok(editor.null(ty));
        };
        // No null constant may hold a device address.
        let parts = match inst.op() {
            Op::TypeStruct => {
                inst.tail(2).iter().map(|&it| self.zero(it)).collect::<Result<_>>()?
            }
            Op::TypeArray => {
                let length = module.default_value(inst.word(3)).and_then(|it| it.try_into().ok());
                vec![
                    self.zero(inst.word(2))?;
                    length.unwrap_or(usize::MAX).min(limits::INSTRUCTION_WORDS)
                ]
            }
            _ => {
                let halves = editor.numbers(Scalar::Unsigned, 2);
                let halves = editor.null(halves);
                if module.version() < (1, 5) {
                    editor.extension("SPV_KHR_physical_storage_buffer");
                }
                return Ok(editor.value(Op::Bitcast, ty, &[halves]));
            }
        };
        self.zeroed_parts += parts.len();
        if self.zeroed_parts > limits::INSTRUCTION_WORDS + module.words().len() {
            let what = "parts in loads of structures and arrays that hold device addresses";
            return Err(Error::limit(what, limits::INSTRUCTION_WORDS).at(module.site(inst)));
        }
        Ok(self.editor.value(Op::CompositeConstruct, ty, &parts))
    }

    pub(super) fn array_length(&mut self, inst: Instruction, mut pointer: Pointer) -> Result<()> {
        let module = self.module;
        let stride = (self.layouts.enter_member(module, &mut pointer, inst.word(4) as usize))
            .and_then(|()| enter_element(module, &mut pointer))
            .ok_or_else(|| module.invalid(inst, "it measures no array with a stride"))?;
        let (inside, rest) = self.check(inst, &pointer, true);
        let editor = &mut self.editor;
        let (uint, stride, zero) =
            (editor.scalar(Scalar::Unsigned), editor.uint(stride), editor.uint(0));
        let length = editor.value(Op::UDiv, uint, &[rest, stride]);
        if inst.word(1) == uint {
            editor.replace(inst).emit(Op::Select, &[uint, inst.word(2), inside, length, zero]);
        } else {
            let length = editor.value(Op::Select, uint, &[inside, length, zero]);
            editor.replace(inst).emit(Op::UConvert, &[inst.word(1), inst.word(2), length]);
        }
        Ok(())
    }
}

/// Has a load give zero unless `inside`. No branch keeps a driver from hoisting a uniform load.
fn zero_unless(editor: &mut Editor, load: Instruction, inside: Id, number: Number) {
    let (ty, result, loaded) = (load.word(1), load.word(2), editor.id());
    editor.set_word(load, 2, loaded);
    editor.inherit(result, loaded);
    let inside = editor.after(load).splat_condition(inside, number.count);
    if number.width >= 32 {
        let zero = editor.null(ty);
        return editor.emit(Op::Select, &[ty, result, inside, loaded, zero]);
    }
    // A module that only stores small numbers may do nothing with them but convert them.
    let convert = match number.scalar {
        Scalar::Float => Op::FConvert,
        Scalar::Signed => Op::SConvert,
        Scalar::Unsigned => Op::UConvert,
    };
    let wide = editor.numbers(number.scalar, number.count);
    let (widened, zero) = (editor.value(convert, wide, &[loaded]), editor.null(wide));
    let chosen = editor.value(Op::Select, wide, &[inside, widened, zero]);
    editor.emit(convert, &[ty, result, chosen]);
}
