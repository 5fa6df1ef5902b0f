//! Gives every access through a descriptor what `nullDescriptor` and `robustBufferAccess2` promise:
//! past a buffer's range and in a null descriptor, reads give zero and writes vanish.
//!
//! Each set has a [size table](crate::size_table), which says how much of each descriptor there is.
//!
//! A load of a number from a buffer is still made, and its result replaced, so the driver must have
//! `robustBufferAccess`, and a real buffer in place of a null one. Every other access is skipped.
//!
//! Most accesses have a constant offset into one known descriptor. Those to an
//! [assumed](Options::assumed) binding stay as they are, and [`needs`] says what the host must check
//! in their place. The use of an image that is known to be null, or in a block that specialization
//! keeps from running, is left out.

mod buffers;
mod calls;
mod images;
mod needs;
mod offsets;
mod spans;
mod tables;

use std::collections::{BTreeMap, BTreeSet};

use rspirv::spirv::{Capability, Decoration, Op, StorageClass};

use self::needs::Needs;
use self::offsets::{Base, Layouts, Pointer};
use self::spans::Carries;
use self::tables::{Descriptor, Index, Tables};
use crate::Entry;
use crate::arguments::options;
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Blocks, Id, IdMap, Instruction, Module, Pointers, Section, Usage};
use crate::raster::Shader;
pub use crate::size_table::{Binding, Dummy, Need, OPAQUE};

options! {
    /// Which descriptors of which entry point are checked.
    pub struct Options {
        /// The shader to rewrite.
        pub entry: Entry,
        /// A binding to check, the binding of its set's size table, and its first word there.
        pub binding: Vec<Binding>,
        /// The set and the number of a binding whose accesses at constant offsets are assumed to be in
        /// range.
        pub assumed: Vec<[u32; 2]>,
        /// The driver reads zeros past the range of a uniform buffer. Loads at computed offsets from
        /// one that is assumed then stay as they are too.
        pub robust_uniforms: bool,
        /// The set and the word of a descriptor that is known to be null.
        pub null: Vec<[u32; 2]>,
        /// A specialization constant's `SpecId`, and its value.
        pub constant: Vec<[u32; 2]>,
    }
}

/// What a value is known to come from.
#[derive(Clone)]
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
    needs: Needs,
    blocks: Blocks,
    /// The offsets of the current function's uses of images that were left out, in order.
    left_out: Vec<usize>,
    /// The pointers to descriptors and into buffers, and the images that were loaded from them.
    pointers: Pointers<'m, 'a, Traced>,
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

/// What the accesses need that the pass leaves unchecked under these options, by set and word.
pub fn needs(words: &[u32], options: &Options) -> Result<Vec<Need>> {
    let shader = Shader::specialized(words, &options.entry, &options.constant)?;
    Ok(visit_all(&shader.module, options)?.map(|it| it.needs.into_vec()).unwrap_or_default())
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    visit_all(module, options)?.map_or(Ok(None), |pass| pass.editor.finish())
}

