//! `VK_EXT_inline_uniform_block`: each block is a uniform buffer in host memory that its pool owns.
//!
//! Shaders declare both kinds alike. The descriptor is written once, as its set is allocated, and an
//! update only copies bytes; so a block may be updated after it is bound.

mod layouts;
mod pools;
mod updates;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use vkmend_policy::{Driver, Extension, Feature, Property};
use vkmend_vk::log::Log;
use vkmend_vk::{HandleMap, VkResult, commands, service, vk};

use crate::host_buffer::HostBuffers;
use crate::part::{Beneath, Part, State};
use crate::version;

pub const PART: Part = Part {
    extension: Some((Extension::VK_EXT_inline_uniform_block, 1)),
    feature: Some(Feature::inlineUniformBlock),
    can_serve,
    show,
    enable: |request, _| _ = request.features.remove(&AFTER_BIND),
    ..version::part_with::<InlineBlocks>(&[layouts::HOOKS, pools::HOOKS, updates::HOOKS])
};

const AFTER_BIND: Feature = Feature::descriptorBindingInlineUniformBlockUpdateAfterBind;
/// In a stage and in a layout. Each takes a uniform buffer, so it is the least that Vulkan allows.
const MOST_BLOCKS: u32 = 4;
/// Within every driver's `maxUniformBufferRange`.
const MOST_BYTES: u32 = 4096;

/// OpenGL 4.3 and Direct3D 11 need 16 uniform buffers in a stage, and must not lose any.
fn can_serve(driver: &Driver) -> bool {
    driver.api_version >= vk::API_VERSION_1_1
        && driver.limits.max_per_stage_descriptor_uniform_buffers >= 16 + MOST_BLOCKS
        && driver.limits.max_descriptor_set_uniform_buffers >= 90 + MOST_BLOCKS
}

fn show(driver: &mut Driver) {
    let Driver { limits, properties, features, .. } = driver;
    features.insert(AFTER_BIND);
    limits.max_per_stage_descriptor_uniform_buffers -= MOST_BLOCKS;
    limits.max_descriptor_set_uniform_buffers -= MOST_BLOCKS;
    limits.max_per_stage_resources = limits.max_per_stage_resources.saturating_sub(MOST_BLOCKS);
    for name in [
        Property::maxPerStageDescriptorUpdateAfterBindUniformBuffers,
        Property::maxDescriptorSetUpdateAfterBindUniformBuffers,
        Property::maxPerStageUpdateAfterBindResources,
    ] {
        properties.entry(name).and_modify(|it| *it = it.saturating_sub(MOST_BLOCKS.into()));
    }
    properties.extend(
        [
            (Property::maxInlineUniformBlockSize, MOST_BYTES),
            (Property::maxInlineUniformTotalSize, MOST_BYTES * MOST_BLOCKS),
            (Property::maxPerStageDescriptorInlineUniformBlocks, MOST_BLOCKS),
            (Property::maxPerStageDescriptorUpdateAfterBindInlineUniformBlocks, MOST_BLOCKS),
            (Property::maxDescriptorSetInlineUniformBlocks, MOST_BLOCKS),
            (Property::maxDescriptorSetUpdateAfterBindInlineUniformBlocks, MOST_BLOCKS),
        ]
        .map(|(name, value)| (name, value.into())),
    );
    // Its blocks lie in the application's own buffers.
    driver.hide_extension(Extension::VK_EXT_descriptor_buffer);
}

commands! {
    struct Next {
        allocate_descriptor_sets, create_descriptor_pool, create_descriptor_set_layout,
        create_descriptor_update_template, destroy_descriptor_pool, destroy_descriptor_set_layout,
        destroy_descriptor_update_template, free_descriptor_sets, get_descriptor_set_layout_support,
        reset_descriptor_pool, update_descriptor_set_with_template, update_descriptor_sets,
    }
}

/// Its maps hold only the objects that have to do with a block.
struct InlineBlocks {
    next: Next,
    log: Arc<Log>,
    buffers: HostBuffers,
    /// Of a block's offset and size in its pool's buffer.
    alignment: u64,
    /// Whether any layout has had a block. Most programs that enable the feature make none.
    is_in_use: AtomicBool,
    layouts: HandleMap<Vec<layouts::Binding>>,
    pools: HandleMap<pools::Pool>,
    sets: HandleMap<pools::Set>,
    templates: HandleMap<updates::Template>,
}

service!(InlineBlocks, log);

impl State for InlineBlocks {
    unsafe fn new(beneath: &Beneath) -> VkResult<Self> {
        Ok(Self {
            next: Next::load(beneath.lookup),
            log: beneath.log.clone(),
            buffers: HostBuffers::new(beneath),
            // A uniform block's size is rounded up to 16 bytes.
            alignment: beneath.driver.limits.min_uniform_buffer_offset_alignment.max(16),
            is_in_use: AtomicBool::new(false),
            layouts: HandleMap::new(),
            pools: HandleMap::new(),
            sets: HandleMap::new(),
            templates: HandleMap::new(),
        })
    }
}

impl InlineBlocks {
    fn is_in_use(&self) -> bool {
        self.is_in_use.load(Ordering::Relaxed)
    }
}
