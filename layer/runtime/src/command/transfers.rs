//! Copies that involve an image with a substitute. Every spelling becomes one [`Transfer`], the
//! rules say which [`Step`]s take its place, and those are recorded here. Any other copy reaches
//! the driver as it came.
//!
//! Nothing can wait for a copy but a command that synchronizes. So the copies up to such a command
//! are a *batch*, whose last steps come just before that command, and share their barriers.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use vkmend_vk::{VkResult, raw};

use super::compute::Dispatch;
use super::{Commands, Recording, with_buffer, with_recording};
use crate::gpu::BARRIERS_ADDED;
use crate::meta::Meta;
use crate::meta::kernels::Kernel;
use crate::meta::memory::{BufferRange, Scratch};
use crate::meta::sets::Descriptor;
use crate::objects::substitutes::{ImageShape, Substitute, SubstituteRules};
use crate::vk::{self, DeviceSize};

/// So that small copies do not each outgrow the last.
const LEAST_STAGING_BYTES: DeviceSize = 16 << 10;
/// Each block buffer that a dispatch binds takes a descriptor set, and some drivers map memory for
/// each set.
const MOST_BOUND_BLOCK_BUFFERS: u32 = 4096;

#[derive(Clone, Default)]
pub struct TransferImage {
    pub handle: vk::Image,
    pub layout: vk::ImageLayout,
    /// All zero for a swapchain's image.
    pub shape: ImageShape,
    pub substitute: Option<Arc<Substitute>>,
}

/// A copy command: its source, its destination and its regions.
#[derive(Clone)]
pub enum Transfer<'a> {
    Buffers(vk::Buffer, vk::Buffer, Vec<vk::BufferCopy>),
    BufferToImage(vk::Buffer, TransferImage, Cow<'a, [vk::BufferImageCopy]>),
    ImageToBuffer(TransferImage, vk::Buffer, Cow<'a, [vk::BufferImageCopy]>),
    Images(TransferImage, TransferImage, Cow<'a, [vk::ImageCopy]>),
}

impl Transfer<'_> {
    fn into_owned(self) -> Transfer<'static> {
        match self {
            Self::Buffers(from, to, regions) => Transfer::Buffers(from, to, regions),
            Self::BufferToImage(from, to, it) => {
                Transfer::BufferToImage(from, to, it.into_owned().into())
            }
            Self::ImageToBuffer(from, to, it) => {
                Transfer::ImageToBuffer(from, to, it.into_owned().into())
            }
            Self::Images(from, to, it) => Transfer::Images(from, to, it.into_owned().into()),
        }
    }
}

/// A command as the driver gets it: each image is a part, or has no substitute.
pub enum Step {
    Copy(Transfer<'static>),
    /// A memory barrier, from one scope to another.
    Barrier([(vk::PipelineStageFlags, vk::AccessFlags); 2]),
    /// From one layout to another, after and before all transfers. Those in a row become one barrier.
    Transition(vk::Image, vk::ImageSubresourceRange, [vk::ImageLayout; 2]),
    Dispatch {
        kernel: &'static Kernel,
        buffers: [BufferRange; 2],
        constants: Vec<u32>,
        groups: u32,
    },
}

/// The memory of one command buffer that its steps use again and again.
#[derive(Default)]
pub struct StagingRanges {
    blocks: BufferRange,
    texels: BufferRange,
    bound_block_buffers: u32,
}

/// The copies whose last steps have yet to be recorded.
pub type Batch = Vec<Transfer<'static>>;

/// Gives at least so many bytes of the command buffer's own, which earlier steps may have used.
pub struct Staging<'a> {
    meta: &'a Meta,
    scratch: &'a mut Scratch,
    ranges: &'a mut StagingRanges,
}

