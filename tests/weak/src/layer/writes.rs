//! What goes into descriptors and vertex bindings: null handles, alignment, linear filtering, and
//! the ranges of buffers.
//!
//! Lavapipe reads zeros past a range whether or not it is asked to. So without
//! `robustBufferAccess2` it gets wider ranges, and a read past the end finds what the buffer holds
//! there. A dynamic descriptor keeps its range, to leave room for the offset.
//!
//! A refused write is reported and still made, because a driver may crash on a descriptor that was
//! never written.

use std::{ffi::c_void, ptr};

use ash::{
    prelude::VkResult,
    vk::{self, DescriptorType as T, FormatFeatureFlags2 as Bits, Handle},
};

use super::{Known, Scope, chain::array, objects::Allocator};
use crate::{Command, Event, profile::Kind};

/// The widest that a range becomes: every software driver allows this for every type.
const WIDEST: u64 = 65536;

/// The size of one descriptor's data in a write or a template.
fn data_size(ty: T) -> usize {
    match ty {
        T::UNIFORM_TEXEL_BUFFER | T::STORAGE_TEXEL_BUFFER => size_of::<vk::BufferView>(),
        _ if (T::SAMPLER..=T::STORAGE_IMAGE).contains(&ty) || ty == T::INPUT_ATTACHMENT => {
            size_of::<vk::DescriptorImageInfo>()
        }
        _ if (T::UNIFORM_BUFFER..=T::STORAGE_BUFFER_DYNAMIC).contains(&ty) => {
            size_of::<vk::DescriptorBufferInfo>()
        }
        T::INLINE_UNIFORM_BLOCK => 1,
        _ => size_of::<u64>(),
    }
}

impl Scope {
    fn check_handle(&self, handle: impl Handle, what: &str) -> VkResult<()> {
        self.need("nullDescriptor", handle.is_null(), format_args!("a null {what}"))
    }

    fn check_vertex_buffers(&self, first: u32, buffers: &[vk::Buffer]) -> VkResult<()> {
        self.within("maxVertexInputBindings", first + buffers.len() as u32, "vertex bindings")?;
        buffers.iter().try_for_each(|&buffer| self.check_handle(buffer, "vertex buffer"))
    }

    pub(super) fn check_index_buffer(&self, buffer: vk::Buffer, ty: vk::IndexType) -> VkResult<()> {
        self.need("indexTypeUint8", ty == vk::IndexType::UINT8_EXT, "8-bit indices")?;
        self.need("maintenance6", buffer == vk::Buffer::null(), "a null index buffer")?;
        self.check_handle(buffer, "index buffer")
    }

    fn check_image_descriptor(&self, ty: T, info: vk::DescriptorImageInfo) -> VkResult<()> {
        self.check_handle(info.image_view, "image view")?;
        self.check_layouts([info.image_layout])?;
        if ty == T::COMBINED_IMAGE_SAMPLER
            && let Some(Known::LinearSampler) = self.recall(info.sampler)
            && let Some(Known::Texels(format, kind, _)) = self.recall(info.image_view)
        {
            // No driver filters integers, so they are only fetched.
            let name = format!("{format:?}");
            if !name.contains("INT") {
                self.need_bits(format, kind, Bits::SAMPLED_IMAGE_FILTER_LINEAR)?;
            }
        }
        Ok(())
    }

    fn check_texel_descriptor(&self, ty: T, view: vk::BufferView) -> VkResult<()> {
        self.check_handle(view, "buffer view")?;
        let Some(Known::Texels(format, ..)) = self.recall(view) else { return Ok(()) };
        let stored = ty == T::STORAGE_TEXEL_BUFFER;
        self.need_bits(
            format,
            Kind::Buffer,
            if stored { Bits::STORAGE_TEXEL_BUFFER } else { Bits::UNIFORM_TEXEL_BUFFER },
        )
    }

