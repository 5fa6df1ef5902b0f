//! A map for the handles that are looked up most often of all.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};

use super::{LiveMap, place_of};
use crate::vk::Handle;

const PLACE_BITS: u32 = 10;

/// A [`LiveMap`] of dispatchable handles, for a `static`. Each handle has one place at a fixed address,
/// which it gets unless another has it. Finding it there takes half the instructions.
pub struct DirectMap<T> {
    places: [(AtomicU64, AtomicPtr<T>); 1 << PLACE_BITS],
    all: LiveMap<T>,
}

impl<T> DirectMap<T> {
    #[allow(clippy::new_without_default)] // It is too large for anything but a `static`.
    pub const fn new() -> Self {
        let places =
            [const { (AtomicU64::new(0), AtomicPtr::new(std::ptr::null_mut())) }; 1 << PLACE_BITS];
        Self { places, all: LiveMap::new() }
    }

    #[inline(always)]
    fn place(&self, key: u64) -> &(AtomicU64, AtomicPtr<T>) {
        &self.places[place_of(key, PLACE_BITS)]
    }

    /// # Safety
    ///
    /// As for [`LiveMap::live`], of a `handle` that is not null.
    #[inline(always)]
    pub unsafe fn live(&self, handle: impl Handle + Copy) -> Option<&T> {
        let (key, object) = self.place(handle.as_raw());
        // SAFETY: the place stays that of `handle`, with its object, until it is removed.
        unsafe {
            if key.load(Relaxed) != handle.as_raw() {
                super::cold();
                return self.all.live(handle);
            }
            let object = object.load(Relaxed);
            std::hint::assert_unchecked(!object.is_null());
            Some(&*object)
        }
    }

    pub fn insert(&self, handle: impl Handle + Copy, value: T) {
        let (made, (key, object)) = (self.all.insert(handle, value), self.place(handle.as_raw()));
        if key.compare_exchange(0, handle.as_raw(), AcqRel, Relaxed).is_ok() {
            object.store(Arc::as_ptr(&made).cast_mut(), Relaxed);
        }
    }

    pub fn remove(&self, handle: impl Handle + Copy) -> Option<Arc<T>> {
        _ = self.place(handle.as_raw()).0.compare_exchange(handle.as_raw(), 0, Release, Relaxed);
        self.all.remove(handle)
    }
}

#[test]
fn handles_that_share_a_place_keep_their_objects_as_others_come_and_go() {
    static MAP: DirectMap<u64> = DirectMap::new();
    let (handle, count) = (crate::vk::CommandBuffer::from_raw, 4 << PLACE_BITS);
    (1..count).for_each(|key| MAP.insert(handle(key), key));
    for key in (1..count).step_by(2) {
        assert_eq!(MAP.remove(handle(key)).as_deref(), Some(&key));
        MAP.insert(handle(key + count), key + count);
    }
    for key in (1..count).map(|key| key + key % 2 * count) {
        // SAFETY: `key` is in the map, and this is the only thread.
        assert_eq!(unsafe { MAP.live(handle(key)) }, Some(&key));
    }
}
