//! `include/vkmend.h`, from C.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use vkmend_tests::process::ran;
use vkmend_tests::{Config, Driver, Loader, Setup, paths};

use crate::{SCENE, awkward_folder, example};

const STARTED: &str = "is on in a new instance";
const LOADER: &str = "a loader is here\n";

fn compiler(name: &str) -> Command {
    let mut compiler = Command::new(name);
    for include in [paths::root().join("include"), paths::tools().join("include")] {
        compiler.arg("-I").arg(include);
    }
    compiler.args(["-Wall", "-Wextra", "-Werror"]);
    compiler
}

/// Builds one of this folder's programs beside the example, and so beside a copy of the library.
fn program(name: &str, with_scene: bool) -> PathBuf {
    let (mut cc, bundle) = (compiler("cc"), paths::root().join("examples/bundle"));
    cc.arg(paths::root().join(format!("tests/tests/shipping/{name}.c")));
    if with_scene {
        cc.arg(bundle.join("scene.c")).arg("-I").arg(bundle).arg("-I").arg(example());
    }
    let program = example().join(name);
    ran(cc.args(["-DVK_NO_PROTOTYPES", "-Wl,-rpath,$ORIGIN", "-ldl", "-o"]).arg(&program)).exits(0);
    program
}

/// The tests' loader, if one is opened, finds the build's library and not the copy.
fn command(program: &Path) -> Command {
    let mut command = Setup::lavapipe().command(program);
    command.env_remove("LD_LIBRARY_PATH");
    command
}

fn wrapped() -> Command {
    static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| program("wrapped", true));
    command(&PROGRAM)
}

#[test]
fn the_header_is_clean_c99_and_cpp_and_names_the_librarys_exports() {
    let header = paths::root().join("include/vkmend.h");
    for (name, language, standard) in [("cc", "c", "-std=c99"), ("c++", "c++", "-std=c++11")] {
        let mut compiler = compiler(name);
        compiler.args([standard, "-pedantic", "-fsyntax-only", "-x", language, "/dev/null"]);
        ran(compiler.arg("-include").arg(&header)).exits(0);
    }
    let text = fs::read_to_string(header).unwrap();
    let names = |before: &str, after: char| -> BTreeSet<_> {
        text.split(before).skip(1).map(|rest| rest.split(after).next().unwrap()).collect()
    };
    let symbols =
        ran(Command::new("nm").args(["-Dj", "--defined-only"]).arg(paths::mend_library()));
    let manifest = fs::read_to_string(paths::root().join("manifest/VkLayer_mend.json")).unwrap();
    let exports = symbols.exits(0).stdout.lines().filter(|name| !manifest.contains(name));
    let exports: BTreeSet<_> = exports.filter_map(|name| name.strip_prefix("vkmend")).collect();
    assert_eq!(names("(*PFN_vkmend", ')'), exports);
    assert_eq!(names("_(\"vkmend", '"'), exports);
}

#[test]
fn the_example_draws_on_each_bare_driver() {
    for driver in Driver::ALL {
        let wrap = || command(&example().join("wrap"));
        let drawn = ran(wrap().arg(driver.library()));
        assert_eq!((&*drawn.exits(0).stdout, &*drawn.stderr), (SCENE, ""), "{driver:?}");
        ran(wrap().arg(driver.library()).env("VK_MEND_COMPAT_FETCH", "false")).exits(1);
    }
}

#[test]
fn several_bare_drivers_instances_and_devices_live_at_once_with_no_loader() {
    let drivers = [Driver::Lavapipe, Driver::SwiftShader, Driver::Lavapipe];
    let drawn = ran(wrapped().args(drivers.map(Driver::library)));
    assert_eq!(drawn.exits(0).complains("lower-1d").stdout, SCENE.repeat(3));
    let devices = drawn.stderr.lines().filter(|line| line.contains("is offered with"));
    let is_swiftshader: Vec<_> = devices.map(|line| line.contains("SwiftShader")).collect();
    assert_eq!(is_swiftshader, [false, true, false], "{drawn}");
}

