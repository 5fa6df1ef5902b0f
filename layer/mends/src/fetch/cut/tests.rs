//! Cut draws, run through a model of primitive assembly, must give what the whole draw gives.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const RESTART: u32 = u32::MAX;

/// All that a fragment can tell about its primitive.
#[derive(Clone, Debug, Default, PartialEq)]
struct Seen {
    vertices: Vec<i64>,
    provoking: i64,
    reversed: bool,
    /// The invocation of the geometry shader, and the first of the primitive's emitted vertices.
    output: (u32, u32),
    primitive_id: i32,
    base_vertex: i32,
    base_instance: i32,
    instance_index: i32,
}

/// The primitives between two restarts, with their vertices as the specification orders them.
fn primitives<V: Copy>(state: &Assembly, run: &[V]) -> Vec<Vec<V>> {
    let PrimitiveShape { size, step } = state.shape();
    let windows = run.windows(size as usize).step_by(step as usize);
    let count = windows.len();
    let primitive = |(i, window): (usize, &[V])| {
        let pick = |corners: &[usize]| corners.iter().map(|&at| window[at]).collect();
        let odd = i % 2 == 1;
        match state.topology {
            Topology::TRIANGLE_FAN => vec![run[0], window[1], window[2]],
            Topology::TRIANGLE_STRIP if odd && state.last_provokes => pick(&[1, 0, 2]),
            Topology::TRIANGLE_STRIP if odd => pick(&[0, 2, 1]),
            Topology::TRIANGLE_STRIP_WITH_ADJACENCY => {
                let before = run[if i == 0 { 1 } else { 2 * i - 2 }];
                let after = run[2 * i + if i + 1 == count { 5 } else { 6 }];
                let [a, _, b, side, c, _] = window[..] else { unreachable!() };
                match (odd, state.last_provokes) {
                    (false, _) => vec![a, before, b, after, c, side],
                    (true, false) => vec![a, side, c, after, b, before],
                    (true, true) => vec![b, before, a, side, c, after],
                }
            }
            _ => window.to_vec(),
        }
    };
    windows.enumerate().map(primitive).collect()
}

