//! Commands that set [baked](crate::pipeline::baked) state. They go no further than this: just before
//! a draw, the pipeline for their values is bound. So the log has only commands that an application
//! without that dynamic state would have recorded, and a pass can still be forwarded as it is.

use std::ptr::{NonNull, null};

use vkmend_vk::guard::with;
use vkmend_vk::hooks::Lookup;
use vkmend_vk::logged::Command::{self, *};
use vkmend_vk::logged::Table;
use vkmend_vk::raw::slice;
use vkmend_vk::{VkResult, commands};

use super::Commands;
use super::deferred::CommandBuffer;
use super::dirty::bits;
use super::feedback::Counters;
use super::needs::is_draw;
use crate::pipeline::baked::{Baked, Template};
use crate::pipeline::dynamic::DynamicStates as States;
use crate::vk::{self, DeviceSize, PipelineBindPoint as BindPoint, StencilFaceFlags as Faces};

/// The commands of both extensions, whether or not the driver has them. Those for logic ops and
/// control points must exist even where their features do not.
pub const BROUGHT: &[vkmend_vk::hooks::Command] = &[
    commands::cmd_bind_vertex_buffers2.command(),
    commands::cmd_set_cull_mode.command(),
    commands::cmd_set_depth_bias_enable.command(),
    commands::cmd_set_depth_bounds_test_enable.command(),
    commands::cmd_set_depth_compare_op.command(),
    commands::cmd_set_depth_test_enable.command(),
    commands::cmd_set_depth_write_enable.command(),
    commands::cmd_set_front_face.command(),
    commands::cmd_set_logic_op_ext.command(),
    commands::cmd_set_patch_control_points_ext.command(),
    commands::cmd_set_primitive_restart_enable.command(),
    commands::cmd_set_primitive_topology.command(),
    commands::cmd_set_rasterizer_discard_enable.command(),
    commands::cmd_set_scissor_with_count.command(),
    commands::cmd_set_stencil_op.command(),
    commands::cmd_set_stencil_test_enable.command(),
    commands::cmd_set_viewport_with_count.command(),
];

#[derive(Default)]
pub struct Baking {
    /// The application's pipeline, if it has baked state.
    template: Option<NonNull<Template>>,
    set: Baked,
    /// The template's next draw needs more than the last one did.
    is_stale: bool,
    /// The key of the pipeline that was bound for the template.
    bound: Option<Baked>,
    /// The dynamic vertex input as it was last logged.
    bindings: Vec<vk::VertexInputBindingDescription2EXT<'static>>,
    attributes: Vec<vk::VertexInputAttributeDescription2EXT<'static>>,
    /// A bit for each transform feedback buffer that is bound.
    feedback_buffers: u32,
    feedback: Feedback,
}

/// Transform feedback with a template. No pipeline may be bound while it is active.
#[derive(Default)]
enum Feedback {
    #[default]
    Off,
    /// It begins with these counters once a draw has told which pipeline to bind.
    Waiting(Box<Counters>),
    Active,
}

impl Baking {
    pub fn reset(&mut self) {
        (self.template, self.feedback_buffers, self.feedback) = Default::default();
        self.set.sized = 0;
        self.bindings.clear();
    }

