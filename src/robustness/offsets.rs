//! Works out where a pointer lies in its buffer, from the layouts of the types that it went through.

use std::collections::BTreeMap;

use rspirv::spirv::{Decoration, Op};

use super::tables::Descriptor;
use crate::module::{Id, Instruction, Module};

/// A pointer into a buffer. Its offset is `fixed`, plus each index times its stride.
#[derive(Clone)]
pub struct Pointer {
    pub base: Base,
    pub ty: Id,
    /// The layout of the member that it is in.
    member: Member,
    /// It points to a column of a matrix.
    is_column: bool,
    pub fixed: u64,
    pub terms: Vec<Term>,
}

/// What a pointer's offset counts from.
#[derive(Clone, Copy)]
pub enum Base {
    /// The start of a descriptor's range.
    Start(Descriptor),
    /// A pointer that is known only at run time, by the value of its [span](super::spans).
    Span(Id),
}

#[derive(Clone, Copy)]
pub struct Term {
    pub index: Id,
    pub stride: u32,
    /// The id is an array's length, and its last element is meant.
    pub is_length: bool,
}

#[derive(Clone, Copy, Default)]
struct Member {
    offset: u32,
    matrix_stride: u32,
    row_major: bool,
}

impl Pointer {
    pub fn new(base: Base, ty: Id) -> Self {
        let (member, terms) = (Member::default(), Vec::new());
        Self { base, ty, member, is_column: false, fixed: 0, terms }
    }

    /// A pointer to the same kind of thing, at `base`.
    pub fn moved_to(&self, base: Base) -> Self {
        Self { base, fixed: 0, terms: Vec::new(), ..*self }
    }

    fn advance(&mut self, elements: u64, stride: u32) {
        self.fixed = self.fixed.saturating_add(elements.saturating_mul(stride.into()));
    }
}

#[derive(Default)]
pub struct Layouts {
    /// The members of each structure, and which of them lies last.
    structures: BTreeMap<Id, (Vec<Member>, usize)>,
}

impl Layouts {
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

    pub fn enter_member(
        &mut self,
        module: &Module,
        pointer: &mut Pointer,
        at: usize,
    ) -> Option<()> {
        let ty = module.def_as(pointer.ty, Op::TypeStruct)?;
        pointer.member = *self.structure(module, ty).0.get(at)?;
        pointer.ty = ty.word(2 + at);
        pointer.advance(1, pointer.member.offset);
        Some(())
    }

    /// Applies one index of an access chain.
    pub fn descend(&mut self, module: &Module, pointer: &mut Pointer, index: Id) -> Option<()> {
        let constant = module.known_index(index);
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
    pub fn pass_over(&mut self, module: &Module, pointer: &mut Pointer) -> Option<()> {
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
pub fn enter_element(module: &Module, pointer: &mut Pointer) -> Option<u32> {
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
