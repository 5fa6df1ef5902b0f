//! Objects that their users share, and that go with the last of those.

use std::hash::Hash;
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;
use vkmend_vk::{Lock, VkResult};

pub struct WeakCache<Key, Value>(Lock<FxHashMap<Key, Weak<Value>>>);

impl<Key, Value> Default for WeakCache<Key, Value> {
    fn default() -> Self {
        Self(Lock::default())
    }
}

impl<Key: Eq + Hash + Clone, Value> WeakCache<Key, Value> {
    /// `make` runs without the lock.
    pub fn get_or_make(
        &self,
        key: &Key,
        make: impl FnOnce() -> VkResult<Value>,
    ) -> VkResult<Arc<Value>> {
        if let Some(found) = self.0.lock().get(key).and_then(Weak::upgrade) {
            return Ok(found);
        }
        let made = Arc::new(make()?);
        let mut cache = self.0.lock();
        // Sweeping costs as much as the map is long, so a long one waits until it is full.
        if cache.len() < 64 || cache.len() == cache.capacity() {
            cache.retain(|_, value| value.strong_count() > 0);
        }
        cache.insert(key.clone(), Arc::downgrade(&made));
        Ok(made)
    }
}
