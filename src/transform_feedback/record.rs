//! The words that tell the shaders where one drawing command captures to.
//!
//! A record is a header of [`HEADER_WORDS`], and then [`DRAW_WORDS`] for each `DrawIndex`. Each other
//! constant is the place of a field in one of those. The header's words from [`FREE`] on are not
//! read by the pass.

/// For each buffer, the word of its descriptor at which the command's first vertex goes.
pub const STARTS: u32 = 0;
/// For each stream of a geometry shader, how many primitives the buffers have room for.
pub const ROOM: u32 = 4;
/// A bit for each buffer that is bound.
pub const BOUND: u32 = 8;
/// The vertices of the topology's first primitive.
pub const SIZE: u32 = 9;
/// The vertices from the start of one primitive to the start of the next.
pub const STEP: u32 = 10;
/// The vertices that are captured of each primitive.
pub const CORNERS: u32 = 11;
/// Which corner each vertex of a primitive is, as [`order`] packs it.
pub const ORDER: u32 = 12;
/// The corner that the centre of a fan is, or [`NO_CORNER`].
pub const CENTRE: u32 = 13;
/// The entries of the table. A geometry shader has as many for each stream.
///
/// A vertex shader has none unless the draw is indexed. Then they are a power of two, at least an eighth of the nodes, and are the
/// heads of a hash table's chains, by index plus `DrawIndex` times [`DRAW_HASH`]. After them come
/// [`NODE_WORDS`] for each corner of each primitive: its index, the next node, and a zero. A chain
/// numbers the nodes from 1, and ends at 0.
pub const ENTRIES: u32 = 14;
/// The number of a primitive, shifted right by this, is its entry.
pub const SHIFT: u32 = 15;
/// The first word of the header that the pass does not read.
pub const FREE: u32 = 16;
/// The length of the header.
pub const HEADER_WORDS: u32 = 64;

/// The draw's first vertex, or its vertex offset if it is indexed.
pub const FIRST_VERTEX: u32 = 0;
/// The draw's first instance.
pub const FIRST_INSTANCE: u32 = 1;
/// The primitives in each instance. Before a geometry shader, it may be more.
pub const PRIMITIVES: u32 = 2;
/// The entries or the nodes that the earlier draws take.
pub const FIRST_ENTRY: u32 = 3;
/// How many instances a vertex shader captures anything of.
pub const INSTANCES: u32 = 4;
/// How many primitives a vertex shader captures.
pub const WRITTEN: u32 = 5;
/// How many primitives it has captured in the earlier draws.
pub const WRITTEN_BEFORE: u32 = 6;
/// The length of a draw's part.
pub const DRAW_WORDS: u32 = 8;

/// The length of a node of the hash table.
pub const NODE_WORDS: u32 = 3;
/// Spreads the draws of one command over the hash table.
pub const DRAW_HASH: u32 = 0x9e37_79b9;
/// Stands for a vertex that is not captured, as an adjacent one is not.
pub const NO_CORNER: u32 = 3;

/// The [`ORDER`] of a topology, from the vertices of an even and of an odd primitive that are its
/// corners from `first` on. Each is counted from the primitive's start, and is below 8.
pub fn order(first: u32, even: &[u32], odd: &[u32]) -> u32 {
    let corners = [(0, even), (16, odd)].into_iter().flat_map(|(shift, vertices)| {
        (first..).zip(vertices).map(move |(corner, at)| (corner, shift + 2 * at))
    });
    corners.fold(u32::MAX, |all, (corner, shift)| all & !(NO_CORNER << shift) | corner << shift)
}
