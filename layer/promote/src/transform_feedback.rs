//! Keeps the stage and the accesses of `VK_EXT_transform_feedback` from a driver on which the
//! runtime serves that extension by stores.
//!
//! Captures are then shader writes of the stages before rasterization. The runtime reads and writes
//! the counters between barriers of its own, so their accesses need no counterpart.

use std::sync::Arc;

use vkmend_policy::Feature;
use vkmend_vk::log::Log;
use vkmend_vk::vk::{
    AccessFlags2 as Access2, PipelineStageFlags as Stages, PipelineStageFlags2 as Stages2,
};
use vkmend_vk::{Allocator, Arena, VkResult, chain, commands, hooks, raw, service, vk};

use crate::part::{Beneath, Part, State};

/// It offers nothing, so it is not among [`ALL`](crate::ALL): the runtime [adds](crate::Stage::add) it.
pub const PART: Part =
    Part::with_state::<Flags>("transform-feedback", "its barriers name shader writes", &[HOOKS]);

commands! {
    struct Calls {
        cmd_pipeline_barrier, cmd_pipeline_barrier2, cmd_reset_event, cmd_reset_event2,
        cmd_set_event, cmd_set_event2, cmd_wait_events, cmd_wait_events2, cmd_write_timestamp,
        cmd_write_timestamp2, create_render_pass, create_render_pass2, queue_submit, queue_submit2,
    }
}

struct Flags {
    calls: Calls,
    /// The stages before rasterization that the device may name.
    stages: Stages2,
    log: Arc<Log>,
}

service!(Flags, log);

impl State for Flags {
    unsafe fn new(beneath: &Beneath) -> VkResult<Self> {
        let tessellation =
            Stages2::TESSELLATION_CONTROL_SHADER | Stages2::TESSELLATION_EVALUATION_SHADER;
        let optional = [
            (Feature::tessellationShader, tessellation),
            (Feature::geometryShader, Stages2::GEOMETRY_SHADER),
        ];
        let enabled = optional.into_iter().filter(|it| beneath.driver.has(it.0));
        let stages = enabled.fold(Stages2::VERTEX_SHADER, |all, it| all | it.1);
        Ok(Self { calls: Calls::load(beneath.lookup), stages, log: beneath.log.clone() })
    }
}

/// A mask, or a structure with masks.
trait Translated: Copy {
    /// Whether it has a bit of the extension's.
    fn names_feedback(&self) -> bool;

    fn translated(self, flags: &Flags) -> Self;
}

macro_rules! masks {
    ($($type:ty: $gone:expr, $replaced:expr, |$flags:pat_param| $added:expr;)*) => {$(
        impl Translated for $type {
            fn names_feedback(&self) -> bool {
                u64::from(self.as_raw()) & $gone.as_raw() != 0
            }

            fn translated(self, $flags: &Flags) -> Self {
                let given = u64::from(self.as_raw());
                let added = if given & $replaced.as_raw() != 0 { $added.as_raw() } else { 0 };
                Self::from_raw((given & !$gone.as_raw() | added) as _)
            }
        }
    )*};
}

const STAGE: Stages2 = Stages2::TRANSFORM_FEEDBACK_EXT;
const WRITE: Access2 = Access2::TRANSFORM_FEEDBACK_WRITE_EXT;
const ACCESSES: Access2 = Access2::from_raw(
    WRITE.as_raw()
        | Access2::TRANSFORM_FEEDBACK_COUNTER_READ_EXT.as_raw()
        | Access2::TRANSFORM_FEEDBACK_COUNTER_WRITE_EXT.as_raw(),
);

masks! {
    Stages: STAGE, STAGE, |flags| flags.stages;
    Stages2: STAGE, STAGE, |flags| flags.stages;
    vk::AccessFlags: ACCESSES, WRITE, |_| Access2::SHADER_WRITE;
    Access2: ACCESSES, WRITE, |_| Access2::SHADER_WRITE;
}

macro_rules! structures {
    ($($($type:ty),+ => $fields:tt;)*) => { $($(structures!(@one $type, $fields);)+)* };
    (@one $type:ty, [$($field:ident),*]) => {
        impl Translated for $type {
            fn names_feedback(&self) -> bool {
                $(self.$field.names_feedback())||*
            }

            fn translated(mut self, flags: &Flags) -> Self {
                $(self.$field = self.$field.translated(flags);)*
                self
            }
        }
    };
}

structures! {
    vk::MemoryBarrier<'_>, vk::BufferMemoryBarrier<'_>, vk::ImageMemoryBarrier<'_>
        => [src_access_mask, dst_access_mask];
    vk::MemoryBarrier2<'_>, vk::BufferMemoryBarrier2<'_>, vk::ImageMemoryBarrier2<'_>,
    vk::SubpassDependency, vk::SubpassDependency2<'_>
        => [src_stage_mask, src_access_mask, dst_stage_mask, dst_access_mask];
    vk::SemaphoreSubmitInfo<'_> => [stage_mask];
}

