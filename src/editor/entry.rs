//! Edits to one entry point: code around it, its execution modes, its inputs and outputs.

use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, Op, StorageClass};

use super::Editor;
use crate::Stage;
use crate::error::Result;
use crate::module::{EntryPoint, Id, Leaf, Module, Scalar, Section, Slot};

/// What has become of the entry points.
#[derive(Debug, Default)]
pub(super) struct Entries<'a> {
    /// The one that stays, if the others go.
    pub only: Option<EntryPoint<'a>>,
    /// The function that has taken the place of its own.
    pub main: Option<Id>,
    /// Its new execution modes, each with its operands.
    modes: Vec<Vec<u32>>,
    /// The built-ins that were declared, each with the function of its entry point.
    built_ins: Vec<(Id, BuiltIn, Slot)>,
}

impl<'m, 'a> Editor<'m, 'a> {
    /// An editor for a pass over the one entry point that a pipeline runs. If it changes anything
    /// the others go, since they may share functions and variables with this one.
    pub fn for_entry(module: &'m Module<'a>, entry: EntryPoint<'a>) -> Self {
        Editor {
            entries: Entries { only: Some(entry), ..Entries::default() },
            ..Editor::new(module)
        }
    }

    /// Gives the entry point a new main function called `name`. `body` writes it, and gets the old
    /// one to [`call`](Self::call). What follows that call runs unless the invocation was killed.
    ///
    /// # Panics
    /// Unless the editor is [`for_entry`](Self::for_entry).
    pub fn wrap(
        &mut self,
        name: &str,
        body: impl FnOnce(&mut Self, Id) -> Result<()>,
    ) -> Result<()> {
        let entry = self.only_entry();
        self.module.entry_start(entry)?;
        let old = self.entries.main.unwrap_or(entry.function());
        self.entries.main = Some(self.procedure(name, |editor| body(editor, old))?);
        Ok(())
    }

    /// Runs `body`, as a function called `name`, whenever the outputs hold a finished vertex: before
    /// a geometry shader emits one, and at the end of any other. It panics as [`wrap`](Self::wrap) does.
    pub fn at_each_vertex(
        &mut self,
        name: &str,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let entry = self.only_entry();
        if entry.stage() != Some(Stage::Geometry) {
            return self.wrap(name, |editor, main| {
                editor.call(main);
                body(editor)
            });
        }
        let function = self.procedure(name, body)?;
        for inst in self.module.reached(entry)? {
            if inst.is(Op::EmitVertex) || inst.is(Op::EmitStreamVertex) {
                self.before(inst).call(function);
            }
        }
        Ok(())
    }

    /// Gives the entry point an execution mode unless it has it. It panics as [`wrap`](Self::wrap) does.
    pub fn add_mode(&mut self, mode: ExecutionMode, operands: &[u32]) {
        let added = self.entries.modes.iter().any(|added| added[0] == mode as u32);
        if !added && !self.module.has_mode(self.only_entry(), mode) {
            self.entries.modes.push([&[mode as u32], operands].concat());
        }
    }

    /// Takes an execution mode from the entry point. It panics as [`wrap`](Self::wrap) does.
    pub fn remove_mode(&mut self, mode: ExecutionMode) {
        if let Some(inst) = self.module.mode(self.only_entry(), mode) {
            self.remove(inst);
        }
    }

