//! Addresses by handle, read without a lock.
//!
//! Every recorded command looks up its command buffer, from any number of threads, so a reader
//! writes nothing. It probes an open-addressed table, then checks a sequence number to see that no
//! writer was at work. Outgrown tables stay allocated, since a reader may still be in one; they
//! add up to less than the current one.
//!
//! This file is compiled twice: with the standard atomics, and with `loom`'s for the model test.

use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::atomic::{AtomicPtr, AtomicU64, AtomicUsize, fence};

/// What readers see.
pub struct Index<T> {
    /// Odd while a writer is at work.
    pub(super) sequence: AtomicUsize,
    pub(super) table: AtomicPtr<Table<T>>,
}

/// What the one writer of an [`Index`] owns. The last table is the current one.
pub struct Tables<T> {
    all: Vec<Arc<Table<T>>>,
    len: usize,
}

/// Its length is a power of two, and it is at most half full. A key of zero marks a free slot.
pub struct Table<T>(Box<[(AtomicU64, AtomicPtr<T>)]>);

impl<T> Table<T> {
    #[inline(always)]
    fn wrap(&self, index: usize) -> usize {
        index & (self.0.len() - 1)
    }

    #[inline(always)]
    fn home(&self, key: u64) -> usize {
        self.wrap((key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize)
    }

    /// The slot that holds `key`, or the free one where it would go.
    #[inline(always)]
    fn position(&self, key: u64) -> usize {
        let mut index = self.home(key);
        while ![key, 0].contains(&self.0[index].0.load(Relaxed)) {
            index = self.wrap(index + 1);
        }
        index
    }

    fn get(&self, index: usize) -> (u64, *mut T) {
        (self.0[index].0.load(Relaxed), self.0[index].1.load(Relaxed))
    }

    fn set(&self, index: usize, (key, value): (u64, *mut T)) {
        self.0[index].0.store(key, Relaxed);
        self.0[index].1.store(value, Relaxed);
    }

    /// Frees a slot, moving up those behind it that would no longer be found.
    fn free(&self, mut hole: usize) {
        let mut index = self.wrap(hole + 1);
        while let entry @ (key @ 1.., _) = self.get(index) {
            let distance = |from: usize| self.wrap(index.wrapping_sub(from));
            if distance(self.home(key)) >= distance(hole) {
                self.set(std::mem::replace(&mut hole, index), entry);
            }
            index = self.wrap(index + 1);
        }
        self.set(hole, (0, null_mut()));
    }
}

impl<T> Tables<T> {
    pub const EMPTY: Self = Self { all: Vec::new(), len: 0 };
}

impl<T> Index<T> {
    /// `None` if a writer was at work.
    ///
    /// # Safety
    ///
    /// The tables must not be [released](Self::release_if_empty) during the call.
    #[inline(always)]
    pub unsafe fn find(&self, key: u64) -> Option<*const T> {
        let before = self.sequence.load(Acquire) & !1;
        // SAFETY: a table that was published is freed only on release.
        let table = unsafe { self.table.load(Acquire).as_ref() }?;
        let value = table.0[table.position(key)].1.load(Relaxed);
        fence(Acquire);
        (self.sequence.load(Relaxed) == before).then_some(value)
    }

    fn write(&self, change: impl FnOnce()) {
        self.sequence.fetch_add(1, Relaxed);
        fence(Release);
        change();
        self.sequence.fetch_add(1, Release);
    }

    /// Adds a key that is neither zero nor there.
    pub fn insert(&self, tables: &mut Tables<T>, key: u64, value: *const T) {
        tables.len += 1;
        let old = tables.all.last().cloned();
        if let Some(table) = old.as_ref().filter(|table| tables.len * 2 <= table.0.len()) {
            return self.write(|| table.set(table.position(key), (key, value.cast_mut())));
        }
        let slots = 0..(tables.len * 2).next_power_of_two().max(super::FIRST_SLOTS);
        let table = Table(slots.map(|_| (AtomicU64::new(0), AtomicPtr::new(null_mut()))).collect());
        let entries = old.iter().flat_map(|old| (0..old.0.len()).map(|index| old.get(index)));
        for entry in entries.filter(|entry| entry.0 != 0).chain([(key, value.cast_mut())]) {
            table.set(table.position(entry.0), entry);
        }
        let table = Arc::new(table);
        self.table.store(Arc::as_ptr(&table).cast_mut(), Release);
        tables.all.push(table);
    }

    /// Takes a key that is there.
    pub fn remove(&self, tables: &mut Tables<T>, key: u64) {
        tables.len -= 1;
        tables.all.last().inspect(|table| self.write(|| table.free(table.position(key))));
    }

    /// Frees the tables of an empty index. No reader may be looking for a key that it lacks.
    pub fn release_if_empty(&self, tables: &mut Tables<T>) {
        if tables.len == 0 {
            self.table.store(null_mut(), Release);
            tables.all = Vec::new();
        }
    }
}