impl Flags {
    /// An array as the driver gets it. It is copied only if it changes.
    unsafe fn array<T: Translated>(&self, arena: &Arena, first: *const T, count: u32) -> *const T {
        // SAFETY: `first` is the application's array of `count` elements.
        let given = unsafe { raw::slice(first, count) };
        match given.iter().any(T::names_feedback) {
            true => arena.collect(given.iter().map(|it| it.translated(self))).as_ptr(),
            false => first,
        }
    }

    unsafe fn dependency<'a>(
        &self,
        arena: &Arena,
        mut it: vk::DependencyInfo<'a>,
    ) -> vk::DependencyInfo<'a> {
        // SAFETY: each array of `it` has the length beside it.
        unsafe {
            it.p_memory_barriers = self.array(arena, it.p_memory_barriers, it.memory_barrier_count);
            it.p_buffer_memory_barriers =
                self.array(arena, it.p_buffer_memory_barriers, it.buffer_memory_barrier_count);
            it.p_image_memory_barriers =
                self.array(arena, it.p_image_memory_barriers, it.image_memory_barrier_count);
        }
        it
    }
}

hooks!(
    unsafe fn cmd_pipeline_barrier(
        flags: &Flags,
        handle: vk::CommandBuffer,
        from: Stages,
        to: Stages,
        dependency: vk::DependencyFlags,
        memory_count: u32,
        memory: *const vk::MemoryBarrier,
        buffer_count: u32,
        buffers: *const vk::BufferMemoryBarrier,
        image_count: u32,
        images: *const vk::ImageMemoryBarrier,
    ) {
        let (arena, [from, to]) = (Arena::default(), [from, to].map(|it| it.translated(flags)));
        // SAFETY: each array has the length beside it, and any copy lives in `arena`.
        unsafe {
            (flags.calls.cmd_pipeline_barrier)(
                handle,
                from,
                to,
                dependency,
                memory_count,
                flags.array(&arena, memory, memory_count),
                buffer_count,
                flags.array(&arena, buffers, buffer_count),
                image_count,
                flags.array(&arena, images, image_count),
            )
        };
    }

    unsafe fn cmd_wait_events(
        flags: &Flags,
        handle: vk::CommandBuffer,
        event_count: u32,
        events: *const vk::Event,
        from: Stages,
        to: Stages,
        memory_count: u32,
        memory: *const vk::MemoryBarrier,
        buffer_count: u32,
        buffers: *const vk::BufferMemoryBarrier,
        image_count: u32,
        images: *const vk::ImageMemoryBarrier,
    ) {
        let arena = Arena::default();
        // SAFETY: each array has the length beside it, and any copy lives in `arena`.
        unsafe {
            let memory = flags.array(&arena, memory, memory_count);
            let buffers = flags.array(&arena, buffers, buffer_count);
            let images = flags.array(&arena, images, image_count);
            (flags.calls.cmd_wait_events)(
                handle,
                event_count,
                events,
                from.translated(flags),
                to.translated(flags),
                memory_count,
                memory,
                buffer_count,
                buffers,
                image_count,
                images,
            )
        };
    }

    unsafe fn cmd_set_event(
        flags: &Flags,
        handle: vk::CommandBuffer,
        event: vk::Event,
        stages: Stages,
    ) {
        // SAFETY: `handle` and `event` go down as they came.
        unsafe { (flags.calls.cmd_set_event)(handle, event, stages.translated(flags)) };
    }

    unsafe fn cmd_reset_event(
        flags: &Flags,
        handle: vk::CommandBuffer,
        event: vk::Event,
        stages: Stages,
    ) {
        // SAFETY: `handle` and `event` go down as they came.
        unsafe { (flags.calls.cmd_reset_event)(handle, event, stages.translated(flags)) };
    }

    unsafe fn cmd_reset_event2(
        flags: &Flags,
        handle: vk::CommandBuffer,
        event: vk::Event,
        stages: Stages2,
    ) {
        // SAFETY: `handle` and `event` go down as they came.
        unsafe { (flags.calls.cmd_reset_event2)(handle, event, stages.translated(flags)) };
    }

    unsafe fn cmd_pipeline_barrier2(
        flags: &Flags,
        handle: vk::CommandBuffer,
        info: *const vk::DependencyInfo,
    ) {
        let arena = Arena::default();
        // SAFETY: `info` is valid, and what changes of it lives in `arena`.
        unsafe { (flags.calls.cmd_pipeline_barrier2)(handle, &flags.dependency(&arena, *info)) };
    }

    unsafe fn cmd_set_event2(
        flags: &Flags,
        handle: vk::CommandBuffer,
        event: vk::Event,
        info: *const vk::DependencyInfo,
    ) {
        let arena = Arena::default();
        // SAFETY: `info` is valid, and what changes of it lives in `arena`.
        unsafe { (flags.calls.cmd_set_event2)(handle, event, &flags.dependency(&arena, *info)) };
    }

    unsafe fn cmd_wait_events2(
        flags: &Flags,
        handle: vk::CommandBuffer,
        count: u32,
        events: *const vk::Event,
        infos: *const vk::DependencyInfo,
    ) {
        let arena = Arena::default();
        // SAFETY: `infos` has `count` valid structures, and their copies live in `arena`.
        unsafe {
            let infos = raw::slice(infos, count).iter().map(|&it| flags.dependency(&arena, it));
            (flags.calls.cmd_wait_events2)(handle, count, events, arena.collect(infos).as_ptr())
        };
    }

    /// A timestamp names one stage, and may be taken at any later one.
    unsafe fn cmd_write_timestamp(
        flags: &Flags,
        handle: vk::CommandBuffer,
        stage: Stages,
        pool: vk::QueryPool,
        query: u32,
    ) {
        let stage = if stage.names_feedback() { Stages::BOTTOM_OF_PIPE } else { stage };
        // SAFETY: the other arguments go down as they came.
        unsafe { (flags.calls.cmd_write_timestamp)(handle, stage, pool, query) };
    }

    unsafe fn cmd_write_timestamp2(
        flags: &Flags,
        handle: vk::CommandBuffer,
        stage: Stages2,
        pool: vk::QueryPool,
        query: u32,
    ) {
        let stage = if stage.names_feedback() { Stages2::BOTTOM_OF_PIPE } else { stage };
        // SAFETY: the other arguments go down as they came.
        unsafe { (flags.calls.cmd_write_timestamp2)(handle, stage, pool, query) };
    }

    unsafe fn create_render_pass(
        flags: &Flags,
        device: vk::Device,
        info: *const vk::RenderPassCreateInfo,
        allocator: Allocator,
        out: *mut vk::RenderPass,
    ) -> VkResult<()> {
        let arena = Arena::default();
        // SAFETY: `info` is a valid create info, and what changes of it lives in `arena`.
        unsafe {
            let mut info = *info;
            info.p_dependencies = flags.array(&arena, info.p_dependencies, info.dependency_count);
            (flags.calls.create_render_pass)(device, &info, allocator, out).result()
        }
    }

    unsafe fn create_render_pass2(
        flags: &Flags,
        device: vk::Device,
        info: *const vk::RenderPassCreateInfo2,
        allocator: Allocator,
        out: *mut vk::RenderPass,
    ) -> VkResult<()> {
        let arena = Arena::default();
        // SAFETY: `info` is a valid create info with valid chains, and the copies live in `arena`.
        unsafe {
            let dependencies =
                arena.keep_all(raw::slice((*info).p_dependencies, (*info).dependency_count));
            for it in &mut *dependencies {
                *it = it.translated(flags);
                if let Some(barrier) = chain::edit::<vk::MemoryBarrier2>(&arena, &mut it.p_next)? {
                    *barrier = barrier.translated(flags);
                }
            }
            let info = (*info).dependencies(dependencies);
            (flags.calls.create_render_pass2)(device, &info, allocator, out).result()
        }
    }

    unsafe fn queue_submit(
        flags: &Flags,
        queue: vk::Queue,
        count: u32,
        batches: *const vk::SubmitInfo,
        fence: vk::Fence,
    ) -> VkResult<()> {
        let arena = Arena::default();
        // SAFETY: `batches` has `count` valid structures, and their copies live in `arena`.
        unsafe {
            let batches = arena.keep_all(raw::slice(batches, count));
            for it in &mut *batches {
                it.p_wait_dst_stage_mask =
                    flags.array(&arena, it.p_wait_dst_stage_mask, it.wait_semaphore_count);
            }
            (flags.calls.queue_submit)(queue, count, batches.as_ptr(), fence).result()
        }
    }

    unsafe fn queue_submit2(
        flags: &Flags,
        queue: vk::Queue,
        count: u32,
        batches: *const vk::SubmitInfo2,
        fence: vk::Fence,
    ) -> VkResult<()> {
        let arena = Arena::default();
        // SAFETY: `batches` has `count` valid structures, and their copies live in `arena`.
        unsafe {
            let batches = arena.keep_all(raw::slice(batches, count));
            for it in &mut *batches {
                it.p_wait_semaphore_infos =
                    flags.array(&arena, it.p_wait_semaphore_infos, it.wait_semaphore_info_count);
                it.p_signal_semaphore_infos = flags.array(
                    &arena,
                    it.p_signal_semaphore_infos,
                    it.signal_semaphore_info_count,
                );
            }
            (flags.calls.queue_submit2)(queue, count, batches.as_ptr(), fence).result()
        }
    }
);
