//! Works out where an access to a buffer ends, and checks that against the buffer's range.

use std::collections::BTreeMap;

use rspirv::spirv::{Capability, Decoration, Op};

use super::Pass;
use super::tables::{Descriptor, narrow};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, IdMap, Instruction, Module, Number, Scalar, Section};

/// A pointer into a buffer. Its offset is `fixed`, plus each index times its stride.
#[derive(Clone)]
pub struct Pointer {
    descriptor: Descriptor,
    ty: Id,
    /// The layout of the member that it is in.
    member: Member,
    /// It points to a column of a matrix.
    is_column: bool,
    fixed: u64,
    terms: Vec<Term>,
}

#[derive(Clone, Copy)]
struct Term {
    index: Id,
    stride: u32,
    /// The id is an array's length, and its last element is meant.
    is_length: bool,
}

#[derive(Clone, Copy, Default)]
struct Member {
    offset: u32,
    matrix_stride: u32,
    row_major: bool,
}

impl Pointer {
    pub fn new(descriptor: Descriptor, ty: Id) -> Self {
        let (member, terms) = (Member::default(), Vec::new());
        Self { descriptor, ty, member, is_column: false, fixed: 0, terms }
    }

    fn advance(&mut self, elements: u64, stride: u32) {
        self.fixed = self.fixed.saturating_add(elements.saturating_mul(stride.into()));
    }
}

pub struct Layouts {
    /// The members of each structure, and which of them lies last.
    structures: BTreeMap<Id, (Vec<Member>, usize)>,
    /// The types that are or hold a device address, and so have no null constant.
    has_address: IdMap<bool>,
}

impl Layouts {
    pub fn new(module: &Module) -> Self {
        let mut has_address = module.id_map();
        for inst in module.section(Section::Globals) {
            let holds = match inst.op() {
                Op::TypePointer | Op::TypeForwardPointer => true,
                Op::TypeStruct | Op::TypeArray => has_address.has_any(inst.tail(2)),
                _ => false,
            };
            holds.then(|| has_address.set(inst.word(1), true));
        }
        Self { structures: BTreeMap::new(), has_address }
    }

    fn structure(&mut self, module: &Module, ty: Instruction) -> &(Vec<Member>, usize) {
        self.structures.entry(ty.word(1)).or_insert_with(|| {
            let mut members = vec![Member::default(); ty.tail(2).len()];
            for it in module.decorations(ty.word(1)) {
                match it.member.and_then(|at| members.get_mut(at as usize)) {
                    Some(member) if it.is(Decoration::Offset) => member.offset = it.value(),
                    Some(member) if it.is(Decoration::RowMajor) => member.row_major = true,
                    Some(member) if it.is(Decoration::MatrixStride) => {
                        member.matrix_stride = it.value()
                    }
                    _ => {}
                }
            }
            let last = (0..members.len()).max_by_key(|&at| members[at].offset);
            (members, last.unwrap_or(0))
        })
    }

    fn enter_member(&mut self, module: &Module, pointer: &mut Pointer, at: usize) -> Option<()> {
        let ty = module.def_as(pointer.ty, Op::TypeStruct)?;
        pointer.member = *self.structure(module, ty).0.get(at)?;
        pointer.ty = ty.word(2 + at);
        pointer.advance(1, pointer.member.offset);
        Some(())
    }

    /// Applies one index of an access chain.
    pub fn descend(&mut self, module: &Module, pointer: &mut Pointer, index: Id) -> Option<()> {
        let constant = module.integer(index);
        if module.def_as(pointer.ty, Op::TypeStruct).is_some() {
            return self.enter_member(module, pointer, constant?.try_into().ok()?);
        }
        let stride = enter_element(module, pointer)?;
        match constant {
            Some(index) => pointer.advance(index as u64, stride),
            None => pointer.terms.push(Term { index, stride, is_length: false }),
        }
        Some(())
    }

    /// Moves a pointer to the end of what it points to.
    fn pass_over(&mut self, module: &Module, pointer: &mut Pointer) -> Option<()> {
        loop {
            let ty = module.def(pointer.ty)?;
            match ty.op() {
                Op::TypeStruct if ty.tail(2).is_empty() => return Some(()),
                Op::TypeStruct => {
                    let last = self.structure(module, ty).1;
                    self.enter_member(module, pointer, last)?;
                }
                Op::TypeVector | Op::TypeMatrix => {
                    let stride = enter_element(module, pointer)?;
                    pointer.advance(ty.word(3).checked_sub(1)?.into(), stride);
                }
                Op::TypeArray => {
                    let (stride, index) = (enter_element(module, pointer)?, ty.word(3));
                    match module.integer(index) {
                        Some(length) => pointer.advance((length as u64).checked_sub(1)?, stride),
                        None => pointer.terms.push(Term { index, stride, is_length: true }),
                    }
                }
                _ => return scalar_bytes(module, pointer.ty).map(|it| pointer.advance(1, it)),
            }
        }
    }
}

