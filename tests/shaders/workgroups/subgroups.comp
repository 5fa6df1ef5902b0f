#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 200) in;
shared uint last;
void main() {
    subgroupBarrier();
    if (subgroupElect()) last = gl_NumSubgroups - gl_SubgroupID;
}
