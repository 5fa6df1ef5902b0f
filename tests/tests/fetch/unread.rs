//! A pass in which nothing fetches reaches the driver as the application wrote it, even on a device
//! whose other passes fetch.

use vkmend_tests::*;
use vkmend_weak::{Command, Event};

use crate::gl::inout;
use crate::profiles::*;
use crate::support::*;

fn writing(value: &str) -> Graphics {
    Graphics::new(format!(
        "layout(push_constant) uniform Push {{ uint value; }};
        layout(location = 0) out uint color; void main() {{ color = {value}; }}"
    ))
}

/// Draws into `pass` inline and then from a secondary, and tells what the driver ran and had made
/// for it, without the handles.
fn received(gpu: &Gpu, pass: &Pass) -> Vec<String> {
    let pipeline = gpu.pipeline(pass, &writing("value"));
    let draws = |cmd: Cmd| (1..3).for_each(|value| paint(cmd, pipeline, value));
    let secondary = gpu.secondary(pass, 0, vk::Framebuffer::null(), draws);
    let before = gpu.probe().submitted().len();
    gpu.run(|cmd| {
        cmd.render(pass, || draws(cmd));
        cmd.execute(pass, &[secondary]);
    });
    let trace = gpu.probe().trace();
    let executed = trace.iter().rev().find_map(|event| match event {
        Event::Recorded { command: Command::Execute { buffer }, .. } => Some(*buffer),
        _ => None,
    });
    assert_eq!(executed, Some(secondary), "the secondary was recorded again");
    let made = trace.into_iter().filter_map(|event| match event {
        Event::RenderPass { render_pass, dependencies, general_colors }
            if render_pass == pass.handle =>
        {
            Some(format!("{dependencies} dependencies, general: {general_colors}"))
        }
        Event::Subpass { render_pass, flags, input_attachments, .. }
            if render_pass == pass.handle =>
        {
            Some(format!("{flags:?}, {input_attachments} inputs"))
        }
        Event::Pipeline { pipeline: made, render_pass, color_order, .. }
            if made == pipeline.handle =>
        {
            Some(format!("own pass: {}, order: {color_order}", render_pass == pass.handle))
        }
        _ => None,
    });
    let ran = gpu.probe().submitted().into_iter().skip(before).map(|command| match command {
        Command::BeginRenderPass { render_pass } => format!("own: {}", render_pass == pass.handle),
        Command::BindPipeline { pipeline: it, .. } => format!("own: {}", it == pipeline.handle),
        other => format!("{other:?}"),
    });
    made.chain(ran).collect()
}

/// Validation holds the layouts of dynamic rendering to the barriers, which are compared.
fn assert_untouched(setups: Vec<Setup>, fetching: &Graphics) {
    keep_drivers();
    quietly(setups, |gpu| {
        let mut bare = Setup { mend: false, ..gpu.setup().clone() };
        bare.extensions.retain(|&name| name != vk::EXT_SHADER_TILE_IMAGE_NAME);
        let bare = &Gpu::on(Instance::exactly(&bare).into()).unwrap();
        for api in gpu.apis() {
            let image = canvas(gpu);
            let pass = gpu.pass(api, &[image]);
            paint_all(gpu, &pass, gpu.pipeline(&pass, fetching), &[5]);
            assert_mixed(gpu, &image, &[5]);
            let expected = received(bare, &bare.pass(api, &[canvas(bare)]));
            assert_eq!(received(gpu, &pass), expected, "{api:?}");
            assert_all(&gpu.read(&image), 2_u32);
        }
    });
}

fn kinds_of_driver() -> Vec<Setup> {
    vec![lavapipe(""), lavapipe("no-order,no-local-read,max-sets=4"), phone()]
}

#[test]
fn with_tile_images() {
    assert_untouched(kinds_of_driver(), &mixer());
}

#[test]
fn with_inout() {
    assert_untouched(inout(kinds_of_driver()), &writing("color * 31u + value"));
}

/// For `scripts/arm.sh`, where the driver is what it is.
#[test]
fn on_a_driver_with_nothing_hidden() {
    assert_untouched(vec![lavapipe("").set("fetch", "true")], &mixer());
}
