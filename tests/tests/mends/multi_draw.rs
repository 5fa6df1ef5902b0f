//! Several indirect draws, against lavapipe's own.

use vkmend_tests::*;
use vkmend_weak::Command;

use crate::plot::*;

const SEEN: &str = "vec4(gl_DrawID, gl_BaseVertex, gl_BaseInstance, hundred)";

/// Three plain draws, two indexed ones, and then a direct one, whose `DrawIndex` is 0 again.
fn scene(plot: &Plot, state: Graphics) -> impl Fn(Cmd) + use<> {
    let (gpu, (layout, sets)) = (plot.gpu, four_sets(plot.gpu));
    let pipeline = plot.pipeline(&state.layout(layout));
    let plain =
        gpu.buffer(&[[9; 6], [2, 1, 0, 0, 9, 9], [0, 1, 0, 0, 9, 9], [3, 2, 2, 4, 9, 9_u32]]);
    let indexed = gpu.buffer(&[[2, 2, 0, 6, 1], [1, 3, 1, 9, 0_u32]]);
    let indices = gpu.buffer(&[0, 2_u32]);
    move |cmd| {
        cmd.bind(pipeline);
        cmd.bind_sets(pipeline, 0, &sets, &[]);
        record!(cmd, cmd_bind_index_buffer(indices.handle, 0, vk::IndexType::UINT32));
        record!(cmd, cmd_draw_indirect(plain.handle, 24, 3, 24));
        record!(cmd, cmd_draw_indexed_indirect(indexed.handle, 0, 2, 20));
        cmd.draw(14..16);
    }
}

#[test]
fn draws_keep_their_index() {
    let setups =
        [phone("mali-g52"), phone("hide=multiDrawIndirect"), phone("").set("multi_draw", "true")];
    assert_like(Setup::lavapipe(), setups, |plot| {
        let pictures = [SEEN, "vec4(gl_BaseVertex, hundred, 0, 0)"].map(|seen| {
            let draws = scene(plot, plotting(LAST_SET, seen));
            [plot.draw(&draws), plot.draw_in_secondary(&draws)]
        });
        pictures.concat()
    });
}

#[test]
fn draws_that_fetch_keep_their_index() {
    let fetching = |setup: Setup| setup.extensions(&[vk::EXT_SHADER_TILE_IMAGE_NAME]);
    let setups = [phone("mali-g78"), phone("mali-g52").set("order", "draws")];
    assert_like(fetching(phone("")), setups.map(fetching), |plot| {
        let state = plotting(LAST_SET, SEEN).stage(vk::ShaderStageFlags::FRAGMENT, FETCHING);
        vec![plot.draw(scene(plot, state))]
    });
}

#[test]
fn a_shader_without_the_index_is_left_alone() {
    let gpu = Gpu::new(&phone("mali-g52"));
    assert_eq!((gpu.features.multi_draw_indirect, gpu.limits.max_draw_indirect_count), (1, 65535));
    let (plot, state) = (Plot::new(&gpu, Api::RenderPass), plotting(LAST_SET, "vec4(hundred)"));
    gpu.probe().clear();
    let draws = scene(&plot, state.clone());
    let given: Vec<_> = state.stages.iter().map(|(stage, shader)| shader.words(*stage)).collect();
    assert_eq!(gpu.probe().modules(), given);
    let trace = plot.trace(draws);
    let count = |is: fn(&&Command) -> bool| trace.iter().filter(is).count();
    assert_eq!(count(|it| matches!(it, Command::DrawIndirect { draw_count: 1, .. })), 5);
    assert_eq!(count(|it| matches!(it, Command::BindSets { .. })), 1);
}

#[test]
fn draws_that_only_the_gpu_can_count_are_hidden_with_the_mend_on() {
    let setup = phone("hide=multiDrawIndirect");
    assert!(!Gpu::new(&setup).offers(vk::KHR_DRAW_INDIRECT_COUNT_NAME));
    let off = Gpu::new(&setup.set("multi_draw", "false"));
    assert!(off.offers(vk::KHR_DRAW_INDIRECT_COUNT_NAME));
    assert_eq!((off.features.multi_draw_indirect, off.limits.max_draw_indirect_count), (0, 1));
}

/// Such a pass begins with nothing bound, and the layer does not defer it.
#[test]
fn the_layers_data_is_bound_again_in_each_pass_with_multiview() {
    let gpu = &Gpu::new(&phone("hide=multiDrawIndirect,maxPushConstantsSize=128"));
    let plot = Plot { gpu, pass: gpu.pass_from(Plot::info(gpu, Api::RenderPass).view_mask(1)) };
    let pipeline = plot.pipeline(&plotting("", "vec4(gl_DrawID)"));
    let trace = plot.trace(|cmd| {
        cmd.bind(pipeline);
        cmd.draw(0..1);
        cmd.end(&plot.pass);
        cmd.begin(&plot.pass, vk::SubpassContents::INLINE);
        cmd.bind(pipeline);
        cmd.draw(0..1);
    });
    assert_eq!(trace.iter().filter(|it| matches!(it, Command::BindSets { .. })).count(), 2);
}
