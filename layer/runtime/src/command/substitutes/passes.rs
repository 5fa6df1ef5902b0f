//! Passes that have block-texel views as attachments, or whose draws may store through them.

use std::ptr::null;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use vkmend_vk::deep_copy::{Copier, Sealed};
use vkmend_vk::{Allocator, Arena, Lock, VkResult, chain, raw};

use super::{Subresources, Substitutes, Writer, note};
use crate::command::transfers::finish_batch;
use crate::command::{Commands, Recording};
use crate::objects::substitutes::views::BlockView;
use crate::vk::{self, RenderingFlags as Flags};

/// The block-texel views among a framebuffer's attachments, each with its index.
type Attachments = Vec<(usize, Arc<BlockView>)>;

/// A framebuffer that has block-texel views, or may be given some.
pub(super) enum Framebuffer {
    Views(Attachments),
    /// It describes the application's images, where the driver gets block images. Whether an
    /// attachment is one shows only when a pass begins, since the driver has other compressed
    /// formats itself.
    Imageless {
        info: Sealed<vk::FramebufferCreateInfo<'static>>,
        /// By the indices of the attachments that are block images.
        for_block_images: Lock<FxHashMap<Vec<usize>, vk::Framebuffer>>,
    },
}

unsafe fn attachment_infos<'a>(
    info: &vk::FramebufferCreateInfo,
) -> &'a [vk::FramebufferAttachmentImageInfo<'a>] {
    // SAFETY: `info` has a valid chain, whose array has the length beside it.
    unsafe {
        let chained = chain::find::<vk::FramebufferAttachmentsCreateInfo>(info.p_next);
        chained.map_or(&[], |it| {
            raw::slice(it.p_attachment_image_infos, it.attachment_image_info_count)
        })
    }
}

impl Substitutes {
    fn block_views(&self, views: &[vk::ImageView]) -> Attachments {
        let known = |(index, &view)| Some((index, self.objects.block_views.get(view)?));
        views.iter().enumerate().filter_map(known).collect()
    }

