//! The `vkmend` command, run as a user runs it.

mod check;
mod doctor;
mod inspect;
mod rewrite;
mod run;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;
use vkmend_tests::process::{Ran, ran};
use vkmend_tests::{Setup, glsl, paths, vk};

const RAMP: &str =
    "layout(binding = 0) uniform sampler1D ramp; layout(location = 0) out vec4 color;
    void main() { color = texture(ramp, gl_FragCoord.x); }";
const PLAIN: &str = "layout(location = 0) out vec4 color; void main() { color = vec4(1); }";
const SEPARATE: &str = "layout(binding = 1) uniform texture2D wall;
    layout(binding = 2) uniform texture2D ids; layout(set = 1, binding = 0) uniform sampler near;
    layout(location = 0) out vec4 color;
    #extension GL_EXT_samplerless_texture_functions : require
    void main() { color = texture(sampler2D(wall, near), vec2(0)) + texelFetch(ids, ivec2(0), 0); }";

fn fragment(source: &str) -> Vec<u32> {
    glsl(vk::ShaderStageFlags::FRAGMENT, source)
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// A working folder that is also the home.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn with(shaders: &[(&str, &str)]) -> Self {
        let folder = Self::new();
        shaders.iter().for_each(|(name, source)| folder.write(name, bytes(&fragment(source))));
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn files(&self) -> Vec<String> {
        vkmend_tests::process::tree(self.0.path())
    }

    fn command_on(&self, setup: &Setup, arguments: &[&str]) -> Command {
        let mut command = setup.command(paths::command());
        vkmend_tests::process::at_home(&mut command, self.0.path()).args(arguments);
        command
    }

    fn command(&self, arguments: &[&str]) -> Command {
        self.command_on(&Setup::lavapipe(), arguments)
    }

    fn vkmend(&self, arguments: &[&str]) -> Ran {
        ran(&mut self.command(arguments))
    }
}

#[test]
fn every_help_has_examples() {
    for subcommand in [&[][..], &["run"], &["rewrite"], &["inspect"], &["doctor"], &["check"]] {
        let help = Folder::new().vkmend(&[subcommand, &["--help"]].concat());
        help.exits(0).prints("Examples:\n  vkmend ");
    }
}

#[test]
fn wrong_usage_exits_2_and_writes_nothing() {
    let folder = Folder::with(&[("in.spv", RAMP)]);
    for (line, complaint) in [
        ("", "Usage"),
        ("mend", "mend"),
        ("run", "PROGRAM"),
        ("inspect", "FILE"),
        ("rewrite in.spv", "--output"),
        ("rewrite in.spv -o out --pass lower1d", "gather, flat"),
        ("rewrite in.spv -o out --map map", "combine-samplers"),
        ("rewrite in.spv -o out --pass combine-samplers --map ./out", "other than"),
        ("rewrite in.spv -o out --pass combine-samplers --map in.spv", "other than"),
        ("rewrite in.spv -o out --pass flat --inout", "--pass fetch"),
        ("rewrite in.spv -o out --pass cut", "--cut"),
        ("rewrite in.spv -o out --gather-offsets 7:-8", "-8:7"),
        ("rewrite in.spv -o out --fetch-input depth:0:0:0 --fetch-input depth:0:1:1", "twice"),
        ("rewrite . -o in.spv", "folder"),
    ] {
        folder.vkmend(&line.split_whitespace().collect::<Vec<_>>()).exits(2).complains(complaint);
    }
    assert_eq!(folder.files(), ["in.spv"]);
}

#[test]
fn a_reader_that_leaves_early_is_no_failure() {
    let folder = Folder::with(&[("in.spv", RAMP)]);
    for line in ["--help", "doctor", "inspect in.spv", "rewrite in.spv --diff -o out.spv"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = folder.command(&line.split(' ').collect::<Vec<_>>());
        ran(command.stdout(writer.try_clone().unwrap()).stderr(writer)).exits(0);
    }
    assert!(folder.path("out.spv").exists());
}

#[test]
fn output_that_cannot_be_written_is_a_failure() {
    let full = fs::OpenOptions::new().write(true).open("/dev/full").unwrap();
    let folder = Folder::with(&[("in.spv", RAMP)]);
    let mut command = folder.command(&["inspect", "in.spv"]);
    ran(command.stdout(Stdio::from(full))).exits(1).complains("cannot write to standard output");
}