impl Staging<'_> {
    /// For a kernel to read.
    pub fn blocks(&mut self, bytes: DeviceSize) -> VkResult<BufferRange> {
        self.ranges.blocks = self.grown(self.ranges.blocks, bytes)?;
        Ok(self.ranges.blocks)
    }

    /// For a kernel to write.
    pub fn texels(&mut self, bytes: DeviceSize) -> VkResult<BufferRange> {
        self.ranges.texels = self.grown(self.ranges.texels, bytes)?;
        Ok(self.ranges.texels)
    }

    /// Whether kernels may bind one more block buffer. If not, they must read [`Self::blocks`].
    pub fn may_bind_block_buffer(&mut self) -> bool {
        let count = &mut self.ranges.bound_block_buffers;
        *count = count.saturating_add(1);
        *count <= MOST_BOUND_BLOCK_BUFFERS
    }

    fn grown(&mut self, range: BufferRange, bytes: DeviceSize) -> VkResult<BufferRange> {
        if range.size >= bytes {
            return Ok(range);
        }
        self.scratch.reserve(self.meta, bytes.max(LEAST_STAGING_BYTES).next_power_of_two())
    }
}

/// What a copy becomes. The barriers around its steps name only the transfer stage, so they must
/// order all else that they do before later transfers.
pub trait TransferRules: SubstituteRules {
    /// The steps that take its place at once. `previous` is the copy before it in its batch.
    fn steps(&self, transfer: &Transfer, previous: Option<&Transfer>) -> Vec<Step>;

    /// The last steps of a batch.
    fn finish(&self, batch: &[Transfer], staging: &mut Staging) -> VkResult<Vec<Step>>;

    /// Decodes some layers of one level, whose blocks were written through a view.
    fn decode(
        &self,
        image: &TransferImage,
        level: u32,
        layers: Range<u32>,
        staging: &mut Staging,
    ) -> VkResult<Vec<Step>>;
}

impl Commands {
    fn image(&self, handle: vk::Image, layout: vk::ImageLayout) -> TransferImage {
        let known = self.objects.known_images.get(handle);
        let shape = known.as_ref().map(|it| it.shape).unwrap_or_default();
        let substitute = known.and_then(|it| it.substitute.clone());
        TransferImage { handle, layout, shape, substitute }
    }

    /// `handle` must be this thread's, and `transfer` a valid command in it.
    unsafe fn replace(&self, handle: vk::CommandBuffer, transfer: Transfer) {
        let replace = |recording: &mut Recording, _: &_| {
            let mut batch = std::mem::take(&mut recording.batch);
            recording.record_steps(self, |rules, _| Ok(rules.steps(&transfer, batch.last())));
            batch.push(transfer.into_owned());
            recording.batch = batch;
        };
        // SAFETY: the application records into `handle` from one thread.
        unsafe { with_recording(handle, module_path!(), replace) };
    }
}

/// Call it before a command that synchronizes, or that may lead to one.
///
/// # Safety
///
/// `handle` must be the command buffer of the current hook, which has called no other yet.
#[inline]
pub(super) unsafe fn finish_batch(handle: vk::CommandBuffer) {
    // SAFETY: the application records into `handle` from one thread.
    unsafe {
        with_buffer(handle, module_path!(), |buffer, commands| {
            if !buffer.recording.batch.is_empty() {
                let batch = std::mem::take(&mut buffer.recording.batch);
                buffer
                    .caught_up(commands)
                    .record_steps(commands, |rules, it| rules.finish(&batch, it));
            }
        })
    };
}

impl Recording {
    pub(super) fn staging<'a>(&'a mut self, commands: &'a Commands) -> Staging<'a> {
        Staging { meta: &commands.meta, scratch: &mut self.scratch, ranges: &mut self.staging }
    }

    /// Records what `steps` gives. Outside a pass only.
    pub(super) fn record_steps(
        &mut self,
        commands: &Commands,
        steps: impl FnOnce(&dyn TransferRules, &mut Staging) -> VkResult<Vec<Step>>,
    ) {
        let Some(rules) = commands.transfers.as_deref() else { return };
        let steps = steps(rules, &mut self.staging(commands));
        let result = steps.and_then(|steps| self.steps(commands, &steps));
        self.check(result);
    }

