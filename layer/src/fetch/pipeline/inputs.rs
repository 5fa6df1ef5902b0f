//! Which input attachment serves each of a shader's reads.

use std::ffi::c_void;

use vkmend::fetch::{Attachment, Usage};
use vkmend_policy::driver::Order;

use super::Read;
use crate::fetch::pass::{Place, Subpass};
use crate::frame::{chain, raw};
use crate::vk;

/// A read that has an attachment. Its set and binding are still to be given.
pub struct Served {
    pub read: Read,
    pub attachment: Attachment,
    pub index: Option<u32>,
    pub multisampled: bool,
}

/// How a pipeline for local read numbers its attachments. An empty list is the identity.
#[derive(Default)]
pub struct Mapping<'a> {
    locations: &'a [u32],
    colors: &'a [u32],
    depth: Option<u32>,
    stencil: Option<u32>,
}

impl Mapping<'_> {
    /// # Safety
    ///
    /// `head` must be the chain of a pipeline's create info.
    pub unsafe fn new(head: *const c_void) -> Self {
        let mut mapping = Self::default();
        // SAFETY: as the caller promises.
        unsafe {
            if let Some(it) = chain::find::<vk::RenderingAttachmentLocationInfoKHR>(head) {
                mapping.locations =
                    raw::slice(it.p_color_attachment_locations, it.color_attachment_count);
            }
            if let Some(it) = chain::find::<vk::RenderingInputAttachmentIndexInfoKHR>(head) {
                mapping.colors =
                    raw::slice(it.p_color_attachment_input_indices, it.color_attachment_count);
                mapping.depth = it.p_depth_input_attachment_index.as_ref().copied();
                mapping.stencil = it.p_stencil_input_attachment_index.as_ref().copied();
            }
        }
        mapping
    }

    fn index(&self, place: Place) -> Option<u32> {
        match place {
            Place::Color(index) => Some(self.colors.get(index).copied().unwrap_or(index as u32)),
            Place::Depth => self.depth,
            Place::Stencil => self.stencil,
        }
    }
}

/// Serves the reads of attachments that the subpass has; the others are undefined, and get zero.
/// `local_read` is `None` in a render pass object. The result is in order of places.
pub fn serve(
    usage: &Usage,
    subpass: &Subpass,
    local_read: Option<&Mapping>,
    order: Order,
) -> Result<Vec<Served>, String> {
    let mut served = Vec::new();
    for read in &usage.reads {
        let attachment = read.attachment;
        // VUID-VkGraphicsPipelineCreateInfo-flags-06591
        let late_tests = !usage.early_fragment_tests;
        let (place, written, driver_orders) = match attachment {
            Attachment::Depth => (Place::Depth, true, order.depth && late_tests),
            Attachment::Stencil => (Place::Stencil, true, order.stencil && late_tests),
            Attachment::Color(location) => {
                let index = match local_read.map_or(&[][..], |mapping| mapping.locations) {
                    [] => Some(location as usize),
                    locations => locations.iter().position(|&mapped| mapped == location),
                };
                let Some(index) = index else { continue };
                (
                    Place::Color(index),
                    usage.written.checked_shr(location).is_some_and(|bits| bits & 1 != 0),
                    order.color,
                )
            }
        };
        let Some(target) = subpass.target(place) else { continue };
        let index = match local_read.map(|mapping| mapping.index(place)) {
            Some(Some(vk::ATTACHMENT_UNUSED)) => {
                return Err(format!(
                    "it reads {attachment}, which its input attachment indices \
                                    leave unused"
                ));
            }
            Some(index) => index,
            None => Some(target.input.ok_or_else(|| {
                format!(
                    "it reads {attachment}, for which maxPerStageDescriptorInputAttachments \
                         leaves no room in the subpass"
                )
            })?),
        };
        let overwritable =
            vk::ColorComponentFlags::from_raw(if written { read.components.into() } else { 0 });
        let read = Read { place, overwritable, coherent: read.coherent, driver_orders };
        let at = served.partition_point(|other: &Served| other.read.place < place);
        served.insert(at, Served { read, attachment, index, multisampled: target.multisampled });
    }
    Ok(served)
}
