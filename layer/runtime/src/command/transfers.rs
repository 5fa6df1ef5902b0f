//! Copies that involve an image with a companion. Every spelling becomes one [`Transfer`], the
//! rules say which [`Step`]s take its place, and those are recorded here. Any other copy reaches
//! the driver as it came.

use std::borrow::Cow;

use super::compute::Dispatch;
use super::{Commands, Recording, with_recording};
use crate::ffi::calls::Calls;
use crate::ffi::{VkResult, raw};
use crate::gpu::BARRIERS_ADDED;
use crate::meta::kernels::Kernel;
use crate::meta::memory::BufferRange;
use crate::meta::sets::Descriptor;
use crate::objects::companions::{CompanionRules, ImageShape};
use crate::vk::{self, DeviceSize};

/// So that small copies do not each outgrow the last.
const LEAST_STAGING_BYTES: DeviceSize = 16 << 10;

#[derive(Clone, Copy, Debug, Default)]
pub struct TransferImage {
    pub handle: vk::Image,
    pub layout: vk::ImageLayout,
    /// All zero for a swapchain's image.
    pub shape: ImageShape,
    pub companion: Option<vk::Buffer>,
}

/// A copy command: its source, its destination and its regions.
#[derive(Clone, Debug)]
pub enum Transfer<'a> {
    Buffers(vk::Buffer, vk::Buffer, Vec<vk::BufferCopy>),
    BufferToImage(vk::Buffer, TransferImage, Cow<'a, [vk::BufferImageCopy]>),
    ImageToBuffer(TransferImage, vk::Buffer, Cow<'a, [vk::BufferImageCopy]>),
    Images(TransferImage, TransferImage, Cow<'a, [vk::ImageCopy]>),
}

pub enum Step {
    /// As the driver gets it: an image is its stand-in.
    Copy(Transfer<'static>),
    /// A memory barrier, from one scope to another.
    Barrier([(vk::PipelineStageFlags, vk::AccessFlags); 2]),
    Dispatch {
        kernel: &'static Kernel,
        buffers: [BufferRange; 2],
        constants: Vec<u32>,
        groups: u32,
    },
}

/// Gives at least so many bytes of the command buffer's own, which earlier steps may have used.
pub type Staging<'a> = &'a mut dyn FnMut(DeviceSize) -> VkResult<BufferRange>;

/// What a copy becomes.
pub trait TransferRules: CompanionRules {
    /// The application's barriers name only the image and the transfer stage. So the steps must
    /// order all else that they do before later transfers.
    fn steps(&self, transfer: &Transfer, staging: Staging) -> VkResult<Vec<Step>>;
}

/// Conditional rendering, which holds for dispatches and not for copies.
pub type Condition = Option<vk::ConditionalRenderingBeginInfoEXT<'static>>;

recorded! {
    pub struct Conditions in conditions {
        begin_conditional: PFN_vkCmdBeginConditionalRenderingEXT (
            info: *const vk::ConditionalRenderingBeginInfoEXT {1},
        ) => note |it, _| {
            let new = vk::ConditionalRenderingBeginInfoEXT::default();
            it.condition = Some(new.buffer((*info).buffer).offset((*info).offset).flags((*info).flags));
        };
        end_conditional: PFN_vkCmdEndConditionalRenderingEXT () => note |it, _| it.condition = None;
    }
}

impl Commands {
    fn image(&self, handle: vk::Image, layout: vk::ImageLayout) -> TransferImage {
        let known = self.objects.known_images.get(handle);
        let shape = known.as_ref().map(|it| it.shape).unwrap_or_default();
        let companion = known.and_then(|it| Some(it.companion.as_ref()?.buffer.handle));
        TransferImage { handle, layout, shape, companion }
    }

    /// `handle` must be this thread's, and `transfer` a valid command in it.
    unsafe fn replace(&self, handle: vk::CommandBuffer, transfer: &Transfer) {
        // SAFETY: the application records into `handle` from one thread.
        unsafe {
            with_recording(handle, module_path!(), |recording, _| {
                let result = recording.transfer(self, transfer);
                recording.check(result);
            })
        };
    }
}

impl Recording {
    fn transfer(&mut self, commands: &Commands, transfer: &Transfer) -> VkResult<()> {
        let Some(rules) = &commands.transfers else { return Ok(()) };
        let steps = rules.steps(transfer, &mut |bytes| {
            if self.staging.size < bytes {
                let bytes = bytes.max(LEAST_STAGING_BYTES).next_power_of_two();
                self.staging = self.scratch.reserve(&commands.meta, bytes)?;
            }
            Ok(self.staging)
        })?;
        if !steps.iter().any(|step| matches!(step, Step::Dispatch { .. })) {
            return steps.iter().try_for_each(|step| self.step(commands, step));
        }
        if !self.kind.can_compute {
            let why = "a copy to this image needs an unprotected command buffer that can compute";
            return Err(commands.gpu.refuse(why));
        }
        let (handle, condition, next) = (self.handle, self.condition, &commands.next.conditions);
        // SAFETY: a copy stands outside any pass, so the `condition` in `handle` began outside too.
        condition.inspect(|_| unsafe { (next.end_conditional)(handle) });
        let result = steps.iter().try_for_each(|step| self.step(commands, step));
        // SAFETY: `info` is what the application began it with in `handle`.
        condition.inspect(|info| unsafe { (next.begin_conditional)(handle, info) });
        self.restore_compute(commands);
        result
    }

    fn step(&mut self, commands: &Commands, step: &Step) -> VkResult<()> {
        match step {
            Step::Copy(transfer) => self.copy(commands, transfer),
            &Step::Barrier([from, to]) => {
                commands.gpu.count(BARRIERS_ADDED, 1);
                self.memory_barrier(commands, from, to);
            }
            Step::Dispatch { kernel, buffers, constants, groups } => {
                let (descriptors, groups) = (&buffers.map(Descriptor::Buffer), [*groups, 1, 1]);
                let dispatch = Dispatch { descriptors, dynamic_offsets: &[], constants, groups };
                self.dispatch(commands, kernel, &dispatch)?;
            }
        }
        Ok(())
    }

    fn copy(&self, commands: &Commands, transfer: &Transfer) {
        let (calls, handle) = (&commands.gpu.calls, self.handle);
        // SAFETY: no pass is active in `handle`, and each list of `regions` has the length beside it.
        unsafe {
            match transfer {
                Transfer::Buffers(from, to, regions) => {
                    (calls.copy_buffer)(handle, *from, *to, regions.len() as u32, regions.as_ptr())
                }
                Transfer::BufferToImage(from, to, regions) => {
                    let (count, regions) = (regions.len() as u32, regions.as_ptr());
                    (calls.copy_to_image)(handle, *from, to.handle, to.layout, count, regions)
                }
                Transfer::ImageToBuffer(from, to, regions) => {
                    let (count, regions) = (regions.len() as u32, regions.as_ptr());
                    (calls.copy_to_buffer)(handle, from.handle, from.layout, *to, count, regions)
                }
                Transfer::Images(from, to, regions) => (calls.copy_image)(
                    handle,
                    from.handle,
                    from.layout,
                    to.handle,
                    to.layout,
                    regions.len() as u32,
                    regions.as_ptr(),
                ),
            }
        }
    }
}

/// The only structure that extends a region rotates it, which no compressed format allows.
fn buffer_region(it: &vk::BufferImageCopy2) -> vk::BufferImageCopy {
    vk::BufferImageCopy {
        buffer_offset: it.buffer_offset,
        buffer_row_length: it.buffer_row_length,
        buffer_image_height: it.buffer_image_height,
        image_subresource: it.image_subresource,
        image_offset: it.image_offset,
        image_extent: it.image_extent,
    }
}

fn image_region(it: &vk::ImageCopy2) -> vk::ImageCopy {
    let vk::ImageCopy2 { src_subresource, src_offset, dst_subresource, dst_offset, extent, .. } =
        *it;
    vk::ImageCopy { src_subresource, src_offset, dst_subresource, dst_offset, extent }
}

hooks!(
    unsafe fn copy_to_image(
        commands: &Commands,
        handle: vk::CommandBuffer,
        from: vk::Buffer,
        image: vk::Image,
        layout: vk::ImageLayout,
        count: u32,
        regions: *const vk::BufferImageCopy,
    ) {
        let (to, next) = (commands.image(image, layout), commands.gpu.calls.copy_to_image);
        // SAFETY: `regions` has `count` elements, and `handle` is this thread's.
        unsafe {
            if to.companion.is_none() {
                return next(handle, from, image, layout, count, regions);
            }
            let regions = raw::slice(regions, count).into();
            commands.replace(handle, &Transfer::BufferToImage(from, to, regions));
        }
    }

    unsafe fn copy_to_image2(
        commands: &Commands,
        handle: vk::CommandBuffer,
        info: *const vk::CopyBufferToImageInfo2,
    ) {
        // SAFETY: `info` has as many regions as it counts, and `handle` is this thread's.
        unsafe {
            let info = &*info;
            let to = commands.image(info.dst_image, info.dst_image_layout);
            if to.companion.is_none() {
                return (commands.gpu.calls.copy_to_image2)(handle, info);
            }
            let regions = raw::slice(info.p_regions, info.region_count).iter().map(buffer_region);
            let transfer = Transfer::BufferToImage(info.src_buffer, to, regions.collect());
            commands.replace(handle, &transfer);
        }
    }

    unsafe fn copy_to_buffer(
        commands: &Commands,
        handle: vk::CommandBuffer,
        image: vk::Image,
        layout: vk::ImageLayout,
        to: vk::Buffer,
        count: u32,
        regions: *const vk::BufferImageCopy,
    ) {
        let (from, next) = (commands.image(image, layout), commands.gpu.calls.copy_to_buffer);
        // SAFETY: `regions` has `count` elements, and `handle` is this thread's.
        unsafe {
            if from.companion.is_none() {
                return next(handle, image, layout, to, count, regions);
            }
            let regions = raw::slice(regions, count).into();
            commands.replace(handle, &Transfer::ImageToBuffer(from, to, regions));
        }
    }

    unsafe fn copy_to_buffer2(
        commands: &Commands,
        handle: vk::CommandBuffer,
        info: *const vk::CopyImageToBufferInfo2,
    ) {
        // SAFETY: `info` has as many regions as it counts, and `handle` is this thread's.
        unsafe {
            let info = &*info;
            let from = commands.image(info.src_image, info.src_image_layout);
            if from.companion.is_none() {
                return (commands.gpu.calls.copy_to_buffer2)(handle, info);
            }
            let regions = raw::slice(info.p_regions, info.region_count).iter().map(buffer_region);
            let transfer = Transfer::ImageToBuffer(from, info.dst_buffer, regions.collect());
            commands.replace(handle, &transfer);
        }
    }

    unsafe fn copy_image(
        commands: &Commands,
        handle: vk::CommandBuffer,
        source: vk::Image,
        source_layout: vk::ImageLayout,
        target: vk::Image,
        target_layout: vk::ImageLayout,
        count: u32,
        regions: *const vk::ImageCopy,
    ) {
        let from = commands.image(source, source_layout);
        let (to, next) = (commands.image(target, target_layout), commands.gpu.calls.copy_image);
        // SAFETY: `regions` has `count` elements, and `handle` is this thread's.
        unsafe {
            if from.companion.or(to.companion).is_none() {
                return next(handle, source, source_layout, target, target_layout, count, regions);
            }
            let regions = raw::slice(regions, count).into();
            commands.replace(handle, &Transfer::Images(from, to, regions));
        }
    }

    unsafe fn copy_image2(
        commands: &Commands,
        handle: vk::CommandBuffer,
        info: *const vk::CopyImageInfo2,
    ) {
        // SAFETY: `info` has as many regions as it counts, and `handle` is this thread's.
        unsafe {
            let info = &*info;
            let from = commands.image(info.src_image, info.src_image_layout);
            let to = commands.image(info.dst_image, info.dst_image_layout);
            if from.companion.or(to.companion).is_none() {
                return (commands.gpu.calls.copy_image2)(handle, info);
            }
            let regions = raw::slice(info.p_regions, info.region_count).iter().map(image_region);
            commands.replace(handle, &Transfer::Images(from, to, regions.collect()));
        }
    }
);
