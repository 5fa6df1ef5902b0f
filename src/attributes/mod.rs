//! What the passes over vertex attributes share: the inputs that attributes fill become private
//! variables, which a new main function fills part by part.

mod layout;

use std::collections::BTreeSet;

use rspirv::spirv::{BuiltIn, Capability, Decoration, Op, StorageClass};

pub use self::layout::{Layout, Numeric};
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::module::{EntryPoint, Id, Located, Module, Number, Scalar, Section};
use crate::{Entry, Stage, limits};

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
    inputs: Vec<(Located, Vec<Part>)>,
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
        let (mut inputs, mut variables) = (Vec::new(), BTreeSet::new());
        let mut steps = limits::INTERFACE_PARTS;
        for input in module.located(entry, StorageClass::Input)? {
            let (next, parts) = (input.location, Vec::new());
            let mut walk = Walk { module, input, steps: &mut steps, next, parts };
            walk.visit(entry, input.slot.ty, &mut Vec::new())?;
            if walk.parts.iter().any(|it| is_replaced(it.location)) {
                variables.insert(input.slot.variable);
            }
            inputs.push((input, walk.parts));
        }
        inputs.retain(|it| variables.contains(&it.0.slot.variable));
        Ok((!inputs.is_empty()).then_some(Self { entry, inputs }))
    }

    /// Has a new main function called `name` fill each part with what `read` gives for it.
    pub fn replace(
        &self,
        editor: &mut Editor,
        name: &str,
        mut read: impl FnMut(&mut Editor, &Part) -> Result<Id>,
    ) -> Result<()> {
        let slots: Vec<_> = self.inputs.iter().map(|it| it.0.slot).collect();
        let private = editor.make_private(self.entry, &slots)?;
        editor.wrap(name, |editor, main| {
            for ((_, parts), &private) in self.inputs.iter().zip(&private) {
                for part in parts {
                    // Only a module with their arithmetic may keep such numbers in a variable.
                    match (part.number.scalar, part.number.width) {
                        (Scalar::Float, 16) => editor.capability(Capability::Float16),
                        (_, 16) => editor.capability(Capability::Int16),
                        _ => {}
                    }
                    let value = read(editor, part)?;
                    let indices: Vec<_> = part.indices.iter().map(|&it| editor.uint(it)).collect();
                    let pointer = editor.pointer_into(private, None, &indices, part.ty);
                    editor.emit(Op::Store, &[pointer, value]);
                }
            }
            editor.call(main);
            Ok(())
        })?;
        self.delete(editor);
        Ok(())
    }

    /// Deletes the variables, and the copies of pointers to whole blocks, which nothing uses now.
    fn delete(&self, editor: &mut Editor) {
        let slots = self.inputs.iter().map(|it| it.0.slot);
        let mut blocks: BTreeSet<_> =
            slots.clone().filter(|it| it.member.is_some()).map(|it| it.variable).collect();
        if !blocks.is_empty() {
            for inst in editor.module().section(Section::Functions) {
                let copies =
                    matches!(inst.op(), Op::CopyObject | Op::AccessChain | Op::InBoundsAccessChain);
                if copies && inst.tail(4).is_empty() && blocks.contains(&inst.word(3)) {
                    blocks.insert(inst.word(2));
                }
            }
        }
        blocks.extend(slots.map(|it| it.variable));
        blocks.into_iter().for_each(|id| editor.delete(id));
    }
}

impl Part {
    /// Declares an input for just this part, and loads it at the cursor.
    pub fn load(&self, editor: &mut Editor, entry: EntryPoint) -> Id {
        let input = editor.located(entry, StorageClass::Input, self.location, self.ty, None);
        if self.component != 0 {
            editor.decorate(input.variable, Decoration::Component, &[self.component]);
        }
        editor.inherit(self.variable, input.variable);
        editor.load(input, None)
    }

    /// What it holds of `all`, the four 32-bit numbers of that kind which an attribute gives.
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

struct Walk<'w, 'a> {
    module: &'w Module<'a>,
    input: Located,
    steps: &'w mut usize,
    next: u32,
    parts: Vec<Part>,
}

impl Walk<'_, '_> {
    fn visit(&mut self, entry: EntryPoint, ty: Id, indices: &mut Vec<u32>) -> Result<()> {
        let (module, Located { slot, component, .. }) = (self.module, self.input);
        let too_many = || Error::limit("parts of inputs and outputs", limits::INTERFACE_PARTS);
        *self.steps = self.steps.checked_sub(1).ok_or_else(too_many)?;
        if let Some(number) = module.number(ty) {
            let (location, variable, indices) = (self.next, slot.variable, indices.clone());
            self.parts.push(Part { location, component, ty, number, variable, indices });
            let is_wide = number.width > 32 && number.count > 2;
            self.next = self.next.saturating_add(1 + u32::from(is_wide));
            return Ok(());
        }
        let inst = module.def(ty).unwrap_or(entry.0);
        let count = match inst.op() {
            Op::TypeStruct => Some(inst.tail(2).len() as u32),
            Op::TypeMatrix => Some(inst.word(3)),
            Op::TypeArray => module.default_value(inst.word(3)).and_then(|it| it.try_into().ok()),
            _ => None,
        };
        let why = "a vertex input is not made of numbers";
        for index in 0..count.ok_or_else(|| module.invalid(inst, why))? {
            let member = if inst.is(Op::TypeStruct) { index as usize } else { 0 };
            indices.push(index);
            self.visit(entry, inst.word(2 + member), indices)?;
            indices.pop();
        }
        Ok(())
    }
}
