//! The trace of what is recorded and submitted.

use std::ffi::c_void;

use ash::vk;

use super::chain::array;
use crate::{Command, Event};

/// `hooks!`, after a list of commands that each give the trace a list of [`Command`]s. A
/// command is dropped unless the method of `Scope` that follows its `where` passes it.
macro_rules! tracing_hooks {
    (record { $($name:ident $(| $alias:ident)? ($($arg:ident: $ty:ty),*)
        $(where $check:ident($($checked:expr),*))? => $commands:expr;)* }
     $($rest:tt)*) => {
        hooks! {
            $($name $(| $alias)? (buffer: vk::CommandBuffer $(, $arg: $ty)*) = |scope, next| {
                $(if scope.$check(buffer $(, $checked)*).is_err() {
                    return;
                })?
                for command in $commands {
                    scope.trace(Event::Recorded { buffer, command });
                }
                next(buffer $(, $arg)*)
            };)*
            $($rest)*
        }
    };
}

/// Joins barriers, each given as source and destination stages, then source and destination access.
fn barrier(flags: vk::DependencyFlags, barriers: impl Iterator<Item = [u64; 4]>) -> Command {
    let masks = barriers.fold([0; 4], |all, one| std::array::from_fn(|i| all[i] | one[i]));
    Command::Barrier {
        src_stages: vk::PipelineStageFlags2::from_raw(masks[0]),
        dst_stages: vk::PipelineStageFlags2::from_raw(masks[1]),
        src_access: vk::AccessFlags2::from_raw(masks[2]),
        dst_access: vk::AccessFlags2::from_raw(masks[3]),
        by_region: flags.contains(vk::DependencyFlags::BY_REGION),
        view_local: flags.contains(vk::DependencyFlags::VIEW_LOCAL),
    }
}

/// The masks of an array of barriers of the first version, which have no stages of their own.
macro_rules! access {
    ($first:expr, $count:expr) => {
        array($first, $count)
            .iter()
            .map(|b| [0, 0, b.src_access_mask.as_raw(), b.dst_access_mask.as_raw()])
    };
}

macro_rules! masks {
    ($first:expr, $count:expr) => {
        array($first, $count).iter().map(|b| {
            [
                b.src_stage_mask.as_raw(),
                b.dst_stage_mask.as_raw(),
                b.src_access_mask.as_raw(),
                b.dst_access_mask.as_raw(),
            ]
        })
    };
}

macro_rules! transitions {
    ($first:expr, $count:expr) => {
        array($first, $count)
            .iter()
            .map(|b| (b.image, b.subresource_range.aspect_mask, [b.old_layout, b.new_layout]))
    };
}

/// The bind point of a command that names stages instead.
fn bind_point_of(stages: vk::ShaderStageFlags) -> vk::PipelineBindPoint {
    match stages {
        vk::ShaderStageFlags::COMPUTE => vk::PipelineBindPoint::COMPUTE,
        _ => vk::PipelineBindPoint::GRAPHICS,
    }
}

