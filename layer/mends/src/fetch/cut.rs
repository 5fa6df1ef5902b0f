//! How a draw is cut into single primitives, so that a barrier can stand between any two.
//!
//! The index buffer cannot be read while recording, so no method looks at it here.

use vkmend::cut::{Piece, Uses};
use vkmend_runtime::draw::Draw;
use vkmend_runtime::vk::PrimitiveTopology as Topology;

/// The most vertices that repeating the draws of one call may come to. The work grows with the
/// square of a draw's length, a tiler keeps the results of it all, and a slow GPU gets reset.
pub const MAX_REPEATED_VERTICES: u64 = 1 << 21;

/// The most primitives, of all instances, that one call is cut into. Each costs a draw and a
/// barrier of command memory.
pub const MAX_PIECES: u64 = 1 << 20;

/// The most indices in a draw that gets a list: see `list.comp`.
pub const MAX_LISTED_INDICES: u32 = 4_000_000;

/// How a variant differs from the pipeline that the application holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VariantKey {
    /// Front and back are swapped, for the odd triangles of a cut strip.
    pub flipped: bool,
    pub pieces: Pieces,
}

/// What the shaders are told about the piece of a cut draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pieces {
    Nothing,
    /// What to add to built-ins.
    Offsets,
    /// That, and the one primitive to keep.
    Selection,
}

impl VariantKey {
    /// `None` for the application's own.
    pub fn word(self) -> Option<u64> {
        Some((self.pieces as u64) << 1 | u64::from(self.flipped)).filter(|&word| word != 0)
    }
}

impl From<&[u64]> for VariantKey {
    fn from(key: &[u64]) -> Self {
        let word = key.first().copied().unwrap_or(0) as usize;
        Self {
            flipped: word & 1 != 0,
            pieces: [Pieces::Nothing, Pieces::Offsets, Pieces::Selection][word >> 1],
        }
    }
}

/// How vertices become primitives.
#[derive(Clone, Copy, Debug, Default)]
pub struct Assembly {
    pub topology: Topology,
    pub restart: bool,
    pub stippled: bool,
    pub last_provokes: bool,
}

/// All that decides the method, besides the draws.
#[derive(Clone, Copy, Default)]
pub struct Situation {
    pub assembly: Assembly,
    pub uses: Uses,
    /// Culling or the stencil test depends on which way a triangle faces.
    pub tests_facing: bool,
    /// Some per-instance attribute has a divisor other than one.
    pub divisors: bool,
    pub can_flip: bool,
    /// The shaders can be told about each piece.
    pub can_pass_data: bool,
    /// The fragment shader can also discard all primitives but one.
    pub can_select: bool,
    /// The GPU can list each draw's primitives before the pass.
    pub can_list: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Each primitive's own run of vertices is drawn. In a strip of triangles every other one then
    /// winds the wrong way, which `flip` makes up for where it would show.
    Windows { flip: bool },
    /// A fan with no indices is drawn through the layer's, three at a time.
    FanIndices,
    /// Each primitive is drawn through its own indices in a list that the GPU has made.
    Listed,
    /// The draw is repeated, and the fragment shader keeps one `PrimitiveId` each time.
    Select { restart: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    pub method: Method,
    pub pieces: Pieces,
    /// Instances are reached by moving the vertex buffers, since `firstInstance` ignores divisors.
    pub moves_buffers: bool,
    pub shape: PrimitiveShape,
}

/// The vertices in a primitive, and from the start of one to the start of the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PrimitiveShape {
    pub size: u32,
    pub step: u32,
}

