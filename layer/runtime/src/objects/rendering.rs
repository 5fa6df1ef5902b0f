//! A `VkRenderingInfo`, with its views looked up.

use std::ffi::c_void;
use std::sync::Arc;

use vkmend_policy::Feature;
use vkmend_vk::{Arena, chain, raw};

use super::Objects;
use super::attachments::{Extras, Formats, Place, aspects, is_read_only};
use super::images::View;
use crate::vk::{self, ImageAspectFlags as Aspects};

/// The attachments of a `VkRenderingInfo`: its colours, then depth, then stencil.
pub struct Rendering<'a> {
    pub info: vk::RenderingInfo<'a>,
    pub attachments: Vec<Option<Attached<'a>>>,
}

pub struct Attached<'a> {
    pub info: vk::RenderingAttachmentInfo<'a>,
    pub view: Arc<View>,
}

/// The sample count of `VK_EXT_multisampled_render_to_single_sampled`, if a chain turns that on.
pub(super) unsafe fn rendered_samples(head: *const c_void) -> Option<vk::SampleCountFlags> {
    // SAFETY: `head` is the chain of a subpass or of a rendering info.
    let info = unsafe { chain::find::<vk::MultisampledRenderToSingleSampledInfoEXT>(head) }?;
    (info.multisampled_render_to_single_sampled_enable != 0).then_some(info.rasterization_samples)
}

