// test: spirv1.6 -gVS
#extension GL_EXT_debug_printf : require
void main() { debugPrintfEXT("%f", gl_FragCoord.x); }
