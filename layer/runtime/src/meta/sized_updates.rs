//! The application's descriptor updates under [size tables](super::size_tables): each descriptor's
//! size goes to its table, and the driver gets a dummy for a null one. Nothing here takes a lock.

use std::borrow::Cow;
use std::ffi::c_void;
use std::mem::MaybeUninit;

use smallvec::SmallVec;
use vkmend_vk::{Arena, REFUSED, VkResult};

use super::Meta;
use super::dummies::{Dummies, is_null, may_be_null};
use super::size_tables::{Table, Words};
use crate::objects::layouts::has_size;
use crate::objects::templates::Packed;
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
                    down.to_mut()[at].p_next = self.without_null_structures(arena, dummies, run);
                }
                let Some(table) = self.size_tables.of(write.dst_set) else { continue };
                let binding = table.layout.driver_number(run.binding);
                if binding != run.binding {
                    down.to_mut()[at].dst_binding = binding;
                }
                if !has_size(run.kind) {
                    continue;
                }
                let words = table.words_from(table.layout.word(binding, run.element));
                run.for_each(|index, value| {
                    words.set(index, self.size_of(value));
                    has_null |= is_null(value);
                });
                if has_null {
                    // No descriptor takes more than three words of 64 bits.
                    let copy =
                        arena.collect((0..run.count as usize * 3).map(|_| 0_u64)).as_mut_ptr();
                    self.pack(dummies, run, Words::NONE, copy.cast());
                    let write = &mut down.to_mut()[at];
                    (write.p_image_info, write.p_buffer_info, write.p_texel_buffer_view) =
                        (copy.cast(), copy.cast(), copy.cast());
                }
            }
        }
        down
    }

    /// The chain of a write of acceleration structures, with the dummy for each null one.
    ///
    /// # Safety
    ///
    /// `run` must lead to its acceleration structures.
    #[cold]
    unsafe fn without_null_structures(
        &self,
        arena: &Arena,
        dummies: &Dummies,
        run: Run,
    ) -> *const c_void {
        let copy = arena.collect((0..run.count).map(|_| vk::AccelerationStructureKHR::null()));
        // SAFETY: `copy` has room for the run.
        unsafe { self.pack(dummies, run, Words::NONE, copy.as_mut_ptr().cast()) };
        let chained = vk::WriteDescriptorSetAccelerationStructureKHR::default();
        std::ptr::from_ref(arena.keep(chained.acceleration_structures(copy))).cast()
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
        let mut room = PackedData::with_capacity(packed.bytes.div_ceil(8));
        let out = room.as_mut_ptr().cast::<u8>();
        // SAFETY: `out` has room for each entry at its offset.
        unsafe {
            let table = self.size_tables.of(set);
            for entry in &packed.entries {
                let words = table.map_or(Words::NONE, |it: &Table| it.words_from(entry.first_word));
                self.pack(dummies, Run::of_entry(&entry.given, data), words, out.add(entry.offset));
            }
        }
        update(out.cast());
    }

    /// Copies a run to `out` as a plain array, with dummies for nulls, and its sizes to `words`.
    ///
    /// # Safety
    ///
    /// `run` must lead to its descriptors, and `out` must be aligned and have room for them.
    #[inline(always)]
    unsafe fn pack(&self, dummies: &Dummies, run: Run, words: Words, out: *mut u8) {
        // SAFETY: as the caller promises.
        unsafe {
            if !may_be_null(run.kind) {
                return run.copy_to(out);
            }
            run.for_each(|index, value| {
                words.set(index, self.size_of(value));
                let value = if is_null(value) { dummies.value(run.kind, value) } else { value };
                value.write_element(out, index);
            });
        }
    }
}
