// test: spirv1.0
#extension GL_EXT_samplerless_texture_functions : require
layout(binding = 0) uniform texture2D first;
layout(binding = 1) uniform sampler2D already;
layout(binding = 2) uniform mediump texture2D second;
layout(binding = 3) uniform texture2D unused;
layout(set = 1, binding = 0) uniform sampler blocky;
layout(set = 1, binding = 1) uniform sampler blurry;
layout(location = 0) out vec4 color;
vec4 both(texture2D image, float at, sampler with) { return texture(sampler2D(image, with), vec2(at)); }
vec4 one(texture2D image) { return both(image, 0.5, blurry) + texelFetch(image, ivec2(0), 0); }
void main() { color = both(first, 0.0, blocky) + one(second) + texture(already, vec2(0)); }
