//! A frame for each mend, on phones: with no memory, on eight threads, for long, and on a lost device.

use std::sync::Arc;

use vkmend_tests::capturing::{Capturer, CapturingFrame};
use vkmend_tests::heap::heap;
use vkmend_tests::workloads::{Props, Work, Workload};
use vkmend_tests::*;

use crate::out_of_memory::failing_each_call;
use crate::threads::{on_threads, two_devices};
use crate::{leaving_nothing, rounds};

const SIDE: u32 = 64;
const DRAWS: u32 = 3;

/// The G720 has robustness, and the G52 small workgroups, four sets and no rasterization order.
fn phones() -> [Setup; 2] {
    ["mali-g52,no-1d", "mali-g720,no-1d"].map(|name| Setup {
        trace: false,
        ..Setup::lavapipe().weak(name.parse().unwrap()).mend().greedy()
    })
}

type Picture = Vec<[u8; 4]>;

/// What lavapipe draws for each of [`Work::ALL`].
fn expected() -> [Picture; Work::ALL.len()] {
    let gpu = Gpu::new(&Setup::lavapipe().greedy());
    let props = Props::new(&gpu, SIDE);
    Work::ALL.map(|work| {
        let picture = gpu.case(work, || frame(&gpu, props, work));
        assert!(picture.iter().any(|&texel| texel != [0; 4]), "{work:?} draws nothing");
        picture
    })
}

fn frame(gpu: &Gpu, props: Props, work: Work) -> Picture {
    let workload = Workload::new(gpu, props, work);
    gpu.run(|cmd| workload.record(cmd, DRAWS));
    gpu.read(&props.color)
}

fn fail_beneath(setup: &Setup, work: Work, expected: &Picture) {
    failing_each_call(setup, work, |attempt| {
        let gpu = attempt.gpu;
        let buffer = gpu.command_buffer(vk::CommandBufferLevel::PRIMARY);
        let props = Props::new(gpu, SIDE);
        attempt.arm();
        let workload = attempt.step(|| Workload::new(gpu, props, work));
        let record = |cmd: Cmd| workload.record(cmd, DRAWS);
        attempt.step(|| gpu.record_into(buffer, &Default::default(), record).unwrap());
        attempt.disarm();
        gpu.submit(&[buffer]);
        assert_close(&gpu.read(&props.color), expected, 1.0);
    });
}

#[test]
fn each_call_beneath_fails_in_turn() {
    let [old, new] = phones();
    leaving_nothing(|| {
        for (work, expected) in Work::ALL.into_iter().zip(expected()) {
            let setup = if [Work::Plain, Work::DualSource].contains(&work) { &new } else { &old };
            fail_beneath(setup, work, &expected);
        }
    });
}

#[test]
fn each_call_beneath_a_wireframe_without_geometry_shaders_fails_in_turn() {
    let setup = phones()[0].clone().weak("powervr-ge8320".parse().unwrap());
    leaving_nothing(|| {
        let reference = Gpu::new(&Setup::lavapipe().greedy());
        let expected = frame(&reference, Props::new(&reference, SIDE), Work::Wireframe);
        fail_beneath(&setup, Work::Wireframe, &expected);
    });
}

#[test]
fn each_call_beneath_a_capture_fails_in_turn() {
    let setup = phones()[0].clone().weak("adreno-610".parse().unwrap());
    leaving_nothing(|| {
        for capturer in [Capturer::IndexedVertex, Capturer::Geometry] {
            failing_each_call(&setup, capturer, |attempt| {
                let gpu = attempt.gpu;
                let buffer = gpu.command_buffer(vk::CommandBufferLevel::PRIMARY);
                let frame = CapturingFrame::new(gpu, capturer, 5, |pass, state| {
                    attempt.arm();
                    attempt.step(|| gpu.pipeline(pass, state))
                });
                let record = |cmd: Cmd| frame.record(cmd);
                attempt.step(|| gpu.record_into(buffer, &Default::default(), record).unwrap());
                attempt.disarm();
                gpu.submit(&[buffer]);
                frame.check(gpu);
            });
        }
    });
}

/// What a frame itself uses.
fn features_of(work: Work) -> &'static [&'static str] {
    match work {
        Work::Plain | Work::Image1d | Work::Workgroups => &[],
        Work::Bc => &["textureCompressionBC"],
        Work::ByteCount => &["transformFeedback"],
        Work::ClipDistance => &["shaderClipDistance"],
        Work::DepthClip => &["depthClipEnable"],
        Work::Divisor => &["vertexAttributeInstanceRateDivisor"],
        Work::DualSource => &["dualSrcBlend"],
        Work::DynamicState => &["extendedDynamicState"],
        Work::Gather => &["shaderImageGatherExtended"],
        Work::Int64 => &["shaderInt64"],
        Work::MultiDraw => &["multiDrawIndirect", "shaderDrawParameters"],
        Work::Viewports => &["multiViewport", "geometryShader"],
        Work::Wireframe => &["fillModeNonSolid"],
    }
}

