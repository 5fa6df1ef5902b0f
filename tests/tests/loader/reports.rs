//! The log and `dump_dir`.

use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use vkmend_weak::Command::Barrier;

use crate::*;

#[test]
fn info_says_once_for_each_device_what_is_lacking_and_what_is_on() {
    let instance = Arc::new(Instance::new(&weakened("no-1d,no-gather-extended").mend()));
    let gpus = [(); 2].map(|()| Gpu::on(instance.clone()).unwrap());
    through_a_1d_image(&gpus[0], 1);
    let log = instance.log();
    let devices = lines_with(&log, "lacks");
    assert_eq!(devices.len(), 2, "{log}");
    let (lacks, on) = devices[0].split_once("Mends on").unwrap();
    assert!(lacks.starts_with("vkmend: info: llvmpipe"), "{lacks}");
    assert!(lacks.contains("1D images") && lacks.contains("shaderImageGatherExtended"), "{lacks}");
    assert!(on.contains("lower-1d") && on.contains("gather"), "{on}");
}

#[test]
fn info_tells_of_the_instance_and_of_what_a_device_is_offered_with_and_without() {
    let hidden = [vk::EXT_MULTI_DRAW_NAME, vk::KHR_PIPELINE_LIBRARY_NAME];
    let setup = Setup::lavapipe().mend().set("hide", "VK_EXT_multi_draw, VK_KHR_pipeline_library");
    let instance = Arc::new(Instance::new(&setup));
    assert_eq!(lines_with(&instance.log(), "is on in a new instance").len(), 1);
    let gpus = [(); 2].map(|()| Gpu::on(instance.clone()).unwrap());
    let log = instance.log();
    let [offer] = lines_with(&log, "is offered with")[..] else { panic!("{log}") };
    let (with, without) = offer.split_once("; without: ").unwrap();
    assert!(with.contains("VK_EXT_shader_tile_image"), "{offer}");
    assert!(without.contains("multiDraw"), "a feature goes with its extension: {offer}");

    // The third cannot do without the second.
    for name in hidden.into_iter().chain([vk::EXT_GRAPHICS_PIPELINE_LIBRARY_NAME]) {
        assert!(without.contains(name.to_str().unwrap()) && !gpus[0].offers(name), "{name:?}");
    }
    let refusal = Gpu::try_new(&setup.extensions(&hidden[..1])).err();
    assert_eq!(refusal, Some(vk::Result::ERROR_EXTENSION_NOT_PRESENT));
    assert!(Gpu::try_new(&Setup::lavapipe().mend().extensions(&hidden)).is_ok());
}

#[test]
fn info_has_one_line_for_each_changed_module() {
    let gpu = Gpu::new(&weakened("no-1d").mend());
    let before = gpu.log();
    gpu.try_module(&glsl(COMPUTE, "void main() {}")).unwrap();
    assert_eq!(gpu.log(), before);
    gpu.try_module(&glsl(COMPUTE, READS_1D)).unwrap();
    let added = &gpu.log()[before.len()..];
    assert_eq!(added.lines().count(), 1, "{added}");
    assert!(added.starts_with("vkmend: info: module ") && added.contains("lower-1d"), "{added}");
}

#[test]
fn totals_come_when_the_device_goes() {
    let setup = weakened("no-1d,no-order").mend().extensions(&[vk::EXT_SHADER_TILE_IMAGE_NAME]);
    let gpu = Gpu::new(&setup);
    let instance = gpu.instance.clone();
    through_a_1d_image(&gpu, 1);
    through_a_1d_image(&gpu, 2);
    invert(&gpu, Api::RenderPass, 3);
    assert!(!gpu.log().contains("totals"));
    let commands = gpu.probe().submitted();
    let barriers =
        commands.iter().filter(|it| matches!(it, Barrier { by_region: true, .. })).count();
    assert_eq!(barriers, 3);
    drop(gpu);
    let log = instance.log();
    let [totals] = lines_with(&log, "totals")[..] else { panic!("{log}") };
    for part in ["lower-1d 2", "fetch 1", "time", "barriers added: 3", "draws cut: 1"] {
        assert!(totals.contains(part), "{totals}");
    }
}

#[test]
fn totals_come_once_whether_or_not_a_program_destroys_its_device() {
    for ending in [None, Some("--leave-the-device")] {
        let home = Home::new();
        let mut client = home.client(&Setup::lavapipe());
        let (_, log) = run(client.args(["--name-the-layer", "log=info"]).args(ending));
        assert_eq!(lines_with(&log, "totals for llvmpipe").len(), 1, "{log}");
    }
}

#[test]
fn large_totals_come_as_they_grow_for_a_program_that_is_killed() {
    let gpu = Gpu::new(&weakened("mali-g52").mend());
    for _ in 0..40 {
        gpu.image(texture_2d(vk::Format::BC7_UNORM_BLOCK, 256, 256));
    }
    let log = gpu.log();
    let lines = lines_with(&log, "so far on");
    let (_, last) = lines.last().unwrap().split_once("BC bytes as blocks: ").unwrap();
    let bytes: u32 = last.split(';').next().unwrap().parse().unwrap();
    assert!(bytes >= 32 * 256 * 256 && lines.len() < 20, "{log}");
}

