//! Plays DXVK 1.10 at feature level 11_0, which is not packaged: its Vulkan 1.1, its features, render
//! pass objects, update templates, dynamic uniform buffers and invalid composites.

use rspirv::spirv::Op;
use vk::{DescriptorType as Type, Format, ShaderStageFlags as Stages, VertexInputRate as Rate};
use vkmend::module::instructions;
use vkmend_tests::*;

use crate::plot::{Plot, phone};
use crate::{spec_constants, streams};

const SIDE: u32 = 32;
const PHONES: [&str; 3] = ["mali-g52", "mali-g78", "adreno-650"];

fn as_dxvk(setup: Setup) -> Setup {
    let setup = setup.features(|features| {
        *features = vk::PhysicalDeviceFeatures::default()
            .depth_bias_clamp(true)
            .depth_clamp(true)
            .draw_indirect_first_instance(true)
            .dual_src_blend(true)
            .fill_mode_non_solid(true)
            .fragment_stores_and_atomics(true)
            .full_draw_index_uint32(true)
            .geometry_shader(true)
            .image_cube_array(true)
            .independent_blend(true)
            .multi_draw_indirect(true)
            .multi_viewport(true)
            .occlusion_query_precise(true)
            .robust_buffer_access(true)
            .sample_rate_shading(true)
            .shader_clip_distance(true)
            .shader_cull_distance(true)
            .shader_image_gather_extended(true)
            .shader_storage_image_write_without_format(true)
            .tessellation_shader(true)
            .texture_compression_bc(true);
    });
    Setup { api_version: vk::API_VERSION_1_1, engine: c"DXVK", ..setup }.extensions(&[
        vk::EXT_DEPTH_CLIP_ENABLE_NAME,
        vk::EXT_HOST_QUERY_RESET_NAME,
        vk::EXT_TRANSFORM_FEEDBACK_NAME,
        vk::EXT_VERTEX_ATTRIBUTE_DIVISOR_NAME,
        vk::KHR_IMAGE_FORMAT_LIST_NAME,
    ])
}

/// What a scene adds to four overlapping, textured squares: two elements, at a step rate of 2.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Scene {
    Plain,
    ClipPlane,
    CullDistance,
    Compressed(Format),
    DualSource,
    Wireframe,
    TwoViewports,
    DepthClipOff,
    Texture1d,
    Unbound,
}

/// The position is `SHORT2` and the colour `UBYTE4`. The right of the squares is past the far plane.
const VERTEX: &str = "
    layout(binding = 0) uniform Constants { vec4 plane; };
    layout(location = 0) in vec2 corner;
    layout(location = 1) in vec4 bytes;
    layout(location = 2) in float shift;
    layout(location = 0) out vec4 shade;
    void main() {
        vec2 at = corner / 4 + vec2(shift, gl_InstanceIndex / 16.0);
        gl_Position = vec4(at, at.x + 0.75, 1);
        shade = bytes / 255;
        DISTANCES;
    }";

const GEOMETRY: &str = "
    layout(triangles, invocations = 2) in;
    layout(triangle_strip, max_vertices = 3) out;
    layout(location = 0) in vec4 given[];
    layout(location = 0, stream = 0) out vec4 shade;
    void main() {
        for (int corner = 0; corner < 3; corner++) {
            gl_Position = gl_in[corner].gl_Position;
            gl_ViewportIndex = gl_InvocationID;
            shade = given[corner];
            EmitStreamVertex(0);
        }
    }";

/// A specialization constant says whether the texture is bound.
const FRAGMENT: &str = "
    layout(constant_id = 0) const bool BOUND = false;
    const bvec4 ALL_BOUND = bvec4(BOUND, BOUND, BOUND, BOUND);
    layout(binding = 1) uniform sampler plain;
    layout(binding = 2) uniform textureDIM picture;
    layout(location = 0) in vec4 shade;
    layout(location = 0) out vec4 color;
    layout(location = 0, index = 1) out vec4 second;
    void main() {
        vec4 texel = texture(samplerDIM(picture, plain), (gl_FragCoord / 32).AXES);
        color = shade / 2 + clamp(mix(vec4(0), texel, ALL_BOUND), 0, 1) / 2;
        second = shade.gbra;
    }";

