//! The commands that can stand inside a render pass, by the service that hooks them.

use std::ffi::c_void;

use super::barriers::{is_for_attachments, is_for_attachments2};
use super::bindings::{SetBinding, bind_points};
use super::compute::ComputeShader;
use super::feedback::Feedbacks;
use super::floats::Floats;
use super::states::{OtherStates, States};
use super::transfers::Conditions;
use super::viewports::Viewports;
use super::{Commands, Recording};
use crate::ffi::commands::{Hook, Lookup};
use crate::ffi::raw::slice;
use crate::gpu::Services;
use crate::pipeline::draw::{ByteCount, Call, Draw, IndexBuffer, Indirect};
use crate::vk::{
    self, Buffer, DeviceSize, PipelineBindPoint as BindPoint, PipelineLayout,
    ShaderStageFlags as Stages,
};

macro_rules! tables {
    ($($field:ident: $table:ident for $($service:ident)|+,)*) => {
        /// The driver's commands, or the layer's hooks for them.
        pub struct Tables {
            $(pub $field: $table,)*
        }

        impl Tables {
            pub const HOOKED: Self = Self { $($field: $table::HOOKED,)* };
            /// Each list with a service that needs it.
            pub const HOOKS: &[(Services, &[Hook])] = &[$($((Services::$service, $table::HOOKS),)+)*];

            pub fn load(lookup: Lookup) -> Self {
                Self { $($field: $table::load(lookup),)* }
            }
        }
    };
}

tables! {
    draws: Draws for DRAWS,
    states: States for DRAWS,
    viewports: Viewports for DRAWS,
    floats: Floats for DRAWS,
    feedbacks: Feedbacks for DRAWS,
    binds: Binds for DESCRIPTORS,
    constants: Constants for COMPUTE | PASSES,
    conditions: Conditions for SUBSTITUTES | PASSES,
    other_states: OtherStates for PASSES,
    captured: Captured for PASSES,
}

/// The elements of a multi-draw's array.
unsafe fn strided<T: Copy>(first: *const T, count: u32, stride: u32) -> impl Iterator<Item = T> {
    // SAFETY: `first` has `count` elements, `stride` bytes apart.
    (0..count as usize).map(move |index| unsafe { first.byte_add(index * stride as usize).read() })
}

fn strided_size<T>(_: *const T, count: u32, stride: u32) -> usize {
    count.checked_sub(1).map_or(0, |last| last as usize * stride as usize + size_of::<T>())
}

impl Recording {
    fn push_constants(
        &mut self,
        commands: &Commands,
        layout: PipelineLayout,
        stages: Stages,
        offset: u32,
        bytes: &[u8],
    ) {
        if let Some(layout) = self.layouts.hold(commands, layout) {
            self.bound.constants.note(layout, stages, offset, bytes);
        }
    }
}

