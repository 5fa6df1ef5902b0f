//! Rendering tests as scenes for a phone's driver, which `scripts/arm.sh` runs under qemu.
//!
//! There the driver takes the place of whichever one a test chose. Its kernel is a stand-in: it
//! compiles shaders and records commands, and draws nothing. So pictures are not compared, and all
//! else in the test counts as it always does.

use std::env;
use std::path::PathBuf;

use crate::paths::installed;

/// One of Mesa's arm64 drivers, in a folder that holds Debian's loader and validation too.
pub(crate) struct RealDriver {
    sysroot: PathBuf,
    /// As in its files' names: `freedreno` or `panfrost`.
    name: String,
}

impl RealDriver {
    /// The one that this run is on, if any.
    pub fn chosen() -> Option<Self> {
        let name = env::var("VKMEND_REAL_DRIVER").ok()?;
        Some(Self { name, sysroot: env::var_os("VKMEND_SYSROOT").expect("VKMEND_SYSROOT").into() })
    }

    pub fn manifest(&self) -> PathBuf {
        self.shared(&format!("icd.d/{}_icd.json", self.name))
    }

    pub fn library(&self) -> PathBuf {
        self.system_library(&format!("libvulkan_{}.so", self.name))
    }

    pub fn system_library(&self, file: &str) -> PathBuf {
        installed(self.sysroot.join("usr/lib/aarch64-linux-gnu").join(file))
    }

    pub fn shared(&self, file: &str) -> PathBuf {
        installed(self.sysroot.join("usr/share/vulkan").join(file))
    }
}

/// Whether a phone's driver runs this test. [`crate::assert_same`] and its like then check only
/// sizes. A test that looks at pixels in another way asks this first.
pub fn on_real_driver() -> bool {
    RealDriver::chosen().is_some()
}

/// Whether a message says only that validation does not know some properties of the driver's. Mesa
/// 26 has extensions that are newer than Debian 13's validation layer, and vkmend reads theirs too.
pub(crate) fn is_newer_than_validation(id: &str, message: &str) -> bool {
    id == "VUID-VkPhysicalDeviceProperties2-pNext-pNext"
        && message.contains("unknown VkStructureType")
        && on_real_driver()
}

/// The manifest named by `VKMEND_GPU`, and its library. That driver takes the place of whichever one
/// a test chose, and pictures are compared as ever.
pub(crate) fn gpu_driver() -> Option<(PathBuf, PathBuf)> {
    let manifest = PathBuf::from(env::var_os("VKMEND_GPU")?);
    let text = std::fs::read_to_string(&manifest).expect("VKMEND_GPU");
    let contents: serde_json::Value = serde_json::from_str(&text).expect("VKMEND_GPU");
    Some((manifest, contents["ICD"]["library_path"].as_str().expect("a library_path").into()))
}
