//! `VK_KHR_load_store_op_none`. An attachment that is to be left alone is loaded and stored again.
//!
//! Those are accesses which the application has not ordered, so a barrier stands on each side of such a
//! pass. Subpass dependencies could not serve, since they count for compatibility.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use vkmend_policy::{Driver, Extension};
use vkmend_vk::log::Log;
use vkmend_vk::vk::{self, AttachmentLoadOp as Load, AttachmentStoreOp as Store};
use vkmend_vk::{
    Allocator, Arena, HandleMap, Lock, VkResult, chain, commands, hooks, raw, service,
};

use crate::part::{Beneath, Part, State};
use crate::{Request, maintenance};

const KHR: Extension = Extension::VK_KHR_load_store_op_none;
const EXT: Extension = Extension::VK_EXT_load_store_op_none;
/// It has only the store op.
const QCOM: Extension = Extension::VK_QCOM_render_pass_store_ops;

pub const PART: Part = Part {
    // Dynamic rendering brings the store op too.
    is_for_runtime: true,
    extension: Some((KHR, 1)),
    enable,
    is_native: |beneath| beneath.has(EXT),
    ..maintenance::<Passes>("unused attachments are loaded and stored", &[HOOKS])
};

fn enable(request: &mut Request, beneath: &Driver) {
    request.extensions.remove(&KHR);
    // A driver that has the extension gets here only if the setting does not trust it.
    if !beneath.has(KHR) {
        request.extensions.extend([EXT, QCOM].into_iter().find(|&it| beneath.has(it)));
    }
}

commands! {
    struct Calls {
        create_render_pass, create_render_pass2, destroy_render_pass, cmd_pipeline_barrier,
        cmd_begin_render_pass, cmd_begin_render_pass2, cmd_begin_rendering,
        cmd_end_render_pass, cmd_end_render_pass2, cmd_end_rendering, cmd_end_rendering2_khr,
    }
}

struct Passes {
    calls: Calls,
    has_store_op: bool,
    /// The render passes with an access that the application did not ask for.
    changed: HandleMap<()>,
    /// The command buffers that are in a pass which needs a barrier after it.
    unfinished: Lock<FxHashSet<vk::CommandBuffer>>,
    log: Arc<Log>,
}

service!(Passes, log);

impl State for Passes {
    unsafe fn new(Beneath { lookup, driver, log, .. }: &Beneath) -> VkResult<Self> {
        let has_store_op = driver.api_version >= vk::API_VERSION_1_3
            || driver.has(QCOM)
            || driver.has(Extension::VK_KHR_dynamic_rendering);
        let (calls, log, (changed, unfinished)) =
            (Calls::load(lookup), Arc::clone(log), <_>::default());
        Ok(Self { calls, has_store_op, changed, unfinished, log })
    }
}

/// Replaces the ops of one aspect that the driver lacks, and says whether there were any. `layout` is
/// the one in which the pass finds the aspect.
fn lower(load: &mut Load, store: &mut Store, layout: vk::ImageLayout, has_store_op: bool) -> bool {
    let given = (*load, *store);
    if *load == Load::NONE_KHR {
        *load = if layout == vk::ImageLayout::UNDEFINED { Load::DONT_CARE } else { Load::LOAD };
    }
    if *store == Store::NONE && !has_store_op {
        // Any other load op writes, which leaves the attachment undefined.
        *store = if *load == Load::LOAD { Store::STORE } else { Store::DONT_CARE };
    }
    (*load, *store) != given
}

/// Lowers the attachments in a copy of either version of a create info, and says whether any changed.
macro_rules! lower_attachments {
    ($passes:ident, $arena:ident, $info:ident, |$it:ident| $stencil_layout:expr) => {{
        let all = $arena.keep_all(raw::slice($info.p_attachments, $info.attachment_count));
        let (mut is_changed, has_store_op) = (false, $passes.has_store_op);
        for $it in all.iter_mut() {
            let layout = $stencil_layout;
            is_changed |=
                lower(&mut $it.load_op, &mut $it.store_op, $it.initial_layout, has_store_op)
                    | lower(
                        &mut $it.stencil_load_op,
                        &mut $it.stencil_store_op,
                        layout,
                        has_store_op,
                    );
        }
        $info.p_attachments = all.as_ptr();
        is_changed
    }};
}

impl Passes {
    /// Orders the accesses to attachments after all other work, or all other work after them.
    unsafe fn barrier(&self, buffer: vk::CommandBuffer, is_before: bool) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stages};

        let stages = Stages::EARLY_FRAGMENT_TESTS
            | Stages::LATE_FRAGMENT_TESTS
            | Stages::COLOR_ATTACHMENT_OUTPUT;
        let mut stages = [stages, Stages::ALL_COMMANDS];
        stages.rotate_left(is_before.into());
        let memory = vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE);
        let ([from, to], flags) = (stages, vk::DependencyFlags::empty());
        let (buffers, images) = (std::ptr::null(), std::ptr::null());
        // SAFETY: `buffer` can draw and is outside a pass, and the arrays have the lengths beside them.
        unsafe {
            (self.calls.cmd_pipeline_barrier)(
                buffer, from, to, flags, 1, &memory, 0, buffers, 0, images,
            )
        }
    }

    /// Call just before a pass begins, with whether it needs a barrier before it and one after.
    unsafe fn enter(&self, buffer: vk::CommandBuffer, [before, after]: [bool; 2]) {
        if before {
            // SAFETY: `buffer` is about to begin a pass.
            unsafe { self.barrier(buffer, true) };
        }
        let mut unfinished = self.unfinished.lock();
        _ = if after { unfinished.insert(buffer) } else { unfinished.remove(&buffer) };
    }

    /// Call just after a pass has ended.
    unsafe fn leave(&self, buffer: vk::CommandBuffer) {
        if self.unfinished.lock().remove(&buffer) {
            // SAFETY: `buffer` has just ended a pass.
            unsafe { self.barrier(buffer, false) };
        }
    }
}

