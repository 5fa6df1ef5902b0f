//! vkmend away from its checkout: bundled, installed, as a dependency, and on Android.

mod android_loader;
mod android_package;
mod android_script;
mod bundle;
mod c_interface;
mod install;

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use tempfile::TempDir;
use vkmend_tests::paths;
use vkmend_tests::process::ran;

/// What the bundling example's scene prints: 200 120 40, twice rotated, and twice halved in shadow.
const SCENE: &str = "40 200 120\n10 50 30\n10 50 30\n40 200 120\n";

/// A temporary folder whose name would break a careless script, manifest or pattern.
fn awkward_folder() -> TempDir {
    tempfile::Builder::new().prefix("my \"new\" home & it's [é] $1 ").tempdir().unwrap()
}

/// The bundling example's folder. It also holds `unbundled`: the same scene in a program that
/// knows nothing of the layer.
fn example() -> &'static Path {
    static FOLDER: LazyLock<std::path::PathBuf> = LazyLock::new(|| {
        let (source, folder) = (paths::root().join("examples/bundle"), paths::scratch("my bundle"));
        ran(Command::new(source.join("build.sh")).arg(&folder).arg(paths::mend_library())).exits(0);
        let mut cc = Command::new("cc");
        for include in [&source, &folder, &paths::tools().join("include")] {
            cc.arg("-I").arg(include);
        }
        cc.arg(paths::root().join("tests/tests/shipping/unbundled.c")).arg(source.join("scene.c"));
        ran(cc.arg("-o").arg(folder.join("unbundled")).arg("-l:libvulkan.so.1")).exits(0);
        folder
    });
    &FOLDER
}