impl Scene {
    fn texture(self, gpu: &Gpu) -> Image {
        let (info, format) = match self {
            Self::Compressed(format) => (texture_2d(format, 8, 8), format),
            Self::Texture1d => (texture_1d(Format::R8G8B8A8_UNORM, 16), Format::BC7_UNORM_BLOCK),
            _ => (texture_2d(Format::R8G8B8A8_UNORM, 4, 4), Format::BC7_UNORM_BLOCK),
        };
        gpu.image_with(info, &bc::random_blocks(format, 4, 1))
    }

    fn state(self, gpu: &Gpu) -> Graphics {
        let (dimension, axes) = if self == Self::Texture1d { ("1D", "x") } else { ("2D", "xy") };
        let mut fragment = FRAGMENT.replace("DIM", dimension).replace("AXES", axes);
        if self != Self::DualSource {
            fragment = fragment.replace("layout(location = 0, index = 1) out", "");
        }
        let valid = glsl(Stages::FRAGMENT, &fragment);
        let distances = match self {
            Self::ClipPlane => "gl_ClipDistance[0] = dot(plane, gl_Position)",
            Self::CullDistance => "gl_CullDistance[0] = corner.x + corner.y - 1",
            _ => "",
        };
        let mut state =
            Graphics::new(if gpu.setup().mend { spec_constants::invalid(&valid) } else { valid })
                .vertex(VERTEX.replace("DISTANCES", distances))
                .topology(vk::PrimitiveTopology::TRIANGLE_STRIP)
                .attribute(Format::R16G16_SSCALED, 4, Rate::VERTEX)
                .attribute(Format::R8G8B8A8_USCALED, 4, Rate::VERTEX)
                .attribute(Format::R32_SFLOAT, 4, Rate::INSTANCE);
        state.divisors.push(vk::VertexInputBindingDivisorDescriptionKHR { binding: 2, divisor: 2 });
        state.constants.push((self != Self::Unbound).into());
        state.dynamic = vec![vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR];
        state.rasterization.depth_clamp_enable = vk::TRUE;
        match self {
            Self::Wireframe => state.rasterization.polygon_mode = vk::PolygonMode::LINE,
            Self::TwoViewports => state = state.stage(Stages::GEOMETRY, GEOMETRY),
            Self::DualSource => state.blend.push(
                vk::PipelineColorBlendAttachmentState::default()
                    .blend_enable(true)
                    .src_color_blend_factor(vk::BlendFactor::ONE)
                    .dst_color_blend_factor(vk::BlendFactor::SRC1_COLOR)
                    .color_write_mask(vk::ColorComponentFlags::RGBA),
            ),
            _ => {}
        }
        state
    }

    fn pipeline(self, gpu: &Gpu, pass: &Pass, set: Set) -> Pipeline {
        let state = self.state(gpu).layout(gpu.layout(&[set.layout]));
        // Clipping would give a wireframe one more edge.
        let clips = !matches!(self, Self::DepthClipOff | Self::Wireframe);
        let mut clip = vk::PipelineRasterizationDepthClipStateCreateInfoEXT::default()
            .depth_clip_enable(clips);
        let rasterization = state.rasterization.push_next(&mut clip);
        let count = 1 + u32::from(self == Self::TwoViewports);
        let viewports = vk::PipelineViewportStateCreateInfo::default()
            .viewport_count(count)
            .scissor_count(count);
        let made = state.with_info(gpu, pass, |info| {
            gpu.pipeline_from(
                state.cache,
                info.rasterization_state(&rasterization).viewport_state(&viewports),
            )
        });
        made.unwrap()
    }

