//! `VK_KHR_maintenance5`. Its two formats are optional, and stay without features. A mend gives points
//! their default size, and the runtime keeps unknown values from the driver's queries.

mod buffers;
mod copies;
mod images;
mod indices;
mod pipelines;
mod recordings;

use std::collections::BTreeMap;
use std::sync::Arc;

use vkmend_policy::driver::FormatFeatures;
use vkmend_policy::{Driver, Extension, Feature, Property};
use vkmend_vk::log::Log;
use vkmend_vk::{HandleMap, VkResult, commands, service, vk};

pub use self::buffers::narrow_usage;
use crate::host_buffer::HostBuffers;
use crate::maintenance;
use crate::part::{Beneath, Part, State};
use crate::zero_index::ZeroIndex;

pub const PART: Part = Part {
    extension: Some((Extension::VK_KHR_maintenance5, 1)),
    core_minor: 4,
    feature: Some(Feature::maintenance5),
    show,
    brings: &[
        commands::cmd_bind_index_buffer2.command(),
        commands::get_device_image_subresource_layout.command(),
        commands::get_image_subresource_layout2.command(),
        commands::get_rendering_area_granularity.command(),
    ],
    hooks_if: Some((indices::are_checked, indices::draws::HOOKS)),
    ..maintenance::<Maintenance5>(
        "newer commands become older ones",
        &[
            buffers::HOOKS,
            copies::HOOKS,
            images::HOOKS,
            indices::HOOKS,
            pipelines::HOOKS,
            recordings::HOOKS,
        ],
    )
};

fn show(driver: &mut Driver) {
    // Each promises something that an older driver does not.
    for name in [
        Property::depthStencilSwizzleOneSupport,
        Property::earlyFragmentMultisampleCoverageAfterSampleCounting,
        Property::earlyFragmentSampleMaskTestBeforeSampleCounting,
        Property::nonStrictSinglePixelWideLinesUseParallelogram,
        Property::nonStrictWideLinesUseParallelogram,
        Property::polygonModePointSize,
    ] {
        driver.properties.entry(name).or_insert(0);
    }
    // Their commands take the newer structures, and have no hooks.
    driver.hide_extension(Extension::VK_NV_copy_memory_indirect);
    driver.hide_extension(Extension::VK_NV_ray_tracing);
}

commands! {
    struct Calls {
        allocate_memory, bind_buffer_memory, bind_buffer_memory2, create_buffer, create_buffer_view,
        destroy_buffer, get_buffer_memory_requirements, get_device_buffer_memory_requirements,
        cmd_bind_descriptor_buffers_ext, cmd_bind_vertex_buffers2,

        create_image, destroy_image, create_swapchain_khr, destroy_swapchain_khr,
        get_swapchain_images_khr, get_image_subresource_layout, get_image_subresource_layout2,
        create_render_pass, destroy_render_pass, get_render_area_granularity,

        cmd_blit_image, cmd_blit_image2, cmd_copy_buffer_to_image, cmd_copy_buffer_to_image2,
        cmd_copy_image, cmd_copy_image2, cmd_copy_image_to_buffer, cmd_copy_image_to_buffer2,
        cmd_resolve_image, cmd_resolve_image2, cmd_pipeline_barrier,
        copy_image_to_image, copy_image_to_memory, copy_memory_to_image,

        cmd_bind_index_buffer, cmd_draw_indexed, cmd_draw_indexed_indirect,
        cmd_draw_indexed_indirect_count, cmd_draw_multi_indexed_ext,

        create_shader_module, destroy_shader_module, create_compute_pipelines,
        create_graphics_pipelines, create_ray_tracing_pipelines_khr,

        allocate_command_buffers, begin_command_buffer, end_command_buffer, destroy_command_pool,
        free_command_buffers,
    }
}

struct Maintenance5 {
    device: vk::Device,
    calls: Calls,
    maker: HostBuffers,
    formats: BTreeMap<vk::Format, FormatFeatures>,
    /// Whether an extension gives the driver `vkGetImageSubresourceLayout2EXT`.
    has_layout2: bool,
    checks_indices: bool,
    buffers: HandleMap<buffers::Buffer>,
    images: HandleMap<images::Image>,
    swapchains: HandleMap<images::Swapchain>,
    recordings: recordings::Recordings,
    zero: ZeroIndex,
    log: Arc<Log>,
}

service!(Maintenance5, log);

impl State for Maintenance5 {
    unsafe fn new(beneath: &Beneath) -> VkResult<Self> {
        let driver = beneath.driver;
        Ok(Self {
            device: beneath.device,
            calls: Calls::load(beneath.lookup),
            maker: HostBuffers::new(beneath),
            formats: driver.formats.clone(),
            has_layout2: driver.has(Extension::VK_EXT_host_image_copy)
                || driver.has(Extension::VK_EXT_image_compression_control),
            checks_indices: indices::are_checked(driver),
            buffers: HandleMap::new(),
            images: HandleMap::new(),
            swapchains: HandleMap::new(),
            recordings: Default::default(),
            zero: ZeroIndex::default(),
            log: beneath.log.clone(),
        })
    }
}