recorded! {
    pub struct Draws in draws {
        bind_pipeline: PFN_vkCmdBindPipeline (point: BindPoint, pipeline: vk::Pipeline)
            => run |it, commands, pass_on| {
                if point == BindPoint::GRAPHICS {
                    it.bound.graphics_pipeline = pipeline;
                    it.bind_pipeline(commands, pass_on, pipeline);
                    return it.watch_for_stores(commands, point);
                }
                if point == BindPoint::COMPUTE {
                    it.bound.compute_shader = ComputeShader::Pipeline(pipeline);
                }
                pass_on();
            };
        bind_shaders: PFN_vkCmdBindShadersEXT (
            count: u32, stages: *const Stages [count], shaders: *const vk::ShaderEXT [count],
        ) => note |it, commands| {
            let (stages, shaders) = (slice(stages, count), slice(shaders, count));
            if let Some(index) = stages.iter().position(|&stage| stage == Stages::COMPUTE) {
                it.bound.compute_shader = ComputeShader::Object(shaders.get(index).copied().unwrap_or_default());
            }
            if stages != [Stages::COMPUTE] {
                it.bound.graphics_pipeline = vk::Pipeline::null();
                it.bind_graphics_shaders(commands);
                it.watch_for_stores(commands, BindPoint::GRAPHICS);
            }
        };
        bind_index_buffer: PFN_vkCmdBindIndexBuffer (buffer: Buffer, offset: DeviceSize, kind: vk::IndexType)
            => run |it, commands, pass_on| {
                it.bind_indices(commands, pass_on, IndexBuffer { buffer, offset, size: None, kind });
            };
        bind_index_buffer2: PFN_vkCmdBindIndexBuffer2KHR | vkCmdBindIndexBuffer2 (
            buffer: Buffer, offset: DeviceSize, size: DeviceSize, kind: vk::IndexType,
        ) => run |it, commands, pass_on| {
            it.bind_indices(commands, pass_on, IndexBuffer { buffer, offset, size: Some(size), kind });
        };
        bind_vertex_buffers: PFN_vkCmdBindVertexBuffers (
            first: u32, count: u32, buffers: *const Buffer [count], offsets: *const DeviceSize [count],
        ) => run |it, commands, pass_on| {
            it.bind_vertices(commands, pass_on, first, slice(buffers, count), [slice(offsets, count), &[], &[]]);
        };
        bind_vertex_buffers2: PFN_vkCmdBindVertexBuffers2 | vkCmdBindVertexBuffers2EXT (
            first: u32, count: u32, buffers: *const Buffer [count], offsets: *const DeviceSize [count],
            sizes: *const DeviceSize [count], strides: *const DeviceSize [count],
        ) => run |it, commands, pass_on| {
            let arrays = [offsets, sizes, strides].map(|it| slice(it, count));
            it.bind_vertices(commands, pass_on, first, slice(buffers, count), arrays);
        };

        draw: PFN_vkCmdDraw (count: u32, instances: u32, first: u32, first_instance: u32)
            => draw || Call::Direct(Draw { count, instances, first, first_instance, vertex_offset: None });
        draw_indexed: PFN_vkCmdDrawIndexed (
            count: u32, instances: u32, first: u32, offset: i32, first_instance: u32,
        ) => draw || Call::Direct(Draw { count, instances, first, first_instance, vertex_offset: Some(offset) });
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
        ) => maybe_rare || Call::Indirect(Indirect { indexed: false, buffer, offset, count, stride });
        draw_indexed_indirect: PFN_vkCmdDrawIndexedIndirect (
            buffer: Buffer, offset: DeviceSize, count: u32, stride: u32,
        ) => maybe_rare || Call::Indirect(Indirect { indexed: true, buffer, offset, count, stride });
        draw_indirect_count: PFN_vkCmdDrawIndirectCount | vkCmdDrawIndirectCountKHR
            | vkCmdDrawIndirectCountAMD (
            buffer: Buffer, offset: DeviceSize, counts: Buffer, count_offset: DeviceSize,
            most: u32, stride: u32,
        ) => draw || Call::IndirectCount(
            Indirect { indexed: false, buffer, offset, count: most, stride }, (counts, count_offset),
        );
        draw_indexed_indirect_count: PFN_vkCmdDrawIndexedIndirectCount
            | vkCmdDrawIndexedIndirectCountKHR
            | vkCmdDrawIndexedIndirectCountAMD (
            buffer: Buffer, offset: DeviceSize, counts: Buffer, count_offset: DeviceSize,
            most: u32, stride: u32,
        ) => draw || Call::IndirectCount(
            Indirect { indexed: true, buffer, offset, count: most, stride }, (counts, count_offset),
        );
        draw_byte_count: PFN_vkCmdDrawIndirectByteCountEXT (
            instances: u32, first_instance: u32, counter: Buffer, at: DeviceSize, offset: u32,
            stride: u32,
        ) => maybe_rare || Call::ByteCount(ByteCount {
            instances, first_instance, counter, at, offset, stride,
        });
        draw_mesh: PFN_vkCmdDrawMeshTasksEXT (x: u32, y: u32, z: u32) => draw || Call::Opaque;
        draw_mesh_indirect: PFN_vkCmdDrawMeshTasksIndirectEXT (
            buffer: Buffer, offset: DeviceSize, count: u32, stride: u32,
        ) => draw || Call::Opaque;
        draw_mesh_count: PFN_vkCmdDrawMeshTasksIndirectCountEXT (
            buffer: Buffer, offset: DeviceSize, counts: Buffer, count_offset: DeviceSize,
            most: u32, stride: u32,
        ) => draw || Call::Opaque;
        draw_mesh_nv: PFN_vkCmdDrawMeshTasksNV (count: u32, first: u32) => draw || Call::Opaque;
        draw_mesh_indirect_nv: PFN_vkCmdDrawMeshTasksIndirectNV (
            buffer: Buffer, offset: DeviceSize, count: u32, stride: u32,
        ) => draw || Call::Opaque;
        draw_mesh_count_nv: PFN_vkCmdDrawMeshTasksIndirectCountNV (
            buffer: Buffer, offset: DeviceSize, counts: Buffer, count_offset: DeviceSize,
            most: u32, stride: u32,
        ) => draw || Call::Opaque;
        draw_cluster: PFN_vkCmdDrawClusterHUAWEI (x: u32, y: u32, z: u32) => draw || Call::Opaque;
        draw_cluster_indirect: PFN_vkCmdDrawClusterIndirectHUAWEI (
            buffer: Buffer, offset: DeviceSize,
        ) => draw || Call::Opaque;
        execute: PFN_vkCmdExecuteCommands (count: u32, buffers: *const vk::CommandBuffer [count])
            => run |it, commands, pass_on| it.execute(commands, pass_on, slice(buffers, count));
    }
}

