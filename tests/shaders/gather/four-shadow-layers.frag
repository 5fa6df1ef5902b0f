layout(binding = 0) uniform sampler2DArrayShadow image;
layout(location = 0) in vec4 at;
layout(location = 0) out vec4 color;
void main() {
    color = textureGatherOffsets(image, at.xyz, at.w, ivec2[](ivec2(0), ivec2(1), ivec2(-32), ivec2(31)));
}