impl Assembly {
    pub fn shape(&self) -> PrimitiveShape {
        let (size, step) = match self.topology {
            Topology::POINT_LIST => (1, 1),
            Topology::LINE_LIST => (2, 2),
            Topology::LINE_STRIP => (2, 1),
            Topology::TRIANGLE_STRIP | Topology::TRIANGLE_FAN => (3, 1),
            Topology::LINE_LIST_WITH_ADJACENCY => (4, 4),
            Topology::LINE_STRIP_WITH_ADJACENCY => (4, 1),
            Topology::TRIANGLE_LIST_WITH_ADJACENCY => (6, 6),
            Topology::TRIANGLE_STRIP_WITH_ADJACENCY => (6, 2),
            _ => (3, 3),
        };
        PrimitiveShape { size, step }
    }

    /// The corners of an odd triangle that change places to turn it over and keep its provoking
    /// vertex.
    pub fn swapped_corners(&self) -> [u32; 2] {
        let step = self.shape().step;
        match [Topology::TRIANGLE_STRIP, Topology::TRIANGLE_STRIP_WITH_ADJACENCY]
            .contains(&self.topology)
        {
            true if self.last_provokes => [0, step],
            true => [step, 2 * step],
            false => [0, 0],
        }
    }
}

impl PrimitiveShape {
    /// With primitive restart, this is only the most there can be.
    pub fn primitives(self, vertices: u32) -> u32 {
        vertices.checked_sub(self.size).map_or(0, |rest| rest / self.step + 1)
    }
}

/// One primitive of one instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    pub draw: Draw,
    pub flipped: bool,
    pub piece: Piece,
}

/// `Ok(None)` if the draws hold one primitive at most; `Err` says why they cannot be cut.
pub fn plan(situation: &Situation, draws: &[Draw]) -> Result<Option<Plan>, &'static str> {
    let Situation { assembly: state, uses, .. } = *situation;
    let shape = state.shape();
    let primitives =
        |draw: &Draw| u64::from(shape.primitives(draw.count)) * u64::from(draw.instances);
    let repeated = |draw: &Draw| primitives(draw) * u64::from(draw.count);
    match draws.iter().map(primitives).fold(0, u64::saturating_add) {
        0 | 1 => return Ok(None),
        2..=MAX_PIECES => {}
        _ => return Err("a draw has more than 1,048,576 primitives"),
    }
    let longest = draws.iter().map(|draw| draw.count).max().unwrap_or(0);
    let indexed = draws[0].vertex_offset.is_some();
    let instanced = draws[0].instances > 1;
    let several = shape.primitives(longest) > 1;

    let method = match several {
        true => method(situation, shape, indexed),
        // A restart could still shift the one primitive within its draw.
        false if state.restart && indexed && longest > shape.size => {
            method_from_indices(situation, indexed)
        }
        false => Method::Windows { flip: false },
    };
    let moves_buffers = instanced && situation.divisors;
    let told = (uses.primitive_id && several)
        || (uses.base_vertex && several && !indexed && matches!(method, Method::Windows { .. }))
        || (uses.draw_index && draws.len() > 1)
        || (instanced && if moves_buffers { uses.instance_index } else { uses.base_instance });
    let pieces = match method {
        Method::Listed if longest > MAX_LISTED_INDICES => {
            return Err("a draw with restarts has more than 4,000,000 indices");
        }
        Method::Select { .. } if !situation.can_select || !situation.can_pass_data => {
            return Err(
                "it has no list of its primitives, and picking them out takes the geometryShader \
                 feature, a free uniform buffer, late fragment tests and no transform feedback",
            );
        }
        Method::Select { .. }
            if draws.iter().map(repeated).sum::<u64>() > MAX_REPEATED_VERTICES =>
        {
            return Err(
                "repeating a draw for each primitive would take more than 2,097,152 vertices",
            );
        }
        Method::Select { .. } => Pieces::Selection,
        _ if told && !situation.can_pass_data => {
            return Err(
                "keeping its built-ins right takes a free uniform buffer and no transform feedback",
            );
        }
        _ if told => Pieces::Offsets,
        _ => Pieces::Nothing,
    };
    Ok(Some(Plan { method, pieces, moves_buffers, shape }))
}

