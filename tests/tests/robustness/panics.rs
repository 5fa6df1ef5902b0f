//! A panic in a hook is a logged error and a failed call, and the process lives.

use std::panic::catch_unwind;
use std::process::Command;
use std::{env, fs};

use vkmend_tests::process::ran;
use vkmend_tests::*;

use crate::scenes::*;

const HOOK: &str = "VKMEND_PANIC_IN";
const LOG: &str = "VKMEND_TEST_LOG";

/// The layer reads the variable once, so the test runs again as a child for each hook.
#[test]
fn a_panic_in_a_hook_is_logged_and_fails_the_call() {
    if let Ok(log) = env::var(LOG) {
        return record_scenes(&log);
    }
    let (fails, carries_on) = ("ERROR_UNKNOWN", "every scene was recorded");
    for (hook, outcome) in [
        ("loader::device::create", fails),
        ("loader::device::destroy", carries_on),
        ("pipeline::modules::create_shader_module", fails),
        ("pipeline::create::create_graphics_pipelines", fails),
        ("objects::images::create_image", fails),
        ("objects::images::create_image_view", fails),
        ("objects::images::destroy_image_view", carries_on),
        ("objects::layouts::create_pipeline_layout", fails),
        ("pipeline::variants::destroy_pipeline", carries_on),
        // A command has no result, so vkEndCommandBuffer fails.
        ("vkCmdBeginRenderPass", fails),
        ("vkCmdEndRenderPass", fails),
        ("vkCmdBindDescriptorSets", fails),
        ("vkCmdDraw", fails),
        ("vkCmdExecuteCommands", fails),
    ] {
        let log = tempfile::NamedTempFile::new().unwrap();
        let name = std::thread::current().name().unwrap().to_owned();
        let child = ran(Command::new(env::current_exe().unwrap())
            .args(["--exact", &name, "--nocapture"])
            .envs([
                (HOOK, hook.as_ref()),
                (LOG, log.path()),
                ("VKMEND_LAYER", paths::mend_library()),
            ]));
        child.exits(0).prints(outcome);
        let logged = fs::read_to_string(log.path()).unwrap() + &child.stderr;
        let names_it = |line: &str| {
            line.starts_with("vkmend: error: ")
                && line.contains(hook)
                && line.contains("injected panic")
        };
        assert!(logged.lines().any(names_it), "no error names {hook}:\n{logged}");
    }
}

fn record_scenes(log: &str) {
    // What the failed hook did not pass on would make later calls invalid.
    let setup = unordered("minimal,no-1d").validation(Validation::Off).set("log_file", log);
    let outcome = catch_unwind(|| {
        let gpu = &Gpu::new(&setup);
        let (images, buffers) = (Images::new(gpu), Buffers::new(gpu));
        for scene in [SHADOWED, SECONDARY] {
            buffers.stage(gpu, scene, &images, Api::RenderPass, 0);
        }
    });
    match outcome {
        Ok(()) => println!("every scene was recorded"),
        Err(failure) => println!("{}", failure.downcast_ref::<String>().unwrap()),
    }
}
