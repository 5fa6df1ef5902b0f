//! Takes a geometry shader's strips apart, so that a pass can emit something else for each primitive.
//!
//! The last vertices wait in private arrays. Where the pass then emits more than the driver's limits
//! allow, several invocations share the primitives of one.

use rspirv::spirv::{BuiltIn, ExecutionMode, Op, StorageClass};

use super::leaves::Leaf;
use crate::arguments::record;
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Id, Module, Scalar, Slot};

/// What a geometry shader may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Limits {
    /// `maxGeometryOutputVertices`.
    pub vertices: u32,
    /// `maxGeometryTotalOutputComponents`.
    pub components: u32,
    /// `maxGeometryShaderInvocations`.
    pub invocations: u32,
}
record!(Limits { vertices, components, invocations });

impl Default for Limits {
    fn default() -> Self {
        Limits { vertices: 256, components: 1024, invocations: 32 }
    }
}

/// How the primitives of one of the shader's own invocations are shared out.
#[derive(Clone, Copy)]
pub(crate) struct Share {
    invocations: u32,
    primitives: u32,
    /// What the pass emits for one primitive, at most.
    vertices: u32,
}

impl Share {
    /// Each primitive has `corners`, and becomes so many `vertices` of so many `components`.
    pub fn new(
        module: &Module,
        entry: EntryPoint,
        limits: Limits,
        corners: u32,
        [vertices, components]: [u32; 2],
    ) -> Result<Self> {
        let Some(most) = module.mode(entry, ExecutionMode::OutputVertices) else {
            return Err(module.invalid(entry.0, "a geometry shader must have OutputVertices"));
        };
        let own = module.mode(entry, ExecutionMode::Invocations).map_or(1, |inst| inst.word(3));
        let room = limits.vertices.min(limits.components / components.max(1)) / vertices;
        let primitives = most.word(3).saturating_sub(corners - 1).max(1);
        let invocations = primitives.div_ceil(room.max(1));
        if room == 0 || invocations > 1 && invocations.saturating_mul(own) > limits.invocations {
            let why = format!(
                "the driver's geometry shaders cannot emit the edges of {primitives} triangles"
            );
            return Err(module.unsupported(most, why));
        }
        if invocations > 1
            && let Some(store) = module.reached(entry)?.find(|&inst| module.stores(inst))
        {
            let why = "its edges need several invocations, and each would store to memory again";
            return Err(module.unsupported(store, why));
        }
        Ok(Share { invocations, primitives: primitives.div_ceil(invocations), vertices })
    }

    /// Declares the invocations, and the vertices of each.
    pub fn set_modes(self, editor: &mut Editor, entry: EntryPoint) {
        let module = editor.module();
        if let Some(most) = module.mode(entry, ExecutionMode::OutputVertices) {
            editor.set_word(most, 3, self.primitives * self.vertices);
        }
        match module.mode(entry, ExecutionMode::Invocations) {
            Some(own) => editor.set_word(own, 3, own.word(3).saturating_mul(self.invocations)),
            None => editor.add_mode(ExecutionMode::Invocations, &[self.invocations]),
        }
    }

    /// Counts a primitive, and tells whether it is this invocation's, if that has only a share.
    pub fn test(self, editor: &mut Editor, entry: EntryPoint) -> Option<Id> {
        let Share { invocations: invocations @ 2.., primitives, .. } = self else { return None };
        let (made, boolean) = (counter(editor, entry), editor.boolean());
        let operands = [increment(editor, made), editor.int(primitives as i32)];
        let owner = editor.value(Op::SDiv, made.ty, &operands);
        let id = editor.load_built_in(entry, BuiltIn::InvocationId);
        let invocations = editor.int(invocations as i32);
        let own = editor.value(Op::SRem, made.ty, &[id, invocations]);
        Some(editor.value(Op::IEqual, boolean, &[owner, own]))
    }

    /// Gives the shader's code the `InvocationId` that it would have had.
    pub fn keep_invocation_id(self, editor: &mut Editor, entry: EntryPoint) -> Result<()> {
        let own = editor.module().built_in(entry, StorageClass::Input, BuiltIn::InvocationId);
        let Some(own) = own.filter(|_| self.invocations > 1) else { return Ok(()) };
        let private = editor.make_private(entry, &[own])?[0];
        editor.wrap("vkmend_invocation", |editor, main| {
            let operands = [editor.load(own, None), editor.int(self.invocations as i32)];
            let id = editor.value(Op::SDiv, own.ty, &operands);
            editor.store(private, None, id);
            editor.call(main);
            Ok(())
        })
    }
}

/// What a geometry shader emits.
#[derive(Clone, Copy)]
pub(crate) struct Strip {
    /// The vertices of one primitive: 1 to 3.
    pub corners: u32,
    pub last_provokes: bool,
}

