//! Makes a shader for one of the several draws that stand in for a draw with geometry streams.
//!
//! A driver without `geometryStreams` has only stream 0. Each stream is therefore drawn by itself,
//! as the shader's plain output: once to capture it, and once more if it is rasterized. The same
//! division serves a draw whose primitives another pass changes on their way to the rasterizer.

use rspirv::spirv::{Capability, Decoration, ExecutionMode, Op, StorageClass};

use crate::arguments::options;
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Decorated, IdMap, Instruction, Module, Section};
use crate::{Pass, streams, transform_feedback};

/// How many streams a shader may use, which is what Direct3D and OpenGL require.
pub const STREAMS: usize = 4;

options! {
    /// Which of the draws the shader is for.
    #[derive(Default)]
    pub struct Options {
        /// The stream that becomes the plain output. Without it, the streams stay as they are.
        pub keep: Option<u32>,
        /// The id and value of a specialization constant.
        pub specialization: Vec<[u32; 2]>,
        /// Take out transform feedback, for a draw that only rasterizes.
        pub uncaptured: bool,
        /// Take out atomic operations if no result of one is used, for a draw that repeats another.
        pub repeated: bool,
    }
}

/// What a geometry shader does with one stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stream {
    /// Whether it has an instruction that emits a vertex to the stream.
    pub is_emitted: bool,
    /// A bit for each transform feedback buffer that captures the stream.
    pub buffers: u32,
}

/// What the geometry entry point called `name` does with each stream.
pub fn survey(words: &[u32], name: &str, specialization: &[[u32; 2]]) -> Result<[Stream; STREAMS]> {
    let survey = || {
        let module = specialized(words, specialization)?;
        let entry = module.entry(crate::Stage::Geometry, name)?;
        let mut streams = [Stream::default(); STREAMS];
        for inst in module.reached(entry)? {
            match inst.op() {
                Op::EmitVertex => streams[0].is_emitted = true,
                Op::EmitStreamVertex => streams[stream_named(&module, inst)?].is_emitted = true,
                _ => {}
            }
        }
        for output in outputs(&module).filter(|it| entry.interface().contains(&it.word(2))) {
            let decorations = output_decorations(&module, output);
            if decorations.iter().any(|it| it.is(Decoration::Offset)) {
                let buffer = decorations.iter().find(|it| it.is(Decoration::XfbBuffer));
                let bit = buffer.and_then(|it| 1_u32.checked_shl(it.value()));
                streams[stream_of(&module, output)?].buffers |= bit.unwrap_or(0);
            }
        }
        Ok(streams)
    };
    survey().map_err(|error: crate::Error| error.in_pass(Pass::OneStream))
}

/// Whether the pass may change the module.
pub(crate) fn needed(words: &[u32], options: &Options) -> bool {
    options.repeated
        || options.keep.is_some() && streams::needed(words)
        || options.uncaptured && transform_feedback::needed(words)
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    let module = &specialized(module.words(), &options.specialization)?;
    let mut editor = Editor::new(module);
    let kept = options.keep.filter(|_| module.has_capability(Capability::GeometryStreams));
    let kept = kept.map(|stream| stream as usize);
    if let Some(kept) = kept {
        streams::keep(&mut editor, |inst| Ok(stream_named(module, inst)? == kept))?;
        let is_plain = |inst: &Instruction| inst.is(Op::EmitVertex) || inst.is(Op::EndPrimitive);
        let others = module.section(Section::Functions).filter(|it| kept != 0 && is_plain(it));
        others.for_each(|inst| editor.remove(inst));
    }
    let in_buffers = types_in_buffers(module);
    for output in outputs(module) {
        let stream = kept.map(|_| stream_of(module, output)).transpose()?;
        if options.uncaptured || stream != kept {
            let captures = [Decoration::XfbBuffer, Decoration::XfbStride, Decoration::Offset];
            let mut found = output_decorations(module, output);
            found.retain(|found| {
                captures.iter().any(|&it| found.is(it)) && !in_buffers.get(found.inst.word(1))
            });
            found.into_iter().for_each(|found| editor.remove(found.inst));
        }
    }
    if options.uncaptured {
        let modes = module.section(Section::ExecutionModes);
        modes.filter(|it| it.word(2) == ExecutionMode::Xfb as u32).for_each(|it| editor.remove(it));
        streams::decorations(module, &[Decoration::XfbBuffer, Decoration::XfbStride])
            .for_each(|inst| editor.remove(inst));
        editor.remove_capability(Capability::TransformFeedback);
    }
    if options.repeated {
        // A plain store does no harm when it is repeated. A shader that uses what an atomic
        // operation returns needs them all, and Vulkan allows it to run again.
        module.unused_atomics().into_iter().for_each(|inst| editor.delete(inst.word(2)));
    }
    editor.finish()
}

fn specialized<'a>(words: &'a [u32], specialization: &[[u32; 2]]) -> Result<Module<'a>> {
    let mut module = Module::parse(words)?;
    module.specialize_with(specialization);
    Ok(module)
}

fn outputs<'a>(module: &Module<'a>) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
    module.variables().filter(|inst| inst.word(3) == StorageClass::Output as u32)
}

/// The types that a buffer holds, and whose offsets must therefore stay.
fn types_in_buffers(module: &Module) -> IdMap<bool> {
    use StorageClass::{Function, Input, Output, Private};
    let without_layout = [Function, Input, Output, Private].map(|it| it as u32);
    let mut held = module.id_map();
    // A type follows its parts, so one walk backwards reaches every level.
    for inst in module.section(Section::Globals).collect::<Vec<_>>().into_iter().rev() {
        let parts = match inst.op() {
            Op::TypePointer if !without_layout.contains(&inst.word(2)) => inst.tail(3),
            Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray if held.get(inst.word(1)) => {
                inst.tail(2)
            }
            _ => continue,
        };
        parts.iter().for_each(|&part| _ = held.set(part, true));
    }
    held
}

/// The decorations of an output variable, and then those of its members.
fn output_decorations<'a>(module: &Module<'a>, output: Instruction) -> Vec<Decorated<'a>> {
    let ty = module.innermost(module.pointee(output.word(1)).unwrap_or(0));
    module.interface_decorations(output.word(2), ty).collect()
}

/// The stream that an output is captured from. A block's captured members all have the same.
fn stream_of(module: &Module, output: Instruction) -> Result<usize> {
    let decorations = output_decorations(module, output);
    let captured = decorations.iter().find(|it| it.is(Decoration::Offset)).and_then(|it| it.member);
    let mut streams = decorations.iter().filter(|it| it.is(Decoration::Stream));
    let stream = streams.rfind(|it| it.member.is_none() || it.member == captured);
    checked(module, output, stream.map_or(0, |it| it.value()))
}

/// The stream of an `OpEmitStreamVertex` or an `OpEndStreamPrimitive`.
pub(crate) fn stream_named(module: &Module, inst: Instruction) -> Result<usize> {
    let stream = module.default_value(inst.word(1));
    let stream =
        stream.ok_or_else(|| module.unsupported(inst, "its stream cannot be worked out"))?;
    checked(module, inst, stream as u32)
}

fn checked(module: &Module, inst: Instruction, stream: u32) -> Result<usize> {
    let why = || format!("it uses stream {stream}, and there are {STREAMS}");
    Some(stream as usize).filter(|&it| it < STREAMS).ok_or_else(|| module.invalid(inst, why()))
}
