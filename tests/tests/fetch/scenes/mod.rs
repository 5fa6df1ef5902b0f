//! Random scenes of passes, pipelines, bindings and overlapping triangles, against a model.

mod model;

use std::cell::RefCell;
use std::collections::HashMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};
use vk::PrimitiveTopology as T;
use vkmend_tests::*;

use self::model::Pictures;
use crate::draws::{Draw, RESTART, direct, indexed};
use crate::profiles::*;
use crate::support::*;

const SIZE: u32 = 8;
const CORNERS: usize = 16;
/// What each of two sets holds at its two dynamic offsets.
const TERMS: [[u32; 2]; 2] = [[100, 200], [3000, 7000]];

#[derive(Clone, Debug)]
struct Scene {
    corners: Vec<[u32; 2]>,
    passes: Vec<ScenePass>,
}

impl Scene {
    fn draws(&self) -> impl Iterator<Item = (&ScenePass, Shape, &Draw)> {
        self.passes.iter().flat_map(|pass| {
            pass.steps.iter().filter_map(move |step| match step {
                Step::Draw { shape, draw, .. } => Some((pass, *shape, draw)),
                _ => None,
            })
        })
    }
}

#[derive(Clone, Debug)]
struct ScenePass {
    /// Counted round those that the device has.
    api: usize,
    first_target: usize,
    clear: bool,
    /// Whether the steps go in a secondary command buffer, and whether it names its framebuffer.
    secondary: Option<bool>,
    steps: Vec<Step>,
}

impl ScenePass {
    fn targets(&self) -> [usize; 2] {
        [self.first_target, (self.first_target + 1) % 3]
    }
}

#[derive(Clone, Debug)]
enum Step {
    Bind {
        slot: usize,
        set: usize,
        second: bool,
    },
    /// The top row of the second target.
    Clear {
        value: u32,
    },
    Draw {
        shape: Shape,
        draw: Draw,
        value: u32,
        depth: u32,
    },
}

/// What makes one pipeline differ from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Shape {
    reads: Reads,
    sets: usize,
    topology: T,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Reads {
    Nothing,
    Own,
    Crosswise,
    Depth,
    Facing,
}

fn scenes() -> impl Strategy<Value = Scene> {
    use Reads::*;
    // Few pairs, since each is a shader for the driver to compile.
    let shaders = [(Nothing, 4), (Nothing, 0), (Own, 0), (Crosswise, 4), (Depth, 1), (Facing, 3)];
    let topologies = [T::TRIANGLE_LIST, T::TRIANGLE_STRIP, T::TRIANGLE_FAN];
    let shapes = (select(shaders.to_vec()), select(topologies.to_vec()))
        .prop_map(|((reads, sets), topology)| Shape { reads, sets, topology });
    let index = prop_oneof![7 => 0..CORNERS as u16 - 2, 1 => Just(RESTART)];
    let draws = prop_oneof![
        (0..6u32, 0..10u32).prop_map(|(first, count)| direct(first, count)),
        vec(index, 3..12).prop_map(|indices| indexed(&indices)),
    ];
    let draw = (shapes, draws, 0..3u32, 1..3u32, 0..100u32, 0..16u32).prop_map(
        |(shape, mut draw, first, instances, value, depth)| {
            draw.instances = first..first + instances;
            if shape.topology == T::TRIANGLE_LIST {
                draw.indices.iter_mut().for_each(|index| *index %= CORNERS as u16 - 2);
            }
            Step::Draw { shape, draw, value, depth }
        },
    );
    let bind = (0..4usize, 0..2usize, any::<bool>()).prop_map(|(slot, set, second)| Step::Bind {
        slot,
        set,
        second,
    });
    let step =
        prop_oneof![3 => bind, 1 => (0..100u32).prop_map(|value| Step::Clear { value }), 6 => draw];
    let pass =
        (0..4usize, 0..3usize, prop::bool::weighted(0.2), any::<Option<bool>>(), vec(step, 1..8))
            .prop_map(|(api, first_target, clear, secondary, steps)| ScenePass {
                api,
                first_target,
                clear,
                secondary,
                steps,
            });
    (vec([0..=SIZE, 0..=SIZE], CORNERS), vec(pass, 1..4))
        .prop_map(|(corners, passes)| Scene { corners, passes })
}

