use vkmend::{Options, inner_lengths};

use crate::support::snapshots;

#[test]
fn snapshot() {
    let lengths = || {
        Some(inner_lengths::Options { constant: vec![[0, 3]], outputs: true, interfaces: false })
    };
    snapshots("inner-lengths", |_| Options { inner_lengths: lengths(), ..Options::default() });
}
