use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use serde_json::{Value, json};
use vkmend::Options;
use vkmend_tests::process::ran;
use vkmend_tests::{glsl_with, paths, vk};

use crate::{Folder, PLAIN, RAMP, SEPARATE, bytes, fragment};

fn lowered(words: &[u32]) -> Vec<u32> {
    let options = Options { lower_1d: true, ..Options::default() };
    let lowered = vkmend::rewrite(words, &options).unwrap().words.into_owned();
    assert_ne!(lowered, words);
    lowered
}

#[test]
fn writes_what_the_library_makes() {
    let folder = Folder::with(&[("in.spv", RAMP)]);
    folder.vkmend(&["rewrite", "in.spv", "-o", "out.spv"]).exits(0).complains("in.spv: lower-1d");
    assert_eq!(folder.read("out.spv"), bytes(&lowered(&fragment(RAMP))));
    assert_eq!(folder.files(), ["in.spv", "out.spv"]);
}

#[test]
fn a_module_that_needs_none_of_the_passes_is_copied() {
    let folder = Folder::with(&[("ramp", RAMP), ("separate", SEPARATE)]);
    for (file, flags) in [("separate", &[][..]), ("ramp", &["--pass", "flat", "--pass", "FETCH"])] {
        let ran = folder.vkmend(&[&["rewrite", file, "-o", "out", "--diff"], flags].concat());
        assert_eq!(ran.exits(0).complains("nothing to mend").stdout, "");
        assert_eq!(folder.read("out"), folder.read(file));
    }
}

#[test]
fn a_big_endian_module_stays_big_endian() {
    let swapped = |words: &[u32]| words.iter().flat_map(|w| w.to_be_bytes()).collect::<Vec<_>>();
    let folder = Folder::new();
    folder.write("in.spv", swapped(&fragment(RAMP)));
    folder.vkmend(&["rewrite", "in.spv", "-o", "out.spv"]).exits(0);
    assert_eq!(folder.read("out.spv"), swapped(&lowered(&fragment(RAMP))));
    folder.vkmend(&["inspect", "in.spv"]).exits(0).prints("needs lower-1d");
}

#[test]
fn what_cannot_be_read_exits_1_and_leaves_out_as_it_was() {
    let (ramp, plain) = (bytes(&fragment(RAMP)), bytes(&fragment(PLAIN)));
    let folder = Folder::new();
    folder.write("out.spv", "precious");
    for (contents, complaint) in [
        (&b""[..], "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not SPIR-V"),
        (&ramp[..ramp.len() - 1], "cut short"),
        (&ramp[..8], "SPIR-V"),
        (&ramp[..ramp.len() - 12], "invalid SPIR-V"),
        (&plain[..plain.len() - 12], "invalid SPIR-V"),
        (&plain[..plain.len() - 4], "invalid SPIR-V"),
    ] {
        folder.write("in.spv", contents);
        for line in [&["rewrite", "in.spv", "-o", "out.spv"][..], &["inspect", "in.spv"]] {
            folder.vkmend(line).exits(1).complains("in.spv: ").complains(complaint);
        }
    }
    folder.vkmend(&["rewrite", "absent", "-o", "out.spv"]).exits(1).complains("absent: No such");

    folder.write("in.spv", &plain);
    let file = fs::OpenOptions::new().write(true).open(folder.path("in.spv")).unwrap();
    file.set_len(1 << 40).unwrap();
    folder.vkmend(&["rewrite", "in.spv", "-o", "out.spv"]).exits(1).complains("limit of 64 MiB");

    assert_eq!(folder.read("out.spv"), b"precious");
    assert_eq!(folder.files(), ["in.spv", "out.spv"]);
}

#[test]
fn source_text_is_named_with_a_command_that_compiles_it() {
    let glsl = format!("// A ramp.\r\n#version 460\r\n{RAMP}");
    let assembly = "OpCapability Shader\nOpCapability Linkage\nOpMemoryModel Logical GLSL450\n";
    for (name, text, kind) in [
        ("ramp.frag", &*glsl, "GLSL source"),
        ("it's $HOME.spv", &*glsl, "GLSL source"),
        ("v.glsl", "#version 460\nvoid main() { gl_Position = vec4(0); }", "GLSL source"),
        ("a.spvasm", assembly, "assembly text"),
    ] {
        let folder = Folder::new();
        folder.write(name, text);
        let refusal = folder.vkmend(&["rewrite", name, "-o", "out"]);
        let (_, advice) = refusal.exits(1).complains(kind).stderr.split_once("it with: ").unwrap();
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", advice]).current_dir(folder.path("."));
        ran(shell.env("PATH", paths::tools().join("bin"))).exits(0);
        folder.vkmend(&["rewrite", &format!("{name}.spv"), "-o", "out"]).exits(0);
    }
}

#[test]
fn a_full_disk_leaves_no_part_of_out() {
    let folder = Folder::with(&[("in.spv", RAMP)]);
    assert!(folder.read("in.spv").len() > 512);
    let mut shell = Command::new("sh");
    shell.args(["-c", "trap '' XFSZ; ulimit -f 1; exec \"$0\" rewrite in.spv -o out.spv"]);
    ran(shell.arg(paths::command()).current_dir(folder.path(".")))
        .exits(1)
        .complains("cannot write out.spv");
    folder.vkmend(&["rewrite", "in.spv", "-o", "no/out"]).exits(1).complains("write no/out: No");
    assert_eq!(folder.files(), ["in.spv"]);
}

