// test: spirv1.6
#extension GL_EXT_terminate_invocation : require
void main() { if (gl_FragCoord.x < 4.0) terminateInvocation; }