    /// Notes a command that only sets one of the `baked` states. False for any other.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn set_state(&mut self, baked: States, command: &Command) -> bool {
        /// A line is a command, its state, and the field that gets its value.
        macro_rules! set {
            ($($command:ident($value:ident) $state:ident $field:ident = $new:expr;)*) => {
                match *command {
                    $($command($value) if baked.contains(States::$state) => {
                        self.is_stale |= std::mem::replace(&mut self.set.$field, $new) != $new;
                    })*
                    vkCmdSetStencilOp(faces, fail, pass, depth_fail, compare)
                        if baked.contains(States::STENCIL_OP) =>
                    {
                        self.set_stencil_op(faces, (fail, pass, depth_fail, compare))
                    }
                    _ => return false,
                }
            };
        }
        set! {
            vkCmdSetPrimitiveTopology(it) PRIMITIVE_TOPOLOGY topology = it;
            vkCmdSetPrimitiveRestartEnable(on) PRIMITIVE_RESTART_ENABLE restart = on != 0;
            vkCmdSetRasterizerDiscardEnable(on) RASTERIZER_DISCARD_ENABLE discard = on != 0;
            vkCmdSetCullMode(it) CULL_MODE cull_mode = it;
            vkCmdSetFrontFace(it) FRONT_FACE front_face = it;
            vkCmdSetDepthBiasEnable(on) DEPTH_BIAS_ENABLE depth_bias = on != 0;
            vkCmdSetDepthTestEnable(on) DEPTH_TEST_ENABLE depth_test = on != 0;
            vkCmdSetDepthWriteEnable(on) DEPTH_WRITE_ENABLE depth_write = on != 0;
            vkCmdSetDepthCompareOp(it) DEPTH_COMPARE_OP depth_compare = it;
            vkCmdSetDepthBoundsTestEnable(on) DEPTH_BOUNDS_TEST_ENABLE depth_bounds_test = on != 0;
            vkCmdSetStencilTestEnable(on) STENCIL_TEST_ENABLE stencil_test = on != 0;
        }
        true
    }

    fn set_stencil_op(
        &mut self,
        faces: Faces,
        all: (vk::StencilOp, vk::StencilOp, vk::StencilOp, vk::CompareOp),
    ) {
        let set = &mut self.set;
        if faces.contains(Faces::FRONT) {
            (set.front_fail, set.front_pass, set.front_depth_fail, set.front_compare) = all;
        }
        if faces.contains(Faces::BACK) {
            (set.back_fail, set.back_pass, set.back_depth_fail, set.back_compare) = all;
        }
        self.is_stale = true;
    }

    fn set_stride(&mut self, binding: u32, stride: u32) {
        let (strides, at) = (&mut self.set.strides, binding as usize);
        if strides.len() <= at {
            strides.resize(at + 1, 0);
        }
        self.is_stale |= std::mem::replace(&mut strides[at], stride) != stride;
    }

    /// Notes which of `count` vertex buffers from `first` have a size. `sizes` may be empty.
    #[inline(always)]
    fn set_sizes(&mut self, first: u32, count: u32, sizes: &[DeviceSize]) {
        let had_any = self.set.sized != 0;
        if had_any || !sizes.is_empty() {
            let sized = (first..).zip(sizes).filter(|it| *it.1 != vk::WHOLE_SIZE);
            let others = self.set.sized & !(bits(first, count) & u64::MAX >> 1);
            self.set.sized = sized.fold(others, |all, it| all | bits(it.0, 1));
            self.is_stale |= had_any != (self.set.sized != 0);
        }
    }
}

