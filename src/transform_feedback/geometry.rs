//! A geometry shader that counts its primitives, or stores them, in place of emitting them.
//!
//! One invocation runs all that the shader asks for, in turn, so that an input primitive has one
//! entry of the table for each stream. Where several input primitives share an entry, as those of a
//! tessellated patch do, they add to it atomically. To store, each then counts once more, and takes
//! that many places from the entry.

use rspirv::spirv::{BuiltIn, ExecutionMode, Op, StorageClass};

use super::code::{Code, Resources, TABLE, Variable, Word};
use super::outputs::Outputs;
use super::{NAME, Options, entry_from, record};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Id, Instruction, Module, Scalar, Slot};
use crate::one_stream::{STREAMS, stream_named};

/// The state of a stream to which the shader emits.
struct Stream {
    number: u32,
    /// The number in the command of the next primitive, or while counting, how many there were.
    next: Variable,
    /// How many primitives the command may store; zero while counting.
    room: Variable,
    /// The vertices that this invocation has emitted, in all and in the current strip.
    emitted: Variable,
    strip: Variable,
    /// The captured words of the strip's last vertices, oldest first.
    earlier: Vec<Vec<Variable>>,
}

/// What the shader's execution modes say.
struct Modes {
    inputs: u32,
    corners: u32,
    vertices: u32,
    invocations: u32,
}

impl Modes {
    fn of(module: &Module, entry: EntryPoint) -> Result<Self> {
        use ExecutionMode::*;
        let first = |modes: &[(ExecutionMode, u32)]| {
            let found = modes.iter().find(|it| module.has_mode(entry, it.0));
            found.map(|it| it.1).ok_or_else(|| module.invalid(entry.0, "it names no primitives"))
        };
        let number = |mode| module.mode(entry, mode).map_or(1, |it| it.word(3));
        Ok(Self {
            inputs: first(&[
                (InputPoints, 1),
                (InputLines, 2),
                (Triangles, 3),
                (InputLinesAdjacency, 4),
                (InputTrianglesAdjacency, 6),
            ])?,
            corners: first(&[(OutputPoints, 1), (OutputLineStrip, 2), (OutputTriangleStrip, 3)])?,
            vertices: number(OutputVertices),
            invocations: number(Invocations),
        })
    }
}

/// The stream of an instruction that emits a vertex or ends a primitive, and whether it emits.
fn stream_of(module: &Module, inst: Instruction) -> Result<Option<(usize, bool)>> {
    let stream = match inst.op() {
        Op::EmitVertex | Op::EndPrimitive => 0,
        Op::EmitStreamVertex | Op::EndStreamPrimitive => stream_named(module, inst)?,
        _ => return Ok(None),
    };
    Ok(Some((stream, inst.is(Op::EmitVertex) || inst.is(Op::EmitStreamVertex))))
}

pub(super) fn capture<'a>(
    editor: &mut Editor<'_, 'a>,
    entry: EntryPoint<'a>,
    options: &Options,
    outputs: &Outputs,
) -> Result<()> {
    let module = editor.module();
    let modes = Modes::of(module, entry)?;
    let mut invocation = None;
    if let Some(mode) = module.mode(entry, ExecutionMode::Invocations).filter(|it| it.word(3) > 1) {
        editor.set_word(mode, 3, 1);
        let given = module.built_in(entry, StorageClass::Input, BuiltIn::InvocationId);
        invocation = editor.make_private(entry, given.as_slice())?.pop();
    }
    let resources = Resources::new(editor, entry, options)?;

    let mut streams: [Option<(Stream, [Id; 2])>; STREAMS] = Default::default();
    for inst in module.reached(entry)? {
        let Some((number, emits)) = stream_of(module, inst)? else { continue };
        let (_, functions) = match &mut streams[number] {
            Some(known) => known,
            none => {
                let stream = Stream::new(editor, entry, number as u32, outputs, &modes);
                let end = editor.procedure("vkmend_end_primitive", |editor| {
                    resources.write(editor, |code| code.set(stream.strip, 0))
                })?;
                let emit = editor.procedure("vkmend_emit_vertex", |editor| {
                    resources.write(editor, |code| stream.emit(code, outputs, &modes))
                })?;
                none.insert((stream, [end, emit]))
            }
        };
        editor.replace(inst).call(functions[usize::from(emits)]);
    }

    let streams: Vec<_> = streams.into_iter().flatten().map(|it| it.0).collect();
    let initialized = initialized(editor, entry);
    editor.wrap(NAME, |editor, main| {
        resources.write(editor, |code| {
            let given = options.input.map(|input| entry_from(code, entry, input, modes.inputs));
            let number = match given {
                Some(patch) if options.tessellated => patch,
                Some(first) => first + code.built_in(BuiltIn::PrimitiveId),
                None => code.built_in(BuiltIn::PrimitiveId),
            };
            let shares = options.tessellated || given.is_none();
            let run = Run { main, invocations: modes.invocations, invocation, initialized };
            count_or_store(code, &streams, number, shares, || run.all(code, &streams));
            // No draw takes this branch. Lavapipe runs wild on a shader with no such instruction.
            code.when(code.data(1).is(u32::MAX), || code.edit(|it| it.emit(Op::EmitVertex, &[])));
        })
    })
}