tracing_hooks! {
    record {
        vkCmdDrawMultiEXT(count: u32, draws: *const vk::MultiDrawInfoEXT, instance_count: u32,
            first_instance: u32, stride: u32) where check_draw(first_instance)
            => (0..count).map(|i| *draws.byte_add((i * stride) as usize)).map(|draw| Command::Draw {
                vertex_count: draw.vertex_count,
                instance_count,
                first_vertex: draw.first_vertex,
                first_instance,
            });
        vkCmdDrawMultiIndexedEXT(count: u32, draws: *const vk::MultiDrawIndexedInfoEXT,
            instance_count: u32, first_instance: u32, stride: u32, offset: *const i32) where check_draw(first_instance)
            => (0..count).map(|i| *draws.byte_add((i * stride) as usize)).map(|draw| Command::DrawIndexed {
                index_count: draw.index_count,
                instance_count,
                first_index: draw.first_index,
                vertex_offset: offset.as_ref().copied().unwrap_or(draw.vertex_offset),
                first_instance,
            });
        vkCmdDrawIndirect(draws: vk::Buffer, offset: u64, draw_count: u32, stride: u32)
            where check_indirect(draw_count) => [Command::DrawIndirect { indexed: false, draw_count }];
        vkCmdDrawIndexedIndirect(draws: vk::Buffer, offset: u64, draw_count: u32, stride: u32)
            where check_indirect(draw_count)
            => [Command::DrawIndirect { indexed: true, draw_count }];
        vkCmdDrawIndirectCount | vkCmdDrawIndirectCountKHR(draws: vk::Buffer, offset: u64,
            count: vk::Buffer, count_offset: u64, draw_count: u32, stride: u32) where check_indirect_count()
            => [Command::DrawIndirect { indexed: false, draw_count }];
        vkCmdDrawIndexedIndirectCount | vkCmdDrawIndexedIndirectCountKHR(draws: vk::Buffer, offset: u64,
            count: vk::Buffer, count_offset: u64, draw_count: u32, stride: u32) where check_indirect_count()
            => [Command::DrawIndirect { indexed: true, draw_count }];
        vkCmdDrawIndirectByteCountEXT(instances: u32, first: u32, counter: vk::Buffer, offset: u64,
            counter_offset: u32, stride: u32) where check_byte_count(first)
            => [Command::DrawIndirect { indexed: false, draw_count: 1 }];
        vkCmdDrawMeshTasksEXT(x: u32, y: u32, z: u32) => [Command::DrawMesh];
        vkCmdDrawMeshTasksIndirectEXT(draws: vk::Buffer, offset: u64, count: u32, stride: u32)
            => [Command::DrawMesh];
        vkCmdDrawMeshTasksIndirectCountEXT(draws: vk::Buffer, offset: u64, count: vk::Buffer,
            count_offset: u64, most: u32, stride: u32) => [Command::DrawMesh];

        vkCmdPipelineBarrier(src: vk::PipelineStageFlags, dst: vk::PipelineStageFlags,
            flags: vk::DependencyFlags, memory_count: u32, memory: *const vk::MemoryBarrier,
            buffer_count: u32, buffers: *const vk::BufferMemoryBarrier,
            image_count: u32, images: *const vk::ImageMemoryBarrier)
            where check_transitions(transitions!(images, image_count))
            => [barrier(flags, std::iter::once([src.as_raw(), dst.as_raw(), 0, 0])
                .chain(access!(memory, memory_count))
                .chain(access!(buffers, buffer_count))
                .chain(access!(images, image_count))
                .map(|masks| masks.map(u64::from)))];
        vkCmdPipelineBarrier2 | vkCmdPipelineBarrier2KHR(info: *const vk::DependencyInfo)
            where check_transitions(transitions!((*info).p_image_memory_barriers, (*info).image_memory_barrier_count))
            => info.as_ref().map(|info| barrier(info.dependency_flags,
                masks!(info.p_memory_barriers, info.memory_barrier_count)
                    .chain(masks!(info.p_buffer_memory_barriers, info.buffer_memory_barrier_count))
                    .chain(masks!(info.p_image_memory_barriers, info.image_memory_barrier_count))))
                .into_iter();

        vkCmdBeginRenderPass(info: *const vk::RenderPassBeginInfo, contents: vk::SubpassContents)
            => [Command::BeginRenderPass { render_pass: (*info).render_pass }];
        vkCmdBeginRenderPass2 | vkCmdBeginRenderPass2KHR(info: *const vk::RenderPassBeginInfo,
            begin: *const c_void) => [Command::BeginRenderPass { render_pass: (*info).render_pass }];
        vkCmdNextSubpass(contents: vk::SubpassContents) => [Command::NextSubpass];
        vkCmdNextSubpass2 | vkCmdNextSubpass2KHR(begin: *const c_void, end: *const c_void)
            => [Command::NextSubpass];
        vkCmdEndRenderPass() => [Command::EndRenderPass];
        vkCmdEndRenderPass2 | vkCmdEndRenderPass2KHR(end: *const c_void) => [Command::EndRenderPass];
        vkCmdBeginRendering | vkCmdBeginRenderingKHR(info: *const vk::RenderingInfo)
            where check_rendering(&*info)
            => [Command::BeginRendering { flags: (*info).flags }];
        vkCmdEndRendering | vkCmdEndRenderingKHR() => [Command::EndRendering];

        vkCmdInsertDebugUtilsLabelEXT(label: *const c_void) => [Command::Label];

        vkCmdBindPipeline(bind_point: vk::PipelineBindPoint, pipeline: vk::Pipeline)
            where bind_pipeline(bind_point, pipeline)
            => [Command::BindPipeline { bind_point, pipeline }];
        vkCmdBindDescriptorSets(bind_point: vk::PipelineBindPoint, layout: vk::PipelineLayout, first: u32,
            count: u32, sets: *const vk::DescriptorSet, offset_count: u32, offsets: *const u32)
            where check_offsets(array(offsets, offset_count))
            => [Command::BindSets { bind_point, first, count }];
        vkCmdBindDescriptorSets2 | vkCmdBindDescriptorSets2KHR(info: *const vk::BindDescriptorSetsInfoKHR)
            => [Command::BindSets {
                bind_point: bind_point_of((*info).stage_flags),
                first: (*info).first_set,
                count: (*info).descriptor_set_count,
            }];
        vkCmdExecuteCommands(count: u32, secondaries: *const vk::CommandBuffer)
            => array(secondaries, count).iter().map(|&buffer| Command::Execute { buffer });
    }

    vkCmdDraw(buffer: vk::CommandBuffer, vertex_count: u32, instance_count: u32, first_vertex: u32,
        first_instance: u32) = |scope, next| if scope.check_draw(buffer, first_instance).is_ok() {
        let command = Command::Draw { vertex_count, instance_count, first_vertex, first_instance };
        scope.trace(Event::Recorded { buffer, command });
        next(buffer, vertex_count, instance_count, scope.unwrapped(first_vertex), scope.unwrapped(first_instance))
    };

    vkCmdDrawIndexed(buffer: vk::CommandBuffer, index_count: u32, instance_count: u32, first_index: u32,
        vertex_offset: i32, first_instance: u32) = |scope, next| if scope.check_draw(buffer, first_instance).is_ok() {
        let command = Command::DrawIndexed { index_count, instance_count, first_index, vertex_offset, first_instance };
        scope.trace(Event::Recorded { buffer, command });
        let offset = u32::try_from(vertex_offset).map_or(vertex_offset, |it| scope.unwrapped(it).cast_signed());
        next(buffer, index_count, instance_count, first_index, offset, scope.unwrapped(first_instance))
    };

    vkCmdDispatch(buffer: vk::CommandBuffer, x: u32, y: u32, z: u32) = |scope, next| {
        scope.trace(Event::Dispatch { buffer });
        next(buffer, x, y, z)
    };

    vkBeginCommandBuffer(buffer: vk::CommandBuffer, info: *const c_void) -> vk::Result = |scope, next| {
        scope.find_memory()?;
        scope.forget(buffer);
        scope.forget_vertices(buffer);
        scope.trace(Event::Begin { buffer });
        Ok(next(buffer, info))
    };

    vkQueueSubmit(queue: vk::Queue, count: u32, submits: *const vk::SubmitInfo,
        fence: vk::Fence) -> vk::Result = |scope, next| {
        if scope.tell(crate::event::Note::Submitting) {
            return Err(vk::Result::ERROR_DEVICE_LOST);
        }
        for submit in array(submits, count) {
            scope.check_chain(submit.p_next)?;
            for &buffer in array(submit.p_command_buffers, submit.command_buffer_count) {
                scope.trace(Event::Submit { buffer });
            }
        }
        Ok(next(queue, count, submits, fence))
    };

    vkQueueSubmit2 | vkQueueSubmit2KHR(queue: vk::Queue, count: u32, submits: *const vk::SubmitInfo2,
        fence: vk::Fence) -> vk::Result = |scope, next| {
        for submit in array(submits, count) {
            for info in array(submit.p_command_buffer_infos, submit.command_buffer_info_count) {
                scope.trace(Event::Submit { buffer: info.command_buffer });
            }
        }
        Ok(next(queue, count, submits, fence))
    };
}
