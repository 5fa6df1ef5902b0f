//! Vertex pulling: the vertex shader reads attributes from storage buffers itself, where a driver's
//! vertex input would choose the wrong element or lose the last one.
//!
//! Per-draw data has a [`Source`] for each attribute. An element past the end reads as zero bits, as
//! `robustBufferAccess2` promises.

use std::collections::BTreeMap;

use rspirv::spirv::{GlslStd450Op, Op};

use crate::arguments::{options, record};
use crate::attributes::{Inputs, Part, element};
pub use crate::attributes::{Layout, Numeric};
use crate::editor::{DrawBlock, Editor, WordBuffers};
use crate::error::Result;
use crate::module::{EntryPoint, Id, Module, Scalar};
use crate::{DrawData, Entry};

/// An attribute that the shader reads itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Attribute {
    /// Its location.
    pub location: u32,
    /// The binding of its storage buffer, in the set of the per-draw data.
    pub binding: u32,
    /// The divisor of its binding; `None` if that advances by vertex.
    pub divisor: Option<u32>,
    /// Its format.
    pub layout: Layout,
}

record!(Attribute { location, binding, divisor, layout });

/// Where the elements of an attribute lie in its storage buffer, whose first word must exist.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Source {
    /// The byte at which the attribute's first element begins. It need not be aligned.
    pub start: u32,
    /// The bytes from one to the next.
    pub stride: u32,
    /// How many there are.
    pub elements: u32,
}

impl Source {
    /// Its share of the per-draw data.
    pub fn words(self) -> [u32; 4] {
        [self.start, self.stride, self.elements, 0]
    }
}

options! {
    /// Which attributes of which entry point are read from storage buffers.
    pub struct Options {
        /// The vertex shader to rewrite.
        pub entry: Entry,
        /// Where each attribute's start, stride and count of elements are, in 16 bytes for each.
        pub data: DrawData,
        /// An attribute, its buffer's binding, its divisor, and its format: the kind of number, the
        /// four components' widths, and their lowest bits.
        pub attribute: Vec<Attribute>,
        /// A specialization constant's `SpecId`, and its value.
        pub constant: Vec<[u32; 2]>,
    }
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    // For each location, its attribute and the word of that at which it begins.
    let mut places = BTreeMap::new();
    for (index, Attribute { location, layout, .. }) in options.attribute.iter().enumerate() {
        layout.check()?;
        for first in
            (0..layout.bytes().div_ceil(4)).step_by(4).take(1 + usize::from(layout.is_wide()))
        {
            places.insert(location.saturating_add(first / 4), (index, first));
        }
    }
    let Some(inputs) = Inputs::find(module, &options.entry, |it| places.contains_key(&it))? else {
        return Ok(None);
    };
    let entry = inputs.entry;
    let mut editor = Editor::for_entry(module, entry);
    let bytes = options.attribute.len() * 16;
    let block = editor.draw_block(entry, "vkmend_vertex_sources", options.data, bytes)?;
    let buffers = WordBuffers::new(entry, "vkmend_vertices");
    let mut reader = Reader { entry, options, block, buffers, elements: BTreeMap::new() };
    let mut read = BTreeMap::new();
    inputs.replace(&mut editor, "vkmend_vertex_pull", |editor, part| {
        let Some(&(index, first)) = places.get(&part.location) else {
            return Ok(part.load(editor, entry));
        };
        let words = read.entry(index).or_insert_with(|| reader.words(editor, index));
        let layout = options.attribute[index].layout;
        if layout.is_wide() {
            return wide(editor, part, &words[first as usize..]);
        }
        let all = layout.decode(editor, words);
        part.select(editor, all)
    })?;
    editor.finish()
}

struct Reader<'o, 'a> {
    entry: EntryPoint<'a>,
    options: &'o Options,
    block: DrawBlock,
    buffers: WordBuffers<'a>,
    /// The invocation's element, by divisor.
    elements: BTreeMap<Option<u32>, Id>,
}

impl Reader<'_, '_> {
    /// The bytes of an attribute, as words. No load goes past the word that holds its last byte.
    fn words(&mut self, editor: &mut Editor, index: usize) -> Vec<Id> {
        let Attribute { binding, divisor, layout, .. } = self.options.attribute[index];
        let (uint, boolean, zero) =
            (editor.scalar(Scalar::Unsigned), editor.boolean(), editor.uint(0));
        let by = |editor: &mut Editor, op, value, constant| {
            let constant = editor.uint(constant);
            editor.value(op, uint, &[value, constant])
        };
        let element =
            *self.elements.entry(divisor).or_insert_with(|| element(editor, self.entry, divisor));
        let [start, stride, elements] = [0, 1, 2].map(|word| {
            editor.load_draw_word(self.block, index as u32 * 4 + word, Scalar::Unsigned)
        });
        let inside = editor.value(Op::ULessThan, boolean, &[element, elements]);
        let skipped = editor.value(Op::IMul, uint, &[element, stride]);
        let address = editor.value(Op::IAdd, uint, &[start, skipped]);
        let first = by(editor, Op::ShiftRightLogical, address, 2);
        let last = by(editor, Op::IAdd, address, layout.bytes() - 1);
        let last = by(editor, Op::ShiftRightLogical, last, 2);
        let last = editor.value(Op::Select, uint, &[inside, last, zero]);
        let load = |word| {
            let at = by(editor, Op::IAdd, first, word);
            let at = editor.glsl(GlslStd450Op::UMin, uint, &[at, last]);
            self.buffers.load(editor, (self.options.data.set, binding), at)
        };
        let aligned: Vec<_> = (0..=layout.bytes().div_ceil(4)).map(load).collect();

        let down = by(editor, Op::BitwiseAnd, address, 3);
        let down = by(editor, Op::ShiftLeftLogical, down, 3);
        // The upper word moves in two steps, since a shift by 32 is undefined.
        let up = by(editor, Op::BitwiseXor, down, 31);
        let join = |pair: &[Id]| {
            let low = editor.value(Op::ShiftRightLogical, uint, &[pair[0], down]);
            let high = by(editor, Op::ShiftLeftLogical, pair[1], 1);
            let high = editor.value(Op::ShiftLeftLogical, uint, &[high, up]);
            let word = editor.value(Op::BitwiseOr, uint, &[low, high]);
            editor.value(Op::Select, uint, &[inside, word, zero])
        };
        aligned.windows(2).map(join).collect()
    }
}

/// A part made of 64-bit numbers, from the words of its location on. These formats have no defaults.
fn wide(editor: &mut Editor, part: &Part, words: &[Id]) -> Result<Id> {
    let number = part.number;
    let pairs = words.get(part.component as usize..).unwrap_or_default().chunks_exact(2);
    if number.width != 64 || pairs.len() < number.count as usize {
        return Err(part.misfit(editor.module()));
    }
    let uvec2 = editor.numbers(Scalar::Unsigned, 2);
    let join = |pair: &[Id]| {
        let pair = editor.value(Op::CompositeConstruct, uvec2, pair);
        editor.value(Op::Bitcast, number.component, &[pair])
    };
    let values: Vec<_> = pairs.take(number.count as usize).map(join).collect();
    Ok(match values[..] {
        [value] => value,
        _ => editor.value(Op::CompositeConstruct, part.ty, &values),
    })
}
