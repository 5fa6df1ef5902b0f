//! The application's pipeline caches, through which the layer builds what it needs while recording.
//!
//! The driver keys its entries by the code that it was given, so a pipeline that was made under
//! other settings is never taken for this one.

use std::sync::{Arc, PoisonError, RwLock, Weak};

use vkmend_vk::{Allocator, HandleMap, Lock, VkResult};

use super::Objects;
use crate::gpu::Owned;
use crate::vk;

/// It outlasts `vkDestroyPipelineCache` while a pipeline may be built again.
pub struct Cache {
    object: Owned<vk::PipelineCache>,
    /// The application cannot know to keep the layer's builds away from a merge.
    merging: RwLock<()>,
}

#[derive(Default)]
pub struct Caches {
    all: HandleMap<Cache>,
    last_used: Lock<Weak<Cache>>,
}

impl Caches {
    /// The cache that a call of the application's names.
    pub fn used(&self, handle: vk::PipelineCache) -> Option<Arc<Cache>> {
        self.all.get(handle).inspect(|cache| *self.last_used.lock() = Arc::downgrade(cache))
    }

    /// The one for a pipeline that is the layer's alone.
    pub fn last_used(&self) -> Option<Arc<Cache>> {
        self.last_used.lock().upgrade()
    }
}

/// Gives `build` the cache's handle, or a null one.
pub fn through<R>(cache: Option<&Cache>, build: impl FnOnce(vk::PipelineCache) -> R) -> R {
    let _no_merge = cache.map(|it| it.merging.read().unwrap_or_else(PoisonError::into_inner));
    build(cache.map(|it| it.object.handle).unwrap_or_default())
}

hooks!(
    unsafe fn create_pipeline_cache(
        objects: &Objects,
        _device: vk::Device,
        info: *const vk::PipelineCacheCreateInfo,
        _allocator: Allocator,
        out: *mut vk::PipelineCache,
    ) -> VkResult<()> {
        let gpu = &objects.gpu;
        // SAFETY: `info` is a valid create info, and `out` has room for a handle.
        unsafe {
            // The layer builds on whichever threads record.
            let flags = (*info).flags & !vk::PipelineCacheCreateFlags::EXTERNALLY_SYNCHRONIZED;
            let object = gpu.make(gpu.calls.create_pipeline_cache, &(*info).flags(flags))?;
            *out = object.handle;
            objects.caches.all.insert(*out, Cache { object, merging: RwLock::default() });
            objects.caches.used(*out);
        }
        Ok(())
    }

    unsafe fn merge_pipeline_caches(
        objects: &Objects,
        device: vk::Device,
        target: vk::PipelineCache,
        count: u32,
        sources: *const vk::PipelineCache,
    ) -> VkResult<()> {
        let cache = objects.caches.used(target);
        let _no_build =
            cache.as_ref().map(|it| it.merging.write().unwrap_or_else(PoisonError::into_inner));
        // SAFETY: `target` and `sources` go down as they came.
        unsafe { (objects.gpu.calls.merge_pipeline_caches)(device, target, count, sources) }
            .result()
    }

    unsafe fn destroy_pipeline_cache(
        objects: &Objects,
        _device: vk::Device,
        cache: vk::PipelineCache,
        _allocator: Allocator,
    ) {
        objects.caches.all.remove(cache);
    }
);
