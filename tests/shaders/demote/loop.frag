#extension GL_EXT_demote_to_helper_invocation : require
layout(location = 0) out float color;
void main() {
    for (color = 0.0; color < 1.0; color += fwidth(gl_FragCoord.x)) {
        if (helperInvocationEXT() || gl_FragCoord.x < 4.0) demote;
    }
}
