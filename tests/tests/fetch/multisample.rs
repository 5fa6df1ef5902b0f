//! Multisampled targets, read per sample and per pixel, and resolved.

use vkmend_tests::*;

use crate::depth::{D32_S8, STEPS};
use crate::profiles::*;
use crate::support::*;

const DECLARATIONS: &str = "
    layout(location = 0) tileImageEXT attachmentEXT last;
    layout(location = 0) out vec4 color;";

/// Shades one triangle that is not clipped. Clipping makes two, and a pixel on the edge between
/// them is shaded twice, each time for some of its samples.
pub fn shading(body: &str) -> Graphics {
    let state = Graphics::new(shader(&format!("{DECLARATIONS} void main() {{ {body} }}")));
    let viewport = Some(viewport(vk::Extent2D { width: 4 * WIDTH, height: 4 * HEIGHT }.into()));
    Graphics { viewport, ..state }.vertex(
        "void main() {
            gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2.0 - 1.0, 0, 1);
        }",
    )
}

/// Sample n gets `16 * (n + 1)` in component n, so a resolve shows every sample.
fn one_component_each() -> Graphics {
    Graphics::new(shader(
        "layout(location = 0) out vec4 color;
        void main() { color = vec4(0); color[gl_SampleID] = 16.0 * (gl_SampleID + 1) / 255.0; }",
    ))
}

/// Draws each of `states` into four samples of colour, depth and stencil, and resolves the colour.
pub fn resolved(gpu: &Gpu, api: Api, states: &[Graphics]) -> Vec<[u8; 4]> {
    let four = |format| target(format, WIDTH, HEIGHT).samples(vk::SampleCountFlags::TYPE_4);
    let images = [gpu.image(four(RGBA8)), blank(gpu, RGBA8), gpu.image(four(D32_S8))];
    let subpass = Subpass {
        colors: vec![0],
        resolves: vec![1],
        depth_stencil: Some(2),
        ..Subpass::default()
    };
    let info = PassInfo::new(api, &images).subpasses(vec![subpass]);
    let info = info.clear(0, clear_color([0.; 4])).clear(2, clear_depth_stencil(0.5, 8));
    let pass = gpu.pass_from(info);
    let pipelines: Vec<_> = states.iter().map(|state| gpu.pipeline(&pass, state)).collect();
    gpu.run(|cmd| cmd.render(&pass, || pipelines.iter().for_each(|&it| paint(cmd, it, 0))));
    gpu.read(&images[1])
}

fn assert_resolves(gpu: &Gpu, api: Api, states: &[Graphics], expected: [u8; 4]) {
    assert_close(&resolved(gpu, api, states), &[expected; TEXELS], 1.0);
}

#[test]
fn each_sample_reads_itself() {
    let double = shading("color = 2.0 * colorAttachmentReadEXT(last, gl_SampleID);");
    let rotate = shading("color = colorAttachmentReadEXT(last, gl_SampleID).yzwx;");
    let states = [one_component_each(), double, rotate];
    on(featureful(all()), |gpu, api| assert_resolves(gpu, api, &states, [16, 24, 32, 8]));
}

#[test]
fn a_fragment_that_covers_its_pixel_reads_all_its_samples() {
    let gather = shading(
        "for (int at = 0; at < 4; at++) color[3 - at] = colorAttachmentReadEXT(last, at)[at];",
    );
    let states = [one_component_each(), gather];
    on(featureful(all()), |gpu, api| assert_resolves(gpu, api, &states, [64, 48, 32, 16]));
}

/// Nothing here asks for sample shading, so the feature is off.
#[test]
fn a_read_with_no_sample_is_of_sample_zero() {
    let constant = |color: &str, sample_mask| {
        let source = format!("layout(location = 0) out vec4 c; void main() {{ c = {color}; }}");
        Graphics { sample_mask, ..Graphics::new(source) }
    };
    let states = [
        constant("vec4(0.2, 0, 0, 1)", 0b0001),
        constant("vec4(0, 1, 0, 1)", 0b1110),
        shading("color = colorAttachmentReadEXT(last);"),
    ];
    everywhere(|gpu, api| assert_resolves(gpu, api, &states, [51, 0, 0, 255]));
}

#[test]
fn each_sample_reads_its_own_depth_and_stencil() {
    let mut writer = Graphics::new("void main() {}").vertex(STEPS).depth(vk::CompareOp::ALWAYS);
    writer = writer.stencil(vk::StencilOp::REPLACE, 40);
    writer.sample_mask = 0b0110;
    writer.blend = vec![Default::default()];
    let reader = shading(
        "color = vec4(0);
        color[gl_SampleID] =
            depthAttachmentReadEXT(gl_SampleID) + stencilAttachmentReadEXT(gl_SampleID) / 255.0;",
    );
    let states = [writer, reader];
    on(featureful(all()), |gpu, api| assert_resolves(gpu, api, &states, [34, 10, 10, 34]));
}

/// A pass that clears to 0, 0.2, 0.4, 0.6, and the image of one sample that it ends in.
pub fn resolving(gpu: &Gpu, api: Api, samples: vk::SampleCountFlags) -> (Pass, Image) {
    let mut images = vec![gpu.image(target(RGBA8, WIDTH, HEIGHT).samples(samples))];
    let mut subpass = Subpass { colors: vec![0], ..Subpass::default() };
    if samples != vk::SampleCountFlags::TYPE_1 {
        images.push(blank(gpu, RGBA8));
        subpass.resolves = vec![1];
    }
    let info = PassInfo::new(api, &images).subpasses(vec![subpass]);
    let pass = gpu.pass_from(info.clear(0, clear_color([0., 0.2, 0.4, 0.6])));
    (pass, images[images.len() - 1])
}

/// Whether a read is multisampled is known only from the pipeline.
#[test]
fn one_module_serves_one_sample_and_four() {
    let add = shading("color = colorAttachmentReadEXT(last, gl_SampleID) + 0.2;");
    on(featureful(all()), |gpu, api| {
        let module = gpu.try_module(&add.stages[1].1.words(vk::ShaderStageFlags::FRAGMENT));
        for samples in [vk::SampleCountFlags::TYPE_1, vk::SampleCountFlags::TYPE_4] {
            let (pass, result) = resolving(gpu, api, samples);
            let pipeline = add.with_info(gpu, &pass, |info| {
                let mut stages = stages(&info).to_vec();
                stages[1].module = module.unwrap();
                gpu.pipeline_from(vk::PipelineCache::null(), info.stages(&stages))
            });
            paint_all(gpu, &pass, pipeline.unwrap(), &[0, 0]);
            assert_close(&gpu.read(&result), &[[102u8, 153, 204, 255]; TEXELS], 1.);
        }
    });
}
