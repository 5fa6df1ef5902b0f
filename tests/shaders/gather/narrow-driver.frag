// The driver keeps the capability and the four offsets that it reaches.
// test: extended
layout(binding = 0) uniform sampler2D image;
layout(location = 0) flat in ivec2 offset;
layout(location = 0) out vec4 color;
void main() {
    color = textureGatherOffset(image, vec2(0), offset)
        + textureGatherOffsets(image, vec2(0), ivec2[](ivec2(0), ivec2(1), ivec2(-8), ivec2(7)));
}
