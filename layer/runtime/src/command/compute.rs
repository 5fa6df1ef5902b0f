//! The layer's own dispatches, and putting back the application's state that they disturb.

use std::rc::Rc;

use smallvec::SmallVec;
use vkmend_vk::VkResult;

use super::bindings::HeldLayout;
use super::transfers::Condition;
use super::{Commands, Recording};
use crate::meta::kernels::Kernel;
use crate::meta::sets::{Contents, Descriptor};
use crate::vk::{self, PipelineBindPoint as BindPoint};

#[derive(Clone, Copy, Default)]
pub enum ComputeShader {
    #[default]
    None,
    Pipeline(vk::Pipeline),
    Object(vk::ShaderEXT),
}

/// The application's pushes that no later one has wholly replaced, oldest first. All bind points
/// share push constants, so a dispatch disturbs those of draws too.
#[derive(Clone, Default)]
pub struct PushConstants(Vec<Push>);

#[derive(Clone)]
struct Push {
    layout: HeldLayout,
    stages: vk::ShaderStageFlags,
    offset: usize,
    bytes: SmallVec<[u8; 128]>,
}

impl PushConstants {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Writes what the graphics stages have over the start of `all`.
    pub fn read_graphics(&self, all: &mut [u8]) {
        let pushes =
            self.0.iter().filter(|it| it.stages.intersects(vk::ShaderStageFlags::ALL_GRAPHICS));
        for Push { offset, bytes, .. } in pushes {
            all.iter_mut().skip(*offset).zip(bytes).for_each(|(to, from)| *to = *from);
        }
    }

    /// Pushes them all again.
    pub fn send(&self, commands: &Commands, handle: vk::CommandBuffer) {
        for Push { layout, stages, offset, bytes } in &self.0 {
            let (push, layout) = (commands.next.constants.cmd_push_constants, layout.object.handle);
            let (offset, size) = (*offset as u32, bytes.len() as u32);
            // SAFETY: the application made this call in `handle`, with a `layout` that is held.
            unsafe { push(handle, layout, *stages, offset, size, bytes.as_ptr().cast()) };
        }
    }

    #[inline]
    pub fn note(
        &mut self,
        layout: &HeldLayout,
        stages: vk::ShaderStageFlags,
        offset: u32,
        bytes: &[u8],
    ) {
        let offset = offset as usize;
        let is_same = |old: &&mut Push| {
            Rc::ptr_eq(&old.layout, layout)
                && (old.stages, old.offset, old.bytes.len()) == (stages, offset, bytes.len())
        };
        if let Some(last) = self.0.last_mut().filter(is_same) {
            return last.bytes.copy_from_slice(bytes);
        }
        self.0.retain(|old| {
            !stages.contains(old.stages)
                || old.offset < offset
                || old.offset + old.bytes.len() > offset + bytes.len()
        });
        self.0.push(Push {
            layout: layout.clone(),
            stages,
            offset,
            bytes: SmallVec::from_slice(bytes),
        });
    }
}

/// What a kernel is run with.
pub struct Dispatch<'a> {
    /// One for each of its bindings.
    pub descriptors: &'a [Descriptor],
    pub dynamic_offsets: &'a [u32],
    pub constants: &'a [u32],
    pub groups: [u32; 3],
}

impl Recording {
    /// Outside a pass only. After the last, [`Self::restore_compute`].
    pub(super) fn dispatch(
        &mut self,
        commands: &Commands,
        kernel: &Kernel,
        dispatch: &Dispatch,
    ) -> VkResult<()> {
        let &Dispatch { descriptors, dynamic_offsets: offsets, constants, groups: [x, y, z] } =
            dispatch;
        let compiled = commands.meta.kernels.get(&commands.objects, kernel)?;
        let contents = Contents {
            descriptors: (0..).zip(descriptors.iter().copied()).collect(),
            extended_set: None,
        };
        let set = self.sets.get(&commands.meta, &compiled.set_layout, contents)?;
        let (handle, next, layout) = (self.handle, &commands.next, compiled.layout.handle);
        let (stage, bytes) = (vk::ShaderStageFlags::COMPUTE, size_of_val(constants) as u32);
        // SAFETY: `set` and `constants` suit `layout`, and `offsets` has the length beside it.
        unsafe {
            (next.draws.cmd_bind_pipeline)(handle, BindPoint::COMPUTE, compiled.pipeline.handle);
            (next.binds.cmd_bind_descriptor_sets)(
                handle,
                BindPoint::COMPUTE,
                layout,
                0,
                1,
                &set,
                offsets.len() as u32,
                offsets.as_ptr(),
            );
            (next.constants.cmd_push_constants)(
                handle,
                layout,
                stage,
                0,
                bytes,
                constants.as_ptr().cast(),
            );
            (commands.gpu.calls.cmd_dispatch)(handle, x, y, z);
        }
        Ok(())
    }

    /// Records `body` under `wanted`, in place of the conditional rendering that is active. Where
    /// the two differ, both must have begun inside the current subpass, or both outside any.
    pub(super) fn with_condition<R>(
        &mut self,
        commands: &Commands,
        wanted: Condition,
        body: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let (handle, active, next) = (self.handle, self.condition, &commands.next.conditions);
        let switch = |from: Condition, to: Condition| {
            let [a, b] = [from, to].map(|it| it.map(|it| (it.buffer, it.offset, it.flags)));
            // SAFETY: `from` is active in `handle`, and the application has begun `to` before.
            unsafe {
                from.filter(|_| a != b)
                    .inspect(|_| (next.cmd_end_conditional_rendering_ext)(handle));
                to.filter(|_| a != b)
                    .inspect(|info| (next.cmd_begin_conditional_rendering_ext)(handle, info));
            }
        };
        switch(active, wanted);
        let result = body(self);
        switch(wanted, active);
        result
    }

    pub(super) fn restore_compute(&mut self, commands: &Commands) {
        let (handle, next) = (self.handle, &commands.next);
        // SAFETY: each is a call that the application made in `handle`, with a layout that is held.
        unsafe {
            match self.bound.compute_shader {
                ComputeShader::None => {}
                ComputeShader::Pipeline(pipeline) => {
                    (next.draws.cmd_bind_pipeline)(handle, BindPoint::COMPUTE, pipeline)
                }
                ComputeShader::Object(shader) => (next.draws.cmd_bind_shaders_ext)(
                    handle,
                    1,
                    &vk::ShaderStageFlags::COMPUTE,
                    &shader,
                ),
            }
        }
        self.bound.constants.send(commands, handle);
        self.bound.compute.restore_all(commands, handle, BindPoint::COMPUTE);
    }
}
