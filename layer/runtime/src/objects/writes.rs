//! Descriptor writes and template entries, as single descriptors that can be written again.

use std::ffi::c_void;
use std::ptr::from_ref;

use vkmend_vk::{Arena, chain};

use super::layouts::SetLayout;
use crate::vk::{self, DescriptorType as Type};

/// One descriptor.
#[derive(Clone, Copy)]
pub struct Written {
    /// Binding and element.
    pub place: (u32, u32),
    pub kind: Type,
    pub value: Value,
}

#[derive(Clone, Copy)]
pub enum Value {
    Image(vk::DescriptorImageInfo),
    Buffer(vk::DescriptorBufferInfo),
    Texels(vk::BufferView),
    Structure(vk::AccelerationStructureKHR),
}

/// Where descriptors of one type lie in the application's memory.
#[derive(Clone, Copy)]
pub struct Run {
    pub binding: u32,
    pub element: u32,
    pub count: u32,
    pub kind: Type,
    first: *const c_void,
    /// `None` for a plain array.
    stride: Option<usize>,
}

impl Run {
    pub unsafe fn of_write(write: &vk::WriteDescriptorSet) -> Self {
        let first = match write.descriptor_type {
            kind if is_buffer(kind) => write.p_buffer_info.cast(),
            kind if is_texels(kind) => write.p_texel_buffer_view.cast(),
            Type::ACCELERATION_STRUCTURE_KHR => {
                // SAFETY: `write` has a valid chain.
                let chained = unsafe {
                    chain::find::<vk::WriteDescriptorSetAccelerationStructureKHR>(write.p_next)
                };
                chained.map_or(std::ptr::null(), |chained| chained.p_acceleration_structures.cast())
            }
            kind if is_image(kind) => write.p_image_info.cast(),
            _ => std::ptr::null(),
        };
        Self {
            binding: write.dst_binding,
            element: write.dst_array_element,
            count: write.descriptor_count,
            kind: write.descriptor_type,
            first,
            stride: None,
        }
    }

    #[inline(always)]
    pub fn of_entry(entry: &vk::DescriptorUpdateTemplateEntry, data: *const c_void) -> Self {
        Self {
            binding: entry.dst_binding,
            element: entry.dst_array_element,
            count: entry.descriptor_count,
            kind: entry.descriptor_type,
            first: data.wrapping_byte_add(entry.offset),
            stride: Some(entry.stride),
        }
    }

    #[inline(always)]
    unsafe fn read<T>(&self, index: usize) -> T {
        let offset = index * self.stride.unwrap_or(size_of::<T>());
        // SAFETY: `first` leads to `count` descriptors. A template's need not be aligned.
        unsafe { self.first.byte_add(offset).cast::<T>().read_unaligned() }
    }

    pub fn is_known(self) -> bool {
        [is_image, is_buffer, is_texels].iter().any(|is| is(self.kind))
            || self.kind == Type::ACCELERATION_STRUCTURE_KHR
    }

    /// None, if their type is unknown.
    pub unsafe fn values(self) -> impl Iterator<Item = Value> {
        let count = if self.is_known() && !self.first.is_null() { self.count as usize } else { 0 };
        // SAFETY: `kind` says what `first` points to.
        (0..count).map(move |index| unsafe {
            match self.kind {
                kind if is_buffer(kind) => Value::Buffer(self.read(index)),
                kind if is_texels(kind) => Value::Texels(self.read(index)),
                Type::ACCELERATION_STRUCTURE_KHR => Value::Structure(self.read(index)),
                _ => Value::Image(self.read(index)),
            }
        })
    }

    /// As [`Self::values`] for a run of a known type, with one loop for each kind of value.
    #[inline(always)]
    pub unsafe fn for_each(self, mut each: impl FnMut(usize, Value)) {
        let all = 0..self.count as usize;
        // SAFETY: `kind` says what `first` points to.
        unsafe {
            match self.kind {
                kind if is_buffer(kind) => {
                    all.for_each(|at| each(at, Value::Buffer(self.read(at))))
                }
                kind if is_texels(kind) => {
                    all.for_each(|at| each(at, Value::Texels(self.read(at))))
                }
                Type::ACCELERATION_STRUCTURE_KHR => {
                    all.for_each(|at| each(at, Value::Structure(self.read(at))))
                }
                _ => all.for_each(|at| each(at, Value::Image(self.read(at)))),
            }
        }
    }

