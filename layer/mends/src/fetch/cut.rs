//! How a draw is cut into single primitives, so that a barrier can stand between any two.
//!
//! The index buffer cannot be read while recording, so no method looks at it here.

use vkmend::cut::{Geometry, Output, Piece, Uses};
use vkmend_runtime::draw::Draw;
use vkmend_runtime::vk::PrimitiveTopology as Topology;

/// The most vertices that repeating the draws of one call may come to. The work grows with the
/// square of a draw's length, a tiler keeps the results of it all, and a slow GPU gets reset.
pub const MAX_REPEATED_VERTICES: u64 = 1 << 21;

/// The most draws that one call is cut into. Each costs a barrier too, in command memory.
pub const MAX_PIECES: u64 = 1 << 20;

/// The most indices in a draw that gets a list: see `list.comp`.
pub const MAX_LISTED_INDICES: u32 = 4_000_000;

/// How a variant differs from the pipeline that the application holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CutKey {
    /// Front and back are swapped, for the odd triangles of a cut strip.
    pub flipped: bool,
    pub pieces: Pieces,
}

/// What the shaders are told about the piece of a cut draw. Each serves for those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pieces {
    Nothing,
    /// What to add to built-ins.
    Offsets,
    /// That, and the one primitive to keep.
    Selection,
}

impl CutKey {
    pub fn word(self) -> u64 {
        (self.pieces as u64) << 1 | u64::from(self.flipped)
    }

    pub fn from_word(word: u64) -> Self {
        let pieces = [Pieces::Nothing, Pieces::Offsets, Pieces::Selection][word as usize >> 1];
        Self { flipped: word & 1 != 0, pieces }
    }
}

/// How vertices become primitives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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
    /// The geometry or fragment shader can drop all primitives but one.
    pub can_select: bool,
    /// The GPU can list each draw's primitives before the pass.
    pub can_list: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Each primitive's own run of vertices is drawn. In a strip of triangles every other one then
    /// winds the wrong way, which `flip` makes up for where it would show.
    Windows { flip: bool },
    /// A fan or strip with no indices is drawn through the layer's, a primitive at a time.
    OwnIndices,
    /// Each primitive is drawn through its own indices in a list that the GPU has made.
    Listed,
    /// Each primitive of a strip is drawn with those beside it, and a shader keeps only that one.
    Neighbors,
    /// The draw is repeated, and a shader keeps one `PrimitiveId` each time.
    Select { restart: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cutting {
    pub method: Method,
    pub pieces: Pieces,
    /// Instances are reached by moving the vertex buffers, since `firstInstance` ignores divisors.
    pub moves_buffers: bool,
    pub assembly: Assembly,
    pub outputs: Outputs,
}

/// The times that each input primitive is drawn: once for each that a geometry shader may emit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outputs {
    invocations: u32,
    /// The vertices of an invocation at which a primitive can begin.
    starts: u32,
    /// Only the shader knows which triangles are odd, so each is drawn for both front faces.
    flip: bool,
}

impl Outputs {
    fn new(geometry: Option<Geometry>, facing_shows: bool) -> Self {
        let Some(Geometry { invocations, vertices, primitive_size, .. }) = geometry else {
            return Self { invocations: 1, starts: 1, flip: false };
        };
        let starts = vertices.saturating_sub(primitive_size) + 1;
        Self { invocations, starts, flip: facing_shows && primitive_size == 3 && starts > 1 }
    }

    fn count(self) -> u64 {
        let flipped = u64::from(self.flip) * u64::from(self.starts - 1);
        u64::from(self.invocations).saturating_mul(u64::from(self.starts) + flipped)
    }

    fn each(self) -> impl Iterator<Item = Output> {
        let of_invocation = move |invocation| {
            (0..self.starts).flat_map(move |first_vertex| {
                let even = Output { invocation, first_vertex, even: true, odd: !self.flip };
                let odd = Output { even: false, odd: true, ..even };
                [Some(even), (self.flip && first_vertex > 0).then_some(odd)].into_iter().flatten()
            })
        };
        (0..self.invocations).flat_map(of_invocation)
    }
}