/// `None` if the module is the pass's own output.
fn visit_all<'m, 'a>(module: &'m Module<'a>, options: &Options) -> Result<Option<Pass<'m, 'a>>> {
    if module.has_name(tables::NAME) {
        return Ok(None);
    }
    let entry = module.entry(options.entry.stage, &options.entry.name)?;
    let mut pass = Pass {
        module,
        editor: Editor::for_entry(module, entry),
        tables: Tables::new(entry),
        layouts: Layouts::default(),
        needs: Needs::new(options),
        blocks: module.blocks(entry)?,
        left_out: Vec::new(),
        pointers: Pointers::new(module),
        holds_address: address_holders(module),
        zeroed_parts: 0,
        carriers: spans::carriers(module),
        shadows: module.id_map(),
        channels: BTreeMap::new(),
        first: None,
        phis: Vec::new(),
        last_phi: None,
    };
    pass.trace_variables(options);
    if pass.pointers.is_empty() {
        return Ok(Some(pass));
    }
    // Callers first, so that a parameter is traced before the code that uses it.
    for function in module.call_order([entry.function()])?.into_iter().rev() {
        pass.visit_function(function, module.functions()[function].id == entry.function())?;
    }
    Ok(Some(pass))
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

impl Traced {
    /// A pointer to one descriptor of type `ty`, unless that is a sampler.
    fn single(module: &Module, descriptor: Descriptor, ty: Id) -> Option<Self> {
        match module.def_as(ty, Op::TypeStruct) {
            Some(_) => Some(Traced::Buffer(Pointer::new(Base::Start(descriptor), ty))),
            None => module.image(ty).map(|_| Traced::Image(descriptor)),
        }
    }

    /// Applies the indices of access chains. `None` if they lead to nothing with a layout.
    fn descend(self, module: &Module, layouts: &mut Layouts, path: &[Id]) -> Option<Self> {
        match (self, path) {
            (whole, []) => Some(whole),
            (Traced::Array(first, ty), [index, rest @ ..]) => {
                let fixed = module.known_index(*index);
                let index = fixed.map_or(Index::Value(*index), |it| Index::Fixed(it as u32));
                Self::single(module, first.at(index), ty)?.descend(module, layouts, rest)
            }
            (Traced::Buffer(mut pointer), _) => {
                path.iter().try_for_each(|&index| layouts.descend(module, &mut pointer, index))?;
                Some(Traced::Buffer(pointer))
            }
            _ => None,
        }
    }
}

impl<'a> Pass<'_, 'a> {
    /// What `id` comes from: its root, with its path applied.
    fn get(&mut self, id: Id) -> Option<Traced> {
        let pointer = self.pointers.get(id)?;
        pointer.data.clone().descend(self.module, &mut self.layouts, pointer.path)
    }

    fn buffer(&mut self, id: Id) -> Option<Pointer> {
        match self.get(id) {
            Some(Traced::Buffer(pointer)) => Some(pointer),
            _ => None,
        }
    }

    /// Whether `id` is an image or an array of them, or points to either.
    fn is_image(&self, id: Id) -> bool {
        self.pointers.get(id).is_some_and(|pointer| match *pointer.data {
            Traced::Array(_, element) => self.module.image(element).is_some(),
            ref other => matches!(other, Traced::Image(_)),
        })
    }

    fn is_block(&self, ty: Id) -> bool {
        [Decoration::Block, Decoration::BufferBlock]
            .iter()
            .any(|&it| self.module.decoration(ty, it).is_some())
    }

    fn trace_variables(&mut self, options: &Options) {
        use StorageClass::{StorageBuffer, Uniform, UniformConstant};
        let module = self.module;
        let (mut bindings, mut moved) = (options.binding.clone(), BTreeSet::new());
        bindings.sort_unstable_by_key(|it| (it.set, it.binding));
        let classes = [UniformConstant, Uniform, StorageBuffer].map(|it| it as u32);
        for variable in module.variables().filter(|it| classes.contains(&it.word(3))) {
            let (id, ty) = (variable.word(2), module.pointee(variable.word(1)).unwrap_or(0));
            let place = [Decoration::DescriptorSet, Decoration::Binding]
                .map(|decoration| module.decoration(id, decoration));
            let found = bindings.binary_search_by_key(&place, |it| [it.set, it.binding].map(Some));
            let Ok(found) = found else { continue };
            let Binding { binding, table, .. } = bindings[found];
            let number = module.decorations(id).find(|it| it.is(Decoration::Binding));
            // The variables of a decoration group share one instruction.
            if let Some(number) =
                number.filter(|it| binding == table && moved.insert(it.inst.offset()))
            {
                self.editor.set_word(number.inst, 3, binding.wrapping_add(1));
            }
            let descriptor = Descriptor::Bound(bindings[found], Index::Fixed(0));
            let element = module.element(ty);
            let is_uniform = variable.word(3) == Uniform as u32
                && module.decoration(element.unwrap_or(ty), Decoration::Block).is_some();
            if options.robust_uniforms && is_uniform {
                self.needs.leave_to_driver(bindings[found]);
            }
            if let Some(single) = Traced::single(module, descriptor, element.unwrap_or(ty)) {
                self.pointers
                    .add_root(id, element.map_or(single, |it| Traced::Array(descriptor, it)));
            }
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
                && self.pointers.has_any(inst.tail(1))
                && !self.pointers.follow(inst)
            {
                self.visit(inst)?;
            }
        }
        self.finish_phis(function);
        self.delete_unused_images(function);
        Ok(())
    }

    fn visit(&mut self, inst: Instruction) -> Result<()> {
        let module = self.module;
        let (first, result) = (if inst.result().is_some() { 3 } else { 1 }, inst.word(2));
        match inst.op() {
            Op::FunctionParameter | Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => return Ok(()),
            Op::CopyMemory => return self.copy_memory(inst),
            Op::Load | Op::SampledImage | Op::Image if self.is_image(inst.word(3)) => {
                self.pointers.alias(result, inst.word(3));
                return Ok(());
            }
            Op::ExtInst if module.usage(inst, 6) == Usage::Writes => {
                return self.buffer(inst.word(6)).map_or(Ok(()), |it| self.store_part(inst, it));
            }
            _ => {}
        }
        let (mut uses_first, mut uses_other) = (false, false);
        inst.for_each_possible_id(|at, id| {
            *(if at == first { &mut uses_first } else { &mut uses_other }) |= self.pointers.has(id)
        });
        if !(uses_first || uses_other) || module.is_non_semantic(inst) {
            return Ok(());
        }
        let unchecked = || {
            module.unsupported(inst, "this use of a descriptor cannot be checked against its size")
        };
        if uses_other {
            return Err(unchecked());
        }
        let no_layout = || module.invalid(inst, "it leads to no part of a buffer with a layout");
        let is_access = is_atomic(inst) || inst.is(Op::Load) || inst.is(Op::Store);
        let root = match (inst.op(), self.get(inst.word(first)).ok_or_else(no_layout)?) {
            (Op::Load, Traced::Array(..)) => {
                self.pointers.alias(result, inst.word(3));
                return Ok(());
            }
            (Op::PtrAccessChain, mut base) => {
                if let Traced::Buffer(pointer) = &mut base {
                    *pointer = self.element(inst, pointer)?;
                }
                base.descend(module, &mut self.layouts, inst.tail(5))
            }
            (Op::CompositeExtract, Traced::Array(first, ty)) => {
                Traced::single(module, first.at(Index::Fixed(inst.word(4))), ty)
            }
            (Op::ImageTexelPointer, Traced::Image(descriptor)) => {
                let image = module.pointee_of(inst.word(3));
                image.map(|image| Traced::Texel { descriptor, image, coordinate: inst.word(4) })
            }
            (Op::ArrayLength, Traced::Buffer(pointer)) => return self.array_length(inst, pointer),
            (_, Traced::Buffer(pointer)) if is_access => return self.access(inst, pointer),
            (_, Traced::Texel { descriptor, image, coordinate }) if is_atomic(inst) => {
                return self.use_image(inst, descriptor, image, coordinate);
            }
            (_, Traced::Image(descriptor)) if images::is_known(inst) => {
                let image = module.type_of(inst.word(first)).unwrap_or(0);
                return self.use_image(inst, descriptor, image, inst.word(first + 1));
            }
            _ => return Err(unchecked()),
        };
        self.pointers.add_root(result, root.ok_or_else(no_layout)?);
        Ok(())
    }
}

pub(crate) fn is_atomic(inst: Instruction) -> bool {
    (Op::AtomicLoad as u16..=Op::AtomicXor as u16).contains(&inst.opcode())
        || matches!(inst.op(), Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT)
}
