//! What can be foreseen is compiled with its pipeline, and all else through the application's cache.

use vkmend_tests::*;
use vkmend_weak::Event;

use crate::profiles::*;
use crate::support::*;

fn gpu() -> Gpu {
    Gpu::new(&lavapipe("no-order").features(|_| {}))
}

fn new_cache(gpu: &Gpu, saved: &[u8]) -> vk::PipelineCache {
    let info = vk::PipelineCacheCreateInfo::default().initial_data(saved);
    // SAFETY: `saved` is empty, or this driver's own data.
    gpu.own(
        unsafe { gpu.device.create_pipeline_cache(&info, None) }.unwrap(),
        ash::Device::destroy_pipeline_cache,
    )
}

fn saved(gpu: &Gpu, cache: vk::PipelineCache) -> Vec<u8> {
    // SAFETY: `cache` is the device's.
    unsafe { gpu.device.get_pipeline_cache_data(cache) }.unwrap()
}

/// The cache of each pipeline that the driver builds during `work`.
fn built(gpu: &Gpu, work: impl FnOnce()) -> Vec<vk::PipelineCache> {
    gpu.probe().clear();
    work();
    let cache = |event| if let Event::Pipeline { cache, .. } = event { Some(cache) } else { None };
    gpu.probe().trace().into_iter().filter_map(cache).collect()
}

#[test]
fn culled_strips_and_corrected_built_ins_compile_nothing_while_recording() {
    let gpu = &gpu();
    let (pass, cache) = (gpu.pass(Api::RenderPass, &[canvas(gpu)]), new_cache(gpu, &[]));
    let mut strip = mixing("", "gl_PrimitiveID").topology(vk::PrimitiveTopology::TRIANGLE_STRIP);
    strip.rasterization.cull_mode = vk::CullModeFlags::FRONT;
    let based = mixing("layout(location = 0) flat in uint base;", "base")
        .vertex("layout(location = 0) out uint base; void main() { base = gl_BaseInstance; }");
    for (state, variants) in [(strip, 2), (based, 1), (mixer(), 1)] {
        let mut made = None;
        let at_creation =
            built(gpu, || made = Some(gpu.pipeline(&pass, &Graphics { cache, ..state })));
        assert_eq!(at_creation, vec![cache; variants]);
        let draw = |cmd: Cmd| {
            cmd.bind(made.unwrap());
            cmd.push(made.unwrap(), &[1_u32]);
            record!(cmd, cmd_draw(6, 2, 0, 1));
        };
        assert_eq!(built(gpu, || gpu.run(|cmd| cmd.render(&pass, || draw(cmd)))), []);
    }
}

/// Makes a pipeline that does not fetch, and gives what then draws with it in a pass that does.
fn with_a_twin(gpu: &Gpu, cache: vk::PipelineCache) -> impl FnOnce() {
    let image = canvas(gpu);
    let pass = gpu.pass(Api::RenderPass, &[image]);
    let [plain, fetching] =
        [filler(), mixer()].map(|it| gpu.pipeline(&pass, &Graphics { cache, ..it }));
    move || {
        gpu.run(|cmd| {
            cmd.render(&pass, || [plain, fetching].into_iter().for_each(|it| paint(cmd, it, 2)))
        });
        assert_all(&gpu.read(&image), mix(2, &[2]));
    }
}

#[test]
fn a_late_pipeline_goes_through_the_cache_even_once_that_is_destroyed() {
    let gpu = gpu();
    let caches = || gpu.probe().live().get(&vk::ObjectType::PIPELINE_CACHE).copied();
    gpu.case("destroyed early", || {
        let cache = new_cache(&gpu, &[]);
        let draw = with_a_twin(&gpu, cache);
        gpu.destroy(cache);
        assert_eq!(built(&gpu, draw), [cache]);
    });
    assert_eq!(caches(), None);
    let instance = gpu.instance.clone();
    drop(gpu);
    assert!(instance.log().contains("pipelines built while recording: 1"), "{}", instance.log());
}

/// Lavapipe's caches hold nothing, so only a real driver shows the first run's growth.
#[test]
fn a_second_run_with_the_saved_data_adds_nothing_to_it_while_recording() {
    let run = |data: &[u8]| {
        let gpu = gpu();
        let cache = new_cache(&gpu, data);
        let (draw, before) = (with_a_twin(&gpu, cache), saved(&gpu, cache).len());
        assert_eq!(built(&gpu, draw), [cache]);
        (before, saved(&gpu, cache))
    };
    let (before, first) = run(&[]);
    assert_eq!(first.len() > before, on_real_driver());
    let (loaded, second) = run(&first);
    assert_eq!(loaded > before, on_real_driver());
    assert_eq!(second.len(), loaded);
}
