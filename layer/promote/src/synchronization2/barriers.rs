//! Barriers and events.

use smallvec::SmallVec;
use vkmend_vk::vk::{
    self, ImageAspectFlags as Aspects, ImageLayout as Layout, PipelineStageFlags as Stages,
};
use vkmend_vk::{hooks, raw};

use super::Synchronization2;
use super::masks::{access, first_scope, second_scope};
use crate::layouts::{Subject, is_external};

/// The arguments of one `vkCmdPipelineBarrier` or `vkCmdWaitEvents`.
#[derive(Default)]
struct Batch<'a> {
    source: Stages,
    destination: Stages,
    memory: Option<vk::MemoryBarrier<'a>>,
    buffers: SmallVec<[vk::BufferMemoryBarrier<'a>; 2]>,
    images: SmallVec<[vk::ImageMemoryBarrier<'a>; 4]>,
}

enum Barrier<'a> {
    Memory(vk::AccessFlags, vk::AccessFlags),
    Buffer(vk::BufferMemoryBarrier<'a>),
    Image(vk::ImageMemoryBarrier<'a>),
    /// Of depth and stencil, with generic layouts that each aspect has its own name for.
    ByAspect(vk::ImageMemoryBarrier<'a>),
}

impl<'a> Batch<'a> {
    fn between(source: Stages, destination: Stages) -> Self {
        Self { source, destination, ..Self::default() }
    }

    fn add(&mut self, barrier: Barrier<'a>) {
        match barrier {
            Barrier::Memory(source, destination) => {
                let memory = self.memory.get_or_insert_default();
                memory.src_access_mask |= source;
                memory.dst_access_mask |= destination;
            }
            Barrier::Buffer(buffer) => self.buffers.push(buffer),
            Barrier::Image(image) => self.images.push(image),
            Barrier::ByAspect(image) => {
                let range = image.subresource_range;
                let aspects =
                    [(Aspects::DEPTH, Subject::Depth), (Aspects::STENCIL, Subject::Stencil)];
                let named = aspects.into_iter().filter(|it| range.aspect_mask.contains(it.0));
                self.images.extend(named.map(|(aspect, subject)| {
                    image
                        .old_layout(subject.layout(image.old_layout))
                        .new_layout(subject.layout(image.new_layout))
                        .subresource_range(range.aspect_mask(aspect))
                }));
            }
        }
    }

    /// `handle` must be recording, and the barriers valid in it.
    unsafe fn record(&self, part: &Synchronization2, handle: vk::CommandBuffer, form: Form) {
        let Self { memory, buffers, images, .. } = self;
        let (from, to) = (first_scope(self.source), second_scope(self.destination));
        let [m, b, i] = [memory.as_slice().len(), buffers.len(), images.len()].map(|it| it as u32);
        let (memory, buffers, images) =
            (memory.as_slice().as_ptr(), buffers.as_ptr(), images.as_ptr());
        // SAFETY: `memory`, `buffers`, `images` and `events` have the lengths beside them.
        unsafe {
            match form {
                Form::Barrier(flags) => (part.next.cmd_pipeline_barrier)(
                    handle, from, to, flags, m, memory, b, buffers, i, images,
                ),
                Form::Wait(events) => {
                    let (count, events) = (events.len() as u32, events.as_ptr());
                    (part.next.cmd_wait_events)(
                        handle, count, events, from, to, m, memory, b, buffers, i, images,
                    )
                }
            }
        }
    }
}

/// The command that records a [`Batch`].
#[derive(Clone, Copy)]
enum Form<'a> {
    Barrier(vk::DependencyFlags),
    Wait(&'a [vk::Event]),
}

impl Synchronization2 {
    fn buffer_barrier<'a>(&self, mut barrier: vk::BufferMemoryBarrier<'a>) -> Barrier<'a> {
        [barrier.src_queue_family_index, barrier.dst_queue_family_index] =
            families([barrier.src_queue_family_index, barrier.dst_queue_family_index], || {
                self.concurrent_buffers.get(barrier.buffer).is_some()
            });
        Barrier::Buffer(barrier)
    }

    /// With synchronization2, equal layouts mean no transition, and need not be the image's. An older
    /// driver would take them at their word, so such a barrier becomes one on all memory.
    fn image_barrier<'a>(&self, mut barrier: vk::ImageMemoryBarrier<'a>) -> Barrier<'a> {
        let subject = Subject::of_aspects(barrier.subresource_range.aspect_mask);
        let (old, new) = (barrier.old_layout, barrier.new_layout);
        subject.lower(&mut barrier.old_layout);
        subject.lower(&mut barrier.new_layout);
        let given = [barrier.src_queue_family_index, barrier.dst_queue_family_index];
        if barrier.old_layout == barrier.new_layout && given[0] == given[1] {
            return Barrier::Memory(barrier.src_access_mask, barrier.dst_access_mask);
        }
        if matches!(barrier.new_layout, Layout::UNDEFINED | Layout::PREINITIALIZED) {
            // It only transfers ownership, which an older driver cannot do without a layout.
            (barrier.old_layout, barrier.new_layout) = (Layout::GENERAL, Layout::GENERAL);
        }
        [barrier.src_queue_family_index, barrier.dst_queue_family_index] =
            families(given, || self.concurrent_images.get(barrier.image).is_some());
        // The read-only layout of both aspects is only for attachments
        // (VUID-VkImageMemoryBarrier-oldLayout-01210), and those of each are for any image.
        let is_read_only =
            subject == Subject::DepthStencil && [old, new].contains(&Layout::READ_ONLY_OPTIMAL);
        match is_read_only && self.has_separate_layouts {
            true => Barrier::ByAspect(barrier.old_layout(old).new_layout(new)),
            false => Barrier::Image(barrier),
        }
    }

    /// Hands each barrier of `info` to `each`, with its source and destination stages.
    unsafe fn for_each_barrier<'a>(
        &self,
        info: &vk::DependencyInfo<'a>,
        mut each: impl FnMut([Stages; 2], Barrier<'a>),
    ) {
        // SAFETY: each array of `info` has the length beside it.
        let (memory, buffers, images) = unsafe {
            (
                raw::slice(info.p_memory_barriers, info.memory_barrier_count),
                raw::slice(info.p_buffer_memory_barriers, info.buffer_memory_barrier_count),
                raw::slice(info.p_image_memory_barriers, info.image_memory_barrier_count),
            )
        };
        let stages = |masks: [_; 2]| masks.map(|it| self.shaders.stages(it));
        for it in memory {
            let barrier = Barrier::Memory(access(it.src_access_mask), access(it.dst_access_mask));
            each(stages([it.src_stage_mask, it.dst_stage_mask]), barrier);
        }
        for it in buffers {
            let barrier = self.buffer_barrier(vk::BufferMemoryBarrier {
                p_next: it.p_next,
                src_access_mask: access(it.src_access_mask),
                dst_access_mask: access(it.dst_access_mask),
                src_queue_family_index: it.src_queue_family_index,
                dst_queue_family_index: it.dst_queue_family_index,
                buffer: it.buffer,
                offset: it.offset,
                size: it.size,
                ..Default::default()
            });
            each(stages([it.src_stage_mask, it.dst_stage_mask]), barrier);
        }
        for it in images {
            let barrier = self.image_barrier(vk::ImageMemoryBarrier {
                p_next: it.p_next,
                src_access_mask: access(it.src_access_mask),
                dst_access_mask: access(it.dst_access_mask),
                old_layout: it.old_layout,
                new_layout: it.new_layout,
                src_queue_family_index: it.src_queue_family_index,
                dst_queue_family_index: it.dst_queue_family_index,
                image: it.image,
                subresource_range: it.subresource_range,
                ..Default::default()
            });
            each(stages([it.src_stage_mask, it.dst_stage_mask]), barrier);
        }
    }

    /// All of `info` in one batch. An event has one mask, which its wait must repeat.
    unsafe fn merged<'a>(&self, info: &vk::DependencyInfo<'a>) -> Batch<'a> {
        let mut batch = Batch::default();
        // SAFETY: `info` is the application's.
        unsafe {
            self.for_each_barrier(info, |[source, destination], barrier| {
                batch.source |= source;
                batch.destination |= destination;
                batch.add(barrier);
            });
        }
        batch
    }

    /// The arguments of an original command, for which synchronization2 loosens the rules too.
    fn original<'a>(
        &self,
        [source, destination]: [Stages; 2],
        memory: &[vk::MemoryBarrier],
        buffers: &[vk::BufferMemoryBarrier<'a>],
        images: &[vk::ImageMemoryBarrier<'a>],
    ) -> Batch<'a> {
        let mut batch = Batch::between(source, destination);
        memory
            .iter()
            .for_each(|it| batch.add(Barrier::Memory(it.src_access_mask, it.dst_access_mask)));
        buffers.iter().for_each(|&it| batch.add(self.buffer_barrier(it)));
        images.iter().for_each(|&it| batch.add(self.image_barrier(it)));
        batch
    }
}

