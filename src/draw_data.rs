//! The values that the layer hands to rewritten shaders with each draw.

/// Where a pass finds its share of the layer's one uniform block of per-draw data.
///
/// A share is a whole number of 16-byte vectors. Several passes over one module each declare a
/// block of their own at this binding, with [`Editor::draw_block`](crate::editor::Editor::draw_block).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DrawData {
    /// The block's descriptor set.
    pub set: u32,
    /// The block's binding.
    pub binding: u32,
    /// Where the share starts, in bytes: a multiple of [`ALIGNMENT`](Self::ALIGNMENT).
    pub offset: u32,
}

impl DrawData {
    /// The bytes in a vector of four words.
    pub const ALIGNMENT: u32 = 16;
}
