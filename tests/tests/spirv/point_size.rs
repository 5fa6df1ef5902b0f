use vkmend::point_size::{self, Uses, squares};
use vkmend::raster::Shader;
use vkmend::{DrawData, Options};

use crate::support::{Case, snapshots};

#[test]
fn snapshot() {
    snapshots("point-size", |case| {
        let options = point_size::Options {
            entry: (!case.has("drop")).then(|| case.entry()),
            input: Some(3),
            output: (!case.has("last")).then_some(4),
            capture: Some(5),
            one: case.has("one"),
            squares: case.has("squares").then(|| squares::Options {
                data: DrawData { set: 1, binding: 2, offset: 16 },
                coordinate: Some(6),
                clips_centers: true,
                ..Default::default()
            }),
        };
        Options { point_size: Some(options), ..Options::default() }
    });
}

#[test]
fn a_size_that_is_only_handed_on_or_is_one_is_told_from_others() {
    let uses = |body: &str| {
        let head = "layout(points) in; layout(points, max_vertices = 1) out;";
        let case = Case::new("a.geom", &format!("{head} void main() {{ {body}; EmitVertex(); }}"));
        point_size::uses(&Shader::new(&case.words, &case.entry(), |_| None).unwrap()).unwrap()
    };
    let writes = Uses { writes: true, ..Uses::default() };
    assert_eq!(uses("gl_PointSize = 1"), writes);
    assert_eq!(uses("gl_PointSize = 2"), Uses { computes: true, ..writes });
    assert_eq!(uses("gl_PointSize = gl_in[0].gl_PointSize"), Uses { forwards: true, ..writes });
    assert_eq!(
        uses("gl_PointSize = gl_in[0].gl_PointSize + 1"),
        Uses { reads: true, computes: true, ..writes }
    );
}
