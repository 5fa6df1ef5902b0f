//! Gives a stage's inputs as many components as the outputs that feed them.
//!
//! With `maintenance4`, an output vector may be longer than its input. Before that, their types must
//! be equal. The shader goes on reading only the components that it declared.

use rspirv::spirv::{Capability, Op, StorageClass};

use crate::Entry;
use crate::arguments::{options, record};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, Leaf, Module, Number, Scalar};
use crate::retype::{Place, Retyping, retype};

options! {
    /// A stage, and what the one before it writes.
    pub struct Options {
        /// The entry point whose inputs are widened.
        pub entry: Entry,
        /// A vector that the stage before it writes, with its number of components.
        pub output: Vec<Output>,
        /// A `SpecId`, and the value that the pipeline gives it.
        pub constant: Vec<[u32; 2]>,
    }
}

/// An output variable that is a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Output {
    /// Its location.
    pub location: u32,
    /// Its first component there.
    pub component: u32,
    /// How many components it has.
    pub count: u32,
}
record!(Output { location, component, count });

/// Its type, if the leaf is a whole variable.
fn whole(module: &Module, leaf: &Leaf) -> Option<Number> {
    module.number(leaf.ty).filter(|_| leaf.path.is_empty() && leaf.slot.member.is_none())
}

/// The output variables of an entry point that are vectors, given the values of its `SpecId`s.
pub fn outputs(words: &[u32], entry: &Entry, constants: &[[u32; 2]]) -> Result<Vec<Output>> {
    let mut module = Module::parse(words)?;
    module.specialize_with(constants);
    let leaves = module.leaves(module.entry(entry.stage, &entry.name)?, StorageClass::Output)?;
    let output = |leaf: &Leaf| {
        let count = whole(&module, leaf).filter(|it| it.count > 1)?.count;
        Some(Output { location: leaf.location()?, component: leaf.component, count })
    };
    Ok(leaves.iter().filter_map(output).collect())
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    let entry = module.entry(options.entry.stage, &options.entry.name)?;
    let inputs = module.leaves(entry, StorageClass::Input)?;
    let widened = |leaf: &Leaf| {
        let (own, place) = (whole(module, leaf)?, (leaf.location()?, leaf.component));
        // With only `StorageInputOutput16`, a shader cannot take a vector apart.
        let needs =
            if own.scalar == Scalar::Float { Capability::Float16 } else { Capability::Int16 };
        if own.width == 16 && !module.has_capability(needs) {
            return None;
        }
        let output = options.output.iter().find(|it| (it.location, it.component) == place)?;
        // An input that shares the rest of the output matches nothing, and is left to the driver.
        let rest = leaf.component.saturating_add(1)..leaf.component.saturating_add(output.count);
        let is_in_rest = |it: &Leaf| it.place == leaf.place && rest.contains(&it.component);
        ((own.count + 1..=4).contains(&output.count) && !inputs.iter().any(is_in_rest))
            .then_some((leaf.slot.variable, Widened(output.count)))
    };
    let mut editor = Editor::for_entry(module, entry);
    retype(&mut editor, inputs.iter().filter_map(widened).collect())?;
    editor.finish()
}

/// The new number of components.
struct Widened(u32);

impl Retyping for Widened {
    fn new_type(&self, editor: &mut Editor, old: Number) -> Option<Id> {
        Some(editor.vector(old.component, self.0))
    }

    fn read(&self, editor: &mut Editor, place: &Place, old: Number) -> Id {
        let [wide, narrow] = [self.0, old.count].map(|count| editor.vector(old.component, count));
        let value = place.read(editor, wide);
        match old.count {
            1 => editor.value(Op::CompositeExtract, narrow, &[value, 0]),
            count => {
                let operands: Vec<_> = [value, value].into_iter().chain(0..count).collect();
                editor.value(Op::VectorShuffle, narrow, &operands)
            }
        }
    }
}
