//! What a pass draws to, and the layouts and barriers that reading it takes.

use std::fmt;

use crate::vk::PipelineStageFlags as Stages;
use crate::vk::{self, AccessFlags as Access, ImageAspectFlags as Aspects, ImageLayout as Layout};

/// What a subpass draws to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Subpass {
    pub colors: Vec<Option<AttachmentUse>>,
    pub depth: Option<AttachmentUse>,
    pub stencil: Option<AttachmentUse>,
    pub view_mask: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AttachmentUse {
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
    /// Its bit in a set of places.
    pub fn bit(self) -> u64 {
        match self {
            Self::Depth => 1,
            Self::Stencil => 2,
            Self::Color(index) => 4_u64.checked_shl(index as u32).unwrap_or(0),
        }
    }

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
    pub fn targets(&self) -> impl Iterator<Item = &AttachmentUse> {
        self.colors.iter().chain([&self.depth, &self.stencil]).flatten()
    }

    pub fn target(&self, place: Place) -> Option<AttachmentUse> {
        match place {
            Place::Color(index) => *self.colors.get(index)?,
            Place::Depth => self.depth,
            Place::Stencil => self.stencil,
        }
    }
}

/// The attachments of a subpass or of dynamic rendering, as far as a pipeline must suit them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Formats {
    pub colors: Vec<vk::Format>,
    pub depth: vk::Format,
    pub stencil: vk::Format,
    pub samples: vk::SampleCountFlags,
    pub view_mask: u32,
    /// Only a pass knows it, and only where that becomes a render pass object.
    pub extras: Extras,
}

/// What makes render pass objects incompatible, and is not in a pipeline for dynamic rendering.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Extras {
    /// With `VK_EXT_multisampled_render_to_single_sampled`, the [bits](Place::bit) of the attachments
    /// that have one sample.
    pub single_sampled: Option<u64>,
    pub density_map: Option<vk::Format>,
    /// With the size of its texels.
    pub shading_rate: Option<(vk::Format, vk::Extent2D)>,
}

impl Formats {
    /// `UNDEFINED` where nothing is attached.
    pub fn of(&self, place: Place) -> vk::Format {
        match place {
            Place::Color(index) => self.colors.get(index).copied().unwrap_or_default(),
            Place::Depth => self.depth,
            Place::Stencil => self.stencil,
        }
    }

    pub fn has(&self, place: Place) -> bool {
        self.of(place) != vk::Format::UNDEFINED
    }

    /// The subpass that dynamic rendering amounts to; `layout` gives each slot's. Which input
    /// attachment is which is for the pipeline to say.
    pub(crate) fn as_subpass(&self, layout: impl Fn(usize) -> Layout) -> Subpass {
        let (count, multisampled) =
            (self.colors.len(), self.samples != vk::SampleCountFlags::TYPE_1);
        let target = |slot, place| {
            self.has(place).then(|| AttachmentUse {
                slot,
                input: None,
                layout: layout(slot),
                multisampled,
            })
        };
        Subpass {
            colors: (0..count).map(|slot| target(slot, Place::Color(slot))).collect(),
            depth: target(count, Place::Depth),
            stencil: target(count + 1, Place::Stencil),
            view_mask: self.view_mask,
        }
    }

    /// A pass with no attachment has no sample count to differ in.
    pub fn with_samples(mut self, samples: vk::SampleCountFlags) -> Self {
        let defined = |format: &vk::Format| *format != vk::Format::UNDEFINED;
        let any = self.colors.iter().chain([&self.depth, &self.stencil]).any(defined)
            && !samples.is_empty();
        self.samples = if any { samples } else { vk::SampleCountFlags::TYPE_1 };
        self
    }
}

/// The aspects of a format that can be an attachment.
pub fn aspects(format: vk::Format) -> Aspects {
    match format {
        vk::Format::UNDEFINED => Aspects::empty(),
        _ => crate::FormatFacts::of(format).aspects(),
    }
}

/// Whether a layout allows nothing but use as an attachment.
pub fn is_attachment_only(layout: Layout) -> bool {
    matches!(
        layout,
        Layout::COLOR_ATTACHMENT_OPTIMAL
            | Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL
            | Layout::DEPTH_ATTACHMENT_OPTIMAL
            | Layout::STENCIL_ATTACHMENT_OPTIMAL
            | Layout::ATTACHMENT_OPTIMAL
    )
}

/// Whether a draw may both write an attachment in this layout and read it in a shader.
pub fn allows_feedback_loop(layout: Layout) -> bool {
    matches!(
        layout,
        Layout::GENERAL
            | Layout::ATTACHMENT_FEEDBACK_LOOP_OPTIMAL_EXT
            | Layout::RENDERING_LOCAL_READ_KHR
            | Layout::SHARED_PRESENT_KHR
    )
}

pub fn is_read_only(layout: Layout) -> bool {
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
        _ => !is_attachment_only(layout),
    }
}

/// One side of a dependency between uses of attachments, reading them as inputs included.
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
