//! Serves `OpDemoteToHelperInvocation` on a driver without `shaderDemoteToHelperInvocation`.
//!
//! Where nothing after it takes a derivative or reads a neighbour, a demotion is a kill. Elsewhere it
//! sets a flag. The invocation then stores nothing, calls itself a helper, and is killed at the first
//! place from which its quad cannot need it.
//!
//! A driver may end a quad of helpers at any time, and shaders count on that to leave loops. This
//! pass cannot see the other flags of a quad, so it kills a demoted invocation after
//! [`DEMOTED_ITERATIONS`](limits::DEMOTED_ITERATIONS) of loops that its quad may need.

mod flow;

use std::collections::BTreeMap;

use rspirv::spirv::{BuiltIn, Capability, Decoration, GlslStd450Op, Op, StorageClass};

use self::flow::Run;
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{
    Id, Instruction, Instructions, Module, Scalar, Slot, capabilities, declares_extension,
};
use crate::{Stage, limits};

pub(crate) const EXTENSION: &str = "SPV_EXT_demote_to_helper_invocation";

/// Whether the module declares the capability or its extension.
pub fn needed(words: &[u32]) -> bool {
    capabilities(words).any(|inst| inst.word(1) == Capability::DemoteToHelperInvocation as u32)
        || declares_extension(words, EXTENSION)
}

/// The loads and copies of the `HelperInvocation` built-in, by their offsets.
pub(crate) fn helper_reads<'a>(module: &Module<'a>) -> Result<BTreeMap<usize, Instruction<'a>>> {
    let mut reads = BTreeMap::new();
    for entry in module.entry_points() {
        if let Some(slot) = module.built_in(entry, StorageClass::Input, BuiltIn::HelperInvocation) {
            let all = module.accesses(entry, slot)?.into_iter().map(|access| access.inst);
            let own = all.filter(|inst| inst.is(Op::Load) || inst.is(Op::CopyMemory));
            reads.extend(own.map(|inst| (inst.offset(), inst)));
        }
    }
    Ok(reads)
}

/// Writes, at the cursor, what gives `value` to whatever used the load or copy `read`.
pub(crate) fn finish_read(editor: &mut Editor, read: Instruction, value: Id) {
    match read.op() {
        Op::CopyMemory => editor.emit(Op::Store, &[read.word(1), value]),
        _ => editor.emit(Op::CopyObject, &[read.word(1), read.word(2), value]),
    }
}

pub(crate) fn run(module: &Module) -> Result<Option<Vec<u32>>> {
    let mut editor = Editor::new(module);
    editor.remove_capability(Capability::DemoteToHelperInvocation);
    editor.remove_extension(EXTENSION);
    let mut pass = Demote {
        editor,
        reads: helper_reads(module)?,
        helper: None,
        state: None,
        users: Vec::new(),
        kill: None,
        kill_demoted: None,
        count_iteration: None,
    };
    flow::runs(module)?.iter().try_for_each(|run| pass.rewrite(run))?;
    pass.editor.list_where_used(StorageClass::Private, pass.users)?;
    pass.editor.finish()
}

/// The fields that are options are declared on first use.
struct Demote<'m, 'a> {
    editor: Editor<'m, 'a>,
    reads: BTreeMap<usize, Instruction<'a>>,
    helper: Option<Slot>,
    /// A variable that is 0 until the invocation is demoted, and then counts iterations from 1.
    state: Option<Id>,
    /// The functions that use `state`, each paired with it.
    users: Vec<(usize, Id)>,
    kill: Option<Id>,
    kill_demoted: Option<Id>,
    count_iteration: Option<Id>,
}

impl Demote<'_, '_> {
    fn rewrite(&mut self, run: &Run) -> Result<()> {
        let module = self.editor.module();
        let may_be_demoted = run.is_reached && !run.ends_demoted();
        if run.is_reached && run.ends_demoted() {
            let function = self.kill_demoted(run)?;
            self.editor.after(run.after).call(function);
        }
        for inst in Instructions::new(module.words(), run.words()) {
            if inst.is(Op::DemoteToHelperInvocation) {
                self.demote(run, inst)?;
            } else if inst.is(Op::IsHelperInvocationEXT) {
                let helper = self.helper()?;
                let own = self.editor.replace(inst).load(helper, None);
                let value = if may_be_demoted { self.or_demoted(run, own) } else { own };
                finish_read(&mut self.editor, inst, value);
            } else if !may_be_demoted {
                continue;
            } else if self.reads.contains_key(&inst.offset()) {
                let boolean = self.editor.boolean();
                let pointer = inst.word(if inst.is(Op::Load) { 3 } else { 2 });
                let own = self.editor.replace(inst).value(Op::Load, boolean, &[pointer]);
                let value = self.or_demoted(run, own);
                finish_read(&mut self.editor, inst, value);
            } else if inst.is(Op::LoopMerge) && run.may_kill {
                let function = self.count_iteration(run)?;
                self.editor.before(inst).call(function);
            } else if module.stores(inst) {
                let state = self.state(run);
                let is_live = compare(self.editor.before(inst), state, Op::IEqual);
                let otherwise = inst.result_type().map_or(0, |ty| self.editor.null(ty));
                self.editor.guard(inst, is_live, otherwise);
            }
        }
        Ok(())
    }