fn method(situation: &Situation, shape: PrimitiveShape, indexed: bool) -> Method {
    let Situation { assembly: state, uses, can_flip, tests_facing, .. } = *situation;
    let restart = state.restart && indexed;
    let facing_shows = tests_facing || uses.front_facing;
    let from_indices = method_from_indices(situation, indexed);
    match state.topology {
        // The pattern runs on from one segment to the next.
        Topology::LINE_STRIP | Topology::LINE_STRIP_WITH_ADJACENCY if state.stippled => {
            Method::Select { restart }
        }
        // How many primitives came before depends on the restarts.
        _ if restart && uses.primitive_id => from_indices,
        Topology::TRIANGLE_FAN if indexed => from_indices,
        Topology::TRIANGLE_FAN => Method::FanIndices,
        Topology::TRIANGLE_STRIP | Topology::TRIANGLE_STRIP_WITH_ADJACENCY => {
            let vertex_order_shows = uses.barycentrics || uses.transform_feedback;
            // After a restart nobody knows which triangles are odd, nor where adjacent ones begin.
            if vertex_order_shows
                || (facing_shows && (restart || !can_flip))
                || (restart && shape.step > 1)
            {
                return from_indices;
            }
            Method::Windows { flip: facing_shows }
        }
        _ if restart && shape.step > 1 => from_indices,
        _ => Method::Windows { flip: false },
    }
}

/// For a draw whose primitives are not plain runs of its vertices.
fn method_from_indices(
    &Situation { assembly: state, can_list, .. }: &Situation,
    indexed: bool,
) -> Method {
    let restart = state.restart && indexed;
    match can_list && (restart || (indexed && state.topology == Topology::TRIANGLE_FAN)) {
        true => Method::Listed,
        false => Method::Select { restart },
    }
}

impl Plan {
    /// The layer's indices for a draw that is cut by [`Method::FanIndices`].
    pub fn fan_indices(&self, draw: &Draw) -> Vec<u32> {
        (0..self.shape.primitives(draw.count)).flat_map(|index| [0, index + 1, index + 2]).collect()
    }

    /// The primitives of one instance of the draw that is number `draw_index` in its call.
    pub fn cuts(self, draw: Draw, draw_index: u32, instance: u32) -> impl Iterator<Item = Cut> {
        let PrimitiveShape { size, step } = self.shape;
        let mut whole = Cut {
            draw: Draw { instances: 1, ..draw },
            flipped: false,
            piece: Piece { only_primitive: -1, draw_index: draw_index as i32, ..Piece::default() },
        };
        if self.moves_buffers {
            whole.piece.instance_index = instance as i32;
        } else {
            whole.draw.first_instance = draw.first_instance.wrapping_add(instance);
            whole.piece.base_instance = (instance as i32).wrapping_neg();
        }
        (0..self.shape.primitives(draw.count)).map(move |index| {
            let (mut cut, start) = (whole, index * step);
            match self.method {
                Method::Windows { flip } => {
                    cut.draw =
                        Draw { first: draw.first.wrapping_add(start), count: size, ..cut.draw };
                    cut.flipped = flip && index % 2 == 1;
                    cut.piece.primitive_id = index as i32;
                    if draw.vertex_offset.is_none() {
                        cut.piece.base_vertex = (start as i32).wrapping_neg();
                    }
                }
                Method::FanIndices => {
                    cut.draw = Draw {
                        first: index * 3,
                        count: 3,
                        vertex_offset: Some(draw.first as i32),
                        ..cut.draw
                    };
                    cut.piece.primitive_id = index as i32;
                }
                Method::Listed => {
                    cut.draw = Draw { first: index * size, count: size, ..cut.draw };
                    cut.piece.primitive_id = index as i32;
                }
                Method::Select { restart } => {
                    cut.draw.count = if restart { draw.count } else { start + size };
                    cut.piece.only_primitive = index as i32;
                }
            }
            cut
        })
    }
}

#[cfg(test)]
mod tests;
