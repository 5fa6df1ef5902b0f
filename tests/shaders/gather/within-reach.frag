// test: unchanged
layout(binding = 0) uniform sampler2D image;
layout(location = 0) out vec4 color;
void main() { color = textureGatherOffset(image, vec2(0), ivec2(7, -8)) + textureGather(image, vec2(1)); }
