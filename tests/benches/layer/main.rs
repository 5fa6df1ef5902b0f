//! What the layer costs, beside the bare driver in the same run. `scripts/bench.sh` runs this.
//!
//! Arguments: any of the parts in `main` (default: all),
//! and folders that were a `dump_dir`, whose modules `modules` uses.

mod bc;
mod descriptors;
mod feedback;
mod frame;
mod instructions;
mod measure;
mod modules;
mod recording;
mod robustness;
mod scaling;
mod start;
mod stutter;

use std::env;

use vkmend_tests::*;

use self::instructions::counting;

fn main() {
    // Cargo adds `--bench`.
    let arguments: Vec<_> = env::args().skip(1).filter(|it| it != "--bench").collect();
    if let [flag, setting] = &arguments[..]
        && flag == start::CHILD
    {
        return start::child(setting);
    }
    // Lavapipe frees and takes megabytes in each frame. Whether that memory goes back to the system
    // is a matter of chance, and the page faults would cost seven times the frame.
    // SAFETY: they only tune the allocator.
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
        libc::mallopt(libc::M_MMAP_MAX, 0);
    }
    if on_real_driver() {
        return recording::on_a_real_driver();
    }
    let (folders, named): (Vec<_>, Vec<_>) = arguments.into_iter().partition(|it| it.contains('/'));
    let parts: [(&str, &dyn Fn()); _] = [
        ("frame", &frame::run),
        ("modules", &|| modules::run(&folders)),
        ("start", &start::run),
        ("stutter", &stutter::run),
        ("robustness", &robustness::run),
        ("bc", &bc::run),
        ("feedback", &feedback::run),
        ("recording", &|| counting("recording", recording::run)),
        ("descriptors", &|| counting("descriptors", descriptors::run)),
        ("scaling", &|| counting("scaling", scaling::run)),
    ];
    for name in &named {
        assert!(parts.iter().any(|part| part.0 == name), "there is no benchmark {name:?}");
    }
    if named.is_empty()
        || named.iter().any(|it| !["recording", "descriptors", "scaling"].contains(&&**it))
    {
        println!("| work | vkmend | baseline | ratio | aim |\n|---|---|---|---|---|");
    }
    for (name, run) in parts {
        if named.is_empty() || named.iter().any(|it| it == name) {
            run();
        }
    }
}

/// Lavapipe with no layer at all.
fn bare() -> Setup {
    Setup { weak: None, ..Setup::lavapipe().validation(Validation::Off) }
}

/// vkmend as it comes, which has nothing to mend on lavapipe.
fn idle() -> Setup {
    bare().mend().set("log", "warn")
}

/// A phone with every mend that it needs enabled.
fn phone(options: &str) -> Setup {
    Setup { trace: false, ..idle().weak(options.parse().unwrap()).greedy() }
}

fn with_tile_images() -> Setup {
    idle().extensions(&[vk::EXT_SHADER_TILE_IMAGE_NAME])
}

const RGBA8: vk::Format = vk::Format::R8G8B8A8_UNORM;

/// Blends the push constant into the target, and reads the target as a tile image to do it.
const FETCHING: &str = "#extension GL_EXT_shader_tile_image : require
    layout(push_constant) uniform Push { vec4 tint; };
    layout(location = 0) tileImageEXT attachmentEXT last;
    layout(location = 0) out vec4 color;
    void main() { color = mix(colorAttachmentReadEXT(last), tint, 0.25); }";
