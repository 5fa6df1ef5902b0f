// test: unchanged spirv1.6
#extension GL_EXT_samplerless_texture_functions : require
layout(binding = 0) uniform sampler2D already;
layout(binding = 1, rgba8) uniform readonly image2D storage;
layout(binding = 2) uniform textureBuffer texels;
layout(binding = 3, input_attachment_index = 0) uniform subpassInput earlier;
layout(location = 0) out vec4 color;
void main() {
    color = texelFetch(already, ivec2(0), 0) + imageLoad(storage, ivec2(0)) + texelFetch(texels, 0)
        + subpassLoad(earlier);
}
