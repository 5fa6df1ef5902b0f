//! The layer's own dispatches, and putting back the application's state that they disturb.

use vkmend_vk::VkResult;
use vkmend_vk::logged::Command::*;

use super::{Commands, Recording};
use crate::meta::kernels::Kernel;
use crate::meta::sets::{Contents, Descriptor};
use crate::vk::{self, PipelineBindPoint as BindPoint, ShaderStageFlags as Stages};

#[derive(Clone, Copy, Default)]
pub enum ComputeShader {
    #[default]
    None,
    Pipeline(vk::Pipeline),
    Object(vk::ShaderEXT),
}

/// Conditional rendering, which holds for dispatches and not for copies.
pub type Condition = Option<(vk::Buffer, vk::DeviceSize, vk::ConditionalRenderingFlagsEXT)>;

/// What a kernel is run with.
pub struct Dispatch<'a> {
    /// One for each of its bindings.
    pub descriptors: &'a [Descriptor],
    pub dynamic_offsets: &'a [u32],
    pub constants: &'a [u32],
    pub groups: [u32; 3],
}

impl Recording {
    /// Outside a pass only. After the last, call [`Self::restore_compute`].
    pub(super) fn dispatch(
        &mut self,
        commands: &Commands,
        kernel: &Kernel,
        dispatch: &Dispatch,
    ) -> VkResult<()> {
        let &Dispatch { descriptors, dynamic_offsets: offsets, constants, groups: [x, y, z] } =
            dispatch;
        let compiled = commands.meta.kernels.get(&commands.objects, kernel)?;
        let descriptors = (0..).zip(descriptors.iter().copied()).collect();
        let set = self.sets.get(
            &commands.meta,
            &compiled.set_layout,
            Contents { descriptors, extended_set: None },
        )?;
        let (point, layout, out) = (BindPoint::COMPUTE, compiled.layout.handle, &mut self.out);
        let (count, bytes) = (offsets.len() as u32, size_of_val(constants) as u32);
        // SAFETY: `set` and `constants` suit `layout`, and `offsets` has `count` elements.
        unsafe {
            out.emit(vkCmdBindPipeline(point, compiled.pipeline.handle));
            out.emit(vkCmdBindDescriptorSets(point, layout, 0, 1, &set, count, offsets.as_ptr()));
            out.emit(vkCmdPushConstants(
                layout,
                Stages::COMPUTE,
                0,
                bytes,
                constants.as_ptr().cast(),
            ));
            out.emit(vkCmdDispatch(x, y, z));
        }
        Ok(())
    }

    /// Records `body` under `wanted`, in place of the conditional rendering that is active. Where
    /// the two differ, both must have begun inside the current subpass, or both outside any.
    pub(super) fn with_condition<R>(
        &mut self,
        wanted: Condition,
        body: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let active = self.bound.condition;
        self.switch_condition(wanted);
        let result = body(self);
        self.switch_condition(active);
        result
    }

    pub(super) fn switch_condition(&mut self, new: Condition) {
        let old = std::mem::replace(&mut self.bound.condition, new);
        // SAFETY: `old` is active, and the application has begun `new` before.
        unsafe {
            if old != new && old.is_some() {
                self.out.emit(vkCmdEndConditionalRenderingEXT());
            }
            if let Some((buffer, offset, flags)) = new.filter(|_| old != new) {
                let info = vk::ConditionalRenderingBeginInfoEXT {
                    buffer,
                    offset,
                    flags,
                    ..Default::default()
                };
                self.out.emit(vkCmdBeginConditionalRenderingEXT(&info));
            }
        }
    }

    pub(super) fn restore_compute(&mut self) {
        let out = &mut self.out;
        // SAFETY: each is a call that the application has made.
        unsafe {
            match self.bound.compute_shader {
                ComputeShader::None => {}
                ComputeShader::Pipeline(handle) => {
                    out.emit(vkCmdBindPipeline(BindPoint::COMPUTE, handle))
                }
                ComputeShader::Object(handle) => {
                    out.emit(vkCmdBindShadersEXT(1, &Stages::COMPUTE, &handle))
                }
            }
        }
        self.bound.constants.send(out);
        self.bound.compute.send(out, BindPoint::COMPUTE, 0);
    }
}
