//! Addresses by handle, read without a lock.
//!
//! Every recorded command looks up its command buffer, from any number of threads, so a reader
//! writes nothing. It probes an open-addressed table whose entries never move. Vulkan lets nobody
//! use a handle while it is made or destroyed, so the slot that has a reader's key stays as it is.
//! Outgrown tables stay allocated, since a reader may still be in one; they add up to less than the
//! current one.
//!
//! This file is compiled twice: with the standard atomics, and with `loom`'s for the model test.

use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

/// What readers see: the current table, if any.
pub struct Index<T>(pub(super) AtomicPtr<Table<T>>);

/// What the one writer of an [`Index`] owns. The last table is the current one.
pub struct Tables<T> {
    all: Vec<Arc<Table<T>>>,
    len: usize,
}

/// It is at most half full.
pub struct Table<T> {
    slots: Box<[Slot<T>]>,
    /// Their number, which is a power of two, less one.
    mask: usize,
}

struct Slot<T> {
    /// Zero if the slot is free.
    key: AtomicU64,
    value: AtomicPtr<T>,
    /// How far from here a key has ever been put whose search starts here.
    reach: AtomicUsize,
}

impl<T> Table<T> {
    fn new(len: usize) -> Self {
        let free = |_| Slot {
            key: AtomicU64::new(0),
            value: AtomicPtr::new(null_mut()),
            reach: AtomicUsize::new(0),
        };
        Self { slots: (0..len).map(free).collect(), mask: len - 1 }
    }

    /// The slot that is `distance` after the one where the search for `key` starts.
    #[inline(always)]
    fn slot(&self, key: u64, distance: usize) -> &Slot<T> {
        let start = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 33) as usize;
        // SAFETY: `mask` is less than the length of `slots`.
        unsafe { self.slots.get_unchecked((start + distance) & self.mask) }
    }

    #[inline(always)]
    fn find(&self, key: u64) -> Option<&Slot<T>> {
        let first = self.slot(key, 0);
        let (mut slot, mut distance) = (first, 0);
        while slot.key.load(Relaxed) != key {
            super::cold();
            distance += 1;
            slot = (distance <= first.reach.load(Relaxed)).then(|| self.slot(key, distance))?;
        }
        Some(slot)
    }

    fn insert(&self, key: u64, value: *mut T) {
        let distance = (0..).take_while(|&at| self.slot(key, at).key.load(Relaxed) != 0).count();
        self.slot(key, 0).reach.fetch_max(distance, Relaxed);
        self.slot(key, distance).value.store(value, Relaxed);
        self.slot(key, distance).key.store(key, Relaxed);
    }
}

impl<T> Tables<T> {
    pub const EMPTY: Self = Self { all: Vec::new(), len: 0 };
}

impl<T> Index<T> {
    /// # Safety
    ///
    /// During the call, `key` must be neither inserted nor removed, and the tables must not be
    /// [released](Self::release_if_empty).
    #[inline(always)]
    pub unsafe fn find<'a>(&self, key: u64) -> Option<&'a T> {
        // SAFETY: a table that was published is freed only on release, and each `value` is an object's.
        unsafe {
            let table = self.0.load(Acquire).as_ref().filter(|_| key != 0)?;
            let value = table.find(key)?.value.load(Relaxed);
            std::hint::assert_unchecked(!value.is_null());
            Some(&*value)
        }
    }

    /// Adds a key that is neither zero nor there.
    pub fn insert(&self, tables: &mut Tables<T>, key: u64, value: &T) {
        tables.len += 1;
        let needed = (tables.len * 2).next_power_of_two().max(super::FIRST_SLOTS);
        if tables.all.last().is_none_or(|table| table.slots.len() < needed) {
            let new = Arc::new(Table::new(needed));
            let old = tables.all.last().into_iter().flat_map(|table| &table.slots);
            for Slot { key, value, .. } in old.filter(|it| it.key.load(Relaxed) != 0) {
                new.insert(key.load(Relaxed), value.load(Relaxed));
            }
            self.0.store(Arc::as_ptr(&new).cast_mut(), Release);
            tables.all.push(new);
        }
        tables.all.last().inspect(|table| table.insert(key, std::ptr::from_ref(value).cast_mut()));
    }

    /// Takes a key that is there.
    pub fn remove(&self, tables: &mut Tables<T>, key: u64) {
        tables.len -= 1;
        tables.all.last().and_then(|table| table.find(key)).inspect(|it| it.key.store(0, Relaxed));
    }

    /// Frees the tables of an empty index. No reader may be looking for a key that it lacks.
    pub fn release_if_empty(&self, tables: &mut Tables<T>) {
        if tables.len == 0 {
            self.0.store(null_mut(), Release);
            tables.all = Vec::new();
        }
    }
}
