// test: refused spirv1.4
#extension GL_QCOM_image_processing : require
layout(binding = 0) uniform texture2D image;
layout(binding = 1) uniform texture2DArray weights;
layout(binding = 2) uniform sampler with;
layout(location = 0) out vec4 color;
void main() {
    color = textureWeightedQCOM(sampler2D(image, with), vec2(0), sampler2DArray(weights, with));
}
