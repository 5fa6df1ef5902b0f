//! The layer as loaders see it: exports, instances, physical devices and devices.

pub mod device;
mod exports;
pub mod instance;
mod physical;
#[cfg(not(target_os = "android"))]
mod pre_instance;
pub mod protocol;