impl<'a> Rendering<'a> {
    /// # Safety
    ///
    /// `info` must be valid for `'a`.
    pub unsafe fn new(objects: &Objects, info: vk::RenderingInfo<'a>) -> Self {
        // SAFETY: `info` has as many colours as it counts, and its other attachments may be null.
        let attachments = unsafe {
            let colors = raw::slice(info.p_color_attachments, info.color_attachment_count);
            colors
                .iter()
                .map(Some)
                .chain([info.p_depth_attachment.as_ref(), info.p_stencil_attachment.as_ref()])
        };
        let attached = |info: &vk::RenderingAttachmentInfo<'a>| {
            Some(Attached { info: *info, view: objects.views.get(info.image_view)? })
        };
        Self { info, attachments: attachments.map(|info| attached(info?)).collect() }
    }

    /// The colours; and depth and stencil.
    pub fn split(&self) -> (&[Option<Attached<'a>>], [Option<&Attached<'a>>; 2]) {
        let (colors, rest) = self.attachments.split_at(self.info.color_attachment_count as usize);
        (colors, [rest[0].as_ref(), rest[1].as_ref()])
    }

    pub fn formats(&self) -> Formats {
        let format =
            |attached: Option<&Attached>| attached.map(|it| it.view.format).unwrap_or_default();
        let (colors, [depth, stencil]) = self.split();
        // SAFETY: `new` was promised that `info` has a valid chain.
        let rendered = unsafe { rendered_samples(self.info.p_next) };
        let stored =
            self.attachments.iter().flatten().map(|attached| attached.view.image.samples).next();
        let formats = Formats {
            colors: colors.iter().map(Option::as_ref).map(format).collect(),
            depth: format(depth),
            stencil: format(stencil),
            view_mask: self.info.view_mask,
            ..Formats::default()
        };
        formats.with_samples(rendered.or(stored).unwrap_or_default())
    }

    /// Its fragment density map and its shading rate attachment, each with its layout.
    pub fn rate_attachments(&self, objects: &Objects) -> [Option<(Arc<View>, vk::ImageLayout)>; 2] {
        // SAFETY: `new` was promised that `info` has a valid chain.
        let both = unsafe {
            let head = self.info.p_next;
            [
                chain::find::<vk::RenderingFragmentDensityMapAttachmentInfoEXT>(head)
                    .map(|it| (it.image_view, it.image_layout)),
                chain::find::<vk::RenderingFragmentShadingRateAttachmentInfoKHR>(head)
                    .map(|it| (it.image_view, it.image_layout)),
            ]
        };
        both.map(|it| it.and_then(|(view, layout)| Some((objects.views.get(view)?, layout))))
    }

    pub fn extras(&self, objects: &Objects) -> Extras {
        let [density_map, shading_rate] =
            self.rate_attachments(objects).map(|it| Some(it?.0.format));
        let places = (0..self.info.color_attachment_count as usize).map(Place::Color);
        let single_sampled = (places.chain([Place::Depth, Place::Stencil]).zip(&self.attachments))
            .filter(|it| {
                it.1.as_ref()
                    .is_some_and(|it| it.view.image.samples == vk::SampleCountFlags::TYPE_1)
            });
        // SAFETY: `new` was promised that `info` has a valid chain.
        unsafe {
            let rate =
                chain::find::<vk::RenderingFragmentShadingRateAttachmentInfoKHR>(self.info.p_next);
            Extras {
                single_sampled: rendered_samples(self.info.p_next)
                    .map(|_| single_sampled.fold(0, |all, it| all | it.0.bit())),
                density_map,
                shading_rate: shading_rate
                    .zip(rate.map(|it| it.shading_rate_attachment_texel_size)),
            }
        }
    }

    /// Changes the attachments, in copies. `change` is told which aspect each is attached as.
    fn edit(&mut self, arena: &'a Arena, mut change: impl FnMut(Aspects, &mut Attached<'a>)) {
        let count = self.info.color_attachment_count;
        // SAFETY: `new` was promised that `info` has `count` colours.
        let colors = arena.keep_all(unsafe { raw::slice(self.info.p_color_attachments, count) });
        for (slot, attached) in self.attachments.iter_mut().enumerate() {
            let Some(attached) = attached else { continue };
            match slot.checked_sub(count as usize) {
                None => {
                    change(Aspects::COLOR, attached);
                    colors[slot] = attached.info;
                }
                Some(0) => {
                    change(Aspects::DEPTH, attached);
                    self.info.p_depth_attachment = arena.keep(attached.info);
                }
                Some(_) => {
                    change(Aspects::STENCIL, attached);
                    self.info.p_stencil_attachment = arena.keep(attached.info);
                }
            }
        }
        self.info.p_color_attachments = colors.as_ptr();
    }

    /// Gives the attachments their layouts for local read, and returns the transitions to those.
    pub fn use_local_read(
        &mut self,
        objects: &Objects,
        arena: &'a Arena,
    ) -> Vec<vk::ImageMemoryBarrier<'static>> {
        let mut transitions: Vec<vk::ImageMemoryBarrier> = Vec::new();
        let apart = objects.gpu.driver.has(Feature::separateDepthStencilLayouts);
        self.edit(arena, |attached_as, Attached { info, view }| {
            let (old, rules) = (info.image_layout, objects.rules.passes.as_ref());
            let new = rules.map_or(old, |rules| rules.local_read_layout(attached_as, old));
            if old == new || !view.is_readable() {
                return;
            }
            info.image_layout = new;
            // Without the feature, depth and stencil can only change layout together.
            let aspect = if apart { attached_as } else { aspects(view.format) };
            if transitions
                .last()
                .is_some_and(|it| it.subresource_range.aspect_mask.contains(Aspects::STENCIL))
            {
                return;
            }
            transitions.push(
                vk::ImageMemoryBarrier::default()
                    .old_layout(old)
                    .new_layout(new)
                    .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                    .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                    .image(view.image_handle)
                    .subresource_range(view.range.aspect_mask(aspect)),
            );
        });
        transitions
    }

    /// Makes a part of a suspended pass a pass of its own: suspending stores every attachment and
    /// resolves none, and resuming loads them again.
    pub fn make_whole(&mut self, arena: &'a Arena) {
        let resuming = self.info.flags.contains(vk::RenderingFlags::RESUMING);
        let suspending = self.info.flags.contains(vk::RenderingFlags::SUSPENDING);
        self.info.flags &= !(vk::RenderingFlags::RESUMING | vk::RenderingFlags::SUSPENDING);
        self.edit(arena, |_, Attached { info, .. }| {
            if resuming {
                info.load_op = vk::AttachmentLoadOp::LOAD;
            }
            if suspending {
                // With no view to resolve into, the mode is that of multisampling into single samples.
                if !vk::Handle::is_null(info.resolve_image_view) {
                    info.resolve_mode = vk::ResolveModeFlags::NONE;
                }
                info.store_op = match is_read_only(info.image_layout) {
                    true => vk::AttachmentStoreOp::NONE,
                    false => vk::AttachmentStoreOp::STORE,
                };
            }
        });
    }
}
