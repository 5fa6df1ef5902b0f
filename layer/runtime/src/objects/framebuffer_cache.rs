//! The framebuffers that the layer makes as passes begin. Each goes with the first of its views, since
//! no command buffer that uses it can be valid after that.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use vkmend_vk::{Lock, VkResult};

use crate::gpu::{Gpu, Owned};
use crate::vk::{self, Handle};

#[derive(Default)]
pub struct FramebufferCache(Lock<Maps>);

#[derive(Default)]
struct Maps {
    framebuffers: FxHashMap<Arc<Key>, Cached>,
    /// The keys that name each object.
    keys_of: FxHashMap<Object, FxHashSet<Arc<Key>>>,
}

type Object = (vk::ObjectType, u64);

struct Cached {
    object: Owned<vk::Framebuffer>,
    /// A command buffer that begins that pass with this framebuffer needs both.
    _render_pass: Option<Arc<dyn Send + Sync>>,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Key {
    pub render_pass: vk::RenderPass,
    /// The application's framebuffer that it stands for, and also goes with; or null.
    pub imageless: vk::Framebuffer,
    pub views: SmallVec<[vk::ImageView; 4]>,
    /// Width, height and layers.
    pub extent: [u32; 3],
}

impl Key {
    fn objects(&self) -> impl Iterator<Item = Object> {
        let imageless = (!self.imageless.is_null()).then(|| object(self.imageless));
        self.views.iter().copied().map(object).chain(imageless).chain([object(self.render_pass)])
    }
}

fn object<H: Handle>(handle: H) -> Object {
    (H::TYPE, handle.as_raw())
}

impl FramebufferCache {
    /// `render_pass` is that of `key`, if nothing else keeps it.
    ///
    /// # Safety
    ///
    /// The views of `key` must suit its render pass and its extent.
    pub unsafe fn get(
        &self,
        gpu: &Gpu,
        key: Key,
        render_pass: Option<Arc<dyn Send + Sync>>,
    ) -> VkResult<vk::Framebuffer> {
        if let Some(cached) = self.0.lock().framebuffers.get(&key) {
            return Ok(cached.object.handle);
        }
        let [width, height, layers] = key.extent;
        let info = vk::FramebufferCreateInfo { width, height, layers, ..Default::default() };
        let info = info.render_pass(key.render_pass).attachments(&key.views);
        // SAFETY: `info` names views that suit its render pass.
        let object = unsafe { gpu.make(gpu.calls.create_framebuffer, &info) }?;
        // Another thread may have made one too. The spare is destroyed once the lock is released.
        let (key, mut made) = (Arc::new(key), Some(Cached { object, _render_pass: render_pass }));
        let mut maps = self.0.lock();
        key.objects().for_each(|it| _ = maps.keys_of.entry(it).or_default().insert(key.clone()));
        Ok(maps
            .framebuffers
            .entry(key)
            .or_insert_with(|| made.take().expect("it is taken once"))
            .object
            .handle)
    }

    /// Call it before a view, a framebuffer or a piece of a render pass is destroyed.
    pub fn forget(&self, handle: impl Handle) {
        let (mut gone, mut maps) = (Vec::new(), self.0.lock());
        for key in maps.keys_of.remove(&object(handle)).into_iter().flatten() {
            for other in key.objects() {
                let Entry::Occupied(mut keys) = maps.keys_of.entry(other) else { continue };
                keys.get_mut().remove(&key);
                if keys.get().is_empty() {
                    keys.remove();
                }
            }
            gone.extend(maps.framebuffers.remove(&key));
        }
    }
}
