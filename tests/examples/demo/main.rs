//! Draws a scene: `demo sunset|cutaway OUT.png`. `scripts/demo.sh` runs it.
//!
//! It is an ordinary Vulkan 1.1 program that knows nothing of vkmend.

mod cutaway;
mod sunset;

use std::error::Error;
use std::fs::File;
use std::process::ExitCode;

use vkmend_tests::vk;

const WIDTH: u32 = 1200;
const HEIGHT: u32 = 500;
const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;

/// Fails with the names of those that the driver lacks.
fn need(needs: &[(&str, bool)]) -> Result<(), String> {
    let missing: Vec<_> = needs.iter().filter(|need| !need.1).map(|need| need.0).collect();
    match missing.is_empty() {
        true => Ok(()),
        false => Err(format!("this driver has no {}", missing.join(" and no "))),
    }
}

fn run() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let (pixels, path) = match &arguments[..] {
        [scene, path] if scene == "sunset" => (sunset::draw()?, path),
        [scene, path] if scene == "cutaway" => (cutaway::draw()?, path),
        _ => return Err("usage: demo sunset|cutaway OUT.png".into()),
    };
    let file = File::create(path).map_err(|error| format!("cannot write {path:?}: {error}"))?;
    let mut encoder = png::Encoder::new(file, WIDTH, HEIGHT);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Best);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    Ok(writer.finish()?)
}

fn main() -> ExitCode {
    run()
        .inspect_err(|error| eprintln!("demo: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