    fn demote(&mut self, run: &Run, inst: Instruction) -> Result<()> {
        if !run.is_needed {
            let kill = self.kill()?;
            self.editor.replace(inst).call(kill);
            return Ok(());
        }
        // An invocation that is demoted again in each iteration keeps its count.
        let (state, editor) = (self.state(run), self.editor.replace(inst));
        let (uint, one) = (editor.scalar(Scalar::Unsigned), editor.uint(1));
        let old = editor.value(Op::Load, uint, &[state]);
        let new = editor.glsl(GlslStd450Op::UMax, uint, &[old, one]);
        editor.emit(Op::Store, &[state, new]);
        Ok(())
    }

    fn or_demoted(&mut self, run: &Run, condition: Id) -> Id {
        let (state, boolean) = (self.state(run), self.editor.boolean());
        let is_demoted = compare(&mut self.editor, state, Op::INotEqual);
        self.editor.value(Op::LogicalOr, boolean, &[condition, is_demoted])
    }

    fn state(&mut self, run: &Run) -> Id {
        let editor = &mut self.editor;
        let state = *self.state.get_or_insert_with(|| {
            let (uint, class) = (editor.scalar(Scalar::Unsigned), StorageClass::Private);
            let (pointer, zero) = (editor.pointer(class, uint), editor.uint(0));
            let state = editor.global(Op::Variable, pointer, &[class as u32, zero]);
            editor.name(state, "vkmend_demoted");
            state
        });
        self.users.push((run.function, state));
        state
    }

    /// A variable with `HelperInvocation`, which every fragment entry point lists. Where those have
    /// different ones, it is a private one that each fills from its own.
    fn helper(&mut self) -> Result<Slot> {
        if let Some(slot) = self.helper {
            return Ok(slot);
        }
        let (editor, class) = (&mut self.editor, StorageClass::Input);
        let (module, ty) = (editor.module(), editor.boolean());
        let entries = module.entry_points().filter(|it| it.stage() == Some(Stage::Fragment));
        let own = |entry| module.built_in(entry, class, BuiltIn::HelperInvocation);
        let first = entries.clone().find_map(own).unwrap_or_else(|| {
            let variable = editor.variable(class, ty);
            editor.decorate(variable, Decoration::BuiltIn, &[BuiltIn::HelperInvocation as u32]);
            Slot { variable, class, vertices: None, member: None, ty }
        });
        if entries.clone().filter_map(own).all(|it| it == first) {
            entries.for_each(|entry| editor.list(entry, class, first.variable));
            return Ok(*self.helper.insert(first));
        }
        let variable = editor.variable(StorageClass::Private, ty);
        let copy = Slot { variable, class: StorageClass::Private, member: None, ..first };
        for entry in entries.clone() {
            // Entry points with one function read one variable.
            let mut twins = entries.clone().filter(|it| it.function() == entry.function());
            let from = twins.find_map(own).unwrap_or(first);
            let value = editor.after(module.entry_start(entry)?.1).load(from, None);
            editor.store(copy, None, value);
            [from, copy].into_iter().for_each(|it| editor.list(entry, it.class, it.variable));
        }
        Ok(*self.helper.insert(copy))
    }

    /// A function that kills. A call may stand in the middle of a block and in a continue construct,
    /// where `OpKill` may not.
    fn kill(&mut self) -> Result<Id> {
        once(&mut self.kill, &mut self.editor, "vkmend_kill", |editor| {
            let boolean = editor.boolean();
            let always = editor.constant(Op::ConstantTrue, boolean, &[]);
            editor.kill_if(always);
        })
    }

    fn kill_demoted(&mut self, run: &Run) -> Result<Id> {
        let state = self.state(run);
        once(&mut self.kill_demoted, &mut self.editor, "vkmend_kill_demoted", |editor| {
            let is_demoted = compare(editor, state, Op::INotEqual);
            editor.kill_if(is_demoted);
        })
    }

    fn count_iteration(&mut self, run: &Run) -> Result<Id> {
        let state = self.state(run);
        once(&mut self.count_iteration, &mut self.editor, "vkmend_count_iteration", |editor| {
            let (uint, boolean) = (editor.scalar(Scalar::Unsigned), editor.boolean());
            let (one, most) = (editor.uint(1), editor.uint(limits::DEMOTED_ITERATIONS as u32));
            let old = editor.value(Op::Load, uint, &[state]);
            let step = editor.glsl(GlslStd450Op::UMin, uint, &[old, one]);
            let new = editor.value(Op::IAdd, uint, &[old, step]);
            editor.emit(Op::Store, &[state, new]);
            let is_over = editor.value(Op::UGreaterThan, boolean, &[old, most]);
            editor.kill_if(is_over);
        })
    }
}

/// Compares the variable `state` with 0.
fn compare(editor: &mut Editor, state: Id, op: Op) -> Id {
    let (uint, boolean) = (editor.scalar(Scalar::Unsigned), editor.boolean());
    let operands = [editor.value(Op::Load, uint, &[state]), editor.uint(0)];
    editor.value(op, boolean, &operands)
}

/// The procedure in `declared`, which `body` writes if there is none yet.
fn once(
    declared: &mut Option<Id>,
    editor: &mut Editor,
    name: &str,
    body: impl FnOnce(&mut Editor),
) -> Result<Id> {
    if let Some(function) = *declared {
        return Ok(function);
    }
    let function = editor.procedure(name, |editor| {
        body(editor);
        Ok(())
    })?;
    Ok(*declared.insert(function))
}