hooks!(
    unsafe fn create_render_pass(
        passes: &Passes,
        device: vk::Device,
        info: *const vk::RenderPassCreateInfo,
        allocator: Allocator,
        out: *mut vk::RenderPass,
    ) -> VkResult<()> {
        // SAFETY: `info` is a valid create info, and the driver has written `out` once it succeeds.
        unsafe {
            let (arena, mut info) = (Arena::default(), *info);
            let is_changed = lower_attachments!(passes, arena, info, |it| it.initial_layout);
            (passes.calls.create_render_pass)(device, &info, allocator, out).result()?;
            _ = is_changed.then(|| passes.changed.insert(*out, ()));
        }
        Ok(())
    }

    unsafe fn create_render_pass2(
        passes: &Passes,
        device: vk::Device,
        info: *const vk::RenderPassCreateInfo2,
        allocator: Allocator,
        out: *mut vk::RenderPass,
    ) -> VkResult<()> {
        // SAFETY: `info` is a valid create info, and the driver has written `out` once it succeeds.
        unsafe {
            let (arena, mut info) = (Arena::default(), *info);
            let is_changed = lower_attachments!(passes, arena, info, |it| {
                let separate = chain::find::<vk::AttachmentDescriptionStencilLayout>(it.p_next);
                separate.map_or(it.initial_layout, |it| it.stencil_initial_layout)
            });
            (passes.calls.create_render_pass2)(device, &info, allocator, out).result()?;
            _ = is_changed.then(|| passes.changed.insert(*out, ()));
        }
        Ok(())
    }

    unsafe fn destroy_render_pass(
        passes: &Passes,
        device: vk::Device,
        pass: vk::RenderPass,
        allocator: Allocator,
    ) {
        passes.changed.remove(pass);
        // SAFETY: `pass` and `allocator` go down as they came.
        unsafe { (passes.calls.destroy_render_pass)(device, pass, allocator) }
    }

    unsafe fn cmd_begin_render_pass(
        passes: &Passes,
        buffer: vk::CommandBuffer,
        info: *const vk::RenderPassBeginInfo,
        contents: vk::SubpassContents,
    ) {
        // SAFETY: `info` is valid, and goes down as it came.
        unsafe {
            passes.enter(buffer, [passes.changed.get((*info).render_pass).is_some(); 2]);
            (passes.calls.cmd_begin_render_pass)(buffer, info, contents)
        }
    }

    unsafe fn cmd_begin_render_pass2(
        passes: &Passes,
        buffer: vk::CommandBuffer,
        info: *const vk::RenderPassBeginInfo,
        subpass: *const vk::SubpassBeginInfo,
    ) {
        // SAFETY: `info` is valid, and goes down with `subpass` as they came.
        unsafe {
            passes.enter(buffer, [passes.changed.get((*info).render_pass).is_some(); 2]);
            (passes.calls.cmd_begin_render_pass2)(buffer, info, subpass)
        }
    }

    /// Nothing may stand between a suspended pass and the one that resumes it.
    unsafe fn cmd_begin_rendering(
        passes: &Passes,
        buffer: vk::CommandBuffer,
        info: *const vk::RenderingInfo,
    ) {
        // SAFETY: each attachment pointer of `info` is null or has the count that goes with it.
        unsafe {
            let (arena, mut info, mut is_changed) = (Arena::default(), *info, false);
            for (first, count) in [
                (&mut info.p_color_attachments, info.color_attachment_count),
                (&mut info.p_depth_attachment, 1),
                (&mut info.p_stencil_attachment, 1),
            ] {
                let all = raw::slice(*first, count);
                if all.iter().any(|it| it.load_op == Load::NONE_KHR) {
                    let all = arena.keep_all(all);
                    for it in all.iter_mut() {
                        is_changed |=
                            lower(&mut it.load_op, &mut it.store_op, it.image_layout, true);
                    }
                    *first = all.as_ptr();
                }
            }
            let joins = [vk::RenderingFlags::RESUMING, vk::RenderingFlags::SUSPENDING];
            passes.enter(buffer, joins.map(|it| is_changed && !info.flags.contains(it)));
            (passes.calls.cmd_begin_rendering)(buffer, &info)
        }
    }

    unsafe fn cmd_end_render_pass(passes: &Passes, buffer: vk::CommandBuffer) {
        // SAFETY: `buffer` is in the last subpass of a render pass.
        unsafe {
            (passes.calls.cmd_end_render_pass)(buffer);
            passes.leave(buffer)
        }
    }

    unsafe fn cmd_end_render_pass2(
        passes: &Passes,
        buffer: vk::CommandBuffer,
        info: *const vk::SubpassEndInfo,
    ) {
        // SAFETY: `info` goes down as it came.
        unsafe {
            (passes.calls.cmd_end_render_pass2)(buffer, info);
            passes.leave(buffer)
        }
    }

    unsafe fn cmd_end_rendering(passes: &Passes, buffer: vk::CommandBuffer) {
        // SAFETY: `buffer` is in a pass that `vkCmdBeginRendering` began.
        unsafe {
            (passes.calls.cmd_end_rendering)(buffer);
            passes.leave(buffer)
        }
    }

    unsafe fn cmd_end_rendering2_khr(
        passes: &Passes,
        buffer: vk::CommandBuffer,
        info: *const vk::RenderingEndInfoKHR,
    ) {
        // SAFETY: `info` goes down as it came.
        unsafe {
            (passes.calls.cmd_end_rendering2_khr)(buffer, info);
            passes.leave(buffer)
        }
    }
);
