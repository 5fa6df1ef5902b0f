//! Each creating call beneath the layer fails in turn.
//!
//! The application must get that error, once. It then tries the same step again with the same
//! objects, and must get the right picture and leave the driver what an untroubled run leaves.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Once};

use vkmend_tests::*;

use crate::scenes::*;
use crate::support::*;
use crate::{leaving_nothing, profiles};

/// One run of a test, in which one call may fail.
pub struct Attempt<'a> {
    pub gpu: &'a Gpu,
    calls_before_failure: usize,
    errors_seen: Cell<usize>,
}

impl Attempt<'_> {
    /// Starts to count calls.
    pub fn arm(&self) {
        self.gpu.probe().fail_call(self.calls_before_failure);
    }

    pub fn disarm(&self) {
        self.gpu.probe().stop_failing();
    }

    /// Whether the call that fails has come.
    fn failed(&self) -> bool {
        self.gpu.probe().failed()
    }

    /// Notes an error that the application got.
    pub fn saw(&self, error: vk::Result) {
        assert_eq!(error, vk::Result::ERROR_OUT_OF_HOST_MEMORY);
        self.errors_seen.set(self.errors_seen.get() + 1);
    }

    /// Runs `step` again if it ran out of memory, which the harness reports by a panic.
    pub fn step<R>(&self, step: impl Fn() -> R) -> R {
        static QUIETED: Once = Once::new();
        QUIETED.call_once(|| {
            let report = panic::take_hook();
            panic::set_hook(Box::new(move |failure| {
                if !(EXPECTED.get() && is_out_of_memory(failure.payload())) {
                    report(failure);
                }
            }));
        });
        EXPECTED.set(true);
        let outcome = panic::catch_unwind(AssertUnwindSafe(&step));
        EXPECTED.set(false);
        outcome.unwrap_or_else(|failure| {
            if !is_out_of_memory(&*failure) {
                panic::resume_unwind(failure);
            }
            self.saw(vk::Result::ERROR_OUT_OF_HOST_MEMORY);
            step()
        })
    }
}

thread_local! {
    /// Such panics are not printed, where they would bury a real one.
    static EXPECTED: Cell<bool> = const { Cell::new(false) };
}

fn is_out_of_memory(panic: &dyn Any) -> bool {
    panic.downcast_ref::<String>().is_some_and(|text| text.ends_with("ERROR_OUT_OF_HOST_MEMORY"))
}

/// Runs `test` once for each of its calls that can fail, and returns how many those are. Each run
/// has a new device, so that nothing is cached.
pub fn failing_each_call(
    setup: &Setup,
    name: impl std::fmt::Debug,
    test: impl Fn(&Attempt),
) -> usize {
    let instance = Arc::new(Instance::new(setup));
    let mut left = Vec::new();
    for call in 0.. {
        let device = Gpu::on(instance.clone()).unwrap();
        let gpu = Gpu::sharing(&device.shared).unwrap();
        let attempt = Attempt { gpu: &gpu, calls_before_failure: call, errors_seen: Cell::new(0) };
        let failed = gpu.case((&name, call), || {
            test(&attempt);
            attempt.disarm();
            assert_eq!(attempt.errors_seen.get(), usize::from(attempt.failed()), "errors seen");
            attempt.failed()
        });
        drop(gpu);
        left.push(instance.probe.live());
        drop(device);
        assert_eq!(instance.probe.live(), [].into(), "{name:?}, call {call}");
        if !failed {
            break;
        }
    }
    let untroubled = left.pop().unwrap();
    for (call, left) in left.iter().enumerate() {
        assert_eq!(*left, untroubled, "objects left by {name:?} after call {call} failed");
    }
    assert!(!left.is_empty(), "no call failed");
    println!("{name:?}: {} calls failed in turn", left.len());
    left.len()
}

fn every_scene(setup: Setup, api: Api, also_needs: &[vk::ObjectType]) {
    leaving_nothing(|| {
        for scene in SCENES {
            failing_each_call(&setup, scene, |attempt| {
                let gpu = attempt.gpu;
                let (images, buffers) = (Images::new(gpu), Buffers::new(gpu));
                attempt.arm();
                let pass = attempt.step(|| images.pass(gpu, api, 9));
                let draws = attempt.step(|| (scene.prepare)(gpu, &pass, &images));
                let before = gpu.probe().live();
                let recorded = attempt.step(|| buffers.record(gpu, scene, &pass, &draws).unwrap());
                attempt.disarm();
                let after = gpu.probe().live();
                for kind in scene.needs.iter().chain(also_needs) {
                    assert!(after.get(kind) > before.get(kind), "the layer made no {kind:?}");
                }
                gpu.submit(&[recorded]);
                images.assert_mixed(gpu, 9, scene.mixes);
            });
        }
    });
}

