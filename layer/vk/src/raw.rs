//! From C's pointers and counts to slices, and back.

use std::ffi::{CStr, c_char};

use bumpalo::Bump;

use super::VkResult;
use crate::vk;

/// An array argument, which may be null or dangle when its count is zero.
///
/// # Safety
///
/// Otherwise `pointer` must point to `count` elements that outlive `'a`.
#[inline]
pub unsafe fn slice<'a, T>(pointer: *const T, count: u32) -> &'a [T] {
    match count == 0 || pointer.is_null() {
        true => &[],
        // SAFETY: `pointer` has `count` elements.
        false => unsafe { std::slice::from_raw_parts(pointer, count as usize) },
    }
}

/// The handles that a batch call returns, set to null so that no failure leaves garbage in them.
///
/// # Safety
///
/// `pointer` must have room for `count` handles, which is not zero.
pub unsafe fn null_handles<'a, H: Default>(pointer: *mut H, count: u32) -> &'a mut [H] {
    // SAFETY: `pointer` has room for `count` handles, and each is written before it is read.
    unsafe {
        (0..count as usize).for_each(|index| pointer.add(index).write(H::default()));
        std::slice::from_raw_parts_mut(pointer, count as usize)
    }
}

/// # Safety
///
/// `pointer` must be null, or point to a terminated string that outlives `'a`.
pub unsafe fn string<'a>(pointer: *const c_char) -> Option<&'a CStr> {
    // SAFETY: `pointer` is not null, so it has a terminator.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) })
}

/// Answers a two-call enumeration with `items`.
///
/// # Safety
///
/// `count` must be valid, and `out` null or with room for that many.
pub unsafe fn enumerate<T: Copy>(items: &[T], count: *mut u32, out: *mut T) -> VkResult<()> {
    // SAFETY: `out` is written only if it is not null, and no further than `*count`.
    unsafe {
        if out.is_null() {
            *count = items.len() as u32;
            return Ok(());
        }
        let written = items.len().min(*count as usize);
        out.copy_from_nonoverlapping(items.as_ptr(), written);
        *count = written as u32;
        if written < items.len() { Err(vk::Result::INCOMPLETE) } else { Ok(()) }
    }
}

/// Makes a two-call enumeration.
pub fn collect<T: Clone + Default>(
    call: impl Fn(*mut u32, *mut T) -> vk::Result,
) -> VkResult<Vec<T>> {
    let mut count = 0;
    call(&mut count, std::ptr::null_mut()).result()?;
    let mut items = vec![T::default(); count as usize];
    // Mesa fails a second call for a device's layers, of which it has none.
    if count > 0 {
        call(&mut count, items.as_mut_ptr()).result()?;
    }
    items.truncate(count as usize);
    Ok(items)
}

/// Holds the layer's copies of the application's structures. It allocates nothing until used.
#[derive(Default)]
pub struct Arena(Bump);

#[allow(clippy::mut_from_ref)] // Each call hands out new memory.
impl Arena {
    #[inline(always)]
    pub fn keep<T: Copy>(&self, value: T) -> &mut T {
        self.0.alloc(value)
    }

    pub fn keep_all<T: Copy>(&self, values: &[T]) -> &mut [T] {
        self.0.alloc_slice_copy(values)
    }

    pub fn collect<T: Copy>(&self, values: impl ExactSizeIterator<Item = T>) -> &mut [T] {
        self.0.alloc_slice_fill_iter(values)
    }

    /// A copy of a terminated string, or null.
    ///
    /// # Safety
    ///
    /// As for [`string`].
    pub unsafe fn string(&self, pointer: *const c_char) -> *const c_char {
        // SAFETY: `pointer` is null or terminated.
        let text = unsafe { string(pointer) };
        text.map_or(std::ptr::null(), |text| {
            self.keep_all(text.to_bytes_with_nul()).as_ptr().cast()
        })
    }

    /// Zeroed memory, aligned for any Vulkan structure.
    pub fn zeroed(&self, bytes: usize) -> &mut [u64] {
        self.0.alloc_slice_fill_copy(bytes.div_ceil(size_of::<u64>()), 0)
    }

    /// A copy of an optional array; null where it is absent or empty.
    ///
    /// # Safety
    ///
    /// As for [`slice`].
    #[inline(always)]
    pub unsafe fn copy<T: Copy>(&self, pointer: *const T, count: u32) -> *mut T {
        // SAFETY: `pointer` has `count` elements.
        unsafe {
            match count {
                0 => std::ptr::null_mut(),
                _ if pointer.is_null() => std::ptr::null_mut(),
                // This spares the usual case a call to `memcpy`.
                1 => self.keep(*pointer),
                _ => self.keep_all(slice(pointer, count)).as_mut_ptr(),
            }
        }
    }

    /// Points `array` at a copy of its `count` elements, and returns that. An absent array stays so.
    ///
    /// # Safety
    ///
    /// As for [`slice`].
    pub unsafe fn edit<T: Copy>(&self, array: &mut *const T, count: u32) -> &mut [T] {
        // SAFETY: `array` is null or has `count` elements.
        let copy = self.keep_all(unsafe { slice(*array, count) });
        if !copy.is_empty() {
            *array = copy.as_ptr();
        }
        copy
    }

    /// A copy of untyped data, aligned for any Vulkan structure.
    ///
    /// # Safety
    ///
    /// `pointer` must point to `size` bytes, unless that is zero.
    pub unsafe fn bytes<T>(&self, pointer: *const T, size: usize) -> *mut T {
        let copy = self.zeroed(size).as_mut_ptr().cast::<u8>();
        if size > 0 {
            // SAFETY: `pointer` and the new `copy` both have `size` bytes.
            unsafe { copy.copy_from_nonoverlapping(pointer.cast(), size) };
        }
        copy.cast()
    }

    pub fn bytes_held(&self) -> usize {
        self.0.allocated_bytes()
    }

    /// Forgets everything, and keeps the memory for next time.
    pub fn reset(&mut self) {
        self.0.reset();
    }
}

/// The first memory type that suits `needs` and has `properties`.
pub fn memory_type(
    memory: &vk::PhysicalDeviceMemoryProperties,
    needs: &vk::MemoryRequirements,
    properties: vk::MemoryPropertyFlags,
) -> VkResult<u32> {
    let suits = |&(index, kind): &(u32, &vk::MemoryType)| {
        needs.memory_type_bits >> index & 1 != 0 && kind.property_flags.contains(properties)
    };
    let found = (0..).zip(memory.memory_types_as_slice()).find(suits);
    found.map(|it| it.0).ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)
}
