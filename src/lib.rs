//! Rewrites SPIR-V for weak Vulkan drivers.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod arguments;
pub mod cut;
pub mod editor;
mod error;
pub mod fetch;
pub mod gather;
pub mod limits;
pub mod lower_1d;
pub mod module;
mod rewrite;

pub use error::{Cause, Error, Result, Site, SourceLine};
pub use rewrite::{Options, Pass, Rewritten, UnknownPass, rewrite};
