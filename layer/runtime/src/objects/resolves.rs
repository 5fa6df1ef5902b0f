//! Render passes that resolve depth or stencil, on a driver that cannot. Such a pass stores the sources
//! instead, and is resolved once it has ended.

use vkmend_vk::{Arena, VkResult, chain, raw};

use super::Objects;
use super::attachments::aspects;
use crate::gpu::Inexact;
use crate::meta::kernels::Kernel;
use crate::vk::{self, AttachmentStoreOp as Store, ImageAspectFlags as Aspects};

/// Each kernel reads an array of multisampled images and writes a buffer, one word for each of 64
/// invocations along a row. Its constants are the band's x, y, layer and width, the words in a row,
/// and the bits in a texel.
pub struct ResolveRules {
    pub depth: Kernel,
    pub stencil: Kernel,
    /// A later subpass would see that a resolve waits for the end of its render pass.
    pub too_late: &'static Inexact,
}

/// The resolve of one aspect in one subpass.
pub struct InRenderPass {
    pub aspect: Aspects,
    /// The source and the target, each with the layout that the render pass leaves it in.
    pub attachments: [(usize, vk::ImageLayout); 2],
    pub view_mask: u32,
}

/// The layout in which a render pass leaves one aspect of an attachment.
unsafe fn final_layout(
    attachment: &vk::AttachmentDescription2,
    aspect: Aspects,
) -> vk::ImageLayout {
    // SAFETY: `attachment` has a valid chain.
    let stencil =
        unsafe { chain::find::<vk::AttachmentDescriptionStencilLayout>(attachment.p_next) };
    let stencil = stencil.filter(|_| aspect == Aspects::STENCIL);
    stencil.map_or(attachment.final_layout, |it| it.stencil_final_layout)
}

/// Whether `subpass` may write `source`, or uses `target`: it would then see a resolve come late.
unsafe fn depends_on_resolve(
    subpass: &vk::SubpassDescription2,
    [source, target]: [u32; 2],
) -> bool {
    // SAFETY: `subpass` has as many inputs as it counts, and may have a depth attachment.
    let (inputs, depth) = unsafe {
        (
            raw::slice(subpass.p_input_attachments, subpass.input_attachment_count),
            subpass.p_depth_stencil_attachment.as_ref(),
        )
    };
    let is_written = |it: &vk::AttachmentReference2| {
        it.layout != vk::ImageLayout::DEPTH_STENCIL_READ_ONLY_OPTIMAL
    };
    inputs.iter().chain(depth).any(|it| it.attachment == target)
        || depth.is_some_and(|it| it.attachment == source && is_written(it))
}

impl Objects {
    /// Takes the resolves out of `info`, and returns them.
    pub(super) unsafe fn take_out_resolves<'a>(
        &self,
        arena: &'a Arena,
        info: &mut vk::RenderPassCreateInfo2<'a>,
    ) -> VkResult<Vec<InRenderPass>> {
        let mut resolves = Vec::new();
        let Some(rules) = self.rules.resolves else { return Ok(resolves) };
        // SAFETY: each array of `info` has the length beside it, each subpass a valid chain, and one that
        // resolves depth or stencil has a depth attachment.
        unsafe {
            let attachments = arena.keep_all(raw::slice(info.p_attachments, info.attachment_count));
            let given = raw::slice(info.p_subpasses, info.subpass_count);
            let subpasses = arena.keep_all(given);
            for (index, subpass) in subpasses.iter_mut().enumerate() {
                let resolve = chain::remove::<vk::SubpassDescriptionDepthStencilResolve>(
                    arena,
                    &mut subpass.p_next,
                )?;
                let target = resolve.and_then(|it| it.p_depth_stencil_resolve_attachment.as_ref());
                let target = target.filter(|it| it.attachment != vk::ATTACHMENT_UNUSED);
                let Some((resolve, target)) = resolve.zip(target) else { continue };
                let pair = [(*subpass.p_depth_stencil_attachment).attachment, target.attachment];
                if given[index + 1..].iter().any(|later| depends_on_resolve(later, pair)) {
                    self.gpu.warn_inexact(rules.too_late);
                }
                let pair = pair.map(|it| it as usize);
                let source = &mut attachments[pair[0]];
                (source.store_op, source.stencil_store_op) = (Store::STORE, Store::STORE);
                let modes = [
                    (Aspects::DEPTH, resolve.depth_resolve_mode),
                    (Aspects::STENCIL, resolve.stencil_resolve_mode),
                ];
                for (aspect, mode) in modes {
                    if !mode.is_empty()
                        && pair.iter().all(|&it| aspects(attachments[it].format).contains(aspect))
                    {
                        let attachments =
                            pair.map(|it| (it, final_layout(&attachments[it], aspect)));
                        resolves.push(InRenderPass {
                            aspect,
                            attachments,
                            view_mask: subpass.view_mask,
                        });
                    }
                }
            }
            *info = info.attachments(attachments).subpasses(subpasses);
        }
        Ok(resolves)
    }
}
