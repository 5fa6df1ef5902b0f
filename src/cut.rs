//! Keeps built-ins right when the layer cuts a draw into single primitives.

/// What an entry point depends on that cutting a draw would change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Uses {
    /// It reads `PrimitiveId`.
    pub primitive_id: bool,
    /// It reads `FrontFacing`.
    pub front_facing: bool,
    /// It reads barycentric coordinates or per-vertex inputs, which depend on the order of vertices.
    pub barycentrics: bool,
    /// It reads `BaseVertex`.
    pub base_vertex: bool,
    /// It reads `BaseInstance`.
    pub base_instance: bool,
    /// It reads `DrawIndex`.
    pub draw_index: bool,
    /// It reads `InstanceIndex`.
    pub instance_index: bool,
    /// It has the `Xfb` execution mode.
    pub transform_feedback: bool,
}

/// The stages of a draw that can be cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    /// A vertex shader.
    Vertex,
    /// A fragment shader.
    Fragment,
}

/// Which entry point to rewrite, and where it finds its [`Piece`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// The entry point's stage.
    pub stage: Stage,
    /// The entry point's name.
    pub entry_point: String,
    /// The descriptor set of the uniform block.
    pub set: u32,
    /// The binding of the uniform block.
    pub binding: u32,
    /// Whether a fragment shader first discards all but [`Piece::only_primitive`]. This needs the
    /// `Geometry` capability.
    pub select: bool,
}

/// The uniform block that describes one piece of a draw. Each field but the first is added to the
/// built-in of its name.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Piece {
    /// With [`Options::select`], the driver's `PrimitiveId` to keep, or a negative number for all.
    pub only_primitive: i32,
    /// Added to `PrimitiveId`.
    pub primitive_id: i32,
    /// Added to `BaseVertex`.
    pub base_vertex: i32,
    /// Added to `BaseInstance`.
    pub base_instance: i32,
    /// Added to `DrawIndex`.
    pub draw_index: i32,
    /// Added to `InstanceIndex`.
    pub instance_index: i32,
}
