//! An instance of a render pass that is in [pieces](crate::objects::pieces). The rest of the layer sees
//! one ordinary pass after another.

use std::sync::Arc;

use vkmend_vk::deep_copy::Copier;
use vkmend_vk::logged::Command::{self, *};
use vkmend_vk::{Arena, VkResult, chain, raw};

use crate::command::Commands;
use crate::command::deferred::CommandBuffer;
use crate::command::passes::{Begin, ends_pass};
use crate::objects::pieces::Piece;
use crate::objects::render_passes::RenderPass;
use crate::vk;

pub struct InPieces {
    whole: Arc<RenderPass>,
    /// The application's, without its views. It points into the arena.
    begin: vk::RenderPassBeginInfo<'static>,
    _arena: Arena,
    views: Vec<vk::ImageView>,
    /// How many pieces have begun.
    begun: usize,
}

impl InPieces {
    /// `None` if the render pass is whole.
    unsafe fn new(commands: &Commands, given: &vk::RenderPassBeginInfo) -> VkResult<Option<Self>> {
        let objects = &commands.objects;
        let whole = objects.render_passes.get(given.render_pass).filter(|it| !it.pieces.is_empty());
        let Some(whole) = whole else { return Ok(None) };
        let Some(framebuffer) = objects.framebuffers.get(given.framebuffer) else {
            return Ok(None);
        };
        let (arena, given) = (Arena::default(), std::ptr::from_ref(given));
        // SAFETY: `given` is valid. Every extension whose structures the layer cannot copy is hidden.
        unsafe {
            let views = framebuffer.views_for(&*given).to_vec();
            let mut begin: vk::RenderPassBeginInfo =
                *Copier::new(&arena).structures(given.cast(), 1);
            chain::remove::<vk::RenderPassAttachmentBeginInfo>(&arena, &mut begin.p_next)?;
            Ok(Some(Self { whole, begin, _arena: arena, views, begun: 0 }))
        }
    }

    /// `piece` must be the next to begin.
    fn begin_info<'a>(
        &self,
        arena: &'a Arena,
        piece: &Piece,
    ) -> VkResult<vk::RenderPassBeginInfo<'a>> {
        let (mut info, slots) = (self.begin, piece.slots.iter());
        let views = arena.collect(slots.clone().map(|&it| self.views[it]));
        chain::push(
            arena,
            &mut info.p_next,
            vk::RenderPassAttachmentBeginInfo::default().attachments(views),
        );
        // SAFETY: each array of `info` and of its chain has the length beside it.
        unsafe {
            if let Some(it) =
                chain::edit::<vk::RenderPassSampleLocationsBeginInfoEXT>(arena, &mut info.p_next)?
            {
                let initial = raw::slice(
                    it.p_attachment_initial_sample_locations,
                    it.attachment_initial_sample_locations_count,
                );
                let after = raw::slice(
                    it.p_post_subpass_sample_locations,
                    it.post_subpass_sample_locations_count,
                );
                let after =
                    |piece: &Piece| after.iter().find(|it| Some(it.subpass_index) == piece.subpass);
                // An attachment has the locations of the last subpass that drew depth to it.
                let initial = (0..).zip(&piece.slots).filter_map(|(index, &slot)| {
                    let (slot, earlier) = (slot as u32, self.whole.pieces[..self.begun].iter());
                    let drawn = earlier.rev().filter(|it| it.depth == Some(slot)).find_map(after);
                    let given = initial.iter().find(|it| it.attachment_index == slot);
                    let locations = drawn
                        .map(|it| it.sample_locations_info)
                        .or(given.map(|it| it.sample_locations_info))?;
                    Some(vk::AttachmentSampleLocationsEXT {
                        attachment_index: index,
                        sample_locations_info: locations,
                        ..Default::default()
                    })
                });
                *it = it
                    .attachment_initial_sample_locations(arena.keep_all(&Vec::from_iter(initial)))
                    .post_subpass_sample_locations(
                        arena.keep_all(after(piece).map(|it| it.subpass_index(0)).as_slice()),
                    );
            }
            let given = raw::slice(info.p_clear_values, info.clear_value_count);
            let values = arena.collect(slots.map(|&it| given.get(it).copied().unwrap_or_default()));
            Ok(info.render_pass(piece.pass).clear_values(values))
        }
    }
}

impl CommandBuffer {
    /// Takes `command` if it begins, advances or ends a render pass that is in pieces, and says whether
    /// it did.
    ///
    /// # Safety
    ///
    /// `command` must be the application's current one.
    pub(in crate::command) unsafe fn take_in_pieces(
        &mut self,
        commands: &Commands,
        command: &Command,
    ) -> bool {
        // SAFETY: `command` is valid, and a piece is active exactly while the application's pass is.
        unsafe {
            let (pass, contents) = match (*command, Begin::of(command)) {
                (_, Some(Begin::Object(info, contents))) => {
                    (InPieces::new(commands, &info), contents)
                }
                _ if self.recording.resolves.pieces.is_none() => return false,
                (vkCmdNextSubpass(contents), _) => (self.end_piece(commands), contents),
                (vkCmdNextSubpass2(next, _), _) => (self.end_piece(commands), (*next).contents),
                _ if ends_pass(command) => (self.end_piece(commands), vk::SubpassContents::INLINE),
                _ => return false,
            };
            let Some(pass) = pass.transpose() else { return false };
            let result = pass.and_then(|pass| self.begin_pieces(commands, pass, contents));
            self.recording.check(result);
        }
        true
    }

    unsafe fn end_piece(&mut self, commands: &Commands) -> VkResult<Option<InPieces>> {
        // SAFETY: a piece is active.
        unsafe { self.take_with_own_work(commands, vkCmdEndRenderPass()) };
        Ok(self.recording.resolves.pieces.take().map(|it| *it))
    }

    /// Runs the pieces before the next subpass, and begins that if there is one.
    unsafe fn begin_pieces(
        &mut self,
        commands: &Commands,
        mut pass: InPieces,
        contents: vk::SubpassContents,
    ) -> VkResult<()> {
        let (whole, arena) = (pass.whole.clone(), Arena::default());
        // These barriers stand for every dependency but those of a subpass on itself.
        self.recording.publish_all();
        for piece in &whole.pieces[pass.begun..] {
            let info = pass.begin_info(&arena, piece)?;
            pass.begun += 1;
            // SAFETY: no pass is active, and `info` has the views and the values of the piece.
            unsafe {
                self.take_with_own_work(commands, vkCmdBeginRenderPass(&info, contents));
                if piece.subpass.is_some() {
                    self.recording.resolves.pieces = Some(Box::new(pass));
                    break;
                }
                self.take_with_own_work(commands, vkCmdEndRenderPass());
            }
            self.recording.publish_all();
        }
        Ok(())
    }
}
