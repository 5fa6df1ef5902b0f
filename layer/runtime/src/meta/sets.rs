//! The descriptor sets of one command buffer. Equal contents get one set, however often they recur.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vkmend_vk::{Arena, VkResult};

use vkmend_policy::Property;

use super::Meta;
use super::private_layout::OwnSetLayout;
use super::set_copies::Following;
use crate::gpu::{Gpu, Owned};
use crate::objects::layouts::SetLayout;
use crate::objects::writes::Written;
use crate::vk::{self, DescriptorType as Type};

/// Lavapipe maps memory for each set, and for each bind with a dynamic offset. It crashes once the
/// process has its 65,000 mappings.
const LAVAPIPE_MAPPINGS: usize = 49_152;

/// About how many descriptors the first pool for a layout holds. Each further pool is twice as
/// large.
const FIRST_POOL_DESCRIPTORS: u32 = 256;
const LARGEST_POOL_SETS: u32 = 4096;

#[derive(Default)]
pub struct Sets {
    made: FxHashMap<(vk::DescriptorSetLayout, Contents), vk::DescriptorSet>,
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
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Contents {
    /// By binding.
    pub descriptors: SmallVec<[(u32, Descriptor); 4]>,
    /// The application's set to copy, if the layout extends one and one is bound.
    pub extended_set: Option<vk::DescriptorSet>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Descriptor {
    Image(vk::ImageView, vk::ImageLayout),
    Buffer(super::memory::BufferRange),
}

/// Reports that memory is exhausted where one more set, or one more dynamic bind, after `count` in a
/// command buffer could crash the driver.
pub fn check_mappings(gpu: &Gpu, count: usize) -> VkResult<()> {
    if count == LAVAPIPE_MAPPINGS
        && gpu.driver.property(Property::driverID) == vk::DriverId::MESA_LLVMPIPE.as_raw() as u64
    {
        log!(
            gpu.log,
            Error,
            "lavapipe cannot map memory for more than {count} of the layer's descriptor sets in a command buffer"
        );
        return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
    }
    Ok(())
}

impl Sets {
    pub fn get(
        &mut self,
        meta: &Meta,
        layout: &Arc<OwnSetLayout>,
        contents: Contents,
    ) -> VkResult<vk::DescriptorSet> {
        let key = (layout.object.handle, contents);
        if let Some(&set) = self.made.get(&key) {
            return Ok(set);
        }
        let (gpu, contents) = (&meta.gpu, &key.1);
        check_mappings(gpu, self.made.len())?;
        // Descriptors are copied only between pools of one kind
        // (VUID-VkCopyDescriptorSet-srcSet-01920).
        let flag = vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL;
        let after_bind = layout
            .extended_set
            .as_ref()
            .is_some_and(|extended_set| extended_set.flags.contains(flag))
            || contents
                .extended_set
                .is_some_and(|set| meta.set_copies.is_from_after_bind_pool(set));
        let (set, pool) = self.allocate(gpu, layout, after_bind)?;

        let arena = Arena::default();
        let writes = arena.collect(contents.descriptors.iter().map(|&(binding, descriptor)| {
            let kind = layout
                .bindings
                .iter()
                .rfind(|it| it.number == binding)
                .expect("a known binding")
                .kind;
            let write = vk::WriteDescriptorSet::default()
                .dst_set(set)
                .dst_binding(binding)
                .descriptor_type(kind);
            match descriptor {
                Descriptor::Image(image_view, image_layout) => {
                    write.image_info(arena.keep([vk::DescriptorImageInfo {
                        image_view,
                        image_layout,
                        ..Default::default()
                    }]))
                }
                Descriptor::Buffer(it) => {
                    write.buffer_info(arena.keep([vk::DescriptorBufferInfo {
                        buffer: it.buffer,
                        offset: it.offset,
                        range: it.size,
                    }]))
                }
            }
        }));
        // SAFETY: `writes` point into `arena`, and `set` is new.
        unsafe { gpu.update_sets(writes, &[]) };
        if let Some((source, extended_set)) =
            contents.extended_set.zip(layout.extended_set.as_deref())
        {
            self.following.extend(meta.set_copies.copy(gpu, extended_set, source, set, pool));
        }
        self.made.insert(key, set);
        Ok(set)
    }

    /// A new set of one of the application's layouts, which holds `descriptors`.
    pub fn filled(
        &mut self,
        gpu: &Gpu,
        layout: &Arc<SetLayout>,
        descriptors: impl Iterator<Item = Written>,
    ) -> VkResult<vk::DescriptorSet> {
        let is_alike = |own: &&Arc<OwnSetLayout>| {
            own.extended_set.as_ref().is_some_and(|extended_set| Arc::ptr_eq(extended_set, layout))
                && own.bindings.len() == layout.bindings.len()
        };
        let own = match self.pools.iter().map(|pool| &pool.layout).find(is_alike) {
            Some(own) => own.clone(),
            None => Arc::new(OwnSetLayout::new(gpu, Some(layout.clone()), std::iter::empty())?),
        };
        let (arena, (set, _)) = (Arena::default(), self.allocate(gpu, &own, false)?);
        let writes: Vec<_> = descriptors.map(|it| it.write(&arena).dst_set(set)).collect();
        // SAFETY: `writes` point into `arena`, and `set` is new.
        unsafe { gpu.update_sets(&writes, &[]) };
        Ok(set)
    }

    fn allocate(
        &mut self,
        gpu: &Gpu,
        layout: &Arc<OwnSetLayout>,
        after_bind: bool,
    ) -> VkResult<(vk::DescriptorSet, Arc<Owned<vk::DescriptorPool>>)> {
        let pool = self.pool_with_room(gpu, layout, after_bind)?;
        let (object, layouts) = (pool.object.clone(), [layout.object.handle]);
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(object.handle)
            .set_layouts(&layouts);
        let mut set = vk::DescriptorSet::null();
        // SAFETY: `object` is this command buffer's alone, and was sized for this layout.
        unsafe { (gpu.calls.allocate_descriptor_sets)(gpu.device, &info, &mut set) }.result()?;
        pool.used += 1;
        Ok((set, object))
    }

    fn pool_with_room(
        &mut self,
        gpu: &Gpu,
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
        // SAFETY: `info` points to locals, and asks for nothing that the layout does not have.
        let object = Arc::new(unsafe { gpu.make(gpu.calls.create_descriptor_pool, &info) }?);
        let index = self.pools.len();
        self.pools.push(Pool { object, layout: layout.clone(), after_bind, capacity, used: 0 });
        Ok(&mut self.pools[index])
    }

    /// Empties the pools for the next recording, and lets go of those that the last did not use.
    pub fn reset(&mut self, gpu: &Gpu) {
        self.made.clear();
        self.following.clear();
        // Another holder is a thread that is passing an update on to a set in that pool.
        self.pools.retain(|pool| pool.used > 0 && Arc::strong_count(&pool.object) == 1);
        for pool in &mut self.pools {
            // SAFETY: only this command buffer, which is not pending, uses `pool`. It cannot fail.
            let _ = unsafe {
                (gpu.calls.reset_descriptor_pool)(
                    gpu.device,
                    pool.object.handle,
                    Default::default(),
                )
            };
            pool.used = 0;
        }
    }
}
