//! Work that comes before a pass in the order in which its draws ask for it: [`PreludeStep`]s, and draws in
//! an [empty pass](crate::meta::empty_pass) of the layer's.
//!
//! Such a draw is recorded ahead of the commands that set its state, so it sets all that state itself.
//! The application's pass then sets again all that it began with.

use std::mem::swap;

use vkmend_vk::VkResult;
use vkmend_vk::logged::Command::*;

use super::barriers::Hazards;
use super::bound::Bound;
use super::compute::Dispatch;
use super::log::Output;
use super::setters::Setters;
use super::{Commands, Recording};
use crate::meta::empty_pass::AREA;
use crate::meta::memory::{BufferRange, Scratch};
use crate::meta::sets::Descriptor;
use crate::pipeline::Failure;
use crate::pipeline::dynamic::DynamicStates;
use crate::pipeline::feedback::PreludeStep;
use crate::vk::{self, DeviceSize};

#[derive(Default)]
pub struct Prelude {
    /// The current pass is held, and can have one.
    is_open: bool,
    has_draws: bool,
    /// The dynamic state that the pass began with.
    first_setters: Setters,
    /// It only holds commands.
    out: Output,
    /// What each step may use and the next may overwrite, and the memory that holds only that.
    work_area: BufferRange,
    work_memory: Scratch,
}

impl Prelude {
    pub fn is_empty(&self) -> bool {
        self.out.held().is_empty()
    }

    pub fn reset(&mut self) {
        self.out.reset();
        self.work_memory.reset();
        (self.is_open, self.has_draws, self.work_area) = Default::default();
    }
}

impl Recording {
    /// Lets the pass that is about to be held have a prelude. What this emits must follow that.
    pub(super) fn open_prelude(&mut self, commands: &Commands) {
        self.jobs.prelude.is_open = true;
        self.restore_compute();
        if commands.draws_in_preludes {
            self.jobs.prelude.first_setters.clone_from(&self.bound.setters);
            self.assume_nothing_is_bound(commands);
        }
    }

    /// Has the next draw bind all that it needs.
    pub(super) fn assume_nothing_is_bound(&mut self, commands: &Commands) {
        let bound = &mut self.bound;
        bound.variant = vk::Pipeline::null();
        bound.dirty.indices = true;
        bound.dirty.add_vertex_buffers(commands, u64::MAX);
        bound.graphics.mark_dirty();
        bound.constants.send(&mut self.out);
    }

    /// Runs `body` with all that it emits going to the prelude, after a barrier.
    fn in_prelude<R>(
        &mut self,
        body: impl FnOnce(&mut Self) -> Result<R, Failure>,
    ) -> Result<R, Failure> {
        if !self.jobs.prelude.is_open {
            return Err(
                "it needs work before its pass, which could not be kept until its end".into()
            );
        }
        swap(&mut self.out, &mut self.jobs.prelude.out);
        self.out.hold();
        self.publish_all();
        let result = body(self);
        swap(&mut self.out, &mut self.jobs.prelude.out);
        result
    }

    pub(super) fn copy_in_prelude(&mut self, copies: &[[BufferRange; 2]]) -> Result<(), Failure> {
        self.in_prelude(|it| {
            it.copy_buffers(copies.iter().map(|&[from, to]| (from, to)).collect());
            Ok(())
        })
    }

    pub(super) fn prelude_step(
        &mut self,
        commands: &Commands,
        step: &PreludeStep,
    ) -> Result<(), Failure> {
        let &PreludeStep { copies, kernel, buffers, constants, groups } = step;
        if !copies.is_empty() {
            self.copy_in_prelude(copies)?;
        }
        let is_dynamic = |it: &&_| **it == vk::DescriptorType::STORAGE_BUFFER_DYNAMIC;
        let dispatch = Dispatch {
            descriptors: &Vec::from_iter(buffers.iter().copied().map(Descriptor::Buffer)),
            dynamic_offsets: &vec![0; kernel.bindings.iter().filter(is_dynamic).count()],
            constants,
            groups: [groups, 1, 1],
        };
        self.in_prelude(|it| Ok(it.dispatch(commands, kernel, &dispatch)?))
    }

