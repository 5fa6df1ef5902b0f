//! A set of short and null descriptors, and shaders that check each way of reading them.

use vk::{BufferUsageFlags as Usage, DescriptorType as Type, Format, ShaderStageFlags as Stages};
use vkmend_tests::*;

/// Each buffer holds 1, 2, 3 and so on, far past its descriptor's range. `one` is 1 at run time.
const DECLARATIONS: &str = "
    struct Pair { uint first, last; };
    layout(binding = 0) uniform Short { uint one; uvec4 rows[8]; };
    layout(binding = 1) readonly buffer Long { uvec2 head; Pair pairs[]; };
    layout(binding = 2) uniform usamplerBuffer texels;
    layout(binding = 3) uniform sampler2D pictures[2];
    layout(binding = 4) uniform NullUniform { vec4 null_vector; mat2 null_matrix; };
    layout(binding = 5) readonly buffer NullStorage { uint null_words[]; };
    layout(binding = 6) uniform usamplerBuffer null_texels;
    layout(binding = 7) uniform texture3D null_texture;
    layout(binding = 8, r32ui) readonly uniform uimage2DArray null_image;
    layout(binding = 9) uniform sampler plain;
    vec4 corner(sampler2D picture) { return textureLod(picture, vec2(0), 0); }
    Pair whole(uint at) { Pair copy = pairs[at]; return copy; }";

const CHECKS: [&str; 19] = [
    "rows[0] == uvec4(5, 6, 7, 8)",
    "rows[1] == uvec4(0)",
    "rows[one * 3] == uvec4(0)",
    "pairs[one].last == 6 && whole(one) == Pair(5, 6)",
    "pairs[one + 1].first == 0 && whole(one + 1) == Pair(0, 0)",
    "pairs[one << 20].first == 0",
    "pairs.length() == 2",
    "texelFetch(texels, int(one)) == uvec4(3, 4, 0, 1)",
    "texelFetch(texels, int(one) + 1).xyz == uvec3(0) && texelFetch(texels, -int(one)).xyz == uvec3(0)",
    "textureSize(texels) == 2",
    "corner(pictures[0]) == vec4(1)",
    "corner(pictures[one]).xyz == vec3(0) && textureGather(pictures[1], vec2(0)) == vec4(0)",
    "textureSize(pictures[1], 0) == ivec2(0) && textureQueryLevels(pictures[1]) == 0",
    "null_vector == vec4(0) && null_matrix == mat2(0)",
    "null_words[one] == 0 && null_words.length() == 0",
    "texelFetch(null_texels, 0).xyz == uvec3(0) && textureSize(null_texels) == 0",
    "textureLod(sampler3D(null_texture, plain), vec3(0), 0).xyz == vec3(0)",
    "imageLoad(null_image, ivec3(0)).x == 0",
    "imageSize(null_image) == ivec3(0)",
];

pub const NO_BUFFER: Buffer =
    Buffer { handle: vk::Buffer::null(), memory: vk::DeviceMemory::null(), size: vk::WHOLE_SIZE };

pub fn counting(gpu: &Gpu) -> Buffer {
    let texels = Usage::UNIFORM_TEXEL_BUFFER | Usage::STORAGE_TEXEL_BUFFER;
    let usage = Usage::UNIFORM_BUFFER | Usage::STORAGE_BUFFER | texels;
    gpu.buffer_for(usage, &(1..=256_u32).collect::<Vec<_>>())
}

pub fn bindings(gpu: &Gpu) -> Vec<Binding> {
    let (buffer, sampler) = (counting(gpu), gpu.sampler(Default::default()));
    let white = gpu.image_with(texture_2d(Format::R8G8B8A8_UNORM, 1, 1), &[!0_u32]).view;
    let no_image = vk::ImageView::null();
    vec![
        Binding::buffer(Type::UNIFORM_BUFFER, &buffer, 32),
        Binding::buffer(Type::STORAGE_BUFFER, &buffer, 24),
        Binding::texels(
            Type::UNIFORM_TEXEL_BUFFER,
            gpu.texel_view(&buffer, Format::R32G32_UINT, 16),
        ),
        Binding::images(Type::COMBINED_IMAGE_SAMPLER, &[(white, sampler), (no_image, sampler)]),
        Binding::uniform(&NO_BUFFER),
        Binding::storage(&NO_BUFFER),
        Binding::texels(Type::UNIFORM_TEXEL_BUFFER, vk::BufferView::null()),
        Binding::texture(no_image),
        Binding::storage_image(no_image),
        Binding::sampler(sampler),
    ]
}

/// GLSL with `uint passed()`, which has a bit for each check.
pub fn shader(body: &str) -> String {
    let bits = CHECKS.iter().enumerate().map(|(bit, check)| format!("uint({check}) << {bit}"));
    format!(
        "{DECLARATIONS} uint passed() {{ return {}; }} {body}",
        bits.collect::<Vec<_>>().join(" | ")
    )
}

/// Draws the bits that passed in both of its stages.
pub fn drawing() -> Graphics {
    let vertex = "layout(location = 0) flat out uint bits;
        void main() {
            bits = passed();
            gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4 - 1, 0, 1);
        }";
    let fragment = "layout(location = 0) flat in uint bits; layout(location = 0) out uint color;
        void main() { color = bits & passed(); }";
    Graphics::new(shader(fragment)).vertex(shader(vertex))
}

/// The same, in all five.
pub fn drawing_in_every_stage() -> Graphics {
    let inputs = "layout(location = 0) in uint given[];";
    let control = "layout(vertices = 3) out; layout(location = 0) out uint bits[];
        void main() {
            bits[gl_InvocationID] = given[0] & passed();
            gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
            gl_TessLevelOuter = float[](1, 1, 1, 1);
            gl_TessLevelInner = float[](1, 1);
        }";
    let evaluation = "layout(triangles) in; layout(location = 0) out uint bits;
        void main() {
            bits = given[0] & passed();
            gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord;
        }";
    let geometry = "layout(triangles) in; layout(triangle_strip, max_vertices = 3) out;
        layout(location = 0) flat out uint bits;
        void main() {
            for (int corner = 0; corner < 3; corner++) {
                bits = given[0] & passed();
                gl_Position = gl_in[corner].gl_Position;
                EmitVertex();
            }
        }";
    drawing()
        .stage(Stages::TESSELLATION_CONTROL, shader(&format!("{inputs} {control}")))
        .stage(Stages::TESSELLATION_EVALUATION, shader(&format!("{inputs} {evaluation}")))
        .stage(Stages::GEOMETRY, shader(&format!("{inputs} {geometry}")))
        .topology(vk::PrimitiveTopology::PATCH_LIST)
}

pub fn pass(gpu: &Gpu) -> Pass {
    let info =
        PassInfo::new(*gpu.apis().last().unwrap(), &[gpu.image(target(Format::R32_UINT, 1, 1))]);
    gpu.pass_from(info.clear(0, clear_uint([0; 4])))
}

/// The checks whose bit is missing.
pub fn failed(bits: u32) -> Vec<&'static str> {
    let missing = (0..).zip(CHECKS).filter(|(bit, _)| bits >> bit & 1 == 0 && !on_real_driver());
    missing.map(|(_, check)| check).collect()
}

#[track_caller]
pub fn assert_passed(gpu: &Gpu, pass: &Pass) {
    assert_eq!(failed(gpu.read(&pass.info.attachments[0].image)[0]), [""; 0]);
}
