use vkmend::Options;
use vkmend::one_stream::{self, Stream};

use crate::support::{Case, snapshots};

#[test]
fn snapshot() {
    snapshots("streams", |_| Options { streams: true, ..Options::default() });
}

#[test]
fn snapshot_of_one_stream() {
    snapshots("one-stream", |case| {
        let one_stream = one_stream::Options {
            keep: Some(1),
            specialization: vec![[0, 1]],
            uncaptured: case.has("uncaptured"),
            repeated: case.has("repeated"),
        };
        Options { one_stream: Some(one_stream), ..Options::default() }
    });
}

#[test]
fn a_survey_finds_the_streams_that_specialization_chooses_and_their_buffers() {
    let words = Case::load("one-stream", "second.geom").words;
    let stream = |is_emitted, buffers| Stream { is_emitted, buffers };
    assert_eq!(
        one_stream::survey(&words, "main", &[[0, 3]]).unwrap(),
        [stream(true, 1), stream(false, 2), stream(true, 4), stream(true, 0)]
    );
}
