// test: spirv1.5 no-indexing
#extension GL_EXT_nonuniform_qualifier : require
layout(location = 0) out float color;
void main() { color = nonuniformEXT(gl_FragCoord.x); }
