//! Takes a geometry shader's strips apart, so that a pass can emit something else for each primitive.
//!
//! The last vertices wait in private arrays. Where the pass then emits more than the driver's limits
//! allow, several invocations share the primitives of one.

use rspirv::spirv::{BuiltIn, ExecutionMode, Op, StorageClass};

use crate::arguments::record;
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Id, Leaf, Module, Scalar, Slot};

/// The components in each vertex that a pass leaves for the passes after it.
pub(crate) const SPARE_COMPONENTS: u32 = 16;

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
    /// Where the invocations are too few, the draw must be made so many times.
    pub draws: u32,
    primitives: u32,
    /// What the pass emits for one primitive, at most.
    vertices: u32,
}

impl Share {
    /// Shares out primitives that have `corners`, and that each become so many `vertices` of so
    /// many `components`.
    pub fn new(
        module: &Module,
        entry: EntryPoint,
        limits: Limits,
        corners: u32,
        [vertices, components]: [u32; 2],
    ) -> Result<Self> {
        let share = Self::of_pieces(module, entry, limits, [corners, 1], [vertices, components])?;
        if share.draws > 1 {
            return Err(
                module.unsupported(entry.0, "it needs more invocations than the driver has")
            );
        }
        if share.invocations > 1
            && let Some(store) = module.reached(entry)?.find(|&inst| module.stores(inst))
        {
            let why = "it needs several invocations, and each would store to memory again";
            return Err(module.unsupported(store, why));
        }
        Ok(share)
    }

    /// As [`Self::new`], where each primitive becomes so many `pieces`, which are what is shared out.
    /// The caller sees to stores and to further [draws](Self::draws).
    pub fn of_pieces(
        module: &Module,
        entry: EntryPoint,
        limits: Limits,
        [corners, pieces]: [u32; 2],
        [vertices, components]: [u32; 2],
    ) -> Result<Self> {
        let Some(most) = module.mode(entry, ExecutionMode::OutputVertices) else {
            return Err(module.invalid(entry.0, "a geometry shader must have OutputVertices"));
        };
        let own = module.mode(entry, ExecutionMode::Invocations).map_or(1, |inst| inst.word(3));
        let room = limits.vertices.min(limits.components / components.max(1)) / vertices;
        if room == 0 {
            let why = format!("a geometry shader cannot emit {vertices} vertices of its size");
            return Err(module.unsupported(most, why));
        }
        let primitives = most.word(3).saturating_sub(corners - 1).max(1).saturating_mul(pieces);
        let shares = primitives.div_ceil(room);
        let draws = shares.div_ceil((limits.invocations / own.max(1)).max(1));
        let invocations = shares.div_ceil(draws);
        let primitives = primitives.div_ceil(invocations.saturating_mul(draws));
        Ok(Share { invocations, draws, primitives, vertices })
    }

    pub fn is_shared(self) -> bool {
        self.invocations > 1 || self.draws > 1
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
        self.test_in_draw(editor, entry, None)
    }

    /// As [`Self::test`], given the number of the draw if there are several.
    pub fn test_in_draw(
        self,
        editor: &mut Editor,
        entry: EntryPoint,
        draw: Option<Id>,
    ) -> Option<Id> {
        let own = self.number(editor, entry, draw)?;
        let (made, boolean) = (counter(editor, entry), editor.boolean());
        let operands = [increment(editor, made), editor.int(self.primitives as i32)];
        let owner = editor.value(Op::SDiv, made.ty, &operands);
        Some(editor.value(Op::IEqual, boolean, &[owner, own]))
    }

    /// Which of the shares this invocation has, if there are several.
    pub fn number(self, editor: &mut Editor, entry: EntryPoint, draw: Option<Id>) -> Option<Id> {
        let id = self.is_shared().then(|| editor.load_built_in(entry, BuiltIn::InvocationId))?;
        let (int, invocations) =
            (editor.scalar(Scalar::Signed), editor.int(self.invocations as i32));
        let own = editor.value(Op::SRem, int, &[id, invocations]);
        let earlier = draw.map(|draw| editor.value(Op::IMul, int, &[draw, invocations]));
        Some(earlier.map_or(own, |earlier| editor.value(Op::IAdd, int, &[earlier, own])))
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

    /// Writes what takes the place of an `OpEmitVertex`. `count` has the vertices of the strip so
    /// far.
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
    /// The conversion to and from 32 bits, for 16-bit numbers, which a shader may be able only to
    /// load, store and convert.
    conversion: Option<Op>,
}

impl Held {
    pub fn new(editor: &mut Editor, entry: EntryPoint, output: Leaf) -> Self {
        Self::with_places(editor, entry, output, 3)
    }

    /// Holds an output for so many vertices. Those after the first three are the caller's to
    /// [set](Self::set).
    pub fn with_places(editor: &mut Editor, entry: EntryPoint, output: Leaf, places: i32) -> Self {
        let narrow = editor.module().number(output.ty).filter(|number| number.width < 32);
        let ty = narrow.map_or(output.ty, |number| editor.numbers(number.scalar, number.count));
        let conversion =
            narrow.map(|it| if it.scalar == Scalar::Float { Op::FConvert } else { Op::SConvert });
        let places = editor.int(places);
        let array = editor.slot(entry, StorageClass::Private, ty, Some(places));
        Held { output, array, conversion }
    }

    pub fn save(&self, editor: &mut Editor, vertex: Id) {
        let value = self.output.load(editor, None);
        let value = self.conversion.map_or(value, |op| editor.value(op, self.array.ty, &[value]));
        self.set(editor, vertex, value);
    }

    pub fn set(&self, editor: &mut Editor, vertex: Id, value: Id) {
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
