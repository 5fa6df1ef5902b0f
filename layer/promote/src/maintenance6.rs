//! `VK_KHR_maintenance6`: the second versions of the commands that bind descriptors, a null index buffer,
//! and a result for each binding of memory.

use std::ffi::c_void;
use std::sync::Arc;

use vkmend_policy::{Driver, Extension, Feature, Property};
use vkmend_vk::log::Log;
use vkmend_vk::vk::{self, Handle, PipelineBindPoint as BindPoint, ShaderStageFlags as Stages};
use vkmend_vk::{Arena, VkResult, chain, commands, hooks, log, raw, service};

use crate::host_buffer::HostBuffers;
use crate::maintenance;
use crate::part::{Beneath, Part, State};
use crate::zero_index::ZeroIndex;

pub const PART: Part = Part {
    extension: Some((Extension::VK_KHR_maintenance6, 1)),
    core_minor: 4,
    feature: Some(Feature::maintenance6),
    show,
    brings: &[
        commands::cmd_bind_descriptor_sets2.command(),
        commands::cmd_push_constants2.command(),
        commands::cmd_push_descriptor_set2.command(),
        commands::cmd_push_descriptor_set_with_template2.command(),
        commands::cmd_set_descriptor_buffer_offsets2_ext.command(),
        commands::cmd_bind_descriptor_buffer_embedded_samplers2_ext.command(),
    ],
    ..maintenance::<Maintenance6>("newer commands become older ones", &[HOOKS])
};

fn show(driver: &mut Driver) {
    /// No format has more planes.
    const MOST_DESCRIPTORS: u64 = 3;
    driver
        .properties
        .entry(Property::maxCombinedImageSamplerDescriptorCount)
        .or_insert(MOST_DESCRIPTORS);
    driver.properties.insert(Property::blockTexelViewCompatibleMultipleLayers, 0);
    // It lets the second versions describe a layout where the first need its handle.
    driver.features.remove(&Feature::dynamicPipelineLayout);
}

commands! {
    struct Calls {
        bind_buffer_memory2, bind_image_memory2, cmd_bind_index_buffer, cmd_bind_index_buffer2,
        cmd_bind_descriptor_sets, cmd_push_constants,
        cmd_push_descriptor_set, cmd_push_descriptor_set_with_template,
        cmd_set_descriptor_buffer_offsets_ext, cmd_bind_descriptor_buffer_embedded_samplers_ext,
    }
}

struct Maintenance6 {
    calls: Calls,
    maker: HostBuffers,
    zero: ZeroIndex,
    has_ray_tracing: bool,
    log: Arc<Log>,
}

service!(Maintenance6, log);

impl State for Maintenance6 {
    unsafe fn new(beneath: &Beneath) -> VkResult<Self> {
        Ok(Self {
            calls: Calls::load(beneath.lookup),
            maker: HostBuffers::new(beneath),
            zero: ZeroIndex::default(),
            has_ray_tracing: beneath.driver.has(Extension::VK_KHR_ray_tracing_pipeline),
            log: beneath.log.clone(),
        })
    }
}

impl Maintenance6 {
    /// Those that any of `stages` belongs to.
    fn bind_points(&self, stages: Stages) -> impl Iterator<Item = BindPoint> {
        let rays = Stages::RAYGEN_KHR
            | Stages::ANY_HIT_KHR
            | Stages::CLOSEST_HIT_KHR
            | Stages::MISS_KHR
            | Stages::INTERSECTION_KHR
            | Stages::CALLABLE_KHR;
        let all = [
            (BindPoint::GRAPHICS, Stages::ALL_GRAPHICS | Stages::TASK_EXT | Stages::MESH_EXT),
            (BindPoint::COMPUTE, Stages::COMPUTE),
            (BindPoint::RAY_TRACING_KHR, if self.has_ray_tracing { rays } else { Stages::empty() }),
        ];
        all.into_iter().filter(move |it| it.1.intersects(stages)).map(|it| it.0)
    }

    /// Takes the place of a command that binds a null index buffer.
    unsafe fn bind_zero(&self, buffer: vk::CommandBuffer, kind: vk::IndexType) {
        match self.zero.buffer(&self.maker) {
            // SAFETY: `zero` is an index buffer, which lives as long as the device.
            Ok(zero) => unsafe { (self.calls.cmd_bind_index_buffer)(buffer, zero, 0, kind) },
            Err(error) => log!(self.log, Error, "a null index buffer is not bound: {error}"),
        }
    }
}

/// Binds all of `infos` in one call, unless one asks for its own result. `head` finds an info's chain.
unsafe fn bind_memory<Info: Copy>(
    infos: &[Info],
    head: fn(&mut Info) -> &mut *const c_void,
    bind: impl Fn(u32, *const Info) -> vk::Result,
) -> VkResult<()> {
    let arena = Arena::default();
    let infos = arena.keep_all(infos);
    // SAFETY: each of `infos` has a valid chain, of which only copies are written.
    let take = |info| unsafe { chain::remove::<vk::BindMemoryStatusKHR>(&arena, head(info)) };
    let statuses = infos.iter_mut().map(take).collect::<VkResult<Vec<_>>>()?;
    if statuses.iter().all(Option::is_none) {
        return bind(infos.len() as u32, infos.as_ptr()).result();
    }
    let mut outcome = Ok(());
    for (info, status) in infos.iter().zip(statuses) {
        let result = bind(1, info);
        // SAFETY: `pResult` is there to be written.
        status.inspect(|it| unsafe { it.p_result.write(result) });
        outcome = outcome.and(result.result());
    }
    outcome
}

