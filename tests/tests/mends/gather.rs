//! Gathers through the layer, beside native ones. Every texel holds a number of its own.

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rspirv::spirv::Op;
use vk::SamplerAddressMode as Wrap;
use vkmend_tests::*;

const IMAGE_GATHER_EXTENDED: u32 = 25;
const LAYERS: u32 = 3;
const WRAPS: [Wrap; 5] = [
    Wrap::REPEAT,
    Wrap::CLAMP_TO_EDGE,
    Wrap::MIRRORED_REPEAT,
    Wrap::CLAMP_TO_BORDER,
    Wrap::MIRROR_CLAMP_TO_EDGE,
];

fn hidden() -> Setup {
    let config =
        Config { no_gather_extended: true, max_gather_offset: Some(7), ..Config::default() };
    Setup::lavapipe().weak(config)
}

fn narrow() -> Setup {
    Setup::lavapipe().weak(Config { max_gather_offset: Some(7), ..Config::default() })
}

fn swiftshader() -> Setup {
    Setup::new(Driver::SwiftShader)
}

#[derive(Clone, Copy, Debug)]
struct Texture {
    /// Its type in GLSL.
    sampler: &'static str,
    size: [u32; 2],
    wrap: [Wrap; 2],
}

impl Texture {
    fn bind(self, gpu: &Gpu) -> Binding {
        if self.size == SPARSE {
            return sparse_texture(gpu);
        }
        let [width, height] = self.size;
        let layers = if self.sampler.contains("Array") { LAYERS } else { 1 };
        let count = width * height * layers;
        let shadow = self.sampler.contains("Shadow");
        let (format, border) = match self.sampler.as_bytes()[0] {
            b'i' => (vk::Format::R32G32_SINT, vk::BorderColor::INT_OPAQUE_WHITE),
            b'u' => (vk::Format::R32G32_UINT, vk::BorderColor::INT_OPAQUE_WHITE),
            _ if shadow => (vk::Format::D32_SFLOAT, vk::BorderColor::FLOAT_OPAQUE_WHITE),
            _ => (vk::Format::R32G32_SFLOAT, vk::BorderColor::FLOAT_OPAQUE_WHITE),
        };
        let texel = |index: u32| match format {
            vk::Format::D32_SFLOAT => vec![((index * index * 37 % 101) as f32 / 101.0).to_bits()],
            vk::Format::R32G32_SFLOAT => vec![0, (index as f32 + 2.0).to_bits()],
            _ => vec![0, !index],
        };
        let texels: Vec<u32> = (0..count).flat_map(texel).collect();
        // The view starts at the second level, which is the one whose size counts.
        let info = texture_2d(format, width * 2 + 1, height * 2).array_layers(layers).mip_levels(3);
        let image = gpu.image(info);
        gpu.write(&image, aspects(format), 1, &texels);
        let range = image.range().base_mip_level(1).level_count(2);
        let sampler = vk::SamplerCreateInfo::default()
            .address_mode_u(self.wrap[0])
            .address_mode_v(self.wrap[1])
            .border_color(border)
            .compare_enable(shadow)
            .compare_op(vk::CompareOp::LESS);
        Binding::combined(
            gpu.view(image.view_info().subresource_range(range)),
            gpu.sampler(sampler),
        )
    }

    /// A shader that stores each of `gathers` for each probe. They are written with `P` for the
    /// coordinate (and reference) and `C` for the component.
    fn shader(self, gathers: &[&str]) -> String {
        let Texture { sampler, .. } = self;
        let at = if sampler.contains("Array") { "probe.at.xyz" } else { "probe.at.xy" };
        let (reference, component) =
            if sampler.contains("Shadow") { (", probe.at.w", "") } else { ("", ", 1") };
        let texels = format!("{}vec4", sampler.split("sampler").next().unwrap());
        let stores: String =
            gathers.iter().map(|it| format!("results[next++] = {it};\n")).collect();
        format!(
            "#extension GL_ARB_sparse_texture2 : enable
            #define P {at}{reference}
            #define C {component}
            layout(local_size_x = 16) in;
            struct Probe {{ vec4 at; ivec2 offset; vec2 footprint; }};
            layout(binding = 0) uniform {sampler} t;
            layout(binding = 1) readonly buffer Probes {{ Probe probes[]; }};
            layout(binding = 2) writeonly buffer Results {{ {texels} results[]; }};
            layout(constant_id = 0) const int X = 1;
            const ivec2 FOUR[4] = {{ ivec2(-32, 31), ivec2(3, -8), ivec2(0, 0), ivec2(8, -19) }};
            void main() {{
                Probe probe = probes[gl_GlobalInvocationID.x];
                uint next = gl_GlobalInvocationID.x * {};
                {texels} texels;
                {stores}
            }}",
            gathers.len()
        )
    }

