//! Copies of the application's sets, and keeping them in step with updates after binding.
//!
//! An update is passed on as a copy of exactly the descriptors that it wrote, so it is as legal on
//! the copy as it was on the original. While no copy follows anything, updates take no lock.

use std::collections::{HashMap, HashSet};

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use vkmend_vk::{HandleMap, Lock};

use crate::gpu::{Gpu, Owned};
use crate::objects::layouts::SetLayout;
use crate::vk;

#[derive(Default)]
pub struct SetCopies {
    by_source: Lock<HashMap<vk::DescriptorSet, HashMap<vk::DescriptorSet, Arc<SetCopy>>>>,
    following: AtomicUsize,
    /// The application's sets that were not allocated the plain way, and the pools they are in.
    unusual: HandleMap<Allocation>,
    pools: HandleMap<SourcePool>,
    /// Until there has been one, a draw that copies a set takes no lock.
    any_unusual: AtomicBool,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Allocation {
    after_bind_pool: bool,
    variable_count: u32,
}

struct SourcePool {
    after_bind: bool,
    unusual: Lock<HashSet<vk::DescriptorSet>>,
}

struct SetCopy {
    set: vk::DescriptorSet,
    updates: AtomicUsize,
    _pool: Arc<Owned<vk::DescriptorPool>>,
}

/// While this lives, a copy follows its source.
pub struct Following {
    set_copies: Arc<SetCopies>,
    source: vk::DescriptorSet,
    set_copy: Arc<SetCopy>,
}

impl Drop for Following {
    fn drop(&mut self) {
        let mut by_source = self.set_copies.by_source.lock();
        if let Some(all) = by_source.get_mut(&self.source) {
            all.remove(&self.set_copy.set);
            if all.is_empty() {
                by_source.remove(&self.source);
            }
        }
        self.set_copies.following.fetch_sub(1, SeqCst);
    }
}

/// Descriptors of one set: binding, first element and count.
pub(super) type Range = (u32, u32, u32);

fn copy_of(
    from: vk::DescriptorSet,
    to: vk::DescriptorSet,
    (binding, element, count): Range,
) -> vk::CopyDescriptorSet<'static> {
    vk::CopyDescriptorSet::default()
        .src_set(from)
        .src_binding(binding)
        .src_array_element(element)
        .dst_set(to)
        .dst_binding(binding)
        .dst_array_element(element)
        .descriptor_count(count)
}

fn make_copies(gpu: &Gpu, copies: &[vk::CopyDescriptorSet]) {
    // SAFETY: in each of `copies`, the copy's layout begins with the source's bindings, and their
    // pools are of one kind.
    unsafe { gpu.update_sets(&[], copies) };
}

/// The copies that fill a copy.
fn whole_set(
    layout: &SetLayout,
    variable_count: u32,
    from: vk::DescriptorSet,
    to: vk::DescriptorSet,
) -> Vec<vk::CopyDescriptorSet<'static>> {
    let mut copies = Vec::new();
    for binding in &layout.bindings {
        let count =
            if layout.variable_binding() == Some(binding) { variable_count } else { binding.count };
        if count == 0
            || (binding.kind == vk::DescriptorType::SAMPLER
                && !binding.immutable_samplers.is_empty())
        {
            continue;
        }
        // A copy has the full length, all of which must be valid unless it may be partly bound.
        let partly = binding.flags.contains(vk::DescriptorBindingFlags::PARTIALLY_BOUND);
        let filled = if partly { count } else { binding.count };
        copies.extend((0..filled).step_by(count as usize).map(|element| {
            copy_of(from, to, (binding.number, 0, count.min(filled - element)))
                .dst_array_element(element)
        }));
    }
    copies
}

impl SetCopies {
    fn allocation(&self, set: vk::DescriptorSet) -> Allocation {
        let found = self.any_unusual.load(SeqCst).then(|| self.unusual.get(set));
        found.flatten().map_or_else(Allocation::default, |it| *it)
    }

