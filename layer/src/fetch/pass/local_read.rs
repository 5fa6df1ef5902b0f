//! Dynamic rendering on a driver with local read: attachments spend the pass in a layout that
//! allows reading them, and return to the application's afterwards.

use super::rendering::{Attached, Rendering};
use super::{Formats, Subpass, Target, readable_layout};
use crate::fetch::Fetch;
use crate::fetch::images::aspects;
use crate::frame::Arena;
use crate::vk::{self, ImageAspectFlags as Aspects};

/// Changes the attachments' layouts, and returns the transitions that bring the images there.
pub fn make_readable<'a>(
    fetch: &Fetch,
    arena: &'a Arena,
    rendering: &mut Rendering<'a>,
) -> Vec<vk::ImageMemoryBarrier<'static>> {
    let mut transitions: Vec<vk::ImageMemoryBarrier> = Vec::new();
    rendering.edit(arena, |attached_as, Attached { info, view }| {
        let (old, new) = (
            info.image_layout,
            readable_layout(info.image_layout, vk::ImageLayout::RENDERING_LOCAL_READ_KHR),
        );
        let wanted = attached_as == Aspects::COLOR || fetch.setup.depth_stencil;
        if !wanted || old == new || view.unreadable().is_some() {
            return;
        }
        info.image_layout = new;
        // Without the feature, depth and stencil can only change layout together.
        let aspect = if fetch.setup.separate_depth_stencil_layouts {
            attached_as
        } else {
            aspects(view.format)
        };
        if transitions
            .last()
            .is_some_and(|last| last.subresource_range.aspect_mask.contains(Aspects::STENCIL))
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