    /// The result of each of `gathers` for each probe, as bits. `X` is specialized to -27.
    fn gather(self, gpu: &Gpu, gathers: &[&str], probes: &[Probe]) -> Vec<[u32; 4]> {
        let inputs: Vec<_> = probes.iter().map(|probe| probe.words(self.size)).collect();
        let results = gpu.buffer(&vec![[0xdead_u32; 4]; probes.len() * gathers.len()]);
        let inputs = Binding::storage(&gpu.buffer(&inputs));
        let set = gpu.set(&[self.bind(gpu), inputs, Binding::storage(&results)]);
        let pipeline =
            gpu.compute(self.shader(gathers), gpu.layout(&[set.layout]), &[-27i32 as u32]);
        gpu.run(|cmd| {
            cmd.bind(pipeline);
            cmd.bind_sets(pipeline, 0, &[set], &[]);
            cmd.dispatch(probes.len() as u32 / 16, 1, 1);
        });
        gpu.read_buffer(&results)
    }
}

/// Two tiles by two, of which the last has no memory.
const SPARSE: [u32; 2] = [256, 128];

fn sparse_texture(gpu: &Gpu) -> Binding {
    let [width, height] = SPARSE;
    let info = texture_2d(vk::Format::R32G32_SFLOAT, width, height)
        .flags(vk::ImageCreateFlags::SPARSE_BINDING | vk::ImageCreateFlags::SPARSE_RESIDENCY);
    // SAFETY: the image is new, and the validation layer checks the tiles against its shape.
    let handle = unsafe {
        let handle = gpu.device.create_image(&info, None).unwrap();
        let needs = gpu.device.get_image_memory_requirements(handle);
        let memory = gpu.allocate(needs, false);
        let tiles = [0, 1, 2].map(|tile: u32| {
            let [x, y] = [tile % 2 * width / 2, tile / 2 * height / 2].map(|at| at as i32);
            vk::SparseImageMemoryBind::default()
                .subresource(vk::ImageSubresource::default().aspect_mask(aspects(info.format)))
                .offset(vk::Offset3D { x, y, z: 0 })
                .extent(vk::Extent3D { width: width / 2, height: height / 2, depth: 1 })
                .memory(memory)
                .memory_offset(u64::from(tile) * needs.alignment)
        });
        let binds = [vk::SparseImageMemoryBindInfo::default().image(handle).binds(&tiles)];
        let bind = vk::BindSparseInfo::default().image_binds(&binds);
        gpu.device.queue_bind_sparse(gpu.queue, &[bind], vk::Fence::null()).unwrap();
        gpu.device.queue_wait_idle(gpu.queue).unwrap();
        gpu.own(handle, ash::Device::destroy_image)
    };
    let image = gpu.adopt(handle, &info);
    let texels: Vec<_> = (0..width * height).map(|index| [0.0, index as f32]).collect();
    gpu.write(&image, aspects(info.format), 0, &texels);
    Binding::combined(image.view, gpu.sampler(vk::SamplerCreateInfo::default()))
}

#[derive(Clone, Copy)]
struct Probe {
    /// s, t, the layer and the depth reference.
    at: [f32; 4],
    offset: [i32; 2],
}

impl Probe {
    /// With the middle of the four texels that the specification's formulas give, in 32-bit floats.
    fn words(self, size: [u32; 2]) -> [u32; 8] {
        let [x, y] = [0, 1].map(|axis| {
            let size = size[axis] as f32;
            let u = self.at[axis] * size + self.offset[axis] as f32;
            (((u - 0.5).floor() + 1.0) / size).to_bits()
        });
        let [s, t, layer, reference] = self.at.map(f32::to_bits);
        [s, t, layer, reference, self.offset[0] as u32, self.offset[1] as u32, x, y]
    }
}

/// Probes from two sizes before the image to two after. `within` places each in its texel, and
/// each coordinate then moves by up to `ulps` floats.
fn probes(size: [u32; 2], within: &[f32], ulps: i32) -> Vec<Probe> {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    let probe = |index: i32| {
        let [s, t] = size.map(|size| {
            let reach =
                if index % 2 == 0 { 0..size as i32 } else { -2 * size as i32..3 * size as i32 };
            let texel = random.random_range(reach) as f32;
            let at = (texel + within[random.random_range(0..within.len())]) / size as f32;
            let step = if at == 0.0 { 0 } else { random.random_range(-ulps..=ulps) };
            f32::from_bits(at.to_bits().wrapping_add_signed(step))
        });
        let layer = random.random_range(0..LAYERS) as f32;
        let offset = [index % 64 - 32, random.random_range(-32..32)];
        Probe { at: [s, t, layer, random.random()], offset }
    };
    (0..4096).map(probe).collect()
}

