//! The layer as loaders see it: exports, instances, physical devices and devices.

pub mod device;
mod exports;
pub mod instance;
mod physical;
pub mod protocol;
