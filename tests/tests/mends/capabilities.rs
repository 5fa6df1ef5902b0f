//! Capabilities that a shader declares and does not use.

use rspirv::spirv::{Capability, Op};
use vkmend::module::HEADER_WORDS;
use vkmend_tests::*;

use crate::plot::{Plot, phone, plotting};

/// Plots points with a vertex shader that declares one more capability.
fn declaring(capability: Capability) -> Graphics {
    let state = plotting("", "vec4(1, 2, 3, 4)");
    let mut words = state.stages[0].1.words(vk::ShaderStageFlags::VERTEX);
    words.splice(HEADER_WORDS..HEADER_WORDS, [2 << 16 | Op::Capability as u32, capability as u32]);
    state.vertex(words)
}

#[test]
fn a_shader_that_declares_what_the_phone_lacks_draws_only_with_the_mend() {
    use Capability::*;
    let [mended, unmended] =
        ["true", "false"].map(|it| Gpu::new(&phone("mali-g52").set("capabilities", it)));
    for capability in [ShaderViewportIndexLayerEXT, Float64, Int64Atomics, SparseResidency] {
        let (plot, state) = (Plot::new(&mended, Api::RenderPass), declaring(capability));
        let pipeline = plot.pipeline(&state);
        let picture = plot.draw(|cmd| {
            cmd.bind(pipeline);
            cmd.draw(0..1);
        });
        assert_eq!(picture[0], [1.0, 2.0, 3.0, 4.0]);

        let words = state.stages[0].1.words(vk::ShaderStageFlags::VERTEX);
        assert!(unmended.try_module(&words).is_err());
        assert!(!unmended.probe().take_violations().is_empty());
    }
}

#[test]
fn what_the_device_has_enabled_stays() {
    let capability = Capability::SampleRateShading;
    let on = Setup::lavapipe().mend();
    let off = on.clone().features(|it| it.sample_rate_shading = vk::FALSE);
    for (setup, stays) in [(on, true), (off, false)] {
        let gpu = Gpu::new(&setup);
        Plot::new(&gpu, Api::RenderPass).pipeline(&declaring(capability));
        assert_eq!(gpu.probe().capabilities().contains(&(capability as u32)), stays);
    }
}
