//! Compiling, validating and comparing modules.

use std::borrow::Cow;
use std::fs;
use std::io::Write;
use std::process::{Command, Output};

use vkmend::{Entry, Options, Rewritten, Stage, rewrite};
use vkmend_tests::{assemble_for, glsl_with, paths, vk, without_flat};

/// A shader from a file in `tests/shaders`. A comment `test: WORD...` in it sets its flags:
/// `spirv1.0` to `spirv1.6` (1.3 by default), glslang's `-g` and `-gVS`, `strip` to take
/// out every `Flat`, and whatever else the test
/// of its pass looks for.
pub struct Case {
    pub name: String,
    pub words: Vec<u32>,
    flags: Vec<String>,
}

impl Case {
    /// The file `tests/shaders/FOLDER/NAME`.
    pub fn load(folder: &str, name: &str) -> Case {
        let source =
            fs::read_to_string(paths::root().join("tests/shaders").join(folder).join(name))
                .unwrap();
        Case::new(name, &source)
    }

    /// `source`, in the language and stage that the extension of `name` gives.
    pub fn new(name: &str, source: &str) -> Case {
        let flags = source
            .lines()
            .filter_map(|line| line.trim_start_matches([' ', '/', ';']).strip_prefix("test:"));
        let flags: Vec<String> = flags.flat_map(str::split_whitespace).map(String::from).collect();
        let minor = flags
            .iter()
            .find_map(|flag| flag.strip_prefix("spirv1."))
            .map_or(3, |minor| minor.parse().unwrap());
        let compile = |stage| {
            let version = format!("spirv1.{minor}");
            let mut arguments = vec!["--target-env", vulkan_for(minor), "--target-env", &version];
            arguments.extend(flags.iter().map(String::as_str).filter(|flag| flag.starts_with('-')));
            glsl_with(stage, source, &arguments)
        };
        let words = match name.rsplit('.').next().unwrap() {
            "vert" => compile(vk::ShaderStageFlags::VERTEX),
            "tesc" => compile(vk::ShaderStageFlags::TESSELLATION_CONTROL),
            "tese" => compile(vk::ShaderStageFlags::TESSELLATION_EVALUATION),
            "geom" => compile(vk::ShaderStageFlags::GEOMETRY),
            "mesh" => compile(vk::ShaderStageFlags::MESH_EXT),
            "frag" => compile(vk::ShaderStageFlags::FRAGMENT),
            "comp" => compile(vk::ShaderStageFlags::COMPUTE),
            "spvasm" => {
                let mut words = assemble_for(vulkan_for(minor.max(3)), source);
                words[1] = 1 << 16 | minor << 8;
                words
            }
            other => panic!("{name}: no language has the extension {other}"),
        };
        let words = if flags.contains(&"strip".into()) { without_flat(&words) } else { words };
        Case { name: name.into(), words, flags }
    }

    /// `main`, in the stage that its name gives, as in `a.geom` or `a.geom.spvasm`; else a vertex shader.
    pub fn entry(&self) -> Entry {
        let stage = match self.name.split('.').nth(1) {
            Some("tesc") => Stage::TessellationControl,
            Some("geom") => Stage::Geometry,
            Some("frag") => Stage::Fragment,
            _ => Stage::Vertex,
        };
        Entry::new(stage, "main")
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|own| own == flag)
    }
}

/// Every shader in `tests/shaders/FOLDER`, by name.
pub fn cases(folder: &str) -> Vec<Case> {
    let files = fs::read_dir(paths::root().join("tests/shaders").join(folder)).unwrap();
    let mut names: Vec<_> =
        files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    assert!(!names.is_empty());
    names.iter().map(|name| Case::load(folder, name)).collect()
}

