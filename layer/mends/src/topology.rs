//! How a topology makes primitives of vertices, and the order of each one's corners.

use vkmend::transform_feedback::record::{self, NO_CORNER};
use vkmend_runtime::vk::PrimitiveTopology as Topology;

/// The fields of a [`record`] that describe a topology.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assembly {
    pub size: u32,
    pub step: u32,
    pub corners: u32,
    pub order: u32,
    pub centre: u32,
}

impl Assembly {
    /// The provoking vertex comes first, or if `last_provokes` last. A patch has no corners.
    pub fn new(topology: Topology, last_provokes: bool, patch_vertices: u32) -> Self {
        let strip = |[a, b, c]: [u32; 3]| if last_provokes { [b, a, c] } else { [a, c, b] };
        let (size, step, even, odd): (_, _, &[u32], _) = match topology {
            Topology::POINT_LIST => (1, 1, &[0], None),
            Topology::LINE_LIST => (2, 2, &[0, 1], None),
            Topology::LINE_STRIP => (2, 1, &[0, 1], None),
            Topology::TRIANGLE_LIST => (3, 3, &[0, 1, 2], None),
            Topology::TRIANGLE_STRIP => (3, 1, &[0, 1, 2], Some(strip([0, 1, 2]))),
            Topology::TRIANGLE_FAN => return Self::fan(last_provokes),
            Topology::LINE_LIST_WITH_ADJACENCY => (4, 4, &[1, 2], None),
            Topology::LINE_STRIP_WITH_ADJACENCY => (4, 1, &[1, 2], None),
            Topology::TRIANGLE_LIST_WITH_ADJACENCY => (6, 6, &[0, 2, 4], None),
            Topology::TRIANGLE_STRIP_WITH_ADJACENCY => (6, 2, &[0, 2, 4], Some(strip([0, 2, 4]))),
            _ => (patch_vertices.max(1), patch_vertices.max(1), &[], None),
        };
        let order = record::order(0, even, odd.as_ref().map_or(even, |it| it));
        Self { size, step, corners: even.len() as u32, order, centre: NO_CORNER }
    }

    fn fan(last_provokes: bool) -> Self {
        let (centre, first) = if last_provokes { (0, 1) } else { (2, 0) };
        Self { size: 3, step: 1, corners: 3, order: record::order(first, &[1, 2], &[1, 2]), centre }
    }

    /// The same input, to a geometry shader whose strips have primitives of so many `corners`.
    pub fn before_geometry(self, corners: u32, last_provokes: bool) -> Self {
        let output = match corners {
            1 => Topology::POINT_LIST,
            2 => Topology::LINE_STRIP,
            _ => Topology::TRIANGLE_STRIP,
        };
        Self { size: self.size, step: self.step, ..Self::new(output, last_provokes, 0) }
    }

    /// Which of its vertices a corner of an even or an odd primitive is; `None` for a fan's centre.
    pub fn vertex(self, is_odd: bool, corner: u32) -> Option<u32> {
        let order = self.order >> (16 * u32::from(is_odd));
        (0..self.size).find(|vertex| order >> (2 * vertex) & NO_CORNER == corner)
    }

    /// How many primitives so many vertices make, if there is no restart.
    pub fn primitives(self, vertices: u32) -> u32 {
        vertices.checked_sub(self.size).map_or(0, |rest| rest / self.step + 1)
    }
}