    fn steps(&mut self, commands: &Commands, steps: &[Step]) -> VkResult<()> {
        let is_transition = |step: &Step| matches!(step, Step::Transition(..));
        let mut runs = steps.chunk_by(|a, b| is_transition(a) && is_transition(b));
        if !steps.iter().any(|step| matches!(step, Step::Dispatch { .. })) {
            return runs.try_for_each(|run| self.step(commands, run));
        }
        if !self.kind.can_compute {
            let why = "a copy to this image needs an unprotected command buffer that can compute";
            return Err(commands.gpu.refuse(why));
        }
        let result =
            self.with_condition(None, |it| runs.try_for_each(|run| it.step(commands, run)));
        self.restore_compute();
        result
    }

    /// `run` is one step, or several transitions.
    fn step(&mut self, commands: &Commands, run: &[Step]) -> VkResult<()> {
        match &run[0] {
            Step::Copy(transfer) => self.copy(commands, transfer),
            &Step::Barrier([from, to]) => {
                commands.gpu.count(BARRIERS_ADDED, 1);
                self.memory_barrier(from, to);
            }
            Step::Transition(..) => {
                commands.gpu.count(BARRIERS_ADDED, 1);
                self.transitions(run);
            }
            Step::Dispatch { kernel, buffers, constants, groups } => {
                let (descriptors, groups) = (&buffers.map(Descriptor::Buffer), [*groups, 1, 1]);
                let dispatch = Dispatch { descriptors, dynamic_offsets: &[], constants, groups };
                self.dispatch(commands, kernel, &dispatch)?;
            }
        }
        Ok(())
    }