/// Rewrites every shader in a folder and compares the change with its snapshot. A shader flagged
/// `refused` must fail, and its error is the snapshot. Any other must be valid going in, unless it
/// is flagged `invalid`, and must change, unless it is flagged `unchanged`.
pub fn snapshots(folder: &str, options: impl Fn(&Case) -> Options) {
    for case in cases(folder) {
        println!("{folder}/{}", case.name);
        let options = options(&case);
        let snapshot = if case.has("refused") {
            rewrite(&case.words, &options).map(drop).unwrap_err().to_string()
        } else {
            if !case.has("invalid") {
                validate(&case.words);
            }
            reads_back(&options);
            let out = mended(&case.words, &options);
            assert_eq!(out.applied.is_empty(), case.has("unchanged"));
            if out.applied.is_empty() {
                continue;
            }
            difference(&case.words, &out.words)
        };
        let mut settings = insta::Settings::clone_current();
        settings.set_snapshot_path(format!("snapshots/{folder}"));
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        settings.bind(|| insta::assert_snapshot!(case.name.as_str(), snapshot));
    }
}

/// Fails unless the command can be told these options, as the note beside a dumped module does.
fn reads_back(options: &Options) {
    let arguments = options.arguments();
    let flags = arguments.iter().map(|word| word[2..].split_once('=').unwrap_or((&word[2..], "")));
    let given = |name: &str| -> Vec<String> {
        flags.clone().filter(|flag| flag.0 == name).map(|flag| flag.1.into()).collect()
    };
    let passes: Vec<_> = given("pass")[0].split(',').flat_map(str::parse).collect();
    assert_eq!(Options::from_flags(Some(&passes), &given).as_ref(), Ok(options));
}

/// Rewrites a module, and checks what holds for every rewrite: the output is valid, it is borrowed
/// if no pass applied, and rewriting it again changes nothing.
#[track_caller]
pub fn mended<'a>(words: &'a [u32], options: &Options) -> Rewritten<'a> {
    let out = rewrite(words, options).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(matches!(out.words, Cow::Borrowed(_)), out.applied.is_empty());
    if !out.applied.is_empty() {
        validate(&out.words);
        let again = rewrite(&out.words, options).unwrap();
        assert!(
            matches!(again.words, Cow::Borrowed(_)),
            "a second run applied {:?}",
            again.applied
        );
    }
    out
}

/// Fails unless spirv-val accepts the module for the first Vulkan that has its version.
#[track_caller]
pub fn validate(words: &[u32]) {
    let output = run("spirv-val", &["--target-env", vulkan_for(words[1] >> 8 & 0xff)], words);
    assert!(
        output.status.success(),
        "{}\n{}",
        String::from_utf8_lossy(&output.stderr),
        disassemble(words)
    );
}

/// The module as text, with plain numbers for ids.
pub fn disassemble(words: &[u32]) -> String {
    let output = run("spirv-dis", &["--no-header", "--no-indent", "--raw-id"], words);
    String::from_utf8(output.stdout).unwrap()
}

/// A unified diff. Names are those of the output, so an id reads the same on both sides.
fn difference(before: &[u32], after: &[u32]) -> String {
    let names = run("spirv-dis", &["--no-header", "--no-indent"], after).stdout;
    let (before, after) = (disassemble(before), disassemble(after));
    let names = String::from_utf8(names).unwrap();
    let names: std::collections::HashMap<_, _> = after
        .split_whitespace()
        .zip(names.split_whitespace())
        .filter(|(id, _)| id.starts_with('%'))
        .collect();
    let diff = similar::TextDiff::from_lines(&before, &after);
    let diff = diff.unified_diff().context_radius(1).to_string();
    let line = |line: &str| {
        let (sign, line) = line.split_at(1);
        let words: Vec<_> = line.split(' ').map(|word| *names.get(word).unwrap_or(&word)).collect();
        if sign == "@" { "...".into() } else { format!("{sign} {}", words.join(" ")) }
    };
    diff.lines().map(line).collect::<Vec<String>>().join("\n")
}

fn vulkan_for(spirv_minor: u32) -> &'static str {
    match spirv_minor {
        0 => "vulkan1.0",
        1..=3 => "vulkan1.1",
        4 | 5 => "vulkan1.2",
        _ => "vulkan1.3",
    }
}

fn run(tool: &str, arguments: &[&str], words: &[u32]) -> Output {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>()).unwrap();
    Command::new(paths::tool(tool)).args(arguments).arg(file.path()).output().unwrap()
}
