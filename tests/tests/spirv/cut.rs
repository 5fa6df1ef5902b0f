use vkmend::cut::{self, Geometry, Stage, Uses};
use vkmend::{Options, Pass, rewrite};

use crate::support::{Case, snapshots};

fn options(stage: Stage, entry_point: &str, select: bool) -> Options {
    let cut = cut::Options {
        stage,
        entry_point: entry_point.into(),
        set: 2,
        binding: 5,
        offset: 32,
        select,
    };
    Options { cut: Some(cut), ..Options::default() }
}

#[test]
fn snapshot() {
    snapshots("cut", |case| options(case.entry().stage, "main", case.has("select")));
}

#[test]
fn uses_are_those_of_the_entry_point() {
    let uses =
        |name, stage, entry| cut::uses(&Case::load("cut", name).words, stage, entry).unwrap();
    let none = Uses::default();
    assert_eq!(uses("plain.vert", Stage::Vertex, "main"), none);
    assert_eq!(
        uses("draw-parameters.vert", Stage::Vertex, "main"),
        Uses {
            base_vertex: true,
            base_instance: true,
            draw_index: true,
            instance_index: true,
            transform_feedback: true,
            ..none
        }
    );
    assert_eq!(
        uses("select.frag", Stage::Fragment, "main"),
        Uses { front_facing: true, barycentrics: true, ..none }
    );
    assert_eq!(
        uses("primitive-id.frag", Stage::Fragment, "main"),
        Uses { primitive_id: true, ..none }
    );
    let geometry = Some(Geometry { invocations: 2, vertices: 4, primitive_size: 3, stores: false });
    assert_eq!(
        uses("select.geom", Stage::Geometry, "main"),
        Uses { primitive_id: true, geometry, ..none }
    );
    assert_eq!(uses("block.spvasm", Stage::Vertex, "main"), Uses { instance_index: true, ..none });
}

#[test]
fn a_missing_entry_point_is_named() {
    let case = Case::load("cut", "plain.vert");
    let error = rewrite(&case.words, &options(Stage::Vertex, "other", false)).unwrap_err();
    assert_eq!(error.pass(), Some(Pass::Cut));
    assert!(error.to_string().contains("no Vertex entry point named \"other\""), "{error}");
}
