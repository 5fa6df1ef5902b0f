//! What only `separateDepthStencilLayouts` allows.

use ash::{
    prelude::VkResult,
    vk::{self, ImageAspectFlags as Aspects, ImageLayout as Layout},
};

use super::{Known, Scope};

const FEATURE: &str = "separateDepthStencilLayouts";

impl Scope {
    pub(super) fn check_layouts(&self, layouts: impl IntoIterator<Item = Layout>) -> VkResult<()> {
        let separate = Layout::DEPTH_ATTACHMENT_OPTIMAL..=Layout::STENCIL_READ_ONLY_OPTIMAL;
        (layouts.into_iter())
            .try_for_each(|it| self.need(FEATURE, separate.contains(&it), format_args!("{it:?}")))
    }

    /// Takes each barrier as its image, its aspects and its two layouts.
    pub(super) fn check_transitions(
        &self,
        _: vk::CommandBuffer,
        mut barriers: impl Iterator<Item = (vk::Image, Aspects, [Layout; 2])>,
    ) -> VkResult<()> {
        let joint = vk::Format::D16_UNORM_S8_UINT..=vk::Format::D32_SFLOAT_S8_UINT;
        barriers.try_for_each(|(image, aspects, layouts)| {
            let is_half = [Aspects::DEPTH, Aspects::STENCIL].contains(&aspects)
                && matches!(self.recall(image), Some(Known::Texels(it, ..)) if joint.contains(&it));
            self.need(FEATURE, is_half, "a barrier on one aspect of two")?;
            self.check_layouts(layouts)
        })
    }
}
