//! An image's parts lie one behind the other in the application's memory. Every query of
//! requirements includes them, and every way of binding reaches them.

use std::ops::Range;

use vkmend_vk::{Allocator, Arena, VkResult, chain, raw};

use super::parts::{Part, PartInfo};
use super::{Substitute, Substitution};
use crate::gpu::Gpu;
use crate::objects::Objects;
use crate::vk::{self, DeviceSize, MemoryRequirements};

/// Where the parts of one image lie.
pub(super) struct Placement<P> {
    /// What they need together.
    pub needs: MemoryRequirements,
    /// The size of the first, which begins at offset zero.
    first_bytes: DeviceSize,
    /// Those after the first.
    pub parts: Vec<Placed<P>>,
    is_sparse: bool,
}

pub(super) struct Placed<P> {
    pub part: P,
    bytes: Range<DeviceSize>,
}

impl<P> Placement<P> {
    pub fn new(first: MemoryRequirements, is_sparse: bool) -> Self {
        Self { needs: first, first_bytes: first.size, parts: Vec::new(), is_sparse }
    }

    /// Puts a part behind the others, on pages of `granularity` that it shares with nothing.
    pub fn add(&mut self, (part, needs): (P, MemoryRequirements), granularity: DeviceSize) {
        let (all, page) = (&mut self.needs, granularity.max(needs.alignment));
        let start = all.size.next_multiple_of(page);
        all.alignment = all.alignment.max(page);
        // A sparse resource is bound in whole multiples of its alignment.
        let unit = if self.is_sparse { all.alignment } else { page };
        all.size = (start + needs.size).next_multiple_of(unit);
        all.memory_type_bits &= needs.memory_type_bits;
        self.parts.push(Placed { part, bytes: start..start + needs.size });
    }
}

/// What falls into the part at `bytes`, of a sparse bind that counts from the first part's start.
fn clip(bind: &vk::SparseMemoryBind, bytes: &Range<DeviceSize>) -> Option<vk::SparseMemoryBind> {
    let start = bind.resource_offset.max(bytes.start);
    let end = (bind.resource_offset + bind.size).min(bytes.end);
    (start < end).then(|| vk::SparseMemoryBind {
        resource_offset: start - bytes.start,
        size: end - start,
        memory_offset: bind.memory_offset + (start - bind.resource_offset),
        ..*bind
    })
}

/// The parts share memory, so none can have it to itself.
unsafe fn answer(out: *mut vk::MemoryRequirements2, needs: MemoryRequirements) {
    // SAFETY: `out` begins a valid chain of results, which is there to be written.
    unsafe {
        (*out).memory_requirements = needs;
        for node in chain::nodes((*out).p_next) {
            if (*node).s_type == vk::StructureType::MEMORY_DEDICATED_REQUIREMENTS {
                let dedicated = node.cast::<vk::MemoryDedicatedRequirements>().cast_mut();
                (*dedicated).prefers_dedicated_allocation = vk::FALSE;
                (*dedicated).requires_dedicated_allocation = vk::FALSE;
            }
        }
    }
}

impl Substitute {
    /// `memory` and `start` must be what the application's image has just been bound to.
    unsafe fn bind(&self, gpu: &Gpu, memory: vk::DeviceMemory, start: DeviceSize) -> VkResult<()> {
        let Gpu { calls, device, .. } = gpu;
        self.placement.parts.iter().try_for_each(|Placed { part, bytes }| {
            let offset = start + bytes.start;
            // SAFETY: `memory` and `start` meet the requirements of all parts together.
            unsafe {
                match part {
                    Part::Image(it) => {
                        (calls.bind_image_memory)(*device, it.handle, memory, offset)
                    }
                    Part::Buffer(it) => {
                        (calls.bind_buffer_memory)(*device, it.handle, memory, offset)
                    }
                }
            }
            .result()
        })
    }
}

impl Objects {
    /// Adds the other parts to the driver's answer about an image that is not made yet.
    pub(in crate::objects) unsafe fn add_needs_of_parts(
        &self,
        given: &vk::ImageCreateInfo,
        substitution: &Substitution,
        out: *mut vk::MemoryRequirements2,
    ) {
        let Gpu { calls, device, .. } = &*self.gpu;
        // SAFETY: `given` and `out` are the query's, and one extension brings both queries.
        unsafe {
            let placement = self.lay_out(given, substitution, (*out).memory_requirements, |part| {
                let mut needs = vk::MemoryRequirements2::default();
                match part {
                    PartInfo::Image(info) => {
                        let query = vk::DeviceImageMemoryRequirements::default().create_info(info);
                        (calls.get_device_image_memory_requirements)(*device, &query, &mut needs);
                    }
                    PartInfo::Buffer(info) => {
                        let query =
                            vk::DeviceBufferMemoryRequirements::default().create_info(&info);
                        (calls.get_device_buffer_memory_requirements)(*device, &query, &mut needs);
                    }
                }
                Ok(((), needs.memory_requirements))
            });
            _ = placement.map(|it| answer(out, it.needs));
        }
    }

