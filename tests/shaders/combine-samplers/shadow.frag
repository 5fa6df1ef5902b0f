// The texture is not declared as depth, but its combined sampler has to be a shadow one.
layout(binding = 0) uniform texture2D depth;
layout(binding = 1) uniform samplerShadow compare;
layout(binding = 2) uniform sampler plain;
layout(location = 0) out float color;
void main() {
    color = texture(sampler2DShadow(depth, compare), vec3(0)) + texelFetch(sampler2D(depth, plain), ivec2(0), 0).r;
}
