//! Copies that involve an image with a substitute. Every spelling becomes one [`Transfer`], the
//! rules say which [`Step`]s take its place, and those are recorded here. Any other copy reaches
//! the driver as it came.
//!
//! Nothing can wait for a copy but a command that synchronizes. So the copies up to such a command
//! are a *batch*, whose last steps come just before that command, and share their barriers.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use vkmend_vk::VkResult;
use vkmend_vk::logged::Command::{self, *};
use vkmend_vk::raw::slice;

use super::compute::Dispatch;
use super::deferred::CommandBuffer;
use super::{Commands, Recording};
use crate::gpu::BARRIERS_ADDED;
use crate::meta::Meta;
use crate::meta::kernels::Kernel;
use crate::meta::memory::{BufferRange, Scratch};
use crate::meta::sets::Descriptor;
use crate::objects::substitutes::{Decoding, ImageShape, Substitute, SubstituteRules};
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
    /// The shader that its steps run to fill a decoded image.
    fn kernel(&self, decoding: &Decoding) -> &'static Kernel;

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

    /// `None` unless `command` is a copy that involves an image with a substitute.
    ///
    /// # Safety
    ///
    /// The pointers of `command` must be valid.
    pub(super) unsafe fn transfer_of<'a>(&self, command: &'a Command) -> Option<Transfer<'a>> {
        self.transfers.as_ref()?;
        let substituted =
            |handle, layout| Some(self.image(handle, layout)).filter(|it| it.substitute.is_some());
        let either = |images: [_; 2]| {
            let images = images.map(|(handle, layout)| self.image(handle, layout));
            images.iter().any(|it| it.substitute.is_some()).then_some(images)
        };
        // SAFETY: each `info` is valid, and each array of regions has the length beside it.
        unsafe {
            Some(match *command {
                vkCmdCopyBufferToImage(from, to, layout, count, regions) => {
                    Transfer::BufferToImage(
                        from,
                        substituted(to, layout)?,
                        slice(regions, count).into(),
                    )
                }
                vkCmdCopyBufferToImage2(info) => {
                    let (info, to) =
                        (&*info, substituted((*info).dst_image, (*info).dst_image_layout)?);
                    let regions =
                        slice(info.p_regions, info.region_count).iter().map(buffer_region);
                    Transfer::BufferToImage(info.src_buffer, to, regions.collect())
                }
                vkCmdCopyImageToBuffer(from, layout, to, count, regions) => {
                    Transfer::ImageToBuffer(
                        substituted(from, layout)?,
                        to,
                        slice(regions, count).into(),
                    )
                }
                vkCmdCopyImageToBuffer2(info) => {
                    let (info, from) =
                        (&*info, substituted((*info).src_image, (*info).src_image_layout)?);
                    let regions =
                        slice(info.p_regions, info.region_count).iter().map(buffer_region);
                    Transfer::ImageToBuffer(from, info.dst_buffer, regions.collect())
                }
                vkCmdCopyImage(from, from_layout, to, to_layout, count, regions) => {
                    let [from, to] = either([(from, from_layout), (to, to_layout)])?;
                    Transfer::Images(from, to, slice(regions, count).into())
                }
                vkCmdCopyImage2(info) => {
                    let info = &*info;
                    let [from, to] = either([
                        (info.src_image, info.src_image_layout),
                        (info.dst_image, info.dst_image_layout),
                    ])?;
                    let regions = slice(info.p_regions, info.region_count).iter().map(image_region);
                    Transfer::Images(from, to, regions.collect())
                }
                _ => return None,
            })
        }
    }
}

impl CommandBuffer {
    /// Call it before a command that synchronizes, or that may lead to one.
    pub(super) fn finish_batch(&mut self, commands: &Commands) {
        if !self.recording.batch.is_empty() {
            let batch = std::mem::take(&mut self.recording.batch);
            self.caught_up(commands).record_steps(commands, |rules, it| rules.finish(&batch, it));
        }
    }
}

impl Recording {
    /// Records the first steps of a copy, and adds it to the batch.
    pub(super) fn transfer(&mut self, commands: &Commands, transfer: Transfer) {
        let mut batch = std::mem::take(&mut self.batch);
        self.record_steps(commands, |rules, _| Ok(rules.steps(&transfer, batch.last())));
        batch.push(transfer.into_owned());
        self.batch = batch;
    }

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
            Step::Copy(transfer) => self.copy(transfer),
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

    fn copy(&mut self, transfer: &Transfer) {
        let command = match transfer {
            Transfer::Buffers(from, to, it) => {
                vkCmdCopyBuffer(*from, *to, it.len() as u32, it.as_ptr())
            }
            Transfer::BufferToImage(from, to, it) => {
                vkCmdCopyBufferToImage(*from, to.handle, to.layout, it.len() as u32, it.as_ptr())
            }
            Transfer::ImageToBuffer(from, to, it) => {
                vkCmdCopyImageToBuffer(from.handle, from.layout, *to, it.len() as u32, it.as_ptr())
            }
            Transfer::Images(from, to, it) => {
                let (count, regions) = (it.len() as u32, it.as_ptr());
                vkCmdCopyImage(from.handle, from.layout, to.handle, to.layout, count, regions)
            }
        };
        // SAFETY: no pass is active, so nothing is held, and the regions have the length beside them.
        unsafe { self.out.pass_on(&command) };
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
