//! Cut draws, run through a model of primitive assembly, must give what the whole draw gives.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const RESTART: u32 = 0;

/// All that a fragment can tell about its primitive.
#[derive(Debug, PartialEq)]
struct Seen {
    /// In the order of the vertex stream, so the first and the last are the provoking ones.
    vertices: Vec<i64>,
    reversed: bool,
    primitive_id: i32,
    base_vertex: i32,
    base_instance: i32,
    instance_index: i32,
}

fn assemble(state: &Assembly, indices: &[u32], draw: Draw) -> Vec<Seen> {
    let PrimitiveShape { size, step } = state.shape();
    let strip = matches!(
        state.topology,
        Topology::TRIANGLE_STRIP | Topology::TRIANGLE_STRIP_WITH_ADJACENCY
    );
    let stream: Vec<Option<i64>> = (draw.first..draw.first + draw.count)
        .map(|at| match draw.vertex_offset {
            None => Some(at.into()),
            Some(_) if state.restart && indices[at as usize] == RESTART => None,
            Some(offset) => Some(i64::from(indices[at as usize]) + i64::from(offset)),
        })
        .collect();
    let mut primitives = Vec::new();
    for run in stream.split(Option::is_none) {
        for (index, window) in run.windows(size as usize).step_by(step as usize).enumerate() {
            let mut vertices: Vec<_> = window.iter().flatten().copied().collect();
            if state.topology == Topology::TRIANGLE_FAN {
                vertices[0] = run[0].unwrap();
            }
            primitives.push((vertices, strip && index % 2 == 1));
        }
    }
    let instances = draw.first_instance..draw.first_instance + draw.instances;
    let seen = instances.flat_map(|instance| {
        (0..).zip(primitives.clone()).map(move |(primitive_id, (vertices, reversed))| Seen {
            vertices,
            reversed,
            primitive_id,
            base_vertex: draw.vertex_offset.unwrap_or(draw.first as i32),
            base_instance: draw.first_instance as i32,
            instance_index: instance as i32,
        })
    });
    seen.collect()
}

/// Blanks what the shaders do not look at.
fn observe(uses: &Uses, seen: Seen) -> Seen {
    Seen {
        reversed: seen.reversed && uses.front_facing,
        primitive_id: seen.primitive_id * i32::from(uses.primitive_id),
        base_vertex: seen.base_vertex * i32::from(uses.base_vertex),
        base_instance: seen.base_instance * i32::from(uses.base_instance),
        instance_index: seen.instance_index * i32::from(uses.instance_index),
        ..seen
    }
}

fn draw_cut(state: &Assembly, indices: &[u32], plan: Plan, draw: Draw) -> Vec<Seen> {
    // The layer's own indices are 32 bits wide, and never reach the restart value.
    let (state, indices) = match plan.method {
        Method::FanIndices => (Assembly { restart: false, ..*state }, plan.fan_indices(&draw)),
        _ => (*state, indices.to_vec()),
    };
    let cuts = (0..draw.instances).flat_map(|instance| plan.cuts(draw, 0, instance));
    cuts.flat_map(|cut| {
        let piece = if plan.pieces == Pieces::Nothing { Piece::default() } else { cut.piece };
        let mut kept = assemble(&state, &indices, cut.draw);
        kept.retain(|seen| {
            plan.pieces != Pieces::Selection || seen.primitive_id == piece.only_primitive
        });
        assert!(kept.len() <= 1, "{cut:?} draws {kept:?}");
        kept.pop().map(|seen| Seen {
            vertices: seen.vertices,
            reversed: seen.reversed != cut.flipped,
            primitive_id: seen.primitive_id + piece.primitive_id,
            base_vertex: seen.base_vertex + piece.base_vertex,
            base_instance: seen.base_instance + piece.base_instance,
            instance_index: seen.instance_index + piece.instance_index,
        })
    })
    .collect()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 4000, ..Config::default() })]
    #[test]
    fn pieces_add_up_to_the_draw(
        topology in 0..10_i32,
        indices in prop::collection::vec(0..7_u32, 24),
        (first, count, instances, first_instance) in (0..4_u32, 0..20_u32, 0..3_u32, 0..3_u32),
        vertex_offset in prop::option::of(-2..3_i32),
        [
            restart, divisors, can_flip, front_facing, primitive_id, base_vertex, base_instance,
            instance_index
        ]
            in any::<[bool; 8]>(),
    ) {
        let state = Assembly {
            topology: Topology::from_raw(topology), restart, ..Assembly::default()
        };
        let uses = Uses {
            front_facing, primitive_id, base_vertex, base_instance, instance_index,
            ..Uses::default()
        };
        let situation = Situation {
            assembly: state, uses, divisors, can_flip, tests_facing: false, can_pass_data: true, can_select: true, can_list: false,
        };
        let draw = Draw { count, instances, first, first_instance, vertex_offset };
        let observed = |all: Vec<Seen>| all.into_iter().map(
            |seen| observe(&uses, seen),
        ).collect::<Vec<_>>();
        let whole = observed(assemble(&state, &indices, draw));
        match plan(&situation, &[draw]).unwrap() {
            None => prop_assert!(whole.len() <= 1),
            Some(plan) => prop_assert_eq!(observed(draw_cut(&state, &indices, plan, draw)), whole),
        }
    }
}

#[test]
fn draws_past_the_limits_are_refused() {
    let state = Assembly { topology: Topology::TRIANGLE_FAN, ..Assembly::default() };
    let situation = Situation {
        assembly: state,
        can_pass_data: true,
        can_select: true,
        ..Situation::default()
    };
    let draw = |count, instances| {
        [Draw { count, instances, first: 0, first_instance: 0, vertex_offset: Some(0) }]
    };
    assert!(plan(&situation, &draw(1449, 1)).is_ok());
    assert!(plan(&situation, &draw(1450, 1)).unwrap_err().contains("2,097,152"));
    assert!(plan(&situation, &draw(u32::MAX, u32::MAX)).unwrap_err().contains("1,048,576"));
}