    pub(super) fn only_entry(&self) -> EntryPoint<'a> {
        self.entries.only.expect("the editor is made with Editor::for_entry")
    }

    pub(super) fn has_new_modes(&self) -> bool {
        !self.entries.modes.is_empty()
    }

    pub(super) fn update_modes(&mut self) {
        let Some(entry) = self.entries.only else { return };
        let main = self.entries.main.unwrap_or(entry.function());
        for inst in self.module.section(Section::ExecutionModes) {
            if inst.word(1) != entry.function() {
                self.remove(inst);
            } else if main != entry.function() {
                self.set_word(inst, 1, main);
            }
        }
        for mode in std::mem::take(&mut self.entries.modes) {
            self.append(Section::ExecutionModes, Op::ExecutionMode, &[&[main], &mode]);
        }
    }

    /// Declares a variable that `entry` lists, with a `ty` for each of `vertices` or just one.
    pub fn slot(
        &mut self,
        entry: EntryPoint,
        class: StorageClass,
        ty: Id,
        vertices: Option<Id>,
    ) -> Slot {
        let whole = vertices.map_or(ty, |vertices| self.array(ty, vertices));
        let variable = self.variable(class, whole);
        self.list_in_all_of_function(entry, class, variable);
        Slot { variable, class, vertices, member: None, ty }
    }

    /// Declares an input or output at `location`, as [`slot`](Self::slot) does.
    pub fn located(
        &mut self,
        entry: EntryPoint,
        class: StorageClass,
        location: u32,
        ty: Id,
        vertices: Option<Id>,
    ) -> Slot {
        let slot = self.slot(entry, class, ty, vertices);
        self.decorate(slot.variable, Decoration::Location, &[location]);
        slot
    }

    /// A built-in of `entry`. Having one twice is invalid, so it is declared, as `count` numbers of
    /// that kind, only if it is missing. One that is found keeps its own type.
    pub fn built_in(
        &mut self,
        entry: EntryPoint,
        class: StorageClass,
        built_in: BuiltIn,
        (scalar, count): (Scalar, u32),
    ) -> Slot {
        let key = (entry.function(), built_in, class);
        let declared = self.entries.built_ins.iter().find(|it| (it.0, it.1, it.2.class) == key);
        if let Some(slot) = declared.map(|it| it.2).or(self.module.built_in(entry, class, built_in))
        {
            // Another entry point with the same function may lack it.
            self.list_in_all_of_function(entry, class, slot.variable);
            return slot;
        }
        let ty = self.numbers(scalar, count);
        let slot = self.slot(entry, class, ty, None);
        self.decorate(slot.variable, Decoration::BuiltIn, &[built_in as u32]);
        let is_interpolated =
            entry.stage() == Some(Stage::Fragment) && class == StorageClass::Input;
        if is_interpolated && scalar != Scalar::Float {
            self.decorate(slot.variable, Decoration::Flat, &[]);
        }
        self.entries.built_ins.push((entry.function(), built_in, slot));
        slot
    }

    /// Loads, at the cursor, an integer [`built_in`](Self::built_in) input.
    pub fn load_built_in(&mut self, entry: EntryPoint, built_in: BuiltIn) -> Id {
        let slot = self.built_in(entry, StorageClass::Input, built_in, (Scalar::Signed, 1));
        self.load(slot, None)
    }

    fn list_in_all_of_function(&mut self, entry: EntryPoint, class: StorageClass, variable: Id) {
        for other in self.module.entry_points().filter(|other| other.function() == entry.function())
        {
            self.list(other, class, variable);
        }
    }

    /// A pointer, made at the cursor, to the `ty` that `indices` pick within a slot. `vertex` is
    /// the index of a vertex, for a slot that has several.
    pub fn pointer_into(&mut self, slot: Slot, vertex: Option<Id>, indices: &[Id], ty: Id) -> Id {
        let mut chain = vec![slot.variable];
        chain.extend(vertex);
        chain.extend(slot.member.map(|member| self.int(member as i32)));
        chain.extend(indices);
        if chain.len() == 1 {
            return slot.variable;
        }
        let pointer = self.pointer(slot.class, ty);
        self.value(Op::AccessChain, pointer, &chain)
    }

    /// Loads a slot at the cursor.
    pub fn load(&mut self, slot: Slot, vertex: Option<Id>) -> Id {
        let pointer = self.pointer_into(slot, vertex, &[], slot.ty);
        self.value(Op::Load, slot.ty, &[pointer])
    }

    /// Stores to a slot at the cursor.
    pub fn store(&mut self, slot: Slot, vertex: Option<Id>, value: Id) {
        let pointer = self.pointer_into(slot, vertex, &[], slot.ty);
        self.emit(Op::Store, &[pointer, value]);
    }
}

impl Leaf {
    /// A pointer to it, made at the cursor. `vertex` is as for [`Editor::pointer_into`].
    pub fn pointer(&self, editor: &mut Editor, vertex: Option<Id>) -> Id {
        let indices: Vec<_> = self.path.iter().map(|&index| editor.int(index as i32)).collect();
        editor.pointer_into(self.slot, vertex, &indices, self.ty)
    }

    /// Loads it at the cursor.
    pub fn load(&self, editor: &mut Editor, vertex: Option<Id>) -> Id {
        let pointer = self.pointer(editor, vertex);
        editor.value(Op::Load, self.ty, &[pointer])
    }

    /// Stores to it at the cursor.
    pub fn store(&self, editor: &mut Editor, value: Id) {
        let pointer = self.pointer(editor, None);
        editor.emit(Op::Store, &[pointer, value]);
    }
}
