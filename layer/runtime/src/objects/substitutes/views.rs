//! Views of an image's parts, and which descriptor sets let shaders store through them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;
use vkmend_vk::{Arena, HandleMap, Lock, VkResult, chain};

use super::Substitute;
use super::parts::block_usage;
use crate::objects::Objects;
use crate::objects::writes::{Run, Value};
use crate::vk::{self, Handle};

/// A block-texel view: one whose texels are the blocks of a compressed image.
pub struct BlockView {
    pub substitute: Arc<Substitute>,
    pub level: u32,
    pub layers: Range<u32>,
    is_storage: bool,
}

/// Where some shaders may store to images.
#[derive(Clone)]
pub enum ImageStores {
    /// By set and binding.
    At(Vec<[u32; 2]>),
    /// Their code is not known.
    Anywhere,
}

impl ImageStores {
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::At(places) if places.is_empty())
    }

    pub fn contains(&self, place: [u32; 2]) -> bool {
        !matches!(self, Self::At(places) if !places.contains(&place))
    }

    pub fn add(&mut self, other: &Self) {
        match (self, other) {
            (Self::At(own), Self::At(others)) => own.extend(others),
            (this, _) => *this = Self::Anywhere,
        }
    }
}

/// By binding and element, as an update named them: an element may run on into a later binding.
type Descriptors = BTreeMap<(u32, u32), Weak<BlockView>>;

#[derive(Default)]
pub struct BlockViews {
    all: HandleMap<BlockView>,
    count: AtomicUsize,
    storage_count: AtomicUsize,
    /// The sets that have one as a storage image.
    sets: Lock<FxHashMap<vk::DescriptorSet, Descriptors>>,
    /// Only those that store to images.
    pub modules: HandleMap<ImageStores>,
    /// Only those that store to images.
    pub pipelines: HandleMap<ImageStores>,
}

impl BlockViews {
    /// While there is none, no attachment has to be looked at.
    #[inline]
    pub fn any(&self) -> bool {
        self.count.load(Relaxed) > 0
    }

    /// While none can be a storage image, no descriptor has to be looked at.
    #[inline]
    pub fn any_for_storage(&self) -> bool {
        self.storage_count.load(Relaxed) > 0
    }

    pub fn get(&self, view: vk::ImageView) -> Option<Arc<BlockView>> {
        self.all.get(view)
    }

    /// `None` if `pipeline` stores to no image. A null one stands for shader objects.
    pub fn stores_of(&self, pipeline: vk::Pipeline) -> Option<Arc<ImageStores>> {
        match pipeline.is_null() {
            true => Some(Arc::new(ImageStores::Anywhere)),
            false => self.pipelines.get(pipeline),
        }
    }

    pub(in crate::objects) fn insert(&self, handle: vk::ImageView, view: BlockView) {
        view.substitute.has_storage_view.fetch_or(view.is_storage, Relaxed);
        self.count.fetch_add(1, Relaxed);
        self.storage_count.fetch_add(view.is_storage.into(), Relaxed);
        self.all.insert(handle, view);
    }

    pub(in crate::objects) fn remove(&self, handle: vk::ImageView) {
        let Some(view) = self.any().then(|| self.get(handle)).flatten() else { return };
        let is_gone = self.all.remove(handle).is_some();
        self.count.fetch_sub(1, Relaxed);
        self.storage_count.fetch_sub(view.is_storage.into(), Relaxed);
        if is_gone && view.is_storage {
            self.sets.lock().retain(|_, descriptors| {
                descriptors.retain(|_, it| it.as_ptr() != Arc::as_ptr(&view));
                !descriptors.is_empty()
            });
        }
    }

    /// The views that a set has as storage images, each with its binding and element.
    pub fn in_set(&self, set: vk::DescriptorSet) -> Vec<((u32, u32), Arc<BlockView>)> {
        let sets = self.sets.lock();
        let descriptors = sets.get(&set).into_iter().flatten();
        descriptors.filter_map(|(&place, view)| Some((place, view.upgrade()?))).collect()
    }

    /// Replaces some `elements` of a binding by those of `views`.
    fn replace(
        &self,
        (set, binding, elements): (vk::DescriptorSet, u32, Range<u32>),
        views: Vec<(u32, Weak<BlockView>)>,
    ) {
        let mut sets = self.sets.lock();
        if let Some(descriptors) = sets.get_mut(&set) {
            descriptors.retain(|place, _| place.0 != binding || !elements.contains(&place.1));
        }
        for (element, view) in views {
            sets.entry(set).or_default().insert((binding, element), view);
        }
    }

