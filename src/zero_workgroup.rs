//! Zeroes workgroup memory on a driver without `shaderZeroInitializeWorkgroupMemory`.
//!
//! Each entry point starts by storing zeros to the initialized variables that it uses, and waits at
//! a barrier. The invocations share the elements of each array among them.

use std::collections::BTreeSet;

use rspirv::spirv::{
    BuiltIn, Capability, ExecutionMode, MemoryAccess, MemorySemantics, Op, Scope, StorageClass,
};

use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::module::{EntryPoint, Id, Instruction, Module, Scalar, Section, declarations};
use crate::{limits, local_size};

fn is_initialized(inst: &Instruction) -> bool {
    inst.is(Op::Variable) && inst.word(3) == StorageClass::Workgroup as u32 && inst.word(4) != 0
}

/// Whether a workgroup variable has an initializer.
pub fn needed(words: &[u32]) -> bool {
    declarations(words).any(|inst| is_initialized(&inst))
}

pub(crate) fn run(module: &Module) -> Result<Option<Vec<u32>>> {
    let mut editor = Editor::new(module);
    let mut initialized = module.id_map();
    for inst in module.section(Section::Globals).filter(is_initialized) {
        editor.replace(inst).emit(Op::Variable, &inst.words()[1..4]);
        initialized.set(inst.word(2), true);
    }
    let (mut done, mut parts) = (BTreeSet::new(), 0);
    for entry in module.entry_points().filter(|entry| done.insert(entry.function())) {
        let mut used = BTreeSet::new();
        for inst in module.reached(entry)?.filter(|&inst| !module.is_non_semantic(inst)) {
            inst.for_each_possible_id(|_, id| used.extend(initialized.get(id).then_some(id)));
        }
        if !used.is_empty() {
            let zero = editor.procedure("vkmend_zero_workgroup", |editor| {
                zero_all(editor, entry, &used, &mut parts)
            })?;
            editor.after(module.entry_start(entry)?.1).call(zero);
        }
    }
    editor.finish()
}

fn zero_all(
    editor: &mut Editor,
    entry: EntryPoint,
    variables: &BTreeSet<Id>,
    parts: &mut usize,
) -> Result<()> {
    let (module, uint) = (editor.module(), editor.scalar(Scalar::Unsigned));
    let pointer = editor.pointer(StorageClass::Function, uint);
    let counter = editor.value(Op::Variable, pointer, &[StorageClass::Function as u32]);
    // The shader's own built-in may be signed or not.
    let first = [editor.load_built_in(entry, BuiltIn::LocalInvocationIndex), editor.uint(0)];
    let first = editor.value(Op::IAdd, uint, &first);
    let step = invocations(editor, entry)?;
    let has_model = module.has_capability(Capability::VulkanMemoryModel);
    let mut zeroing = Zeroing { editor, counter, first, step, has_model, path: Vec::new(), parts };
    for &variable in variables {
        let ty = module.pointee_of(variable);
        zeroing.descend(variable, ty.unwrap_or(0))?;
    }
    let mut semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
    semantics.set(MemorySemantics::MAKE_AVAILABLE | MemorySemantics::MAKE_VISIBLE, has_model);
    let [scope, semantics] = [Scope::Workgroup as u32, semantics.bits()].map(|it| editor.uint(it));
    editor.emit(Op::ControlBarrier, &[scope, scope, semantics]);
    Ok(())
}

/// The number of invocations in a workgroup.
fn invocations(editor: &mut Editor, entry: EntryPoint) -> Result<Id> {
    let (module, uint) = (editor.module(), editor.scalar(Scalar::Unsigned));
    let sides = if let Some(size) = local_size::built_in(module) {
        let component = module.number_of(size).map_or(uint, |it| it.component);
        [0, 1, 2].map(|side| editor.value(Op::CompositeExtract, component, &[size, side]))
    } else if let Some(mode) = module.mode(entry, ExecutionMode::LocalSizeId) {
        [3, 4, 5].map(|word| mode.word(word))
    } else if let Some(mode) = module.mode(entry, ExecutionMode::LocalSize) {
        [3, 4, 5].map(|word| editor.uint(mode.word(word)))
    } else {
        return Err(module.invalid(entry.0, "it uses workgroup memory and has no workgroup size"));
    };
    let area = editor.value(Op::IMul, uint, &sides[..2]);
    Ok(editor.value(Op::IMul, uint, &[area, sides[2]]))
}

/// One level between a variable and a part of it.
#[derive(Clone, Copy)]
enum Level {
    Member(u32),
    /// Any element of an array with this length.
    Element(Id),
}

struct Zeroing<'e, 'm, 'a> {
    editor: &'e mut Editor<'m, 'a>,
    /// The variable that counts each loop from `first` on, by `step`.
    counter: Id,
    first: Id,
    step: Id,
    has_model: bool,
    path: Vec<Level>,
    parts: &'e mut usize,
}

impl Zeroing<'_, '_, '_> {
    fn descend(&mut self, variable: Id, ty: Id) -> Result<()> {
        *self.parts += 1;
        if *self.parts > limits::UNROLLED_PARTS {
            return Err(Error::limit("parts of workgroup variables", limits::UNROLLED_PARTS));
        }
        let parts = match self.editor.module().def(ty) {
            Some(it) if it.is(Op::TypeArray) => {
                vec![(Level::Element(self.editor.as_uint(it.word(3))), it.word(2))]
            }
            Some(it) if it.is(Op::TypeStruct) => {
                (0..).map(Level::Member).zip(it.tail(2).iter().copied()).collect()
            }
            _ => return self.zero(variable, ty),
        };
        for (level, part) in parts {
            self.path.push(level);
            self.descend(variable, part)?;
            self.path.pop();
        }
        Ok(())
    }

    /// Stores a zero of type `ty` to each part that the path leads to.
    fn zero(&mut self, variable: Id, ty: Id) -> Result<()> {
        let Self { counter, first, step, has_model, ref path, .. } = *self;
        let editor = &mut *self.editor;
        let (uint, boolean) = (editor.scalar(Scalar::Unsigned), editor.boolean());
        let mut count = editor.uint(1);
        for &level in path {
            if let Level::Element(length) = level {
                count = editor.value(Op::IMul, uint, &[count, length]);
            }
        }
        let store = |editor: &mut Editor, mut rest: Id| {
            let mut chain = Vec::new();
            for &level in path.iter().rev() {
                chain.push(match level {
                    Level::Member(member) => editor.uint(member),
                    Level::Element(length) => {
                        let index = editor.value(Op::UMod, uint, &[rest, length]);
                        rest = editor.value(Op::UDiv, uint, &[rest, length]);
                        index
                    }
                });
            }
            chain.push(variable);
            chain.reverse();
            let pointer = editor.pointer(StorageClass::Workgroup, ty);
            let operands = [editor.value(Op::AccessChain, pointer, &chain), editor.null(ty)];
            let access = has_model.then_some(MemoryAccess::NON_PRIVATE_POINTER.bits());
            editor.emit_parts(Op::Store, &[&operands, access.as_slice()]);
        };
        editor.emit(Op::Store, &[counter, first]);
        editor.do_while(|editor| {
            let index = editor.value(Op::Load, uint, &[counter]);
            let exists = editor.value(Op::ULessThan, boolean, &[index, count]);
            editor.if_then(exists, |editor| store(editor, index));
            let next = editor.value(Op::IAdd, uint, &[index, step]);
            editor.emit(Op::Store, &[counter, next]);
            Ok(editor.value(Op::ULessThan, boolean, &[next, count]))
        })
    }
}
