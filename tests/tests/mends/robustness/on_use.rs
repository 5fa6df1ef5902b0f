//! A shader is checked only in the draws that need it.

use ash::khr::push_descriptor;
use vk::{DescriptorType as Type, Format};
use vkmend_tests::*;
use vkmend_weak::Event;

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
fn a_null_texture_is_checked_once_such_a_sampler_is_pushed() {
    let source = "
        layout(binding = 0) uniform texture2D picture;
        layout(set = 1, binding = 0) uniform sampler pushed;
        layout(location = 0) out vec4 color;
        void main() { color = texture(sampler2D(picture, pushed), vec2(-1)); }";
    let gpu = &Gpu::new(&mended("adreno-650").extensions(&[vk::KHR_PUSH_DESCRIPTOR_NAME]));
    let (plot, table) =
        (Plot::new(gpu, Api::RenderPass), push_descriptor::Device::new(&gpu.instance, &gpu.device));
    let set = gpu.set(&[Binding::texture(vk::ImageView::null())]);
    let declared = [Binding::sampler(vk::Sampler::null()).declaration(0)];
    let info = vk::DescriptorSetLayoutCreateInfo::default()
        .flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR);
    let layout = gpu.layout(&[set.layout, gpu.set_layout(info.bindings(&declared))]);
    let pipeline = plot.pipeline(&Graphics::new(source).layout(layout));
    gpu.run(|cmd| {
        cmd.bind(pipeline);
        cmd.bind_sets(pipeline, 0, &[set], &[]);
        for (border, is_checked) in [(WHITE, false), (vk::BorderColor::FLOAT_OPAQUE_BLACK, true)] {
            let mode = vk::SamplerAddressMode::CLAMP_TO_BORDER;
            let info = vk::SamplerCreateInfo::default().address_mode_u(mode).border_color(border);
            let sampler = Binding::sampler(gpu.sampler(info));
            let writes = [sampler.write(Default::default(), 0)];
            record!(cmd, table => cmd_push_descriptor_set(pipeline.bind_point, layout, 1, &writes));
            cmd.render(&plot.pass, || cmd.draw(0..3));
            assert_eq!(got_module_with(gpu, "vkmend_sizes"), is_checked);
        }
    });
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

#[test]
fn a_driver_that_reads_zeros_past_a_uniform_range_keeps_computed_offsets_unchecked() {
    let source = "
        layout(binding = 0) uniform Rows { vec4 rows[8]; };
        layout(location = 0) out vec4 color;
        void main() { color = rows[int(gl_FragCoord.x)]; }";
    for (driver, is_checked) in [("mali-g52,exact-ranges", false), ("mali-g52", true)] {
        let gpu = Gpu::new(&mended(driver));
        let (plot, rows) = (Plot::new(&gpu, Api::RenderPass), gpu.buffer(&[2_f32; 32]));
        let short = Binding::buffer(Type::UNIFORM_BUFFER, &rows, 32);
        let sets = [short, Binding::uniform(&NO_BUFFER)].map(|it| gpu.set(&[it]));
        let pipeline = plot.pipeline(&Graphics::new(source).layout(gpu.layout(&[sets[0].layout])));
        for (set, inside) in sets.into_iter().zip([2.0, 0.0]) {
            let picture = plot.draw(|cmd| {
                cmd.bind(pipeline);
                cmd.bind_sets(pipeline, 0, &[set], &[]);
                cmd.draw(0..3);
            });
            assert_same(&picture[1..4], &[[inside; 4], [0.0; 4], [0.0; 4]]);
        }
        assert_eq!(got_module_with(&gpu, "vkmend_sizes"), is_checked, "{driver}");
    }
}