#[test]
fn debug_names_appear_and_cannot_forge_a_line() {
    let gpu = Gpu::new(&weakened("no-1d").mend().extensions(&[vk::KHR_MAINTENANCE5_NAME]));
    let words = glsl(COMPUTE, READS_1D);
    let name = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(vk::ShaderModule::null());
    let later = name.object_handle(gpu.try_module(&words).unwrap()).object_name(c"ramp\nforged");
    let mut inline = name.object_name(c"inline ramp");
    let mut module = vk::ShaderModuleCreateInfo::default().code(&words);
    let stage = vk::PipelineShaderStageCreateInfo::default().stage(COMPUTE).name(c"main");
    let info = vk::ComputePipelineCreateInfo::default()
        .stage(stage.push_next(&mut module).push_next(&mut inline))
        .layout(layout_for_reads_1d(&gpu));
    // SAFETY: the validation layer stops an invalid call.
    unsafe {
        let utils = ash::ext::debug_utils::Device::new(&gpu.instance, &gpu.device);
        utils.set_debug_utils_object_name(&later).unwrap();
        let made = gpu.device.create_compute_pipelines(Default::default(), &[info], None);
        gpu.own(made.unwrap()[0], ash::Device::destroy_pipeline);
    }
    let log = gpu.log();
    assert!(log.contains(r#""ramp\nforged""#) && log.contains("\"inline ramp\" changed"), "{log}");
    assert!(log.lines().all(|line| line.starts_with("vkmend: ")), "{log}");
}

fn dumping(folder: &Path, weak: &str) -> Setup {
    weakened(weak).mend().set("dump_dir", folder.to_str().unwrap())
}

/// The stems of the notes in a dump folder.
fn dumped(folder: &Path) -> Vec<String> {
    tree(folder).iter().filter_map(|name| Some(name.strip_suffix(".txt")?.to_owned())).collect()
}

/// Runs a note, which is a comment and a `vkmend rewrite` command.
fn repeat(folder: &Path, stem: &str) -> Ran {
    let mut shell = Command::new("/bin/sh");
    shell.arg(format!("{stem}.txt")).env("PATH", paths::command().parent().unwrap());
    ran(shell.current_dir(folder))
}

#[test]
fn the_command_reproduces_each_dumped_module() {
    let home = Home::new();
    let folder = home.path("new/dump dir");
    let gpu =
        Gpu::new(&dumping(&folder, "minimal,no-1d").extensions(&[vk::EXT_SHADER_TILE_IMAGE_NAME]));
    through_a_1d_image(&gpu, 1);
    invert(&gpu, Api::RenderPass, 2);

    let given = [glsl(COMPUTE, READS_1D), glsl(vk::ShaderStageFlags::FRAGMENT, INVERTS_TARGET)];
    let mut reasons = String::new();
    for stem in dumped(&folder) {
        let read = |ending: &str| fs::read(folder.join(format!("{stem}.{ending}"))).unwrap();
        let words = |ending| ash::util::read_spv(&mut Cursor::new(read(ending))).unwrap();
        repeat(&folder, &stem).exits(0);
        assert!(given.contains(&words("before.spv")), "{stem}");
        assert!(gpu.probe().modules().contains(&words("after.spv")), "{stem}");
        assert!(words("again.spv") == words("after.spv"), "{stem}");
        assert!(gpu.log().contains(&stem[..16]), "{stem}");
        reasons += &String::from_utf8(read("txt")).unwrap();
    }
    assert!(
        reasons.contains("changed by lower-1d") && reasons.contains("changed by fetch"),
        "{reasons}"
    );
}

#[test]
fn a_refused_module_is_logged_and_kept_with_the_reason() {
    let home = Home::new();
    let folder = home.path("dumps");
    let gpu = Gpu::new(&dumping(&folder, "no-1d"));
    // The last instruction runs past the end.
    let mut words = glsl(COMPUTE, READS_1D);
    *words.last_mut().unwrap() += 1 << 16;
    gpu.probe().clear();
    assert!(gpu.try_module(&words).is_err());
    assert!(gpu.probe().modules().is_empty());

    let [stem] = &dumped(&folder)[..] else { panic!("not one note") };
    let log = gpu.log();
    let [error] = lines_with(&log, "vkmend: error: ")[..] else { panic!("{log}") };
    assert!(
        error.contains(stem) && error.contains(&format!("word {}", words.len() - 1)),
        "{error}"
    );
    let note = fs::read_to_string(folder.join(format!("{stem}.txt"))).unwrap();
    assert!(note.contains(error.trim_start_matches("vkmend: error: ")), "{note}");
    assert!(!folder.join(format!("{stem}.after.spv")).exists());
    repeat(&folder, stem).exits(1);
}

#[test]
fn a_folder_that_cannot_be_written_costs_one_warning() {
    let home = Home::new();
    // Not even root can make a folder inside a file.
    let gpu = Gpu::new(&dumping(&home.write("file", "").join("dumps"), "no-1d"));
    for value in 1..4 {
        assert_eq!(through_a_1d_image(&gpu, value), value);
    }
    let log = gpu.log();
    let [warning] = lines_with(&log, "vkmend: warn: ")[..] else { panic!("{log}") };
    assert!(warning.contains("file/dumps"), "{warning}");
}
