// test: spirv1.0
layout(binding = 0) uniform sampler2D image;
layout(location = 0) in vec2 uv;
layout(location = 1) flat in ivec2 offset;
layout(location = 0) out vec4 color;
void main() { color = textureGatherOffset(image, uv, offset, 2); }