    /// The bytes of `buffer` from `offset` on, up to [`WIDEST`]; zero unless ranges are widened.
    fn room(&self, buffer: vk::Buffer, offset: u64) -> u64 {
        match self.recall(buffer) {
            Some(Known::BufferSize(size)) if self.widens => size.saturating_sub(offset).min(WIDEST),
            _ => 0,
        }
    }

    fn receive_buffer(
        &self,
        ty: T,
        mut info: vk::DescriptorBufferInfo,
    ) -> vk::DescriptorBufferInfo {
        let alignment = match ty {
            T::UNIFORM_BUFFER | T::UNIFORM_BUFFER_DYNAMIC => "minUniformBufferOffsetAlignment",
            _ => "minStorageBufferOffsetAlignment",
        };
        _ = self
            .check_handle(info.buffer, "buffer")
            .and_then(|()| self.aligned(alignment, info.offset));
        if matches!(ty, T::UNIFORM_BUFFER | T::STORAGE_BUFFER) {
            info.range = info.range.max(self.room(info.buffer, info.offset));
        }
        info
    }

    /// Checks one descriptor, and changes it to what the driver gets.
    ///
    /// # Safety
    /// `data` points to the data of a descriptor of type `ty`, aligned or not, that can be written.
    unsafe fn receive_descriptor(&self, ty: T, data: *mut u8) {
        // SAFETY: as the caller promises.
        unsafe {
            match ty {
                T::COMBINED_IMAGE_SAMPLER | T::SAMPLED_IMAGE | T::STORAGE_IMAGE => {
                    _ = self.check_image_descriptor(ty, ptr::read_unaligned(data.cast()));
                }
                T::UNIFORM_TEXEL_BUFFER | T::STORAGE_TEXEL_BUFFER => {
                    _ = self.check_texel_descriptor(ty, ptr::read_unaligned(data.cast()));
                }
                _ if (T::UNIFORM_BUFFER..=T::STORAGE_BUFFER_DYNAMIC).contains(&ty) => {
                    ptr::write_unaligned(
                        data.cast(),
                        self.receive_buffer(ty, ptr::read_unaligned(data.cast())),
                    );
                }
                _ => {}
            }
        }
    }

    /// Hands `call` the writes as the driver gets them.
    ///
    /// # Safety
    /// `writes` are valid.
    unsafe fn with_writes(
        &self,
        writes: &[vk::WriteDescriptorSet],
        call: impl FnOnce(&[vk::WriteDescriptorSet]),
    ) {
        let (mut writes, mut kept) = (writes.to_vec(), Vec::new());
        for write in &mut writes {
            let (ty, count) = (write.descriptor_type, write.descriptor_count);
            // SAFETY: the array that goes with the write's type has `count` elements.
            unsafe {
                match ty {
                    T::COMBINED_IMAGE_SAMPLER | T::SAMPLED_IMAGE | T::STORAGE_IMAGE => {
                        array(write.p_image_info, count)
                            .iter()
                            .for_each(|&it| _ = self.check_image_descriptor(ty, it));
                    }
                    T::UNIFORM_TEXEL_BUFFER | T::STORAGE_TEXEL_BUFFER => {
                        array(write.p_texel_buffer_view, count)
                            .iter()
                            .for_each(|&it| _ = self.check_texel_descriptor(ty, it));
                    }
                    _ if (T::UNIFORM_BUFFER..=T::STORAGE_BUFFER_DYNAMIC).contains(&ty) => {
                        let infos: Vec<_> = array(write.p_buffer_info, count)
                            .iter()
                            .map(|&it| self.receive_buffer(ty, it))
                            .collect();
                        write.p_buffer_info = infos.as_ptr();
                        kept.push(infos);
                    }
                    _ => {}
                }
            }
        }
        call(&writes)
    }

