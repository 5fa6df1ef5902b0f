//! The layer under Android's loader. `.ci/android/run.sh` runs these on the Android build too.

mod loader;

use std::ffi::{CStr, CString};
use std::sync::{Arc, mpsc};
use std::{fs, thread};

use vkmend_tests::*;

use self::loader::{Android, Lookup};

const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;

/// A Vulkan 1.1 application, with no layer but vkmend.
fn application() -> Setup {
    let setup = Setup::lavapipe().mend().validation(Validation::Off);
    Setup { weak: None, api_version: vk::API_VERSION_1_1, ..setup }
}

fn fetching() -> Setup {
    let setup = application().set("lower_1d", "true").set("driver_order", "false");
    setup.extensions(&[vk::EXT_SHADER_TILE_IMAGE_NAME])
}

fn with_dynamic_rendering(setup: Setup) -> Setup {
    setup.extensions(&[
        vk::KHR_CREATE_RENDERPASS2_NAME,
        vk::KHR_DEPTH_STENCIL_RESOLVE_NAME,
        vk::KHR_DYNAMIC_RENDERING_NAME,
    ])
}

fn gpu(entry: ash::Entry, setup: &Setup) -> Gpu {
    Gpu::on(Instance::through(entry, setup).into()).unwrap()
}

/// Adds a 1D texture to the picture, twice.
fn assert_fetches(gpu: &Gpu, api: Api) {
    let ramp = gpu.image_with(texture_1d(FORMAT, 2), &[[10_u8, 20, 30, 40], [1, 2, 3, 4]]);
    let image = gpu.image_with(target(FORMAT, 2, 1), &[[100_u8; 4]; 2]);
    let sampler = gpu.sampler(vk::SamplerCreateInfo::default());
    let set = gpu.set(&[Binding::combined(gpu.view(ramp.view_info()), sampler)]);
    let add_the_ramp = "#extension GL_GOOGLE_include_directive : require
        #include \"vkmend_fetch.glsl\"
        layout(binding = 0) uniform sampler1D ramp;
        layout(location = 0) out vec4 color;
        void main() { color = gl_LastFragData[0] + texture(ramp, gl_FragCoord.x / 2); }";
    let pass = gpu.pass(api, &[image]);
    let pipeline =
        gpu.pipeline(&pass, &Graphics::new(add_the_ramp).layout(gpu.layout(&[set.layout])));
    gpu.run(|cmd| {
        cmd.render(&pass, || {
            cmd.bind(pipeline);
            cmd.bind_sets(pipeline, 0, &[set], &[]);
            cmd.draw(0..3);
            cmd.draw(0..3);
        })
    });
    assert_eq!(gpu.read::<[u8; 4]>(&image), [[120, 140, 160, 180], [102, 104, 106, 108]]);
}

#[test]
fn the_layer_is_found_closed_opened_again_and_draws() {
    let android = Android::start();
    let found = android.discover();
    assert_eq!(found, android.discover());
    assert_eq!(found[0], ["VK_EXT_layer_settings"]);

    for _ in 0..2 {
        let gpu = gpu(android.open(Lookup::Device), &fetching());
        // Android lets a device enable only what the chain lists.
        assert!(gpu.offers(vk::EXT_SHADER_TILE_IMAGE_NAME));
        assert_fetches(&gpu, Api::RenderPass);
        assert!(gpu.log().lines().any(|line| line.contains("module") && line.contains("lower-1d")));
        drop(gpu);
        android.close();
    }
}

/// In the Android build, thread-locals are pthread keys, whose destructors run as the thread ends.
#[test]
fn a_thread_that_used_the_layer_ends_after_it_is_closed() {
    let android = Android::start();
    let entry = android.open(Lookup::Device);
    let ((drawn, has_drawn), (closed, has_closed)) = (mpsc::channel(), mpsc::channel());
    let renderer = thread::spawn(move || {
        assert_fetches(&gpu(entry, &fetching()), Api::RenderPass);
        drawn.send(()).unwrap();
        has_closed.recv().unwrap()
    });
    has_drawn.recv().unwrap();
    android.close();
    closed.send(()).unwrap();
    renderer.join().unwrap();
    assert!(android.is_loaded());
}

#[test]
fn fetch_works_through_extension_commands_from_the_instance() {
    let android = Android::start();
    let gpu = gpu(android.open(Lookup::Instance), &with_dynamic_rendering(fetching()));
    assert_fetches(&gpu, Api::Dynamic);
    assert_fetches(&gpu, Api::RenderPass2);
}

#[test]
fn extension_commands_from_the_instance_work_with_nothing_to_mend() {
    let android = Android::start();
    let setup = with_dynamic_rendering(
        application()
            .set("flat", "false")
            .set("spec_constants", "false")
            .set("capabilities", "false"),
    );
    let gpu = gpu(android.open(Lookup::Instance), &setup);
    let red = "layout(location = 0) out vec4 color; void main() { color = vec4(1, 0, 0, 1); }";
    for api in [Api::Dynamic, Api::RenderPass2] {
        let image = gpu.image_with(target(FORMAT, 2, 1), &[[100_u8; 4]; 2]);
        let pass = gpu.pass(api, &[image]);
        let pipeline = gpu.pipeline(&pass, &Graphics::new(red));
        gpu.run(|cmd| {
            cmd.render(&pass, || {
                cmd.bind(pipeline);
                cmd.draw(0..3);
            })
        });
        assert_all(&gpu.read(&image), [255_u8, 0, 0, 255]);
    }
}