#[test]
fn a_wrapped_loader_is_valid_and_right_on_a_phones_driver() {
    let mut command = wrapped();
    command.env("VK_INSTANCE_LAYERS", "VK_LAYER_MEND_weak:VK_LAYER_KHRONOS_validation");
    command.env("VKMEND_WEAK", Config::phone("mali-g52").to_string());
    // Validation prints to standard output.
    let drawn = ran(command.arg(Loader::New.library()));
    assert_eq!(drawn.exits(0).stdout, format!("{SCENE}{LOADER}"));
    assert!(drawn.stderr.lines().all(|line| line.starts_with("vkmend: info: ")), "{drawn}");
}

#[test]
fn a_layer_that_the_loader_has_on_is_not_added_again() {
    // The first folder's manifest names another copy of the library, the second's the same one.
    for manifests in [paths::layers(), example()] {
        for loader in [Loader::Old, Loader::New] {
            let mut command = wrapped();
            command.env("VK_LAYER_PATH", manifests).arg(loader.library());
            let drawn = ran(command.env("VK_INSTANCE_LAYERS", "VK_LAYER_MEND_compat"));
            assert_eq!(drawn.exits(0).complains("stands aside").stdout, format!("{SCENE}{LOADER}"));
            assert_eq!(drawn.stderr.matches(STARTED).count(), 1, "{drawn}");
        }
    }
}

#[test]
fn misuse_is_an_error_with_a_reason() {
    let ran = ran(&mut command(&program("misuse", false)));
    ran.exits(0).complains("given a null").complains("limit of 16");
    ran.complains("has no vkCreateInstance").complains("no loader's chain of layers");
}

#[test]
fn the_passes_give_the_crates_words_and_say_what_to_bind() {
    let source = "#version 460
        #extension GL_EXT_shader_tile_image : require
        layout(location = 1) tileImageEXT attachmentEXT last;
        layout(set = 2, binding = 3) uniform texture1D ramps[2];
        layout(set = 1, binding = 4) uniform sampler smooth_sampler;
        layout(location = 1) out vec4 color;
        void main() {
            color = colorAttachmentReadEXT(last) + texture(sampler1D(ramps[1], smooth_sampler), 0.5);
        }";
    let (folder, program) = (awkward_folder(), program("rewrite", false));
    let module = folder.path().join("frag.spv");
    fs::write(folder.path().join("in.frag"), source).unwrap();
    ran(Command::new(paths::tool("glslang")).current_dir(&folder).args(["-V", "in.frag"])).exits(0);
    let words = || -> Vec<u32> {
        let bytes = fs::read(&module).unwrap();
        bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect()
    };
    let rewrite = |options: &str| ran(command(&program).arg(&module).args(options.split(' ')));

    let before = words();
    assert_eq!(rewrite("--pass=none").exits(0).stdout, "\n");
    assert_eq!(words(), before);
    for (options, complaint) in [
        ("--pass=lower-2d", "there is no pass"),
        ("--output=x", "there is no option \"--output\""),
        ("--inout=true", "takes no value"),
        ("--inout --inout", "given twice"),
        ("--gather-offsets", "needs MIN:MAX"),
        ("--pass=flat --inout", "need --pass fetch"),
    ] {
        rewrite(options).exits(1).prints(complaint);
    }

    let done = rewrite("--pass Lower-1D,fetch --pass=combine-samplers --fetch-input=color1:5:6:7");
    let description = "lower-1d,fetch,combine-samplers\n\
        aspect 1 location 1 at 5.6 index 7 multisampled 0\n\
        2.0 is 2.3[2] with 1.4[1]\n";
    assert_eq!(done.exits(0).stdout, description);
    let passes = [vkmend::Pass::Lower1d, vkmend::Pass::Fetch, vkmend::Pass::CombineSamplers];
    let given = |name: &str| Vec::from_iter((name == "fetch-input").then(|| "color1:5:6:7".into()));
    let options = vkmend::Options::from_flags(Some(&passes), &given).unwrap();
    assert_eq!(words(), *vkmend::rewrite(&before, &options).unwrap().words);

    // Away from the library.
    let alone = folder.path().join("rewrite");
    ran(Command::new("cp").args([&program, &alone])).exits(0);
    ran(command(&alone).arg(&module)).exits(7).prints("libVkLayer_mend.so");
}
