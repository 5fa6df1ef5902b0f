//! vkmend as a layer: how it is turned on and set, what it leaves alone, and what it reports.

mod activation;
mod chains;
mod promises;
mod reports;
mod settings;
mod transparency;
mod weak;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;
use vkmend_tests::process::{Ran, at_home, ran, tree};
use vkmend_tests::*;

const RGBA8: vk::Format = vk::Format::R8G8B8A8_UNORM;
const COMPUTE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;

const READS_1D: &str = "
    layout(binding = 0) uniform usampler1D line;
    layout(binding = 1) buffer Result { uint result; };
    void main() { result = texelFetch(line, 1, 0).x; }";

const INVERTS_TARGET: &str = "
    #extension GL_EXT_shader_tile_image : require
    layout(location = 0) tileImageEXT attachmentEXT last;
    layout(location = 0) out vec4 color;
    void main() { color = 1.0 - colorAttachmentReadEXT(last); }";

fn weakened(config: &str) -> Setup {
    Setup::lavapipe().weak(config.parse().unwrap())
}

/// Sends `value` through a 1D image and [`READS_1D`].
fn through_a_1d_image(gpu: &Gpu, value: u32) -> u32 {
    let image = gpu.image_with(texture_1d(vk::Format::R32_UINT, 2), &[0, value]);
    let result = gpu.buffer(&[0u32]);
    let line = Binding::combined(image.view, gpu.sampler(Default::default()));
    let set = gpu.set(&[line, Binding::storage(&result)]);
    let pipeline = gpu.compute(READS_1D, gpu.layout(&[set.layout]), &[]);
    gpu.run(|cmd| {
        cmd.bind(pipeline);
        cmd.bind_sets(pipeline, 0, &[set], &[]);
        cmd.dispatch(1, 1, 1);
    });
    gpu.read_buffer(&result)[0]
}

/// Draws `triangles` full-screen triangles with [`INVERTS_TARGET`], in one draw.
fn invert(gpu: &Gpu, api: Api, triangles: u32) {
    let pass = gpu.pass(api, &[gpu.image(target(RGBA8, 4, 4))]);
    let pipeline = gpu.pipeline(&pass, &Graphics::new(INVERTS_TARGET));
    gpu.run(|cmd| {
        cmd.render(&pass, || {
            cmd.bind(pipeline);
            cmd.draw(0..3 * triangles);
        })
    });
}

/// An empty home and working folder for child processes.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    fn write(&self, relative: &str, text: &str) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    fn command(&self, setup: &Setup, program: &str) -> Command {
        let mut command = setup.command(program);
        at_home(&mut command, self.0.path());
        command
    }

    fn client(&self, setup: &Setup) -> Command {
        self.command(setup, env!("CARGO_BIN_EXE_client"))
    }
}

/// Runs a command that must succeed, and gives its standard output and error.
#[track_caller]
fn run(command: &mut Command) -> (String, String) {
    let ran = ran(command);
    ran.exits(0);
    (ran.stdout, ran.stderr)
}

fn lines_with<'a>(log: &'a str, text: &str) -> Vec<&'a str> {
    log.lines().filter(|line| line.contains(text)).collect()
}

fn layout_for_reads_1d(gpu: &Gpu) -> vk::PipelineLayout {
    let types = [vk::DescriptorType::COMBINED_IMAGE_SAMPLER, vk::DescriptorType::STORAGE_BUFFER];
    gpu.layout(&[set_layout(gpu, &types, COMPUTE)])
}

fn set_layout(
    gpu: &Gpu,
    types: &[vk::DescriptorType],
    stages: vk::ShaderStageFlags,
) -> vk::DescriptorSetLayout {
    let one = vk::DescriptorSetLayoutBinding::default().descriptor_count(1).stage_flags(stages);
    let bindings: Vec<_> =
        (0..).zip(types).map(|(at, &ty)| one.binding(at).descriptor_type(ty)).collect();
    gpu.set_layout(vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings))
}
