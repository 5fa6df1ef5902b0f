// test: unchanged
#extension GL_EXT_fragment_shader_barycentric : require
layout(location = 0) pervertexEXT in int corners[3];
layout(location = 1) in Block { centroid vec2 uv; flat int index; } block;
layout(location = 3) flat in dvec2 wide;
layout(location = 0) out int color;
void main() { color = corners[0] + block.index + gl_SampleID; }