impl Strip {
    /// Has the shader call a function called `name` where it emitted a vertex. That saves the
    /// vertex in `held`, and calls `primitive` with the places of each whole primitive's corners.
    pub fn assemble(
        self,
        editor: &mut Editor,
        entry: EntryPoint,
        name: &str,
        held: &[Held],
        primitive: Id,
    ) -> Result<()> {
        let (module, count) = (editor.module(), counter(editor, entry));
        let vertex = editor.procedure(name, |editor| {
            self.vertex(editor, count, held, primitive);
            Ok(())
        })?;
        for inst in module.reached(entry)? {
            let names_a_stream = inst.is(Op::EmitStreamVertex) || inst.is(Op::EndStreamPrimitive);
            if names_a_stream && module.default_value(inst.word(1)) != Some(0) {
                return Err(module.unsupported(inst, "it emits triangles to a second stream"));
            }
            if inst.is(Op::EmitVertex) || inst.is(Op::EmitStreamVertex) {
                editor.replace(inst).call(vertex);
            } else if inst.is(Op::EndPrimitive) || inst.is(Op::EndStreamPrimitive) {
                let zero = editor.int(0);
                editor.replace(inst).store(count, None, zero);
            }
        }
        Ok(())
    }

    /// `count` has the vertices of the strip so far.
    fn vertex(self, editor: &mut Editor, count: Slot, held: &[Held], primitive: Id) {
        let (int, boolean, void) = (count.ty, editor.boolean(), editor.ty(Op::TypeVoid, &[]));
        let [zero, one, two, three] = [0, 1, 2, 3].map(|value| editor.int(value));
        let number = increment(editor, count);
        let [a, b, c] = [one, two, zero].map(|ahead| {
            let sum = editor.value(Op::IAdd, int, &[number, ahead]);
            editor.value(Op::SRem, int, &[sum, three])
        });
        held.iter().for_each(|held| held.save(editor, c));
        let too_few = editor.int(self.corners as i32 - 2);
        let is_whole = editor.value(Op::SGreaterThan, boolean, &[number, too_few]);
        editor.if_then(is_whole, |editor| {
            let mut corners = [a, b, c];
            if self.corners == 3 {
                // In every other triangle of a strip, the two that do not provoke change places.
                let odd = editor.value(Op::BitwiseAnd, int, &[number, one]);
                let odd = editor.value(Op::INotEqual, boolean, &[odd, zero]);
                let mut pick = |x, y| editor.value(Op::Select, int, &[odd, y, x]);
                corners = match self.last_provokes {
                    true => [pick(a, b), pick(b, a), c],
                    false => [a, pick(b, c), pick(c, b)],
                };
            }
            let call = [&[primitive], &corners[3 - self.corners as usize..]].concat();
            editor.value(Op::FunctionCall, void, &call);
            // Outputs are undefined now, but shaders count on drivers that keep them.
            held.iter().for_each(|held| held.restore(editor, c));
        });
    }
}

/// A private integer that starts at zero.
pub(crate) fn counter(editor: &mut Editor, entry: EntryPoint) -> Slot {
    let (class, ty, zero) = (StorageClass::Private, editor.scalar(Scalar::Signed), editor.int(0));
    let pointer = editor.pointer(class, ty);
    let variable = editor.global(Op::Variable, pointer, &[class as u32, zero]);
    editor.list(entry, class, variable);
    Slot { variable, class, vertices: None, member: None, ty }
}

/// Adds one, and returns the value before that.
pub(crate) fn increment(editor: &mut Editor, counter: Slot) -> Id {
    let operands = [editor.load(counter, None), editor.int(1)];
    let next = editor.value(Op::IAdd, counter.ty, &operands);
    editor.store(counter, None, next);
    operands[0]
}

/// A part of the outputs, and its last three values.
pub(crate) struct Held {
    pub output: Leaf,
    array: Slot,
    /// For 16-bit numbers, which a shader may be able only to load, store and convert.
    conversion: Option<Op>,
}

impl Held {
    pub fn new(editor: &mut Editor, entry: EntryPoint, output: Leaf) -> Self {
        let narrow = editor.module().number(output.ty).filter(|number| number.width < 32);
        let ty = narrow.map_or(output.ty, |number| editor.numbers(number.scalar, number.count));
        let conversion =
            narrow.map(|it| if it.scalar == Scalar::Float { Op::FConvert } else { Op::SConvert });
        let three = editor.int(3);
        let array = editor.slot(entry, StorageClass::Private, ty, Some(three));
        Held { output, array, conversion }
    }

    fn save(&self, editor: &mut Editor, vertex: Id) {
        let value = self.output.load(editor, None);
        let value = self.conversion.map_or(value, |op| editor.value(op, self.array.ty, &[value]));
        editor.store(self.array, Some(vertex), value);
    }

    pub fn get(&self, editor: &mut Editor, vertex: Id) -> Id {
        editor.load(self.array, Some(vertex))
    }

    pub fn restore(&self, editor: &mut Editor, vertex: Id) {
        let value = self.get(editor, vertex);
        self.put(editor, value);
    }

    /// Writes to the output a value of the type that [`get`](Self::get) gives.
    pub fn put(&self, editor: &mut Editor, value: Id) {
        let value = self.conversion.map_or(value, |op| editor.value(op, self.output.ty, &[value]));
        self.output.store(editor, value);
    }

    /// Whether a cull distance is not negative at one of the vertices.
    pub fn is_inside_at_any(&self, editor: &mut Editor, vertices: &[Id]) -> Id {
        let zero = editor.float(0.0);
        let is_inside = |&vertex: &Id| {
            let distance = self.get(editor, vertex);
            super::test(editor, Op::FUnordGreaterThanEqual, &[distance, zero])
        };
        let each: Vec<_> = vertices.iter().map(is_inside).collect();
        super::any(editor, each)
    }
}
