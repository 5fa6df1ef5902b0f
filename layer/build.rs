//! Keeps the layer in memory once it has been loaded.
//!
//! Loaders close a layer when its last instance goes, while threads that called it live on. Rust
//! frees a thread's locals through a pthread key, on Android always, and the key's destructor lies
//! in this library: were it unloaded, each of those threads would crash as it ended.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
