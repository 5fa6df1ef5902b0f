#version 450
#extension GL_EXT_demote_to_helper_invocation : require
// target: vulkan1.3

layout(location = 0) out vec4 result;

void main() {
    float x = gl_FragCoord.x;
    if (int(x) % 2 == 1) demote;
    // A demoted invocation still gives its neighbour a derivative.
    result = vec4(0, 0, dFdx(x * 2.0) / 2.0, 1);
}