    /// One batch of sparse binds, with those of each substitute dealt out to its parts.
    unsafe fn with_sparse_parts<'a>(
        &self,
        arena: &'a Arena,
        batch: &vk::BindSparseInfo<'a>,
    ) -> vk::BindSparseInfo<'a> {
        // SAFETY: each array of `batch` has the length beside it.
        let (mut buffers, given) = unsafe {
            (
                raw::slice(batch.p_buffer_binds, batch.buffer_bind_count).to_vec(),
                raw::slice(batch.p_image_opaque_binds, batch.image_opaque_bind_count),
            )
        };
        let mut images = Vec::new();
        for info in given {
            let Some(substitute) = self.substitute(info.image) else {
                images.push(*info);
                continue;
            };
            // SAFETY: `info` has as many binds as it counts.
            let binds = unsafe { raw::slice(info.p_binds, info.bind_count) };
            let within = |bytes| {
                let binds: Vec<_> = binds.iter().filter_map(|it| clip(it, &bytes)).collect();
                (!binds.is_empty()).then(|| &*arena.keep_all(&binds))
            };
            images.extend(within(0..substitute.placement.first_bytes).map(|it| info.binds(it)));
            for Placed { part, bytes } in &substitute.placement.parts {
                let Some(binds) = within(bytes.clone()) else { continue };
                match part {
                    Part::Image(it) => images.push(info.image(it.handle).binds(binds)),
                    Part::Buffer(it) => buffers.push(
                        vk::SparseBufferMemoryBindInfo::default().buffer(it.handle).binds(binds),
                    ),
                }
            }
        }
        batch.buffer_binds(arena.keep_all(&buffers)).image_opaque_binds(arena.keep_all(&images))
    }
}

hooks!(
    unsafe fn get_image_memory_requirements(
        objects: &Objects,
        device: vk::Device,
        image: vk::Image,
        out: *mut MemoryRequirements,
    ) {
        // SAFETY: `image` goes down as it came, and `out` is there to be written.
        unsafe {
            (objects.gpu.calls.get_image_memory_requirements)(device, image, out);
            objects.substitute(image).inspect(|it| out.write(it.placement.needs));
        }
    }

    unsafe fn get_image_memory_requirements2(
        objects: &Objects,
        device: vk::Device,
        info: *const vk::ImageMemoryRequirementsInfo2,
        out: *mut vk::MemoryRequirements2,
    ) {
        // SAFETY: `info` is valid, and `out` begins a valid chain of results.
        unsafe {
            (objects.gpu.calls.get_image_memory_requirements2)(device, info, out);
            objects.substitute((*info).image).inspect(|it| answer(out, it.placement.needs));
        }
    }

    /// Memory that is dedicated to an image would take no other part.
    unsafe fn allocate_memory(
        objects: &Objects,
        device: vk::Device,
        info: *const vk::MemoryAllocateInfo,
        allocator: Allocator,
        out: *mut vk::DeviceMemory,
    ) -> VkResult<()> {
        type Dedicated<'a> = vk::MemoryDedicatedAllocateInfo<'a>;
        // SAFETY: `info` has a valid chain; `allocator` and `out` go down as they came.
        unsafe {
            let (arena, mut info) = (Arena::default(), *info);
            let dedicated = chain::find::<Dedicated>(info.p_next);
            if dedicated.is_some_and(|it| objects.substitute(it.image).is_some()) {
                chain::remove::<Dedicated>(&arena, &mut info.p_next)?;
            }
            (objects.gpu.calls.allocate_memory)(device, &info, allocator, out).result()
        }
    }

    unsafe fn bind_image_memory(
        objects: &Objects,
        device: vk::Device,
        image: vk::Image,
        memory: vk::DeviceMemory,
        offset: DeviceSize,
    ) -> VkResult<()> {
        // SAFETY: `image`, `memory` and `offset` go down as they came.
        unsafe {
            (objects.gpu.calls.bind_image_memory)(device, image, memory, offset).result()?;
            objects.substitute(image).map_or(Ok(()), |it| it.bind(&objects.gpu, memory, offset))
        }
    }

    unsafe fn bind_image_memory2(
        objects: &Objects,
        device: vk::Device,
        count: u32,
        infos: *const vk::BindImageMemoryInfo,
    ) -> VkResult<()> {
        // SAFETY: `infos` has `count` elements, and goes down as it came.
        unsafe {
            (objects.gpu.calls.bind_image_memory2)(device, count, infos).result()?;
            raw::slice(infos, count).iter().try_for_each(|info| {
                let bind = |it: &Substitute| it.bind(&objects.gpu, info.memory, info.memory_offset);
                objects.substitute(info.image).as_deref().map_or(Ok(()), bind)
            })
        }
    }

    unsafe fn queue_bind_sparse(
        objects: &Objects,
        queue: vk::Queue,
        count: u32,
        batches: *const vk::BindSparseInfo,
        fence: vk::Fence,
    ) -> VkResult<()> {
        let arena = Arena::default();
        // SAFETY: `batches` has `count` valid elements, and their copies point into `arena`.
        unsafe {
            let batches = raw::slice(batches.cast(), count).iter();
            let batches: Vec<_> = batches.map(|it| objects.with_sparse_parts(&arena, it)).collect();
            (objects.gpu.calls.queue_bind_sparse)(queue, count, batches.as_ptr(), fence).result()
        }
    }
);

#[test]
fn a_block_buffer_shares_no_page_with_its_image_or_with_what_follows() {
    let needs = |size, alignment, memory_type_bits| MemoryRequirements {
        size,
        alignment,
        memory_type_bits,
    };
    let place = |image, buffer, granularity, is_sparse| {
        let mut placement = Placement::new(image, is_sparse);
        placement.add(((), buffer), granularity);
        let MemoryRequirements { size, alignment, memory_type_bits } = placement.needs;
        (placement.parts[0].bytes.start, size, alignment, memory_type_bits)
    };
    let (image, buffer) = (needs(5000, 64, 0b011), needs(8, 16, 0b110));
    assert_eq!(place(image, buffer, 4096, false), (8192, 12288, 4096, 2));
    assert_eq!(place(needs(100, 1024, 1), needs(8, 16, 1), 1, false), (112, 128, 1024, 1));
    assert_eq!(place(needs(1024, 1024, 1), needs(16, 16, 1), 1, true), (1024, 2048, 1024, 1));
}
