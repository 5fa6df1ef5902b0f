#version 460
// The 1D types become equal to the 2D ones, and have to be merged with them.
layout(binding = 0) uniform texture2D plane;
layout(binding = 1) uniform texture1D lines[2];
layout(binding = 2) uniform sampler1D line;
layout(binding = 3) uniform sampler2D other;
layout(binding = 4) uniform sampler linear;
layout(location = 0) out vec4 color;

vec4 look(sampler1D image) { return texture(image, 0.25); }
vec4 look(sampler2D image) { return texture(image, vec2(0.25)); }

void main() {
    color = look(line) + look(other) + texture(sampler2D(plane, linear), vec2(0))
          + texture(sampler1D(lines[1], linear), 0.75);
}
