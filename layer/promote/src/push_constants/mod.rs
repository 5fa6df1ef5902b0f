//! 256 bytes of push constants, where the driver has 128.
//!
//! A pipeline layout is *large* if a range ends past the driver's limit. Its ranges are cut there, and
//! the driver's last 8 bytes hold a device address. Each push through such a layout writes a copy of
//! all 256 bytes to memory of the command buffer's, and pushes its address. The shaders of the
//! layout's pipelines read there whatever does not end before the address.

mod memory;
mod pipelines;
mod recording;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Extension, Feature};
use vkmend_vk::log::Log;
use vkmend_vk::{Allocator, HandleMap, VkResult, commands, hooks, raw, service, vk};

use crate::Request;
use crate::part::{Beneath, Part, State};

const OFFERED_BYTES: u32 = 256;
/// What Vulkan requires of every driver, and all that the part asks of one.
const DRIVER_BYTES: u32 = 128;
const ADDRESS_OFFSET: u32 = DRIVER_BYTES - size_of::<vk::DeviceAddress>() as u32;

/// A shader that has such push constants reads them as it would from a storage buffer.
const SMALL_TYPES: [(Feature, Feature); 2] = [
    (Feature::storagePushConstant8, Feature::storageBuffer8BitAccess),
    (Feature::storagePushConstant16, Feature::storageBuffer16BitAccess),
];

pub const PART: Part = Part {
    setting: Some(&Setting::switch("push_constants")),
    is_missing: |_, driver| driver.limits.max_push_constants_size < OFFERED_BYTES,
    can_serve: |driver| {
        driver.api_version >= vk::API_VERSION_1_1
            && !driver.has_1_0_instance
            && driver.has(Feature::bufferDeviceAddress)
            && driver.has_any("VK_VERSION_1_2|VK_KHR_buffer_device_address")
    },
    show,
    // A limit needs no enabling, so any device may use it.
    is_used: |_, _, _| true,
    enable,
    ..Part::with_state::<PushConstants>(
        "push-constants",
        "what lies past 120 bytes is read from a device address",
        &[HOOKS, pipelines::HOOKS, recording::HOOKS],
    )
};

fn show(driver: &mut Driver) {
    use Extension::*;
    driver.limits.max_push_constants_size = OFFERED_BYTES;
    // The first cannot be enabled beside the KHR one. Each other has push constants with no pipeline
    // layout, or in a form that the pass does not follow.
    let hidden = [
        VK_EXT_buffer_device_address,
        VK_EXT_descriptor_heap,
        VK_EXT_device_generated_commands,
        VK_EXT_shader_object,
        VK_KHR_shader_untyped_pointers,
    ];
    hidden.into_iter().for_each(|name| driver.hide_extension(name));
    for (pushed, stored) in SMALL_TYPES {
        if !driver.has(stored) {
            driver.features.remove(&pushed);
        }
    }
}

fn enable(request: &mut Request, driver: &Driver) {
    let extension = Extension::VK_KHR_buffer_device_address;
    request.extensions.extend(driver.has(extension).then_some(extension));
    request.features.insert(Feature::bufferDeviceAddress);
    for (pushed, stored) in SMALL_TYPES {
        if request.features.contains(&pushed) {
            request.features.insert(stored);
        }
    }
}

commands! {
    struct Next {
        allocate_command_buffers, begin_command_buffer, cmd_push_constants, cmd_push_constants2,
        create_compute_pipelines, create_graphics_pipelines, create_pipeline_layout,
        create_ray_tracing_pipelines_khr, create_shader_module, destroy_command_pool,
        destroy_pipeline_layout, destroy_shader_module, end_command_buffer, free_command_buffers,
    }
}

struct PushConstants {
    next: Next,
    log: Arc<Log>,
    /// Until it has, a push goes straight down.
    has_had_large_layout: AtomicBool,
    /// Each large layout, with the stages that have the address.
    layouts: HandleMap<vk::ShaderStageFlags>,
    /// The code of each module whose push constants reach the address.
    modules: HandleMap<Box<[u32]>>,
    buffers: recording::Buffers,
    memory: memory::Memory,
}

service!(PushConstants, log);

impl State for PushConstants {
    unsafe fn new(beneath: &Beneath) -> VkResult<Self> {
        Ok(Self {
            next: Next::load(beneath.lookup),
            log: beneath.log.clone(),
            has_had_large_layout: AtomicBool::new(false),
            layouts: HandleMap::new(),
            modules: HandleMap::new(),
            buffers: recording::Buffers::default(),
            memory: memory::Memory::new(beneath),
        })
    }
}

impl PushConstants {
    fn may_have_large_layouts(&self) -> bool {
        self.has_had_large_layout.load(Ordering::Relaxed)
    }

    /// The stages that have the address, if `layout` is large.
    fn stages_with_address(&self, layout: vk::PipelineLayout) -> Option<vk::ShaderStageFlags> {
        self.may_have_large_layouts().then(|| self.layouts.get(layout))?.map(|stages| *stages)
    }
}

/// The ranges that the driver gets for those of a large layout, and the stages that have the address.
/// Each byte before the address keeps its stages, so the application's pushes there stay valid.
fn cut(ranges: &[vk::PushConstantRange]) -> (Vec<vk::PushConstantRange>, vk::ShaderStageFlags) {
    let (mut ranges, mut stages) = (ranges.to_vec(), vk::ShaderStageFlags::empty());
    for range in ranges.iter_mut().filter(|it| it.offset + it.size > ADDRESS_OFFSET) {
        range.offset = range.offset.min(ADDRESS_OFFSET);
        range.size = DRIVER_BYTES - range.offset;
        stages |= range.stage_flags;
    }
    (ranges, stages)
}

hooks!(
    unsafe fn create_pipeline_layout(
        part: &PushConstants,
        device: vk::Device,
        info: *const vk::PipelineLayoutCreateInfo,
        allocator: Allocator,
        out: *mut vk::PipelineLayout,
    ) -> VkResult<()> {
        let create = part.next.create_pipeline_layout;
        // SAFETY: `info` has as many ranges as it counts, and the driver has written `out` once it
        // succeeds.
        unsafe {
            let given =
                raw::slice((*info).p_push_constant_ranges, (*info).push_constant_range_count);
            if given.iter().all(|it| it.offset + it.size <= DRIVER_BYTES) {
                return create(device, info, allocator, out).result();
            }
            let (ranges, stages) = cut(given);
            create(device, &(*info).push_constant_ranges(&ranges), allocator, out).result()?;
            part.layouts.insert(*out, stages);
        }
        part.has_had_large_layout.store(true, Ordering::Relaxed);
        Ok(())
    }

    unsafe fn destroy_pipeline_layout(
        part: &PushConstants,
        device: vk::Device,
        layout: vk::PipelineLayout,
        allocator: Allocator,
    ) {
        part.layouts.remove(layout);
        // SAFETY: `layout` and `allocator` go down as they came.
        unsafe { (part.next.destroy_pipeline_layout)(device, layout, allocator) }
    }
);
