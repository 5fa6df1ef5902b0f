//! Gives a vertex attribute that lies past the end of its buffer what `robustBufferAccess2`
//! promises: zeros, and an alpha of 1 if its format has none.
//!
//! Per-draw data has a word for each attribute: how many of its elements lie within the buffer.

use std::collections::BTreeMap;

use rspirv::spirv::{BuiltIn, Capability, Op, StorageClass};

use crate::arguments::{options, record};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Id, Module, Number, Scalar};
use crate::{DrawData, Entry, Stage};

/// The name of the new main function, by which the pass also knows its own output.
const NAME: &str = "vkmend_vertex_bounds";

/// An attribute that is checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Attribute {
    /// Its location.
    pub location: u32,
    /// `None` if it advances by vertex.
    pub divisor: Option<u32>,
    /// Its format has no alpha.
    pub opaque: bool,
}

record!(Attribute { location, divisor, opaque });

options! {
    /// Which attributes of which entry point are checked.
    pub struct Options {
        /// The vertex shader to rewrite.
        pub entry: Entry,
        /// Where the counts of elements are, in the order of the attributes.
        pub data: DrawData,
        /// An attribute, its divisor if it advances by instance, and whether it lacks alpha.
        pub attribute: Vec<Attribute>,
    }
}

/// The scalar or vector of an input that an attribute fills.
struct Part {
    input: usize,
    word: u32,
    indices: Vec<u32>,
    ty: Id,
    number: Number,
    component: u32,
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    if module.has_name(NAME) {
        return Ok(None);
    }
    let entry = module.entry(options.entry.stage, &options.entry.name)?;
    if entry.stage() != Some(Stage::Vertex) {
        return Err(module.unsupported(entry.0, "only a vertex shader has attributes"));
    }
    let words: BTreeMap<_, _> = options.attribute.iter().map(|it| it.location).zip(0..).collect();
    let (mut inputs, mut parts) = (Vec::new(), Vec::new());
    for input in module.located(entry, StorageClass::Input)? {
        let before = parts.len();
        // Specialization may lengthen an array, which `part_at` cannot see.
        if module
            .def_as(input.slot.ty, Op::TypeArray)
            .is_some_and(|it| module.integer(it.word(3)).is_none())
        {
            return Err(
                module.unsupported(entry.0, "a vertex input is not a fixed number of numbers")
            );
        }
        for (&location, &word) in
            words.range(input.location..input.location.saturating_add(input.count))
        {
            let part = module.part_at(input.slot.ty, location - input.location)?;
            let Some((indices, ty, number)) =
                part.and_then(|(at, ty)| Some((at, ty, module.number(ty)?)))
            else {
                continue;
            };
            let arithmetic = if number.scalar == Scalar::Float {
                Capability::Float16
            } else {
                Capability::Int16
            };
            if input.slot.member.is_some()
                || number.width < 32 && !module.has_capability(arithmetic)
            {
                let why =
                    "an attribute is read into a block, or as 16 bits without their arithmetic";
                return Err(
                    module.unsupported(module.def(input.slot.variable).unwrap_or(entry.0), why)
                );
            }
            parts.push(Part {
                input: inputs.len(),
                word,
                indices,
                ty,
                number,
                component: input.component,
            });
        }
        inputs.extend((parts.len() > before).then_some(input.slot));
    }
    if inputs.is_empty() {
        return Ok(None);
    }

    let mut editor = Editor::for_entry(module, entry);
    let private = editor.make_private(entry, &inputs)?;
    let block = editor.draw_block(
        entry,
        "vkmend_vertex_counts",
        options.data,
        options.attribute.len() * 4,
    )?;
    editor.wrap(NAME, |editor, main| {
        for (&input, &private) in inputs.iter().zip(&private) {
            let value = editor.load(input, None);
            editor.store(private, None, value);
        }
        let (boolean, mut elements) = (editor.boolean(), BTreeMap::new());
        for part in &parts {
            let Attribute { divisor, opaque, .. } = options.attribute[part.word as usize];
            let element =
                *elements.entry(divisor).or_insert_with(|| element(editor, entry, divisor));
            let count = editor.load_draw_word(block, part.word, Scalar::Signed);
            let inside = editor.value(Op::ULessThan, boolean, &[element, count]);
            let inside = editor.splat_condition(inside, part.number.count);
            let indices: Vec<_> = part.indices.iter().map(|&it| editor.uint(it)).collect();
            let pointer = editor.pointer_into(private[part.input], None, &indices, part.ty);
            let choices = [
                inside,
                editor.value(Op::Load, part.ty, &[pointer]),
                outside(editor, part, opaque),
            ];
            let value = editor.value(Op::Select, part.ty, &choices);
            editor.emit(Op::Store, &[pointer, value]);
        }
        editor.call(main);
        Ok(())
    })?;
    editor.finish()
}

/// Which element of its buffer an attribute was read from.
fn element(editor: &mut Editor, entry: EntryPoint, divisor: Option<u32>) -> Id {
    let Some(divisor) = divisor else { return editor.load_built_in(entry, BuiltIn::VertexIndex) };
    if divisor == 1 {
        return editor.load_built_in(entry, BuiltIn::InstanceIndex);
    }
    editor.capability(Capability::DrawParameters);
    if editor.module().version() < (1, 3) {
        editor.extension("SPV_KHR_shader_draw_parameters");
    }
    let first = editor.load_built_in(entry, BuiltIn::BaseInstance);
    if divisor == 0 {
        return first;
    }
    let (uint, divisor) = (editor.scalar(Scalar::Unsigned), editor.uint(divisor));
    let instance = editor.load_built_in(entry, BuiltIn::InstanceIndex);
    let instances = editor.value(Op::ISub, uint, &[instance, first]);
    let steps = editor.value(Op::UDiv, uint, &[instances, divisor]);
    editor.value(Op::IAdd, uint, &[first, steps])
}

/// What a part holds past the end. Formats of 64 bits have no default alpha.
fn outside(editor: &mut Editor, &Part { ty, number, component, .. }: &Part, opaque: bool) -> Id {
    if !opaque || number.width > 32 || component.saturating_add(number.count) != 4 {
        return editor.null(ty);
    }
    let mut values = vec![editor.null(number.component); number.count as usize - 1];
    values.push(editor.one(number));
    match values[..] {
        [alpha] => alpha,
        _ => editor.constant(Op::ConstantComposite, ty, &values),
    }
}