fn scalar_bytes(module: &Module, ty: Id) -> Option<u32> {
    let address = module.def_as(ty, Op::TypePointer).map(|_| 8);
    address.or_else(|| Some(module.number(ty)?.width / 8))
}

/// Points to the first element of an array, a matrix or a vector, and gives the stride.
fn enter_element(module: &Module, pointer: &mut Pointer) -> Option<u32> {
    let (ty, Member { matrix_stride, row_major, .. }) = (module.def(pointer.ty)?, pointer.member);
    let stride = match ty.op() {
        Op::TypeArray | Op::TypeRuntimeArray => {
            module.decoration(pointer.ty, Decoration::ArrayStride)?
        }
        Op::TypeMatrix if !row_major => matrix_stride,
        Op::TypeVector if row_major && pointer.is_column => matrix_stride,
        Op::TypeMatrix | Op::TypeVector => scalar_bytes(module, ty.word(2))?,
        _ => return None,
    };
    (pointer.ty, pointer.is_column) = (ty.word(2), ty.is(Op::TypeMatrix));
    Some(stride).filter(|&it| it != 0)
}

impl Pass<'_, '_> {
    /// Whether a pointer lies within its buffer's range or at its end, and the bytes that are left
    /// if so. No index is multiplied before it is known to be small, so none wraps into range.
    fn check(&mut self, inst: Instruction, pointer: &Pointer, wants_rest: bool) -> (Id, Id) {
        let range = self.tables.word(&mut self.editor, inst, pointer.descriptor);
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
        for &Term { index, stride, is_length } in &pointer.terms {
            let (left, stride) = (take(editor, taken), editor.uint(stride));
            let mut index = narrow(editor, index);
            if is_length {
                let one = editor.uint(1);
                index = editor.value(Op::ISub, uint, &[index, one]);
            }
            let most = editor.value(Op::UDiv, uint, &[left, stride]);
            let fits = editor.value(Op::ULessThanEqual, boolean, &[index, most]);
            inside = editor.value(Op::LogicalAnd, boolean, &[inside, fits]);
            taken = (index, Some(stride));
        }
        (inside, if wants_rest { take(editor, taken) } else { range })
    }

    /// A load, a store or an atomic.
    pub(super) fn access(&mut self, inst: Instruction, mut pointer: Pointer) -> Result<()> {
        let module = self.module;
        let unknown = || module.invalid(inst, "what it reaches in a buffer has no size");
        self.layouts.pass_over(module, &mut pointer).ok_or_else(unknown)?;
        let (inside, _) = self.check(inst, &pointer, false);
        match inst.result_type().map(|ty| (ty, module.number(ty))) {
            None => self.editor.guard(inst, inside, 0),
            Some((_, Some(number))) if inst.is(Op::Load) => {
                zero_unless(&mut self.editor, inst, inside, number)
            }
            Some((ty, _)) => {
                let zero = self.zero(inst, ty)?;
                self.editor.guard(inst, inside, zero);
            }
        }
        Ok(())
    }

    /// The zero of a type that is no plain number, made at the cursor.
    fn zero(&mut self, inst: Instruction, ty: Id) -> Result<Id> {
        let (module, editor) = (self.module, &mut self.editor);
        if module.def_as(ty, Op::TypePointer).is_some() {
            let halves = editor.numbers(Scalar::Unsigned, 2);
            let halves = editor.null(halves);
            if module.version() < (1, 5) {
                editor.extension("SPV_KHR_physical_storage_buffer");
            }
            return Ok(editor.value(Op::Bitcast, ty, &[halves]));
        }
        let column = module.def_as(ty, Op::TypeMatrix).and_then(|it| module.number(it.word(2)));
        let is_only_stored =
            column.is_some_and(|it| it.width < 32) && !module.has_capability(Capability::Float16);
        if self.layouts.has_address.get(ty) || is_only_stored {
            return Err(module.unsupported(inst, "what it loads from a buffer has no zero"));
        }
        Ok(editor.null(ty))
    }

    pub(super) fn array_length(&mut self, inst: Instruction, mut pointer: Pointer) -> Result<()> {
        let module = self.module;
        let stride = (self.layouts.enter_member(module, &mut pointer, inst.word(4) as usize))
            .and_then(|()| enter_element(module, &mut pointer))
            .ok_or_else(|| module.invalid(inst, "it measures no array with a stride"))?;
        if module.number(inst.word(1)).is_none_or(|it| it.width != 32) {
            return Err(module.unsupported(inst, "the length is not of 32 bits"));
        }
        let (inside, rest) = self.check(inst, &pointer, true);
        let editor = &mut self.editor;
        let (uint, stride, zero) = (inst.word(1), editor.uint(stride), editor.uint(0));
        let length = editor.value(Op::UDiv, uint, &[rest, stride]);
        editor.replace(inst).emit(Op::Select, &[uint, inst.word(2), inside, length, zero]);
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
