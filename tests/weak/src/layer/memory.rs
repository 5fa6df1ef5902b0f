//! Memory: calls that may run out of it, and `split-memory`, under which the driver's one type is
//! shown as two, the first for images and the second for buffers.

use std::ffi::c_void;

use ash::vk;

use super::{Scope, objects::Allocator};

const IMAGES: u32 = 0b01;
const BUFFERS: u32 = 0b10;

impl Scope {
    fn restrict(&self, needs: &mut vk::MemoryRequirements, types: u32) {
        if self.config.split_memory {
            needs.memory_type_bits = types;
        }
    }
}

hooks! {
    vkAllocateMemory(device: vk::Device, info: *const vk::MemoryAllocateInfo, allocator: Allocator,
        out: *mut vk::DeviceMemory) -> vk::Result = |scope, next| {
        let index = if scope.config.split_memory { 0 } else { (*info).memory_type_index };
        scope.make(out, || next(device, &(*info).memory_type_index(index), allocator, out))
    };

    vkGetImageMemoryRequirements(device: vk::Device, image: vk::Image,
        out: *mut vk::MemoryRequirements) = |scope, next| {
        next(device, image, out);
        scope.restrict(&mut *out, IMAGES)
    };

    vkGetBufferMemoryRequirements(device: vk::Device, buffer: vk::Buffer,
        out: *mut vk::MemoryRequirements) = |scope, next| {
        next(device, buffer, out);
        scope.restrict(&mut *out, BUFFERS)
    };

    vkBindBufferMemory(device: vk::Device, buffer: vk::Buffer, memory: vk::DeviceMemory,
        offset: u64) -> vk::Result = |scope, next| {
        scope.find_memory().map(|()| next(device, buffer, memory, offset))
    };

    vkBindImageMemory(device: vk::Device, image: vk::Image, memory: vk::DeviceMemory,
        offset: u64) -> vk::Result = |scope, next| {
        scope.find_memory().map(|()| next(device, image, memory, offset))
    };

    vkMapMemory(device: vk::Device, memory: vk::DeviceMemory, offset: u64, size: u64, flags: u32,
        out: *mut *mut c_void) -> vk::Result = |scope, next| {
        scope.find_memory().map(|()| next(device, memory, offset, size, flags, out))
    };
}
