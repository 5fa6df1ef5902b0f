//! Depth and stencil resolves on a driver that has none.
//!
//! They are taken out of a pass before it is logged, so the rest of the layer never sees one. [`record`]
//! does them once the pass has ended, and [`pieces`] ends it after each subpass that needs that.
//! [`spares`] is for a driver that cannot resolve one aspect alone.

mod pieces;
mod record;
mod spares;

use vkmend_policy::Feature;
use vkmend_vk::Arena;
use vkmend_vk::logged::Command::{self, vkCmdBeginRendering};
use vkmend_vk::passes::{layers, ranges};

use self::record::Resolve;
use super::Commands;
use super::deferred::CommandBuffer;
use super::passes::Begin;
use crate::gpu::Gpu;
use crate::objects::Objects;
use crate::objects::attachments::aspects;
use crate::objects::images::View;
use crate::objects::resolves::InRenderPass;
use crate::vk::{self, AttachmentStoreOp as Store, ImageAspectFlags as Aspects};

/// What the current pass leaves to do.
#[derive(Default)]
pub struct Resolves {
    after_pass: Vec<Resolve>,
    copy: Option<Box<spares::SpareCopy>>,
    pieces: Option<Box<pieces::InPieces>>,
}

impl Resolves {
    pub fn are_due(&self) -> bool {
        !self.after_pass.is_empty() || self.copy.is_some()
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }
}

/// A change of layouts between any earlier and any later access.
fn transition(
    image: vk::Image,
    range: vk::ImageSubresourceRange,
    [old, new]: [vk::ImageLayout; 2],
) -> vk::ImageMemoryBarrier<'static> {
    vk::ImageMemoryBarrier::default()
        .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
        .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
        .old_layout(old)
        .new_layout(new)
        .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
        .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
        .image(image)
        .subresource_range(range)
}

/// The transitions of one aspect of some layers of a view. Without separate layouts, its other aspect
/// has the same layout and must change with it.
fn transitions(
    gpu: &Gpu,
    view: &View,
    (aspect, layers): (Aspects, &[u32]),
    layouts: [vk::ImageLayout; 2],
) -> Vec<vk::ImageMemoryBarrier<'static>> {
    let is_apart = gpu.driver.has(Feature::separateDepthStencilLayouts);
    let range = view.range.aspect_mask(if is_apart { aspect } else { aspects(view.format) });
    ranges(range, layers).map(|it| transition(view.image_handle, it, layouts)).collect()
}

/// The resolves of one instance of a render pass, if it has any.
unsafe fn of_instance(objects: &Objects, begin: &vk::RenderPassBeginInfo) -> Option<Vec<Resolve>> {
    let pass = objects.render_passes.get(begin.render_pass).filter(|it| !it.resolves.is_empty())?;
    let framebuffer = objects.framebuffers.get(begin.framebuffer)?;
    // SAFETY: `begin` has a valid chain.
    let views = unsafe { framebuffer.views_for(begin) };
    let resolve = |&InRenderPass { aspect, attachments, view_mask, .. }| {
        let images = attachments.map(|(index, layout)| (views[index], layout));
        Resolve::new(
            objects,
            aspect,
            images,
            begin.render_area,
            layers(view_mask, framebuffer.extent[2]),
        )
    };
    pass.resolves.iter().map(resolve).collect()
}

/// Takes the resolves out of `info`, and returns those that are due at its end.
unsafe fn of_rendering<'a>(
    objects: &Objects,
    arena: &'a Arena,
    info: &mut vk::RenderingInfo<'a>,
) -> Vec<Resolve> {
    let mut taken = Vec::new();
    let attachments = [
        (Aspects::DEPTH, &mut info.p_depth_attachment),
        (Aspects::STENCIL, &mut info.p_stencil_attachment),
    ];
    for (aspect, attachment) in attachments {
        // SAFETY: `attachment` is null or valid.
        let resolved = unsafe { attachment.as_ref() }.filter(|it| !it.resolve_mode.is_empty());
        let Some(&it) = resolved else { continue };
        *attachment =
            arena.keep(it.resolve_mode(vk::ResolveModeFlags::NONE).store_op(Store::STORE));
        if !info.flags.contains(vk::RenderingFlags::SUSPENDING) {
            let images = [
                (it.image_view, it.image_layout),
                (it.resolve_image_view, it.resolve_image_layout),
            ];
            let layers = layers(info.view_mask, info.layer_count);
            taken.extend(Resolve::new(objects, aspect, images, info.render_area, layers));
        }
    }
    taken
}

impl CommandBuffer {
    /// Keeps the resolves of a pass that is about to begin, and returns what it is to be begun with.
    ///
    /// # Safety
    ///
    /// `command` must be the application's current one.
    pub(super) unsafe fn take_out_resolves<'a>(
        &mut self,
        commands: &Commands,
        arena: &'a Arena,
        command: Command<'a>,
    ) -> Command<'a> {
        // SAFETY: `command` is valid.
        unsafe {
            match Begin::of(&command) {
                Some(Begin::Rendering(mut info)) => {
                    self.recording.resolves.after_pass =
                        of_rendering(&commands.objects, arena, &mut info);
                    return vkCmdBeginRendering(arena.keep(info));
                }
                Some(Begin::Object(info, _)) => {
                    if let Some(resolves) = of_instance(&commands.objects, &info) {
                        // No subpass uses a target now, so no dependency orders its change of layout.
                        self.recording.full_barrier(&[]);
                        self.recording.resolves.after_pass = resolves;
                    }
                }
                None => {}
            }
        }
        command
    }
}
