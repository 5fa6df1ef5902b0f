//! Maps from handles to the layer's objects.
//!
//! A driver may give equal objects one handle, valid until destroyed as often as created, so a map
//! counts holders. Remove a handle before the driver destroys it: another thread may get it at once.

mod direct;
mod index;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::{Arc, atomic};

pub use direct::DirectMap;
use index::{Index, Tables};
use rustc_hash::FxBuildHasher;

use super::Lock;
use crate::vk::Handle;

/// The length of an index's first table.
const FIRST_SLOTS: usize = 64;

/// Picks one of 2 to the power of `bits` places for a handle, whichever of its own bits vary.
#[inline(always)]
pub fn place_of(handle: u64, bits: u32) -> usize {
    (handle.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - bits)) as usize
}

/// Marks a path as the rarer one.
#[cold]
fn cold() {}

pub struct HandleMap<T>(Lock<HashMap<u64, (Arc<T>, u32), FxBuildHasher>>);

impl<T> HandleMap<T> {
    pub const fn new() -> Self {
        Self(Lock::new(HashMap::with_hasher(FxBuildHasher)))
    }

    pub fn get(&self, handle: impl Handle) -> Option<Arc<T>> {
        self.0.lock().get(&handle.as_raw()).map(|(object, _)| object.clone())
    }

    /// Adds a holder. A handle that is already there keeps its object.
    pub fn insert(&self, handle: impl Handle, value: T) -> Arc<T> {
        // Dropping may call the driver, so an object that is left over outlasts the lock.
        let value = Arc::new(value);
        let mut map = self.0.lock();
        let (object, holders) = map.entry(handle.as_raw()).or_insert_with(|| (value.clone(), 0));
        *holders += 1;
        object.clone()
    }

    /// Adds a holder, whose object takes the place of any that the handle had.
    pub fn replace(&self, handle: impl Handle, value: T) {
        let mut value = Arc::new(value);
        let mut map = self.0.lock();
        let (object, holders) = map.entry(handle.as_raw()).or_insert_with(|| (value.clone(), 0));
        std::mem::swap(object, &mut value);
        *holders += 1;
    }

    /// Takes one holder away, and returns the object if that was the last.
    pub fn remove(&self, handle: impl Handle) -> Option<Arc<T>> {
        let mut map = self.0.lock();
        let key = handle.as_raw();
        let (_, holders) = map.get_mut(&key)?;
        *holders -= 1;
        if *holders > 0 { None } else { map.remove(&key).map(|(object, _)| object) }
    }
}

impl<T> Default for HandleMap<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// As a [`HandleMap`], but hot paths can also read it without a lock. It owns no memory while empty.
pub struct LiveMap<T> {
    index: Index<T>,
    /// Held for the whole of a change.
    tables: Lock<Tables<T>>,
    is_lasting: bool,
}

impl<T> LiveMap<T> {
    pub const fn new() -> Self {
        Self::empty(false)
    }

    /// One that keeps its index while it is empty, so that it can be asked for a handle that it lacks.
    pub const fn lasting() -> Self {
        Self::empty(true)
    }

    const fn empty(is_lasting: bool) -> Self {
        let index = Index(atomic::AtomicPtr::new(std::ptr::null_mut()));
        Self { index, tables: Lock::new(Tables::EMPTY), is_lasting }
    }

    pub fn get(&self, handle: impl Handle) -> Option<Arc<T>> {
        self.tables.lock().get(handle.as_raw())
    }

    /// # Safety
    ///
    /// `handle` must be in the map unless that is [lasting](Self::lasting), and must not be removed
    /// while the reference is in use.
    #[inline(always)]
    pub unsafe fn live(&self, handle: impl Handle) -> Option<&T> {
        let key = handle.as_raw();
        // SAFETY: the map holds the object at that address until `handle` is removed.
        let found = unsafe { self.index.find(key) };
        debug_assert!(
            found.is_some()
                || key == 0
                || self.is_lasting
                || self.index.0.load(atomic::Ordering::Relaxed).is_null(),
            "a map whose index may be freed was asked for a handle that it lacks"
        );
        found
    }

    /// Adds a holder. A handle that is already there keeps its object.
    pub fn insert(&self, handle: impl Handle, value: T) -> Arc<T> {
        // Dropping may call the driver, so an object that is left over outlasts the lock.
        let value = Arc::new(value);
        let held = self.index.hold(&mut self.tables.lock(), handle.as_raw(), &value);
        held.unwrap_or(value)
    }

    /// Takes one holder away, and returns the object if that was the last.
    pub fn remove(&self, handle: impl Handle) -> Option<Arc<T>> {
        let mut tables = self.tables.lock();
        let object = tables.let_go(handle.as_raw())?;
        if !self.is_lasting {
            self.index.release_if_empty(&mut tables);
        }
        Some(object)
    }
}

impl<T> Default for LiveMap<T> {
    fn default() -> Self {
        Self::new()
    }
}