/// Whether the primitives of a geometry shader can be drawn one at a time. The shader runs again for
/// each, and an odd triangle of a strip gets another order of vertices.
pub fn can_cut_geometry(uses: &Uses) -> bool {
    let outputs = Outputs::new(uses.geometry, true);
    let repeats_stores = outputs.count() > 1 && uses.geometry.is_some_and(|it| it.stores);
    let shows_order = outputs.flip && (uses.transform_feedback || uses.barycentrics);
    !repeats_stores && !shows_order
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

    /// Which vertex of the draw a corner is, when one of its `count` primitives is drawn alone.
    fn vertex(&self, index: u32, count: u32, corner: u32) -> u32 {
        let (first, corners) = (index * self.shape().step, self.swapped_corners());
        let swapped = |[a, b]: [u32; 2]| match index % 2 == 1 && [a, b].contains(&corner) {
            true => a + b - corner,
            false => corner,
        };
        match self.topology {
            Topology::TRIANGLE_FAN if corner == 0 => 0,
            // Two of its adjacent vertices are its neighbours' corners.
            Topology::TRIANGLE_STRIP_WITH_ADJACENCY if corner % 2 == 1 => {
                match swapped([3, if self.last_provokes { 5 } else { 1 }]) {
                    1 if index > 0 => first - 2,
                    5 if index + 1 < count => first + 6,
                    own => first + own,
                }
            }
            _ => first + swapped(corners),
        }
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

/// No method serves some draws within the limits above.
#[derive(Debug, PartialEq, Eq)]
pub struct Uncuttable;

/// `Ok(None)` if the draws hold one primitive at most.
pub fn plan(situation: &Situation, draws: &[Draw]) -> Result<Option<Cutting>, Uncuttable> {
    let Situation { assembly: state, uses, .. } = *situation;
    let shape = state.shape();
    let outputs = Outputs::new(uses.geometry, situation.tests_facing || uses.front_facing);
    let total = |each: &dyn Fn(&Draw) -> u64| {
        let of_draws = draws.iter().map(|draw| each(draw).saturating_mul(draw.instances.into()));
        of_draws.fold(0, u64::saturating_add).saturating_mul(outputs.count())
    };
    match total(&|draw| shape.primitives(draw.count).into()) {
        0 | 1 => return Ok(None),
        2..=MAX_PIECES => {}
        _ => return Err(Uncuttable),
    }
    let longest = draws.iter().map(|draw| draw.count).max().unwrap_or(0);
    let indexed = draws[0].vertex_offset.is_some();
    let instanced = draws[0].instances > 1;
    let several = shape.primitives(longest) > 1;

    let method = match several {
        true => method(situation, indexed),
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
    let selects =
        outputs.count() > 1 || matches!(method, Method::Neighbors | Method::Select { .. });
    let repeated = |draw: &Draw| {
        let (times, longest) = (u64::from(shape.primitives(draw.count)), u64::from(draw.count));
        match method {
            Method::Select { restart: true } => times * longest,
            Method::Select { restart: false } => times * (longest + u64::from(shape.size)) / 2,
            _ => 0,
        }
    };
    let emits_line_strips =
        uses.geometry.is_some_and(|it| it.primitive_size == 2 && it.vertices > 2);
    let obstacles = [
        method == Method::Listed && longest > MAX_LISTED_INDICES,
        selects && !situation.can_select,
        total(&repeated) > MAX_REPEATED_VERTICES,
        // The pattern would start again with each segment.
        state.stippled && emits_line_strips,
        outputs.flip && !situation.can_flip,
    ];
    if obstacles.contains(&true) {
        return Err(Uncuttable);
    }
    let pieces = match (selects, told) {
        (true, _) => Pieces::Selection,
        (_, true) => Pieces::Offsets,
        _ => Pieces::Nothing,
    };
    Ok(Some(Cutting { method, pieces, moves_buffers, assembly: state, outputs }))
}

/// The most that a draw of several primitives and instances may need.
pub fn foresee(situation: &Situation) -> CutKey {
    let draw = |vertex_offset| Draw {
        count: 12,
        instances: 2,
        first: 0,
        first_instance: 0,
        vertex_offset,
    };
    let plans = [None, Some(0)].map(|indexed| plan(situation, &[draw(indexed)]).ok().flatten());
    let flips = |plan: &Cutting| plan.outputs.flip || plan.method == Method::Windows { flip: true };
    CutKey {
        flipped: plans.iter().flatten().any(flips),
        pieces: plans.iter().flatten().map(|plan| plan.pieces).max().unwrap_or(Pieces::Nothing),
    }
}

fn method(situation: &Situation, indexed: bool) -> Method {
    let Situation { assembly: state, uses, can_flip, tests_facing, .. } = *situation;
    let (restart, geometry) = (state.restart && indexed, uses.geometry.is_some());
    let from_indices = method_from_indices(situation, indexed);

    match state.topology {
        // The pattern runs on from one segment to the next.
        Topology::LINE_STRIP | Topology::LINE_STRIP_WITH_ADJACENCY
            if state.stippled && !geometry =>
        {
            Method::Select { restart }
        }
        // Drivers differ in how they then number the vertices of an odd triangle.
        Topology::TRIANGLE_STRIP | Topology::TRIANGLE_STRIP_WITH_ADJACENCY
            if uses.barycentrics && state.last_provokes && !geometry =>
        {
            if restart {
                Method::Select { restart }
            } else {
                Method::Neighbors
            }
        }
        // How many primitives came before depends on the restarts.
        _ if restart && uses.primitive_id => from_indices,
        // So does where a primitive begins.
        _ if restart && state.shape().step > 1 => from_indices,
        Topology::TRIANGLE_FAN => from_indices,
        Topology::TRIANGLE_STRIP | Topology::TRIANGLE_STRIP_WITH_ADJACENCY => {
            let vertex_order_shows = geometry || uses.barycentrics || uses.transform_feedback;
            let facing_shows = tests_facing || uses.front_facing;
            // After a restart nobody knows which triangles are odd.
            if vertex_order_shows || (facing_shows && (restart || !can_flip)) {
                return from_indices;
            }
            Method::Windows { flip: facing_shows }
        }
        _ => Method::Windows { flip: false },
    }
}

/// For a draw whose primitives are not plain runs of its vertices.
fn method_from_indices(
    &Situation { assembly: state, can_list, .. }: &Situation,
    indexed: bool,
) -> Method {
    match (indexed, can_list) {
        (false, _) => Method::OwnIndices,
        (_, true) => Method::Listed,
        _ if state.restart || state.topology == Topology::TRIANGLE_FAN => {
            Method::Select { restart: state.restart }
        }
        _ => Method::Neighbors,
    }
}

impl Cutting {
    /// The layer's indices for a draw that is cut by [`Method::OwnIndices`]. They are what
    /// `list.comp` makes of indices that count from zero.
    pub fn own_indices(&self, draw: &Draw) -> Vec<u32> {
        let (shape, count) = (self.assembly.shape(), self.assembly.shape().primitives(draw.count));
        let corners =
            |index| (0..shape.size).map(move |corner| self.assembly.vertex(index, count, corner));
        (0..count).flat_map(corners).collect()
    }

    /// The pieces of one instance of the draw that is number `draw_index` in its call.
    pub fn cuts(self, draw: Draw, draw_index: u32, instance: u32) -> impl Iterator<Item = Cut> {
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
        (0..self.assembly.shape().primitives(draw.count)).flat_map(move |index| {
            let cut = self.input_primitive(whole, index);
            self.outputs.each().map(move |output| Cut {
                flipped: cut.flipped || !output.even,
                piece: Piece { only_output: output.word(), ..cut.piece },
                ..cut
            })
        })
    }

    fn input_primitive(self, mut cut: Cut, index: u32) -> Cut {
        let (draw, shape) = (cut.draw, self.assembly.shape());
        let PrimitiveShape { size, step } = shape;
        // The first and the last primitive that the driver is given.
        let (first, last) = match self.method {
            Method::Neighbors => {
                (index.saturating_sub(1) & !1, (index + 1).min(shape.primitives(draw.count) - 1))
            }
            Method::Select { .. } => (0, index),
            _ => (index, index),
        };
        cut.piece.primitive_id = first as i32;
        cut.draw.count = (last - first) * step + size;
        match self.method {
            Method::OwnIndices | Method::Listed => {
                cut.draw.first = index * size;
                cut.draw.vertex_offset = draw.vertex_offset.or(Some(draw.first as i32));
            }
            Method::Select { restart: true } => cut.draw.count = draw.count,
            _ => {
                cut.draw.first = draw.first.wrapping_add(first * step);
                if draw.vertex_offset.is_none() {
                    cut.piece.base_vertex = ((first * step) as i32).wrapping_neg();
                }
            }
        }
        match self.method {
            Method::Windows { flip } => cut.flipped = flip && index % 2 == 1,
            Method::Neighbors | Method::Select { .. } => {
                cut.piece.only_primitive = (index - first) as i32;
            }
            _ => {}
        }
        cut
    }
}

#[cfg(test)]
mod tests;