    fn transitions(&mut self, steps: &[Step]) {
        let barrier = |step: &Step| {
            let &Step::Transition(image, range, [old, new]) = step else { return None };
            let barrier = vk::ImageMemoryBarrier::default()
                .src_access_mask(vk::AccessFlags::TRANSFER_WRITE)
                .dst_access_mask(vk::AccessFlags::TRANSFER_READ | vk::AccessFlags::TRANSFER_WRITE)
                .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED);
            Some(barrier.old_layout(old).new_layout(new).image(image).subresource_range(range))
        };
        let barriers: Vec<_> = steps.iter().filter_map(barrier).collect();
        self.barrier([vk::PipelineStageFlags::TRANSFER; 2], Default::default(), &[], &barriers);
    }

    fn copy(&self, commands: &Commands, transfer: &Transfer) {
        let (calls, handle) = (&commands.gpu.calls, self.handle);
        // SAFETY: no pass is active in `handle`, and each list of `regions` has the length beside it.
        unsafe {
            match transfer {
                Transfer::Buffers(from, to, regions) => (calls.cmd_copy_buffer)(
                    handle,
                    *from,
                    *to,
                    regions.len() as u32,
                    regions.as_ptr(),
                ),
                Transfer::BufferToImage(from, to, regions) => {
                    let (count, regions) = (regions.len() as u32, regions.as_ptr());
                    (calls.cmd_copy_buffer_to_image)(
                        handle, *from, to.handle, to.layout, count, regions,
                    )
                }
                Transfer::ImageToBuffer(from, to, regions) => {
                    let (count, regions) = (regions.len() as u32, regions.as_ptr());
                    (calls.cmd_copy_image_to_buffer)(
                        handle,
                        from.handle,
                        from.layout,
                        *to,
                        count,
                        regions,
                    )
                }
                Transfer::Images(from, to, regions) => (calls.cmd_copy_image)(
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
    unsafe fn cmd_copy_buffer_to_image(
        commands: &Commands,
        handle: vk::CommandBuffer,
        from: vk::Buffer,
        image: vk::Image,
        layout: vk::ImageLayout,
        count: u32,
        regions: *const vk::BufferImageCopy,
    ) {
        let (to, next) =
            (commands.image(image, layout), commands.gpu.calls.cmd_copy_buffer_to_image);
        // SAFETY: `regions` has `count` elements, and `handle` is this thread's.
        unsafe {
            if to.substitute.is_none() {
                return next(handle, from, image, layout, count, regions);
            }
            let regions = raw::slice(regions, count).into();
            commands.replace(handle, Transfer::BufferToImage(from, to, regions));
        }
    }

    unsafe fn cmd_copy_buffer_to_image2(
        commands: &Commands,
        handle: vk::CommandBuffer,
        info: *const vk::CopyBufferToImageInfo2,
    ) {
        // SAFETY: `info` has as many regions as it counts, and `handle` is this thread's.
        unsafe {
            let info = &*info;
            let to = commands.image(info.dst_image, info.dst_image_layout);
            if to.substitute.is_none() {
                return (commands.gpu.calls.cmd_copy_buffer_to_image2)(handle, info);
            }
            let regions = raw::slice(info.p_regions, info.region_count).iter().map(buffer_region);
            let transfer = Transfer::BufferToImage(info.src_buffer, to, regions.collect());
            commands.replace(handle, transfer);
        }
    }

    unsafe fn cmd_copy_image_to_buffer(
        commands: &Commands,
        handle: vk::CommandBuffer,
        image: vk::Image,
        layout: vk::ImageLayout,
        to: vk::Buffer,
        count: u32,
        regions: *const vk::BufferImageCopy,
    ) {
        let (from, next) =
            (commands.image(image, layout), commands.gpu.calls.cmd_copy_image_to_buffer);
        // SAFETY: `regions` has `count` elements, and `handle` is this thread's.
        unsafe {
            if from.substitute.is_none() {
                return next(handle, image, layout, to, count, regions);
            }
            let regions = raw::slice(regions, count).into();
            commands.replace(handle, Transfer::ImageToBuffer(from, to, regions));
        }
    }

    unsafe fn cmd_copy_image_to_buffer2(
        commands: &Commands,
        handle: vk::CommandBuffer,
        info: *const vk::CopyImageToBufferInfo2,
    ) {
        // SAFETY: `info` has as many regions as it counts, and `handle` is this thread's.
        unsafe {
            let info = &*info;
            let from = commands.image(info.src_image, info.src_image_layout);
            if from.substitute.is_none() {
                return (commands.gpu.calls.cmd_copy_image_to_buffer2)(handle, info);
            }
            let regions = raw::slice(info.p_regions, info.region_count).iter().map(buffer_region);
            let transfer = Transfer::ImageToBuffer(from, info.dst_buffer, regions.collect());
            commands.replace(handle, transfer);
        }
    }

    unsafe fn cmd_copy_image(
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
        let (to, next) = (commands.image(target, target_layout), commands.gpu.calls.cmd_copy_image);
        // SAFETY: `regions` has `count` elements, and `handle` is this thread's.
        unsafe {
            if from.substitute.is_none() && to.substitute.is_none() {
                return next(handle, source, source_layout, target, target_layout, count, regions);
            }
            let regions = raw::slice(regions, count).into();
            commands.replace(handle, Transfer::Images(from, to, regions));
        }
    }

    unsafe fn cmd_copy_image2(
        commands: &Commands,
        handle: vk::CommandBuffer,
        info: *const vk::CopyImageInfo2,
    ) {
        // SAFETY: `info` has as many regions as it counts, and `handle` is this thread's.
        unsafe {
            let info = &*info;
            let from = commands.image(info.src_image, info.src_image_layout);
            let to = commands.image(info.dst_image, info.dst_image_layout);
            if from.substitute.is_none() && to.substitute.is_none() {
                return (commands.gpu.calls.cmd_copy_image2)(handle, info);
            }
            let regions = raw::slice(info.p_regions, info.region_count).iter().map(image_region);
            commands.replace(handle, Transfer::Images(from, to, regions.collect()));
        }
    }
);
