//! What every mend builds on.

#[macro_use]
pub mod commands;
#[macro_use]
pub mod log;
pub mod chain;
pub mod context;
pub mod dump;
pub mod guard;
pub mod handle_map;
pub mod raw;
pub mod request;
pub mod stages;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use ash::prelude::VkResult;
pub use context::{Context, REFUSED};
pub use handle_map::HandleMap;
pub use raw::Arena;

/// A mutex that outlives a panic, and owns no global memory that an unload would leak.
#[derive(Default)]
pub struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
