//! The application's descriptor updates under [size tables](super::size_tables): each descriptor's
//! size goes to its table, and the driver gets a dummy for a null one. Nothing here takes a lock.

use std::borrow::Cow;
use std::ffi::c_void;
use std::mem::MaybeUninit;

use smallvec::SmallVec;
use vkmend_vk::{Arena, REFUSED, VkResult};

use super::Meta;
use super::dummies::{Dummies, is_null};
use super::size_tables::{Table, Words};
use crate::objects::layouts::has_size;
use crate::objects::templates::{Move, Packed};
use crate::objects::writes::{Run, Value};
use crate::vk::{self, DescriptorType as Type};

/// Room for 85 buffers or images.
type PackedData = SmallVec<[MaybeUninit<u64>; 256]>;

impl Meta {
    /// They are there on a device with size tables.
    pub fn dummies(&self) -> VkResult<&Dummies> {
        self.dummies.as_ref().ok_or(REFUSED)
    }

    /// A descriptor's word in a size table.
    #[inline(always)]
    pub fn size_of(&self, value: Value) -> u32 {
        match value {
            _ if is_null(value) => 0,
            Value::Buffer(vk::DescriptorBufferInfo { buffer, offset, range }) => {
                self.objects.bytes_in(buffer, offset, range).try_into().unwrap_or(u32::MAX)
            }
            Value::Texels(view) => self.objects.texel_word(view),
            _ => 1,
        }
    }

    #[inline(always)]
    fn note(&self, words: Words, index: u32, value: Value) {
        words.set(index, self.size_of(value));
        if let Value::Buffer(it) = value {
            words.set_place(index, (it.buffer, it.offset));
        }
    }

    /// Notes the sizes of `writes`, and gives the writes that the driver must get.
    ///
    /// # Safety
    ///
    /// `writes` must be those of the application's current update.
    pub(super) unsafe fn note_writes<'a>(
        &self,
        arena: &'a Arena,
        writes: &'a [vk::WriteDescriptorSet<'a>],
    ) -> Cow<'a, [vk::WriteDescriptorSet<'a>]> {
        let (Some(dummies), mut down) = (&self.dummies, Cow::Borrowed(writes)) else {
            return writes.into();
        };
        for (at, write) in writes.iter().enumerate() {
            // SAFETY: `write` has the array that its type calls for, and its set outlives the update.
            unsafe {
                let (run, mut has_null) = (Run::of_write(write), false);
                if run.kind == Type::ACCELERATION_STRUCTURE_KHR && run.values().any(is_null) {
                    let all = std::slice::from_raw_parts(
                        without_nulls(arena, dummies, run).cast(),
                        run.count as usize,
                    );
                    let chained = vk::WriteDescriptorSetAccelerationStructureKHR::default();
                    let chained = arena.keep(chained.acceleration_structures(all));
                    down.to_mut()[at].p_next = std::ptr::from_ref(chained).cast();
                }
                let Some(table) = self.size_tables.of(write.dst_set) else { continue };
                let binding = table.layout.driver_number(run.binding);
                if binding != run.binding {
                    down.to_mut()[at].dst_binding = binding;
                }
                let first = table.layout.word(binding, run.element);
                let Some(first) = first.filter(|_| has_size(run.kind)) else { continue };
                let words = table.words();
                run.for_each(
                    #[inline(always)]
                    |index, value| {
                        self.note(words, first + index as u32, value);
                        has_null |= is_null(value);
                    },
                );
                if has_null {
                    let copy = without_nulls(arena, dummies, run);
                    let write = &mut down.to_mut()[at];
                    (write.p_image_info, write.p_buffer_info, write.p_texel_buffer_view) =
                        (copy.cast(), copy.cast(), copy.cast());
                }
            }
        }
        down
    }

    /// Notes the sizes in a template's `data`, and has `update` hand the driver the packed data.
    ///
    /// # Safety
    ///
    /// `data` must be laid out as the entries of `packed` say, and `set` must outlive the call.
    #[inline(always)]
    pub(super) unsafe fn with_packed_data(
        &self,
        set: vk::DescriptorSet,
        packed: &Packed,
        data: *const c_void,
        update: impl FnOnce(*const c_void),
    ) {
        let Some(dummies) = &self.dummies else { return };
        let mut room = PackedData::with_capacity(packed.units);
        let out = room.as_mut_ptr().cast::<u8>();
        // SAFETY: `data` has a descriptor of each move's kind, and `out` is aligned and has room for it.
        unsafe {
            let words = self.size_tables.of(set).map_or(Words::NONE, Table::words);
            let from = |it: &Move| data.wrapping_byte_add(it.from);
            for it in &packed.images {
                self.pack(dummies, words, it, (from(it), out), Value::Image);
            }
            for it in &packed.buffers {
                self.pack(dummies, words, it, (from(it), out), Value::Buffer);
            }
            for it in &packed.handles {
                match it.kind {
                    Type::ACCELERATION_STRUCTURE_KHR => {
                        self.pack(dummies, words, it, (from(it), out), Value::Structure)
                    }
                    _ => self.pack(dummies, words, it, (from(it), out), Value::Texels),
                }
            }
            for (it, bytes) in &packed.plain {
                out.add(it.to).copy_from_nonoverlapping(from(it).cast(), *bytes);
            }
        }
        update(out.cast());
    }

    /// Notes the size of one descriptor of a template, and copies it or its dummy to the packed data.
    ///
    /// # Safety
    ///
    /// `from` must lead to a `T`, and `out` must be aligned and have room for one at the move's
    /// offset.
    #[inline(always)]
    unsafe fn pack<T>(
        &self,
        dummies: &Dummies,
        words: Words,
        it: &Move,
        (from, out): (*const c_void, *mut u8),
        kind: fn(T) -> Value,
    ) {
        // SAFETY: as the caller promises.
        unsafe {
            let (value, to) = (kind(from.cast::<T>().read_unaligned()), out.add(it.to));
            to.copy_from_nonoverlapping(from.cast(), size_of::<T>());
            if is_null(value) {
                words.set(it.word, 0);
                replace_null(dummies, it.kind, to.cast(), kind);
            } else {
                self.note(words, it.word, value);
            }
        }
    }
}

/// Overwrites a null descriptor with its dummy.
///
/// # Safety
///
/// `null` must lead to a descriptor of that `kind`.
#[cold]
#[inline(never)]
unsafe fn replace_null<T>(dummies: &Dummies, kind: Type, null: *mut T, value: fn(T) -> Value) {
    // SAFETY: as the caller promises.
    unsafe { dummies.value(kind, value(null.read())).write_element(null.cast(), 0) }
}

/// Copies a run to a plain array in the arena, with dummies for nulls.
///
/// # Safety
///
/// `run` must lead to its descriptors.
unsafe fn without_nulls(arena: &Arena, dummies: &Dummies, run: Run) -> *const c_void {
    // No descriptor takes more than three words of 64 bits.
    let copy = arena.collect((0..run.count as usize * 3).map(|_| 0_u64)).as_mut_ptr();
    // SAFETY: `copy` is aligned, and has room for the run.
    unsafe {
        run.for_each(|index, value| {
            let value = if is_null(value) { dummies.value(run.kind, value) } else { value };
            value.write_element(copy.cast(), index);
        });
    }
    copy.cast()
}
