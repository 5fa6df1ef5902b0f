//! What the draws of a render pass instance need to know of it.

use std::sync::Arc;

use super::Commands;
use crate::objects::attachments::{Formats, Place, Subpass, allows_reads};
use crate::objects::images::View;
use crate::objects::render_passes::{OwnRenderPass, RenderPass};
use crate::pipeline::variants::DrawnPass;
use crate::vk;

#[derive(Clone, Default)]
pub struct Pass {
    /// The application's render pass object; `None` for dynamic rendering.
    pub object: Option<Arc<RenderPass>>,
    /// The render pass object that the driver has in place of the application's pass, if any.
    pub own: Option<Arc<OwnRenderPass>>,
    /// What its pipelines must be built for.
    pub target: DrawnPass,
    pub index: u32,
    /// `None` if no draw can read its attachments.
    pub readable: Option<Readable>,
    /// That of dynamic rendering.
    pub view_mask: u32,
}

impl Pass {
    /// The [bits](Place::bit) of the attachments that no input attachment may name.
    #[inline(always)]
    pub fn unreadable(&self) -> u64 {
        self.readable.as_ref().map_or(u64::MAX, |it| it.unreadable)
    }

    /// Its formats, if it is dynamic rendering and the driver has a render pass object.
    pub fn converted(&self) -> Option<&Formats> {
        self.target.formats().filter(|_| self.own.is_some()).map(|it| &**it)
    }

    pub fn view_mask(&self) -> u32 {
        let formats = self.object.as_ref().and_then(|it| it.formats.get(self.index as usize));
        formats.map_or(self.view_mask, |it| it.view_mask)
    }
}

#[derive(Clone)]
pub struct Readable {
    pub subpass: Arc<Subpass>,
    /// By slot.
    pub views: Vec<Option<Arc<View>>>,
    /// As [`Pass::unreadable`] gives it.
    pub unreadable: u64,
    /// With local read, the layouts to undo at the end.
    pub transitions: Vec<vk::ImageMemoryBarrier<'static>>,
}

impl Readable {
    /// `None` if an attachment lacks the usage, as one of a swapchain may.
    pub fn of_object(
        commands: &Commands,
        object: &OwnRenderPass,
        views: &[vk::ImageView],
    ) -> Option<Self> {
        let views: Vec<_> = views.iter().map(|&view| commands.objects.views.get(view)).collect();
        let inputs =
            object.subpasses.iter().flat_map(|it| it.targets()).filter(|it| it.input.is_some());
        let inputs: Vec<_> = inputs.filter_map(|input| views.get(input.slot)?.as_ref()).collect();
        if inputs
            .iter()
            .any(|view| !view.image.usage.contains(vk::ImageUsageFlags::INPUT_ATTACHMENT))
        {
            return None;
        }
        Some(Self {
            subpass: object.subpasses[0].clone(),
            views,
            unreadable: 0,
            transitions: Vec::new(),
        })
    }

    /// Call it as each subpass begins.
    pub fn find_unreadable(&mut self) {
        let colors = (0..self.subpass.colors.len()).map(Place::Color);
        let is_unreadable = |place: &Place| {
            (self.attachment(*place)).is_some_and(|(layout, view)| {
                !view.is_readable() || !allows_reads(layout, place.aspect())
            })
        };
        let unreadable = colors.chain([Place::Depth, Place::Stencil]).filter(is_unreadable);
        self.unreadable = unreadable.fold(0, |all, place| all | place.bit());
    }

    /// The layout and the view of an attachment of the current subpass.
    pub fn attachment(&self, place: Place) -> Option<(vk::ImageLayout, &View)> {
        let target = self.subpass.target(place)?;
        Some((target.layout, self.views.get(target.slot)?.as_deref()?))
    }
}
