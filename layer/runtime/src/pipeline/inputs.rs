//! Attachments that a pipeline's fragment shader reads.

use std::sync::Arc;

use vkmend_vk::{VkResult, raw};

use super::Failure;
use super::editor::Editor;
use super::variants::{DrawnPass, Input, Ordering};
use crate::gpu::Services;
use crate::objects::attachments::Place;
use crate::objects::render_passes::OwnRenderPass;
use crate::objects::{DynamicRendering, conversion};
use crate::vk;

/// What a shader gets for an attachment that it reads.
#[derive(Clone, Copy, Debug)]
pub enum Reading {
    /// There is no such attachment.
    Absent,
    /// Vulkan allows no input attachment for it, in this pipeline or in this variant's pass.
    Impossible,
    Input(InputAttachment),
}

/// Where a shader finds an attachment that it reads.
#[derive(Clone, Copy, Debug)]
pub struct InputAttachment {
    pub set: u32,
    pub binding: u32,
    /// With local read, depth and stencil may have none.
    pub index: Option<u32>,
    pub multisampled: bool,
}

impl Editor<'_> {
    /// The colour attachment that a fragment output's location leads to.
    pub fn color_at(&self, location: u32) -> Option<Place> {
        let mapped = self.info.chain.find::<vk::RenderingAttachmentLocationInfoKHR>();
        // SAFETY: the description holds its copy of `pColorAttachmentLocations`.
        let locations = mapped.map(|it| unsafe {
            raw::slice(it.p_color_attachment_locations, it.color_attachment_count)
        });
        match locations.filter(|_| self.is_for_dynamic_rendering()).unwrap_or_default() {
            [] => Some(location as usize),
            locations => locations.iter().position(|&mapped| mapped == location),
        }
        .map(Place::Color)
    }

    /// Has an attachment bound for the fragment shader to read, which makes the passes that the
    /// pipeline draws in readable.
    pub fn read_attachment(&mut self, place: Place, ordering: Ordering) -> VkResult<Reading> {
        self.owner.require(Services::PASSES, "input attachments");
        let formats =
            self.target.formats().cloned().unwrap_or_else(|| Arc::new(self.info.formats.clone()));
        if !formats.has(place) || !self.info.formats.has(place) {
            return Ok(Reading::Absent);
        }
        if self.circumstances.unreadable & place.bit() != 0 {
            return Ok(Reading::Impossible);
        }
        let layout = match self.private_layout() {
            Ok(layout) => layout,
            Err(Failure::Vulkan(error)) => return Err(error),
            Err(_) => return Ok(Reading::Impossible),
        };
        let multisampled = formats.samples != vk::SampleCountFlags::TYPE_1;
        let target = if self.is_for_dynamic_rendering() {
            DrawnPass::Rendering(formats)
        } else {
            DrawnPass::InputAttachmentPass
        };
        let index = match self.own_pass(&target)? {
            None => self.local_read_index(place),
            Some((pass, subpass)) => {
                pass.subpasses[subpass as usize].target(place).and_then(|it| it.input).map(Some)
            }
        };
        let taken = self.inputs.len() as u32;
        let has_room = taken < layout.room.inputs;
        let Some(index) = index.filter(|_| has_room) else { return Ok(Reading::Impossible) };
        let (set, binding) = (layout.set as u32, layout.first_binding + 1 + taken);
        self.inputs.push(Input { place, ordering, binding });
        (self.target, self.layout) = (target, Some(layout));
        Ok(Reading::Input(InputAttachment { set, binding, index, multisampled }))
    }

    /// `None` if the application's indices leave the attachment unused.
    fn local_read_index(&self, place: Place) -> Option<Option<u32>> {
        let mapped = self
            .info
            .chain
            .find::<vk::RenderingInputAttachmentIndexInfoKHR>()
            .copied()
            .unwrap_or_default();
        // SAFETY: the description holds its copies of the three arrays, or they are null.
        let index = unsafe {
            match place {
                Place::Color(at) => {
                    let indices = raw::slice(
                        mapped.p_color_attachment_input_indices,
                        mapped.color_attachment_count,
                    );
                    Some(indices.get(at).copied().unwrap_or(at as u32))
                }
                Place::Depth => mapped.p_depth_input_attachment_index.as_ref().copied(),
                Place::Stencil => mapped.p_stencil_input_attachment_index.as_ref().copied(),
            }
        };
        (index != Some(vk::ATTACHMENT_UNUSED)).then_some(index)
    }

    /// The render pass object and subpass that the driver gets in place of the application's.
    pub(super) fn own_pass(
        &self,
        target: &DrawnPass,
    ) -> VkResult<Option<(Arc<OwnRenderPass>, u32)>> {
        let objects = &self.pipelines.objects;
        Ok(match target {
            DrawnPass::InputAttachmentPass => self
                .info
                .render_pass
                .as_ref()
                .and_then(|(pass, index)| Some((pass.readable.clone()?, *index))),
            DrawnPass::Rendering(formats)
                if objects.dynamic_rendering() == DynamicRendering::RenderPasses =>
            {
                Some((conversion::compatible(objects, formats, true)?, 0))
            }
            DrawnPass::Converted(formats) => {
                Some((conversion::compatible(objects, formats, false)?, 0))
            }
            _ => None,
        })
    }
}