    /// What to keep of a new framebuffer, if anything.
    unsafe fn describe(&self, info: &vk::FramebufferCreateInfo) -> Option<Framebuffer> {
        // SAFETY: `info` is a valid create info, whose copy points only into `arena`.
        unsafe {
            if !info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS) {
                let views = raw::slice(info.p_attachments, info.attachment_count);
                let views = self.objects.block_views.any().then(|| self.block_views(views))?;
                return (!views.is_empty()).then_some(Framebuffer::Views(views));
            }
            let flag = vk::ImageCreateFlags::BLOCK_TEXEL_VIEW_COMPATIBLE;
            attachment_infos(info).iter().find(|it| it.flags.contains(flag))?;
            let arena = Arena::default();
            let info = *Copier::new(&arena).structures(std::ptr::from_ref(info).cast(), 1);
            let (info, for_block_images) = (Sealed::new(info, arena), Lock::default());
            Some(Framebuffer::Imageless { info, for_block_images })
        }
    }

    /// Makes an imageless framebuffer like that of `info`, with block images at some `indices`.
    unsafe fn make_framebuffer(
        &self,
        mut info: vk::FramebufferCreateInfo,
        indices: &[usize],
    ) -> VkResult<vk::Framebuffer> {
        let (arena, mut handle) = (Arena::default(), vk::Framebuffer::null());
        // SAFETY: `info` is valid, and has as many attachments as the pass that gave `indices`.
        unsafe {
            let images = arena.keep_all(attachment_infos(&info));
            for &index in indices {
                images[index] = self.objects.block_attachment_info(&arena, &images[index]);
            }
            chain::edit::<vk::FramebufferAttachmentsCreateInfo>(&arena, &mut info.p_next)?
                .into_iter()
                .for_each(|it| it.p_attachment_image_infos = images.as_ptr());
            (self.next.create_framebuffer)(self.objects.gpu.device, &info, null(), &mut handle)
                .result()?;
        }
        Ok(handle)
    }

    unsafe fn discard(&self, framebuffer: vk::Framebuffer) {
        // SAFETY: `make_framebuffer` made `framebuffer`, and no pending command uses it.
        unsafe { (self.next.destroy_framebuffer)(self.objects.gpu.device, framebuffer, null()) };
    }

    /// The block-texel views of a pass. It may point `begin` at another framebuffer.
    unsafe fn attachments(&self, begin: &mut vk::RenderPassBeginInfo) -> VkResult<Attachments> {
        let framebuffer = self.framebuffers.get(begin.framebuffer);
        let (info, made) = match framebuffer.as_deref() {
            None => return Ok(Vec::new()),
            Some(Framebuffer::Views(views)) => return Ok(views.clone()),
            Some(Framebuffer::Imageless { info, for_block_images }) => (info, for_block_images),
        };
        // SAFETY: `begin` has a valid chain, and its render pass suits the framebuffer's `info`.
        unsafe {
            let views = chain::find::<vk::RenderPassAttachmentBeginInfo>(begin.p_next);
            let views =
                views.map_or(&[][..], |it| raw::slice(it.p_attachments, it.attachment_count));
            let views = self.block_views(views);
            let indices: Vec<_> = views.iter().map(|&(index, _)| index).collect();
            let known = made.lock().get(&indices).copied();
            begin.framebuffer = match known {
                Some(known) => known,
                None if indices.is_empty() => begin.framebuffer,
                None => {
                    let info = info.value.render_pass(begin.render_pass);
                    let new = self.make_framebuffer(info, &indices)?;
                    let kept = *made.lock().entry(indices).or_insert(new);
                    (kept != new).then(|| self.discard(new));
                    kept
                }
            };
            Ok(views)
        }
    }

    /// Takes note of a render pass instance, and returns what it is to be begun with.
    unsafe fn begin_render_pass<'a>(
        &self,
        handle: vk::CommandBuffer,
        mut begin: vk::RenderPassBeginInfo<'a>,
    ) -> vk::RenderPassBeginInfo<'a> {
        // SAFETY: `begin` is the application's, and `handle` is the current hook's.
        unsafe {
            let attachments = match self.objects.block_views.any() {
                true => self.attachments(&mut begin),
                false => Ok(Vec::new()),
            };
            let with_layout = |(index, view): (usize, _)| {
                let pass = self.objects.render_passes.get(begin.render_pass)?;
                Some((view, *pass.final_layouts.get(index)?))
            };
            note(handle, |recording, commands| {
                let all = attachments.map(|all| all.into_iter().filter_map(with_layout).collect());
                let begun =
                    all.map(|it| recording.begin_block_writes(commands, it, Flags::empty()));
                recording.check(begun);
            });
        }
        begin
    }

    /// Call once the pass has ended beneath.
    unsafe fn end(&self, handle: vk::CommandBuffer) {
        // SAFETY: `handle` is the current hook's.
        unsafe { note(handle, Recording::end_block_writes) };
    }
}

impl Recording {
    /// Every pass is noted, since the first block-texel view may be made in the middle of one.
    fn begin_block_writes(
        &mut self,
        commands: &Commands,
        attachments: Vec<(Arc<BlockView>, vk::ImageLayout)>,
        flags: Flags,
    ) {
        let writes = &mut self.block_writes;
        let began_elsewhere = flags.contains(Flags::RESUMING) && !writes.is_suspending;
        (writes.attachments, writes.is_in_pass) = (attachments, true);
        writes.is_suspending = flags.contains(Flags::SUSPENDING);
        if began_elsewhere && commands.objects.block_views.any_for_storage() {
            self.note_unseen_stores(commands);
        }
    }

    fn end_block_writes(&mut self, commands: &Commands) {
        if self.block_writes.is_suspending {
            return;
        }
        self.block_writes.is_in_pass = false;
        for (view, layout) in std::mem::take(&mut self.block_writes.attachments) {
            let written = Subresources::of(&view);
            self.decode_blocks(commands, &view.substitute, written, Writer::Pass(layout));
        }
        let stored = std::mem::take(&mut self.block_writes.stored);
        self.decode_stores(commands, &stored);
    }
}

