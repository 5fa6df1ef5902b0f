//! `VK_EXT_private_data`, as a table on the host.
//!
//! A new object has no data, though the driver may give it an old one's handle. So data is forgotten
//! when its object is destroyed; that of a pool's objects, when the handle is allocated again.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vkmend_policy::{Extension, Feature};
use vkmend_vk::log::Log;
use vkmend_vk::vk::{self, Handle, PrivateDataSlot as Slot};
use vkmend_vk::{Allocator, Lock, VkResult, commands, hooks, raw, service};

use crate::part::{Beneath, Part, State};
use crate::version;

pub const PART: Part = Part {
    extension: Some((Extension::VK_EXT_private_data, 1)),
    feature: Some(Feature::privateData),
    brings: COMMANDS,
    ..version::part_with::<PrivateData>(&[HOOKS, destroying::HOOKS])
};

const COMMANDS: &[hooks::Command] = &[
    commands::create_private_data_slot.command(),
    commands::destroy_private_data_slot.command(),
    commands::get_private_data.command(),
    commands::set_private_data.command(),
];

commands! {
    struct Next {
        allocate_command_buffers, allocate_descriptor_sets, destroy_swapchain_khr,
        get_swapchain_images_khr, set_debug_utils_object_name_ext, set_debug_utils_object_tag_ext,
    }
}

type Values = SmallVec<[(Slot, u64); 2]>;

struct PrivateData {
    next: Next,
    destroy: destroying::Next,
    log: Arc<Log>,
    /// Slots are numbered from 1, and no number is used again.
    slots_made: AtomicU64,
    values: Lock<FxHashMap<(vk::ObjectType, u64), Values>>,
}

service!(PrivateData, log);

impl State for PrivateData {
    unsafe fn new(beneath: &Beneath) -> VkResult<Self> {
        Ok(Self {
            next: Next::load(beneath.lookup),
            destroy: destroying::Next::load(beneath.lookup),
            log: beneath.log.clone(),
            slots_made: AtomicU64::new(0),
            values: Lock::default(),
        })
    }
}

impl PrivateData {
    /// Most programs that enable the feature never make a slot, and they take no lock here.
    fn is_in_use(&self) -> bool {
        self.slots_made.load(Ordering::Relaxed) > 0
    }

    fn forget<H: Handle + Copy>(&self, objects: &[H]) {
        if self.is_in_use() {
            let mut values = self.values.lock();
            objects.iter().for_each(|it| _ = values.remove(&(H::TYPE, it.as_raw())));
        }
    }
}

