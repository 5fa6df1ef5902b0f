// test: spirv1.6
#extension GL_EXT_terminate_invocation : require
#extension GL_EXT_demote_to_helper_invocation : require
#extension GL_EXT_integer_dot_product : require
#extension GL_EXT_debug_printf : require
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_KHR_memory_scope_semantics : require
#pragma use_vulkan_memory_model
layout(buffer_reference) buffer Bytes { uint8_t first; };
layout(push_constant) uniform Pushed { Bytes bytes; };
layout(binding = 0) uniform sampler2D pictures[];
layout(location = 0) out vec4 color;
void main() {
    uint first = uint(bytes.first);
    if (first == 0) demote;
    if (gl_HelperInvocation) terminateInvocation;
    debugPrintfEXT("%u", first);
    color = texture(pictures[nonuniformEXT(dotPacked4x8EXT(first, first))], vec2(0));
}
