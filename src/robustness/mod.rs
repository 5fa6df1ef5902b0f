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
mod calls;
mod images;
mod offsets;
mod spans;
mod tables;

use std::collections::BTreeMap;

use rspirv::spirv::{Capability, Decoration, Op, StorageClass};

use self::offsets::{Base, Layouts, Pointer};
use self::spans::Carries;
use self::tables::{Descriptor, Index, Tables};
use crate::Entry;
use crate::arguments::{options, record};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, IdMap, Instruction, Module, Section};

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
        /// A specialization constant's `SpecId`, and its value.
        pub constant: Vec<[u32; 2]>,
    }
}

/// What a value is known to come from.
enum Traced {
    /// An array of descriptors, or a pointer to one: the first of them, and their type.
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
    /// The types that are or hold a device address, and the parts of the zeros made for those.
    holds_address: IdMap<bool>,
    zeroed_parts: usize,
    carriers: IdMap<Carries>,
    /// The shadows of types, and of values that are no pointers into buffers.
    shadows: IdMap<Id>,
    /// By parameter or function.
    channels: BTreeMap<Id, calls::Channel>,
    /// The current function's first instruction after its variables.
    first: Option<Instruction<'a>>,
    /// Its `OpPhi`s of pointers, each with the variable of its span, and the last in the latest's block.
    phis: Vec<(Instruction<'a>, Id)>,
    last_phi: Option<Instruction<'a>>,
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
        layouts: Layouts::default(),
        traced: module.id_map(),
        values: Vec::new(),
        holds_address: address_holders(module),
        zeroed_parts: 0,
        carriers: spans::carriers(module),
        shadows: module.id_map(),
        channels: BTreeMap::new(),
        first: None,
        phis: Vec::new(),
        last_phi: None,
    };
    pass.trace_variables(&options.binding);
    if pass.values.is_empty() {
        return Ok(None);
    }
    // Callers first, so that a parameter is traced before the code that uses it.
    for function in module.call_order([entry.function()])?.into_iter().rev() {
        pass.visit_function(function, module.functions()[function].id == entry.function())?;
    }
    pass.editor.finish()
}

fn address_holders(module: &Module) -> IdMap<bool> {
    let mut all = module.id_map();
    for inst in module.section(Section::Globals) {
        let holds = match inst.op() {
            Op::TypePointer | Op::TypeForwardPointer => true,
            Op::TypeStruct | Op::TypeArray => all.has_any(inst.tail(2)),
            _ => false,
        };
        holds.then(|| all.set(inst.word(1), true));
    }
    all
}

impl<'a> Pass<'_, 'a> {
    fn get(&self, id: Id) -> Option<&Traced> {
        self.values.get((self.traced.get(id) as usize).checked_sub(1)?)
    }

    fn buffer(&self, id: Id) -> Option<&Pointer> {
        match self.get(id) {
            Some(Traced::Buffer(pointer)) => Some(pointer),
            _ => None,
        }
    }

    fn is_block(&self, ty: Id) -> bool {
        [Decoration::Block, Decoration::BufferBlock]
            .iter()
            .any(|&it| self.module.decoration(ty, it).is_some())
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
            let descriptor = Descriptor::Bound(bindings[found], Index::Fixed(0));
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
            Some(_) => Some(Traced::Buffer(Pointer::new(Base::Start(descriptor), ty))),
            None => self.module.image(ty).map(|_| Traced::Image(descriptor)),
        }
    }

    fn visit_function(&mut self, function: usize, is_main: bool) -> Result<()> {
        let module = self.module;
        let has_variable_pointers =
            [Capability::VariablePointers, Capability::VariablePointersStorageBuffer]
                .into_iter()
                .any(|it| module.has_capability(it));
        let Some(start) = module.prologue_end(function) else { return Ok(()) };
        self.first = Instruction::at(module.words(), start.end());
        self.tables.enter(Some(start));
        for parameter in module.parameters(function) {
            self.editor.after(start);
            self.receive(parameter.word(2), parameter.word(2));
        }
        if is_main && has_variable_pointers {
            for variable in module.variables() {
                self.mirror(variable);
            }
        }
        for inst in module.body(function) {
            if inst.is(Op::FunctionCall) {
                self.call(inst);
            } else if inst.is(Op::ReturnValue) {
                self.send(inst, inst.word(1), module.functions()[function].id);
            } else if !(has_variable_pointers && self.mirror(inst))
                && self.traced.has_any(inst.tail(1))
            {
                self.visit(inst)?;
            }
        }
        self.finish_phis(function);
        Ok(())
    }

    fn visit(&mut self, inst: Instruction) -> Result<()> {
        let module = self.module;
        match (inst.op(), self.get(inst.word(3))) {
            (Op::FunctionParameter | Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff, _) => {
                return Ok(());
            }
            (Op::CopyMemory, _) => return self.copy_memory(inst),
            (Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain, Some(_)) => {
                return self.chain(inst);
            }
            (Op::CompositeExtract, Some(&Traced::Array(first, ty))) => {
                let value = self.single(first.at(Index::Fixed(inst.word(4))), ty);
                value.into_iter().for_each(|value| self.trace(inst.word(2), value));
                return Ok(());
            }
            (Op::CopyObject, Some(_))
            | (Op::Load, Some(Traced::Array(..)))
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
        if let Some(pointer) = self.buffer(inst.word(6)).filter(|_| self.stores_a_part(inst)) {
            return self.store_part(inst, pointer.clone());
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
            _ => Err(module
                .unsupported(inst, "this use of a descriptor cannot be checked against its size")),
        }
    }

    fn chain(&mut self, inst: Instruction) -> Result<()> {
        let mut indices = inst.tail(4);
        let base = match (self.get(inst.word(3)), indices.split_first()) {
            (_, None) => {
                self.traced.set(inst.word(2), self.traced.get(inst.word(3)));
                return Ok(());
            }
            (Some(Traced::Buffer(pointer)), Some((_, rest))) if inst.is(Op::PtrAccessChain) => {
                indices = rest;
                Some(Traced::Buffer(self.element(inst, &pointer.clone())?))
            }
            (Some(&Traced::Array(first, ty)), Some((&index, rest))) => {
                indices = rest;
                let fixed = self.module.integer(index);
                let index = fixed.map_or(Index::Value(index), |it| Index::Fixed(it as u32));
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
}

fn is_atomic(inst: Instruction) -> bool {
    (Op::AtomicLoad as u16..=Op::AtomicXor as u16).contains(&inst.opcode())
        || matches!(inst.op(), Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT)
}
