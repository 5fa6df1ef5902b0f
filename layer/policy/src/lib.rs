//! Settings, and what a driver has and lacks. Nothing here calls Vulkan.
//!
//! The layer and `vkmend doctor` both work from these, so the two cannot disagree.

#![deny(unsafe_code)]

pub mod driver;
pub mod settings;

pub use driver::Driver;
pub use names::{Extension, Extensions, Feature, Limit, Property};
pub use settings::Settings;
pub use vkmend_vk::{names, registry};

/// The name by which applications ask for the layer.
pub const LAYER_NAME: &std::ffi::CStr = c"VK_LAYER_MEND_compat";

/// The layer's description, in its manifest and in `VkLayerProperties`.
pub const LAYER_DESCRIPTION: &std::ffi::CStr = c"Gives weak drivers the shader features they lack";
