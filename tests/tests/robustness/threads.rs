//! Many threads and two devices, on a driver whose handles are small numbers, reused at once.

use std::sync::{Arc, Barrier};
use std::thread;

use vkmend_tests::*;

use crate::scenes::*;
use crate::support::*;
use crate::{leaving_nothing, rounds};

const THREADS: u32 = 8;

pub fn two_devices(setup: &Setup) -> [Gpu; 2] {
    let instance = Arc::new(Instance::new(setup));
    [(); 2].map(|()| Gpu::on(instance.clone()).unwrap())
}

/// Runs `work` on eight threads, which take the devices in turn. It is given the thread's number.
pub fn on_threads(devices: &[Gpu], work: impl Fn(&Gpu, u32) + Sync) {
    let start = Barrier::new(THREADS as usize);
    thread::scope(|scope| {
        for (number, device) in (0..THREADS).zip(devices.iter().cycle()) {
            let (shared, work, start) = (&device.shared, &work, &start);
            scope.spawn(move || {
                start.wait();
                work(&Gpu::sharing(shared).unwrap(), number);
            });
        }
    });
    assert_eq!(errors(&devices[0]), [""; 0]);
}

#[test]
fn eight_threads_create_record_submit_and_destroy_on_two_devices() {
    leaving_nothing(|| {
        let unchecked = unordered("no-local-read").validation(Validation::Off);
        // Without validation's locks, the threads meet more often in the layer.
        for setup in
            [unordered("small-handles,no-local-read"), unordered("small-handles"), unchecked]
        {
            on_threads(&two_devices(&setup), |gpu, thread| {
                let images = Images::new(gpu);
                for round in 0..rounds(14) {
                    let turn = (thread + round) as usize;
                    let (scene, api) =
                        (SCENES[turn % SCENES.len()], [Api::RenderPass, Api::Dynamic][turn % 2]);
                    let start = thread * 1000 + round;
                    gpu.case((scene, api), || {
                        let buffers = Buffers::new(gpu);
                        gpu.submit(&[buffers.stage(gpu, scene, &images, api, start)]);
                        // SAFETY: they have finished.
                        unsafe { gpu.device.free_command_buffers(gpu.pool, &buffers.0) };
                        images.assert_mixed(gpu, start, scene.mixes);
                    });
                }
            });
        }
    });
}

/// All at once need the variants, views and framebuffer that the layer makes on first use.
#[test]
fn eight_threads_record_with_the_same_new_objects() {
    leaving_nothing(|| {
        let device = [Gpu::new(&unordered("no-local-read"))];
        let (gpu, images) = (&device[0], Images::new(&device[0]));
        for scene in SCENES.repeat(rounds(3) as usize) {
            gpu.case(scene, || {
                let pass = images.pass(gpu, Api::Dynamic, 9);
                let draws = (scene.prepare)(gpu, &pass, &images);
                let canvas_in_use = parking_lot::Mutex::new(());
                on_threads(&device, |gpu, _| {
                    let recorded = Buffers::new(gpu).record(gpu, scene, &pass, &draws).unwrap();
                    let _canvas_in_use = canvas_in_use.lock();
                    gpu.write(&images.canvas, vk::ImageAspectFlags::COLOR, 0, &[0u32; TEXELS]);
                    gpu.submit(&[recorded]);
                    images.assert_mixed(gpu, 9, scene.mixes);
                });
            });
        }
    });
}

#[test]
fn eight_threads_execute_one_secondary_in_their_own_framebuffers() {
    leaving_nothing(|| {
        let device = [Gpu::new(&unordered("small-handles"))];
        let (gpu, images) = (&device[0], Images::new(&device[0]));
        let pass = images.pass(gpu, Api::RenderPass, 0);
        let draws = (SHADOWED.prepare)(gpu, &pass, &images);
        let secondary = gpu.secondary(&pass, 0, vk::Framebuffer::null(), &*draws);
        on_threads(&device, |gpu, thread| {
            let images = Images::new(gpu);
            let pass = images.pass(gpu, Api::RenderPass, thread);
            for _ in 0..rounds(10) {
                gpu.run(|cmd| cmd.execute(&pass, &[secondary]));
                images.assert_mixed(gpu, thread, SHADOWED.mixes);
            }
        });
    });
}

/// A pass and a pipeline, and the handles that the layer keeps notes under.
fn numbered(gpu: &Gpu, images: &Images, state: &Graphics) -> (Pass, Pipeline, String) {
    let pass = images.pass(gpu, Api::RenderPass, 9);
    let pipeline = gpu.pipeline(&pass, state);
    let view = pass.info.attachments[0].image.view;
    let handles = format!("{:?}", (view, pass.handle, pass.framebuffer, pipeline));
    (pass, pipeline, handles)
}

#[test]
fn equal_handles_on_two_devices_do_not_mix() {
    leaving_nothing(|| {
        let [first, second] = two_devices(&unordered("small-handles"));
        let images = [&first, &second].map(Images::new);
        let (pass, fetching, handles) = numbered(&first, &images[0], &mixer());
        second.case("the same numbers", || {
            let (other_pass, plain, other_handles) = numbered(&second, &images[1], &filler());
            assert_eq!(handles, other_handles);
            paint_all(&first, &pass, fetching, &[1, 2]);
            paint_all(&second, &other_pass, plain, &[3]);
            images[0].assert_mixed(&first, 9, &[1, 2]);
            assert_all(&second.read(&images[1].canvas), 3u32);
        });
        drop(second);
        paint_all(&first, &pass, fetching, &[4]);
        images[0].assert_mixed(&first, 9, &[4]);
    });
}

#[test]
fn a_handle_that_is_reused_is_a_new_object() {
    leaving_nothing(|| {
        let gpu = &Gpu::new(&unordered("small-handles"));
        let images = [(); 2].map(|()| Images::new(gpu));
        let turns =
            [(mixer(), mix(9, &[5])), (filler(), 5), (mixing("", "value * 2u"), mix(9, &[10]))];
        let handles = turns.iter().zip(images.iter().cycle()).map(|((state, expected), images)| {
            gpu.case(expected, || {
                let (pass, pipeline, handles) = numbered(gpu, images, state);
                paint_all(gpu, &pass, pipeline, &[5]);
                assert_all(&gpu.read(&images.canvas), *expected);
                handles
            })
        });
        let handles: Vec<_> = handles.collect();
        assert!(handles.iter().all(|it| *it == handles[0]), "{handles:#?}");
    });
}
