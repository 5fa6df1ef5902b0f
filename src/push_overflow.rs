//! Has a shader read the push constants that the driver has no room for from a device address.
//!
//! The address points to a copy of the whole block, and is itself a push constant. Members that end
//! before it stay push constants.

use rspirv::spirv::{AddressingModel, Capability, Decoration, MemoryAccess, Op, StorageClass};

use crate::arguments::options;
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::module::{Id, IdMap, Instruction, Module, Pointers, Section, Usage, declarations};

const CLASS: StorageClass = StorageClass::PushConstant;
const NAME: &str = "vkmend_overflow";

options! {
    /// Where the driver's push constants end.
    pub struct Options {
        /// The byte of the push constants at which the address lies: a multiple of 8.
        pub offset: u32,
    }
}

fn is_block(inst: &Instruction) -> bool {
    inst.is(Op::Variable) && inst.word(3) == CLASS as u32
}

/// Whether the module has push constants that reach the address.
pub fn needed(words: &[u32], options: &Options) -> bool {
    declarations(words).any(|inst| is_block(&inst))
        && Module::parse(words).is_ok_and(|module| {
            let extents = Extents::of(&module);
            module.variables().filter(is_block).any(|it| extents.overflows(it, options))
        })
}

/// For each type, no fewer bytes than it covers in a block, and those of its largest scalar.
struct Extents<'m, 'a> {
    module: &'m Module<'a>,
    types: IdMap<[u32; 2]>,
}

impl<'m, 'a> Extents<'m, 'a> {
    fn of(module: &'m Module<'a>) -> Self {
        let mut own = Extents { module, types: module.id_map() };
        for inst in module.section(Section::Globals) {
            let (id, [size, scalar]) = (inst.word(1), own.types.get(inst.word(2)));
            let extent = match inst.op() {
                Op::TypeInt | Op::TypeFloat => [inst.word(2) / 8; 2],
                Op::TypePointer | Op::TypeForwardPointer => [8; 2],
                Op::TypeVector | Op::TypeMatrix => [size.saturating_mul(inst.word(3)), scalar],
                Op::TypeArray => {
                    // Specialization may give it any length.
                    let length = module.integer(inst.word(3)).map_or(u32::MAX, |it| it as u32);
                    let stride = module.decoration(id, Decoration::ArrayStride).unwrap_or(0);
                    [stride.max(size).saturating_mul(length), scalar]
                }
                Op::TypeStruct => {
                    let scalar = inst.tail(2).iter().map(|&it| own.types.get(it)[1]).max();
                    [own.member_ends(inst).into_iter().max(), scalar].map(|it| it.unwrap_or(0))
                }
                _ => continue,
            };
            own.types.set(id, extent);
        }
        own
    }

    fn member_ends(&self, ty: Instruction) -> Vec<u32> {
        let mut members: Vec<_> = ty.tail(2).iter().map(|&it| [0, self.types.get(it)[0]]).collect();
        for found in self.module.decorations(ty.word(1)) {
            let Some([offset, size]) = found.member.and_then(|it| members.get_mut(it as usize))
            else {
                continue;
            };
            if found.is(Decoration::Offset) {
                *offset = found.value();
            } else if found.is(Decoration::MatrixStride) {
                // A matrix has at most four rows or columns.
                *size = found.value().saturating_mul(4).max(*size);
            }
        }
        members.into_iter().map(|[offset, size]| offset.saturating_add(size)).collect()
    }

    fn overflows(&self, variable: Instruction, options: &Options) -> bool {
        self.types.get(self.module.pointee(variable.word(1)).unwrap_or(0))[0] > options.offset
    }
}

