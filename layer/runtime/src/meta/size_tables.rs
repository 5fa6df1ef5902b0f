//! The size table of each of the application's sets, as [`vkmend::size_table`] lays it out.
//!
//! It is one more descriptor of the set, and its memory is the pool's. The host writes it as the
//! set is updated, so an update after binding reaches the shader. The host also keeps a copy in its
//! own memory, by which a draw learns whether its shaders can do without checks.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vkmend_vk::{Arena, HandleMap, LiveMap, Lock, VkResult};

use super::Meta;
use super::memory::{BufferRange, Scratch};
use crate::objects::layouts::SetLayout;
use crate::objects::writes::{Value, Written};
use crate::vk::{self, Handle};

pub struct SizeTables {
    of_sets: LiveMap<Table>,
    pools: HandleMap<Lock<Pool>>,
}

impl Default for SizeTables {
    fn default() -> Self {
        Self { of_sets: LiveMap::lasting(), pools: HandleMap::new() }
    }
}

pub struct Table {
    pub layout: Arc<SetLayout>,
    memory: Memory,
    /// The same words. The GPU's memory may be uncached, and so slow to read. Most tables are
    /// short, and then cost an update no second miss of the processor's cache.
    copy: SmallVec<[AtomicU32; 12]>,
    /// For each word of a buffer, its handle and offset. It is empty unless mappings are followed.
    places: Box<[[AtomicU64; 2]]>,
}

#[derive(Clone, Copy)]
struct Memory {
    range: BufferRange,
    words: *mut u32,
    /// Its place in [`Pool::sets`].
    place: usize,
}

// SAFETY: `words` is written only for descriptors that the application keeps other threads off.
unsafe impl Send for Memory {}
// SAFETY: the same.
unsafe impl Sync for Memory {}

#[derive(Default)]
struct Pool {
    scratch: Scratch,
    /// The set that has each [`Memory`], or null.
    sets: Vec<vk::DescriptorSet>,
    /// What freed sets left, by its number of words.
    free: FxHashMap<u32, Vec<Memory>>,
}

impl Pool {
    /// Memory for a table, all zeros.
    fn take(&mut self, meta: &Meta, words: u32) -> VkResult<Memory> {
        if let Some(memory) = self.free.get_mut(&words).and_then(Vec::pop) {
            // SAFETY: `memory` has that many words, and its set was freed.
            unsafe { memory.words.write_bytes(0, words as usize) };
            return Ok(memory);
        }
        let range = self.scratch.store(meta, &[], u64::from(words) * 4)?;
        self.sets.push(vk::DescriptorSet::null());
        Ok(Memory { range, words: self.scratch.last_mapped(range), place: self.sets.len() - 1 })
    }

    fn give_back(&mut self, table: &Table) {
        self.sets[table.memory.place] = vk::DescriptorSet::null();
        self.free.entry(table.copy.len() as u32).or_default().push(table.memory);
    }
}

/// The words of a table and of its copy.
#[derive(Clone, Copy)]
pub struct Words<'t> {
    mapped: *mut u32,
    copy: &'t [AtomicU32],
    places: &'t [[AtomicU64; 2]],
}

impl Words<'_> {
    pub const NONE: Self = Self { mapped: std::ptr::null_mut(), copy: &[], places: &[] };

    /// An index past the table's end is ignored. Most updates change no word, and so leave the GPU's
    /// memory alone.
    #[inline(always)]
    pub fn set(self, index: u32, word: u32) {
        if let Some(copy) = self.copy.get(index as usize).filter(|it| it.load(Relaxed) != word) {
            copy.store(word, Relaxed);
            // SAFETY: `mapped` has as many words as `copy`, in memory that the set's pool holds.
            unsafe { self.mapped.add(index as usize).write(word) };
        }
    }

    #[inline(always)]
    pub fn set_place(self, index: u32, (buffer, offset): (vk::Buffer, vk::DeviceSize)) {
        if let Some([own_buffer, own_offset]) = self.places.get(index as usize) {
            own_buffer.store(buffer.as_raw(), Relaxed);
            own_offset.store(offset, Relaxed);
        }
    }
}

impl Table {
    #[inline(always)]
    pub fn word(&self, index: u32) -> u32 {
        self.copy.get(index as usize).map_or(0, |it| it.load(Relaxed))
    }

    #[inline(always)]
    pub fn words(&self) -> Words<'_> {
        Words { mapped: self.memory.words, copy: &self.copy, places: &self.places }
    }

    /// The buffer and the offset of a descriptor whose word is not zero.
    #[inline]
    pub fn place(&self, index: u32) -> Option<(vk::Buffer, vk::DeviceSize)> {
        let [buffer, offset] = self.places.get(index as usize)?;
        Some((vk::Buffer::from_raw(buffer.load(Relaxed)), offset.load(Relaxed)))
    }
}

/// The descriptor of a size table.
pub fn descriptor(binding: u32, BufferRange { buffer, offset, size }: BufferRange) -> Written {
    let value = Value::Buffer(vk::DescriptorBufferInfo { buffer, offset, range: size });
    Written { place: (binding, 0), kind: vk::DescriptorType::STORAGE_BUFFER, value }
}

