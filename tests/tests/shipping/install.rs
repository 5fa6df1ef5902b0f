//! `package.sh`, `install.sh`, and the crate as a git dependency.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use tempfile::TempDir;
use vkmend_tests::process::{Ran, at_home, ran, tree};
use vkmend_tests::{Driver, Loader, Setup, paths};

use crate::{SCENE, awkward_folder, example};

fn tool_home(variable: &str, default: &str) -> PathBuf {
    env::var_os(variable).map_or_else(|| env::home_dir().unwrap().join(default), PathBuf::from)
}

/// Builds here share their dependencies, and skip the optimizer, which would take minutes.
fn building(command: &mut Command) -> &mut Command {
    for (variable, default) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        command.env(variable, tool_home(variable, default));
    }
    command.env("CARGO_TARGET_DIR", paths::scratch("packaging")).envs([
        ("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0"),
        ("CARGO_PROFILE_RELEASE_LTO", "off"),
        ("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "16"),
    ])
}

/// The working tree, committed or not, as a repository of its own.
fn repository_url() -> &'static str {
    static URL: LazyLock<String> = LazyLock::new(|| {
        let folder = paths::scratch("vkmend.git");
        let git = |line: &str| {
            let mut git = Command::new("git");
            git.env_clear().env("PATH", env::var_os("PATH").unwrap()).current_dir(paths::root());
            git.env("GIT_DIR", &folder).env("GIT_WORK_TREE", paths::root());
            git.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"]);
            ran(git.args(line.split(' '))).exits(0);
        };
        ["init", "add --all", "commit --allow-empty --message=Snapshot"].into_iter().for_each(git);
        format!("file://{}", folder.display().to_string().replace(' ', "%20"))
    });
    &URL
}

/// The archive, made in a clone that is gone by the time it is used.
fn archive() -> &'static Path {
    static ARCHIVE: LazyLock<PathBuf> = LazyLock::new(|| {
        let clone = awkward_folder();
        ran(Command::new("git").args(["clone", repository_url()]).arg(clone.path())).exits(0);
        let mut package = Command::new(clone.path().join("scripts/package.sh"));
        let made = ran(building(&mut package).arg(paths::scratch("dist")));
        made.exits(0).stdout.trim_end().into()
    });
    &ARCHIVE
}

/// An empty home on a machine that has this loader.
struct Home {
    folder: TempDir,
    loader: Loader,
    variables: Vec<(&'static str, PathBuf)>,
}

impl Home {
    fn new(loader: Loader) -> Self {
        Self { folder: awkward_folder(), loader, variables: Vec::new() }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Setup::new(Driver::OldLavapipe).loader(self.loader).command(program);
        at_home(&mut command, self.folder.path()).env_remove("VK_LAYER_PATH");
        command.envs(self.variables.iter().cloned());
        command
    }

    fn installer(&self) -> Command {
        self.command(&paths::root().join("scripts/install.sh"))
    }

    #[track_caller]
    fn draws(&self, command: &mut Command) {
        let drawn = ran(command.env("VK_LOADER_DEBUG", "error,warn"));
        assert_eq!(drawn.exits(0).stdout, SCENE, "{:?}", self.loader);
        // The loader tells of VK_INSTANCE_LAYERS as a warning, whichever layer it names.
        let about_us = |line: &&str| {
            line.to_lowercase().contains("mend_compat") || line.contains("kLayer_mend")
        };
        let mut warnings = drawn.stderr.lines().filter(about_us);
        assert!(warnings.all(|line| line.contains("VK_INSTANCE_LAYERS")), "{drawn}");
    }

    #[track_caller]
    fn draws_by_run(&self, prefix: &Path) {
        let mut command = self.command(&prefix.join("bin/vkmend"));
        self.draws(command.args(["run", "--"]).arg(example().join("unbundled")));
    }

    #[track_caller]
    fn draws_in_every_way(&self, prefix: &Path) {
        let program = || self.command(&example().join("unbundled"));
        ran(&mut program()).exits(1);
        ran(program().env("ENABLE_VKMEND", "1").env("DISABLE_VKMEND", "1")).exits(1);
        self.draws(program().env("ENABLE_VKMEND", "1"));
        self.draws(program().env("VK_INSTANCE_LAYERS", "VK_LAYER_MEND_compat"));
        self.draws_by_run(prefix);
        ran(self.command(&prefix.join("bin/vkmend")).arg("doctor")).prints(": found by the loader");
    }

