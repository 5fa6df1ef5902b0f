//! Where the checkout, the build and the tools are.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use serde_json::Value;

use crate::real::RealDriver;

/// The checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The prefix that `scripts/setup.sh` fills.
pub fn tools() -> PathBuf {
    env::var_os("VKMEND_TOOLS").map(PathBuf::from).unwrap_or_else(|| {
        let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
        cache.unwrap_or_else(|| env::home_dir().unwrap().join(".cache")).join("vkmend/vulkan")
    })
}

/// A pinned program, such as `glslang` or `spirv-val`.
pub fn tool(name: &str) -> PathBuf {
    installed(tools().join("bin").join(name))
}

pub(crate) fn installed(path: PathBuf) -> PathBuf {
    assert!(path.exists(), "{} is missing: run scripts/setup.sh", path.display());
    path
}

/// The folder of the running profile, such as `target/debug`.
pub fn build() -> PathBuf {
    env::current_exe().unwrap().ancestors().nth(2).unwrap().into()
}

/// A folder in the build that outlasts the run.
pub fn scratch(name: &str) -> PathBuf {
    let folder = build().join("harness").join(name);
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// vkmend's library: the one named by `VKMEND_LAYER`, or else this checkout's, brought up to date.
pub fn mend_library() -> &'static Path {
    static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
        if let Some(library) = env::var_os("VKMEND_LAYER") {
            return fs::canonicalize(library).expect("VKMEND_LAYER");
        }
        built("libVkLayer_mend.so")
    });
    &LIBRARY
}

/// The `vkmend` command, brought up to date, with the layer beside it.
pub fn command() -> &'static Path {
    static COMMAND: LazyLock<PathBuf> = LazyLock::new(|| built("vkmend"));
    mend_library();
    &COMMAND
}

fn built(file: &str) -> PathBuf {
    // Cargo builds no cdylib or program for another package's tests. Building the whole workspace
    // keeps the features of shared dependencies as they are, so that nothing is built twice.
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root()).args(["build", "--workspace"]);
    cargo.args((!cfg!(debug_assertions)).then_some("--release"));
    let output = cargo.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    build().join(file)
}

/// The weak layer's library, which Cargo builds as a dependency of this package.
pub fn weak_library() -> PathBuf {
    build().join("deps/libvkmend_weak.so")
}

/// A folder for `VK_LAYER_PATH` with the manifests of vkmend, the weak layer and validation.
pub fn layers() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = scratch("layers");
        let write = |name: &str, text: &str, library: &Path| {
            let mut manifest: Value = serde_json::from_str(text).unwrap();
            manifest["layer"]["library_path"] = library.to_str().into();
            // Another test program may be reading the old one.
            let mut file = tempfile::NamedTempFile::new_in(&folder).unwrap();
            file.write_all(manifest.to_string().as_bytes()).unwrap();
            file.persist(folder.join(name)).unwrap();
        };
        let read = |path: PathBuf| fs::read_to_string(installed(path)).unwrap();
        write("mend.json", &read(root().join("manifest/VkLayer_mend.json")), mend_library());
        write("weak.json", &vkmend_weak::manifest(&weak_library()), &weak_library());
        write("validation.json", &read(validation_manifest()), &validation_library());
        folder
    });
    &FOLDER
}

fn validation_manifest() -> PathBuf {
    let file = "explicit_layer.d/VkLayer_khronos_validation.json";
    match RealDriver::chosen() {
        Some(real) => real.shared(file),
        None => tools().join("share/vulkan").join(file),
    }
}

pub(crate) fn validation_library() -> PathBuf {
    let file = "libVkLayer_khronos_validation.so";
    match RealDriver::chosen() {
        Some(real) => real.system_library(file),
        None => installed(tools().join("lib").join(file)),
    }
}
