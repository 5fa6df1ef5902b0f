//! What has been built from one of the application's pipelines, by key.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use rustc_hash::{FxBuildHasher, FxHashMap};
use vkmend_vk::{Lock, VkResult};

/// It only grows.
pub struct Built<Key, Value> {
    all: Lock<FxHashMap<Key, Arc<(Key, Value)>>>,
    /// Some of those, each at the place that its key picks, for draws to find without the lock.
    recent: [AtomicPtr<(Key, Value)>; 8],
}

impl<Key, Value> Default for Built<Key, Value> {
    fn default() -> Self {
        Self { all: Lock::default(), recent: Default::default() }
    }
}

impl<Key: Clone + Eq + Hash, Value> Built<Key, Value> {
    /// `build` runs without the lock. If another thread is faster, its value is dropped.
    #[inline]
    pub fn get_or_build(
        &self,
        key: &Key,
        build: impl FnOnce() -> VkResult<Value>,
    ) -> VkResult<&Value> {
        let recent = &self.recent[FxBuildHasher.hash_one(key) as usize % self.recent.len()];
        // SAFETY: `recent` is null or points into `all`, which keeps each entry until `self` is dropped.
        if let Some(found) = unsafe { recent.load(Acquire).as_ref() }.filter(|it| it.0 == *key) {
            return Ok(&found.1);
        }
        let found =
            Arc::as_ptr(&self.all.get_or_make(key.clone(), |key| Ok((key.clone(), build()?)))?);
        recent.store(found.cast_mut(), Release);
        // SAFETY: `found` points into `all` too.
        Ok(unsafe { &(*found).1 })
    }
}