    fn draw(self, gpu: &Gpu) -> Vec<[u8; 4]> {
        let mut constants = [0.0; 68];
        constants[64..].copy_from_slice(&[0_f32, 1.0, 0.0, 0.25]);
        let bindings = [
            Binding::buffer(Type::UNIFORM_BUFFER_DYNAMIC, &gpu.buffer(&constants), 16),
            Binding::sampler(gpu.sampler(Default::default())),
            Binding::texture(self.texture(gpu).view),
        ];
        let declared = Binding::declarations(&bindings);
        let set = gpu.empty_set(vk::DescriptorSetLayoutCreateInfo::default().bindings(&declared));
        gpu.update_by_template(set, &bindings);

        let image = gpu.image(target(Format::R8G8B8A8_UNORM, SIDE, SIDE));
        let pass =
            gpu.pass_from(PassInfo::new(Api::RenderPass, &[image]).clear(0, Default::default()));
        let (pipeline, area) = (self.pipeline(gpu, &pass, set), pass.info.area());
        let vertices = [
            gpu.buffer(&[[-2_i16, -2], [2, -2], [-2, 2], [2, 2]]),
            gpu.buffer(&[[255_u8, 0, 40, 255], [0, 255, 80, 255], [40, 0, 255, 255], [90; 4]]),
            gpu.buffer(&[-0.375_f32, 0.25]),
        ];
        let corner = viewport(area).width(8.0).height(8.0);
        gpu.run(|cmd| {
            cmd.render(&pass, || {
                cmd.bind(pipeline);
                cmd.bind_sets(pipeline, 0, &[set], &[256]);
                cmd.bind_vertices(&vertices);
                record!(cmd, cmd_set_viewport(0, &[viewport(area), corner]));
                record!(cmd, cmd_set_scissor(0, &[area; 2]));
                record!(cmd, cmd_draw(4, 4, 0, 0));
            })
        });
        gpu.read(&image)
    }
}

#[test]
fn its_scenes_equal_those_on_lavapipe() {
    use Scene::*;
    let others = [
        ClipPlane,
        CullDistance,
        DualSource,
        Wireframe,
        TwoViewports,
        DepthClipOff,
        Texture1d,
        Unbound,
    ];
    let scenes: Vec<_> =
        [Plain].into_iter().chain(others).chain(bc::formats().step_by(2).map(Compressed)).collect();
    let reference = Gpu::new(&as_dxvk(Setup::lavapipe()));
    let expected: Vec<_> = scenes.iter().map(|scene| scene.draw(&reference)).collect();
    assert!(
        expected[1..].iter().all(|picture| *picture != expected[0]),
        "a scene shows nothing new"
    );
    each(PHONES.map(phone).map(as_dxvk), |gpu| {
        for (scene, expected) in scenes.iter().zip(&expected) {
            gpu.case(scene, || assert_close(&scene.draw(gpu), expected, 2.0));
        }
        assert!(!gpu.log().contains("refused"), "{}", gpu.log());
    });
}

#[test]
fn its_stream_output_is_drawn_by_byte_count() {
    let draw =
        |gpu: &Gpu| streams::captures_and_draws(&Plot::new(gpu, Api::RenderPass), 1).concat();
    let expected = draw(&Gpu::new(&as_dxvk(Setup::lavapipe())));
    each(PHONES.map(phone).map(as_dxvk), |gpu| assert_same(&draw(gpu), &expected));
}

/// As every vertex shader of Direct3D 9 ends.
const WITH_PLANES: &str = "
    layout(binding = 1) uniform Planes { vec4 planes[2]; } clip_info;
    void main() {
        gl_Position = vec4((gl_VertexIndex & 1) * 4 - 1, (gl_VertexIndex & 2) * 2 - 1, 0, 1);
        gl_ClipDistance[0] = dot(gl_Position, clip_info.planes[0]);
        gl_ClipDistance[1] = dot(gl_Position, clip_info.planes[1]);
    }";

