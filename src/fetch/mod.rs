//! Framebuffer fetch as input attachment reads.

use std::fmt;

/// An attachment that a fragment shader can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Attachment {
    /// The colour attachment at this location.
    Color(u32),
    /// The depth aspect.
    Depth,
    /// The stencil aspect.
    Stencil,
}

impl fmt::Display for Attachment {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Attachment::Color(location) => write!(f, "color {location}"),
            Attachment::Depth => f.write_str("depth"),
            Attachment::Stencil => f.write_str("stencil"),
        }
    }
}

/// How an entry point reads one attachment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Read {
    /// What is read.
    pub attachment: Attachment,
    /// The components that may be used, with red as bit 0.
    pub components: u8,
    /// Whether the read must see earlier primitives without a barrier from the application.
    pub coherent: bool,
}

/// What a fragment entry point does with the attachments.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// What it may read, sorted, each attachment once.
    pub reads: Vec<Read>,
    /// A bit for each colour location that it may write.
    pub written: u32,
    /// Whether it has the `EarlyFragmentTests` execution mode.
    pub early_fragment_tests: bool,
}

/// The input attachment through which an attachment is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Input {
    /// What it reads.
    pub attachment: Attachment,
    /// Its descriptor set.
    pub set: u32,
    /// Its binding.
    pub binding: u32,
    /// Its `InputAttachmentIndex`. `None` leaves it undecorated, as local read's depth and stencil are.
    pub index: Option<u32>,
    /// Whether the attachment has more than one sample.
    pub multisampled: bool,
}

/// How the pass rewrites reads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Whether an output that is read before it is written holds the attachment's value.
    pub inout: bool,
    /// Where the attachments are bound. One that is not listed is absent, and reads as zero. With
    /// `None`, the pass binds them all, single-sampled, in the first set after the module's own.
    pub inputs: Option<Vec<Input>>,
}
