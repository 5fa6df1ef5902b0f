//! `vkCreateShaderModule` for real modules that need nothing.

use std::fs;

use vkmend_tests::*;

use crate::measure::{Clock, compare};
use crate::{bare, idle, with_tile_images};

pub fn run(folders: &[String]) {
    // What vkmend has already mended needs nothing more.
    let files = folders.iter().flat_map(|folder| fs::read_dir(folder).expect(folder));
    let files = files
        .map(|file| file.unwrap().path())
        .filter(|path| path.to_string_lossy().ends_with(".after.spv"));
    let modules: Vec<_> = files
        .map(|path| ash::util::read_spv(&mut fs::File::open(path).unwrap()).unwrap())
        .collect();
    assert!(!modules.is_empty(), "name a folder that was a dump_dir, as scripts/bench.sh does");
    let size = modules.iter().map(|words| size_of_val(&words[..])).sum::<usize>() / modules.len();

    let first =
        format!("vkCreateShaderModule, {} modules of {size} bytes on average", modules.len());
    for (name, setup) in [
        (&*first, idle()),
        (
            "the same with 1D and gather mended",
            idle().set("lower_1d", "true").set("gather", "true"),
        ),
        ("the same with tile images enabled", with_tile_images()),
        ("the same with `inout`", idle().set("inout", "true")),
    ] {
        let gpus = [&setup, &bare()].map(Gpu::new);
        let mut made = Vec::with_capacity(modules.len());
        let comparison = compare(2000, |side| {
            let device = &gpus[side].device;
            // SAFETY: the modules are valid, and each is destroyed once.
            unsafe {
                let create = |words: &Vec<u32>| {
                    device
                        .create_shader_module(
                            &vk::ShaderModuleCreateInfo::default().code(words),
                            None,
                        )
                        .unwrap()
                };
                let seconds = Clock::Thread.seconds(|| made.extend(modules.iter().map(create)));
                made.drain(..).for_each(|module| device.destroy_shader_module(module, None));
                seconds / modules.len() as f64
            }
        });
        comparison.report(name, Some(1.25));
    }
}