/// Draws with planes that are off, and then with one that keeps the right half. Gives for each whether
/// a shader that discards has reached the driver by then.
fn discards_with_planes(setup: Setup, vertex: &str, is_mapped: bool) -> [bool; 2] {
    let gpu = Gpu::new(&setup.extensions(&[vk::EXT_ROBUSTNESS2_NAME]));
    let mut words = [0_f32; 192];
    (words[0], words[132]) = (9.0, 1.0);
    let (plot, buffer) = (Plot::new(&gpu, Api::RenderPass), gpu.buffer(&words));
    if gpu.enabled(vk::KHR_MAP_MEMORY2_NAME) {
        let table = ash::khr::map_memory2::Device::new(&gpu.instance, &gpu.device);
        let info = vk::MemoryMapInfoKHR::default().memory(buffer.memory).size(buffer.size);
        // SAFETY: the memory is host-visible, not mapped, and of that length.
        let mapped = unsafe {
            (table.fp().map_memory2_khr)(table.device(), &info, &mut std::ptr::null_mut())
        };
        mapped.result().unwrap();
    } else if is_mapped {
        // SAFETY: the memory is host-visible, not mapped, and of that length.
        unsafe { gpu.device.map_memory(buffer.memory, 0, buffer.size, Default::default()) }
            .unwrap();
    }
    let bindings = [(); 2].map(|()| Binding::buffer(Type::UNIFORM_BUFFER_DYNAMIC, &buffer, 32));
    let set = gpu.set(&bindings);
    gpu.update_by_template(set, &bindings);
    let white = "layout(location = 0) out vec4 color; void main() { color = vec4(1); }";
    let state = Graphics::new(white).vertex(vertex).layout(gpu.layout(&[set.layout]));
    let pipeline = plot.pipeline(&state);
    [(256, 1.0), (512, -7.0)].map(|(offset, left)| {
        let picture = plot.draw(|cmd| {
            cmd.bind(pipeline);
            cmd.bind_sets(pipeline, 0, &[set], &[0, offset]);
            cmd.draw(0..3);
        });
        assert_eq!([picture[0], picture[picture.len() - 1]], [[left; 4], [1.0; 4]]);
        let discards = |words: &Vec<u32>| instructions(words).any(|it| it.is(Op::Kill));
        gpu.probe().modules().iter().any(discards)
    })
}

#[test]
fn a_direct3d_9_draw_discards_only_while_a_plane_is_on() {
    let dxvk = || as_dxvk(phone("mali-g52"));
    assert_eq!(discards_with_planes(dxvk(), WITH_PLANES, true), [false, true]);
    let newer = as_dxvk(phone("mali-g52,give=VK_KHR_map_memory2"));
    let newer = newer.extensions(&[vk::KHR_MAP_MEMORY2_NAME]);
    assert_eq!(discards_with_planes(newer, WITH_PLANES, true), [false, true]);
    // Nothing else is known to be written before its draw is recorded.
    let (other_client, other_buffer) =
        (Setup { engine: c"", ..dxvk() }, WITH_PLANES.replace("clip_info", "cb0"));
    let moved = WITH_PLANES.replace("planes[0])", "planes[0]) + 0.5");
    assert_eq!(discards_with_planes(other_client, WITH_PLANES, true), [true; 2]);
    assert_eq!(discards_with_planes(dxvk(), &other_buffer, true), [true; 2]);
    assert_eq!(discards_with_planes(dxvk(), &moved, true), [true; 2]);
    assert_eq!(discards_with_planes(dxvk(), WITH_PLANES, false), [true; 2]);
}

#[test]
fn without_vkmend_it_gets_no_device() {
    for name in PHONES {
        let setup = as_dxvk(Setup::lavapipe().weak(Config::phone(name)));
        assert!(Gpu::try_new(&setup.validation(Validation::Off)).is_err());
    }
}
