//! Writes the crate's tables from rspirv's copy of the SPIR-V grammar.

mod capabilities;
mod grammar;

use std::path::Path;
use std::{env, fs};

fn main() {
    let folder = env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    let tables = [("grammar.rs", grammar::source()), ("capabilities.rs", capabilities::source())];
    for (name, source) in tables {
        fs::write(Path::new(&folder).join(name), source).expect("OUT_DIR is writable");
    }
    println!("cargo::rerun-if-changed=build");
}
