//! A render pass in pieces, for one that resolves depth or stencil before its last subpass on a driver
//! that cannot. Nothing can be resolved inside a render pass, so each subpass becomes one of its own.
//!
//! Between pieces an attachment is stored, in the general layout. Compatible render passes have
//! compatible pieces, so a pipeline or a secondary is made for the piece of its subpass.

use vkmend_vk::{Arena, VkResult, chain, passes, raw};

use super::Objects;
use super::attachments::aspects;
use super::render_passes::RenderPass;
use crate::vk::{self, AttachmentLoadOp as Load, AttachmentStoreOp as Store};
use crate::vk::{ImageAspectFlags as Aspects, ImageLayout as Layout, PipelineStageFlags as Stages};

pub struct Piece {
    /// It is among the device's render passes while the whole is.
    pub pass: vk::RenderPass,
    /// Its attachments, as indices into those of the whole.
    pub slots: Vec<usize>,
    /// The subpass that it stands for. One without any only clears, or changes layouts.
    pub subpass: Option<u32>,
    /// Its depth attachment, as an index into those of the whole.
    pub depth: Option<u32>,
}

/// Which of an attachment's own ops and layouts a piece has.
#[derive(Clone, Copy, Default)]
struct Share {
    slot: usize,
    initial_layout: bool,
    load: bool,
    /// The store ops and the final layout.
    end: bool,
}

/// The application's create info, while it is being cut.
struct Whole<'a> {
    objects: &'a Objects,
    arena: &'a Arena,
    flags: vk::RenderPassCreateFlags,
    attachments: &'a [vk::AttachmentDescription2<'a>],
    dependencies: &'a [vk::SubpassDependency2<'a>],
    pieces: Vec<Piece>,
}

impl Drop for Whole<'_> {
    fn drop(&mut self) {
        self.objects.forget_pieces(&self.pieces);
    }
}

impl<'a> Whole<'a> {
    unsafe fn attachment(&self, share: Share) -> VkResult<vk::AttachmentDescription2<'a>> {
        let (mut it, mut absent) = (self.attachments[share.slot], Default::default());
        // SAFETY: the attachment has a valid chain.
        let stencil: &mut vk::AttachmentDescriptionStencilLayout =
            unsafe { chain::edit(self.arena, &mut it.p_next) }?.unwrap_or(&mut absent);
        if !share.initial_layout {
            (it.initial_layout, stencil.stencil_initial_layout) =
                (Layout::GENERAL, Layout::GENERAL);
        }
        if !share.load {
            (it.load_op, it.stencil_load_op) = (Load::LOAD, Load::LOAD);
        }
        if !share.end {
            (it.store_op, it.stencil_store_op) = (Store::STORE, Store::STORE);
            (it.final_layout, stencil.stencil_final_layout) = (Layout::GENERAL, Layout::GENERAL);
        }
        Ok(it)
    }

    /// Adds a piece, for the subpass of that `index` if it has one. `subpass` names attachments as the
    /// whole does.
    unsafe fn add(
        &mut self,
        index: Option<u32>,
        mut subpass: vk::SubpassDescription2<'a>,
        shares: Vec<Share>,
    ) -> VkResult<()> {
        if index.is_none() && shares.is_empty() {
            return Ok(());
        }
        let all = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE;
        let outer = vk::SubpassDependency2::default()
            .src_stage_mask(Stages::ALL_GRAPHICS)
            .dst_stage_mask(Stages::ALL_GRAPHICS)
            .src_access_mask(all)
            .dst_access_mask(all);
        let outer =
            [outer.src_subpass(vk::SUBPASS_EXTERNAL), outer.dst_subpass(vk::SUBPASS_EXTERNAL)];
        let own = self
            .dependencies
            .iter()
            .filter(|it| [Some(it.src_subpass), Some(it.dst_subpass)] == [index; 2]);
        let dependencies =
            Vec::from_iter(own.map(|it| it.src_subpass(0).dst_subpass(0)).chain(outer));
        let slots = Vec::from_iter(shares.iter().map(|it| it.slot));
        // SAFETY: the depth attachment of `subpass` is null or valid.
        let depth = unsafe { subpass.p_depth_stencil_attachment.as_ref() }.map(|it| it.attachment);
        // SAFETY: `subpass` is valid, and `slots` has each attachment that it names.
        let pass = unsafe {
            passes::edit_references(self.arena, &mut subpass, |it| {
                let place = slots.binary_search(&(it.attachment as usize));
                it.attachment = place.map_or(vk::ATTACHMENT_UNUSED, |it| it as u32);
                Ok(())
            })?;
            let attachments =
                shares.into_iter().map(|it| self.attachment(it)).collect::<VkResult<Vec<_>>>()?;
            let subpasses = [subpass.preserve_attachments(&[])];
            // A driver may always draw at a higher density than a map asks for, so no piece has one.
            let info =
                vk::RenderPassCreateInfo2::default().flags(self.flags).attachments(&attachments);
            self.objects
                .make_render_pass2(&info.subpasses(&subpasses).dependencies(&dependencies))?
        };
        let pass = self.objects.add_render_pass(RenderPass { is_piece: true, ..pass });
        self.pieces.push(Piece { pass, slots, subpass: index, depth });
        Ok(())
    }

    /// Adds a piece that clears these views of an attachment, if the whole clears it.
    unsafe fn add_clear(&mut self, slot: usize, view_mask: u32) -> VkResult<()> {
        let it = self.attachments[slot];
        let (aspects, subpass) =
            (aspects(it.format), vk::SubpassDescription2::default().view_mask(view_mask));
        let is_cleared = it.load_op == Load::CLEAR && aspects != Aspects::STENCIL
            || it.stencil_load_op == Load::CLEAR && aspects.contains(Aspects::STENCIL);
        if !is_cleared || view_mask == 0 {
            return Ok(());
        }
        let reference =
            vk::AttachmentReference2::default().attachment(slot as u32).layout(Layout::GENERAL);
        let reference = self.arena.keep_all(&[reference]);
        let subpass = match aspects {
            Aspects::COLOR => subpass.color_attachments(reference),
            _ => subpass.depth_stencil_attachment(&reference[0]),
        };
        // SAFETY: `subpass` names only that attachment.
        unsafe { self.add(None, subpass, vec![Share { slot, load: true, ..Share::default() }]) }
    }
}

