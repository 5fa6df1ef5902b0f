//! Has a shader read the layer's [per-draw data](crate::DrawData) from push constants, so that a new
//! value needs no descriptor set to be bound.
//!
//! An entry point may use only one block of push constants. So the data becomes the last member of a
//! new block, which begins with the members of the shader's own.

use rspirv::spirv::{Decoration, Op, StorageClass};

use crate::arguments::options;
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::module::{Id, Instruction, Module, Scalar, Section};
use crate::{DrawData, Entry};

const CLASS: StorageClass = StorageClass::PushConstant;
/// More push constants than any driver has.
const MOST_BYTES: u32 = 1 << 16;

options! {
    /// Where the uniform blocks are that become push constants, and where they go.
    pub struct Options {
        /// The entry point.
        pub entry: Entry,
        /// Their descriptor set.
        pub set: u32,
        /// Their binding.
        pub binding: u32,
        /// Where the data starts, in bytes: a multiple of 16, past the shader's own push constants.
        pub offset: u32,
    }
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    let entry = module.entry(options.entry.stage, &options.entry.name)?;
    let has_class = |id, class: StorageClass| {
        module.def_as(id, Op::Variable).is_some_and(|it| it.word(3) == class as u32)
    };
    let is_data = |id| {
        let place = [Decoration::DescriptorSet, Decoration::Binding];
        has_class(id, StorageClass::Uniform)
            && place.map(|it| module.decoration(id, it)) == [options.set, options.binding].map(Some)
    };
    let (mut data_uses, mut own_uses, mut own) = (Vec::new(), Vec::new(), None);
    for inst in module.reached(entry)?.filter(|&inst| !module.is_non_semantic(inst)) {
        let mut used = None;
        inst.for_each_possible_id(|_, id| {
            used = used.or(Some(id).filter(|&id| is_data(id) || has_class(id, CLASS)));
        });
        match used {
            Some(id) if is_data(id) => data_uses.push((inst, vector_of(module, inst)?)),
            Some(id) if *own.get_or_insert(id) == id => own_uses.push(inst),
            Some(_) => return Err(module.invalid(inst, "it uses a second push constant block")),
            None => {}
        }
    }
    let Some(vectors) = data_uses.iter().map(|it| it.1 + 1).max() else { return Ok(None) };
    if !options.offset.is_multiple_of(DrawData::ALIGNMENT) || options.offset > MOST_BYTES {
        return Err(Error::unsupported("its offset must be a multiple of 16, up to 65,536"));
    }

    let mut editor = Editor::for_entry(module, entry);
    let own_type = own.and_then(|id| module.def_as(block_type(module, id), Op::TypeStruct));
    let members = own_type.map_or(&[][..], |it| it.tail(2));
    let block = declare(&mut editor, own_type, options.offset, vectors);
    editor.list(entry, CLASS, block);
    let last = editor.int(members.len() as i32);
    for (inst, vector) in data_uses {
        let ty = editor.pointer(CLASS, module.pointee(inst.word(1)).unwrap_or(0));
        let vector = editor.int(vector as i32);
        let head = [ty, inst.word(2), block, last, vector];
        editor.replace(inst).emit_parts(Op::AccessChain, &[&head, inst.tail(6)]);
        editor.delete(inst.word(3));
    }
    for inst in own_uses {
        match inst.op() {
            Op::AccessChain | Op::InBoundsAccessChain if !inst.tail(4).is_empty() => {
                editor.set_word(inst, 3, block);
            }
            Op::Load => {
                editor.replace(inst);
                let load = |(index, &ty)| {
                    let (pointer, index) = (editor.pointer(CLASS, ty), editor.int(index));
                    let pointer = editor.value(Op::AccessChain, pointer, &[block, index]);
                    editor.value(Op::Load, ty, &[pointer])
                };
                let parts: Vec<_> = (0..).zip(members).map(load).collect();
                editor.emit_parts(Op::CompositeConstruct, &[&[inst.word(1), inst.word(2)], &parts]);
            }
            _ => return Err(module.unsupported(inst, "it copies its whole push constant block")),
        }
    }
    // An entry point may list a block that it never reads, and may list only one.
    let listed = entry.interface().iter().copied().filter(|&id| has_class(id, CLASS));
    listed.chain(own).for_each(|id| editor.delete(id));
    editor.finish()
}

fn block_type(module: &Module, variable: Id) -> Id {
    module.type_of(variable).and_then(|ty| module.pointee(ty)).unwrap_or(0)
}

/// Which vector of all the per-draw data an access chain leads to. Push constants must not be
/// indexed by a value that differs between invocations, so only a constant will do.
fn vector_of(module: &Module, chain: Instruction) -> Result<u32> {
    let (variable, ty) = (chain.word(3), block_type(module, chain.word(3)));
    let array = module.def_as(ty, Op::TypeStruct).filter(|it| it.tail(2).len() == 1);
    let vector = array.and_then(|it| module.number(module.element(it.word(2))?));
    let offset = module.interface_decorations(variable, ty).find(|it| it.is(Decoration::Offset));
    let index = module.integer(chain.word(5)).and_then(|it| u32::try_from(it).ok());
    let place = offset.zip(index).map(|(at, index)| (at.value() / 16).saturating_add(index));
    let is_data =
        vector.is_some_and(|it| (it.scalar, it.width, it.count) == (Scalar::Signed, 32, 4));
    let place = place.filter(|&it| chain.is(Op::AccessChain) && is_data && it < MOST_BYTES / 16);
    place.ok_or_else(|| module.unsupported(chain, "it reads no constant place in per-draw data"))
}

/// Declares the new block: the members of `own`, and then the data.
fn declare(editor: &mut Editor, own: Option<Instruction>, offset: u32, vectors: u32) -> Id {
    let (module, members) = (editor.module(), own.map_or(&[][..], |it| it.tail(2)));
    let (vector, length) = (editor.numbers(Scalar::Signed, 4), editor.int(vectors as i32));
    let (array, ty) = (editor.id(), editor.id());
    editor.append(Section::Globals, Op::TypeArray, &[&[array, vector, length]]);
    editor.append(Section::Globals, Op::TypeStruct, &[&[ty], members, &[array]]);
    editor.decorate(array, Decoration::ArrayStride, &[DrawData::ALIGNMENT]);
    editor.decorate(ty, Decoration::Block, &[]);
    for inst in module.section(Section::Annotations) {
        if inst.is(Op::MemberDecorate) && own.is_some_and(|own| own.word(1) == inst.word(1)) {
            editor.append(Section::Annotations, Op::MemberDecorate, &[&[ty], inst.tail(2)]);
        }
    }
    editor.decorate_member(ty, members.len() as u32, Decoration::Offset, &[offset]);
    let block = editor.variable(CLASS, ty);
    editor.name(block, "vkmend_pushed");
    block
}
