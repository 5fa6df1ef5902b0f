//! How fast modules are rewritten, beside two libraries that only read them and write them out.
//!
//! `cargo bench -p vkmend-tests --bench rewrite [-- FOLDER...]`, where each folder is a `dump_dir`.

mod baselines;
mod measure;
mod shaders;

use std::hint::black_box;
use std::path::Path;
use std::{env, fs};

use vkmend::{Options, gather, rewrite};

use self::baselines::{Optimizer, rspirv_round_trip};
use self::measure::{peak_bytes, seconds};
use self::shaders::Kind;

fn main() {
    let optimizer = Optimizer::new();
    println!(
        "| modules | KB | vkmend MB/s | rspirv MB/s | SPIRV-Tools MB/s | vs the faster | peak memory |"
    );
    println!("|---|---|---|---|---|---|---|");
    for kind in Kind::ALL {
        for steps in [1, 20, 1100] {
            compare(kind.name(), &[kind.module(steps)], &kind.options(), &optimizer);
        }
    }
    let options = Options {
        lower_1d: true,
        flat: true,
        gather: Some(gather::Driver::default()),
        ..Options::default()
    };
    // Cargo adds `--bench`.
    for folder in env::args().skip(1).filter(|argument| !argument.starts_with("--")) {
        let mut modules = modules_in(folder.as_ref());
        modules.retain(|words| {
            rewrite(words, &options).is_ok_and(|out| !out.applied.is_empty())
                && rspirv_round_trip(words).is_some()
        });
        assert!(!modules.is_empty(), "no module in {folder} needs a rewrite");
        let name = Path::new(&folder).file_name().unwrap_or_default().display();
        compare(&format!("{} from {name}", modules.len()), &modules, &options, &optimizer);
    }

    println!(
        "\n| ten times the | KB | size | time | memory | peak memory |\n|---|---|---|---|---|---|"
    );
    scale("module length", |steps| Kind::Lower1d.module(steps * 110), &Kind::Lower1d.options());
    scale("1D lookups", |steps| shaders::lookups(steps * 1000), &Kind::Lower1d.options());
    scale("call depth", |steps| shaders::calls(steps * 300), &Kind::Inout.options());
}

fn modules_in(folder: &Path) -> Vec<Vec<u32>> {
    let files =
        fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let files = files
        .map(|file| file.unwrap().path())
        .filter(|path| path.extension().is_some_and(|end| end == "spv"));
    files.map(|path| ash::util::read_spv(&mut fs::File::open(path).unwrap()).unwrap()).collect()
}

fn mend(words: &[u32], options: &Options) {
    assert!(!black_box(rewrite(black_box(words), options)).unwrap().applied.is_empty());
}

/// The most memory that the rewrite holds at once, its output included, over the module's size.
fn peak(words: &[u32], options: &Options) -> f64 {
    peak_bytes(|| mend(words, options)) as f64 / size_of_val(words) as f64
}

fn compare(name: &str, modules: &[Vec<u32>], options: &Options, optimizer: &Optimizer) {
    let bytes = modules.iter().map(|words| size_of_val(&words[..])).sum::<usize>() as f64;
    let [ours, rspirv, tools] = seconds([
        &|| modules.iter().for_each(|words| mend(words, options)),
        &|| modules.iter().for_each(|words| _ = black_box(rspirv_round_trip(words).unwrap())),
        &|| modules.iter().for_each(|words| optimizer.round_trip(words)),
    ])
    .map(|seconds| bytes / seconds / 1e6);
    let peak = modules.iter().map(|words| peak(words, options)).fold(0.0, f64::max);
    let (size, ratio) = (bytes / modules.len() as f64 / 1e3, ours / rspirv.max(tools));
    println!(
        "| {name} | {size:.1} | {ours:.0} | {rspirv:.0} | {tools:.0} | {ratio:.1}x | {peak:.1}x |"
    );
}

fn scale(what: &str, module: impl Fn(usize) -> Vec<u32>, options: &Options) {
    let (small, large) = (module(1), module(10));
    let [short, long] = seconds([&|| mend(&small, options), &|| mend(&large, options)]);
    let (size, time) = (large.len() as f64 / small.len() as f64, long / short);
    let (kilobytes, large_peak) = (large.len() * 4 / 1000, peak(&large, options));
    let memory = large_peak / peak(&small, options) * size;
    println!(
        "| {what} | {kilobytes} | {size:.1}x | {time:.1}x | {memory:.1}x | {large_peak:.1}x |"
    );
}
