//! Adds `Flat` to the integer and double inputs of fragment shaders, and takes interpolation
//! decorations off vertex inputs and fragment outputs. Vulkan requires both.
//!
//! Where one variable or structure serves both sides, `split` and `structures`
//! first give each side its own.

mod analysis;
mod flags;
mod quick;
mod split;
mod structures;

use rspirv::spirv::{Decoration, Op};

use self::analysis::Analysis;
use self::flags::{FRAGMENT, INTEGER, INTERPOLATION, NO_PERSPECTIVE, UNINTERPOLATED, VERTEX};
pub use self::quick::needed;
use self::structures::Structures;
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, Module, Section};

/// Why a variable needs the pass.
pub(crate) enum Fault {
    LacksFlat,
    VertexInput,
    FragmentOutput,
}

/// The variables that break the rules. One can break two.
pub(crate) fn faults(module: &Module) -> Vec<(Id, Fault)> {
    let mut faults = Vec::new();
    for variable in Analysis::new(module).variables() {
        if variable.lacks_flat() {
            faults.push((variable.id(), Fault::LacksFlat));
        }
        if variable.has_forbidden() {
            let is_input = flags::forbidding_stage(variable.inst.word(3)) == VERTEX;
            let fault = if is_input { Fault::VertexInput } else { Fault::FragmentOutput };
            faults.push((variable.id(), fault));
        }
    }
    faults
}

type Step = fn(&Analysis) -> Result<Option<Vec<u32>>>;

/// Each step sees what the one before left. All but the last seldom change anything.
const STEPS: [Step; 5] = [
    |analysis| split::variables(analysis, VERTEX),
    |analysis| split::variables(analysis, FRAGMENT),
    structures::for_blocks,
    structures::for_forbidden,
    decorate,
];

pub(crate) fn run(module: &Module) -> Result<Option<Vec<u32>>> {
    let analysis = Analysis::new(module);
    if !analysis.variables().any(|variable| variable.lacks_flat() || variable.has_forbidden()) {
        return Ok(None);
    }
    let mut steps = STEPS.iter();
    let mut first_change = |analysis: &Analysis| {
        let change = steps.find_map(|step| step(analysis).transpose()).transpose();
        change.map(|words| (words, steps.len() == 0))
    };
    let (Some(mut words), mut done) = first_change(&analysis)? else { return Ok(None) };
    while !done {
        let changed;
        (changed, done) = first_change(&Analysis::new(&Module::parse(&words)?))?;
        words = changed.unwrap_or(words);
    }
    Ok(Some(words))
}

fn decorate(analysis: &Analysis) -> Result<Option<Vec<u32>>> {
    let module = analysis.module;
    let mut editor = Editor::new(module);
    // For a variable, the decorations that it loses. For a structure, those that its members do.
    let mut loses = module.id_map();
    // Structures whose integer members have been given `Flat`.
    let mut mended = module.id_map();
    let structures = Structures::new(analysis);

    for variable in analysis.variables() {
        let structure = analysis.structure(variable).and_then(|ty| module.def(ty));
        if variable.has_forbidden() {
            loses.set(variable.id(), INTERPOLATION);
            structure.map(|ty| loses.set(ty.word(1), INTERPOLATION));
        }
        if !variable.lacks_flat() {
            continue;
        }
        match structure.filter(|ty| structures.by_member(analysis, ty.word(1))) {
            None => {
                editor.decorate(variable.id(), Decoration::Flat, &[]);
                loses.set(variable.id(), NO_PERSPECTIVE);
            }
            Some(ty) if !mended.set(ty.word(1), true) => {
                if !analysis.is_block(ty.word(1)) && !structures.around_block.get(ty.word(1)) {
                    editor.decorate(ty.word(1), Decoration::Block, &[]);
                }
                for member in
                    (0..ty.tail(2).len() as u32).filter(|&m| lacks(analysis, ty.word(1), m))
                {
                    let flat = [ty.word(1), member, Decoration::Flat as u32];
                    editor.append(Section::Annotations, Op::MemberDecorate, &[&flat]);
                }
            }
            Some(_) => {}
        }
    }

    for inst in module.section(Section::Annotations) {
        let target = inst.word(1);
        let (decoration, lost) = match inst.op() {
            Op::Decorate => (inst.word(2), loses.get(target)),
            Op::MemberDecorate if mended.get(target) && lacks(analysis, target, inst.word(2)) => {
                (inst.word(3), NO_PERSPECTIVE)
            }
            Op::MemberDecorate => (inst.word(3), loses.get(target)),
            _ => continue,
        };
        if flags::of_decoration(decoration) & lost != 0 {
            editor.remove(inst);
        }
    }
    editor.finish()
}

/// Whether a member of a fragment input's structure needs `Flat` and has none.
fn lacks(analysis: &Analysis, structure: Id, member: u32) -> bool {
    let ty = analysis.module.def(structure).and_then(|ty| ty.tail(2).get(member as usize));
    ty.is_some_and(|&ty| analysis.flags(ty) & INTEGER != 0)
        && analysis.member(structure, member) & UNINTERPOLATED == 0
}
