// test: spirv1.6
// Only the stores between the demotion and the last derivative are guarded.
#extension GL_EXT_demote_to_helper_invocation : require
layout(binding = 0) buffer Counts { uint before, between, after; };
layout(location = 0) out float color;
void cut() { if (gl_FragCoord.x < 4.0) demote; }
void main() {
    before = 1;
    cut();
    color = dFdx(float(atomicAdd(between, 1)) + float(helperInvocationEXT()));
    after = uint(gl_HelperInvocation);
}