    fn uninstall(&self, prefix: &Path) -> Ran {
        ran(self.command(&prefix.join("share/vkmend/install.sh")).arg("--uninstall"))
    }

    /// Everything in the home but the driver's shader cache.
    fn contents(&self) -> Vec<String> {
        tree(self.folder.path()).into_iter().filter(|path| !path.starts_with(".cache")).collect()
    }
}

#[test]
fn the_archive_is_complete_and_works_where_it_is_unpacked() {
    let name = format!("vkmend-{}-linux-{}", env!("CARGO_PKG_VERSION"), env::consts::ARCH);
    assert!(archive().ends_with(format!("{name}.tar.gz")));
    let home = Home::new(Loader::Old);
    ran(home.command(Path::new("tar")).arg("-xf").arg(archive())).exits(0);
    let unpacked = home.path(&name);
    let files: Vec<_> =
        tree(&unpacked).into_iter().filter(|it| unpacked.join(it).is_file()).collect();
    let expected = [
        "bin/vkmend",
        "include/vkmend.h",
        "install.sh",
        "lib/cmake/vkmend/vkmendConfig.cmake",
        "lib/cmake/vkmend/vkmendConfigVersion.cmake",
        "lib/libVkLayer_mend.so",
        "lib/pkgconfig/vkmend.pc",
        "share/doc/vkmend/LICENSE-APACHE",
        "share/doc/vkmend/LICENSE-MIT",
        "share/doc/vkmend/THIRD-PARTY",
        "share/vkmend/vkmend_fetch.glsl",
        "share/vulkan/implicit_layer.d/VkLayer_mend.json",
    ];
    assert_eq!(files, expected);
    home.draws_by_run(&unpacked);

    ran(&mut home.command(&unpacked.join("install.sh"))).exits(0);
    fs::remove_dir_all(unpacked).unwrap();
    home.draws_by_run(&home.path(".local"));
}

#[test]
fn the_archive_installs_into_an_empty_home_and_leaves_it_empty() {
    for loader in [Loader::Old, Loader::New] {
        let home = Home::new(loader);
        // The second time is an upgrade.
        for _ in 0..2 {
            ran(home.installer().arg(archive())).exits(0);
        }
        home.draws_in_every_way(&home.path(".local"));
        // It enables every instance extension that it is offered.
        for way in [("ENABLE_VKMEND", "1"), ("VK_INSTANCE_LAYERS", "VK_LAYER_MEND_compat")] {
            let mut vulkaninfo = home.command(Path::new("vulkaninfo"));
            ran(vulkaninfo.envs([way])).exits(0).prints("VK_EXT_shader_tile_image");
        }
        home.uninstall(&home.path(".local")).exits(0);
        assert_eq!(home.contents(), [""; 0]);
    }
}

#[test]
fn the_example_builds_against_an_installation_with_cmake_and_with_pkg_config() {
    // Neither tool takes every character that the other tests put in a path.
    let folder = tempfile::Builder::new().prefix("my project ").tempdir().unwrap();
    let home = Home { folder, ..Home::new(Loader::Old) };
    ran(home.installer().arg(archive())).exits(0);
    let run = |line: &str| {
        let mut shell = home.command(Path::new("bash"));
        shell.env("TOOLS", paths::tools()).env("EXAMPLE", paths::root().join("examples/bundle"));
        let ran = ran(shell.env_remove("LD_LIBRARY_PATH").args(["-ec", line]));
        ran.exits(0).stdout.clone()
    };
    run(r#"cp -r "$EXAMPLE" source
        cmake -S source -B build "-DCMAKE_PREFIX_PATH=$HOME/.local;$TOOLS"
        cmake --build build"#);
    let version = run(r#"export PKG_CONFIG_PATH=$HOME/.local/lib/pkgconfig
        pkg-config --modversion vkmend
        pkg-config --cflags --libs vkmend |
            xargs cc -DVK_NO_PROTOTYPES -Ibuild "-I$TOOLS/include" source/{wrap,scene}.c -o wrap"#);
    assert_eq!(version.trim_end(), env!("CARGO_PKG_VERSION"));
    for program in ["build/wrap", "wrap"] {
        let mut command = home.command(&home.path(program));
        command.env_remove("LD_LIBRARY_PATH").arg(Driver::Lavapipe.library());
        assert_eq!(ran(&mut command).exits(0).stdout, SCENE, "{program}");
    }
}

#[test]
fn a_git_url_installs_under_a_prefix_and_spares_its_neighbours() {
    // Both build in one folder, and must not take each other's results half made.
    archive();
    let mut home = Home::new(Loader::Old);
    let prefix = home.path("my \\ prefix");
    fs::create_dir_all(prefix.join("lib")).unwrap();
    let mut install = home.installer();
    building(&mut install).args(["--prefix", "my \\ prefix", repository_url()]);
    ran(&mut install).exits(0).prints("to XDG_DATA_DIRS");
    home.draws_by_run(&prefix);
    home.variables.push(("XDG_DATA_DIRS", prefix.join("share")));
    home.draws_in_every_way(&prefix);

    fs::write(prefix.join("bin/neighbour"), "").unwrap();
    ran(home.installer().arg("--uninstall").arg("--prefix").arg(&prefix)).exits(0);
    assert_eq!(tree(&prefix), ["bin", "bin/neighbour", "lib"]);
}

#[test]
fn the_manifest_goes_where_the_user_keeps_data() {
    let mut home = Home::new(Loader::New);
    home.variables.push(("XDG_DATA_HOME", home.path("my data")));
    ran(home.installer().arg(archive())).exits(0);
    home.draws_in_every_way(&home.path(".local"));
    home.uninstall(&home.path(".local")).exits(0);
    assert_eq!(home.contents(), [""; 0]);
}

#[test]
fn a_wrong_source_or_prefix_installs_nothing() {
    let home = Home::new(Loader::Old);
    fs::write(home.path("text"), "text").unwrap();
    ran(home.command(Path::new("tar")).args(["-czf", "other.tgz", "./text"])).exits(0);
    for (line, status, complaint) in [
        ("text", 1, "not a .tar.gz archive"),
        ("other.tgz", 1, "not a vkmend archive"),
        ("absent.tar.gz", 1, "no file"),
        ("./absent", 1, "neither"),
        ("--uninstall", 1, "not installed"),
        ("--prefix", 2, "needs a folder"),
        ("--prefix a:b text", 2, "colon"),
        ("--force", 2, "unknown option"),
    ] {
        ran(home.installer().args(line.split(' '))).exits(status).complains(complaint);
    }
    assert_eq!(home.contents(), ["other.tgz", "text"]);
}

#[test]
fn the_crate_is_a_git_dependency_without_the_commands_dependencies() {
    let project = awkward_folder();
    let manifest = format!(
        "[package]\nname = 'user'\nedition = '2024'\n[dependencies]\nvkmend.git = '{}'\n",
        repository_url()
    );
    let main = "fn main() {
        let error = vkmend::rewrite(&[1, 2, 3], &vkmend::Options::default()).unwrap_err();
        println!(\"{error}\");
    }";
    fs::create_dir(project.path().join("src")).unwrap();
    fs::write(project.path().join("Cargo.toml"), manifest).unwrap();
    fs::write(project.path().join("src/main.rs"), main).unwrap();
    // The same versions as the workspace's, which are downloaded already.
    fs::copy(paths::root().join("Cargo.lock"), project.path().join("Cargo.lock")).unwrap();

    // Cargo keeps every revision that it has checked out, so it gets a home of its own.
    let home = paths::scratch("cargo-home");
    fs::remove_dir_all(&home).unwrap();
    fs::create_dir(&home).unwrap();
    for shared in ["registry", "config.toml"] {
        symlink(tool_home("CARGO_HOME", ".cargo").join(shared), home.join(shared)).unwrap();
    }
    let mut cargo = Command::new(env!("CARGO"));
    cargo.env("CARGO_HOME", home).env("CARGO_TARGET_DIR", paths::scratch("dependent"));
    cargo.current_dir(&project).args(["run", "--config", "profile.dev.debug=false"]);
    ran(&mut cargo).exits(0).prints("not a SPIR-V module");
    let lock = fs::read_to_string(project.path().join("Cargo.lock")).unwrap();
    for absent in ["clap", "serde_json", "similar", "tempfile", "ash"] {
        assert!(!lock.contains(&format!("name = \"{absent}\"")), "it brings {absent}");
    }
}
