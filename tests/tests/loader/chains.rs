//! Editing a structure in the middle of a chain, which copies those before it.

use std::env;

use vkmend_weak::Marker;

use crate::*;

const CHILD: &str = "VKMEND_TEST_CHILD";

/// An unknown structure is copied through a pipe, and a process that may open no file has none.
#[test]
fn only_an_unknown_structure_needs_a_system_call_and_its_failure_is_logged() {
    if env::var_os(CHILD).is_none() {
        let name = std::thread::current().name().unwrap().to_owned();
        let mut child = Command::new(env::current_exe().unwrap());
        child.args(["--exact", &name]).env(CHILD, "1").env("VKMEND_LAYER", paths::mend_library());
        ran(&mut child).exits(0).prints("1 passed");
        return;
    }
    let setup = Setup::lavapipe().mend().validation(Validation::Off);
    let gpu = Gpu::new(&setup.extensions(&[vk::EXT_SHADER_TILE_IMAGE_NAME]));
    let image = gpu.image(target(RGBA8, 1, 1));
    // The layer adds a usage to this.
    let edited = vk::ImageViewUsageCreateInfo::default().usage(image.info.usage);
    let edited = (&raw const edited).cast();
    let known = vk::ImageViewMinLodCreateInfoEXT { p_next: edited, ..Default::default() };
    let unknown = Marker::new([0; 8], edited);

    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: this process runs no other test, and each chain is valid.
    let results = unsafe {
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit);
        libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: 0, ..limit });
        let results = [(&raw const known).cast(), (&raw const unknown).cast()].map(|p_next| {
            let view = gpu
                .device
                .create_image_view(&vk::ImageViewCreateInfo { p_next, ..image.view_info() }, None);
            view.map(|view| gpu.device.destroy_image_view(view, None))
        });
        libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
        results
    };
    assert_eq!(results, [Ok(()), Err(vk::Result::ERROR_UNKNOWN)]);
    let log = gpu.log();
    assert!(log.contains("create_image_view fails: a structure of an unknown type"), "{log}");
}
