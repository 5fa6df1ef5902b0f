// Makes the arguments of an indirect draw from a transform feedback counter.
// After a change: glslang -V -g0 byte_count.comp -o byte_count.spv
#version 450

layout(local_size_x = 1) in;
layout(set = 0, binding = 0) buffer Data {
    uint counter;
    uint vertex_count, instance_count, first_vertex, first_instance;
} data;
layout(push_constant) uniform Draw { uint instances, first_instance, offset, stride; };

void main() {
    data.vertex_count = (max(data.counter, offset) - offset) / stride;
    data.instance_count = instances;
    data.first_vertex = 0u;
    data.first_instance = first_instance;
}