/// Each variable that a run of the shader finds with a value, and that value.
fn initialized(editor: &mut Editor, entry: EntryPoint) -> Vec<[Id; 2]> {
    let module = editor.module();
    let mut is_output = module.id_map();
    for slot in module.slots(entry, StorageClass::Output) {
        is_output.set(slot.variable, true);
    }
    let mut found = Vec::new();
    for inst in module.variables().filter(|it| it.words().len() > 4) {
        let is_private = inst.word(3) == StorageClass::Private as u32;
        if is_private {
            editor.list(entry, StorageClass::Private, inst.word(2));
        }
        found.extend(
            (is_private || is_output.get(inst.word(2))).then(|| [2, 4].map(|it| inst.word(it))),
        );
    }
    found
}

/// The body of the new main function, for the input primitive with that `number` in the command. It
/// `shares` that number if other primitives may have the same.
fn count_or_store(code: &Code, streams: &[Stream], number: Word, shares: bool, run: impl FnOnce()) {
    let [entries, shift] = [record::ENTRIES, record::SHIFT].map(|it| code.record(it));
    let entry = (number >> shift).min(entries - 1);
    let place = |stream: &Stream| entries * stream.number + entry;
    let is_shared = (shift + u32::from(shares)).is_not(0);
    let stores = code.data(1).is_not(0);

    // Round 0 counts, and round 1 stores.
    let round = code.variable(code.select(is_shared, 0, code.select(stores, 1, 0)));
    let rounds = code.select(stores, 2, 1);
    code.repeat_while(
        || code.get(round).is_below(rounds),
        || {
            let count = || {
                streams.iter().flat_map(|it| [it.next, it.room]).for_each(|it| code.set(it, 0));
            };
            let store = || {
                for stream in streams {
                    let take = || code.atomic(Op::AtomicIAdd, place(stream), code.get(stream.next));
                    code.either(
                        is_shared,
                        || code.set(stream.next, take()),
                        || code.set(stream.next, code.load(TABLE, place(stream))),
                    );
                    code.set(stream.room, code.record(record::ROOM + stream.number));
                }
            };
            code.either(code.increment(round).is(0), count, store);
            run();
        },
    );
    code.when(rounds.is(1), || {
        for stream in streams {
            let (place, count) = (place(stream), code.get(stream.next));
            code.either(
                is_shared,
                || _ = code.atomic(Op::AtomicIAdd, place, count),
                || code.store(TABLE, place, count),
            );
        }
    });
}

/// What it takes to run the shader's own main function.
struct Run {
    main: Id,
    invocations: u32,
    /// The private variable that has taken the place of `InvocationId`.
    invocation: Option<Slot>,
    initialized: Vec<[Id; 2]>,
}

impl Run {
    fn all(&self, code: &Code, streams: &[Stream]) {
        let next = code.variable(0);
        code.repeat_while(
            || code.get(next).is_below(self.invocations),
            || {
                let current = code.increment(next).id;
                streams.iter().flat_map(|it| [it.emitted, it.strip]).for_each(|it| code.set(it, 0));
                code.edit(|editor| {
                    self.initialized.iter().for_each(|it| editor.emit(Op::Store, it));
                    if let Some(slot) = self.invocation {
                        let is_unsigned = slot.ty == editor.scalar(Scalar::Unsigned);
                        let op = if is_unsigned { Op::CopyObject } else { Op::Bitcast };
                        let value = editor.value(op, slot.ty, &[current]);
                        editor.store(slot, None, value);
                    }
                    editor.call(self.main);
                });
            },
        );
    }
}

impl Stream {
    fn new(
        editor: &mut Editor,
        entry: EntryPoint,
        number: u32,
        outputs: &Outputs,
        modes: &Modes,
    ) -> Self {
        let mut variable = || Variable::new(editor, entry);
        let [next, room, emitted, strip] = [(); 4].map(|()| variable());
        let vertex = |_| (0..outputs.words(number)).map(|_| variable()).collect();
        Self {
            number,
            next,
            room,
            emitted,
            strip,
            earlier: (1..modes.corners).map(vertex).collect(),
        }
    }

    /// Adds the outputs to the strip, and stores the primitive that they complete.
    fn emit(&self, code: &Code, outputs: &Outputs, modes: &Modes) {
        code.when(code.increment(self.emitted).is_below(modes.vertices), || {
            let earlier = |words: &Vec<_>| words.iter().map(|&it| code.get(it)).collect();
            let mut vertices: Vec<Vec<_>> = self.earlier.iter().map(earlier).collect();
            vertices.push(outputs.load(code, self.number));
            // Its parity is that of the primitive's number in the strip, if that is a triangle.
            let before = code.increment(self.strip);
            code.either(
                before.is_below(modes.corners - 1),
                || {},
                || {
                    let primitive = code.increment(self.next);
                    code.when(primitive.is_below(code.get(self.room)), || {
                        for (vertex, words) in (0..).zip(&vertices) {
                            let place = primitive * modes.corners + code.corner(before, vertex);
                            outputs.store(code, self.number, place, words);
                        }
                    });
                },
            );
            let kept = self.earlier.iter().flatten().zip(vertices[1..].iter().flatten());
            kept.for_each(|(&variable, &word)| code.set(variable, word));
        });
    }
}
