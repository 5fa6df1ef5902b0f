use vkmend::Options;
use vkmend::int64;

use crate::support::snapshots;

#[test]
fn snapshot() {
    let constant = vec![[0, 4], [0, 0]];
    let options = Options {
        int64: Some(int64::Options { constant, unless_specialized: false }),
        ..Options::default()
    };
    snapshots("int64", |_| options.clone());
}
