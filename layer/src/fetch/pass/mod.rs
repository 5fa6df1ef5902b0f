//! Render passes in which every attachment can be read.
//!
//! [`amend`] decides what a render pass becomes, for the application's [`objects`] and for those
//! that stand in for dynamic rendering ([`convert`]). [`local_read`] needs none.

mod amend;
pub mod convert;
pub mod local_read;
pub mod objects;
pub mod rendering;

use std::fmt;
use std::sync::Arc;

pub use convert::Conversions;

use super::next::Owned;
use crate::vk::PipelineStageFlags as Stages;
use crate::vk::{self, AccessFlags as Access, ImageAspectFlags as Aspects, ImageLayout as Layout};

pub struct RenderPass {
    pub object: Owned<vk::RenderPass>,
    pub subpasses: Vec<Arc<Subpass>>,
    /// Its draws may write indices for later ones, so no list can be made before it.
    pub feeds_indices: bool,
}

/// A framebuffer that is not imageless.
pub struct Framebuffer {
    pub views: Vec<vk::ImageView>,
}

/// What a subpass draws to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Subpass {
    pub colors: Vec<Option<Target>>,
    pub depth: Option<Target>,
    pub stencil: Option<Target>,
    pub view_mask: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Target {
    /// Its place among the views of the render pass instance.
    pub slot: usize,
    /// Its place among the subpass's input attachments, if the driver's limit left one.
    pub input: Option<u32>,
    pub layout: Layout,
    pub multisampled: bool,
}

/// One attachment of a subpass. Colours count by attachment, not by shader location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Color(usize),
    Depth,
    Stencil,
}

impl Place {
    pub fn aspect(self) -> Aspects {
        match self {
            Self::Color(_) => Aspects::COLOR,
            Self::Depth => Aspects::DEPTH,
            Self::Stencil => Aspects::STENCIL,
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Color(index) => write!(f, "colour attachment {index}"),
            Self::Depth => f.write_str("the depth attachment"),
            Self::Stencil => f.write_str("the stencil attachment"),
        }
    }
}

impl Subpass {
    pub fn target(&self, place: Place) -> Option<Target> {
        match place {
            Place::Color(index) => *self.colors.get(index)?,
            Place::Depth => self.depth,
            Place::Stencil => self.stencil,
        }
    }
}

/// What dynamic rendering has in place of a render pass that a pipeline must suit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Formats {
    pub colors: Vec<vk::Format>,
    pub depth: vk::Format,
    pub stencil: vk::Format,
    pub samples: vk::SampleCountFlags,
    pub view_mask: u32,
}

impl Formats {
    /// A pass with no attachment has no sample count to differ in.
    pub fn with_samples(mut self, samples: vk::SampleCountFlags) -> Self {
        let defined = |format: &vk::Format| *format != vk::Format::UNDEFINED;
        let any = self.colors.iter().chain([&self.depth, &self.stencil]).any(defined)
            && !samples.is_empty();
        self.samples = if any { samples } else { vk::SampleCountFlags::TYPE_1 };
        self
    }
}

/// The layout to use instead of one that allows only attachment access.
fn readable_layout(layout: Layout, instead: Layout) -> Layout {
    match layout {
        Layout::COLOR_ATTACHMENT_OPTIMAL
        | Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL
        | Layout::DEPTH_ATTACHMENT_OPTIMAL
        | Layout::STENCIL_ATTACHMENT_OPTIMAL
        | Layout::ATTACHMENT_OPTIMAL => instead,
        // The application may be sampling the image through a descriptor that names this layout.
        other => other,
    }
}

fn is_read_only(layout: Layout) -> bool {
    matches!(
        layout,
        Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL
            | Layout::DEPTH_READ_ONLY_OPTIMAL
            | Layout::STENCIL_READ_ONLY_OPTIMAL
            | Layout::READ_ONLY_OPTIMAL
    )
}

/// Whether an input attachment may read `aspect` of an image in `layout`.
pub fn allows_reads(layout: Layout, aspect: Aspects) -> bool {
    match layout {
        Layout::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL => aspect == Aspects::DEPTH,
        Layout::DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL => aspect == Aspects::STENCIL,
        _ => readable_layout(layout, Layout::GENERAL) == layout,
    }
}

/// One side of a dependency between uses of attachments, fetching included.
#[derive(Clone, Copy)]
pub struct Scope {
    pub stages: Stages,
    pub writes: Access,
    pub accesses: Access,
}

impl Scope {
    pub fn all() -> Self {
        Self::of(Aspects::COLOR | Aspects::DEPTH)
    }

    pub fn of(aspects: Aspects) -> Self {
        let (mut stages, mut writes) = (Stages::FRAGMENT_SHADER, Access::empty());
        let mut reads = Access::INPUT_ATTACHMENT_READ;
        if aspects.contains(Aspects::COLOR) {
            stages |= Stages::COLOR_ATTACHMENT_OUTPUT;
            writes |= Access::COLOR_ATTACHMENT_WRITE;
            reads |= Access::COLOR_ATTACHMENT_READ;
        }
        if aspects.intersects(Aspects::DEPTH | Aspects::STENCIL) {
            stages |= Stages::EARLY_FRAGMENT_TESTS | Stages::LATE_FRAGMENT_TESTS;
            writes |= Access::DEPTH_STENCIL_ATTACHMENT_WRITE;
            reads |= Access::DEPTH_STENCIL_ATTACHMENT_READ;
        }
        Self { stages, writes, accesses: reads | writes }
    }

    pub fn memory_barrier(self) -> vk::MemoryBarrier<'static> {
        vk::MemoryBarrier::default().src_access_mask(self.writes).dst_access_mask(self.accesses)
    }
}

/// The flags of a barrier inside a subpass (VUID-vkCmdPipelineBarrier-None-07893).
pub fn barrier_flags(view_mask: u32) -> vk::DependencyFlags {
    match view_mask.count_ones() {
        0 | 1 => vk::DependencyFlags::BY_REGION,
        _ => vk::DependencyFlags::BY_REGION | vk::DependencyFlags::VIEW_LOCAL,
    }
}
