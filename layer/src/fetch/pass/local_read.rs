//! Dynamic rendering on a driver with local read: attachments spend the pass in a layout that
//! allows reading them, and return to the application's afterwards.

use super::{Formats, Subpass, Target, readable_layout};
use crate::fetch::Fetch;
use crate::fetch::images::{View, aspects};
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

    /// Changes the attachments' layouts, and returns the transitions that bring the images there.
    pub fn make_readable(
        &mut self,
        fetch: &Fetch,
        arena: &'a Arena,
    ) -> Vec<vk::ImageMemoryBarrier<'static>> {
        let colors = self.info.color_attachment_count as usize;
        let mut transitions: Vec<vk::ImageMemoryBarrier> = Vec::new();
        // SAFETY: `new` was promised this array.
        let infos =
            arena.keep_all(unsafe { raw::slice(self.info.p_color_attachments, colors as u32) });
        for (slot, attached) in self.attachments.iter_mut().enumerate() {
            let Some(Attached { info, view }) =
                attached.as_mut().filter(|it| it.view.unreadable().is_none())
            else {
                continue;
            };
            let old = info.image_layout;
            info.image_layout = readable_layout(old, vk::ImageLayout::RENDERING_LOCAL_READ_KHR);
            let own_aspect = match slot.checked_sub(colors) {
                None => {
                    infos[slot] = *info;
                    Aspects::COLOR
                }
                Some(0) => {
                    self.info.p_depth_attachment = arena.keep(*info);
                    Aspects::DEPTH
                }
                Some(_) => {
                    self.info.p_stencil_attachment = arena.keep(*info);
                    Aspects::STENCIL
                }
            };
            // Without the feature, depth and stencil can only change layout together.
            let aspect = if fetch.setup.separate_depth_stencil_layouts {
                own_aspect
            } else {
                aspects(view.format)
            };
            let done = transitions.last().is_some_and(|last| {
                own_aspect == Aspects::STENCIL
                    && last.subresource_range.aspect_mask.contains(own_aspect)
            });
            if old != info.image_layout && !done {
                transitions.push(
                    vk::ImageMemoryBarrier::default()
                        .old_layout(old)
                        .new_layout(info.image_layout)
                        .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                        .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                        .image(view.image_handle)
                        .subresource_range(view.range.aspect_mask(aspect)),
                );
            }
        }
        self.info.p_color_attachments = infos.as_ptr();
        transitions
    }
}

/// The subpass that dynamic rendering amounts to; `layout` gives each slot's. Which input
/// attachment is which is for the pipeline to say.
pub fn subpass(formats: &Formats, layout: impl Fn(usize) -> vk::ImageLayout) -> Subpass {
    let multisampled = formats.samples != vk::SampleCountFlags::TYPE_1;
    let target = |slot, format| {
        (format != vk::Format::UNDEFINED).then(|| Target {
            slot,
            input: None,
            layout: layout(slot),
            multisampled,
        })
    };
    let count = formats.colors.len();
    Subpass {
        colors: formats
            .colors
            .iter()
            .enumerate()
            .map(|(slot, &format)| target(slot, format))
            .collect(),
        depth: target(count, formats.depth),
        stencil: target(count + 1, formats.stencil),
        view_mask: formats.view_mask,
    }
}
