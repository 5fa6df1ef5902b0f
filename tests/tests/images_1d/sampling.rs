//! Every kind of lookup and query of a sampled image.

use crate::*;

/// The 2D samplers make the module hold the types that the 1D ones become.
const DECLARATIONS: &str = "
    #extension GL_EXT_nonuniform_qualifier : require
    #extension GL_EXT_samplerless_texture_functions : require
    #extension GL_EXT_texture_shadow_lod : require
    layout(binding = 0) uniform sampler1D line;
    layout(binding = 1) uniform sampler1DArray lines;
    layout(binding = 2) uniform sampler1DShadow shadow;
    layout(binding = 3) uniform sampler1DArrayShadow shadows;
    layout(binding = 4) uniform isampler1D ints;
    layout(binding = 5) uniform usampler1DArray uints;
    layout(binding = 6) uniform texture1D bare;
    layout(binding = 7) uniform texture1DArray bares;
    layout(binding = 8) uniform sampler smoothly;
    layout(binding = 9) uniform sampler1D many[3];
    layout(binding = 10) uniform sampler2D plane;
    layout(constant_id = 0) const int SHIFT = 1;
    layout(location = 0) in vec2 uv;
    layout(location = 0) out vec4 color;

    vec4 look(sampler1D s, float x) { return texture(s, x); }
    vec4 look(sampler2D s, float x) { return texture(s, vec2(x)); }
    vec4 look(texture1D t, sampler s, float x) { return texture(sampler1D(t, s), x); }
    vec4 pick(sampler1D all[3], float x) { return look(all[2], x) - look(all[1], x); }
";

/// `x` runs past both ends, and `layer` past the first and last layer.
const VALUES: &str = "
    float x = uv.x * 1.5 - 0.25, layer = uv.y * 5.0 - 1.2, q = 0.5 + uv.y * 3.0;
    float lod = uv.y * 3.0, ref = uv.y * 0.9, dx = 0.02 + uv.y * 0.3;
    int i = int(gl_FragCoord.x) % 6, n = int(gl_FragCoord.y) % 3;
";

fn textures(gpu: &Gpu, sampler: vk::SamplerCreateInfo) -> Set {
    let view = |format, layers| {
        filled(gpu, texture_1d(format, 28).mip_levels(4).array_layers(layers)).view
    };
    let [line, lines] = [1, 3].map(|layers| view(RGBA8, layers));
    let [depth, depths] = [1, 3].map(|layers| view(vk::Format::D32_SFLOAT, layers));
    let comparing = gpu.sampler(sampler.compare_enable(true).compare_op(vk::CompareOp::LESS));
    let (sampler, nearest) = (gpu.sampler(sampler), gpu.sampler(Default::default()));
    let many = [5, 8, 13].map(|width| (filled(gpu, texture_1d(RGBA8, width)).view, sampler));
    gpu.set(&[
        Binding::combined(line, sampler),
        Binding::combined(lines, sampler),
        Binding::combined(depth, comparing),
        Binding::combined(depths, comparing),
        Binding::combined(view(vk::Format::R8G8B8A8_SINT, 1), nearest),
        Binding::combined(view(vk::Format::R8G8B8A8_UINT, 3), nearest),
        Binding::texture(line),
        Binding::texture(lines),
        Binding::sampler(sampler),
        Binding::images(vk::DescriptorType::COMBINED_IMAGE_SAMPLER, &many),
        Binding::combined(filled(gpu, texture_2d(RGBA8, 4, 4)).view, sampler),
    ])
}

fn evaluate(gpu: &Gpu, set: Set, expression: &str) -> Picture {
    let source = format!("{DECLARATIONS} void main() {{ {VALUES} color = vec4({expression}); }}");
    let state = Graphics { constants: vec![-2i32 as u32], ..Graphics::new(source) };
    paint(gpu, set, |pass, layout| gpu.pipeline(pass, &state.layout(layout)))
}

/// The drivers filter in eight bits, and round in other places for one dimension than for two.
const FILTERING: f32 = 0.01;