hooks!(
    unsafe fn bind_buffer_memory2(
        part: &Maintenance6,
        device: vk::Device,
        count: u32,
        infos: *const vk::BindBufferMemoryInfo,
    ) -> VkResult<()> {
        // SAFETY: `infos` has `count` valid structures, whose copies go down.
        unsafe {
            let bind = |count, infos| (part.calls.bind_buffer_memory2)(device, count, infos);
            bind_memory(raw::slice(infos, count), |it| &mut it.p_next, bind)
        }
    }

    unsafe fn bind_image_memory2(
        part: &Maintenance6,
        device: vk::Device,
        count: u32,
        infos: *const vk::BindImageMemoryInfo,
    ) -> VkResult<()> {
        // SAFETY: `infos` has `count` valid structures, whose copies go down.
        unsafe {
            let bind = |count, infos| (part.calls.bind_image_memory2)(device, count, infos);
            bind_memory(raw::slice(infos, count), |it| &mut it.p_next, bind)
        }
    }

    unsafe fn cmd_bind_index_buffer(
        part: &Maintenance6,
        buffer: vk::CommandBuffer,
        indices: vk::Buffer,
        offset: vk::DeviceSize,
        kind: vk::IndexType,
    ) {
        // SAFETY: `buffer` is recording, and `indices` go down only if they are not null.
        unsafe {
            match indices.is_null() {
                true => part.bind_zero(buffer, kind),
                false => (part.calls.cmd_bind_index_buffer)(buffer, indices, offset, kind),
            }
        }
    }

    unsafe fn cmd_bind_index_buffer2(
        part: &Maintenance6,
        buffer: vk::CommandBuffer,
        indices: vk::Buffer,
        offset: vk::DeviceSize,
        size: vk::DeviceSize,
        kind: vk::IndexType,
    ) {
        // SAFETY: `buffer` is recording, and `indices` go down only if they are not null.
        unsafe {
            match indices.is_null() {
                true => part.bind_zero(buffer, kind),
                false => (part.calls.cmd_bind_index_buffer2)(buffer, indices, offset, size, kind),
            }
        }
    }

    unsafe fn cmd_bind_descriptor_sets2(
        part: &Maintenance6,
        buffer: vk::CommandBuffer,
        info: *const vk::BindDescriptorSetsInfoKHR,
    ) {
        // SAFETY: `info` is valid, and its members are the older command's arguments.
        unsafe {
            let it = &*info;
            for point in part.bind_points(it.stage_flags) {
                (part.calls.cmd_bind_descriptor_sets)(
                    buffer,
                    point,
                    it.layout,
                    it.first_set,
                    it.descriptor_set_count,
                    it.p_descriptor_sets,
                    it.dynamic_offset_count,
                    it.p_dynamic_offsets,
                );
            }
        }
    }

    unsafe fn cmd_push_constants2(
        part: &Maintenance6,
        buffer: vk::CommandBuffer,
        info: *const vk::PushConstantsInfoKHR,
    ) {
        // SAFETY: `info` is valid, and its members are the older command's arguments.
        unsafe {
            let vk::PushConstantsInfoKHR { layout, stage_flags, offset, size, p_values, .. } =
                *info;
            (part.calls.cmd_push_constants)(buffer, layout, stage_flags, offset, size, p_values)
        }
    }

    unsafe fn cmd_push_descriptor_set2(
        part: &Maintenance6,
        buffer: vk::CommandBuffer,
        info: *const vk::PushDescriptorSetInfoKHR,
    ) {
        let next = part.calls.cmd_push_descriptor_set;
        // SAFETY: `info` is valid, and its members are the older command's arguments.
        unsafe {
            let it = &*info;
            for point in part.bind_points(it.stage_flags) {
                next(
                    buffer,
                    point,
                    it.layout,
                    it.set,
                    it.descriptor_write_count,
                    it.p_descriptor_writes,
                );
            }
        }
    }

    unsafe fn cmd_push_descriptor_set_with_template2(
        part: &Maintenance6,
        buffer: vk::CommandBuffer,
        info: *const vk::PushDescriptorSetWithTemplateInfoKHR,
    ) {
        let next = part.calls.cmd_push_descriptor_set_with_template;
        // SAFETY: `info` is valid, and its members are the older command's arguments.
        unsafe {
            let it = &*info;
            next(buffer, it.descriptor_update_template, it.layout, it.set, it.p_data)
        }
    }

    unsafe fn cmd_set_descriptor_buffer_offsets2_ext(
        part: &Maintenance6,
        buffer: vk::CommandBuffer,
        info: *const vk::SetDescriptorBufferOffsetsInfoEXT,
    ) {
        let next = part.calls.cmd_set_descriptor_buffer_offsets_ext;
        // SAFETY: `info` is valid, and its members are the older command's arguments.
        unsafe {
            let it = &*info;
            for point in part.bind_points(it.stage_flags) {
                next(
                    buffer,
                    point,
                    it.layout,
                    it.first_set,
                    it.set_count,
                    it.p_buffer_indices,
                    it.p_offsets,
                );
            }
        }
    }

    unsafe fn cmd_bind_descriptor_buffer_embedded_samplers2_ext(
        part: &Maintenance6,
        buffer: vk::CommandBuffer,
        info: *const vk::BindDescriptorBufferEmbeddedSamplersInfoEXT,
    ) {
        let next = part.calls.cmd_bind_descriptor_buffer_embedded_samplers_ext;
        // SAFETY: `info` is valid, and its members are the older command's arguments.
        unsafe {
            let it = &*info;
            part.bind_points(it.stage_flags)
                .for_each(|point| next(buffer, point, it.layout, it.set));
        }
    }
);
