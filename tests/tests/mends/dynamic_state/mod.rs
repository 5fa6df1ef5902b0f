//! Extended dynamic state on drivers without it, against lavapipe's own.

mod together;
mod values;

use values::{Values, all_dynamic, bind_strided, set_areas};
use vk::{CompareOp, CullModeFlags as Cull, PrimitiveTopology as Topology, StencilOp};
use vkmend_tests::*;
use vkmend_weak::Event;

use crate::plot::phone;
use crate::raster::rectangle;

const SIDE: u32 = 32;
const RESTART: u16 = u16::MAX;
/// Lavapipe with libraries and dynamic rendering, and as old as to lack the states.
const WITHOUT: &str =
    "vulkan-1.1,hide=VK_EXT_extended_dynamic_state+VK_EXT_extended_dynamic_state2";

fn asking(setup: Setup) -> Setup {
    setup
        .extensions(&[vk::EXT_EXTENDED_DYNAMIC_STATE_NAME, vk::EXT_EXTENDED_DYNAMIC_STATE2_NAME])
        .optional(&[vk::EXT_GRAPHICS_PIPELINE_LIBRARY_NAME, vk::KHR_PIPELINE_LIBRARY_NAME])
}

fn reference() -> Setup {
    asking(Setup::lavapipe())
}

/// The graphics pipelines that the driver has compiled since the probe was cleared.
fn compiled(gpu: &Gpu) -> usize {
    gpu.probe().trace().iter().filter(|it| matches!(it, Event::Pipeline { .. })).count()
}

/// Random shapes, in a colour that tells their draw and their facing.
struct Shapes<'a> {
    gpu: &'a Gpu,
    pass: Pass,
    vertices: Buffer,
    indices: Buffer,
}

/// What a draw sets: the values, a stride, and the height of its viewport.
type Step = (Values, u64, u32);

/// The colours, the depths and the stencil values.
type Drawn = (Vec<[u8; 4]>, Vec<[f32; 1]>, Vec<u8>);

impl<'a> Shapes<'a> {
    fn new(gpu: &'a Gpu) -> Self {
        let formats = [vk::Format::R8G8B8A8_UNORM, vk::Format::D32_SFLOAT_S8_UINT];
        let images = formats.map(|it| gpu.image(target(it, SIDE, SIDE)));
        let info = PassInfo::new(*gpu.apis().last().unwrap(), &images);
        let info = info.clear(0, clear_color([0.0; 4])).clear(1, clear_depth_stencil(0.4, 2));
        let mut random = fastrand::Rng::with_seed(1);
        let numbers: Vec<_> = (0..1024).map(|_| random.f32()).collect();
        let indices = [0, 1, 2, 3, 4, 5, RESTART, 6, 7, 8, 9, 10, 11];
        let (vertices, indices) = (gpu.buffer(&numbers), gpu.buffer(&indices));
        Self { gpu, pass: gpu.pass_from(info), vertices, indices }
    }

    fn pipeline(&self, topology: Topology, facing: &str, is_linked: bool) -> Pipeline {
        let vertex = "layout(location = 0) in vec3 at; layout(location = 0) flat out int draw;
            void main() { gl_Position = vec4(at.xy * 2 - 1, at.z, 1); draw = gl_InstanceIndex; }";
        let fragment = format!(
            "layout(location = 0) flat in int draw; layout(location = 0) out vec4 color;
            void main() {{ color = vec4(draw / 255.0, {facing}, 0, 1); }}"
        );
        let mut state = Graphics::new(fragment).vertex(vertex).topology(topology);
        state = state.attribute(vk::Format::R32G32B32_SFLOAT, 0, vk::VertexInputRate::VERTEX);
        let face = vk::StencilOpState::default().compare_mask(7).write_mask(7).reference(2);
        state.depth_stencil =
            state.depth_stencil.front(face).back(face).min_depth_bounds(0.3).max_depth_bounds(0.5);
        state.rasterization.depth_bias_constant_factor = 1e6;
        let gpu = self.gpu;
        let create = |info: vk::GraphicsPipelineCreateInfo| match is_linked {
            true => gpu.linked_from(info),
            false => gpu.pipeline_from(Default::default(), info),
        };
        state.with_info(gpu, &self.pass, |info| all_dynamic(info, &[], create)).unwrap()
    }