#[track_caller]
fn check_on(setups: impl IntoIterator<Item = Setup>, expressions: &[&str]) {
    same_as_native(setups, expressions, FILTERING, |gpu, expression| {
        evaluate(gpu, textures(gpu, bordered()), expression)
    });
}

#[track_caller]
fn check(expressions: &[&str]) {
    check_on(all_drivers(), expressions);
}

#[test]
fn implicit_level_and_bias() {
    check(&[
        "texture(line, x)",
        "texture(line, x, lod - 1.0)",
        "texture(lines, vec2(x, layer))",
        "texture(lines, vec2(x, layer), 1.5)",
        "texture(ints, x)",
        "texture(uints, vec2(x, layer))",
    ]);
}

#[test]
fn explicit_level_and_gradient() {
    check(&[
        "textureLod(line, x, lod)",
        "textureLod(lines, vec2(x, layer), lod)",
        "textureGrad(line, x, dx, 0.01)",
        "textureGrad(lines, vec2(x, layer), 0.01, dx)",
    ]);
}

#[test]
fn projective() {
    check(&[
        "textureProj(line, vec2(x * q, q))",
        "textureProj(line, vec4(x * q, 7.0, 9.0, q), 0.5)",
        "textureProjLod(line, vec2(x, -q), lod)",
        "textureProjGradOffset(line, vec2(x, q), dx, dx, 3)",
        "textureProjLod(shadow, vec4(x * q, 7.0, ref * q, q), 1.0)",
    ]);
}

#[test]
fn shadow() {
    check(&[
        "texture(shadow, vec3(x, 7.0, ref))",
        "texture(shadows, vec3(x, layer, ref))",
        "textureProj(shadow, vec4(x * q, 7.0, ref * q, q))",
        "textureLodOffset(shadow, vec3(x, 7.0, ref), 1.0, -3)",
        "textureGradOffset(shadows, vec3(x, layer, ref), dx, dx, 2)",
    ]);
}

#[test]
fn offsets() {
    check(&[
        "textureOffset(line, x, -8) + textureOffset(line, x, 0)",
        "textureOffset(lines, vec2(x, layer), 7, 1.0)",
        "textureLodOffset(line, x, lod, SHIFT)",
        "textureLodOffset(line, x, lod, SHIFT * 2 + 1)",
        "texelFetchOffset(lines, ivec2(i + 2, n), 0, SHIFT)",
    ]);
}

#[test]
fn fetches() {
    check(&[
        "texelFetch(line, i, n)",
        "texelFetch(lines, ivec2(i, n), 1)",
        "texelFetchOffset(ints, i, 1, 4)",
        "texelFetch(uints, ivec2(i, n), 2)",
        "texelFetch(bare, i, 0) + texelFetch(bares, ivec2(i, n), 0)",
    ]);
}

#[test]
fn sizes_and_levels() {
    check(&[
        "textureSize(line, n), textureSize(lines, n), textureSize(bare, 1)",
        "textureSize(shadows, 1), textureSize(shadow, 0), textureSize(many[1], 0)",
        "textureQueryLevels(line), textureQueryLevels(lines), textureQueryLevels(many[0]), 0",
        "textureQueryLod(line, x * q), textureQueryLod(lines, x * 3.0)",
    ]);
}

#[test]
fn separate_samplers_functions_and_descriptor_arrays() {
    check(&[
        "texture(sampler1D(bare, smoothly), x)",
        "texture(sampler1DArray(bares, smoothly), vec2(x, layer))",
        "look(line, x) - look(plane, x) + look(bare, smoothly, x * 0.5)",
        "pick(many, x)",
        "texture(many[SHIFT + 3], x)",
    ]);
}

#[test]
fn a_descriptor_index_that_differs_by_pixel() {
    check_on([Setup::lavapipe()], &["textureLod(many[nonuniformEXT(i % 3)], x, 0.0)"]);
}

#[test]
fn on_vulkan_1_1_with_no_extensions() {
    let phone = Setup::lavapipe().weak(Config::minimal());
    check_on([phone], &["texture(line, x) + texture(shadows, vec3(x, layer, ref))"]);
}

