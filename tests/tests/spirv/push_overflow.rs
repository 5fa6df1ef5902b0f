use vkmend::{Options, push_overflow};

use crate::support::snapshots;

#[test]
fn snapshot() {
    snapshots("push-overflow", |case| {
        let own = push_overflow::Options { offset: 120 };
        assert_eq!(push_overflow::needed(&case.words, &own), !case.has("unchanged"));
        Options { push_overflow: Some(own), ..Options::default() }
    });
}
