//! Gives every access through a descriptor what `nullDescriptor` and `robustBufferAccess2` promise:
//! past a buffer's range and in a null descriptor, reads give zero and writes vanish.
//!
//! Each set has a *size table*, a storage buffer with a word for each of its descriptors:
//!
//! | descriptor | word |
//! |---|---|
//! | null | 0 |
//! | buffer | the bytes of its range |
//! | texel buffer | its texels, and [`OPAQUE`] if its format has no alpha |
//! | image | 1 |
//!
//! A load of a number from a buffer is still made, and its result replaced, so the driver must have
//! `robustBufferAccess`, and a real buffer in place of a null one. Every other access is skipped.

mod buffers;
mod images;
mod tables;

use rspirv::spirv::{Decoration, Op, StorageClass};

use self::buffers::{Layouts, Pointer};
use self::tables::{Descriptor, Tables};
use crate::Entry;
use crate::arguments::{options, record};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, IdMap, Instruction, Module};

/// The bit in a texel buffer's word that makes a texel past its end read an alpha of 1.
pub const OPAQUE: u32 = 1 << 31;

/// Where the words of one binding's descriptors are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    /// Its descriptor set.
    pub set: u32,
    /// Its number.
    pub binding: u32,
    /// The binding of the size table, in the same set.
    pub table: u32,
    /// The word of its first element in that table.
    pub first: u32,
}

record!(Binding { set, binding, table, first });

options! {
    /// Which descriptors of which entry point are checked.
    pub struct Options {
        /// The shader to rewrite.
        pub entry: Entry,
        /// A binding to check, the binding of its set's size table, and its first word there.
        pub binding: Vec<Binding>,
    }
}

/// What a value is known to come from.
enum Traced {
    /// A pointer to an array of descriptors: the first of them, and their type.
    Array(Descriptor, Id),
    /// An image, or a pointer to one.
    Image(Descriptor),
    /// A pointer to a texel, in an image of that type.
    Texel {
        descriptor: Descriptor,
        image: Id,
        coordinate: Id,
    },
    Buffer(Pointer),
}

struct Pass<'m, 'a> {
    module: &'m Module<'a>,
    editor: Editor<'m, 'a>,
    tables: Tables<'a>,
    layouts: Layouts,
    /// For each id, one more than its place in `values`.
    traced: IdMap<u32>,
    values: Vec<Traced>,
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    if module.has_name(tables::NAME) {
        return Ok(None);
    }
    let entry = module.entry(options.entry.stage, &options.entry.name)?;
    let mut pass = Pass {
        module,
        editor: Editor::for_entry(module, entry),
        tables: Tables::new(entry),
        layouts: Layouts::new(module),
        traced: module.id_map(),
        values: Vec::new(),
    };
    pass.trace_variables(&options.binding);
    // Callers first, so that a parameter is traced before the code that uses it.
    for function in module.call_order([entry.function()])?.into_iter().rev() {
        pass.tables.enter(module.prologue_end(function));
        for inst in module.body(function) {
            if inst.is(Op::FunctionCall) || pass.traced.has_any(inst.tail(1)) {
                pass.visit(inst)?;
            }
        }
    }
    pass.editor.finish()
}

impl Pass<'_, '_> {
    fn get(&self, id: Id) -> Option<&Traced> {
        self.values.get((self.traced.get(id) as usize).checked_sub(1)?)
    }

    fn trace(&mut self, id: Id, value: Traced) {
        self.values.push(value);
        self.traced.set(id, self.values.len() as u32);
    }

    fn trace_variables(&mut self, bindings: &[Binding]) {
        use StorageClass::{StorageBuffer, Uniform, UniformConstant};
        let module = self.module;
        let mut bindings = bindings.to_vec();
        bindings.sort_unstable_by_key(|it| (it.set, it.binding));
        let classes = [UniformConstant, Uniform, StorageBuffer].map(|it| it as u32);
        for variable in module.variables().filter(|it| classes.contains(&it.word(3))) {
            let (id, ty) = (variable.word(2), module.pointee(variable.word(1)).unwrap_or(0));
            let place = [Decoration::DescriptorSet, Decoration::Binding]
                .map(|decoration| module.decoration(id, decoration));
            let found = bindings.binary_search_by_key(&place, |it| [it.set, it.binding].map(Some));
            let Ok(found) = found else { continue };
            let descriptor = Descriptor::Bound { binding: bindings[found], index: None };
            let value = match module.element(ty) {
                Some(element) => Some(Traced::Array(descriptor, element)),
                None => self.single(descriptor, ty),
            };
            value.into_iter().for_each(|value| self.trace(id, value));
        }
    }

    /// A pointer to one descriptor of type `ty`, unless that is a sampler.
    fn single(&self, descriptor: Descriptor, ty: Id) -> Option<Traced> {
        match self.module.def_as(ty, Op::TypeStruct) {
            Some(_) => Some(Traced::Buffer(Pointer::new(descriptor, ty))),
            None => self.module.image(ty).map(|_| Traced::Image(descriptor)),
        }
    }