/// Texel edges, and both sides of the centre, where a gather changes its choice.
const OFF_CENTRE: [f32; 6] = [0.0, 0.25, 0.499, 0.501, 0.75, 0.999];
const RUN_TIME: &str = "textureGatherOffset(t, P, probe.offset C)";
const FORMS: [&str; 5] = [
    RUN_TIME,
    "textureGatherOffset(t, P, ivec2(-32, 31) C)",
    "textureGatherOffset(t, P, ivec2(7, -8) C)",
    "textureGatherOffset(t, P, ivec2(X, 5) C)",
    "textureGatherOffsets(t, P, FOUR C)",
];

fn assert_native(setups: impl IntoIterator<Item = Setup>, textures: &[Texture], gathers: &[&str]) {
    let run = |gpu: &Gpu, it: &Texture| it.gather(gpu, gathers, &probes(it.size, &OFF_CENTRE, 0));
    let bare = Gpu::new(&Setup::lavapipe());
    let native: Vec<_> = textures.iter().map(|texture| run(&bare, texture)).collect();
    each(setups.into_iter().map(Setup::mend), |gpu| {
        for (texture, native) in textures.iter().zip(&native) {
            gpu.case(texture, || assert_same(&run(gpu, texture), native));
        }
        assert!(gpu.log().contains("changed by gather"), "{}", gpu.log());
    });
}

/// Each wrap mode once along each axis.
fn every_wrap(wraps: &[Wrap], size: [u32; 2]) -> Vec<Texture> {
    let wrap = |index| [wraps[index], wraps[(index + 1) % wraps.len()]];
    (0..wraps.len())
        .map(|index| Texture { sampler: "sampler2D", size, wrap: wrap(index) })
        .collect()
}

#[test]
fn every_wrap_mode_equals_native() {
    assert_native([hidden()], &every_wrap(&WRAPS, [37, 13]), &FORMS);
    // SwiftShader's own gather swaps its texels where MIRROR_CLAMP_TO_EDGE mirrors.
    assert_native([swiftshader()], &every_wrap(&WRAPS[..4], [37, 13]), &FORMS);
}

#[test]
fn every_kind_of_image_equals_native() {
    let kinds = [
        ("isampler2D", [64, 32]),
        ("usampler2DArray", [5, 45]),
        ("sampler2DArray", [1, 3]),
        ("sampler2DShadow", [50, 16]),
        ("sampler2DArrayShadow", [11, 70]),
    ];
    let wrap = [Wrap::REPEAT, Wrap::CLAMP_TO_BORDER];
    let textures = kinds.map(|(sampler, size)| Texture { sampler, size, wrap });
    assert_native([hidden(), swiftshader()], &textures, &FORMS);
}

#[test]
fn a_driver_with_the_feature_and_narrow_limits_gets_wide_ones() {
    assert_native([narrow()], &every_wrap(&[Wrap::REPEAT], [37, 13]), &FORMS);
}

#[test]
fn sparse_gathers_equal_native() {
    let gathers = [
        "sparseTexelsResidentARB(sparseTextureGatherOffsetARB(t, P, probe.offset, texels C)) \
            ? texels : vec4(-1)",
        "sparseTexelsResidentARB(sparseTextureGatherOffsetsARB(t, P, FOUR, texels C)) \
            ? texels : vec4(-1)",
    ];
    let textures = every_wrap(&[Wrap::REPEAT], SPARSE);
    assert_native([hidden()], &textures, &gathers);
    let gpu = Gpu::new(&hidden().mend());
    let results = textures[0].gather(&gpu, &gathers, &probes(SPARSE, &OFF_CENTRE, 0));
    let absent = results.iter().filter(|texels| texels[0] == (-1f32).to_bits()).count();
    assert!((1..results.len()).contains(&absent), "{absent} gathers are not resident");
}

/// Native gathers round differently here from one wrap mode to the next, so the reference is the
/// driver's plain gather in the middle of the texels that the specification names.
#[test]
fn on_and_next_to_texel_centres_the_specification_decides() {
    let gathers = [RUN_TIME, "textureGather(t, probe.footprint C)"];
    each([hidden().mend(), swiftshader().mend()], |gpu| {
        for texture in every_wrap(&WRAPS, [1021, 13]) {
            let results = texture.gather(gpu, &gathers, &probes(texture.size, &[0.5], 2));
            let (shifted, named): (Vec<_>, Vec<_>) =
                results.chunks(2).map(|r| (r[0], r[1])).unzip();
            gpu.case(texture, || assert_same(&shifted, &named));
        }
    });
}

