// test: spirv1.5
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) uniform texture2D textures[3];
layout(binding = 1) uniform sampler samplers[2];
layout(binding = 2) uniform sampler single;
layout(set = 1, binding = 0) uniform texture2D endless[];
layout(location = 0) flat in int i;
layout(location = 0) out vec4 color;
vec4 second(texture2D image) { return texture(sampler2D(image, samplers[1]), vec2(0)); }
void main() {
    color = second(textures[2]) + texture(sampler2D(textures[i], samplers[nonuniformEXT(i)]), vec2(0))
        + texture(sampler2D(endless[nonuniformEXT(i)], single), vec2(0));
}