#[test]
fn in_render_passes_on_a_phone() {
    every_scene(unordered("minimal"), Api::RenderPass, &[]);
}

#[test]
fn in_dynamic_rendering_with_local_read() {
    every_scene(unordered(""), Api::Dynamic, &[]);
}

#[test]
fn in_dynamic_rendering_turned_into_render_passes() {
    let converted = [vk::ObjectType::RENDER_PASS, vk::ObjectType::FRAMEBUFFER];
    every_scene(unordered("no-local-read"), Api::Dynamic, &converted);
}

#[test]
fn with_rasterization_order_and_an_imageless_framebuffer() {
    leaving_nothing(|| {
        failing_each_call(&profiles::lavapipe("max-sets=4"), SECONDARY, |attempt| {
            let gpu = attempt.gpu;
            let (images, buffers) = (Images::new(gpu), Buffers::new(gpu));
            attempt.arm();
            let recorded =
                attempt.step(|| buffers.stage(gpu, SECONDARY, &images, Api::Imageless, 9));
            attempt.disarm();
            gpu.submit(&[recorded]);
            images.assert_mixed(gpu, 9, SECONDARY.mixes);
        });
    });
}

#[test]
fn with_a_1d_texture_and_a_gather() {
    let state = mixing(
        "layout(binding = 0) uniform usampler1D line;
        layout(binding = 1) uniform usampler2D square;",
        "texelFetch(line, 1, 0).x + textureGatherOffset(square, vec2(0.5), ivec2(value)).x",
    );
    leaving_nothing(|| {
        failing_each_call(&unordered("minimal,no-1d"), "1D", |attempt| {
            let gpu = attempt.gpu;
            let images = Images::new(gpu);
            let pass = images.pass(gpu, Api::RenderPass, 9);
            let square = gpu.image_with(texture_2d(R32, 1, 1), &[300u32]);
            let sampler = gpu.sampler(Default::default());
            let set = gpu.set(&[(); 2].map(|()| Binding::combined(square.view, sampler)));
            let state = state.clone().layout(gpu.layout(&[set.layout]));
            attempt.arm();
            let line = attempt.step(|| gpu.image(texture_1d(R32, 2)));
            let pipeline = attempt.step(|| gpu.pipeline(&pass, &state));
            attempt.disarm();
            gpu.write(&line, vk::ImageAspectFlags::COLOR, 0, &[10u32, 20]);
            gpu.update(set, 0, &Binding::combined(line.view, sampler));
            gpu.run(|cmd| {
                cmd.bind_sets(pipeline, 0, &[set], &[]);
                cmd.render(&pass, || paint(cmd, pipeline, 1));
            });
            images.assert_mixed(gpu, 9, &[320]);
        });
    });
}

/// The layer tries a 1D shader on each new device. Running out of memory for it is no refusal.
#[test]
fn while_a_device_is_created() {
    leaving_nothing(|| {
        let [bare, mended] = [Setup::lavapipe(), unordered("")].map(|setup| {
            failing_each_call(&setup, "a device", |attempt| {
                attempt.arm();
                let gpu = attempt.step(|| Gpu::on(attempt.gpu.instance.clone()).unwrap());
                assert!(!gpu.log().contains("lower-1d"), "{}", gpu.log());
            })
        });
        assert_eq!(mended, bare + 1);
    });
}

#[test]
fn while_a_new_device_draws_its_trials() {
    leaving_nothing(|| {
        let phone = Setup::lavapipe().weak("mali-g720".parse().unwrap()).mend();
        failing_each_call(&phone.greedy(), "trials", |attempt| {
            attempt.arm();
            let gpu = attempt.step(|| Gpu::on(attempt.gpu.instance.clone()).unwrap());
            assert!(gpu.log().contains("saturates a biased depth in D32_SFLOAT: true"));
        });
    });
}