#[test]
fn a_run_time_offset_equals_swiftshaders_own_constant_one() {
    let gpu = Gpu::new(&swiftshader().mend());
    let gathers = [RUN_TIME, "textureGatherOffset(t, P, ivec2(7, -8) C)"];
    for texture in every_wrap(&WRAPS, [37, 13]) {
        let mut probes = probes(texture.size, &OFF_CENTRE, 0);
        probes.iter_mut().for_each(|probe| probe.offset = [7, -8]);
        let results = texture.gather(&gpu, &gathers, &probes);
        let (shifted, own): (Vec<_>, Vec<_>) = results.chunks(2).map(|r| (r[0], r[1])).unzip();
        gpu.case(texture, || assert_same(&shifted, &own));
    }
}

fn offer(gpu: &Gpu) -> (u32, i32, u32) {
    let Gpu { features, limits, .. } = gpu;
    let (min, max) = (limits.min_texel_gather_offset, limits.max_texel_gather_offset);
    (features.shader_image_gather_extended, min, max)
}

/// The weak layer fails a device that enables the feature it hides, and SwiftShader does too.
#[test]
fn the_layer_offers_the_feature_and_the_driver_never_sees_it() {
    each([hidden().mend(), swiftshader().mend()], |gpu| {
        assert_eq!(offer(gpu), (vk::TRUE, -32, 31));
        let texture = every_wrap(&[Wrap::REPEAT], [4, 4])[0];
        let words = glsl(vk::ShaderStageFlags::COMPUTE, &texture.shader(&FORMS));
        gpu.try_module(&words).unwrap();
        assert!(!gpu.probe().modules().is_empty());
        assert!(!gpu.probe().capabilities().contains(&IMAGE_GATHER_EXTENDED));
    });
}

#[test]
fn with_the_mend_off_the_module_is_invalid() {
    let gpu = Gpu::new(&swiftshader().mend().set("gather", "false"));
    assert_eq!(offer(&gpu), (vk::FALSE, -8, 7));
    let texture = every_wrap(&[Wrap::REPEAT], [4, 4])[0];
    let words = glsl(vk::ShaderStageFlags::COMPUTE, &texture.shader(&FORMS));
    _ = gpu.try_module(&words);
    let messages = gpu.instance.take_messages();
    assert!(messages.iter().any(|it| it.contains("shaderImageGatherExtended")), "{messages:?}");
}

/// Lavapipe has every offset, and stands for a driver that claims them and ignores them.
#[test]
fn when_forced_no_offset_of_a_gather_reaches_the_driver() {
    let gathers = [&FORMS[..], &["textureGatherOffset(t, P, ivec2(3, -2) C)"]].concat();
    let texture = every_wrap(&[Wrap::REPEAT], [37, 13])[0];
    let run = |gpu: &Gpu| texture.gather(gpu, &gathers, &probes(texture.size, &OFF_CENTRE, 0));
    let native = run(&Gpu::new(&Setup::lavapipe()));
    each([Setup::lavapipe(), hidden()].map(|it| it.mend().set("gather", "true")), |gpu| {
        assert_same(&run(gpu), &native);
        let modules = gpu.probe().modules();
        let received = modules.iter().flat_map(|words| vkmend::module::instructions(words));
        let received: Vec<_> = received.filter(|inst| inst.is(Op::ImageGather)).collect();
        assert!(received.len() >= gathers.len());
        assert!(received.iter().all(|gather| gather.tail(6).is_empty()), "{received:?}");
        assert!(!gpu.probe().capabilities().contains(&IMAGE_GATHER_EXTENDED));
    });
}

#[test]
fn when_forced_a_filtered_lookup_keeps_the_run_time_offset_that_the_driver_serves() {
    let words = assemble(include_str!("../../shaders/gather/filtered.spvasm"));
    let setup = Setup::lavapipe().extensions(&[c"VK_KHR_maintenance8"]);
    let gpu = Gpu::new(&setup.mend().set("gather", "true"));
    gpu.probe().clear();
    gpu.try_module(&words).unwrap();
    assert_eq!(gpu.probe().modules(), [words]);
}

#[test]
fn run_time_offsets_on_filtered_lookups_are_offered_only_where_the_driver_serves_them() {
    let offers =
        |setup: Setup| Gpu::new(&setup.set("fetch", "false")).offers(c"VK_KHR_maintenance8");
    assert!(offers(crate::plot::phone("max-gather-offset=7")));
    assert!(offers(crate::plot::phone("no-gather-extended").set("gather", "false")));
    assert!(!offers(crate::plot::phone("no-gather-extended")));
}
