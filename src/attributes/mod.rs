//! What the passes over vertex attributes share: the inputs that attributes fill become private
//! variables, which a new main function fills part by part.

mod layout;

use std::collections::BTreeSet;

use rspirv::spirv::{BuiltIn, Capability, Decoration, Op, StorageClass};

pub use self::layout::{Layout, Numeric};
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::module::{EntryPoint, Id, Leaf, Module, Number, Scalar, Slot};
use crate::{Entry, Stage};

/// A scalar or vector within an input.
pub(crate) struct Part {
    pub location: u32,
    /// Its first 32-bit component in that location.
    pub component: u32,
    pub ty: Id,
    pub number: Number,
    variable: Id,
    indices: Vec<u32>,
}

/// The inputs of a vertex shader that a pass replaces, each with all of its parts.
pub(crate) struct Inputs<'a> {
    pub entry: EntryPoint<'a>,
    inputs: Vec<(Slot, Vec<Part>)>,
}

impl<'a> Inputs<'a> {
    /// The variables that have a part at a location which `is_replaced`; `None` if there are none.
    pub fn find(
        module: &Module<'a>,
        entry: &Entry,
        is_replaced: impl Fn(u32) -> bool,
    ) -> Result<Option<Self>> {
        let entry = module.entry(entry.stage, &entry.name)?;
        if entry.stage() != Some(Stage::Vertex) {
            return Err(module.unsupported(entry.0, "only a vertex shader has attributes"));
        }
        let leaves = module.leaves(entry, StorageClass::Input)?;
        let replaced = leaves.iter().filter(|leaf| leaf.location().is_some_and(&is_replaced));
        let variables: BTreeSet<_> = replaced.map(|leaf| leaf.slot.variable).collect();
        let mut inputs = Vec::new();
        for leaves in leaves.chunk_by(|a, b| a.slot == b.slot) {
            if variables.contains(&leaves[0].slot.variable) {
                let parts = leaves.iter().map(|leaf| Part::of(module, leaf));
                let why = "a vertex input is not made of numbers";
                let parts =
                    parts.collect::<Option<_>>().ok_or_else(|| module.invalid(entry.0, why))?;
                inputs.push((leaves[0].slot, parts));
            }
        }
        Ok((!inputs.is_empty()).then_some(Self { entry, inputs }))
    }

    /// Has a new main function called `name` fill each part with what `read` gives for it.
    pub fn replace(
        &self,
        editor: &mut Editor,
        name: &str,
        mut read: impl FnMut(&mut Editor, &Part) -> Result<Id>,
    ) -> Result<()> {
        let slots: Vec<_> = self.inputs.iter().map(|it| it.0).collect();
        let private = editor.make_private(self.entry, &slots)?;
        editor.wrap(name, |editor, main| {
            for ((_, parts), &private) in self.inputs.iter().zip(&private) {
                for part in parts {
                    let value = read(editor, part)?;
                    let indices: Vec<_> = part.indices.iter().map(|&it| editor.uint(it)).collect();
                    let pointer = editor.pointer_into(private, None, &indices, part.ty);
                    editor.emit(Op::Store, &[pointer, value]);
                }
            }
            editor.call(main);
            Ok(())
        })?;
        slots.iter().for_each(|slot| editor.delete(slot.variable));
        Ok(())
    }
}

impl Part {
    fn of(module: &Module, leaf: &Leaf) -> Option<Self> {
        let &Leaf { slot: Slot { variable, .. }, ty, component, .. } = leaf;
        let (location, number) = (leaf.location()?, module.number(ty)?);
        Some(Part { location, component, ty, number, variable, indices: leaf.path.clone() })
    }

    /// Declares an input for just this part, and loads it at the cursor.
    pub fn load(&self, editor: &mut Editor, entry: EntryPoint) -> Id {
        let input = editor.located(entry, StorageClass::Input, self.location, self.ty, None);
        if self.component != 0 {
            editor.decorate(input.variable, Decoration::Component, &[self.component]);
        }
        editor.inherit(self.variable, input.variable);
        editor.load(input, None)
    }

    /// Picks this part's components from `all`, the four 32-bit numbers of that kind which an
    /// attribute gives.
    pub fn select(&self, editor: &mut Editor, (all, scalar): (Id, Scalar)) -> Result<Id> {
        let Self { ty, number, component: first, .. } = *self;
        if number.width > 32 || first.saturating_add(number.count) > 4 {
            return Err(self.misfit(editor.module()));
        }
        let given = editor.numbers(scalar, number.count);
        let mut value = match number.count {
            4 => all,
            1 => editor.value(Op::CompositeExtract, given, &[all, first]),
            count => {
                let operands: Vec<_> = [all, all].into_iter().chain(first..first + count).collect();
                editor.value(Op::VectorShuffle, given, &operands)
            }
        };
        if number.scalar != scalar {
            // GL allows the mismatch, and hardware hands over the bits.
            let wanted = editor.numbers(number.scalar, number.count);
            value = editor.value(Op::Bitcast, wanted, &[value]);
        }
        Ok(match (number.scalar, number.width) {
            (_, 32) => value,
            (Scalar::Float, _) => editor.value(Op::FConvert, ty, &[value]),
            _ => editor.value(Op::SConvert, ty, &[value]),
        })
    }

    /// The error for an input that Vulkan does not let its attribute fill.
    pub fn misfit(&self, module: &Module) -> Error {
        let error = Error::invalid("a vertex input does not fit the format of its attribute");
        module.def(self.variable).into_iter().fold(error, |error, it| error.at(module.site(it)))
    }
}

/// Which element of its buffer the invocation reads, for a binding with that divisor.
pub(crate) fn element(editor: &mut Editor, entry: EntryPoint, divisor: Option<u32>) -> Id {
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
