//! A Vulkan layer that makes a good driver weak, and tells a test what reached it.
//!
//! The software drivers run 1D images natively and draw the right picture with every barrier left
//! out, so right pixels alone prove little. Tests therefore run as application, vkmend, this layer,
//! the validation layer, driver. This layer refuses each use of what it hides that a mend or a GL
//! driver might make. It also refuses to enable it, so the validation layer reports any other use.
//!
//! The crate is built twice over: as the layer, which the loader opens, and as the library through
//! which a test configures and watches it ([`Config`], [`Probe`]). Of vkmend it shares only
//! the tables from Vulkan's registry and the reader of reports.

mod config;
mod event;
mod fault;
mod layer;
mod members;
mod probe;
mod profile;

use std::{ffi::CStr, path::Path};

pub use self::fault::Fault;
pub use config::Config;
pub use event::{Command, Event, Marker};
pub use members::{features_in, numbers_in};
pub use probe::Probe;
pub use profile::{PHONES, Profile};
pub use vkmend_policy::registry;

pub const NAME: &CStr = c"VK_LAYER_MEND_weak";

/// Holds a [`Config`] as text, for an instance that has no [`Probe`].
pub const VARIABLE: &str = "VKMEND_WEAK";

/// The manifest of an explicit layer whose library is at `library`.
pub fn manifest(library: &Path) -> String {
    let path = serde_json::Value::from(library.to_string_lossy()).to_string();
    include_str!("../VkLayer_weak.json").replace("\"libvkmend_weak.so\"", &path)
}
