//! Images in a format that the driver lacks. The driver gets a *stand-in* format, and the layer
//! keeps a buffer beside the image, its *companion*, for what the stand-in cannot hold.
//!
//! The companion lies behind the image in the application's own memory, so it is counted, aliased
//! and freed as the image is. A buffer has no layout, and this one is shared by all queue families,
//! so the application's barriers need no change.

use super::Objects;
use super::images::ImageDescription;
use crate::ffi::calls::Calls;
use crate::ffi::{Allocator, Arena, VkResult, chain, raw};
use crate::gpu::{Gpu, Owned};
use crate::vk::{self, BufferUsageFlags as Usage, DeviceSize, MemoryRequirements};

/// Which images get a companion, and what their views become.
pub trait CompanionRules: Send + Sync {
    /// What the driver gets for a format that it is not to see.
    fn stand_in(&self, format: vk::Format) -> Option<vk::Format>;

    /// The size of the companion of an image in such a format, or why there can be no such image.
    fn companion_bytes(
        &self,
        image: &ImageDescription,
        shape: &ImageShape,
    ) -> Result<DeviceSize, &'static str>;

    /// The swizzle that the driver gets for a view of such an image, or why there can be none.
    fn swizzle(
        &self,
        image: vk::Format,
        view: vk::Format,
        components: vk::ComponentMapping,
    ) -> Result<vk::ComponentMapping, &'static str>;

    /// The names under which the log adds up the bytes of companions, and those of both parts.
    fn totals(&self) -> [&'static str; 2];
}

/// An image as the application made it.
#[derive(Clone, Copy, Debug, Default)]
pub struct ImageShape {
    pub format: vk::Format,
    pub is_3d: bool,
    pub extent: vk::Extent3D,
    pub levels: u32,
    pub layers: u32,
}

/// Any image, on a device where some have companions: a copy can involve both kinds.
pub struct KnownImage {
    pub shape: ImageShape,
    pub companion: Option<Companion>,
}

pub struct Companion {
    pub buffer: Owned<vk::Buffer>,
    /// Where it lies, from the image's start, and what both need. `None` if it has its own memory.
    shared: Option<(DeviceSize, MemoryRequirements)>,
    _own_memory: Option<Owned<vk::DeviceMemory>>,
}

/// Puts a companion behind its image, on pages of its own. `None` if no memory type suits both.
fn place(
    image: MemoryRequirements,
    buffer: MemoryRequirements,
    granularity: DeviceSize,
) -> Option<(DeviceSize, MemoryRequirements)> {
    let page = granularity.max(buffer.alignment);
    let offset = image.size.next_multiple_of(page);
    let both = MemoryRequirements {
        size: (offset + buffer.size).next_multiple_of(page),
        alignment: image.alignment.max(page),
        memory_type_bits: image.memory_type_bits & buffer.memory_type_bits,
    };
    (both.memory_type_bits != 0).then_some((offset, both))
}

fn buffer_info<'a>(gpu: &Gpu, arena: &'a Arena, size: DeviceSize) -> vk::BufferCreateInfo<'a> {
    let usage = Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::STORAGE_BUFFER;
    let info = vk::BufferCreateInfo::default().size(size).usage(usage);
    match arena.collect(0..gpu.physical.queue_families.len() as u32) {
        [] | [_] => info,
        families => info.sharing_mode(vk::SharingMode::CONCURRENT).queue_family_indices(families),
    }
}

fn shape_of(info: &vk::ImageCreateInfo) -> ImageShape {
    ImageShape {
        format: info.format,
        is_3d: info.image_type == vk::ImageType::TYPE_3D,
        extent: info.extent,
        levels: info.mip_levels,
        layers: info.array_layers,
    }
}

/// Puts stand-ins in a chain's list of view formats.
///
/// # Safety
///
/// `head` must lead through valid structures.
pub unsafe fn replace_view_formats(
    arena: &Arena,
    head: &mut *const std::ffi::c_void,
    stand_in: impl Fn(vk::Format) -> Option<vk::Format>,
) -> VkResult<()> {
    // SAFETY: the `list` in the chain at `head` has as many formats as it counts.
    unsafe {
        if let Some(list) = chain::edit::<vk::ImageFormatListCreateInfo>(arena, head)? {
            let given = raw::slice(list.p_view_formats, list.view_format_count);
            let replaced = given.iter().map(|&it| stand_in(it).unwrap_or(it));
            list.p_view_formats = arena.collect(replaced).as_ptr();
        }
    }
    Ok(())
}

