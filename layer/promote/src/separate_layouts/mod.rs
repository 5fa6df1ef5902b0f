//! `VK_KHR_separate_depth_stencil_layouts`. The driver keeps every depth or stencil image in
//! `VK_IMAGE_LAYOUT_GENERAL`, which allows all that any pair of layouts does.
//!
//! What is left of a transition is to discard contents. The driver can do that only to both aspects,
//! so a discard of one is dropped, and [`first_uses`] makes up for it where the image had no layout yet.
//! [`descriptor_layouts`](crate::descriptor_layouts) serves descriptors.

mod barriers;
mod first_uses;
mod render_passes;

use std::sync::Arc;

use vkmend_policy::{Driver, Extension, Feature};
use vkmend_vk::log::Log;
use vkmend_vk::passes::DEPTH_AND_STENCIL as BOTH;
use vkmend_vk::vk::{self, ImageAspectFlags as Aspects, ImageLayout as Layout};
use vkmend_vk::{HandleMap, VkResult, commands, service};

use self::first_uses::FirstUses;
use self::render_passes::{Framebuffer, RenderPass, View};
use crate::part::{Beneath, Part, State};
use crate::version;

pub const PART: Part = Part {
    extension: Some((Extension::VK_KHR_separate_depth_stencil_layouts, 1)),
    core_minor: 2,
    feature: Some(Feature::separateDepthStencilLayouts),
    can_serve,
    ..version::part_with::<SeparateLayouts>(&[
        barriers::HOOKS,
        first_uses::HOOKS,
        render_passes::HOOKS,
    ])
};

/// Later extensions name layouts in commands that have no hook here. No known driver has one of them
/// without separate layouts.
fn can_serve(driver: &Driver) -> bool {
    let later = [
        Extension::VK_KHR_copy_commands2,
        Extension::VK_KHR_dynamic_rendering,
        Extension::VK_KHR_maintenance6,
        Extension::VK_KHR_synchronization2,
    ];
    (vk::API_VERSION_1_1..vk::API_VERSION_1_2).contains(&driver.api_version)
        && !later.iter().any(|it| driver.has(it))
}

/// Whether an image in this layout has yet to get one from a transition.
fn is_initial(layout: Layout) -> bool {
    matches!(layout, Layout::UNDEFINED | Layout::PREINITIALIZED)
}

/// The layout that the driver has for `aspects`, where the application names `layout`.
fn held(aspects: Aspects, layout: Layout) -> Layout {
    if aspects.intersects(BOTH) && !is_initial(layout) { Layout::GENERAL } else { layout }
}

commands! {
    struct Next {
        allocate_command_buffers, begin_command_buffer, cmd_begin_render_pass,
        cmd_begin_render_pass2, cmd_blit_image, cmd_clear_depth_stencil_image,
        cmd_copy_buffer_to_image, cmd_copy_image, cmd_copy_image_to_buffer, cmd_execute_commands,
        cmd_pipeline_barrier, cmd_wait_events, create_command_pool, create_framebuffer,
        create_image, create_image_view, create_render_pass, create_render_pass2,
        destroy_command_pool, destroy_framebuffer, destroy_image, destroy_image_view,
        destroy_render_pass, end_command_buffer, get_device_queue, get_device_queue2, queue_submit,
    }
}

struct SeparateLayouts {
    next: Next,
    device: vk::Device,
    log: Arc<Log>,
    first_uses: FirstUses,
    /// Those of images that have both aspects.
    views: HandleMap<View>,
    framebuffers: HandleMap<Framebuffer>,
    /// Those that discard such an image.
    render_passes: HandleMap<RenderPass>,
}

service!(SeparateLayouts, log);

impl State for SeparateLayouts {
    unsafe fn new(beneath: &Beneath) -> VkResult<Self> {
        Ok(Self {
            next: Next::load(beneath.lookup),
            device: beneath.device,
            log: beneath.log.clone(),
            first_uses: FirstUses::default(),
            views: HandleMap::new(),
            framebuffers: HandleMap::new(),
            render_passes: HandleMap::new(),
        })
    }
}