    pub unsafe fn descriptors(self, layout: &SetLayout) -> impl Iterator<Item = Written> {
        // SAFETY: `first` leads to `count` descriptors.
        let places = unsafe { self.values() }.zip(layout.consecutive(self.binding, self.element));
        places.map(move |(value, place)| Written { place, kind: self.kind, value })
    }

    /// The write that stands for it, with no set. All that it points to is in the arena.
    pub unsafe fn write(self, arena: &Arena) -> vk::WriteDescriptorSet<'_> {
        /// # Safety
        ///
        /// `T` must be the type of the run's descriptors.
        unsafe fn copied<T: Copy>(run: Run, arena: &Arena) -> &[T] {
            // SAFETY: `run` has `count` descriptors of type `T`.
            arena.collect((0..run.count as usize).map(|index| unsafe { run.read(index) }))
        }
        let write = write_to((self.binding, self.element), self.kind);
        // SAFETY: `kind` says what `first` points to.
        unsafe {
            match self.kind {
                kind if is_buffer(kind) => write.buffer_info(copied(self, arena)),
                kind if is_texels(kind) => write.texel_buffer_view(copied(self, arena)),
                Type::ACCELERATION_STRUCTURE_KHR => {
                    let chained = vk::WriteDescriptorSetAccelerationStructureKHR::default();
                    let chained = chained.acceleration_structures(copied(self, arena));
                    write.descriptor_count(self.count).push_next(arena.keep(chained))
                }
                _ => write.image_info(copied(self, arena)),
            }
        }
    }
}

impl Value {
    /// Writes it as one element of a plain array of its kind, which is aligned and has room.
    #[inline(always)]
    pub unsafe fn write_element(self, array: *mut u8, index: usize) {
        unsafe fn write<T>(array: *mut u8, index: usize, value: T) {
            // SAFETY: `array` has that element.
            unsafe { array.cast::<T>().add(index).write(value) }
        }
        // SAFETY: `array` has that element.
        unsafe {
            match self {
                Self::Image(it) => write(array, index, it),
                Self::Buffer(it) => write(array, index, it),
                Self::Texels(it) => write(array, index, it),
                Self::Structure(it) => write(array, index, it),
            }
        }
    }
}

/// The size of what a template reads for each descriptor that it counts.
pub fn element_bytes(kind: Type) -> usize {
    match kind {
        Type::INLINE_UNIFORM_BLOCK => 1,
        _ if is_buffer(kind) => size_of::<vk::DescriptorBufferInfo>(),
        _ if is_image(kind) => size_of::<vk::DescriptorImageInfo>(),
        _ => size_of::<u64>(),
    }
}

pub fn is_buffer(kind: Type) -> bool {
    (Type::UNIFORM_BUFFER..=Type::STORAGE_BUFFER_DYNAMIC).contains(&kind)
}

pub fn is_image(kind: Type) -> bool {
    (Type::SAMPLER..=Type::STORAGE_IMAGE).contains(&kind)
        || matches!(
            kind,
            Type::INPUT_ATTACHMENT | Type::SAMPLE_WEIGHT_IMAGE_QCOM | Type::BLOCK_MATCH_IMAGE_QCOM
        )
}

fn is_texels(kind: Type) -> bool {
    matches!(kind, Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER)
}

fn write_to<'a>((binding, element): (u32, u32), kind: Type) -> vk::WriteDescriptorSet<'a> {
    let write = vk::WriteDescriptorSet::default().descriptor_type(kind);
    write.dst_binding(binding).dst_array_element(element)
}

impl Written {
    /// Its write, with no set. All that it points to is in the arena.
    pub fn write(self, arena: &Arena) -> vk::WriteDescriptorSet<'_> {
        let first = match &self.value {
            Value::Image(it) => from_ref(it).cast(),
            Value::Buffer(it) => from_ref(it).cast(),
            Value::Texels(it) => from_ref(it).cast(),
            Value::Structure(it) => from_ref(it).cast(),
        };
        let (binding, element) = self.place;
        // SAFETY: `first` points to one value, which was read for this `kind`.
        unsafe {
            Run { binding, element, count: 1, kind: self.kind, first, stride: None }.write(arena)
        }
    }
}
