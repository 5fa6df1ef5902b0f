// NonUniform and RelaxedPrecision follow the image and the texels, but not the coordinate.
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) uniform mediump sampler2D images[];
layout(location = 0) in mediump vec2 uv;
layout(location = 1) flat in int which;
layout(location = 0) out mediump vec4 color;
void main() {
    color = textureGatherOffsets(images[nonuniformEXT(which)], uv,
                                 ivec2[](ivec2(0), ivec2(1), ivec2(2), ivec2(3)));
}