/// A draw as the driver assembles it. Indices rise, so their order tells which way a triangle winds.
fn assemble(state: &Assembly, uses: &Uses, indices: &[u32], draw: Draw) -> Vec<Seen> {
    let stream: Vec<Option<i64>> = (draw.first..draw.first + draw.count)
        .map(|at| match draw.vertex_offset {
            None => Some(at.into()),
            Some(_) if state.restart && indices[at as usize] == RESTART => None,
            Some(offset) => Some(i64::from(indices[at as usize]) + i64::from(offset)),
        })
        .collect();
    let runs = stream.split(Option::is_none);
    let all: Vec<_> = runs.flat_map(|run| primitives(state, run)).collect();
    let mut seen = Vec::new();
    for instance in draw.first_instance..draw.first_instance + draw.instances {
        for (primitive_id, vertices) in (0..).zip(&all) {
            let is_adjacency_unseen = vertices.len() == 6 && uses.geometry.is_none();
            let seen_vertices = vertices.iter().step_by(1 + usize::from(is_adjacency_unseen));
            let vertices: Vec<_> = seen_vertices.flatten().copied().collect();
            let corners: Vec<_> = vertices.iter().step_by(vertices.len().div_ceil(3)).collect();
            let swaps = (0..corners.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
            seen.push(Seen {
                provoking: *corners[if state.last_provokes { corners.len() - 1 } else { 0 }],
                reversed: swaps.filter(|&(a, b)| corners[a] > corners[b]).count() % 2 == 1,
                vertices,
                primitive_id,
                base_vertex: draw.vertex_offset.unwrap_or(draw.first as i32),
                base_instance: draw.first_instance as i32,
                instance_index: instance as i32,
                ..Seen::default()
            });
        }
    }
    seen
}

/// What a geometry shader that emits `strips` makes of one primitive, with that `only_output`.
fn amplify(uses: &Uses, strips: &[u32], only: u32, input: Seen) -> Vec<Seen> {
    let Some(Geometry { invocations, primitive_size, .. }) = uses.geometry else {
        return vec![input];
    };
    let mut seen = Vec::new();
    for invocation in 0..invocations {
        let mut emitted = 0;
        for &length in strips {
            let is_kept = |&place: &u32| {
                let corner = (emitted + place).wrapping_sub(only >> 2 & 0xffff);
                let allowed = only >> (place.wrapping_sub(corner) & 1) & 1 != 0;
                only == 0 || (only >> 18 == invocation && corner < primitive_size && allowed)
            };
            let kept: Vec<_> = (0..length).filter(is_kept).collect();
            seen.extend(kept.windows(primitive_size as usize).enumerate().map(|(at, window)| {
                Seen {
                    output: (invocation, emitted + window[0]),
                    reversed: primitive_size == 3 && at % 2 == 1,
                    ..input.clone()
                }
            }));
            emitted += length;
        }
    }
    seen
}

/// Blanks what the shaders do not look at.
fn observe(uses: &Uses, mut seen: Seen) -> Seen {
    if !uses.barycentrics && !uses.transform_feedback && uses.geometry.is_none() {
        seen.vertices.sort_unstable();
    }
    Seen {
        reversed: seen.reversed && uses.front_facing,
        primitive_id: seen.primitive_id * i32::from(uses.primitive_id),
        base_vertex: seen.base_vertex * i32::from(uses.base_vertex),
        base_instance: seen.base_instance * i32::from(uses.base_instance),
        instance_index: seen.instance_index * i32::from(uses.instance_index),
        ..seen
    }
}

/// What `list.comp` must make. The rendering tests hold the shader itself to this.
fn list(state: &Assembly, indices: &[u32], draw: Draw) -> Vec<u32> {
    let drawn = &indices[draw.first as usize..][..draw.count as usize];
    let runs = drawn.split(|&index| state.restart && index == RESTART);
    let mut all: Vec<_> = runs.flat_map(|run| primitives(state, run)).collect();
    if state.topology == Topology::TRIANGLE_STRIP_WITH_ADJACENCY {
        // As a strip of one triangle has them.
        all.iter_mut().for_each(|vertices| vertices.swap(3, 5));
    }
    let mut list = all.concat();
    list.resize((state.shape().primitives(draw.count) * state.shape().size) as usize, RESTART);
    list
}

fn draw_cut(uses: &Uses, strips: &[u32], indices: &[u32], plan: Cutting, draw: Draw) -> Vec<Seen> {
    let indices = match plan.method {
        Method::OwnIndices => plan.own_indices(&draw),
        Method::Listed => list(&plan.assembly, indices, draw),
        _ => indices.to_vec(),
    };
    let cuts = (0..draw.instances).flat_map(|instance| plan.cuts(draw, 0, instance));
    cuts.flat_map(|cut| {
        let piece = if plan.pieces == Pieces::Nothing { Piece::default() } else { cut.piece };
        let selects = plan.pieces == Pieces::Selection;
        let mut kept: Vec<_> = assemble(&plan.assembly, uses, &indices, cut.draw)
            .into_iter()
            .filter(|it| {
                !selects || piece.only_primitive < 0 || it.primitive_id == piece.only_primitive
            })
            .flat_map(|it| amplify(uses, strips, piece.only_output * u32::from(selects), it))
            .collect();
        assert!(kept.len() <= 1, "{cut:?} draws {kept:?}");
        kept.pop().map(|seen| Seen {
            reversed: seen.reversed != cut.flipped,
            primitive_id: seen.primitive_id + piece.primitive_id,
            base_vertex: seen.base_vertex + piece.base_vertex,
            base_instance: seen.base_instance + piece.base_instance,
            instance_index: seen.instance_index + piece.instance_index,
            ..seen
        })
    })
    .collect()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 6000, ..Config::default() })]
    #[test]
    fn pieces_add_up_to_the_draw(
        topology in 0..10_i32,
        restarts in prop::collection::vec(prop::bool::weighted(0.15), 24),
        (first, count, instances, first_instance) in (0..4_u32, 0..20_u32, 0..3_u32, 0..3_u32),
        vertex_offset in prop::option::of(-2..3_i32),
        geometry in prop::option::weighted(0.3, (1..3_u32, 1..4_u32)),
        strips in prop::collection::vec(1..6_u32, 1..3),
        [restart, last_provokes, divisors, can_flip, can_list] in any::<[bool; 5]>(),
        [front_facing, primitive_id, base_vertex, base_instance, instance_index]
            in any::<[bool; 5]>(),
        barycentrics in prop::bool::weighted(0.2),
    ) {
        let topology = Topology::from_raw(topology);
        let state = Assembly { topology, restart, last_provokes, stippled: false };
        let geometry = geometry.map(|(invocations, primitive_size)| {
            Geometry { invocations, primitive_size, vertices: strips.iter().sum(), stores: false }
        });
        let uses = Uses {
            front_facing, primitive_id, base_vertex, base_instance, instance_index, geometry,
            barycentrics: barycentrics && geometry.is_none(),
            ..Uses::default()
        };
        let situation = Situation {
            assembly: state, uses, divisors, can_list, can_flip: can_flip || geometry.is_some(),
            tests_facing: false, can_select: true,
        };
        let indices: Vec<_> =
            (0..).zip(restarts).map(|(at, is)| if is && restart { RESTART } else { at * 2 }).collect();
        let draw = Draw { count, instances, first, first_instance, vertex_offset };
        let whole = assemble(&state, &uses, &indices, draw).into_iter();
        let whole = whole.flat_map(|input| amplify(&uses, &strips, 0, input));
        let whole: Vec<_> = whole.map(|seen| observe(&uses, seen)).collect();
        match plan(&situation, &[draw]).unwrap() {
            None => prop_assert!(whole.len() <= 1),
            Some(plan) => {
                let cut = draw_cut(&uses, &strips, &indices, plan, draw).into_iter();
                prop_assert_eq!(cut.map(|seen| observe(&uses, seen)).collect::<Vec<_>>(), whole);
            }
        }
    }
}

