//! The application's set layouts and pipeline layouts, as it defined them.

use std::sync::Arc;

use super::Objects;
use crate::ffi::calls::Calls;
use crate::ffi::{Allocator, VkResult, chain, raw};
use crate::gpu::Owned;
use crate::vk::{self, DescriptorBindingFlags as BindingFlags, DescriptorType as Type};

#[derive(Clone, Default, PartialEq)]
pub struct Binding {
    pub number: u32,
    pub kind: Type,
    pub count: u32,
    pub stages: vk::ShaderStageFlags,
    pub flags: vk::DescriptorBindingFlags,
    pub immutable_samplers: Vec<vk::Sampler>,
}

pub struct SetLayout {
    pub object: Owned<vk::DescriptorSetLayout>,
    pub flags: vk::DescriptorSetLayoutCreateFlags,
    /// In order of their numbers.
    pub bindings: Vec<Binding>,
    pub dynamic_offsets: usize,
    /// Whether its chain said more than the above.
    pub has_extensions: bool,
}

impl SetLayout {
    fn is_identical(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || (self.flags == other.flags && self.bindings == other.bindings)
    }

    /// Whether the application may update such a set after it is bound.
    pub fn changes_after_bind(&self) -> bool {
        let flags = BindingFlags::UPDATE_AFTER_BIND | BindingFlags::UPDATE_UNUSED_WHILE_PENDING;
        self.bindings.iter().any(|binding| binding.flags.intersects(flags))
    }

    /// The binding whose length is chosen when a set is allocated.
    pub fn variable_binding(&self) -> Option<&Binding> {
        self.bindings.last().filter(|it| it.flags.contains(BindingFlags::VARIABLE_DESCRIPTOR_COUNT))
    }

    /// The places that an update reaches, from its first: it runs on into later bindings.
    pub fn consecutive(&self, binding: u32, element: u32) -> impl Iterator<Item = (u32, u32)> {
        let from = self.bindings.partition_point(|known| known.number < binding);
        let places = self.bindings[from..]
            .iter()
            .flat_map(|it| (0..it.count).map(|element| (it.number, element)));
        places.skip(element as usize)
    }
}

pub struct Layout {
    pub object: Owned<vk::PipelineLayout>,
    pub flags: vk::PipelineLayoutCreateFlags,
    /// Pipeline libraries may leave gaps.
    pub sets: Vec<Option<Arc<SetLayout>>>,
    pub push_constants: Vec<vk::PushConstantRange>,
}

impl Layout {
    pub fn set(&self, number: usize) -> Option<&SetLayout> {
        self.sets.get(number)?.as_deref()
    }

    /// The specification's "compatible for set N".
    pub fn is_compatible(&self, other: &Self, set: usize) -> bool {
        // No stage is in two ranges, so a layout has a handful at most.
        let covers = |a: &Self, b: &Self| {
            let key = |range: &vk::PushConstantRange| (range.stage_flags, range.offset, range.size);
            b.push_constants.iter().all(|b| a.push_constants.iter().any(|a| key(a) == key(b)))
        };
        let identical =
            |number| self.set(number).zip(other.set(number)).is_none_or(|(a, b)| a.is_identical(b));
        set < self.sets.len().min(other.sets.len())
            && (std::ptr::eq(self, other)
                || (self.flags == other.flags
                    && (0..=set).all(identical)
                    && covers(self, other)
                    && covers(other, self)))
    }
}

unsafe fn read_bindings(info: &vk::DescriptorSetLayoutCreateInfo) -> Vec<Binding> {
    // SAFETY: each array of `info` has the length beside it. `pImmutableSamplers` is ignored, and
    // may dangle, for other types.
    unsafe {
        let flags = chain::find::<vk::DescriptorSetLayoutBindingFlagsCreateInfo>(info.p_next)
            .map_or(&[][..], |chained| raw::slice(chained.p_binding_flags, chained.binding_count));
        let read = |(index, given): (usize, &vk::DescriptorSetLayoutBinding)| Binding {
            number: given.binding,
            kind: given.descriptor_type,
            count: given.descriptor_count,
            stages: given.stage_flags,
            flags: flags.get(index).copied().unwrap_or_default(),
            immutable_samplers: match given.descriptor_type {
                Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER => {
                    raw::slice(given.p_immutable_samplers, given.descriptor_count).to_vec()
                }
                _ => Vec::new(),
            },
        };
        let mut bindings: Vec<_> =
            raw::slice(info.p_bindings, info.binding_count).iter().enumerate().map(read).collect();
        bindings.sort_unstable_by_key(|binding| binding.number);
        bindings
    }
}

hooks!(
    unsafe fn create_set_layout(
        objects: &Objects,
        _device: vk::Device,
        info: *const vk::DescriptorSetLayoutCreateInfo,
        _allocator: Allocator,
        out: *mut vk::DescriptorSetLayout,
    ) -> VkResult<()> {
        let dynamic = |it: &&Binding| {
            matches!(it.kind, Type::UNIFORM_BUFFER_DYNAMIC | Type::STORAGE_BUFFER_DYNAMIC)
        };
        let flags = vk::StructureType::DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO;
        // SAFETY: `info` is a valid create info, and `out` has room for a handle.
        unsafe {
            let (info, bindings) = (&*info, read_bindings(&*info));
            let layout = SetLayout {
                object: objects.gpu.make(objects.gpu.calls.create_set_layout, info)?,
                flags: info.flags,
                dynamic_offsets: bindings.iter().filter(dynamic).map(|it| it.count as usize).sum(),
                bindings,
                has_extensions: chain::nodes(info.p_next).any(|node| (*node).s_type != flags),
            };
            *out = layout.object.handle;
            objects.set_layouts.insert(*out, layout);
        }
        Ok(())
    }

    unsafe fn destroy_set_layout(
        objects: &Objects,
        _device: vk::Device,
        layout: vk::DescriptorSetLayout,
        _allocator: Allocator,
    ) {
        objects.set_layouts.remove(layout);
    }

    unsafe fn create_layout(
        objects: &Objects,
        _device: vk::Device,
        info: *const vk::PipelineLayoutCreateInfo,
        _allocator: Allocator,
        out: *mut vk::PipelineLayout,
    ) -> VkResult<()> {
        // SAFETY: each array of `info` has the length beside it, and `out` has room for a handle.
        unsafe {
            let info = &*info;
            let sets = raw::slice(info.p_set_layouts, info.set_layout_count);
            let ranges = raw::slice(info.p_push_constant_ranges, info.push_constant_range_count);
            let layout = Layout {
                object: objects.gpu.make(objects.gpu.calls.create_layout, info)?,
                flags: info.flags,
                sets: sets.iter().map(|&set| objects.set_layouts.get(set)).collect(),
                push_constants: ranges.to_vec(),
            };
            *out = layout.object.handle;
            objects.layouts.insert(*out, layout);
        }
        Ok(())
    }

    unsafe fn destroy_layout(
        objects: &Objects,
        _device: vk::Device,
        layout: vk::PipelineLayout,
        _allocator: Allocator,
    ) {
        objects.layouts.remove(layout);
    }
);
