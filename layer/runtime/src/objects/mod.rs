//! The application's objects as the layer knows them, and what mends make of them.

pub mod attachments;
pub mod buffers;
pub mod caches;
pub mod conversion;
mod framebuffer_cache;
pub mod framebuffers;
pub mod heaps;
pub mod images;
pub mod layouts;
pub mod mappings;
pub mod pieces;
pub mod render_pass_description;
pub mod render_passes;
pub mod rendering;
pub mod resolves;
pub mod samplers;
pub mod spares;
pub mod substitutes;
pub mod swapchains;
pub mod templates;
pub mod texel_buffers;
pub mod weak_cache;
pub mod writes;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use vkmend_vk::{HandleMap, LiveMap};

use images::{ImageDescription, ViewDescription};
use render_pass_description::RenderPassDescription;

use crate::gpu::{Gpu, Services};
use crate::vk;

/// What images and views become.
pub trait ImageRules: Send + Sync {
    fn image(&self, _image: &mut ImageDescription) {}

    fn view(&self, _view: &mut ViewDescription) {}

    /// The usage that the driver gets, wherever one is named: for an image, its stencil, a view, a
    /// swapchain or an imageless framebuffer.
    fn usage(&self, usage: vk::ImageUsageFlags) -> vk::ImageUsageFlags {
        usage
    }
}

/// What a pass becomes if one of its draws reads its attachments. Any other stays as it is.
pub trait PassRules: Send + Sync {
    /// Render passes that were compatible must still be.
    fn render_pass(&self, pass: &mut RenderPassDescription);

    fn dynamic_rendering(&self) -> DynamicRendering;

    /// The layout in which an attachment spends a pass under [`DynamicRendering::LocalRead`].
    fn local_read_layout(
        &self,
        aspect: vk::ImageAspectFlags,
        layout: vk::ImageLayout,
    ) -> vk::ImageLayout;
}

/// What serves dynamic rendering that reads its attachments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DynamicRendering {
    /// The layer leaves it alone.
    Driver,
    LocalRead,
    /// Render pass objects, which shader objects cannot draw in.
    RenderPasses,
}

#[derive(Default)]
pub struct ObjectRules {
    pub images: Vec<Arc<dyn ImageRules>>,
    pub substitutes: Option<Arc<dyn substitutes::SubstituteRules>>,
    pub passes: Option<Arc<dyn PassRules>>,
    pub resolves: Option<&'static resolves::ResolveRules>,
    /// Jobs may read buffers with any of these usages.
    pub job_inputs: vk::BufferUsageFlags,
    /// The layer's shaders may read buffers with any of these usages as storage buffers.
    pub storage_inputs: vk::BufferUsageFlags,
    /// A draw may need a job in any pass, not only in those that `passes` can make readable.
    pub jobs_in_any_pass: bool,
}

/// Fields drop in order, users before what they use.
pub struct Objects {
    pub gpu: Arc<Gpu>,
    pub rules: ObjectRules,
    pub caches: caches::Caches,
    pub templates: LiveMap<templates::Template>,
    pub layouts: HandleMap<layouts::Layout>,
    pub set_layouts: HandleMap<layouts::SetLayout>,
    own_framebuffers: framebuffer_cache::FramebufferCache,
    conversions: conversion::Conversions,
    pub framebuffers: HandleMap<framebuffers::Framebuffer>,
    pub render_passes: HandleMap<render_passes::RenderPass>,
    pub views: HandleMap<images::View>,
    images: HandleMap<images::Image>,
    pub block_views: substitutes::views::BlockViews,
    pub known_images: HandleMap<substitutes::KnownImage>,
    /// Until one of those has had several images as its parts, no barrier has to be looked at.
    pub any_has_several_images: AtomicBool,
    swapchains: HandleMap<Vec<vk::Image>>,
    buffer_sizes: LiveMap<vk::DeviceSize>,
    pub mappings: mappings::Mappings,
    /// The word of each in a size table.
    texel_buffers: LiveMap<u32>,
    /// Some sampler could tell the dummy texture from a null descriptor.
    pub any_sampler_tells_dummy: AtomicBool,
}

