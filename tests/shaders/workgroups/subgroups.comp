// test: refused
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 256) in;
shared bool first;
void main() { first = subgroupElect(); }
