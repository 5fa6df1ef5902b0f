//! The binding, drawing and synchronizing commands that can stand inside a render pass.

use std::ffi::c_void;

use super::barriers::{copy_barriers, copy_dependencies, is_for_attachments, is_for_attachments2};
use super::bindings::Bound;
use super::capture::{note, run, uncopied};
use super::cut::Draw;
use super::draw::{Call, draw, generated, needs_nothing};
use super::vertices::IndexBuffer;
use crate::fetch::deep::copy_whole;
use crate::frame::raw::slice;
use crate::vk::{self, Buffer, DeviceSize, PipelineBindPoint as BindPoint, PipelineLayout};

/// The bind points that a `vkCmd*2` command's stages name.
pub fn bind_points(stages: vk::ShaderStageFlags) -> impl Iterator<Item = BindPoint> {
    use vk::ShaderStageFlags as Stages;

    let graphics = Stages::ALL_GRAPHICS | Stages::TASK_EXT | Stages::MESH_EXT;
    // `ALL` has the ray tracing bits on any device.
    let other = if stages == Stages::ALL { Stages::empty() } else { !(graphics | Stages::COMPUTE) };
    let points = [
        (graphics, BindPoint::GRAPHICS),
        (Stages::COMPUTE, BindPoint::COMPUTE),
        (other, BindPoint::RAY_TRACING_KHR),
    ];
    points.into_iter().filter(move |(of, _)| stages.intersects(*of)).map(|(_, point)| point)
}

/// The elements of a multi-draw's array.
unsafe fn strided<T: Copy>(first: *const T, count: u32, stride: u32) -> impl Iterator<Item = T> {
    // SAFETY: valid usage.
    (0..count as usize).map(move |index| unsafe { first.byte_add(index * stride as usize).read() })
}

fn strided_size<T>(_: *const T, count: u32, stride: u32) -> usize {
    count.checked_sub(1).map_or(0, |last| last as usize * stride as usize + size_of::<T>())
}

/// A copy of a command's one structure, without its chain, and with its arrays copied by `$change`.
macro_rules! info {
    ($arena:ident, $info:ident $(, $array:ident[$length:ident])* $(; |$copy:ident| $change:expr)?)
        => {{
        let copy = $arena.keep(*$info);
        copy.p_next = std::ptr::null();
        $(copy.$array = $arena.copy(copy.$array, copy.$length);)*
        $(let $copy = &mut *copy; $change;)?
        copy
    }};
}