recorded! {
    pub struct Binds in binds {
        bind_sets: PFN_vkCmdBindDescriptorSets (
            point: BindPoint, layout: PipelineLayout, first: u32, count: u32,
            sets: *const vk::DescriptorSet [count], offset_count: u32, offsets: *const u32 [offset_count],
        ) => note |it, commands| {
            let sets = SetBinding::sets(slice(sets, count));
            it.bind_each(commands, point, layout, first, sets, slice(offsets, offset_count));
        };
        bind_sets2: PFN_vkCmdBindDescriptorSets2KHR | vkCmdBindDescriptorSets2 (
            info: *const vk::BindDescriptorSetsInfoKHR {1},
        ) => note |it, commands| for point in bind_points((*info).stage_flags) {
            let sets = SetBinding::sets(slice((*info).p_descriptor_sets, (*info).descriptor_set_count));
            let offsets = slice((*info).p_dynamic_offsets, (*info).dynamic_offset_count);
            it.bind_each(commands, point, (*info).layout, (*info).first_set, sets, offsets);
        };
        set_buffer_offsets: PFN_vkCmdSetDescriptorBufferOffsetsEXT (
            point: BindPoint, layout: PipelineLayout, first: u32, count: u32,
            buffers: *const u32 [count], offsets: *const DeviceSize [count],
        ) => note |it, commands| {
            let each = SetBinding::in_buffers(slice(buffers, count), slice(offsets, count));
            it.bind_each(commands, point, layout, first, each, &[]);
        };
        set_buffer_offsets2: PFN_vkCmdSetDescriptorBufferOffsets2EXT (
            info: *const vk::SetDescriptorBufferOffsetsInfoEXT {1},
        ) => note |it, commands| for point in bind_points((*info).stage_flags) {
            let buffers = slice((*info).p_buffer_indices, (*info).set_count);
            let each = SetBinding::in_buffers(buffers, slice((*info).p_offsets, (*info).set_count));
            it.bind_each(commands, point, (*info).layout, (*info).first_set, each, &[]);
        };
        bind_embedded_samplers: PFN_vkCmdBindDescriptorBufferEmbeddedSamplersEXT (
            point: BindPoint, layout: PipelineLayout, set: u32,
        ) => note |it, commands| it.bind_each(commands, point, layout, set, [SetBinding::EmbeddedSamplers], &[]);
        bind_embedded_samplers2: PFN_vkCmdBindDescriptorBufferEmbeddedSamplers2EXT (
            info: *const vk::BindDescriptorBufferEmbeddedSamplersInfoEXT {1},
        ) => note |it, commands| for point in bind_points((*info).stage_flags) {
            it.bind_each(commands, point, (*info).layout, (*info).set, [SetBinding::EmbeddedSamplers], &[]);
        };
        push_set: PFN_vkCmdPushDescriptorSetKHR | vkCmdPushDescriptorSet (
            point: BindPoint, layout: PipelineLayout, set: u32, count: u32,
            writes: *const vk::WriteDescriptorSet,
        ) keeps_itself => run |it, commands, pass_on| {
            it.push_writes(commands, pass_on, [point].into_iter(), (layout, set), slice(writes, count));
        };
        push_set2: PFN_vkCmdPushDescriptorSet2KHR | vkCmdPushDescriptorSet2 (
            info: *const vk::PushDescriptorSetInfoKHR,
        ) keeps_itself => run |it, commands, pass_on| {
            let info = &*info;
            let writes = slice(info.p_descriptor_writes, info.descriptor_write_count);
            it.push_writes(commands, pass_on, bind_points(info.stage_flags), (info.layout, info.set), writes);
        };
        push_template: PFN_vkCmdPushDescriptorSetWithTemplateKHR | vkCmdPushDescriptorSetWithTemplate (
            template: vk::DescriptorUpdateTemplate, layout: PipelineLayout, set: u32, data: *const c_void,
        ) keeps_itself => run |it, commands, pass_on| it.push_template(commands, pass_on, template, (layout, set), data);
        push_template2: PFN_vkCmdPushDescriptorSetWithTemplate2KHR | vkCmdPushDescriptorSetWithTemplate2 (
            info: *const vk::PushDescriptorSetWithTemplateInfoKHR,
        ) keeps_itself => run |it, commands, pass_on| {
            let (info, template) = (&*info, (*info).descriptor_update_template);
            it.push_template(commands, pass_on, template, (info.layout, info.set), info.p_data);
        };
    }
}

