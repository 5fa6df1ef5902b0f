// test: spirv1.6 -gVS
struct Far { uint words[2]; };
layout(push_constant) uniform Pushed { layout(offset = 200) Far far; };
layout(binding = 0) buffer Result { Far result; };
void main() { result = far; }
