// test: refused
layout(binding = 0) uniform texture2D textures[3];
layout(binding = 1) uniform sampler samplers[2];
layout(push_constant) uniform Indices { int s; };
layout(location = 0) out vec4 color;
vec4 any(texture2D image) { return texture(sampler2D(image, samplers[s]), vec2(0)); }
void main() { color = any(textures[2]); }
