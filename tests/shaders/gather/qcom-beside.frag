// A vendor's gather whose offset the driver can take does not stand in the way.
#extension GL_QCOM_image_processing3 : require
layout(binding = 0) uniform sampler2D image;
layout(location = 0) out vec4 color;
void main() {
    color = textureGather4x1OffsetQCOM(image, vec2(0), ivec2(1, 2), 0);
    color += textureGatherOffset(image, vec2(0), ivec2(gl_FragCoord));
}
