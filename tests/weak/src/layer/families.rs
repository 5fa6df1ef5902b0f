//! A phone's queue families, all as the driver's first.
//!
//! The validation layer sees only that one, so graphics work in a family that cannot draw is
//! refused here.

use std::ffi::c_void;

use ash::{
    prelude::VkResult,
    vk::{self, Handle},
};

use super::{
    Scope,
    chain::{array, changed},
    objects::Allocator,
};

/// A copy of a create info whose object belongs to the one family that the driver has.
macro_rules! exclusive {
    ($info:expr, $mode:ident) => {{
        let mut info = $info;
        (info.$mode, info.queue_family_index_count) = (vk::SharingMode::EXCLUSIVE, 0);
        info
    }};
}

/// Copies of barriers, with no transfer between two of the phone's families. The release and the
/// acquire of an image both name its transition, which the release alone then makes.
macro_rules! merged {
    ($scope:ident, $buffer:ident, $first:expr, $count:expr $(, $old:ident, $new:ident)?) => {
        changed($first, $count, |mut it| {
            $(if $scope.acquires($buffer, it.src_queue_family_index, it.dst_queue_family_index)
                && it.$old != vk::ImageLayout::UNDEFINED
            {
                it.$old = it.$new;
            })?
            for family in [&mut it.src_queue_family_index, &mut it.dst_queue_family_index] {
                if $scope.is_family(*family) {
                    *family = 0;
                }
            }
            it
        })
    };
}

macro_rules! stages {
    ($first:expr, $count:expr) => {
        array($first, $count).iter().map(|it| (it.src_stage_mask | it.dst_stage_mask).as_raw())
    };
}

impl Scope {
    fn is_family(&self, index: u32) -> bool {
        (index as usize) < self.profile.queue_families.len()
    }

    fn set_family<H: Handle>(&self, handle: H, family: u32) {
        self.queues.families.lock().insert((H::TYPE, handle.as_raw()), family);
    }

    fn family_of<H: Handle>(&self, handle: H) -> u32 {
        self.queues.families.lock()[&(H::TYPE, handle.as_raw())]
    }

    fn acquires(&self, buffer: vk::CommandBuffer, from: u32, to: u32) -> bool {
        from != to && self.is_family(from) && to == self.family_of(buffer)
    }

    fn need_graphics(&self, buffer: vk::CommandBuffer, what: &str) -> VkResult<()> {
        let flags = self.profile.queue_families[self.family_of(buffer) as usize].flags;
        self.forbid_if(
            !flags.contains(vk::QueueFlags::GRAPHICS),
            &format!("{what}, in a queue family that cannot draw"),
        )
    }

    /// Reports a stage that `buffer`'s family lacks. The barrier is still recorded.
    fn check_stages(&self, buffer: vk::CommandBuffer, mut masks: impl Iterator<Item = u64>) {
        use vk::PipelineStageFlags2 as S;
        let from_vertices_to_attachments =
            2 * S::COLOR_ATTACHMENT_OUTPUT.as_raw() - S::VERTEX_INPUT.as_raw();
        let others = S::ALL_GRAPHICS
            | S::INDEX_INPUT
            | S::VERTEX_ATTRIBUTE_INPUT
            | S::PRE_RASTERIZATION_SHADERS
            | S::TRANSFORM_FEEDBACK_EXT;
        if masks.any(|mask| mask & (from_vertices_to_attachments | others.as_raw()) != 0) {
            _ = self.need_graphics(buffer, "a barrier with a graphics stage");
        }
    }
}