#[test]
fn draws_past_the_limits_are_not_cut() {
    let state = Assembly { topology: Topology::TRIANGLE_FAN, ..Assembly::default() };
    let unlisted = Situation { assembly: state, can_select: true, ..Situation::default() };
    let draw = |count, instances| {
        [Draw { count, instances, first: 0, first_instance: 0, vertex_offset: Some(0) }]
    };
    assert!(plan(&unlisted, &draw(2047, 1)).is_ok());
    assert!(plan(&unlisted, &draw(2048, 1)).is_err());

    let listed = Situation { can_list: true, ..unlisted };
    assert!(plan(&listed, &draw(1_048_578, 1)).is_ok());
    assert!(plan(&listed, &draw(1_048_579, 1)).is_err());
    assert!(plan(&listed, &draw(u32::MAX, u32::MAX)).is_err());

    let geometry = Some(Geometry { invocations: 1, primitive_size: 3, vertices: 3, stores: false });
    let topology = Topology::TRIANGLE_STRIP_WITH_ADJACENCY;
    let assembly = Assembly { topology, restart: true, ..state };
    let adjacent = Situation { assembly, uses: Uses { geometry, ..Uses::default() }, ..listed };
    assert!(plan(&adjacent, &draw(2_000_000, 1)).is_ok());

    let topology = Topology::TRIANGLE_LIST_WITH_ADJACENCY;
    let sparse = Situation { assembly: Assembly { topology, restart: true, ..state }, ..listed };
    assert!(plan(&sparse, &draw(4_000_001, 1)).is_err());
}