    /// Takes note of a write, or of a template's entry.
    ///
    /// # Safety
    ///
    /// `run` must be of the application's current call.
    pub unsafe fn note_write(&self, set: vk::DescriptorSet, run: Run) {
        if run.kind != vk::DescriptorType::STORAGE_IMAGE {
            return;
        }
        let (mut views, mut end) = (Vec::new(), run.element);
        // SAFETY: `run` leads to as many descriptors as it counts.
        for value in unsafe { run.values() } {
            if let Value::Image(image) = value {
                views.extend(self.get(image.image_view).map(|it| (end, Arc::downgrade(&it))));
            }
            end += 1;
        }
        self.replace((set, run.binding, run.element..end), views);
    }

    /// A new set may have the handle of one that was freed.
    pub fn note_new_sets(&self, new: &[vk::DescriptorSet]) {
        if self.any_for_storage() {
            let mut sets = self.sets.lock();
            new.iter().for_each(|set| _ = sets.remove(set));
        }
    }
}

impl Objects {
    pub fn warn_of_unseen_stores(&self) {
        self.rules.substitutes.iter().for_each(|it| self.gpu.warn_inexact(it.unseen_stores()));
    }

    /// Takes note of the block-texel views among the descriptors of a `copy`.
    pub fn note_copied_block_views(&self, copy: &vk::CopyDescriptorSet) {
        let (count, mut copied) = (copy.descriptor_count, Vec::new());
        for ((binding, element), view) in self.block_views.in_set(copy.src_set) {
            let index = element.checked_sub(copy.src_array_element).filter(|&it| it < count);
            let may_meet = if binding > copy.src_binding { count > 1 } else { element > 0 };
            if binding == copy.src_binding {
                copied.extend(index.map(|it| (copy.dst_array_element + it, Arc::downgrade(&view))));
            } else if may_meet {
                // Only the set's layout could tell whether the copy or the write ran on this far.
                self.warn_of_unseen_stores();
            }
        }
        let elements = copy.dst_array_element..copy.dst_array_element + count;
        self.block_views.replace((copy.dst_set, copy.dst_binding, elements), copied);
    }

    /// Points a view's create info at the part that serves it.
    pub(in crate::objects) unsafe fn use_part(
        &self,
        arena: &Arena,
        info: &mut vk::ImageViewCreateInfo,
    ) -> VkResult<Option<BlockView>> {
        type OwnUsage<'a> = vk::ImageViewUsageCreateInfo<'a>;

        let Some(rules) = &self.rules.substitutes else { return Ok(None) };
        let Some(substitute) = self.substitute(info.image) else { return Ok(None) };
        let (format, range) = (info.format, info.subresource_range);
        let decoded = substitute.decoded.iter().find_map(|(image, decoding)| {
            Some((*image, decoding.views.iter().find(|view| view.0 == format)?.1))
        });
        if let Some(decoded) = decoded {
            let (image, own) = &substitute.decoded[0];
            if format != own.views[0].0 && decoded == (*image, own.views[0].1) {
                let kept = substitute.shape.format;
                log!(self.gpu.log, Warn, "a view in {format:?} shows {kept:?}: none was expected");
            }
            (info.image, info.format) = decoded;
            info.components = rules.swizzle(format, info.components);
            // SAFETY: `info` has a valid chain.
            return unsafe { chain::remove::<OwnUsage>(arena, &mut info.p_next) }.map(|_| None);
        }
        let image = substitute.block_images().get(range.base_mip_level as usize);
        info.image =
            *image.filter(|_| rules.substitute_format(format).is_none()).ok_or_else(|| {
                let image = substitute.shape.format;
                self.gpu.refuse(format_args!(
                    "an image in {image:?} was not made for views in {format:?}"
                ))
            })?;
        info.subresource_range = range.base_mip_level(0).level_count(1);
        // SAFETY: `info` has a valid chain.
        let own = unsafe {
            // The view has one level, so no least level of detail matters.
            chain::remove::<vk::ImageViewMinLodCreateInfoEXT>(arena, &mut info.p_next)?;
            chain::edit::<OwnUsage>(arena, &mut info.p_next)?
        };
        let usage = own.map_or(substitute.usage, |own| {
            own.usage = block_usage(own.usage);
            own.usage
        });
        Ok(Some(BlockView {
            level: range.base_mip_level,
            layers: substitute.shape.layers_in(range.base_array_layer, range.layer_count),
            is_storage: usage.contains(vk::ImageUsageFlags::STORAGE),
            substitute,
        }))
    }
}