hooks!(
    unsafe fn create_private_data_slot(
        part: &PrivateData,
        _device: vk::Device,
        _info: *const vk::PrivateDataSlotCreateInfo,
        _allocator: Allocator,
        out: *mut Slot,
    ) -> VkResult<()> {
        // SAFETY: `out` is there to be written.
        unsafe { out.write(Slot::from_raw(part.slots_made.fetch_add(1, Ordering::Relaxed) + 1)) };
        Ok(())
    }

    unsafe fn destroy_private_data_slot(
        part: &PrivateData,
        _device: vk::Device,
        slot: Slot,
        _allocator: Allocator,
    ) {
        part.forget(&[slot]);
        part.values.lock().retain(|_, values| {
            values.retain(|it| it.0 != slot);
            !values.is_empty()
        });
    }

    unsafe fn set_private_data(
        part: &PrivateData,
        _device: vk::Device,
        kind: vk::ObjectType,
        object: u64,
        slot: Slot,
        data: u64,
    ) -> VkResult<()> {
        let mut all = part.values.lock();
        let values = all.entry((kind, object)).or_default();
        values.retain(|it| it.0 != slot);
        values.push((slot, data));
        Ok(())
    }

    unsafe fn get_private_data(
        part: &PrivateData,
        _device: vk::Device,
        kind: vk::ObjectType,
        object: u64,
        slot: Slot,
        out: *mut u64,
    ) {
        let all = part.values.lock();
        let found =
            all.get(&(kind, object)).and_then(|values| values.iter().find(|it| it.0 == slot));
        // SAFETY: `out` is there to be written.
        unsafe { out.write(found.map_or(0, |it| it.1)) };
    }

    unsafe fn allocate_command_buffers(
        part: &PrivateData,
        device: vk::Device,
        info: *const vk::CommandBufferAllocateInfo,
        out: *mut vk::CommandBuffer,
    ) -> VkResult<()> {
        // SAFETY: the driver has written as many handles to `out` as `info` counts once it succeeds.
        unsafe {
            (part.next.allocate_command_buffers)(device, info, out).result()?;
            part.forget(raw::slice(out, (*info).command_buffer_count));
        }
        Ok(())
    }

    unsafe fn allocate_descriptor_sets(
        part: &PrivateData,
        device: vk::Device,
        info: *const vk::DescriptorSetAllocateInfo,
        out: *mut vk::DescriptorSet,
    ) -> VkResult<()> {
        // SAFETY: the driver has written as many handles to `out` as `info` counts once it succeeds.
        unsafe {
            (part.next.allocate_descriptor_sets)(device, info, out).result()?;
            part.forget(raw::slice(out, (*info).descriptor_set_count));
        }
        Ok(())
    }

    unsafe fn destroy_swapchain_khr(
        part: &PrivateData,
        device: vk::Device,
        swapchain: vk::SwapchainKHR,
        allocator: Allocator,
    ) {
        // SAFETY: `swapchain` is null or alive until it goes down, and the query gets room for its answer.
        unsafe {
            if part.is_in_use() && !swapchain.is_null() {
                let get = part.next.get_swapchain_images_khr;
                part.forget(
                    &raw::collect(|count, out| get(device, swapchain, count, out))
                        .unwrap_or_default(),
                );
                part.forget(&[swapchain]);
            }
            (part.next.destroy_swapchain_khr)(device, swapchain, allocator);
        }
    }

    /// The driver knows no slot.
    unsafe fn set_debug_utils_object_name_ext(
        part: &PrivateData,
        device: vk::Device,
        info: *const vk::DebugUtilsObjectNameInfoEXT,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid, and goes down as it came.
        match unsafe { (*info).object_type } {
            Slot::TYPE => Ok(()),
            // SAFETY: `info` goes down as it came.
            _ => unsafe { (part.next.set_debug_utils_object_name_ext)(device, info) }.result(),
        }
    }

    unsafe fn set_debug_utils_object_tag_ext(
        part: &PrivateData,
        device: vk::Device,
        info: *const vk::DebugUtilsObjectTagInfoEXT,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid.
        match unsafe { (*info).object_type } {
            Slot::TYPE => Ok(()),
            // SAFETY: `info` goes down as it came.
            _ => unsafe { (part.next.set_debug_utils_object_tag_ext)(device, info) }.result(),
        }
    }
);

mod destroying {
    use super::{Allocator, PrivateData, commands, hooks, vk};

    /// Hooks each command, which destroys one object of the type beside it.
    macro_rules! forgetting {
        ($($command:ident: $kind:ident,)*) => {
            commands! { pub struct Next { $($command),* } }

            hooks!($(
                unsafe fn $command(part: &PrivateData, device: vk::Device, object: vk::$kind, allocator: Allocator) {
                    part.forget(&[object]);
                    // SAFETY: `object` and `allocator` go down as they came.
                    unsafe { (part.destroy.$command)(device, object, allocator) }
                }
            )*);
        };
    }

    forgetting! {
        destroy_buffer: Buffer,
        destroy_buffer_view: BufferView,
        destroy_command_pool: CommandPool,
        destroy_descriptor_pool: DescriptorPool,
        destroy_descriptor_set_layout: DescriptorSetLayout,
        destroy_descriptor_update_template: DescriptorUpdateTemplate,
        destroy_event: Event,
        destroy_fence: Fence,
        destroy_framebuffer: Framebuffer,
        destroy_image: Image,
        destroy_image_view: ImageView,
        destroy_pipeline: Pipeline,
        destroy_pipeline_cache: PipelineCache,
        destroy_pipeline_layout: PipelineLayout,
        destroy_query_pool: QueryPool,
        destroy_render_pass: RenderPass,
        destroy_sampler: Sampler,
        destroy_sampler_ycbcr_conversion: SamplerYcbcrConversion,
        destroy_semaphore: Semaphore,
        destroy_shader_ext: ShaderEXT,
        destroy_shader_module: ShaderModule,
        free_memory: DeviceMemory,
    }
}
