// Copies the element of a vertex buffer that an indirect draw's first instance reads.
// After a change: glslang -V -g0 first_element.comp -o first_element.spv
#version 450

layout(local_size_x = 16) in;
// The vertex buffer; `firstInstance`, in the word before the output; and the output.
layout(set = 0, binding = 0) buffer Data { uint words[]; };
layout(push_constant) uniform Binding {
    uint bytes, stride;
    // In words.
    uint output_start, output_length;
    // The bytes of the output that come before the element.
    uint lead;
};

void main() {
    uint element = words[output_start - 1u];
    for (uint word = gl_LocalInvocationIndex; word < output_length; word += gl_WorkGroupSize.x) {
        uint value = 0u;
        for (uint byte = 0u; byte < 4u; byte++) {
            uint to = word * 4u + byte, from = element * stride + to - lead;
            // What lies past the buffer reads as zero.
            if (to >= lead && element <= bytes / stride && from < bytes)
                value |= (words[from / 4u] >> from % 4u * 8u & 0xffu) << byte * 8u;
        }
        words[output_start + word] = value;
    }
}