    /// Hands `call` a template's data as the driver gets it.
    ///
    /// # Safety
    /// `data` is valid for `template`.
    unsafe fn with_data(
        &self,
        template: vk::DescriptorUpdateTemplate,
        data: *const c_void,
        call: impl FnOnce(*const c_void),
    ) {
        // Without data, the offsets are addresses.
        let Some(Known::Template(entries)) = self.recall(template).filter(|_| !data.is_null())
        else {
            return call(data);
        };
        let places = entries.iter().flat_map(|entry| {
            let ty = entry.descriptor_type;
            let stride = if ty == T::INLINE_UNIFORM_BLOCK { 1 } else { entry.stride };
            (0..entry.descriptor_count as usize)
                .map(move |index| (ty, entry.offset + index * stride))
        });
        let size = places.clone().map(|(ty, offset)| offset + data_size(ty)).max().unwrap_or(0);
        let mut copy = vec![0u64; size.div_ceil(8)];
        let copy = copy.as_mut_ptr().cast::<u8>();
        // SAFETY: the template's entries say where in `data` there are descriptors, and `copy` has
        // room up to the end of the last.
        unsafe {
            for (ty, offset) in places {
                copy.add(offset).copy_from(data.cast::<u8>().add(offset), data_size(ty));
                self.receive_descriptor(ty, copy.add(offset));
            }
        }
        call(copy.cast())
    }

    fn trace_push(&self, buffer: vk::CommandBuffer, set: u32) {
        self.trace(Event::Recorded { buffer, command: Command::PushSet { set } });
    }
}

