use vkmend::Options;

use crate::support::snapshots;

#[test]
fn snapshot() {
    snapshots("streams", |_| Options { streams: true, ..Options::default() });
}
