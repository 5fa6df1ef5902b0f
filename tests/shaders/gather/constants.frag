// Only the last two may be out of the driver's reach.
// test: spirv1.6
layout(binding = 0) uniform isampler2D image;
layout(constant_id = 0) const int X = 1;
layout(location = 0) in vec2 uv;
layout(location = 0) out ivec4 color;
void main() {
    color = textureGatherOffset(image, uv, ivec2(-8, 7)) + textureGatherOffset(image, uv, ivec2(0, 8))
        + textureGatherOffset(image, uv, ivec2(X, 0));
}
