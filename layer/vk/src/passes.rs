//! What both the runtime and the promote stage need to know of render passes.

use crate::vk::{self, ImageAspectFlags as Aspects};
use crate::{Arena, VkResult, chain};

pub const DEPTH_AND_STENCIL: Aspects =
    Aspects::from_raw(Aspects::DEPTH.as_raw() | Aspects::STENCIL.as_raw());

/// The layers that a pass draws to, of the `count` that it has without multiview.
pub fn layers(view_mask: u32, count: u32) -> Vec<u32> {
    match view_mask {
        0 => (0..count).collect(),
        mask => (0..u32::BITS).filter(|view| mask >> view & 1 != 0).collect(),
    }
}

/// The parts of an attachment's `range` that are these of its [`layers`].
pub fn ranges(
    range: vk::ImageSubresourceRange,
    layers: &[u32],
) -> impl Iterator<Item = vk::ImageSubresourceRange> {
    layers.chunk_by(|a, b| a + 1 == *b).map(move |run| {
        range.base_array_layer(range.base_array_layer + run[0]).layer_count(run.len() as u32)
    })
}

/// Runs `edit` on each reference of a subpass, used or not, in copies that take their place.
pub unsafe fn edit_references(
    arena: &Arena,
    subpass: &mut vk::SubpassDescription2,
    mut edit: impl FnMut(&mut vk::AttachmentReference2) -> VkResult<()>,
) -> VkResult<()> {
    type Resolve<'a> = vk::SubpassDescriptionDepthStencilResolve<'a>;
    type ShadingRate<'a> = vk::FragmentShadingRateAttachmentInfoKHR<'a>;
    // SAFETY: each array of `subpass` is null or has the length beside it, and its chain is valid.
    unsafe {
        let mut each =
            |array: &mut _, count| arena.edit(array, count).iter_mut().try_for_each(&mut edit);
        each(&mut subpass.p_input_attachments, subpass.input_attachment_count)?;
        each(&mut subpass.p_color_attachments, subpass.color_attachment_count)?;
        each(&mut subpass.p_resolve_attachments, subpass.color_attachment_count)?;
        each(&mut subpass.p_depth_stencil_attachment, 1)?;
        if let Some(it) = chain::edit::<Resolve>(arena, &mut subpass.p_next)? {
            each(&mut it.p_depth_stencil_resolve_attachment, 1)?;
        }
        if let Some(it) = chain::edit::<ShadingRate>(arena, &mut subpass.p_next)? {
            each(&mut it.p_fragment_shading_rate_attachment, 1)?;
        }
    }
    Ok(())
}

#[test]
fn ranges_have_only_the_layers_of_a_pass() {
    let view = vk::ImageSubresourceRange::default().base_array_layer(10).layer_count(8);
    let of = |mask, count| {
        Vec::from_iter(
            ranges(view, &layers(mask, count)).map(|it| (it.base_array_layer, it.layer_count)),
        )
    };
    assert_eq!(of(0, 3), [(10, 3)]);
    assert_eq!(of(0b1101, 1), [(10, 1), (12, 2)]);
}