hooks! {
    over merged;

    vkCreateCommandPool(device: vk::Device, info: *const vk::CommandPoolCreateInfo, allocator: Allocator,
        out: *mut vk::CommandPool) -> vk::Result = |scope, next| {
        let family = (*info).queue_family_index;
        scope.forbid_if(!scope.is_family(family), &format!("a command pool of family {family}"))?;
        next(device, &(*info).queue_family_index(0), allocator, out).result()?;
        scope.set_family(*out, family);
        Ok(vk::Result::SUCCESS)
    };

    vkAllocateCommandBuffers(device: vk::Device, info: *const vk::CommandBufferAllocateInfo,
        out: *mut vk::CommandBuffer) -> vk::Result = |scope, next| {
        next(device, info, out).result()?;
        for &buffer in array(out, (*info).command_buffer_count) {
            scope.set_family(buffer, scope.family_of((*info).command_pool));
        }
        Ok(vk::Result::SUCCESS)
    };

    vkCreateBuffer(device: vk::Device, info: *const vk::BufferCreateInfo, allocator: Allocator,
        out: *mut vk::Buffer) -> vk::Result
        = |scope, next| Ok(next(device, &exclusive!(*info, sharing_mode), allocator, out));

    vkCreateImage(device: vk::Device, info: *const vk::ImageCreateInfo, allocator: Allocator,
        out: *mut vk::Image) -> vk::Result
        = |scope, next| Ok(next(device, &exclusive!(*info, sharing_mode), allocator, out));

    vkCreateSwapchainKHR(device: vk::Device, info: *const vk::SwapchainCreateInfoKHR, allocator: Allocator,
        out: *mut vk::SwapchainKHR) -> vk::Result
        = |scope, next| Ok(next(device, &exclusive!(*info, image_sharing_mode), allocator, out));

    vkGetDeviceBufferMemoryRequirements | vkGetDeviceBufferMemoryRequirementsKHR(device: vk::Device,
        info: *const vk::DeviceBufferMemoryRequirements, out: *mut c_void)
        = |scope, next| next(device, &(*info).create_info(&exclusive!(*(*info).p_create_info, sharing_mode)), out);

    vkGetDeviceImageMemoryRequirements | vkGetDeviceImageMemoryRequirementsKHR(device: vk::Device,
        info: *const vk::DeviceImageMemoryRequirements, out: *mut c_void)
        = |scope, next| next(device, &(*info).create_info(&exclusive!(*(*info).p_create_info, sharing_mode)), out);

    vkCmdPipelineBarrier(buffer: vk::CommandBuffer, src: vk::PipelineStageFlags, dst: vk::PipelineStageFlags,
        flags: u32, memory_count: u32, memory: *const c_void,
        buffer_count: u32, buffers: *const vk::BufferMemoryBarrier,
        image_count: u32, images: *const vk::ImageMemoryBarrier) = |scope, next| {
        scope.check_stages(buffer, std::iter::once((src | dst).as_raw().into()));
        let buffers = merged!(scope, buffer, buffers, buffer_count);
        let images = merged!(scope, buffer, images, image_count, old_layout, new_layout);
        next(buffer, src, dst, flags, memory_count, memory, buffer_count, buffers.as_ptr(), image_count, images.as_ptr())
    };

    vkCmdPipelineBarrier2 | vkCmdPipelineBarrier2KHR(buffer: vk::CommandBuffer,
        info: *const vk::DependencyInfo) = |scope, next| {
        let info = *info;
        scope.check_stages(buffer, stages!(info.p_memory_barriers, info.memory_barrier_count)
            .chain(stages!(info.p_buffer_memory_barriers, info.buffer_memory_barrier_count))
            .chain(stages!(info.p_image_memory_barriers, info.image_memory_barrier_count)));
        let buffers = merged!(scope, buffer, info.p_buffer_memory_barriers, info.buffer_memory_barrier_count);
        let images = merged!(scope, buffer, info.p_image_memory_barriers, info.image_memory_barrier_count,
            old_layout, new_layout);
        next(buffer, &info.buffer_memory_barriers(&buffers).image_memory_barriers(&images))
    };

    vkCmdBindPipeline(buffer: vk::CommandBuffer, point: vk::PipelineBindPoint, pipeline: vk::Pipeline) = |scope, next| {
        if point != vk::PipelineBindPoint::GRAPHICS || scope.need_graphics(buffer, "a graphics pipeline").is_ok() {
            next(buffer, point, pipeline)
        }
    };

    vkCmdBlitImage(buffer: vk::CommandBuffer, source: vk::Image, source_layout: vk::ImageLayout,
        target: vk::Image, target_layout: vk::ImageLayout, count: u32, regions: *const c_void,
        filter: vk::Filter) = |scope, next| {
        if scope.need_graphics(buffer, "a blit").is_ok() {
            next(buffer, source, source_layout, target, target_layout, count, regions, filter)
        }
    };
}