fn state(shape: Shape) -> Graphics {
    const PUSH: &str = "layout(push_constant) uniform Push { uint value; uint sixteenths; };";
    let colors = match shape.reads {
        Reads::Nothing => "v, v + 1u",
        Reads::Own => "LAST(0) + v, v",
        Reads::Crosswise => "LAST(1) + v, LAST(0) + v + 1u",
        Reads::Depth => "LAST(0) + v + uint(round(depthAttachmentReadEXT() * 16.0)), LAST(1)",
        Reads::Facing => "LAST(0) + v, LAST(1) + uint(gl_FrontFacing)",
    };
    let (mut declarations, mut sum) = (String::new(), String::new());
    if shape.reads != Reads::Nothing {
        declarations += "layout(location = 0) tileImageEXT uattachmentEXT last[2];";
    }
    for set in 0..shape.sets {
        declarations +=
            &format!("layout(set = {set}, binding = 0) uniform B{set} {{ uint term{set}; }};");
        sum += &format!(" + term{set} * {}u", set + 1);
    }
    let fragment = format!(
        "#extension GL_EXT_shader_tile_image : require
        #define LAST(i) colorAttachmentReadEXT(last[i]).x * 31u
        {PUSH} {declarations}
        layout(location = 0) flat in uint seen;
        layout(location = 0) out uint colors[2];
        void main() {{ uint v = value + seen{sum}; colors = uint[]({colors}); }}"
    );
    let vertex = format!(
        "{PUSH}
        layout(location = 0) in uvec2 corner;
        layout(location = 0) flat out uint seen;
        void main() {{
            gl_Position = vec4(vec2(corner) * 2.0 / {SIZE}.0 - 1.0, sixteenths / 16.0, 1);
            seen = gl_VertexIndex * 3 + gl_InstanceIndex * 5;
        }}"
    );
    let state = Graphics::new(fragment)
        .vertex(vertex)
        .attribute(vk::Format::R32G32_UINT, 8, vk::VertexInputRate::VERTEX)
        .topology(shape.topology)
        .depth(vk::CompareOp::ALWAYS);
    Graphics { restart: shape.topology != T::TRIANGLE_LIST, ..state }
}

/// What lasts from scene to scene.
struct Stage<'a> {
    gpu: &'a Gpu,
    colors: [Image; 3],
    depth: Image,
    sets: [Set; 2],
    /// By their number of sets.
    layouts: [vk::PipelineLayout; 5],
    pipelines: RefCell<HashMap<(bool, Shape), Pipeline>>,
}

impl<'a> Stage<'a> {
    fn new(gpu: &'a Gpu) -> Self {
        let dynamic = vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC;
        let set = |terms: [u32; 2]| {
            gpu.set(&[Binding::buffer(dynamic, &gpu.buffer(&terms.map(|term| [term; 64])), 4)])
        };
        let sets = TERMS.map(set);
        Self {
            gpu,
            colors: [(); 3].map(|()| gpu.image(target(R32, SIZE, SIZE))),
            depth: gpu.image(target(vk::Format::D32_SFLOAT, SIZE, SIZE)),
            layouts: std::array::from_fn(|count| gpu.layout(&vec![sets[0].layout; count])),
            sets,
            pipelines: RefCell::default(),
        }
    }

    fn api(&self, pass: &ScenePass) -> Api {
        let apis = self.gpu.apis();
        apis[pass.api % apis.len()]
    }

    /// Makes the pipelines that `scene` is the first to use.
    fn prepare(&self, scene: &Scene) {
        for (pass, shape, _) in scene.draws() {
            let api = self.api(pass);
            self.pipelines.borrow_mut().entry((api == Api::Dynamic, shape)).or_insert_with(|| {
                let pass = self.gpu.pass(api, &[self.colors[0], self.colors[1], self.depth]);
                self.gpu.pipeline(&pass, &state(shape).layout(self.layouts[shape.sets]))
            });
        }
    }

    /// Through the shortest layout that has the slot.
    fn bind(&self, cmd: Cmd, slot: usize, set: usize, offset: u32) {
        let (point, layout) = (vk::PipelineBindPoint::GRAPHICS, self.layouts[slot + 1]);
        let sets = [self.sets[set].handle];
        record!(cmd, cmd_bind_descriptor_sets(point, layout, slot as u32, &sets, &[offset]));
    }

