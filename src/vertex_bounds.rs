//! Gives a vertex attribute that lies past the end of its buffer what `robustBufferAccess2`
//! promises: zeros, and an alpha of 1 if its format has none.
//!
//! Per-draw data has a word for each attribute: how many of its elements lie within the buffer.

use std::collections::BTreeMap;

use rspirv::spirv::Op;

use crate::arguments::{options, record};
use crate::attributes::{Inputs, Part, element};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, Module, Scalar};
use crate::{DrawData, Entry};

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
        /// Two words after the counts have a bit for each of up to 32 attributes, in place of its
        /// divisor and its alpha: whether it advances by instance, and whether it lacks alpha.
        pub dynamic: bool,
        /// A specialization constant's `SpecId`, and its value.
        pub constant: Vec<[u32; 2]>,
    }
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    if module.has_name(NAME) {
        return Ok(None);
    }
    let words: BTreeMap<_, _> = options.attribute.iter().map(|it| it.location).zip(0..).collect();
    let Some(inputs) = Inputs::find(module, &options.entry, |it| words.contains_key(&it))? else {
        return Ok(None);
    };
    let (entry, mut elements) = (inputs.entry, BTreeMap::new());
    let mut editor = Editor::for_entry(module, entry);
    let bytes = (options.attribute.len() + 2 * usize::from(options.dynamic)) * 4;
    let block = editor.draw_block(entry, "vkmend_vertex_counts", options.data, bytes)?;
    inputs.replace(&mut editor, NAME, |editor, part| {
        let value = part.load(editor, entry);
        let Some(&word) = words.get(&part.location) else { return Ok(value) };
        let Attribute { divisor, opaque, .. } = options.attribute[word as usize];
        let mut element = |editor: &mut Editor, divisor| {
            *elements.entry(divisor).or_insert_with(|| element(editor, entry, divisor))
        };
        let boolean = editor.boolean();
        let (element, outside) = if options.dynamic {
            let (uint, zero) = (editor.scalar(Scalar::Unsigned), editor.uint(0));
            let [by_instance, is_opaque] = [0, 1].map(|mask| {
                let mask = editor.load_draw_word(
                    block,
                    options.attribute.len() as u32 + mask,
                    Scalar::Unsigned,
                );
                let bit = editor.uint(1_u32.checked_shl(word).unwrap_or(0));
                let own = editor.value(Op::BitwiseAnd, uint, &[mask, bit]);
                editor.value(Op::INotEqual, boolean, &[own, zero])
            });
            // The module may have declared either built-in as signed.
            let [instance, vertex] = [Some(1), None].map(|divisor| {
                let index = element(editor, divisor);
                editor.value(Op::IAdd, uint, &[index, zero])
            });
            let is_opaque = editor.splat_condition(is_opaque, part.number.count);
            let choices = [is_opaque, outside(editor, part, true), outside(editor, part, false)];
            (
                editor.value(Op::Select, uint, &[by_instance, instance, vertex]),
                editor.value(Op::Select, part.ty, &choices),
            )
        } else {
            (element(editor, divisor), outside(editor, part, opaque))
        };
        let count = editor.load_draw_word(block, word, Scalar::Signed);
        let inside = editor.value(Op::ULessThan, boolean, &[element, count]);
        let choices = [editor.splat_condition(inside, part.number.count), value, outside];
        Ok(editor.value(Op::Select, part.ty, &choices))
    })?;
    editor.finish()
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
