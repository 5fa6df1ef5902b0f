//! Has a shader read the layer's [per-draw data](crate::DrawData) from push constants, so that a new
//! value needs no descriptor set to be bound.
//!
//! An entry point may use only one block of push constants. So the data becomes the last member of a
//! new block, which begins with the members of the shader's own.

use rspirv::spirv::{Decoration, Op, StorageClass};

use crate::arguments::options;
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::module::{Id, Instruction, Module, PointerUse, Pointers, Scalar, Section, Usage};
use crate::{DrawData, Entry};

const CLASS: StorageClass = StorageClass::PushConstant;
/// More push constants than any driver has.
const MOST_BYTES: u32 = 1 << 16;

options! {
    /// Where the uniform blocks are that become push constants, and where they go.
    pub struct Options {
        /// The entry point.
        pub entry: Entry,
        /// The descriptor set of the uniform blocks.
        pub set: u32,
        /// The binding of the uniform blocks.
        pub binding: u32,
        /// Where the data starts, in bytes: a multiple of 16, past the shader's own push constants.
        pub offset: u32,
    }
}

/// What a variable is that the pass replaces.
#[derive(Clone, Copy)]
enum Block {
    /// Per-draw data.
    Data,
    /// The shader's own push constants.
    Own,
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    let entry = module.entry(options.entry.stage, &options.entry.name)?;
    let is_data = |variable: Instruction| {
        let place = [Decoration::DescriptorSet, Decoration::Binding];
        variable.word(3) == StorageClass::Uniform as u32
            && place.map(|it| module.decoration(variable.word(2), it))
                == [options.set, options.binding].map(Some)
    };
    let roots = module.variables().filter(|&it| it.word(3) == CLASS as u32 || is_data(it));
    let roots: Vec<_> =
        roots.map(|it| (it.word(2), if is_data(it) { Block::Data } else { Block::Own })).collect();
    let pointers = Pointers::find(module, roots.iter().copied(), module.reached(entry)?);
    let (mut data_uses, mut own_uses, mut own) = (Vec::new(), Vec::new(), None);
    for used @ PointerUse { inst, usage, .. } in pointers.uses() {
        let (root, path) = (used.pointer.root, used.pointer.path);
        match used.pointer.data {
            Block::Data if usage == Usage::Reads && path.len() >= 2 => {}
            Block::Data => data_uses.push((vector_of(module, &used)?, used)),
            Block::Own if *own.get_or_insert(root) == root => own_uses.push(used),
            Block::Own => return Err(module.invalid(inst, "it uses a second push constant block")),
        }
    }
    let Some(vectors) = data_uses.iter().map(|it| it.0 + 1).max() else { return Ok(None) };
    if !options.offset.is_multiple_of(DrawData::ALIGNMENT) || options.offset > MOST_BYTES {
        return Err(Error::unsupported("its offset must be a multiple of 16, up to 65,536"));
    }

    let mut editor = Editor::for_entry(module, entry);
    let own_type = own.and_then(|id| module.def_as(module.pointee_of(id)?, Op::TypeStruct));
    let members = own_type.map_or(&[][..], |it| it.tail(2));
    let block = declare(&mut editor, own_type, options.offset, vectors);
    editor.list(entry, CLASS, block);
    let last = editor.int(members.len() as i32);
    for (vector, PointerUse { inst, pointer, .. }) in data_uses {
        let ty = editor.pointer(CLASS, module.pointee(inst.word(1)).unwrap_or(0));
        let head = [ty, inst.word(2), block, last, editor.int(vector as i32)];
        editor.replace(inst).emit_parts(Op::AccessChain, &[&head, &pointer.path[2..]]);
    }
    for PointerUse { inst, operand, usage, pointer } in own_uses {
        let is_whole = |id| pointers.get(id).is_some_and(|it| it.path.is_empty());
        match (usage, pointer.path.is_empty()) {
            _ if !is_whole(inst.word(operand)) => {}
            (Usage::Derives, true) => editor.delete(inst.word(2)),
            (Usage::Derives, false) => editor.set_word(inst, operand, block),
            (Usage::Reads, _) => {
                let parts = load_members(editor.replace(inst), block, members);
                if inst.is(Op::Load) {
                    editor.emit_parts(Op::CompositeConstruct, &[&inst.words()[1..3], &parts]);
                } else {
                    let ty = own_type.map_or(0, |it| it.word(1));
                    let whole = editor.value(Op::CompositeConstruct, ty, &parts);
                    editor.emit(Op::Store, &[inst.word(1), whole]);
                }
            }
            _ => {
                return Err(
                    module.invalid(inst, "it uses push constants other than by reading them")
                );
            }
        }
    }
    // An entry point may list a block that it never reads, and may list only one.
    roots.iter().for_each(|root| editor.delete(root.0));
    editor.delete_unreached_functions(entry)?;
    editor.finish()
}

/// Loads, at the cursor, the first members of the new block, which have these types.
fn load_members(editor: &mut Editor, block: Id, members: &[Id]) -> Vec<Id> {
    let load = |(index, &ty)| {
        let (pointer, index) = (editor.pointer(CLASS, ty), editor.int(index));
        let pointer = editor.value(Op::AccessChain, pointer, &[block, index]);
        editor.value(Op::Load, ty, &[pointer])
    };
    (0..).zip(members).map(load).collect()
}

/// Which vector of all the per-draw data an access chain leads to. Push constants must not be
/// indexed by a value that differs between invocations, so only a constant will do.
fn vector_of(module: &Module, chain: &PointerUse<Block>) -> Result<u32> {
    let variable = chain.pointer.root;
    let ty = module.pointee_of(variable).unwrap_or(0);
    let array = module.def_as(ty, Op::TypeStruct).filter(|it| it.tail(2).len() == 1);
    let vector = array.and_then(|it| module.number(module.element(it.word(2))?));
    let offset = module.interface_decorations(variable, ty).find(|it| it.is(Decoration::Offset));
    let index = chain.pointer.path.get(1).and_then(|&it| u32::try_from(module.integer(it)?).ok());
    let place = offset.zip(index).map(|(at, index)| (at.value() / 16).saturating_add(index));
    let is_data =
        vector.is_some_and(|it| (it.scalar, it.width, it.count) == (Scalar::Signed, 32, 4));
    let place =
        place.filter(|&it| chain.usage == Usage::Derives && is_data && it < MOST_BYTES / 16);
    place.ok_or_else(|| {
        module.unsupported(chain.inst, "it reads no constant place in per-draw data")
    })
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