/// The block that takes the place of one that is too large.
struct Block {
    variable: Id,
    old_type: Id,
    /// The old members that it has, in order. The address follows them.
    kept: Vec<usize>,
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    if !options.offset.is_multiple_of(8) {
        return Err(Error::unsupported("its offset must be a multiple of 8"));
    }
    if module.has_name(NAME) {
        return Ok(None);
    }
    let (mut editor, extents) = (Editor::new(module), Extents::of(module));
    let mut blocks = Vec::new();
    for inst in module.variables().filter(|it| is_block(it) && extents.overflows(*it, options)) {
        blocks.push((inst.word(2), declare(&mut editor, &extents, inst, options.offset)?));
    }
    if !blocks.is_empty() {
        allow_addresses(&mut editor);
    }
    for found in Pointers::find(module, blocks, module.section(Section::Functions)).uses() {
        let inst = found.inst;
        match found.usage {
            Usage::Derives => editor.delete(inst.word(2)),
            Usage::Reads => {
                let ty = module.pointee_of(inst.word(found.operand)).unwrap_or(0);
                let (block, path) = (found.pointer.data, found.pointer.path);
                let operands =
                    block.locate(editor.replace(inst), path, ty, extents.types.get(ty)[1]);
                let value = inst.result().unwrap_or_else(|| editor.id());
                editor.emit_parts(Op::Load, &[&[ty, value], &operands]);
                if inst.is(Op::CopyMemory) {
                    editor.emit_parts(Op::Store, &[&[inst.word(1), value], inst.copy_operands().0]);
                }
            }
            _ => return Err(module.unsupported(inst, "it uses push constants that must move")),
        }
    }
    editor.finish()
}

fn allow_addresses(editor: &mut Editor) {
    let module = editor.module();
    editor.capability(Capability::PhysicalStorageBufferAddresses);
    if module.version() < (1, 5) {
        editor.extension("SPV_KHR_physical_storage_buffer");
    }
    for inst in module.section(Section::MemoryModel) {
        editor.set_word(inst, 1, AddressingModel::PhysicalStorageBuffer64 as u32);
    }
    for (pushed, stored) in [
        (Capability::StoragePushConstant8, Capability::StorageBuffer8BitAccess),
        (Capability::StoragePushConstant16, Capability::StorageBuffer16BitAccess),
    ] {
        if module.has_capability(pushed) {
            editor.capability(stored);
        }
    }
}

fn declare(editor: &mut Editor, extents: &Extents, old: Instruction, offset: u32) -> Result<Block> {
    let module = editor.module();
    let own = module.pointee(old.word(1)).and_then(|ty| module.def_as(ty, Op::TypeStruct));
    let own = own.ok_or_else(|| module.invalid(old, "its push constants are no block"))?;
    let ends = extents.member_ends(own);
    let kept: Vec<_> = (0..ends.len()).filter(|&member| ends[member] <= offset).collect();
    let members: Vec<_> = kept.iter().map(|&member| own.word(2 + member)).collect();
    let (address, ty) =
        (editor.pointer(StorageClass::PhysicalStorageBuffer, own.word(1)), editor.id());
    editor.append(Section::Globals, Op::TypeStruct, &[&[ty], &members, &[address]]);
    editor.decorate(ty, Decoration::Block, &[]);
    editor.decorate_member(ty, kept.len() as u32, Decoration::Offset, &[offset]);
    for found in module.decorations(own.word(1)) {
        if let Some(member) = found.member.and_then(|it| kept.binary_search(&(it as usize)).ok()) {
            editor.append(
                Section::Annotations,
                found.inst.op(),
                &[&[ty, member as u32], found.words],
            );
        }
    }
    let variable = editor.variable(CLASS, ty);
    editor.name(variable, NAME);
    editor.delete(old.word(2));
    for entry in module.entry_points().filter(|entry| entry.interface().contains(&old.word(2))) {
        editor.list(entry, CLASS, variable);
    }
    Ok(Block { variable, old_type: own.word(1), kept })
}

impl Block {
    /// The operands of an `OpLoad` of the `ty` that `path` led to in the old block. Its largest scalar
    /// has `alignment` bytes.
    fn locate(&self, editor: &mut Editor, path: &[Id], ty: Id, alignment: u32) -> Vec<u32> {
        let pushed = |editor: &mut Editor, member: usize, path: &[Id], ty: Id| {
            let (pointer, head) =
                (editor.pointer(CLASS, ty), [self.variable, editor.uint(member as u32)]);
            editor.value(Op::AccessChain, pointer, &[&head, path].concat())
        };
        let member = path.first().and_then(|&it| editor.module().integer(it));
        if let Some(member) = member.and_then(|it| self.kept.binary_search(&(it as usize)).ok()) {
            return vec![pushed(editor, member, &path[1..], ty)];
        }
        let [to_block, to_part] =
            [self.old_type, ty].map(|it| editor.pointer(StorageClass::PhysicalStorageBuffer, it));
        let address = pushed(editor, self.kept.len(), &[], to_block);
        let block = editor.value(Op::Load, to_block, &[address]);
        let pointer = editor.value(Op::AccessChain, to_part, &[&[block], path].concat());
        vec![pointer, MemoryAccess::ALIGNED.bits(), alignment.max(1)]
    }
}
