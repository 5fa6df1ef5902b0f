#version 450

layout(local_size_x = 1024) in;
layout(binding = 0) buffer Words { uint words[]; };
shared uint group[1024];

void main() {
    group[gl_LocalInvocationIndex] = words[gl_GlobalInvocationID.x];
    barrier();
    words[gl_GlobalInvocationID.x] = group[1023 - gl_LocalInvocationIndex];
}