#[test]
fn the_sampler_s_second_axis_has_no_effect() {
    use vk::SamplerAddressMode as M;
    let modes = [M::REPEAT, M::MIRRORED_REPEAT, M::CLAMP_TO_EDGE, M::CLAMP_TO_BORDER];
    let cases: Vec<_> = modes.into_iter().zip(modes.into_iter().rev()).collect();
    same_as_native(all_drivers(), &cases, FILTERING, |gpu, &(u, v)| {
        let set = textures(gpu, bordered().address_mode_u(u).address_mode_v(v));
        evaluate(gpu, set, "textureLod(line, x, lod)")
    });
}

/// Native 1D is no reference here: the method is the driver's choice, and these use none for 1D.
/// The old lavapipe is left out: its elliptical filter does reach the border, and crashes on 1D.
#[test]
fn anisotropic_filtering_does_not_reach_the_border_above_and_below() {
    each([Driver::Lavapipe, Driver::SwiftShader].map(Setup::new).map(mended), |gpu| {
        let bordered = bordered().anisotropy_enable(true).max_anisotropy(8.0);
        let repeated = bordered.address_mode_v(vk::SamplerAddressMode::REPEAT);
        let [bordered, repeated] = [bordered, repeated]
            .map(|sampler| evaluate(gpu, textures(gpu, sampler), "texture(line, x * q)"));
        assert_close(&bordered, &repeated, FILTERING.into());
    });
}

#[test]
fn unnormalized_coordinates() {
    let shader = format!(
        "{RESULTS} layout(binding = 1) uniform sampler1D line;
        void main() {{ results[I] = textureLod(line, I * 0.7, 0.0); }}"
    );
    same_as_native(all_drivers(), &[()], FILTERING, |gpu, ()| {
        let sampler = bordered()
            .unnormalized_coordinates(true)
            .address_mode_u(vk::SamplerAddressMode::CLAMP_TO_EDGE)
            .mipmap_mode(vk::SamplerMipmapMode::NEAREST)
            .max_lod(0.0);
        let line = filled(gpu, texture_1d(RGBA8, 9));
        run_shader(gpu, &[Binding::combined(line.view, gpu.sampler(sampler))], &*shader)
    });
}

#[test]
fn views_of_some_layers_and_levels() {
    let shader = format!(
        "{RESULTS} layout(binding = 1) uniform sampler1D one;
        layout(binding = 2) uniform sampler1DArray some;
        void main() {{
            results[I] = textureLod(one, I / 16.0, 0.0) + textureLod(some, vec2(0.3, I), 1.0);
            results[I].xyz += vec3(textureSize(one, 0), textureSize(some, 0));
        }}"
    );
    same_as_native(all_drivers(), &[(1, 1), (2, 3)], FILTERING, |gpu, &(first, count)| {
        let image = filled(gpu, texture_1d(RGBA8, 16).mip_levels(3).array_layers(5));
        let range = image.range().base_mip_level(1).level_count(2).base_array_layer(first);
        let one = image.view_info().view_type(vk::ImageViewType::TYPE_1D);
        let one = gpu.view(one.subresource_range(range.layer_count(1)));
        let some = gpu.view(image.view_info().subresource_range(range.layer_count(count)));
        let sampler = gpu.sampler(bordered());
        run_shader(gpu, &[one, some].map(|view| Binding::combined(view, sampler)), &*shader)
    });
}

#[test]
fn in_a_vertex_shader() {
    let vertex = "
        layout(binding = 0) uniform sampler1D line;
        layout(location = 0) out vec4 tint;
        void main() {
            tint = textureLod(line, gl_VertexIndex * 0.3, 0.0);
            gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4.0 - 1.0, 0.0, 1.0);
        }";
    let fragment = "
        layout(location = 0) in vec4 tint;
        layout(location = 0) out vec4 color;
        void main() { color = tint; }";
    same_as_native(all_drivers(), &[()], FILTERING, |gpu, ()| {
        paint(gpu, textures(gpu, bordered()), |pass, layout| {
            gpu.pipeline(pass, &Graphics::new(fragment).vertex(vertex).layout(layout))
        })
    });
}
