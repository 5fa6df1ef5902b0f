//! `vkmend rewrite`: the layer's passes, on a file or a folder of them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use similar::{Algorithm, TextDiff};
use vkmend::module::Module;
use vkmend::{Options, Pass};

use crate::disassemble::disassemble;
use crate::json;
use crate::options::Flags;
use crate::output::{Failure, Result, Staged, make_folder_for, note, plain, print};
use crate::shader::Shader;

const EXAMPLES: &str = "\
Examples:
  vkmend rewrite in.spv -o out.spv
  vkmend rewrite in.spv --pass lower-1d --diff
  vkmend rewrite shaders/ -o mended/
  vkmend rewrite in.spv -o out.spv --pass combine-samplers --map map.json

Exit status: 0 for success, 1 if a module cannot be read, mended or written, 2 for wrong usage.
An output file is written whole or not at all.";

/// Do to SPIR-V files what the layer does to shaders
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A SPIR-V binary, or a folder, searched for *.spv at any depth
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The file or folder to write; it may be IN
    #[arg(short, long, value_name = "OUT", required_unless_present = "diff")]
    output: Option<PathBuf>,
    /// Show the change as disassembly
    #[arg(long)]
    diff: bool,
    /// Write combine-samplers' map from new bindings to pairs, as JSON
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

/// One module, rewritten and not yet written.
struct Mended {
    bytes: Vec<u8>,
    applied: Vec<Pass>,
    map: Value,
}

impl Mended {
    fn outcome(&self) -> String {
        let names: Vec<_> = self.applied.iter().map(|pass| pass.name()).collect();
        if names.is_empty() { "nothing to mend".into() } else { names.join(", ") }
    }
}

pub fn run(arguments: Arguments) -> Result {
    let options = arguments.flags.options()?;
    if let Some(map) = &arguments.map {
        if !options.combine_samplers {
            return Err(Failure::usage("--map needs --pass combine-samplers"));
        }
        let place = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        if arguments.output.iter().chain([&arguments.input]).any(|path| place(path) == place(map)) {
            return Err(Failure::usage("--map must name a file other than IN and OUT"));
        }
    }
    match arguments.input.is_dir() {
        true => arguments.folder(&options),
        false => arguments.file(&options),
    }
}

impl Arguments {
    fn mend(&self, path: &Path, options: &Options) -> Result<Mended> {
        let shader = Shader::read(path)?;
        // The library reads no further than it must, and would pass a broken module that needs nothing.
        let rewritten = vkmend::rewrite(&shader.words, options)
            .and_then(|rewritten| Module::parse(&shader.words).map(|_| rewritten))
            .map_err(|error| Failure::at(path, error))?;
        if self.diff && !rewritten.applied.is_empty() {
            print(&diff(path, &shader.words, &rewritten.words))?;
        }
        Ok(Mended {
            bytes: shader.encode(&rewritten.words),
            map: json::map(path, &rewritten.combined),
            applied: rewritten.applied,
        })
    }

    fn stage_map(&self, map: &Value) -> Result<Option<Staged>> {
        self.map.as_ref().map(|path| Staged::new(path, json::text(map).into())).transpose()
    }

    fn file(&self, options: &Options) -> Result {
        let mended = self.mend(&self.input, options)?;
        let outcome = mended.outcome();
        // Combined samplers are no use without their map, so both are ready before either lands.
        let map = self.stage_map(&mended.map)?;
        let module =
            self.output.as_ref().map(|path| Staged::new(path, mended.bytes)).transpose()?;
        map.into_iter().chain(module).try_for_each(Staged::commit)?;
        note(format!("{}: {outcome}", self.input.display()));
        Ok(())
    }

    fn folder(&self, options: &Options) -> Result {
        if let Some(output) = self.output.as_ref().filter(|out| out.exists() && !out.is_dir()) {
            let cause =
                format!("IN is a folder, so OUT must be one, and {} is not", output.display());
            return Err(Failure::usage(cause));
        }
        // Finds out now, while the modules are as they were, whether their map can be written.
        self.stage_map(&Value::Null)?;
        let files = self.modules()?;
        let (mut maps, mut passes) = (Vec::new(), BTreeMap::<_, usize>::new());
        let (mut changed, mut failed) = (0, 0);
        for (done, file) in files.iter().enumerate() {
            let path = self.input.join(file);
            let result = self.mend(&path, options).and_then(|mut mended| {
                if let Some(output) = &self.output {
                    make_folder_for(&output.join(file))?;
                    Staged::new(&output.join(file), std::mem::take(&mut mended.bytes))?.commit()?;
                }
                Ok(mended)
            });
            let progress = format!("[{}/{}]", done + 1, files.len());
            match result {
                Ok(mended) => {
                    note(format!("{progress} {}: {}", path.display(), mended.outcome()));
                    changed += usize::from(!mended.applied.is_empty());
                    for pass in mended.applied {
                        *passes.entry(pass.name()).or_default() += 1;
                    }
                    maps.push(mended.map);
                }
                Err(failure) => {
                    note(format!("{progress} failed: {}", failure.message));
                    failed += 1;
                }
            }
        }
        self.stage_map(&Value::Array(maps))?.map(Staged::commit).transpose()?;

        let counts: Vec<_> = passes.iter().map(|(pass, count)| format!("{pass} {count}")).collect();
        let counts = if changed == 0 { String::new() } else { format!(" ({})", counts.join(", ")) };
        let unchanged = files.len() - changed - failed;
        let summary = format!("{changed} changed{counts}, {unchanged} unchanged, {failed} failed");
        if failed > 0 {
            return Err(Failure::new(summary));
        }
        note(summary);
        Ok(())
    }

    /// The `.spv` files under IN, relative to it. Links to folders are not followed, and an OUT
    /// inside IN is left out, so that a second run does not take up the results of the first.
    fn modules(&self) -> Result<Vec<PathBuf>> {
        let output = self.output.as_ref().and_then(|path| path.canonicalize().ok());
        let (mut files, mut folders) = (Vec::new(), vec![PathBuf::new()]);
        while let Some(folder) = folders.pop() {
            let full = self.input.join(&folder);
            let unreadable = |error| Failure::at(&full, error);
            for entry in fs::read_dir(&full).map_err(unreadable)? {
                let entry = entry.map_err(unreadable)?;
                let path = folder.join(entry.file_name());
                if entry.file_type().map_err(unreadable)?.is_dir() {
                    if entry.path().canonicalize().ok() != output {
                        folders.push(path);
                    }
                } else if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("spv")) {
                    files.push(path);
                }
            }
        }
        if files.is_empty() {
            return Err(Failure::at(&self.input, "the folder holds no .spv file"));
        }
        files.sort();
        Ok(files)
    }
}

fn diff(path: &Path, before: &[u32], after: &[u32]) -> String {
    let [before, after] = [before, after].map(|words| disassemble(words).join("\n") + "\n");
    let name = plain(path.display());
    TextDiff::configure()
        // Result ids make most lines unique, which suits this algorithm.
        .algorithm(Algorithm::Patience)
        // Past this the diff is still right, but longer than it need be.
        .timeout(Duration::from_secs(2))
        .diff_lines(&before, &after)
        .unified_diff()
        .header(&name, &format!("{name} (mended)"))
        .to_string()
}
