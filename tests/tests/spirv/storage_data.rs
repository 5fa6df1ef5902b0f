use vkmend::{Options, storage_data};

use crate::support::snapshots;

#[test]
fn snapshot() {
    let storage_data = || Some(storage_data::Options { set: 0, binding: 1 });
    snapshots("storage-data", |_| Options { storage_data: storage_data(), ..Options::default() });
}
