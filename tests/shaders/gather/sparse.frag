#extension GL_ARB_sparse_texture2 : require
layout(binding = 0) uniform usampler2D image;
layout(location = 0) in vec2 uv;
layout(location = 0) out uvec4 color;
layout(location = 1) out int code;
void main() {
    code = sparseTextureGatherOffsetsARB(image, uv, ivec2[](ivec2(0), ivec2(1), ivec2(2), ivec2(3)), color);
}