    fn visit(&mut self, inst: Instruction) -> Result<()> {
        let module = self.module;
        match (inst.op(), self.get(inst.word(3))) {
            (Op::FunctionCall, _) => return self.pass_arguments(inst),
            (Op::AccessChain | Op::InBoundsAccessChain, Some(_)) => return self.chain(inst),
            (Op::CopyObject, Some(_))
            | (Op::Load | Op::SampledImage | Op::Image, Some(Traced::Image(_))) => {
                self.traced.set(inst.word(2), self.traced.get(inst.word(3)));
                return Ok(());
            }
            (Op::ImageTexelPointer, Some(&Traced::Image(descriptor))) => {
                let image = module.type_of(inst.word(3)).and_then(|ty| module.pointee(ty));
                let texel = Traced::Texel {
                    descriptor,
                    image: image.unwrap_or(0),
                    coordinate: inst.word(4),
                };
                self.trace(inst.word(2), texel);
                return Ok(());
            }
            _ => {}
        }
        let mut used = Vec::new();
        inst.for_each_possible_id(|at, id| used.extend(self.get(id).map(|_| at)));
        if used.is_empty() || module.is_non_semantic(inst) {
            return Ok(());
        }
        let first = if inst.result().is_some() { 3 } else { 1 };
        let is_access = is_atomic(inst) || inst.is(Op::Load) || inst.is(Op::Store);
        match self.get(inst.word(first)).filter(|_| used == [first]) {
            Some(Traced::Buffer(pointer)) if inst.is(Op::ArrayLength) => {
                self.array_length(inst, pointer.clone())
            }
            Some(Traced::Buffer(pointer)) if is_access => self.access(inst, pointer.clone()),
            Some(&Traced::Texel { descriptor, image, coordinate }) if is_atomic(inst) => {
                self.use_image(inst, descriptor, image, coordinate)
            }
            Some(&Traced::Image(descriptor)) if images::is_known(inst) => {
                let image = module.type_of(inst.word(first)).unwrap_or(0);
                self.use_image(inst, descriptor, image, inst.word(first + 1))
            }
            _ => Err(module.unsupported(inst, UNKNOWN_USE)),
        }
    }

    fn chain(&mut self, inst: Instruction) -> Result<()> {
        let mut indices = inst.tail(4);
        let base = match (self.get(inst.word(3)), indices.split_first()) {
            (_, None) => {
                self.traced.set(inst.word(2), self.traced.get(inst.word(3)));
                return Ok(());
            }
            (Some(&Traced::Array(first, ty)), Some((&index, rest))) => {
                indices = rest;
                self.single(first.at(index), ty)
            }
            (Some(Traced::Buffer(pointer)), _) => Some(Traced::Buffer(pointer.clone())),
            _ => return Err(self.module.invalid(inst, "it indexes an image")),
        };
        let Some(mut value) = base else { return Ok(()) };
        if let Traced::Buffer(pointer) = &mut value {
            for &index in indices {
                self.layouts.descend(self.module, pointer, index).ok_or_else(|| {
                    self.module.invalid(inst, "it leads to no part of a buffer with a layout")
                })?;
            }
        }
        self.trace(inst.word(2), value);
        Ok(())
    }

    /// An image's word reaches the callee through a private variable, since nothing recurses.
    fn pass_arguments(&mut self, call: Instruction) -> Result<()> {
        let module = self.module;
        let callee = module.function_index(call.word(3));
        let parameters = callee.into_iter().flat_map(|callee| module.parameters(callee));
        for (parameter, &argument) in parameters.zip(call.tail(4)) {
            let ty = module.pointee(parameter.word(1)).unwrap_or(parameter.word(1));
            let word = match self.get(argument) {
                Some(&Traced::Image(descriptor)) => {
                    self.tables.word(&mut self.editor, call, descriptor)
                }
                // Another call may pass one that is checked.
                None if module.image(ty).is_some() => self.editor.uint(!OPAQUE),
                None => continue,
                Some(_) => return Err(module.unsupported(call, UNKNOWN_USE)),
            };
            let variable = match self.get(parameter.word(2)) {
                Some(&Traced::Image(Descriptor::Passed(variable))) => variable,
                _ => {
                    let variable = self.tables.parameter(&mut self.editor);
                    self.trace(parameter.word(2), Traced::Image(Descriptor::Passed(variable)));
                    variable
                }
            };
            self.editor.before(call).emit(Op::Store, &[variable, word]);
        }
        Ok(())
    }
}

const UNKNOWN_USE: &str = "this use of a descriptor cannot be checked against its size";

fn is_atomic(inst: Instruction) -> bool {
    (Op::AtomicLoad as u16..=Op::AtomicXor as u16).contains(&inst.opcode())
        || matches!(inst.op(), Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT)
}