impl SizeTables {
    pub fn add_pool(&self, pool: vk::DescriptorPool) {
        self.pools.insert(pool, Lock::default());
    }

    pub fn free(&self, pool: vk::DescriptorPool, sets: &[vk::DescriptorSet]) {
        let Some(pool) = self.pools.get(pool) else { return };
        let mut pool = pool.lock();
        sets.iter().filter_map(|&set| self.of_sets.remove(set)).for_each(|it| pool.give_back(&it));
    }

    pub fn reset(&self, pool: vk::DescriptorPool) {
        let Some(pool) = self.pools.get(pool) else { return };
        let mut pool = pool.lock();
        pool.sets.drain(..).for_each(|set| drop(self.of_sets.remove(set)));
        pool.free.clear();
        pool.scratch.reset();
    }

    pub fn remove_pool(&self, pool: vk::DescriptorPool) {
        self.reset(pool);
        self.pools.remove(pool);
    }

    /// # Safety
    ///
    /// `set` must not be freed while the reference is in use.
    #[inline(always)]
    pub unsafe fn of(&self, set: vk::DescriptorSet) -> Option<&Table> {
        // SAFETY: the map is a lasting one, and holds a set's table until the set is freed.
        unsafe { self.of_sets.live(set) }
    }

    /// The number that the driver has for a binding of a set.
    ///
    /// # Safety
    ///
    /// `set` must not be freed during the call.
    pub unsafe fn driver_number(&self, set: vk::DescriptorSet, binding: u32) -> u32 {
        // SAFETY: as the caller promises.
        unsafe { self.of(set) }.map_or(binding, |it| it.layout.driver_number(binding))
    }

    /// Copies the words of the descriptors that `copy` names, and gives the copy that the driver gets.
    ///
    /// # Safety
    ///
    /// `copy` must be of the application's current update.
    pub unsafe fn copy<'a>(
        &self,
        mut copy: vk::CopyDescriptorSet<'a>,
    ) -> vk::CopyDescriptorSet<'a> {
        // SAFETY: neither set is freed during an update that names it.
        let tables = unsafe {
            copy.src_binding = self.driver_number(copy.src_set, copy.src_binding);
            copy.dst_binding = self.driver_number(copy.dst_set, copy.dst_binding);
            self.of(copy.src_set).zip(self.of(copy.dst_set))
        };
        if let Some((source, target)) = tables
            && let Some(from) = source.layout.word(copy.src_binding, copy.src_array_element)
            && let Some(to) = target.layout.word(copy.dst_binding, copy.dst_array_element)
        {
            let words = target.words();
            for at in 0..copy.descriptor_count {
                words.set(to + at, source.word(from + at));
                source.place(from + at).inspect(|&place| words.set_place(to + at, place));
            }
        }
        copy
    }
}

impl Meta {
    /// Has `allocate` make sets of `layouts`, and gives each its table. Their memory comes first,
    /// since not every pool can take a set back.
    pub(super) fn with_size_tables<'a>(
        &self,
        pool: vk::DescriptorPool,
        (layouts, variable_counts): (&[vk::DescriptorSetLayout], &[u32]),
        allocate: impl FnOnce() -> VkResult<&'a [vk::DescriptorSet]>,
    ) -> VkResult<&'a [vk::DescriptorSet]> {
        let Some(pool) = self.size_tables.pools.get(pool) else { return allocate() };
        let (mut pool, mut tables) = (pool.lock(), SmallVec::<[_; 2]>::new());
        let reserved = layouts.iter().enumerate().try_for_each(|(index, &layout)| {
            let layout = self.objects.set_layouts.get(layout);
            if let Some((table, layout)) = layout.and_then(|it| Some((it.size_table?, it))) {
                let count = variable_counts.get(index).copied().unwrap_or(0);
                let words = layout.table_words(count).unwrap_or(table.words);
                let memory = pool.take(self, words)?;
                let copy = (0..words).map(|_| AtomicU32::new(0)).collect();
                let kept = if self.objects.follows_mappings() { words } else { 0 };
                let places = (0..kept).map(|_| Default::default()).collect();
                tables.push((index, table.binding, Table { layout, memory, copy, places }));
            }
            Ok(())
        });
        let sets = reserved.and_then(|()| allocate());
        let sets = sets.inspect_err(|_| tables.iter().for_each(|it| pool.give_back(&it.2)))?;
        let (arena, mut writes) = (Arena::default(), SmallVec::<[_; 2]>::new());
        for (index, binding, table) in tables {
            writes.push(descriptor(binding, table.memory.range).write(&arena).dst_set(sets[index]));
            pool.sets[table.memory.place] = sets[index];
            self.size_tables.of_sets.insert(sets[index], table);
        }
        // SAFETY: `writes` point into `arena`, and name the tables' bindings in new sets.
        unsafe { self.gpu.update_sets(&writes, &[]) };
        Ok(sets)
    }
}