service!(Objects, gpu.log);

impl Objects {
    pub fn new(gpu: Arc<Gpu>, rules: ObjectRules) -> Self {
        Self {
            gpu,
            rules,
            caches: Default::default(),
            templates: LiveMap::new(),
            layouts: HandleMap::new(),
            set_layouts: HandleMap::new(),
            own_framebuffers: Default::default(),
            conversions: Default::default(),
            framebuffers: HandleMap::new(),
            render_passes: HandleMap::new(),
            views: HandleMap::new(),
            images: HandleMap::new(),
            block_views: Default::default(),
            known_images: HandleMap::new(),
            any_has_several_images: Default::default(),
            swapchains: HandleMap::new(),
            buffer_sizes: LiveMap::lasting(),
            mappings: Default::default(),
            texel_buffers: LiveMap::lasting(),
            any_sampler_tells_dummy: Default::default(),
        }
    }

    pub fn dynamic_rendering(&self) -> DynamicRendering {
        self.rules.passes.as_ref().map_or(DynamicRendering::Driver, |it| it.dynamic_rendering())
    }

    /// Whether the driver is to see no dynamic rendering.
    #[inline]
    pub fn converts_rendering(&self) -> bool {
        self.gpu.services.contains(Services::RENDERING)
    }

    pub fn defers_passes(&self) -> bool {
        self.gpu.services.contains(Services::PASSES)
    }

    #[inline]
    pub fn captures_apart(&self) -> bool {
        self.gpu.services.contains(Services::CAPTURES)
    }

    #[inline]
    pub fn keeps_stream_queries(&self) -> bool {
        self.gpu.services.contains(Services::STREAM_QUERIES)
    }

    pub fn serves_feedback(&self) -> bool {
        self.gpu.services.contains(Services::FEEDBACK)
    }

    pub fn captures_arguments(&self) -> bool {
        self.gpu.services.contains(Services::ARGUMENTS)
    }

    #[inline]
    pub fn has_size_tables(&self) -> bool {
        self.gpu.services.contains(Services::SIZE_TABLES)
    }

    pub fn follows_mappings(&self) -> bool {
        self.gpu.services.contains(Services::MAPPINGS | Services::SIZE_TABLES)
    }

    /// The bytes of a range whose size may be `VK_WHOLE_SIZE`. The layer's own buffers have no end.
    #[inline(always)]
    pub fn bytes_in(
        &self,
        buffer: vk::Buffer,
        offset: vk::DeviceSize,
        size: vk::DeviceSize,
    ) -> vk::DeviceSize {
        if size != vk::WHOLE_SIZE {
            return size;
        }
        self.buffer_size(buffer).map_or(size, |end| end.saturating_sub(offset))
    }

    /// The application's buffers have a size, and the layer's own do not.
    #[inline]
    pub fn buffer_size(&self, buffer: vk::Buffer) -> Option<vk::DeviceSize> {
        // SAFETY: the map is a lasting one, and no `buffer` is destroyed while a command uses it.
        unsafe { self.buffer_sizes.live(buffer) }.copied()
    }

    /// A buffer view's word in a size table.
    #[inline]
    pub fn texel_word(&self, view: vk::BufferView) -> u32 {
        // SAFETY: the map is a lasting one, and no `view` is destroyed while a command uses it.
        unsafe { self.texel_buffers.live(view) }.copied().unwrap_or(0)
    }

    pub fn defers_dynamic_rendering(&self) -> bool {
        self.rules.jobs_in_any_pass
            || self.converts_rendering()
            || self.dynamic_rendering() != DynamicRendering::Driver
    }

    fn image_usage(&self, usage: vk::ImageUsageFlags) -> vk::ImageUsageFlags {
        self.rules.images.iter().fold(usage, |usage, rules| rules.usage(usage))
    }
}

/// A hash that stands for `value` where comparing it whole would slow a draw. It is never zero.
pub fn fingerprint(value: &impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value) | 1
}
