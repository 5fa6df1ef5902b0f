//! The size table of each of the application's sets, as [`vkmend::robustness`] lays it out.
//!
//! It is one more descriptor of the set, and its memory is the pool's. The host writes it as the
//! set is updated, so a draw pays nothing, and an update after binding reaches the shader.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use vkmend_vk::{Arena, HandleMap, Lock, VkResult};

use super::Meta;
use super::dummies::{Dummies, is_null};
use super::memory::{BufferRange, Scratch};
use crate::objects::layouts::{SetLayout, has_size};
use crate::objects::writes::{Run, Value, Written};
use crate::vk;

#[derive(Default)]
pub struct SizeTables {
    of_sets: HandleMap<Table>,
    pools: HandleMap<Lock<Pool>>,
}

#[derive(Clone)]
struct Table {
    layout: Arc<SetLayout>,
    memory: Memory,
}

#[derive(Clone, Copy)]
struct Memory {
    range: BufferRange,
    words: *mut u32,
}

// SAFETY: `words` is written only for descriptors that the application keeps other threads off.
unsafe impl Send for Memory {}
// SAFETY: the same.
unsafe impl Sync for Memory {}

#[derive(Default)]
struct Pool {
    scratch: Scratch,
    sets: FxHashMap<vk::DescriptorSet, (u32, Memory)>,
    /// What freed sets left, by its number of words.
    free: FxHashMap<u32, Vec<Memory>>,
}

impl Pool {
    fn take(&mut self, meta: &Meta, words: u32) -> VkResult<Memory> {
        if let Some(memory) = self.free.get_mut(&words).and_then(Vec::pop) {
            return Ok(memory);
        }
        let range = self.scratch.store(meta, &[], u64::from(words) * 4)?;
        Ok(Memory { range, words: self.scratch.last_mapped(range) })
    }

    fn give_back(&mut self, words: u32, memory: Memory) {
        self.free.entry(words).or_default().push(memory);
    }
}

impl Table {
    /// The words of the descriptors from a place on, and how many the table has from there.
    fn words_from(&self, binding: u32, element: u32) -> Option<(*mut u32, usize)> {
        let first = self.layout.first_word(binding)?.checked_add(element)?;
        let count = self.layout.size_table?.words.checked_sub(first)?;
        Some((self.memory.words.wrapping_add(first as usize), count as usize))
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
        for set in sets {
            if let Some((words, memory)) = pool.sets.remove(set) {
                self.of_sets.remove(*set);
                pool.give_back(words, memory);
            }
        }
    }

    pub fn reset(&self, pool: vk::DescriptorPool) {
        let Some(pool) = self.pools.get(pool) else { return };
        let mut pool = pool.lock();
        pool.sets.drain().for_each(|(set, _)| drop(self.of_sets.remove(set)));
        pool.free.clear();
        pool.scratch.reset();
    }

    pub fn remove_pool(&self, pool: vk::DescriptorPool) {
        self.reset(pool);
        self.pools.remove(pool);
    }

    /// Copies the words of the descriptors that `copy` names.
    pub fn copy(&self, copy: &vk::CopyDescriptorSet) -> Option<()> {
        let (source, target) = (self.of_sets.get(copy.src_set)?, self.of_sets.get(copy.dst_set)?);
        let (from, there) = source.words_from(copy.src_binding, copy.src_array_element)?;
        let (to, room) = target.words_from(copy.dst_binding, copy.dst_array_element)?;
        // SAFETY: `from` and `to` have at least this many words, in memory that their pools hold.
        unsafe { from.copy_to(to, there.min(room).min(copy.descriptor_count as usize)) };
        Some(())
    }
}

impl Meta {
    pub fn dummies(&self) -> VkResult<&Dummies> {
        self.dummies.get_or_try_init(|| Dummies::new(&self.gpu))
    }

    /// A descriptor's word in a size table.
    pub fn size_of(&self, value: Value) -> u32 {
        match value {
            _ if is_null(value) => 0,
            Value::Buffer(vk::DescriptorBufferInfo { buffer, offset, range }) => {
                self.objects.bytes_in(buffer, offset, range).try_into().unwrap_or(u32::MAX)
            }
            Value::Texels(view) => self.objects.texel_buffers.get(view).map_or(0, |word| *word),
            _ => 1,
        }
    }

    /// Has `allocate` make sets of `layouts`, and gives each its table. Their memory comes first,
    /// since not every pool can take a set back.
    pub(super) fn with_size_tables<'a>(
        &self,
        pool: vk::DescriptorPool,
        layouts: &[vk::DescriptorSetLayout],
        allocate: impl FnOnce() -> VkResult<&'a [vk::DescriptorSet]>,
    ) -> VkResult<&'a [vk::DescriptorSet]> {
        let Some(pool) = self.size_tables.pools.get(pool) else { return allocate() };
        let (mut pool, mut tables) = (pool.lock(), Vec::new());
        let reserved = layouts.iter().enumerate().try_for_each(|(index, &layout)| {
            let layout = self.objects.set_layouts.get(layout);
            if let Some((place, layout)) = layout.and_then(|it| Some((it.size_table?, it))) {
                tables.push((
                    index,
                    place,
                    Table { layout, memory: pool.take(self, place.words)? },
                ));
            }
            Ok(())
        });
        let sets = reserved.and_then(|()| allocate()).inspect_err(|_| {
            tables.iter().for_each(|(_, place, table)| pool.give_back(place.words, table.memory));
        })?;
        let (arena, mut writes) = (Arena::default(), Vec::new());
        for (index, place, table) in tables {
            writes.push(
                descriptor(place.binding, table.memory.range).write(&arena).dst_set(sets[index]),
            );
            pool.sets.insert(sets[index], (place.words, table.memory));
            self.size_tables.of_sets.insert(sets[index], table);
        }
        // SAFETY: `writes` point into `arena`, and name the tables' bindings in new sets.
        unsafe { self.gpu.update_sets(&writes, &[]) };
        Ok(sets)
    }

    /// Writes the sizes of `runs` to the table of `set`. If any is null, gives the writes that the
    /// driver must get in place of them all.
    ///
    /// # Safety
    ///
    /// `runs` must be those of the application's current update of `set`.
    pub(super) unsafe fn note_sizes<'a>(
        &self,
        arena: &'a Arena,
        set: vk::DescriptorSet,
        runs: impl Iterator<Item = Run> + Clone,
    ) -> Option<Vec<vk::WriteDescriptorSet<'a>>> {
        let dummies = self.dummies.get()?;
        let (table, mut has_null) = (self.size_tables.of_sets.get(set)?, false);
        // SAFETY: each `run` leads to its descriptors, and `words` has `room` in the pool's memory.
        unsafe {
            for run in runs.clone().filter(|run| has_size(run.kind)) {
                let Some((words, room)) = table.words_from(run.binding, run.element) else {
                    continue;
                };
                for (index, value) in run.values().take(room).enumerate() {
                    words.add(index).write(self.size_of(value));
                    has_null |= is_null(value);
                }
            }
            let writes = runs.flat_map(|run| {
                let each =
                    run.descriptors(&table.layout).map(|it| dummies.replace_null(it).write(arena));
                each.chain(run.inline_write(arena))
            });
            has_null.then(|| writes.map(|write| write.dst_set(set)).collect())
        }
    }
}