/// The two parts share memory, so neither can have it to itself.
unsafe fn answer(out: *mut vk::MemoryRequirements2, both: MemoryRequirements) {
    // SAFETY: `out` begins a valid chain of results, which is there to be written.
    unsafe {
        (*out).memory_requirements = both;
        for node in chain::nodes((*out).p_next) {
            if (*node).s_type == vk::StructureType::MEMORY_DEDICATED_REQUIREMENTS {
                let dedicated = node.cast::<vk::MemoryDedicatedRequirements>().cast_mut();
                (*dedicated).prefers_dedicated_allocation = vk::FALSE;
                (*dedicated).requires_dedicated_allocation = vk::FALSE;
            }
        }
    }
}

impl Objects {
    fn rules_for(&self, format: vk::Format) -> Option<(&dyn CompanionRules, vk::Format)> {
        let rules = self.rules.companions.as_deref()?;
        Some((rules, rules.stand_in(format)?))
    }

    /// Puts stand-ins in the create info that the driver gets.
    pub(super) unsafe fn use_stand_in(
        &self,
        arena: &Arena,
        info: &mut vk::ImageCreateInfo,
    ) -> VkResult<()> {
        let Some((rules, format)) = self.rules_for(info.format) else { return Ok(()) };
        info.format = format;
        // SAFETY: `info` has a valid chain.
        unsafe { replace_view_formats(arena, &mut info.p_next, |it| rules.stand_in(it)) }
    }

    /// The size of the companion that the application's `info` calls for, if any.
    pub(super) unsafe fn companion_bytes(
        &self,
        info: &vk::ImageCreateInfo,
    ) -> VkResult<Option<DeviceSize>> {
        let vk::ImageCreateInfo { image_type: kind, format, tiling, usage, flags, .. } = *info;
        let Some((rules, _)) = self.rules_for(format) else { return Ok(None) };
        // SAFETY: `info` has a valid chain.
        let external = unsafe { chain::find::<vk::ExternalMemoryImageCreateInfo>(info.p_next) };
        let image = ImageDescription { kind, format, tiling, usage, flags };
        let bytes = match external.is_some_and(|it| !it.handle_types.is_empty()) {
            true => Err("have external memory"),
            false => rules.companion_bytes(&image, &shape_of(info)),
        };
        let refuse = |why| self.gpu.refuse(format_args!("an image in {format:?} cannot {why}"));
        bytes.map(Some).map_err(refuse)
    }

    /// Takes note of a new image, and makes its companion if it has `bytes` for one.
    pub(super) fn add_companion(
        &self,
        image: vk::Image,
        info: &vk::ImageCreateInfo,
        bytes: Option<DeviceSize>,
    ) -> VkResult<()> {
        let Some(rules) = &self.rules.companions else { return Ok(()) };
        let companion = bytes.map(|bytes| self.make_companion(image, bytes, rules.totals()));
        let known = KnownImage { shape: shape_of(info), companion: companion.transpose()? };
        self.known_images.insert(image, known);
        Ok(())
    }