    fn start(&self, cmd: Cmd, corners: Buffer) {
        (0..4).for_each(|slot| self.bind(cmd, slot, 0, 0));
        cmd.bind_vertices(&[corners]);
    }

    fn step(&self, cmd: Cmd, pass: &Pass, step: &Step) {
        match *step {
            Step::Bind { slot, set, second } => self.bind(cmd, slot, set, 256 * u32::from(second)),
            Step::Clear { value } => {
                let clear = vk::ClearAttachment::default()
                    .aspect_mask(vk::ImageAspectFlags::COLOR)
                    .color_attachment(1)
                    .clear_value(clear_uint([value; 4]));
                let top = vk::Extent2D { width: SIZE, height: 1 }.into();
                let top = vk::ClearRect::default().rect(top).layer_count(1);
                record!(cmd, cmd_clear_attachments(&[clear], &[top]));
            }
            Step::Draw { shape, ref draw, value, depth } => {
                let pipeline = self.pipelines.borrow()[&(pass.info.api == Api::Dynamic, shape)];
                cmd.bind(pipeline);
                cmd.push(pipeline, &[value, depth]);
                draw.record(cmd);
            }
        }
    }

    fn draw(&self, scene: &Scene) {
        let gpu = self.gpu;
        for (image, texels) in self.colors.iter().zip(&Pictures::before().colors) {
            gpu.write(image, vk::ImageAspectFlags::COLOR, 0, texels);
        }
        gpu.write(&self.depth, vk::ImageAspectFlags::DEPTH, 0, &[1f32; (SIZE * SIZE) as usize]);
        let corners = gpu.buffer(&scene.corners);
        gpu.run(|cmd| {
            self.start(cmd, corners);
            for described in &scene.passes {
                let [first, second] = described.targets().map(|target| self.colors[target]);
                let mut info = PassInfo::new(self.api(described), &[first, second, self.depth]);
                info.attachments[0].clear = described.clear.then(|| clear_uint([0; 4]));
                let pass = gpu.pass_from(info);
                let steps =
                    |cmd| described.steps.iter().for_each(|step| self.step(cmd, &pass, step));
                let Some(named) = described.secondary else {
                    cmd.render(&pass, || steps(cmd));
                    continue;
                };
                let framebuffer = if named { pass.framebuffer } else { vk::Framebuffer::null() };
                let secondary = gpu.secondary(&pass, 0, framebuffer, |cmd| {
                    self.start(cmd, corners);
                    described.steps.iter().for_each(|step| self.step(cmd, &pass, step));
                });
                cmd.execute(&pass, &[secondary]);
                self.start(cmd, corners);
            }
        });
    }
}

fn check_scene(stage: &Stage, scene: &Scene) {
    let gpu = stage.gpu;
    gpu.probe().clear();
    let trace = traced(gpu, || stage.draw(scene));
    let expected = Pictures::after(scene);
    for (image, expected) in stage.colors.iter().zip(&expected.colors) {
        assert_same(&gpu.read(image), expected);
    }
    let sixteenths = |depth: f32| (depth * 16.).round() as u32;
    assert_same(
        &Vec::from_iter(gpu.read(&stage.depth).into_iter().map(sixteenths)),
        &expected.depth,
    );

    if has_order(gpu) {
        assert_eq!((trace.draws.len(), trace.barriers), (scene.draws().count(), 0));
    } else {
        let fetching = scene.draws().filter(|(_, shape, _)| shape.reads != Reads::Nothing);
        let primitives: usize =
            fetching.map(|(_, shape, draw)| draw.primitives(shape.topology)).sum();
        assert!(trace.draws.iter().filter(|draw| draw.after_barrier).count() >= primitives);
    }
}

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` give a longer or another run.
fn check(setups: Vec<Setup>) {
    let mut config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    config.max_shrink_iters = 200;
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = 40;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    each(setups, |gpu| {
        let stage = Stage::new(gpu);
        let outcome = TestRunner::new(config.clone()).run(&scenes(), |scene| {
            stage.prepare(&scene);
            gpu.case("scene", || check_scene(&stage, &scene));
            Ok(())
        });
        outcome.unwrap();
    });
}

#[test]
fn with_the_drivers_order() {
    check(with_order());
}

#[test]
fn without_the_drivers_order() {
    check(without_order());
}
