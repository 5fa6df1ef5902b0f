// test: spirv1.6
#extension GL_EXT_null_initializer : require
#extension GL_KHR_memory_scope_semantics : require
#pragma use_vulkan_memory_model
layout(local_size_x_id = 0) in;
shared uint count = {};
layout(binding = 0) buffer Result { uint result; };
void main() { result = count + gl_LocalInvocationIndex; }
