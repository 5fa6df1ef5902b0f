// The weights of a separable filter lie in a 1D array, and mean something else in a 2D one.
// test: refused spirv1.4
#extension GL_QCOM_image_processing : require
layout(binding = 0) uniform sampler2D image;
layout(binding = 1) uniform sampler1DArray weights;
layout(location = 0) out vec4 color;
void main() { color = textureWeightedQCOM(image, vec2(0), weights); }
