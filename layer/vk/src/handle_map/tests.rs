use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::vk;

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 64, ..Config::default() })]
    #[test]
    fn behaves_as_a_counted_map(steps in prop::collection::vec((any::<bool>(), 1..80_u64), 0..400)) {
        let (map, mut model) = (LiveMap::<u64>::lasting(), HashMap::<u64, u32>::new());
        let image = vk::Image::from_raw;
        for (insert, key) in steps {
            let holders = model.entry(key).or_default();
            if insert {
                map.insert(image(key), key);
                *holders += 1;
            } else {
                prop_assert_eq!(map.remove(image(key)).is_some(), *holders == 1);
                *holders = holders.saturating_sub(1);
            }
            for (&key, &holders) in &model {
                prop_assert_eq!(map.get(image(key)).map(|it| *it), (holders > 0).then_some(key));
                // SAFETY: the map is a lasting one, and this is the only thread.
                let live = unsafe { map.live(image(key)) };
                prop_assert_eq!(live.copied(), (holders > 0).then_some(key));
            }
        }
    }
}

#[test]
fn a_map_drops_the_objects_that_it_still_has() {
    let (map, object) = (LiveMap::new(), Arc::new(()));
    (0..200).for_each(|key| drop(map.insert(vk::Image::from_raw(key % 150), object.clone())));
    assert_eq!(Arc::strong_count(&object), 150, "one for each handle but null, and the test's");
    drop(map);
    assert_eq!(Arc::strong_count(&object), 1);
}

#[path = "."]
mod model {
    #[allow(clippy::duplicate_mod)] // Here it gets the model's atomics.
    mod index;

    use index::{Index, Tables};
    use loom::sync::{Arc, atomic};

    use crate::handle_map::{cold, place_of};

    const FIRST_SLOTS: usize = 4;

    /// In a table of four, each of these keys but the last wants the slot of the first.
    #[test]
    fn a_reader_finds_its_own_value_while_a_writer_reuses_slots_and_outgrows_the_table() {
        static KEYS: [u64; 4] = [1, 6, 11, 100];
        let mut model = loom::model::Builder::new();
        model.preemption_bound = Some(2);
        model.check(move || {
            let index = Arc::new(Index(atomic::AtomicPtr::new(std::ptr::null_mut())));
            let (mut tables, shared) = (Tables::EMPTY, index.clone());
            let hold = |tables: &mut _, key| _ = index.hold(tables, key, &std::sync::Arc::new(key));
            KEYS[..2].iter().for_each(|&key| hold(&mut tables, key));
            // SAFETY: the first of these keys is never removed, the others are never inserted, and
            // `tables` outlives the thread.
            let reader = loom::thread::spawn(move || unsafe {
                [KEYS[1], 0, u64::MAX].map(|key| shared.find(key).copied())
            });
            assert_eq!(tables.get(KEYS[0]), tables.let_go(KEYS[0]));
            index.release_if_empty(&mut tables);
            KEYS[2..].iter().for_each(|&key| hold(&mut tables, key));
            assert_eq!(reader.join().unwrap(), [Some(KEYS[1]), None, None]);
        });
    }
}
