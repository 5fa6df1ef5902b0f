//! vkmend's edge to Vulkan's C interface: names, formats, commands, `pNext` chains, deep copies, the guard around a
//! hook, and finding objects by handle. `scripts/generate.sh` writes its `.in` files from `vk.xml`.
//!
//! A hook's contract is that of the Vulkan command that it stands for. An unsafe function that
//! takes one of Vulkan's structures, and says nothing else, needs every pointer in it to be as the
//! specification requires of the application.

#![allow(clippy::missing_safety_doc)] // The paragraph above is that section for most.

#[macro_use]
mod vfp_abi;
#[macro_use]
pub mod commands;
pub mod chain;
pub mod deep_copy;
pub mod format;
pub mod guard;
pub mod handle_map;
pub mod hooks;
pub mod log;
pub mod logged;
pub mod names;
pub mod passes;
mod pointers;
pub mod protocol;
pub mod raw;
pub mod registry;
pub mod stages;
pub mod trampolines;
pub mod vk;

use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError};

pub use ash::prelude::VkResult;
pub use handle_map::{DirectMap, HandleMap, LiveMap, place_of};
pub use raw::Arena;
use rustc_hash::FxHashMap;

pub type Allocator<'a> = *const vk::AllocationCallbacks<'a>;

/// What a call returns for input that is invalid, or past a limit. Every command may return it.
pub const REFUSED: vk::Result = vk::Result::ERROR_UNKNOWN;

/// The layer's own code for a valid shader, pipeline or draw that it cannot make, and has logged.
/// The draws that need it are left out, and the call succeeds.
pub const LOST: vk::Result = vk::Result::from_raw(i32::MIN + 1);

/// A mutex that outlives a panic.
#[derive(Default)]
pub struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        match self.0.try_lock() {
            Ok(guard) => Some(guard),
            Err(TryLockError::Poisoned(error)) => Some(error.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }
}

impl<Key: Eq + Hash, Value> Lock<FxHashMap<Key, Arc<Value>>> {
    /// Looks in a cache, and makes what is missing without holding the lock.
    pub fn get_or_make(
        &self,
        key: Key,
        make: impl FnOnce(&Key) -> VkResult<Value>,
    ) -> VkResult<Arc<Value>> {
        if let Some(value) = self.lock().get(&key) {
            return Ok(value.clone());
        }
        let made = Arc::new(make(&key)?);
        let kept = self.lock().entry(key).or_insert_with(|| made.clone()).clone();
        Ok(kept)
    }
}
