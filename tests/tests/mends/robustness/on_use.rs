//! A shader is checked only in the draws that need it.

use ash::khr::push_descriptor;
use vk::{DescriptorType as Type, Format};
use vkmend_tests::*;

use super::checks::NO_BUFFER;
use super::{got_module_with, mended};
use crate::plot::*;

const FRAGMENT: &str = "
    layout(binding = 0) uniform Rows { vec4 rows[2]; };
    layout(binding = 1) uniform sampler2D picture;
    layout(binding = 2) uniform samplerCube unused;
    layout(location = 0) out vec4 color;
    void main() { color = vec4(rows[0].x, rows[1].x, texture(picture, vec2(-1)).x, 1); }";

struct Scene<'a> {
    plot: Plot<'a>,
    rows: Buffer,
    white: vk::ImageView,
}

impl<'a> Scene<'a> {
    fn new(gpu: &'a Gpu) -> Self {
        let white = gpu.image_with(texture_2d(Format::R8G8B8A8_UNORM, 1, 1), &[!0_u32]).view;
        Self { plot: Plot::new(gpu, Api::RenderPass), rows: gpu.buffer(&[2_f32; 8]), white }
    }

    /// `range` is that of the rows, which are null without one.
    fn bindings(
        &self,
        range: Option<u64>,
        view: vk::ImageView,
        border: vk::BorderColor,
    ) -> [Binding; 3] {
        let mode = vk::SamplerAddressMode::CLAMP_TO_BORDER;
        let info = vk::SamplerCreateInfo::default().address_mode_u(mode).border_color(border);
        let sampler = self.plot.gpu.sampler(info);
        [
            range.map_or(Binding::uniform(&NO_BUFFER), |it| {
                Binding::buffer(Type::UNIFORM_BUFFER, &self.rows, it)
            }),
            Binding::combined(view, sampler),
            Binding::combined(vk::ImageView::null(), sampler),
        ]
    }

    /// The colour that is drawn, and whether any shader that checks has reached the driver so far.
    fn draw(&self, pipeline: Pipeline, bind: impl Fn(Cmd)) -> ([f32; 4], bool) {
        let picture = self.plot.draw(|cmd| {
            cmd.bind(pipeline);
            bind(cmd);
            cmd.draw(0..3);
        });
        (picture[0], got_module_with(self.plot.gpu, "vkmend_sizes"))
    }
}

const WHITE: vk::BorderColor = vk::BorderColor::FLOAT_OPAQUE_WHITE;

#[test]
fn constant_offsets_and_null_textures_need_no_check_until_a_range_is_short() {
    each([mended("mali-g52"), mended("mali-g720")], |gpu| {
        let (scene, null) = (Scene::new(gpu), vk::ImageView::null());
        let set = gpu.set(&scene.bindings(Some(32), scene.white, WHITE));
        let pipeline =
            scene.plot.pipeline(&Graphics::new(FRAGMENT).layout(gpu.layout(&[set.layout])));
        for (range, view, expected) in [
            (Some(20), scene.white, ([2.0, 2.0, 1.0, 1.0], false)),
            (None, null, ([0.0, 0.0, 0.0, 1.0], false)),
            (Some(16), scene.white, ([2.0, 0.0, 1.0, 1.0], true)),
            (Some(32), null, ([2.0, 2.0, 0.0, 1.0], true)),
        ] {
            gpu.update_by_template(set, &scene.bindings(range, view, WHITE));
            assert_eq!(
                scene.draw(pipeline, |cmd| cmd.bind_sets(pipeline, 0, &[set], &[])),
                expected
            );
        }
    });
}

#[test]
fn a_null_texture_is_checked_where_a_sampler_could_tell_it_from_the_dummy() {
    let gpu = Gpu::new(&mended("mali-g720"));
    let scene = Scene::new(&gpu);
    let set = gpu.set(&scene.bindings(
        Some(32),
        vk::ImageView::null(),
        vk::BorderColor::FLOAT_OPAQUE_BLACK,
    ));
    let pipeline = scene.plot.pipeline(&Graphics::new(FRAGMENT).layout(gpu.layout(&[set.layout])));
    let drawn = scene.draw(pipeline, |cmd| cmd.bind_sets(pipeline, 0, &[set], &[]));
    assert_eq!(drawn, ([2.0, 2.0, 0.0, 1.0], true));
}

#[test]
fn each_draw_is_judged_by_what_has_been_pushed_so_far() {
    let gpu = Gpu::new(&mended("adreno-650").extensions(&[vk::KHR_PUSH_DESCRIPTOR_NAME]));
    let (scene, table) =
        (Scene::new(&gpu), push_descriptor::Device::new(&gpu.instance, &gpu.device));
    let [whole, short] = [32, 16].map(|it| scene.bindings(Some(it), scene.white, WHITE));
    let declared = Binding::declarations(&whole);
    let info = vk::DescriptorSetLayoutCreateInfo::default()
        .flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR);
    let layout = gpu.layout(&[gpu.set_layout(info.bindings(&declared))]);
    let pipeline = scene.plot.pipeline(&Graphics::new(FRAGMENT).layout(layout));
    let push = |cmd: Cmd, bindings: &[Binding]| {
        let writes: Vec<_> =
            (0..).zip(bindings).map(|(at, it)| it.write(Default::default(), at)).collect();
        record!(cmd, table => cmd_push_descriptor_set(pipeline.bind_point, layout, 0, &writes));
    };
    let after = |first: &[Binding], then: &[Binding]| {
        scene.draw(pipeline, |cmd| [first, then, then].iter().for_each(|it| push(cmd, it)))
    };
    assert_eq!(after(&short, &whole[..1]), ([2.0, 2.0, 1.0, 1.0], false));
    assert_eq!(after(&whole, &short[..1]), ([2.0, 0.0, 1.0, 1.0], true));
}
