//! The descriptor sets of one command buffer. They live until it is reset, which is when the GPU is
//! known to be done with them.

use std::sync::Arc;

use super::extend::OwnSetLayout;
use super::shadows::Following;
use crate::fetch::Fetch;
use crate::fetch::next::Owned;
use crate::frame::VkResult;
use crate::vk::{self, DescriptorType as Type};

/// About how many descriptors the first pool for a layout holds. Each further pool is twice as
/// large.
const FIRST_POOL_DESCRIPTORS: u32 = 256;
const LARGEST_POOL_SETS: u32 = 4096;

#[derive(Default)]
pub struct Pools {
    following: Vec<Following>,
    pools: Vec<Pool>,
}

struct Pool {
    object: Arc<Owned<vk::DescriptorPool>>,
    layout: Arc<OwnSetLayout>,
    after_bind: bool,
    capacity: u32,
    used: u32,
}

/// What goes into a set.
pub struct Contents<'a> {
    pub inputs: &'a [vk::DescriptorImageInfo],
    pub piece: Option<vk::DescriptorBufferInfo>,
    /// The application's set to copy, if the layout has a host and one is bound.
    pub host: Option<vk::DescriptorSet>,
}

impl Pools {
    pub fn make_set(
        &mut self,
        fetch: &Fetch,
        layout: &Arc<OwnSetLayout>,
        contents: &Contents,
    ) -> VkResult<vk::DescriptorSet> {
        // Descriptors are copied only between pools of one kind
        // (VUID-VkCopyDescriptorSet-srcSet-01920).
        let flag = vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL;
        let after_bind = layout.host.as_ref().is_some_and(|host| host.flags.contains(flag))
            || contents.host.is_some_and(|set| fetch.shadows.is_from_after_bind_pool(set));
        let (set, object) = self.allocate(fetch, layout, after_bind)?;

        let write = |binding, kind| {
            vk::WriteDescriptorSet::default()
                .dst_set(set)
                .dst_binding(binding)
                .descriptor_type(kind)
        };
        let inputs = (layout.first_input..).zip(contents.inputs.chunks(1));
        let mut writes: Vec<_> =
            inputs.map(|(at, input)| write(at, Type::INPUT_ATTACHMENT).image_info(input)).collect();
        if let Some(binding) = layout.piece_binding().filter(|_| contents.piece.is_some()) {
            writes
                .push(write(binding, Type::UNIFORM_BUFFER).buffer_info(contents.piece.as_slice()));
        }
        // SAFETY: the set is new, and the pipeline was built only because the inputs fit.
        unsafe {
            (fetch.next.update_sets)(
                fetch.device,
                writes.len() as u32,
                writes.as_ptr(),
                0,
                std::ptr::null(),
            )
        };
        if let Some((source, host)) = contents.host.zip(layout.host.as_deref()) {
            self.following.extend(fetch.shadows.copy(fetch, host, source, set, object));
        }
        Ok(set)
    }

    pub fn make_storage_set(
        &mut self,
        fetch: &Fetch,
        layout: &Arc<OwnSetLayout>,
        buffer: vk::DescriptorBufferInfo,
    ) -> VkResult<vk::DescriptorSet> {
        let ((set, _), buffers) = (self.allocate(fetch, layout, false)?, [buffer]);
        let write = vk::WriteDescriptorSet::default()
            .dst_set(set)
            .descriptor_type(Type::STORAGE_BUFFER)
            .buffer_info(&buffers);
        // SAFETY: the set is new.
        unsafe { (fetch.next.update_sets)(fetch.device, 1, &write, 0, std::ptr::null()) };
        Ok(set)
    }

    fn allocate(
        &mut self,
        fetch: &Fetch,
        layout: &Arc<OwnSetLayout>,
        after_bind: bool,
    ) -> VkResult<(vk::DescriptorSet, Arc<Owned<vk::DescriptorPool>>)> {
        let pool = self.pool_with_room(fetch, layout, after_bind)?;
        let (object, layouts) = (pool.object.clone(), [layout.object.handle]);
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(object.handle)
            .set_layouts(&layouts);
        let mut set = vk::DescriptorSet::null();
        // SAFETY: the pool is this command buffer's alone, and was sized for this layout.
        unsafe { (fetch.next.allocate_sets)(fetch.device, &info, &mut set) }.result()?;
        pool.used += 1;
        Ok((set, object))
    }

    fn pool_with_room(
        &mut self,
        fetch: &Fetch,
        layout: &Arc<OwnSetLayout>,
        after_bind: bool,
    ) -> VkResult<&mut Pool> {
        let suits =
            |pool: &Pool| Arc::ptr_eq(&pool.layout, layout) && pool.after_bind == after_bind;
        if let Some(index) =
            self.pools.iter().rposition(|pool| suits(pool) && pool.used < pool.capacity)
        {
            return Ok(&mut self.pools[index]);
        }
        let mut counts: Vec<(Type, u32)> = Vec::new();
        for binding in layout.bindings.iter().filter(|binding| binding.count > 0) {
            match counts.iter_mut().find(|(kind, _)| *kind == binding.kind) {
                Some((_, count)) => *count += binding.count,
                None => counts.push((binding.kind, binding.count)),
            }
        }
        let capacity = match self.pools.iter().rfind(|pool| suits(pool)) {
            Some(full) => (full.capacity * 2).min(LARGEST_POOL_SETS),
            None => (FIRST_POOL_DESCRIPTORS
                / counts.iter().map(|&(_, count)| count).sum::<u32>().max(1))
            .max(1),
        };
        let size = |(ty, count): (Type, u32)| {
            // An immutable YCbCr sampler can take a descriptor for each of three planes.
            let planes = if ty == Type::COMBINED_IMAGE_SAMPLER { 3 } else { 1 };
            vk::DescriptorPoolSize { ty, descriptor_count: count.saturating_mul(capacity * planes) }
        };
        let sizes: Vec<_> = counts.into_iter().map(size).collect();
        let mut info =
            vk::DescriptorPoolCreateInfo::default().max_sets(capacity).pool_sizes(&sizes);
        if after_bind {
            info.flags = vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND;
        }
        let blocks = layout
            .bindings
            .iter()
            .filter(|binding| binding.kind == Type::INLINE_UNIFORM_BLOCK)
            .count() as u32;
        let mut inline = vk::DescriptorPoolInlineUniformBlockCreateInfo::default()
            .max_inline_uniform_block_bindings(blocks * capacity);
        if blocks > 0 {
            info = info.push_next(&mut inline);
        }
        // SAFETY: it asks only for what the application's own layout and pool did.
        let object = Arc::new(unsafe { fetch.make(fetch.next.create_descriptor_pool, &info) }?);
        let index = self.pools.len();
        self.pools.push(Pool { object, layout: layout.clone(), after_bind, capacity, used: 0 });
        Ok(&mut self.pools[index])
    }

    /// Empties the pools for the next recording, and lets go of those that the last did not use.
    pub fn reset(&mut self, fetch: &Fetch) {
        self.following.clear();
        // Another holder is a thread that is passing an update on to a set in that pool.
        self.pools.retain(|pool| pool.used > 0 && Arc::strong_count(&pool.object) == 1);
        for pool in &mut self.pools {
            // SAFETY: the command buffer is not pending, and the command cannot fail.
            let _ = unsafe {
                (fetch.next.reset_descriptor_pool)(
                    fetch.device,
                    pool.object.handle,
                    Default::default(),
                )
            };
            pool.used = 0;
        }
    }
}