    pub(super) fn work_area(
        &mut self,
        commands: &Commands,
        size: DeviceSize,
    ) -> VkResult<BufferRange> {
        let Prelude { work_area, work_memory, .. } = &mut self.jobs.prelude;
        if work_area.size < size {
            *work_area = work_memory.reserve(&commands.meta, size.next_power_of_two())?;
        }
        Ok(*work_area)
    }

    /// Begins an empty pass in the prelude, in which the next draw sends all of its state. The caller
    /// must give the result to [`Self::end_empty_pass`].
    pub(super) fn begin_empty_pass(&mut self, commands: &Commands) -> Result<Suspended, Failure> {
        // The variant is for the same kind of pass as its pipeline, and a secondary can begin only
        // that.
        let is_object = commands.objects.converts_rendering()
            || self.pass.as_ref().is_some_and(|it| it.object.is_some());
        let object = is_object.then(|| commands.meta.empty_pass()).transpose()?.map(|it| {
            let info = vk::RenderPassBeginInfo::default().render_pass(it.render_pass.handle);
            info.framebuffer(it.framebuffer.handle).render_area(AREA.into())
        });
        let rendering = vk::RenderingInfo::default().render_area(AREA.into()).layer_count(1);
        self.in_prelude(|_| Ok(()))?;
        swap(&mut self.out, &mut self.jobs.prelude.out);
        self.jobs.prelude.has_draws = true;
        // SAFETY: the prelude is outside any pass, `graphics_pipeline` is the application's, and
        // neither `object` nor `rendering` has pointers.
        unsafe {
            self.out.emit(vkCmdBindPipeline(
                vk::PipelineBindPoint::GRAPHICS,
                self.bound.graphics_pipeline,
            ));
            self.bound.setters.send(commands, &mut self.out);
            self.out.emit(match &object {
                Some(info) => vkCmdBeginRenderPass(info, vk::SubpassContents::INLINE),
                None => vkCmdBeginRendering(&rendering),
            });
        }
        let (bound, hazards) = (self.bound.clone(), std::mem::take(&mut self.hazards));
        self.assume_nothing_is_bound(commands);
        // The mends may have changed any of them.
        self.bound.dirty.states = DynamicStates::all();
        let condition = self.bound.condition.take();
        self.switch_condition(condition);
        Ok(Suspended { bound, hazards, is_object })
    }

    pub(super) fn end_empty_pass(&mut self, suspended: Suspended) {
        self.switch_condition(None);
        let end = if suspended.is_object { vkCmdEndRenderPass() } else { vkCmdEndRendering() };
        // SAFETY: the prelude is in the empty pass.
        unsafe { self.out.emit(end) };
        swap(&mut self.out, &mut self.jobs.prelude.out);
        Suspended { bound: self.bound, hazards: self.hazards, .. } = suspended;
    }

    /// Gives the driver the prelude; call it just before the held commands of its pass.
    pub(super) fn send_prelude(&mut self, commands: &Commands) {
        self.jobs.prelude.is_open = false;
        if self.jobs.prelude.is_empty() {
            return;
        }
        // SAFETY: the held commands of the prelude are valid outside a pass.
        self.with_condition(None, |it| unsafe { it.out.forward(it.jobs.prelude.out.held()) });
        if std::mem::take(&mut self.jobs.prelude.has_draws) {
            self.jobs.prelude.first_setters.send(commands, &mut self.out);
        }
        self.publish_all();
        self.jobs.prelude.out.reset();
    }
}

/// What the application's pass has, while a draw goes to the prelude.
pub struct Suspended {
    bound: Bound,
    hazards: Hazards,
    /// The empty pass is a render pass object.
    is_object: bool,
}