/// The instance is asked before it has a device, and so before the layer knows what it will hook.
#[test]
fn no_command_that_a_device_hooks_comes_from_the_instance_as_the_drivers() {
    let registry = fs::read_to_string(paths::tools().join("share/vulkan/registry/vk.xml")).unwrap();
    let names = registry.split("<command name=\"").skip(1).filter_map(|it| it.split('"').next());
    let names = names.filter(|name| !loader::has_trampoline(name));
    let names: Vec<_> = names.map(|name| CString::new(name).unwrap()).collect();

    let android = Android::start();
    let setup = Setup { all_extensions: true, api_version: vk::API_VERSION_1_3, ..fetching() };
    let instance = Arc::new(Instance::through(android.open(Lookup::Device), &setup));
    let address = |command: vk::PFN_vkVoidFunction| command.map(|it| it as usize);
    // SAFETY: the instance is alive, and the name ends in a zero.
    let is_the_drivers = |name: &CString| unsafe {
        address(instance.entry.get_instance_proc_addr(instance.handle(), name.as_ptr()))
            == address(loader::bottom::instance_proc_addr(instance.handle(), name.as_ptr()))
    };
    let passed_on: Vec<_> = names.iter().filter(|name| is_the_drivers(name)).collect();

    let gpu = Gpu::on(instance.clone()).unwrap();
    // SAFETY: the device is alive, and the name ends in a zero.
    let is_hooked = |name: &CString| unsafe {
        let own = address(instance.get_device_proc_addr(gpu.device.handle(), name.as_ptr()));
        let below = address(loader::bottom::device_proc_addr(gpu.device.handle(), name.as_ptr()));
        own.is_some() && own != below
    };
    assert!(is_hooked(&c"vkCmdBeginRenderingKHR".into()));
    let skipping: Vec<_> = passed_on.into_iter().filter(|name| is_hooked(name)).collect();
    assert!(skipping.is_empty(), "these skip the layer: {skipping:?}");
}

/// That loader has no command of Vulkan 1.2 or 1.3, so the layer hands out each of them.
#[test]
fn vulkan_1_3_stands_on_android_12s_instance_of_1_1() {
    let shader = "layout(location = 0) out vec4 color; void main() { if (gl_FragCoord.x > 1) discard; color = vec4(1); }";
    let shader = glsl_with(vk::ShaderStageFlags::FRAGMENT, shader, &["--target-env", "vulkan1.3"]);
    let setup = Setup { api_version: vk::API_VERSION_1_3, ..application() }
        .weak(Config::phone("adreno-610"));
    for lookup in [Some(Lookup::Device), Some(Lookup::Instance), None] {
        let android = Android::twelve();
        let entry = lookup.map_or_else(|| android.wrapped(), |it| android.open(it));
        // SAFETY: the command takes no argument. A layer cannot change its answer, and `vkmendWrap` does.
        let version = unsafe { entry.try_enumerate_instance_version() };
        assert_eq!(version, Ok(Some(lookup.map_or(vk::API_VERSION_1_3, |_| vk::API_VERSION_1_1))));

        let gpu = gpu(entry, &setup);
        assert_eq!(gpu.api_version, vk::API_VERSION_1_3);
        // SAFETY: the physical device is the instance's.
        let tools = unsafe { gpu.instance.get_physical_device_tool_properties_len(gpu.physical) };
        assert_eq!(tools, Ok(0));
        let image = gpu.image_with(target(FORMAT, 2, 1), &[[100_u8; 4]; 2]);
        let (pass, mut state) = (gpu.pass(Api::Dynamic, &[image]), Graphics::new(shader.clone()));
        state.dynamic.push(vk::DynamicState::CULL_MODE);
        let pipeline = gpu.pipeline(&pass, &state);
        gpu.run(|cmd| {
            record!(cmd, cmd_pipeline_barrier2(&Default::default()));
            cmd.render(&pass, || {
                cmd.bind(pipeline);
                record!(cmd, cmd_set_cull_mode(vk::CullModeFlags::NONE));
                cmd.draw(0..3);
            })
        });
        assert_eq!(gpu.read::<[u8; 4]>(&image), [[255; 4], [100; 4]]);
    }
}

/// The desktop's loader withholds those itself.
#[test]
fn with_maintenance5_no_command_of_a_later_vulkan_is_found() {
    let android = Android::twelve();
    let setup = with_dynamic_rendering(application()).extensions(&[vk::KHR_MAINTENANCE5_NAME]);
    let gpu = gpu(android.open(Lookup::Device), &setup.weak(Config::phone("adreno-610")));
    let finds = |name: &CStr| {
        // SAFETY: the device is the instance's, and any name may be asked for.
        unsafe { gpu.instance.get_device_proc_addr(gpu.device.handle(), name.as_ptr()) }.is_some()
    };
    let names = [c"vkBindBufferMemory2", c"vkCmdBeginRenderingKHR", c"vkCmdBeginRendering"];
    assert_eq!(names.map(finds), [true, true, false]);
}