impl CommandBuffer {
    /// Takes the application's current command, on a device that bakes state. False if it has yet to
    /// be taken as it is.
    ///
    /// # Safety
    ///
    /// `command` must be valid in this command buffer.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn bake(&mut self, commands: &Commands, command: &Command) -> bool {
        let (baking, baked) = (&mut self.baking, commands.baked);
        // SAFETY: each pointer of `command` has the length beside it, and its handles are live. What
        // takes its place is a part of it.
        unsafe {
            match *command {
                vkCmdBindPipeline(BindPoint::GRAPHICS, handle) => {
                    baking.template = commands.pipelines.templates.live(handle).map(NonNull::from);
                    (baking.bound, baking.is_stale) = (None, true);
                    return baking.template.is_some();
                }
                vkCmdSetViewportWithCount(count, all)
                    if baked.contains(States::VIEWPORT_WITH_COUNT) =>
                {
                    baking.is_stale |=
                        std::mem::replace(&mut baking.set.viewport_count, count) != count;
                    self.take(commands, vkCmdSetViewport(0, count, all));
                    return true;
                }
                vkCmdSetScissorWithCount(count, all)
                    if baked.contains(States::SCISSOR_WITH_COUNT) =>
                {
                    // A draw needs as many as there are viewports.
                    self.take(commands, vkCmdSetScissor(0, count, all));
                    return true;
                }
                vkCmdBindVertexBuffers(first, count, ..) => baking.set_sizes(first, count, &[]),
                vkCmdBindVertexBuffers2(first, count, buffers, offsets, sizes, strides)
                    if baked.contains(States::VERTEX_INPUT_BINDING_STRIDE) =>
                {
                    let each = (first..).zip(slice(strides, count));
                    each.for_each(|(binding, &stride)| baking.set_stride(binding, stride as u32));
                    baking.set_sizes(first, count, slice(sizes, count));
                    match sizes.is_null() {
                        true => self
                            .take(commands, vkCmdBindVertexBuffers(first, count, buffers, offsets)),
                        false => self.take(
                            commands,
                            vkCmdBindVertexBuffers2(first, count, buffers, offsets, sizes, null()),
                        ),
                    }
                    return true;
                }
                vkCmdSetVertexInputEXT(count, bindings, attribute_count, attributes) => {
                    let (bindings, attributes) = (bindings.cast(), attributes.cast());
                    slice(bindings, count).clone_into(&mut baking.bindings);
                    slice(attributes, attribute_count).clone_into(&mut baking.attributes);
                    for it in slice::<vk::VertexInputBindingDescription2EXT>(bindings, count) {
                        baking.set_stride(it.binding, it.stride);
                    }
                }
                vkCmdBindTransformFeedbackBuffersEXT(first, count, ..) => {
                    baking.feedback_buffers |= bits(first, count) as u32;
                }
                vkCmdBeginTransformFeedbackEXT(first, count, buffers, offsets)
                    if baking.template.is_some() =>
                {
                    let counters =
                        Counters::new(first, slice(buffers, count), slice(offsets, count));
                    (baking.feedback, baking.is_stale) = (Feedback::Waiting(counters.into()), true);
                    return true;
                }
                vkCmdEndTransformFeedbackEXT(..) => {
                    let is_lost =
                        matches!(baking.feedback, Feedback::Waiting(_)) && !self.prepare(commands);
                    self.baking.feedback = Feedback::Off;
                    return is_lost;
                }
                vkCmdExecuteCommands(..) => baking.reset(),
                _ if is_draw(command) => {
                    return baking.is_stale && baking.template.is_some() && !self.prepare(commands);
                }
                _ => return baking.set_state(baked, command),
            }
        }
        false
    }

    /// Gets ready for a draw with the template. False if that has failed, and so has the recording.
    #[inline(never)]
    fn prepare(&mut self, commands: &Commands) -> bool {
        let result = self.bind_baked(commands);
        self.recording.check(result);
        self.baking.is_stale = result.is_err();
        result.is_ok()
    }

    fn bind_baked(&mut self, commands: &Commands) -> VkResult<()> {
        // SAFETY: destroying the bound `template` would make this command buffer invalid.
        let Some(template) = self.baking.template.map(|it| unsafe { it.as_ref() }) else {
            return Ok(());
        };
        let key = template.key(&self.baking.set);
        if self.baking.bound.as_ref() != Some(&key) {
            let handle = template.pipeline(&commands.pipelines, &key)?;
            if matches!(self.baking.feedback, Feedback::Active) {
                let bound = self.baking.feedback_buffers;
                let each = (0..u32::BITS - bound.leading_zeros()).map(|at| bound >> at & 1 != 0);
                let counters = Counters::own(&mut self.recording.scratch, &commands.meta, each)?;
                // SAFETY: transform feedback is active, and each of the `counters` has a bound buffer.
                unsafe { self.take_own(commands, counters.command(vkCmdEndTransformFeedbackEXT)) };
                self.baking.feedback = Feedback::Waiting(counters.into());
            }
            // SAFETY: `handle` lives as long as the template, and transform feedback is not active.
            unsafe { self.take(commands, vkCmdBindPipeline(BindPoint::GRAPHICS, handle)) };
            self.baking.bound = Some(key);
        }
        if template.sets_strides_with_input() {
            self.set_input_with_strides(commands);
        }
        if matches!(self.baking.feedback, Feedback::Waiting(_))
            && let Feedback::Waiting(counters) =
                std::mem::replace(&mut self.baking.feedback, Feedback::Active)
        {
            // SAFETY: the `counters` are the application's, or those that it was paused with.
            unsafe { self.take_own(commands, counters.command(vkCmdBeginTransformFeedbackEXT)) };
        }
        Ok(())
    }

    /// Sets the dynamic vertex input again, if buffers were bound with other strides since.
    fn set_input_with_strides(&mut self, commands: &Commands) {
        let Baking { bindings, attributes, set, .. } = &mut self.baking;
        let mut has_changed = false;
        for it in bindings.iter_mut() {
            let stride = set.strides[it.binding as usize];
            has_changed |= std::mem::replace(&mut it.stride, stride) != stride;
            it.p_next = std::ptr::null_mut();
        }
        if has_changed {
            attributes.iter_mut().for_each(|it| it.p_next = std::ptr::null_mut());
            let [count, attribute_count] = [bindings.len(), attributes.len()].map(|it| it as u32);
            let command = vkCmdSetVertexInputEXT(
                count,
                bindings.as_ptr(),
                attribute_count,
                attributes.as_ptr(),
            );
            // SAFETY: `bindings` and `attributes` have those lengths, and taking a command leaves them alone.
            unsafe { self.take_own(commands, command) };
        }
    }

    /// [`Self::take`], out of line.
    #[inline(never)]
    unsafe fn take_own(&mut self, commands: &Commands, command: Command) {
        // SAFETY: `command` is valid at this point.
        unsafe { self.take(commands, command) };
    }
}

/// The commands beneath the log. Baking leaves one in it that the driver may lack.
pub fn load_table(lookup: Lookup) -> Table {
    let command = commands::cmd_bind_vertex_buffers2;
    let missing = if command.find(lookup).is_none() { command.command().names } else { &[] };
    Table::load(&|name| match missing.contains(&name) {
        true => Some(command.pointer(bind_whole_buffers)),
        false => lookup(name),
    })
}

/// `vkCmdBindVertexBuffers2`. Baking has taken the strides, and the sizes were there for the mends.
unsafe extern "system" fn bind_whole_buffers(
    handle: vk::CommandBuffer,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const DeviceSize,
    _sizes: *const DeviceSize,
    _strides: *const DeviceSize,
) {
    // SAFETY: `handle` is a command buffer of a device with `Commands`, and both arrays have `count`
    // elements.
    unsafe {
        with(handle, module_path!(), |commands: &Commands| {
            vkCmdBindVertexBuffers(first, count, buffers, offsets).send(&commands.next, handle)
        })
    }
}