    /// Sets only what has changed since the last step, so that the rest must hold across binds.
    fn record(&self, cmd: Cmd, pipeline: impl Fn(&Values) -> Pipeline, steps: &[Step]) {
        record!(cmd, cmd_bind_index_buffer(self.indices.handle, 0, vk::IndexType::UINT16));
        for (at, (values, stride, height)) in steps.iter().enumerate() {
            let last = at.checked_sub(1).map(|it| &steps[it]);
            // Validation forgets the fragment state at a pipeline with rasterizer discard, which has none.
            values.set(cmd, last.map(|it| &it.0).filter(|it| !it.discard));
            if last.is_none_or(|it| pipeline(&it.0).handle != pipeline(values).handle) {
                cmd.bind(pipeline(values));
            }
            if last.is_none_or(|it| it.1 != *stride) {
                bind_strided(cmd, 0, &self.vertices, None, *stride);
            }
            if last.is_none_or(|it| it.2 != *height) {
                set_areas(cmd, &[rectangle(0, 0, SIDE, *height)]);
            }
            let count = if values.restart { 13 } else { 6 };
            record!(cmd, cmd_draw_indexed(count, 1, 0, at as i32 * 3, at as u32 + 1));
        }
    }

    fn read(&self) -> Drawn {
        let [color, depth] = [0, 1].map(|it| &self.pass.info.attachments[it].image);
        let depths = self.gpu.read_part(depth, vk::ImageAspectFlags::DEPTH, 0);
        (self.gpu.read(color), depths, self.gpu.read_part(depth, vk::ImageAspectFlags::STENCIL, 0))
    }

    /// Draws with a pipeline for triangles and one for lines.
    fn draw(&self, steps: &[Step], is_linked: bool, in_secondary: bool) -> Drawn {
        let [triangles, lines] = [Topology::TRIANGLE_LIST, Topology::LINE_LIST]
            .map(|it| self.pipeline(it, "gl_FrontFacing", is_linked));
        let pipeline =
            |it: &Values| if it.topology > Topology::LINE_STRIP { triangles } else { lines };
        let record = |cmd: Cmd| self.record(cmd, pipeline, steps);
        match in_secondary.then(|| self.gpu.secondary(&self.pass, 0, Default::default(), record)) {
            Some(secondary) => self.gpu.run(|cmd| cmd.execute(&self.pass, &[secondary])),
            None => self.gpu.run(|cmd| cmd.render(&self.pass, || record(cmd))),
        }
        self.read()
    }
}

fn random_steps(seed: u64, count: usize, has_bounds: bool) -> Vec<Step> {
    let random = &mut fastrand::Rng::with_seed(seed);
    let compare = |random: &mut fastrand::Rng| CompareOp::from_raw(random.i32(1..8));
    let step = |_| {
        let topology = Topology::from_raw(random.i32(1..6));
        let is_list = [Topology::LINE_LIST, Topology::TRIANGLE_LIST].contains(&topology);
        let values = Values {
            topology,
            restart: !is_list && random.bool(),
            discard: random.u8(0..8) == 0,
            cull_mode: Cull::from_raw(random.u32(0..3)),
            front_face: vk::FrontFace::from_raw(random.i32(0..2)),
            depth_bias: random.bool(),
            depth_test: random.bool(),
            depth_write: random.bool(),
            depth_compare: compare(random),
            depth_bounds_test: has_bounds && random.u8(0..4) == 0,
            stencil_test: random.bool(),
            stencil: [(); 2].map(|()| {
                ([(); 3].map(|()| StencilOp::from_raw(random.i32(0..8))), compare(random))
            }),
        };
        (values, random.u64(3..6) * 4, SIDE - 8 * random.u32(0..2))
    };
    (0..count).map(step).collect()
}

/// Fails unless random steps draw on `setup` what they do on lavapipe. Returns the count of compiles.
fn agrees(setup: Setup, seed: u64, is_linked: bool, in_secondary: bool) -> usize {
    // Validation forgets the attachments that a pipeline with rasterizer discard was made for:
    // https://github.com/KhronosGroup/Vulkan-ValidationLayers/issues/7858
    let setup = asking(setup)
        .allow("VUID-vkCmdDrawIndexed-colorAttachmentCount-06179")
        .allow("VUID-vkCmdDrawIndexed-dynamicRenderingUnusedAttachments-08914")
        .allow("VUID-vkCmdDrawIndexed-dynamicRenderingUnusedAttachments-08917");
    let gpu = Gpu::new(&setup);
    let steps = random_steps(seed, 24, gpu.features.depth_bounds != 0);
    let expected = Shapes::new(&Gpu::new(&reference())).draw(&steps, false, false);
    assert!(on_real_driver() || expected.0.iter().any(|it| it[0] > 0));
    let shapes = Shapes::new(&gpu);
    gpu.probe().clear();
    let drawn = shapes.draw(&steps, is_linked, in_secondary);
    assert_same(&drawn.0, &expected.0);
    assert_close(&drawn.1, &expected.1, 1e-6);
    assert_same(&drawn.2, &expected.2);
    compiled(&gpu)
}