/// Validation reports any feature that the layer's own shaders and commands use and did not enable.
#[test]
fn each_mend_enables_what_it_uses_itself() {
    leaving_nothing(|| {
        let [old, new] = phones();
        let divides =
            new.clone().weak("mali-g720,give=VK_EXT_vertex_attribute_divisor".parse().unwrap());
        for (work, expected) in Work::ALL.into_iter().zip(expected()) {
            let drawing = ["dynamicRendering"];
            let robust = ["dynamicRendering", "robustBufferAccess", "robustBufferAccess2"];
            for (setup, more) in [(&old, &drawing[..]), (&new, &drawing), (&divides, &robust)] {
                let only_features = Some([features_of(work), more].concat());
                let gpu = Gpu::new(&Setup { only_features, ..setup.clone() });
                gpu.case(work, || {
                    assert_close(&frame(&gpu, Props::new(&gpu, SIDE), work), &expected, 1.0)
                });
            }
        }
    });
}

#[test]
fn eight_threads_use_them_on_two_devices() {
    leaving_nothing(|| {
        let expected = expected();
        for setup in phones() {
            on_threads(&two_devices(&setup), |gpu, thread| {
                let props = Props::new(gpu, SIDE);
                for turn in
                    (thread..).take(rounds(6) as usize).map(|it| it as usize % expected.len())
                {
                    let work = Work::ALL[turn];
                    gpu.case(work, || assert_close(&frame(gpu, props, work), &expected[turn], 1.0));
                }
            });
        }
    });
}

/// Each frame makes a texture, a set, views and a pass. One cycle in ten makes its pipelines too.
fn frames(gpu: &Gpu, count: u32) {
    let (props, buffer) =
        (Props::new(gpu, SIDE), gpu.command_buffer(vk::CommandBufferLevel::PRIMARY));
    let record = |workload: &Workload| {
        gpu.record_into(buffer, &Default::default(), |cmd| workload.record(cmd, DRAWS)).unwrap()
    };
    let (mut workloads, mut settled) =
        (Work::ALL.map(|work| Workload::new(gpu, props, work)), None);
    for cycle in 0..count.div_ceil(workloads.len() as u32).max(31) {
        for workload in &mut workloads {
            gpu.case((cycle, workload.work), || {
                if cycle % 10 == 0 {
                    return record(&Workload::new(gpu, props, workload.work));
                }
                (workload.pass, workload.texture) =
                    (props.pass(gpu), gpu.image(workload.work.texture()));
                workload.set = props.set(gpu, &workload.texture);
                record(workload)
            });
        }
        if cycle % 10 == 0 && cycle >= 20 {
            let now = (gpu.probe().live(), heap().blocks);
            assert_eq!(settled.get_or_insert(now.clone()), &now, "in cycle {cycle}");
        }
    }
    assert_eq!(gpu.log(), "");
}

#[test]
fn ten_thousand_frames_leave_memory_and_objects_flat() {
    leaving_nothing(|| {
        for setup in phones() {
            frames(&Gpu::new(&setup.validation(Validation::Off).set("log", "warn")), rounds(5000));
        }
    });
}

#[test]
fn on_a_lost_device_recording_goes_on_and_everything_is_freed() {
    leaving_nothing(|| {
        for setup in phones() {
            let instance = Arc::new(Instance::new(&setup));
            let gpu = Gpu::on(instance.clone()).unwrap();
            let props = Props::new(&gpu, SIDE);
            let workloads = Work::ALL.map(|work| Workload::new(&gpu, props, work));
            gpu.probe().lose_device();
            for workload in &workloads {
                let buffers = [gpu.record(|cmd| workload.record(cmd, DRAWS)).unwrap()];
                let batch = vk::SubmitInfo::default().command_buffers(&buffers);
                // SAFETY: no other thread has the queue.
                let result =
                    unsafe { gpu.device.queue_submit(gpu.queue, &[batch], vk::Fence::null()) };
                assert_eq!(result, Err(vk::Result::ERROR_DEVICE_LOST));
            }
            drop(gpu);
            assert_eq!(instance.probe.live(), [].into());
        }
    });
}