hooks!(
    unsafe fn create_framebuffer(
        substitutes: &Substitutes,
        device: vk::Device,
        info: *const vk::FramebufferCreateInfo,
        allocator: Allocator,
        out: *mut vk::Framebuffer,
    ) -> VkResult<()> {
        // SAFETY: `info` is a valid create info, and `out` has been written once the call succeeds.
        unsafe {
            (substitutes.next.create_framebuffer)(device, info, allocator, out).result()?;
            substitutes.describe(&*info).map(|it| substitutes.framebuffers.insert(*out, it));
        }
        Ok(())
    }

    unsafe fn destroy_framebuffer(
        substitutes: &Substitutes,
        device: vk::Device,
        framebuffer: vk::Framebuffer,
        allocator: Allocator,
    ) {
        let known = substitutes.framebuffers.remove(framebuffer);
        // SAFETY: `framebuffer` goes down as it came, and those made for it are used where it is.
        unsafe {
            if let Some(Framebuffer::Imageless { for_block_images, .. }) = known.as_deref() {
                for_block_images.lock().values().for_each(|&it| substitutes.discard(it));
            }
            (substitutes.next.destroy_framebuffer)(device, framebuffer, allocator);
        }
    }

    unsafe fn cmd_begin_render_pass(
        substitutes: &Substitutes,
        handle: vk::CommandBuffer,
        info: *const vk::RenderPassBeginInfo,
        contents: vk::SubpassContents,
    ) {
        let next = substitutes.next.cmd_begin_render_pass;
        // SAFETY: `info` is valid, and its copy differs at most by an equivalent framebuffer.
        unsafe {
            finish_batch(handle);
            next(handle, &substitutes.begin_render_pass(handle, *info), contents);
        }
    }

    unsafe fn cmd_begin_render_pass2(
        substitutes: &Substitutes,
        handle: vk::CommandBuffer,
        info: *const vk::RenderPassBeginInfo,
        subpass: *const vk::SubpassBeginInfo,
    ) {
        let next = substitutes.next.cmd_begin_render_pass2;
        // SAFETY: `info` is valid, and its copy differs at most by an equivalent framebuffer.
        unsafe {
            finish_batch(handle);
            next(handle, &substitutes.begin_render_pass(handle, *info), subpass);
        }
    }

    unsafe fn cmd_begin_rendering(
        substitutes: &Substitutes,
        handle: vk::CommandBuffer,
        info: *const vk::RenderingInfo,
    ) {
        let views = &substitutes.objects.block_views;
        // SAFETY: `info` has as many colour attachments as it counts, and goes down as it came.
        unsafe {
            let count = if views.any() { (*info).color_attachment_count } else { 0 };
            let written = raw::slice((*info).p_color_attachments, count).iter().flat_map(|it| {
                let resolved = (it.resolve_image_view, it.resolve_image_layout);
                let resolved = (!it.resolve_mode.is_empty()).then_some(resolved);
                resolved.into_iter().chain([(it.image_view, it.image_layout)])
            });
            let written = written.filter_map(|(view, layout)| Some((views.get(view)?, layout)));
            finish_batch(handle);
            note(handle, |recording, commands| {
                recording.begin_block_writes(commands, written.collect(), (*info).flags)
            });
            (substitutes.next.cmd_begin_rendering)(handle, info);
        }
    }

    unsafe fn cmd_end_render_pass(substitutes: &Substitutes, handle: vk::CommandBuffer) {
        // SAFETY: `handle` goes down as it came.
        unsafe {
            (substitutes.next.cmd_end_render_pass)(handle);
            substitutes.end(handle);
        }
    }

    unsafe fn cmd_end_render_pass2(
        substitutes: &Substitutes,
        handle: vk::CommandBuffer,
        info: *const vk::SubpassEndInfo,
    ) {
        // SAFETY: `handle` and `info` go down as they came.
        unsafe {
            (substitutes.next.cmd_end_render_pass2)(handle, info);
            substitutes.end(handle);
        }
    }

    unsafe fn cmd_end_rendering(substitutes: &Substitutes, handle: vk::CommandBuffer) {
        // SAFETY: `handle` goes down as it came.
        unsafe {
            (substitutes.next.cmd_end_rendering)(handle);
            substitutes.end(handle);
        }
    }

    unsafe fn cmd_end_rendering2_khr(
        substitutes: &Substitutes,
        handle: vk::CommandBuffer,
        info: *const vk::RenderingEndInfoKHR,
    ) {
        // SAFETY: `handle` and `info` go down as they came.
        unsafe {
            (substitutes.next.cmd_end_rendering2_khr)(handle, info);
            substitutes.end(handle);
        }
    }
);
