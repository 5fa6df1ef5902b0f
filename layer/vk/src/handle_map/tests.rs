use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::vk;

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 64, ..Config::default() })]
    #[test]
    fn behaves_as_a_counted_map(steps in prop::collection::vec((any::<bool>(), 1..80_u64), 0..400)) {
        let (map, mut model) = (LiveMap::<u64>::new(), HashMap::<u64, u32>::new());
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
                // SAFETY: the handle is in the map, and this is the only thread.
                let live = (holders > 0).then(|| unsafe { map.live(image(key)) });
                prop_assert!(live.is_none_or(|live| live == Some(&key)));
            }
        }
    }
}

#[path = "."]
mod model {
    #[allow(clippy::duplicate_mod)] // Here it gets the model's atomics.
    mod index;

    use index::{Index, Tables};
    use loom::sync::{Arc, atomic};

    const FIRST_SLOTS: usize = 4;

    /// In a table of four, keys 1 and 9 want the same slot: removing one moves the other up.
    #[test]
    fn a_reader_finds_its_own_value_while_a_writer_moves_it_and_outgrows_the_table() {
        let value = |key: u64| std::ptr::without_provenance::<u8>(key as usize);
        let mut model = loom::model::Builder::new();
        model.preemption_bound = Some(2);
        model.check(move || {
            let (sequence, table) =
                (atomic::AtomicUsize::new(0), atomic::AtomicPtr::new(std::ptr::null_mut()));
            let (index, mut tables) = (Arc::new(Index { sequence, table }), Tables::EMPTY);
            [1, 9].into_iter().for_each(|key| index.insert(&mut tables, key, value(key)));
            let shared = index.clone();
            // SAFETY: key 9 is never removed, and `tables` outlives the thread.
            let reader = loom::thread::spawn(move || unsafe { shared.find(9) }.map(|it| it.addr()));
            index.remove(&mut tables, 1);
            index.release_if_empty(&mut tables);
            [2, 3].into_iter().for_each(|key| index.insert(&mut tables, key, value(key)));
            assert!(matches!(reader.join().unwrap(), None | Some(9)));
        });
    }
}
