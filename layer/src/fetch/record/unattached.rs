//! A converted pass has both aspects of a depth/stencil format, where the application may have
//! attached one. Nothing may reach the other.

use super::Recording;
use super::passes::Kind;
use crate::fetch::Fetch;
use crate::fetch::pipeline::{Pipeline, Variant};
use crate::vk::{self, DynamicState as State, ImageAspectFlags as Aspects};

impl Recording {
    /// Dynamic rendering ignores a clear of what is not attached; a render pass object does not.
    pub(super) fn clear(
        &mut self,
        fetch: &Fetch,
        pass_on: impl Fn(),
        attachments: &[vk::ClearAttachment],
        rects: &[vk::ClearRect],
    ) {
        self.finish_reads(fetch);
        let converted = self.pass.as_ref().filter(|pass| pass.kind == Kind::Converted);
        let Some(formats) = converted.and_then(|pass| pass.formats.as_ref()) else {
            return pass_on();
        };
        let mut kept = attachments.to_vec();
        kept.retain_mut(|clear| {
            let color =
                formats.colors.get(clear.color_attachment as usize).copied().unwrap_or_default();
            for (aspect, format) in [
                (Aspects::COLOR, color),
                (Aspects::DEPTH, formats.depth),
                (Aspects::STENCIL, formats.stencil),
            ] {
                if format == vk::Format::UNDEFINED {
                    clear.aspect_mask &= !aspect;
                }
            }
            !clear.aspect_mask.is_empty()
        });
        if !kept.is_empty() {
            // SAFETY: it is a part of the application's call.
            unsafe {
                (fetch.commands.clear)(
                    self.handle,
                    kept.len() as u32,
                    kept.as_ptr(),
                    rects.len() as u32,
                    rects.as_ptr(),
                )
            };
        }
    }

    /// Switches dynamically enabled tests of an aspect that the application did not attach.
    pub(super) fn silence(
        &self,
        fetch: &Fetch,
        pipeline: &Pipeline,
        variant: &Variant,
        on: vk::Bool32,
    ) {
        for (aspect, state, enabled, set) in [
            (
                Aspects::DEPTH,
                State::DEPTH_BOUNDS_TEST_ENABLE,
                self.dynamic.depth_bounds_test,
                fetch.states.depth_bounds_test,
            ),
            (
                Aspects::DEPTH,
                State::DEPTH_TEST_ENABLE,
                self.dynamic.depth_test,
                fetch.states.depth_test,
            ),
            (
                Aspects::STENCIL,
                State::STENCIL_TEST_ENABLE,
                self.dynamic.stencil_test,
                fetch.states.stencil_test,
            ),
        ] {
            if variant.silenced.contains(aspect)
                && enabled
                && pipeline.recipe.dynamic.contains(&state)
            {
                // SAFETY: the state is dynamic, and the application has set it.
                unsafe { set(self.handle, on) };
            }
        }
    }
}
