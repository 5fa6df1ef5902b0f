//! A map from handles to the layer's objects, read without a lock.
//!
//! Every recorded command looks up its command buffer, from any number of threads, so a reader
//! writes nothing. It probes an open-addressed table, then checks a sequence number to see that no
//! writer was at work. Outgrown tables stay allocated, since a reader may still be in one; they
//! add up to less than the current one.

use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64, AtomicUsize, fence};

use super::Lock;
use crate::vk::Handle;

pub struct HandleMap<T> {
    /// Odd while a writer is at work.
    sequence: AtomicUsize,
    table: AtomicPtr<Table<T>>,
    writer: Lock<Writer<T>>,
}

struct Writer<T> {
    /// The last is the current one.
    tables: Vec<Arc<Table<T>>>,
    len: usize,
    owns: std::marker::PhantomData<Arc<T>>,
}

/// Its length is a power of two, and it is at most half full.
struct Table<T>(Box<[Slot<T>]>);

struct Slot<T> {
    /// Zero, the null handle, marks a free slot.
    key: AtomicU64,
    /// From `Arc::into_raw`.
    value: AtomicPtr<T>,
    /// A driver may give equal objects one handle, valid until destroyed as often as created.
    holders: AtomicU32,
}

impl<T> Slot<T> {
    fn set(&self, (key, value, holders): (u64, *mut T, u32)) {
        self.key.store(key, Relaxed);
        self.value.store(value, Relaxed);
        self.holders.store(holders, Relaxed);
    }

    fn get(&self) -> (u64, *mut T, u32) {
        (self.key.load(Relaxed), self.value.load(Relaxed), self.holders.load(Relaxed))
    }
}

impl<T> Table<T> {
    fn new(len: usize) -> Self {
        let free = |_| Slot { key: 0.into(), value: null_mut::<T>().into(), holders: 0.into() };
        Self((0..len).map(free).collect())
    }

    #[inline(always)]
    fn wrap(&self, index: usize) -> usize {
        index & (self.0.len() - 1)
    }

    #[inline(always)]
    fn home(&self, key: u64) -> usize {
        self.wrap((key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize)
    }

    /// The slot that holds `key`, or the free one where it would go; and its index.
    #[inline(always)]
    fn position(&self, key: u64) -> (&Slot<T>, usize) {
        let mut index = self.home(key);
        loop {
            // SAFETY: no table is empty, so a wrapped index is within it.
            let slot = unsafe { self.0.get_unchecked(index) };
            let found = slot.key.load(Relaxed);
            if found == key || found == 0 {
                return (slot, index);
            }
            index = self.wrap(index + 1);
        }
    }

    #[inline(always)]
    fn slot(&self, key: u64) -> &Slot<T> {
        self.position(key).0
    }

    /// Frees a slot, moving up those behind it that would no longer be found.
    fn free(&self, mut hole: usize) {
        let mut index = self.wrap(hole + 1);
        while let entry @ (key @ 1.., ..) = self.0[index].get() {
            let distance = |from: usize| self.wrap(index.wrapping_sub(from));
            if distance(self.home(key)) >= distance(hole) {
                self.0[hole].set(entry);
                hole = index;
            }
            index = self.wrap(index + 1);
        }
        self.0[hole].set((0, null_mut(), 0));
    }

    fn entries(&self) -> impl Iterator<Item = (u64, *mut T, u32)> {
        self.0.iter().map(Slot::get).filter(|entry| entry.0 != 0)
    }
}

impl<T> HandleMap<T> {
    pub const fn new() -> Self {
        Self {
            sequence: AtomicUsize::new(0),
            table: AtomicPtr::new(null_mut()),
            writer: Lock::new(Writer {
                tables: Vec::new(),
                len: 0,
                owns: std::marker::PhantomData,
            }),
        }
    }

    #[inline(always)]
    fn probe(&self, key: u64) -> *const T {
        // SAFETY: a published table lives until the map is dropped or trimmed.
        let Some(table) = (unsafe { self.table.load(Acquire).as_ref() }) else { return null_mut() };
        table.slot(key).value.load(Relaxed)
    }

    /// `None` if a writer was at work.
    #[inline(always)]
    fn try_find(&self, key: u64) -> Option<*const T> {
        let before = self.sequence.load(Acquire) & !1;
        let value = self.probe(key);
        fence(Acquire);
        (self.sequence.load(Relaxed) == before).then_some(value)
    }

    #[inline(always)]
    fn find(&self, key: u64) -> *const T {
        self.try_find(key).unwrap_or_else(|| self.find_after_writer(key))
    }

    #[cold]
    fn find_after_writer(&self, key: u64) -> *const T {
        let _writer = self.writer.lock();
        self.probe(key)
    }

    /// The object of a handle that the application passed to the current call, or that a command
    /// buffer being recorded uses. Vulkan forbids destroying either meanwhile, and that is what
    /// keeps the reference valid: use [`Self::share`] to hold the object any longer.
    #[inline(always)]
    pub fn get(&self, handle: impl Handle) -> Option<&T> {
        // SAFETY: the map holds the object until its handle is destroyed.
        unsafe { self.find(handle.as_raw()).as_ref() }
    }

