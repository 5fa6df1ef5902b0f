//! Objects by handle, read without a lock.
//!
//! Every recorded command looks up its command buffer, from any number of threads, so a reader
//! writes nothing. It probes an open-addressed table whose entries never move. Vulkan lets nobody
//! use a handle while it is made or destroyed, so the slot that has a reader's key stays as it is.
//! Outgrown tables stay allocated, since a reader may still be in one; they add up to less than the
//! current one.
//!
//! This file is compiled twice: with the standard atomics, and with `loom`'s for the model test.

use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::atomic::{AtomicPtr, AtomicU32, AtomicU64};

/// What readers see: the current table, if any.
pub struct Index<T>(pub(super) AtomicPtr<Table<T>>);

/// What the one writer of an [`Index`] owns. The last table is the current one, and has a counted
/// reference to each of its objects.
pub struct Tables<T> {
    all: Vec<Arc<Table<T>>>,
    len: usize,
    objects: PhantomData<Arc<T>>,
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
    reach: AtomicU32,
    /// Only the writer looks at it.
    holders: AtomicU32,
}

impl<T> Table<T> {
    fn new(len: usize) -> Self {
        let free = |_| Slot {
            key: AtomicU64::new(0),
            value: AtomicPtr::new(null_mut()),
            reach: AtomicU32::new(0),
            holders: AtomicU32::new(0),
        };
        Self { slots: (0..len).map(free).collect(), mask: len - 1 }
    }

    /// The slot that is `distance` after the one where the search for `key` starts.
    #[inline(always)]
    fn slot(&self, key: u64, distance: u32) -> &Slot<T> {
        let start = super::place_of(key, 31);
        // SAFETY: `mask` is less than the length of `slots`.
        unsafe { self.slots.get_unchecked((start + distance as usize) & self.mask) }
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

    fn taken(&self) -> impl Iterator<Item = &Slot<T>> {
        self.slots.iter().filter(|it| it.key.load(Relaxed) != 0)
    }

    fn insert(&self, key: u64, value: *mut T, holders: u32) {
        let mut distance = 0;
        while self.slot(key, distance).key.load(Relaxed) != 0 {
            distance += 1;
        }
        let (first, slot) = (self.slot(key, 0), self.slot(key, distance));
        first.reach.store(first.reach.load(Relaxed).max(distance), Relaxed);
        slot.holders.store(holders, Relaxed);
        slot.value.store(value, Relaxed);
        slot.key.store(key, Relaxed);
    }
}

impl<T> Tables<T> {
    pub const EMPTY: Self = Self { all: Vec::new(), len: 0, objects: PhantomData };

    fn slot(&self, key: u64) -> Option<&Slot<T>> {
        self.all.last().filter(|_| key != 0)?.find(key)
    }

    pub fn get(&self, key: u64) -> Option<Arc<T>> {
        let value = self.slot(key)?.value.load(Relaxed);
        // SAFETY: `value` is the slot's counted reference, which only the writer can take away.
        unsafe {
            Arc::increment_strong_count(value);
            Some(Arc::from_raw(value))
        }
    }

    /// Takes one holder from a key, and with the last its object.
    pub fn let_go(&mut self, key: u64) -> Option<Arc<T>> {
        let slot = self.slot(key)?;
        slot.holders.store(slot.holders.load(Relaxed) - 1, Relaxed);
        let value = (slot.holders.load(Relaxed) == 0).then(|| slot.value.load(Relaxed))?;
        slot.key.store(0, Relaxed);
        self.len -= 1;
        // SAFETY: `value` was the counted reference of a slot that is now free.
        Some(unsafe { Arc::from_raw(value) })
    }
}

impl<T> Drop for Tables<T> {
    fn drop(&mut self) {
        for slot in self.all.last().into_iter().flat_map(|table| table.taken()) {
            // SAFETY: `value` is the slot's counted reference.
            drop(unsafe { Arc::from_raw(slot.value.load(Relaxed)) });
        }
    }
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

    /// Adds a holder to a key other than zero. Returns its object if it has one, and otherwise gives
    /// it `value`.
    pub fn hold(&self, tables: &mut Tables<T>, key: u64, value: &Arc<T>) -> Option<Arc<T>> {
        if key == 0 || tables.slot(key).inspect(|it| _ = it.holders.fetch_add(1, Relaxed)).is_some()
        {
            return tables.get(key);
        }
        tables.len += 1;
        let needed = (tables.len * 2).next_power_of_two().max(super::FIRST_SLOTS);
        if tables.all.last().is_none_or(|table| table.slots.len() < needed) {
            let new = Arc::new(Table::new(needed));
            for Slot { key, value, holders, .. } in
                tables.all.last().into_iter().flat_map(|it| it.taken())
            {
                new.insert(key.load(Relaxed), value.load(Relaxed), holders.load(Relaxed));
            }
            self.0.store(Arc::as_ptr(&new).cast_mut(), Release);
            tables.all.push(new);
        }
        tables.all.last()?.insert(key, Arc::into_raw(value.clone()).cast_mut(), 1);
        None
    }

    /// Frees the tables of an empty index. No reader may be looking for a key that it lacks.
    pub fn release_if_empty(&self, tables: &mut Tables<T>) {
        if tables.len == 0 {
            self.0.store(null_mut(), Release);
            tables.all = Vec::new();
        }
    }
}
