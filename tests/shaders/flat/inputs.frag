// test: invalid strip
#extension GL_EXT_multiview : require
struct Integers { int a; uvec2 b; };
struct Mixed { float f; int i; };
layout(location = 0) flat in int scalar;
layout(location = 1) flat in uvec3 vector;
layout(location = 2) flat in ivec2 array[2];
layout(location = 4) flat in dmat2 doubles;
layout(location = 6) flat in Integers integers;
layout(location = 8) flat in Mixed mixed;
layout(location = 10) in Block { vec2 uv; flat int index; flat Mixed nested; } blocks[2];
layout(location = 18) in float ramp;
layout(location = 0) out int color;
void main() {
    color = gl_PrimitiveID + gl_SampleID + gl_Layer + gl_ViewIndex + gl_SampleMaskIn[0]
        + int(gl_FrontFacing) + int(gl_FragCoord.x);
}
