//! Passes that have block-texel views as attachments, or whose draws may store through them.

use std::sync::Arc;

use vkmend_vk::logged::Command::{self, *};
use vkmend_vk::{Arena, raw};

use super::{Subresources, Writer};
use crate::command::passes::Begin;
use crate::command::{Commands, Recording};
use crate::objects::Objects;
use crate::objects::substitutes::views::BlockView;
use crate::vk::{self, RenderingFlags as Flags};

/// The block-texel views among the attachments of a pass, each with the layout that it ends in.
unsafe fn attachments(
    objects: &Objects,
    begin: &Begin,
) -> Option<Vec<(Arc<BlockView>, vk::ImageLayout)>> {
    let of_blocks = |(view, layout)| Some((objects.block_views.get(view)?, layout));
    // SAFETY: `begin` holds a valid structure, with as many attachments as it counts.
    Some(unsafe {
        match begin {
            Begin::Object(info, _) => {
                let pass = objects.render_passes.get(info.render_pass)?;
                let framebuffer = objects.framebuffers.get(info.framebuffer)?;
                let views = framebuffer.views_for(info).iter().copied();
                views.zip(pass.final_layouts.iter().copied()).filter_map(of_blocks).collect()
            }
            Begin::Rendering(info) => {
                let colors = raw::slice(info.p_color_attachments, info.color_attachment_count);
                let written = colors.iter().flat_map(|it| {
                    let resolved = (it.resolve_image_view, it.resolve_image_layout);
                    let resolved = (!it.resolve_mode.is_empty()).then_some(resolved);
                    resolved.into_iter().chain([(it.image_view, it.image_layout)])
                });
                written.filter_map(of_blocks).collect()
            }
        }
    })
}

impl Recording {
    /// Takes note of a pass, and returns what it is to be begun with. Every pass is noted, since the
    /// first block-texel view may be made in the middle of one.
    pub(super) unsafe fn begin_block_writes<'a>(
        &mut self,
        commands: &Commands,
        arena: &'a Arena,
        command: Command<'a>,
    ) -> Command<'a> {
        let (objects, writes) = (&commands.objects, &mut self.block_writes);
        // SAFETY: `command` is valid, and its copy differs at most by an equivalent framebuffer.
        unsafe {
            let Some(begin) = Begin::of(&command) else { return command };
            let flags =
                if let Begin::Rendering(info) = begin { info.flags } else { Flags::empty() };
            let began_elsewhere = flags.contains(Flags::RESUMING) && !writes.is_suspending;
            let found = objects.block_views.any().then(|| attachments(objects, &begin));
            (writes.attachments, writes.is_in_pass) = (found.flatten().unwrap_or_default(), true);
            writes.is_suspending = flags.contains(Flags::SUSPENDING);
            if began_elsewhere && objects.block_views.any_for_storage() {
                self.note_unseen_stores(commands);
            }
            match begin {
                // A deferred pass gets its framebuffer when it ends.
                Begin::Object(mut info, contents)
                    if !self.block_writes.attachments.is_empty()
                        && !begin.is_deferred(commands) =>
                {
                    self.check(objects.choose_framebuffer(arena, &mut info, None));
                    vkCmdBeginRenderPass(arena.keep(info), contents)
                }
                _ => command,
            }
        }
    }

    pub(super) fn end_block_writes(&mut self, commands: &Commands) {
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