/// A barrier's queue families as the older rules want them: a concurrent resource names none but an
/// external one (VUID-VkImageMemoryBarrier-None-09052 and -09053).
fn families(given: [u32; 2], is_concurrent: impl FnOnce() -> bool) -> [u32; 2] {
    if given[0] == given[1] {
        return [vk::QUEUE_FAMILY_IGNORED; 2];
    }
    match is_concurrent() {
        true => given.map(|it| if is_external(it) { it } else { vk::QUEUE_FAMILY_IGNORED }),
        false => given,
    }
}

hooks!(
    /// Barriers with other stages get a command of their own. One command with all their stages could
    /// make a tiler's vertex work wait for its fragment work, or exceed a subpass's self-dependency.
    unsafe fn cmd_pipeline_barrier2(
        part: &Synchronization2,
        handle: vk::CommandBuffer,
        info: *const vk::DependencyInfo,
    ) {
        let mut batches = SmallVec::<[Batch; 2]>::new();
        // SAFETY: `info` is valid in `handle`, and so is each batch of its barriers.
        unsafe {
            part.for_each_barrier(&*info, |[source, destination], barrier| {
                let is_for_these =
                    |it: &Batch| (it.source, it.destination) == (source, destination);
                let at = batches.iter().position(is_for_these).unwrap_or_else(|| {
                    batches.push(Batch::between(source, destination));
                    batches.len() - 1
                });
                batches[at].add(barrier);
            });
            let form = Form::Barrier((*info).dependency_flags);
            batches.iter().for_each(|batch| batch.record(part, handle, form));
        }
    }

    unsafe fn cmd_pipeline_barrier(
        part: &Synchronization2,
        handle: vk::CommandBuffer,
        source: Stages,
        destination: Stages,
        flags: vk::DependencyFlags,
        memory_count: u32,
        memory: *const vk::MemoryBarrier,
        buffer_count: u32,
        buffers: *const vk::BufferMemoryBarrier,
        image_count: u32,
        images: *const vk::ImageMemoryBarrier,
    ) {
        // SAFETY: `memory`, `buffers` and `images` have the lengths beside them.
        unsafe {
            let (memory, buffers) =
                (raw::slice(memory, memory_count), raw::slice(buffers, buffer_count));
            part.original(
                [source, destination],
                memory,
                buffers,
                raw::slice(images.cast(), image_count),
            )
            .record(part, handle, Form::Barrier(flags));
        }
    }

    unsafe fn cmd_wait_events2(
        part: &Synchronization2,
        handle: vk::CommandBuffer,
        count: u32,
        events: *const vk::Event,
        infos: *const vk::DependencyInfo,
    ) {
        // SAFETY: `events` and `infos` both have `count` elements.
        unsafe {
            for (&event, info) in raw::slice(events, count).iter().zip(raw::slice(infos, count)) {
                part.merged(info).record(part, handle, Form::Wait(&[event]));
            }
        }
    }

    unsafe fn cmd_wait_events(
        part: &Synchronization2,
        handle: vk::CommandBuffer,
        count: u32,
        events: *const vk::Event,
        source: Stages,
        destination: Stages,
        memory_count: u32,
        memory: *const vk::MemoryBarrier,
        buffer_count: u32,
        buffers: *const vk::BufferMemoryBarrier,
        image_count: u32,
        images: *const vk::ImageMemoryBarrier,
    ) {
        // SAFETY: `events`, `memory`, `buffers` and `images` have the lengths beside them.
        unsafe {
            let (memory, buffers) =
                (raw::slice(memory, memory_count), raw::slice(buffers, buffer_count));
            part.original(
                [source, destination],
                memory,
                buffers,
                raw::slice(images.cast(), image_count),
            )
            .record(part, handle, Form::Wait(raw::slice(events, count)));
        }
    }

    unsafe fn cmd_set_event2(
        part: &Synchronization2,
        handle: vk::CommandBuffer,
        event: vk::Event,
        info: *const vk::DependencyInfo,
    ) {
        // SAFETY: `info` is valid, and `event` goes down as it came.
        unsafe { cmd_set_event(part, handle, event, part.merged(&*info).source) }
    }

    unsafe fn cmd_set_event(
        part: &Synchronization2,
        handle: vk::CommandBuffer,
        event: vk::Event,
        stages: Stages,
    ) {
        // SAFETY: `event` goes down as it came.
        unsafe { (part.next.cmd_set_event)(handle, event, first_scope(stages)) }
    }

    unsafe fn cmd_reset_event2(
        part: &Synchronization2,
        handle: vk::CommandBuffer,
        event: vk::Event,
        stages: vk::PipelineStageFlags2,
    ) {
        // SAFETY: `event` goes down as it came.
        unsafe { cmd_reset_event(part, handle, event, part.shaders.stages(stages)) }
    }

    unsafe fn cmd_reset_event(
        part: &Synchronization2,
        handle: vk::CommandBuffer,
        event: vk::Event,
        stages: Stages,
    ) {
        // SAFETY: `event` goes down as it came.
        unsafe { (part.next.cmd_reset_event)(handle, event, first_scope(stages)) }
    }

    unsafe fn cmd_write_timestamp2(
        part: &Synchronization2,
        handle: vk::CommandBuffer,
        stage: vk::PipelineStageFlags2,
        pool: vk::QueryPool,
        query: u32,
    ) {
        let stage = part.shaders.timestamp_stage(stage);
        // SAFETY: `pool` and `query` go down as they came.
        unsafe { (part.next.cmd_write_timestamp)(handle, stage, pool, query) }
    }

    unsafe fn cmd_write_timestamp(
        part: &Synchronization2,
        handle: vk::CommandBuffer,
        stage: Stages,
        pool: vk::QueryPool,
        query: u32,
    ) {
        // SAFETY: `pool` and `query` go down as they came.
        unsafe { (part.next.cmd_write_timestamp)(handle, first_scope(stage), pool, query) }
    }
);