impl Objects {
    /// The pieces of a render pass, in the order in which they run.
    pub(super) unsafe fn cut_into_pieces(
        &self,
        info: &vk::RenderPassCreateInfo2,
    ) -> VkResult<Vec<Piece>> {
        let arena = &Arena::default();
        // SAFETY: each array of `info` has the length beside it, and its elements are valid.
        unsafe {
            let subpasses = raw::slice(info.p_subpasses, info.subpass_count);
            let attachments = raw::slice(info.p_attachments, info.attachment_count);
            let dependencies = raw::slice(info.p_dependencies, info.dependency_count);
            let (flags, pieces) = (info.flags, Vec::new());
            let mut whole =
                Whole { objects: self, arena, flags, attachments, dependencies, pieces };
            let mut users = vec![Vec::new(); attachments.len()];
            for (index, &(mut subpass)) in subpasses.iter().enumerate() {
                passes::edit_references(arena, &mut subpass, |it| {
                    users.get_mut(it.attachment as usize).into_iter().for_each(|it| it.push(index));
                    Ok(())
                })?;
            }
            let views = |of: &[usize]| of.iter().fold(0, |all, &it| all | subpasses[it].view_mask);
            let all_views = subpasses.iter().fold(0, |all, it| all | it.view_mask);
            // Clears and transitions reach the views of every subpass, so where those differ they need
            // pieces of their own.
            let is_even = subpasses.iter().all(|it| it.view_mask == all_views);
            let (empty, last) =
                (vk::SubpassDescription2::default().view_mask(all_views), subpasses.len() - 1);
            for (index, &subpass) in subpasses.iter().enumerate() {
                // An attachment that no subpass uses only changes its layout, with the last.
                let is_here = |user: Option<&usize>| *user.unwrap_or(&last) == index;
                let share = |slot: usize| {
                    let (is_first, end) =
                        (is_here(users[slot].first()), is_here(users[slot].last()));
                    let share = Share { slot, initial_layout: is_first, load: is_first, end };
                    (is_first || users[slot].contains(&index)).then_some(share)
                };
                let shares = Vec::from_iter((0..attachments.len()).filter_map(share));
                if is_even {
                    whole.add(Some(index as u32), subpass, shares)?;
                    continue;
                }
                let plain = |it: &Share| Share { slot: it.slot, ..Share::default() };
                let (firsts, lasts) =
                    (shares.iter().filter(|it| it.load), shares.iter().filter(|it| it.end));
                whole.add(
                    None,
                    empty,
                    firsts.clone().map(|&it| Share { end: false, ..it }).collect(),
                )?;
                for it in firsts {
                    whole.add_clear(it.slot, views(&users[it.slot]))?;
                }
                whole.add(Some(index as u32), subpass, shares.iter().map(plain).collect())?;
                whole.add(
                    None,
                    empty,
                    lasts.map(|it| Share { end: true, ..plain(it) }).collect(),
                )?;
            }
            Ok(std::mem::take(&mut whole.pieces))
        }
    }

    pub(super) fn forget_pieces(&self, pieces: &[Piece]) {
        for piece in pieces.iter().filter_map(|it| self.render_passes.remove(it.pass)) {
            self.own_framebuffers.forget(piece.object.handle);
            piece.readable.iter().for_each(|it| self.own_framebuffers.forget(it.object.handle));
        }
    }

    /// The render pass and the subpass that the driver has for one of the application's.
    pub fn piece_of(&self, pass: vk::RenderPass, subpass: u32) -> (vk::RenderPass, u32) {
        let whole = self.rules.resolves.and_then(|_| self.render_passes.get(pass));
        let mut pieces = whole.iter().flat_map(|it| &it.pieces);
        pieces.find(|it| it.subpass == Some(subpass)).map_or((pass, subpass), |it| (it.pass, 0))
    }
}
