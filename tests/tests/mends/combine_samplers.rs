//! A shader with separate textures and samplers, beside its combined form bound as the map says.

use vk::DescriptorType as Type;
use vkmend::pairs::Resource;
use vkmend::{Options, rewrite};
use vkmend_tests::*;

const SIZE: u32 = 16;

/// Every term has another weight, so that no two can change places unseen.
const SHADER: &str = "
    #extension GL_EXT_samplerless_texture_functions : require
    layout(binding = 0) uniform texture2D first;
    layout(binding = 1) uniform sampler2D already;
    layout(binding = 2) uniform texture2D second;
    layout(binding = 3) uniform texture2D textures[3];
    layout(binding = 4) uniform sampler blocky;
    layout(binding = 5) uniform sampler blurry;
    layout(binding = 6) uniform sampler samplers[2];
    layout(push_constant) uniform Indices { int t, s; };
    layout(location = 0) in vec2 uv;
    layout(location = 0) out vec4 color;

    vec2 at() { return uv * 3.0 - 1.0; }
    vec4 both(texture2D image, float weight, sampler with) {
        return weight * texture(sampler2D(image, with), at());
    }
    vec4 swapped(sampler with, texture2D a, texture2D b) { return both(a, 1, with) + both(b, 2, with); }
    vec4 with_global(texture2D image) { return both(image, 3, blurry) + texelFetch(image, ivec2(1), 0); }
    vec4 with_element(texture2D image) { return both(image, 5, samplers[1]); }
    vec4 from_array(texture2D images[3], sampler with) { return both(images[t], 7, with); }
    void main() {
        color = swapped(blocky, first, second) + 11 * swapped(blurry, second, first)
            + 13 * with_global(textures[1]) + 17 * with_element(textures[2])
            + 19 * from_array(textures, blocky)
            + 23 * texture(sampler2D(textures[t], samplers[s]), at())
            + 29 * texture(sampler2D(textures[1], samplers[0]), at())
            + 31 * texture(already, at()) + textureSize(second, 0).x;
    }";

/// What the separate shader has at each binding.
fn bindings(gpu: &Gpu) -> Vec<Binding> {
    let [a, b, c, d, e, f] = [2u32, 3, 4, 5, 6, 7].map(|side| {
        let texel = |index: u32| (index + side).wrapping_mul(0x9e37_79b9);
        let texels: Vec<_> = (0..side * side).map(texel).collect();
        gpu.image_with(texture_2d(vk::Format::R8G8B8A8_UNORM, side, side), &texels).view
    });
    let [p, q, r, s] = [0, 1, 2, 3].map(|kind| {
        let filter = vk::Filter::from_raw(kind & 1);
        let wrap = vk::SamplerAddressMode::from_raw(kind >> 1);
        let info = vk::SamplerCreateInfo::default().mag_filter(filter).min_filter(filter);
        gpu.sampler(info.address_mode_u(wrap))
    });
    let (no_view, no_sampler) = (vk::ImageView::null(), vk::Sampler::null());
    vec![
        Binding::texture(a),
        Binding::combined(b, q),
        Binding::texture(c),
        Binding::images(Type::SAMPLED_IMAGE, &[d, e, f].map(|view| (view, no_sampler))),
        Binding::sampler(p),
        Binding::sampler(q),
        Binding::images(Type::SAMPLER, &[(no_view, r), (no_view, s)]),
    ]
}

fn draw(gpu: &Gpu, words: &[u32], set: Set) -> Vec<[f32; 4]> {
    let image = gpu.image(target(vk::Format::R32G32B32A32_SFLOAT, SIZE, SIZE));
    let pass = gpu.pass(Api::RenderPass, &[image]);
    let state = Graphics::new(words.to_vec()).layout(gpu.layout(&[set.layout]));
    let pipeline = gpu.pipeline(&pass, &state);
    gpu.run(|cmd| {
        cmd.render(&pass, || {
            cmd.bind(pipeline);
            cmd.bind_sets(pipeline, 0, &[set], &[]);
            cmd.push(pipeline, &[2, 1]);
            cmd.draw(0..3);
        })
    });
    gpu.read(&image)
}

#[test]
fn the_picture_is_the_same_with_the_bindings_of_the_map() {
    let words = glsl(vk::ShaderStageFlags::FRAGMENT, SHADER);
    let out = rewrite(&words, &Options { combine_samplers: true, ..Options::default() }).unwrap();
    each([Setup::lavapipe(), Setup::new(Driver::SwiftShader)], |gpu| {
        let separate = bindings(gpu);
        let at = |resource: &Resource| &separate[resource.binding as usize].images[..];
        let mut combined = vec![(1, separate[1].clone())];
        for new in &out.combined {
            let any = &separate[4].images[..];
            let (textures, samplers) =
                (at(&new.pair.texture), new.pair.sampler.as_ref().map_or(any, at));
            assert_eq!(
                (new.textures, new.samplers),
                (textures.len() as u32, samplers.len() as u32)
            );
            let elements: Vec<_> = textures
                .iter()
                .flat_map(|texture| samplers.iter().map(|with| (texture.image_view, with.sampler)))
                .collect();
            combined.push((new.binding, Binding::images(Type::COMBINED_IMAGE_SAMPLER, &elements)));
        }
        let expected = draw(gpu, &words, gpu.set(&separate));
        assert_ne!(expected[0], expected[SIZE as usize / 2]);
        assert_same(&draw(gpu, &out.words, gpu.set_at(&combined)), &expected);
    });
}
