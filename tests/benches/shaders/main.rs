//! What a phone's GPU would pay for a program's pipelines and commands, from the weak layer's dumps.
//!
//! The arguments are pairs of a name and a folder, of which the first is the reference. Run on one of
//! Mesa's drivers for phones, it compiles each pipeline and prints a row of sums for each folder.

mod compiler;
mod interface;

use std::fs;
use std::path::{Path, PathBuf};

use compiler::{Compiler, Cost};
use rspirv::spirv::{ExecutionMode, Op};
use vkmend::module::{Module, Section};
use vkmend_tests::paths;
use vkmend_tests::vk::ShaderStageFlags as Stages;

/// The sums over one folder.
#[derive(Default)]
struct Row {
    pipelines: u32,
    /// Of the pipelines that the driver compiled: their number, and their vertex and fragment shaders.
    compiled: u32,
    costs: [Cost; 2],
    discards: u32,
    depth_writes: u32,
    commands: [usize; 3],
}

fn read_words(path: &Path) -> Option<Vec<u32>> {
    let bytes = fs::read(path).ok()?;
    Some(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
}

/// The layer's own shaders, of which its trials draw with some as a device is made.
fn own_shaders() -> Vec<Vec<u32>> {
    let inside =
        |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().path());
    let files = inside(paths::root().join("layer/mends/src")).flat_map(inside);
    files
        .filter(|it| it.extension() == Some("spv".as_ref()))
        .filter_map(|it| read_words(&it))
        .collect()
}

impl Row {
    fn new(compiler: &mut Compiler, folder: &Path, is_reference: bool) -> Self {
        let lines = fs::read_to_string(folder.join("commands")).unwrap();
        let count = |name| lines.lines().filter(|&it| it == name).count();
        let mut row =
            Self { commands: ["barrier", "dispatch", "pass"].map(count), ..Self::default() };
        let trials = own_shaders();
        let entries = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
        for pipeline in entries.filter(|it| it.is_dir()) {
            let stage = |kind: Stages| read_words(&pipeline.join(format!("{}.spv", kind.as_raw())));
            let (vertex, fragment) = (stage(Stages::VERTEX), stage(Stages::FRAGMENT));
            if vertex.as_ref().is_some_and(|it| trials.contains(it)) {
                continue;
            }
            row.pipelines += 1;
            fragment.iter().for_each(|words| row.count_late_tests(words));
            // PanVK has no other stages.
            let others = [Stages::GEOMETRY, Stages::TESSELLATION_EVALUATION].map(stage);
            let vertex = vertex.filter(|_| others == [None, None]);
            if let Some(costs) = vertex.and_then(|it| compiler.compile(it, fragment, is_reference))
            {
                row.compiled += 1;
                row.costs.iter_mut().zip(costs).for_each(|(sum, it)| sum.add(it));
            }
        }
        row
    }

    /// Counts what makes a tiler test depth after a fragment shader.
    fn count_late_tests(&mut self, words: &[u32]) {
        let module = Module::parse(words).unwrap();
        let discards = module.section(Section::Functions).any(|it| {
            matches!(it.op(), Op::Kill | Op::TerminateInvocation | Op::DemoteToHelperInvocation)
        });
        let writes =
            module.entry_points().any(|it| module.has_mode(it, ExecutionMode::DepthReplacing));
        self.discards += u32::from(discards);
        self.depth_writes += u32::from(writes);
    }

    fn print(&self, name: &str, reference: &Self) {
        let Self { pipelines, compiled, discards, depth_writes, commands, .. } = self;
        let ratio = |own: f64, theirs: f64| match theirs {
            0.0 => "".into(),
            _ => format!("{own:.0} ({:.2}x)", own / theirs),
        };
        let costs = self.costs.iter().zip(&reference.costs).flat_map(|(own, theirs)| {
            [ratio(own.instructions, theirs.instructions), ratio(own.cycles, theirs.cycles)]
        });
        let [costs, commands] =
            [costs.collect::<Vec<_>>(), commands.map(|it| it.to_string()).into()]
                .map(|it| it.join(" | "));
        println!(
            "| {name} | {compiled} of {pipelines} | {costs} | {discards} | {depth_writes} | {commands} |"
        );
    }
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|it| it != "--bench").collect();
    let (mut compiler, mut reference) = (Compiler::new(), None);
    for [name, folder] in arguments.as_chunks().0 {
        let row = Row::new(&mut compiler, Path::new(folder), reference.is_none());
        row.print(name, reference.as_ref().unwrap_or(&row));
        reference.get_or_insert(row);
    }
}
