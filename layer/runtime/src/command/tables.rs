//! The commands that can stand inside a render pass, by the service that hooks them.

use std::ffi::c_void;

use vkmend_vk::hooks::{Hook, Lookup};
use vkmend_vk::raw::slice;

use super::barriers::{is_for_attachments, is_for_attachments2};
use super::bindings::{SetBinding, bind_points};
use super::compute::ComputeShader;
use super::feedback::Feedbacks;
use super::floats::Floats;
use super::states::{OtherStates, States};
use super::transfers::Conditions;
use super::viewports::Viewports;
use super::{Commands, Recording};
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
        cmd_bind_pipeline (point: BindPoint, pipeline: vk::Pipeline)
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
        cmd_bind_shaders_ext (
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
        cmd_bind_index_buffer (buffer: Buffer, offset: DeviceSize, kind: vk::IndexType)
            => run |it, commands, pass_on| {
                it.bind_indices(commands, pass_on, IndexBuffer { buffer, offset, size: None, kind });
            };
        cmd_bind_index_buffer2 (
            buffer: Buffer, offset: DeviceSize, size: DeviceSize, kind: vk::IndexType,
        ) => run |it, commands, pass_on| {
            it.bind_indices(commands, pass_on, IndexBuffer { buffer, offset, size: Some(size), kind });
        };
        cmd_bind_vertex_buffers (
            first: u32, count: u32, buffers: *const Buffer [count], offsets: *const DeviceSize [count],
        ) => run |it, commands, pass_on| {
            it.bind_vertices(commands, pass_on, first, slice(buffers, count), [slice(offsets, count), &[], &[]]);
        };
        cmd_bind_vertex_buffers2 (
            first: u32, count: u32, buffers: *const Buffer [count], offsets: *const DeviceSize [count],
            sizes: *const DeviceSize [count], strides: *const DeviceSize [count],
        ) => run |it, commands, pass_on| {
            let arrays = [offsets, sizes, strides].map(|it| slice(it, count));
            it.bind_vertices(commands, pass_on, first, slice(buffers, count), arrays);
        };

        cmd_draw (count: u32, instances: u32, first: u32, first_instance: u32)
            => draw || Call::Direct(Draw { count, instances, first, first_instance, vertex_offset: None });
        cmd_draw_indexed (
            count: u32, instances: u32, first: u32, offset: i32, first_instance: u32,
        ) => draw || Call::Direct(Draw { count, instances, first, first_instance, vertex_offset: Some(offset) });
        cmd_draw_multi_ext (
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
        cmd_draw_multi_indexed_ext (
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
        cmd_draw_indirect (
            buffer: Buffer, offset: DeviceSize, count: u32, stride: u32,
        ) => maybe_rare || Call::Indirect(Indirect { indexed: false, buffer, offset, count, stride });
        cmd_draw_indexed_indirect (
            buffer: Buffer, offset: DeviceSize, count: u32, stride: u32,
        ) => maybe_rare || Call::Indirect(Indirect { indexed: true, buffer, offset, count, stride });
        cmd_draw_indirect_count (
            buffer: Buffer, offset: DeviceSize, counts: Buffer, count_offset: DeviceSize,
            most: u32, stride: u32,
        ) => draw || Call::IndirectCount(
            Indirect { indexed: false, buffer, offset, count: most, stride }, (counts, count_offset),
        );
        cmd_draw_indexed_indirect_count (
            buffer: Buffer, offset: DeviceSize, counts: Buffer, count_offset: DeviceSize,
            most: u32, stride: u32,
        ) => draw || Call::IndirectCount(
            Indirect { indexed: true, buffer, offset, count: most, stride }, (counts, count_offset),
        );
        cmd_draw_indirect_byte_count_ext (
            instances: u32, first_instance: u32, counter: Buffer, at: DeviceSize, offset: u32,
            stride: u32,
        ) => maybe_rare || Call::ByteCount(ByteCount {
            instances, first_instance, counter, at, offset, stride,
        });
        cmd_draw_mesh_tasks_ext (x: u32, y: u32, z: u32) => draw || Call::Opaque;
        cmd_draw_mesh_tasks_indirect_ext (
            buffer: Buffer, offset: DeviceSize, count: u32, stride: u32,
        ) => draw || Call::Opaque;
        cmd_draw_mesh_tasks_indirect_count_ext (
            buffer: Buffer, offset: DeviceSize, counts: Buffer, count_offset: DeviceSize,
            most: u32, stride: u32,
        ) => draw || Call::Opaque;
        cmd_draw_cluster_huawei (x: u32, y: u32, z: u32) => draw || Call::Opaque;
        cmd_draw_cluster_indirect_huawei (
            buffer: Buffer, offset: DeviceSize,
        ) => draw || Call::Opaque;
        cmd_execute_commands (count: u32, buffers: *const vk::CommandBuffer [count])
            => run |it, commands, pass_on| it.execute(commands, pass_on, slice(buffers, count));
    }
}

recorded! {
    pub struct Binds in binds {
        cmd_bind_descriptor_sets (
            point: BindPoint, layout: PipelineLayout, first: u32, count: u32,
            sets: *const vk::DescriptorSet [count], offset_count: u32, offsets: *const u32 [offset_count],
        ) => note |it, commands| {
            let sets = SetBinding::sets(slice(sets, count));
            it.bind_each(commands, point, layout, first, sets, slice(offsets, offset_count));
        };
        cmd_bind_descriptor_sets2 (
            info: *const vk::BindDescriptorSetsInfoKHR {1},
        ) => note |it, commands| for point in bind_points((*info).stage_flags) {
            let sets = SetBinding::sets(slice((*info).p_descriptor_sets, (*info).descriptor_set_count));
            let offsets = slice((*info).p_dynamic_offsets, (*info).dynamic_offset_count);
            it.bind_each(commands, point, (*info).layout, (*info).first_set, sets, offsets);
        };
        cmd_set_descriptor_buffer_offsets_ext (
            point: BindPoint, layout: PipelineLayout, first: u32, count: u32,
            buffers: *const u32 [count], offsets: *const DeviceSize [count],
        ) => note |it, commands| {
            let each = SetBinding::in_buffers(slice(buffers, count), slice(offsets, count));
            it.bind_each(commands, point, layout, first, each, &[]);
        };
        cmd_set_descriptor_buffer_offsets2_ext (
            info: *const vk::SetDescriptorBufferOffsetsInfoEXT {1},
        ) => note |it, commands| for point in bind_points((*info).stage_flags) {
            let buffers = slice((*info).p_buffer_indices, (*info).set_count);
            let each = SetBinding::in_buffers(buffers, slice((*info).p_offsets, (*info).set_count));
            it.bind_each(commands, point, (*info).layout, (*info).first_set, each, &[]);
        };
        cmd_bind_descriptor_buffer_embedded_samplers_ext (
            point: BindPoint, layout: PipelineLayout, set: u32,
        ) => note |it, commands| it.bind_each(commands, point, layout, set, [SetBinding::EmbeddedSamplers], &[]);
        cmd_bind_descriptor_buffer_embedded_samplers2_ext (
            info: *const vk::BindDescriptorBufferEmbeddedSamplersInfoEXT {1},
        ) => note |it, commands| for point in bind_points((*info).stage_flags) {
            it.bind_each(commands, point, (*info).layout, (*info).set, [SetBinding::EmbeddedSamplers], &[]);
        };
        cmd_push_descriptor_set (
            point: BindPoint, layout: PipelineLayout, set: u32, count: u32,
            writes: *const vk::WriteDescriptorSet,
        ) keeps_itself => run |it, commands, pass_on| {
            it.push_writes(commands, pass_on, [point].into_iter(), (layout, set), slice(writes, count));
        };
        cmd_push_descriptor_set2 (
            info: *const vk::PushDescriptorSetInfoKHR,
        ) keeps_itself => run |it, commands, pass_on| {
            let info = &*info;
            let writes = slice(info.p_descriptor_writes, info.descriptor_write_count);
            it.push_writes(commands, pass_on, bind_points(info.stage_flags), (info.layout, info.set), writes);
        };
        cmd_push_descriptor_set_with_template (
            template: vk::DescriptorUpdateTemplate, layout: PipelineLayout, set: u32, data: *const c_void,
        ) keeps_itself => run |it, commands, pass_on| it.push_template(commands, pass_on, template, (layout, set), data);
        cmd_push_descriptor_set_with_template2 (
            info: *const vk::PushDescriptorSetWithTemplateInfoKHR,
        ) keeps_itself => run |it, commands, pass_on| {
            let (info, template) = (&*info, (*info).descriptor_update_template);
            it.push_template(commands, pass_on, template, (info.layout, info.set), info.p_data);
        };
    }
}

recorded! {
    pub struct Constants in constants {
        cmd_push_constants (
            layout: PipelineLayout, stages: Stages, offset: u32, size: u32,
            values: *const c_void = |arena| arena.bytes(values, size as usize),
        ) => note |it, commands| it.push_constants(commands, layout, stages, offset, slice(values.cast(), size));
        cmd_push_constants2 (
            info: *const vk::PushConstantsInfoKHR {1},
        ) => note |it, commands| {
            let bytes = slice((*info).p_values.cast(), (*info).size);
            it.push_constants(commands, (*info).layout, (*info).stage_flags, (*info).offset, bytes);
        };
    }
}

recorded! {
    pub struct Captured in captured {
        cmd_next_subpass (contents: vk::SubpassContents)
            => note Recording::next_subpass;
        cmd_next_subpass2 (
            begin: *const vk::SubpassBeginInfo {1}, end: *const vk::SubpassEndInfo {1},
        ) => note Recording::next_subpass;
        cmd_clear_attachments (
            count: u32, attachments: *const vk::ClearAttachment [count], rect_count: u32,
            rects: *const vk::ClearRect [rect_count],
        ) => run |it, commands, pass_on| {
            it.clear(commands, pass_on, slice(attachments, count), slice(rects, rect_count));
        };
        cmd_pipeline_barrier (
            from: vk::PipelineStageFlags, to: vk::PipelineStageFlags, flags: vk::DependencyFlags,
            count: u32, memory: *const vk::MemoryBarrier {count},
            buffer_count: u32, buffers: *const vk::BufferMemoryBarrier {buffer_count},
            image_count: u32, images: *const vk::ImageMemoryBarrier {image_count},
        ) => run |it, commands, pass_on| it.application_barrier(commands, pass_on, || {
            buffer_count == 0
                && is_for_attachments(from | to, flags, slice(memory, count), slice(images, image_count))
        });
        cmd_pipeline_barrier2 (info: *const vk::DependencyInfo {1})
            => run |it, commands, pass_on| it.application_barrier(commands, pass_on, || is_for_attachments2(&*info));
        cmd_wait_events (
            event_count: u32, events: *const vk::Event [event_count], from: vk::PipelineStageFlags,
            to: vk::PipelineStageFlags, count: u32, memory: *const vk::MemoryBarrier {count},
            buffer_count: u32, buffers: *const vk::BufferMemoryBarrier {buffer_count},
            image_count: u32, images: *const vk::ImageMemoryBarrier {image_count},
        );
        cmd_wait_events2 (
            count: u32, events: *const vk::Event [count], infos: *const vk::DependencyInfo {count},
        );

        cmd_begin_query (
            pool: vk::QueryPool, query: u32, flags: vk::QueryControlFlags,
        ) => run |it, commands, pass_on| it.begin_query(commands, pass_on, (pool, query, 0));
        cmd_end_query (pool: vk::QueryPool, query: u32)
            => run |it, commands, pass_on| it.end_query(commands, pass_on, (pool, query));
        cmd_begin_query_indexed_ext (
            pool: vk::QueryPool, query: u32, flags: vk::QueryControlFlags, index: u32,
        ) => run |it, commands, pass_on| it.begin_query(commands, pass_on, (pool, query, index));
        cmd_end_query_indexed_ext (
            pool: vk::QueryPool, query: u32, index: u32,
        ) => run |it, commands, pass_on| it.end_query(commands, pass_on, (pool, query));
        cmd_write_timestamp (
            stage: vk::PipelineStageFlags, pool: vk::QueryPool, query: u32,
        );
        cmd_write_timestamp2 (
            stage: vk::PipelineStageFlags2, pool: vk::QueryPool, query: u32,
        );
        cmd_write_buffer_marker_amd (
            stage: vk::PipelineStageFlags, buffer: Buffer, offset: DeviceSize, value: u32,
        );
        cmd_write_buffer_marker2_amd (
            stage: vk::PipelineStageFlags2, buffer: Buffer, offset: DeviceSize, value: u32,
        );
        cmd_set_device_mask (mask: u32);

        cmd_bind_descriptor_buffers_ext (
            count: u32, infos: *const vk::DescriptorBufferBindingInfoEXT {count},
        );

        cmd_begin_debug_utils_label_ext (label: *const vk::DebugUtilsLabelEXT {1});
        cmd_insert_debug_utils_label_ext (label: *const vk::DebugUtilsLabelEXT {1});
        cmd_end_debug_utils_label_ext ();
        cmd_debug_marker_begin_ext (info: *const vk::DebugMarkerMarkerInfoEXT {1});
        cmd_debug_marker_insert_ext (info: *const vk::DebugMarkerMarkerInfoEXT {1});
        cmd_debug_marker_end_ext ();
        cmd_dispatch_base (
            base_x: u32, base_y: u32, base_z: u32, x: u32, y: u32, z: u32,
        );
    }
}