/// Draws with each of `patterns`, whose bits say which of three cube maps are null. Gives the number of
/// variants that this takes, and whether any of them checks.
fn draw_null_cubes(gpu: &Gpu, patterns: &[u32]) -> (usize, bool) {
    let source = "
        layout(binding = 0) uniform samplerCube a;
        layout(binding = 1) uniform samplerCube b;
        layout(binding = 2) uniform samplerCube c;
        layout(location = 0) out vec4 color;
        void main() { color = vec4(texture(a, vec3(1)).x, texture(b, vec3(1)).x, textureSize(c, 0).x, 1); }";
    let info = texture_2d(Format::R8G8B8A8_UNORM, 1, 1).array_layers(6);
    let image = gpu.image_with(info.flags(vk::ImageCreateFlags::CUBE_COMPATIBLE), &[!0_u32; 6]);
    let cube = gpu.view(image.view_info().view_type(vk::ImageViewType::CUBE));
    let (plot, sampler) = (Plot::new(gpu, Api::RenderPass), gpu.sampler(Default::default()));
    let set = |nulls: u32| {
        let view = |at: u32| if nulls >> at & 1 == 0 { cube } else { vk::ImageView::null() };
        gpu.set(&[0, 1, 2].map(|at| Binding::combined(view(at), sampler)))
    };
    let pipeline = plot.pipeline(&Graphics::new(source).layout(gpu.layout(&[set(0).layout])));
    gpu.probe().clear();
    for &nulls in patterns {
        let set = set(nulls);
        let picture = plot.draw(|cmd| {
            cmd.bind(pipeline);
            cmd.bind_sets(pipeline, 0, &[set], &[]);
            cmd.draw(0..3);
        });
        assert_all(&picture, [0, 1, 2, 3].map(|at| f32::from(nulls >> at & 1 == 0)));
    }
    let late = gpu.probe().trace().into_iter().filter(|it| matches!(it, Event::Pipeline { .. }));
    (late.count(), got_module_with(gpu, "vkmend_sizes"))
}

#[test]
fn a_null_image_that_no_dummy_suits_is_left_out_of_a_variant() {
    // Its driver has no partially bound descriptors, so validation would report any use of the dummy.
    assert_eq!(draw_null_cubes(&Gpu::new(&mended("mali-g52")), &[0, 1, 6, 1, 0, 6]), (2, false));
}

#[test]
fn a_pipeline_gets_only_a_few_variants_for_its_patterns_of_nulls() {
    let all: Vec<_> = (0..8).collect();
    assert_eq!(draw_null_cubes(&Gpu::new(&mended("mali-g720")), &all), (5, true));
}

#[test]
fn what_one_pass_has_bound_is_judged_again_in_the_next() {
    let gpu = Gpu::new(&mended("mali-g720"));
    let scene = Scene::new(&gpu);
    let [whole, short] = [32, 16].map(|it| gpu.set(&scene.bindings(Some(it), scene.white, WHITE)));
    let layout = gpu.layout(&[whole.layout]);
    let [first_row, both_rows] = [&FRAGMENT.replace("rows[1]", "rows[0]"), FRAGMENT]
        .map(|it| scene.plot.pipeline(&Graphics::new(it).layout(layout)));
    let bind = |cmd: Cmd, (pipeline, set): (Option<Pipeline>, Option<Set>)| {
        pipeline.inspect(|&it| cmd.bind(it));
        set.inspect(|&it| cmd.bind_sets(both_rows, 0, &[it], &[]));
    };
    for (first, then, second_row) in [
        ((both_rows, whole), (None, Some(short)), 0.0),
        ((first_row, short), (Some(both_rows), None), 0.0),
        ((both_rows, short), (None, None), 0.0),
        ((both_rows, short), (None, Some(whole)), 2.0),
    ] {
        gpu.run(|cmd| {
            for bound in [(Some(first.0), Some(first.1)), then] {
                bind(cmd, bound);
                cmd.render(&scene.plot.pass, || cmd.draw(0..3));
            }
        });
        assert_all(&scene.plot.picture(), [2.0, second_row, 1.0, 1.0]);
    }
}