    pub fn is_from_after_bind_pool(&self, set: vk::DescriptorSet) -> bool {
        self.allocation(set).after_bind_pool
    }

    /// Fills `set` from `source`, and follows it if it can still change.
    pub fn copy(
        self: &Arc<Self>,
        gpu: &Gpu,
        layout: &SetLayout,
        source: vk::DescriptorSet,
        set: vk::DescriptorSet,
        pool: Arc<Owned<vk::DescriptorPool>>,
    ) -> Option<Following> {
        let copies = whole_set(layout, self.allocation(source).variable_count, source, set);
        let copy_all = || make_copies(gpu, &copies);
        if !layout.changes_after_bind() {
            copy_all();
            return None;
        }
        let set_copy = Arc::new(SetCopy { set, updates: AtomicUsize::new(0), _pool: pool });
        self.following.fetch_add(1, SeqCst);
        self.by_source.lock().entry(source).or_default().insert(set, set_copy.clone());
        // Another thread's update during the copy could be overwritten with what it replaced.
        loop {
            let before = set_copy.updates.load(SeqCst);
            copy_all();
            if set_copy.updates.load(SeqCst) == before {
                return Some(Following { set_copies: self.clone(), source, set_copy });
            }
        }
    }

    pub(super) fn any_following(&self) -> bool {
        self.following.load(SeqCst) > 0
    }

    pub(super) fn pass_on(
        &self,
        gpu: &Gpu,
        source: vk::DescriptorSet,
        ranges: impl Iterator<Item = Range> + Clone,
    ) {
        let set_copies = self.by_source.lock().get(&source).cloned();
        for set_copy in set_copies.iter().flat_map(HashMap::values) {
            set_copy.updates.fetch_add(1, SeqCst);
            make_copies(
                gpu,
                &ranges
                    .clone()
                    .map(|range| copy_of(source, set_copy.set, range))
                    .collect::<Vec<_>>(),
            );
        }
    }

    pub(super) fn add_pool(&self, pool: vk::DescriptorPool, flags: vk::DescriptorPoolCreateFlags) {
        let after_bind = flags.contains(vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND);
        self.pools.insert(pool, SourcePool { after_bind, unusual: Lock::default() });
    }

    /// `counts` are those of their variable bindings, and may be empty.
    pub(super) fn add_sets(
        &self,
        pool: vk::DescriptorPool,
        sets: &[vk::DescriptorSet],
        counts: &[u32],
    ) {
        // A copy can outlive its source, whose handle is now another set's.
        for set in sets.iter().filter(|_| self.any_following()) {
            let _dropped_after_the_lock = self.by_source.lock().remove(set);
        }
        let Some(pool) = self.pools.get(pool) else { return };
        for (index, &set) in sets.iter().enumerate() {
            let variable_count = counts.get(index).copied().unwrap_or(0);
            let allocation = Allocation { after_bind_pool: pool.after_bind, variable_count };
            if allocation != Allocation::default() {
                self.any_unusual.store(true, SeqCst);
                pool.unusual.lock().insert(set);
                self.unusual.insert(set, allocation);
            }
        }
    }

    pub(super) fn remove_sets(&self, pool: vk::DescriptorPool, sets: &[vk::DescriptorSet]) {
        let Some(pool) = self.pools.get(pool) else { return };
        for set in sets.iter().filter(|set| pool.unusual.lock().remove(set)) {
            self.unusual.remove(*set);
        }
    }

    pub(super) fn reset_pool(&self, pool: vk::DescriptorPool) {
        let Some(pool) = self.pools.get(pool) else { return };
        pool.unusual.lock().drain().for_each(|set| drop(self.unusual.remove(set)));
    }

    pub(super) fn remove_pool(&self, pool: vk::DescriptorPool) {
        self.reset_pool(pool);
        self.pools.remove(pool);
    }
}