recorded! {
    pub struct Commands in commands {
        bind_pipeline: PFN_vkCmdBindPipeline (point: BindPoint, pipeline: vk::Pipeline)
            => run |it, fetch, pass_on| {
            it.bind_pipeline(fetch, point, pipeline);
            pass_on();
        }, quickly |it, fetch| point == BindPoint::GRAPHICS && it.try_bind_pipeline(fetch, pipeline);
        bind_shaders: PFN_vkCmdBindShadersEXT (
            count: u32, stages: *const vk::ShaderStageFlags [count],
            shaders: *const vk::ShaderEXT [count],
        ) => run |it, fetch, pass_on| {
            it.bind_shaders(fetch, slice(stages, count), slice(shaders, count));
            pass_on();
        };

        bind_sets: PFN_vkCmdBindDescriptorSets (
            point: BindPoint, layout: PipelineLayout, first: u32, count: u32,
            sets: *const vk::DescriptorSet [count],
            offset_count: u32, offsets: *const u32 [offset_count],
        ) => run |it, fetch, pass_on| {
            it.bind_sets(
                fetch, point, layout, first, slice(sets, count), slice(offsets, offset_count),
            );
            pass_on();
        }, quickly |it, _| point == BindPoint::GRAPHICS && it.bindings.try_bind_sets(
            layout, first, slice(sets, count), slice(offsets, offset_count),
        );
        bind_sets2: PFN_vkCmdBindDescriptorSets2KHR | vkCmdBindDescriptorSets2 (
            info: *const vk::BindDescriptorSetsInfoKHR =
                |arena| info!(
                    arena, info, p_descriptor_sets[descriptor_set_count],
                    p_dynamic_offsets[dynamic_offset_count]
                ),
        ) => run |it, fetch, pass_on| {
            let info = &*info;
            let sets = slice(info.p_descriptor_sets, info.descriptor_set_count);
            let offsets = slice(info.p_dynamic_offsets, info.dynamic_offset_count);
            for point in bind_points(info.stage_flags) {
                it.bind_sets(fetch, point, info.layout, info.first_set, sets, offsets);
            }
            pass_on();
        };
        bind_descriptor_buffers: PFN_vkCmdBindDescriptorBuffersEXT (
            count: u32,
            infos: *const vk::DescriptorBufferBindingInfoEXT = |arena| {
                let copies = arena.keep_all(slice(infos, count));
                copies.iter_mut().for_each(|info| *info = *copy_whole(arena, info));
                copies.as_ptr()
            },
        );
        set_buffer_offsets: PFN_vkCmdSetDescriptorBufferOffsetsEXT (
            point: BindPoint, layout: PipelineLayout, first: u32, count: u32,
            buffers: *const u32 [count], offsets: *const DeviceSize [count],
        ) => run |it, fetch, pass_on| {
            it.bind_each(
                fetch, point, layout, first,
                Bound::in_buffers(slice(buffers, count), slice(offsets, count)),
            );
            pass_on();
        };
        set_buffer_offsets2: PFN_vkCmdSetDescriptorBufferOffsets2EXT (
            info: *const vk::SetDescriptorBufferOffsetsInfoEXT =
                |arena| info!(arena, info, p_buffer_indices[set_count], p_offsets[set_count]),
        ) => run |it, fetch, pass_on| {
            let info = &*info;
            let buffers = slice(info.p_buffer_indices, info.set_count);
            for point in bind_points(info.stage_flags) {
                let each = Bound::in_buffers(buffers, slice(info.p_offsets, info.set_count));
                it.bind_each(fetch, point, info.layout, info.first_set, each);
            }
            pass_on();
        };
        bind_embedded_samplers: PFN_vkCmdBindDescriptorBufferEmbeddedSamplersEXT (
            point: BindPoint, layout: PipelineLayout, set: u32,
        ) => run |it, fetch, pass_on| {
            it.bind_each(fetch, point, layout, set, [Bound::EmbeddedSamplers]);
            pass_on();
        };
        bind_embedded_samplers2: PFN_vkCmdBindDescriptorBufferEmbeddedSamplers2EXT (
            info: *const vk::BindDescriptorBufferEmbeddedSamplersInfoEXT =
                |arena| info!(arena, info),
        ) => run |it, fetch, pass_on| {
            for point in bind_points((*info).stage_flags) {
                it.bind_each(fetch, point, (*info).layout, (*info).set, [Bound::EmbeddedSamplers]);
            }
            pass_on();
        };
        push_constants: PFN_vkCmdPushConstants (
            layout: PipelineLayout, stages: vk::ShaderStageFlags, offset: u32, size: u32,
            values: *const c_void = |arena| arena.bytes(values, size as usize),
        ) => run |it, fetch, pass_on| {
            it.hold_for_replay(fetch, layout);
            pass_on();
        };
        push_constants2: PFN_vkCmdPushConstants2KHR | vkCmdPushConstants2 (
            info: *const vk::PushConstantsInfoKHR =
                |arena| info!(
                    arena,
                    info; |copy| copy.p_values = arena.bytes(copy.p_values, copy.size as usize)
                ),
        ) => run |it, fetch, pass_on| {
            it.hold_for_replay(fetch, (*info).layout);
            pass_on();
        };

        bind_index_buffer: PFN_vkCmdBindIndexBuffer (
            buffer: Buffer, offset: DeviceSize, kind: vk::IndexType,
        )
            => note |it| it.vertices.indices = Some(
                IndexBuffer { buffer, offset, size: None, kind },
            );
        bind_index_buffer2: PFN_vkCmdBindIndexBuffer2KHR | vkCmdBindIndexBuffer2 (
            buffer: Buffer, offset: DeviceSize, size: DeviceSize, kind: vk::IndexType,
        ) => note |it| it.vertices.indices = Some(
            IndexBuffer { buffer, offset, size: Some(size), kind },
        );
        bind_vertex_buffers: PFN_vkCmdBindVertexBuffers (
            first: u32, count: u32, buffers: *const Buffer [count],
            offsets: *const DeviceSize [count],
        ) => note |it| it.vertices.bind(
            first, slice(buffers, count), slice(offsets, count), &[], &[],
        );
        bind_vertex_buffers2: PFN_vkCmdBindVertexBuffers2 | vkCmdBindVertexBuffers2EXT (
            first: u32, count: u32, buffers: *const Buffer [count],
            offsets: *const DeviceSize [count],
            sizes: *const DeviceSize [count], strides: *const DeviceSize [count],
        ) => note |it| {
            it.vertices.bind(
                first, slice(buffers, count), slice(offsets, count), slice(sizes, count),
                slice(strides, count),
            );
        };
        set_vertex_input: PFN_vkCmdSetVertexInputEXT (
            count: u32, bindings: *const vk::VertexInputBindingDescription2EXT [count],
            attribute_count: u32,
            attributes: *const vk::VertexInputAttributeDescription2EXT [attribute_count],
        ) => note |it| it.vertices.set_input(slice(bindings, count));

        draw_direct: PFN_vkCmdDraw (count: u32, instances: u32, first: u32, first_instance: u32)
            => draw || Call::Direct(
                Draw { count, instances, first, first_instance, vertex_offset: None },
            ), quickly |it, _| needs_nothing(it);
        draw_indexed: PFN_vkCmdDrawIndexed (
            count: u32, instances: u32, first: u32, offset: i32, first_instance: u32,
        )
            => draw || Call::Direct(
                Draw { count, instances, first, first_instance, vertex_offset: Some(offset) },
            ), quickly |it, _| needs_nothing(it);
        draw_multi: PFN_vkCmdDrawMultiEXT (
            count: u32,
            draws: *const vk::MultiDrawInfoEXT =
                |arena| arena.bytes(draws, strided_size(draws, count, stride)),
            instances: u32, first_instance: u32, stride: u32,
        ) => draw || Call::Multi(strided(draws, count, stride).map(|it| {
            Draw {
                count: it.vertex_count, instances, first: it.first_vertex, first_instance,
                vertex_offset: None,
            }
        }).collect());
        draw_multi_indexed: PFN_vkCmdDrawMultiIndexedEXT (
            count: u32,
            draws: *const vk::MultiDrawIndexedInfoEXT =
                |arena| arena.bytes(draws, strided_size(draws, count, stride)),
            instances: u32, first_instance: u32, stride: u32, offset: *const i32 [1],
        ) => draw || Call::Multi(strided(draws, count, stride).map(|it| {
            let vertex_offset = Some(offset.as_ref().copied().unwrap_or(it.vertex_offset));
            Draw {
                count: it.index_count, instances, first: it.first_index, first_instance,
                vertex_offset,
            }
        }).collect());
        draw_indirect: PFN_vkCmdDrawIndirect (
            buffer: Buffer, offset: DeviceSize, count: u32, stride: u32,
        )
            => draw || Call::Indirect { indexed: false, buffer, offset, count, stride };
        draw_indexed_indirect: PFN_vkCmdDrawIndexedIndirect (
            buffer: Buffer, offset: DeviceSize, count: u32, stride: u32,
        )
            => draw || Call::Indirect { indexed: true, buffer, offset, count, stride };
        draw_indirect_count: PFN_vkCmdDrawIndirectCount | vkCmdDrawIndirectCountKHR
            | vkCmdDrawIndirectCountAMD (
            buffer: Buffer, offset: DeviceSize, counts: Buffer, count_offset: DeviceSize,
            most: u32, stride: u32,
        ) => draw || Call::Opaque;
        draw_indexed_indirect_count: PFN_vkCmdDrawIndexedIndirectCount
            | vkCmdDrawIndexedIndirectCountKHR
            | vkCmdDrawIndexedIndirectCountAMD (
            buffer: Buffer, offset: DeviceSize, counts: Buffer, count_offset: DeviceSize,
            most: u32, stride: u32,
        ) => draw || Call::Opaque;
        draw_byte_count: PFN_vkCmdDrawIndirectByteCountEXT (
            instances: u32, first_instance: u32, counter: Buffer, at: DeviceSize, offset: u32,
            stride: u32,
        ) => draw || Call::Opaque;
        draw_mesh: PFN_vkCmdDrawMeshTasksEXT (x: u32, y: u32, z: u32) => draw || Call::Opaque;
        draw_mesh_indirect: PFN_vkCmdDrawMeshTasksIndirectEXT (
            buffer: Buffer, offset: DeviceSize, count: u32, stride: u32,
        )
            => draw || Call::Opaque;
        draw_mesh_count: PFN_vkCmdDrawMeshTasksIndirectCountEXT (
            buffer: Buffer, offset: DeviceSize, counts: Buffer, count_offset: DeviceSize,
            most: u32, stride: u32,
        ) => draw || Call::Opaque;
        draw_mesh_nv: PFN_vkCmdDrawMeshTasksNV (count: u32, first: u32) => draw || Call::Opaque;
        draw_mesh_indirect_nv: PFN_vkCmdDrawMeshTasksIndirectNV (
            buffer: Buffer, offset: DeviceSize, count: u32, stride: u32,
        )
            => draw || Call::Opaque;
        draw_mesh_count_nv: PFN_vkCmdDrawMeshTasksIndirectCountNV (
            buffer: Buffer, offset: DeviceSize, counts: Buffer, count_offset: DeviceSize,
            most: u32, stride: u32,
        ) => draw || Call::Opaque;
        draw_cluster: PFN_vkCmdDrawClusterHUAWEI (x: u32, y: u32, z: u32) => draw || Call::Opaque;
        draw_cluster_indirect: PFN_vkCmdDrawClusterIndirectHUAWEI (
            buffer: Buffer, offset: DeviceSize,
        )
            => draw || Call::Opaque;
        execute_generated: PFN_vkCmdExecuteGeneratedCommandsEXT (
            preprocessed: vk::Bool32, info: *const c_void,
        ) => generated ();
        execute_generated_nv: PFN_vkCmdExecuteGeneratedCommandsNV (
            preprocessed: vk::Bool32, info: *const vk::GeneratedCommandsInfoNV,
        ) => generated ();
        clear: PFN_vkCmdClearAttachments (
            count: u32, attachments: *const vk::ClearAttachment [count], rect_count: u32,
            rects: *const vk::ClearRect [rect_count],
        ) => run |it, fetch, pass_on| it.clear(
            fetch, pass_on, slice(attachments, count), slice(rects, rect_count),
        );
        execute: PFN_vkCmdExecuteCommands (count: u32, buffers: *const vk::CommandBuffer [count])
            => run |it, fetch, _| it.execute(fetch, slice(buffers, count));

        barrier: PFN_vkCmdPipelineBarrier (
            from: vk::PipelineStageFlags, to: vk::PipelineStageFlags, flags: vk::DependencyFlags,
            count: u32,
            memory: *const vk::MemoryBarrier = |arena| copy_barriers(arena, memory, count),
            buffer_count: u32,
            buffers: *const vk::BufferMemoryBarrier =
                |arena| copy_barriers(arena, buffers, buffer_count),
            image_count: u32,
            images: *const vk::ImageMemoryBarrier =
                |arena| copy_barriers(arena, images, image_count),
        ) => run |it, fetch, pass_on| it.application_barrier(fetch, pass_on, || {
            buffer_count == 0 && is_for_attachments(
                from | to, flags, slice(memory, count), slice(images, image_count),
            )
        });
        barrier2: PFN_vkCmdPipelineBarrier2 | vkCmdPipelineBarrier2KHR (
            info: *const vk::DependencyInfo = |arena| copy_dependencies(arena, info, 1),
        ) => run |it, fetch, pass_on| it.application_barrier(
            fetch, pass_on, || is_for_attachments2(&*info),
        );
        wait_events: PFN_vkCmdWaitEvents (
            event_count: u32, events: *const vk::Event [event_count], from: vk::PipelineStageFlags,
            to: vk::PipelineStageFlags,
            count: u32,
            memory: *const vk::MemoryBarrier = |arena| copy_barriers(arena, memory, count),
            buffer_count: u32,
            buffers: *const vk::BufferMemoryBarrier =
                |arena| copy_barriers(arena, buffers, buffer_count),
            image_count: u32,
            images: *const vk::ImageMemoryBarrier =
                |arena| copy_barriers(arena, images, image_count),
        );
        wait_events2: PFN_vkCmdWaitEvents2 | vkCmdWaitEvents2KHR (
            count: u32, events: *const vk::Event [count],
            infos: *const vk::DependencyInfo = |arena| copy_dependencies(arena, infos, count),
        );

        begin_query: PFN_vkCmdBeginQuery (
            pool: vk::QueryPool, query: u32, flags: vk::QueryControlFlags,
        );
        end_query: PFN_vkCmdEndQuery (pool: vk::QueryPool, query: u32);
        begin_query_indexed: PFN_vkCmdBeginQueryIndexedEXT (
            pool: vk::QueryPool, query: u32, flags: vk::QueryControlFlags, index: u32,
        );
        end_query_indexed: PFN_vkCmdEndQueryIndexedEXT (
            pool: vk::QueryPool, query: u32, index: u32,
        );
        timestamp: PFN_vkCmdWriteTimestamp (
            stage: vk::PipelineStageFlags, pool: vk::QueryPool, query: u32,
        );
        timestamp2: PFN_vkCmdWriteTimestamp2 | vkCmdWriteTimestamp2KHR (
            stage: vk::PipelineStageFlags2, pool: vk::QueryPool, query: u32,
        );
        marker: PFN_vkCmdWriteBufferMarkerAMD (
            stage: vk::PipelineStageFlags, buffer: Buffer, offset: DeviceSize, value: u32,
        );
        marker2: PFN_vkCmdWriteBufferMarker2AMD (
            stage: vk::PipelineStageFlags2, buffer: Buffer, offset: DeviceSize, value: u32,
        );
        device_mask: PFN_vkCmdSetDeviceMask | vkCmdSetDeviceMaskKHR (mask: u32);
        begin_conditional: PFN_vkCmdBeginConditionalRenderingEXT (
            info: *const vk::ConditionalRenderingBeginInfoEXT = |arena| info!(arena, info),
        );
        end_conditional: PFN_vkCmdEndConditionalRenderingEXT ();
        bind_feedback_buffers: PFN_vkCmdBindTransformFeedbackBuffersEXT (
            first: u32, count: u32, buffers: *const Buffer [count],
            offsets: *const DeviceSize [count], sizes: *const DeviceSize [count],
        );
        begin_feedback: PFN_vkCmdBeginTransformFeedbackEXT (
            first: u32, count: u32, counters: *const Buffer [count],
            offsets: *const DeviceSize [count],
        ) => run |it, fetch, pass_on| {
            it.bind_variant_now(fetch);
            pass_on();
        };
        end_feedback: PFN_vkCmdEndTransformFeedbackEXT (
            first: u32, count: u32, counters: *const Buffer [count],
            offsets: *const DeviceSize [count],
        );

        push_data: PFN_vkCmdPushDataEXT (info: *const c_void) => uncopied "vkCmdPushDataEXT";
        bind_sampler_heap: PFN_vkCmdBindSamplerHeapEXT (info: *const c_void)
            => uncopied "vkCmdBindSamplerHeapEXT";
        bind_resource_heap: PFN_vkCmdBindResourceHeapEXT (info: *const c_void)
            => uncopied "vkCmdBindResourceHeapEXT";
        begin_custom_resolve: PFN_vkCmdBeginCustomResolveEXT (info: *const c_void)
            => uncopied "vkCmdBeginCustomResolveEXT";
        subpass_shading: PFN_vkCmdSubpassShadingHUAWEI () => uncopied "vkCmdSubpassShadingHUAWEI";
        begin_per_tile: PFN_vkCmdBeginPerTileExecutionQCOM (info: *const c_void)
            => uncopied "vkCmdBeginPerTileExecutionQCOM";
        // It reads the state that the driver has for another command buffer.
        preprocess: PFN_vkCmdPreprocessGeneratedCommandsEXT (
            info: *const c_void, state: vk::CommandBuffer,
        ) => run |it, _, pass_on| {
            if state != it.handle {
                super::deferred::release(state);
            }
            pass_on();
        };
        bind_shader_group: PFN_vkCmdBindPipelineShaderGroupNV (
            point: BindPoint, pipeline: vk::Pipeline, group: u32,
        )
            => note |it| it.pipeline = None;
    }
}
