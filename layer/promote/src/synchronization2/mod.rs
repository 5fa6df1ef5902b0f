//! `VK_KHR_synchronization2`, as the original commands, masks and layouts.
//!
//! The feature also loosens the rules of the original commands, so those are hooked too.
//! [`descriptor_layouts`](crate::descriptor_layouts) serves descriptors.

mod barriers;
mod masks;
mod objects;
mod render_passes;
mod submits;

use std::sync::Arc;

use vkmend_policy::{Driver, Extension, Feature};
use vkmend_vk::hooks::Command;
use vkmend_vk::log::Log;
use vkmend_vk::{HandleMap, VkResult, commands, service, vk};

use self::masks::PreRasterization;
use crate::part::{Beneath, Part, State};
use crate::{Request, version};

pub const PART: Part = Part {
    extension: Some((Extension::VK_KHR_synchronization2, 1)),
    feature: Some(Feature::synchronization2),
    show,
    enable,
    brings: COMMANDS,
    ..version::part_with::<Synchronization2>(&[
        barriers::HOOKS,
        objects::HOOKS,
        render_passes::HOOKS,
        submits::HOOKS,
    ])
};

const SEPARATE_LAYOUTS: Feature = Feature::separateDepthStencilLayouts;

const COMMANDS: &[Command] = &[
    commands::cmd_pipeline_barrier2.command(),
    commands::cmd_reset_event2.command(),
    commands::cmd_set_event2.command(),
    commands::cmd_wait_events2.command(),
    commands::cmd_write_timestamp2.command(),
    commands::queue_submit2.command(),
];

/// Beside synchronization2 each has more commands, or takes a layout where no hook looks.
fn show(driver: &mut Driver) {
    driver.hide_extension(Extension::VK_AMD_buffer_marker);
    driver.hide_extension(Extension::VK_EXT_descriptor_buffer);
    driver.hide_extension(Extension::VK_NV_device_diagnostic_checkpoints);
}

fn enable(request: &mut Request, driver: &Driver) {
    const EXTENSIONS: [Extension; 2] =
        [Extension::VK_KHR_create_renderpass2, Extension::VK_KHR_separate_depth_stencil_layouts];
    // The layer's own would cost every depth image its optimal layouts.
    if driver.has(SEPARATE_LAYOUTS) && !driver.promoted_features.contains(&SEPARATE_LAYOUTS) {
        request.features.insert(SEPARATE_LAYOUTS);
        request.extensions.extend(EXTENSIONS.into_iter().filter(|it| driver.has(it)));
    }
}

commands! {
    struct Next {
        cmd_begin_rendering, cmd_pipeline_barrier, cmd_reset_event, cmd_set_event, cmd_wait_events,
        cmd_write_timestamp, create_buffer, create_event, create_framebuffer, create_image,
        create_image_view, create_render_pass, create_render_pass2, destroy_buffer, destroy_image,
        get_device_image_memory_requirements, queue_submit,
    }
}

struct Synchronization2 {
    next: Next,
    log: Arc<Log>,
    shaders: PreRasterization,
    has_timelines: bool,
    has_separate_layouts: bool,
    /// Those that can be attachments.
    depth_stencil_formats: Vec<vk::Format>,
    /// The mask of every physical device in the device's group.
    all_devices: u32,
    concurrent_buffers: HandleMap<()>,
    concurrent_images: HandleMap<()>,
}

service!(Synchronization2, log);

impl State for Synchronization2 {
    unsafe fn new(beneath: &Beneath) -> VkResult<Self> {
        let attachment = vk::FormatFeatureFlags2::DEPTH_STENCIL_ATTACHMENT;
        let formats = beneath.driver.formats.iter().filter(|it| it.1.optimal.contains(attachment));
        Ok(Self {
            next: Next::load(beneath.lookup),
            log: beneath.log.clone(),
            shaders: PreRasterization::of(beneath.driver),
            has_timelines: beneath.driver.has(Feature::timelineSemaphore),
            has_separate_layouts: beneath.driver.has(SEPARATE_LAYOUTS),
            depth_stencil_formats: formats.map(|it| *it.0).collect(),
            all_devices: u32::MAX >> (u32::BITS - beneath.group_size),
            concurrent_buffers: HandleMap::new(),
            concurrent_images: HandleMap::new(),
        })
    }
}
