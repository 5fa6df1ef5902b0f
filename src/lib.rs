//! Rewrites SPIR-V for weak Vulkan drivers.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod arguments;
pub mod combine_samplers;
pub mod cut;
pub mod editor;
mod error;
pub mod fetch;
pub mod flat;
pub mod gather;
pub mod inspect;
pub mod limits;
pub mod lower_1d;
pub mod module;
mod names;
pub mod pairs;
mod rewrite;

pub use error::{Cause, Error, Result, Site, SourceLine};
pub use inspect::inspect;
pub use rewrite::{Options, Pass, Rewritten, UnknownPass, rewrite};
