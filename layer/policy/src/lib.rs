//! Settings, what a driver lacks, and which mends follow from the two.
//!
//! The layer acts on a [`Plan`] and `vkmend doctor` prints one, so the two cannot disagree.

pub mod driver;
pub mod plan;
pub mod registry;
pub mod settings;

pub use driver::Driver;
pub use plan::Plan;
pub use settings::Settings;

/// The name by which applications ask for the layer.
pub const LAYER_NAME: &std::ffi::CStr = c"VK_LAYER_MEND_compat";

/// The layer's description, in its manifest and in `VkLayerProperties`.
pub const LAYER_DESCRIPTION: &std::ffi::CStr = c"Gives weak drivers the shader features they lack";