#[test]
fn random_states_draw_as_on_a_driver_that_has_them() {
    for (seed, name) in (0..).zip(["mali-g52", "adreno-650"]) {
        assert!(agrees(phone(name), seed, false, seed == 1) <= 24);
    }
}

#[test]
fn libraries_may_name_the_states() {
    // A driver whose version is raised shows no libraries.
    agrees(phone(WITHOUT).set("vulkan_1_3", "false"), 2, true, false);
}

#[test]
fn the_setting_forces_it() {
    let compiles = agrees(phone("").set("dynamic_state", "true"), 3, false, true);
    assert!(compiles > 12, "{compiles}");
    assert_eq!(agrees(phone(""), 3, false, true), 2);
}

#[test]
fn a_driver_with_the_first_extension_keeps_its_states() {
    // Restart, discard and bias have five values that matter, for each of two pipelines.
    let setup = phone("vulkan-1.1,hide=VK_EXT_extended_dynamic_state2");
    assert!((3..=10).contains(&agrees(setup, 4, false, false)));
}

#[test]
fn it_is_offered_unless_turned_off() {
    for (setting, is_offered) in [("auto", true), ("false", false)] {
        let gpu = Gpu::new(&phone("mali-g52").set("dynamic_state", setting));
        for name in [vk::EXT_EXTENDED_DYNAMIC_STATE_NAME, vk::EXT_EXTENDED_DYNAMIC_STATE2_NAME] {
            assert_eq!(gpu.offers(name), is_offered);
        }
    }
}

#[test]
fn an_extension_has_even_the_commands_of_the_features_that_are_not_offered() {
    let gpu = Gpu::new(&asking(phone("mali-g52")));
    for name in [c"vkCmdSetLogicOpEXT", c"vkCmdSetPatchControlPointsEXT"] {
        // SAFETY: the device is the instance's.
        let found =
            unsafe { gpu.instance.get_device_proc_addr(gpu.device.handle(), name.as_ptr()) };
        assert!(found.is_some(), "{name:?}");
    }
}

#[test]
fn a_pipeline_is_compiled_once_for_each_state_that_matters_and_goes_with_its_handle() {
    let gpu = &Gpu::new(&asking(phone("mali-g52")));
    let shapes = Shapes::new(gpu);
    let plain = Values::of(Topology::TRIANGLE_LIST);
    let (clockwise, replace) =
        (vk::FrontFace::CLOCKWISE, [([StencilOp::REPLACE; 3], CompareOp::LESS); 2]);
    let (discarding, lines) = (Values { discard: true, ..plain }, Values::of(Topology::LINE_LIST));
    for (facing, values, expected) in [
        ("0", [plain, Values { depth_write: true, depth_compare: CompareOp::LESS, ..plain }], 1),
        ("0", [plain, Values { stencil: replace, ..plain }], 1),
        ("0", [plain, Values { front_face: clockwise, ..plain }], 1),
        ("gl_FrontFacing", [plain, Values { front_face: clockwise, ..plain }], 2),
        ("0", [plain, Values { cull_mode: Cull::BACK, ..plain }], 2),
        ("0", [lines, Values { cull_mode: Cull::BACK, ..lines }], 1),
        ("0", [discarding, Values { cull_mode: Cull::BACK, depth_test: true, ..discarding }], 1),
    ] {
        gpu.case(values, || {
            let live = || gpu.probe().live().get(&vk::ObjectType::PIPELINE).copied();
            let before = live();
            gpu.probe().clear();
            let pipeline = shapes.pipeline(values[0].topology, facing, false);
            assert_eq!(compiled(gpu), 0);
            let steps = [0, 1, 0, 1].map(|at| (values[at], 12, SIDE));
            for _ in 0..2 {
                gpu.run(|cmd| {
                    cmd.render(&shapes.pass, || shapes.record(cmd, |_| pipeline, &steps))
                });
            }
            assert_eq!(compiled(gpu), expected);
            gpu.destroy(pipeline.handle);
            assert_eq!(live(), before);
        });
    }
}
