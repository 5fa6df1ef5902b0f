use vkmend::{Options, rewrite};

use crate::support::{Case, cases, disassemble, snapshots};

fn options() -> Options {
    Options { combine_samplers: true, ..Options::default() }
}

#[test]
fn snapshot() {
    snapshots("combine-samplers", |_| options());
}

#[test]
fn nothing_is_left_to_combine() {
    for case in cases("combine-samplers").iter().filter(|case| !case.has("refused")) {
        let text = disassemble(&rewrite(&case.words, &options()).unwrap().words);
        assert!(!text.contains("OpSampledImage"), "{}", case.name);
    }
}

fn map(name: &str) -> Vec<String> {
    let case = Case::load("combine-samplers", name);
    let map = rewrite(&case.words, &options()).unwrap().combined;
    let line = |new: vkmend::combine_samplers::Combined| {
        let texture = (new.pair.texture.set, new.pair.texture.binding);
        let sampler = new.pair.sampler.map(|sampler| (sampler.set, sampler.binding));
        let size = (new.textures, new.samplers);
        format!("{}.{} {} {size:?} = {texture:?} {sampler:?}", new.set, new.binding, new.name)
    };
    map.into_iter().map(line).collect()
}

#[test]
fn the_map_steps_around_bindings_that_stay() {
    let expected = [
        "0.0 first_blocky (1, 1) = (0, 0) Some((1, 0))",
        "0.2 second_unsampled (1, 1) = (0, 2) None",
        "0.3 second_blurry (1, 1) = (0, 2) Some((1, 1))",
    ];
    assert_eq!(map("functions.frag"), expected);
}

#[test]
fn the_map_gives_the_lengths_of_arrays() {
    let expected = [
        "0.0 textures_samplers (3, 2) = (0, 0) Some((0, 1))",
        "1.0 endless_single (0, 1) = (1, 0) Some((0, 2))",
    ];
    assert_eq!(map("arrays.frag"), expected);
}
