//! A `VkRenderingInfo`, with its views looked up.

use super::{Formats, is_read_only};
use crate::fetch::Fetch;
use crate::fetch::images::View;
use crate::frame::{Arena, chain, raw};
use crate::vk::{self, ImageAspectFlags as Aspects};

/// The attachments of a `VkRenderingInfo`: its colours, then depth, then stencil.
pub struct Rendering<'a> {
    pub info: vk::RenderingInfo<'a>,
    pub attachments: Vec<Option<Attached<'a>>>,
}

#[derive(Clone, Copy)]
pub struct Attached<'a> {
    pub info: vk::RenderingAttachmentInfo<'a>,
    pub view: &'a View,
}

impl<'a> Rendering<'a> {
    /// # Safety
    ///
    /// `info` must be valid for `'a`.
    pub unsafe fn new(fetch: &'a Fetch, info: vk::RenderingInfo<'a>) -> Self {
        // SAFETY: as the caller promises.
        let attachments = unsafe {
            let colors = raw::slice(info.p_color_attachments, info.color_attachment_count);
            colors
                .iter()
                .map(Some)
                .chain([info.p_depth_attachment.as_ref(), info.p_stencil_attachment.as_ref()])
        };
        let attached = |info: &vk::RenderingAttachmentInfo<'a>| {
            Some(Attached { info: *info, view: fetch.views.get(info.image_view)? })
        };
        Self { info, attachments: attachments.map(|info| attached(info?)).collect() }
    }

    pub fn split(&self) -> (&[Option<Attached<'a>>], Option<Attached<'a>>, Option<Attached<'a>>) {
        let count = self.info.color_attachment_count as usize;
        (&self.attachments[..count], self.attachments[count], self.attachments[count + 1])
    }

    pub fn formats(&self) -> Formats {
        let format = |attached: Option<Attached>| {
            attached.map_or(vk::Format::UNDEFINED, |it| it.view.format)
        };
        let (colors, depth, stencil) = self.split();
        // SAFETY: `new` was promised a valid chain.
        let rendered = unsafe {
            chain::find::<vk::MultisampledRenderToSingleSampledInfoEXT>(self.info.p_next)
        }
        .filter(|info| info.multisampled_render_to_single_sampled_enable != 0)
        .map(|info| info.rasterization_samples);
        let stored =
            self.attachments.iter().flatten().map(|attached| attached.view.image.samples).next();
        let formats = Formats {
            colors: colors.iter().copied().map(format).collect(),
            depth: format(depth),
            stencil: format(stencil),
            view_mask: self.info.view_mask,
            ..Formats::default()
        };
        formats.with_samples(rendered.or(stored).unwrap_or_default())
    }

    pub fn views(&self) -> Vec<vk::ImageView> {
        self.attachments
            .iter()
            .map(|attached| attached.map(|it| it.info.image_view).unwrap_or_default())
            .collect()
    }

    /// Changes the attachments, in copies. `change` is told which aspect each is attached as.
    pub fn edit(&mut self, arena: &'a Arena, mut change: impl FnMut(Aspects, &mut Attached<'a>)) {
        let count = self.info.color_attachment_count;
        // SAFETY: `new` was promised this array.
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
                info.resolve_mode = vk::ResolveModeFlags::NONE;
                info.store_op = match is_read_only(info.image_layout) {
                    true => vk::AttachmentStoreOp::NONE,
                    false => vk::AttachmentStoreOp::STORE,
                };
            }
        });
    }
}
