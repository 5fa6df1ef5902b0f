//! Render passes that resolve depth or stencil, on a driver that cannot. Such a pass stores the sources
//! instead, and is resolved once it has ended.

use vkmend_vk::{Arena, VkResult, chain, raw};

use super::Objects;
use super::attachments::aspects;
use crate::meta::kernels::Kernel;
use crate::vk::{
    self, AttachmentLoadOp as Load, AttachmentStoreOp as Store, ImageAspectFlags as Aspects,
};

/// Each kernel reads a multisampled image and writes a buffer, one word for each of 64
/// invocations along a row. Its constants are the band's x, y and width, the words in a row,
/// and the bits in a texel.
pub struct ResolveRules {
    pub depth: Kernel,
    pub stencil: Kernel,
}

/// The resolve of one aspect in one subpass.
pub struct InRenderPass {
    pub aspect: Aspects,
    /// The source and the target, each with the layout that the render pass leaves it in.
    pub attachments: [(usize, vk::ImageLayout); 2],
    pub subpass: usize,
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

impl Objects {
    /// Takes the resolves out of `info`, and returns them.
    pub(super) unsafe fn take_out_resolves<'a>(
        &self,
        arena: &'a Arena,
        info: &mut vk::RenderPassCreateInfo2<'a>,
    ) -> VkResult<Vec<InRenderPass>> {
        let mut resolves = Vec::new();
        if self.rules.resolves.is_none() {
            return Ok(resolves);
        }
        // SAFETY: each array of `info` has the length beside it, each subpass a valid chain, and one that
        // resolves depth or stencil has a depth attachment.
        unsafe {
            let attachments = arena.keep_all(raw::slice(info.p_attachments, info.attachment_count));
            let subpasses = arena.keep_all(raw::slice(info.p_subpasses, info.subpass_count));
            for (index, subpass) in subpasses.iter_mut().enumerate() {
                let resolve = chain::remove::<vk::SubpassDescriptionDepthStencilResolve>(
                    arena,
                    &mut subpass.p_next,
                )?;
                let target = resolve.and_then(|it| it.p_depth_stencil_resolve_attachment.as_ref());
                let target = target.filter(|it| it.attachment != vk::ATTACHMENT_UNUSED);
                let Some((resolve, target)) = resolve.zip(target) else { continue };
                let pair = [(*subpass.p_depth_stencil_attachment).attachment, target.attachment];
                let pair = pair.map(|it| it as usize);
                if index + 1 < info.subpass_count as usize {
                    // Only its pieces will run. Here the target's first use may now be as an input,
                    // which cannot clear it.
                    let target = &mut attachments[pair[1]];
                    (target.load_op, target.stencil_load_op) = (Load::DONT_CARE, Load::DONT_CARE);
                }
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
                            subpass: index,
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