    fn make_companion(
        &self,
        image: vk::Image,
        bytes: DeviceSize,
        [of_companions, of_both]: [&'static str; 2],
    ) -> VkResult<Companion> {
        let (gpu, arena) = (&*self.gpu, Arena::default());
        let (calls, [mut of_image, mut needs]) = (&gpu.calls, [MemoryRequirements::default(); 2]);
        // SAFETY: `image` and `buffer` are new, and `memory` is made for `buffer`.
        unsafe {
            let buffer = gpu.make(calls.create_buffer, &buffer_info(gpu, &arena, bytes))?;
            (calls.image_needs)(gpu.device, image, &mut of_image);
            (calls.buffer_memory)(gpu.device, buffer.handle, &mut needs);
            let shared = place(of_image, needs, gpu.driver.limits.buffer_image_granularity);
            let mut own_memory = None;
            if shared.is_none() {
                let memory = own_memory.insert(gpu.make_memory(needs)?);
                (calls.bind_buffer_memory)(gpu.device, buffer.handle, memory.handle, 0).result()?;
            }
            gpu.count(of_companions, bytes);
            gpu.count(of_both, shared.map_or(of_image.size + needs.size, |(_, both)| both.size));
            Ok(Companion { buffer, shared, _own_memory: own_memory })
        }
    }

    /// Adds the companion to the driver's answer about an image that is not made yet.
    pub(super) unsafe fn add_companion_needs(
        &self,
        info: &vk::ImageCreateInfo,
        out: *mut vk::MemoryRequirements2,
    ) {
        let (gpu, arena, mut needs) = (&*self.gpu, Arena::default(), Default::default());
        // SAFETY: `info` and `out` are the query's, and one extension brings both queries.
        unsafe {
            let Ok(Some(bytes)) = self.companion_bytes(info) else { return };
            let buffer = buffer_info(gpu, &arena, bytes);
            let query = vk::DeviceBufferMemoryRequirements::default().create_info(&buffer);
            (gpu.calls.device_buffer_memory)(gpu.device, &query, &mut needs);
            let granularity = gpu.driver.limits.buffer_image_granularity;
            let placed = place((*out).memory_requirements, needs.memory_requirements, granularity);
            placed.inspect(|&(_, both)| answer(out, both));
        }
    }

    /// Puts the stand-in in a view's create info.
    pub(super) fn view_stand_in(&self, info: &mut vk::ImageViewCreateInfo) -> VkResult<()> {
        let view = info.format;
        let Some((rules, format)) = self.rules_for(view) else { return Ok(()) };
        let image = self.known_images.get(info.image).map_or(view, |it| it.shape.format);
        info.components = rules.swizzle(image, view, info.components).map_err(|why| {
            self.gpu.refuse(format_args!("an image in {image:?} has no view as {view:?}: {why}"))
        })?;
        info.format = format;
        Ok(())
    }

    /// The companion that shares an image's memory, its offset, and what both need.
    fn sharer(&self, image: vk::Image) -> Option<(vk::Buffer, DeviceSize, MemoryRequirements)> {
        let known = self.known_images.get(image)?;
        let companion = known.companion.as_ref()?;
        companion.shared.map(|(offset, both)| (companion.buffer.handle, offset, both))
    }

    /// `memory` and `start` must be what `image` has just been bound to.
    unsafe fn bind_companion(
        &self,
        image: vk::Image,
        memory: vk::DeviceMemory,
        start: DeviceSize,
    ) -> VkResult<()> {
        let Some((buffer, offset, _)) = self.sharer(image) else { return Ok(()) };
        let Gpu { calls, device, .. } = &*self.gpu;
        // SAFETY: `memory` and `start` meet the requirements that `place` gave.
        unsafe { (calls.bind_buffer_memory)(*device, buffer, memory, start + offset) }.result()
    }
}

hooks!(
    /// A custom border colour may name the format of the views that it is used with.
    unsafe fn create_sampler(
        objects: &Objects,
        device: vk::Device,
        info: *const vk::SamplerCreateInfo,
        allocator: Allocator,
        out: *mut vk::Sampler,
    ) -> VkResult<()> {
        // SAFETY: `info` is a valid create info, and `out` goes down as it came.
        unsafe {
            let (arena, mut info) = (Arena::default(), *info);
            if let Some(border) =
                chain::edit::<vk::SamplerCustomBorderColorCreateInfoEXT>(&arena, &mut info.p_next)?
            {
                border.format = objects.rules_for(border.format).map_or(border.format, |it| it.1);
            }
            (objects.gpu.calls.create_sampler)(device, &info, allocator, out).result()
        }
    }

    unsafe fn image_needs(
        objects: &Objects,
        device: vk::Device,
        image: vk::Image,
        out: *mut MemoryRequirements,
    ) {
        // SAFETY: `image` goes down as it came, and `out` is there to be written.
        unsafe {
            (objects.gpu.calls.image_needs)(device, image, out);
            objects.sharer(image).inspect(|&(_, _, both)| out.write(both));
        }
    }

    unsafe fn image_needs2(
        objects: &Objects,
        device: vk::Device,
        info: *const vk::ImageMemoryRequirementsInfo2,
        out: *mut vk::MemoryRequirements2,
    ) {
        // SAFETY: `info` is valid, and `out` begins a valid chain of results.
        unsafe {
            (objects.gpu.calls.image_needs2)(device, info, out);
            objects.sharer((*info).image).inspect(|&(_, _, both)| answer(out, both));
        }
    }

    /// Memory that is dedicated to an image would take no companion.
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
            if dedicated.is_some_and(|it| objects.sharer(it.image).is_some()) {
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
            objects.bind_companion(image, memory, offset)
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
            let bind = |it: &vk::BindImageMemoryInfo| {
                objects.bind_companion(it.image, it.memory, it.memory_offset)
            };
            raw::slice(infos, count).iter().try_for_each(bind)
        }
    }
);

#[test]
fn a_companion_shares_no_page_with_its_image_or_with_what_follows() {
    let needs = |size, alignment, memory_type_bits| MemoryRequirements {
        size,
        alignment,
        memory_type_bits,
    };
    let (offset, both) = place(needs(5000, 64, 0b011), needs(8, 16, 0b110), 4096).unwrap();
    assert_eq!((offset, both.size, both.alignment, both.memory_type_bits), (8192, 12288, 4096, 2));
    let (offset, both) = place(needs(100, 1024, 1), needs(8, 16, 1), 1).unwrap();
    assert_eq!((offset, both.size, both.alignment), (112, 128, 1024));
    assert!(place(needs(100, 4, 0b01), needs(8, 4, 0b10), 1).is_none());
}