recorded! {
    pub struct Constants in constants {
        push_constants: PFN_vkCmdPushConstants (
            layout: PipelineLayout, stages: Stages, offset: u32, size: u32,
            values: *const c_void = |arena| arena.bytes(values, size as usize),
        ) => note |it, commands| it.push_constants(commands, layout, stages, offset, slice(values.cast(), size));
        push_constants2: PFN_vkCmdPushConstants2KHR | vkCmdPushConstants2 (
            info: *const vk::PushConstantsInfoKHR {1},
        ) => note |it, commands| {
            let bytes = slice((*info).p_values.cast(), (*info).size);
            it.push_constants(commands, (*info).layout, (*info).stage_flags, (*info).offset, bytes);
        };
    }
}

recorded! {
    pub struct Captured in captured {
        next_subpass: PFN_vkCmdNextSubpass (contents: vk::SubpassContents)
            => note Recording::next_subpass;
        next_subpass2: PFN_vkCmdNextSubpass2 | vkCmdNextSubpass2KHR (
            begin: *const vk::SubpassBeginInfo {1}, end: *const vk::SubpassEndInfo {1},
        ) => note Recording::next_subpass;
        clear: PFN_vkCmdClearAttachments (
            count: u32, attachments: *const vk::ClearAttachment [count], rect_count: u32,
            rects: *const vk::ClearRect [rect_count],
        ) => run |it, commands, pass_on| {
            it.clear(commands, pass_on, slice(attachments, count), slice(rects, rect_count));
        };
        barrier: PFN_vkCmdPipelineBarrier (
            from: vk::PipelineStageFlags, to: vk::PipelineStageFlags, flags: vk::DependencyFlags,
            count: u32, memory: *const vk::MemoryBarrier {count},
            buffer_count: u32, buffers: *const vk::BufferMemoryBarrier {buffer_count},
            image_count: u32, images: *const vk::ImageMemoryBarrier {image_count},
        ) => run |it, commands, pass_on| it.application_barrier(commands, pass_on, || {
            buffer_count == 0
                && is_for_attachments(from | to, flags, slice(memory, count), slice(images, image_count))
        });
        barrier2: PFN_vkCmdPipelineBarrier2 | vkCmdPipelineBarrier2KHR (info: *const vk::DependencyInfo {1})
            => run |it, commands, pass_on| it.application_barrier(commands, pass_on, || is_for_attachments2(&*info));
        wait_events: PFN_vkCmdWaitEvents (
            event_count: u32, events: *const vk::Event [event_count], from: vk::PipelineStageFlags,
            to: vk::PipelineStageFlags, count: u32, memory: *const vk::MemoryBarrier {count},
            buffer_count: u32, buffers: *const vk::BufferMemoryBarrier {buffer_count},
            image_count: u32, images: *const vk::ImageMemoryBarrier {image_count},
        );
        wait_events2: PFN_vkCmdWaitEvents2 | vkCmdWaitEvents2KHR (
            count: u32, events: *const vk::Event [count], infos: *const vk::DependencyInfo {count},
        );

        begin_query: PFN_vkCmdBeginQuery (
            pool: vk::QueryPool, query: u32, flags: vk::QueryControlFlags,
        ) => run |it, commands, pass_on| it.begin_query(commands, pass_on, (pool, query, 0));
        end_query: PFN_vkCmdEndQuery (pool: vk::QueryPool, query: u32)
            => run |it, commands, pass_on| it.end_query(commands, pass_on, (pool, query));
        begin_query_indexed: PFN_vkCmdBeginQueryIndexedEXT (
            pool: vk::QueryPool, query: u32, flags: vk::QueryControlFlags, index: u32,
        ) => run |it, commands, pass_on| it.begin_query(commands, pass_on, (pool, query, index));
        end_query_indexed: PFN_vkCmdEndQueryIndexedEXT (
            pool: vk::QueryPool, query: u32, index: u32,
        ) => run |it, commands, pass_on| it.end_query(commands, pass_on, (pool, query));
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

        bind_descriptor_buffers: PFN_vkCmdBindDescriptorBuffersEXT (
            count: u32, infos: *const vk::DescriptorBufferBindingInfoEXT {count},
        );

        begin_label: PFN_vkCmdBeginDebugUtilsLabelEXT (label: *const vk::DebugUtilsLabelEXT {1});
        insert_label: PFN_vkCmdInsertDebugUtilsLabelEXT (label: *const vk::DebugUtilsLabelEXT {1});
        end_label: PFN_vkCmdEndDebugUtilsLabelEXT ();
        begin_marker: PFN_vkCmdDebugMarkerBeginEXT (info: *const vk::DebugMarkerMarkerInfoEXT {1});
        insert_marker: PFN_vkCmdDebugMarkerInsertEXT (info: *const vk::DebugMarkerMarkerInfoEXT {1});
        end_marker: PFN_vkCmdDebugMarkerEndEXT ();
        // The pointer is only a token.
        checkpoint: PFN_vkCmdSetCheckpointNV (marker: *const c_void);
        dispatch_base: PFN_vkCmdDispatchBase | vkCmdDispatchBaseKHR (
            base_x: u32, base_y: u32, base_z: u32, x: u32, y: u32, z: u32,
        );
    }
}