#[test]
fn out_keeps_its_kind_and_its_permissions() {
    let folder = Folder::with(&[("in.spv", RAMP)]);
    let expected = bytes(&lowered(&fragment(RAMP)));
    symlink("/proc/self/fd/1", folder.path("pipe")).unwrap();
    let piped = folder.command(&["rewrite", "in.spv", "-o", "pipe"]).output().unwrap();
    assert_eq!(piped.stdout, expected);

    fs::set_permissions(folder.path("in.spv"), Permissions::from_mode(0o640)).unwrap();
    symlink("in.spv", folder.path("link")).unwrap();
    folder.vkmend(&["rewrite", "in.spv", "-o", "link"]).exits(0);
    assert!(folder.path("link").is_symlink());
    assert_eq!(folder.read("in.spv"), expected);
    assert_eq!(fs::metadata(folder.path("in.spv")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_folder_is_mended_past_its_bad_files() {
    let folder = Folder::with(&[("in/a.spv", RAMP), ("in/sub/B.SPV", PLAIN), ("in/z.spv", RAMP)]);
    folder.write("in/bad\n.spv", "rubbish");
    folder.write("in/notes.txt", "not a shader");
    symlink("..", folder.path("in/sub/loop")).unwrap();
    // The second run finds the first one's output inside its input.
    for _ in 0..2 {
        folder
            .vkmend(&["rewrite", "in", "-o", "in/out"])
            .exits(1)
            .complains("[1/4] in/a.spv: lower-1d\n[2/4] failed: in/bad\\n.spv: not SPIR-V")
            .complains("2 changed (lower-1d 2), 1 unchanged, 1 failed");
    }
    let written = vkmend_tests::process::tree(&folder.path("in/out"));
    assert_eq!(written, ["a.spv", "sub", "sub/B.SPV", "z.spv"]);
    assert_eq!(folder.read("in/out/z.spv"), bytes(&lowered(&fragment(RAMP))));

    fs::remove_file(folder.path("in/bad\n.spv")).unwrap();
    folder.vkmend(&["rewrite", "in", "-o", "in"]).exits(0).complains("2 changed");
    assert_eq!(folder.read("in/z.spv"), folder.read("in/out/z.spv"));

    fs::create_dir(folder.path("empty")).unwrap();
    folder.vkmend(&["rewrite", "empty", "-o", "out"]).exits(1).complains("no .spv file");
}

#[test]
fn the_diff_shows_modules_that_rspirv_refuses() {
    let source = "layout(local_size_x_id = 0) in; layout(binding = 0, r32f) uniform image1D image;
        const uvec2 size = gl_WorkGroupSize.yx;
        void main() { imageStore(image, int(size.x), vec4(sqrt(gl_GlobalInvocationID.x))); }";
    let flags = ["--target-env", "vulkan1.3", "-gVS"];
    let folder = Folder::new();
    folder.write("in.spv", bytes(&glsl_with(vk::ShaderStageFlags::COMPUTE, source, &flags)));
    let diff = folder.vkmend(&["rewrite", "in.spv", "--diff"]);
    diff.exits(0).prints("--- in.spv\n+++ in.spv (mended)\n").prints("\n-OpCapability Image1D\n");
    assert!(diff.stdout.lines().any(|line| line.starts_with("+%") && line.contains(" 2D ")));
    assert!(!diff.stdout.contains(" !"), "raw words in {}", diff.stdout);
    assert_eq!(folder.files(), ["in.spv"]);
}

#[test]
fn the_map_names_each_new_binding_and_lands_with_the_module_or_not_at_all() {
    let folder = Folder::with(&[("in/a.spv", SEPARATE)]);
    let combine =
        |line: &[&str]| folder.vkmend(&[&["rewrite", "--pass", "combine-samplers"], line].concat());
    combine(&["in/a.spv", "-o", "out", "--map", "no/map"]).exits(1);
    combine(&["in", "-o", "out", "--map", "no/map"]).exits(1);
    combine(&["in/a.spv", "-o", "no/out", "--map", "map"]).exits(1);
    assert_eq!(folder.files(), ["in", "in/a.spv"]);

    combine(&["in/a.spv", "-o", "out", "--map", "map"]).exits(0);
    let map: Value = serde_json::from_slice(&folder.read("map")).unwrap();
    let wall = map["combined"].as_array().unwrap().iter().find(|it| it["texture_name"] == "wall");
    let wall = wall.unwrap();
    assert_eq!(wall["texture"], json!({ "set": 0, "binding": 1 }));
    assert_eq!(wall["sampler"], json!({ "set": 1, "binding": 0 }));
    let place = format!("(set {}, binding {})", wall["set"], wall["binding"]);
    let name = wall["name"].as_str().unwrap();
    folder.vkmend(&["inspect", "out"]).prints(&format!("combined sampler {name} {place}"));

    combine(&["in", "-o", "all", "--map", "map"]).exits(0);
    assert_eq!(serde_json::from_slice::<Value>(&folder.read("map")).unwrap(), json!([map]));
}
