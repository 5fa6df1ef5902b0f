//! What the driver is told of a pipeline that the layer builds for itself.

use ash::prelude::VkResult;
use vk::FragmentShadingRateCombinerOpKHR as Combiner;
use vkmend_tests::*;
use vkmend_weak::{Command, Event};

use crate::profiles::*;
use crate::support::*;

fn event_of(gpu: &Gpu, wanted: Pipeline) -> Event {
    let is_it =
        |it: &Event| matches!(it, Event::Pipeline { pipeline, .. } if *pipeline == wanted.handle);
    gpu.probe().trace().into_iter().rfind(is_it).unwrap()
}

fn with_flags2(gpu: &Gpu, pass: &Pass, flags: vk::PipelineCreateFlags2KHR) -> VkResult<Pipeline> {
    mixer().with_info(gpu, pass, |info| {
        let mut flags = vk::PipelineCreateFlags2CreateInfoKHR::default().flags(flags);
        gpu.pipeline_from(vk::PipelineCache::null(), info.push_next(&mut flags))
    })
}

/// Even among the low 32 bits, some have no meaning in the older type.
#[test]
fn flags_given_in_64_bits_stay_so() {
    keep_drivers();
    let gpu = &Gpu::new(&lavapipe("").extensions(&[vk::KHR_MAINTENANCE5_NAME]));
    let flags = vk::PipelineCreateFlags2KHR::DISABLE_OPTIMIZATION;
    let pipeline = with_flags2(gpu, &gpu.pass(Api::RenderPass, &[canvas(gpu)]), flags).unwrap();
    let event = event_of(gpu, pipeline);
    assert!(matches!(event, Event::Pipeline { flags2, .. } if flags2 == flags), "{event:?}");
}

/// No driver here has these extensions, so validation would report their use.
fn pretending(weak: &str) -> Gpu {
    Gpu::new(&lavapipe(&format!("pretend-commands,{weak}")).validation(Validation::Off))
}

#[test]
fn a_module_and_its_create_info_are_identified_by_the_same_code() {
    let gpu = &pretending("no-1d");
    let reads_1d = "layout(binding = 0) uniform usampler1D line;";
    let (stage, source) = &mixing(reads_1d, "texelFetch(line, 0, 0).x").stages[1];
    let words = source.words(*stage);
    gpu.probe().clear();
    gpu.try_module(&words).unwrap();
    // SAFETY: that is the command's signature, and each argument is valid.
    unsafe {
        let identify: vk::PFN_vkGetShaderModuleCreateInfoIdentifierEXT =
            gpu.command(c"vkGetShaderModuleCreateInfoIdentifierEXT");
        let info = vk::ShaderModuleCreateInfo::default().code(&words);
        identify(gpu.device.handle(), &info, &mut Default::default());
    }
    let [made, identified] = &gpu.probe().modules()[..] else { panic!("two modules") };
    assert!(made == identified && *made != words);
}

const COARSE: vk::Extent2D = vk::Extent2D { width: 2, height: 2 };

#[test]
fn a_pipeline_that_fetches_loses_its_shading_rate() {
    let gpu = &pretending("");
    let pass = gpu.pass(Api::RenderPass, &[canvas(gpu)]);
    for (state, kept) in [(filler(), true), (mixer(), false)] {
        let pipeline = state.with_info(gpu, &pass, |info| {
            let mut rate =
                vk::PipelineFragmentShadingRateStateCreateInfoKHR::default().fragment_size(COARSE);
            gpu.pipeline_from(vk::PipelineCache::null(), info.push_next(&mut rate))
        });
        let event = event_of(gpu, pipeline.unwrap());
        assert!(
            matches!(event, Event::Pipeline { has_shading_rate, .. } if has_shading_rate == kept)
        );
    }
}

#[test]
fn a_dynamic_shading_rate_is_one_pixel_for_the_draws_that_fetch() {
    let gpu = &pretending("no-order");
    let pass = gpu.pass(Api::RenderPass, &[canvas(gpu)]);
    let dynamic = vec![vk::DynamicState::FRAGMENT_SHADING_RATE_KHR];
    let [fetching, plain] = [mixer(), filler()]
        .map(|state| gpu.pipeline(&pass, &Graphics { dynamic: dynamic.clone(), ..state }));
    let coarse = (COARSE, [Combiner::MAX; 2]);
    gpu.run(|cmd| {
        // SAFETY: that is the command's signature, and the buffer is recording.
        unsafe {
            let set: vk::PFN_vkCmdSetFragmentShadingRateKHR =
                gpu.command(c"vkCmdSetFragmentShadingRateKHR");
            set(cmd.handle, &coarse.0, &coarse.1);
        }
        cmd.render(&pass, || [plain, fetching, plain].iter().for_each(|&it| paint(cmd, it, 1)));
    });
    let (mut rate, mut drawn) = (Default::default(), Vec::new());
    for command in gpu.probe().submitted() {
        match command {
            Command::ShadingRate { size, combiners } => rate = (size, combiners),
            Command::Draw { .. } => drawn.push(rate),
            _ => {}
        }
    }
    let fine = (vk::Extent2D { width: 1, height: 1 }, [Combiner::KEEP; 2]);
    assert_eq!(drawn, [coarse, fine, coarse]);
}