    /// [`Self::get`], unless that would have to wait for a writer.
    #[inline(always)]
    pub fn try_get(&self, handle: impl Handle) -> Option<Option<&T>> {
        // SAFETY: as for `get`.
        self.try_find(handle.as_raw()).map(|value| unsafe { value.as_ref() })
    }

    pub fn share(&self, handle: impl Handle) -> Option<Arc<T>> {
        let value = self.find(handle.as_raw());
        // SAFETY: the pointer is from `Arc::into_raw`, and alive as for `get`.
        (!value.is_null()).then(|| unsafe {
            Arc::increment_strong_count(value);
            Arc::from_raw(value)
        })
    }

    fn write<R>(&self, change: impl FnOnce(&mut Writer<T>) -> R) -> R {
        let mut writer = self.writer.lock();
        self.sequence.fetch_add(1, Relaxed);
        fence(Release);
        let result = change(&mut writer);
        self.sequence.fetch_add(1, Release);
        result
    }

    /// Adds an object. A handle that is already there keeps its object and gains a holder.
    pub fn insert(&self, handle: impl Handle, value: T) {
        let (key, value) = (handle.as_raw(), Arc::new(value));
        // Dropped outside the lock, since dropping may call the driver.
        let _spare = self.write(|writer| {
            let capacity = writer.tables.last().map_or(0, |table| table.0.len());
            if (writer.len + 1) * 2 > capacity {
                let larger = Arc::new(Table::new((capacity * 2).max(16)));
                let entries = writer.tables.last().into_iter().flat_map(|table| table.entries());
                entries.for_each(|entry| larger.slot(entry.0).set(entry));
                self.table.store(Arc::as_ptr(&larger).cast_mut(), Release);
                writer.tables.push(larger);
            }
            let slot = writer.tables.last().filter(|_| key != 0)?.slot(key);
            if slot.holders.fetch_add(1, Relaxed) > 0 {
                return Some(value);
            }
            slot.set((key, Arc::into_raw(value).cast_mut(), 1));
            writer.len += 1;
            None
        });
    }

    /// Takes one holder away, and returns the object if that was the last. Call it before the
    /// driver destroys the handle, which another thread may be given at once.
    pub fn remove(&self, handle: impl Handle) -> Option<Arc<T>> {
        let key = handle.as_raw();
        if self.find(key).is_null() {
            return None;
        }
        self.write(|writer| {
            let table = writer.tables.last()?;
            let (slot, index) = table.position(key);
            if slot.key.load(Relaxed) != key || slot.holders.fetch_sub(1, Relaxed) > 1 {
                return None;
            }
            let value = slot.value.load(Relaxed);
            table.free(index);
            writer.len -= 1;
            // SAFETY: the slot held this reference, and no longer does.
            Some(unsafe { Arc::from_raw(value) })
        })
    }

    /// Frees the tables of an empty map, so that an idle global owns no memory.
    ///
    /// # Safety
    ///
    /// Only handles that are in the map may ever be looked up, so that an empty one has no readers.
    pub unsafe fn trim(&self) {
        self.write(|writer| {
            if writer.len == 0 {
                self.table.store(null_mut(), Release);
                writer.tables = Vec::new();
            }
        });
    }
}

impl<T> Default for HandleMap<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Drop for HandleMap<T> {
    fn drop(&mut self) {
        let table = self.writer.lock().tables.pop();
        for (_, value, _) in table.iter().flat_map(|table| table.entries()) {
            // SAFETY: each slot holds one reference.
            drop(unsafe { Arc::from_raw(value) });
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::vk;

    fn image(raw: u64) -> vk::Image {
        vk::Image::from_raw(raw)
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 64, ..Config::default() })]
        #[test]
        fn behaves_as_a_counted_map(
            steps in prop::collection::vec((any::<bool>(), 1..80_u64), 0..400),
        ) {
            let (map, mut model) = (HandleMap::<u64>::new(), HashMap::<u64, u32>::new());
            for (insert, key) in steps {
                let holders = model.entry(key).or_default();
                if insert {
                    map.insert(image(key), key);
                    *holders += 1;
                } else {
                    prop_assert_eq!(map.remove(image(key)).is_some(), *holders == 1);
                    *holders = holders.saturating_sub(1);
                }
                for (key, holders) in &model {
                    prop_assert_eq!(map.get(image(*key)), (*holders > 0).then_some(key));
                }
                prop_assert!(map.get(vk::Image::null()).is_none());
            }
        }
    }

    #[test]
    fn readers_find_their_own_objects_while_others_churn() {
        let map = HandleMap::<u64>::new();
        std::thread::scope(|scope| {
            for thread in 1..=4_u64 {
                let map = &map;
                scope.spawn(move || {
                    for round in 0..200 {
                        let keys =
                            (0..100).map(|index| (thread << 40) + (round << 16) + index * 16);
                        keys.clone().for_each(|key| map.insert(image(key), key));
                        for key in keys {
                            assert_eq!(map.get(image(key)), Some(&key));
                            assert_eq!(map.remove(image(key)).as_deref(), Some(&key));
                        }
                    }
                });
            }
        });
    }
}