hooks! {
    vkCreateBuffer(device: vk::Device, info: *const vk::BufferCreateInfo, allocator: Allocator,
        out: *mut vk::Buffer) -> vk::Result = |scope, next| {
        scope.check_chain((*info).p_next)?;
        scope.need("sparseBinding", (*info).flags.contains(vk::BufferCreateFlags::SPARSE_BINDING), "a sparse buffer")?;
        scope.make(out, || next(device, info, allocator, out))
            .inspect(|_| scope.remember(*out, Known::BufferSize((*info).size)))
    };

    vkCreateBufferView(device: vk::Device, info: *const vk::BufferViewCreateInfo, allocator: Allocator,
        out: *mut vk::BufferView) -> vk::Result = |scope, next| {
        let mut info = *info;
        scope.check_chain(info.p_next)?;
        // Which of the two it needs shows when it is written to a descriptor.
        let either = Bits::UNIFORM_TEXEL_BUFFER | Bits::STORAGE_TEXEL_BUFFER;
        if !scope.profile.formats.allowed(info.format, Kind::Buffer).intersects(either) {
            scope.need_bits(info.format, Kind::Buffer, either)?;
        }
        // A multiple of the range is a whole number of texels.
        info.range *= (scope.room(info.buffer, info.offset) / info.range.max(1)).max(1);
        scope.make(out, || next(device, &info, allocator, out))
            .inspect(|_| scope.remember(*out, Known::Texels(info.format, Kind::Buffer, Default::default())))
    };

    vkCreateDescriptorUpdateTemplate | vkCreateDescriptorUpdateTemplateKHR(device: vk::Device,
        info: *const vk::DescriptorUpdateTemplateCreateInfo, allocator: Allocator,
        out: *mut vk::DescriptorUpdateTemplate) -> vk::Result = |scope, next| {
        let entries = array((*info).p_descriptor_update_entries, (*info).descriptor_update_entry_count);
        scope.make(out, || next(device, info, allocator, out))
            .inspect(|_| scope.remember(*out, Known::Template(entries.to_vec())))
    };

    vkUpdateDescriptorSets(device: vk::Device, count: u32, writes: *const vk::WriteDescriptorSet,
        copy_count: u32, copies: *const c_void) = |scope, next| {
        scope.with_writes(array(writes, count), |writes| next(device, count, writes.as_ptr().cast(), copy_count, copies))
    };

    vkUpdateDescriptorSetWithTemplate | vkUpdateDescriptorSetWithTemplateKHR(device: vk::Device,
        set: vk::DescriptorSet, template: vk::DescriptorUpdateTemplate, data: *const c_void) = |scope, next| {
        scope.with_data(template, data, |data| next(device, set, template, data))
    };

    vkCmdPushDescriptorSet | vkCmdPushDescriptorSetKHR(buffer: vk::CommandBuffer,
        bind_point: vk::PipelineBindPoint, layout: vk::PipelineLayout, set: u32, count: u32,
        writes: *const vk::WriteDescriptorSet) = |scope, next| {
        scope.trace_push(buffer, set);
        scope.with_writes(array(writes, count), |writes| next(buffer, bind_point, layout, set, count, writes.as_ptr().cast()))
    };

    vkCmdPushDescriptorSet2 | vkCmdPushDescriptorSet2KHR(buffer: vk::CommandBuffer,
        info: *const vk::PushDescriptorSetInfoKHR) = |scope, next| {
        scope.trace_push(buffer, (*info).set);
        scope.with_writes(array((*info).p_descriptor_writes, (*info).descriptor_write_count), |writes| {
            next(buffer, &vk::PushDescriptorSetInfoKHR { p_descriptor_writes: writes.as_ptr().cast(), ..*info })
        })
    };

    vkCmdPushDescriptorSetWithTemplate | vkCmdPushDescriptorSetWithTemplateKHR(buffer: vk::CommandBuffer,
        template: vk::DescriptorUpdateTemplate, layout: vk::PipelineLayout, set: u32,
        data: *const c_void) = |scope, next| {
        scope.trace_push(buffer, set);
        scope.with_data(template, data, |data| next(buffer, template, layout, set, data))
    };

    vkCmdPushDescriptorSetWithTemplate2 | vkCmdPushDescriptorSetWithTemplate2KHR(buffer: vk::CommandBuffer,
        info: *const vk::PushDescriptorSetWithTemplateInfoKHR) = |scope, next| {
        scope.trace_push(buffer, (*info).set);
        scope.with_data((*info).descriptor_update_template, (*info).p_data, |p_data| {
            next(buffer, &vk::PushDescriptorSetWithTemplateInfoKHR { p_data, ..*info })
        })
    };

    vkCmdBindVertexBuffers(buffer: vk::CommandBuffer, first: u32, count: u32, buffers: *const vk::Buffer,
        offsets: *const u64) = |scope, next| {
        if scope.check_vertex_buffers(first, array(buffers, count)).is_ok() {
            next(buffer, first, count, buffers, offsets);
            scope.note_vertex_buffers(buffer, first, array(buffers, count), [array(offsets, count), &[], &[]]);
        }
    };

    vkCmdBindVertexBuffers2 | vkCmdBindVertexBuffers2EXT(buffer: vk::CommandBuffer, first: u32, count: u32,
        buffers: *const vk::Buffer, offsets: *const u64, sizes: *const u64, strides: *const u64) = |scope, next| {
        if scope.check_vertex_buffers(first, array(buffers, count)).is_ok() {
            next(buffer, first, count, buffers, offsets, if scope.widens { ptr::null() } else { sizes }, strides);
            let arrays = [offsets, sizes, strides].map(|it| array(it, if it.is_null() { 0 } else { count }));
            scope.note_vertex_buffers(buffer, first, array(buffers, count), arrays);
        }
    };

    vkCmdBindIndexBuffer2 | vkCmdBindIndexBuffer2KHR(buffer: vk::CommandBuffer, indices: vk::Buffer,
        offset: u64, size: u64, ty: vk::IndexType) = |scope, next| {
        if scope.check_index_buffer(indices, ty).is_ok() {
            next(buffer, indices, offset, if scope.widens { vk::WHOLE_SIZE } else { size }, ty)
        }
    };
}
