// test: refused spirv1.4
#extension GL_QCOM_image_processing : require
layout(binding = 0) uniform texture2D image;
layout(binding = 1) uniform sampler with;
layout(location = 0) out vec4 color;
void main() {
    color = textureBlockMatchSADQCOM(
        sampler2D(image, with), uvec2(0), sampler2D(image, with), uvec2(1), uvec2(4));
}
