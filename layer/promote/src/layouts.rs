//! `VK_IMAGE_LAYOUT_ATTACHMENT_OPTIMAL` and `VK_IMAGE_LAYOUT_READ_ONLY_OPTIMAL`, as the layouts that
//! they mean for one kind of image.

use vkmend_vk::format::FormatFacts;
use vkmend_vk::vk::{self, ImageAspectFlags as Aspects, ImageLayout as Layout};

/// What a layout applies to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Color,
    /// Whichever of depth and stencil an image has, or a barrier or a view names.
    DepthStencil,
    /// Depth, beside a layout for [`Self::Stencil`].
    Depth,
    Stencil,
}

impl Subject {
    pub fn of_aspects(aspects: Aspects) -> Self {
        match aspects.intersects(Aspects::DEPTH | Aspects::STENCIL) {
            true => Self::DepthStencil,
            false => Self::Color,
        }
    }

    pub fn of_format(format: vk::Format) -> Self {
        Self::of_aspects(FormatFacts::of(format).aspects())
    }

    /// What an attachment's own layout applies to, where its chain has another for stencil.
    pub fn beside_stencil_layout(self) -> Self {
        if self == Self::Color { self } else { Self::Depth }
    }

    pub fn layout(self, layout: Layout) -> Layout {
        let [attachment, read_only] = match self {
            Self::Color => [Layout::COLOR_ATTACHMENT_OPTIMAL, Layout::SHADER_READ_ONLY_OPTIMAL],
            Self::DepthStencil => {
                [Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL, Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL]
            }
            Self::Depth => [Layout::DEPTH_ATTACHMENT_OPTIMAL, Layout::DEPTH_READ_ONLY_OPTIMAL],
            Self::Stencil => {
                [Layout::STENCIL_ATTACHMENT_OPTIMAL, Layout::STENCIL_READ_ONLY_OPTIMAL]
            }
        };
        match layout {
            Layout::ATTACHMENT_OPTIMAL => attachment,
            Layout::READ_ONLY_OPTIMAL => read_only,
            other => other,
        }
    }

    pub fn lower(self, layout: &mut Layout) {
        *layout = self.layout(*layout);
    }
}

pub fn is_generic(layout: Layout) -> bool {
    matches!(layout, Layout::ATTACHMENT_OPTIMAL | Layout::READ_ONLY_OPTIMAL)
}

pub fn is_external(family: u32) -> bool {
    matches!(family, vk::QUEUE_FAMILY_EXTERNAL | vk::QUEUE_FAMILY_FOREIGN_EXT)
}
