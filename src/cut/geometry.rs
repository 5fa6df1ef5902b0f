//! Keeps one of the primitives that a geometry shader emits.
//!
//! The shader runs whole, and emits only a window of its vertices that is as long as one primitive.
//! `EndPrimitive` passes through, so a window that spans two strips draws nothing.

use rspirv::spirv::{BuiltIn, ExecutionMode, Op, StorageClass};

use crate::editor::{DrawBlock, Editor};
use crate::error::Result;
use crate::module::{EntryPoint, Id, Module, Scalar};

/// What a geometry shader can make of one input primitive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    /// How often it runs.
    pub invocations: u32,
    /// The most vertices that one invocation emits.
    pub vertices: u32,
    /// The vertices in one output primitive.
    pub primitive_size: u32,
    /// It writes to a buffer or an image, so running it again would show.
    pub stores: bool,
}

/// One primitive that a geometry shader may emit. It is kept only at a place in its strip that
/// `even` or `odd` allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Output {
    /// The invocation that emits it, below 16,384.
    pub invocation: u32,
    /// How many vertices the invocation emits before this primitive's first; below 65,536.
    pub first_vertex: u32,
    /// The primitive may be at an even place in its strip, counted from 0.
    pub even: bool,
    /// The primitive may be at an odd place, where triangles wind the opposite way.
    pub odd: bool,
}

impl Output {
    /// Its value in [`Piece::only_output`](super::Piece::only_output).
    pub fn word(self) -> u32 {
        let Self { invocation, first_vertex, even, odd } = self;
        invocation << 18 | first_vertex << 2 | u32::from(odd) << 1 | u32::from(even)
    }
}

impl Geometry {
    pub(super) fn of(module: &Module, entry: EntryPoint) -> Result<Self> {
        let count = |mode| module.mode(entry, mode).map(|inst| inst.word(3));
        let strips = [(ExecutionMode::OutputLineStrip, 2), (ExecutionMode::OutputTriangleStrip, 3)];
        let strip = strips.into_iter().find(|&(mode, _)| module.has_mode(entry, mode));
        Ok(Self {
            invocations: count(ExecutionMode::Invocations).unwrap_or(1),
            vertices: count(ExecutionMode::OutputVertices).unwrap_or(0),
            primitive_size: strip.map_or(1, |(_, size)| size),
            stores: module.reached(entry)?.any(|inst| module.stores(inst)),
        })
    }
}

/// Has `entry` emit only what the piece in `block` asks for.
pub(super) fn select(editor: &mut Editor, entry: EntryPoint, block: DrawBlock) -> Result<()> {
    let module = editor.module();
    let size = Geometry::of(module, entry)?.primitive_size;
    let (int, boolean) = (editor.scalar(Scalar::Signed), editor.boolean());
    let [zero, one] = [0, 1].map(|value| editor.int(value));
    let [emitted, in_strip] =
        [(); 2].map(|()| editor.slot(entry, StorageClass::Private, int, None));

    let keeps = editor.function("vkmend_keeps_vertex", boolean, &[], |editor, _| {
        let [emitted, in_strip] = [emitted, in_strip].map(|counter| {
            let before = editor.load(counter, None);
            let after = editor.value(Op::IAdd, int, &[before, one]);
            editor.store(counter, None, after);
            before
        });
        let [only_primitive, only_output] =
            [0, 6].map(|word| editor.load_draw_word(block, word, Scalar::Signed));
        let [primitive, invocation] = [BuiltIn::PrimitiveId, BuiltIn::InvocationId]
            .map(|built_in| editor.load_built_in(entry, built_in));
        let [two, fourteen, sixteen, eighteen, size] =
            [2, 14, 16, 18, size as i32].map(|value| editor.int(value));

        let mut number = |op, operands: &[Id]| editor.value(op, int, operands);
        let only_invocation = number(Op::BitFieldUExtract, &[only_output, eighteen, fourteen]);
        let first = number(Op::BitFieldUExtract, &[only_output, two, sixteen]);
        let corner = number(Op::ISub, &[emitted, first]);
        let place = number(Op::ISub, &[in_strip, corner]);
        let is_odd = number(Op::BitwiseAnd, &[place, one]);
        let allowed = number(Op::BitFieldUExtract, &[only_output, is_odd, one]);

        let mut test = |op, operands: [Id; 2]| editor.value(op, boolean, &operands);
        let is_invocation = test(Op::IEqual, [invocation, only_invocation]);
        let is_in_window = test(Op::ULessThan, [corner, size]);
        let is_allowed = test(Op::INotEqual, [allowed, zero]);
        let is_output = test(Op::LogicalAnd, [is_invocation, is_in_window]);
        let is_output = test(Op::LogicalAnd, [is_output, is_allowed]);
        let any_output = test(Op::IEqual, [only_output, zero]);
        let is_primitive = test(Op::IEqual, [primitive, only_primitive]);
        let any_primitive = test(Op::SLessThan, [only_primitive, zero]);
        let output = test(Op::LogicalOr, [any_output, is_output]);
        let primitive = test(Op::LogicalOr, [any_primitive, is_primitive]);
        Ok(Some(test(Op::LogicalAnd, [output, primitive])))
    })?;

    for inst in module.reached(entry)? {
        match inst.op() {
            Op::EmitVertex | Op::EmitStreamVertex => {
                let keep = editor.replace(inst).value(Op::FunctionCall, boolean, &[keeps]);
                editor.if_then(keep, |editor| editor.emit(inst.op(), inst.tail(1)));
            }
            Op::EndPrimitive | Op::EndStreamPrimitive => {
                editor.after(inst).store(in_strip, None, zero);
            }
            _ => {}
        }
    }
    editor.wrap("vkmend_select", |editor, main| {
        editor.store(emitted, None, zero);
        editor.store(in_strip, None, zero);
        editor.call(main);
        Ok(())
    })
}

/// Whether the shader has any output to select from.
pub(super) fn emits(module: &Module, entry: EntryPoint) -> Result<bool> {
    Ok(module
        .reached(entry)?
        .into_iter()
        .any(|inst| matches!(inst.op(), Op::EmitVertex | Op::EmitStreamVertex)))
}
