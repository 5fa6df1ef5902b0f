// test: spirv1.5
#extension GL_ARB_shader_viewport_layer_array : require
void main() { gl_Layer = 1; gl_ViewportIndex = 2; }
