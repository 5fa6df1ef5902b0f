//! Push constants: the application's, and the layer's per-draw data after them.

use std::rc::Rc;

use smallvec::SmallVec;
use vkmend_vk::logged::Command::vkCmdPushConstants;

use super::bindings::HeldLayout;
use super::log::Output;
use crate::meta::private_layout::PrivateLayout;
use crate::vk::ShaderStageFlags as Stages;

/// All bind points share push constants, so a dispatch disturbs those of draws too.
#[derive(Clone, Default)]
pub struct PushConstants {
    /// The application's pushes that no later one has wholly replaced, oldest first.
    pushes: Vec<Push>,
    /// What the driver has, if it has that through a private layout. The application's pushes are then
    /// only noted, and reach the driver with the next draw.
    words: Vec<u32>,
    /// Where in those the per-draw data begins; `None` if the application has pushed since.
    data_start: Option<usize>,
}

#[derive(Clone)]
struct Push {
    layout: HeldLayout,
    stages: Stages,
    offset: usize,
    bytes: SmallVec<[u8; 128]>,
}

impl PushConstants {
    pub fn clear(&mut self) {
        self.pushes.clear();
        self.words.clear();
    }

    /// Whether the driver has the layer's in place of the application's.
    #[inline(always)]
    pub fn is_replaced(&self) -> bool {
        !self.words.is_empty()
    }

    #[inline]
    pub fn note(&mut self, layout: &HeldLayout, stages: Stages, offset: u32, bytes: &[u8]) {
        let offset = offset as usize;
        self.data_start = None;
        let is_same = |old: &&mut Push| {
            Rc::ptr_eq(&old.layout, layout)
                && (old.stages, old.offset, old.bytes.len()) == (stages, offset, bytes.len())
        };
        if let Some(last) = self.pushes.last_mut().filter(is_same) {
            return last.bytes.copy_from_slice(bytes);
        }
        self.pushes.retain(|old| {
            !stages.contains(old.stages)
                || old.offset < offset
                || old.offset + old.bytes.len() > offset + bytes.len()
        });
        self.pushes.push(Push {
            layout: layout.clone(),
            stages,
            offset,
            bytes: SmallVec::from_slice(bytes),
        });
    }

    /// Has the next draw with per-draw data push everything again.
    pub fn mark_dirty(&mut self) {
        self.data_start = None;
    }

    /// Makes the application's pushes again.
    pub fn send(&mut self, out: &mut Output) {
        self.words.clear();
        for Push { layout, stages, offset, bytes } in &self.pushes {
            let (layout, offset, size) = (layout.object.handle, *offset as u32, bytes.len() as u32);
            // SAFETY: the application has made this call, with a `layout` that is held.
            unsafe {
                out.emit(vkCmdPushConstants(layout, *stages, offset, size, bytes.as_ptr().cast()))
            };
        }
    }

    /// Gives the driver the application's constants back, if it has the layer's.
    #[inline(always)]
    pub fn restore(&mut self, out: &mut Output) {
        if self.is_replaced() {
            self.send(out);
        }
    }

    /// Pushes what the driver lacks of the application's graphics constants and of `data`, which
    /// follows them in `layout`.
    pub fn send_with_data(&mut self, out: &mut Output, layout: &PrivateLayout, data: &[u32]) {
        let start = layout.application.push_constants_end as usize / 4;
        let has_applications = self.is_replaced() && self.data_start == Some(start);
        if !has_applications {
            self.words.clear();
            self.words.resize(start, 0);
            for push in self.pushes.iter().filter(|it| it.stages.intersects(Stages::ALL_GRAPHICS)) {
                let words = push.bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes);
                self.words
                    .iter_mut()
                    .skip(push.offset / 4)
                    .zip(words)
                    .for_each(|(to, from)| *to = from);
            }
        } else if self.words[start..] == *data {
            return;
        }
        self.words.truncate(start);
        self.words.extend_from_slice(data);
        self.data_start = Some(start);
        let first = if has_applications { start } else { 0 };
        let (handle, pushed) = (layout.object.handle, &self.words[first..]);
        let (offset, size) = (4 * first as u32, size_of_val(pushed) as u32);
        // SAFETY: `pushed` has `size` bytes, which lie in the one range of `layout`.
        unsafe {
            out.emit(vkCmdPushConstants(
                handle,
                Stages::ALL_GRAPHICS,
                offset,
                size,
                pushed.as_ptr().cast(),
            ))
        };
    }
}
